/* Moves bytes between a connection and wolfSSL, which never sees a socket. */
#include "proxy/common/local.h"
#include "proxy/net/tls/hello.h"
#include "proxy/net/tls/session.h"

int tls_pull(WOLFSSL *ssl, char *to, int room, void *tls)
{
    struct chain *incoming = &((struct tls *)tls)->incoming;
    size_t length = MIN((size_t)room, incoming->length);

    if (!length)
        return WOLFSSL_CBIO_ERR_WANT_READ;
    chain_peek(incoming, to, length);
    chain_consume(incoming, length);
    return (int)length;
}

/* It always takes everything: back-pressure is applied before encryption. */
int tls_push(WOLFSSL *ssl, char *data, int length, void *tls)
{
    struct conn *conn = ((struct tls *)tls)->conn;

    if (!conn->send_failed)
        chain_write(&conn->socket.output, data, (size_t)length);
    conn_flush(conn);
    return length;
}

struct tls *tls_attach(struct conn *conn, const struct transport *transport)
{
    conn->tls = must(calloc(1, sizeof *conn->tls));
    conn->tls->conn = conn;
    conn->transport = transport;
    conn->handshaking = true;
    return conn->tls;
}

void tls_begin(struct tls *tls, struct contexts contexts)
{
    tls->ssl = must(wolfSSL_new(contexts.items[local_worker % contexts.count]));
    wolfSSL_SetIOReadCtx(tls->ssl, tls);
    wolfSSL_SetIOWriteCtx(tls->ssl, tls);
    wolfSSL_SetCertCbCtx(tls->ssl, tls);
}

static const char *describe(int error)
{
    switch (error) {
    case ASN_NO_SIGNER_E:
    case ASN_SELF_SIGNED_E:
        return "its certificate is not from a trusted CA";
    case ASN_AFTER_DATE_E:
        return "its certificate has expired";
    case ASN_BEFORE_DATE_E:
        return "its certificate is not yet valid";
    case DOMAIN_NAME_MISMATCH:
    case IPADDR_MISMATCH:
    case VERIFY_CERT_ERROR:
        return "its certificate is for another name";
    case NO_PEER_CERT:
        return "it sent no certificate";
    case FATAL_ERROR:
        return "it refused us with a TLS alert";
    default:
        return wolfSSL_ERR_reason_error_string((unsigned long)error);
    }
}

static void note_stop(struct tls *tls, int result)
{
    int error = wolfSSL_get_error(tls->ssl, result);

    if (error == WOLFSSL_ERROR_WANT_READ)
        return;
    tls->finished |= error != WOLFSSL_ERROR_ZERO_RETURN;
    conn_end_input(tls->conn, error == WOLFSSL_ERROR_ZERO_RETURN ? NULL : describe(error));
}

static void shake_hands(struct tls *tls)
{
    int result = tls->peer ? wolfSSL_connect(tls->ssl) : wolfSSL_accept(tls->ssl);
    unsigned short length = 0;
    char *protocol = NULL;

    if (tls->peer ? tls->peer->verify : tls->facts.client_check != NULL)
        wolfSSL_CertManagerUnloadIntermediateCerts(
            wolfSSL_CTX_GetCertManager(wolfSSL_get_SSL_CTX(tls->ssl)));
    if (result != WOLFSSL_SUCCESS) {
        note_stop(tls, result);
        return;
    }
    wolfSSL_ALPN_GetProtocol(tls->ssl, &protocol, &length);
    if (tls->facts.http2 && !bytes_equal((struct bytes){protocol, length}, BYTES("h2"))) {
        conn_end_input(tls->conn, "it does not offer HTTP/2");
        return;
    }
    tls->facts.version = wolfSSL_get_version(tls->ssl);
    tls->facts.cipher = wolfSSL_CIPHER_get_name(wolfSSL_get_current_cipher(tls->ssl));
    tls->facts.resumed = wolfSSL_session_reused(tls->ssl);
    tls->conn->handshaking = false;
}

/* A read yields at most one record, and with room for the largest it leaves none of it behind. */
static void read_records(struct tls *tls)
{
    struct conn *conn = tls->conn;
    size_t queued = conn->socket.output.length;

    while (tls->incoming.length && !conn->input_ended) {
        struct buffer *buffer = buffer_new(LARGEST_RECORD);
        int result = wolfSSL_read(tls->ssl, buffer->bytes, LARGEST_RECORD);

        if (result > 0) {
            buffer->used = (uint32_t)result;
            chain_append(&conn->input, &(struct chunk){buffer, buffer->used, {buffer->bytes}});
        } else {
            note_stop(tls, result);
        }
        buffer_drop(buffer);
    }
    /* Reading can write, as for a key update, and nothing else holds that back. */
    tls->unread_answers = (queued ? tls->unread_answers : 0) + conn->socket.output.length - queued;
    if (tls->unread_answers > CONN_HIGH_WATER)
        conn_end_input(conn, "it does not read the answers to its TLS messages");
}

void tls_advance(struct tls *tls)
{
    if (tls->conn->handshaking)
        shake_hands(tls);
    if (!tls->conn->handshaking)
        read_records(tls);
}

/* Whatever has gathered in this turn goes into as few records as it fits. */
void tls_encode(struct conn *conn)
{
    struct chain *output = &conn->output;
    char gathered[LARGEST_RECORD];
    size_t length;

    while ((length = chain_memory_length(output, LARGEST_RECORD))) {
        const char *data = output->first->chunk.data;

        if (output->first->chunk.length < length) {
            chain_peek(output, gathered, length);
            data = gathered;
        }
        if (wolfSSL_write(conn->tls->ssl, data, (int)length) <= 0 && !conn->send_failed) {
            conn->send_failed = true;
            conn_end_input(conn, "TLS failed");
            conn_wake(conn);
        }
        chain_consume(output, length);
    }
}

void tls_finish(struct conn *conn)
{
    if (!conn->tls->finished && conn->tls->facts.version)
        wolfSSL_shutdown(conn->tls->ssl);
    conn->tls->finished = true;
}

void tls_release(struct conn *conn)
{
    struct tls *tls = conn->tls;

    list_remove(&tls->in_line);
    chain_clear(&tls->incoming);
    wolfSSL_free(tls->ssl);
    free((void *)tls->facts.server_name.data);
    free((void *)tls->facts.identity);
    free(tls);
    conn->tls = NULL;
}

const struct tls_facts *tls_facts(const struct conn *conn)
{
    return conn->tls ? &conn->tls->facts : NULL;
}
