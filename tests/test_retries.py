"""When a request is tried again, and when it never is."""

import pytest

from harness import KiB, payload, wait_until


@pytest.fixture
def pooled(proxy, origin):
    """The backend's end of a connection that waits in the pool."""
    client = proxy.client().send("GET", "/first")
    backend = origin.accept().expect("GET /first HTTP/1.1").respond()
    assert client.response().status == 200
    return backend


@pytest.mark.parametrize("method, size", [("GET", 0), ("POST", 10), ("POST", 500 * KiB)])
def test_refused_connect_tries_the_next_server(rig, app, method, size):
    servers = [rig.address(), rig.address("unix"), app.address, rig.address("ipv6")]
    client = rig.serve(upstream={"servers": servers}).client()
    for _ in servers:
        response = client.fetch(method, "/", body=payload(size))
        assert (response.status, response.body) == (200, payload(size))
    assert len(app.requests) == len(servers)


def test_heavy_dead_server_does_not_use_up_the_tries(rig, app):
    servers = [{"address": rig.address(), "weight": 100}, app.address]
    assert rig.serve(upstream={"servers": servers}).get("/").status == 200


def test_502_when_every_server_refuses_until_one_is_back(rig):
    servers = [rig.address(), rig.address()]
    client = rig.serve(upstream={"servers": servers}).client()
    assert client.get("/").status == 502
    rig.app(address=servers[0])
    assert client.get("/").status == 200


def test_connect_that_times_out_tries_the_next_server(rig, app):
    proxy = rig.serve(upstream={"servers": [rig.black_hole().address, app.address]},
                      upstream_connect_timeout="500ms")
    for _ in range(2):
        assert proxy.client().fetch("POST", "/", body=b"data").body == b"data"


@pytest.mark.parametrize("ending", ["close", "reset"])
@pytest.mark.parametrize("method, body", [
    ("GET", None), ("HEAD", None), ("OPTIONS", None), ("DELETE", None), ("PUT", b"data"),
    pytest.param("PUT", payload(128 * KiB), id="PUT-128KiB"),
])
def test_idempotent_request_survives_a_stale_connection(rig, proxy, origin, pooled, method, body,
                                                        ending):
    client = proxy.client()
    rig.background(client.send, method, "/a", "Accept: */*", body=body)
    first = pooled.request()
    getattr(pooled, ending)()
    backend = origin.accept()
    assert backend.request() == first
    backend.respond(200)
    assert client.response().status == 200


def test_retry_in_the_middle_of_an_upload_sends_the_whole_body(proxy, origin, pooled):
    client = proxy.client().begin("PUT", "/", length=8).write(b"half")
    pooled.head()
    assert pooled.read_body(4) == b"half"
    pooled.close()
    backend = origin.accept()
    client.write(b"more").end()
    assert backend.request().body == b"halfmore"


@pytest.mark.parametrize("method", ["POST", "PATCH", "LOCK"])
def test_other_request_that_was_sent_is_never_sent_again(proxy, origin, pooled, method):
    client = proxy.client().send(method, "/", body=b"data")
    pooled.expect(f"{method} / HTTP/1.1").close()
    assert client.response().status == 502
    assert origin.undisturbed()


def test_there_is_one_retry_and_it_takes_a_new_connection(proxy, origin):
    clients = [proxy.client().send("GET", "/") for _ in range(2)]
    backends = [origin.accept().expect("GET / HTTP/1.1") for _ in clients]
    for backend in backends:
        backend.respond()
    assert [client.response().status for client in clients] == [200, 200]

    client = proxy.client().send("GET", "/again")
    stale = wait_until(lambda: [each for each in backends if not each.silent(0)], "the request")
    stale[0].expect("GET /again HTTP/1.1").close()
    origin.accept().expect("GET /again HTTP/1.1").close()
    assert client.response().status == 502
    assert origin.undisturbed()


def test_no_retry_after_a_byte_of_the_response(proxy, origin, pooled):
    client = proxy.client().send("GET", "/")
    pooled.expect("GET / HTTP/1.1").write(b"H").close()
    assert client.response().status == 502
    assert origin.undisturbed()


def test_hangup_on_a_new_connection_gives_502(rig):
    servers = [rig.app(lambda peer: peer.close()) for _ in range(2)]
    proxy = rig.serve(upstream={"servers": [server.address for server in servers]})
    assert proxy.get("/").status == 502
    assert sum(len(server.peers) for server in servers) == 1


@pytest.mark.parametrize("length", [128 * KiB + 1, None])
def test_idempotent_request_too_large_to_keep_starts_on_a_new_connection(proxy, origin, pooled,
                                                                         length):
    proxy.client().begin("PUT", "/large", length=length)
    assert origin.accept().head().target == "/large"
    assert pooled.ends()
