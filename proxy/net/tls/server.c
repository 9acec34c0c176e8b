/*
 * Handshakes with clients. The ClientHello is read first, so that each connection is born from the
 * context of its own site and never switches: switching carries over the wrong verification.
 */
#include "proxy/common/load.h"
#include "proxy/net/tls/hello.h"
#include "proxy/net/tls/session.h"

enum {
    TLS_1_3 = 0x0304,
    ALERT_HANDSHAKE_FAILURE = 40,
    ALERT_DECODE_ERROR = 50,
    ALERT_UNRECOGNIZED_NAME = 112,
    LONGEST_NAME = 255,
};

static void take_next_in_line(struct task *task);

/* Clients whose hello has come. One is answered in each turn. */
static _Thread_local struct {
    struct list clients;
    struct task task;
} line = {.task.run = take_next_in_line};

static int on_client_certificate(int verified, WOLFSSL_X509_STORE_CTX *store)
{
    struct tls *tls = store->userCtx;

    if (verified && store->error_depth == 0 && store->totalCerts > 0 && !tls->facts.identity) {
        tls->facts.identity = identity_new(
            (struct bytes){(const char *)store->certs[0].buffer, store->certs[0].length});
        return tls->facts.identity != NULL;
    }
    return verified;
}

/* A ticket does not hold the client's certificate, so a resumed session could not show it. */
static void check_clients(struct config *config, WOLFSSL_CTX *context,
                          const struct tls_client_check *check)
{
    int insistence = check->mode == TLS_CHECK_REQUIRED ? WOLFSSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0;

    context_trust(config, check->at, context, check->ca);
    wolfSSL_CTX_set_verify(context, WOLFSSL_VERIFY_PEER | insistence, on_client_certificate);
    wolfSSL_CTX_NoTicketTLSv12(context);
    wolfSSL_CTX_no_ticket_TLSv13(context);
}

static struct tls_credential credential_for(struct config *config, const struct tls_files *files,
                                            const struct tls_client_check *check)
{
    void **same = load_memo(config, config_format(config, "server %p %s\n%s", (const void *)check,
                                                  files->certificate, files->key ?: ""));
    struct tls_credential *credential = *same;

    if (credential)
        return *credential;
    *same = credential = config_alloc(config, 1, sizeof *credential);
    credential->contexts = contexts_new(config, wolfSSLv23_server_method, check != NULL);
    for (size_t i = 0; i < credential->contexts.count; i++) {
        WOLFSSL_CTX *context = credential->contexts.items[i];

        wolfSSL_CTX_set_session_cache_mode(context, WOLFSSL_SESS_CACHE_OFF);
        context_use_files(config, context, files, &credential->scheme);
        if (check)
            check_clients(config, context, check);
        else
            tickets_enable(context);
    }
    return *credential;
}

const struct tls_server *tls_server_make(struct config *config,
                                         const struct tls_certificates *certificates,
                                         const struct tls_client_check *check)
{
    struct tls_server *server = config_alloc(config, 1, sizeof *server);
    size_t errors = config->errors;

    server->client_check = check;
    server->count = certificates->count;
    server->credentials = config_alloc(config, server->count, sizeof *server->credentials);
    for (size_t i = 0; i < server->count; i++) {
        server->credentials[i] = credential_for(config, &certificates->items[i], check);
        for (size_t earlier = 0; earlier < i && config->errors == errors; earlier++)
            if (server->credentials[earlier].scheme == server->credentials[i].scheme)
                config_error(config, certificates->items[i].at,
                             "an earlier certificate has the same kind of key, so this one would "
                             "never be used; give other names a site of their own");
    }
    return server;
}

/* TLS 1.2 also needs a suite for the key, and its curve among the groups. */
static bool can_verify(const struct hello *hello, unsigned scheme)
{
    bool ecdsa = (scheme & 0xff) == 3;
    unsigned curve = WOLFSSL_ECC_SECP256R1 + (scheme >> 8) - 4;

    if (!hello_lists(hello->schemes, scheme))
        return false;
    return hello_lists(hello->versions, TLS_1_3) ||
           ((hello_lists(hello->suites, 0xc02b) || hello_lists(hello->suites, 0xc02c) ||
             hello_lists(hello->suites, 0xcca9)) &&
            (!ecdsa || hello_lists(hello->groups, curve)));
}

/* Left to itself, wolfSSL would go on with a group that one of the two never offered. */
static bool shares_a_group(const struct hello *hello)
{
    for (size_t i = 0; i < TLS_GROUPS; i++)
        if (hello_lists(hello->groups, tls_groups[i]))
            return true;
    return !hello->groups.rest.length;
}

static struct contexts choose_context(const struct tls_server *server, const struct hello *hello)
{
    const struct tls_credential *fallback = server->credentials;

    for (size_t i = 0; i < server->count; i++) {
        const struct tls_credential *credential = &server->credentials[i];

        if (credential->scheme == SCHEME_RSA)
            fallback = credential;
        else if (can_verify(hello, credential->scheme))
            return credential->contexts;
    }
    return fallback->contexts;
}

