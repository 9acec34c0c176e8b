"""A proxy between a client and a backend that each speak either version, plain or over TLS."""

from .client import HOST, Http1Client
from .tls import Authority, client_context, server_context
from .wire import Peer

ALPN = {"http1": ["http/1.1"], "http2": ["h2"]}


class Pairing:
    """`front` and `back` are "http1" or "http2", with "+tls" after it for TLS.

    The test plays the backend, unless it is `automatic`. `origin` holds the backend's options and
    `upstream` the upstream's. Other keywords go to the top level.
    """

    def __init__(self, rig, front, back, automatic=False, origin=None, upstream=None, **settings):
        self.front, _, self._front_tls = front.partition("+")
        self.back, _, back_tls = back.partition("+")
        origin, upstream = dict(origin or {}), dict(upstream or {})
        address, site = rig.address(), {"routes": [{"prefix": "/", "proxy": "app"}]}
        if self._front_tls or back_tls:
            self.authority = Authority(rig.folder)
            identity = self.authority.issue(HOST, "127.0.0.1")
        if self._front_tls:
            site.update(listen=f"https://{address}", tls=identity.files)
        if back_tls:
            origin["tls"] = server_context(identity, alpn=ALPN[self.back])
            upstream["tls"] = {"ca": str(self.authority.path)}
        makers = {"http1": (rig.origin, rig.app), "http2": (rig.http2_origin, rig.http2_app)}
        self.origin = makers[self.back][automatic](**origin)
        upstream = {"servers": self.origin.address, "protocol": self.back, **upstream}
        self.proxy = rig.serve(address=address, upstream=upstream, sites=[site], **settings)
        self.url = f"{'https' if self._front_tls else 'http'}://{address}"

    def _context(self):
        return client_context(self.authority, alpn=ALPN[self.front]) if self._front_tls else None

    def connect(self, **options):
        """Opens a raw connection."""
        peer = self.proxy.connect(**options)
        if self._front_tls:
            peer = Peer(self._context().wrap_socket(peer.socket, server_hostname=HOST))
            self.proxy.peers.append(peer)
        return peer

    def client(self, **options):
        if self.front == "http2":
            return self.proxy.http2(tls=self._context(), **options)
        return Http1Client(self.connect(**options))

    def backend(self):
        """The backend's end of the next request, with the head read. HTTP/1 must connect anew."""
        backend = self.origin.accept() if self.back == "http2" else self.origin.responder()
        backend.head()
        return backend

    def open(self, method="GET", target="/", *fields, **more):
        """Sends a whole request. Returns the client, and the backend that has read it."""
        client = self.client().send(method, target, *fields, **more)
        backend = self.backend()
        backend.rest()
        return client, backend
