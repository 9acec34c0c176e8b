"""What a handshake may agree on, and ClientHellos that are cut up, malformed, late or many."""

import random
import re
import signal
import socket
import struct
import time
from pathlib import Path

import pytest

from harness import cut, steadily, wait_until
from harness.tls import NAME, VERSIONS, Https, TlsSocket, answering, get

ALERT, HANDSHAKE = 21, 22
SERVER_NAME, GROUPS, SIGNATURES, ALPN, SUPPORTED_VERSIONS, KEY_SHARE = 0, 10, 13, 16, 43, 51
P256, P384, X25519, X25519MLKEM768 = 23, 24, 29, 0x11ec
SUITES_1_3 = [0x1301, 0x1302, 0x1303]
SUITES_1_2 = [0xc02b, 0xc02c, 0xc02f, 0xc030, 0xcca8, 0xcca9]
X25519_KEY = bytes([9]) + bytes(31)


@pytest.fixture
def https(rig):
    return Https(rig)


@pytest.fixture
def proxy(https):
    """Has an ECDSA and an RSA certificate, and answers with what was agreed."""
    return https.serve(tls=[https.issue(NAME, kind=kind).files for kind in ["ecdsa", "rsa"]],
                       routes=answering("$tls_version $tls_cipher"))


def vector(width, data):
    return len(data).to_bytes(width, "big") + data


def numbers(*values):
    return struct.pack(f">{len(values)}H", *values)


def record(data, kind=HANDSHAKE):
    return bytes([kind, 3, 1]) + vector(2, data)


def extension(kind, data):
    return numbers(kind) + vector(2, data)


def server_name(name):
    return vector(2, b"\0" + vector(2, name))


def key_share(group, key):
    return vector(2, numbers(group) + vector(2, key))


def hello(changes=(), version=0x304, suites=SUITES_1_3 + SUITES_1_2, compression=b"\0", tail=b""):
    """A ClientHello message. `changes` replaces extensions, and `tail` follows the last."""
    extensions = {SERVER_NAME: server_name(NAME.encode()),
                  GROUPS: vector(2, numbers(X25519, P256)),
                  SIGNATURES: vector(2, numbers(0x403, 0x804, 0x401))}
    if version == 0x304:
        extensions[SUPPORTED_VERSIONS] = vector(1, numbers(version))
        extensions[KEY_SHARE] = key_share(X25519, X25519_KEY)
    extensions.update(changes)
    block = b"".join(extension(*item) for item in extensions.items()) + tail
    return b"\1" + vector(3, numbers(min(version, 0x303)) + bytes(range(32)) + vector(1, b"")
                          + vector(2, numbers(*suites)) + vector(1, compression) + vector(2, block))


def answer(proxy, message):
    """The kind and the content of the first record that answers a ClientHello."""
    peer = proxy.connect().write(record(message))
    kind, _, length = struct.unpack(">BHH", peer.read(5))
    return kind, peer.read(length)


def server_extensions(message):
    rest, found = message[44 + message[38]:], {}
    while rest:
        kind, length = struct.unpack(">HH", rest[:4])
        found[kind], rest = rest[4:4 + length], rest[4 + length:]
    return found


def all_read(proxy):
    return all(row[1] == "0" for row in proxy.sockets())


@pytest.mark.parametrize("version, agreed", [("1.2", "1.2"), ("1.3", "1.3"), (None, "1.3")])
def test_highest_common_version_is_agreed(https, proxy, version, agreed):
    client = https.connect(proxy, version=version)
    assert get(client).text.split()[0] == client.socket.tls.version() == f"TLSv{agreed}"


def test_only_versions_from_1_2_are_accepted(proxy):
    suites = [*SUITES_1_3, *SUITES_1_2, 0xc009, 0xc013, 0x002f]
    kinds = [answer(proxy, hello(version=0x300 + minor, suites=suites))[0] for minor in range(5)]
    assert kinds == [ALERT, ALERT, ALERT, HANDSHAKE, HANDSHAKE]


