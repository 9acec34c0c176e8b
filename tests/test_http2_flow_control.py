"""Windows follow back-pressure, and a stream's stalls and timeouts are its own."""

import pytest

from harness import GiB, KiB, MiB, Pairing, SANITIZED, Truncated, download, payload, steadily

MIXED = [("http2", "http1"), ("http1", "http2"), ("http2", "http2")]
each_pairing = pytest.mark.parametrize("front, back", MIXED)
each_back = pytest.mark.parametrize("back", ["http1", "http2"])
WINDOW = 256 * KiB


def neighbour(pair, client):
    """A client that shares as much as it can with `client`."""
    return client.beside() if pair.front == "http2" else pair.client()


def assert_transfer_works(rig, pair, client):
    body = payload(MiB)
    answer = rig.background(client.fetch, "POST", "/live", body=body)
    backend = pair.backend()
    backend.respond(body=backend.rest().body)
    assert answer.result().body == body


@each_pairing
def test_stalled_download_holds_up_only_its_own_stream(rig, front, back):
    pair = Pairing(rig, front, back)
    before = pair.proxy.memory()
    client, backend = pair.open()
    sent = backend.begin(200, length=GiB).fill()
    assert SANITIZED or pair.proxy.memory("VmHWM") - before < 8 * MiB
    if front == back:
        assert sent - client.stream.received <= WINDOW
    assert_transfer_works(rig, pair, neighbour(pair, client))
    client.head()
    assert client.read_body(sent) == payload(sent)
    assert back == "http1" or len(pair.origin.connections) == 1


@each_pairing
def test_stalled_upload_holds_up_only_its_own_stream(rig, front, back):
    pair = Pairing(rig, front, back)
    before = pair.proxy.memory()
    client = pair.client().begin("POST", "/", length=GiB)
    backend = pair.backend()
    sent = client.fill()
    assert SANITIZED or pair.proxy.memory("VmHWM") - before < 8 * MiB
    if front == back:
        assert sent - backend.received <= WINDOW
    assert_transfer_works(rig, pair, neighbour(pair, client))
    assert backend.read_body(sent) == payload(sent)
    assert back == "http1" or len(pair.origin.connections) == 1


def test_connection_window_waits_for_no_stream(rig):
    pair = Pairing(rig, "http2", "http2", origin={"window": KiB})
    first = pair.client(window=KiB)
    for _ in range(100):
        client = first.beside().begin("POST", "/").write(payload(WINDOW))
        pair.backend().begin(200).write(payload(WINDOW))
        assert client.head().status == 200
    client = first.beside().send("POST", "/live", body=b"question")
    backend = pair.backend()
    backend.respond(body=backend.rest().body)
    assert client.response().body == b"question"


def test_dropped_bytes_give_their_connection_window_back(rig):
    pair = Pairing(rig, "http2", "http2", origin={"window": 0})
    client = pair.client(window=0)
    for _ in range(200):
        client.begin("POST", "/").write(payload(WINDOW))
        backend = pair.backend().begin(200).write(payload(WINDOW))
        client.stream.reset()
        assert backend.wait_for_reset() == "CANCEL"


@pytest.mark.parametrize("options, size", [
    ({"window": 1}, 300), ({"window": 1000}, 100 * KiB),
    ({"window": 16 * MiB, "connection_window": 65535}, MiB),
])
def test_small_windows_are_respected_on_both_sides(rig, options, size):
    client = Pairing(rig, "http2", "http2", automatic=True, origin=options).client(**options)
    assert client.get(download(size)).body == payload(size)
    assert client.fetch("PUT", "/", body=payload(size)).body == payload(size)


@pytest.mark.parametrize("length", [MiB, None])
def test_reset_waits_for_what_came_before_the_cut(rig, length):
    pair = Pairing(rig, "http2", "http1")
    client = pair.client(window=KiB).send("GET", "/")
    pair.backend().begin(200, length=length).write(payload(10 * KiB)).abort()
    client.head()
    assert client.read_body(10 * KiB) == payload(10 * KiB)
    with pytest.raises(Truncated):
        client.rest()


