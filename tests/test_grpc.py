"""gRPC passes through, and the proxy's own errors arrive as a grpc-status."""

import concurrent.futures
import queue

import grpc
import pytest

from harness import KiB, MiB, PATIENCE, Pairing, payload
from harness.tls import Authority, client_context

OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1),
           ("grpc.use_local_subchannel_pool", 1), ("grpc.enable_retries", 0)]
GRPC = ["Content-Type: application/grpc", "TE: trailers"]


class Service(grpc.GenericRpcHandler):
    """Its messages are plain bytes."""

    def __init__(self):
        self.cancelled = queue.Queue()

    def service(self, details):
        return {
            "/test.Shop/Echo": grpc.unary_unary_rpc_method_handler(self.echo),
            "/test.Shop/Fail": grpc.unary_unary_rpc_method_handler(self.fail),
            "/test.Shop/Join": grpc.stream_unary_rpc_method_handler(self.join),
            "/test.Shop/Split": grpc.unary_stream_rpc_method_handler(self.split),
            "/test.Shop/Chat": grpc.stream_stream_rpc_method_handler(self.chat),
        }.get(details.method)

    def echo(self, request, context):
        metadata = [pair for pair in context.invocation_metadata() if pair.key.startswith("my-")]
        context.send_initial_metadata(metadata)
        context.set_trailing_metadata(metadata)
        return request

    def fail(self, request, context):
        context.set_trailing_metadata([("my-reason", "stock")])
        context.abort(grpc.StatusCode.NOT_FOUND, "no café, 100%")

    def join(self, requests, context):
        return b" ".join(requests)

    def split(self, request, context):
        for word in request.split():
            if word == b"fail":
                context.abort(grpc.StatusCode.DATA_LOSS, "midway")
            yield word

    def chat(self, requests, context):
        context.add_callback(lambda: self.cancelled.put(True))
        yield from (request.upper() for request in requests)


@pytest.fixture
def service():
    return Service()


@pytest.fixture(params=["plain", "tls"])
def channel(request, rig, service):
    """A channel through the proxy to `service`."""
    server = grpc.server(concurrent.futures.ThreadPoolExecutor(8), [service], options=OPTIONS)
    front, back = rig.address(), rig.address()
    upstream = {"servers": back, "protocol": "http2"}
    site = {"routes": [{"prefix": "/test.Shop", "proxy": "app"},
                       {"prefix": "/test.Down", "proxy": rig.address()}]}
    if request.param == "tls":
        authority = Authority(rig.folder)
        identity = authority.issue("127.0.0.1")
        server.add_secure_port(back, grpc.ssl_server_credentials(
            [(identity.key.read_bytes(), identity.certificate.read_bytes())]))
        upstream["tls"] = {"ca": str(authority.path)}
        site.update(listen=f"https://{front}", tls=identity.files)
        trust = grpc.ssl_channel_credentials(authority.path.read_bytes())
        channel = grpc.secure_channel(front, trust, OPTIONS)
    else:
        server.add_insecure_port(back)
        channel = grpc.insecure_channel(front, OPTIONS)
    server.start()
    try:
        with channel:
            rig.serve(address=front, upstream=upstream, sites=[site])
            yield channel
    finally:
        server.stop(0).wait(PATIENCE)


def failure(function, *arguments, **options):
    with pytest.raises(grpc.RpcError) as caught:
        function(*arguments, **options)
    return caught.value


def test_unary_messages_of_any_size(channel):
    for size in [0, 1, 16 * KiB, 256 * KiB, 8 * MiB]:
        answer = channel.unary_unary("/test.Shop/Echo")(payload(size), timeout=PATIENCE)
        assert answer == payload(size)


def test_concurrent_calls_beyond_the_stream_limit(channel):
    echo = channel.unary_unary("/test.Shop/Echo")
    assert echo(b"first", timeout=PATIENCE) == b"first"
    calls = [echo.future(b"%d" % index, timeout=PATIENCE) for index in range(200)]
    assert [int(call.result()) for call in calls] == list(range(200))


def test_metadata_passes_in_heads_and_trailers(channel):
    metadata = (("my-text", "a"), ("my-text", "b c"), ("my-bytes-bin", bytes(range(256))))
    _, call = channel.unary_unary("/test.Shop/Echo").with_call(b"", PATIENCE, metadata)
    for received in [call.initial_metadata(), call.trailing_metadata()]:
        assert tuple(pair for pair in received if pair[0].startswith("my-")) == metadata


def test_client_streaming(channel):
    for words in [[], [b"%d" % index for index in range(300)]]:
        assert channel.stream_unary("/test.Shop/Join")(iter(words), PATIENCE) == b" ".join(words)


def test_server_streaming(channel):
    for words in [[], [b"%d" % index for index in range(300)]]:
        assert list(channel.unary_stream("/test.Shop/Split")(b" ".join(words), PATIENCE)) == words


def test_both_sides_stream_in_turns(channel):
    outbox = queue.Queue()
    call = channel.stream_stream("/test.Shop/Chat")(iter(outbox.get, None), PATIENCE)
    for word in [b"one", b"two", b"three"]:
        outbox.put(word)
        assert next(call) == word.upper()
    outbox.put(None)
    assert (list(call), call.code()) == ([], grpc.StatusCode.OK)