@pytest.mark.parametrize("key", ["ECDSA", "RSA"])
@pytest.mark.parametrize("cipher, standard", [
    ("AES128-GCM-SHA256", "AES_128_GCM_SHA256"), ("AES256-GCM-SHA384", "AES_256_GCM_SHA384"),
    ("CHACHA20-POLY1305", "CHACHA20_POLY1305_SHA256"),
])
def test_forward_secret_aead_suites_work_in_1_2(https, proxy, key, cipher, standard):
    client = https.connect(proxy, version="1.2", ciphers=f"ECDHE-{key}-{cipher}")
    assert get(client).text == f"TLSv1.2 TLS_ECDHE_{key}_WITH_{standard}"


@pytest.mark.parametrize("version, allowed", [(0x303, SUITES_1_2), (0x304, SUITES_1_3)],
                         ids=VERSIONS)
def test_every_other_suite_is_refused(proxy, version, allowed):
    suites = [high << 8 | low for high in [0, 0x13, 0xc0, 0xcc, 0xd0] for low in range(256)]
    others = [suite for suite in suites if suite not in allowed]
    for start in range(0, len(others), 64):
        offer = others[start:start + 64]
        assert answer(proxy, hello(version=version, suites=offer))[0] == ALERT, offer
        assert answer(proxy, hello(version=version, suites=offer + allowed))[0] == HANDSHAKE


@pytest.mark.parametrize("group, accepted", [
    (X25519MLKEM768, True), (X25519, True), (P256, True), (P384, True),
    (25, False), (256, False), (0x11eb, False),
], ids=["X25519MLKEM768", "X25519", "P-256", "P-384", "P-521", "ffdhe2048", "SecP256r1MLKEM768"])
def test_key_share_is_asked_for_only_in_a_listed_group(proxy, group, accepted):
    offer = {GROUPS: vector(2, numbers(group)), KEY_SHARE: vector(2, b"")}
    kind, message = answer(proxy, hello(offer))
    assert kind == (HANDSHAKE if accepted else ALERT)
    assert not accepted or server_extensions(message)[KEY_SHARE] == numbers(group)


@pytest.mark.parametrize("group", [21, 22, 25, 30], ids=["P-224", "secp256k1", "P-521", "X448"])
def test_other_groups_are_refused_in_1_2(https, group):
    proxy = https.serve(tls=https.issue(NAME, kind="rsa").files)
    assert answer(proxy, hello({GROUPS: vector(2, numbers(group))}, version=0x303))[0] == ALERT


@pytest.mark.parametrize("group, key, size", [
    (X25519MLKEM768, bytes(1184) + X25519_KEY, 1120), (X25519, X25519_KEY, 32),
], ids=["X25519MLKEM768", "X25519"])
def test_key_share_that_was_sent_is_used_without_another_round_trip(proxy, group, key, size):
    offer = {GROUPS: vector(2, numbers(X25519MLKEM768, X25519)), KEY_SHARE: key_share(group, key)}
    assert server_extensions(answer(proxy, hello(offer))[1])[KEY_SHARE][:4] == numbers(group, size)


def test_compression_is_not_agreed(proxy):
    kind, message = answer(proxy, hello(version=0x303, compression=b"\1\0"))
    assert (kind, message[41 + message[38]]) == (HANDSHAKE, 0)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("http2, offer, agreed", [
    (True, ["h2", "http/1.1"], "h2"), (True, ["http/1.1", "h2"], "h2"),
    (True, ["other", "http/1.1"], "http/1.1"), (True, [], None),
    (False, ["h2", "http/1.1"], "http/1.1"),
], ids=["h2 first", "h2 last", "http/1.1", "none", "http2 off"])
def test_alpn(https, version, http2, offer, agreed):
    client = https.connect(https.serve(http2=http2), version=version, alpn=offer)
    assert client.socket.tls.selected_alpn_protocol() == agreed
    assert agreed == "h2" or get(client).text == "ok"


def records(message, size):
    return b"".join(record(message[start:start + size]) for start in range(0, len(message), size))


