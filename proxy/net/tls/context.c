/* wolfSSL's contexts, and the files that go into them. */
#include <errno.h>
#include <pthread.h>

#include "proxy/common/load.h"
#include "proxy/net/tls/session.h"

#include <wolfssl/wolfcrypt/asn_public.h>

enum {
    DAY = 24 * 60 * 60,
    WARNING_DAYS = 14,
};

static const char suites[] = "TLS13-AES128-GCM-SHA256:TLS13-AES256-GCM-SHA384:"
                             "TLS13-CHACHA20-POLY1305-SHA256:"
                             "ECDHE-ECDSA-AES128-GCM-SHA256:ECDHE-RSA-AES128-GCM-SHA256:"
                             "ECDHE-ECDSA-AES256-GCM-SHA384:ECDHE-RSA-AES256-GCM-SHA384:"
                             "ECDHE-ECDSA-CHACHA20-POLY1305:ECDHE-RSA-CHACHA20-POLY1305";

const int tls_groups[TLS_GROUPS] = {WOLFSSL_X25519MLKEM768, WOLFSSL_ECC_X25519,
                                    WOLFSSL_ECC_SECP256R1, WOLFSSL_ECC_SECP384R1};

static void start_wolfssl(void)
{
    insist(wolfSSL_Init());
}

static void free_context(void *context)
{
    wolfSSL_CTX_free(context);
}

static WOLFSSL_CTX *context_new(struct config *config, WOLFSSL_METHOD *method)
{
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    WOLFSSL_CTX *context;

    pthread_once(&started, start_wolfssl);
    context = must(wolfSSL_CTX_new(method));
    config_on_free(config, free_context, context);
    insist(wolfSSL_CTX_SetMinVersion(context, WOLFSSL_TLSV1_2));
    insist(wolfSSL_CTX_set_cipher_list(context, suites));
    insist(wolfSSL_CTX_set_groups(context, (int *)tls_groups, TLS_GROUPS));
    insist(wolfSSL_CTX_SetMinRsaKey_Sz(context, 2048));
    insist(wolfSSL_CTX_SetMinEccKey_Sz(context, 256));
    wolfSSL_CTX_SetIORecv(context, tls_pull);
    wolfSSL_CTX_SetIOSend(context, tls_push);
    return context;
}

struct contexts contexts_new(struct config *config, WOLFSSL_METHOD *(*method)(void), bool verify)
{
    struct contexts contexts = {.count = verify ? load_of(config)->workers : 1};

    contexts.items = config_alloc(config, contexts.count, sizeof(void *));
    for (size_t i = 0; i < contexts.count; i++)
        contexts.items[i] = context_new(config, method());
    return contexts;
}

/* Terminated, so that it can be searched. */
struct pem {
    unsigned char *text;
    long length;
};

static struct pem read_pem(struct config *config, struct config_position at, const char *path)
{
    FILE *file = fopen(path, "re");
    char *text = NULL;
    size_t size = 0;
    long length = file ? getdelim(&text, &size, '\0', file) : -1;

    if (length < 0) {
        config_error(config, at, "cannot read %s: %s", path,
                     file && !ferror(file) ? "it is empty, with no certificate or key"
                                           : strerror(errno));
        free(text);
        text = NULL;
    }
    if (file)
        fclose(file);
    return (struct pem){(unsigned char *)text, length};
}

static void free_pem(struct pem pem)
{
    if (pem.text)
        explicit_bzero(pem.text, (size_t)pem.length);
    free(pem.text);
}

static void warn_of_dates(struct config *config, const struct tls_files *files,
                          const struct x509 *x509)
{
    time_t now = time(NULL), when = now < x509->not_before ? x509->not_before : x509->not_after;
    const char *what = now > x509->not_after ? "expired on" : "expires on";
    char date[32];

    if (now < x509->not_before)
        what = "is not yet valid; it starts on";
    else if (x509->not_after - now > WARNING_DAYS * DAY)
        return;
    strftime(date, sizeof date, "%F at %R UTC", gmtime_r(&when, &(struct tm){0}));
    config_warning(config, files->at, "the certificate %s %s %s", files->certificate, what, date);
}

