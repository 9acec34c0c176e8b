"""A backend's response is held to the same syntax as a request."""

import pytest

from harness import KiB, Truncated, head

OK = "HTTP/1.1 200 OK"
CHUNKED = "Transfer-Encoding: chunked"


def ask(proxy, origin):
    client = proxy.connect().send("GET / HTTP/1.1", "Host: shop")
    return client, origin.accept().expect("GET / HTTP/1.1")


@pytest.mark.parametrize("lines", [
    [OK, "Content-Length: 5", CHUNKED], [OK, CHUNKED, "Content-Length: 5"],
    [OK, "Content-Length: 5", "Content-Length: 5"], [OK, "Content-Length: 5", "Content-Length: 6"],
    *([OK, f"Content-Length: {value}"] for value in ["", "5, 5", "-5", "+5", str(2**64 + 5)]),
    [OK, CHUNKED, CHUNKED], [OK, "Transfer-Encoding: chunked, gzip"],
    [OK, "Transfer-Encoding: gzip, chunked"], ["HTTP/1.0 200 OK", CHUNKED],
    *([OK, field] for field in ["A: b\nC: d", "A: b\rc", "A: b\r\n c", "A : b", "A: \x00", "A"]),
    *([line] for line in [
        "HTTP/1.1 20 OK", "HTTP/1.1 2000 OK", "HTTP/1.1 099 Low", "HTTP/1.1 abc OK", "HTTP/1.1",
        "HTTP/1.1  200 OK", "HTTP/2.0 200 OK", "ICY 200 OK", "HTTP/1.1 200 O\x00K",
        "HTTP/1.1 200 OK\nA: b"]),
    ["HTTP/1.1 101 Switching Protocols", "Connection: upgrade", "Upgrade: websocket"],
], ids=repr)
def test_malformed_response_gives_502_and_ends_the_backend_connection(proxy, origin, lines):
    client, backend = ask(proxy, origin)
    backend.send(*lines, body=b"0\r\n\r\n")
    response = client.response()
    assert response.status == 502
    assert response["Content-Type"].startswith("text/plain")
    assert backend.ends()
    proxy.stderr.expect(r'error conn=\d+: 502 \w+: .*, for "GET /"')


@pytest.mark.parametrize("start", [b"", b"HTTP/1.1 2", b"HTTP/1.1 200 OK\r\nA: b\r\n"])
def test_hangup_within_the_head_gives_502_and_the_client_may_go_on(proxy, origin, start):
    client, backend = ask(proxy, origin)
    backend.write(start).close()
    assert client.response().status == 502
    client.send("GET /next HTTP/1.1", "Host: shop")
    origin.accept().expect("GET /next HTTP/1.1").respond(200)
    assert client.response().status == 200


@pytest.mark.parametrize("bad", [
    b"g\r\n", b"3\nabc\r\n", b"3\r\nabcde", b"10000000000000003\r\nabc\r\n", b"0\r\nA : b\r\n\r\n",
    b"3;" + b"a" * 4200 + b"\r\nabc\r\n", head("0", "A: " + "b" * 65 * KiB),
], ids=["not hex", "LF", "too much data", "overflow", "trailer", "long line", "long trailers"])
def test_bad_chunk_cuts_the_response(proxy, origin, bad):
    client, backend = ask(proxy, origin)
    backend.send(OK, CHUNKED).write_chunk(b"good")
    client.head()
    assert client.read_body(4) == b"good"
    backend.write(bad + b"0\r\n\r\n")
    with pytest.raises(Truncated):
        client.rest()
    assert backend.ends()
