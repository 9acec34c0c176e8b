/* What the files of this folder share. */
#pragma once

/* This must come before wolfSSL's other headers. */
#include <wolfssl/options.h>

#include <wolfssl/ssl.h>

#include "proxy/net/tls/tls.h"
#include "proxy/net/tls/x509.h"

/*
 * wolfSSL keeps the intermediates that a peer sends among the trusted certificates, for good. They
 * have to be taken out again, so where peers are verified each worker has a context of its own.
 */
struct contexts {
    WOLFSSL_CTX **items;
    size_t count;
};

struct tls_server {
    const struct tls_client_check *client_check;
    size_t count;
    struct tls_credential {
        struct contexts contexts;
        unsigned scheme;
    } * credentials;
};

struct tls_peer {
    struct contexts contexts;
    const char *name;
    bool name_is_address, verify;
    size_t session_key; /* of each worker's last session */
};

struct tls {
    WOLFSSL *ssl;
    struct conn *conn;
    struct chain incoming; /* from the socket, and not yet read by wolfSSL */
    struct tls_facts facts;
    uint32_t unread_answers;
    bool finished;

    /* Towards a client. */
    const struct tls_door *door;
    struct list in_line;

    /* Towards a backend. */
    const struct tls_peer *peer;
    time_t certificate_ends; /* or the session that is resumed */
    bool session_saved;
};

/* For calls that fail only without memory, or without a feature that the build checked for. */
static inline void insist(int result)
{
    if (result != WOLFSSL_SUCCESS)
        abort();
}

/* For both sides. `decode` may be wrapped, and the rest are as they are in a struct transport. */
struct tls *tls_attach(struct conn *conn, const struct transport *transport);
void tls_begin(struct tls *tls, struct contexts contexts);
void tls_advance(struct tls *tls);
void tls_encode(struct conn *conn);
void tls_finish(struct conn *conn);
void tls_release(struct conn *conn);

enum { TLS_GROUPS = 4 };
extern const int tls_groups[TLS_GROUPS];

/* With our versions, suites and groups. They live as long as the configuration. */
struct contexts contexts_new(struct config *config, WOLFSSL_METHOD *(*method)(void), bool verify);
bool context_use_files(struct config *config, WOLFSSL_CTX *context, const struct tls_files *files,
                       unsigned *scheme);
void context_trust(struct config *config, struct config_position at, WOLFSSL_CTX *context,
                   const char *path);

int tls_pull(WOLFSSL *ssl, char *to, int room, void *tls);
int tls_push(WOLFSSL *ssl, char *data, int length, void *tls);

void tickets_enable(WOLFSSL_CTX *context);

/* Returns one allocation, or NULL if the certificate cannot be read. */
struct tls_identity *identity_new(struct bytes der);
