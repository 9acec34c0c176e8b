"""The proxies that are compared, and how each is tuned and started.

Configurations are the templates in bench/proxies. `{{name}}` is a blank to fill, and a line that
ends in `{{if name}}` is kept only if that value is true. The peers get the settings that measured
best for each kind of workload; ringway runs on its defaults throughout.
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

TEMPLATES = ROOT / "bench/proxies"
OPENSSL_TUNING = ["env", f"OPENSSL_CONF={TEMPLATES / 'openssl.cnf'}"]


@dataclass(frozen=True)
class Assignment:
    """What one instance of a contender is to do, and the folder that it may write to."""

    workload: Workload
    port: int
    origin_port: int
    workers: int
    certificate: Path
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
        "scheme": job.workload.scheme,
        "tls": job.workload.tls,
        "plain": not job.workload.tls,
        "certificate": job.certificate,
        **tuning,
    }
    text = (TEMPLATES / template).read_text()
    text = re.sub(
        r"(.*) {{if (\w+)}}\n", lambda line: f"{line[1]}\n" if values[line[2]] else "", text
    )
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
        pool = job.workload.concurrency + 64
        config = _configure(
            "nginx.conf",
            job,
            group=grp.getgrgid(pwd.getpwnam("nobody").pw_gid).gr_name,
            pool=pool,
            descriptors=job.clients + pool,
            http2=job.workload.streams > 0,
            buffering="on" if job.workload.chunked or job.workload.streams else "off",
            buffer="256k" if job.workload.bulk else "8k",
        )
        return [*OPENSSL_TUNING, self.program, "-p", job.folder, "-e", "stderr", "-c", config]


class Haproxy(Contender):
    name = "haproxy"

    def command(self, job: Assignment) -> Command:
        bulk, tls = job.workload.bulk, job.workload.tls
        config = _configure("haproxy.cfg", job, splicing=bulk and not tls, bulk_tls=bulk and tls)
        return [*OPENSSL_TUNING, self.program, "-db", "-f", config]


class H2o(Contender):
    name = "h2o"

    def command(self, job: Assignment) -> Command:
        return [*OPENSSL_TUNING, self.program, "-c", _configure("h2o.conf", job)]


class Forwarder(Contender):
    """Not a proxy, but the floor under all of them: the same traffic with no HTTP."""

    name = "forwarder"

    def command(self, job: Assignment) -> Command:
        batch = max(1, min(job.workload.connections // 4, 64))
        tuning: Command = ["--splice"] if job.workload.bulk else ["--batch", batch]
        return [self.program, "--port", job.port, "--to", job.origin_port, *tuning]

    def takes(self, workload: Workload) -> bool:
        """It has no TLS and no pool of backend connections, so it is no floor where those count."""
        return workload.keep_alive and not workload.idle_connections and not workload.tls

    def version(self) -> str:
        return ""


_KINDS: list[type[Contender]] = [Ringway, Nginx, Haproxy, H2o, Forwarder]
CONTENDERS = {kind.name: kind for kind in _KINDS}
