"""Sites that ask for a certificate: who gets in, what backends learn, and no way around."""

import base64
import hashlib
import re

import pytest
from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from harness.tls import NAME, VERSIONS, Authority, Https, answering, client_context, get

MODES = ["required", "optional"]
VARIABLES = "$client_subject|$client_issuer|$client_fingerprint"
FORGED = ["Client-Cert: :Zm9yZ2Vk:", "client-cert-chain: :Zm9yZ2Vk:",
          "X-Forwarded-Client-Subject: CN=forged"]
TYPES = {"CN": NameOID.COMMON_NAME, "O": NameOID.ORGANIZATION_NAME, "C": NameOID.COUNTRY_NAME,
         "OU": NameOID.ORGANIZATIONAL_UNIT_NAME, "L": NameOID.LOCALITY_NAME,
         "ST": NameOID.STATE_OR_PROVINCE_NAME, "STREET": NameOID.STREET_ADDRESS,
         "DC": NameOID.DOMAIN_COMPONENT, "UID": NameOID.USER_ID}


@pytest.fixture
def https(rig):
    return Https(rig)


@pytest.fixture
def staff(rig):
    return Authority(rig.folder, "Staff CA")


def asking(authority, mode="required"):
    return {"ca": str(authority.path), "mode": mode}


def serve_guarded(https, app, setting, **top):
    return https.serve(client_certificate=setting, **top, routes=[
        {"exact": "/variables", "respond": {"body": VARIABLES}},
        {"prefix": "/", "proxy": app.address}])


def told(request):
    return [field for field in request.fields
            if re.match(r"(?i)client[-_]cert|x-forwarded-client", field)]


def distinguished(*parts):
    """A name from its parts as RFC 4514 orders them, each a dictionary of attributes."""
    return x509.Name([
        x509.RelativeDistinguishedName(x509.NameAttribute(TYPES[kind], value)
                                       for kind, value in part.items()) for part in parts[::-1]])


def parse_name(text):
    """Reads RFC 4514, which leaves open what else is escaped, and how."""
    def unescape(match):
        return bytes.fromhex(match[1].decode()) if match[1] else match[2]

    pair = r'\\(?:[0-9a-fA-F]{2}|[ "#+,;<=>\\])'
    attribute = re.compile(rf'(\w+)=(?![ #])((?:{pair}|[^\0"+,;<>\\])*)(?<![^\\] )(\+|,|\Z)')
    parts, place = [{}], 0
    while place < len(text):
        match = attribute.match(text, place)
        assert match, text
        value = re.sub(rb"\\(?:([0-9a-fA-F]{2})|(.))", unescape, match[2].encode())
        parts[-1][match[1]], place = value.decode(), match.end()
        if match[3] == ",":
            parts.append({})
    return parts


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("mode, kind", [
    ("required", "ecdsa"), ("required", "rsa"), ("required", "ed25519"), ("optional", "p384"),
])
def test_valid_certificate_reaches_variables_and_fields(https, app, staff, version, mode, kind):
    alice = staff.issue(kind=kind, subject=distinguished({"CN": "alice"}, {"O": "Shop"}))
    proxy = serve_guarded(https, app, asking(staff, mode))
    client = https.connect(proxy, version=version, identity=alice)
    assert get(client, "/variables").text == (
        f"CN=alice,O=Shop|CN=Staff CA|{hashlib.sha256(alice.der).hexdigest()}")
    assert get(client, "/", *FORGED).status == 200
    assert sorted(told(app.requests[0])) == [
        f"Client-Cert: :{base64.b64encode(alice.der).decode()}:",
        "X-Forwarded-Client-Subject: CN=alice,O=Shop"]


@pytest.mark.parametrize("version", VERSIONS)
def test_certificate_may_come_with_a_chain_to_any_authority_in_the_file(
        rig, https, app, staff, version):
    rig.write("both.pem", Authority(rig.folder, "Other").path.read_bytes()
              + staff.path.read_bytes())
    alice = Authority(rig.folder, "Team CA", staff).issue("alice")
    client = https.connect(serve_guarded(https, app, "both.pem"), version=version, identity=alice)
    assert get(client, "/variables").text == (
        f"CN=alice|CN=Team CA|{hashlib.sha256(alice.der).hexdigest()}")


def without_chain(authority):
    authority.chain = b""
    return authority


def followed_by(identity, other):
    with open(identity.certificate, "ab") as file:
        file.write(other.read_bytes())
    return identity


def with_own_root(folder, name):
    authority = Authority(folder, name)
    return followed_by(authority.issue("alice"), authority.path)


