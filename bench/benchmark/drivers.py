"""The load generators: our own, and wrk as a cross-check."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from . import ROOT, BenchError
from .meters import Meter
from .processes import running
from .workloads import Workload

WARMUP_MS = 250


@dataclass(frozen=True)
class Load:
    """What a generator saw in the measured period. Errors count outside it too."""

    requests: int
    seconds: float
    p50_us: float
    p99_us: float
    errors: dict[str, int]


def ring_options(workload: Workload, connections: int) -> list[str]:
    """Options for the generator or the origin, which has that many busy connections.

    They wait briefly for batches, because a proxy pays for each time that it wakes them. It would
    not pay that across a network, and the slower the proxy, the more often they would be asleep.
    """
    batch = max(1, min(connections // 4, 32))
    return ["--batch", str(batch), *(["--bulk"] if workload.bulk else [])]


def _parse(line: str, program: str) -> Load:
    try:
        return Load(**json.loads(line))
    except ValueError as error:
        raise BenchError(f"{program} failed: {line.strip()}") from error


@dataclass(frozen=True)
class Driver:
    generator: Path
    wrk: Path | None
    core: int

    @contextmanager
    def drive(self, work: Workload, port: int, seconds: float, meter: Meter) -> Iterator[Load]:
        """Load the server. Our generator's connections stay open inside the `with` block."""
        if work.wrk:
            yield self._drive_wrk(work, port, seconds, meter)
            return
        with running(self._command(work, port, seconds), {self.core}) as generator:
            assert generator.stdout
            for line in generator.stdout:
                if line == "start\n":
                    meter.start()
                elif line == "stop\n":
                    meter.stop()
                else:
                    yield _parse(line, "the load generator")
                    return
            raise BenchError("the load generator ended without a result")

    def _command(self, work: Workload, port: int, seconds: float) -> list[object]:
        return [
            self.generator, "--hold", *ring_options(work, work.connections),
            "--port", port,
            "--path", work.path,
            "--expect", work.response_bytes,
            "--connections", work.connections,
            "--streams", work.streams,
            "--idle", work.idle_connections,
            "--post", work.post_bytes,
            "--header-bytes", work.header_bytes,
            "--warmup-ms", WARMUP_MS,
            "--duration-ms", math.ceil(seconds * 1000),
            *(["--tls"] if work.tls else []),
            *([] if work.keep_alive else ["--close"]),
        ]

    def _drive_wrk(self, work: Workload, port: int, seconds: float, meter: Meter) -> Load:
        """wrk reads no bodies and has no warm-up, so our generator does both beforehand."""
        with self.drive(replace(work, wrk=False), port, 0.001, Meter()) as warmup:
            errors = Counter(warmup.errors)
        command = [
            self.wrk, "--threads=1", "--timeout=5s",
            f"--connections={work.connections}",
            f"--duration={max(1, int(seconds))}s",
            "--header=Host: bench.example",
            f"--script={ROOT / 'bench/benchmark/wrk-report.lua'}",
            f"http://127.0.0.1:{port}{work.path}",
        ]
        meter.start()
        with running(command, {self.core}) as wrk:
            output = wrk.communicate()[0]
        meter.stop()
        load = _parse(output.strip().rpartition("\n")[2], "wrk")
        return replace(load, errors=dict(errors + Counter(load.errors)))
