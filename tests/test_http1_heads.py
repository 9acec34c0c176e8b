"""Well-formed HTTP/1 heads: their forms, their sizes, and their hop-by-hop fields."""

import pytest

from harness import KiB, MiB, head

ODD_FIELDS = ["x-MiXed:  two spaces \t", "Repeat: 1", "Tight:value", "Empty:", "repeat: 2",
              "Inner: a \t b", "High: \xe4\xff", "!#$%&'*+-.^_`|~: token"]
HOP_BY_HOP = ["Keep-Alive: timeout=50", "Proxy-Connection: keep-alive", "TE: gzip",
              "Proxy-Authenticate: Basic", "Proxy-Authorization: Basic a", "Upgrade: other"]


def padded(size, *lines):
    """The lines of a head of exactly `size` bytes."""
    return [*lines, "Pad: " + "p" * (size - len(head(*lines, "Pad: ")))]


def among(message, fields):
    return [field for field in message.fields if field in fields]


def test_fields_keep_their_case_spacing_order_and_repeats(proxy, origin):
    client = proxy.connect().send("GET / HTTP/1.1", *ODD_FIELDS[:3], "Host: shop", *ODD_FIELDS[3:])
    backend = origin.accept()
    assert among(backend.request(), ODD_FIELDS) == ODD_FIELDS
    backend.respond(200, *ODD_FIELDS)
    assert among(client.response(), ODD_FIELDS) == ODD_FIELDS


def test_hop_by_hop_fields_are_removed_both_ways(proxy, origin):
    removed = ["Before: 1", "Connection: before ,, AFTER", *HOP_BY_HOP, "connection: second",
               "After: 1", "Second: 1", "after: 2"]
    kept = [f"Kept: {number}" for number in range(len(removed))]
    fields = [field for pair in zip(removed, kept) for field in pair]
    client = proxy.connect().send("GET / HTTP/1.1", "Host: shop", *fields)
    backend = origin.accept()
    assert among(backend.request(), fields) == kept
    backend.respond(200, *fields)
    assert among(client.response(), fields) == kept


@pytest.mark.parametrize("value, passed", [
    ("trailers", "trailers"), ("gzip;q=0.5, Trailers", "trailers"), ("gzip", None),
])
def test_of_te_only_trailers_is_passed_on(proxy, origin, value, passed):
    proxy.connect().send("GET / HTTP/1.1", "Host: shop", "Connection: TE", f"TE: {value}")
    assert origin.accept().request()["TE"] == passed


def test_connection_cannot_strip_framing_host_or_forwarding_fields(proxy, origin):
    proxy.connect().send("POST / HTTP/1.1", "Host: shop", "Content-Length: 4",
                         "Connection: Content-Length, Host, X-Forwarded-For", body=b"data")
    request = origin.accept().request()
    assert (request["Host"], request["X-Forwarded-For"]) == ("shop", "127.0.0.1")
    assert request.body == b"data"


@pytest.mark.parametrize("target, forwarded", [
    ("http://real.test:81/a?b", "/a?b"), ("HTTP://real.test:81", "/"),
    ("http://real.test:81?b", "/?b"), ("http://real.test:81/a/../c", "/c"),
])
def test_absolute_target_becomes_a_path_and_replaces_host(rig, origin, target, forwarded):
    proxy = rig.serve(sites=[
        {"hosts": "real.test", "routes": [{"prefix": "/", "proxy": origin.address}]}])
    proxy.connect().send(f"GET {target} HTTP/1.1", "Host: other.test")
    request = origin.accept().request()
    assert (request.target, request["Host"]) == (forwarded, "real.test:81")
    assert request["X-Forwarded-Host"] == "real.test:81"


def test_options_asterisk_is_routed_as_the_root(rig, origin):
    proxy = rig.serve(routes=[{"exact": "/", "proxy": origin.address}])
    proxy.connect().send("OPTIONS * HTTP/1.1", "Host: shop")
    assert origin.accept().request().line == "OPTIONS * HTTP/1.1"


@pytest.mark.parametrize("version", ["HTTP/1.0", "HTTP/1.1"])
def test_request_line_is_a_variable(rig, version):
    proxy = rig.serve(routes=[{"prefix": "/", "respond": {"body": "$request|$server_protocol"}}])
    client = proxy.connect().send(f"GET http://shop/a/../b {version}", "Host: shop")
    assert client.response().text == f"GET http://shop/a/../b {version}|{version}"


