"""Bodies flow both ways at once, nothing is held back, and a slow reader slows the writer."""

import zlib

import pytest

from harness import GiB, KiB, MiB, SANITIZED, chunked, download, endless, payload

pytestmark = pytest.mark.usefixtures("each_version")


def checksum(pieces):
    size = crc = 0
    for piece in pieces:
        size, crc = size + len(piece), zlib.crc32(piece, crc)
    return size, crc


def assert_little_growth(proxy, before):
    assert SANITIZED or proxy.memory("VmHWM") - before < 8 * MiB


def test_events_are_forwarded_as_they_happen(proxy, origin):
    client = proxy.client().send("GET", "/events", "Accept-Encoding: gzip")
    backend = origin.accept().expect("GET /events HTTP/1.1")
    backend.send("HTTP/1.1 200 OK", "Content-Type: text/event-stream; charset=utf-8",
                 "Transfer-Encoding: chunked")
    assert client.head().status == 200
    for event in [b"data: 1\n\n", b"data: 22\n\n", b":"]:
        backend.write_chunk(event)
        assert client.read_body(len(event)) == event
    backend.write(chunked())
    assert client.rest().body == b""


@pytest.mark.parametrize("fields, start", [
    (["Content-Length: 100"], b""),
    (["Content-Length: 10000000"], b""),
    (["Transfer-Encoding: chunked"], b"fffff\r\n"),
    ([], b""),
], ids=["short", "long", "within a chunk", "close"])
def test_no_byte_of_a_response_is_held_back(proxy, origin, fields, start):
    client = proxy.client().send("GET", "/")
    backend = origin.accept().expect("GET / HTTP/1.1").send("HTTP/1.1 200 OK", *fields, body=start)
    assert client.head().status == 200
    for byte in [b"a", b"b", b"c"]:
        backend.write(byte)
        assert client.read_body(1) == byte


@pytest.mark.parametrize("length", [100, 10_000_000, None])
def test_no_byte_of_a_request_is_held_back(proxy, origin, length):
    client = proxy.client().begin("POST", "/", length=length)
    backend = origin.accept()
    assert backend.head().method == "POST"
    for byte in [b"a", b"b", b"c"]:
        client.write(byte)
        assert backend.read_body(1) == byte


def test_request_and_response_bodies_take_turns(proxy, origin):
    client = proxy.client().begin("POST", "/chat")
    backend = origin.accept()
    backend.head()
    backend.send("HTTP/1.1 200 OK", "Transfer-Encoding: chunked")
    assert client.head().status == 200
    for _ in range(3):
        client.write(b"ping")
        assert backend.read_body(4) == b"ping"
        backend.write_chunk(b"pong")
        assert client.read_body(4) == b"pong"
    client.end()
    assert backend.rest().body == b""
    backend.write(chunked())
    assert client.rest().body == b""


@pytest.mark.parametrize("length_known", [True, False])
def test_large_body_is_echoed_while_it_is_still_being_sent(rig, length_known):
    size = 48 * MiB

    def echo(peer):
        framing = f"Content-Length: {size}" if length_known else "Transfer-Encoding: chunked"
        peer.send("HTTP/1.1 200 OK", framing)
        for piece in peer.stream_body():
            (peer.write if length_known else peer.write_chunk)(piece)
        peer.write(b"" if length_known else chunked())

    def upload():
        for piece in endless(size):
            client.write(piece)
        client.end()

    client = rig.serve(rig.app(echo)).client()
    client.begin("POST", "/", length=size if length_known else None)
    uploading = rig.background(upload)
    assert client.head().status == 200
    assert checksum(client.stream_body()) == checksum(endless(size))
    uploading.result()


@pytest.mark.parametrize("fields, start", [
    ([f"Content-Length: {GiB}"], b""), (["Transfer-Encoding: chunked"], b"%x\r\n" % GiB), ([], b""),
], ids=["length", "chunked", "close"])
def test_client_that_does_not_read_holds_up_the_backend(proxy, origin, fields, start):
    before = proxy.memory()
    client = proxy.client().send("GET", "/")
    backend = origin.accept().expect("GET / HTTP/1.1").send("HTTP/1.1 200 OK", *fields, body=start)
    sent = backend.fill()
    assert_little_growth(proxy, before)
    client.head()
    assert client.read_body(sent) == payload(sent)


def test_backend_that_does_not_read_holds_up_the_client(proxy, origin):
    before = proxy.memory()
    client = proxy.client().begin("POST", "/", length=GiB)
    backend = origin.accept()
    sent = client.fill()
    assert_little_growth(proxy, before)
    backend.head()
    assert backend.read_body(sent) == payload(sent)


@pytest.mark.parametrize("framing", [f"Content-Length: {GiB}", "Connection: close"])
def test_stalled_downloads_do_not_starve_other_clients(rig, app, framing):
    def pour(peer):
        peer.send("HTTP/1.1 200 OK", framing).write(*endless(GiB))

    proxy = rig.serve(routes=[{"prefix": "/stalled", "proxy": rig.app(pour).address},
                              {"prefix": "/", "proxy": app.address}])
    for _ in range(40):
        assert proxy.client(receive_buffer=4 * KiB).send("GET", "/stalled").head().status == 200
    for size in [10, 3 * MiB, 100 * KiB]:
        assert proxy.get(download(size)).body == payload(size)


@pytest.mark.parametrize("fields", [["Content-Length: 100"], [f"Content-Length: {GiB}"], []])
def test_client_that_leaves_mid_response_frees_the_backend(proxy, origin, fields):
    client = proxy.client().send("GET", "/")
    backend = origin.accept().expect("GET / HTTP/1.1").send("HTTP/1.1 200 OK", *fields, body=b"a")
    client.head()
    client.read_body(1)
    client.abort()
    assert backend.ends()


def test_client_that_leaves_before_the_response_frees_the_backend(proxy, origin):
    client = proxy.client().send("GET", "/")
    backend = origin.accept().expect("GET / HTTP/1.1")
    client.abort()
    assert backend.ends()


@pytest.mark.parametrize("version", ["http1"])
def test_two_gibibytes_pass_each_way_in_constant_memory(rig, proxy, origin):
    size, before = 2 * GiB, proxy.memory()
    expected = checksum(endless(size))
    client = proxy.client().begin("PUT", "/", length=size)
    backend = origin.accept()
    backend.head()
    received = rig.background(checksum, backend.stream_body())
    for piece in endless(size):
        client.write(piece)
    client.end()
    assert received.result() == expected

    backend.send("HTTP/1.1 200 OK", f"Content-Length: {size}")
    client.head()
    received = rig.background(checksum, client.stream_body())
    backend.write(*endless(size))
    assert received.result() == expected
    assert_little_growth(proxy, before)
