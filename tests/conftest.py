"""Fixtures of the black-box suite. harness/__init__.py describes how the tests are arranged."""

import resource

import pytest

pytest.register_assert_rewrite("harness")

from harness import Rig  # noqa: E402


def pytest_configure():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


@pytest.fixture
def rig():
    """Makes proxies and origins. Afterwards each proxy must stop cleanly on SIGTERM."""
    with Rig() as rig:
        yield rig


@pytest.fixture(params=["http1", "http2"])
def version(request):
    """A test that suits only one of these overrides it with `parametrize`."""
    return request.param


@pytest.fixture
def each_version(rig, version):
    """Runs a test once for each version of HTTP that `proxy.client()` can speak."""
    rig.version = version


@pytest.fixture
def origin(rig):
    """A backend that the test plays by hand."""
    return rig.origin()


@pytest.fixture
def app(rig):
    """A backend that answers by itself."""
    return rig.app()


@pytest.fixture
def proxy(rig, origin):
    """A proxy with default settings that sends everything to `origin`."""
    return rig.serve(origin)
