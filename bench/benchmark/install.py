"""Installing, building and finding the programs that a run needs."""

import os
import shutil
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

from . import ROOT, BenchError

CONDA_NGINX = ROOT / ".cache/nginx"
DEBIAN_PACKAGES = ("nginx", "haproxy", "h2o", "wrk", "openssl")


def _succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode == 0


def _install_packages(*names: str) -> bool:
    return _succeeds(ROOT / "packaging/install-packages", *names)


def _install_recent_nginx() -> bool:
    if (CONDA_NGINX / "sbin/nginx").exists():
        return True
    return shutil.which("micromamba") is not None and _succeeds(
        "micromamba", "create", "--quiet", "--yes", "--prefix", CONDA_NGINX,
        "--override-channels", "--channel", "conda-forge", "nginx=1.31",
    )


def install(build: Path, programs: Collection[str]) -> None:
    """Build ringway and the tools, and install those of `programs` that are missing."""
    if not _succeeds(ROOT / "packaging/build", build.resolve()):
        raise BenchError("packaging/build failed")
    packages = [name for name in DEBIAN_PACKAGES if name in programs]
    if "nginx" in packages and _install_recent_nginx():
        packages.remove("nginx")
    if packages and not _install_packages(*packages):
        raise BenchError(f"cannot install {', '.join(packages)}")
    if not shutil.which("perf") and not _install_packages("linux-perf"):
        print("Going on without perf.", file=sys.stderr)


def find_installed(name: str) -> Path:
    folders = [str(CONDA_NGINX / "sbin"), *os.get_exec_path(), "/usr/sbin"]
    path = shutil.which(name, path=os.pathsep.join(folders))
    if not path:
        raise BenchError(f"{name} is not installed; run without --no-install")
    return Path(path)


def find_built(path: Path) -> Path:
    if not path.is_file():
        raise BenchError(f"{path} does not exist; packaging/build builds it")
    return path.resolve()
