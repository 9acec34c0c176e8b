"""What `ringway check` accepts, and how it reports the rest."""

import re
from pathlib import Path

import pytest

SITE = "sites: [{listen: 'http://127.0.0.1:8080', routes: [{prefix: /, respond: 200}]}]\n"


def top(text):
    return f"{text}\n{SITE}"


def sites(*texts):
    return "sites:\n" + "".join(f"  - {{{text}, routes: [{{prefix: /, respond: 200}}]}}\n"
                                for text in texts)


def routes(*texts):
    return ("sites:\n  - listen: http://127.0.0.1:8080\n    routes:\n"
            + "".join(f"      - {{{text}}}\n" for text in texts))


def check(rig, text, **options):
    """Returns the errors as (file, line, column, cause)."""
    rig.write("main.yaml", text)
    result = rig.run("check", "-c", "main.yaml", **options)
    found = re.findall(r"^(\S+):(\d+):(\d+): (.+)$", result.stderr, re.M)
    assert result.returncode == (1 if found else 0), result.stderr
    return [(file, int(line), int(column), cause) for file, line, column, cause in found]


def test_manuals_example_is_valid(rig):
    manual = (Path(__file__).parents[1] / "docs/configuration.md").read_text()
    assert check(rig, re.search(r"```yaml\n(.*?)```", manual, re.S)[1]) == []


@pytest.mark.parametrize("text", [
    *(f"send_timeout: {value}" for value in ["250ms", "1.5s", "2m", "1h"]),
    *(f"max_request_head: {value}" for value in ["1024B", "64KiB", "1MB", "1MiB"]),
    "workers: auto", "max_connections: 16", "x-anything: {at: [all]}", "access_log: off",
    "upstreams: {a: {servers: {address: '[::1]:1', weight: 1000}}}",
    "upstreams: {a: {servers: 'http://localhost'}}", "upstreams: {a: '127.0.0.1:1'}",
])
def test_valid_setting_is_accepted(rig, text):
    assert check(rig, top(text)) == []


# Each text has a ^ before the place that the error must point at.
POINTED = [
    (top("^wrokers: 2"), "did you mean 'workers'"),
    (top("workers: 1\n^workers: 2"), "workers"),
    (top("workers: ^0"), ""),
    (top("workers: ^[1]"), ""),
    (top("max_connections: ^15"), "16"),
    (top("send_timeout: ^5"), "unit|duration"),
    (top("send_timeout: ^-1s"), ""),
    (top("send_timeout: ^99999999999999999999h"), ""),
    (top("max_request_head: ^4096"), "unit|size"),
    (top("max_request_head: ^1023B"), "1 ?KiB"),
    (top("max_response_head: ^2MiB"), "1 ?MiB"),
    (top("error_log: {level: ^loud}"), "notice"),
    (top("access_log: {format: ^$nonsense}"), "nonsense"),
    (top("shutdown_timeout: ^${RINGWAY_TEST_UNSET}"), "RINGWAY_TEST_UNSET"),
    (top("include: ^absent.yaml"), "absent.yaml"),
    (top("workers: ^*nowhere"), "nowhere|alias"),
    (top("upstreams: {a: {servers: [^127.0.0.1]}}"), "port|PORT"),
    (top("upstreams: {a: {servers: [^'127.0.0.1:65536']}}"), "port|PORT"),
    (top("upstreams: {a: {servers: [{address: '127.0.0.1:1', weight: ^0}]}}"), "1"),
    (top("upstreams: {a: {servers: [{address: '127.0.0.1:1', weight: ^1001}]}}"), "1,?000"),
    (sites("listen: ^'ftp://127.0.0.1:1'"), "http"),
    (sites("listen: {address: 'http://127.0.0.1:1', ^bakclog: 1}"), "backlog"),
    (sites("listen: 'http://127.0.0.1:1', hosts: [^'a.*.test']"), ""),
    (sites("listen: 'http://127.0.0.1:1', ^workers: 1"), "top"),
    (routes("prefix: /, respond: 200, ^x-note: a"), "x-note"),
    (routes("prefix: ^app, respond: 200"), "start with /"),
    (top("error_log: ^debug"), "level"),
    (top("access_log: ^yes"), "stdout"),
    (routes("prefix: /, redirect: ^301"), "status: 301"),
    (routes("prefix: /, redirect: ^www.shop.test"), "https://www.shop.test"),
    (routes("prefix: /, respond: ^hello"), "body: hello"),
    (routes("prefix: /, proxy: ^127.0.0.010:81"), "not a valid IP"),
    (routes("regex: ^'(', respond: 200"), "parenthesis"),
    (routes("prefix: /, proxy: ^nowhere"), "nowhere"),
    (routes("prefix: /, respond: ^1000"), ""),
    (routes("prefix: /, respond: {body: ^$hots}"), "hots"),
    (routes("prefix: /, respond: {file: ^absent}"), "absent"),
    (routes("prefix: /, redirect: {to: /a, status: ^200}"), "301"),
    (routes("prefix: /, respond: 200, when: {^methd: GET}"), "method"),
]


