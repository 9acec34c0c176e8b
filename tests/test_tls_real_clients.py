"""curl, openssl s_client and Chromium work through the proxy over TLS."""

import base64
import contextlib
import hashlib
import os
import queue
import re
import signal
import subprocess
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from harness import MiB, PATIENCE, download, payload
from harness.tls import NAME, VERSIONS, Authority, Https, answering

PAGE = b"""<!doctype html>
<title>Through the proxy</title>
<script type="module">
const protocol = performance.getEntriesByType("navigation")[0].nextHopProtocol;
const fetched = await (await fetch("/echo", {method: "POST", body: "fetched"})).text();
const socket = new WebSocket(`wss://${location.host}/ws`);
socket.onopen = () => socket.send("echoed");
socket.onmessage = ({data}) =>
    fetch("/report", {method: "POST", body: `${protocol} ${fetched} ${data}`});
</script>
"""
REQUEST = f"GET / HTTP/1.1\r\nHost: {NAME}\r\nConnection: close\r\n\r\n"
X25519MLKEM768 = 4588


@pytest.fixture
def https(rig):
    return Https(rig)


def curl(https, proxy, target, *arguments, **options):
    return subprocess.run([
        "curl", "--disable", "--silent", "--noproxy", "*", "--max-time", "60",
        "--cacert", https.authority.path, *arguments, f"https://{proxy.address}{target}",
    ], capture_output=True, **options)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("http", ["--http1.0", "--http1.1", "--http2"])
def test_curl_downloads_and_uploads(https, app, version, http):
    proxy, options = https.serve(app), [http, "--tls-max", version]
    result = curl(https, proxy, download(MiB, "chunked"), *options)
    assert (result.returncode, result.stdout) == (0, payload(MiB))
    result = curl(https, proxy, "/", *options, "--data-binary", "@-", "--header", "Expect:",
                  input=payload(MiB))
    assert (result.returncode, result.stdout) == (0, payload(MiB))


def test_curl_follows_the_redirect_and_presents_a_certificate(rig, https):
    plain, secure, staff = rig.address(), rig.address(), Authority(rig.folder, "Staff CA")
    proxy = https.serve(address=secure, sites=[https.site(
        "127.0.0.1", listen=[f"http://{plain}", f"https://{secure}"], redirect_to_https=True,
        client_certificate={"ca": str(staff.path), "mode": "optional"},
        routes=answering("$scheme $uri $client_subject;"))])
    alice = staff.issue("alice")
    result = curl(https, proxy, "/b", "--location", "--cert", alice.certificate, "--key", alice.key,
                  f"http://{plain}/a")
    assert result.stdout == b"https /a CN=alice;https /b CN=alice;"


@pytest.mark.parametrize("http", ["--http1.0", "--http1.1", "--http2"])
def test_curl_notices_a_truncated_response(rig, https, http):
    def answer(peer):
        peer.send("HTTP/1.1 200 OK", "Transfer-Encoding: chunked").write_chunk(b"part").close()

    result = curl(https, https.serve(rig.app(answer)), "/", http)
    assert result.returncode in (18, 56, 92)


def s_client_command(https, proxy, *arguments):
    return ["openssl", "s_client", "-connect", proxy.address, "-servername", NAME,
            "-CAfile", https.authority.path, "-verify_return_error", "-verify_hostname", NAME,
            *arguments]


def s_client(https, proxy, *arguments, env=None):
    """Returns the output of one request, which must succeed and end with close_notify."""
    result = subprocess.run(s_client_command(https, proxy, "-ign_eof", *arguments), input=REQUEST,
                            capture_output=True, text=True, timeout=PATIENCE, env=env)
    assert result.returncode == 0 and "HTTP/1.1 200" in result.stdout, result.stderr
    return result.stdout


@pytest.mark.parametrize("suite", [
    "TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256",
])
def test_s_client_uses_each_suite_of_1_3(https, suite):
    body = "x" * 40_000
    proxy = https.serve(routes=answering(f"[$tls_version $tls_cipher {body}]"))
    assert f"[TLSv1.3 {suite} {body}]" in s_client(https, proxy, "-quiet", "-ciphersuites", suite)


