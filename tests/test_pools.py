"""Connections to backends are kept and used again."""

import pytest

from harness import KiB, chunked, head, payload


def exchange(client, backend, target="/"):
    client.send("GET", target)
    backend.expect(f"GET {target} HTTP/1.1").respond(body=b"ok")
    assert client.response().body == b"ok"


def first_exchange(proxy, origin, request_fields=(), response_fields=()):
    client = proxy.client().send("GET", "/", *request_fields)
    backend = origin.accept().expect("GET / HTTP/1.1").respond(200, *response_fields)
    assert client.response().status == 200
    return client, backend


def test_one_backend_connection_serves_client_after_client(proxy, origin):
    client, backend = first_exchange(proxy, origin)
    client.abort()
    for _ in range(5):
        exchange(proxy.client(), backend)


def test_connection_is_pooled_after_large_and_chunked_bodies(rig, proxy, origin):
    client, backend = first_exchange(proxy, origin)
    client.send("GET", "/")
    backend.expect("GET / HTTP/1.1").send("HTTP/1.1 200 OK", "Transfer-Encoding: chunked",
                                          body=chunked(b"a", trailers=["b: c"]))
    assert client.response().body == b"a"
    rig.background(lambda: backend.expect("POST / HTTP/1.1").respond(body=backend.message.body))
    assert client.fetch("POST", "/", body=payload(900 * KiB)).body == payload(900 * KiB)
    exchange(client, backend)


def test_max_idle_zero_turns_the_pool_off(rig, origin):
    proxy = rig.serve(upstream={"servers": origin.address, "max_idle": 0})
    for _ in range(2):
        _, backend = first_exchange(proxy, origin)
        assert backend.ends()


def test_no_more_than_max_idle_connections_are_kept(rig, origin):
    proxy = rig.serve(upstream={"servers": origin.address, "max_idle": 2})
    clients = [proxy.client().send("GET", "/") for _ in range(5)]
    backends = [origin.accept().expect("GET / HTTP/1.1") for _ in clients]
    for backend in backends:
        backend.respond()
    assert [client.response().status for client in clients] == [200] * 5
    assert sum(backend.silent() for backend in backends) == 2


def test_idle_connection_is_closed_after_idle_timeout(rig, origin):
    proxy = rig.serve(upstream={"servers": origin.address, "idle_timeout": "200ms"})
    _, backend = first_exchange(proxy, origin, response_fields=["Keep-Alive: timeout=600"])
    assert backend.ends()


def test_backends_shorter_keep_alive_wins_less_a_second(proxy, origin):
    _, backend = first_exchange(proxy, origin, response_fields=["Keep-Alive: timeout=1, max=9"])
    assert backend.ends()
    client, backend = first_exchange(proxy, origin, response_fields=["Keep-Alive: timeout=30"])
    exchange(client, backend)


def test_connection_that_the_backend_will_close_is_not_pooled(proxy, origin):
    client, backend = first_exchange(proxy, origin, response_fields=["Connection: Close"])
    assert backend.ends()
    client.send("GET", "/next")
    origin.accept().expect("GET /next HTTP/1.1")


@pytest.mark.parametrize("event", [
    lambda backend: backend.half_close(),
    lambda backend: backend.respond(408, body=b"unasked"),
], ids=["close", "stray response"])
def test_pooled_connection_is_dropped_when_the_backend_stirs(proxy, origin, event):
    client, backend = first_exchange(proxy, origin)
    event(backend)
    assert backend.ends()
    client.send("POST", "/", body=b"data")
    origin.accept().expect("POST / HTTP/1.1").respond(201)
    assert client.response().status == 201


@pytest.mark.parametrize("size", [2, 300 * KiB])
def test_bytes_after_a_response_reach_no_client(rig, proxy, origin, size):
    client = proxy.client().send("GET", "/")
    backend = origin.accept().expect("GET / HTTP/1.1")
    rig.background(backend.send, "HTTP/1.1 200 OK", f"Content-Length: {size}",
                   body=payload(size) + head("HTTP/1.1 404 Stray", "Content-Length: 0"))
    assert client.response().body == payload(size)
    assert backend.ends()
    client.send("GET", "/next")
    origin.accept().expect("GET /next HTTP/1.1").respond(200)
    assert client.response().status == 200


@pytest.mark.parametrize("credentials", ["NTLM abcd", "Negotiate abcd", "ntlm abcd"])
def test_connection_that_carried_a_login_serves_no_other_client(proxy, origin, credentials):
    first_exchange(proxy, origin, [f"Authorization: {credentials}"])
    proxy.client().send("GET", "/stranger")
    assert origin.accept().request().target == "/stranger"


def test_credentials_of_a_single_request_do_not_stop_pooling(proxy, origin):
    _, backend = first_exchange(proxy, origin, ["Authorization: Bearer abcd"])
    exchange(proxy.client(), backend)


def test_large_puts_do_not_pile_up_idle_connections(rig, origin):
    proxy = rig.serve(origin)
    backends = []
    for _ in range(3):
        client = proxy.client()
        sending = rig.background(client.send, "PUT", "/", body=payload(200 * KiB))
        backends.append(origin.accept())
        backends[-1].request()
        backends[-1].respond()
        assert sending.result().response().status == 200
    assert backends[0].ends() and backends[1].ends() and backends[2].silent()


def test_full_backlog_of_a_unix_socket_is_waited_out(rig):
    origin = rig.origin("unix", backlog=0)
    proxy = rig.serve(origin)
    clients = [proxy.client().send("POST", "/", body=b"data") for _ in range(5)]
    assert clients[-1].silent()
    for _ in clients:
        backend = origin.accept()
        assert backend.request().body == b"data"
        backend.respond(200, "Connection: close")
    assert [client.response().status for client in clients] == [200] * 5
