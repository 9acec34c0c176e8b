#include "bench/tools/tls.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The other headers depend on it. */
#include <wolfssl/options.h>

#include <wolfssl/ssl.h>

#include "bench/tools/request.h"
#include "bench/tools/tool.h"

struct tls {
    WOLFSSL *session;
    const char *alpn;
    const char *input;
    size_t input_size;
    struct bytes *output;
};

static void require(bool done)
{
    if (!done)
        tool_fail("set up TLS", EINVAL);
}

static int take_input(WOLFSSL *session, char *data, int capacity, void *context)
{
    struct tls *tls = context;
    size_t size = tls->input_size < (size_t)capacity ? tls->input_size : (size_t)capacity;

    if (size == 0)
        return WOLFSSL_CBIO_ERR_WANT_READ;
    memcpy(data, tls->input, size);
    tls->input += size;
    tls->input_size -= size;
    return (int)size;
}

static int give_output(WOLFSSL *session, char *data, int size, void *context)
{
    bytes_append(((struct tls *)context)->output, data, size);
    return size;
}

static WOLFSSL_CTX *shared_context(void)
{
    static WOLFSSL_CTX *context;

    if (context)
        return context;
    require(wolfSSL_Init() == WOLFSSL_SUCCESS);
    context = wolfSSL_CTX_new(wolfTLSv1_3_client_method());
    require(context != NULL);
    require(wolfSSL_CTX_set_cipher_list(context, "TLS13-AES128-GCM-SHA256") == WOLFSSL_SUCCESS);
    require(wolfSSL_CTX_UseSupportedCurve(context, WOLFSSL_ECC_X25519) == WOLFSSL_SUCCESS);
    require(wolfSSL_CTX_UseSNI(context, WOLFSSL_SNI_HOST_NAME, REQUEST_HOST,
                               strlen(REQUEST_HOST)) == WOLFSSL_SUCCESS);
    wolfSSL_CTX_set_verify(context, WOLFSSL_VERIFY_NONE, NULL);
    wolfSSL_CTX_SetIORecv(context, take_input);
    wolfSSL_CTX_SetIOSend(context, give_output);
    return context;
}

struct tls *tls_open(const char *alpn, struct bytes *output)
{
    struct tls *tls = tool_alloc(sizeof(*tls));

    *tls = (struct tls){.session = wolfSSL_new(shared_context()), .alpn = alpn, .output = output};
    require(tls->session != NULL);
    require(wolfSSL_UseKeyShare(tls->session, WOLFSSL_ECC_X25519) == WOLFSSL_SUCCESS);
    require(wolfSSL_UseALPN(tls->session, (char *)alpn, strlen(alpn),
                            WOLFSSL_ALPN_CONTINUE_ON_MISMATCH) == WOLFSSL_SUCCESS);
    wolfSSL_SetIOReadCtx(tls->session, tls);
    wolfSSL_SetIOWriteCtx(tls->session, tls);
    require(tls_handshake(tls) == TLS_SHAKING_HANDS);
    return tls;
}

void tls_free(struct tls *tls)
{
    wolfSSL_free(tls->session);
    free(tls);
}

void tls_feed(struct tls *tls, const char *data, size_t size)
{
    tls->input = data;
    tls->input_size = size;
}

static bool equal(const char *name, const char *expected)
{
    return name && strcmp(name, expected) == 0;
}

/* A server that ignores ALPN speaks HTTP/1.1. */
static const char *agreed_protocol(struct tls *tls)
{
    char *name;
    unsigned short size;

    return wolfSSL_ALPN_GetProtocol(tls->session, &name, &size) == WOLFSSL_SUCCESS ? name
                                                                                   : "http/1.1";
}

static bool as_offered(struct tls *tls)
{
    return equal(wolfSSL_get_version(tls->session), "TLSv1.3") &&
           equal(wolfSSL_get_cipher(tls->session), "TLS_AES_128_GCM_SHA256") &&
           equal(wolfSSL_get_curve_name(tls->session), "X25519") &&
           equal(agreed_protocol(tls), tls->alpn) && !wolfSSL_session_reused(tls->session);
}

enum tls_state tls_handshake(struct tls *tls)
{
    if (wolfSSL_connect(tls->session) == WOLFSSL_SUCCESS)
        return as_offered(tls) ? TLS_READY : TLS_FAILED;
    return wolfSSL_want_read(tls->session) ? TLS_SHAKING_HANDS : TLS_FAILED;
}

long tls_read(struct tls *tls, char *text, size_t capacity)
{
    int size = wolfSSL_read(tls->session, text, (int)capacity);

    if (size > 0)
        return size;

    int error = wolfSSL_get_error(tls->session, size);

    return error == WOLFSSL_ERROR_WANT_READ || error == WOLFSSL_ERROR_ZERO_RETURN ? 0 : -1;
}

/* A write that fails leaves a request unanswered, which is counted then. */
void tls_write(struct tls *tls, const void *text, size_t size)
{
    wolfSSL_write(tls->session, text, (int)size);
}
