#include "proxy/net/tls/digest.h"

#include "proxy/net/tls/session.h"

#include <wolfssl/wolfcrypt/coding.h>
#include <wolfssl/wolfcrypt/hash.h>

char *put_base64(char *to, struct bytes data)
{
    word32 length = base64_length(data.length) + 1;

    Base64_Encode_NoNl((const byte *)data.data, data.length, (byte *)to, &length);
    return to + base64_length(data.length);
}

char *put_sha1_base64(char *to, struct bytes data)
{
    byte digest[WC_SHA_DIGEST_SIZE];

    wc_ShaHash((const byte *)data.data, data.length, digest);
    return put_base64(to, (struct bytes){(const char *)digest, sizeof digest});
}

static char *put_sha256_hex(char *to, struct bytes data)
{
    byte digest[WC_SHA256_DIGEST_SIZE];

    wc_Sha256Hash((const byte *)data.data, data.length, digest);
    for (size_t i = 0; i < sizeof digest; i++)
        to = put_hex_byte(to, (char)digest[i]);
    return to;
}

static struct bytes text_until(char **start, char *end)
{
    struct bytes text = bytes_between(*start, end);

    *start = end;
    return text;
}

struct tls_identity *identity_new(struct bytes der)
{
    struct tls_identity *identity;
    struct x509 x509;
    char *to;

    if (!x509_read(der, &x509))
        return NULL;
    identity =
        must(malloc(sizeof *identity + 2 * WC_SHA256_DIGEST_SIZE + base64_length(der.length) + 2 +
                    X509_NAME_GROWTH * (x509.subject.rest.length + x509.issuer.rest.length)));
    to = (char *)(identity + 1);
    identity->subject = text_until(&to, put_x509_name(to, x509.subject));
    identity->issuer = text_until(&to, put_x509_name(to, x509.issuer));
    identity->fingerprint = text_until(&to, put_sha256_hex(to, der));
    identity->encoded =
        text_until(&to, put_bytes(put_base64(put_bytes(to, BYTES(":")), der), BYTES(":")));
    return identity;
}
