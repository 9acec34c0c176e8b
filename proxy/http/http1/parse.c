#include "proxy/http/http1/parse.h"

#include "proxy/http/http1/fields.h"
#include "proxy/http/http1/scan.h"
#include "proxy/http/uri.h"

#define VERSION_LENGTH strlen("HTTP/1.1")

static bool ends_line(const char *at)
{
    return at[0] == '\r' && at[1] == '\n';
}

/* The padding makes it safe to look this far ahead. */
static bool is_version(const char *at)
{
    return memcmp(at, "HTTP/", 5) == 0 && ascii_digit(at[5]) && at[6] == '.' && ascii_digit(at[7]);
}

/* RFC 9112 section 6, with every case refused that two parsers could read differently. */
static const char *read_framing(const struct control_fields *control, struct head *head,
                                struct hop *hop)
{
    hop->persistent = !control->wants_close && (!hop->http10 || control->wants_keep_alive);
    hop->nominated = control->nominated;
    hop->chunked = control->transfer_encodings > 0;
    if (control->lengths > 1)
        return "Content-Length is repeated";
    if (control->transfer_encodings > 1)
        return "Transfer-Encoding is repeated";
    if (control->lengths && hop->chunked)
        return "it has both Content-Length and Transfer-Encoding";
    if (hop->chunked && hop->http10)
        return "HTTP/1.0 has no Transfer-Encoding";
    if (hop->chunked && (!control->chunked_is_last || control->chunked_codings > 1))
        return "Transfer-Encoding must end with chunked, once";
    if (control->lengths && (head->length = bytes_to_count(control->length)) < 0)
        return "Content-Length is not a number";
    return NULL;
}

static struct fault parse_request_line(const char *line, struct head *head)
{
    const char *method_end = skip_token(line), *target_end, *version;

    head->line = bytes_between(line, skip_text(line));
    if (method_end == line || *method_end != ' ')
        return FAULT(BAD_REQUEST, "it does not start with a method");
    target_end = skip_target(method_end + 1);
    version = target_end + 1;
    if (target_end == method_end + 1 || *target_end != ' ' || !is_version(version))
        return FAULT(BAD_REQUEST, "its first line is not METHOD TARGET HTTP/1.1");
    if (!ends_line(version + VERSION_LENGTH))
        return FAULT(BAD_REQUEST, "its first line does not end with CR LF");
    head->method = bytes_between(line, method_end);
    head->method_id = method_identify(head->method);
    head->target = bytes_between(method_end + 1, target_end);
    head->version = (struct bytes){version, VERSION_LENGTH};
    return version[5] == '1' ? NO_FAULT : FAULT(UNKNOWN_VERSION, NULL);
}

static const char *read_absolute_target(struct head *head, struct arena *arena)
{
    struct bytes rest = head->target, scheme = bytes_cut(&rest, ':');
    char *path;

    if (!bytes_begin(rest, BYTES("//")) ||
        !(bytes_equal_nocase(scheme, BYTES("http")) || bytes_equal_nocase(scheme, BYTES("https"))))
        return "its target is neither a path nor an http URL";
    rest = bytes_after(rest, 2);
    head->authority = (struct bytes){rest.data, strcspn(rest.data, "/? ")};
    head->target = bytes_after(rest, head->authority.length);
    if (!authority_valid(head->authority))
        return "its target has no valid host";
    if (bytes_begin(head->target, BYTES("/")))
        return NULL;
    path = arena_alloc(arena, head->target.length + 1);
    *path = '/';
    head->target = bytes_between(path, put_bytes(path + 1, head->target));
    return NULL;
}

static const char *read_destination(const struct control_fields *control, bool http10,
                                    struct head *head, struct arena *arena)
{
    if (control->hosts > 1)
        return "Host is repeated";
    if (!control->hosts && !http10)
        return "Host is missing";
    if (control->hosts && !authority_valid(control->host))
        return "Host is not a valid host and port";
    head->authority = control->host;
    if (*head->target.data == '/' || head->method_id == METHOD_CONNECT ||
        (head->method_id == METHOD_OPTIONS && bytes_equal(head->target, BYTES("*"))))
        return NULL;
    return read_absolute_target(head, arena);
}

/* After h2c, a client could send the backend requests that no route has seen. */
static bool may_upgrade_to(struct bytes protocols)
{
    struct bytes protocol;

    while (list_next_member(&protocols, &protocol))
        if (bytes_begin_nocase(protocol, BYTES("h2")) ||
            bytes_begin_nocase(protocol, BYTES("http/")))
            return false;
    return true;
}

