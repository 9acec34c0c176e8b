#include "proxy/net/tls/settings.h"

#include "proxy/common/load.h"

static const struct config_option file_options[] = {
    {"certificate", &config_path, offsetof(struct tls_files, certificate), .required = true,
     .help = "A PEM file with the certificate, and then its chain."},
    {"key", &config_path, offsetof(struct tls_files, key),
     .help = "Its private key, unless that is in the same file."},
    {0},
};

static const char *const check_modes[] = {"required", "optional", NULL};

static const struct config_option check_options[] = {
    {"ca", &config_path, offsetof(struct tls_client_check, ca), .required = true,
     .help = "The certificates that a client's must lead to."},
    {"mode", &config_choice, offsetof(struct tls_client_check, mode), "required",
     .choices = check_modes, .help = "Whether a client without a certificate is let in."},
    {0},
};

#define AT(member) offsetof(struct tls_backend_options, member)

static const struct config_option backend_options[] = {
    {"verify", &config_flag, AT(verify), .help = "Check the backend's chain, dates and name."},
    {"ca", &config_path, AT(ca), .help = "Certificates to trust in place of the system's."},
    {"name", &config_text, AT(name), .help = "The name or address that the certificate must have."},
    {"certificate", &config_path, AT(own.certificate), .help = "Our own, for a backend that asks."},
    {"key", &config_path, AT(own.key), .help = "Its private key, unless that is in the same file."},
    {0},
};

static bool says(const struct config_node *node, const char *word, const char *synonym)
{
    return node->kind == CONFIG_SCALAR &&
           (strcasecmp(node->text, word) == 0 || strcasecmp(node->text, synonym) == 0);
}

static bool parse_certificates(struct config *config, const struct config_option *option,
                               const struct config_node *node, void *field)
{
    struct tls_certificates list = {.count = config_length(node)};
    bool valid = list.count > 0;

    if (!valid)
        config_error(config, node->at, "'%s' is empty", option->name);
    list.items = config_alloc(config, list.count, sizeof *list.items);
    for (size_t i = 0; i < list.count; i++) {
        list.items[i].at = config_item(node, i)->at;
        valid &= config_read(config, file_options, config_item(node, i), &list.items[i]);
    }
    if (valid)
        *(struct tls_certificates *)field = list;
    return valid;
}

static bool parse_client_check(struct config *config, const struct config_option *option,
                               const struct config_node *node, void *field)
{
    struct tls_client_check *check = config_alloc(config, 1, sizeof *check);
    const struct tls_client_check **result = field;
    void **same;

    if (says(node, "off", "false")) {
        *result = NULL;
        return true;
    }
    check->at = node->at;
    config_defaults(config, check_options, check);
    if (!config_read(config, check_options, node, check))
        return false;
    same = load_memo(config, config_format(config, "check %u %s", check->mode, check->ca));
    *result = *same = *same ?: check;
    return true;
}

static bool parse_backend(struct config *config, const struct config_option *option,
                          const struct config_node *node, void *field)
{
    struct tls_backend_options *options = field;
    const char *conflict = NULL;

    *options = (struct tls_backend_options){.given = true, .verify = true, .own.at = node->at};
    if (says(node, "on", "true"))
        return true;
    /* As shorthand, `tls: false` would turn verification off. */
    if (node->kind != CONFIG_MAP)
        conflict = "takes true or a map; for no TLS, leave it out";
    else if (!config_read(config, backend_options, node, options))
        return false;
    else if (options->own.key && !options->own.certificate)
        conflict = "has a 'key' but no 'certificate'";
    else if (options->ca && !options->verify)
        conflict = "has a 'ca', which 'verify: false' would ignore";
    if (conflict)
        config_error(config, node->at, "'%s' %s", option->name, conflict);
    return !conflict;
}

const struct config_type tls_certificates_type = {"certificates", parse_certificates};
const struct config_type tls_client_check_type = {"off or a map", parse_client_check};
const struct config_type tls_backend_type = {"true or a map", parse_backend};
