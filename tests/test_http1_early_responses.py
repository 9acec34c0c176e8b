"""A response may come before the upload ends."""

import contextlib

import pytest

from harness import KiB, MiB, chunked, head, payload, steadily

NEXT = head("GET /next HTTP/1.1", "Host: shop")


def begin_upload(proxy, length, *fields):
    framing = f"Content-Length: {length}" if length else "Transfer-Encoding: chunked"
    return proxy.connect().send("POST /upload HTTP/1.1", "Host: shop", framing, *fields)


def answer_early(origin, status, *fields):
    backend = origin.accept()
    backend.head()
    return backend.respond(status, *fields, body=b"early")


@pytest.mark.parametrize("length", [10, MiB, None])
def test_upload_goes_on_after_a_2xx(rig, origin, length):
    proxy = rig.serve(routes=[{"exact": "/upload", "proxy": origin.address},
                              {"exact": "/next", "respond": 200}])
    client = begin_upload(proxy, length)
    backend = answer_early(origin, 202)
    response = client.response()
    assert response.status == 202
    body = payload(length or 10)
    rig.background(client.write, (body if length else chunked(body)) + NEXT)
    assert backend.rest().body == body
    if response["Connection"] == "close":
        assert client.closes()
    else:
        assert client.response().status == 200


@pytest.mark.parametrize("length", [10, 256 * KiB])
def test_small_rest_is_dropped_after_a_refusal_and_the_connection_lives(proxy, origin, length):
    client = begin_upload(proxy, length)
    backend = answer_early(origin, 403)
    response = client.response()
    assert (response.status, response["Connection"]) == (403, None)
    client.write(payload(length) + NEXT)
    origin.accept().expect("GET /next HTTP/1.1").respond(200)
    assert client.response().status == 200
    assert backend.ends()


def test_body_dropped_after_the_proxys_own_answer_is_not_taken_for_requests(rig):
    proxy = rig.serve(routes=[{"prefix": "/", "respond": {"body": "$uri"}}])
    body = head("GET /hidden HTTP/1.1", "Host: shop") * 1000
    client = begin_upload(proxy, len(body))
    assert client.response().text == "/upload"
    assert client.write(body + NEXT).response().text == "/next"


@pytest.mark.parametrize("length", [256 * KiB + 1, None])
@pytest.mark.parametrize("proxied", [True, False])
def test_large_or_unknown_rest_closes_the_connection(rig, origin, length, proxied):
    client = begin_upload(rig.serve(origin if proxied else None), length)
    if proxied:
        answer_early(origin, 403)
    assert client.response()["Connection"] == "close"
    assert client.closes()


def test_413_survives_a_client_that_writes_everything_before_it_reads(rig, proxy, origin):
    client = begin_upload(proxy, 30 * MiB)
    writing = rig.background(client.write, payload(30 * MiB))
    answer_early(origin, 413, "Connection: close").close()
    writing.result()
    response = client.response()
    assert (response.status, response.body) == (413, b"early")
    assert client.closes()


def test_refusal_is_read_while_the_upload_is_held_up(proxy, origin):
    client = begin_upload(proxy, 1024 * MiB)
    client.fill()
    answer_early(origin, 413)
    assert client.response().status == 413


def test_400_survives_the_input_behind_a_malformed_head(proxy):
    client = begin_upload(proxy, 16 * MiB, "A : b").write(payload(16 * MiB))
    assert client.response().status == 400
    assert client.closes()


def test_lingering_lasts_while_input_comes_and_ends_after_five_silent_seconds(rig):
    proxy = rig.serve(address=rig.address("unix"))
    client = begin_upload(proxy, MiB)
    assert client.response().status == 200
    for _ in steadily(5):
        client.write(b"late")
    assert not client.hangs_up(3)
    assert client.hangs_up()


@pytest.mark.parametrize("family", ["ipv4", "unix"])
def test_backend_that_says_yes_and_hangs_up_on_the_upload_ends_the_request(rig, family):
    def answer_and_close(peer):
        peer.respond(body=b"x" * 40000)
        raise ConnectionAbortedError

    def upload():
        client = begin_upload(proxy, 20 * MiB)
        with contextlib.suppress(OSError):
            client.write(payload(4 * MiB))
        client.close()

    proxy = rig.serve(rig.app(answer_and_close, family))
    for uploading in [rig.background(upload) for _ in range(30)]:
        uploading.result()
    assert len(proxy.stdout.lines(30)) == 30
