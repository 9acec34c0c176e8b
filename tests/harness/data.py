"""Reproducible bodies, and ways to frame and cut them."""

import random

KiB = 1024
MiB = 1024 * KiB
GiB = 1024 * MiB

# A prime period, so that a lost or repeated buffer of any usual size shows.
PERIOD = 1_048_573
PATTERN = random.Random(0).randbytes(PERIOD) * 2


def endless(size, offset=0):
    """Yields `size` bytes of one endless stream, from `offset` on, in constant memory."""
    end = offset + size
    while offset < end:
        start, count = offset % PERIOD, min(end - offset, PERIOD)
        yield memoryview(PATTERN)[start:start + count]
        offset += count


def payload(size, offset=0):
    return b"".join(endless(size, offset))


def cut(data, count, seed):
    """Cuts `data` at up to `count` random places."""
    places = range(1, len(data))
    cuts = sorted(random.Random(seed).sample(places, min(count, len(places))))
    return [data[start:end] for start, end in zip([0, *cuts], [*cuts, len(data)])]


def chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


def chunked(*pieces, trailers=()):
    """A whole chunked body."""
    end = "\r\n".join(["0", *trailers, "", ""]).encode("latin-1")
    return b"".join(chunk(piece) for piece in pieces if piece) + end


def framed(body, framing):
    """Returns the field and the bytes that carry `body` by "length", "chunked" or "close"."""
    if framing == "chunked":
        return "Transfer-Encoding: chunked", chunked(*cut(body, 5, seed=len(body)))
    return {"length": f"Content-Length: {len(body)}", "close": "Connection: close"}[framing], body
