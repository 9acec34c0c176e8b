#include "proxy/net/address.h"

#include <arpa/inet.h>
#include <netdb.h>

#include "config/option.h"

union peer peer_from(const struct sockaddr *address)
{
    union peer peer = {.any.sa_family = address->sa_family};
    const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)address;

    if (address->sa_family == AF_INET) {
        memcpy(&peer.ipv4, address, sizeof peer.ipv4);
    } else if (address->sa_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&ipv6->sin6_addr)) {
        peer.ipv4.sin_family = AF_INET;
        peer.ipv4.sin_port = ipv6->sin6_port;
        peer.ipv4.sin_addr.s_addr = ipv6->sin6_addr.s6_addr32[3];
    } else if (address->sa_family == AF_INET6) {
        peer.ipv6 = *ipv6;
    }
    return peer;
}

/* This is on every proxied request, and inet_ntop() takes as long as parsing one. */
static char *put_ipv4(char *to, const struct in_addr *address)
{
    const uint8_t *octets = (const uint8_t *)address;

    for (int i = 0; i < 3; i++) {
        to = put_number(to, octets[i], 10);
        *to++ = '.';
    }
    return put_number(to, octets[3], 10);
}

char *put_peer(char *to, const union peer *peer)
{
    if (peer->any.sa_family == AF_INET)
        return put_ipv4(to, &peer->ipv4.sin_addr);
    if (peer->any.sa_family == AF_INET6)
        return to + strlen(inet_ntop(AF_INET6, &peer->ipv6.sin6_addr, to, PEER_TEXT_SIZE));
    return put_bytes(to, BYTES("unix:"));
}

unsigned peer_port(const union peer *peer)
{
    if (peer->any.sa_family == AF_INET)
        return ntohs(peer->ipv4.sin_port);
    return peer->any.sa_family == AF_INET6 ? ntohs(peer->ipv6.sin6_port) : 0;
}

static struct addresses refuse(struct config *config, const struct config_node *node,
                               const char *why)
{
    config_error(config, node->at, "bad address '%s': %s", node->text, why);
    return (struct addresses){0};
}

static struct addresses parse_unix(struct config *config, const struct config_node *node,
                                   const char *written)
{
    static const struct config_option option = {.name = "the socket's path"};
    struct address *address = config_alloc(config, 1, sizeof *address);
    const char *path;

    if (!*written)
        return refuse(config, node, "the socket's path is missing");
    if (!config_path.parse(config, &option, config_scalar(config, node->at, written), &path))
        return (struct addresses){0};
    if (strlen(path) >= sizeof address->local.sun_path)
        return refuse(config, node, "the path is too long for a Unix socket (107 bytes at most)");
    address->text = config_format(config, "unix:%s", path);
    address->length = sizeof address->local;
    address->local.sun_family = AF_UNIX;
    memcpy(address->local.sun_path, path, strlen(path));
    return (struct addresses){.items = address, .count = 1};
}

static void add_ip(struct config *config, struct addresses *list, const struct addrinfo *found)
{
    struct address address = {.length = found->ai_addrlen};
    char host[PEER_TEXT_SIZE];

    memcpy(&address.ip, found->ai_addr, found->ai_addrlen);
    *put_peer(host, &address.ip) = '\0';
    address.text = config_format(config, found->ai_family == AF_INET6 ? "[%s]:%u" : "%s:%u", host,
                                 peer_port(&address.ip));
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].text, address.text) == 0)
            return;
    list->items[list->count++] = address;
}

static struct addresses resolve(struct config *config, const struct config_node *node,
                                struct bytes host, int64_t port, int flags)
{
    struct addrinfo hints = {.ai_flags = flags | AI_PASSIVE, .ai_socktype = SOCK_STREAM}, *found;
    struct addresses list = {.everywhere = !host.length || bytes_equal(host, BYTES("*"))};
    const char *name = list.host = config_format(config, "%.*s", BYTES_ARGS(host));
    int error = getaddrinfo(list.everywhere ? NULL : name, config_format(config, "%d", (int)port),
                            &hints, &found);
    size_t most = 0;

    if (error)
        return refuse(config, node,
                      flags & AI_NUMERICHOST
                          ? "not a valid IP address"
                          : config_format(config, "cannot resolve it: %s", gai_strerror(error)));
    for (const struct addrinfo *each = found; each; each = each->ai_next)
        most++;
    list.items = config_alloc(config, most, sizeof *list.items);
    for (const struct addrinfo *each = found; each; each = each->ai_next)
        add_ip(config, &list, each);
    freeaddrinfo(found);
    return list;
}

static bool all_digits_and_dots(struct bytes host)
{
    return host.length && strspn(host.data, "0123456789.") >= host.length;
}

static struct addresses parse_ip(struct config *config, const struct config_node *node,
                                 struct bytes rest, int64_t default_port)
{
    bool bracketed = bytes_begin(rest, BYTES("["));
    struct bytes host;
    int64_t port;

    if (bracketed) {
        host = bytes_after(bytes_cut(&rest, ']'), 1);
        if (!host.length || bytes_cut(&rest, ':').length)
            return refuse(config, node, "write an IPv6 address as [::1]:8080");
    } else {
        host = bytes_cut(&rest, ':');
        if (memchr(rest.data, ':', rest.length))
            return refuse(config, node, "write an IPv6 address in brackets, as in [::1]:8080");
    }
    if (bytes_to_count(host) >= 0 && !rest.length)
        return refuse(config, node, "a port needs a host before it, as in 127.0.0.1:8080");
    port = rest.length ? bytes_to_count(rest) : default_port;
    if (port < 1 || port > UINT16_MAX)
        return refuse(config, node, "it needs a port from 1 to 65535, as in 127.0.0.1:8080");
    /* The resolver would read 127.1, and 010 as octal. */
    if (all_digits_and_dots(host) &&
        inet_pton(AF_INET, config_format(config, "%.*s", BYTES_ARGS(host)), &(struct in_addr){0}) !=
            1)
        return refuse(config, node, "not a valid IP address");
    return resolve(config, node, host, port, bracketed ? AI_NUMERICHOST : 0);
}

static struct addresses parse_after_scheme(struct config *config, const struct config_node *node,
                                           struct bytes rest, int64_t default_port)
{
    struct bytes authority;

    if (bytes_begin(rest, BYTES("unix:")))
        return parse_unix(config, node, rest.data + strlen("unix:"));
    if (strstr(rest.data, "://"))
        return refuse(config, node, "only http://, https:// and unix: are supported");
    authority = bytes_cut(&rest, '/');
    if (rest.length)
        return refuse(config, node, "it cannot have a path");
    return parse_ip(config, node, authority, default_port);
}

struct addresses address_parse(struct config *config, const struct config_node *node)
{
    const char *text = config_expect_text(config, node, "an address");
    struct addresses addresses;

    if (!text)
        return (struct addresses){0};
    if (strncasecmp(text, "http://", 7) == 0)
        return parse_after_scheme(config, node, bytes_of(text + 7), 80);
    if (strncasecmp(text, "https://", 8) != 0)
        return parse_after_scheme(config, node, bytes_of(text), -1);
    addresses = parse_after_scheme(config, node, bytes_of(text + 8), 443);
    addresses.secure = true;
    return addresses;
}
