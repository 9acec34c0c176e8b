"""The life of a client's connection: keep-alive, half-close and the deadlines between requests."""

import pytest

from harness import MiB, Truncated, download, head, payload, steadily

GET = ["GET / HTTP/1.1", "Host: shop"]


@pytest.mark.parametrize("value", ["close", "Close", "x, close"])
def test_connection_close_ends_the_clients_connection_only(proxy, origin, value):
    client = proxy.connect().send(*GET, f"Connection: {value}")
    backend = origin.accept()
    assert "Connection" not in backend.request()
    backend.respond()
    assert client.response()["Connection"] == "close"
    assert client.closes()
    proxy.connect().send(*GET)
    backend.expect("GET / HTTP/1.1")


def test_client_that_half_closes_still_gets_the_response(proxy, origin):
    client = proxy.connect().send(*GET).half_close()
    backend = origin.accept().expect("GET / HTTP/1.1")
    assert backend.silent()
    backend.respond(body=b"late")
    assert client.response().body == b"late"
    assert client.closes()


@pytest.mark.parametrize("framing", [f"Content-Length: {1024 * MiB}", "Connection: close"])
def test_client_that_half_closes_may_pause_in_reading(proxy, origin, framing):
    client = proxy.connect().send(*GET).half_close()
    sent = origin.accept().expect("GET / HTTP/1.1").send("HTTP/1.1 200 OK", framing).fill()
    client.head()
    assert client.read_body(sent) == payload(sent)


def test_half_close_after_pipelined_requests_gets_every_response(rig, app):
    client = rig.serve(app).connect()
    client.write(head(f"GET {download(2 * MiB)} HTTP/1.1", "Host: shop") * 3).half_close()
    for _ in range(3):
        assert client.response().body == payload(2 * MiB)
    assert client.closes()


def test_half_close_within_a_head_reaches_no_backend(proxy, origin):
    client = proxy.connect().write(head(*GET)[:-2]).half_close()
    assert client.drain()[0][:12] in (b"", b"HTTP/1.1 400")
    assert origin.undisturbed(0)


@pytest.mark.parametrize("framing, part", [
    ("Content-Length: 9", b"part"), (f"Content-Length: {MiB}", b"part"),
    ("Transfer-Encoding: chunked", b"4\r\npart\r\n"),
])
def test_half_close_within_a_body_is_not_its_end(proxy, origin, framing, part):
    client = proxy.connect().send("POST / HTTP/1.1", "Host: shop", framing, body=part)
    backend = origin.accept()
    backend.head()
    client.half_close()
    with pytest.raises(Truncated):
        backend.rest()
    assert client.drain()[0][:12] in (b"", b"HTTP/1.1 400")


def test_keepalive_timeout_zero_turns_keep_alive_off(rig):
    client = rig.serve(keepalive_timeout=0).connect().send(*GET)
    assert client.response()["Connection"] == "close"
    assert client.closes()


def test_idle_connection_is_closed_in_silence(rig):
    client = rig.serve(keepalive_timeout="300ms").connect().send(*GET)
    assert client.response().status == 200
    assert client.closes()


def test_each_request_restarts_the_keepalive_timeout(rig):
    client = rig.serve(keepalive_timeout="1s", request_head_timeout="1s").connect()
    assert [client.send(*GET).response().status for _ in steadily()] == [200] * 20


def test_connection_that_never_sent_a_byte_is_closed_in_silence(rig):
    assert rig.serve(request_head_timeout="300ms").connect().closes()


@pytest.mark.parametrize("earlier", [0, 1])
def test_unfinished_head_gives_408(rig, earlier):
    client = rig.serve(request_head_timeout="700ms").connect()
    client.write(head(*GET) * earlier + b"GET / HT")
    assert [client.response().status for _ in range(earlier + 1)] == [200] * earlier + [408]
    assert client.closes()


def test_steady_trickle_does_not_extend_the_heads_deadline(rig):
    client = rig.serve(request_head_timeout="700ms").connect().write(b"GET / HTTP/1.1\r\n")
    assert any(not client.write(b"A: b\r\n").silent(0.1) for _ in range(100))
    assert client.response().status == 408


def test_empty_lines_do_not_keep_a_connection_open(rig):
    client = rig.serve(request_head_timeout="700ms", keepalive_timeout="700ms").connect()
    assert client.send(*GET).response().status == 200
    assert any(not client.write(b"\r\n").silent(0.1) for _ in range(100))


def test_heads_deadline_on_a_reused_connection_runs_from_its_first_byte(rig):
    client = rig.serve(request_head_timeout="1s").connect()
    assert client.send(*GET).response().status == 200
    assert client.silent(1.4)
    assert client.write(b"GET / HT").silent(0.1)
    assert client.send("TP/1.1", "Host: shop").response().status == 200
