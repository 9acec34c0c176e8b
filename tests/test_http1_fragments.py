"""A message means the same wherever the network cuts it.

Unix sockets show when the proxy has read a piece, so each cut really falls between two reads.
"""

import pytest

from harness import KiB, chunked, cut, framed, head, payload

CHUNKS = b"5;a=b\r\nhello\r\n0C\r\n, wide world\r\n0\r\nSum: 1\r\nMore: 2\r\n\r\n"
BODY = b"hello, wide world"
MESSAGES = {
    "length": (f"Content-Length: {len(BODY)}", BODY, []),
    "chunked": ("Transfer-Encoding: chunked", CHUNKS, ["Sum: 1", "More: 2"]),
}
each_framing = pytest.mark.parametrize("field, data, trailers", MESSAGES.values(), ids=MESSAGES)


def every_cutting(data):
    yield from ([data[:place], data[place:]] for place in range(1, len(data)))
    yield [bytes([byte]) for byte in data]
    yield from (cut(data, 6, seed) for seed in range(20))


@pytest.fixture
def ends(rig):
    """A client, and the backend's end of the pooled connection that will carry its requests."""
    origin = rig.origin("unix")
    client = rig.serve(origin, address=rig.address("unix")).connect()
    client.send("GET / HTTP/1.1", "Host: shop")
    backend = origin.accept().expect("GET / HTTP/1.1").respond()
    client.response()
    return client, backend


@each_framing
def test_request_may_be_cut_anywhere(ends, field, data, trailers):
    client, backend = ends
    message = head("POST /a/../b?c HTTP/1.1", "Host: shop", "Connection: x", "X: y", "Z: z", field)
    for pieces in every_cutting(b"\r\n" + message + data):
        client.write_apart(pieces)
        request = backend.request()
        assert (request.target, request["X"], request["Z"]) == ("/b?c", None, "z"), pieces
        assert (request.body, request.trailers) == (BODY, trailers), pieces
        backend.respond(200)
        assert client.response().status == 200


@each_framing
def test_response_may_be_cut_anywhere(ends, field, data, trailers):
    client, backend = ends
    heads = head("HTTP/1.1 103 Hints", "Link: <a>") + head("HTTP/1.1 200 OK", "Z: z", field)
    for pieces in every_cutting(heads + data):
        client.send("GET / HTTP/1.1", "Host: shop")
        backend.expect("GET / HTTP/1.1").write_apart(pieces)
        assert client.head()["Link"] == "<a>", pieces
        response = client.response()
        assert (response["Z"], response.body, response.trailers) == ("z", BODY, trailers), pieces


def test_pipelined_requests_may_be_cut_anywhere(rig, app):
    client = rig.serve(app, address=rig.address("unix")).connect()
    data = b"".join(head("POST / HTTP/1.1", "Host: a", field) + body
                    for field, body, _ in [*MESSAGES.values(), MESSAGES["length"]])
    for place in range(1, len(data)):
        client.write_apart([data[:place], data[place:]])
        assert [client.response().body for _ in range(3)] == [BODY] * 3, place


@pytest.mark.parametrize("framing", ["length", "chunked"])
@pytest.mark.parametrize("seed", range(3))
def test_large_messages_may_be_cut_at_random(rig, ends, framing, seed):
    client, backend = ends
    fields = [f"F{number}: {'v' * number}" for number in range(250)]
    body = payload(300 * KiB, offset=seed)
    field, data = framed(body, framing)
    for writer, reader, start in [(client, backend, ["POST / HTTP/1.1", "Host: shop"]),
                                  (backend, client, ["HTTP/1.1 200 OK"])]:
        *pieces, last = cut(head(*start, *fields, field), 30, seed)
        writing = rig.background(writer.write_apart, pieces + cut(last + data, 60, seed))
        assert [each for each in reader.head().fields if each in fields] == fields
        assert reader.rest().body == body
        writing.result()


def test_thousands_of_tiny_chunks_pass_both_ways(rig, ends):
    client, backend = ends
    body = payload(20_000)
    data = chunked(*cut(body, 12_000, seed=1))
    rig.background(client.send, "POST / HTTP/1.1", "Host: shop", "Transfer-Encoding: chunked",
                   body=data)
    assert backend.request().body == body
    rig.background(backend.send, "HTTP/1.1 200 OK", "Transfer-Encoding: chunked", body=data)
    assert client.response().body == body


@pytest.mark.parametrize("bad", ["A: b\rc", "A: b\r\n c", "A: b\nC: d", "A : b"], ids=repr)
def test_malformed_head_is_refused_wherever_it_is_cut(rig, bad):
    proxy = rig.serve(address=rig.address("unix"))
    data = head("GET / HTTP/1.1", "Host: a", bad)
    for place in range(1, len(data)):
        assert proxy.connect().write_apart([data[:place], data[place:]]).response().status == 400
