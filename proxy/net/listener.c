#include "proxy/net/listener.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "uring/socket.h"

enum {
    DEFER_SECONDS = 10,
    /* A process that was killed keeps its ports for a moment, while the kernel frees its rings. */
    BIND_TRIES = 50,
    BIND_RETRY_MICROSECONDS = 10000,
};

const struct config_option listen_options[] = {
    {"address", &config_tree, offsetof(struct listen_options, address), .required = true,
     .help = "http://HOST:PORT, http://:PORT for every address, or unix:PATH."},
    {"backlog", &config_number, offsetof(struct listen_options, backlog), "4096", .min = 1,
     .max = INT32_MAX, .help = "Connections that the kernel queues for each worker."},
    {"ipv6_only", &config_flag, offsetof(struct listen_options, ipv6_only), "true",
     .help = "With false, [::] takes IPv4 clients too."},
    {"deferred_accept", &config_flag, offsetof(struct listen_options, deferred_accept), "false",
     .help = "Accept a connection only once data has arrived."},
    {"fast_open", &config_number, offsetof(struct listen_options, fast_open), "0", .max = INT32_MAX,
     .help = "The length of the TCP Fast Open queue; 0 is off."},
    {0},
};

bool listen_options_equal(const struct listen_options *a, const struct listen_options *b)
{
    return a->backlog == b->backlog && a->fast_open == b->fast_open &&
           a->ipv6_only == b->ipv6_only && a->deferred_accept == b->deferred_accept;
}

static bool is_unix(const struct listener *listener)
{
    return listener->address.any.sa_family == AF_UNIX;
}

static bool set_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof value) == 0;
}

static bool set_tcp_options(const struct listener *listener, int fd)
{
    const struct listen_options *options = &listener->options;

    socket_tune(fd);
    return set_option(fd, SOL_SOCKET, SO_REUSEADDR, true) &&
           (listener->address.any.sa_family != AF_INET6 ||
            set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, options->ipv6_only)) &&
           (!options->deferred_accept ||
            set_option(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, DEFER_SECONDS)) &&
           (!options->fast_open ||
            set_option(fd, IPPROTO_TCP, TCP_FASTOPEN, (int)options->fast_open));
}

/* Only a socket that nobody answers on is removed; any other file is left to fail the bind. */
static void remove_dead_socket(const struct address *address)
{
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct stat status;

    if (probe < 0)
        return;
    if (lstat(address->local.sun_path, &status) == 0 && S_ISSOCK(status.st_mode) &&
        connect(probe, &address->any, address->length) < 0 && errno == ECONNREFUSED)
        unlink(address->local.sun_path);
    close(probe);
}

static bool bind_patiently(const struct listener *listener, int fd)
{
    for (int tries = 1;; tries++) {
        if (is_unix(listener))
            remove_dead_socket(&listener->address);
        if (bind(fd, &listener->address.any, listener->address.length) == 0)
            return true;
        if (errno != EADDRINUSE || tries == BIND_TRIES)
            return false;
        usleep(BIND_RETRY_MICROSECONDS);
    }
}

/* These return false with errno set. */
static bool add_socket(struct listener *listener, bool shared)
{
    int fd = socket(listener->address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return false;
    if ((is_unix(listener) || set_tcp_options(listener, fd)) &&
        (!shared || set_option(fd, SOL_SOCKET, SO_REUSEPORT, true)) &&
        bind_patiently(listener, fd)) {
        listener->sockets[listener->socket_count++] = fd;
        return true;
    }
    close(fd);
    return false;
}

static bool start_listening(struct listener *listener, size_t workers)
{
    if (!is_unix(listener) && !set_option(listener->sockets[0], SOL_SOCKET, SO_REUSEPORT, true))
        return false;
    while (!is_unix(listener) && listener->socket_count < workers)
        if (!add_socket(listener, true))
            return false;
    for (size_t i = 0; i < listener->socket_count; i++)
        if (listen(listener->sockets[i], (int)listener->options.backlog) < 0)
            return false;
    return true;
}

static void report_failure(struct config *config, const struct listener *listener, int error)
{
    const char *hint = "";

    if (error == EADDRINUSE)
        hint = "; is another ringway or another server running there?";
    else if (error == EACCES && !is_unix(listener))
        hint = "; a port below 1024 needs root or CAP_NET_BIND_SERVICE";
    config_error(config, listener->options.address->at, "cannot listen on %s: %s%s",
                 listener->address.text, strerror(error), hint);
}

/*
 * SO_REUSEPORT would let a second ringway share the port in silence. So each address is first
 * bound without it, which fails if anyone listens there. All are bound before any listens, or our
 * own wildcard address would be in the way of a specific one.
 */
void listeners_open(struct config *config, struct listener *first, size_t workers)
{
    for (struct listener *listener = first; listener; listener = listener->next) {
        listener->sockets = config_alloc(config, workers, sizeof *listener->sockets);
        if (!add_socket(listener, false) && !(listener->optional && errno == EAFNOSUPPORT))
            report_failure(config, listener, errno);
    }
    for (struct listener *listener = first; listener && !config->errors; listener = listener->next)
        if (listener->socket_count && !start_listening(listener, workers))
            report_failure(config, listener, errno);
}

void listeners_close(struct listener *first)
{
    for (struct listener *listener = first; listener; listener = listener->next) {
        if (listener->socket_count && is_unix(listener))
            unlink(listener->address.local.sun_path);
        while (listener->socket_count)
            close(listener->sockets[--listener->socket_count]);
    }
}
