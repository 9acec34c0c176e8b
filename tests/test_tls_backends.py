"""TLS to backends: verification, our own certificate, sessions, pools and failures."""

import os
import ssl
import subprocess
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from harness.tls import VERSIONS, Authority, server_context, start_tls

GET = "GET / HTTP/1.1"
SYSTEM_BUNDLE = Path("/etc/ssl/certs/ca-certificates.crt")


@pytest.fixture
def authority(rig):
    return Authority(rig.folder)


def upstream(origin, authority, **tls):
    return {"servers": origin.address, "tls": {"ca": str(authority.path), **tls}}


def naming(context):
    """Returns a list that gathers the names that clients of `context` ask for."""
    names = []
    context.sni_callback = lambda _, name, __: names.append(name)
    return names


def exchange(proxy, origin, context, *fields, host="shop.test"):
    """Plays one request over a new connection to the backend, and returns the backend's end."""
    client = proxy.client().send("GET", "/", host=host)
    backend = start_tls(origin.accept(), context).expect(GET).respond(200, *fields, body=b"ok")
    assert client.response().text == "ok"
    return backend


def assert_handshake_fails(proxy, origin, context, cause="", host="shop.test",
                           fault="upstream_tls_failed"):
    client = proxy.client().send("GET", "/", host=host)
    with pytest.raises((ssl.SSLError, ConnectionError)):
        start_tls(origin.accept(), context)
    assert client.response().status == 502
    proxy.stderr.expect(rf"(?i) conn=\d+: .*{fault}.*{origin.address}.*({cause})")


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("kind", ["ecdsa", "p384", "rsa", "ed25519"])
def test_backend_with_a_chain_is_reached(rig, origin, authority, version, kind):
    identity = Authority(rig.folder, "Intermediate", authority, kind=kind).issue(
        "127.0.0.1", kind=kind)
    proxy = rig.serve(upstream=upstream(origin, authority))
    backend = exchange(proxy, origin, server_context(identity, version=version))
    assert backend.socket.tls.version() == f"TLSv{version}"
    assert (backend.message["Host"], backend.message["X-Forwarded-Proto"]) == ("shop.test", "http")


@pytest.mark.parametrize("curve", ["prime256v1", "secp384r1"])
@pytest.mark.parametrize("version", VERSIONS)
def test_backend_may_insist_on_a_group(rig, origin, authority, version, curve):
    context = server_context(authority.issue("127.0.0.1", kind="rsa"), version=version)
    context.set_ecdh_curve(curve)
    backend = exchange(rig.serve(upstream=upstream(origin, authority)), origin, context)
    assert backend.message.line == GET


def test_surplus_certificates_in_a_chain_are_tolerated(rig, origin, authority):
    identity = authority.issue("127.0.0.1")
    identity.certificate.write_bytes(
        identity.certificate.read_bytes() + Authority(rig.folder, "Stray").path.read_bytes())
    proxy = rig.serve(upstream=upstream(origin, authority))
    assert exchange(proxy, origin, server_context(identity)).message.line == GET


@pytest.mark.parametrize("family, name, certified, sni", [
    ("ipv4", None, "127.0.0.1", None), ("ipv6", None, "::1", None),
    ("ipv4", "app.test", "app.test", "app.test"), ("ipv4", "app", "app", "app"),
    ("ipv4", "app.test", "APP.test", "app.test"),
    ("ipv4", "a.app.test", "*.app.test", "a.app.test"), ("ipv4", "192.0.2.1", "192.0.2.1", None),
    ("ipv4", "2001:DB8:0::1", "2001:db8::1", None), ("unix", "app.test", "app.test", "app.test"),
])
def test_name_is_checked_and_sent_unless_it_is_an_address(
        rig, authority, family, name, certified, sni):
    origin = rig.origin(family)
    context = server_context(authority.issue("unrelated.test", certified))
    names = naming(context)
    proxy = rig.serve(upstream=upstream(origin, authority, **({"name": name} if name else {})))
    exchange(proxy, origin, context)
    assert set(names) == {sni}


def test_name_defaults_to_the_servers_host_as_written(rig, origin, authority):
    server = f"https://localhost:{origin.address.partition(':')[2]}"
    proxy = rig.serve(upstream={**upstream(origin, authority), "servers": server})
    context = server_context(authority.issue("localhost"))
    names = naming(context)
    exchange(proxy, origin, context, "Connection: close")
    assert set(names) == {"localhost"}
    client = proxy.client().send("GET", "/")
    with pytest.raises((ssl.SSLError, ConnectionError)):
        start_tls(origin.accept(), server_context(authority.issue("127.0.0.1")))
    assert client.response().status == 502


