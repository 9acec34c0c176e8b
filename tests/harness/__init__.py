"""Drives the real binary, `$RINGWAY_BUILD/ringway`, from outside.

Tests of HTTP/1 on the wire are in test_http1_*.py and use `proxy.connect()`, a raw `Peer`. Tests of
what holds for any version of HTTP use `proxy.client()` and `proxy.get()`, which speak in messages.
With the `each_version` fixture they run once for each version that a client may speak. Tests of
HTTP/2 are in test_http2_*.py, and use `proxy.http2()` or a `Pairing` of two versions.
"""

from .data import GiB, KiB, MiB, chunked, cut, endless, framed, payload
from .origin import download
from .pairing import Pairing
from .process import BINARY, SANITIZED
from .rig import Rig
from .waiting import PATIENCE, steadily, wait_until
from .wire import Truncated, head

__all__ = [
    "BINARY", "GiB", "KiB", "MiB", "PATIENCE", "Pairing", "Rig", "SANITIZED", "Truncated",
    "chunked", "cut", "download", "endless", "framed", "head", "payload", "steadily", "wait_until",
]
