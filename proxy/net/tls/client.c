/* Handshakes with backends. */
#include <arpa/inet.h>

#include "proxy/common/load.h"
#include "proxy/common/local.h"
#include "proxy/net/tls/session.h"

#include <wolfssl/wolfcrypt/asn.h>

/* RFC 9525: a wildcard is the whole of the first label, and stands for exactly one. */
static bool matches(struct bytes pattern, struct bytes name)
{
    if (bytes_begin(pattern, BYTES("*."))) {
        pattern = bytes_after(pattern, 2);
        bytes_cut(&name, '.');
    }
    return name.length && bytes_equal_nocase(pattern, name);
}

/* As wolfSSL has it: the common name counts only where there is no alternative one. */
static bool is_for_name(const WOLFSSL_BUFFER_INFO *der, struct bytes name)
{
    bool has_names = false, found = false;
    DecodedCert certificate;

    wc_InitDecodedCert(&certificate, der->buffer, der->length, NULL);
    if (wc_ParseCert(&certificate, CERT_TYPE, NO_VERIFY, NULL) == 0) {
        for (const DNS_entry *entry = certificate.altNames; entry; entry = entry->next) {
            has_names = true;
            found |= entry->type == ASN_DNS_TYPE &&
                     matches((struct bytes){entry->name, entry->len}, name);
        }
        if (!has_names)
            found = matches((struct bytes){certificate.subjectCN, certificate.subjectCNLen}, name);
    }
    wc_FreeDecodedCert(&certificate);
    return found;
}

/* wolfSSL checks no name of a single label, and takes a wildcard in any label. */
static int on_backend_certificate(int verified, WOLFSSL_X509_STORE_CTX *store)
{
    struct tls *tls = store->userCtx;
    struct x509 leaf;

    if (!verified || store->error_depth > 0)
        return verified;
    if (!store->totalCerts ||
        !x509_read((struct bytes){(const char *)store->certs->buffer, store->certs->length}, &leaf))
        return false;
    tls->certificate_ends = leaf.not_after;
    return tls->peer->name_is_address || is_for_name(store->certs, bytes_of(tls->peer->name));
}

static void set_up(struct config *config, struct config_position at, WOLFSSL_CTX *context,
                   const struct tls_backend_options *options)
{
    wolfSSL_CTX_UseSessionTicket(context);
    wolfSSL_CTX_set_verify(context, options->verify ? WOLFSSL_VERIFY_PEER : WOLFSSL_VERIFY_NONE,
                           options->verify ? on_backend_certificate : NULL);
    if (options->ca)
        context_trust(config, at, context, options->ca);
    else if (options->verify && wolfSSL_CTX_load_system_CA_certs(context) != WOLFSSL_SUCCESS)
        config_error(config, at, "this system has no CA certificates; name a file with 'ca'");
    if (options->own.certificate)
        context_use_files(config, context, &options->own, &(unsigned){0});
}

static struct contexts contexts_for(struct config *config, struct config_position at,
                                    const struct tls_backend_options *options)
{
    void **same = load_memo(config, config_format(config, "client %d %s\n%s\n%s", options->verify,
                                                  options->ca ?: "", options->own.certificate ?: "",
                                                  options->own.key ?: ""));
    struct contexts *contexts = *same;

    if (contexts)
        return *contexts;
    *same = contexts = config_alloc(config, 1, sizeof *contexts);
    *contexts = contexts_new(config, wolfSSLv23_client_method, options->verify);
    for (size_t i = 0; i < contexts->count; i++)
        set_up(config, at, contexts->items[i], options);
    return *contexts;
}

/* Addresses are compared as text, and wolfSSL writes those of IPv6 in full. */
static const char *address_as_in_certificates(struct config *config, const char *name)
{
    const char *text = "";
    struct in6_addr address;

    if (inet_pton(AF_INET, name, &address) == 1)
        return name;
    if (inet_pton(AF_INET6, name, &address) != 1)
        return NULL;
    for (int i = 0; i < 8; i++)
        text = config_format(config, "%s%s%04X", text, i ? ":" : "", ntohs(address.s6_addr16[i]));
    return text;
}

