/* Certificates and trust, as the configuration gives them. Errors are recorded there. */
#pragma once

#include "config/option.h"
#include "proxy/common/bytes.h"

struct tls_files {
    const char *certificate, *key; /* no key: it is with the certificate */
    struct config_position at;
};

struct tls_certificates {
    struct tls_files *items;
    size_t count;
};

/* Equal settings are one object, so that they can be compared by address. */
struct tls_client_check {
    const char *ca;
    unsigned mode;
    struct config_position at;
};

enum { TLS_CHECK_REQUIRED, TLS_CHECK_OPTIONAL };

struct tls_backend_options {
    bool given, verify;
    const char *ca, *name;
    struct tls_files own;
};

extern const struct config_type tls_certificates_type; /* struct tls_certificates */
extern const struct config_type tls_client_check_type; /* a pointer to one, NULL for off */
extern const struct config_type tls_backend_type;      /* struct tls_backend_options */

/* How one site answers handshakes. `check` may be NULL. */
const struct tls_server *tls_server_make(struct config *config,
                                         const struct tls_certificates *certificates,
                                         const struct tls_client_check *check);

/* How one backend is approached. `host` is its name unless the options give one. */
const struct tls_peer *tls_peer_make(struct config *config, struct config_position at,
                                     const struct tls_backend_options *options, const char *host);
