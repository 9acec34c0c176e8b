"""1xx responses, and Expect: 100-continue."""

import pytest

from harness import head

pytestmark = pytest.mark.usefixtures("each_version")


def test_early_hints_come_before_the_response(proxy, origin):
    client = proxy.client().send("GET", "/")
    origin.accept().expect("GET / HTTP/1.1").write(
        head("HTTP/1.1 103 Early Hints", "Link: </a.css>; rel=preload", "Connection: x", "X: 1")
        + head("HTTP/1.1 103 Early Hints", "Link: </b.js>; rel=preload", "Keep-Alive: timeout=9")
        + head("HTTP/1.1 200 OK", "Content-Length: 2") + b"ok")
    first, second, final = client.head(), client.head(), client.response()
    assert (first.status, first["Link"], first["X"]) == (103, "</a.css>; rel=preload", None)
    assert (second.status, second["Link"]) == (103, "</b.js>; rel=preload")
    assert "Keep-Alive" not in second
    assert (final.status, final.body, final["Link"]) == (200, b"ok", None)


def test_interim_response_is_not_held_back(proxy, origin):
    client = proxy.client().send("GET", "/")
    backend = origin.accept().expect("GET / HTTP/1.1")
    for status in [100, 102, 199]:
        backend.send(f"HTTP/1.1 {status} Wait")
        assert client.head().status == status
    backend.respond(200)
    assert client.response().status == 200


def test_backend_answers_expect_with_100(proxy, origin):
    client = proxy.client().begin("PUT", "/f", "Expect: 100-continue", length=4)
    backend = origin.accept()
    assert backend.head()["Expect"] == "100-continue"
    assert client.silent()
    backend.send("HTTP/1.1 100 Continue")
    assert client.head().status == 100
    client.write(b"data").end()
    assert backend.rest().body == b"data"
    backend.respond(201)
    assert client.response().status == 201


def test_backend_answers_expect_with_a_refusal(proxy, origin):
    client = proxy.client().begin("PUT", "/f", "Expect: 100-continue", length=4)
    backend = origin.accept()
    backend.head()
    backend.respond(401)
    assert client.response().status == 401


def test_client_need_not_wait_for_100(rig, app):
    client = rig.serve(app).client()
    assert client.fetch("PUT", "/f", "Expect: 100-continue", body=b"data").body == b"data"


def test_interim_heads_that_together_pass_the_limit_give_502(rig, origin):
    client = rig.serve(origin, max_response_head="1KiB").client().send("GET", "/")
    hint = head("HTTP/1.1 103 Early Hints", "Link: " + "a" * 266)
    origin.accept().expect("GET / HTTP/1.1").write(hint * 8)
    hints = 0
    while (status := client.head().status) == 103:
        hints += 1
    assert status == 502
    assert hints * len(hint) <= 1024


def test_hangup_after_an_interim_response_gives_502(proxy, origin):
    client = proxy.client().send("GET", "/")
    backend = origin.accept().expect("GET / HTTP/1.1").send("HTTP/1.1 103 Early Hints")
    assert client.head().status == 103
    backend.close()
    assert client.response().status == 502
