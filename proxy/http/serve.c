#include "proxy/http/serve.h"

#include "proxy/http/http1/http1.h"
#include "proxy/http/http2/http2.h"

#define PREFACE "PRI * HTTP/2.0"

static void on_input(struct conn *conn)
{
    const struct http_service *service = conn->context;
    char start[sizeof PREFACE - 1];
    size_t length = MIN(conn->input.length, sizeof start);
    bool http2;

    if (tls_facts(conn)) {
        http2 = tls_facts(conn)->http2;
    } else {
        chain_peek(&conn->input, start, length);
        http2 = service->door.offers_http2 && memcmp(start, PREFACE, length) == 0;
        if (http2 && length < sizeof start && !conn->input_ended) {
            conn_read(conn);
            return;
        }
        http2 &= length == sizeof start;
    }
    (http2 ? http2_serve : http1_serve)(conn);
    conn->protocol->input(conn);
}

static void on_trouble(struct conn *conn, enum conn_trouble trouble, int error)
{
    if (trouble == CONN_HANDSHAKE_FAILED || trouble == CONN_CONNECT_TIMEOUT) {
        char client[PEER_TEXT_SIZE];

        *put_peer(client, &conn->peer) = '\0';
        log_event(LOG_INFO, conn->number, "the TLS handshake with %s failed: %s", client,
                  conn->input_error ?: "it took too long");
        /* Its request may be on the way, and a reset would destroy our alert. */
        tls_abandon(conn);
        (trouble == CONN_HANDSHAKE_FAILED ? conn_close_lingering : conn_close)(conn);
    } else if (conn->handshaking) {
        conn_abort(conn);
    } else {
        /* What little has come may yet be owed a 408. */
        http1_serve(conn);
        conn->protocol->input(conn);
        if (conn->protocol)
            conn->protocol->trouble(conn, trouble, error);
    }
}

static const struct protocol undecided = {.input = on_input, .trouble = on_trouble};

void http_serve(struct conn *conn, struct http_service *service)
{
    conn->protocol = &undecided;
    conn->context = service;
    conn->send_timeout = service->send_timeout;
    conn_set_deadline(conn, service->head_timeout);
    if (service->door.find)
        tls_accept(conn, &service->door);
    conn_read(conn);
}
