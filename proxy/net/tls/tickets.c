/* Session tickets that any worker can open. Keys are random, and last for two periods. */
#include <pthread.h>
#include <sys/random.h>

#include "proxy/net/tls/session.h"

#include <wolfssl/wolfcrypt/chacha20_poly1305.h>

enum { PERIOD_SECONDS = 3600 };

struct key {
    uint64_t period; /* from 1 */
    unsigned char name[WOLFSSL_TICKET_NAME_SZ];
    unsigned char secret[CHACHA20_POLY1305_AEAD_KEYSIZE];
};

struct keys {
    struct key current, previous;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct keys shared;

static void fill_randomly(void *bytes, size_t length)
{
    if (getrandom(bytes, length, 0) != (ssize_t)length)
        abort();
}

/* A worker takes the lock once in a period. */
static const struct keys *keys_now(void)
{
    static _Thread_local struct keys own;
    uint64_t period = timer_now / 1000 / PERIOD_SECONDS + 1;

    if (own.current.period >= period)
        return &own;
    pthread_mutex_lock(&lock);
    if (shared.current.period < period) {
        shared.previous = shared.current.period == period - 1 ? shared.current : (struct key){0};
        fill_randomly(&shared.current, sizeof shared.current);
        shared.current.period = period;
    }
    own = shared;
    pthread_mutex_unlock(&lock);
    return &own;
}

static const struct key *key_named(const struct keys *keys, const unsigned char *name)
{
    if (memcmp(keys->current.name, name, sizeof keys->current.name) == 0)
        return &keys->current;
    if (keys->previous.period && memcmp(keys->previous.name, name, sizeof keys->previous.name) == 0)
        return &keys->previous;
    return NULL;
}

/* The server name is authenticated with the ticket, which is thus of no use under another. */
static int seal_or_open(WOLFSSL *ssl, unsigned char *name, unsigned char *nonce, unsigned char *tag,
                        int sealing, unsigned char *ticket, int length, int *new_length,
                        void *unused)
{
    struct bytes site = ((const struct tls *)wolfSSL_GetIOReadCtx(ssl))->facts.server_name;
    const struct key *key = sealing ? &keys_now()->current : key_named(keys_now(), name);
    const byte *bound = (const byte *)site.data;

    *new_length = length;
    if (sealing) {
        memcpy(name, key->name, sizeof key->name);
        fill_randomly(nonce, WOLFSSL_TICKET_IV_SZ);
        memset(tag, 0, WOLFSSL_TICKET_MAC_SZ);
        return wc_ChaCha20Poly1305_Encrypt(key->secret, nonce, bound, site.length, ticket, length,
                                           ticket, tag)
                   ? WOLFSSL_TICKET_RET_FATAL
                   : WOLFSSL_TICKET_RET_OK;
    }
    if (!key || wc_ChaCha20Poly1305_Decrypt(key->secret, nonce, bound, site.length, ticket, length,
                                            tag, ticket))
        return WOLFSSL_TICKET_RET_REJECT;
    return WOLFSSL_TICKET_RET_OK;
}

void tickets_enable(WOLFSSL_CTX *context)
{
    wolfSSL_CTX_set_TicketEncCb(context, seal_or_open);
    wolfSSL_CTX_set_TicketHint(context, PERIOD_SECONDS);
    wolfSSL_CTX_set_timeout(context, PERIOD_SECONDS);
}
