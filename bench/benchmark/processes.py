"""Starting programs on chosen cores, and making sure that they end."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from . import BenchError

Command = Sequence[object]

SECONDS_TO_START = 10.0
SECONDS_TO_STOP = 0.1  # h2o lingers far longer than a turn lasts


def _pin(cores: set[int]) -> Callable[[], None]:
    return lambda: os.sched_setaffinity(0, cores)


@contextmanager
def running(
    command: Command, cores: set[int], output: IO[str] | int = subprocess.PIPE
) -> Iterator["subprocess.Popen[str]"]:
    """Run a program in a process group of its own, and end that group afterwards."""
    with subprocess.Popen(
        [str(word) for word in command],
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=_pin(cores),
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(SECONDS_TO_STOP)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(command: Command, cores: set[int], port: int, log: Path) -> Iterator[int]:
    """Run a server, and yield its process id once it listens."""
    with log.open("w") as output, running(command, cores, output) as process:
        deadline = time.monotonic() + SECONDS_TO_START
        while not _accepts(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise BenchError(f"{command[0]} did not start: {log.read_text().strip()}")
            time.sleep(0.005)
        yield process.pid


def family(leader: int) -> list[int]:
    """The processes of a group that `running` started."""
    members = []
    for entry in os.listdir("/proc"):
        with suppress(ProcessLookupError):
            if entry.isdigit() and os.getpgid(int(entry)) == leader:
                members.append(int(entry))
    return members
