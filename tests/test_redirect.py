"""The redirect handler."""

import re
import urllib.parse

import pytest


def redirecting(rig, redirect, regex="^/"):
    return rig.serve(routes=[{"regex": regex, "redirect": redirect}])


def test_default_is_302_without_the_query(rig):
    response = redirecting(rig, "/items/$1", r"^/old/(\d+)$").get("/old/7?a=b")
    assert (response.status, response["Location"]) == (302, "/items/7")


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_status_is_as_configured(rig, status):
    response = redirecting(rig, {"to": "https://new.test/a%20b#c", "status": status}).get("/")
    assert (response.status, response["Location"]) == (status, "https://new.test/a%20b#c")


def test_query_is_added_where_it_is_written(rig):
    client = redirecting(rig, "/new$is_args$args").client()
    assert client.get("/?a=b%20c&d=/e")["Location"] == "/new?a=b%20c&d=/e"
    assert client.get("/")["Location"] == "/new"


@pytest.mark.parametrize("host, kept", [
    ("Shop.Test:80", "shop.test"), ("[::1]:8080", "[::1]"), ("[::1]", "[::1]"),
])
def test_host_and_target_are_carried_over(rig, host, kept):
    response = redirecting(rig, "https://$host$request_uri").get("/a%2Fb%20c?d=%26", host=host)
    assert response["Location"] == f"https://{kept}/a%2Fb%20c?d=%26"


@pytest.mark.parametrize("to", ["/new/$1", "/new$uri"])
@pytest.mark.parametrize("text", ["a%20b", "caf%C3%A9", "a%3Fb%23c", "a%2Fb", "100%25",
                                  "a%0D%0AX-Added:%201"])
def test_decoded_value_is_encoded_again(rig, to, text):
    response = redirecting(rig, to, "(?s)^/(.*)").get(f"/{text}")
    assert response["Location"].replace("%3A", ":") == f"/new/{text}"
    assert "X-Added" not in response


def test_field_value_is_encoded(rig):
    location = redirecting(rig, "/find/$http_x").get("/", 'X: a "b" <c>')["Location"]
    assert not set(location) & set(' "<>')
    assert urllib.parse.unquote(location) == '/find/a "b" <c>'


@pytest.mark.parametrize("to, target, field", [
    ("/$1", "/go//other.test", "X: -"),
    ("/$1", "/go/%5Cother.test", "X: -"),
    ("/$1", "/go/%09/other.test", "X: -"),
    ("$uri", "//other.test/go/", "X: -"),
    ("$request_uri", "//other.test/go/", "X: -"),
    ("/$http_x", "/go/", "X: /other.test"),
    ("/$http_x", "/go/", "X: \\other.test"),
    ("/$arg_to", "/go/?to=/other.test", "X: -"),
    ("/$arg_none/$1", "/go/other.test", "X: -"),
])
def test_value_cannot_lead_to_another_host(rig, to, target, field):
    response = redirecting(rig, to, "/go/(.*)").get(target, field)
    assert response.status == 302
    assert re.match(r"/[^/\\\s]", response["Location"])


def test_value_in_a_query_stays_one_argument(rig):
    proxy = redirecting(rig, "/login?next=$request_uri&c=$cookie_c&a=$arg_a")
    location = proxy.get("/r?a=1%262&admin=1", "Cookie: c=x&y=1+#z")["Location"]
    assert urllib.parse.parse_qs(urllib.parse.urlsplit(location).query) == {
        "next": ["/r?a=1%262&admin=1"], "c": ["x&y=1+#z"], "a": ["1&2"]}
