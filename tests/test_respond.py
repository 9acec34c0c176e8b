"""The respond handler."""

import itertools
import os

import pytest

from harness import KiB, MiB, Truncated, payload


def responding(rig, respond):
    return rig.serve(routes=[{"prefix": "/", "respond": respond}])


def test_default_is_200_in_plain_text(rig):
    response = responding(rig, {"body": "pöng"}).get("/")
    assert (response.status, response.text, response["Content-Length"]) == (200, "pöng", "5")
    assert response["Content-Type"] == "text/plain; charset=utf-8"
    assert "Date" in response


def test_status_and_type_are_as_configured(rig):
    response = responding(rig, {"status": 503, "body": "{}", "content_type": "a/b"}).get("/")
    assert (response.status, response["Content-Type"], response.text) == (503, "a/b", "{}")


@pytest.mark.parametrize("status", [204, 304])
def test_status_without_a_body_has_no_framing(rig, status):
    client = responding(rig, status).client()
    for _ in range(2):
        response = client.get("/")
        assert response.status == status
        assert (response["Content-Length"], response["Transfer-Encoding"]) == (None, None)


@pytest.mark.parametrize("respond", [{"body": "hello"}, {"file": "page"}])
def test_head_gets_the_length_but_no_body(rig, respond):
    rig.write("page", "hello")
    client = responding(rig, respond).client()
    assert client.fetch("HEAD", "/")["Content-Length"] == "5"
    assert client.get("/").text == "hello"


@pytest.mark.parametrize("size", [0, 1, 16 * KiB, 64 * KiB + 1, 5 * MiB + 3])
def test_file_is_sent_whole_each_time(rig, size):
    rig.write("page", payload(size))
    client = responding(rig, {"file": "page"}).client()
    for _ in range(2):
        assert client.get("/").body == payload(size)


def test_file_is_sent_to_many_clients_at_once(rig):
    rig.write("page", payload(6 * MiB))
    proxy = responding(rig, {"file": "page"})
    leaver, *clients = [proxy.client().send("GET", "/") for _ in range(5)]
    leaver.head()
    leaver.abort()
    for client in reversed(clients):
        assert client.response().body == payload(6 * MiB)


def test_file_is_opened_and_measured_at_load_time(rig):
    path = rig.write("page", "$host as loaded")
    proxy = responding(rig, {"file": "page"})
    with path.open("a") as file:
        file.write(", and more")
    path.unlink()
    assert proxy.get("/").text == "$host as loaded"


@pytest.mark.parametrize("size", [65 * KiB, MiB])
def test_file_that_shrank_never_looks_whole(rig, size):
    rig.write("page", payload(size))
    proxy = responding(rig, {"file": "page"})
    rig.write("page", payload(size // 2))
    try:
        assert proxy.get("/").status == 500
    except Truncated:
        pass


@pytest.mark.parametrize("size", [2, 65 * KiB])
def test_unread_files_hold_few_descriptors(rig, size):
    page = rig.write("page", payload(size))
    proxy = rig.serve(routes=[{"prefix": "/", "respond": {"file": str(page)}}], access_log="off")
    client = proxy.connect(receive_buffer=2 * KiB)
    client.fill(itertools.repeat(b"GET / HTTP/1.1\r\nHost: shop\r\n\r\n" * 1000))
    assert len(os.listdir(f"/proc/{proxy.process.pid}/fd")) < 30
