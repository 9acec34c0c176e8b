/* One configuration, checked and compiled. Nothing in it changes while workers read it. */
#pragma once

#include "proxy/engine/sites.h"

struct process_settings {
    uint32_t workers, max_connections, shutdown_timeout;
    unsigned kernel_features;
    struct error_log {
        struct log_file *file;
        unsigned level;
    } error_log;
};

enum { KERNEL_FEATURES_AUTO, KERNEL_FEATURES_BASELINE };

struct snapshot {
    const struct process_settings *process;
    const struct sites *sites;
};

/* It lives in the config's memory, and is of use only if no error was recorded there. */
struct snapshot snapshot_compile(struct config *config, const struct config_node *root);
