"""Backends: one that the test plays by hand, and one that answers by itself."""

import contextlib
import select
import socket
import threading

from .data import KiB, framed, payload
from .waiting import PATIENCE
from .wire import Peer, Truncated, endpoint


class Origin:
    def __init__(self, address, backlog=1024, receive_buffer=None):
        family, target = endpoint(address)
        self.address = address
        self.peers = []
        self._listener = socket.socket(family)
        if receive_buffer:
            self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        self._listener.bind(target)
        self._listener.listen(backlog)
        self._listener.settimeout(PATIENCE)

    def accept(self):
        peer = Peer(self._listener.accept()[0])
        self.peers.append(peer)
        return peer

    def undisturbed(self, seconds=0.1):
        """Tells whether no new connection arrives for a while."""
        return not self._called(seconds)

    def _called(self, seconds):
        poller = select.poll()
        poller.register(self._listener, select.POLLIN)
        return bool(poller.poll(seconds * 1000))

    def close(self):
        self._listener.close()
        for peer in self.peers:
            peer.close()


class BlackHole(Origin):
    """Its queue is full, so connecting to it hangs."""

    def __init__(self, address):
        super().__init__(address, backlog=0)
        self.peers.append(Peer.connect(address))
        assert self._called(PATIENCE)


def download(size, framing="length"):
    """The target for which an App sends `payload(size)`."""
    return f"/download/{framing}/{size}"


class App(Origin):
    """Serves each connection on a thread, and keeps the whole requests in `requests`.

    It answers a download() target with its payload, and any other with the request's own body and
    with its address in X-Origin. A `handler(peer)` replaces that, from after the request's head.
    """

    def __init__(self, address, handler=None):
        super().__init__(address)
        self.requests = []
        self._handler = handler or self._answer
        self._threads = []
        self._listener.settimeout(None)
        self._acceptor = threading.Thread(target=self._accept_all, daemon=True)
        self._acceptor.start()

    def _accept_all(self):
        with contextlib.suppress(OSError):
            while True:
                thread = threading.Thread(target=self._serve, args=[self.accept()], daemon=True)
                self._threads.append(thread)
                thread.start()

    def _serve(self, peer):
        with contextlib.suppress(Truncated, OSError), contextlib.closing(peer):
            peer.socket.settimeout(None)
            while True:
                peer.head()
                self._handler(peer)

    def _answer(self, peer):
        request = peer.rest()
        self.requests.append(request)
        framing, body = "length", request.body
        if request.target.startswith("/download/"):
            framing, size = request.target.split("/")[2:]
            body = payload(int(size))
        field, data = framed(body, framing)
        data = b"" if request.method == "HEAD" else data
        peer.send("HTTP/1.1 200 OK", f"X-Origin: {self.address}", field, body=data[:256 * KiB])
        peer.write(memoryview(data)[256 * KiB:])
        if framing == "close":
            peer.close()

    def close(self):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join(PATIENCE)
        super().close()
        for thread in self._threads:
            thread.join(PATIENCE)