def test_cancellation_reaches_the_server(channel, service):
    outbox = queue.Queue()
    call = channel.stream_stream("/test.Shop/Chat")(iter(outbox.get, None))
    outbox.put(b"one")
    assert next(call) == b"ONE" and service.cancelled.empty()
    call.cancel()
    assert service.cancelled.get(timeout=PATIENCE)
    outbox.put(None)
    assert channel.unary_unary("/test.Shop/Echo")(b"next", PATIENCE) == b"next"


def test_error_without_a_message_keeps_its_details(channel):
    error = failure(channel.unary_unary("/test.Shop/Fail"), b"", PATIENCE)
    assert (error.code(), error.details()) == (grpc.StatusCode.NOT_FOUND, "no café, 100%")
    assert ("my-reason", "stock") in error.trailing_metadata()


def test_error_after_some_messages(channel):
    call = channel.unary_stream("/test.Shop/Split")(b"one fail", PATIENCE)
    assert next(call) == b"one"
    error = failure(next, call)
    assert (error.code(), error.details()) == (grpc.StatusCode.DATA_LOSS, "midway")


def test_library_understands_the_proxys_own_errors(channel):
    for method, code, words in [("/test.Down/Echo", grpc.StatusCode.UNAVAILABLE, "Bad Gateway"),
                                ("/test.None/Echo", grpc.StatusCode.UNIMPLEMENTED, "Not Found")]:
        error = failure(channel.unary_unary(method), b"", PATIENCE)
        assert (error.code(), error.details()) == (code, words)


def test_trailers_only_answer_stays_one_frame(rig):
    client, backend = Pairing(rig, "http2", "http2").open("POST", "/s/M", *GRPC, body=bytes(5))
    assert backend.message["TE"] == "trailers"
    backend.respond_without_body(200, GRPC[0], "grpc-status: 5")
    response = client.head()
    assert (response.is_whole, response["grpc-status"]) == (True, "5")


@pytest.mark.parametrize("method, target, field, status, code", [
    ("POST", "/none", "a: b", 404, 12),
    ("POST", "/silent/upload", "a: b", 408, 4),
    ("POST", "/silent", "a: b", 504, 4),
    ("POST", "/down", "a: " + "b" * 2000, 431, 8),
    ("POST", "/down", "a: b", 502, 14),
    ("POST", "/down", "Host: other.test", 400, 13),
], ids=lambda value: str(value)[:16])
def test_proxys_own_error_becomes_a_grpc_status(rig, origin, method, target, field, status, code):
    proxy = rig.serve(max_request_head="1KiB", routes=[
        {"exact": "/down", "proxy": rig.address()},
        {"exact": "/silent", "proxy": origin.address, "upstream_read_timeout": "100ms"},
        {"exact": "/silent/upload", "proxy": origin.address, "request_body_timeout": "100ms"}])
    client = proxy.http2().begin(method, target, *GRPC, field)
    response = (client if status == 408 else client.end()).response()
    assert (response.status, response["grpc-status"], response.is_whole) == (200, str(code), True)
    assert response["Content-Type"].startswith("application/grpc") and response["grpc-message"]
    proxy.stdout.expect(f'" {status} ')


@pytest.mark.parametrize("secure, code", [(False, "7"), (True, "14")], ids=["403", "421"])
def test_missing_client_certificate_becomes_a_grpc_status(rig, secure, code):
    authority, plain, tls = Authority(rig.folder), rig.address(), rig.address()
    site = {"listen": [f"http://{plain}", f"https://{tls}"],
            "routes": [{"prefix": "/", "respond": 204}]}
    proxy = rig.serve(address=plain, tls=authority.issue("shop.test", "closed.test").files, sites=[
        site, {**site, "hosts": "closed.test", "client_certificate": {"ca": str(authority.path)}}])
    client = proxy.http2(tls, client_context(authority, alpn=["h2"])) if secure else proxy.http2()
    assert client.fetch("POST", "/", *GRPC, host="closed.test")["grpc-status"] == code


@pytest.mark.parametrize("content_type, status", [
    ("application/grpc+proto", 200), ("application/grpc-web", 200), ("application/json", 404),
])
def test_content_type_decides_the_form_of_an_error(rig, content_type, status):
    client = rig.serve(routes=[{"exact": "/", "respond": 204}]).http2()
    response = client.fetch("POST", "/none", f"Content-Type: {content_type}")
    assert (response.status, "grpc-status" in response) == (status, status == 200)


def test_backends_own_http_error_is_left_alone(rig):
    client, backend = Pairing(rig, "http2", "http2").open("POST", "/s/M", *GRPC)
    backend.respond(503, body=b"busy")
    response = client.response()
    assert (response.status, response.body, response["grpc-status"]) == (503, b"busy", None)


@pytest.mark.parametrize("how, code", [("reset", 14), ("disconnect", 14), ("silence", 4)])
def test_failure_after_the_response_began_comes_as_trailers(rig, how, code):
    pair = Pairing(rig, "http2", "http2", upstream_read_timeout="700ms")
    client, backend = pair.open("POST", "/s/M", *GRPC, body=bytes(5))
    backend.begin(200, GRPC[0]).write(bytes(5))
    client.head()
    assert client.read_body(5) == bytes(5)
    if how != "silence":
        (backend.abort if how == "reset" else backend.connection.close)()
    trailers = dict(trailer.split(": ", 1) for trailer in client.rest().trailers)
    assert trailers["grpc-status"] == str(code) and trailers["grpc-message"]


def test_only_a_post_is_taken_for_a_call(rig):
    proxy = rig.serve(routes=[{"exact": "/a", "respond": 200}])
    assert proxy.get("/b", "Content-Type: application/grpc").status == 404
