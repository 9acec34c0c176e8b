"""The benchmark must notice wrong answers, and must report what it measured."""

import hashlib
import json
import os
import random
import socket
import socketserver
import ssl
import struct
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / os.environ.get("RINGWAY_BUILD", "build")

sys.path.insert(0, str(ROOT / "bench"))

from benchmark import chart, table  # noqa: E402
from benchmark.certificate import make_certificate  # noqa: E402
from benchmark.contenders import CONTENDERS, Assignment  # noqa: E402
from benchmark.install import find_installed  # noqa: E402
from benchmark.machine import free_port  # noqa: E402
from benchmark.processes import serving  # noqa: E402
from benchmark.results import Comparison, Entry, Ratio, Report, Sample  # noqa: E402
from benchmark.workloads import WORKLOADS  # noqa: E402

SVG = "{http://www.w3.org/2000/svg}"


@contextmanager
def tool(folder: Path, name: str, *options: object) -> Iterator[int]:
    port = free_port()
    command = [BUILD / "bench" / name, "--port", port, *options]
    with serving(command, os.sched_getaffinity(0), port, folder / f"{name}.log"):
        yield port


@contextmanager
def scripted_server(serve: Callable[[socket.socket], None]) -> Iterator[int]:
    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            serve(self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def answering(*pieces: bytes) -> Callable[[socket.socket], None]:
    def serve(connection: socket.socket) -> None:
        while connection.recv(65536):
            for piece in pieces:
                connection.sendall(piece)
                time.sleep(0.0002)  # makes it likely that the pieces arrive apart

    return serve


def load(port: int, *options: object) -> Any:
    command = [BUILD / "bench/load", "--port", port, "--warmup-ms", 0, "--duration-ms", 20]
    done = subprocess.run(
        [str(word) for word in (*command, *options)], capture_output=True, text=True, timeout=30
    )
    start, stop, line = done.stdout.splitlines()
    result = json.loads(line)
    assert (start, stop, done.stderr) == ("start", "stop", "")
    assert done.returncode == (1 if result["errors"] else 0)
    return result


def fetch(port: int, path: str, body: bytes | None = None) -> tuple[int, bytes]:
    connection = HTTPConnection("127.0.0.1", port, timeout=10)
    try:
        connection.request("POST" if body else "GET", path, body)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


@pytest.fixture(scope="module")
def bench_origin(tmp_path_factory: pytest.TempPathFactory) -> Iterator[int]:
    with tool(tmp_path_factory.mktemp("origin"), "origin") as port:
        yield port


@pytest.fixture(scope="module")
def payload(bench_origin: int) -> bytes:
    return fetch(bench_origin, "/bytes/1024")[1]


def test_origin_serves_the_same_bytes_whole_and_in_chunks(bench_origin: int) -> None:
    status, body = fetch(bench_origin, "/bytes/50000")
    assert (status, len(body)) == (200, 50000)
    assert fetch(bench_origin, "/chunked/50000") == (200, body)
    assert fetch(bench_origin, "/other")[0] == 404


def test_origin_refuses_a_damaged_request_body(bench_origin: int, payload: bytes) -> None:
    assert fetch(bench_origin, "/bytes/1024", payload)[0] == 200
    assert fetch(bench_origin, "/bytes/1024", payload[:-1] + b"!")[0] == 400


@pytest.mark.parametrize(
    "options",
    [
        "--connections 200 --batch 16",
        "--close --connections 4",
        "--idle 200",
        "--post 40000 --header-bytes 8192",
        "--path /chunked/100000 --expect 100000",
        "--path /bytes/1048576 --expect 1048576 --connections 16 --bulk",
    ],
)
def test_load_accepts_the_origins_answers(bench_origin: int, options: str) -> None:
    result = load(bench_origin, "--duration-ms", 200, *options.split())
    assert result["errors"] == {}
    assert result["requests"] > 0
    assert 0 < result["p50_us"] <= result["p99_us"]


def test_load_reads_an_answer_that_arrives_byte_by_byte(payload: bytes) -> None:
    answer = (
        b"HTTP/1.1 200 OK\r\nX-Long: %s\r\ntransfer-encoding: chunked\r\n\r\n"
        b"3\r\n%s\r\nA\r\n%s\r\n0\r\n\r\n" % (b"x" * 60, payload[:3], payload[3:13])
    )
    with scripted_server(answering(*(bytes([byte]) for byte in answer))) as port:
        assert load(port, "--expect", 13)["errors"] == {}


def sized(body: bytes, status: bytes = b"200 OK") -> bytes:
    return b"HTTP/1.1 %s\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body)


@pytest.mark.parametrize(
    "error, spoil",
    [
        ("status", lambda body: sized(body, b"502 Bad Gateway")),
        ("length", lambda body: sized(body[:-1])),
        ("body", lambda body: sized(body[:-1] + b"!")),
        ("body", lambda body: sized(body[512:] + body[:512])),
        ("framing", lambda body: sized(body) + b"surplus"),
        ("framing", lambda body: b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n"),
    ],
)
def test_load_counts_a_wrong_answer_as_an_error_and_not_as_a_request(
    payload: bytes, error: str, spoil: Callable[[bytes], bytes]
) -> None:
    with scripted_server(answering(spoil(payload))) as port:
        result = load(port)
    assert (list(result["errors"]), result["requests"]) == ([error], 0)


def test_load_counts_a_hangup_and_a_silence() -> None:
    with scripted_server(lambda connection: None) as port:
        assert load(port)["errors"] == {"connection": 1}
    with scripted_server(answering()) as port:
        assert load(port, "--timeout-ms", 50)["errors"] == {"timeout": 1}


@pytest.fixture(scope="module")
def certificate(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return make_certificate(find_installed("openssl"), tmp_path_factory.mktemp("certificate"))


@pytest.fixture
def tls(certificate: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    context.set_alpn_protocols(["h2", "http/1.1"])
    return context


def over(tls: ssl.SSLContext, serve: Callable[[Any], None]) -> Callable[[socket.socket], None]:
    def serve_tls(connection: socket.socket) -> None:
        with suppress(OSError), tls.wrap_socket(connection, server_side=True) as secured:
            serve(secured)

    return serve_tls


def test_load_makes_the_same_full_handshake_for_each_request(
    tls: ssl.SSLContext, payload: bytes
) -> None:
    seen = []

    def serve(connection: ssl.SSLSocket) -> None:
        seen.append((connection.cipher(), connection.session_reused))
        connection.recv(65536)
        connection.sendall(sized(payload))

    with scripted_server(over(tls, serve)) as port:
        result = load(port, "--tls", "--close", "--duration-ms", 300)
    assert result["errors"] == {}
    assert len(seen) > result["requests"] > 0
    assert set(seen) == {(("TLS_AES_128_GCM_SHA256", "TLSv1.3", 128), False)}


def test_load_checks_every_byte_of_a_body_of_many_records(
    tls: ssl.SSLContext, bench_origin: int
) -> None:
    body = fetch(bench_origin, "/bytes/100000")[1]
    for answer, errors in ((body, []), (body[:-1] + b"!", ["body"])):
        with scripted_server(over(tls, answering(sized(answer)))) as port:
            assert list(load(port, "--tls", "--expect", len(body))["errors"]) == errors


@pytest.mark.parametrize(
    "restrict",
    [
        lambda tls: setattr(tls, "maximum_version", ssl.TLSVersion.TLSv1_2),
        lambda tls: tls.set_ecdh_curve("prime256v1"),
        lambda tls: tls.set_alpn_protocols(["http/1.1"]),
    ],
    ids=["version", "group", "protocol"],
)
def test_load_refuses_a_handshake_on_other_terms(
    tls: ssl.SSLContext, restrict: Callable[[ssl.SSLContext], None]
) -> None:
    restrict(tls)
    with scripted_server(over(tls, answering())) as port:
        assert load(port, "--tls", "--streams", 1)["errors"] == {"TLS": 1}


DATA, HEADERS, RST_STREAM, SETTINGS = 0, 1, 3, 4
END_STREAM, END_HEADERS = 1, 4
STATUS_200, STATUS_500 = b"\x88", b"\x8e"  # from HPACK's static table

Frame = tuple[int, int, bytes]


def answering_streams(at_once: int, *answer: Frame) -> Callable[[socket.socket], None]:
    """An HTTP/2 server that gives its first answers only when `at_once` requests are open."""

    def encode(stream: int, kind: int, flags: int, body: bytes) -> bytes:
        return struct.pack("!IBI", len(body) << 8 | kind, flags, stream) + body

    def serve(connection: socket.socket) -> None:
        waiting, needed = [], at_once
        with connection.makefile("rb") as reader:
            assert reader.read(24).startswith(b"PRI * HTTP/2.0")
            connection.sendall(encode(0, SETTINGS, 0, b""))
            while head := reader.read(9):
                size_and_kind, _, stream = struct.unpack("!IBI", head)
                reader.read(size_and_kind >> 8)
                if size_and_kind & 0xFF == HEADERS:
                    waiting.append(stream)
                if len(waiting) >= needed:
                    frames = (encode(each, *frame) for frame in answer for each in waiting)
                    connection.sendall(b"".join(frames))
                    waiting, needed = [], 1

    return serve


def test_load_keeps_its_streams_open_together(tls: ssl.SSLContext, payload: bytes) -> None:
    serve = answering_streams(
        16,
        (HEADERS, END_HEADERS, STATUS_200),
        (DATA, 0, payload[:100]),
        (DATA, END_STREAM, payload[100:]),
    )
    with scripted_server(over(tls, serve)) as port:
        result = load(port, "--tls", "--streams", 16, "--duration-ms", 300)
    assert result["errors"] == {}
    assert result["requests"] > 0


@pytest.mark.parametrize(
    "error, status, spoil",
    [
        ("status", STATUS_500, lambda body: [(DATA, END_STREAM, body)]),
        ("length", STATUS_200, lambda body: [(DATA, END_STREAM, body[:-1])]),
        ("body", STATUS_200, lambda body: [(DATA, END_STREAM, body[:-1] + b"!")]),
        ("reset", STATUS_200, lambda body: [(DATA, 0, body), (RST_STREAM, 0, bytes(4))]),
    ],
)
def test_load_counts_a_wrong_stream_as_an_error_and_not_as_a_request(
    tls: ssl.SSLContext, payload: bytes, error: str, status: bytes,
    spoil: Callable[[bytes], list[Frame]],
) -> None:
    serve = answering_streams(2, (HEADERS, END_HEADERS, status), *spoil(payload))
    with scripted_server(over(tls, serve)) as port:
        result = load(port, "--tls", "--streams", 2)
    assert (list(result["errors"]), result["requests"]) == ([error], 0)


@pytest.mark.parametrize("name", ["ringway", "nginx", "haproxy", "h2o"])
def test_a_proxy_gets_the_certificate_only_for_tls(
    tmp_path: Path, certificate: Path, name: str
) -> None:
    for workload in WORKLOADS.values():
        job = Assignment(workload, 10001, 10002, 1, certificate, tmp_path)
        text = Path(str(CONTENDERS[name](Path(name)).command(job)[-1])).read_text()
        assert (str(certificate) in text) == workload.tls
        assert "{{" not in text


def echo(connection: socket.socket) -> None:
    while data := connection.recv(1 << 18):
        connection.sendall(data)


@pytest.mark.parametrize("mode", ["", "--batch 32", "--bulk", "--splice"])
def test_forwarder_passes_bytes_and_half_closes_intact(tmp_path: Path, mode: str) -> None:
    sent = random.Random(1).randbytes(2 << 20)

    def send(client: socket.socket) -> None:
        client.sendall(sent)
        client.shutdown(socket.SHUT_WR)

    with (
        scripted_server(echo) as backend,
        tool(tmp_path, "forwarder", "--to", backend, *mode.split()) as port,
        socket.create_connection(("127.0.0.1", port), timeout=10) as client,
        ThreadPoolExecutor() as pool,
    ):
        pool.submit(send, client)
        received = b"".join(iter(lambda: client.recv(1 << 18), b""))
    assert hashlib.sha256(received).hexdigest() == hashlib.sha256(sent).hexdigest()


def entry_of(*requests: int) -> Entry:
    """Rounds of two seconds, half of them on the CPU, a quarter of that in user space."""
    return Entry([Sample(number, count, 2.0, 1.0, 0.25, 1.0, 100.0, 200.0, 1 << 20)
                  for number, count in enumerate(requests)])


def report_of(**entries: Entry) -> Report:
    versions = dict.fromkeys(entries, "1.0")
    return Report("A <small> & slow box", 3, 2.0, versions, None,
                  [Comparison(WORKLOADS["1k"], entries)])


def test_ratio_is_of_medians_and_its_range_is_of_single_rounds() -> None:
    report = report_of(ringway=entry_of(90000, 100000, 160000), nginx=entry_of(60000, 40000, 50000))
    figures = report.comparisons[0].figures("ringway")
    assert figures
    assert figures.ratio == Ratio(of_medians=2.0, lowest=1.5, highest=3.2)
    assert (figures.requests_per_second, figures.requests_per_cpu_second) == (50000, 100000)
    assert (figures.cpu_us, figures.user_us, figures.kernel_us) == (10.0, 2.5, 7.5)
    assert "2.00 (1.50-3.20)" in table.render(report)
    assert not report.has_errors


def test_there_is_no_ratio_without_nginx() -> None:
    figures = report_of(ringway=entry_of(1000)).comparisons[0].figures("ringway")
    assert figures and figures.ratio is None


def test_chart_is_well_formed_and_to_scale() -> None:
    svg = ElementTree.fromstring(
        chart.render(report_of(ringway=entry_of(3000), nginx=entry_of(1000)))
    )
    ringway, nginx = (float(bar.attrib["width"]) for bar in svg.findall(f"{SVG}g/{SVG}rect"))
    assert ringway == pytest.approx(3 * nginx, rel=0.01)
    assert "3.00×" in "".join(svg.itertext())
    assert "A <small> & slow box" in "".join(svg.itertext())


def test_errors_are_flagged_in_every_form_of_the_report() -> None:
    report = report_of(ringway=Entry(errors=Counter(body=7)), nginx=entry_of(1000))
    assert report.as_json()["has_errors"] is True
    assert "7 body" in table.render(report)
    assert "errors" in ElementTree.fromstring(chart.render(report)).itertext()


def bench_run(folder: Path, *options: str, workload: str = "1k") -> tuple[int, Any]:
    command: list[str | Path] = [ROOT / "bench/run", "--no-install", "--build", BUILD, "-o", folder]
    done = subprocess.run([*command, "-r", "1", "-d", "0.2", *options, workload], timeout=60)
    results = json.loads((folder / "results.json").read_text())
    return done.returncode, results["workloads"][0]["contenders"]


def test_a_run_measures_a_contender_and_saves_its_results(tmp_path: Path) -> None:
    status, contenders = bench_run(tmp_path, "-c", "forwarder")
    assert (status, contenders["forwarder"]["errors"]) == (0, {})
    assert contenders["forwarder"]["cpu_us"] > 0
    assert contenders["forwarder"]["memory_bytes"] > 0
    assert "| forwarder " in (tmp_path / "results.md").read_text()
    assert ElementTree.parse(tmp_path / "results.svg").getroot().tag == f"{SVG}svg"


@pytest.mark.parametrize("workload", ["https-1m", "handshake", "h2"])
def test_a_run_measures_ringway_over_tls(tmp_path: Path, workload: str) -> None:
    status, contenders = bench_run(tmp_path, "-c", "ringway", workload=workload)
    assert (status, contenders["ringway"]["errors"]) == (0, {})
    assert contenders["ringway"]["cpu_us"] > 0


def test_a_run_fails_if_a_contender_does(tmp_path: Path) -> None:
    status, contenders = bench_run(tmp_path, "-c", "ringway", "--ringway", "/bin/false")
    assert (status, contenders["ringway"]["errors"]) == (1, {"failed round": 1})
