"""What was measured, and the figures that follow from it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from statistics import median

from .workloads import Workload

BASELINE = "nginx"


@dataclass(frozen=True)
class Sample:
    """One contender's turn in one round."""

    round: int
    requests: int
    seconds: float
    cpu_seconds: float
    user_tick_seconds: float
    all_tick_seconds: float
    p50_us: float
    p99_us: float
    memory_bytes: int
    bytes_per_idle_connection: float | None = None

    @property
    def requests_per_cpu_second(self) -> float:
        return self.requests / self.cpu_seconds


@dataclass
class Entry:
    """Everything measured of one contender on one workload."""

    samples: list[Sample] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)
    syscalls_per_request: float | None = None
    resting_bytes: int | None = None


@dataclass(frozen=True)
class Ratio:
    """Requests per CPU-second against the baseline: of the medians, and within single rounds."""

    of_medians: float
    lowest: float
    highest: float


@dataclass(frozen=True)
class Figures:
    """Medians over the rounds. CPU times are per request."""

    requests_per_second: float
    requests_per_cpu_second: float
    ratio: Ratio | None
    cpu_us: float
    user_us: float
    kernel_us: float
    core_use: float
    p50_us: float
    p99_us: float
    memory_bytes: float
    bytes_per_idle_connection: float | None


def _ratio(samples: list[Sample], baseline: list[Sample]) -> Ratio | None:
    ours = {sample.round: sample.requests_per_cpu_second for sample in samples}
    theirs = {sample.round: sample.requests_per_cpu_second for sample in baseline}
    rounds = [ours[number] / theirs[number] for number in ours.keys() & theirs.keys()]
    if not rounds:
        return None
    return Ratio(median(ours.values()) / median(theirs.values()), min(rounds), max(rounds))


def _user_share(samples: list[Sample]) -> float:
    """A round has too few ticks for a median of shares, so those of all rounds are pooled."""
    ticks = sum(sample.all_tick_seconds for sample in samples)
    return sum(sample.user_tick_seconds for sample in samples) / ticks if ticks else 0.0


def _figures(samples: list[Sample], baseline: list[Sample]) -> Figures:
    def middle(value: Callable[[Sample], float]) -> float:
        return median(map(value, samples))

    efficiency = middle(lambda sample: sample.requests_per_cpu_second)
    cpu_us = 1e6 / efficiency
    user_us = cpu_us * _user_share(samples)
    idle = [cost for sample in samples if (cost := sample.bytes_per_idle_connection) is not None]
    return Figures(
        requests_per_second=middle(lambda sample: sample.requests / sample.seconds),
        requests_per_cpu_second=efficiency,
        ratio=_ratio(samples, baseline),
        cpu_us=cpu_us,
        user_us=user_us,
        kernel_us=cpu_us - user_us,
        core_use=middle(lambda sample: sample.cpu_seconds / sample.seconds),
        p50_us=middle(lambda sample: sample.p50_us),
        p99_us=middle(lambda sample: sample.p99_us),
        memory_bytes=middle(lambda sample: sample.memory_bytes),
        bytes_per_idle_connection=median(idle) if idle else None,
    )


@dataclass
class Comparison:
    """The contenders' entries for one workload, by name."""

    workload: Workload
    entries: dict[str, Entry]

    def figures(self, contender: str) -> Figures | None:
        """None if the contender finished no round."""
        samples = self.entries[contender].samples
        baseline = self.entries.get(BASELINE, Entry()).samples
        return _figures(samples, baseline) if samples else None

    def as_json(self) -> dict[str, object]:
        contenders = {}
        for name, entry in self.entries.items():
            figures = self.figures(name)
            contenders[name] = {
                **(asdict(figures) if figures else {}),
                "syscalls_per_request": entry.syscalls_per_request,
                "resting_bytes": entry.resting_bytes,
                "errors": dict(entry.errors),
                "samples": [asdict(sample) for sample in entry.samples],
            }
        return {**asdict(self.workload), "contenders": contenders}


@dataclass
class Report:
    machine: str
    rounds: int
    seconds: float
    versions: dict[str, str]
    why_no_syscall_counts: str | None = None
    comparisons: list[Comparison] = field(default_factory=list)

    @property
    def has_errors(self) -> bool:
        return any(entry.errors for each in self.comparisons for entry in each.entries.values())

    @property
    def method(self) -> str:
        rounds = f"Medians of {self.rounds} interleaved rounds" if self.rounds > 1 else "One round"
        return f"{rounds} of {self.seconds:g} s. {self.machine}."

    def label(self, contender: str) -> str:
        return f"{contender} {self.versions[contender]}".strip()

    def as_json(self) -> dict[str, object]:
        return {
            "machine": self.machine,
            "rounds": self.rounds,
            "seconds": self.seconds,
            "versions": self.versions,
            "why_no_syscall_counts": self.why_no_syscall_counts,
            "has_errors": self.has_errors,
            "workloads": [comparison.as_json() for comparison in self.comparisons],
        }
