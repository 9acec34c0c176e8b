"""Timeouts of an exchange measure silence: they end a stall, and spare slow, steady traffic."""

import time

import pytest

from harness import GiB, KiB, MiB, Truncated, chunked, endless, payload, steadily

SHORT = "300ms"
ALL = ["request_head_timeout", "keepalive_timeout", "request_body_timeout", "send_timeout",
       "upstream_send_timeout", "upstream_read_timeout"]
ONE_SECOND_EACH = dict.fromkeys(ALL, "1s")


@pytest.mark.parametrize("length", [100, 10 * MiB, None])
def test_stalled_upload_gives_408(rig, origin, length):
    client = rig.serve(origin, request_body_timeout=SHORT).client()
    client.begin("POST", "/", length=length).write(b"part")
    backend = origin.accept()
    assert client.response().status == 408
    with pytest.raises(Truncated):
        backend.request()


def test_connect_that_hangs_gives_504(rig):
    proxy = rig.serve(rig.black_hole(), upstream_connect_timeout=SHORT)
    assert proxy.get("/").status == 504
    proxy.stderr.expect(r"error conn=\d+: 504 upstream_connect_timeout")


@pytest.mark.parametrize("start", [b"", b"HTTP/1.1 200 OK\r\nA: "])
def test_silent_backend_gives_504_and_is_not_asked_again(rig, origin, start):
    proxy = rig.serve(origin, upstream_read_timeout=SHORT)
    began = time.monotonic()
    client = proxy.client().send("GET", "/")
    backend = origin.accept().expect("GET / HTTP/1.1").write(start)
    assert client.response().status == 504
    assert time.monotonic() - began > 0.25
    assert backend.ends()
    assert origin.undisturbed(0)
    proxy.stderr.expect(r"error conn=\d+: 504 upstream_read_timeout")


@pytest.mark.parametrize("fields", [["Content-Length: 100"], [f"Content-Length: {GiB}"], []])
def test_backend_that_stalls_mid_body_is_cut(rig, origin, fields):
    client = rig.serve(origin, upstream_read_timeout="700ms").client().send("GET", "/")
    origin.accept().expect("GET / HTTP/1.1").send("HTTP/1.1 200 OK", *fields, body=b"part")
    assert client.head().status == 200
    assert client.read_body(4) == b"part"
    with pytest.raises(Truncated):
        client.rest()


def test_backend_that_takes_no_byte_gives_504(rig, origin):
    proxy = rig.serve(origin, upstream_send_timeout="1s")
    client = proxy.client().begin("POST", "/", length=GiB)
    rig.background(client.write, payload(32 * MiB))
    assert client.response().status == 504
    proxy.stderr.expect(r"error conn=\d+: 504 upstream_send_timeout")


@pytest.mark.parametrize("framing", [f"Content-Length: {GiB}", "Connection: close"])
def test_client_that_takes_no_byte_is_cut(rig, origin, framing):
    client = rig.serve(origin, send_timeout=SHORT).client().send("GET", "/")
    backend = origin.accept().expect("GET / HTTP/1.1").send("HTTP/1.1 200 OK", framing)
    with pytest.raises(ConnectionError):
        backend.write(*endless(GiB))
    with pytest.raises(Truncated):
        client.response()


@pytest.mark.parametrize("length", [MiB, None])
def test_slow_steady_upload_is_not_cut(rig, app, length):
    client = rig.serve(app, **ONE_SECOND_EACH).client().begin("POST", "/", length=length)
    for _ in steadily():
        client.write(b"x")
    assert client.write(b"x" * (MiB - 20)).end().response().body == b"x" * MiB


@pytest.mark.parametrize("length", [MiB, None])
def test_slow_steady_response_is_not_cut(rig, origin, length):
    client = rig.serve(origin, **ONE_SECOND_EACH).client().send("GET", "/")
    backend = origin.accept().expect("GET / HTTP/1.1")
    framing = f"Content-Length: {length}" if length else "Transfer-Encoding: chunked"
    backend.send("HTTP/1.1 200 OK", framing)
    for _ in steadily():
        (backend.write if length else backend.write_chunk)(b"x")
    rest = b"x" * (MiB - 20)
    rig.background(backend.write, rest if length else chunked(rest))
    assert client.response().body == b"x" * MiB


