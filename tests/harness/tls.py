"""Certificates made at test time, and the TLS peers that use them."""

import contextlib
import datetime
import functools
import ipaddress
import itertools
import ssl
import threading
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.x509.oid import NameOID

NAME = "shop.test"
PEM = serialization.Encoding.PEM
RECORD = 16384  # the most plaintext in one record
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


class TlsSocket:
    """TLS over a socket. Unlike ssl.SSLSocket, it can half-close, and read while a thread writes.

    Only close_notify reads as an orderly end. `ending` becomes "close_notify", "eof" or "reset".
    """

    def __init__(self, raw, context, name=None, session=None):
        self.raw = raw
        self.ending = None
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._plain = bytearray()
        self._failure = None
        self._lock = threading.Lock()
        is_server = context.protocol == ssl.PROTOCOL_TLS_SERVER
        self.tls = context.wrap_bio(self._incoming, self._outgoing, is_server, name, session)

    def __getattr__(self, name):
        return getattr(self.raw, name)

    def hello(self):
        """Returns the record with the ClientHello, for the caller to send before handshake()."""
        with contextlib.suppress(ssl.SSLWantReadError):
            self.tls.do_handshake()
        return self._outgoing.read()

    def handshake(self, finish=True):
        """Without `finish`, the last flight goes out with the first data."""
        while True:
            try:
                self.tls.do_handshake()
                break
            except ssl.SSLWantReadError:
                self._flush()
                self._incoming.write(self._receive_raw())
            except ssl.SSLError:
                self._flush()
                raise
        if finish:
            self._flush()
        self._decrypt()

    def _flush(self):
        # The other side may have left already. Reading tells why.
        with contextlib.suppress(ConnectionError):
            self.raw.sendall(self._outgoing.read())

    def _receive_raw(self):
        try:
            data = self.raw.recv(16 * RECORD)
        except ConnectionResetError:
            self.ending = "reset"
            raise
        if not data:
            self.ending = "eof"
            raise ConnectionResetError("closed without close_notify")
        return data

    def _decrypt(self):
        try:
            while data := self.tls.read(RECORD):
                self._plain += data
            self.ending = "close_notify"
        except ssl.SSLZeroReturnError:
            self.ending = "close_notify"
        except ssl.SSLWantReadError:
            pass
        except ssl.SSLError as error:
            self._failure = error

    def recv(self, most):
        while not self._plain and self.ending != "close_notify":
            if self._failure:
                raise self._failure
            data = self._receive_raw()
            with self._lock:
                self._incoming.write(data)
                self._decrypt()
        data = bytes(self._plain[:most])
        del self._plain[:most]
        return data

    def seal(self, data):
        """Returns `data` in records, for the caller to send."""
        with self._lock:
            self.tls.write(data)
            return self._outgoing.read()

    def send(self, data):
        data = data[:RECORD]
        self.raw.sendall(self.seal(data))
        return len(data)

    def seal_end(self):
        """Returns the record with close_notify, for the caller to send."""
        with self._lock:
            with contextlib.suppress(ssl.SSLWantReadError):
                self.tls.unwrap()
            return self._outgoing.read()

    def notify(self):
        """Sends close_notify, and leaves TCP open. shutdown() and close() do not send it."""
        self.raw.sendall(self.seal_end())

    @property
    def certificate(self):
        return self.tls.getpeercert(binary_form=True)


def start_tls(peer, context, name=None, session=None):
    """Shakes hands on a Peer, as a client or a server by the kind of `context`."""
    peer.socket = TlsSocket(peer.socket, context, name, session)
    peer.socket.handshake()
    return peer


def get(peer, target="/", *fields, host=NAME):
    return peer.send(f"GET {target} HTTP/1.1", f"Host: {host}", *fields).response()


def answering(body):
    """Routes that answer everything with `body`."""
    return [{"prefix": "/", "respond": {"body": body}}]


class Https:
    """Makes a Rig's proxies listen on https://, and connects to them."""

    def __init__(self, rig):
        self.rig = rig
        self.authority = Authority(rig.folder)
        self.issue = self.authority.issue

    def site(self, *hosts, **keys):
        """A site with a certificate of its own, which answers with its first host."""
        return {"hosts": hosts, "tls": self.issue(*hosts).files, "routes": answering(hosts[0]),
                **keys}

    def serve(self, backend=None, *, sites=None, routes=None, address=None, **top):
        """Like Rig.serve(). Without `sites` there is a default site, certified as NAME."""
        address = address or self.rig.address()
        if not sites:
            proxying = backend and [{"prefix": "/", "proxy": backend.address}]
            sites = [{"routes": routes or proxying or answering("ok")}]
            top.setdefault("tls", self.issue(NAME, "127.0.0.1").files)
        sites = [{"listen": f"https://{address}", **site} for site in sites]
        return self.rig.serve(address=address, sites=sites, **top)

    def context(self, **options):
        return client_context(self.authority, **options)

    def connect(self, proxy, name=NAME, context=None, session=None, **options):
        return start_tls(proxy.connect(), context or self.context(**options), name, session)

    def refuses(self, proxy, name=NAME, **options):
        """Tells whether an alert ends the handshake of a client that would accept any server."""
        peer = proxy.connect()
        try:
            start_tls(peer, client_context(**options), name)
            # In TLS 1.3 the client is done before its certificate has been judged.
            with contextlib.suppress(ConnectionError, ssl.SSLError):
                peer.send("GET / HTTP/1.1", f"Host: {name}")
            peer.socket.recv(1)
        except ssl.SSLError as error:
            return "alert" in str(error) or "unrecognized name" in str(error)
        return False