/* The names in `x509` are of no use afterwards. */
static bool read_certificate(const char *text, struct x509 *x509)
{
    DerBuffer *der = NULL;
    bool read = wc_PemToDer((const byte *)text, (long)strlen(text), CERT_TYPE, &der, NULL, NULL,
                            NULL) == 0 &&
                x509_read((struct bytes){(const char *)der->buffer, der->length}, x509);

    wc_FreeDer(&der);
    return read;
}

/* wolfSSL would pass on the others unread. */
static int load_chain(WOLFSSL_CTX *context, struct pem pem)
{
    for (const char *at = (const char *)pem.text; (at = strstr(at, "-----BEGIN CERTIFICATE-"));
         at++)
        if (!read_certificate(at, &(struct x509){0}))
            return ASN_PARSE_E;
    return wolfSSL_CTX_use_certificate_chain_buffer(context, pem.text, pem.length);
}

static bool use_chain(struct config *config, WOLFSSL_CTX *context, const struct tls_files *files,
                      struct pem pem, unsigned *scheme)
{
    struct x509 x509;
    bool found = read_certificate((const char *)pem.text, &x509);
    int result = found ? load_chain(context, pem) : 0;

    if (!found) {
        config_error(config, files->at, "%s holds no certificate in PEM form", files->certificate);
    } else if (result == RSA_KEY_SIZE_E || result == ECC_KEY_SIZE_E) {
        config_error(config, files->at,
                     "the key of %s is too weak: RSA needs 2048 bits, and ECDSA 256",
                     files->certificate);
    } else if (result != WOLFSSL_SUCCESS) {
        config_error(config, files->at, "cannot use the certificate %s: %s", files->certificate,
                     wolfSSL_ERR_reason_error_string((unsigned long)result));
    } else {
        warn_of_dates(config, files, &x509);
        *scheme = x509.scheme;
    }
    return result == WOLFSSL_SUCCESS;
}

static bool use_key(struct config *config, WOLFSSL_CTX *context, const struct tls_files *files,
                    const char *path, struct pem pem)
{
    const char *text = (const char *)pem.text, *problem = NULL;

    if (!strstr(text, "PRIVATE KEY-----"))
        problem = files->key ? "holds no private key in PEM form"
                             : "holds no private key; name the key's file with 'key'";
    else if (strstr(text, "ENCRYPTED"))
        problem = "holds an encrypted key; write it out plain with `openssl pkey`";
    else if (wolfSSL_CTX_use_PrivateKey_buffer(context, pem.text, pem.length,
                                               WOLFSSL_FILETYPE_PEM) != WOLFSSL_SUCCESS)
        problem = "holds no usable key: RSA of 2048 bits or more, ECDSA or Ed25519";
    else if (wolfSSL_CTX_check_private_key(context) != WOLFSSL_SUCCESS)
        problem =
            config_format(config, "holds a key that does not match the first certificate in %s",
                          files->certificate);
    if (problem)
        config_error(config, files->at, "%s %s", path, problem);
    return !problem;
}

bool context_use_files(struct config *config, WOLFSSL_CTX *context, const struct tls_files *files,
                       unsigned *scheme)
{
    const char *key_path = files->key ?: files->certificate;
    struct pem chain = read_pem(config, files->at, files->certificate);
    struct pem key = read_pem(config, files->at, key_path);
    bool used = chain.text && use_chain(config, context, files, chain, scheme) && key.text &&
                use_key(config, context, files, key_path, key);

    free_pem(chain);
    free_pem(key);
    return used;
}

void context_trust(struct config *config, struct config_position at, WOLFSSL_CTX *context,
                   const char *path)
{
    struct pem pem = read_pem(config, at, path);
    int result = WOLFSSL_SUCCESS;

    if (pem.text)
        result =
            wolfSSL_CTX_load_verify_buffer(context, pem.text, pem.length, WOLFSSL_FILETYPE_PEM);
    if (result != WOLFSSL_SUCCESS)
        config_error(config, at, "%s holds no usable CA certificate in PEM form: %s", path,
                     wolfSSL_ERR_reason_error_string((unsigned long)result));
    free_pem(pem);
}