@pytest.mark.parametrize("name, certified", [
    ("app.test", "other.test"), ("app.test", "shop.test"), ("app.test", "127.0.0.1"),
    ("app.test", "app.test.other.test"), ("app", "other"),
    ("app", "app.test"), ("app", "*"), ("app.test", "*.app.test"),
    ("a.b.app.test", "*.app.test"), ("127.0.0.1", "127.0.0.2"), ("127.0.0.1", "localhost"),
    ("127.0.0.1", "*.0.0.1"), ("::1", "::2"),
    ("app.test", "*"), ("app.test", "*.*"), ("a.app.test", "a.*.test"),
])
def test_wrong_name_fails(rig, origin, authority, name, certified):
    proxy = rig.serve(upstream=upstream(origin, authority, name=name))
    assert_handshake_fails(proxy, origin, server_context(authority.issue(certified)), "name|match")


@pytest.mark.parametrize("name", ["app.test", "app"])
def test_name_that_matches_only_up_to_a_nul_fails(rig, origin, authority, name):
    proxy = rig.serve(upstream=upstream(origin, authority, name=name))
    assert_handshake_fails(proxy, origin, server_context(authority.issue(f"{name}\0.other.test")))


@pytest.mark.parametrize("name, other", [
    ("app.test", "other.test"), ("app", "other"), ("127.0.0.1", "other.test"),
    ("127.0.0.1", "127.0.0.2"),
])
def test_common_name_does_not_count_beside_alternative_names(rig, origin, authority, name, other):
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
    proxy = rig.serve(upstream=upstream(origin, authority, name=name))
    assert_handshake_fails(proxy, origin, server_context(authority.issue(other, subject=subject)))


UNTRUSTED = {
    "unknown CA": (lambda ca: Authority(ca.folder, "Other"), {}, "sign|trust|authority|CA"),
    "CA of the same name": (lambda ca: Authority(ca.folder), {}, ""),
    "expired": (lambda ca: ca, {"days": (-9, -1)}, "expired|date"),
    "not yet valid": (lambda ca: ca, {"days": (2, 9)}, "valid|date"),
    "expired intermediate": (lambda ca: Authority(ca.folder, "Old", ca, days=(-9, -1)), {}, ""),
    "issuer is no CA": (lambda ca: Authority(ca.folder, "Leaf", ca, is_ca=False), {}, ""),
    "for clients only": (lambda ca: ca, {
        "extensions": [x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])]}, ""),
}


@pytest.mark.parametrize("issuer, options, cause", UNTRUSTED.values(), ids=UNTRUSTED)
@pytest.mark.parametrize("version", VERSIONS)
def test_untrusted_certificate_fails(rig, origin, authority, version, issuer, options, cause):
    context = server_context(issuer(authority).issue("127.0.0.1", **options), version=version)
    assert_handshake_fails(rig.serve(upstream=upstream(origin, authority)), origin, context, cause)


@pytest.mark.parametrize("ciphers", ["AES128-GCM-SHA256", "ECDHE-RSA-AES128-SHA256"])
def test_backend_without_a_forward_secret_aead_suite_fails(rig, origin, authority, ciphers):
    context = server_context(authority.issue("127.0.0.1", kind="rsa"), version="1.2",
                             ciphers=ciphers)
    assert_handshake_fails(rig.serve(upstream=upstream(origin, authority)), origin, context)


DEFAULTS = {
    "https server": lambda address: {"upstream": {"servers": f"https://{address}"}},
    "tls: true": lambda address: {"upstream": {"servers": address, "tls": True}},
    "tls: {}": lambda address: {"upstream": {"servers": address, "tls": {}}},
    "proxy": lambda address: {"routes": [{"prefix": "/", "proxy": f"https://{address}"}]},
}


@pytest.mark.parametrize("settings", DEFAULTS.values(), ids=DEFAULTS)
def test_backend_is_verified_by_default(rig, origin, authority, settings):
    proxy = rig.serve(**settings(origin.address))
    assert_handshake_fails(proxy, origin, server_context(authority.issue("127.0.0.1")))


def test_systems_authorities_are_trusted_unless_there_is_a_ca(rig, origin, authority):
    bundle = rig.write("bundle.crt", SYSTEM_BUNDLE.read_bytes() + authority.path.read_bytes())
    wrapper = ["unshare", *(["--map-root-user"] if os.geteuid() else []),
               "--mount", "sh", "-c",
               f'mount --bind "$0" {SYSTEM_BUNDLE} && exec "$@"', bundle]
    proxy = rig.serve(
        wrapper=wrapper, upstreams={"own": upstream(origin, Authority(rig.folder, "Other"))},
        sites=[{"routes": [{"prefix": "/", "proxy": f"https://{origin.address}"}]},
               {"hosts": "own", "routes": [{"prefix": "/", "proxy": "own"}]}])
    context = server_context(authority.issue("127.0.0.1"))
    exchange(proxy, origin, context)
    assert_handshake_fails(proxy, origin, context, host="own")


