/* The compiled configuration of HTTP: addresses, their sites, and the sites' routes. */
#pragma once

#include "proxy/common/table.h"
#include "proxy/engine/core.h"
#include "proxy/engine/router.h"
#include "proxy/net/listener.h"

struct site {
    struct plan plan;
    struct router router;
    struct config_position at;
    bool secure;         /* it has an https:// address */
    unsigned https_port; /* the first such port, or 0 */
    const struct tls_server *tls;
    const struct tls_client_check *client_check;
};

/* An address, and the sites that are served on it. */
struct binding {
    struct listener listener;
    bool options_given, secure;
    const struct sites *sites;
    struct table names, wildcards; /* a wildcard's key is what follows its star */
    const struct site *fallback, *first;
};

struct sites {
    struct scope top;
    const struct core_settings *core;
    struct plan plan;           /* for requests that match no site */
    struct listener *listeners; /* each is a binding's */
};

/* `modules` ends with NULL. The result is of use only if no error was recorded. */
const struct sites *sites_compile(struct config *config, const struct config_node *root,
                                  const struct module *const *modules);

static inline struct binding *binding_of(struct listener *listener)
{
    return container_of(listener, struct binding, listener);
}

/* Returns NULL if there is neither such a site nor a default one. */
const struct site *binding_find_site(const struct binding *binding, struct bytes host);

/* Serves the site on the binding under that name or, for NULL, as its default. */
void binding_add_site(struct config *config, struct binding *binding, const struct site *site,
                      const struct config_node *host);
