"""The rounds: each contender in turn, freshly started, alone on its core."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from . import BenchError
from .contenders import Assignment, Contender
from .drivers import Driver, Load, ring_options
from .machine import Cores, free_port
from .meters import CpuMeter, Meter, resident_bytes, syscall_meter
from .processes import serving
from .results import Comparison, Entry, Sample
from .workloads import Workload

SYSCALL_PASS_SECONDS = 0.3
SETTLING_SECONDS = 0.5


@dataclass(frozen=True)
class Instance:
    """A running contender, and the entry that takes its results."""

    pid: int
    port: int
    workload: Workload
    entry: Entry


@dataclass(frozen=True)
class Runner:
    origin: Path
    driver: Driver
    certificate: Path
    cores: Cores
    folder: Path
    rounds: int
    seconds: float
    count_syscalls: bool

    def compare(self, workload: Workload, contenders: list[Contender]) -> Comparison:
        """The order rotates, so that no contender always follows the same one."""
        contenders = [contender for contender in contenders if contender.takes(workload)]
        entries = {contender.name: Entry() for contender in contenders}
        for number in range(self._rounds_of(workload)):
            for contender in contenders:
                entry = entries[contender.name]
                try:
                    self._take_turn(contender, workload, entry, number)
                except BenchError as error:
                    logs = self._folder_of(contender, workload)
                    print(f"{contender.name}: {error} (see {logs})", file=sys.stderr)
                    entry.errors["failed round"] += 1
            contenders = contenders[1:] + contenders[:1]
        return Comparison(workload, entries)

    def _rounds_of(self, work: Workload) -> int:
        """Memory hardly varies between rounds, and thousands of connections are slow to open."""
        return 1 if work.idle_connections else self.rounds

    def _folder_of(self, contender: Contender, work: Workload) -> Path:
        return self.folder / work.name / contender.name

    def _take_turn(self, contender: Contender, work: Workload, entry: Entry, number: int) -> None:
        last = number == self._rounds_of(work) - 1
        with self._start(contender, work, entry, {self.cores.proxy}) as proxy:
            if work.idle_connections:
                entry.samples.append(self._sample_idle(proxy, number))
            else:
                entry.samples.append(self._sample(proxy, number))
                if last and self.count_syscalls:
                    entry.syscalls_per_request = self._syscalls_per_request(proxy)
        if last and work.idle_connections:
            entry.resting_bytes = self._resting_bytes(contender, work, entry)

    @contextmanager
    def _start(
        self, contender: Contender, work: Workload, entry: Entry, cores: set[int]
    ) -> Iterator[Instance]:
        """Start an origin, and in front of it the contender with one worker for each of `cores`."""
        folder = self._folder_of(contender, work)
        folder.mkdir(parents=True, exist_ok=True)
        origin_port = free_port()
        origin = [self.origin, "--port", origin_port, *ring_options(work, work.concurrency)]
        with serving(origin, {self.cores.origin}, origin_port, folder / "origin.log"):
            job = Assignment(work, free_port(), origin_port, len(cores), self.certificate, folder)
            with serving(contender.command(job), cores, job.port, folder / "proxy.log") as pid:
                yield Instance(pid, job.port, work, entry)

    @contextmanager
    def _load(self, proxy: Instance, seconds: float, meter: Meter) -> Iterator[Load]:
        with self.driver.drive(proxy.workload, proxy.port, seconds, meter) as load:
            proxy.entry.errors.update(load.errors)
            if not load.requests:
                raise BenchError("no request was answered correctly")
            yield load

    def _sample(self, proxy: Instance, number: int) -> Sample:
        cpu = CpuMeter(proxy.pid)
        with self._load(proxy, self.seconds, cpu) as load:
            return Sample(
                round=number,
                requests=load.requests,
                seconds=load.seconds,
                cpu_seconds=cpu.total,
                user_tick_seconds=cpu.user_ticks,
                all_tick_seconds=cpu.all_ticks,
                p50_us=load.p50_us,
                p99_us=load.p99_us,
                memory_bytes=resident_bytes(proxy.pid),
            )

    def _sample_idle(self, proxy: Instance, number: int) -> Sample:
        """The cost of idle connections is the growth over the same load without them."""
        busy_only = replace(proxy, workload=replace(proxy.workload, idle_connections=0))
        with self._load(busy_only, 0.05, Meter()):
            before = resident_bytes(proxy.pid)
        sample = self._sample(proxy, number)
        cost = (sample.memory_bytes - before) / proxy.workload.idle_connections
        return replace(sample, bytes_per_idle_connection=cost)

    def _syscalls_per_request(self, proxy: Instance) -> float:
        with syscall_meter(proxy.pid) as meter:
            with self._load(proxy, SYSCALL_PASS_SECONDS, meter) as load:
                return meter.count / load.requests

    def _resting_bytes(self, contender: Contender, work: Workload, entry: Entry) -> int:
        """Memory with two workers that are configured for the workload and have served nothing."""
        with self._start(contender, work, entry, {self.cores.proxy, self.cores.load}) as proxy:
            time.sleep(SETTLING_SECONDS)
            return resident_bytes(proxy.pid)
