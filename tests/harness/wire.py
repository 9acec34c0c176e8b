"""One end of a connection, which writes anything and reads only well-formed HTTP/1."""

import contextlib
import dataclasses
import fcntl
import re
import select
import socket
import struct
import termios

from .data import KiB, MiB, chunk, endless
from .waiting import PATIENCE, wait_until

TOKEN = r"[-!#$%&'*+.^_`|~0-9A-Za-z]+"
TEXT = r"[\t\x20-\x7e\x80-\xff]*"
REQUEST_LINE = re.compile(rf"{TOKEN} [\x21-\x7e\x80-\xff]+ HTTP/1\.1")
STATUS_LINE = re.compile(rf"HTTP/1\.[01] [1-9]\d\d {TEXT}")
FIELD_LINE = re.compile(rf"{TOKEN}:{TEXT}")


class Truncated(Exception):
    """The connection ended where more was due."""


def head(*lines):
    return "\r\n".join([*lines, "", ""]).encode("latin-1")


def endpoint(address):
    """Turns `HOST:PORT`, `[IPv6]:PORT` or `unix:PATH` into a family and a socket address."""
    if address.startswith("unix:"):
        return socket.AF_UNIX, address.removeprefix("unix:")
    host, _, port = address.rpartition(":")
    return socket.AF_INET6 if ":" in host else socket.AF_INET, (host.strip("[]"), int(port))


@dataclasses.dataclass
class Message:
    """A request or a response. Fields and trailers are lines, exactly as they came."""

    line: str
    fields: list
    body: bytes = dataclasses.field(default=b"", repr=False)
    trailers: list = dataclasses.field(default_factory=list)

    @property
    def method(self):
        return self.line.split(" ")[0]

    @property
    def target(self):
        return self.line.split(" ")[1]

    @property
    def status(self):
        return int(self.line.split(" ")[1])

    @property
    def text(self):
        return self.body.decode()

    def values(self, name):
        parts = (field.partition(":") for field in self.fields)
        return [value.strip(" \t") for key, _, value in parts if key.lower() == name.lower()]

    def __getitem__(self, name):
        """The value of a field that may come only once, or None."""
        values = self.values(name)
        assert len(values) <= 1, f"{name} is repeated"
        return values[0] if values else None

    def __contains__(self, name):
        return bool(self.values(name))