def test_busy_streams_take_turns(rig):
    rig.write("page", payload(4 * MiB))
    proxy = rig.serve(routes=[{"prefix": "/", "respond": {"file": "page"}},
                              {"exact": "/small", "respond": {"body": "small"}}])
    bulk = proxy.http2(window=GiB, connection_window=65535).send("GET", "/")
    link = bulk.connection
    link.wait(lambda: bulk.stream.received == 65535, "the window to be used up")
    small = bulk.beside().send("GET", "/small")
    assert small.head().status == 200
    link.consume(8 * MiB)
    assert small.rest().body == b"small"
    turn = link.data_frames.index((small.stream.number, 5))
    assert sum(size for _, size in link.data_frames[:turn]) <= 65535 + 128 * KiB
    assert bulk.response().body == payload(4 * MiB)


def test_wide_window_on_a_socket_that_is_not_read_costs_little(rig):
    pair = Pairing(rig, "http2", "http1")
    before = pair.proxy.memory()
    client = pair.client(window=GiB).send("GET", "/")
    backend = pair.backend().begin(200, length=GiB)
    with client.connection.changed:  # holds up the thread that reads
        sent = backend.fill()
    assert SANITIZED or pair.proxy.memory("VmHWM") - before < 8 * MiB
    client.head()
    assert client.read_body(sent) == payload(sent)


@each_back
def test_stream_that_gets_no_window_is_reset(rig, back):
    pair = Pairing(rig, "http2", back, send_timeout="300ms")
    waiting = pair.client(window=KiB).send("GET", "/waiting")
    slow_backend = pair.backend()
    stalled = waiting.beside().send("GET", "/stalled")
    pair.backend().begin(200).write(payload(10 * KiB))
    assert stalled.stream.wait_for_reset() not in (None, "NO_ERROR")
    pair.proxy.stdout.expect("GET /stalled .* error=send_timeout")
    slow_backend.respond(body=b"fine")
    assert waiting.response().body == b"fine"


@each_back
def test_stalled_upload_gives_408_while_the_connection_is_busy(rig, back):
    pair = Pairing(rig, "http2", back, automatic=True, request_body_timeout="300ms")
    stalled = pair.client().begin("POST", "/").write(b"part")
    for _ in steadily(100):
        assert stalled.beside().get("/").status == 200
        if not stalled.silent(0):
            break
    assert not stalled.silent(0) and stalled.response().status == 408
    assert stalled.connection.lives()


@pytest.mark.parametrize("timeout, body", [
    ("upstream_read_timeout", b"data"), ("upstream_send_timeout", payload(200 * KiB)),
], ids=["read", "send"])
def test_stalled_backend_stream_gives_504_while_the_connection_is_busy(rig, timeout, body):
    pair = Pairing(rig, "http2", "http2", origin={"window": 64 * KiB}, **{timeout: "500ms"})
    stalled = pair.client().send("POST", "/", body=body)
    backend = pair.backend()
    for _ in steadily(100):
        live = stalled.beside().send("GET", "/")
        pair.backend().respond(204)
        assert live.response().status == 204
        if not stalled.silent(0):
            break
    assert not stalled.silent(0) and stalled.response().status == 504
    assert backend.wait_for_reset() == "CANCEL"
    pair.proxy.stderr.expect(f"504 {timeout}")


def test_windows_that_open_slowly_but_steadily_are_not_a_stall(rig):
    timeouts = dict.fromkeys(["send_timeout", "request_body_timeout", "upstream_send_timeout",
                              "upstream_read_timeout", "keepalive_timeout"], "1s")
    pair = Pairing(rig, "http2", "http2", origin={"window": 8 * KiB}, **timeouts)
    body = payload(MiB)
    reader = pair.client(window=8 * KiB).send("GET", "/")
    rig.background(pair.backend().respond, body=body)
    reader.head()
    writer = rig.background(reader.beside().fetch, "POST", "/", body=body)
    backend = pair.backend()
    backend.read_body(64 * KiB)
    for _ in steadily(16):
        reader.read_body(4 * KiB)
        backend.read_body(4 * KiB)
    rest = rig.background(reader.rest)
    assert backend.rest().body == body[128 * KiB:]
    backend.respond(201)
    assert (rest.result().body, writer.result().status) == (body[64 * KiB:], 201)
