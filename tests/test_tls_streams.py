"""Bodies, tunnels, back-pressure and the ends of connections, with TLS on either side."""

import contextlib
import ssl
import types

import pytest

from harness import (GiB, KiB, MiB, SANITIZED, Truncated, cut, endless, framed, head, payload,
                     wait_until)
from harness.tls import NAME, RECORD, VERSIONS, Https, get, server_context, start_tls

SIZES = [0, 1, 1000, 4 * KiB, RECORD - 100, RECORD - 1, RECORD, RECORD + 1, 2 * RECORD,
         64 * KiB - 1, 64 * KiB + 1, 256 * KiB + 7, 3 * MiB + 1, 5]
GET = ["GET / HTTP/1.1", f"Host: {NAME}"]
POST = ["POST / HTTP/1.1", f"Host: {NAME}"]
OK = "HTTP/1.1 200 OK"
UPGRADE = ["Connection: Upgrade", "Upgrade: websocket"]


@pytest.fixture
def https(rig):
    return Https(rig)


def make_link(https, origin, front, back, ciphers=None, **settings):
    """A proxy with a version of TLS, or None, on each side; and ways to get each side's peer."""
    upstream = {"servers": origin.address}
    if back:
        upstream["tls"] = {"ca": str(https.authority.path)}
    context = server_context(https.issue("127.0.0.1"), version=back, ciphers=ciphers)
    proxy = (https if front else https.rig).serve(
        upstreams={"app": upstream}, routes=[{"prefix": "/", "proxy": "app"}], **settings)

    def connect():
        return https.connect(proxy, version=front, ciphers=ciphers) if front else proxy.connect()

    def accept():
        return start_tls(origin.accept(), context) if back else origin.accept()

    return types.SimpleNamespace(proxy=proxy, connect=connect, accept=accept)


@pytest.fixture(params=[("1.3", None), (None, "1.3"), ("1.3", "1.3")],
                ids=["from the client", "to the backend", "both"])
def link(request, https, origin):
    return make_link(https, origin, *request.param)


def finish(peer):
    """Ends what `peer` sends, in order."""
    getattr(peer.socket, "notify", peer.half_close)()


def assert_bodies_pass(rig, link, framing):
    client, backend = link.connect(), None
    for size in SIZES:
        field, data = framed(payload(size), framing)
        rig.background(client.send, *POST, field, body=data)
        backend = backend or link.accept()
        assert backend.request().body == payload(size), size
        field, data = framed(payload(size, offset=1), framing)
        rig.background(backend.send, OK, field, body=data)
        assert client.response().body == payload(size, offset=1), size


@pytest.mark.parametrize("framing", ["length", "chunked"])
def test_bodies_of_many_sizes_pass_both_ways(rig, link, framing):
    assert_bodies_pass(rig, link, framing)


@pytest.mark.parametrize("ciphers", ["ECDHE+AES128+AESGCM", "ECDHE+AES256+AESGCM", "CHACHA20"])
def test_bodies_pass_with_each_cipher_of_1_2(rig, https, origin, ciphers):
    assert_bodies_pass(rig, make_link(https, origin, "1.2", "1.2", ciphers), "length")


def test_bodies_pass_with_baseline_kernel_features(rig, https, origin):
    link = make_link(https, origin, "1.3", "1.3", kernel_features="baseline")
    assert_bodies_pass(rig, link, "length")


def test_body_that_the_close_ends_arrives_whole(rig, link):
    for size in SIZES:
        client = link.connect().send("GET / HTTP/1.0")
        backend = link.accept().expect(GET[0])
        sending = rig.background(lambda: finish(backend.send(OK, body=payload(size))))
        assert client.response().body == payload(size), size
        sending.result()


@pytest.mark.parametrize("size", [0, 1, RECORD + 1, 9 * MiB + 1])
def test_respond_sends_a_file(rig, https, size):
    rig.write("file", payload(size))
    proxy = https.serve(routes=[{"prefix": "/", "respond": {"file": "file"}}])
    client = start_tls(proxy.connect(receive_buffer=32 * KiB), https.context(), NAME)
    client.write(head(*GET) * 2)
    assert [client.response().body == payload(size) for _ in range(2)] == [True, True]


def test_no_byte_is_held_back(link):
    client = link.connect().send(*POST, f"Content-Length: {GiB}")
    backend = link.accept()
    backend.head()
    backend.send(OK, f"Content-Length: {GiB}")
    client.head()
    for byte in [b"a", b"b", b"c"]:
        client.write(byte)
        assert backend.read_body(1) == byte
        backend.write(byte)
        assert client.read_body(1) == byte


def test_large_heads_span_records(link):
    value = "x" * 50 * KiB
    client = link.connect().send(*GET, f"Cookie: {value}")
    backend = link.accept()
    assert backend.request()["Cookie"] == value
    backend.respond(200, f"Set-Cookie: {value}")
    assert client.response()["Set-Cookie"] == value


