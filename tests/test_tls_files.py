"""The forms of certificates and keys that load, and what `check` says of the rest."""

import re
import subprocess
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.serialization import PrivateFormat

from harness.tls import NAME, VERSIONS, Authority, Https, answering, get, key_pem, make_key

TRADITIONAL = PrivateFormat.TraditionalOpenSSL
P256_PARAMETERS = b"-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n"
TEXT = b"Bag Attributes\n    friendlyName: caf\xc3\xa9\nsubject=CN = shop.test\n\n# -----\n"


@pytest.fixture
def https(rig):
    return Https(rig)


def assert_serves(https, tls):
    proxy = https.serve(tls=tls)
    assert [get(https.connect(proxy, version=version)).text for version in VERSIONS] == ["ok"] * 2
    assert "warning:" not in proxy.stderr.text()


@pytest.mark.parametrize("kind, form, prefix", [
    ("rsa", TRADITIONAL, b""), ("rsa", PrivateFormat.PKCS8, b""), ("rsa3072", TRADITIONAL, b""),
    ("ecdsa", TRADITIONAL, b""), ("ecdsa", TRADITIONAL, P256_PARAMETERS),
    ("ecdsa", PrivateFormat.PKCS8, b""), ("p384", TRADITIONAL, b""),
    ("p384", PrivateFormat.PKCS8, b""), ("ed25519", PrivateFormat.PKCS8, b""),
], ids=["PKCS#1", "RSA PKCS#8", "RSA 3072", "SEC1", "SEC1 with parameters", "ECDSA PKCS#8",
        "P-384 SEC1", "P-384 PKCS#8", "Ed25519"])
def test_form_of_key_loads(https, kind, form, prefix):
    identity = https.issue(NAME, kind=kind)
    identity.key.write_bytes(prefix + key_pem(identity.private_key, form))
    assert_serves(https, identity.files)