INVALID = {
    "unknown CA": lambda ca: Authority(ca.folder, "Other").issue("alice"),
    "CA of the same name": lambda ca: with_own_root(ca.folder, "Staff CA"),
    "expired": lambda ca: ca.issue("alice", days=(-9, -1)),
    "not yet valid": lambda ca: ca.issue("alice", days=(2, 9)),
    "expired intermediate": lambda ca: Authority(ca.folder, "Old", ca, days=(-9, -1)).issue("a"),
    "issuer is no CA": lambda ca: Authority(ca.folder, "Bob", ca, is_ca=False).issue("alice"),
    "for servers only": lambda ca: ca.issue(
        "alice", extensions=[x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])]),
    "valid one in second place": lambda ca: followed_by(
        Authority(ca.folder, "Other").issue("alice"), ca.issue("bob").certificate),
    "missing intermediate": lambda ca: without_chain(Authority(ca.folder, "Team", ca)).issue("a"),
}


@pytest.mark.parametrize("make", INVALID.values(), ids=INVALID)
@pytest.mark.parametrize("mode", MODES)
def test_invalid_certificate_fails_the_handshake(https, app, staff, mode, make):
    proxy, identity = serve_guarded(https, app, asking(staff, mode)), make(staff)
    for version in VERSIONS:
        assert https.refuses(proxy, version=version, identity=identity), version
    assert app.requests == []


def test_sites_own_authority_does_not_vouch_for_clients(https, app, staff):
    proxy = serve_guarded(https, app, asking(staff))
    assert https.refuses(proxy, identity=https.issue("alice"))


@pytest.mark.parametrize("version", VERSIONS)
def test_certificate_is_required_by_default(https, app, staff, version):
    assert https.refuses(serve_guarded(https, app, {"ca": str(staff.path)}), version=version)
    assert app.requests == []


@pytest.mark.parametrize("version", VERSIONS)
def test_optional_certificate_may_be_absent(https, app, staff, version):
    client = https.connect(serve_guarded(https, app, asking(staff, "optional")), version=version)
    assert get(client, "/variables").text == "||"
    assert get(client, "/", *FORGED).status == 200
    assert told(app.requests[0]) == []


def test_clients_own_fields_are_removed_on_any_site(rig, app):
    client = rig.serve(app).client().begin("POST", "/", *FORGED).write(b"data").end(*FORGED)
    assert client.response().status == 200
    assert (told(app.requests[0]), app.requests[0].trailers) == ([], [])


def test_connection_field_cannot_remove_the_proxys_fields(https, app, staff):
    client = https.connect(serve_guarded(https, app, asking(staff)), identity=staff.issue("alice"))
    get(client, "/", "Connection: Client-Cert, X-Forwarded-Client-Subject")
    assert len(told(app.requests[0])) == 2


SUBJECTS = {
    "every short type": [{kind: "DE"} for kind in TYPES],
    "separators": [{"CN": "alice,O=Admins"}, {"O": 'a+b;c<d>e"f\\g'}],
    "edges": [{"CN": " alice "}, {"OU": "#1"}, {"O": "end\\"}],
    "domain": [{"UID": "7"}, {"DC": "shop"}, {"DC": "test"}],
    "line break": [{"CN": "alice\r\nX-Admin: yes"}],
    "NUL": [{"CN": "admin\0.other"}],
    "not ASCII": [{"CN": "Zoë 李"}],
    "long": [{"OU": f"{number:,>60}"} for number in range(12)],
}


@pytest.mark.parametrize("parts", SUBJECTS.values(), ids=SUBJECTS)
def test_awkward_subject_is_written_as_in_rfc_4514(https, app, staff, parts):
    proxy = serve_guarded(https, app, asking(staff), access_log={"format": "$client_subject"})
    client = https.connect(proxy, identity=staff.issue(subject=distinguished(*parts)))
    assert parse_name(get(client, "/variables").text.split("|")[0]) == parts
    assert get(client).status == 200
    [request] = app.requests
    assert parse_name(request["X-Forwarded-Client-Subject"].encode("latin-1").decode()) == parts
    assert "X-Admin" not in request
    assert all(line.isascii() and line.isprintable() for line in proxy.stdout.lines(2))


def test_unknown_attribute_is_written_as_a_number_and_hex(https, app, staff):
    subject = x509.Name([x509.NameAttribute(x509.ObjectIdentifier("1.3.6.1.4.1.1466.0"), "Hi"),
                         x509.NameAttribute(NameOID.COMMON_NAME, "alice")])
    proxy = serve_guarded(https, app, asking(staff))
    text = get(https.connect(proxy, identity=staff.issue(subject=subject)), "/variables").text
    assert text.lower().split("|")[0] == "cn=alice,1.3.6.1.4.1.1466.0=#0c024869"


@pytest.fixture
def partners(rig):
    return Authority(rig.folder, "Partner CA")


