"""HTTP/2 backends: shared connections, retries, and responses that are refused."""

import pytest

from harness import KiB, Pairing, Truncated, payload
from harness.http2 import PREFACE, settings_frame
from harness.tls import Authority, server_context

each_front = pytest.mark.parametrize("front", ["http1", "http2"])


def refuse(stream, how):
    if how == "GOAWAY":
        stream.connection.go_away(max(stream.number - 2, 0))
    else:
        stream.reset(how)


each_refusal = pytest.mark.parametrize("how", ["REFUSED_STREAM", "GOAWAY"])


@pytest.fixture
def pair(rig):
    return Pairing(rig, "http2", "http2")


def warm_up(pair):
    """Returns a connection to the backend, whose settings the proxy knows."""
    client, backend = pair.open()
    backend.respond(204)
    assert client.response().status == 204
    return backend.connection


@pytest.mark.parametrize("allowed, used", [(None, 128), (1000, 128), (3, 3), (1, 1)])
def test_requests_share_a_connection_up_to_its_limit(rig, allowed, used):
    pair = Pairing(rig, "http1", "http2", origin={"max_streams": allowed} if allowed else {})
    first = warm_up(pair)
    exchanges = [pair.open("GET", f"/{index}") for index in range(used + 1)]
    assert [backend.connection is first for _, backend in exchanges] == [True] * used + [False]
    for index, (client, backend) in reversed(list(enumerate(exchanges))):
        backend.respond(body=backend.message.target.encode())
        assert client.response().text == f"/{index}"
    pair.open()
    assert len(pair.origin.connections) == 2


def test_burst_shares_a_connection_that_is_still_being_made(rig):
    pair = Pairing(rig, "http2", "http2+tls", automatic=True)
    first = pair.client()
    clients = [first.beside().send("POST", "/", body=b"%d" % index) for index in range(30)]
    assert [int(client.response().body) for client in clients] == list(range(30))
    assert len(pair.origin.connections) == 1


def test_limit_that_is_lowered_later_is_followed(pair):
    _, first = pair.open()
    assert first.connection.write(settings_frame(max_streams=1)).ping()
    assert pair.open()[1].connection is not first.connection


def test_push_is_turned_off(pair):
    assert warm_up(pair).settings["push"] == 0


def test_idle_connection_is_closed_after_idle_timeout(rig):
    pair = Pairing(rig, "http2", "http2", upstream={"idle_timeout": "200ms"})
    assert warm_up(pair).wait_for_end() == "closed"


@pytest.mark.parametrize("ending", ["goaway", "close", "reset"])
def test_idle_connection_that_the_backend_ends_is_replaced(pair, ending):
    first = warm_up(pair)
    if ending == "goaway":
        assert first.go_away(1).wait_for_end()
    else:
        getattr(first, ending)()
    assert warm_up(pair) is not first


def test_backend_on_a_unix_socket(rig):
    pair = Pairing(rig, "http2", "http2", automatic=True, origin={"family": "unix"})
    assert pair.client().fetch("POST", "/", body=b"data").body == b"data"


def test_servers_take_turns_and_a_dead_one_is_passed_over(rig):
    apps = [rig.http2_app(), rig.http2_app()]
    client = rig.serve(upstream={"servers": [rig.address(), *(app.address for app in apps)],
                                 "protocol": "http2"}).http2()
    answered = {client.fetch("POST", "/", body=b"data")["X-Origin"] for _ in range(6)}
    assert answered == {app.address for app in apps}


def test_all_who_wait_for_a_connect_that_hangs_get_504(rig):
    first = rig.serve(upstream={"servers": rig.black_hole().address, "protocol": "http2"},
                      upstream_connect_timeout="200ms").http2()
    leaver, *clients = [first.beside().send("GET", "/") for _ in range(4)]
    assert first.connection.ping()
    leaver.stream.reset()
    assert [client.response().status for client in clients] == [504] * 3


def test_backend_that_speaks_only_http1_gives_502(rig, origin):
    client = rig.serve(upstream={"servers": origin.address, "protocol": "http2"}).client()
    client.send("POST", "/", body=b"data")
    backend = origin.accept()
    assert backend.read(len(PREFACE)) == PREFACE
    backend.respond(400, body=b"what?")
    assert client.response().status == 502


