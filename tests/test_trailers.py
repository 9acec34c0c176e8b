"""Trailers pass in both directions."""

import pytest

from harness import KiB, chunked

pytestmark = pytest.mark.usefixtures("each_version")

FORBIDDEN = ["Content-Length: 1", "Transfer-Encoding: chunked", "Host: other.test",
             "Connection: close", "Keep-Alive: timeout=1", "Upgrade: websocket", "TE: trailers",
             "Proxy-Connection: close"]
FORWARDING = ["X-Forwarded-For: 127.0.0.9", "Forwarded: for=a", "X_Real_IP: 127.0.0.9"]
each_kind = pytest.mark.parametrize("trailers", [
    ["grpc-status: 5"], ["sum: a", "other: b", "sum: c"], ["large: " + "x" * 40 * KiB],
], ids=["one", "repeated", "large"])


@each_kind
@pytest.mark.parametrize("body", [b"", b"data"])
def test_response_trailers_are_passed_on(proxy, origin, body, trailers):
    client = proxy.client().send("GET", "/", "TE: trailers")
    backend = origin.accept()
    assert backend.request()["TE"] == "trailers"
    backend.send("HTTP/1.1 200 OK", "Transfer-Encoding: chunked",
                 body=chunked(body, trailers=trailers))
    response = client.response()
    assert (response.body, response.trailers) == (body, trailers)


@each_kind
def test_request_trailers_are_passed_on(proxy, origin, trailers):
    proxy.client().begin("POST", "/", "Trailer: sum").write(b"data").end(*trailers)
    request = origin.accept().request()
    assert (request["Trailer"], request.body, request.trailers) == ("sum", b"data", trailers)


@pytest.mark.parametrize("version", ["http1"])
def test_request_trailers_lose_the_fields_that_belong_in_a_head(proxy, origin):
    proxy.client().begin("POST", "/").write(b"data").end("a: 1", *FORBIDDEN, *FORWARDING, "b: 2")
    assert origin.accept().request().trailers == ["a: 1", "b: 2"]


def test_response_trailers_lose_the_fields_that_belong_in_a_head(proxy, origin):
    client = proxy.client().send("GET", "/")
    origin.accept().expect("GET / HTTP/1.1").send(
        "HTTP/1.1 200 OK", "Transfer-Encoding: chunked",
        body=chunked(b"data", trailers=["a: 1", *FORBIDDEN, "b: 2"]))
    assert client.response().trailers == ["a: 1", "b: 2"]
