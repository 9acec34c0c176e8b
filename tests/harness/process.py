"""A running ringway, seen from outside."""

import os
import re
import signal
import subprocess
from pathlib import Path

from .client import HOST, Http1Client, Http2Client
from .http2 import Http2Connection
from .waiting import PATIENCE, wait_until
from .wire import Peer

BUILD = Path(os.environ.get("RINGWAY_BUILD", Path(__file__).parents[2] / "build")).resolve()
BINARY = BUILD / "ringway"
SANITIZED = "sanitize" in BUILD.name


def assert_no_sanitizer_report(stderr):
    assert not re.search(r"Sanitizer|runtime error:", stderr), stderr


class Log:
    def __init__(self, path):
        self.path = path

    def text(self):
        return self.path.read_text("latin-1") if self.path.exists() else ""

    def lines(self, at_least=0):
        """Waits until there are enough whole lines, and returns all."""
        wait_until(lambda: self.text().count("\n") >= at_least, f"{at_least} lines of log")
        return self.text().split("\n")[:-1]

    def expect(self, pattern):
        """Waits for a line with a match, and returns the match."""
        return wait_until(lambda: re.search(pattern, self.text(), re.M), f"{pattern!r} in the log")


class Proxy:
    def __init__(self, command, address, folder, env=None, stdout=None):
        self.address = address
        self.stdout = Log(folder / "stdout")
        self.stderr = Log(folder / "stderr")
        self.peers = []
        self.version = "http1"  # what client() and get() speak
        self._expected_status = 0
        with open(self.stdout.path, "ab") as out, open(self.stderr.path, "ab") as err:
            self.process = subprocess.Popen(
                command, cwd=folder, env={**os.environ, **(env or {})},
                stdin=subprocess.DEVNULL, stdout=stdout or out, stderr=err)

    @property
    def port(self):
        return int(self.address.rpartition(":")[2])

    @property
    def url(self):
        return f"http://{self.address}"

    def starts(self, log=None):
        """Waits for the `ready` line, or else for a failed start's exit."""
        def ready():
            return re.search(r"\bready\b", (log or self.stderr).text())

        wait_until(lambda: ready() or self.process.poll() is not None, "the proxy to start")
        if not ready():
            self._expected_status = 1
        return bool(ready())

    def connect(self, address=None, **options):
        """Opens a raw connection."""
        peer = Peer.connect(address or self.address, **options)
        self.peers.append(peer)
        return peer

    def accepts(self, address=None):
        try:
            self.connect(address).close()
        except (ConnectionError, FileNotFoundError):
            return False
        return True

    def client(self, address=None, **options):
        if self.version == "http2":
            return self.http2(address, **options)
        return Http1Client(self.connect(address, **options))

    def http2(self, address=None, tls=None, name=HOST, source=None, receive_buffer=None,
              **settings):
        """An HTTP/2 client: by ALPN if there is a `tls` context, or else by prior knowledge."""
        sock = Peer.connect(address or self.address, source, receive_buffer).socket
        if tls:
            sock = tls.wrap_socket(sock, server_hostname=name)
            assert sock.selected_alpn_protocol() == "h2"
        connection = Http2Connection(sock, **settings)
        self.peers.append(connection)
        connection.wait(lambda: connection.settings or connection.ending, "SETTINGS")
        return Http2Client(connection, "https" if tls else "http")

    def get(self, target, *fields, **more):
        return self.client().get(target, *fields, **more)

    def memory(self, figure="VmRSS"):
        """Resident bytes; "VmHWM" gives their peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{figure}:\s+(\d+)", status)[1]) * 1024

    def sockets(self, *selection):
        """The columns that `ss` shows for each TCP socket on the proxy's port."""
        command = ["ss", "--no-header", "--tcp", "--numeric", *selection, f"sport = :{self.port}"]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return [line.split() for line in output.splitlines()]

    def queued(self):
        """How many connections wait to be accepted."""
        return sum(int(row[1]) for row in self.sockets("--listening"))

    def signal(self, number=signal.SIGTERM):
        self.process.send_signal(number)

    def wait(self):
        return self.process.wait(PATIENCE)

    def hang_up(self):
        for peer in self.peers:
            peer.close()

    def stop(self):
        """Requires a clean exit on SIGTERM."""
        self.signal()
        try:
            self.wait()
        finally:
            self.process.kill()
            self.process.wait()
        assert_no_sanitizer_report(self.stderr.text())
        assert self.process.returncode == self._expected_status