/* A client that offers only other protocols is refused: it may have been led here by a trick. */
static void choose_protocol(struct tls *tls, const struct hello *hello)
{
    struct bytes protocol = BYTES("http/1.1");

    if (!hello->protocols.rest.length)
        return;
    tls->facts.http2 = tls->door->offers_http2 && hello_offers_protocol(hello, BYTES("h2"));
    if (tls->facts.http2)
        protocol = BYTES("h2");
    else if (!hello_offers_protocol(hello, protocol) &&
             hello_offers_protocol(hello, BYTES("http/1.0")))
        protocol = BYTES("http/1.0");
    wolfSSL_UseALPN(tls->ssl, (char *)protocol.data, protocol.length,
                    WOLFSSL_ALPN_FAILED_ON_MISMATCH);
}

static void refuse(struct tls *tls, char alert, const char *why)
{
    char record[] = {21, 3, 3, 0, 2, 2, alert};

    tls_push(NULL, record, sizeof record, tls);
    conn_end_input(tls->conn, why);
}

static void keep_name(struct tls *tls, struct bytes name)
{
    char *copy = must(malloc(name.length + 1));

    for (size_t i = 0; i < name.length; i++)
        copy[i] = ascii_lower(name.data[i]);
    tls->facts.server_name = (struct bytes){copy, name.length};
}

/* wolfSSL cannot read a message whose first four bytes are split between records. */
static void reframe(struct chain *incoming, const struct hello *hello, const char *message)
{
    struct chain records = {0};

    for (size_t done = 0, size; done < hello->length; done += size) {
        size = MIN(hello->length - done, LARGEST_RECORD);
        chain_write(&records, (char[]){RECORD_HANDSHAKE, 3, 1, (char)(size >> 8), (char)size}, 5);
        chain_write(&records, message + done, size);
    }
    chain_consume(incoming, hello->wire_length);
    chain_move(&records, incoming);
    *incoming = records;
}

static void answer_hello(struct tls *tls, const struct hello *hello, const char *message)
{
    const struct tls_server *server;

    keep_name(tls, hello->server_name);
    server = tls->door->find(tls->door, tls->facts.server_name);
    if (!server) {
        refuse(tls, ALERT_UNRECOGNIZED_NAME, "no site has the name that it asked for");
        return;
    }
    tls->facts.client_check = server->client_check;
    tls_begin(tls, choose_context(server, hello));
    choose_protocol(tls, hello);
    reframe(&tls->incoming, hello, message);
    tls_advance(tls);
}

void tls_abandon(struct conn *conn)
{
    chain_move(&conn->input, &conn->tls->incoming);
    tls_release(conn);
    conn->transport = &plain_transport;
    conn->handshaking = conn->input_ended = false;
}

static void greet(struct tls *tls)
{
    size_t length = MIN(tls->incoming.length, LONGEST_HELLO);
    char records[LONGEST_HELLO];
    struct hello hello;
    enum hello_state state;

    chain_peek(&tls->incoming, records, length);
    state = hello_read(records, length, &hello);
    if (state == HELLO_NOT_TLS)
        tls_abandon(tls->conn);
    else if (state == HELLO_PARTIAL)
        chain_shrink(&tls->incoming);
    else if (state == HELLO_MALFORMED || hello.server_name.length > LONGEST_NAME)
        refuse(tls, ALERT_DECODE_ERROR, "its ClientHello is malformed or too large");
    else if (!shares_a_group(&hello))
        refuse(tls, ALERT_HANDSHAKE_FAILURE, "it offers none of our groups");
    else
        answer_hello(tls, &hello, records);
}

static void take_next_in_line(struct task *task)
{
    struct list *node = list_shift(&line.clients);
    struct conn *conn = node ? container_of(node, struct tls, in_line)->conn : NULL;

    if (!list_empty(&line.clients))
        task_yield(task);
    if (conn && conn->handshaking && !socket_closed(&conn->socket)) {
        greet(conn->tls);
        conn_transport_moved(conn);
    }
}

static void decode(struct conn *conn, const struct chunk *chunk)
{
    struct tls *tls = conn->tls;

    chain_append(&tls->incoming, chunk);
    if (tls->ssl) {
        tls_advance(tls);
    } else if (tls->incoming.length > 4 * LONGEST_HELLO) {
        conn_end_input(conn, "it sent too much before the handshake");
    } else if (!list_linked(&tls->in_line)) {
        list_append(&line.clients, &tls->in_line);
        task_post(&line.task);
    }
}

static const struct transport server_transport = {
    .scheme = "https",
    .decode = decode,
    .encode = tls_encode,
    .finish = tls_finish,
    .release = tls_release,
};

void tls_accept(struct conn *conn, const struct tls_door *door)
{
    if (!list_linked(&line.clients))
        list_init(&line.clients);
    tls_attach(conn, &server_transport)->door = door;
}
