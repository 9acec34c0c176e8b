/* What a request goes through at one place of the configuration, worked out at load time. */
#pragma once

#include "proxy/engine/module.h"

struct step {
    phase_handler *handler;
    const void *settings;
    const struct module *module;
    enum phase phase;
};

struct filter_step {
    head_filter *filter;
    const void *settings;
};

struct client_timeouts {
    uint32_t request_body, send, tunnel;
};

/* Each array ends with a zeroed element. */
struct plan {
    const struct step *steps, *log_steps;
    const struct filter_step *filters;
    struct client_timeouts timeouts;
};

/* Modules in their order, with the settings that each has at one place. */
struct scope {
    const struct module *const *modules;
    const void *const *settings;
    size_t count;
};

const void *scope_settings(const struct scope *scope, const struct module *module);

/* Takes the handlers of the phases from `first` up to, but not including, `end`. */
struct plan plan_make(struct config *config, const struct scope *scope, enum phase first,
                      enum phase end);
