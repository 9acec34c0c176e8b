"""No peer keeps an HTTP/2 connection, or a request, waiting for ever."""

import contextlib
import signal
import time

import pytest

from harness import wait_until
from harness.http2 import PING, frame, settings_frame


def test_answer_and_body_timeout_may_fall_in_one_turn(rig, origin):
    proxy = rig.serve(origin, request_body_timeout="1s")
    client = proxy.http2().begin("POST", "/")
    backend = origin.accept()
    backend.head()
    proxy.signal(signal.SIGSTOP)
    backend.respond(403)
    time.sleep(1.1)
    proxy.signal(signal.SIGCONT)
    assert client.response().status in (403, 408)
    assert client.connection.lives()


def test_connect_and_body_timeouts_may_fall_in_one_turn(rig):
    proxy = rig.serve(rig.black_hole(), upstream_connect_timeout="300ms",
                      request_body_timeout="300ms")
    client = proxy.http2().begin("POST", "/")
    assert client.response().status in (408, 504)
    assert client.connection.lives()


@pytest.mark.parametrize("requests", [0, 1])
def test_pings_do_not_keep_an_idle_connection(rig, requests):
    client = rig.serve(request_head_timeout="1s", keepalive_timeout="1s").http2()
    assert all(client.get("/").status == 200 for _ in range(requests))

    def ping():
        with contextlib.suppress(OSError):
            client.connection.write(frame(PING, payload=bytes(8)))
        time.sleep(0.1)
        return client.connection.goaways or client.connection.ending

    assert wait_until(ping, "the connection to end")


def test_backend_that_sends_no_settings_is_passed_over(rig, origin):
    servers = [origin.address, rig.http2_app().address]
    proxy = rig.serve(upstream={"servers": servers, "protocol": "http2"},
                      upstream_connect_timeout="1s")
    assert proxy.client().fetch("POST", "/", body=b"data").body == b"data"
    proxy.stderr.expect("upstream_connect_timeout.*no HTTP/2 SETTINGS")


def test_connection_that_takes_no_more_streams_is_replaced(rig):
    origin = rig.http2_origin()
    proxy = rig.serve(upstream={"servers": origin.address, "protocol": "http2"})
    first = proxy.client().send("GET", "/")
    backend = origin.accept()
    assert backend.connection.write(settings_frame(max_streams=0)).ping()
    second = proxy.client().send("GET", "/")
    origin.accept().respond(201)
    backend.respond(200)
    assert (first.response().status, second.response().status) == (200, 201)
    assert len(origin.connections) == 2
