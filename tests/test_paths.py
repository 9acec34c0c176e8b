"""How a target is normalised for routing and for forwarding."""

import pytest

ROUTES = [{"prefix": prefix, "respond": {"body": prefix}} for prefix in ["/", "/admin", "/a/b"]]


@pytest.mark.parametrize("target", [
    "/q/%2F/jobs", "/a%2fb", "/%41%7e", "/a%20b+c", "/a//b", "//a", "/100%25", "/%252e%252e/a",
    "/a;v=1/b,c=@:", "/.a/..b/.../c.", "/caf%C3%A9", "/%ff", "/a?", "/a??b", "/a?b=/../c&d=%2e",
    "/a?bad=%zz&nul=%00&cut=%", "/a?list[]={x}|y",
])
def test_target_is_forwarded_byte_for_byte(proxy, origin, target):
    proxy.client().send("GET", target)
    assert origin.accept().request().target == target


@pytest.mark.parametrize("target, resolved", [
    ("/a/./b", "/a/b"), ("/a/../b", "/b"), ("/a/b/..", "/a/"), ("/a/b/.", "/a/b/"),
    ("/a/b/../../c/", "/c/"), ("/a/%2e%2E/b", "/b"), ("/a/.%2e/b", "/b"), ("/a/%2e/b", "/a/b"),
    ("/a//../b", "/a/b"), ("/x/../%41%2F?q=/../", "/%41%2F?q=/../"), ("/../../a", "/a"),
    ("/..", "/"), ("/a/..?q", "/?q"),
])
def test_dot_segments_are_resolved_before_forwarding(proxy, origin, target, resolved):
    proxy.client().send("GET", target)
    assert origin.accept().request().target == resolved


@pytest.mark.parametrize("target, seen", [
    ("/%41%20b", "/A b"), ("/a%2Fb", "/a%2Fb"), ("/100%25", "/100%25"), ("/%2541", "/%2541"),
    ("/caf%C3%A9", "/café"), ("/a/../b?c", "/b"), ("/a+b", "/a+b"), ("/a%3Fb", "/a?b"),
])
def test_routes_see_the_decoded_path(rig, target, seen):
    proxy = rig.serve(routes=[{"prefix": "/", "respond": {"body": "$uri"}}])
    assert proxy.get(target).text == seen


@pytest.mark.parametrize("target, route", [
    ("/%61dmin", "/admin"), ("/x/../admin", "/admin"), ("/x/%2e%2e/admin/y", "/admin"),
    ("/admin/../x", "/"), ("/admin/x%2Fy", "/admin"), ("/admin//x", "/admin"), ("/x//y", "/"),
    ("/x?/../admin", "/"),
])
def test_route_is_chosen_by_the_normalised_path(rig, target, route):
    assert rig.serve(routes=ROUTES).get(target).text == route


@pytest.mark.parametrize("target", [
    "//admin", "/admin%2Fx", "/admin%2f", "/%2Fadmin", "/a%2Fb", "/a//b", "/a/%2Fb",
    "/x%2F..%2Fadmin", "/x/%2e%2e%2fadmin", "/admin/..%2Fx",
])
def test_path_that_could_mean_two_routes_is_refused(rig, target):
    assert rig.serve(routes=ROUTES).get(target).status == 400


@pytest.mark.parametrize("target", ["/%", "/%4", "/%zz", "/%4g/a", "/%4?a", "/a%00b", "/a#b"])
def test_malformed_path_is_refused(proxy, origin, target):
    assert proxy.get(target).status == 400
    assert origin.undisturbed(0)