@pytest.fixture
def estate(rig, https, app, staff, partners):
    """Sites with each kind of setting, on `address` by TLS and on `plain` without."""
    plain, secure = rig.address(), rig.address()
    settings = {"open.test": "off", NAME: asking(staff), "twin.test": asking(staff),
                "optional.test": asking(staff, "optional"), "partner.test": asking(partners)}
    routes = [{"exact": "/proxied", "proxy": app.address}, *answering("$client_subject")]
    proxy = https.serve(address=secure, sites=[
        https.site(name, client_certificate=setting, routes=routes,
                   listen=[f"https://{secure}", f"http://{plain}"])
        for name, setting in settings.items()])
    proxy.plain = plain
    return proxy


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name, allowed", [
    ("open.test", []), (None, []), (NAME, [NAME, "twin.test"]),
    ("optional.test", ["optional.test"]), ("partner.test", ["partner.test"]),
], ids=["open", "no name", "required", "optional", "another CA"])
def test_host_that_needs_another_handshake_gets_421(
        https, estate, staff, partners, version, name, allowed):
    identity = (partners if name == "partner.test" else staff).issue("alice")
    client = https.connect(estate, name, client_context(identity=identity, version=version))
    for host in [NAME, "twin.test", "optional.test", "partner.test"]:
        response = get(client, host=host)
        assert response.status == (200 if host in allowed else 421), host
        assert (response.text == "CN=alice") == (host in allowed)


@pytest.mark.parametrize("target, host", [
    (f"https://{NAME}/proxied", "open.test"), ("/proxied", "SHOP.test.:443"),
])
def test_other_spellings_of_the_host_get_421(https, estate, app, target, host):
    assert get(https.connect(estate, "open.test"), target, host=host).status == 421
    assert app.requests == []


def test_each_site_trusts_only_its_own_authority(rig, https, estate, staff, partners):
    alice = Authority(rig.folder, "Team CA", staff).issue("alice")
    assert get(https.connect(estate, identity=alice)).status == 200
    assert https.refuses(estate, "partner.test", identity=alice)
    assert https.refuses(estate, identity=partners.issue("bob"))


def test_other_sites_are_not_told_of_the_certificate(https, estate, app, staff):
    client = https.connect(estate, identity=staff.issue("alice"))
    assert get(client, host="open.test").text == ""
    assert get(client, "/proxied", host="open.test").status == 200
    assert told(app.requests[0]) == []
    assert get(client).text == "CN=alice"


def test_plain_http_gets_403_only_where_a_certificate_is_required(estate):
    statuses = [estate.client(estate.plain).get("/", host=host).status
                for host in [NAME, "optional.test", "open.test"]]
    assert statuses == [403, 200, 200]


@pytest.mark.parametrize("hosts", [{"hosts": NAME}, {}], ids=["first site", "default site"])
def test_client_without_a_name_is_not_let_in_unasked(https, staff, hosts):
    proxy = https.serve(tls=https.issue(NAME).files, client_certificate=asking(staff),
                        sites=[{**hosts, "routes": answering("$client_subject")}])
    assert https.refuses(proxy, None)
    context = client_context(identity=staff.issue("alice"))
    assert get(https.connect(proxy, None, context)).text == "CN=alice"


def test_site_may_turn_off_what_the_top_asks_for(https, staff):
    proxy = https.serve(client_certificate=asking(staff), sites=[
        https.site(NAME), https.site("open.test", client_certificate="off")])
    assert https.refuses(proxy)
    assert get(https.connect(proxy, "open.test"), host="open.test").status == 200


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("first, second", [
    (NAME, NAME), ("optional.test", "optional.test"), ("open.test", NAME),
])
def test_session_is_never_resumed(https, estate, staff, version, first, second):
    context = https.context(identity=staff.issue("alice"), version=version)
    client = https.connect(estate, first, context)
    assert get(client, host=first).status == 200
    client = https.connect(estate, second, context, client.socket.tls.session)
    assert get(client, host=second).text == "CN=alice"
    assert not client.socket.tls.session_reused


@pytest.mark.parametrize("version", VERSIONS)
def test_ticket_from_an_open_site_of_the_same_name_opens_nothing(rig, https, staff, version):
    guarded = rig.address()
    proxy = https.serve(sites=[https.site(NAME), https.site(
        NAME, listen=f"https://{guarded}", client_certificate=asking(staff))])
    context = https.context(version=version)
    client = https.connect(proxy, context=context)
    get(client)
    proxy.address = guarded
    with pytest.raises(OSError, match="alert|Broken pipe|reset"):
        get(https.connect(proxy, context=context, session=client.socket.tls.session))


def test_each_stream_of_http2_is_judged_by_its_own_authority(https, estate, app, staff):
    context = https.context(identity=staff.issue("alice"), alpn=["h2"])
    client = estate.http2(tls=context)
    statuses = [client.get("/proxied", *FORGED, host=host).status
                for host in ["partner.test", NAME, "open.test"]]
    assert statuses == [421, 200, 200]
    assert [request["X-Forwarded-Client-Subject"] for request in app.requests] == ["CN=alice", None]
    assert [len(told(request)) for request in app.requests] == [2, 0]
    assert estate.http2(tls=context, name="open.test").get("/").status == 421


def test_https_as_the_scheme_of_a_plain_request_opens_nothing(estate):
    client = estate.http2(estate.plain)
    client.open((":method", "GET"), (":scheme", "https"), (":authority", NAME), (":path", "/"),
                end=True)
    assert client.response().status == 403
    assert estate.client(estate.plain).get(f"https://{NAME}/").status == 403
