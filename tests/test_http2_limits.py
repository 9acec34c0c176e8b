"""What one HTTP/2 connection may cost."""

import contextlib
import time

import pytest

from harness import KiB, MiB, Truncated
from harness.http2 import (DATA, PING, PREFACE, SETTINGS, frame, header_frames, reset_frame,
                           settings_frame)


@pytest.fixture
def held(rig):
    """A client that gives no window, so that each of its GETs stays open."""
    return rig.serve(access_log="off").http2(window=0)


def open_and_cancel(client, count):
    link = client.connection
    for _ in range(count):
        number = link.new_stream().number
        with contextlib.suppress(OSError):
            link.write(header_frames(number, link.encode(client.pseudo("GET", "/")), end=True)
                       + reset_frame(number, "CANCEL"))


def test_settings_announce_the_limits(held):
    settings = held.connection.settings
    assert (settings["max_streams"], settings["window"]) == (128, 256 * KiB)
    assert settings["extended_connect"] == 1


def test_stream_beyond_the_acknowledged_128_ends_the_connection(held):
    clients = [held.beside().send("GET", "/") for _ in range(128)]
    assert [client.head().status for client in clients] == [200] * 128
    clients[0].stream.grant(2)
    assert clients[0].rest().body == b"ok"
    assert held.beside().send("GET", "/").head().status == 200
    held.send("GET", "/")
    assert held.connection.wait_for_goaway() == "PROTOCOL_ERROR"


PRIORITY, WINDOW_UPDATE = 2, 8


@pytest.mark.parametrize("frames, error", [
    (lambda block: frame(DATA, 0, 5, b"x"), "STREAM_CLOSED"),
    (lambda block: header_frames(5, block, end=True), "STREAM_CLOSED"),
    (lambda block: header_frames(3, block, end=True), "PROTOCOL_ERROR"),
    (lambda block: frame(PRIORITY, 0, 0, bytes([0, 0, 0, 1, 0])), "PROTOCOL_ERROR"),
    (lambda block: frame(PRIORITY, 0, 7, bytes([0, 0, 0, 7, 0])), "PROTOCOL_ERROR"),
], ids=["DATA after the end", "HEADERS after the end", "skipped stream", "PRIORITY of stream 0",
        "PRIORITY on itself"])
def test_frame_that_the_state_of_its_stream_forbids_ends_the_connection(rig, frames, error):
    client = rig.serve().http2()
    client.connection.new_stream(), client.connection.new_stream()
    assert client.get("/").status == 200 and client.stream.number == 5
    client.connection.write(frames(client.connection.encode(client.pseudo("GET", "/"))))
    assert client.connection.wait_for_goaway() == error


def test_window_that_overflows_resets_only_its_stream(rig, origin):
    client = rig.serve(origin).http2().send("GET", "/")
    client.connection.write(frame(WINDOW_UPDATE, 0, client.stream.number, b"\x7f\xff\xff\xff"))
    assert client.stream.wait_for_reset() == "FLOW_CONTROL_ERROR"
    assert client.connection.lives()


def test_peer_that_ignores_the_window_is_stopped(rig):
    client = rig.serve(rig.black_hole()).http2().begin("POST", "/")
    with contextlib.suppress(OSError):
        client.connection.write(frame(DATA, 0, client.stream.number, bytes(16 * KiB)) * 64)
    error = client.stream.wait_for_reset() or client.connection.wait_for_goaway()
    assert error == "FLOW_CONTROL_ERROR"


@pytest.mark.parametrize("limit, count, size, status", [
    ("4KiB", 1, 3800, 200), ("4KiB", 1, 4100, 431),
    ("4KiB", 90, 9, 200), ("4KiB", 100, 9, 431),
    ("64KiB", 990, 1, 200), ("64KiB", 1001, 1, 431),
    ("64KiB", 4, 15 * KiB, 200), ("64KiB", 8, 15 * KiB, 431),
    ("1MiB", 16, 60 * KiB, 200),
])
def test_too_many_fields_give_431_and_spare_the_other_streams(rig, limit, count, size, status):
    other = rig.serve(max_request_head=limit).http2(window=0).send("GET", "/")
    client = other.beside().send("GET", "/", *[("x", "v" * size)] * count)
    assert client.head().status == status
    other.stream.grant(2)
    assert other.response().body == b"ok"
    assert client.send("GET", "/").head().status == 200


def test_cookies_count_together(rig):
    client = rig.serve(max_request_head="4KiB").http2()
    assert client.get("/", *["cookie: a=" + "x" * 1000] * 5).status == 431
    assert client.get("/").status == 200


