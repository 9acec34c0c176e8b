/* TLS, as a transport under a connection. */
#pragma once

#include "proxy/net/conn.h"
#include "proxy/net/tls/settings.h"

/* What a listener's handshakes ask of it. */
struct tls_door {
    /* Returns NULL to refuse. `name` is in lower case, and empty if the client sent none. */
    const struct tls_server *(*find)(const struct tls_door *door, struct bytes name);
    bool offers_http2;
};

/* Of a client certificate that was verified. */
struct tls_identity {
    struct bytes subject, issuer, fingerprint;
    struct bytes encoded; /* as RFC 9440 has it */
};

/* What a finished handshake settled. It lasts until the turn after the connection's last. */
struct tls_facts {
    const char *version, *cipher;
    struct bytes server_name;
    bool resumed, http2;
    const struct tls_client_check *client_check;
    const struct tls_identity *identity; /* or NULL */
};

/*
 * The protocol hears nothing until the handshake has ended or failed. A client that does not begin
 * with TLS at all is left with the plain transport.
 */
void tls_accept(struct conn *conn, const struct tls_door *door);

/* Gives up a client's handshake. What it has sent, and sends, becomes plain input. */
void tls_abandon(struct conn *conn);

/* For a connection that is still connecting. `protocol` is for ALPN; "h2" must be agreed to. */
void tls_connect(struct conn *conn, const struct tls_peer *peer, const char *protocol);

/* NULL for a plain connection. */
const struct tls_facts *tls_facts(const struct conn *conn);
