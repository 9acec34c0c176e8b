"""Backends: one that the test plays by hand, and one that answers by itself."""

import contextlib
import queue
import select
import socket
import threading

from .data import KiB, chunked, framed, payload
from .http2 import Http2Connection
from .waiting import PATIENCE
from .wire import Peer, Truncated, endpoint


class Responder:
    """The backend's end of an HTTP/1 exchange, with the methods of an HTTP/2 Stream."""

    def __init__(self, peer):
        self.peer = peer
        self.head, self.read_body, self.rest = peer.head, peer.read_body, peer.rest
        self.respond, self.fill, self.abort = peer.respond, peer.fill, peer.close
        self._chunked = False

    @property
    def message(self):
        return self.peer.message

    def inform(self, status, *fields):
        self.peer.send(f"HTTP/1.1 {status} Status", *fields)
        return self

    respond_without_body = inform

    def begin(self, status=200, *fields, length=None):
        self._chunked = length is None
        framing = "Transfer-Encoding: chunked" if self._chunked else f"Content-Length: {length}"
        return self.inform(status, *fields, framing)

    def write(self, data):
        (self.peer.write_chunk if self._chunked else self.peer.write)(data)
        return self

    def end(self, *trailers):
        if self._chunked:
            self.peer.write(chunked(trailers=trailers))
        return self


class Origin:
    def __init__(self, address, backlog=1024, receive_buffer=None, tls=None):
        family, target = endpoint(address)
        self.address = address
        self.peers = []
        self._tls = tls
        self._listener = socket.socket(family)
        if receive_buffer:
            self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        self._listener.bind(target)
        self._listener.listen(backlog)
        self._listener.settimeout(PATIENCE)

    def accept(self):
        peer = Peer(self._listener.accept()[0])
        if self._tls:
            peer = Peer(self._tls.wrap_socket(peer.socket, server_side=True))
        self.peers.append(peer)
        return peer

    def responder(self):
        return Responder(self.accept())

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

    def __init__(self, address, handler=None, **options):
        super().__init__(address, **options)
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


class Http2Origin(Origin):
    """Takes connections by itself, and hands their streams to the test.

    Keywords but `tls` go to each Http2Connection.
    """

    def __init__(self, address, tls=None, **settings):
        super().__init__(address, tls=tls)
        self.connections = []
        self._settings = settings
        self._streams = queue.Queue()
        self._listener.settimeout(None)
        self._acceptor = threading.Thread(target=self._accept_all, daemon=True)
        self._acceptor.start()

    def _accept_all(self):
        with contextlib.suppress(OSError):
            while True:
                sock = super().accept().socket
                with contextlib.suppress(OSError):
                    self.connections.append(Http2Connection(sock, self._take, **self._settings))

    def _take(self, stream):
        self._streams.put(stream)

    def accept(self):
        """The next stream, on any connection."""
        with contextlib.suppress(queue.Empty):
            return self._streams.get(timeout=PATIENCE)
        raise AssertionError("gave up waiting for a stream")

    def undisturbed(self, seconds=0.1):
        """Tells whether no new stream arrives for a while."""
        with contextlib.suppress(queue.Empty):
            return not self._streams.get(timeout=seconds)
        return True

    def close(self):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join(PATIENCE)
        for connection in self.connections:
            connection.close()
        super().close()


class Http2App(Http2Origin):
    """Answers as an App does, each stream on a thread, or else with `handler(stream)`."""

    def __init__(self, address, handler=None, **options):
        self.requests = []
        self._handler = handler or self._answer
        super().__init__(address, **options)

    def _take(self, stream):
        threading.Thread(target=self._serve, args=[stream], daemon=True).start()

    def _serve(self, stream):
        with contextlib.suppress(Truncated, OSError):
            stream.head()
            self._handler(stream)

    def _answer(self, stream):
        request = stream.rest()
        self.requests.append(request)
        framing, body = "length", request.body
        if request.target.startswith("/download/"):
            framing, size = request.target.split("/")[2:]
            body = payload(int(size))
        stream.begin(200, f"X-Origin: {self.address}",
                     length=len(body) if framing == "length" else None)
        if body and request.method != "HEAD":
            stream.write(body, end=True)
        else:
            stream.end()
