"""The values of variables, and how they are escaped in a body."""

import datetime
import html
import json
import time

import pytest


def showing(rig, body, regex="^/", address=None, **respond):
    return rig.serve(routes=[{"regex": regex, "respond": {"body": body, **respond}}],
                     address=address)


@pytest.mark.parametrize("template, value", [
    ("$host", "shop.test"),
    ("$remote_addr $scheme", "127.0.0.1 http"),
    ("$request_method $request_uri", "GET /%61?q=a%20b&flag&q=2&qq=3"),
    ("$uri", "/a"),
    ("$is_args|$args", "?|q=a%20b&flag&q=2&qq=3"),
    ("$arg_q|$arg_qq|$arg_flag|$arg_none", "a%20b|3||"),
    ("$http_x_two_words|$http_none", "first|"),
    ("$cookie_id|$cookie_sid|$cookie_none", "a%20b|1|"),
    ("$(host)name costs $$5", "shop.testname costs $5"),
])
def test_variable_describes_the_request(rig, template, value):
    response = showing(rig, template).get(
        "/x/../%61?q=a%20b&flag&q=2&qq=3", "X-Two-Words: first", "X-Two-Words: second",
        "Cookie: sid=1; id=a%20b; id=later", host="Shop.Test:8080")
    assert response.text == value


def test_query_variables_are_empty_without_a_query(rig):
    assert showing(rig, "[$is_args$args$arg_a]").get("/").text == "[]"


def test_ports_are_those_of_the_connection(rig):
    proxy = showing(rig, "$remote_port $server_port")
    text = proxy.get("/", host="shop.test:1").text
    assert text == f"{proxy.peers[0].socket.getsockname()[1]} {proxy.port}"


@pytest.mark.parametrize("family, shown", [("ipv6", "::1"), ("unix", "unix:")])
def test_remote_addr_follows_the_family(rig, family, shown):
    proxy = showing(rig, "$remote_addr|$remote_port", address=rig.address(family))
    address, port = proxy.get("/").text.split("|")
    assert (address, port.isdigit()) == (shown, family != "unix")


def test_captures_are_numbered_and_named(rig):
    proxy = showing(rig, "$2 $1 $item [$3]", regex=r"^/(\w+)/(?<item>\d+)(/more)?$")
    assert proxy.get("/books/42").text == "42 books 42 []"


def test_there_are_nine_numbered_captures(rig):
    assert showing(rig, "$9$5$1", regex="^/" + "(.)" * 9).get("/abcdefghi").text == "iea"


def test_connection_number_is_unique_across_workers(rig):
    proxy = rig.serve(workers=2, routes=[{"prefix": "/", "respond": {"body": "$connection"}}])
    numbers = set()
    for _ in range(40):
        client = proxy.client()
        number = client.get("/").text
        assert client.get("/").text == number
        numbers.add(int(number))
        client.abort()
    assert len(numbers) == 40


def test_time_variables_tell_the_time(rig):
    local, iso = showing(rig, "$time_local|$time_iso8601").get("/").text.split("|")
    moment = datetime.datetime.fromisoformat(iso)
    assert abs(moment.timestamp() - time.time()) < 60
    assert datetime.datetime.strptime(local, "%d/%b/%Y:%H:%M:%S %z") == moment


MARKUP = "<b a=\"1\" c='2'>&amp;\\\t</b>"


@pytest.mark.parametrize("content_type", [
    "text/html", "text/html; charset=utf-8", "application/xml", "image/svg+xml",
])
def test_value_is_escaped_in_markup(rig, content_type):
    proxy = showing(rig, "<p>$http_x</p>", content_type=content_type)
    inner = proxy.get("/", f"X: {MARKUP}").text.removeprefix("<p>").removesuffix("</p>")
    assert not set(inner) & set("<>\"'")
    assert html.unescape(inner) == MARKUP


@pytest.mark.parametrize("content_type", ["application/json", "application/problem+json"])
def test_value_is_escaped_in_json(rig, content_type):
    proxy = showing(rig, '{"x": "$http_x", "path": "$uri"}', content_type=content_type)
    response = proxy.get("/a%0A%01%22%C3%A9", f"X: {MARKUP}")
    assert json.loads(response.body) == {"x": MARKUP, "path": '/a\n\x01"é'}


def test_value_is_left_alone_in_plain_text(rig):
    assert showing(rig, "$http_x").get("/", f"X: {MARKUP} $host").text == f"{MARKUP} $host"
