/*
 * The client's side of TLS, between buffers. It offers only TLS 1.3, TLS_AES_128_GCM_SHA256 and
 * X25519, and never resumes, so every server does the same work. It trusts any certificate.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "bench/tools/bytes.h"

enum tls_state {
    TLS_SHAKING_HANDS,
    TLS_READY,
    TLS_FAILED,
};

struct tls;

/* Appends its records to `output` as it makes them, starting with the ClientHello. */
struct tls *tls_open(const char *alpn, struct bytes *output);
void tls_free(struct tls *tls);

/* Borrows received bytes until tls_read() has returned 0. */
void tls_feed(struct tls *tls, const char *data, size_t size);

/* Advances the handshake, which fails unless the server agreed to exactly what was offered. */
enum tls_state tls_handshake(struct tls *tls);

/* Returns the size of the next plain text, 0 if there is none, or -1 on failure. */
long tls_read(struct tls *tls, char *text, size_t capacity);

void tls_write(struct tls *tls, const void *text, size_t size);
