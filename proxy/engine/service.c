#include "proxy/engine/service.h"

#include "proxy/engine/response.h"
#include "proxy/http/uri.h"

static struct request *request_new(struct stream *stream, const struct head *head,
                                   const struct binding *binding)
{
    struct request *request = arena_make(stream->arena, struct request);

    *request = (struct request){
        .arena = stream->arena,
        .stream = stream,
        .head = head,
        .connection = stream->conn->number,
        .started = timer_now,
        .peer = stream->conn->peer,
        .scheme = stream->conn->transport->scheme,
        .tls = tls_facts(stream->conn),
        .binding = binding,
        .target = head->target,
    };
    return request;
}

static void find_site(struct request *request)
{
    char *host = arena_alloc(request->arena, request->head->authority.length);

    request->host = bytes_between(host, put_host(host, request->head->authority));
    request->site = binding_find_site(request->binding, request->host);
}

static struct fault normalise_path(struct request *request, struct bytes path)
{
    struct bytes query = bytes_after(request->target, path.length);
    char *target = arena_alloc(request->arena, request->target.length + path.length);
    char *decoded = target + request->target.length;
    char *path_end = put_path_without_dots(target, path);
    char *decoded_end = put_path_decoded(decoded, bytes_between(target, path_end));

    if (!decoded_end)
        return FAULT(BAD_REQUEST, "its path has a bad escape, or %00");
    request->target = bytes_between(target, put_bytes(path_end, query));
    request->path = bytes_between(decoded, decoded_end);
    return NO_FAULT;
}

static struct fault read_target(struct request *request)
{
    enum method method = request->head->method_id;

    if (method == METHOD_CONNECT || method == METHOD_TRACE)
        return FAULT(METHOD_REFUSED, NULL);
    request->query = request->target;
    request->path = bytes_cut(&request->query, '?');
    if (*request->path.data != '/')
        request->path = BYTES("/"); /* OPTIONS * */
    if (memchr(request->path.data, '#', request->path.length))
        return FAULT(BAD_REQUEST, "its path has a #");
    request->plain_path = path_is_plain(request->path);
    return request->plain_path ? NO_FAULT : normalise_path(request, request->path);
}

static void serve(struct http_service *http, struct stream *stream, struct head *head,
                  struct fault fault)
{
    const struct binding *binding = container_of(http, struct service, http)->binding;
    struct request *request = request_new(stream, head, binding);

    find_site(request);
    request_enter(request, request->site ? &request->site->plan : &binding->sites->plan);
    if (binding->secure && !request->tls)
        fault = FAULT(PLAIN_TO_TLS, NULL);
    if (!fault.code)
        fault = read_target(request);
    if (!fault.code && !request->site)
        fault = FAULT(NO_SITE, NULL);
    request_start(request, fault.code ? response_fail(request, fault) : VERDICT_NEXT_HANDLER);
}

const struct tls_identity *request_identity(const struct request *request)
{
    if (!request->tls || !request->site ||
        request->tls->client_check != request->site->client_check)
        return NULL;
    return request->tls->identity;
}

static const struct tls_server *find_tls(const struct tls_door *door, struct bytes name)
{
    const struct binding *binding = container_of(door, struct service, http.door)->binding;
    const struct site *site;

    if (name.length > 1 && name.data[name.length - 1] == '.')
        name.length--;
    site = name.length ? binding_find_site(binding, name) : binding->fallback ?: binding->first;
    return site ? site->tls : NULL;
}

void service_bind(struct service *service, const struct binding *binding)
{
    const struct core_settings *core = binding->sites->core;

    service->binding = binding;
    service->http = (struct http_service){
        .serve = serve,
        .door = {binding->secure ? find_tls : NULL, core->http2},
        .head_timeout = core->head_timeout,
        .keepalive_timeout = core->keepalive_timeout,
        .send_timeout = core->timeouts.send,
        .max_head = core->max_head,
    };
}
