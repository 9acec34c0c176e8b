"""The report as Markdown tables, padded so that they read well in a terminal too."""

from collections.abc import Callable

from .results import BASELINE, Comparison, Entry, Figures, Ratio, Report
from .workloads import MIB

Column = tuple[str, Callable[[Figures, Entry], str]]

MISSING = "n/a"


def _number(value: float | None, style: str) -> str:
    return MISSING if value is None else format(value, style)


def _mib(size: float | None) -> str:
    return MISSING if size is None else f"{size / MIB:.1f}"


def _ratio(ratio: Ratio | None) -> str:
    return f"{ratio.of_medians:.2f} ({ratio.lowest:.2f}-{ratio.highest:.2f})" if ratio else MISSING


SPEED_COLUMNS: list[Column] = [
    ("req/s", lambda figures, _: f"{figures.requests_per_second:,.0f}"),
    ("core", lambda figures, _: f"{figures.core_use:.0%}"),
    ("CPU µs", lambda figures, _: f"{figures.cpu_us:.1f}"),
    ("user", lambda figures, _: f"{figures.user_us:.2f}"),
    ("kernel", lambda figures, _: f"{figures.kernel_us:.1f}"),
    ("req/CPU-s", lambda figures, _: f"{figures.requests_per_cpu_second:,.0f}"),
    (f"× {BASELINE} (range)", lambda figures, _: _ratio(figures.ratio)),
    ("p50 µs", lambda figures, _: f"{figures.p50_us:,.0f}"),
    ("p99 µs", lambda figures, _: f"{figures.p99_us:,.0f}"),
    ("MiB", lambda figures, _: _mib(figures.memory_bytes)),
    ("syscalls", lambda _, entry: _number(entry.syscalls_per_request, ".3f")),
]

IDLE_COLUMNS: list[Column] = [
    ("bytes added by each", lambda figures, _: _number(figures.bytes_per_idle_connection, ",.0f")),
    ("MiB with all held", lambda figures, _: _mib(figures.memory_bytes)),
    ("req/s meanwhile", lambda figures, _: f"{figures.requests_per_second:,.0f}"),
    ("MiB at rest, two workers", lambda _, entry: _mib(entry.resting_bytes)),
]


def _errors(entry: Entry) -> str:
    return ", ".join(f"{count:,} {kind}" for kind, count in entry.errors.items()) or "0"


def _markdown(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]

    def line(row: list[str]) -> str:
        cells = [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
        return f"| {' | '.join(cells)} |"

    return [line(row) for row in (rows[0], rule, *rows[1:])]


def render_comparison(report: Report, comparison: Comparison) -> str:
    workload = comparison.workload
    columns = IDLE_COLUMNS if workload.idle_connections else SPEED_COLUMNS
    rows = [["", *(heading for heading, _ in columns), "errors"]]
    for name, entry in comparison.entries.items():
        figures = comparison.figures(name)
        cells = (cell(figures, entry) if figures else MISSING for _, cell in columns)
        rows.append([report.label(name), *cells, _errors(entry)])
    return "\n".join([f"### {workload.name}: {workload.title}", "", *_markdown(rows), ""])


def render_notes(report: Report) -> str:
    notes = [
        report.method,
        "CPU and system calls are the proxy's, per request; \"core\" is how busy its core was.",
        "The ratio compares requests per CPU-second; its range is that of single rounds.",
    ]
    if any(comparison.workload.idle_connections for comparison in report.comparisons):
        notes.append("Idle is one round. Its bytes leave out what a server allocates on starting.")
    if any(comparison.workload.tls for comparison in report.comparisons):
        notes.append("TLS is 1.3, with AES-128-GCM, X25519 and ECDSA P-256, and is never resumed.")
    if report.why_no_syscall_counts:
        notes.append(f"System calls are unavailable: {report.why_no_syscall_counts}.")
    if report.has_errors:
        notes.append("**THIS RUN HAD ERRORS. Do not trust the rows that show them.**")
    return "\n".join(notes) + "\n"


def render(report: Report) -> str:
    tables = (render_comparison(report, comparison) for comparison in report.comparisons)
    return "\n".join([*tables, render_notes(report)])
