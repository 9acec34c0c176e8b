"""Which certificate and site a client gets, and plain HTTP beside TLS."""

import pytest

from harness import KiB, head, payload
from harness.tls import NAME, VERSIONS, Https, answering, client_context, get


@pytest.fixture
def https(rig):
    return Https(rig)


def serve_sites(https, *names):
    """A site for each name, "default" being the default site. Returns the names by certificate."""
    identities = {name: https.issue(name) for name in names}
    proxy = https.serve(sites=[
        {"tls": identity.files, "routes": answering(name),
         **({} if name == "default" else {"hosts": name})} for name, identity in identities.items()
    ])
    return proxy, {identity.der: name for name, identity in identities.items()}


def certificate(https, proxy, name, **options):
    return https.connect(proxy, name, client_context(**options)).socket.certificate


@pytest.mark.parametrize("version", VERSIONS)
def test_name_picks_the_certificate_as_a_host_would(https, version):
    proxy, names = serve_sites(https, "*.shop.test", "default", "*.eu.shop.test", "shop.test",
                               "a.eu.shop.test")
    expected = {
        "shop.test": "shop.test", "SHOP.Test": "shop.test", "shop.test.": "shop.test",
        "www.shop.test": "*.shop.test", "a.b.shop.test": "*.shop.test",
        "eu.shop.test": "*.shop.test", "b.eu.shop.test": "*.eu.shop.test",
        "a.eu.shop.test": "a.eu.shop.test", "myshop.test": "default", "test": "default",
        None: "default",
    }
    assert {name: names[certificate(https, proxy, name, version=version)]
            for name in expected} == expected


@pytest.mark.parametrize("version", VERSIONS)
def test_without_a_default_site_no_name_gets_the_first_and_an_unknown_name_fails(https, version):
    proxy, names = serve_sites(https, "z.test", "*.wild.test", "a.test")
    assert names[certificate(https, proxy, None, version=version)] == "z.test"
    for name in ["unknown.test", "wild.test", "www.a.test"]:
        assert https.refuses(proxy, name, version=version), name


def test_sites_of_another_address_are_unknown(rig, https):
    other = https.site("other.test", listen=f"https://{rig.address()}")
    assert https.refuses(https.serve(sites=[other, https.site(NAME)]), "other.test")


def test_each_request_is_routed_by_its_own_host(https):
    wildcard = https.issue("*.x.test").files
    proxy = https.serve(sites=[https.site("a.x.test", tls=wildcard), https.site("c.test"),
                               https.site("b.x.test", tls=wildcard)])
    client = https.connect(proxy, "a.x.test")
    hosts = ["b.x.test", "a.x.test", "c.test"]
    assert [get(client, host=host).text for host in hosts] == hosts
    assert get(client, host="unknown.test").status == 404


def test_certificate_at_the_top_serves_the_sites_without_their_own(https):
    shared, own = https.issue("a.test"), https.issue("b.test")
    proxy = https.serve(tls=shared.files, sites=[{"hosts": "a.test", "routes": answering("a")},
                                                 https.site("b.test", tls=own.files)])
    assert certificate(https, proxy, "a.test") == shared.der
    assert certificate(https, proxy, "b.test") == own.der


@pytest.mark.parametrize("order", [1, -1], ids=["RSA last", "RSA first"])
@pytest.mark.parametrize("kind", ["ecdsa", "p384", "ed25519"])
def test_rsa_certificate_is_for_clients_that_can_use_no_other(https, kind, order):
    modern, rsa = https.issue(NAME, kind=kind), https.issue(NAME, kind="rsa")
    proxy = https.serve(tls=[modern.files, rsa.files][::order])
    assert certificate(https, proxy, NAME, version="1.3") == modern.der
    assert certificate(https, proxy, None, version="1.3") == modern.der
    assert certificate(https, proxy, NAME, version="1.2", ciphers="aRSA:aECDSA") == modern.der
    assert certificate(https, proxy, NAME, version="1.2", ciphers="aRSA") == rsa.der


@pytest.mark.parametrize("kind, ciphers", [("ecdsa", "aRSA"), ("rsa", "aECDSA")])
def test_client_that_can_use_no_certificate_of_its_site_is_refused(https, kind, ciphers):
    both = [https.issue("a.test", kind=each).files for each in ["ecdsa", "rsa"]]
    proxy = https.serve(sites=[https.site("a.test", tls=both),
                               https.site(NAME, tls=https.issue(NAME, kind=kind).files)])
    assert https.refuses(proxy, version="1.2", ciphers=ciphers)
    assert get(https.connect(proxy, version="1.2")).text == NAME