@pytest.mark.parametrize("text, cause", POINTED,
                         ids=[re.search(r".{,24}\^.{,16}", text)[0] for text, _ in POINTED])
def test_error_names_its_place_and_cause(rig, text, cause):
    before = text.partition("^")[0].split("\n")
    [error] = check(rig, text.replace("^", ""))
    assert error[:3] == ("main.yaml", len(before), len(before[-1]) + 1)
    assert re.search(cause, error[3])


LISTEN = "listen: 'http://127.0.0.1:1'"
INCONSISTENT = {
    "no sites": ("workers: 1\n", "sites"),
    "no servers": (top("upstreams: {a: {max_idle: 1}}"), "servers"),
    "no listen": (sites("hosts: a"), "listen"),
    "no path": (routes("respond: 200"), "prefix"),
    "two paths": (routes("exact: /, prefix: /, respond: 200"), "prefix"),
    "no handler": (routes("prefix: /"), "respond"),
    "two handlers": (routes("prefix: /, respond: 200, redirect: /a"), "respond|redirect"),
    "body and file": (routes("prefix: /, respond: {body: a, file: main.yaml}"), "file"),
    "route twice": (routes("prefix: /a, respond: 200", "prefix: /a, respond: 204"), ""),
    "host twice": (sites(f"{LISTEN}, hosts: a.test", f"{LISTEN}, hosts: A.test"), "(?i)a.test"),
    "two default sites": (sites(LISTEN, LISTEN), "default"),
    "listener options differ": (sites(
        "listen: {address: 'http://127.0.0.1:1', backlog: 5}, hosts: a",
        "listen: {address: 'http://127.0.0.1:1', backlog: 6}, hosts: b"), ""),
    "line break in a field": (routes(r'prefix: /, respond: {content_type: "a\r\nB: c"}'), ""),
    "not YAML": ("sites: [\n  {a: b\n", ""),
    "includes itself": (top("include: main.yaml"), "main.yaml|itself"),
}


@pytest.mark.parametrize("text, cause", INCONSISTENT.values(), ids=INCONSISTENT)
def test_inconsistent_file_is_refused(rig, text, cause):
    [error] = check(rig, text)
    assert re.search(cause, error[3])


@pytest.mark.parametrize("text", ["", "[a, b]", "text", "[" * 5000, "x-a: &a [*a]", "\0\1"],
                         ids=["empty", "list", "scalar", "deep", "circular", "binary"])
def test_file_that_is_no_configuration_is_refused(rig, text):
    result = rig.run("check", "-c", rig.write("main.yaml", text))
    assert result.returncode == 1
    assert "main.yaml:" in result.stderr


def test_listener_options_are_given_once_or_the_same_each_time(rig):
    tuned = "listen: {address: 'http://127.0.0.1:1', backlog: 5}"
    assert check(rig, sites(f"{LISTEN}, hosts: a", f"{tuned}, hosts: b", tuned)) == []


def test_one_run_reports_every_error_in_every_file(rig):
    rig.write("more.yaml", "upstreams:\n  app: {servers: [nonsense]}\n")
    errors = check(rig, "include: more.yaml\nwrokers: 2\nsend_timeout: 5\n" + routes(
        "regex: '(', respond: 200", "prefix: /a, proxy: absent", "prefix: /b, respond: 200",
        "prefix: /c, redirect: $nonsense"))
    assert sorted(error[:2] for error in errors) == [
        *(("main.yaml", line) for line in [2, 3, 7, 8, 10]), ("more.yaml", 2)]


def test_check_binds_and_creates_nothing(rig, origin):
    text = "access_log: access.log\nerror_log: error.log\n" + sites(
        f"listen: ['http://{origin.address}', 'unix:a.sock']")
    assert check(rig, text) == []
    assert [path.name for path in rig.folder.iterdir()] == ["main.yaml"]