@pytest.mark.parametrize("version", ["-tls1_2", "-tls1_3"])
@pytest.mark.parametrize("groups, agreed", [
    ("X25519", "X25519"), ("P-256", "prime256v1"), ("P-384", "secp384r1"),
    ("X448:P-521:P-256", "prime256v1"),
])
def test_s_client_uses_each_group(https, version, groups, agreed):
    proxy = https.serve(tls=https.issue(NAME, kind="rsa").files)
    output = s_client(https, proxy, version, "-groups", groups)
    assert re.search(f"Temp Key: .*{agreed}", output)


@pytest.mark.parametrize("version", ["-tls1_2", "-tls1_3"])
@pytest.mark.parametrize("kind, offer, agreed", [
    ("ecdsa", "rsa_pss_rsae_sha256:ecdsa_secp256r1_sha256", "ECDSA"),
    ("ecdsa", "rsa_pss_rsae_sha256:ed25519", "RSA-PSS"),
    ("ed25519", "rsa_pss_rsae_sha256:ed25519", "ed25519"),
    ("ed25519", "ecdsa_secp256r1_sha256:rsa_pss_rsae_sha256", "RSA-PSS"),
])
def test_signature_algorithms_pick_the_certificate(https, version, kind, offer, agreed):
    proxy = https.serve(tls=[https.issue(NAME, kind=each).files for each in ["rsa", kind]])
    output = s_client(https, proxy, version, "-sigalgs", offer)
    assert re.search(f"(?i)Peer signature type: {agreed}", output)


@pytest.mark.parametrize("options", [
    ["-tls1_3", "-sigalgs", "ecdsa_secp256r1_sha256:rsa_pss_rsae_sha256"],
    ["-tls1_2", "-groups", "X25519:P-256"],
], ids=["1.3", "1.2"])
def test_client_without_the_certificates_curve_gets_the_rsa_one(https, options):
    proxy = https.serve(tls=[https.issue(NAME, kind=kind).files for kind in ["p384", "rsa"]])
    assert "Peer signature type: RSA" in s_client(https, proxy, *options)


@pytest.mark.parametrize("options", [["-tls1_2"], ["-tls1_3"], ["-groups", "X448:P-256"]],
                         ids=["1.2", "1.3", "HelloRetryRequest"])
def test_s_client_resumes_and_is_offered_no_early_data(rig, https, options):
    proxy, session = https.serve(routes=answering("resumed=$tls_resumed")), rig.folder / "session"
    first = s_client(https, proxy, *options, "-sess_out", session)
    assert "resumed=no" in first
    assert not re.search("Max Early Data: [^0]", first)
    assert "resumed=yes" in s_client(https, proxy, *options, "-sess_in", session)


@pytest.mark.parametrize("version", ["-tls1_2", "-tls1_3"])
def test_ticket_lasts_an_hour_while_the_keys_are_replaced(rig, https, version):
    [library] = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    clock = rig.write("clock", "+0")
    env = {**os.environ, "LD_PRELOAD": str(library), "FAKETIME_TIMESTAMP_FILE": str(clock),
           "FAKETIME_NO_CACHE": "1",
           "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"}
    proxy = https.serve(routes=answering("resumed=$tls_resumed"), access_log="off", env=env)

    def visit(minute, *arguments):
        rig.write("later", f"+{minute}m").replace(clock)
        return s_client(https, proxy, version, *arguments, env=env)

    def begin(minute):
        """Returns a session's file and the name of its key, which starts a ticket (RFC 5077)."""
        path = rig.folder / f"session{minute}"
        return path, re.search(r"ticket:\s+0000 - (.{47})", visit(minute, "-sess_out", path))[1]

    first, first_key = begin(0)
    assert "resumed=yes" in visit(59, "-sess_in", first)
    second, _ = begin(59)
    # This client's clock is not moved, so that it still offers the ticket.
    rig.write("later", "+61m").replace(clock)
    assert "resumed=no" in s_client(https, proxy, version, "-sess_in", first)
    assert "resumed=yes" in visit(118, "-sess_in", second)
    assert begin(118)[1] != first_key


