"""What a worker does when its connection slots run low, and what a connection costs."""

import resource

import pytest

from harness import MiB, SANITIZED, payload, wait_until


def idle_client(proxy, **options):
    client = proxy.client(**options)
    assert client.get("/").status == 200
    return client


def test_oldest_idle_connections_are_closed_first(rig):
    proxy = rig.serve(max_connections=32)
    clients = [idle_client(proxy) for _ in range(50)]
    still_open = [client.silent(0) for client in clients]
    assert still_open == sorted(still_open)
    assert 16 <= sum(still_open) <= 30
    assert clients[-1].get("/").status == 200


def test_a_request_makes_a_connection_young_again(rig):
    proxy = rig.serve(max_connections=32)
    regular = idle_client(proxy)
    for _ in range(60):
        idle_client(proxy)
        assert regular.get("/").status == 200


def test_idle_backend_connections_are_closed_too_and_busy_ones_are_not(rig, origin):
    proxy = rig.serve(max_connections=32, routes=[
        {"exact": "/", "respond": 200}, {"prefix": "/app", "proxy": origin.address}])
    waiting = proxy.client().send("GET", "/app/slow")
    busy = origin.accept().expect("GET /app/slow HTTP/1.1")
    done = proxy.client().send("GET", "/app/quick")
    pooled = origin.accept().expect("GET /app/quick HTTP/1.1").respond()
    assert done.response().status == 200
    for _ in range(40):
        idle_client(proxy)
    assert pooled.ends()
    busy.respond(201)
    assert waiting.response().status == 201


def test_full_worker_leaves_new_clients_in_the_queue_until_there_is_room(rig):
    proxy = rig.serve(max_connections=32)
    holders = [proxy.connect().write(b"GET / HTTP/1.1\r\n") for _ in range(32)]
    late = proxy.client().send("GET", "/")
    assert late.silent(0.4)
    for holder in holders[:10]:
        holder.close()
    assert late.response().status == 200
    for holder in holders[10:]:
        assert holder.send("Host: shop").response().status == 200


def crowded(rig, origin, **settings):
    """Fills all 16 slots with 15 clients and a backend. Returns two clients and that backend."""
    proxy = rig.serve(origin, max_connections=16, **settings)
    first, second, *_ = [proxy.connect().write(b"GET / HTTP/1.1\r\n") for _ in range(15)]
    wait_until(lambda: proxy.queued() == 0, "the clients to be accepted")
    first.send("Host: shop")
    return proxy, first, second, origin.accept().expect("GET / HTTP/1.1")


def test_request_that_finds_no_slot_for_its_backend_gets_503(rig, origin):
    proxy, _, second, _ = crowded(rig, origin, upstream_connect_timeout="500ms")
    assert second.send("Host: shop").response().status == 503
    proxy.stderr.expect(r"conn=\d+: 503 \w+")


def test_request_waits_for_a_slot_for_its_backend(rig, origin):
    _, first, second, backend = crowded(rig, origin, upstream_connect_timeout="1m")
    assert second.send("Host: shop").silent(0.3)
    backend.respond(200, "Connection: close")
    origin.accept().expect("GET / HTTP/1.1").respond(201)
    assert (first.response().status, second.response().status) == (200, 201)


@pytest.mark.parametrize("settings", [
    {"max_connections": 32}, {"wrapper": ["prlimit", "--nofile=64:64"]},
], ids=["max_connections", "open-file limit"])
def test_burst_of_more_clients_than_slots_is_served_in_full(rig, app, settings):
    proxy = rig.serve(app, **settings)
    clients = [proxy.client().send("POST", "/", body=b"%d" % number) for number in range(200)]
    assert [client.response().text for client in clients] == [str(number) for number in range(200)]


def test_large_bodies_pass_when_no_descriptor_is_left_for_a_pipe(rig, app):
    proxy = rig.serve(app)
    client, pid = idle_client(proxy), proxy.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    response = client.fetch("POST", "/", body=payload(6 * MiB))
    resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
    assert response.body == payload(6 * MiB)


def test_low_soft_limit_on_open_files_is_raised(rig):
    proxy = rig.serve(wrapper=["prlimit", "--nofile=64:1000"])
    clients = [idle_client(proxy) for _ in range(200)]
    assert all(client.silent(0) for client in clients)


def test_15000_idle_connections_are_held_in_512_bytes_each(rig, app):
    proxy = rig.serve(access_log="off", keepalive_timeout="10m", routes=[
        {"exact": "/", "respond": 200}, {"prefix": "/app", "proxy": app.address}])
    idle_client(proxy)
    before, clients = proxy.memory(), []
    for batch in range(150):
        fresh = [proxy.client(source=f"127.0.1.{batch + 1}").send("GET", "/") for _ in range(100)]
        assert all(client.response().status == 200 for client in fresh)
        clients += fresh
    assert SANITIZED or (proxy.memory() - before) / len(clients) <= 512
    assert proxy.client().fetch("POST", "/app", body=b"served").body == b"served"
    assert all(client.silent(0) for client in clients)
    for client in clients[::500]:
        assert client.get("/app").status == 200
    for client in clients:
        client.abort()


def test_idle_process_with_two_workers_takes_under_20_mib(rig, app):
    proxy = rig.serve(app, workers=2)
    assert all(proxy.get("/").status == 200 for _ in range(10))
    assert SANITIZED or proxy.memory() < 20 * MiB


def test_shortage_closes_only_as_many_as_it_must_of_those_that_say_goodbye_first(rig):
    proxy = rig.serve(max_connections=64)
    clients = [proxy.http2() for _ in range(50)]
    assert all(client.get("/").status == 200 for client in clients)
    assert all(proxy.http2().get("/").status == 200 for _ in range(10))
    assert clients[0].connection.wait_for_goaway() == "NO_ERROR"
    assert all(client.connection.lives() for client in clients[8:])
