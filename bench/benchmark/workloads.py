"""The work that the contenders are given."""

from dataclasses import dataclass

KIB = 1024
MIB = 1024 * KIB


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    connections: int = 256
    response_bytes: int = KIB
    chunked: bool = False
    post_bytes: int = 0
    header_bytes: int = 0
    keep_alive: bool = True
    idle_connections: int = 0
    wrk: bool = False
    tls: bool = False
    streams: int = 0  # on each connection, of HTTP/2; 0 means HTTP/1.1

    @property
    def scheme(self) -> str:
        return "https" if self.tls else "http"

    @property
    def concurrency(self) -> int:
        """Requests in flight, each of which takes a connection to the origin."""
        return self.connections * max(1, self.streams)

    @property
    def path(self) -> str:
        return f"/{'chunked' if self.chunked else 'bytes'}/{self.response_bytes}"

    @property
    def bulk(self) -> bool:
        """Whether the bytes of a response cost more than its handling."""
        return self.response_bytes >= 64 * KIB


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("1k", "1 KiB, 256 connections"),
        Workload("wrk", "1 KiB, 256 connections, driven by wrk", wrk=True),
        Workload("many", "1 KiB, 4,000 connections", connections=4000),
        Workload("single", "1 KiB, one connection", connections=1),
        Workload("connect", "A new connection per request", connections=64, keep_alive=False),
        Workload("64k", "64 KiB, 64 connections", connections=64, response_bytes=64 * KIB),
        Workload("1m", "1 MiB, 16 connections", connections=16, response_bytes=MIB),
        Workload("post", "POST of 4 KiB", post_bytes=4 * KIB),
        Workload("chunked", "4 KiB in four chunks", response_bytes=4 * KIB, chunked=True),
        Workload("headers", "8 KiB of request headers", header_bytes=8 * KIB),
        Workload("idle", "15,000 idle connections", connections=64, idle_connections=15000),
        Workload("https", "HTTPS, 1 KiB, 256 connections", tls=True),
        Workload("https-1m", "HTTPS, 1 MiB, 16 connections", tls=True,
                 connections=16, response_bytes=MIB),
        Workload("handshake", "A full TLS handshake per request", tls=True,
                 connections=64, keep_alive=False),
        Workload("h2", "HTTP/2 over TLS, 1 KiB, 16 × 16 streams", tls=True,
                 connections=16, streams=16),
        Workload("https-idle", "4,000 idle TLS connections", tls=True,
                 connections=64, idle_connections=4000),
    )
}
