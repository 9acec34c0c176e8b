"""The code behind bench/run."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class BenchError(Exception):
    """Something that the user must mend; its text says what."""
