"""Certificates made at test time, and contexts for the peers that use them."""

import datetime
import functools
import ipaddress
import itertools
import ssl
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.x509.oid import NameOID

PEM = serialization.Encoding.PEM
VERSIONS = {"1.2": ssl.TLSVersion.TLSv1_2, "1.3": ssl.TLSVersion.TLSv1_3}

_serials = itertools.count(1)


@functools.cache
def _rsa_key(bits):
    return rsa.generate_private_key(65537, bits)


def make_key(kind):
    """RSA keys are slow to make, so there is one of each size."""
    if kind.startswith("rsa"):
        return _rsa_key(int(kind[3:] or 2048))
    if kind == "ed25519":
        return ed25519.Ed25519PrivateKey.generate()
    curves = {"ecdsa": ec.SECP256R1, "p384": ec.SECP384R1, "p521": ec.SECP521R1}
    return ec.generate_private_key(curves[kind]())


def key_pem(key, form=serialization.PrivateFormat.PKCS8, password=None):
    encryption = (serialization.BestAvailableEncryption(password) if password
                  else serialization.NoEncryption())
    return key.private_bytes(PEM, form, encryption)


def _common_name(text):
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _alternative_name(name):
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def _sign(subject, key, issuer, issuer_key, days, extensions):
    now = datetime.datetime.now(datetime.timezone.utc)
    start, end = (now + datetime.timedelta(days=offset) for offset in days)
    builder = x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), start, end)
    for extension in [x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
                      x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()),
                      *extensions]:
        critical = isinstance(extension, (x509.BasicConstraints, x509.KeyUsage))
        builder = builder.add_extension(extension, critical)
    digest = None if isinstance(issuer_key, ed25519.Ed25519PrivateKey) else hashes.SHA256()
    return builder.sign(issuer_key, digest)


class Identity:
    """A certificate followed by its chain in the file `certificate`, and its key in `key`."""

    def __init__(self, folder, parsed, private_key, chain):
        stem = f"identity-{next(_serials)}"
        self.parsed = parsed
        self.private_key = private_key
        self.der = parsed.public_bytes(serialization.Encoding.DER)
        self.certificate = folder / f"{stem}.pem"
        self.key = folder / f"{stem}.key"
        self.certificate.write_bytes(parsed.public_bytes(PEM) + chain)
        self.key.write_bytes(key_pem(private_key))

    @property
    def files(self):
        """The value of a `tls` setting."""
        return {"certificate": str(self.certificate), "key": str(self.key)}


class Authority:
    """A certificate authority, whose own certificate is in the file `path`.

    With `parent` it is an intermediate. `days` is the period of validity, counted from now.
    """

    def __init__(self, folder, name="Test CA", parent=None, kind="ecdsa", days=(-1, 365),
                 is_ca=True):
        self.folder = Path(folder)
        self.subject = _common_name(name)
        self.private_key = make_key(kind)
        issuer = parent or self
        usage = x509.KeyUsage(True, False, False, False, False, is_ca, is_ca, False, False)
        pem = _sign(self.subject, self.private_key, issuer.subject, issuer.private_key, days,
                    [x509.BasicConstraints(is_ca, None), usage]).public_bytes(PEM)
        self.chain = pem + parent.chain if parent else b""
        self.path = self.folder / f"authority-{next(_serials)}.pem"
        self.path.write_bytes(pem)

    def issue(self, *names, kind="ecdsa", days=(-1, 90), subject=None, extensions=()):
        """Returns an Identity for host names and IP addresses; the first is the common name."""
        key = make_key(kind)
        extensions = [x509.BasicConstraints(False, None), *extensions]
        if names:
            extensions.append(x509.SubjectAlternativeName(map(_alternative_name, names)))
        if subject is None:
            subject = _common_name(names[0][:64])
        parsed = _sign(subject, key, self.subject, self.private_key, days, extensions)
        return Identity(self.folder, parsed, key, self.chain)


def _configure(context, identity, alpn, version, ciphers):
    # A close without close_notify must be an error that a test can see.
    context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
    if identity:
        context.load_cert_chain(identity.certificate, identity.key)
    if alpn:
        context.set_alpn_protocols(alpn)
    if version:
        context.minimum_version = context.maximum_version = VERSIONS[version]
    if ciphers:
        context.set_ciphers(ciphers)
    return context


def client_context(authority=None, identity=None, alpn=(), version=None, ciphers=None):
    """Verifies the server if there is an `authority`. `version` is "1.2" or "1.3"."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if authority:
        context.load_verify_locations(authority.path)
    else:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return _configure(context, identity, alpn, version, ciphers)


def server_context(identity, client_authority=None, alpn=(), version=None, ciphers=None):
    """Requires a client certificate if there is a `client_authority`."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    if client_authority:
        context.load_verify_locations(client_authority.path)
        context.verify_mode = ssl.CERT_REQUIRED
    return _configure(context, identity, alpn, version, ciphers)
