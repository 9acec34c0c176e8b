/* Sends the client elsewhere. */
#include "proxy/engine/response.h"
#include "proxy/engine/template.h"
#include "proxy/modules/modules.h"

struct redirect {
    struct template to;
    unsigned status; /* an index into statuses */
};

static const char *const statuses[] = {"301", "302", "303", "307", "308", NULL};

static bool parse_location(struct config *config, const struct config_option *option,
                           const struct config_node *node, void *field)
{
    const char *text = config_expect_text(config, node, option->name);

    if (!text)
        return false;
    if (!*text || strchr(text, ' ') || !is_field_value(bytes_of(text))) {
        config_error(config, node->at, "expected a URL with no spaces or line breaks, not '%s'",
                     text);
        return false;
    }
    if (!strchr("/$.?#", *text) && !strchr(text, ':')) {
        config_error(config, node->at, "expected a path or a URL, such as /new or https://%s",
                     ascii_digit(*text) ? "shop.example, or {to: URL, status: 301}" : text);
        return false;
    }
    return template_type.parse(config, option, node, field);
}

static const struct config_type location_type = {"URL with variables", parse_location};

static const struct config_option members[] = {
    {"to", &location_type, offsetof(struct redirect, to), .required = true,
     .help = "The new location."},
    {"status", &config_choice, offsetof(struct redirect, status), "302", .choices = statuses,
     .help = "The kind of redirect."},
    {0},
};

static const struct config_option options[] = {
    {"redirect", &config_group, .members = members, .levels = LEVEL_ROUTE,
     .help = "Answers with a redirect."},
    {0},
};

static bool is_given(const void *settings)
{
    return ((const struct redirect *)settings)->to.source != NULL;
}

static enum verdict send_redirect(struct request *request, const void *settings)
{
    const struct redirect *redirect = settings;
    struct bytes location = template_render(&redirect->to, request, ESCAPE_URL);
    struct head *head =
        response_new(request, bytes_to_count(bytes_of(statuses[redirect->status])), 0);

    /* A value must not turn a path into //another.host. */
    if (strncmp(redirect->to.source, "//", 2) != 0)
        while (bytes_begin(location, BYTES("//")))
            location = bytes_after(location, 1);
    response_add_field(request, head, BYTES("Location"), location);
    return response_send(request, head, NULL);
}

const struct module redirect_module = {
    .name = "redirect",
    .section = {options, sizeof(struct redirect)},
    .applies = is_given,
    .handlers[PHASE_CONTENT] = send_redirect,
};
