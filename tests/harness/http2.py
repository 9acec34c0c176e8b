"""One end of an HTTP/2 connection, which writes any frame and accepts only well-formed ones."""

import collections
import contextlib
import dataclasses
import re
import select
import socket
import ssl
import struct
import threading

import hpack

from .data import KiB, MiB, endless
from .waiting import PATIENCE
from .wire import FIELD_LINE, Message, Truncated

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
(DATA, HEADERS, PRIORITY, RST_STREAM, SETTINGS, PUSH_PROMISE, PING, GOAWAY, WINDOW_UPDATE,
 CONTINUATION) = range(10)
END_STREAM, ACK, END_HEADERS = 1, 1, 4
ERRORS = ["NO_ERROR", "PROTOCOL_ERROR", "INTERNAL_ERROR", "FLOW_CONTROL_ERROR", "SETTINGS_TIMEOUT",
          "STREAM_CLOSED", "FRAME_SIZE_ERROR", "REFUSED_STREAM", "CANCEL", "COMPRESSION_ERROR",
          "CONNECT_ERROR", "ENHANCE_YOUR_CALM", "INADEQUATE_SECURITY", "HTTP_1_1_REQUIRED"]
SETTING_NAMES = {1: "table_size", 2: "push", 3: "max_streams", 4: "window", 5: "max_frame",
                 6: "max_fields", 8: "extended_connect"}
CONNECTION_SPECIFIC = {"connection", "keep-alive", "proxy-connection", "transfer-encoding",
                       "upgrade"}
FIRST_WINDOW = 65535
MAX_FRAME = 16 * KiB


def frame(kind, flags=0, stream=0, payload=b""):
    return len(payload).to_bytes(3, "big") + struct.pack("!BBI", kind, flags, stream) + payload


def settings_frame(**values):
    numbers = {name: number for number, name in SETTING_NAMES.items()}
    return frame(SETTINGS, payload=b"".join(
        struct.pack("!HI", numbers[name], value) for name, value in values.items()))


def reset_frame(stream, error):
    return frame(RST_STREAM, 0, stream, struct.pack("!I", ERRORS.index(error)))