def test_tls_backend_that_does_not_choose_h2_gives_502(rig):
    authority = Authority(rig.folder)
    app = rig.http2_app(tls=server_context(authority.issue("127.0.0.1")))
    proxy = rig.serve(upstream={"servers": app.address, "protocol": "http2",
                                "tls": {"ca": str(authority.path)}})
    assert proxy.get("/").status == 502
    assert app.requests == []


@each_front
@each_refusal
@pytest.mark.parametrize("size", [0, 10, 128 * KiB])
def test_post_that_is_refused_unseen_is_sent_again(rig, front, how, size):
    pair = Pairing(rig, front, "http2")
    client, first = pair.open("POST", "/order", "X: y", body=payload(size))
    refuse(first, how)
    second = pair.backend()
    assert second.rest() == first.message
    second.respond(201)
    assert client.response().status == 201


@each_front
@each_refusal
def test_upload_that_is_refused_midway_is_sent_again_with_its_trailers(rig, front, how):
    pair = Pairing(rig, front, "http2")
    client = pair.client().begin("POST", "/").write(b"first ")
    backend = pair.backend()
    backend.read_body(6)
    refuse(backend, how)
    backend = pair.backend()
    client.write(b"second").end("sum: a")
    backend.rest()
    refuse(backend, how)
    backend = pair.backend()
    request = backend.rest()
    assert (request.body, request.trailers) == (b"first second", ["sum: a"])
    backend.respond(201)
    assert client.response().status == 201


@each_refusal
def test_upload_that_waits_for_a_window_is_sent_again(rig, how):
    pair = Pairing(rig, "http2", "http2", origin={"window": 64 * KiB})
    client = pair.client().send("POST", "/", body=payload(128 * KiB))
    first = pair.backend()
    first.connection.wait(lambda: first.received == 64 * KiB, "the window to be used up")
    assert client.connection.ping()
    refuse(first, how)
    second = pair.backend()
    assert second.rest().body == payload(128 * KiB)
    second.respond(201)
    assert client.response().status == 201


@each_refusal
def test_request_is_sent_again_three_times_at_most(pair, how):
    client = pair.client().send("GET", "/")
    for _ in range(4):
        refuse(pair.backend(), how)
    assert client.response().status == 502
    assert pair.origin.undisturbed(0)


@each_refusal
def test_request_is_not_sent_again_once_more_than_128_kib_has_gone(pair, how):
    client, backend = pair.open("POST", body=payload(128 * KiB + 1))
    refuse(backend, how)
    assert client.response().status == 502
    assert pair.origin.undisturbed(0)


def test_goaway_lets_earlier_streams_finish_and_moves_the_later(pair):
    (early, kept), (late, dropped) = pair.open("POST", "/early"), pair.open("POST", "/late")
    refuse(dropped, "GOAWAY")
    moved = pair.backend()
    assert moved.message.target == "/late" and moved.connection is not kept.connection
    assert pair.open()[1].connection is moved.connection
    kept.respond(body=b"early")
    moved.respond(body=b"late")
    assert (early.response().body, late.response().body) == (b"early", b"late")
    assert kept.connection.wait_for_end()


FAILURES = {
    "close": lambda stream: stream.connection.close(),
    "reset": lambda stream: stream.connection.reset(),
    "GOAWAY that covers it": lambda stream: stream.connection.go_away(stream.number).close(),
    "GOAWAY with an error": lambda stream: stream.connection.go_away(
        stream.number, "INTERNAL_ERROR").close(),
    **{error: lambda stream, error=error: stream.reset(error)
       for error in ["NO_ERROR", "CANCEL", "INTERNAL_ERROR"]},
    "REFUSED_STREAM after 100": lambda stream: stream.inform(100).reset("REFUSED_STREAM"),
}


@pytest.mark.parametrize("fail", FAILURES.values(), ids=FAILURES)
def test_post_that_may_have_been_processed_is_never_repeated(pair, fail):
    warm_up(pair)
    client, backend = pair.open("POST", body=b"order")
    fail(backend)
    while (status := client.head().status) == 100:
        pass
    assert status == 502
    assert pair.origin.undisturbed(0.05)


