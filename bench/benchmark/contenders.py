"""The proxies that are compared, and how each is tuned and started.

Configurations are the templates in bench/proxies. The peers get the settings that measured best
for each kind of workload; ringway runs on its defaults throughout.
"""

import grp
import pwd
import re
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from . import ROOT
from .processes import Command
from .workloads import Workload


@dataclass(frozen=True)
class Assignment:
    """What one instance of a contender is to do, and the folder that it may write to."""

    workload: Workload
    port: int
    origin_port: int
    workers: int
    folder: Path

    @property
    def clients(self) -> int:
        """Room for every client, with enough to spare that no server starts to shed them."""
        return (self.workload.connections + self.workload.idle_connections) * 9 // 8 + 512


class Contender(ABC):
    name: str

    def __init__(self, program: Path) -> None:
        self.program = program

    @abstractmethod
    def command(self, job: Assignment) -> Command:
        """Write any configuration, and return the command that serves in the foreground."""

    def takes(self, workload: Workload) -> bool:
        return True

    def version(self) -> str:
        return self._ask_version("-v")

    def _ask_version(self, flag: str) -> str:
        answer = subprocess.run([self.program, flag], capture_output=True, text=True)
        number = re.search(r"\d+\.\d+(\.\d+)?", answer.stdout + answer.stderr)
        return number[0] if number and answer.returncode == 0 else ""


def _configure(template: str, job: Assignment, **tuning: object) -> Path:
    values: dict[str, object] = {
        "port": job.port,
        "origin_port": job.origin_port,
        "workers": job.workers,
        "clients": job.clients,
        **tuning,
    }
    text = (ROOT / "bench/proxies" / template).read_text()
    path = job.folder / template
    path.write_text(re.sub(r"{{(\w+)}}", lambda blank: str(values[blank[1]]), text))
    return path


class Ringway(Contender):
    name = "ringway"

    def command(self, job: Assignment) -> Command:
        return [self.program, "run", "-c", _configure("ringway.yaml", job)]

    def version(self) -> str:
        return self._ask_version("--version")


class Nginx(Contender):
    name = "nginx"

    def command(self, job: Assignment) -> Command:
        pool = job.workload.connections + 64
        config = _configure(
            "nginx.conf",
            job,
            group=grp.getgrgid(pwd.getpwnam("nobody").pw_gid).gr_name,
            pool=pool,
            descriptors=job.clients + pool,
            buffering="on" if job.workload.chunked else "off",
            buffer="256k" if job.workload.bulk else "8k",
        )
        return [self.program, "-p", job.folder, "-e", "stderr", "-c", config]


class Haproxy(Contender):
    name = "haproxy"

    def command(self, job: Assignment) -> Command:
        splicing = "option splice-response" if job.workload.bulk else "no option splice-response"
        config = _configure("haproxy.cfg", job, splicing=splicing)
        return [self.program, "-db", "-f", config]


class H2o(Contender):
    name = "h2o"

    def command(self, job: Assignment) -> Command:
        return [self.program, "-c", _configure("h2o.conf", job)]


class Forwarder(Contender):
    """Not a proxy, but the floor under all of them: the same traffic with no HTTP."""

    name = "forwarder"

    def command(self, job: Assignment) -> Command:
        batch = max(1, min(job.workload.connections // 4, 64))
        tuning: Command = ["--splice"] if job.workload.bulk else ["--batch", batch]
        return [self.program, "--port", job.port, "--to", job.origin_port, *tuning]

    def takes(self, workload: Workload) -> bool:
        """It cannot pool backend connections, so it is no floor where a proxy gains by that."""
        return workload.keep_alive and not workload.idle_connections

    def version(self) -> str:
        return ""


_KINDS: list[type[Contender]] = [Ringway, Nginx, Haproxy, H2o, Forwarder]
CONTENDERS = {kind.name: kind for kind in _KINDS}
