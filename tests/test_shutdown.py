"""Stop signals."""

import signal

import pytest

from harness import MiB, Truncated, payload, wait_until

each_signal = pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=repr)


def serve(rig, origin, **settings):
    return rig.serve(**settings, routes=[{"exact": "/", "proxy": origin.address},
                                         {"exact": "/idle", "respond": 204}])


@pytest.fixture
def proxy(rig, origin):
    return serve(rig, origin)


def begin_to_stop(proxy, number=signal.SIGTERM):
    """Returns once the proxy has acted on the signal by closing an idle connection."""
    idle = proxy.connect().send("GET /idle HTTP/1.1", "Host: shop")
    assert idle.response().status == 204
    proxy.signal(number)
    assert idle.closes()
    idle.close()


@each_signal
@pytest.mark.parametrize("workers", [1, 2])
def test_idle_connections_are_closed_and_do_not_delay_the_exit(rig, app, number, workers):
    proxy = rig.serve(app, workers=workers)
    unused, *used = [proxy.connect() for _ in range(6)]
    for client in used:
        assert client.send("GET / HTTP/1.1", "Host: shop").response().status == 200
    proxy.signal(number)
    assert proxy.wait() == 0
    assert unused.ends() and all(client.closes() for client in used)


@each_signal
def test_open_request_may_finish(proxy, origin, number):
    client = proxy.connect().send("POST / HTTP/1.1", "Host: shop", "Content-Length: 4", body=b"da")
    backend = origin.accept()
    begin_to_stop(proxy, number)
    client.write(b"ta")
    assert backend.request().body == b"data"
    backend.respond(body=b"done")
    response = client.response()
    assert (response.body, response["Connection"]) == (b"done", "close")
    assert client.closes()
    client.close()
    assert proxy.wait() == 0


def test_new_clients_are_refused_while_open_requests_finish(proxy, origin):
    proxy.client().send("GET", "/")
    origin.accept().expect("GET / HTTP/1.1")
    begin_to_stop(proxy)
    wait_until(lambda: not proxy.sockets("--listening"), "the listener to close", pause=0.05)
    assert not proxy.accepts()


def test_download_under_way_may_finish(rig, proxy, origin):
    client = proxy.client().send("GET", "/")
    rig.background(origin.accept().expect("GET / HTTP/1.1").respond, body=payload(20 * MiB))
    client.head()
    begin_to_stop(proxy)
    assert client.rest().body == payload(20 * MiB)
    assert proxy.wait() == 0


@pytest.mark.parametrize("fields", [[f"Content-Length: {MiB}"], ["Connection: close"]])
def test_request_is_cut_after_shutdown_timeout(rig, origin, fields):
    proxy = rig.serve(origin, shutdown_timeout="300ms")
    client = proxy.connect().send("GET / HTTP/1.0")
    origin.accept().expect("GET / HTTP/1.1").send("HTTP/1.1 200 OK", *fields, body=b"part")
    client.head()
    proxy.signal()
    assert proxy.wait() == 0
    with pytest.raises(Truncated):
        client.rest()


def test_tunnel_lives_until_shutdown_timeout(rig, origin):
    upgrade = ["Connection: Upgrade", "Upgrade: websocket"]
    proxy = serve(rig, origin, shutdown_timeout="1.5s")
    client = proxy.connect().send("GET / HTTP/1.1", "Host: shop", *upgrade)
    backend = origin.accept().expect("GET / HTTP/1.1").send("HTTP/1.1 101 Switching", *upgrade)
    client.head()
    begin_to_stop(proxy)
    client.write(b"bye")
    assert backend.read(3) == b"bye"
    assert proxy.wait() == 0


@each_signal
def test_second_signal_cuts_the_wait_short(proxy, origin, number):
    proxy.client().send("GET", "/")
    backend = origin.accept().expect("GET / HTTP/1.1")
    begin_to_stop(proxy)
    assert backend.silent()
    proxy.signal(number)
    assert proxy.wait() == 0


def test_body_from_a_pooled_connection_never_looks_whole_when_it_is_cut(rig, origin):
    proxy = rig.serve(origin, shutdown_timeout="200ms")
    first = proxy.client().send("GET", "/a")
    backend = origin.accept().expect("GET /a HTTP/1.1").respond()
    first.response()
    client = proxy.connect().send("GET /b HTTP/1.0")
    backend.expect("GET /b HTTP/1.1").send("HTTP/1.1 200 OK", body=b"half")
    client.head()
    proxy.signal()
    with pytest.raises(Truncated):
        client.rest()
    assert proxy.wait() == 0


def test_sighup_does_not_end_it(rig):
    proxy = rig.serve()
    proxy.signal(signal.SIGHUP)
    assert proxy.get("/").status == 200
