#include "proxy/engine/plan.h"

#include "proxy/engine/core.h"

const void *scope_settings(const struct scope *scope, const struct module *module)
{
    size_t i = 0;

    while (scope->modules[i] != module)
        i++;
    return scope->settings[i];
}

static bool applies(const struct scope *scope, size_t i)
{
    return !scope->modules[i]->applies || scope->modules[i]->applies(scope->settings[i]);
}

static void *keep(struct config *config, const void *items, size_t count, size_t size)
{
    return memcpy(config_alloc(config, count + 1, size), items, count * size);
}

static const struct step *list_steps(struct config *config, const struct scope *scope,
                                     enum phase first, enum phase end)
{
    struct step steps[PHASE_COUNT * scope->count];
    size_t count = 0;

    for (enum phase phase = first; phase < end; phase++) {
        for (size_t i = 0; i < scope->count; i++) {
            const struct module *module = scope->modules[i];

            if (module->handlers[phase] && applies(scope, i))
                steps[count++] =
                    (struct step){module->handlers[phase], scope->settings[i], module, phase};
        }
    }
    return keep(config, steps, count, sizeof *steps);
}

static const struct filter_step *list_filters(struct config *config, const struct scope *scope)
{
    struct filter_step filters[scope->count];
    size_t count = 0;

    for (size_t i = 0; i < scope->count; i++)
        if (scope->modules[i]->filter_head && applies(scope, i))
            filters[count++] =
                (struct filter_step){scope->modules[i]->filter_head, scope->settings[i]};
    return keep(config, filters, count, sizeof *filters);
}

struct plan plan_make(struct config *config, const struct scope *scope, enum phase first,
                      enum phase end)
{
    const struct core_settings *core = scope_settings(scope, &core_module);

    return (struct plan){
        .steps = list_steps(config, scope, first, end),
        .log_steps = list_steps(config, scope, PHASE_LOG, PHASE_COUNT),
        .filters = list_filters(config, scope),
        .timeouts = core->timeouts,
    };
}
