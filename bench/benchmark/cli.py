"""The command line of bench/run."""

import argparse
import json
import os
import signal
import sys
from collections.abc import Callable, Collection
from pathlib import Path

from . import ROOT, BenchError, chart, machine, table
from .certificate import make_certificate
from .contenders import CONTENDERS, Contender
from .drivers import Driver
from .install import find_built, find_installed, install
from .meters import why_no_syscall_counts
from .results import Report
from .runner import Runner
from .workloads import WORKLOADS

DESCRIPTION = """\
Measure ringway beside nginx, HAProxy, h2o and a forwarder that parses nothing.

The contenders take turns on the same work, each with one worker alone on a
core, and their responses are checked. All traffic stays on 127.0.0.1. A full
run takes about twelve minutes; leave the machine alone meanwhile."""

EPILOG = """\
workloads:
{workloads}

TLS is between the client and the proxy, and the origin speaks plain HTTP/1.1.
It is always TLS 1.3 with TLS_AES_128_GCM_SHA256, X25519 and one ECDSA P-256
certificate; a handshake that ends otherwise counts as an error.

The output folder receives results.md, results.json and results.svg, and under
runs/ the configuration and log of each contender's last turn.

exit status: 0 if all was well, 1 if a contender had errors, 2 if the run could
not be made.

example: bench/run --contenders ringway,nginx --rounds 3 1k single"""


def _one_of(names: Collection[str]) -> Callable[[str], str]:
    def parse(name: str) -> str:
        if name not in names:
            raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(names)}")
        return name

    return parse


def _contender_names(text: str) -> list[str]:
    return list(dict.fromkeys(map(_one_of(CONTENDERS), text.split(","))))


def _parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:10} {work.title}" for name, work in WORKLOADS.items())
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description=DESCRIPTION,
        epilog=EPILOG.format(workloads=listing),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("workloads", metavar="WORKLOAD", nargs="*", type=_one_of(WORKLOADS),
        default=list(WORKLOADS), help="what to measure (default: all of those below)")
    add("-c", "--contenders", metavar="NAME,...", type=_contender_names, default=list(CONTENDERS),
        help=f"whom to measure (default: {','.join(CONTENDERS)})")
    add("-r", "--rounds", metavar="N", type=int, default=5,
        help="turns that each contender gets; one if memory is measured (default: %(default)s)")
    add("-d", "--duration", metavar="SECONDS", type=float, default=1.5,
        help="measured time of a turn; wrk rounds it down to whole seconds (default: %(default)s)")
    add("-o", "--output", metavar="FOLDER", type=Path, default=ROOT / "build/bench-results",
        help="where to write the results (default: build/bench-results)")
    add("--build", metavar="FOLDER", type=Path, default=ROOT / "build",
        help="the build that has ringway and the benchmark's tools (default: build)")
    add("--ringway", metavar="FILE", type=Path, help="measure this binary instead of the build's")
    add("--no-install", action="store_true", help="install and build nothing; use what is there")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or not 0.05 <= arguments.duration <= 3600:
        parser.error("--rounds must be at least 1, and --duration from 0.05 to 3600")
    return arguments


def _contender(name: str, arguments: argparse.Namespace) -> Contender:
    built = {
        "ringway": arguments.ringway or arguments.build / "ringway",
        "forwarder": arguments.build / "bench/forwarder",
    }
    return CONTENDERS[name](find_built(built[name]) if name in built else find_installed(name))


def _runner(arguments: argparse.Namespace, needs_wrk: bool, count_syscalls: bool) -> Runner:
    cores = machine.choose_cores()
    wrk = find_installed("wrk") if needs_wrk else None
    folder = arguments.output.resolve() / "runs"
    return Runner(
        origin=find_built(arguments.build / "bench/origin"),
        driver=Driver(find_built(arguments.build / "bench/load"), wrk, cores.load),
        certificate=make_certificate(find_installed("openssl"), folder),
        cores=cores,
        folder=folder,
        rounds=arguments.rounds,
        seconds=arguments.duration,
        count_syscalls=count_syscalls,
    )


def _save(report: Report, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "results.md").write_text(table.render(report), encoding="utf-8")
    (folder / "results.json").write_text(json.dumps(report.as_json(), indent=2) + "\n")
    (folder / "results.svg").write_text(chart.render(report), encoding="utf-8")


def _run(arguments: argparse.Namespace) -> Report:
    workloads = [WORKLOADS[name] for name in arguments.workloads]
    needs_wrk = any(workload.wrk for workload in workloads)
    if not arguments.no_install:
        helpers = ["openssl", "wrk"] if needs_wrk else ["openssl"]
        install(arguments.build, arguments.contenders + helpers)
    contenders = [_contender(name, arguments) for name in arguments.contenders]
    no_syscalls = why_no_syscall_counts()
    runner = _runner(arguments, needs_wrk, count_syscalls=no_syscalls is None)
    versions = {contender.name: contender.version() for contender in contenders}
    report = Report(
        machine.describe(runner.cores), runner.rounds, runner.seconds, versions, no_syscalls
    )

    machine.raise_open_file_limit()
    os.sched_setaffinity(0, {runner.cores.load})
    for workload in workloads:
        print(f"Measuring {workload.name}...", file=sys.stderr)
        report.comparisons.append(runner.compare(workload, contenders))
        print(table.render_comparison(report, report.comparisons[-1]), flush=True)
        _save(report, arguments.output)
    print(table.render_notes(report))
    print(f"Saved in {arguments.output}", file=sys.stderr)
    return report


def main() -> int:
    arguments = _parse_arguments()
    # The servers are in sessions of their own, so they stop only if this process unwinds.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        return 1 if _run(arguments).has_errors else 0
    except (BenchError, OSError) as error:
        print(f"bench/run: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
