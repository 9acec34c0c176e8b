"""Everything that one test sets up, and its orderly end."""

import concurrent.futures
import contextlib
import itertools
import json
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from .origin import App, BlackHole, Http2App, Http2Origin, Origin
from .process import BINARY, Log, Proxy, assert_no_sanitizer_report
from .waiting import PATIENCE

# Below the range from which the kernel takes the ports of outgoing connections.
PORTS = range(12000, 32000)
_turns = itertools.count(os.getpid() * 997)


class Rig:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="ringway-"))
        self.version = "http1"  # what the clients of its proxies speak
        self._origins = []
        self._proxies = []
        self._threads = concurrent.futures.ThreadPoolExecutor(64)
        self._cleanup = contextlib.ExitStack()
        self._cleanup.callback(shutil.rmtree, self.folder)
        self._cleanup.callback(self._threads.shutdown)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._cleanup, contextlib.ExitStack() as stops:
            for proxy in self._proxies:
                stops.callback(lambda log=proxy.stderr: print(log.text()[-4000:]))
                stops.callback(proxy.stop)
                proxy.hang_up()
            for origin in self._origins:
                origin.close()

    def port(self):
        """A free port. An abstract socket named after it keeps other test processes off it."""
        for _ in PORTS:
            port = PORTS[next(_turns) % len(PORTS)]
            with contextlib.suppress(OSError), socket.socket(socket.AF_INET6) as probe:
                claim = self._cleanup.enter_context(socket.socket(socket.AF_UNIX))
                claim.bind(f"\0ringway-test-port-{port}")
                probe.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
                probe.bind(("::", port))
                return port
        raise AssertionError("no port is free")

    def address(self, family="ipv4"):
        """An "ipv4", "ipv6" or "unix" address at which nothing listens."""
        if family == "unix":
            return f"unix:{self.folder}/{next(_turns)}.sock"
        return {"ipv4": "127.0.0.1", "ipv6": "[::1]"}[family] + f":{self.port()}"

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def log(self, name):
        return Log(self.folder / name)

    def background(self, function, *args, **keywords):
        """Calls `function` on a thread and returns its future."""
        return self._threads.submit(function, *args, **keywords)

    def _keep(self, origin):
        self._origins.append(origin)
        return origin

    def origin(self, family="ipv4", **options):
        return self._keep(Origin(self.address(family), **options))

    def app(self, handler=None, family="ipv4", address=None, **options):
        return self._keep(App(address or self.address(family), handler, **options))

    def http2_origin(self, family="ipv4", **options):
        return self._keep(Http2Origin(self.address(family), **options))

    def http2_app(self, handler=None, family="ipv4", **options):
        return self._keep(Http2App(self.address(family), handler, **options))

    def black_hole(self):
        return self._keep(BlackHole(self.address()))

    def configure(self, address, backend=None, *, upstream=None, routes=None, sites=None,
                  listener=None, **top):
        """Writes a configuration and returns its path.

        Give a `backend` or an `upstream` to send everything to, or `routes`, or `sites`. A site
        listens on `address`, with the options in `listener`, unless it says otherwise. Other
        keywords go to the top level.
        """
        if upstream:
            top["upstreams"] = {"app": upstream}
        if not routes and not sites:
            handler = {"proxy": backend.address} if backend else {"respond": {"body": "ok"}}
            routes = [{"prefix": "/", **({"proxy": "app"} if upstream else handler)}]
        url = address if address.startswith("unix:") else f"http://{address}"
        listen = [{"address": url, **listener} if listener else url]
        sites = [{"listen": listen, **site} for site in sites or [{"routes": routes}]]
        # The long shutdown_timeout makes a request that never ends fail the test.
        settings = {"workers": 1, "shutdown_timeout": "5m", **top, "sites": sites}
        return self.write(f"{next(_turns)}.yaml", json.dumps(settings, indent=1))

    def launch(self, *arguments, address=None, wrapper=(), binary=BINARY, **options):
        """Runs ringway in the background, in a working directory of its own."""
        folder = self.folder / f"proxy{len(self._proxies)}"
        folder.mkdir()
        proxy = Proxy([*wrapper, binary, *arguments], address, folder, **options)
        proxy.version = self.version
        self._proxies.append(proxy)
        return proxy

    def start(self, *arguments, **options):
        """Like launch(), but waits until the proxy is ready."""
        proxy = self.launch(*arguments, **options)
        assert proxy.starts(), proxy.stderr.text()
        return proxy

    def serve(self, backend=None, *, address=None, wrapper=(), env=None, stdout=None, **settings):
        """Starts a proxy with what configure() makes of `backend` and `settings`."""
        address = address or self.address()
        path = self.configure(address, backend, **settings)
        return self.start("run", "-c", path, address=address, wrapper=wrapper, env=env,
                          stdout=stdout)

    def run(self, *arguments, wrapper=(), env=None):
        """Runs ringway to its end, in the rig's folder."""
        result = subprocess.run(
            [*wrapper, BINARY, *arguments], cwd=self.folder, env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE)
        assert_no_sanitizer_report(result.stderr)
        return result