LAYOUTS = {
    "key last": lambda leaf, chain, key: leaf + chain + key,
    "key first": lambda leaf, chain, key: key + leaf + chain,
    "key in the middle": lambda leaf, chain, key: leaf + key + chain,
    "parameters first": lambda leaf, chain, key: P256_PARAMETERS + key + leaf + chain,
    "CRLF": lambda *blocks: b"".join(blocks).replace(b"\n", b"\r\n"),
    "text between blocks": lambda *blocks: TEXT + TEXT.join(blocks) + TEXT,
    "no last line break": lambda *blocks: b"".join(blocks).rstrip(),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_one_file_holds_certificate_chain_and_key(rig, https, layout):
    intermediate = Authority(rig.folder, "Intermediate", https.authority)
    identity = intermediate.issue(NAME)
    leaf = identity.certificate.read_bytes().removesuffix(intermediate.chain)
    key = key_pem(identity.private_key, TRADITIONAL)
    rig.write("site.pem", layout(leaf, intermediate.chain, key))
    assert_serves(https, "site.pem")


@pytest.mark.parametrize("with_root", [False, True])
def test_whole_chain_is_sent(rig, https, with_root):
    upper = Authority(rig.folder, "Upper", https.authority, kind="rsa")
    identity = Authority(rig.folder, "Lower", upper, kind="p384").issue(NAME)
    root = https.authority.path.read_bytes() if with_root else b""
    rig.write("live/fullchain.pem", identity.certificate.read_bytes() + root)
    (rig.folder / "live/privkey.pem").symlink_to(identity.key)
    assert_serves(https, {"certificate": "live/fullchain.pem", "key": "live/privkey.pem"})


def test_certificate_with_hundreds_of_names_loads(https):
    names = [f"{number:060}.shop.test" for number in range(300)]
    assert_serves(https, https.issue(*names, NAME).files)


@pytest.mark.parametrize("command", [
    "ecparam -genkey -name prime256v1", "genpkey -algorithm ed25519", "genrsa 2048",
])
def test_files_load_as_openssl_writes_them(rig, https, command):
    def openssl(arguments):
        return subprocess.run(["openssl", *arguments.split()], cwd=rig.folder, check=True,
                              capture_output=True).stdout

    rig.write("site.key", openssl(command))
    https.authority.path = rig.write("site.crt", openssl(
        f"req -x509 -text -key site.key -subj /CN={NAME} -addext subjectAltName=DNS:{NAME}"))
    assert_serves(https, {"certificate": "site.crt", "key": "site.key"})


ROUTES = "routes: [{prefix: /, respond: 200}]"
SITE = f"""sites:
  - listen: https://127.0.0.1:8443
    {ROUTES}
    tls:
      certificate: site.crt
      key: site.key
"""
PLAIN_SITE = f"sites: [{{listen: 'http://127.0.0.1:8080', {ROUTES}}}]\n"


def install(rig, identity):
    rig.write("site.crt", identity.certificate.read_bytes())
    rig.write("site.key", identity.key.read_bytes())


def check(rig, text):
    """Returns the errors and the warnings, each as (line, cause)."""
    rig.write("main.yaml", text)
    result = rig.run("check", "-c", "main.yaml")
    found = re.findall(r"^main\.yaml:(\d+):\d+: (warning: )?(.+)$", result.stderr, re.M)
    errors = [(int(line), cause) for line, warning, cause in found if not warning]
    assert result.returncode == (1 if errors else 0), result.stderr
    return errors, [(int(line), cause) for line, warning, cause in found if warning]


def test_manuals_example_is_valid(rig, https):
    manual = (Path(__file__).parents[1] / "docs/tls.md").read_text()
    identity = https.issue("shop.example")
    identity.certificate.rename(rig.folder / "fullchain.pem")
    identity.key.rename(rig.folder / "privkey.pem")
    https.authority.path.rename(rig.folder / "internal-ca.pem")
    example = re.search(r"```yaml\n(.*?)```", manual, re.S)[1]
    assert check(rig, example.replace("app.internal", "localhost")) == ([], [])


@pytest.mark.parametrize("certified, given", [
    ("ecdsa", "ecdsa"), ("ecdsa", "p384"), ("ecdsa", "rsa"), ("rsa", "ecdsa"), ("rsa", "rsa3072"),
    ("ed25519", "ed25519"), ("ed25519", "ecdsa"),
])
def test_key_that_does_not_match_is_refused_by_check_and_run(rig, https, certified, given):
    identity = https.issue(NAME, kind=certified)
    identity.key.write_bytes(key_pem(make_key(given)))
    install(rig, identity)
    [(line, cause)], _ = check(rig, SITE)
    assert line in (5, 6) and "match" in cause
    address = rig.address()
    result = rig.run("run", "-c", rig.configure(address, sites=[
        {"listen": f"https://{address}", "tls": identity.files, "routes": answering("ok")}]))
    assert result.returncode == 1 and "match" in result.stderr


def shortened(path):
    lines = path.read_bytes().splitlines(keepends=True)
    return b"".join(lines[:2] + lines[-1:])


# The file to replace, its new content or None, and the cause.
BROKEN = {
    "no certificate file": ("site.crt", lambda it: None, "site.crt.*No such file"),
    "no key file": ("site.key", lambda it: None, "site.key.*No such file"),
    "empty certificate file": ("site.crt", lambda it: b"", "certificate"),
    "empty key file": ("site.key", lambda it: b"", "key"),
    "key as certificate": ("site.crt", lambda it: it.key.read_bytes(), "certificate"),
    "certificate as key": ("site.key", lambda it: it.certificate.read_bytes(), "key"),
    "DER": ("site.crt", lambda it: it.der, "PEM"),
    "no end line": ("site.crt", lambda it: it.certificate.read_bytes()[:200], "site.crt"),
    "short certificate": ("site.crt", lambda it: shortened(it.certificate), "site.crt"),
    "short key": ("site.key", lambda it: shortened(it.key), "site.key"),
    "short chain": ("site.crt", lambda it: it.certificate.read_bytes() + shortened(it.certificate),
                    "site.crt"),
    "encrypted PKCS#8": ("site.key", lambda it: key_pem(it.private_key, password=b"secret"),
                         "encrypted"),
    "encrypted SEC1": ("site.key", lambda it: key_pem(it.private_key, TRADITIONAL, b"secret"),
                       "encrypted"),
}


@pytest.mark.parametrize("name, content, pattern", BROKEN.values(), ids=BROKEN)
def test_broken_file_is_refused(rig, https, name, content, pattern):
    identity = https.issue(NAME)
    install(rig, identity)
    (rig.folder / name).unlink()
    if (data := content(identity)) is not None:
        rig.write(name, data)
    [(line, cause)], _ = check(rig, SITE)
    assert line in (5, 6) and re.search(pattern, cause)


@pytest.mark.parametrize("bits", [1024, 2040])
def test_weak_key_is_refused(rig, https, bits):
    install(rig, https.issue(NAME, kind=f"rsa{bits}"))
    [(_, cause)], _ = check(rig, SITE)
    assert re.search("2,?048", cause)


def test_chain_before_the_certificate_is_refused(rig, https):
    identity = https.issue(NAME)
    install(rig, identity)
    rig.write("site.crt", https.authority.path.read_bytes() + identity.certificate.read_bytes())
    [(_, cause)], _ = check(rig, SITE)
    assert "match" in cause


def upstream(text):
    return f"upstreams: {{a: {{{text}}}}}\n{PLAIN_SITE}"


SERVER = "servers: 'https://127.0.0.1:1'"
INCONSISTENT = {
    "https without tls": (SITE.partition("    tls:")[0], "tls"),
    "no key anywhere": (SITE.replace("      key: site.key\n", ""), "key"),
    "no certificate": (SITE.replace("      certificate: site.crt\n", ""), "certificate"),
    "both schemes on one address": (
        f"{SITE}  - {{listen: 'http://127.0.0.1:8443', hosts: a, {ROUTES}}}\n", "http"),
    "tls on a route": (PLAIN_SITE.replace("respond: 200", "respond: 200, tls: site.crt"), "tls"),
    "client_certificate without ca": (f"{SITE}    client_certificate: {{mode: optional}}\n", "ca"),
    "unknown mode": (f"{SITE}    client_certificate: {{ca: site.crt, mode: maybe}}\n", "optional"),
    "no client ca file": (f"{SITE}    client_certificate: absent.pem\n", "absent.pem"),
    "key as client ca": (f"{SITE}    client_certificate: site.key\n", "certificate"),
    "mixed servers": (upstream("servers: ['https://127.0.0.1:1', 'http://127.0.0.1:2']"), "http"),
    "Unix socket without name": (upstream("servers: 'unix:/a.sock', tls: true"), "name"),
    "no backend ca file": (upstream(f"{SERVER}, tls: {{ca: absent.pem}}"), "absent.pem"),
    "key as backend ca": (upstream(f"{SERVER}, tls: {{ca: site.key}}"), "certificate"),
    "our key alone": (upstream(f"{SERVER}, tls: {{key: site.key}}"), "certificate"),
    "our key does not match": (
        upstream(f"{SERVER}, tls: {{certificate: site.crt, key: other.key}}"), "match"),
}


@pytest.mark.parametrize("text, pattern", INCONSISTENT.values(), ids=INCONSISTENT)
def test_inconsistent_settings_are_refused(rig, https, text, pattern):
    install(rig, https.issue(NAME))
    rig.write("other.key", key_pem(make_key("ecdsa")))
    [(_, cause)], _ = check(rig, text)
    assert re.search(pattern, cause)


@pytest.mark.parametrize("days, pattern", [
    ((-9, -1), "expired"), ((1, 90), "not yet valid|not valid"), ((-1, 13.9), "expires"),
], ids=["expired", "not yet valid", "expires soon"])
def test_check_and_run_warn_of_dates(rig, https, days, pattern):
    identity = https.issue(NAME, days=days)
    install(rig, identity)
    errors, [(line, cause)] = check(rig, SITE)
    assert (errors, line) == ([], 5) and re.search(pattern, cause)
    proxy = https.serve(tls=identity.files)
    proxy.stderr.expect(rf"\.yaml:\d+:\d+: warning: .*({pattern})")
    assert not https.refuses(proxy)


@pytest.mark.parametrize("days", [(-1, 14.1), (-12_000, 30_000)], ids=["14 days", "a century"])
def test_certificate_with_time_left_gets_no_warning(rig, https, days):
    install(rig, https.issue(NAME, days=days))
    assert check(rig, SITE) == ([], [])