CUTS = {
    "two writes": lambda message: [record(message)[:1400], record(message)[1400:]],
    "within the headers": lambda message: [*cut(record(message)[:10], 9, 0), record(message)[10:]],
    "last byte late": lambda message: [record(message)[:-1], record(message)[-1:]],
    "two records": lambda message: [records(message, 1400)],
    "before the name": lambda message: [record(message[:50]), record(message[50:])],
    "within the message header": lambda message: [record(message[:2]), record(message[2:])],
    "many records in many writes": lambda message: cut(records(message, 60), 8, 0),
    "a record for each byte": lambda message: [record(message[:4]) + records(message[4:], 1)],
}


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("pieces", CUTS.values(), ids=CUTS)
def test_client_hello_is_gathered_from_pieces(https, version, pieces):
    proxy = https.serve(sites=[https.site("first.test"), https.site(NAME)])
    padding = [f"{number:0200}" for number in range(9)]
    client = proxy.connect()
    secure = TlsSocket(client.socket, https.context(version=version, alpn=[*padding, "http/1.1"]),
                       NAME)
    for piece in pieces(secure.hello()[5:]):
        wait_until(lambda: all_read(proxy), "the proxy to read")
        client.write(piece)
    secure.handshake()
    client.socket = secure
    assert get(client).text == NAME


def test_request_that_comes_with_the_end_of_the_handshake_is_served(https, proxy):
    client = proxy.connect()
    client.socket = TlsSocket(client.socket, https.context(version="1.3"), NAME)
    client.socket.handshake(finish=False)
    assert get(client).status == 200


MALFORMED = {
    "empty message": record(b"\1\0\0\0"),
    "short message": record(b"\1" + vector(3, hello()[4:30])),
    "another message": record(b"\2" + hello()[1:]),
    "data between records": record(hello()[:50]) + record(b"x", kind=23) + record(hello()[50:]),
    "record too long": b"\x16\3\1\xff\xff" + hello().ljust(0xffff, b"\0"),
    "message too long": records(b"\1\xff\xff\xff" + bytes(200_000), 16384),
    "empty records": record(b"") * 20_000,
    "session id too long": record(hello()[:38] + b"\xff" + hello()[39:]),
    "no suites": record(hello(suites=[])),
    "no compression method": record(hello(compression=b"")),
    "half an extension": record(hello(tail=b"\0")),
    "extension overruns": record(hello(tail=numbers(99, 500))),
    "name list overruns": record(hello({SERVER_NAME: numbers(500) + b"\0" + vector(2, b"a")})),
    "name overruns": record(hello({SERVER_NAME: vector(2, b"\0" + numbers(500) + b"a")})),
    "two name extensions": record(hello(tail=extension(SERVER_NAME, server_name(b"other.test")))),
    "protocol overruns": record(hello({ALPN: vector(2, b"\x09h2")})),
    "signatures overrun": record(hello({SIGNATURES: numbers(500, 0x403)})),
}


@pytest.mark.parametrize("data", MALFORMED.values(), ids=MALFORMED)
def test_malformed_client_hello_ends_its_connection_only(rig, https, proxy, data):
    established, client = https.connect(proxy), proxy.connect()
    rig.background(client.write, data)
    assert client.drain()[0][:1] in (b"", bytes([ALERT]))
    assert get(established).status == get(https.connect(proxy)).status == 200


@pytest.mark.parametrize("data", [
    record(b"data", kind=23), record(b"\2\x28", kind=ALERT),
    b"\x80\x1c\1\0\2\0\3\0\0\0\x10\1\0\x80" + bytes(16),
], ids=["data", "alert", "SSL 2"])
def test_start_that_is_no_handshake_is_refused(proxy, data):
    reply, _ = proxy.connect().write(data).drain()
    assert reply == b"" or reply.startswith((bytes([ALERT]), b"HTTP/1.1 400"))


@pytest.mark.parametrize("group, key", [
    (X25519, b"short"), (X25519, bytes(32)), (P256, b"\4" + b"\1" * 64),
    (X25519MLKEM768, X25519_KEY),
], ids=["short", "low order", "off the curve", "half a hybrid"])
def test_bad_key_share_gets_no_further_than_the_server_hello(proxy, group, key):
    offer = {GROUPS: vector(2, numbers(group)), KEY_SHARE: key_share(group, key)}
    reply, _ = proxy.connect().write(record(hello(offer))).drain()
    if reply[:1] == bytes([HANDSHAKE]):
        reply = reply[5 + int.from_bytes(reply[3:5], "big"):]
    assert reply[:1] in (b"", bytes([ALERT]))


def test_damaged_and_shortened_client_hellos_do_no_harm(https, proxy):
    whole, chance = record(hello({ALPN: vector(2, b"\2h2")})), random.Random(0)
    for place in range(len(whole)):
        damaged = whole[:place] + bytes([whole[place] ^ chance.randrange(1, 256)])
        for data in [whole[:place], damaged + whole[place + 1:]]:
            client = proxy.connect().write(data)
            client.half_close().drain()
            client.close()
    assert get(https.connect(proxy)).status == 200