@pytest.mark.parametrize("size", [1, 37, RECORD])
def test_pipelined_requests_in_many_records_and_one_write_are_all_answered(https, size):
    client = https.connect(https.serve(routes=[{"prefix": "/", "respond": {"body": "$uri"}}]))
    targets = [f"/{number}" for number in range(100)]
    data = b"".join(head(f"GET {target} HTTP/1.1", GET[1]) for target in targets)
    client.socket.raw.sendall(b"".join(client.socket.seal(data[start:start + size])
                                       for start in range(0, len(data), size)))
    assert [client.response().text for _ in targets] == targets


@pytest.mark.parametrize("version", VERSIONS)
def test_records_may_be_cut_anywhere(https, app, version):
    proxy = https.serve(app)
    client = https.connect(proxy, version=version)
    data = client.socket.seal(head(*POST, "Content-Length: 40000") + payload(40000))
    for piece in [*cut(data[:7], 6, 0), *cut(data[7:-1], 6, 0), data[-1:]]:
        wait_until(lambda: all(row[1] == "0" for row in proxy.sockets()), "the proxy to read")
        client.socket.raw.sendall(piece)
    assert client.response().body == payload(40000)


def assert_little_growth(proxy, before):
    assert SANITIZED or proxy.memory("VmHWM") - before < 8 * MiB


def test_client_that_does_not_read_holds_up_the_backend(link):
    before = link.proxy.memory()
    client = link.connect().send(*GET)
    sent = link.accept().expect(GET[0]).send(OK, f"Content-Length: {GiB}").fill()
    assert_little_growth(link.proxy, before)
    client.head()
    assert client.read_body(sent) == payload(sent)


def test_backend_that_does_not_read_holds_up_the_client(link):
    before = link.proxy.memory()
    client = link.connect().send(*POST, f"Content-Length: {GiB}")
    backend = link.accept()
    sent = client.fill()
    assert_little_growth(link.proxy, before)
    backend.head()
    assert backend.read_body(sent) == payload(sent)


def test_client_that_takes_no_byte_is_cut(https, origin):
    link = make_link(https, origin, "1.3", None, send_timeout="300ms")
    client = link.connect().send("GET / HTTP/1.0")
    with pytest.raises(ConnectionError):
        link.accept().expect(GET[0]).send(OK).write(*endless(GiB))
    with pytest.raises(Truncated):
        client.response()


def open_tunnel(link):
    client = link.connect().send(*GET, *UPGRADE, body=b"eager")
    backend = link.accept().expect(GET[0]).send("HTTP/1.1 101 Switching", *UPGRADE, body=b"hello")
    assert client.head().status == 101
    assert (client.read(5), backend.read(5)) == (b"hello", b"eager")
    return client, backend


@pytest.fixture(params=[1, -1], ids=["upward", "downward"])
def ends(request, link):
    """A tunnel's two ends, once in each order."""
    return open_tunnel(link)[::request.param]


def test_tunnel_carries_much_data_both_ways_at_once(rig, link):
    client, backend = open_tunnel(link)
    up, down = payload(8 * MiB), payload(8 * MiB, offset=1)
    rig.background(client.write, up)
    rig.background(backend.write, down)
    arrived = rig.background(backend.read, len(up))
    assert client.read(len(down)) == down
    assert arrived.result() == up


def test_tunnel_passes_on_a_half_close(rig, ends):
    first, second = ends
    sending = rig.background(lambda: finish(first.write(payload(500 * KiB))))
    assert second.drain() == (payload(500 * KiB), "closed")
    sending.result()
    rig.background(lambda: finish(second.write(payload(700 * KiB))))
    assert first.drain() == (payload(700 * KiB), "closed")


def test_stalled_direction_of_a_tunnel_is_held_up_and_the_other_flows(link, ends):
    first, second = ends
    before = link.proxy.memory()
    sent = first.fill()
    assert_little_growth(link.proxy, before)
    second.write(b"still here")
    assert first.read(10) == b"still here"
    assert second.read(sent) == payload(sent)


@pytest.mark.parametrize("order", [1, -1], ids=["upward", "downward"])
@pytest.mark.parametrize("how", ["close", "reset"])
def test_tunnel_that_is_cut_does_not_end_in_order(https, origin, how, order):
    first, second = open_tunnel(make_link(https, origin, "1.3", "1.3"))[::order]
    getattr(first, how)()
    assert second.ends()
    assert second.socket.ending != "close_notify"


ORDERLY = {
    "Connection: close": ([*GET, "Connection: close"], {}),
    "HTTP/1.0": (["GET / HTTP/1.0"], {}),
    "bad request": ([*GET, "A : b"], {}),
    "keepalive_timeout": (GET, {"keepalive_timeout": "100ms"}),
}


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("lines, settings", ORDERLY.values(), ids=ORDERLY)
def test_connection_that_ends_in_order_ends_with_close_notify(https, version, lines, settings):
    client = https.connect(https.serve(**settings), version=version)
    client.send(*lines).response()
    assert client.closes()
    assert client.socket.raw.recv(1) == b""


