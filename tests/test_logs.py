"""The access log and the error log."""

import os
import re
import socket

import pytest

from harness import KiB, MiB, PATIENCE, SANITIZED, Truncated, download, wait_until

TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d\d:\d\d"


def logging(rig, template, backend=None, **settings):
    return rig.serve(backend, access_log={"path": "stdout", "format": template}, **settings)


def test_default_format_is_combined_with_four_more_fields(rig, app):
    proxy = rig.serve(app)
    proxy.get(download(612), "User-Agent: agent/1.0")
    [line] = proxy.stdout.lines(1)
    assert re.fullmatch(
        r"127\.0\.0\.1 - - \[\d\d/[A-Z][a-z]{2}/\d{4}:\d\d:\d\d:\d\d [+-]\d{4}\] "
        rf'"GET {download(612)} HTTP/1\.1" 200 612 "-" "agent/1\.0" '
        rf"conn=\d+ time=\d+\.\d{{3}} upstream={app.address} error=-", line)


def test_unsafe_bytes_are_escaped_and_an_empty_value_is_a_dash(rig):
    proxy = logging(rig, '"$http_x" $uri $http_none $args $upstream_addr')
    proxy.get("/a%0Ab%7F", 'X: "q" \\ \t\xe4')
    [line] = proxy.stdout.lines(1)
    assert line.lower() == r'"\x22q\x22 \x5c \x09\xe4" /a\x0ab\x7f - - -'


@pytest.mark.parametrize("method, size, logged", [
    ("GET", 0, 0), ("GET", 5, 5), ("GET", 3 * MiB, 3 * MiB), ("HEAD", 5, 0),
])
def test_body_bytes_are_counted(rig, app, method, size, logged):
    proxy = logging(rig, "$status $body_bytes_sent", app)
    proxy.client().fetch(method, download(size))
    assert proxy.stdout.lines(1) == [f"200 {logged}"]


def test_request_time_covers_the_wait_for_the_backend(rig, origin):
    proxy = logging(rig, "$request_time", origin)
    client = proxy.client().send("GET", "/")
    backend = origin.accept().expect("GET / HTTP/1.1")
    assert client.silent(0.3)
    backend.respond()
    assert 0.25 < float(proxy.stdout.lines(1)[0]) < 60


def test_client_that_left_first_is_logged_as_499(rig, origin):
    proxy = logging(rig, "$status", origin)
    client = proxy.client().send("GET", "/")
    origin.accept().expect("GET / HTTP/1.1")
    client.abort()
    assert proxy.stdout.lines(1) == ["499"]


def test_upstream_addr_is_the_last_server_tried(rig, app):
    proxy = logging(rig, "$upstream_addr $error",
                    upstream={"servers": [rig.address(), app.address]})
    for _ in range(2):
        proxy.get("/")
    assert proxy.stdout.lines(2) == [f"{app.address} -"] * 2


def test_failure_is_in_both_logs_under_one_connection_number(rig):
    dead = rig.address()
    proxy = logging(rig, "$connection $status $error $upstream_addr", upstream={"servers": dead})
    assert proxy.get("/a").status == 502
    number = proxy.stderr.expect(
        rf"^{TIME} error conn=(\d+): 502 upstream_connect_failed: cannot connect to the backend "
        rf'\({dead}: Connection refused\), for "GET /a"$')[1]
    assert proxy.stdout.lines(1) == [f"{number} 502 upstream_connect_failed {dead}"]


def test_truncated_response_is_logged_with_its_cause(rig, origin):
    proxy = logging(rig, "$status $error", origin)
    client = proxy.client().send("GET", "/")
    backend = origin.accept().expect("GET / HTTP/1.1").send("HTTP/1.1 200 OK", "Content-Length: 9")
    client.head()
    backend.close()
    with pytest.raises(Truncated):
        client.rest()
    cause = proxy.stdout.expect(r"^200 (upstream_\w+)$")[1]
    proxy.stderr.expect(rf"error conn=\d+: .*{cause}")


@pytest.mark.parametrize("level, shown", [("notice", False), ("info", True)])
def test_clients_mistakes_are_logged_at_level_info(rig, level, shown):
    proxy = logging(rig, "$status $error", error_log={"path": "stderr", "level": level})
    assert proxy.get("/", "A : b").status == 400
    cause = proxy.stdout.expect(r"^400 (\w+)$")[1]
    proxy.hang_up()
    proxy.stop()
    assert bool(re.search(rf"{TIME} info conn=\d+: 400 {cause}", proxy.stderr.text())) == shown


def test_every_variable_can_be_logged_for_a_request_that_did_not_parse(rig):
    names = ("host remote_addr remote_port server_port scheme server_protocol request_method "
             "request_uri request uri args is_args http_a cookie_a arg_a connection "
             "body_bytes_sent request_time upstream_addr error time_local time_iso8601 status")
    proxy = logging(rig, "|".join(f"${name}" for name in names.split()))
    assert proxy.connect().send("\x01\n").response().status == 400
    [line] = proxy.stdout.lines(1)
    assert line.isprintable() and line.endswith("|400")


def test_error_log_goes_to_a_file_relative_to_the_configuration(rig):
    address, log = rig.address(), rig.log("error.log")
    path = rig.configure(address, upstream={"servers": rig.address()}, error_log="error.log")
    proxy = rig.launch("run", "-c", path, address=address)
    assert proxy.starts(log)
    proxy.get("/")
    log.expect("502 upstream_connect_failed")
    assert "502" not in proxy.stderr.text()


