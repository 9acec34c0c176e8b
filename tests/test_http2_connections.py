"""The life of a client's HTTP/2 connection: its start, its streams, and its end."""

import re
import signal

import pytest

from harness import KiB, MiB, Pairing, Truncated, cut, download, payload
from harness.http2 import PREFACE, SETTINGS, header_frames, settings_frame
from harness.tls import Authority, client_context

each_back = pytest.mark.parametrize("back", ["http1", "http2"])


def secure(rig, *sites, **settings):
    """Returns a proxy with a wildcard certificate, and the certificate's authority."""
    authority, address = Authority(rig.folder), rig.address()
    sites = [{"listen": f"https://{address}", **site}
             for site in sites or [{"routes": [{"prefix": "/", "respond": 204}]}]]
    tls = authority.issue("*.x.test").files
    return rig.serve(address=address, sites=sites, tls=tls, **settings), authority


def test_one_plain_port_serves_both_versions(rig):
    proxy = rig.serve()
    assert proxy.http2().get("/").line == "HTTP/2 200"
    assert proxy.get("/").line == "HTTP/1.1 200 OK"


@pytest.mark.parametrize("count", [1, 5, len(PREFACE)])
def test_preface_may_come_in_pieces(rig, count):
    client = rig.serve(address=rig.address("unix")).connect()
    client.write_apart([*cut(PREFACE, count, seed=count), settings_frame()])
    assert client.read(9)[3] == SETTINGS


@pytest.mark.parametrize("offer, settings, chosen", [
    (["h2", "http/1.1"], {}, "h2"), (["http/1.1", "h2"], {}, "h2"), (["http/1.1"], {}, "http/1.1"),
    ([], {}, None), (["h2", "http/1.1"], {"http2": False}, "http/1.1"),
])
def test_alpn_chooses_the_version(rig, offer, settings, chosen):
    proxy, authority = secure(rig, **settings)
    context = client_context(authority, alpn=offer)
    with context.wrap_socket(proxy.connect().socket, server_hostname="a.x.test") as sock:
        assert sock.selected_alpn_protocol() == chosen


def test_prior_knowledge_is_not_for_tls(rig):
    proxy, authority = secure(rig)
    context = client_context(authority, alpn=["http/1.1"])
    with context.wrap_socket(proxy.connect().socket, server_hostname="a.x.test") as sock:
        sock.sendall(PREFACE + settings_frame())
        assert sock.recv(12) == b"HTTP/1.1 505"


def test_http2_false_turns_prior_knowledge_off(rig):
    proxy = rig.serve(http2=False)
    assert proxy.connect().write(PREFACE + settings_frame()).response().status == 505
    assert proxy.get("/").status == 200


def test_http2_false_leaves_backends_alone(rig):
    pair = Pairing(rig, "http1", "http2", automatic=True, http2=False)
    assert pair.client().fetch("POST", "/", body=b"data").body == b"data"


def test_one_connection_serves_several_names(rig):
    proxy, authority = secure(rig, *(
        {"hosts": f"{name}.x.test", "routes": [{"prefix": "/", "respond": {"body": name}}]}
        for name in "ab"))
    client = proxy.http2(tls=client_context(authority, alpn=["h2"]), name="a.x.test")
    assert [client.get("/", host=f"{name}.x.test").text for name in "aba"] == list("aba")


@each_back
def test_responses_come_in_any_order(rig, back):
    pair = Pairing(rig, "http2", back)
    first = pair.client()
    exchanges = [(first.beside().send("GET", f"/{index}"), pair.backend()) for index in range(5)]
    for index, (client, backend) in reversed(list(enumerate(exchanges))):
        backend.respond(body=backend.message.target.encode())
        assert client.response().text == f"/{index}"


@pytest.mark.parametrize("front, back", [("http2", "http1"), ("http2+tls", "http2+tls")])
def test_concurrent_transfers_on_one_connection_do_not_mix(rig, front, back):
    first = Pairing(rig, front, back, automatic=True).client()

    def transfer(seed):
        client = first.beside()
        for size in [seed, 20 * KiB + seed, 300 * KiB + seed]:
            body = payload(size, offset=seed * 1000)
            assert client.fetch("PUT", "/", body=body).body == body
            assert client.get(download(size, "chunked")).body == payload(size)

    for future in [rig.background(transfer, seed) for seed in range(16)]:
        future.result()


def test_responses_to_one_batch_share_a_tls_record(rig):
    proxy, authority = secure(rig)
    encoder = proxy.http2(tls=client_context(authority, alpn=["h2"]), name="a.x.test")
    batch = b"".join(header_frames(number, encoder.connection.encode(encoder.pseudo("GET", "/")),
                                   end=True) for number in range(1, 41, 2))
    context = client_context(authority, alpn=["h2"])
    with context.wrap_socket(proxy.connect().socket, server_hostname="a.x.test") as sock:
        sock.sendall(PREFACE + settings_frame() + batch)
        streams = []
        while not streams:
            record = sock.recv(64 * KiB)  # one record at most
            assert record
            while record:
                streams += filter(None, [int.from_bytes(record[5:9], "big")])
                record = record[9 + int.from_bytes(record[:3], "big"):]
    assert sorted(set(streams)) == list(range(1, 41, 2))


