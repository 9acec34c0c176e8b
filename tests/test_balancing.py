"""Which server of an upstream gets a request."""

import collections
import itertools

import pytest


def turns(proxy, count):
    client = proxy.client()
    return [client.get("/")["X-Origin"] for _ in range(count)]


def test_servers_of_every_family_take_turns(rig):
    servers = [rig.app(family=family).address for family in ["ipv4", "ipv6", "unix"]]
    order = turns(rig.serve(routes=[{"prefix": "/", "proxy": servers}]), 9)
    assert sorted(order[:3]) == sorted(servers)
    assert order == order[:3] * 3


@pytest.mark.parametrize("weights, longest_run", [
    ([2, 1], 2), ([3, 3], 1), ([5, 3, 2], 2), ([100, 99], 2), ([1000, 1], 1000),
])
def test_turns_follow_the_weights_evenly_interleaved(rig, weights, longest_run):
    shares = {rig.app().address: weight for weight in weights}
    servers = [{"address": address, "weight": weight} for address, weight in shares.items()]
    order = turns(rig.serve(upstream={"servers": servers}), sum(weights))
    assert collections.Counter(order) == shares
    assert max(len(list(run)) for _, run in itertools.groupby(order)) <= longest_run


@pytest.mark.parametrize("form", ["http://127.0.0.1:{}", "localhost:{}", "http://localhost:{}"])
def test_server_may_be_a_url_or_a_name(rig, app, form):
    proxy = rig.serve(upstream={"servers": form.format(app.address.rpartition(":")[2])})
    assert turns(proxy, 3) == [app.address] * 3


def test_upstream_may_be_named_as_in_nginx(rig, app):
    proxy = rig.serve(upstream={"servers": app.address},
                      routes=[{"prefix": "/", "proxy": "http://app"}])
    assert proxy.get("/")["X-Origin"] == app.address