def header_frames(stream, block, end, continuations=0):
    """Carries `block` in as few frames as it takes, or with that many CONTINUATION frames."""
    count = max(continuations + 1, -(-len(block) // MAX_FRAME))
    return b"".join(
        frame(CONTINUATION if index else HEADERS,
              (END_STREAM if end and not index else 0) | (END_HEADERS if index == count - 1 else 0),
              stream, block[len(block) * index // count:len(block) * (index + 1) // count])
        for index in range(count))


def pairs(fields):
    """Turns lines such as "Name: value" into pairs. A pair stays exactly as it is."""
    def split(line):
        name, _, value = line.partition(":")
        return name.lower(), value.strip(" \t")

    return [split(field) if isinstance(field, str) else field for field in fields]


@dataclasses.dataclass
class Http2Message(Message):
    pseudo: dict = dataclasses.field(default_factory=dict)
    is_whole: bool = False  # its HEADERS frame had END_STREAM

    @classmethod
    def parse(cls, headers, is_whole):
        pseudo = {name: value for name, value in headers if name.startswith(":")}
        fields = [f"{name}: {value}" for name, value in headers[len(pseudo):]]
        assert [field for field in fields if not FIELD_LINE.fullmatch(field)] == []
        for name, value in headers:
            assert not re.search("[A-Z]", name) and name not in CONNECTION_SPECIFIC, name
            assert value == value.strip(" \t") and (name != "te" or value == "trailers"), name
        line = (f"HTTP/2 {pseudo[':status']}" if ":status" in pseudo
                else f"{pseudo.get(':method')} {pseudo.get(':path')} HTTP/2")
        return cls(line, fields, pseudo=pseudo, is_whole=is_whole)


class Stream:
    """Reads like a Peer. Its window opens only as the test reads the body."""

    def __init__(self, connection, number):
        self.connection = connection
        self.number = number
        self.message = None  # the one whose head was read last
        self.ended = False  # the other side sent END_STREAM
        self.error = None  # the code of the other side's RST_STREAM
        self.received = 0  # bytes of DATA, read or not
        self.input = collections.deque()
        self.granted = 0  # by our WINDOW_UPDATE frames
        self.credit = 0  # the other side's WINDOW_UPDATE frames, less what was sent
        self._taken = 0
        self._end_sent = False

    # Writing

    def headers(self, *fields, end=False):
        self._end_sent |= end
        with self.connection.writing:
            self.connection.write(header_frames(self.number, self.connection.encode(fields), end))
        return self

    def begin(self, status=200, *fields, length=None):
        """Sends the head of a response whose body is to follow."""
        framing = [] if length is None else [f"Content-Length: {length}"]
        return self.headers((":status", str(status)), *fields, *framing)

    def inform(self, status, *fields):
        return self.begin(status, *fields)

    def respond_without_body(self, status, *fields):
        return self.headers((":status", str(status)), *fields, end=True)

    def respond(self, status=200, *fields, body=b""):
        if not body:
            return self.respond_without_body(status, *fields)
        return self.begin(status, *fields, length=len(body)).write(body, end=True)

    def _room(self):
        return min(self.connection.settings.get("window", FIRST_WINDOW) + self.credit,
                   self.connection.credit)

    def _write_some(self, data, end, seconds):
        """Writes what the windows allow, and returns the count: 0 if they stay shut."""
        link = self.connection
        with link.changed:
            link.changed.wait_for(lambda: self._room() > 0 or self._broken(), seconds)
            if self._broken():
                raise BrokenPipeError(self._broken())
            count = max(0, min(len(data), self._room()))
            self.credit -= count
            link.credit -= count
        part = data[:count]
        link.write(b"".join(
            frame(DATA, END_STREAM if end and start + MAX_FRAME >= len(data) and count == len(data)
                  else 0, self.number, part[start:start + MAX_FRAME])
            for start in range(0, count, MAX_FRAME)))
        return count

    def write(self, data, end=False):
        rest = memoryview(data)
        while rest:
            count = self._write_some(rest, end, PATIENCE)
            assert count, "gave up waiting for a window"
            rest = rest[count:]
        self._end_sent |= end
        return self

    def fill(self):
        """Writes until the other side takes no more, and returns how many bytes it took."""
        total = 0
        for rest in endless(256 * MiB):
            while rest:
                if not (count := self._write_some(rest, False, 0.3)):
                    return total
                rest, total = rest[count:], total + count
        raise AssertionError(f"no back-pressure after {total} bytes")

    def end(self, *trailers):
        if trailers:
            self.headers(*trailers, end=True)
        elif not self._end_sent and not self.error:
            self.connection.write(frame(DATA, END_STREAM, self.number))
        self._end_sent = True
        return self

    def reset(self, error="CANCEL"):
        self.connection.write(reset_frame(self.number, error))
        return self

    def abort(self):
        self.reset("INTERNAL_ERROR")

    def grant(self, count):
        self.granted += count
        self.connection.write(frame(WINDOW_UPDATE, 0, self.number, struct.pack("!I", count)))

    # Reading

    def _broken(self):
        return self.error or self.connection.ending

    def _next(self):
        """A Message, bytes, or None after END_STREAM."""
        self.connection.wait(lambda: self.input or self.ended or self._broken(), "the stream")
        if not self.input and not self.ended:
            raise Truncated(self._broken())
        return self.input.popleft() if self.input else None

    def _take(self, most):
        item = self._next()
        if isinstance(item, Message):
            assert item.is_whole and not item.pseudo, "trailers are malformed"
            self.message.trailers = item.fields
        if not isinstance(item, bytes):
            return b""
        if len(item) > most:
            self.input.appendleft(item[most:])
        count = min(len(item), most)
        self._taken += count
        with contextlib.suppress(OSError):
            self.connection.consume(count)
            if 0 < self.connection.window <= 2 * (self._taken - self.granted) and not self.ended:
                self.grant(self._taken - self.granted)
        return item[:most]

    def head(self):
        self.message = self._next()
        assert isinstance(self.message, Message) and self.message.pseudo
        return self.message

    def read_body(self, count):
        data = bytearray()
        while len(data) < count:
            piece = self._take(count - len(data))
            assert piece, "the body ended early"
            data += piece
        return bytes(data)

    def stream_body(self):
        yield from iter(lambda: self._take(MiB), b"")
        if self._taken and "Content-Length" in self.message:
            assert self._taken == int(self.message["Content-Length"])

    def rest(self):
        self.message.body = b"".join(self.stream_body())
        return self.message

    def request(self):
        self.head()
        return self.rest()

    response = request

    def silent(self, seconds=0.2):
        with self.connection.changed:
            return not self.connection.changed.wait_for(
                lambda: self.input or self._broken(), seconds)

    def wait_for_reset(self):
        """Returns the code of RST_STREAM, or None if the connection ends first."""
        self.connection.wait(self._broken, "RST_STREAM")
        return self.error


class Http2Connection:
    """Reads on a thread, and acknowledges SETTINGS and PING.

    A server gives `on_stream`, which is called with each new stream. Other keywords are settings,
    by the names in SETTING_NAMES.
    """

    def __init__(self, sock, on_stream=None, connection_window=2 ** 31 - 1, window=256 * KiB,
                 **settings):
        self.socket = sock
        self.window = window
        self.streams = {}
        self.settings = {}  # the other side's
        self.goaways = []  # (last stream, error code)
        self.data_frames = []  # (stream, length)
        self.ending = None  # "closed" or "reset"
        self.credit = FIRST_WINDOW
        self.changed = threading.Condition()
        self.writing = threading.RLock()
        self._socket_lock = threading.Lock()  # a TLS socket is for one thread at a time
        self._on_stream = on_stream
        self._allowance = connection_window
        self._consumed = 0
        self._pongs = 0
        self._last_opened = -1
        self._input = bytearray()
        self._encoder = hpack.Encoder()
        self._decoder = hpack.Decoder(4 * MiB)
        sock.setblocking(False)
        extra = connection_window - FIRST_WINDOW
        self.write((b"" if on_stream else PREFACE) + settings_frame(window=window, **settings)
                   + (frame(WINDOW_UPDATE, payload=struct.pack("!I", extra)) if extra else b""))
        self._reader = threading.Thread(target=self._read_all, daemon=True)
        self._reader.start()

    def wait(self, condition, what):
        with self.changed:
            assert self.changed.wait_for(condition, PATIENCE), f"gave up waiting for {what}"

    def _poll(self, event, seconds):
        poller = select.poll()
        with contextlib.suppress(ValueError):
            poller.register(self.socket, event)
            return poller.poll(seconds * 1000)
        raise BrokenPipeError("the socket is closed")

    # Writing

    def write(self, data):
        rest = memoryview(data)
        with self.writing:
            while rest:
                try:
                    with self._socket_lock:
                        rest = rest[self.socket.send(rest):]
                except (BlockingIOError, ssl.SSLWantWriteError):
                    assert self._poll(select.POLLOUT, PATIENCE), "the other side does not read"
        return self

    def encode(self, fields):
        return self._encoder.encode([(name.encode("latin-1"), value.encode("latin-1"))
                                     for name, value in pairs(fields)], huffman=False)

    def new_stream(self):
        """The next stream of a client, on which nothing is sent yet."""
        self._last_opened += 2
        stream = self.streams[self._last_opened] = Stream(self, self._last_opened)
        return stream

    def open(self, *fields, end=False):
        with self.writing:
            return self.new_stream().headers(*fields, end=end)

    def consume(self, count):
        with self.changed:
            self._consumed += count
            if self._consumed < FIRST_WINDOW // 2:
                return
            count, self._consumed = self._consumed, 0
            self._allowance += count
        self.write(frame(WINDOW_UPDATE, payload=struct.pack("!I", count)))

    def go_away(self, last_stream, error="NO_ERROR"):
        payload = struct.pack("!II", last_stream, ERRORS.index(error))
        return self.write(frame(GOAWAY, payload=payload))

    def ping(self, count=1):
        """Tells whether the other side answers, and so has read all that was sent before."""
        due = self._pongs + count
        with contextlib.suppress(OSError):
            self.write(frame(PING, payload=bytes(8)) * count)
        self.wait(lambda: self._pongs >= due or self.ending, "the answer to PING")
        return self._pongs >= due

    def lives(self):
        return self.ping() and not self.goaways

    def wait_for_goaway(self):
        """Returns the code of the latest GOAWAY, or None if the connection ends without one."""
        self.wait(lambda: self.goaways or self.ending, "GOAWAY")
        return self.goaways[-1][1] if self.goaways else None

    def wait_for_end(self):
        self.wait(lambda: self.ending, "the end of the connection")
        return self.ending

    def _shut(self, how):
        with contextlib.suppress(OSError):
            socket.socket.shutdown(self.socket, how)
        self._reader.join(PATIENCE)
        with self._socket_lock:
            self.socket.close()

    def close(self):
        self._shut(socket.SHUT_RDWR)

    def reset(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self._shut(socket.SHUT_RD)

    # Reading

    def _read(self, count):
        while len(self._input) < count:
            try:
                with self._socket_lock:
                    data = self.socket.recv(256 * KiB)
            except (BlockingIOError, ssl.SSLWantReadError):
                self._poll(select.POLLIN, PATIENCE)
                continue
            if not data:
                raise EOFError
            self._input += data
        data = bytes(self._input[:count])
        del self._input[:count]
        return data

    def _read_frame(self):
        first, flags, number = struct.unpack("!IBI", self._read(9))
        assert first >> 8 <= MAX_FRAME
        return first & 255, flags, number, self._read(first >> 8)

    def _read_all(self):
        ending = "reset"
        try:
            assert not self._on_stream or self._read(len(PREFACE)) == PREFACE
            while True:
                kind, flags, number, payload = self._read_frame()
                while kind == HEADERS and not flags & END_HEADERS:
                    next_kind, next_flags, next_number, more = self._read_frame()
                    assert (next_kind, next_number) == (CONTINUATION, number)
                    flags, payload = flags | next_flags, payload + more
                if kind in (SETTINGS, PING) and not flags & ACK:
                    with contextlib.suppress(OSError):
                        self.write(frame(kind, ACK, 0, payload if kind == PING else b""))
                with self.changed:
                    if number:
                        self._on_stream_frame(kind, flags, number, payload)
                    else:
                        self._on_connection_frame(kind, flags, payload)
                    self.changed.notify_all()
        except EOFError:
            ending = "closed"
        except OSError:
            pass
        finally:
            with self.changed:
                self.ending = ending
                self.changed.notify_all()

    def _on_connection_frame(self, kind, flags, payload):
        if kind == SETTINGS:
            for number, value in struct.iter_unpack("!HI", payload):
                self.settings[SETTING_NAMES.get(number, number)] = value
        elif kind == PING:
            self._pongs += flags & ACK
        elif kind == GOAWAY:
            last_stream, error = struct.unpack_from("!II", payload)
            self.goaways.append((last_stream, ERRORS[error]))
        else:
            assert kind == WINDOW_UPDATE
            self.credit += int.from_bytes(payload, "big")

    def _on_stream_frame(self, kind, flags, number, payload):
        if self._on_stream and kind == HEADERS and number not in self.streams:
            self.streams[number] = Stream(self, number)
            self._on_stream(self.streams[number])
        stream = self.streams[number]
        if kind == RST_STREAM:
            stream.error = stream.error or ERRORS[int.from_bytes(payload, "big")]
        elif kind == WINDOW_UPDATE:
            stream.credit += int.from_bytes(payload, "big")
        else:
            assert kind in (HEADERS, DATA) and not flags & ~(END_STREAM | END_HEADERS)
            assert not stream.ended and not stream.error
            if kind == HEADERS:
                headers = [(name.decode("latin-1"), bytes(value).decode("latin-1"))
                           for name, value in self._decoder.decode(payload, raw=True)]
                stream.input.append(Http2Message.parse(headers, bool(flags & END_STREAM)))
            elif payload:
                self._on_data(stream, payload)
            stream.ended = bool(flags & END_STREAM)

    def _on_data(self, stream, data):
        stream.received += len(data)
        self._allowance -= len(data)
        # A client may begin before it has seen the server's settings.
        window = max(self.window, FIRST_WINDOW) if self._on_stream else self.window
        assert stream.received <= window + stream.granted and self._allowance >= 0
        self.data_frames.append((stream.number, len(data)))
        stream.input.append(data)