@each_back
@pytest.mark.parametrize("how", ["cancel", "close", "reset"])
@pytest.mark.parametrize("stage", ["upload", "waiting", "download", "stalled"])
def test_client_that_leaves_frees_the_backend(rig, back, how, stage):
    pair = Pairing(rig, "http2", back)
    client = pair.client(window=KiB).begin("POST", "/").write(b"part")
    backend = pair.backend()
    backend.read_body(4)
    if stage != "upload":
        client.end()
        backend.rest()
    if stage in ("download", "stalled"):
        backend.begin(200).write(bytes(60 * KiB if stage == "stalled" else 1))
        client.head()
    {"cancel": client.stream.reset, "close": client.connection.close, "reset": client.abort}[how]()
    if back == "http2":
        assert backend.wait_for_reset() == "CANCEL"
        assert backend.connection.lives()
    else:
        assert backend.peer.drain()[0].strip() == b""
    client = (client if how == "cancel" else pair.client()).send("GET", "/next")
    pair.backend().respond(body=b"next")
    assert client.response().body == b"next"


def test_cancelling_a_request_that_waits_to_connect_is_logged_as_499(rig):
    proxy = rig.serve(rig.black_hole())
    client = proxy.http2().send("GET", "/")
    assert client.connection.ping()
    client.stream.reset()
    proxy.stdout.expect(r'"GET / HTTP/2(\.0)?" 499 ')
    assert client.connection.lives()


def test_client_that_sends_goaway_still_gets_its_response(proxy, origin):
    client = proxy.http2().send("GET", "/")
    backend = origin.accept().expect("GET / HTTP/1.1")
    assert client.connection.go_away(0).ping()
    backend.respond(body=b"done")
    assert client.response().body == b"done"


def test_failed_backend_spares_the_other_streams(proxy, origin):
    spared = proxy.http2().send("GET", "/spared")
    backend = origin.accept().expect("GET /spared HTTP/1.1")
    failed = spared.beside().send("GET", "/failed")
    origin.accept().expect("GET /failed HTTP/1.1").reset()
    assert failed.response().status == 502
    backend.respond(body=b"fine")
    assert spared.response().body == b"fine"


@pytest.mark.parametrize("size", [0, 1, 5 * MiB + 3])
def test_file_is_sent_on_several_streams(rig, size):
    rig.write("page", payload(size))
    first = rig.serve(routes=[{"prefix": "/", "respond": {"file": "page"}}]).http2()
    leaver, *clients = [first.beside().send("GET", "/") for _ in range(3)]
    leaver.head()
    leaver.stream.reset()
    for client in reversed(clients):
        assert client.response().body == payload(size)


def test_idle_connection_gets_goaway(rig):
    client = rig.serve(keepalive_timeout="300ms").http2()
    assert client.get("/").status == 200
    assert client.connection.wait_for_end() == "closed"
    assert client.connection.goaways[-1] == (1, "NO_ERROR")


def test_connection_with_an_open_stream_is_not_idle(rig, origin):
    client = rig.serve(origin, keepalive_timeout="300ms").http2().send("GET", "/")
    backend = origin.accept().expect("GET / HTTP/1.1")
    assert client.silent(0.6) and client.connection.lives()
    backend.respond(201)
    assert client.response().status == 201


@pytest.mark.parametrize("front", ["http2", "http2+tls"])
def test_stop_sends_goaway_and_lets_open_streams_finish(rig, front):
    pair = Pairing(rig, front, "http2")
    idle = pair.client().connection
    client = pair.client().begin("POST", "/").write(b"da")
    backend = pair.backend()
    pair.proxy.signal()
    assert idle.wait_for_goaway() == client.connection.wait_for_goaway() == "NO_ERROR"
    assert client.connection.goaways[-1][0] >= client.stream.number
    client.write(b"ta").end()
    assert backend.rest().body == b"data"
    backend.respond(body=payload(100 * KiB))
    assert client.response().body == payload(100 * KiB)
    for connection in [idle, client.connection]:
        assert connection.wait_for_end() == "closed"
        connection.close()
    assert pair.proxy.wait() == 0


@pytest.mark.parametrize("timeout, signals", [("200ms", 1), ("5m", 2)])
def test_stream_that_outlasts_a_stop_never_looks_whole(rig, timeout, signals):
    pair = Pairing(rig, "http2", "http2", shutdown_timeout=timeout)
    client, backend = pair.open()
    backend.begin(200).write(b"part")
    client.head()
    pair.proxy.signal()
    assert client.connection.wait_for_goaway() == "NO_ERROR"
    if signals == 2:
        pair.proxy.signal(signal.SIGINT)
    with pytest.raises(Truncated):
        client.rest()
    assert pair.proxy.wait() == 0


def test_variables_describe_an_http2_request(rig):
    body = ("$request|$server_protocol|$scheme|$host|$http_host|$request_uri|$uri|$arg_q|"
            "$cookie_b|$http_x_y|$remote_addr")
    client = rig.serve(routes=[{"prefix": "/", "respond": {"body": body}}]).http2()
    text = client.get("/x/../%61?q=1", "cookie: a=1", "cookie: b=2", "x-y: z",
                      host="Shop.Test:81").text
    assert text.replace("HTTP/2.0", "HTTP/2").split("|") == [
        "GET /x/../%61?q=1 HTTP/2", "HTTP/2", "http", "shop.test", "Shop.Test:81", "/%61?q=1", "/a",
        "1", "2", "z", "127.0.0.1"]


def test_each_stream_has_a_line_in_the_access_log(rig, app):
    proxy = rig.serve(app)
    client = proxy.http2()
    for size in [10, 100 * KiB]:
        client.get(download(size), "User-Agent: probe")
    pattern = (r'127\.0\.0\.1 - - \[.*\] "GET /download/length/(\d+) HTTP/2(?:\.0)?" 200 \1 "-" '
               rf'"probe" conn=(\d+) time=\S+ upstream={app.address} error=-')
    first, second = [re.fullmatch(pattern, line).groups() for line in proxy.stdout.lines(2)]
    assert (first[0], second[0], first[1]) == ("10", "102400", second[1])