def test_error_log_level_hides_what_is_below_it(rig):
    address = rig.address()
    path = rig.configure(address, upstream={"servers": rig.address()},
                         error_log={"level": "error"})
    proxy = rig.launch("run", "-c", path, address=address)
    wait_until(proxy.accepts, "the listener")
    proxy.get("/")
    proxy.stderr.expect("502 upstream_connect_failed")
    assert {line.split()[1] for line in proxy.stderr.lines()} == {"error"}


def test_access_log_is_inherited_and_overridden(rig):
    def route(path, **keys):
        return {"exact": path, "respond": 204, **keys}

    rig.write("site.log", "older line\n")
    proxy = logging(rig, "top $uri", sites=[
        {"routes": [route("/top"), route("/quiet", access_log="off"),
                    route("/loud", access_log={"path": "stderr", "format": "route $uri"})]},
        {"hosts": "other", "access_log": {"path": "site.log", "format": "site $uri"},
         "routes": [route("/site")]},
    ])
    for target in ["/quiet", "/loud", "/top"]:
        proxy.get(target)
    for target in ["/site", "/unrouted"]:
        proxy.get(target, host="other")
    assert proxy.stdout.lines(1) == ["top /top"]
    assert rig.log("site.log").lines(3) == ["older line", "site /site", "site /unrouted"]
    proxy.stderr.expect("^route /loud$")


def test_last_lines_are_written_before_the_exit(rig):
    proxy = logging(rig, "$uri")
    client, targets = proxy.client(), [f"/{number}" for number in range(200)]
    for target in targets:
        client.get(target)
    proxy.stop()
    assert proxy.stdout.lines() == targets


@pytest.fixture
def pipe():
    reader, writer = os.pipe()
    with open(reader, "rb") as reader, open(writer, "wb") as writer:
        yield reader, writer


def test_stalled_pipe_blocks_no_request_and_dropped_lines_are_counted(rig, pipe):
    reader, writer = pipe
    proxy = logging(rig, "$http_x", stdout=writer)
    writer.close()
    before, client, value = proxy.memory(), proxy.client(), "x" * 16 * KiB
    for _ in range(1500):
        assert client.get("/", f"X: {value}").status == 200
    assert SANITIZED or proxy.memory() - before < 12 * MiB

    reading = rig.background(reader.read)
    proxy.stop()
    lines = reading.result().decode().splitlines()
    reports = [line for line in proxy.stderr.lines() if "dropped" in line]
    dropped = sum(int(re.search(r"(\d+) (\w+ )*lines?", line)[1]) for line in reports)
    assert set(lines) == {value}
    assert 3 * MiB < len(lines) * len(value) < 5 * MiB
    assert len(lines) + dropped == 1500


def test_stalled_pipe_does_not_prevent_the_exit(rig, pipe):
    proxy = logging(rig, "$http_x", stdout=pipe[1], shutdown_timeout="300ms")
    for _ in range(20):
        proxy.get("/", "X: " + "x" * 16 * KiB)
    proxy.signal()
    assert proxy.wait() == 0


def test_closed_pipe_does_not_stop_the_proxy(rig, pipe):
    reader, writer = pipe
    client = rig.serve(stdout=writer).client()
    reader.close()
    assert client.get("/").status == 200
    assert client.silent(0.3)
    assert client.get("/").status == 200


def test_full_disk_blocks_no_request_and_is_reported(rig):
    proxy = rig.serve(access_log="/dev/full")
    assert proxy.get("/").status == 200
    proxy.stderr.expect("No space left|dropped")
    assert proxy.get("/").status == 200


def test_access_log_may_be_a_socket(rig):
    reader, writer = socket.socketpair()
    with reader, writer:
        logging(rig, "$uri", stdout=writer).get("/journal")
        reader.settimeout(PATIENCE)
        assert reader.recv(100) == b"/journal\n"


def test_two_workers_write_whole_lines_to_one_pipe(rig, pipe):
    reader, writer = pipe
    proxy = logging(rig, "$uri $http_x", stdout=writer, workers=2)
    writer.close()
    expected = {name: [f"/{number} {name * (number * 37 % 1500 + 1)}" for number in range(150)]
                for name in "abcdefghijklmnop"}

    def visit(lines):
        client = proxy.client()
        for line in lines:
            target, value = line.split()
            client.get(target, f"X: {value}")

    for future in [rig.background(visit, lines) for lines in expected.values()]:
        future.result()
    reading = rig.background(lambda: b"".join(iter(lambda: reader.read1(1000), b"")))
    proxy.stop()
    assert sorted(reading.result().decode().splitlines()) == sorted(sum(expected.values(), []))


def test_stalled_error_log_does_not_prevent_the_exit(rig, pipe):
    address = rig.address()
    path = rig.configure(address, error_log="stdout", access_log={"format": "$http_x"})
    proxy = rig.launch("run", "-c", path, address=address, stdout=pipe[1])
    assert any(b"ready" in line for line in pipe[0])
    for _ in range(20):
        assert proxy.get("/", "X: " + "x" * 16 * KiB).status == 200
    proxy.signal()
    assert proxy.wait() == 0
