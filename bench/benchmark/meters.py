"""Watching a server from outside: its CPU time, memory and system calls."""

import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import BenchError
from .processes import family

# The kinds of process CPU clock, as in the kernel's posix-timers header. The first two advance in
# whole ticks; the third is the scheduler's own count, in nanoseconds. All cover every thread,
# io_uring's workers and threads that have ended included.
ALL_TICKS, USER_TICKS, EXACT = range(3)


class Meter:
    """Is told when the measured period starts and stops. This one measures nothing."""

    def start(self) -> None:
        pass

    def stop(self) -> None:
        pass


class CpuMeter(Meter):
    """Seconds of CPU: the total is exact, and the ticks sample how it divides."""

    def __init__(self, leader: int) -> None:
        self._leader = leader
        self._pids: list[int] = []
        self._before: list[float] = []
        self.total = self.all_ticks = self.user_ticks = 0.0

    def _read(self) -> list[float]:
        try:
            return [
                sum(time.clock_gettime(~pid << 3 | kind) for pid in self._pids)
                for kind in (ALL_TICKS, USER_TICKS, EXACT)
            ]
        except OSError as error:
            raise BenchError("one of the server's processes ended under load") from error

    def start(self) -> None:
        self._pids = family(self._leader)
        self._before = self._read()

    def stop(self) -> None:
        self.all_ticks, self.user_ticks, self.total = (
            after - before for before, after in zip(self._before, self._read())
        )


def _memory_fields(pid: int) -> dict[str, int]:
    try:
        text = Path(f"/proc/{pid}/smaps_rollup").read_text()
    except OSError as error:
        raise BenchError(f"cannot read the server's memory: {error.strerror}") from error
    return {name: int(kib) * 1024 for name, kib in re.findall(r"(\w+): +(\d+) kB", text)}


def resident_bytes(leader: int) -> int:
    """RSS, counting once the pages that a master and its workers share."""
    processes = [_memory_fields(pid) for pid in family(leader)]
    mapped = max((fields["Rss"] - fields["Anonymous"] for fields in processes), default=0)
    return mapped + sum(fields["Pss_Anon"] for fields in processes)


PERF_STAT = ["perf", "stat", "--field-separator=,", "--event=raw_syscalls:sys_enter"]


def why_no_syscall_counts() -> str | None:
    if not shutil.which("perf"):
        return "perf is not installed"
    probe = subprocess.run([*PERF_STAT, "true"], capture_output=True, text=True)
    if probe.returncode == 0 and re.search(r"^\d+,", probe.stderr, re.MULTILINE):
        return None
    lines = [line.strip() for line in probe.stderr.splitlines() if line.strip()]
    errors = [line for line in lines if line.startswith("Error:") and line != "Error:"]
    return f"perf cannot count them, which usually needs root ({' '.join(errors or lines[:2])})"


class SyscallMeter(Meter):
    """Switches a waiting `perf stat` on and off. Tracing slows the server, so nothing is timed."""

    def __init__(self, perf: "subprocess.Popen[str]") -> None:
        self._perf = perf
        self.count = 0

    def _order(self, command: str) -> None:
        assert self._perf.stdin and self._perf.stdout
        os.write(self._perf.stdin.fileno(), f"{command}\n".encode())
        if "ack" not in self._perf.stdout.readline():
            raise BenchError(f"perf failed: {self._perf.communicate()[1].strip()}")

    def start(self) -> None:
        self._order("enable")

    def stop(self) -> None:
        self._order("disable")
        self._perf.send_signal(signal.SIGINT)
        report = self._perf.communicate()[1]
        count = re.search(r"^(\d+),", report, re.MULTILINE)
        if not count:
            raise BenchError(f"perf counted nothing: {report.strip()}")
        self.count = int(count[1])


@contextmanager
def syscall_meter(leader: int) -> Iterator[SyscallMeter]:
    pids = ",".join(map(str, family(leader)))
    command = [*PERF_STAT, f"--pid={pids}", "--delay=-1", "--control=fd:0,1"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as perf:
        try:
            yield SyscallMeter(perf)
        finally:
            perf.kill()
