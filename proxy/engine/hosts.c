/* Choosing a site by its host name. */
#include "proxy/engine/sites.h"

#include "proxy/http/uri.h"

enum { LONGEST_HOST = 255 }; /* as in DNS; it bounds the work of trying every suffix */

const struct site *binding_find_site(const struct binding *binding, struct bytes host)
{
    const struct site *site = table_find(&binding->names, host);

    if (!binding->wildcards.count || host.length > LONGEST_HOST)
        return site ?: binding->fallback;
    for (size_t dot = 1; !site && dot < host.length; dot++)
        if (host.data[dot] == '.')
            site = table_find(&binding->wildcards, bytes_after(host, dot));
    return site ?: binding->fallback;
}

static const char *check_name(struct bytes name)
{
    if (memchr(name.data, '*', name.length))
        return "a wildcard is written *.example.com; for any host, leave 'hosts' out";
    if (!authority_valid(name))
        return "expected a name such as shop.example (in its xn-- form if it is not ASCII), or an "
               "address such as 192.0.2.1 or [::1]";
    if (name.data[name.length - 1] != ']' && memchr(name.data, ':', name.length))
        return "the port belongs in 'listen'";
    return NULL;
}

static void add_name(struct config *config, struct binding *binding, const struct site *site,
                     const struct config_node *host)
{
    struct bytes written = bytes_of(host->text);
    bool wildcard = bytes_begin(written, BYTES("*."));
    struct bytes name = bytes_after(written, wildcard ? 2 : 0);
    const char *problem = check_name(name);
    char *key = config_alloc(config, written.length + 1, 1);
    const struct site **place;

    if (problem) {
        config_error(config, host->at, "bad host '%s': %s", host->text, problem);
        return;
    }
    *key = '.';
    place =
        (const struct site **)table_place(config, wildcard ? &binding->wildcards : &binding->names,
                                          bytes_between(key, put_host(key + wildcard, name)));
    if (*place && *place != site)
        config_error(config, host->at, "'%s' on %s already belongs to the site at %s:%u",
                     host->text, binding->listener.address.text, (*place)->at.file,
                     (*place)->at.line);
    *place = *place ?: site;
}

void binding_add_site(struct config *config, struct binding *binding, const struct site *site,
                      const struct config_node *host)
{
    if (host && config_expect_text(config, host, "hosts"))
        add_name(config, binding, site, host);
    else if (!host && binding->fallback && binding->fallback != site)
        config_error(config, site->at,
                     "%s already has a default site, at %s:%u; give one of the two some 'hosts'",
                     binding->listener.address.text, binding->fallback->at.file,
                     binding->fallback->at.line);
    else if (!host)
        binding->fallback = site;
}
