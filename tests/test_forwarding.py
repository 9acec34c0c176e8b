"""What of a request's and a response's head passes the proxy, and what it adds."""

import email.utils
import time

import pytest

pytestmark = pytest.mark.usefixtures("each_version")


def test_request_and_response_pass_through(proxy, origin):
    client = proxy.client().send("POST", "/a?b=c", "Accept: */*", body=b"question")
    backend = origin.accept()
    request = backend.request()
    backend.respond(201, "Location: /a/1", body=b"answer")
    response = client.response()
    assert (request.line, request.body) == ("POST /a?b=c HTTP/1.1", b"question")
    assert request["Accept"] == "*/*"
    assert (response.status, response["Location"], response.body) == (201, "/a/1", b"answer")


def test_any_method_is_forwarded(rig, app):
    methods = ["GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS", "PATCH", "PROPFIND", "M-SEARCH",
               "get", "GETS"]
    client = rig.serve(app).client()
    for method in methods:
        assert client.fetch(method, "/").status == 200
    assert [request.method for request in app.requests] == methods


@pytest.mark.parametrize("status", [206, 301, 401, 404, 418, 500, 502, 503, 599])
def test_backend_status_and_body_are_kept(proxy, origin, status):
    client = proxy.client().send("GET", "/")
    origin.accept().expect("GET / HTTP/1.1").respond(status, body=b"its own page")
    response = client.response()
    assert (response.status, response.body) == (status, b"its own page")


@pytest.mark.parametrize("host", ["shop.test", "Shop.Test:8443", "shop.test.", "[::1]:81", "[::1]"])
def test_host_is_kept_and_forwarding_fields_are_set(proxy, origin, host):
    proxy.client(source="127.0.0.7").send("GET", "/", host=host)
    request = origin.accept().request()
    assert request["Host"] == host
    assert request["X-Forwarded-Host"] == host
    assert request["X-Forwarded-For"] == "127.0.0.7"
    assert request["X-Forwarded-Proto"] == "http"


@pytest.mark.parametrize("name", [
    "Forwarded", "X-Real-IP", "x_real_ip", "X-Forwarded-For", "x-forwarded-proto",
    "X-FORWARDED-HOST", "X-Forwarded-Port", "X-Forwarded-Prefix", "X_Forwarded_For",
    "X-Forwarded_Host", "X_Forwarded-Ssl",
])
def test_clients_forwarding_field_is_removed(proxy, origin, name):
    proxy.client().send("GET", "/", f"{name}: forged", "Accept: */*", f"{name}: forged again")
    request = origin.accept().request()
    assert "forged" not in str(request.fields)
    assert (request["X-Forwarded-For"], request["Accept"]) == ("127.0.0.1", "*/*")


def test_fields_that_only_resemble_special_ones_are_kept(proxy, origin):
    fields = ["forwarded-by: a", "x-real-ips: b", "x-forward: c", "hosts: d", "tea: e",
              "connection-id: f", "upgrade-insecure-requests: 1", "content-lengths: g", "a_b: h"]
    proxy.client().send("GET", "/", *fields)
    assert [field for field in origin.accept().request().fields if field in fields] == fields


def test_proxy_credentials_stop_at_the_proxy(proxy, origin):
    client = proxy.client().send("GET", "/", "Proxy-Authorization: Basic a", "Authorization: b")
    backend = origin.accept()
    request = backend.request()
    backend.respond(401, "Proxy-Authenticate: Basic", "WWW-Authenticate: Bearer")
    response = client.response()
    assert (request["Proxy-Authorization"], request["Authorization"]) == (None, "b")
    assert (response["Proxy-Authenticate"], response["WWW-Authenticate"]) == (None, "Bearer")


def test_set_cookie_fields_stay_apart_and_in_order(proxy, origin):
    client = proxy.client().send("GET", "/")
    origin.accept().expect("GET / HTTP/1.1").respond(
        200, "Set-Cookie: b=2", "Vary: *", "Set-Cookie: a=1")
    assert client.response().values("Set-Cookie") == ["b=2", "a=1"]


def test_large_cookies_pass_both_ways(proxy, origin):
    cookies = [f"{name}={name * 3998}" for name in "abc"]
    client = proxy.client().send("GET", "/callback", "Cookie: " + "; ".join(cookies))
    backend = origin.accept()
    assert backend.request()["Cookie"] == "; ".join(cookies)
    backend.respond(302, "Location: /", *(f"Set-Cookie: {cookie}" for cookie in cookies))
    assert client.response().values("Set-Cookie") == cookies


def test_missing_date_is_added(rig, app):
    date = rig.serve(app).get("/")["Date"]
    moment = email.utils.parsedate_to_datetime(date)
    assert date == email.utils.format_datetime(moment, usegmt=True)
    assert abs(moment.timestamp() - time.time()) < 60


def test_backends_date_is_kept(proxy, origin):
    client = proxy.client().send("GET", "/")
    origin.accept().expect("GET / HTTP/1.1").respond(200, "date: Tue, 01 Jan 2002 03:04:05 GMT")
    assert client.response()["Date"] == "Tue, 01 Jan 2002 03:04:05 GMT"


def test_via_is_not_added(rig, app):
    assert "Via" not in rig.serve(app).get("/")
    assert "Via" not in app.requests[0]


def test_partial_content_passes_unchanged(proxy, origin):
    client = proxy.client().send("GET", "/f", "Range: bytes=0-4999", "Accept-Encoding: gzip")
    backend = origin.accept()
    assert backend.request()["Range"] == "bytes=0-4999"
    backend.respond(206, "Content-Type: text/plain", "Content-Range: bytes 0-4999/20000",
                    body=b"words" * 1000)
    response = client.response()
    assert (response.status, response.body) == (206, b"words" * 1000)
    assert (response["Content-Range"], response["Content-Encoding"]) == ("bytes 0-4999/20000", None)


def test_request_without_a_body_gains_no_framing(proxy, origin):
    proxy.client().send("GET", "/")
    request = origin.accept().request()
    assert (request["Content-Length"], request["Transfer-Encoding"]) == (None, None)


def test_empty_body_keeps_its_length(proxy, origin):
    proxy.client().send("POST", "/", body=b"")
    assert origin.accept().request()["Content-Length"] == "0"


def test_trace_is_refused(proxy, origin):
    assert proxy.client().fetch("TRACE", "/").status == 405
    assert origin.undisturbed()
