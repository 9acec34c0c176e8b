"""Responses to HEAD, and 204 and 304, end with their head whatever it says."""

import pytest

pytestmark = pytest.mark.usefixtures("each_version")


@pytest.mark.parametrize("method, status, fields, length", [
    ("HEAD", 200, ["Content-Length: 900"], "900"),
    ("HEAD", 200, ["Transfer-Encoding: chunked"], None),
    ("HEAD", 200, [], None),
    ("GET", 304, [], None),
    ("GET", 304, ["Content-Length: 900"], "900"),
    ("GET", 304, ["Transfer-Encoding: chunked"], None),
    ("GET", 204, [], None),
])
def test_no_body_is_awaited_or_sent(proxy, origin, method, status, fields, length):
    client = proxy.client().send(method, "/a", 'If-None-Match: "v"')
    backend = origin.accept().expect(f"{method} /a HTTP/1.1")
    backend.send(f"HTTP/1.1 {status} Status", 'ETag: "v"', *fields)
    response = client.response()
    assert (response.status, response["ETag"]) == (status, '"v"')
    assert response["Content-Length"] == length

    client.send("GET", "/b")
    backend.expect("GET /b HTTP/1.1").respond(body=b"next")
    assert client.response().body == b"next"


@pytest.mark.parametrize("field", ["Transfer-Encoding: chunked", "Content-Length: 5"])
def test_framing_that_a_backend_adds_to_204_is_ignored(proxy, origin, field):
    client = proxy.client().send("GET", "/")
    origin.accept().expect("GET / HTTP/1.1").send("HTTP/1.1 204 No Content", field)
    response = client.response()
    assert response.status == 204
    assert (response["Content-Length"], response["Transfer-Encoding"]) == (None, None)


def test_body_that_a_backend_adds_to_head_reaches_nobody(proxy, origin):
    client = proxy.client().send("HEAD", "/a")
    backend = origin.accept().expect("HEAD /a HTTP/1.1").respond(body=b"stray")
    assert client.response()["Content-Length"] == "5"
    assert backend.ends()
    client.send("GET", "/b")
    origin.accept().expect("GET /b HTTP/1.1").respond(body=b"next")
    assert client.response().body == b"next"


@pytest.mark.parametrize("target, status", [("/down", 502), ("/missing", 404), ("/moved", 302)])
def test_proxys_own_answer_to_head_has_no_body(rig, target, status):
    client = rig.serve(routes=[
        {"exact": "/down", "proxy": rig.address()}, {"exact": "/moved", "redirect": "/"},
    ]).client()
    assert client.fetch("HEAD", target).status == status
    assert client.get(target).status == status
