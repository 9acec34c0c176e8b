"""What one handshake showed is not trusted in the next."""

import time

from harness.tls import Authority, Https, Identity, server_context


def without_chain(rig, identity):
    return Identity(rig.folder, identity.parsed, identity.private_key, b"")


def test_clients_intermediate_is_not_remembered(rig):
    https, root = Https(rig), Authority(rig.folder, "Root")
    alice = Authority(rig.folder, "Middle", root).issue("alice")
    proxy = https.serve(client_certificate={"ca": str(root.path)})
    assert not https.refuses(proxy, identity=alice)
    assert https.refuses(proxy, identity=without_chain(rig, alice))
    assert not https.refuses(proxy, identity=alice)


def test_backends_intermediate_is_not_remembered(rig):
    root = Authority(rig.folder, "Root")
    identity = Authority(rig.folder, "Middle", root).issue("127.0.0.1")
    apps = {"whole": rig.app(tls=server_context(identity)),
            "bare": rig.app(tls=server_context(without_chain(rig, identity)))}
    proxy = rig.serve(
        upstreams={name: {"servers": app.address, "tls": {"ca": str(root.path)}}
                   for name, app in apps.items()},
        routes=[{"prefix": f"/{name}", "proxy": name} for name in apps])
    assert [proxy.get(f"/{name}").status for name in apps] == [200, 502]


def test_session_with_a_backend_ends_with_its_certificate(rig):
    root = Authority(rig.folder, "Root")
    ends = time.time() + 5
    app = rig.app(tls=server_context(root.issue("127.0.0.1", days=(-1, 5 / 86400))))
    proxy = rig.serve(upstream={"servers": app.address, "max_idle": 0,
                                "tls": {"ca": str(root.path)}})
    assert [proxy.get("/").status for _ in range(2)] == [200, 200]
    time.sleep(max(0, ends + 2 - time.time()))
    assert proxy.get("/").status == 502
