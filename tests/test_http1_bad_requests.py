"""Malformed requests are refused, end the connection, and never reach the backend."""

import pytest

from harness import KiB, Truncated, head

GET = ["GET / HTTP/1.1", "Host: shop"]
POST = ["POST / HTTP/1.1", "Host: shop"]
CHUNKED = "Transfer-Encoding: chunked"
FOLLOWER = head("GET /hidden HTTP/1.1", "Host: shop")


def assert_refused(proxy, origin, request, status):
    client = proxy.connect().write(request)
    response = client.response()
    assert response.status == status
    assert response["Content-Type"].startswith("text/plain")
    assert response.text.strip()
    assert response["Connection"] == "close"
    assert client.closes()
    proxy.connect().send("GET /honest HTTP/1.1", "Host: shop")
    origin.accept().expect("GET /honest HTTP/1.1")


@pytest.mark.parametrize("fields", [
    ["Content-Length: 5", CHUNKED], [CHUNKED, "Content-Length: 5"], [CHUNKED, "content-length: 0"],
    ["Content-Length: 5", "Content-Length: 5"], ["Content-Length: 5", "Content-Length: 0"],
    *([f"Content-Length: {value}"] for value in [
        "", "5, 5", "+5", "-5", "0x5", "5.0", "5 5", "5a", str(2**64 + 5), "9" * 40]),
    [CHUNKED, CHUNKED], ["Transfer-Encoding: gzip", CHUNKED],
    *([f"Transfer-Encoding: {value}"] for value in [
        "", "chunked, gzip", "identity", "xchunked", '"chunked"', "chunked, chunked",
        "chunked;a=b", "\x0bchunked"]),
    ["Transfer-Encoding : chunked"], ["Transfer-Encoding:", " chunked"], ["Content-Length\t: 5"],
], ids=repr)
def test_ambiguous_framing_gives_400(proxy, origin, fields):
    assert_refused(proxy, origin, head(*POST, *fields) + b"0\r\n\r\n" + FOLLOWER, 400)


def test_transfer_encoding_in_http_1_0_gives_400(proxy, origin):
    assert_refused(proxy, origin, head("POST / HTTP/1.0", CHUNKED) + b"0\r\n\r\n", 400)


def test_coding_other_than_chunked_gives_501(proxy, origin):
    request = head(*POST, "Transfer-Encoding: gzip, chunked") + b"0\r\n\r\n"
    assert_refused(proxy, origin, request, 501)


@pytest.mark.parametrize("field", [
    "A: b\nC: d", "A: b\rC: d", "A: b\r", "A: b\r\n c", "A: b\r\n\tc", " A: b", "A : b", "A b: c",
    ": b", "no colon", "A: b\x00c", "A: \x01", "A: \x7f", "A\x00: b", "\xe4: b", "A(: b",
], ids=repr)
def test_malformed_field_gives_400(proxy, origin, field):
    assert_refused(proxy, origin, head(*GET, field) + FOLLOWER, 400)


@pytest.mark.parametrize("line", [
    "GET", "GET /", "GET  / HTTP/1.1", "GET /  HTTP/1.1", "GET / HTTP/1.1 ", " GET / HTTP/1.1",
    "GET\t/ HTTP/1.1", "GET /a b HTTP/1.1", "GET /\x00 HTTP/1.1", "GET /\x7f HTTP/1.1",
    "GET /?\t HTTP/1.1", "GET /\r HTTP/1.1", "G(T / HTTP/1.1", "GET a HTTP/1.1", "GET * HTTP/1.1",
    "GET / http/1.1", "GET / HTTP/1", "GET / HTTP/1.11", "GET http:///a HTTP/1.1",
    "GET http://user@shop/ HTTP/1.1",
], ids=repr)
def test_malformed_request_line_gives_400(proxy, origin, line):
    assert_refused(proxy, origin, head(line, "Host: shop"), 400)


@pytest.mark.parametrize("request_bytes", [
    b"GET / HTTP/1.1\nHost: shop\n\n", b"GET / HTTP/1.1\r\nHost: shop\r\n\n",
    b"GET / HTTP/1.1\r\nHost: shop\n\r\n", b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03",
], ids=repr)
def test_head_that_can_never_end_well_is_refused_at_once(proxy, origin, request_bytes):
    assert_refused(proxy, origin, request_bytes, 400)