@pytest.mark.parametrize("version", VERSIONS)
def test_close_notify_is_answered(https, version):
    client = https.connect(https.serve(), version=version)
    get(client)
    client.socket.notify()
    assert client.closes()


def test_stop_finishes_requests_and_sends_close_notify_to_every_peer(https, origin):
    link = make_link(https, origin, "1.3", "1.3")
    busy = link.connect().send(*GET)
    working = link.accept().expect(GET[0])
    idle = link.connect().send(*GET)
    pooled = link.accept().expect(GET[0]).respond()
    idle.response()
    link.proxy.signal()
    assert idle.closes()
    working.respond(body=b"done")
    assert busy.response().text == "done"
    assert [peer.closes() for peer in [busy, working, pooled]] == [True] * 3


@pytest.mark.parametrize("with_fin", [False, True])
def test_client_that_half_closes_with_its_request_gets_the_response(https, origin, with_fin):
    client = https.connect(https.serve(origin), version="1.3")
    client.socket.raw.sendall(client.socket.seal(head(*GET)) + client.socket.seal_end())
    if with_fin:
        client.half_close()
    origin.accept().expect(GET[0]).respond(body=b"late")
    assert client.response().text == "late"
    assert client.closes()


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("fields, start, how", [
    (["Transfer-Encoding: chunked"], b"9\r\n", "close"), ([], b"", "reset"),
], ids=["chunked", "close"])
def test_cut_body_that_only_the_close_would_end_gets_a_reset(
        https, origin, version, fields, start, how):
    client = https.connect(https.serve(origin), version=version).send("GET / HTTP/1.0")
    backend = origin.accept().expect(GET[0]).send(OK, *fields, body=start + b"part")
    client.head()
    assert client.read_body(4) == b"part"
    getattr(backend, how)()
    assert client.ends()
    assert client.socket.ending == "reset"


@pytest.mark.parametrize("field, start", [
    ("Content-Length: 9", b""), ("Transfer-Encoding: chunked", b"9\r\n"),
], ids=["length", "chunked"])
def test_framed_body_that_ends_early_is_passed_on_and_cut(link, field, start):
    client = link.connect().send(*GET)
    finish(link.accept().expect(GET[0]).send(OK, field, body=start + b"part"))
    client.head()
    assert client.read_body(4) == b"part"
    with pytest.raises(Truncated):
        client.rest()


def damaged(data):
    return data[:-1] + bytes([data[-1] ^ 1])


def end_with(peer, data):
    peer.socket.raw.sendall(data)
    with contextlib.suppress(OSError):  # the proxy may have hung up already
        peer.half_close()


CUTS = {
    "no close_notify": lambda peer: peer.half_close(),
    "within a record": lambda peer: end_with(peer, peer.socket.seal(b"more")[:-1]),
    "damaged record": lambda peer: peer.socket.raw.sendall(damaged(peer.socket.seal(b"more"))),
    "unprotected close_notify": lambda peer: end_with(peer, b"\x15\3\3\0\2\1\0"),
}


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("spoil", CUTS.values(), ids=CUTS)
def test_backends_body_is_cut_short_without_close_notify(https, origin, version, spoil):
    link = make_link(https, origin, None, version)
    client = link.connect().send(*GET)
    backend = link.accept().expect(GET[0]).send(OK, body=b"part")
    client.head()
    assert client.read_body(4) == b"part"
    spoil(backend)
    with pytest.raises(Truncated):
        client.read_body(1)


@pytest.mark.parametrize("framing", ["length", "chunked"])
def test_backends_framed_body_is_whole_without_close_notify(https, origin, framing):
    link = make_link(https, origin, None, "1.3")
    client = link.connect().send(*GET)
    field, data = framed(payload(40 * KiB), framing)
    link.accept().expect(GET[0]).send(OK, field, body=data).half_close()
    assert client.response().body == payload(40 * KiB)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("spoil", [finish, *CUTS.values()], ids=["close_notify", *CUTS])
def test_upload_that_is_cut_short_never_looks_whole(https, origin, version, spoil):
    client = https.connect(https.serve(origin), version=version)
    client.send(*POST, "Content-Length: 8", body=b"part")
    backend = origin.accept()
    backend.head()
    assert backend.read_body(4) == b"part"
    spoil(client)
    assert backend.ends()


@pytest.mark.parametrize("version", VERSIONS)
def test_replayed_record_is_not_served(https, app, version):
    client = https.connect(https.serve(app), version=version)
    request = client.socket.seal(head(*GET))
    client.socket.raw.sendall(request)
    assert client.response().status == 200
    client.socket.raw.sendall(request)
    with contextlib.suppress(ssl.SSLError):
        assert client.ends()
    assert len(app.requests) == 1


def test_early_response_survives_an_upload_that_goes_on(rig, link):
    client = link.connect()
    rig.background(client.send, *POST, f"Content-Length: {30 * MiB}", body=payload(30 * MiB))
    backend = link.accept()
    backend.head()
    backend.respond(413, "Connection: close", body=b"too large")
    assert client.response().text == "too large"
