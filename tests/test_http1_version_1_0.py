"""HTTP/1.0 clients and backends."""

import pytest

from harness import MiB, chunked, download, head, payload


def test_request_without_host_gets_the_backends_address(proxy, origin):
    proxy.connect().send("GET /a HTTP/1.0")
    request = origin.accept().request()
    assert (request.line, request["Host"]) == ("GET /a HTTP/1.1", origin.address)


def test_request_keeps_its_host_and_body(proxy, origin):
    proxy.connect().send("POST / HTTP/1.0", "Host: shop", "Content-Length: 4", body=b"data")
    request = origin.accept().request()
    assert (request["Host"], request.body) == ("shop", b"data")


@pytest.mark.parametrize("size", [2, MiB])
@pytest.mark.parametrize("framing", ["length", "chunked", "close"])
def test_client_gets_a_plain_body_and_then_the_close(rig, app, framing, size):
    client = rig.serve(app).connect().send(f"GET {download(size, framing)} HTTP/1.0")
    assert "Transfer-Encoding" not in client.head()
    assert client.drain() == (payload(size), "closed")


def test_client_may_ask_for_keep_alive_while_lengths_are_known(rig, app):
    client = rig.serve(app).connect()
    for _ in range(2):
        client.send(f"GET {download(5)} HTTP/1.0", "Connection: Keep-Alive")
        assert client.response()["Connection"].lower() == "keep-alive"
    client.send(f"GET {download(5, 'chunked')} HTTP/1.0", "Connection: Keep-Alive")
    assert client.head()["Connection"] in (None, "close")
    assert client.drain() == (payload(5), "closed")


def test_client_gets_neither_1xx_nor_trailers(proxy, origin):
    client = proxy.connect().send("GET / HTTP/1.0")
    origin.accept().expect("GET / HTTP/1.1").write(
        head("HTTP/1.1 100 Continue"), head("HTTP/1.1 103 Early Hints", "Link: <a>"),
        head("HTTP/1.1 200 OK", "Transfer-Encoding: chunked"), chunked(b"ok", trailers=["A: b"]))
    assert client.head().status == 200
    assert client.drain() == (b"ok", "closed")


def test_truncated_body_ends_in_a_reset_where_closing_would_complete_it(proxy, origin):
    client = proxy.connect().send("GET / HTTP/1.0")
    backend = origin.accept().expect("GET / HTTP/1.1")
    backend.send("HTTP/1.1 200 OK", "Transfer-Encoding: chunked").write_chunk(b"part")
    client.head()
    assert client.read(4) == b"part"
    backend.close()
    assert client.drain() == (b"", "reset")


def test_backends_close_delimited_body_is_chunked_for_a_1_1_client(proxy, origin):
    client = proxy.connect().send("GET / HTTP/1.1", "Host: shop")
    origin.accept().expect("GET / HTTP/1.1").send("HTTP/1.0 200 OK", body=b"old").close()
    response = client.response()
    assert (response.line, response.body) == ("HTTP/1.1 200 OK", b"old")
    assert (response["Transfer-Encoding"], response["Connection"]) == ("chunked", None)


def test_backend_is_not_pooled_unless_it_offers_keep_alive(proxy, origin):
    client = proxy.connect().send("GET /1 HTTP/1.1", "Host: shop")
    backend = origin.accept().expect("GET /1 HTTP/1.1")
    backend.send("HTTP/1.0 200 OK", "Connection: keep-alive", "Content-Length: 0")
    assert client.response().status == 200
    client.send("GET /2 HTTP/1.1", "Host: shop")
    backend.expect("GET /2 HTTP/1.1").send("HTTP/1.0 200 OK", "Content-Length: 0")
    assert client.response().status == 200
    assert backend.ends()
