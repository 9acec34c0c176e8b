"""Starting where the kernel withholds io_uring or locked memory."""

import os
import re
import shutil

import pytest

from harness import BINARY, KiB, MiB, download, payload


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("error, cause, remedy", [
    ("EPERM", "not permitted|blocked|forbid", "io_uring_disabled"),
    ("ENOSYS", "not implemented|blocked|without", "seccomp"),
    ("EINVAL", "too old|older", r"6\.1"),
])
def test_missing_io_uring_exits_with_the_cause_and_the_remedy(rig, workers, error, cause, remedy):
    strace = ["strace", "-f", "-o", os.devnull, "-e", "trace=io_uring_setup",
              "-e", f"inject=io_uring_setup:error={error}"]
    result = rig.run("run", "-c", rig.configure(rig.address(), workers=workers), wrapper=strace,
                     env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert result.returncode == 1
    assert "io_uring" in result.stderr
    assert re.search(cause, result.stderr)
    assert re.search(remedy, result.stderr)
    assert not re.search(r"\bready\b", result.stderr)


def launch_unprivileged(rig, app, locked_memory):
    """The limit counts all rings of a user, so root picks a user that has no others."""
    address, wrapper = rig.address(), ["prlimit", f"--memlock={locked_memory}"]
    if os.geteuid() == 0:
        user = rig.port() + 30000
        wrapper += ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
    path = rig.configure(address, app)
    binary = shutil.copy(BINARY, rig.folder)
    for each in [rig.folder, path, rig.folder / BINARY.name]:
        each.chmod(0o755)
    return rig.launch("run", "-c", path, address=address, wrapper=wrapper, binary=binary)


def assert_serves(proxy):
    clients = [proxy.client().send("GET", download(100 * KiB)) for _ in range(100)]
    assert all(client.response().body == payload(100 * KiB) for client in clients)
    assert proxy.client().fetch("POST", "/", body=payload(2 * MiB)).body == payload(2 * MiB)


@pytest.mark.parametrize("limit", [64 * KiB, 256 * KiB, MiB])
def test_small_limit_on_locked_memory_is_enough(rig, app, limit):
    proxy = launch_unprivileged(rig, app, limit)
    if proxy.starts():
        assert_serves(proxy)
    else:
        assert os.geteuid() != 0, "only other rings of the same user may use the limit up"
        assert re.search("RLIMIT_MEMLOCK|ulimit -l", proxy.stderr.text())


def test_no_locked_memory_is_explained_where_the_kernel_charges_rings_to_it(rig, app):
    proxy = launch_unprivileged(rig, app, 0)
    if proxy.starts():
        assert_serves(proxy)
    else:
        assert re.search("RLIMIT_MEMLOCK|ulimit -l", proxy.stderr.text())