@pytest.mark.parametrize("version", VERSIONS)
def test_verify_false_accepts_any_certificate_and_still_sends_the_name(
        rig, origin, authority, version):
    context = server_context(authority.issue("other.test", days=(-9, -1)), version=version)
    names = naming(context)
    proxy = rig.serve(upstream={"servers": origin.address,
                                "tls": {"verify": False, "name": "app.test"}})
    exchange(proxy, origin, context)
    assert set(names) == {"app.test"}


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("kind", ["ecdsa", "rsa", "ed25519"])
def test_our_certificate_and_chain_go_to_a_backend_that_asks(rig, origin, authority, version, kind):
    ours = Authority(rig.folder, "Proxies", authority).issue("proxy", kind=kind)
    proxy = rig.serve(upstream=upstream(origin, authority, **ours.files))
    context = server_context(authority.issue("127.0.0.1"), authority, version=version)
    assert exchange(proxy, origin, context).socket.certificate == ours.der


@pytest.mark.parametrize("version", VERSIONS)
def test_backend_that_demands_a_certificate_we_lack_gives_502(rig, origin, authority, version):
    context = server_context(authority.issue("127.0.0.1"), authority, version=version)
    assert_handshake_fails(rig.serve(upstream=upstream(origin, authority)), origin, context,
                           fault="upstream_closed" if version == "1.3" else "upstream_tls_failed")


@pytest.mark.parametrize("version", VERSIONS)
def test_connection_is_pooled_whatever_the_host(rig, origin, authority, version):
    proxy = rig.serve(upstream=upstream(origin, authority))
    backend = exchange(proxy, origin, server_context(authority.issue("127.0.0.1"), version=version))
    client = proxy.client().send("GET", "/", host="other.test")
    backend.expect(GET).respond(201)
    assert client.response().status == 201
    assert origin.undisturbed(0)


@pytest.mark.parametrize("settings", [{"idle_timeout": "100ms"}, {"max_idle": 0}], ids=str)
def test_connection_that_is_done_with_gets_close_notify(rig, origin, authority, settings):
    proxy = rig.serve(upstream={**upstream(origin, authority), **settings})
    assert exchange(proxy, origin, server_context(authority.issue("127.0.0.1"))).closes()


@pytest.mark.parametrize("notify", [True, False])
def test_pooled_connection_that_the_backend_ends_is_replaced(rig, origin, authority, notify):
    proxy = rig.serve(upstream=upstream(origin, authority))
    context = server_context(authority.issue("127.0.0.1"))
    backend = exchange(proxy, origin, context)
    (backend.socket.notify if notify else backend.half_close)()
    assert backend.ends()

    backend = exchange(proxy, origin, context)
    client = proxy.client().send("GET", "/")
    backend.expect(GET)
    (backend.socket.notify if notify else backend.half_close)()
    start_tls(origin.accept(), context).expect(GET).respond(201)
    assert client.response().status == 201


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("tls", [{}, {"name": "app.test"}], ids=["address", "name"])
def test_sessions_are_resumed(rig, origin, authority, version, tls):
    proxy = rig.serve(upstream=upstream(origin, authority, **tls))
    context = server_context(authority.issue("127.0.0.1", "app.test"), version=version)
    resumed = []
    for _ in range(3):
        backend = exchange(proxy, origin, context, "Connection: close")
        assert backend.ends()
        resumed.append(backend.socket.tls.session_reused)
    assert resumed == [False, True, True]


@pytest.mark.parametrize("version", VERSIONS)
def test_backend_that_forgot_the_session_is_verified_anew(rig, origin, authority, version):
    def visit(name):
        context = server_context(authority.issue(name), version=version)
        return exchange(proxy, origin, context, "Connection: close")

    proxy = rig.serve(upstream=upstream(origin, authority, name="app.test"))
    assert visit("app.test").ends()
    assert visit("app.test").ends()
    assert_handshake_fails(proxy, origin,
                           server_context(authority.issue("other.test"), version=version))


def serve_each(rig, upstreams):
    """A site for each upstream, under its name."""
    return rig.serve(upstreams=upstreams, sites=[
        {"hosts": name, "routes": [{"prefix": "/", "proxy": name}]} for name in upstreams])


@pytest.mark.parametrize("version", VERSIONS)
def test_upstreams_of_one_server_share_no_connection_and_no_session(
        rig, origin, authority, version):
    identities = {name: authority.issue(name) for name in ["alice", "bob"]}
    proxy = serve_each(rig, {name: upstream(origin, authority, **identity.files)
                             for name, identity in identities.items()})
    context = server_context(authority.issue("127.0.0.1"), authority, version=version)
    backends = {name: exchange(proxy, origin, context, host=name) for name in identities}
    assert not any(backend.socket.tls.session_reused for backend in backends.values())
    for name, backend in backends.items():
        client = proxy.client().send("GET", "/", host=name)
        assert backend.request()["Host"] == name
        backend.respond(200, "Connection: close")
        assert client.response().status == 200
        assert backend.socket.certificate == identities[name].der
    for name, identity in identities.items():
        assert exchange(proxy, origin, context, host=name).socket.certificate == identity.der


