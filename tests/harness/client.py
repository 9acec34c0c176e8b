"""A client that speaks in messages. Each version of HTTP is to offer these same methods."""

from .data import chunked

HOST = "shop.test"


class Http1Client:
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

    def fetch(self, method, target, *fields, **more):
        return self.send(method, target, *fields, **more).response()

    def get(self, target, *fields, **more):
        return self.fetch("GET", target, *fields, **more)