@pytest.mark.parametrize("ending", ["close", "reset"])
def test_get_on_a_reused_connection_that_ends_is_sent_again(pair, ending):
    warm_up(pair)
    client, backend = pair.open()
    getattr(backend.connection, ending)()
    pair.backend().respond(body=b"again")
    assert client.response().body == b"again"


@pytest.mark.parametrize("ending", ["close", "reset"])
def test_lost_connection_fails_each_of_its_streams_by_its_stage(pair, ending):
    uploading = pair.client().begin("POST", "/").write(b"part")
    pair.backend().read_body(4)
    waiting, _ = pair.open("POST")
    reading, backend = pair.open()
    backend.begin(200).write(b"part")
    reading.head()
    assert reading.read_body(4) == b"part"
    getattr(backend.connection, ending)()
    assert (uploading.response().status, waiting.response().status) == (502, 502)
    with pytest.raises(Truncated):
        reading.rest()


@each_front
def test_whole_response_survives_the_end_of_its_connection(rig, front):
    pair = Pairing(rig, front, "http2")
    client = pair.client(**{"window": KiB} if front == "http2" else {}).send("GET", "/")
    backend = pair.backend().begin(200).write(payload(100 * KiB)).end("a: 1")
    assert backend.connection.ping()
    backend.connection.close()
    response = client.response()
    assert (response.body, response.trailers) == (payload(100 * KiB), ["a: 1"])


@each_front
@pytest.mark.parametrize("status", [200, 413])
def test_early_response_survives_a_reset_without_error(rig, front, status):
    pair = Pairing(rig, front, "http2")
    client = pair.client().begin("POST", "/").write(b"part")
    pair.backend().respond(status, body=b"enough").reset("NO_ERROR")
    response = client.response()
    assert (response.status, response.body) == (status, b"enough")
    assert front == "http1" or client.stream.wait_for_reset() == "NO_ERROR"


@each_front
@pytest.mark.parametrize("length, error", [(None, "NO_ERROR"), (100, None), (2, None)])
def test_response_that_ends_wrongly_never_looks_whole(rig, front, length, error):
    client, backend = Pairing(rig, front, "http2").open()
    backend.begin(200, length=length)
    client.head()
    backend.write(b"part", end=not error)
    if error:
        backend.reset(error)
    with pytest.raises(Truncated):
        client.rest()


@pytest.mark.parametrize("fields", [
    [("a", "b")], [(":status", "20")], [(":status", "101")], [(":status", "200")] * 2,
    *([(":status", "200"), field] for field in [
        ("a", "b\r\nset-cookie: c"), ("a", "b\x00"), ("a b", "c"), ("Upper", "a"), (":path", "/"),
        ("transfer-encoding", "chunked"), ("connection", "close"), ("content-length", "x")]),
], ids=ascii)
def test_malformed_response_gives_502(rig, fields):
    client, backend = Pairing(rig, "http1", "http2").open()
    backend.headers(*fields, end=True)
    assert client.response().status == 502


def test_response_head_over_the_limit_gives_502_and_spares_the_other_streams(rig):
    pair = Pairing(rig, "http2", "http2", max_response_head="4KiB")
    (spared, small), (client, large) = pair.open(), pair.open()
    large.respond(200, "x: " + "v" * 5000)
    assert client.response().status == 502
    small.respond(200, "x: " + "v" * 3000)
    assert spared.response().status == 200


def test_interim_heads_that_together_pass_the_limit_give_502(rig):
    client, backend = Pairing(rig, "http2", "http2", max_response_head="1KiB").open()
    for _ in range(8):
        backend.inform(103, "link: " + "a" * 266)
    while (status := client.head().status) == 103:
        pass
    assert status == 502


@pytest.mark.parametrize("settings", [
    {"upstream": {"servers": "127.0.0.1:1", "protocol": "http3"}}, {"http2": "perhaps"},
], ids=["protocol", "http2"])
def test_check_refuses_an_unknown_value(rig, settings):
    assert rig.run("check", "-c", rig.configure(rig.address(), **settings)).returncode == 1
