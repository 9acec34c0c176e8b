"""How an HTTP/2 request becomes an HTTP/1.1 one, and which never do."""

import contextlib

import pytest

from harness import KiB, MiB, Truncated, payload
from harness.http2 import DATA, END_STREAM, frame

PSEUDO = {":method": "GET", ":scheme": "http", ":authority": "shop.test", ":path": "/"}
HIDDEN = b"GET /admin HTTP/1.1\r\nHost: shop.test\r\n\r\n"


def changed(**changes):
    pseudo = {**PSEUDO, **{f":{name}": value for name, value in changes.items()}}
    return [(name, value) for name, value in pseudo.items() if value is not None]


UNSAFE = {
    **{f"name {name!r}": [*changed(), (name, "a")] for name in [
        "", "Upper", "a b", " a", "a\t", "a:b", "a\r\nb", "a\nb", "a\x00", "a(b)", "caf\xe9"]},
    **{f"value {value!r}": [*changed(), ("x", value)] for value in [
        "a\r\nb: c", "a\nb: c", "a\rb", "a\x00b", "a\x01b", "a\x7fb", " a", "a\t"]},
    **{f"method {method!r}": changed(method=method) for method in [
        None, "", "GET /admin HTTP/1.1\r\nx:", "GET /admin", "GET\t", "G(T"]},
    **{f"path {path!r}": changed(path=path) for path in [
        None, "", "a", "*", "/a b", "/ HTTP/1.1\r\nx: y", "/a\tb", "/a\x00", "/a\x7f", "/a#b",
        "/%zz", "/%00", "/?a b", "http://other.test/"]},
    **{f"authority {host!r}": changed(authority=host) for host in [
        None, "", "a\r\nx: y", "a b", "user@shop.test", "shop.test/a", "shop.test:x", "[::1"]},
    **{f"scheme {scheme!r}": changed(scheme=scheme) for scheme in [None, "http://other.test/"]},
    **{f"{name}: {value}": [*changed(), (name, value)] for name, value in [
        ("connection", "close"), ("keep-alive", "5"), ("proxy-connection", "close"),
        ("transfer-encoding", "chunked"), ("upgrade", "websocket"), ("te", "gzip"),
        ("content-length", "5"), ("content-length", "-0"), ("content-length", "0, 0"),
        ("cookie", "a=1\r\nx: y"), (":path", "/admin"), (":status", "200"), (":other", "a"),
        (":protocol", "websocket")]},
    "two lengths": [*changed(), ("content-length", "0"), ("content-length", "5")],
    "two hosts": [*changed(authority=None), ("host", "a.test"), ("host", "b.test")],
    "late pseudo-field": [("a", "b"), *changed()],
    "no scheme's path": changed(scheme="other", path="a"),
}


def refusal(client):
    """The status of the answer, or what ended the stream."""
    try:
        return client.head().status
    except Truncated:
        return "reset" if client.stream.error else f"connection ended: {client.connection.goaways}"


@pytest.mark.parametrize("fields", UNSAFE.values(), ids=UNSAFE)
def test_unsafe_request_is_refused_and_reaches_no_backend(proxy, origin, fields):
    client = proxy.http2().open(*fields, end=True)
    assert refusal(client) in (400, "reset")
    client.send("GET", "/next")
    origin.accept().expect("GET /next HTTP/1.1").respond(body=b"next")
    assert client.response().body == b"next"


@pytest.mark.parametrize("length, body", [(0, HIDDEN), (4, b"data" + HIDDEN), (100, b"short")],
                         ids=["zero", "too small", "too large"])
def test_body_that_disagrees_with_its_length_smuggles_nothing(proxy, origin, length, body):
    client = proxy.http2().begin("POST", "/", length=length)
    assert client.connection.ping()
    client.connection.write(frame(DATA, END_STREAM, client.stream.number, body))
    outcome = refusal(client)
    if not origin.undisturbed():
        arrived = origin.accept().drain()[0].partition(b"\r\n\r\n")[2]
        assert body[:length].startswith(arrived)
    assert outcome in (400, "reset")


