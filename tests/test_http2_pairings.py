"""Either version on one side works with either on the other, plain and over TLS."""

import ssl

import pytest

from harness import KiB, MiB, Pairing, Truncated, cut, download, payload

MIXED = [("http2", "http1"), ("http1", "http2"), ("http2", "http2")]
SECURE = [(f"{front}+tls", f"{back}+tls") for front, back in MIXED]
# Around a frame, the first window, a turn, the retry buffer and a stream's window.
SIZES = [0, 1, 1000, *(edge * KiB + step for edge in [16, 64, 128, 256] for step in [-9, -1, 0, 1]),
         MiB + 1]


@pytest.fixture(params=MIXED + SECURE, ids=" to ".join)
def pair(request, rig):
    return Pairing(rig, *request.param)


@pytest.mark.parametrize("front, back", [
    ("http1", "http1"), ("http1+tls", "http1+tls"), *MIXED, *SECURE,
    ("http2+tls", "http2"), ("http2", "http2+tls"),
])
@pytest.mark.parametrize("length_known", [True, False])
def test_bodies_of_many_sizes_pass_both_ways(rig, front, back, length_known):
    client = Pairing(rig, front, back, automatic=True).client()
    for size in SIZES:
        target = download(size, "length" if length_known else "chunked")
        assert client.get(target).body == payload(size), size
        body = payload(size, offset=size)
        client.begin("POST", "/", length=size if length_known else None)
        for piece in filter(None, cut(body, 3, seed=size)):
            client.write(piece)
        assert client.end().response().body == body, size


def test_heads_pass_with_forwarding_fields(pair):
    client, backend = pair.open("POST", "/q/%2F/jobs?a=%20", "X-Mixed-Case:  A b ", "Empty:",
                                "X-Forwarded-For: forged", host="a.test:8443", body=b"question")
    request = backend.message
    assert (request.method, request.target) == ("POST", "/q/%2F/jobs?a=%20")
    assert (request.body, request["Content-Length"]) == (b"question", "8")
    assert (request.pseudo[":authority"] if pair.back == "http2" else request["Host"]) \
        == request["X-Forwarded-Host"] == "a.test:8443"
    assert (request["X-Mixed-Case"], request["Empty"]) == ("A b", "")
    assert request["X-Forwarded-For"] == "127.0.0.1"
    assert request["X-Forwarded-Proto"] == pair.url.partition(":")[0]
    backend.respond(201, "Set-Cookie: b=2", "X-Latin:  caf\xe9 ", "Set-Cookie: a=1", body=b"answer")
    response = client.response()
    assert (response.status, response.body, response["X-Latin"]) == (201, b"answer", "caf\xe9")
    assert response.values("Set-Cookie") == ["b=2", "a=1"]
    assert "Date" in response


def test_heads_larger_than_a_frame_pass(pair):
    fields = [f"large-{name}: {name * 12 * KiB}" for name in "abc"]
    client, backend = pair.open("GET", "/", *fields)
    assert set(fields) <= set(backend.message.fields)
    backend.respond(302, *fields)
    assert set(fields) <= set(client.response().fields)


@pytest.mark.parametrize("body", [b"data", b""])
def test_trailers_pass_both_ways(pair, body):
    client = pair.client().begin("POST", "/", "TE: trailers")
    (client.write(body) if body else client).end("sum: a", "sum: b")
    backend = pair.backend()
    request = backend.rest()
    assert (request.body, request.trailers) == (body, ["sum: a", "sum: b"])
    assert request["TE"] == "trailers"
    backend.begin(200)
    (backend.write(body) if body else backend).end("unannounced: c")
    response = client.response()
    assert (response.body, response.trailers) == (body, ["unannounced: c"])


def test_early_hints_pass(pair):
    client, backend = pair.open()
    for link in ["</a.css>; rel=preload", "</b.js>; rel=preload"]:
        backend.inform(103, f"Link: {link}")
        hint = client.head()
        assert (hint.status, hint["Link"]) == (103, link)
    backend.respond(body=b"page")
    response = client.response()
    assert (response.status, response.body, response["Link"]) == (200, b"page", None)


def test_expect_is_the_backends_to_answer(pair):
    client = pair.client().begin("PUT", "/", "Expect: 100-continue", length=4)
    backend = pair.backend()
    assert backend.message["Expect"] == "100-continue"
    backend.inform(100)
    assert client.head().status == 100
    client.write(b"data").end()
    assert backend.rest().body == b"data"
    backend.respond(201)
    assert client.response().status == 201


