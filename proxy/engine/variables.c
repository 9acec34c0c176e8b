#include "proxy/engine/variables.h"

#include "proxy/common/calendar.h"
#include "proxy/common/load.h"
#include "proxy/engine/sites.h"
#include "proxy/http/uri.h"

static struct bytes port_of(const struct request *request, const union peer *end)
{
    return peer_port(end) ? arena_number(request->arena, peer_port(end)) : BYTES("");
}

static struct bytes seconds_since_start(const struct request *request)
{
    uint64_t elapsed = timer_now - request->started;
    char *text = arena_alloc(request->arena, DECIMAL_DIGITS + 4);
    char *point = put_number(text, elapsed / 1000, 10);
    char *end = put_number(point, 1000 + elapsed % 1000, 10);

    *point = '.';
    return bytes_between(text, end);
}

static const struct tls_identity *identity_of(const struct request *request)
{
    static const struct tls_identity nobody;

    return request_identity(request) ?: &nobody;
}

/* Only HTTP/1 has a line of its own. */
static struct bytes request_line(const struct request *request)
{
    const struct head *head = request->head;
    char *line, *to;

    if (head->line.length || !head->method.length)
        return head->line;
    line = arena_alloc(request->arena,
                       head->method.length + head->target.length + head->version.length + 2);
    to = put_bytes(put_bytes(line, head->method), BYTES(" "));
    to = put_bytes(put_bytes(to, head->target), BYTES(" "));
    return bytes_between(line, put_bytes(to, head->version));
}

/* Each variable that takes no key, and its value for the request `r`. */
#define PLAIN_VARIABLES(X)                                                  \
    X(args, r->query)                                                       \
    X(body_bytes_sent, arena_number(r->arena, r->body_bytes_sent))          \
    X(client_fingerprint, identity_of(r)->fingerprint)                      \
    X(client_issuer, identity_of(r)->issuer)                                \
    X(client_subject, identity_of(r)->subject)                              \
    X(connection, arena_number(r->arena, r->connection))                    \
    X(error, bytes_of(fault_kinds[r->fault].name))                          \
    X(host, r->host)                                                        \
    X(is_args, r->query.length ? BYTES("?") : BYTES(""))                    \
    X(remote_addr, request_client_address(r))                               \
    X(remote_port, port_of(r, &r->peer))                                    \
    X(request, request_line(r))                                             \
    X(request_method, r->head->method)                                      \
    X(request_time, seconds_since_start(r))                                 \
    X(request_uri, r->target)                                               \
    X(scheme, bytes_of(r->scheme))                                          \
    X(server_port, port_of(r, &r->binding->listener.address.ip))            \
    X(server_protocol, r->head->version)                                    \
    X(status, r->status ? arena_number(r->arena, r->status) : BYTES(""))    \
    X(time_iso8601, calendar_now(CALENDAR_ISO_8601))                        \
    X(time_local, calendar_now(CALENDAR_COMMON_LOG))                        \
    X(tls_cipher, bytes_of(r->tls ? r->tls->cipher : ""))                   \
    X(tls_resumed, bytes_of(!r->tls ? "" : r->tls->resumed ? "yes" : "no")) \
    X(tls_server_name, r->tls ? r->tls->server_name : BYTES(""))            \
    X(tls_version, bytes_of(r->tls ? r->tls->version : ""))                 \
    X(upstream_addr, bytes_of(r->upstream_address ?: ""))                   \
    X(uri, r->path)

#define X(name, value)                                                                       \
    static struct bytes get_##name(const struct request *r, const struct variable *variable) \
    {                                                                                        \
        return value;                                                                        \
    }
PLAIN_VARIABLES(X)
#undef X

static struct bytes get_field(const struct request *request, const struct variable *variable)
{
    struct bytes value;

    request_field(request, variable->key, &value);
    return value;
}

static struct bytes get_cookie(const struct request *request, const struct variable *variable)
{
    const struct fields *fields = &request->head->fields;
    struct bytes value;

    for (size_t i = 0; i < fields->count; i++)
        if (fields->items[i].id == FIELD_COOKIE &&
            find_parameter(fields->items[i].value, ';', variable->key, &value))
            return value;
    return BYTES("");
}

static struct bytes get_argument(const struct request *request, const struct variable *variable)
{
    struct bytes value;

    return find_parameter(request->query, '&', variable->key, &value) ? value : BYTES("");
}

static struct bytes get_capture(const struct request *request, const struct variable *variable)
{
    return captures_get(&request->captures, request->path, variable->group);
}

static const struct named_getter {
    const char *name;
    variable_getter *get;
} plain[] = {
#define X(name, value) {#name, get_##name},
    PLAIN_VARIABLES(X)
#undef X
};

static const struct named_getter keyed[] = {
    {"http_", get_field},
    {"cookie_", get_cookie},
    {"arg_", get_argument},
};

static struct variable variable_for(variable_getter *get)
{
    struct variable variable = {.get = get, .form = FORM_TEXT};

    if (get == get_uri || get == get_capture)
        variable.form = FORM_DECODED_PATH;
    else if (get == get_args || get == get_is_args || get == get_argument)
        variable.form = FORM_QUERY;
    return variable;
}

static bool resolve_capture(const struct regex *regex, const char *name, struct variable *variable)
{
    int64_t group = bytes_to_count(bytes_of(name));

    if (!regex)
        return false;
    if (group < 0)
        group = regex_group_named(regex, name);
    if (group < 1 || (size_t)group > regex_groups(regex))
        return false;
    *variable = variable_for(get_capture);
    variable->group = (size_t)group;
    return true;
}

static bool resolve_keyed(char *name, struct variable *variable)
{
    for (size_t i = 0; i < ARRAY_LENGTH(keyed); i++) {
        char *key = name + MIN(strlen(keyed[i].name), strlen(name));

        if (!*key || !bytes_begin(bytes_of(name), bytes_of(keyed[i].name)))
            continue;
        *variable = variable_for(keyed[i].get);
        variable->key = bytes_of(key);
        while (variable->get == get_field && (key = strchr(key, '_')))
            *key = '-';
        return true;
    }
    return false;
}

bool variable_resolve(struct config *config, struct config_position at, struct bytes written,
                      struct variable *variable)
{
    char *name = config_format(config, "%.*s", BYTES_ARGS(written));
    struct config_guess guess = {.word = name};
    const struct route_match *match = load_of(config)->regex_route;

    if (match && resolve_capture(match->regex, name, variable))
        return true;
    for (size_t i = 0; i < ARRAY_LENGTH(plain); i++) {
        *variable = variable_for(plain[i].get);
        if (strcmp(name, plain[i].name) == 0)
            return true;
    }
    if (resolve_keyed(name, variable))
        return variable->get != get_field || request_field_is_readable(config, at, variable->key);
    if (match && !match->regex)
        return false; /* it may be a capture of a regex that was refused */
    for (size_t i = 0; i < ARRAY_LENGTH(plain); i++)
        config_guess_offer(&guess, plain[i].name);
    if (ascii_digit(*name))
        config_error(config, at,
                     "'$%s' is not a capture of this route's regex; write $$ for a "
                     "dollar sign",
                     name);
    else
        config_error(config, at, "unknown variable '$%s'%s", name,
                     config_guess_hint(config, &guess));
    return false;
}