const struct tls_peer *tls_peer_make(struct config *config, struct config_position at,
                                     const struct tls_backend_options *options, const char *host)
{
    struct tls_peer *peer = config_alloc(config, 1, sizeof *peer);
    const char *name = options->name ?: host ?: "";
    const char *address = address_as_in_certificates(config, name);
    size_t length = strlen(name);

    if (!length && options->verify)
        config_error(config, at, "say which name the certificate must have, as tls: {name: NAME}");
    length -= length && name[length - 1] == '.';
    *peer = (struct tls_peer){
        .contexts = contexts_for(config, options->own.at.file ? options->own.at : at, options),
        .name = address ?: config_format(config, "%.*s", (int)length, name),
        .name_is_address = address != NULL,
        .verify = options->verify,
        .session_key = local_key(),
    };
    return peer;
}

/* Each resumption brings a new ticket, so only this makes the backend show a certificate again. */
struct resumption {
    WOLFSSL_SESSION *session;
    time_t until;
};

enum { LONGEST_RESUMPTION_SECONDS = 3600 };

static void free_session(void *resumption)
{
    wolfSSL_SESSION_free(((struct resumption *)resumption)->session);
}

static struct resumption *resumption_for(const struct tls_peer *peer)
{
    return local_state(peer->session_key, sizeof(struct resumption), free_session);
}

static void save_session(struct tls *tls)
{
    struct resumption *resumption = resumption_for(tls->peer);
    time_t latest = time(NULL) + LONGEST_RESUMPTION_SECONDS;

    tls->session_saved = true;
    /* An older line of sessions must not borrow the time of a newer one. */
    if (tls->facts.resumed && tls->certificate_ends != resumption->until)
        return;
    free_session(resumption);
    resumption->session = wolfSSL_get1_session(tls->ssl);
    if (!tls->facts.resumed)
        resumption->until = tls->peer->verify ? MIN(tls->certificate_ends, latest) : latest;
}

static void name_peer(struct tls *tls)
{
    const struct tls_peer *peer = tls->peer;

    if (*peer->name && !peer->name_is_address)
        wolfSSL_UseSNI(tls->ssl, WOLFSSL_SNI_HOST_NAME, peer->name, strlen(peer->name));
    if (peer->verify && peer->name_is_address)
        insist(wolfSSL_check_ip_address(tls->ssl, peer->name));
}

static void start(struct conn *conn)
{
    struct tls *tls = conn->tls;
    const struct resumption *resumption = resumption_for(tls->peer);
    struct bytes protocol = tls->facts.http2 ? BYTES("h2") : BYTES("http/1.1");

    tls_begin(tls, tls->peer->contexts);
    name_peer(tls);
    wolfSSL_UseALPN(tls->ssl, (char *)protocol.data, protocol.length,
                    WOLFSSL_ALPN_CONTINUE_ON_MISMATCH);
    /* With both, neither an old backend nor a new one needs a second round trip. */
    wolfSSL_UseKeyShare(tls->ssl, WOLFSSL_X25519MLKEM768);
    wolfSSL_UseKeyShare(tls->ssl, WOLFSSL_ECC_X25519);
    tls->certificate_ends = resumption->until;
    if (time(NULL) < resumption->until)
        wolfSSL_set_session(tls->ssl, resumption->session);
    tls_advance(tls);
}

static void decode(struct conn *conn, const struct chunk *chunk)
{
    struct tls *tls = conn->tls;

    chain_append(&tls->incoming, chunk);
    tls_advance(tls);
    /* A TLS 1.3 ticket comes after the handshake, and as a rule before the first data. */
    if (!tls->session_saved && conn->input.length)
        save_session(tls);
}

static const struct transport client_transport = {
    .scheme = "https",
    .start = start,
    .decode = decode,
    .encode = tls_encode,
    .finish = tls_finish,
    .release = tls_release,
};

void tls_connect(struct conn *conn, const struct tls_peer *peer, const char *protocol)
{
    struct tls *tls = tls_attach(conn, &client_transport);

    tls->peer = peer;
    tls->facts.http2 = strcmp(protocol, "h2") == 0;
}
