"""curl, the websockets library and Chromium work through the proxy."""

import asyncio
import contextlib
import os
import queue
import signal
import subprocess

import pytest
import websockets

from harness import KiB, MiB, download, payload

PAGE = b"""<!doctype html>
<title>Through the proxy</title>
<script type="module">
const fetched = await (await fetch("/echo", {method: "POST", body: "fetched"})).text();
const socket = new WebSocket(`ws://${location.host}/ws`);
socket.onopen = () => socket.send("echoed");
socket.onmessage = ({data}) => fetch("/report", {method: "POST", body: `${fetched} ${data}`});
</script>
"""


def curl(*arguments, **options):
    return subprocess.run(["curl", "--disable", "--silent", "--noproxy", "*", "--max-time", "60",
                           *arguments], capture_output=True, **options)


@pytest.fixture
def websocket_echo(rig):
    """The address of a WebSocket server that sends each message back."""
    async def echo(connection):
        with contextlib.suppress(websockets.ConnectionClosed):
            async for message in connection:
                await connection.send(message)

    async def serve():
        async with websockets.serve(echo, "127.0.0.1", port, max_size=None):
            done = asyncio.Event()
            started.put((asyncio.get_running_loop(), done))
            await done.wait()

    port, started = rig.port(), queue.Queue()
    serving = rig.background(asyncio.run, serve())
    loop, done = started.get(timeout=60)
    yield f"127.0.0.1:{port}"
    loop.call_soon_threadsafe(done.set)
    serving.result()


@pytest.mark.parametrize("version", ["--http1.0", "--http1.1", "--http2"])
@pytest.mark.parametrize("framing", ["length", "chunked", "close"])
def test_curl_downloads(rig, app, version, framing):
    result = curl(version, rig.serve(app).url + download(MiB, framing))
    assert (result.returncode, result.stdout) == (0, payload(MiB))


@pytest.mark.parametrize("how", [["--data-binary", "@-"], ["--upload-file", "-"]])
def test_curl_uploads_after_100_continue(rig, how):
    def answer(peer):
        assert peer.message["Expect"] == "100-continue"
        peer.send("HTTP/1.1 100 Continue").respond(body=peer.rest().body)

    proxy = rig.serve(rig.app(answer))
    result = curl(*how, "--expect100-timeout", "100", f"{proxy.url}/a", input=payload(3 * MiB))
    assert (result.returncode, result.stdout) == (0, payload(3 * MiB))


def test_curl_follows_a_redirect_on_one_connection(rig):
    proxy = rig.serve(routes=[{"exact": "/old", "redirect": "/new"},
                              {"exact": "/new", "respond": {"body": "here"}}])
    result = curl("--location", "--write-out", " %{num_connects}", f"{proxy.url}/old")
    assert result.stdout == b"here 1"


def test_curl_notices_a_truncated_response(rig):
    def answer(peer):
        peer.send("HTTP/1.1 200 OK", "Transfer-Encoding: chunked").write_chunk(b"part").close()

    result = curl(rig.serve(rig.app(answer)).url)
    assert (result.returncode, result.stdout) == (18, b"part")


def test_websockets_library_exchanges_messages_and_closes_cleanly(rig, websocket_echo):
    proxy = rig.serve(upstream={"servers": websocket_echo})

    async def talk():
        async with websockets.connect(f"ws://{proxy.address}/", max_size=None) as connection:
            for message in ["héllo", b"", payload(70 * KiB), payload(2 * MiB)]:
                await connection.send(message)
                assert await connection.recv() == message
            await (await connection.ping())
        return connection.close_code

    assert asyncio.run(asyncio.wait_for(talk(), 60)) == 1000


def test_chromium_loads_a_page_that_fetches_and_opens_a_websocket(rig, app, websocket_echo):
    reports = queue.Queue()

    def collect(peer):
        reports.put(peer.rest().body)
        peer.respond()

    rig.write("page.html", PAGE)
    proxy = rig.serve(routes=[
        {"exact": "/", "respond": {"file": "page.html", "content_type": "text/html"}},
        {"exact": "/echo", "proxy": app.address},
        {"exact": "/ws", "proxy": websocket_echo},
        {"exact": "/report", "proxy": rig.app(collect).address},
    ])
    browser = subprocess.Popen([
        "chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
        "--disable-background-networking", "--disable-component-update", "--disable-sync",
        "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        f"--user-data-dir={rig.folder}/browser", *(["--no-sandbox"] if os.geteuid() == 0 else []),
        proxy.url,
    ], env={**os.environ, "HOME": str(rig.folder), "TMPDIR": str(rig.folder)},
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True)
    output = rig.background(browser.communicate)
    try:
        assert reports.get(timeout=60) == b"fetched echoed"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(browser.pid, signal.SIGKILL)
        print(output.result()[0].decode(errors="replace"))
