"""Many sites, and many idle connections."""

import pytest

from harness import KiB, SANITIZED, download
from harness.tls import VERSIONS, Https, get


@pytest.fixture
def https(rig):
    return Https(rig)


def test_ten_thousand_sites_have_their_own_certificates(https):
    names = [f"site{number}.test" for number in range(10_000)]
    proxy = https.serve(sites=[https.site(name) for name in names], workers=2)
    context = https.context()
    for name in [*names[::101], names[-1]]:
        assert get(https.connect(proxy, name, context), host=name).text == name
    assert https.refuses(proxy, "site10000.test")


@pytest.mark.parametrize("version", VERSIONS)
def test_idle_connection_costs_at_most_4_kib(https, app, version):
    def idle_clients(count):
        clients = [https.connect(proxy, context=context) for _ in range(count)]
        assert all(len(get(client, download(20 * KiB)).body) == 20 * KiB for client in clients)
        return clients

    proxy = https.serve(app, access_log="off")
    context, count = https.context(version=version), 50 if SANITIZED else 600
    # Brings the worker's own buffers into memory, which they take only once.
    for client in idle_clients(50):
        for _ in range(count // 20):
            get(client, "/", f"X: {'x' * 20 * KiB}")
    before = proxy.memory()
    clients = idle_clients(count)
    assert SANITIZED or (proxy.memory() - before) / count <= 4 * KiB
    assert get(clients[0]).status == 200
