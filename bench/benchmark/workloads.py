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
    )
}