@pytest.mark.parametrize("version", VERSIONS)
def test_lax_upstream_lends_nothing_to_a_strict_one(rig, origin, authority, version):
    proxy = serve_each(rig, {
        "lax": {"servers": origin.address, "tls": {"verify": False}},
        "right": upstream(origin, authority, name="app.test"),
        "name": upstream(origin, authority, name="other.test"),
        "ca": upstream(origin, Authority(rig.folder, "Other"), name="app.test"),
        "plain": {"servers": origin.address}})
    context = server_context(authority.issue("app.test"), version=version)
    for host in ["lax", "right"]:
        exchange(proxy, origin, context, host=host)
    for host in ["name", "ca"]:
        assert_handshake_fails(proxy, origin, context, host=host)
    proxy.client().send("GET", "/", host="plain")
    assert origin.accept().request()["Host"] == "plain"


def test_session_with_one_server_does_not_vouch_for_the_next(rig, authority):
    first, second = rig.origin(), rig.origin("ipv6")
    proxy = rig.serve(upstream={**upstream(first, authority),
                                "servers": [first.address, second.address]})
    context = server_context(authority.issue("127.0.0.1"))
    assert exchange(proxy, first, context, "Connection: close").ends()
    client = proxy.client().send("GET", "/")
    with pytest.raises((ssl.SSLError, ConnectionError)):
        start_tls(second.accept(), context)
    start_tls(first.accept(), context).expect(GET).respond(201)
    assert client.response().status == 201


def present_wrong_name(peer, authority):
    with pytest.raises((ssl.SSLError, ConnectionError)):
        start_tls(peer, server_context(authority.issue("other.test")))


FAILURES = {
    "wrong name": present_wrong_name,
    "plain HTTP": lambda peer, _: peer.respond(400),
    "alert": lambda peer, _: peer.write(b"\x15\3\3\0\2\2\x28"),
    "close": lambda peer, _: peer.half_close(),
    "reset": lambda peer, _: (peer.read(1), peer.reset()),
}


@pytest.mark.parametrize("fail", FAILURES.values(), ids=FAILURES)
def test_failed_handshake_moves_even_a_post_to_the_next_server(rig, authority, fail):
    bad, good = rig.origin(), rig.origin()
    proxy = rig.serve(upstream={**upstream(bad, authority), "servers": [bad.address, good.address]})
    client = proxy.client().send("POST", "/", body=b"once")
    fail(bad.accept(), authority)
    backend = start_tls(good.accept(), server_context(authority.issue("127.0.0.1")))
    assert backend.request().body == b"once"
    backend.respond(201)
    assert client.response().status == 201
    proxy.stderr.expect(f"upstream_tls_failed.*{bad.address}")


def test_handshake_must_end_within_upstream_connect_timeout(rig, authority):
    origins = [rig.origin(), rig.origin()]
    proxy = rig.serve(upstream_connect_timeout="300ms", upstream={
        **upstream(origins[0], authority), "servers": [origin.address for origin in origins]})
    assert proxy.get("/").status == 504
    assert [origin.accept().drain()[0][:1] for origin in origins] == [b"\x16"] * 2


def test_client_that_leaves_during_the_handshake_frees_the_backend(rig, origin, authority):
    proxy = rig.serve(upstream=upstream(origin, authority), upstream_connect_timeout="5m")
    client = proxy.client().send("GET", "/secret")
    backend = origin.accept()
    assert backend.read(1) == b"\x16"
    client.abort()
    assert b"secret" not in backend.drain()[0]


@pytest.mark.parametrize("version", ["-tls1_2", "-tls1_3"])
@pytest.mark.parametrize("group", ["X25519:P-256", "P-256", "P-384:P-256"])
def test_many_full_handshakes_succeed_in_each_group(rig, authority, version, group):
    identity, address = authority.issue("127.0.0.1"), rig.address()
    command = ["openssl", "s_server", "-accept", address, "-www", "-no_cache", "-no_ticket",
               "-num_tickets", "0", version, "-groups", group,
               "-cert", identity.certificate, "-key", identity.key]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("ACCEPT" in line for line in server.stdout)
            proxy = rig.serve(upstream={"servers": address, "tls": {"ca": str(authority.path)}})
            heads = [proxy.client().send("GET", "/").head() for _ in range(25)]
        finally:
            server.kill()
    assert [head.status for head in heads] == [200] * 25