class Peer:
    def __init__(self, sock):
        self.socket = sock
        self.message = None  # the one whose head was read last
        self._input = bytearray()
        self._body = iter(())
        self._decoded = bytearray()
        sock.settimeout(PATIENCE)
        if sock.family != socket.AF_UNIX:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    @classmethod
    def connect(cls, address, source=None, receive_buffer=None):
        family, target = endpoint(address)
        peer = cls(socket.socket(family))
        if source:
            peer.socket.bind((source, 0))
        if receive_buffer:
            peer.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        peer.socket.connect(target)
        return peer

    # Writing

    def write(self, *pieces):
        for piece in pieces:
            rest = memoryview(piece)
            while rest:
                rest = rest[self.socket.send(rest):]
        return self

    def write_apart(self, pieces):
        """Lets the proxy read each piece before the next. Only a Unix socket can tell."""
        assert self.socket.family == socket.AF_UNIX
        for piece in pieces:
            wait_until(self._all_read, "the proxy to read", pause=0.00005)
            self.write(piece)
        return self

    def _all_read(self):
        return fcntl.ioctl(self.socket, termios.TIOCOUTQ, bytes(4)) == bytes(4)

    def write_chunk(self, data):
        return self.write(chunk(data))

    def send(self, *lines, body=b""):
        """Writes a head, and any bytes after it, at once."""
        return self.write(head(*lines) + body)

    def respond(self, status=200, *fields, body=b""):
        length = f"Content-Length: {len(body)}"
        return self.send(f"HTTP/1.1 {status} Status", *fields, length, body=body)

    def fill(self, pieces=None):
        """Writes until the other side takes no more, and returns how many bytes it took."""
        total = 0
        for piece in pieces or endless(256 * MiB):
            rest = memoryview(piece)
            while rest:
                if not self._ready(select.POLLOUT, 0.3):
                    return total
                count = self.socket.send(rest)
                rest, total = rest[count:], total + count
        raise AssertionError(f"no back-pressure after {total} bytes")

    def half_close(self):
        self.socket.shutdown(socket.SHUT_WR)
        return self

    def close(self):
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)  # wakes a thread that waits on the socket
        self.socket.close()

    def reset(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.socket.close()

    # Reading bytes

    def _ready(self, event, seconds):
        poller = select.poll()
        poller.register(self.socket, event)
        return bool(poller.poll(seconds * 1000))

    def _receive(self):
        try:
            data = self.socket.recv(256 * KiB)
        except ConnectionResetError as error:
            raise Truncated("reset") from error
        if not data:
            raise Truncated("closed")
        return data

    def _take(self, most):
        data = self._input or self._receive()
        self._input = bytearray(data[most:])
        return bytes(data[:most])

    def _pieces(self, count):
        while count:
            piece = self._take(count)
            count -= len(piece)
            yield piece

    def _line(self):
        while (end := self._input.find(b"\n")) < 0:
            self._input += self._receive()
        line = self._input[:end + 1].decode("latin-1")
        del self._input[:end + 1]
        assert line.endswith("\r\n")
        return line[:-2]

    def read(self, count):
        return b"".join(self._pieces(count))

    def drain(self):
        """Reads to the end. Returns the bytes, and "closed" or "reset"."""
        data = bytearray()
        try:
            while True:
                data += self._take(MiB)
        except Truncated as end:
            return bytes(data), str(end)

    def closes(self):
        """Waits for the end, and tells whether it was orderly and had no byte before it."""
        return self.drain() == (b"", "closed")

    def ends(self):
        """Like closes(), but a reset will do."""
        return self.drain()[0] == b""

    def silent(self, seconds=0.2):
        """Tells whether neither a byte nor the end arrives for a while."""
        return not self._input and not self._ready(select.POLLIN, seconds)

    def hangs_up(self, seconds=PATIENCE):
        """Tells whether the other end of a Unix socket closes, beyond a half-close, in time."""
        return self._ready(select.POLLHUP, seconds)

    # Reading messages

    def _fields(self):
        fields = list(iter(self._line, ""))
        assert [field for field in fields if not FIELD_LINE.fullmatch(field)] == []
        return fields

    def _chunks(self, message):
        while True:
            size = self._line()
            assert re.fullmatch(r"[0-9a-fA-F]+", size)
            if int(size, 16) == 0:
                break
            yield from self._pieces(int(size, 16))
            assert self._line() == ""
        message.trailers = self._fields()

    def _until_closed(self):
        try:
            while True:
                yield self._take(MiB)
        except Truncated as end:
            if str(end) == "reset":
                raise

    def head(self, answers="GET"):
        """Reads the head of a request, or of a response to the method `answers`."""
        line = self._line()
        is_response = bool(STATUS_LINE.fullmatch(line))
        assert is_response or REQUEST_LINE.fullmatch(line)
        message = self.message = Message(line, self._fields())
        length, coding = message["Content-Length"], message["Transfer-Encoding"]
        assert length is None or coding is None
        assert is_response or message["Host"] is not None
        if is_response and (answers == "HEAD" or message.status in (*range(200), 204, 304)):
            self._body = iter(())
        elif coding is not None:
            assert coding.lower() == "chunked"
            self._body = self._chunks(message)
        elif length is not None:
            assert length.isdigit()
            self._body = self._pieces(int(length))
        else:
            self._body = self._until_closed() if is_response else iter(())
        return message

    def read_body(self, count):
        """Reads the next `count` bytes of the body, whatever its framing."""
        while len(self._decoded) < count:
            piece = next(self._body, None)
            assert piece is not None, "the body ended early"
            self._decoded += piece
        data = bytes(self._decoded[:count])
        del self._decoded[:count]
        return data

    def stream_body(self):
        """Yields the rest of the body as it comes."""
        if self._decoded:
            yield self.read_body(len(self._decoded))
        yield from self._body

    def rest(self):
        """Returns the message, with what was still unread as its body."""
        self.message.body = b"".join(self.stream_body())
        return self.message

    def request(self):
        assert REQUEST_LINE.fullmatch(self.head().line)
        return self.rest()

    def response(self, answers="GET"):
        assert STATUS_LINE.fullmatch(self.head(answers).line)
        return self.rest()

    def expect(self, line):
        """Reads a whole request, which must begin with `line`."""
        assert self.request().line == line
        return self
