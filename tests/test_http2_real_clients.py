"""curl, nghttp and h2load work through the proxy."""

import subprocess

import pytest

from harness import KiB, MiB, Pairing, download, payload

pytestmark = [pytest.mark.parametrize("front", ["http2", "http2+tls"]),
              pytest.mark.parametrize("back", ["http1", "http2"])]


def run(*command, **options):
    return subprocess.run(command, capture_output=True, timeout=60, **options)


def curl(pair, target, *arguments, **options):
    how = (["--http2", "--cacert", pair.authority.path] if pair.url.startswith("https")
           else ["--http2-prior-knowledge"])
    return run("curl", "--disable", "--silent", "--noproxy", "*", *how, *arguments,
               "--write-out", "%{stderr}%{http_version}", pair.url + target, **options)


def test_curl_downloads_and_uploads(rig, front, back):
    pair = Pairing(rig, front, back, automatic=True)
    for result in [curl(pair, download(MiB)), curl(pair, download(MiB, "chunked")),
                   curl(pair, "/a", "--data-binary", "@-", input=payload(MiB)),
                   curl(pair, "/a", "--upload-file", "-", input=payload(MiB))]:
        assert (result.returncode, result.stderr, result.stdout) == (0, b"2", payload(MiB))


def test_curl_notices_a_truncated_response(rig, front, back):
    pair = Pairing(rig, front, back)
    result = rig.background(curl, pair, "/")
    pair.backend().begin(200).write(b"part").abort()
    assert result.result().returncode == 92  # CURLE_HTTP2_STREAM


def test_nghttp_uploads_with_padding_continuation_and_trailers(rig, front, back):
    pair = Pairing(rig, front, back, automatic=True)
    result = run("nghttp", "--data", rig.write("upload", payload(MiB)), "--no-content-length",
                 "--padding=100", "--continuation", "--trailer", "sum: a", "--window-bits=12",
                 pair.url)
    assert (result.returncode, result.stdout) == (0, payload(MiB))
    assert pair.origin.requests[0].trailers == ["sum: a"]


def test_h2load_gets_every_response(rig, front, back):
    pair = Pairing(rig, front, back, automatic=True, workers=2)
    result = run("h2load", "--requests=300", "--clients=3", "--max-concurrent-streams=10",
                 pair.url + download(KiB), text=True)
    assert "300 succeeded, 0 failed" in result.stdout
    assert f"({300 * KiB}) data" in result.stdout
