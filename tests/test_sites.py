"""Choosing a site by listener and host."""

import pytest


def site(name, **keys):
    return {"routes": [{"prefix": "/", "respond": {"body": name}}], **keys}


@pytest.mark.parametrize("host, chosen", [
    ("shop.test", "exact"), ("SHOP.Test", "exact"), ("shop.test:8080", "exact"),
    ("shop.test.", "exact"), ("shop.test.:80", "exact"), ("alias.test", "exact"),
    ("www.eu.shop.test", "exact"), ("a.shop.test", "wildcard"), ("a.b.c.shop.test", "wildcard"),
    ("eu.shop.test", "wildcard"), ("A.EU.shop.test.", "longer wildcard"),
    ("myshop.test", "default"), ("shop.test.other", "default"), ("test", "default"),
    ("[::1]", "address"), ("[::1]:8080", "address"), ("127.0.0.1:1", "address"),
])
def test_exact_name_wins_then_longest_wildcard_then_default(rig, host, chosen):
    proxy = rig.serve(sites=[
        site("default"),
        site("wildcard", hosts=["*.shop.test"]),
        site("longer wildcard", hosts=["*.eu.shop.test"]),
        site("exact", hosts=["shop.test", "Alias.Test", "www.eu.shop.test"]),
        site("address", hosts=["[::1]", "127.0.0.1"]),
    ])
    assert proxy.get("/", host=host).text == chosen


def test_unknown_host_without_a_default_site_gives_404(rig):
    proxy = rig.serve(sites=[site("wildcard", hosts=["*.shop.test"])])
    assert proxy.get("/", host="shop.test").status == 404


def test_each_request_on_a_connection_chooses_its_own_site(rig):
    client = rig.serve(sites=[site(name, hosts=[name]) for name in "ab"]).client()
    assert [client.get("/", host=name).text for name in "aba"] == list("aba")


def test_site_is_served_only_on_its_own_listeners(rig):
    other = rig.address()
    proxy = rig.serve(sites=[
        site("public"), site("private", listen=f"http://{other}", hosts=["private.test"])])
    assert proxy.get("/", host="private.test").text == "public"
    assert proxy.client(other).get("/", host="private.test").text == "private"
    assert proxy.client(other).get("/", host="shop.test").status == 404


def test_thousands_of_sites_are_told_apart(rig):
    names = [f"s{number}.test" for number in range(2000)]
    client = rig.serve(sites=[site(name, hosts=[name, f"*.{name}"]) for name in names]).client()
    for name in names[::37]:
        assert client.get("/", host=name).text == name
        assert client.get("/", host=f"www.{name}").text == name