def test_fields_count_as_they_are_once_decompressed(rig):
    client = rig.serve().http2()
    assert client.get("/", *[("x", "v" * 3000)] * 900).status == 431
    assert client.get("/").status == 200


def test_trailers_are_limited_like_a_head(rig, origin):
    client = rig.serve(origin, max_request_head="4KiB").http2().begin("POST", "/").write(b"data")
    backend = origin.accept()
    backend.head()
    client.end("x: " + "v" * 5000)
    with pytest.raises(Truncated):
        backend.rest()
    assert client.connection.lives()


def test_one_field_over_64_kib_ends_the_connection(rig):
    client = rig.serve(max_request_head="1MiB").http2()
    with contextlib.suppress(OSError), pytest.raises(Truncated):
        client.get("/", ("x", "v" * (64 * KiB + 1)))
    assert client.connection.wait_for_end()


@pytest.mark.parametrize("limit, allowed", [("64KiB", 16), ("1MiB", 136)])
def test_too_many_continuation_frames_end_the_connection(rig, limit, allowed):
    client = rig.serve(max_request_head=limit).http2()
    link = client.connection

    def get(continuations):
        stream = link.new_stream()
        block = link.encode(client.pseudo("GET", "/"))
        link.write(header_frames(stream.number, block, True, continuations))
        return stream.response()

    assert get(allowed).status == get(allowed).status == 200
    with pytest.raises(Truncated):
        get(allowed + 2)
    assert link.wait_for_end()


def test_head_that_never_ends_times_out(rig):
    client = rig.serve(request_head_timeout="300ms").http2()
    link = client.connection
    assert client.get("/").status == 200
    frames = header_frames(link.new_stream().number, link.encode(client.pseudo("GET", "/")), True,
                           continuations=1)
    assert link.write(frames[:-1]).wait_for_end()


def test_too_many_resets_by_the_client_give_goaway(held):
    open_and_cancel(held, 990)
    assert held.connection.lives()
    open_and_cancel(held, 1000)
    assert held.connection.wait_for_goaway()


def test_allowance_of_resets_grows_back(held):
    open_and_cancel(held, 995)
    assert held.connection.lives()
    time.sleep(1.1)
    open_and_cancel(held, 30)
    assert held.connection.lives()


def test_too_many_resets_by_the_proxy_give_goaway(rig):
    client = rig.serve(access_log="off", send_timeout="10ms").http2(window=0)
    resets = 0
    with contextlib.suppress(OSError):
        while resets < 2000 and not client.connection.goaways and not client.connection.ending:
            streams = [client.send("GET", "/").stream for _ in range(100)]
            client.connection.wait(lambda: client.connection.goaways or client.connection.ending
                                   or all(stream.error for stream in streams), "the resets")
            resets += len(streams)
    assert 1000 <= resets < 2000 and client.connection.wait_for_goaway()


def test_resets_after_a_whole_response_do_not_count(rig):
    first = rig.serve(access_log="off").http2()
    for _ in range(15):
        for client in [first.beside().begin("POST", "/") for _ in range(100)]:
            assert client.response().status == 200
            client.stream.reset()
    assert first.connection.lives()


def test_pings_whose_answers_are_read_cost_nothing(held):
    assert all(held.connection.ping(500) for _ in range(6))


@pytest.mark.parametrize("question", [frame(PING, payload=bytes(8)), frame(SETTINGS)],
                         ids=["PING", "SETTINGS"])
def test_answers_that_pile_up_unread_end_the_connection(rig, question):
    proxy = rig.serve(address=rig.address("unix"))
    client = proxy.connect().write(PREFACE + settings_frame())
    with contextlib.suppress(ConnectionError):
        client.write(*[question * 100] * (4 * MiB // (len(question) * 100)))
    assert len(client.drain()[0]) < MiB
    assert proxy.http2().get("/").status == 200


def test_no_stream_is_served_while_goaway_waits_behind_unread_output(rig, origin):
    proxy = rig.serve(origin)
    client = proxy.connect(receive_buffer=4 * KiB)
    get = b"\x82\x86\x84\x01\x01a"  # GET, http, / and the authority "a"
    client.write(PREFACE + settings_frame(window=2 ** 30)
                 + frame(WINDOW_UPDATE, 0, 0, b"\x40\0\0\0")
                 + header_frames(1, get, end=True))
    backend = origin.accept().expect("GET / HTTP/1.1")
    backend.send("HTTP/1.1 200 OK", f"Content-Length: {1024 * MiB}").fill()
    client.write(*[header_frames(number, get, end=True) + reset_frame(number, "CANCEL")
                   for number in range(3, 2403, 2)])
    while not origin.undisturbed(0.3):
        origin.accept()
    client.write(header_frames(2403, get, end=True))
    assert origin.undisturbed(0.5)
