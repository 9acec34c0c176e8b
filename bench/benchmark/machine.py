"""What the benchmark takes from the machine: cores, ports and descriptors."""

import os
import platform
import random
import resource
import socket
from dataclasses import dataclass
from pathlib import Path

from . import BenchError

OPEN_FILES = 20000


@dataclass(frozen=True)
class Cores:
    proxy: int
    load: int
    origin: int


def _physical_core(cpu: int) -> str:
    siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
    return siblings.read_text() if siblings.exists() else str(cpu)


def choose_cores() -> Cores:
    """Give the proxy a core of its own and, if others remain, leave its hyperthread unused."""
    *others, proxy = sorted(os.sched_getaffinity(0))
    if not others:
        raise BenchError("two cores are needed: one for the proxy, and one to load it")
    others = [cpu for cpu in others if _physical_core(cpu) != _physical_core(proxy)] or others
    return Cores(proxy, load=others[0], origin=others[-1])


def describe(cores: Cores) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    shared = _physical_core(cores.proxy) == _physical_core(cores.load)
    return (
        f"{next(models, platform.machine())}, {os.cpu_count()} CPUs"
        f"{' (hyperthreads of one core)' if shared else ''}, Linux {platform.release()}"
    )


def raise_open_file_limit() -> None:
    """Give every child the same limit, as far as the hard limit allows."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, OPEN_FILES), hard))


def free_port() -> int:
    """Pick one below the ephemeral range, which the load leaves full of TIME_WAIT sockets."""
    for port in random.sample(range(10000, 32000), 100):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port
    raise BenchError("found no free port on 127.0.0.1")