@pytest.mark.parametrize("name", [b"a" * 300, b"shop.test\0.other", b"shop.test\nforged line"],
                         ids=["long", "NUL", "line break"])
def test_malformed_name_matches_no_site_and_forges_no_log_line(https, name):
    proxy = https.serve(sites=[https.site(NAME)], error_log={"level": "info"})
    assert answer(proxy, hello({SERVER_NAME: server_name(name)}))[0] == ALERT
    proxy.stderr.expect(r" info conn=\d+: .*\n")
    assert all(line.isprintable() and line[0].isdigit() for line in proxy.stderr.lines())


@pytest.mark.parametrize("level, shown", [("notice", False), ("info", True)])
def test_failed_handshake_is_logged_at_level_info(https, level, shown):
    proxy = https.serve(error_log={"level": level})
    assert https.refuses(proxy, version="1.2", ciphers="AES128-SHA")
    proxy.hang_up()
    proxy.stop()
    levels = re.findall(r"(\w+) conn=\d+: .*handshake", proxy.stderr.text())
    assert levels == (["info"] if shown else [])


@pytest.mark.parametrize("start", [b"", b"\x16", record(hello())[:60], record(hello()[:60]),
                                   record(hello()), record(hello(version=0x303))],
                         ids=["silent", "one byte", "half a record", "half a message",
                              "after the hello of 1.3", "after the hello of 1.2"])
def test_stalled_handshake_is_closed_after_request_head_timeout(https, start):
    proxy = https.serve(request_head_timeout="300ms")
    began = time.monotonic()
    assert b"HTTP/1.1" not in proxy.connect().write(start).drain()[0]
    assert time.monotonic() - began > 0.25


def test_trickling_does_not_prolong_a_handshake(https):
    client = https.serve(request_head_timeout="300ms").connect()
    with pytest.raises(ConnectionError):
        for step in steadily(100):
            client.write(record(hello())[step:step + 1])


def test_request_head_timeout_runs_on_after_the_handshake(https):
    client = https.connect(https.serve(request_head_timeout="1s")).write(b"GET / HT")
    assert client.response().status == 408
    assert client.closes()


def test_stop_does_not_wait_for_a_handshake_that_never_ends(https, proxy):
    client = proxy.connect().write(record(hello()))
    assert client.read(1) == bytes([HANDSHAKE])
    proxy.signal()
    assert proxy.wait() == 0


SO_TIMESTAMPNS = 35


def arrival(sock):
    """When the kernel received the bytes that are next to be read."""
    [(_, _, stamp)] = sock.recvmsg(1, 64, socket.MSG_PEEK)[1]
    return struct.unpack("qq", stamp)


def test_burst_of_handshakes_waits_behind_an_established_connection(https, proxy):
    def stopped():
        tasks = Path(f"/proc/{proxy.process.pid}/task").glob("*/status")
        return all("(stopped)" in task.read_text() for task in tasks)

    established = https.connect(proxy)
    get(established)
    burst = [proxy.connect() for _ in range(100)]
    for peer in [established, *burst]:
        peer.socket.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
    wait_until(lambda: proxy.queued() == 0, "the proxy to accept")
    get(established)
    proxy.signal(signal.SIGSTOP)
    try:
        wait_until(stopped, "the proxy to pause")
        for peer in burst:
            peer.write(record(hello()))
        established.send("GET / HTTP/1.1", f"Host: {NAME}")
    finally:
        proxy.signal(signal.SIGCONT)
    answered = arrival(established.socket)
    assert sum(arrival(peer.socket) < answered for peer in burst) < 25
    assert {peer.read(1)[0] for peer in burst} == {HANDSHAKE}


def test_clients_that_leave_while_their_handshakes_wait_do_no_harm(https, proxy):
    burst = [proxy.connect() for _ in range(100)]
    for peer in burst:
        peer.write(record(hello()))
    for peer in burst[::-2]:
        peer.reset()
    assert {peer.read(1)[0] for peer in burst[::2]} == {HANDSHAKE}
    assert get(https.connect(proxy)).status == 200
