"""Bodies arrive whole, whatever their size and framing, and leave the connection usable."""

import random

import pytest

from harness import KiB, MiB, Truncated, cut, download, payload

pytestmark = pytest.mark.usefixtures("each_version")

# Around each size at which buffering changes, with and without the length of a head.
SIZES = {
    "tiny": [0, 1, 2, 15, 16, 17, 255, 256, 257],
    **{f"{edge}KiB": [edge * KiB + step for step in [*range(-160, -40, 17), -1, 0, 1]]
       for edge in [2, 4, 16, 64, 128, 256]},
    "MiB": [MiB - 1, MiB, 3 * MiB + 1],
}
each_size = pytest.mark.parametrize("sizes", SIZES.values(), ids=SIZES)


@each_size
@pytest.mark.parametrize("framing", ["length", "chunked", "close"])
def test_download_arrives_whole(rig, app, sizes, framing):
    client = rig.serve(app).client()
    for size in sizes:
        assert client.get(download(size, framing)).body == payload(size), size
    assert client.fetch("POST", "/next", body=b"next").body == b"next"


@each_size
@pytest.mark.parametrize("length_known", [True, False])
def test_upload_arrives_whole(rig, app, sizes, length_known):
    client = rig.serve(app).client()
    for size in sizes:
        body = payload(size, offset=size)
        client.begin("POST", "/", length=size if length_known else None)
        for piece in filter(None, cut(body, 3, seed=size)):
            client.write(piece)
        assert client.end().response().body == body, size
    assert client.get("/next").status == 200
    assert app.requests[-1].target == "/next"


@pytest.mark.parametrize("workers", [1, 2])
def test_concurrent_transfers_do_not_mix(rig, app, workers):
    proxy = rig.serve(app, workers=workers)

    def transfer(seed):
        chance, client = random.Random(seed), proxy.client()
        for _ in range(12):
            size = int(2 ** chance.uniform(0, 20))
            body = payload(size, offset=chance.randrange(MiB))
            assert client.fetch("PUT", "/", body=body).body == body
            framing = chance.choice(["length", "chunked", "close"])
            assert client.get(download(size, framing)).body == payload(size)

    for future in [rig.background(transfer, seed) for seed in range(24)]:
        future.result()


def test_clients_that_leave_midway_do_not_harm_the_next(rig, app):
    proxy = rig.serve(app)
    chance = random.Random(1)
    for _ in range(15):
        leaver = proxy.client().send("GET", download(2 * MiB, chance.choice(["length", "chunked"])))
        leaver.head()
        leaver.read_body(chance.randrange(MiB))
        leaver.abort()
        proxy.client().begin("POST", "/", length=MiB).write(payload(300 * KiB)).abort()
        body = payload(400 * KiB, offset=chance.randrange(MiB))
        assert proxy.client().fetch("POST", "/", body=body).body == body


@pytest.mark.parametrize("size", [10, 300 * KiB])
@pytest.mark.parametrize("framing", ["length", "chunked"])
@pytest.mark.parametrize("ending", ["close", "reset"])
def test_response_that_is_cut_short_never_looks_whole(proxy, origin, size, framing, ending):
    client = proxy.client().send("GET", "/")
    backend = origin.accept().expect("GET / HTTP/1.1")
    if framing == "length":
        backend.send("HTTP/1.1 200 OK", f"Content-Length: {10 * size}").write(payload(size))
    else:
        backend.send("HTTP/1.1 200 OK", "Transfer-Encoding: chunked").write_chunk(payload(size))
    assert client.head().status == 200
    assert client.read_body(size) == payload(size)
    getattr(backend, ending)()
    with pytest.raises(Truncated):
        client.rest()


def test_client_gets_what_came_before_the_backend_hung_up(proxy, origin):
    client = proxy.client().send("GET", "/")
    backend = origin.accept().expect("GET / HTTP/1.1")
    backend.send("HTTP/1.1 200 OK", "Content-Length: 100", body=b"ten bytes.").close()
    assert client.head().status == 200
    assert client.read_body(10) == b"ten bytes."
    with pytest.raises(Truncated):
        client.rest()


def test_reset_does_not_pass_for_the_end_of_a_close_delimited_body(proxy, origin):
    client = proxy.client().send("GET", "/")
    backend = origin.accept().expect("GET / HTTP/1.1").send("HTTP/1.1 200 OK", body=b"part")
    client.head()
    assert client.read_body(4) == b"part"
    backend.reset()
    with pytest.raises(Truncated):
        client.rest()


@pytest.mark.parametrize("length", [100, MiB, None])
def test_upload_that_is_cut_short_never_looks_whole(proxy, origin, length):
    client = proxy.client().begin("POST", "/", length=length).write(b"part")
    backend = origin.accept()
    backend.head()
    assert backend.read_body(4) == b"part"
    client.abort()
    with pytest.raises(Truncated):
        backend.rest()
