"""The certificate that every contender presents."""

import subprocess
from pathlib import Path

from . import BenchError


def make_certificate(openssl: Path, folder: Path) -> Path:
    """Return a file with a new self-signed ECDSA P-256 certificate and its key."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "site.pem"
    command: list[str | Path] = [
        openssl, "req", "-x509", "-nodes", "-days", "90",
        "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
        "-subj", "/CN=bench.example", "-addext", "subjectAltName=DNS:bench.example",
        "-keyout", path.with_suffix(".key"),
    ]
    made = subprocess.run(command, capture_output=True, text=True)
    if made.returncode != 0:
        raise BenchError(f"cannot make a certificate: {made.stderr.strip()}")
    path.write_text(made.stdout + path.with_suffix(".key").read_text())
    return path
