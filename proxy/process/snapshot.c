#include "proxy/process/snapshot.h"

#include "proxy/common/load.h"
#include "proxy/modules/modules.h"
#include "proxy/process/cores.h"

static bool parse_workers(struct config *config, const struct config_option *option,
                          const struct config_node *node, void *field)
{
    uint32_t *workers = field;

    if (node->kind == CONFIG_SCALAR && strcmp(node->text, "auto") == 0)
        *workers = cores_usable();
    else if (!config_number.parse(config, option, node, workers))
        return false;
    load_of(config)->workers = *workers;
    return true;
}

static const struct config_type workers_type = {"auto or a number", parse_workers};

static const char *const kernel_features[] = {"auto", "baseline", NULL};

static const struct config_option error_log_members[] = {
    {"path", &log_file_type, offsetof(struct error_log, file), "stderr",
     .help = "off, stdout, stderr or a file."},
    {"level", &config_choice, offsetof(struct error_log, level), "notice",
     .choices = log_level_names, .help = "The least severe level to write."},
    {0},
};

#define AT(member) offsetof(struct process_settings, member), .levels = LEVEL_TOP

static const struct config_option options[] = {
    {"workers", &workers_type, AT(workers), .initial = "auto", .min = 1, .max = 1024,
     .help = "Worker threads; auto is one for each usable core."},
    {"max_connections", &config_number, AT(max_connections), .initial = "65536", .min = 16,
     .max = 1000000, .help = "Slots per worker, for clients and backends together."},
    {"shutdown_timeout", &config_duration, AT(shutdown_timeout), .initial = "10s",
     .help = "How long open requests may take after a stop signal."},
    {"kernel_features", &config_choice, AT(kernel_features), .initial = "auto",
     .choices = kernel_features, .help = "With baseline, nothing newer than Linux 6.1 is used."},
    {"error_log", &config_group, AT(error_log), .members = error_log_members,
     .help = "Where the proxy reports on itself."},
    {0},
};

static const struct module process_module = {
    .name = "process",
    .section = {options, sizeof(struct process_settings)},
};

#define X(name) &name##_module,
static const struct module *const modules[] = {&process_module, MODULES(X) NULL};
#undef X

struct snapshot snapshot_compile(struct config *config, const struct config_node *root)
{
    const struct sites *sites = sites_compile(config, root, modules);

    return (struct snapshot){scope_settings(&sites->top, &process_module), sites};
}