@pytest.mark.parametrize("trailer", [
    ("a", "1\r\n\r\n" + HIDDEN.decode()), ("a b", "1"), (":path", "/"),
    ("transfer-encoding", "chunked"),
], ids=["value", "name", "pseudo-field", "connection-specific"])
def test_unsafe_trailer_never_completes_the_request(proxy, origin, trailer):
    client = proxy.http2().begin("POST", "/").write(b"data")
    backend = origin.accept()
    backend.head()
    assert backend.read_body(4) == b"data"
    client.end(trailer)
    assert backend.drain()[0].strip() == b""
    assert refusal(client) in (400, "reset")


@pytest.mark.parametrize("fields", [
    changed(authority="a.test:8443"),
    [*changed(authority="a.test:8443"), "Host: a.test:8443"],
    [*changed(authority=None), "Host: a.test:8443"],
], ids=["authority", "both", "host"])
def test_authority_becomes_host(proxy, origin, fields):
    proxy.http2().open(*fields, end=True)
    assert origin.accept().request()["Host"] == "a.test:8443"


@pytest.mark.parametrize("host", ["other.test", "shop.test:81"])
def test_host_that_differs_from_authority_gives_400(proxy, origin, host):
    assert proxy.http2().get("/", f"Host: {host}").status == 400
    assert origin.undisturbed(0)


def test_scheme_that_a_client_claims_is_not_believed(proxy, origin):
    proxy.http2().open(*changed(scheme="https"), end=True)
    assert origin.accept().request()["X-Forwarded-Proto"] == "http"


def test_split_cookies_become_one_field(proxy, origin):
    large = "c=" + "x" * 5000
    proxy.http2().send("GET", "/", "cookie: a=1", "accept: */*", "cookie: b=2", f"cookie: {large}")
    request = origin.accept().request()
    assert (request["Cookie"], request["Accept"]) == (f"a=1; b=2; {large}", "*/*")


def test_upload_of_unknown_length_is_chunked(proxy, origin):
    client = proxy.http2().begin("PUT", "/")
    backend = origin.accept()
    assert backend.head()["Transfer-Encoding"] == "chunked"
    client.connection.write(frame(DATA, 0, client.stream.number))
    client.write(payload(80 * KiB)).end()
    assert backend.rest().body == payload(80 * KiB)


def test_padding_is_dropped_and_its_window_is_given_back(rig, app):
    client = rig.serve(app).http2().begin("PUT", "/")
    stream, padded = client.stream, b"\xff" + b"x" + bytes(255)
    for _ in range(4):
        client.connection.wait(
            lambda: client.connection.settings["window"] + stream.credit >= 400 * len(padded),
            "a window")
        with client.connection.changed:
            stream.credit -= 400 * len(padded)
        client.connection.write(frame(DATA, 8, stream.number, padded) * 400)
    assert client.end().response().body == b"x" * 1600


def test_options_for_the_whole_server_is_forwarded(proxy, origin):
    proxy.http2().send("OPTIONS", "*")
    assert origin.accept().request().line == "OPTIONS * HTTP/1.1"


def test_plain_connect_gives_405(proxy, origin):
    client = proxy.http2().open((":method", "CONNECT"), (":authority", origin.address))
    assert client.response().status == 405
    assert origin.undisturbed(0)


@pytest.mark.parametrize("status", [401, 413, 500])
def test_early_refusal_is_followed_by_a_reset_without_error(proxy, origin, status):
    client = proxy.http2().begin("POST", "/", length=30 * MiB).write(b"start")
    backend = origin.accept()
    backend.head()
    backend.read_body(5)
    backend.respond(status, "Connection: close", body=b"no").close()
    with contextlib.suppress(BrokenPipeError):
        client.write(payload(MiB))
    response = client.response()
    assert (response.status, response.body) == (status, b"no")
    assert client.stream.wait_for_reset() == "NO_ERROR"
    assert client.connection.lives()


def test_proxys_own_early_answer_is_followed_by_a_reset_without_error(rig):
    client = rig.serve().http2().begin("POST", "/").write(b"start")
    assert client.response().body == b"ok"
    assert client.stream.wait_for_reset() == "NO_ERROR"


def test_upload_goes_on_after_an_early_success(proxy, origin):
    client = proxy.http2().begin("POST", "/")
    backend = origin.accept()
    backend.head()
    backend.respond(202)
    assert client.response().status == 202
    client.write(b"late").end()
    assert backend.rest().body == b"late"
    assert client.connection.ping() and client.stream.error is None
