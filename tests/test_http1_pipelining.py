"""Pipelined requests are answered in order, one at a time."""

import itertools

import pytest

from harness import KiB, MiB, SANITIZED, download, framed, head, payload


def get(target, *fields):
    return head(f"GET {target} HTTP/1.1", "Host: shop", *fields)


def post(body, framing="length"):
    field, data = framed(body, framing)
    return head("POST / HTTP/1.1", "Host: shop", field) + data


def test_next_request_waits_for_the_response_before_it(proxy, origin):
    client = proxy.connect().write(get("/1") + get("/2"))
    backend = origin.accept().expect("GET /1 HTTP/1.1")
    assert backend.silent() and origin.undisturbed(0)
    backend.respond(body=b"one").expect("GET /2 HTTP/1.1").respond(body=b"two")
    assert [client.response().body for _ in range(2)] == [b"one", b"two"]


def test_proxied_and_local_answers_keep_their_order(rig, app):
    proxy = rig.serve(routes=[{"prefix": "/app", "proxy": app.address},
                              {"prefix": "/own", "respond": 204}])
    client = proxy.connect().write(b"".join(map(get, ["/app", "/own", "/none", "/app", "/own"])))
    assert [client.response().status for _ in range(5)] == [200, 204, 404, 200, 204]


@pytest.mark.parametrize("framing", ["length", "chunked"])
def test_request_right_behind_a_body_is_not_taken_for_body(rig, app, framing):
    bodies = [payload(size) for size in [1, 2 * KiB, 64 * KiB, 0, 256 * KiB + 1, 3 * MiB, 7]]
    client = rig.serve(app).connect()
    writing = rig.background(client.write, b"".join(post(body, framing) for body in bodies))
    for body in bodies:
        assert client.response().body == body
    writing.result()


def test_request_that_arrives_during_a_large_response_is_served(rig, app):
    client = rig.serve(app).connect().write(get(download(12 * MiB)))
    client.head()
    client.write(post(b"next"))
    assert client.rest().body == payload(12 * MiB)
    assert client.response().body == b"next"


def test_nothing_is_served_after_connection_close(rig, app):
    client = rig.serve(app).connect().write(get("/1", "Connection: close") + get("/2"))
    assert client.response().status == 200
    assert client.closes()
    assert [request.target for request in app.requests] == ["/1"]


def test_requests_before_a_malformed_one_are_answered(rig, app):
    client = rig.serve(app).connect().write(get("/1") + get("/2", "A : b") + get("/3"))
    assert [client.response().status for _ in range(2)] == [200, 400]
    assert client.closes()
    assert [request.target for request in app.requests] == ["/1"]


def test_flood_of_proxied_requests_is_answered_in_order(rig, app):
    bodies = [b"%d" % number for number in range(3000)]
    client = rig.serve(app).connect()
    rig.background(client.write, b"".join(map(post, bodies)))
    assert [client.response().body for _ in bodies] == bodies


def test_flood_of_local_requests_is_answered_in_order(rig):
    targets = [f"/{number}" for number in range(20_000)]
    client = rig.serve(routes=[{"prefix": "/", "respond": {"body": "$uri"}}]).connect()
    rig.background(client.write, b"".join(map(get, targets)))
    assert [client.response().text for _ in targets] == targets


@pytest.mark.parametrize("target", ["/own", "/unanswered"])
def test_flood_that_is_not_read_is_held_up_while_others_are_served(rig, origin, target):
    proxy = rig.serve(access_log="off", routes=[
        {"exact": "/own", "respond": {"body": "x" * KiB}}, {"prefix": "/", "proxy": origin.address},
    ])
    before = proxy.memory()
    flooder = proxy.connect()
    flooder.fill(itertools.repeat(get(target) * 1000, 3000))
    assert proxy.get("/own").status == 200
    assert SANITIZED or proxy.memory() - before < 8 * MiB
    flooder.reset()