def test_expect_may_be_refused(pair):
    client = pair.client().begin("PUT", "/", "Expect: 100-continue", length=4)
    pair.backend().respond(401, body=b"who?")
    response = client.response()
    assert (response.status, response.body) == (401, b"who?")


@pytest.mark.parametrize("method, status, length", [
    ("HEAD", 200, "900"), ("HEAD", 200, None), ("GET", 204, None), ("GET", 304, "900"),
    ("GET", 304, None),
])
@pytest.mark.parametrize("front, back", MIXED)
def test_response_without_a_body_ends_with_its_head(rig, front, back, method, status, length):
    client, backend = Pairing(rig, front, back).open(method)
    backend.respond_without_body(status, *([f"Content-Length: {length}"] if length else []))
    response = client.response()
    assert (response.status, response["Content-Length"], response.body) == (status, length, b"")
    assert front == "http1" or response.is_whole


def test_bodies_take_turns(pair):
    client = pair.client().begin("POST", "/")
    backend = pair.backend().begin(200)
    assert client.head().status == 200
    for _ in range(3):
        client.write(b"ping")
        assert backend.read_body(4) == b"ping"
        backend.write(b"pong")
        assert client.read_body(4) == b"pong"
    client.end()
    assert backend.rest().body == b""
    backend.end()
    assert client.rest().body == b""


@pytest.mark.parametrize("length", [100, None])
def test_response_that_is_cut_short_gives_what_came_and_never_looks_whole(pair, length):
    client, backend = pair.open()
    backend.begin(200, length=length).write(b"ten bytes.").abort()
    assert client.head().status == 200
    assert client.read_body(10) == b"ten bytes."
    with pytest.raises(Truncated):
        client.rest()
    if pair.front == "http2":
        assert client.stream.error not in (None, "NO_ERROR", "REFUSED_STREAM")
        assert client.connection.lives()


@pytest.mark.parametrize("length", [100, None])
def test_upload_that_is_cut_short_never_looks_whole(pair, length):
    client = pair.client().begin("POST", "/", length=length).write(b"part")
    backend = pair.backend()
    assert backend.read_body(4) == b"part"
    client.abort()
    with pytest.raises((Truncated, ssl.SSLError)):
        backend.rest()


def test_request_without_a_body_gains_none(pair):
    request = pair.open()[1].message
    assert (request["Content-Length"], request["Transfer-Encoding"]) == (None, None)
    assert pair.back == "http1" or request.is_whole


@pytest.mark.parametrize("back, scheme", [("http2", "http"), ("http2+tls", "https")])
def test_pseudo_fields_are_made_from_an_http1_request(rig, back, scheme):
    front = back.replace("http2", "http1")
    request = Pairing(rig, front, back).open(
        "GET", "/a/../b?c", "Connection: keep-alive, X-Hop", "X-Hop: 1", "Keep-Alive: 5",
        "TE: gzip")[1].message
    assert request.pseudo == {":method": "GET", ":scheme": scheme, ":authority": "shop.test",
                              ":path": "/b?c"}
    assert (request["X-Hop"], request["TE"]) == (None, None)


def test_http_1_0_client_reaches_an_http2_backend(rig):
    pair = Pairing(rig, "http1", "http2")
    client = pair.proxy.connect().send("GET / HTTP/1.0")
    backend = pair.backend()
    assert backend.message.pseudo[":authority"] == pair.origin.address
    backend.inform(103).begin(200).write(b"ok").end("a: 1")
    response = client.response()
    assert (response.status, response.body, response["Transfer-Encoding"]) == (200, b"ok", None)


def test_end_of_stream_keeps_its_place(rig):
    pair = Pairing(rig, "http2", "http2")
    client, backend = pair.open()
    backend.respond_without_body(200)
    assert client.head().is_whole
    client.begin("POST", "/")
    backend = pair.backend().begin(200)
    assert not backend.message.is_whole and not client.head().is_whole
    client.end()
    assert backend.rest().body == b""
    backend.end()
    assert client.rest().body == b""


def test_trailers_follow_a_body_of_known_length(rig):
    pair = Pairing(rig, "http2", "http2")
    client = pair.client().begin("POST", "/", length=4).write(b"data")
    backend = pair.backend()
    assert backend.read_body(4) == b"data"
    client.end("a: 1", "X-Forwarded-For: forged", "Host: other.test")
    assert backend.rest().trailers == ["a: 1"]
    backend.begin(200, length=4).write(b"data")
    client.head()
    assert client.read_body(4) == b"data"
    backend.end("b: 2")
    assert client.rest().trailers == ["b: 2"]
