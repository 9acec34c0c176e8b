/* A site's certificates, and which requests its TLS settings let in. */
#include "proxy/engine/response.h"
#include "proxy/engine/sites.h"
#include "proxy/modules/modules.h"

struct https {
    struct tls_certificates certificates;
    const struct tls_client_check *check;
    bool redirect;
};

#define AT(member) offsetof(struct https, member), .levels = LEVEL_TOP | LEVEL_SITE

static const struct config_option options[] = {
    {"tls", &tls_certificates_type, AT(certificates),
     .help = "The certificate and key, or one pair for each kind of key."},
    {"client_certificate", &tls_client_check_type, AT(check),
     .help = "Asks clients for a certificate from this CA."},
    {"redirect_to_https", &config_flag, AT(redirect),
     .help = "Answers plain requests with a redirect to HTTPS."},
    {0},
};

static void prepare_site(struct config *config, struct site *site, const void *settings)
{
    const struct https *https = settings;

    site->client_check = https->check;
    if (site->secure && https->certificates.count)
        site->tls = tls_server_make(config, &https->certificates, https->check);
}

static bool has_rules(const void *settings)
{
    const struct https *https = settings;

    return https->check || https->redirect;
}

static enum verdict redirect(struct request *request)
{
    unsigned port = request->site->https_port ?: 443;
    struct bytes target = *request->target.data == '/' ? request->target : BYTES("/");
    char *url = arena_alloc(request->arena, request->host.length + target.length + 16);
    char *to = put_bytes(put_bytes(url, BYTES("https://")), request->host);
    struct head *head = response_new(request, 308, 0);

    if (!request->host.length)
        return response_fail(request, FAULT(BAD_REQUEST, "Host is missing"));
    if (port != 443)
        to = put_number(put_bytes(to, BYTES(":")), port, 10);
    response_add_field(request, head, BYTES("Location"), bytes_between(url, put_bytes(to, target)));
    return response_send(request, head, NULL);
}

static enum verdict admit(struct request *request, const void *settings)
{
    const struct https *https = settings;

    if (!request->tls && https->redirect)
        return redirect(request);
    if (!https->check)
        return VERDICT_NEXT_HANDLER;
    if (request->tls && request->tls->client_check != https->check)
        return response_fail(request, FAULT(MISDIRECTED, NULL));
    if (https->check->mode == TLS_CHECK_REQUIRED && !request_identity(request))
        return response_fail(request, FAULT(NO_CERTIFICATE, NULL));
    return VERDICT_NEXT_HANDLER;
}

const struct module https_module = {
    .name = "https",
    .section = {options, sizeof(struct https)},
    .prepare_site = prepare_site,
    .applies = has_rules,
    .handlers[PHASE_POST_READ] = admit,
};