@contextlib.contextmanager
def interactive_s_client(rig, https, proxy, *arguments):
    log = rig.log("s_client.log")
    with open(log.path, "wb") as output, subprocess.Popen(
            s_client_command(https, proxy, "-state", *arguments), stdin=subprocess.PIPE,
            stdout=output, stderr=output, bufsize=0) as process:
        try:
            log.expect("Verify return code: 0")
            yield process, log
        finally:
            process.kill()


def test_renegotiation_is_refused(rig, https):
    with interactive_s_client(rig, https, https.serve(), "-tls1_2") as (process, log):
        process.stdin.write(b"R\n")
        process.wait(PATIENCE)
    assert "RENEGOTIATING" in log.text()
    assert log.text().count("read server hello") == 1


@pytest.mark.parametrize("command", [b"k\n", b"K\n"], ids=["one way", "both ways"])
def test_connection_goes_on_after_a_key_update(rig, https, command):
    with interactive_s_client(rig, https, https.serve(), "-tls1_3") as (process, log):
        process.stdin.write(command)
        log.expect("KEYUPDATE")
        process.stdin.write(REQUEST.encode())
        assert process.wait(PATIENCE) == 0
    assert "HTTP/1.1 200" in log.text()
    assert ("read server key update" in log.text()) == (command == b"K\n")


def echo_one_websocket_message(peer):
    key = peer.message["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
    accept = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
    peer.send("HTTP/1.1 101 Switching Protocols", "Connection: Upgrade", "Upgrade: websocket",
              f"Sec-WebSocket-Accept: {accept}")
    length, mask = peer.read(2)[1] & 0x7f, peer.read(4)
    text = bytes(byte ^ mask[place % 4] for place, byte in enumerate(peer.read(length)))
    peer.write(bytes([0x81, length]) + text).drain()


def test_chromium_uses_http2_a_websocket_and_x25519mlkem768(rig, https, app):
    reports = queue.Queue()

    def collect(peer):
        reports.put(peer.rest().body)
        peer.respond()

    identity, network_log = https.issue(NAME), rig.log("network.json")
    public_key = identity.parsed.public_key().public_bytes(
        Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    pin = base64.b64encode(hashlib.sha256(public_key).digest()).decode()
    rig.write("page.html", PAGE)
    proxy = https.serve(tls=identity.files, access_log={"format": "$uri $server_protocol"}, routes=[
        {"exact": "/", "respond": {"file": "page.html", "content_type": "text/html"}},
        {"exact": "/echo", "proxy": app.address},
        {"exact": "/ws", "proxy": rig.app(echo_one_websocket_message).address},
        {"exact": "/report", "proxy": rig.app(collect).address},
    ])
    browser = subprocess.Popen([
        "chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
        "--disable-background-networking", "--disable-component-update", "--disable-sync",
        "--no-proxy-server", f"--host-resolver-rules=MAP {NAME} 127.0.0.1, MAP * ~NOTFOUND",
        f"--ignore-certificate-errors-spki-list={pin}", f"--log-net-log={network_log.path}",
        f"--user-data-dir={rig.folder}/browser", *(["--no-sandbox"] if os.geteuid() == 0 else []),
        f"https://{NAME}:{proxy.port}/",
    ], env={**os.environ, "HOME": str(rig.folder), "TMPDIR": str(rig.folder)},
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True)
    output = rig.background(browser.communicate)
    try:
        assert reports.get(timeout=60) == b"h2 fetched echoed"
        assert int(network_log.expect(r'"key_exchange_group":(\d+)')[1]) == X25519MLKEM768
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(browser.pid, signal.SIGKILL)
        print(output.result()[0].decode(errors="replace"))
    assert proxy.stdout.expect(r"^/ws (\S+)")[1].startswith("HTTP/2")
