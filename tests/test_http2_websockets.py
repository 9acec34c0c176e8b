"""WebSockets by extended CONNECT (RFC 8441), on either side."""

import base64
import hashlib

import pytest

from harness import MiB, Pairing, Truncated, payload

MIXED = [("http2", "http1"), ("http1", "http2"), ("http2", "http2")]
KEY = "dGhlIHNhbXBsZSBub25jZQ=="
UPGRADE = ["Connection: Upgrade", "Upgrade: websocket"]
OFFER = ["Sec-WebSocket-Version: 13", "Sec-WebSocket-Protocol: chat"]
each_pairing = pytest.mark.parametrize("front, back", MIXED)


def accept_for(key):
    digest = hashlib.sha1(f"{key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode()).digest()
    return base64.b64encode(digest).decode()


class RawEnd:
    """An upgraded HTTP/1 connection, with the methods of a Stream."""

    def __init__(self, peer):
        self.write, self.read_body = peer.write, peer.read
        self.end, self.abort, self.drain = peer.half_close, peer.reset, peer.drain


def has_ended(end):
    return end.drain() == (b"", "closed") if isinstance(end, RawEnd) else end.rest().body == b""


def pairing(rig, front, back, **settings):
    origin = {"extended_connect": 1} if back.startswith("http2") else {}
    return Pairing(rig, front, back, origin=origin, **settings)


def ask(pair, protocol="websocket"):
    """Returns the client's Stream or Peer."""
    if pair.front == "http1":
        return pair.connect().send("GET /ws?a HTTP/1.1", "Host: shop.test", "Connection: Upgrade",
                                   f"Upgrade: {protocol}", f"Sec-WebSocket-Key: {KEY}", *OFFER)
    client = pair.client()
    return client.open(*client.pseudo("CONNECT", "/ws?a"), (":protocol", protocol), *OFFER).stream


def open_tunnel(pair):
    client, backend = ask(pair), pair.backend()
    request = backend.message
    assert request.target == "/ws?a"
    assert (request["Sec-WebSocket-Version"], request["Sec-WebSocket-Protocol"]) == ("13", "chat")
    if pair.back == "http2":
        assert (request.method, request.pseudo[":protocol"]) == ("CONNECT", "websocket")
        assert not request.is_whole
        backend.begin(200, OFFER[1])
    else:
        assert (request.method, request["Upgrade"]) == ("GET", "websocket")
        assert (request["Connection"].lower(), request["Transfer-Encoding"]) == ("upgrade", None)
        key = request["Sec-WebSocket-Key"]
        assert len(base64.b64decode(key)) == 16
        backend.inform(101, *UPGRADE, f"Sec-WebSocket-Accept: {accept_for(key)}", OFFER[1])
        backend = RawEnd(backend.peer)
    response = client.head()
    assert response["Sec-WebSocket-Protocol"] == "chat"
    if pair.front == "http2":
        assert (response.status, response.is_whole) == (200, False)
        return client, backend
    assert (response.status, response["Sec-WebSocket-Accept"]) == (101, accept_for(KEY))
    assert (response["Connection"].lower(), response["Upgrade"]) == ("upgrade", "websocket")
    return RawEnd(client), backend


@pytest.mark.parametrize("front, back", [
    *MIXED, *((f"{front}+tls", f"{back}+tls") for front, back in MIXED)])
def test_bytes_flow_both_ways(rig, front, back):
    ends = open_tunnel(pairing(rig, front, back))
    for data in [b"\x00\xff", payload(MiB)]:
        for writer, reader in [ends, ends[::-1]]:
            writing = rig.background(writer.write, data)
            assert reader.read_body(len(data)) == data
            writing.result()


@each_pairing
@pytest.mark.parametrize("order", [1, -1], ids=["client first", "backend first"])
def test_half_close_is_passed_on(rig, front, back, order):
    first, second = open_tunnel(pairing(rig, front, back))[::order]
    first.end()
    assert has_ended(second)
    second.write(b"last")
    second.end()
    assert first.read_body(4) == b"last"
    assert has_ended(first)


@each_pairing
@pytest.mark.parametrize("order", [1, -1], ids=["by the client", "by the backend"])
def test_abort_ends_the_other_side(rig, front, back, order):
    first, second = open_tunnel(pairing(rig, front, back))[::order]
    first.abort()
    assert second.drain()[0] == b"" if isinstance(second, RawEnd) else second.wait_for_reset()


@each_pairing
def test_refusal_is_passed_on(rig, front, back):
    pair = pairing(rig, front, back)
    client = ask(pair)
    pair.backend().respond(403, body=b"not you")
    response = client.response()
    assert (response.status, response.body) == (403, b"not you")


def test_success_from_a_backend_that_did_not_switch_becomes_502(rig):
    pair = pairing(rig, "http2", "http1")
    client = ask(pair)
    backend = pair.backend()
    client.write(b"GET /admin HTTP/1.1\r\nHost: shop.test\r\n\r\n")
    assert client.connection.ping()
    backend.respond(200, body=b"a page")
    assert client.response().status == 502
    assert backend.peer.silent(0.1) or backend.peer.ends()


@pytest.mark.parametrize("front", ["http1", "http2"])
def test_backend_without_extended_connect_gives_502(rig, front):
    pair = Pairing(rig, front, "http2")
    assert ask(pair).response().status == 502
    assert pair.origin.undisturbed(0)


def test_other_upgrade_is_not_offered_to_an_http2_backend(rig):
    pair = pairing(rig, "http1", "http2")
    client = ask(pair, "other/2")
    backend = pair.backend()
    assert (backend.message.method, backend.message.is_whole) == ("GET", True)
    assert ":protocol" not in backend.message.pseudo
    backend.respond(body=b"plain")
    assert client.response().body == b"plain"


def test_extended_connect_does_not_lead_to_h2c(rig, app):
    client = rig.serve(app).http2()
    client.open(*client.pseudo("CONNECT", "/"), (":protocol", "h2c"))
    assert client.head().status >= 400
    assert not any("Upgrade" in request for request in app.requests)


def test_silent_tunnel_is_ended_by_its_own_timeout_only(rig):
    others = dict.fromkeys(["request_body_timeout", "upstream_read_timeout"], "500ms")
    client, backend = open_tunnel(pairing(rig, "http2", "http2", tunnel_timeout="1500ms", **others))
    assert client.silent(0.7)
    with pytest.raises(Truncated):
        client.rest()
    assert backend.wait_for_reset() and client.connection.lives()