static void read_wishes(const struct control_fields *control, bool http10, struct head *head)
{
    if (http10)
        return;
    head->expects_continue = head_expects_continue(head);
    head->accepts_trailers = control->accepts_trailers;
    if (control->wants_upgrade && !head->has_body && may_upgrade_to(control->upgrade))
        head->upgrade = control->upgrade;
}

struct fault parse_request(struct block block, struct arena *arena, struct head *head,
                           struct hop *hop)
{
    struct fault fault = parse_request_line(block.text.data, head);
    struct control_fields control = {0};
    const char *problem;

    if (fault.code)
        return fault;
    hop->http10 = head->version.data[7] == '0';
    problem = parse_fields(head->line.data + head->line.length + 2, block.lines - 1, arena,
                           &head->fields, &control);
    if (problem || (problem = read_framing(&control, head, hop)) ||
        (problem = read_destination(&control, hop->http10, head, arena)))
        return FAULT(BAD_REQUEST, problem);
    if (control.too_many_options)
        return FAULT(HEAD_TOO_LARGE, "Connection has over 32 options");
    if (control.codings > 1)
        return FAULT(UNKNOWN_CODING, NULL);
    head->has_body = hop->chunked || head->length > 0;
    read_wishes(&control, hop->http10, head);
    return NO_FAULT;
}

/* Returns the start of the next line, or NULL. */
static const char *parse_status_line(const char *line, struct head *head)
{
    const char *code = line + VERSION_LENGTH + 1, *end;
    int64_t status;

    if (!is_version(line) || line[5] != '1' || code[-1] != ' ')
        return NULL;
    status = bytes_to_count((struct bytes){code, 3});
    if (status < 100)
        return NULL;
    end = code[3] == ' ' ? skip_text(code + 4) : code + 3;
    head->status = (uint16_t)status;
    head->reason = bytes_between(MIN(code + 4, end), end);
    return ends_line(end) ? end + 2 : NULL;
}

/* A second less than the backend says, so that we never reuse a connection as it closes. */
static uint32_t read_idle_limit(struct bytes keep_alive)
{
    struct bytes value;
    int64_t seconds;

    if (!find_parameter(keep_alive, ',', BYTES("timeout"), &value) ||
        (seconds = bytes_to_count(value)) < 0 || seconds > UINT32_MAX / 1000)
        return UINT32_MAX;
    return seconds ? (seconds - 1) * 1000 : 0;
}

static void read_response_body(struct head *head, struct hop *hop)
{
    if (status_has_body(head->status)) {
        head->has_body = head->length != 0;
    } else if (head->status != 304) {
        /* Should it send the body that it must not have, that would pass for the next response. */
        hop->persistent &= !hop->chunked && head->length <= 0;
        head->length = LENGTH_UNKNOWN;
    }
}

struct fault parse_response(struct block block, struct arena *arena, struct head *head,
                            struct hop *hop)
{
    const char *lines = parse_status_line(block.text.data, head), *problem;
    struct control_fields control = {0};

    if (!lines)
        return FAULT(BAD_RESPONSE, "its first line is not an HTTP/1 status line");
    hop->http10 = block.text.data[7] == '0';
    problem = parse_fields(lines, block.lines - 1, arena, &head->fields, &control);
    if (problem || (problem = read_framing(&control, head, hop)))
        return FAULT(BAD_RESPONSE, problem);
    if (control.too_many_options)
        return FAULT(RESPONSE_HEAD_TOO_LARGE, "Connection has over 32 options");
    if (control.codings > 1)
        return FAULT(BAD_RESPONSE, "it has a transfer coding other than chunked");
    if (head->status == 101)
        head->upgrade = control.upgrade;
    hop->idle_limit = read_idle_limit(control.keep_alive);
    read_response_body(head, hop);
    return NO_FAULT;
}

const char *parse_trailers(struct block block, struct arena *arena, const struct hop *hop,
                           struct fields *trailers)
{
    struct control_fields dropped = {.nominated = hop->nominated};

    return parse_fields(block.text.data, block.lines, arena, trailers, &dropped);
}

bool could_start_request(struct bytes start)
{
    struct bytes method = bytes_cut(&start, ' ');

    return is_token(method) || bytes_equal(method, BYTES("\r"));
}

bool could_start_response(struct bytes start)
{
    return bytes_begin(start, (struct bytes){"HTTP/1.", MIN(start.length, strlen("HTTP/1."))});
}
