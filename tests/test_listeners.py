"""Listening sockets and their options."""

import os
import re
import socket
import stat

import pytest

from harness import head


def socket_file(address):
    return address.removeprefix("unix:")


def test_one_site_listens_on_every_family(rig, app):
    addresses = ipv4, ipv6, unix = [rig.address(family) for family in ["ipv4", "ipv6", "unix"]]
    proxy = rig.serve(sites=[{"listen": [f"http://{ipv4}", f"http://{ipv6}", unix],
                              "routes": [{"prefix": "/", "proxy": app.address}]}])
    assert [proxy.client(address).get("/").status for address in addresses] == [200] * 3
    assert [request["X-Forwarded-For"] for request in app.requests[:2]] == ["127.0.0.1", "::1"]


@pytest.mark.parametrize("host, options, ipv4, ipv6", [
    ("", None, True, True),
    ("0.0.0.0", None, True, False),
    ("[::]", None, False, True),
    ("[::]", {"ipv6_only": False}, True, True),
])
def test_wildcard_address_takes_the_families_that_it_names(rig, host, options, ipv4, ipv6):
    proxy = rig.serve(address=f"{host}:{rig.port()}", listener=options,
                      routes=[{"prefix": "/", "respond": {"body": "$remote_addr"}}])
    for client, served in [("127.0.0.1", ipv4), ("[::1]", ipv6)]:
        address = f"{client}:{proxy.port}"
        assert proxy.accepts(address) == served
        assert not served or proxy.client(address).get("/").text == client.strip("[]")


@pytest.mark.parametrize("options, backlog", [(None, 4096), ({"backlog": 77}, 77)])
def test_each_worker_has_a_socket_with_the_backlog(rig, options, backlog):
    with open("/proc/sys/net/core/somaxconn") as file:
        backlog = min(backlog, int(file.read()))
    proxy = rig.serve(workers=2, listener=options)
    assert [int(row[2]) for row in proxy.sockets("--listening")] == [backlog] * 2


def test_auto_workers_follow_the_affinity_mask(rig):
    core = min(os.sched_getaffinity(0))
    proxy = rig.serve(workers="auto", wrapper=["taskset", "--cpu-list", str(core)])
    assert len(proxy.sockets("--listening")) == 1


@pytest.mark.parametrize("family", ["ipv4", "unix"])
def test_every_connection_to_two_workers_is_served(rig, family):
    proxy = rig.serve(workers=2, address=rig.address(family))
    clients = [proxy.client().send("GET", "/") for _ in range(100)]
    assert [client.response().status for client in clients] == [200] * 100


@pytest.mark.parametrize("deferred, state", [(True, "SYN-RECV"), (False, "ESTAB")])
def test_deferred_accept_waits_for_data(rig, deferred, state):
    proxy = rig.serve(listener={"deferred_accept": deferred})
    client = proxy.client()
    assert [row[0] for row in proxy.sockets("state", "connected")] == [state]
    assert client.get("/").status == 200


@pytest.mark.parametrize("options, queues", [(None, []), ({"fast_open": 33}, ["33"])])
def test_fast_open_is_set_on_the_socket(rig, options, queues):
    trace = rig.log("trace")
    proxy = rig.serve(listener=options, env={"ASAN_OPTIONS": "detect_leaks=0"},
                      wrapper=["strace", "-D", "-f", "-o", trace.path, "-e", "setsockopt,listen"])
    assert proxy.connect().write(head("GET / HTTP/1.0")).response().status == 200
    trace.expect(r"listen\(")
    assert re.findall(r"TCP_FASTOPEN, \[(\d+)\]", trace.text()) == queues


@pytest.mark.parametrize("family", ["ipv4", "ipv6", "unix"])
def test_second_ringway_on_the_same_address_is_an_error(rig, family):
    first = rig.serve(address=rig.address(family))
    second = rig.run("run", "-c", rig.configure(first.address))
    assert second.returncode == 1
    assert socket_file(first.address) in second.stderr
    assert "in use" in second.stderr
    assert first.get("/").status == 200


@pytest.mark.parametrize("shares", [True, False])
def test_port_of_another_program_is_an_error(rig, shares):
    port = rig.port()
    with socket.create_server(("127.0.0.1", port), reuse_port=shares):
        result = rig.run("run", "-c", rig.configure(f"127.0.0.1:{port}"))
    assert result.returncode == 1
    assert "in use" in result.stderr


def test_port_can_be_taken_again_at_once(rig):
    first = rig.serve()
    assert first.get("/").status == 200
    first.stop()
    first.hang_up()
    assert rig.serve(address=first.address).get("/").status == 200


@pytest.mark.parametrize("umask, mode", [("077", 0o600), ("007", 0o660), ("000", 0o666)])
def test_unix_socket_takes_its_mode_from_the_umask(rig, umask, mode):
    proxy = rig.serve(address=rig.address("unix"),
                      wrapper=["sh", "-c", f'umask {umask}; exec "$@"', "sh"])
    assert stat.S_IMODE(os.stat(socket_file(proxy.address)).st_mode) & 0o666 == mode


def test_unix_socket_replaces_a_dead_one_and_is_removed_on_exit(rig):
    address = rig.address("unix")
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(socket_file(address))
    proxy = rig.serve(address=address)
    assert proxy.get("/").status == 200
    proxy.stop()
    assert not os.path.exists(socket_file(address))


def test_unix_socket_never_replaces_an_ordinary_file(rig):
    path = rig.write("precious", "data")
    assert rig.run("run", "-c", rig.configure(f"unix:{path}")).returncode == 1
    assert path.read_text() == "data"


def test_dual_stack_site_keeps_its_ipv4_clients_beside_another_site(rig):
    port = rig.port()
    url = f"http://:{port}"
    proxy = rig.serve(address=f"127.0.0.1:{port}", sites=[
        {"listen": listen, "hosts": name, "routes": {"prefix": "/", "respond": {"body": name}}}
        for name, listen in [("a", {"address": url, "ipv6_only": False}), ("b", url)]])
    for host in ["127.0.0.1", "[::1]"]:
        client = proxy.client(f"{host}:{port}")
        assert [client.get("/", host=name).text for name in "ab"] == ["a", "b"]
