"""Resumption of clients' sessions."""

import ssl
import pytest

from harness.tls import NAME, VERSIONS, Https, answering, client_context, get

ROUTES = answering("$tls_resumed $tls_server_name")


@pytest.fixture
def https(rig):
    return Https(rig)


@pytest.fixture(params=VERSIONS)
def context(request):
    return client_context(version=request.param, alpn=["http/1.1"])


def visit(https, proxy, context, session=None, name=NAME):
    """Returns whether the session was resumed, and the one to offer next."""
    client = https.connect(proxy, name, context, session)
    text, tls = get(client).text, client.socket.tls
    assert text == f"{'yes' if tls.session_reused else 'no'} {name or ''}"
    assert tls.selected_alpn_protocol() == "http/1.1"
    client.socket.notify()
    return tls.session_reused, tls.session


def test_ticket_resumes_on_any_worker(https, context):
    proxy = https.serve(routes=ROUTES, workers=2)
    resumed, session = visit(https, proxy, context)
    assert (resumed, session.has_ticket, session.ticket_lifetime_hint) == (False, True, 3600)
    # The kernel picks the worker by the client's port, so some of these meet the other one.
    assert all(visit(https, proxy, context, session)[0] for _ in range(24))


@pytest.mark.parametrize("name", [NAME, None])
def test_resumed_session_resumes_again(https, context, name):
    proxy = https.serve(routes=ROUTES)
    outcomes, session = [], None
    for _ in range(4):
        resumed, session = visit(https, proxy, context, session, name)
        outcomes.append(resumed)
    assert outcomes == [False, True, True, True]


@pytest.mark.parametrize("first, second", [
    (NAME, "other.test"), ("a.wild.test", "b.wild.test"), (NAME, None), (None, NAME),
], ids=["another site", "same site", "name dropped", "name added"])
def test_session_resumes_only_under_the_name_it_began_with(https, context, first, second):
    proxy = https.serve(sites=[https.site(name, routes=ROUTES)
                               for name in [NAME, "other.test", "*.wild.test"]])
    _, session = visit(https, proxy, context, name=first)
    assert visit(https, proxy, context, session, first)[0]
    assert not visit(https, proxy, context, session, second)[0]


def test_ticket_of_another_process_leads_to_a_full_handshake(https, context):
    files = https.issue(NAME).files
    first, second = (https.serve(routes=ROUTES, tls=files) for _ in range(2))
    _, session = visit(https, first, context)
    resumed, session = visit(https, second, context, session)
    assert not resumed
    if context.maximum_version == ssl.TLSVersion.TLSv1_2:
        _, session = visit(https, second, context, session)
    assert visit(https, second, context, session)[0]