@pytest.mark.parametrize("fields", [
    [], ["Host: a", "Host: a"], ["Host: a", "host: b"],
    *([f"Host: {host}"] for host in ["a b", "a/b", "a@b", "a:b", "a:1:2", "[::1", "[::1]x", "::1",
                                     "a?b", "a\\b"]),
], ids=repr)
def test_missing_repeated_or_malformed_host_gives_400(proxy, origin, fields):
    assert_refused(proxy, origin, head("GET / HTTP/1.1", *fields), 400)


@pytest.mark.parametrize("version", ["HTTP/0.9", "HTTP/2.0", "HTTP/3.0"])
def test_other_major_version_gives_505(proxy, origin, version):
    assert_refused(proxy, origin, head(f"GET / {version}", "Host: shop"), 505)


def test_connect_gives_405(proxy, origin):
    client = proxy.connect().send(f"CONNECT {origin.address} HTTP/1.1", f"Host: {origin.address}")
    assert client.response().status == 405
    assert origin.undisturbed()


@pytest.mark.parametrize("lines, status", [
    (["GET /" + "a" * 65 * KiB + " HTTP/1.1", "Host: shop"], 414),
    ([*GET, "A: " + "b" * 65 * KiB], 431),
    ([*GET, *["A: " + "b" * 100] * 700], 431),
    ([*GET, *["A: b"] * 1000], 431),
    ([*GET, "Connection: " + ", ".join(f"o{number}" for number in range(33))], 431),
], ids=["line", "field", "head", "field count", "connection options"])
def test_oversized_head_is_refused(proxy, origin, lines, status):
    assert_refused(proxy, origin, head(*lines), status)


def test_control_byte_is_found_at_every_offset(rig):
    proxy = rig.serve()
    for offset in range(70):
        text = "a" * offset + "\x1f" + "a" * (70 - offset)
        for lines in [[f"GET /{text} HTTP/1.1", "Host: shop"], [*GET, f"{text}: b"],
                      [*GET, f"A: {text}"]]:
            client = proxy.connect().send(*lines)
            assert client.response().status == 400, lines
            client.close()


BAD_CHUNKS = {
    "no size": b"\r\nabc\r\n0\r\n\r\n",
    "not hex": b"g\r\nabc\r\n0\r\n\r\n",
    "0x": b"0x3\r\nabc\r\n0\r\n\r\n",
    "sign": b"+3\r\nabc\r\n0\r\n\r\n",
    "leading space": b" 3\r\nabc\r\n0\r\n\r\n",
    "overflow": b"10000000000000003\r\nabc\r\n0\r\n\r\n",
    "LF after size": b"3\nabc\r\n0\r\n\r\n",
    "LF in extension": b"3;a\nb\r\nabc\r\n0\r\n\r\n",
    "CR in extension": b"3;a\rb\r\nabc\r\n0\r\n\r\n",
    "long size line": b"3;" + b"a" * 4200 + b"\r\nabc\r\n0\r\n\r\n",
    "LF after data": b"3\r\nabc\n0\r\n\r\n",
    "too much data": b"3\r\nabcde0\r\n\r\n",
    "LF at the end": b"0\r\n\n",
    "bad trailer": b"0\r\nA : b\r\n\r\n",
    "request as trailer": b"0\r\n",
}


@pytest.mark.parametrize("bad", BAD_CHUNKS.values(), ids=BAD_CHUNKS)
def test_bad_chunk_gives_400_and_the_backend_sees_no_whole_request(proxy, origin, bad):
    client = proxy.connect().send(*POST, CHUNKED).write_chunk(b"good")
    backend = origin.accept()
    backend.head()
    assert backend.read_body(4) == b"good"
    client.write(bad + FOLLOWER)
    assert client.response().status == 400
    assert client.closes()
    with pytest.raises(Truncated):
        backend.rest()


def test_bad_chunk_that_comes_with_the_head_gives_400(rig, app):
    proxy = rig.serve(app)
    for name, bad in BAD_CHUNKS.items():
        client = proxy.connect().send(*POST, CHUNKED, body=bad + FOLLOWER)
        assert client.response().status == 400, name
        assert client.closes()
    assert app.requests == []


def test_trailers_larger_than_a_head_are_refused(rig, app):
    client = rig.serve(app, max_request_head="1KiB").connect()
    client.send(*POST, CHUNKED, body=head("0", *["A: " + "b" * 100] * 11))
    assert client.response().status in (400, 431)
    assert client.closes()
    assert app.requests == []