def test_slow_steady_response_head_is_not_cut(rig, origin):
    client = rig.serve(origin, **ONE_SECOND_EACH).client().send("GET", "/")
    backend = origin.accept().expect("GET / HTTP/1.1").write(b"HTTP/1.1 204 No Content\r\n")
    for _ in steadily():
        backend.write(b"A: b\r\n")
    backend.write(b"\r\n")
    assert client.response().status == 204


@pytest.mark.parametrize("framing", [f"Content-Length: {16 * MiB}", "Connection: close"])
def test_client_that_reads_slowly_but_steadily_is_not_cut(rig, origin, framing):
    client = rig.serve(origin, **ONE_SECOND_EACH).client(receive_buffer=32 * KiB).send("GET", "/")
    backend = origin.accept().expect("GET / HTTP/1.1").send("HTTP/1.1 200 OK", framing)
    rig.background(lambda: backend.write(payload(16 * MiB)).half_close())
    client.head()
    start = b"".join(client.read_body(64 * KiB) for _ in steadily(25))
    assert start + client.rest().body == payload(16 * MiB)


def test_backend_that_reads_slowly_but_steadily_is_not_cut(rig):
    origin = rig.origin(receive_buffer=32 * KiB)
    client = rig.serve(origin, upstream_send_timeout="1s", request_body_timeout="1s").client()
    rig.background(client.send, "POST", "/", body=payload(16 * MiB))
    backend = origin.accept()
    backend.head()
    start = b"".join(backend.read_body(64 * KiB) for _ in steadily(25))
    assert start + backend.rest().body == payload(16 * MiB)
    backend.respond(201)
    assert client.response().status == 201


def test_waiting_for_the_backend_counts_against_no_other_timeout(rig, origin):
    proxy = rig.serve(origin, **{**ONE_SECOND_EACH, "upstream_read_timeout": "1m"})
    client = proxy.client().send("POST", "/", body=b"data")
    backend = origin.accept().expect("POST / HTTP/1.1")
    assert client.silent(1.5)
    backend.respond(201)
    assert client.response().status == 201


def test_backend_is_not_blamed_for_a_client_that_pauses(rig, origin):
    client = rig.serve(origin, upstream_read_timeout="1s").client().send("GET", "/")
    backend = origin.accept().expect("GET / HTTP/1.1")
    rig.background(backend.respond, body=payload(24 * MiB))
    time.sleep(1.7)
    assert client.response().body == payload(24 * MiB)


def test_client_is_not_blamed_for_a_backend_that_pauses(rig, origin):
    client = rig.serve(origin, request_body_timeout="1s").client()
    rig.background(client.send, "POST", "/", body=payload(24 * MiB))
    backend = origin.accept()
    time.sleep(1.7)
    assert backend.request().body == payload(24 * MiB)


def test_timeout_is_inherited_downward_and_overridden(rig, origin):
    def routes(**slow):
        return [{"prefix": "/", "proxy": origin.address},
                {"prefix": "/own", "proxy": origin.address, **slow}]

    proxy = rig.serve(upstream_read_timeout=SHORT, sites=[
        {"hosts": "top", "routes": routes(upstream_read_timeout="1m")},
        {"hosts": "site", "upstream_read_timeout": "1m",
         "routes": routes(upstream_read_timeout=SHORT)},
    ])
    patient = [proxy.client().send("GET", "/own", host="top"),
               proxy.client().send("GET", "/", host="site")]
    assert proxy.get("/", host="top").status == 504
    assert proxy.get("/own", host="site").status == 504
    assert all(client.silent(0) for client in patient)


def test_reader_too_slow_for_the_kernel_to_report_is_not_cut(rig, app):
    proxy = rig.serve(app, send_timeout="1s")
    client = proxy.client(receive_buffer=8 * KiB).send("GET", f"/download/length/{5 * MiB}")
    client.head()
    for _ in range(25):
        client.read_body(16 * KiB)
        time.sleep(0.1)
    assert sum(map(len, client.stream_body())) == 5 * MiB - 25 * 16 * KiB
