"""Drives the real binary, `$RINGWAY_BUILD/ringway`, from outside.

Tests of HTTP/1 on the wire are in test_http1_*.py and use `proxy.connect()`, a raw `Peer`. Tests of
what holds for any version of HTTP use `proxy.client()` and `proxy.get()`, which speak in messages.
"""

from .data import GiB, KiB, MiB, chunked, cut, endless, framed, payload
from .origin import download
from .process import BINARY, SANITIZED
from .rig import Rig
from .waiting import PATIENCE, steadily, wait_until
from .wire import Truncated, head

__all__ = [
    "BINARY", "GiB", "KiB", "MiB", "PATIENCE", "Rig", "SANITIZED", "Truncated", "chunked", "cut",
    "download", "endless", "framed", "head", "payload", "steadily", "wait_until",
]
