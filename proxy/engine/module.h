/* A module is one constant table: its options, its phase handlers and its filters. */
#pragma once

#include "config/option.h"

struct request;
struct head;
struct site;

enum phase {
    /* With the site's settings. */
    PHASE_POST_READ,
    PHASE_SERVER_REWRITE,
    PHASE_FIND_CONFIG,
    /* With the route's. */
    PHASE_REWRITE,
    PHASE_POST_REWRITE,
    PHASE_PRE_ACCESS,
    PHASE_ACCESS,
    PHASE_POST_ACCESS,
    PHASE_PRE_CONTENT,
    PHASE_CONTENT,
    /* For every request, however and wherever it ended. Its handlers cannot wait. */
    PHASE_LOG,
    PHASE_COUNT,
};

enum verdict {
    VERDICT_NEXT_HANDLER,
    VERDICT_NEXT_PHASE,
    VERDICT_FINISHED, /* the response has been sent, or never will be */
    VERDICT_WAIT,     /* only from request_wait(); request_resume() brings the real verdict */
};

typedef enum verdict phase_handler(struct request *request, const void *settings);

/* Sees each final response, errors too. It may change the head, and add a body filter. */
typedef void head_filter(struct request *request, const void *settings, struct head *response);

/* Where an option may stand. */
enum {
    LEVEL_TOP = 1 << 0,
    LEVEL_SITE = 1 << 1,
    LEVEL_ROUTE = 1 << 2,
};

struct module {
    const char *name;
    struct config_section section;
    /* At load time, once the site's addresses are known. May be NULL. */
    void (*prepare_site)(struct config *config, struct site *site, const void *settings);
    /* Asked at load time. Where it says no, the module costs nothing. NULL: it always applies. */
    bool (*applies)(const void *settings);
    phase_handler *handlers[PHASE_COUNT];
    head_filter *filter_head;
};
