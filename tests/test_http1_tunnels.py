"""Upgrades, and the tunnels that follow a 101."""

import time

import pytest

from harness import KiB, MiB, SANITIZED, head, payload, steadily

UPGRADE = ["Connection: Upgrade", "Upgrade: websocket"]
REQUEST = ["GET /ws HTTP/1.1", "Host: shop", *UPGRADE]
SWITCH = ["HTTP/1.1 101 Switching Protocols", *UPGRADE]


def open_tunnel(proxy, origin):
    client = proxy.connect().send(*REQUEST)
    backend = origin.accept().expect("GET /ws HTTP/1.1").send(*SWITCH)
    assert client.head().status == 101
    return client, backend


@pytest.fixture(params=["from the client", "from the backend"])
def ends(request, proxy, origin):
    """A tunnel's two ends, once in each order."""
    pair = open_tunnel(proxy, origin)
    return pair if request.param == "from the client" else pair[::-1]


@pytest.mark.parametrize("connection, protocol", [
    ("Upgrade", "websocket"), ("keep-alive, Upgrade", "WebSocket"), ("UPGRADE,x", "other/2"),
])
def test_upgrade_is_passed_on_and_opens_a_tunnel(proxy, origin, connection, protocol):
    client = proxy.connect().send("GET / HTTP/1.1", "Host: shop", f"Connection: {connection}",
                                  f"Upgrade: {protocol}", "Sec-WebSocket-Key: key")
    backend = origin.accept()
    request = backend.request()
    assert (request["Connection"].lower(), request["Upgrade"]) == ("upgrade", protocol)
    assert request["Sec-WebSocket-Key"] == "key"
    backend.send(*SWITCH[:2], f"Upgrade: {protocol}", "Sec-WebSocket-Accept: answer")
    response = client.head()
    assert (response["Connection"].lower(), response["Upgrade"]) == ("upgrade", protocol)
    assert (response["Sec-WebSocket-Accept"], response["Transfer-Encoding"]) == ("answer", None)
    client.write(b"\x00up")
    assert backend.read(3) == b"\x00up"
    backend.write(b"\xffdown")
    assert client.read(5) == b"\xffdown"


def test_bytes_that_come_with_the_heads_enter_the_tunnel_after_the_101(proxy, origin):
    client = proxy.connect().send(*REQUEST, body=b"eager")
    backend = origin.accept().expect("GET /ws HTTP/1.1")
    assert backend.silent()
    backend.send(*SWITCH, body=b"greeting")
    assert client.head().status == 101
    assert (client.read(8), backend.read(5)) == (b"greeting", b"eager")


def test_declined_upgrade_leaves_the_routes_in_force(rig, origin):
    proxy = rig.serve(routes=[{"prefix": "/", "proxy": origin.address},
                              {"prefix": "/admin", "respond": 403}])
    client = proxy.connect().send(*REQUEST, body=head("GET /admin HTTP/1.1", "Host: shop"))
    backend = origin.accept().expect("GET /ws HTTP/1.1").respond(200)
    assert [client.response().status for _ in range(2)] == [200, 403]
    assert backend.silent(0)


@pytest.mark.parametrize("lines, body", [
    (["GET / HTTP/1.1", "Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c"], b""),
    (["GET / HTTP/1.1", "Connection: Upgrade", "Upgrade: other, H2C"], b""),
    (["GET / HTTP/1.1", "Upgrade: websocket"], b""),
    (["GET / HTTP/1.0", *UPGRADE], b""),
    (["POST / HTTP/1.1", *UPGRADE, "Content-Length: 1"], b"a"),
    (["POST / HTTP/1.1", *UPGRADE, "Transfer-Encoding: chunked"], b"0\r\n\r\n"),
], ids=["h2c", "h2c in a list", "not in Connection", "HTTP/1.0", "body", "chunked body"])
def test_upgrade_that_is_not_allowed_is_dropped(proxy, origin, lines, body):
    client = proxy.connect().send(*lines, "Host: shop", body=body)
    backend = origin.accept()
    assert "Upgrade" not in backend.request()
    backend.send(*SWITCH)
    assert client.response().status == 502


def test_much_data_flows_both_ways_at_once(rig, proxy, origin):
    client, backend = open_tunnel(proxy, origin)
    up, down = payload(16 * MiB), payload(16 * MiB, offset=1)
    rig.background(client.write, up)
    rig.background(backend.write, down)
    arrived = rig.background(backend.read, len(up))
    assert client.read(len(down)) == down
    assert arrived.result() == up


def test_half_close_is_passed_on_and_the_other_way_stays_open(rig, ends):
    first, second = ends
    rig.background(lambda: first.write(payload(500 * KiB)).half_close())
    assert second.drain() == (payload(500 * KiB), "closed")
    sent = second.fill()
    second.half_close()
    assert first.drain() == (payload(sent), "closed")


def test_data_still_queued_when_both_ends_have_finished_is_delivered(rig, ends):
    first, second = ends
    first.half_close()
    assert second.closes()
    rig.background(lambda: second.write(payload(700 * KiB)).half_close())
    time.sleep(0.3)
    assert first.drain() == (payload(700 * KiB), "closed")


def test_reset_ends_the_tunnel(ends):
    first, second = ends
    first.reset()
    assert second.ends()


def test_stalled_direction_is_held_up_and_the_other_flows(proxy, ends):
    first, second = ends
    before = proxy.memory()
    sent = first.fill()
    assert SANITIZED or proxy.memory() - before < 8 * MiB
    second.write(b"still here")
    assert first.read(10) == b"still here"
    assert second.read(sent) == payload(sent)


def test_silent_tunnel_is_closed_after_tunnel_timeout(rig, origin):
    client, backend = open_tunnel(rig.serve(origin, tunnel_timeout="300ms"), origin)
    assert client.ends() and backend.ends()


@pytest.mark.parametrize("order", [1, -1], ids=["from the client", "from the backend"])
def test_traffic_one_way_keeps_a_tunnel_open(rig, origin, order):
    talker, listener = open_tunnel(rig.serve(origin, tunnel_timeout="1s"), origin)[::order]
    for _ in steadily():
        talker.write(b"x")
    listener.write(b"y")
    assert (listener.read(20), talker.read(1)) == (b"x" * 20, b"y")


def test_timeouts_of_requests_do_not_apply_to_a_tunnel(rig, origin):
    names = ["request_head", "keepalive", "request_body", "send", "upstream_send", "upstream_read"]
    proxy = rig.serve(origin, **{f"{name}_timeout": "1s" for name in names})
    client, backend = open_tunnel(proxy, origin)
    assert client.silent(1.5)
    client.write(b"x")
    assert backend.read(1) == b"x"