def test_later_minor_version_is_served_as_1_1(proxy, origin):
    proxy.connect().send("GET / HTTP/1.2", "Host: shop")
    assert origin.accept().request().line == "GET / HTTP/1.1"


def test_empty_line_before_a_request_is_ignored(rig, app):
    client = rig.serve(app).connect()
    client.send("POST / HTTP/1.1", "Host: shop", "Content-Length: 2", body=b"ab\r\n")
    assert client.response().body == b"ab"
    assert client.send("GET / HTTP/1.1", "Host: shop").response().status == 200


@pytest.mark.parametrize("line", ["HTTP/1.1 200 Fine, \xe4 thanks", "HTTP/1.1 200 "])
def test_reason_phrase_is_kept(proxy, origin, line):
    client = proxy.connect().send("GET / HTTP/1.1", "Host: shop")
    origin.accept().expect("GET / HTTP/1.1").send(line, "Content-Length: 0")
    assert client.response().line == line


def test_chunks_are_framed_anew_without_extensions(proxy, origin):
    body = b'003;a=b;c="d;e"\r\none\r\nA;' + b"x" * 4000 + b"\r\n, and more\r\n000;z\r\n\r\n"
    client = proxy.connect().send("POST / HTTP/1.1", "Host: shop", "transfer-encoding:  Chunked ",
                                  body=body)
    backend = origin.accept()
    assert backend.request().body == b"one, and more"
    backend.send("HTTP/1.1 200 OK", "Transfer-Encoding: CHUNKED", body=body)
    assert client.response().body == b"one, and more"


def test_heads_of_many_sizes_pass_both_ways(rig):
    def mirror(peer):
        peer.respond(200, "Pad: " + peer.message["Pad"], body=peer.rest().body)

    client = rig.serve(rig.app(mirror)).connect()
    for size in [edge * KiB + step for edge in [1, 2, 4, 8, 16, 32, 63] for step in range(-4, 3)]:
        lines = padded(size, "POST / HTTP/1.1", "Host: shop", "Content-Length: 4")
        response = client.send(*lines, body=b"data").response()
        assert (lines[-1] in response.fields, response.body) == (True, b"data"), size


def test_long_target_and_the_most_fields_and_options_pass(proxy, origin):
    target, fields = "/" + "a" * 40 * KiB, [f"F{number}: v" for number in range(998)]
    options = "Connection: " + ", ".join(f"o{number}" for number in range(32))
    client = proxy.connect().send(f"GET {target} HTTP/1.1", "Host: shop", options, *fields)
    backend = origin.accept()
    request = backend.request()
    assert (request.target, among(request, fields)) == (target, fields)
    backend.respond(200, *fields)
    assert among(client.response(), fields) == fields


each_limit = pytest.mark.parametrize("setting, limit", [
    (None, 64 * KiB), ("1KiB", KiB), ("5000B", 5000), ("1MiB", MiB),
])


@each_limit
def test_max_request_head_is_exact(rig, app, setting, limit):
    proxy = rig.serve(app, **({"max_request_head": setting} if setting else {}))
    for size, status in [(limit, 200), (limit + 1, 431)]:
        client = proxy.connect().send(*padded(size, "GET / HTTP/1.1", "Host: shop"))
        assert client.response().status == status


@each_limit
def test_max_response_head_is_exact(rig, setting, limit):
    def answer(peer):
        size = int(peer.message.target[1:])
        peer.send(*padded(size, "HTTP/1.1 200 OK", "Content-Length: 2"), body=b"ok")

    proxy = rig.serve(rig.app(answer), **({"max_response_head": setting} if setting else {}))
    assert proxy.get(f"/{limit}").body == b"ok"
    assert proxy.get(f"/{limit + 1}").status == 502


def test_trailer_that_connection_names_is_removed(proxy, origin):
    proxy.connect().send("POST / HTTP/1.1", "Host: shop", "Connection: X-Hop",
                         "Transfer-Encoding: chunked", body=b"0\r\nX-Hop: 1\r\nX-End: 2\r\n\r\n")
    assert origin.accept().request().trailers == ["X-End: 2"]
