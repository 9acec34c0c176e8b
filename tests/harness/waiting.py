"""Waiting for events."""

import time

PATIENCE = 15  # seconds after which an event that should come counts as missing


def wait_until(condition, what, pause=0.003):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
    return value


def steadily(steps=20):
    """Counts tenths of a second: by default, for twice a timeout of 1 s."""
    for step in range(steps):
        time.sleep(0.1)
        yield step
