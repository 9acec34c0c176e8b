"""Choosing a route by path and conditions."""

import pytest


def route(name, **keys):
    return {**keys, "respond": {"body": name}}


@pytest.mark.parametrize("target, chosen", [
    ("/", "root"), ("/app", "app"), ("/app/", "app"), ("/app/x?y", "app"), ("/app?x", "app"),
    ("/apple", "root"), ("/APP", "root"), ("/app/deep/x", "deep"), ("/app/deeper", "app"),
    ("/dir", "root"), ("/dir/", "dir"), ("/dir/x", "dir"),
    ("/app/logo.png", "exact"), ("/app/logo.png?v=1", "exact"), ("/app/logo.png/x", "app"),
    ("/app/other.png", "first regex"), ("/app/other.gif", "second regex"), ("/a?b.png", "root"),
    ("/static/a.png", "static"), ("/static/open/a.png", "first regex"), ("/static/open", "open"),
])
def test_exact_wins_then_regex_then_longest_prefix(rig, target, chosen):
    proxy = rig.serve(routes=[
        route("root", prefix="/"),
        route("first regex", regex=r"\.png$"),
        route("second regex", regex=r"\.(png|gif)$"),
        route("app", prefix="/app"),
        route("deep", prefix="/app/deep"),
        route("dir", prefix="/dir/"),
        route("static", prefix="/static", skip_regex=True),
        route("open", prefix="/static/open"),
        route("exact", exact="/app/logo.png"),
    ])
    assert proxy.get(target).text == chosen


def test_no_matching_route_gives_404_and_the_client_may_go_on(rig):
    client = rig.serve(routes=[route("a", exact="/a"), route("b", regex="^/b$")]).client()
    statuses = [client.get(target).status for target in ["/", "/a/", "/a", "/bb", "/b"]]
    assert statuses == [404, 404, 200, 404, 200]


@pytest.mark.parametrize("method, target, fields, holds", [
    ("GET", "/?v=2", ["X-Canary: 1"], True),
    ("HEAD", "/?v=2", ["X-Canary: 1"], True),
    ("POST", "/?a=b&v=2&c", ["x-canary: 1"], True),
    ("PUT", "/?v=2", ["X-Canary: 1"], False),
    ("GET", "/?v=2", [], False),
    ("GET", "/?v=2", ["X-Canary: 11"], False),
    ("GET", "/", ["X-Canary: 1"], False),
    ("GET", "/?v=22", ["X-Canary: 1"], False),
    ("GET", "/?vv=2", ["X-Canary: 1"], False),
])
def test_all_conditions_must_hold(rig, method, target, fields, holds):
    when = {"method": ["GET", "POST"], "header": {"X-Canary": "1"}, "query": {"v": "2"}}
    proxy = rig.serve(routes=[route("canary", prefix="/", when=when)])
    assert proxy.client().fetch(method, target, *fields).status == (200 if holds else 404)


@pytest.mark.parametrize("kind", ["exact", "prefix"])
def test_routes_with_conditions_are_tried_first_and_in_order(rig, kind):
    client = rig.serve(routes=[
        route("plain", **{kind: "/x"}),
        route("a", **{kind: "/x"}, when={"query": {"a": "1"}}),
        route("b", **{kind: "/x"}, when={"query": {"b": "1"}}),
    ]).client()
    chosen = [client.get(target).text for target in ["/x", "/x?b=1", "/x?b=1&a=1"]]
    assert chosen == ["plain", "b", "a"]


@pytest.mark.parametrize("match", [{"exact": "/a/b"}, {"prefix": "/a/b"}, {"regex": "b$"}])
def test_route_whose_condition_fails_is_passed_over(rig, match):
    client = rig.serve(routes=[
        route("deleting", **match, when={"method": "DELETE"}), route("shorter", prefix="/a"),
    ]).client()
    assert client.fetch("DELETE", "/a/b").text == "deleting"
    assert client.get("/a/b").text == "shorter"


def test_thousands_of_prefixes_are_told_apart(rig):
    paths = [f"/p{number % 50}/q{number}" for number in range(3000)]
    client = rig.serve(routes=[route(path, prefix=path) for path in paths]).client()
    assert [client.get(f"{path}/x").text for path in paths[::41]] == paths[::41]


def test_routes_lead_to_their_own_backends(rig):
    one, two = rig.app(), rig.app()
    client = rig.serve(upstreams={"named": {"servers": two.address}}, routes=[
        {"prefix": "/one", "proxy": one.address}, {"prefix": "/two", "proxy": "named"},
    ]).client()
    answers = [client.get(target)["X-Origin"] for target in ["/one/a", "/two/b", "/one/c"]]
    assert answers == [one.address, two.address, one.address]
    assert [request.target for request in one.requests] == ["/one/a", "/one/c"]


def test_backtracking_on_a_long_path_is_not_charged_to_each_request(rig, origin):
    proxy = rig.serve(routes=[{"regex": r"^/(\w|-|/)+$", "proxy": origin.address}])
    target = "/" + "a" * 30000 + "//b"
    before = proxy.memory()
    for _ in range(20):
        proxy.client().send("GET", target)
        assert origin.accept().head().target == target
    assert proxy.memory() - before < 64 << 20
