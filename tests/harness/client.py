"""Clients that speak in messages, with the same methods for each version of HTTP."""

from .data import chunked

HOST = "shop.test"


class Client:
    def fetch(self, method, target, *fields, **more):
        return self.send(method, target, *fields, **more).response()

    def get(self, target, *fields, **more):
        return self.fetch("GET", target, *fields, **more)


class Http1Client(Client):
    def __init__(self, peer):
        self._peer = peer
        self._method = "GET"
        self._chunked = False

    def send(self, method, target, *fields, host=HOST, body=None):
        """Sends a whole request."""
        length = [] if body is None else [f"Content-Length: {len(body)}"]
        self._method = method
        self._peer.send(f"{method} {target} HTTP/1.1", f"Host: {host}", *fields, *length,
                        body=body or b"")
        return self

    def begin(self, method, target, *fields, length=None):
        """Sends the head of a request whose body, of any length by default, is to follow."""
        self._chunked = length is None
        framing = "Transfer-Encoding: chunked" if self._chunked else f"Content-Length: {length}"
        return self.send(method, target, *fields, framing)

    def write(self, data):
        if self._chunked:
            self._peer.write_chunk(data)
        else:
            self._peer.write(data)
        return self

    def fill(self):
        """Writes a body of known length until it is held up. Returns the bytes written."""
        assert not self._chunked
        return self._peer.fill()

    def end(self, *trailers):
        if self._chunked:
            self._peer.write(chunked(trailers=trailers))
        return self

    def abort(self):
        self._peer.reset()

    def head(self):
        """Reads the next response head, be it a 1xx."""
        return self._peer.head(self._method)

    def read_body(self, count):
        return self._peer.read_body(count)

    def stream_body(self):
        return self._peer.stream_body()

    def rest(self):
        return self._peer.rest()

    def response(self):
        return self._peer.response(self._method)

    def silent(self, seconds=0.2):
        return self._peer.silent(seconds)


class Http2Client(Client):
    """Each request opens a stream, to which the other methods then apply."""

    def __init__(self, connection, scheme="http"):
        self.connection = connection
        self.stream = None
        self._scheme = scheme

    def beside(self):
        """Another client on the same connection."""
        return Http2Client(self.connection, self._scheme)

    def pseudo(self, method, target, host=HOST):
        return [(":method", method), (":scheme", self._scheme), (":authority", host),
                (":path", target)]

    def open(self, *fields, end=False):
        """Opens a stream with just these fields."""
        self.stream = self.connection.open(*fields, end=end)
        return self

    def send(self, method, target, *fields, host=HOST, body=None):
        length = [] if body is None else [f"Content-Length: {len(body)}"]
        self.open(*self.pseudo(method, target, host), *fields, *length, end=not body)
        self.stream.write(body or b"", end=True)
        return self

    def begin(self, method, target, *fields, length=None):
        framing = [] if length is None else [f"Content-Length: {length}"]
        return self.open(*self.pseudo(method, target), *fields, *framing)

    def write(self, data):
        self.stream.write(data)
        return self

    def fill(self):
        return self.stream.fill()

    def end(self, *trailers):
        self.stream.end(*trailers)
        return self

    def abort(self):
        self.connection.reset()

    def head(self):
        return self.stream.head()

    def read_body(self, count):
        return self.stream.read_body(count)

    def stream_body(self):
        return self.stream.stream_body()

    def rest(self):
        return self.stream.rest()

    def response(self):
        return self.stream.response()

    def silent(self, seconds=0.2):
        return self.stream.silent(seconds)