@pytest.mark.parametrize("name", [NAME, None])
def test_variables_describe_the_connection(https, name):
    proxy = https.serve(routes=answering(
        "$scheme|$server_port|$tls_version|$tls_cipher|$tls_server_name|$tls_resumed|"
        "$client_subject$client_issuer$client_fingerprint"))
    client = https.connect(proxy, name, client_context())
    assert get(client, host="other.test").text.split("|") == [
        "https", str(proxy.port), "TLSv1.3", client.socket.tls.cipher()[0], name or "", "no", ""]


def test_variables_are_empty_on_a_plain_connection(rig):
    proxy = rig.serve(routes=answering(
        "$scheme|$tls_version$tls_cipher$tls_server_name$client_subject$client_fingerprint"))
    assert proxy.get("/").text == "http|"


def test_variables_reach_the_log_when_the_client_has_left(https, origin):
    proxy = https.serve(origin, access_log={"format": "$status $tls_version $tls_server_name"})
    client = https.connect(proxy).send("GET / HTTP/1.1", f"Host: {NAME}")
    origin.accept().expect("GET / HTTP/1.1")
    client.reset()
    assert proxy.stdout.lines(1) == [f"499 TLSv1.3 {NAME}"]


def test_backend_is_told_the_scheme(https, app):
    get(https.connect(https.serve(app)), "/", "X-Forwarded-Proto: http")
    assert app.requests[0]["X-Forwarded-Proto"] == "https"


@pytest.mark.parametrize("method, size", [("GET", 0), ("OPTIONS", 0), ("POST", 200 * KiB)])
def test_plain_http_to_a_tls_port_gets_a_400_that_says_so(https, origin, method, size):
    client = https.serve(origin).connect()
    client.send(f"{method} / HTTP/1.1", f"Host: {NAME}", f"Content-Length: {size}",
                body=payload(size) + head("GET /next HTTP/1.1", f"Host: {NAME}"))
    response = client.response()
    assert response.status == 400
    assert "TLS" in response.text or "HTTPS" in response.text
    assert client.half_close().drain()[0][:12] in (b"", b"HTTP/1.1 400")
    assert origin.undisturbed(0)


@pytest.mark.parametrize("method, target, host, authority", [
    ("GET", "/", NAME, NAME), ("POST", "/a%20b/%2F?x=%26&y", f"{NAME}:8080", NAME),
    ("GET", "//other.test/", NAME, NAME), ("GET", "/?", "[::1]:8080", "[::1]"),
])
def test_plain_request_is_redirected_to_the_first_https_port(
        rig, https, origin, method, target, host, authority):
    plain, first, second = (rig.address() for _ in range(3))
    proxy = https.serve(address=first, tls=https.issue(NAME).files, sites=[{
        "listen": [f"http://{plain}", f"https://{first}", f"https://{second}"],
        "redirect_to_https": True, "routes": [{"exact": "/here", "proxy": origin.address}]}])
    response = proxy.client(plain).fetch(method, target, host=host, body=b"data")
    assert (response.status, response["Location"]) == (
        308, f"https://{authority}:{proxy.port}{target}")
    assert proxy.client(plain).get("/here").status == 308
    assert get(https.connect(proxy), target).status == 404
    assert origin.undisturbed(0)


def test_redirect_is_inherited_and_goes_to_443_from_a_site_without_https(rig):
    proxy = rig.serve(redirect_to_https=True, sites=[
        {"hosts": NAME, "routes": answering("secret")},
        {"hosts": "open.test", "redirect_to_https": False, "routes": answering("open")}])
    response = proxy.get("/a?b", host=f"{NAME}:{proxy.port}")
    assert (response.status, response["Location"]) == (308, f"https://{NAME}/a?b")
    assert proxy.get("/", host="open.test").text == "open"


def test_site_serves_both_schemes_by_default(rig, https):
    plain, secure = rig.address(), rig.address()
    proxy = https.serve(address=secure, sites=[https.site(
        NAME, listen=[f"http://{plain}", f"https://{secure}"], routes=answering("$scheme"))])
    assert (proxy.client(plain).get("/").text, get(https.connect(proxy)).text) == ("http", "https")
