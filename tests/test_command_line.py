"""Commands, their help, and their exit statuses."""

import pytest


@pytest.mark.parametrize("command, words", [
    ([], ["run", "check", "proxy"]),
    (["run"], ["-c"]),
    (["check"], ["-c"]),
    (["proxy"], ["--listen", "--to", "--workers", "--access-log"]),
])
def test_help_names_the_commands_and_options(rig, command, words):
    result = rig.run(*command, "--help")
    assert (result.returncode, result.stderr) == (0, "")
    assert [word for word in words if word not in result.stdout] == []


@pytest.mark.parametrize("arguments, named", [
    ("", "ringway"), ("serve", "serve"), ("--nonsense", "--nonsense"), ("run", "-c"),
    ("run -c", "-c"), ("check", "-c"), ("run -c a.yaml --nonsense", "--nonsense"),
    ("check -c a.yaml stray", "stray"), ("proxy --listen unix:a.sock", "--to"),
    ("proxy --to unix:b.sock", "--listen"),
    ("proxy --listen unix:a.sock --to unix:b.sock --workers many", "many"),
    ("proxy --listen ftp://127.0.0.1:1 --to unix:b.sock", "ftp"),
])
def test_bad_command_line_exits_with_2_and_names_the_fault(rig, arguments, named):
    result = rig.run(*arguments.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert named in result.stderr


@pytest.mark.parametrize("command", ["run", "check"])
def test_missing_file_exits_with_1(rig, command):
    result = rig.run(command, "-c", "absent.yaml")
    assert result.returncode == 1
    assert "absent.yaml" in result.stderr and "No such file" in result.stderr


def test_run_reports_a_bad_configuration_as_check_does(rig):
    path = rig.configure(rig.address(), wrokers=1)
    ran, checked = rig.run("run", "-c", path), rig.run("check", "-c", path)
    assert (ran.returncode, checked.returncode) == (1, 1)
    assert "wrokers" in checked.stderr and checked.stderr in ran.stderr


@pytest.mark.parametrize("key", ["access_log", "error_log"])
def test_log_that_cannot_be_opened_fails_the_start(rig, key):
    result = rig.run("run", "-c", rig.configure(rig.address(), **{key: "absent/a.log"}))
    assert result.returncode == 1
    assert "absent/a.log" in result.stderr


@pytest.mark.parametrize("repeat", [[], ["--to"]], ids=["one --to", "two"])
def test_proxy_command_serves_with_no_file(rig, repeat):
    address, one, two = rig.address(), rig.app().address, rig.app(family="unix").address
    proxy = rig.start("proxy", "--workers", "1", "--listen", f"http://{address}",
                      "--to", one, *repeat, two, address=address)
    assert {proxy.get("/a")["X-Origin"] for _ in range(2)} == {one, two}
    proxy.stdout.expect('"GET /a HTTP/1.1" 200')


def test_proxy_command_takes_an_access_log(rig, app):
    address, log = rig.address(), rig.log("access.log")
    proxy = rig.start("proxy", "--listen", f"http://{address}", "--to", app.address,
                      "--workers", "1", "--access-log", log.path, address=address)
    proxy.get("/a")
    log.expect('"GET /a HTTP/1.1" 200')
    assert proxy.stdout.text() == ""
