/* Weighted round robin. The order is worked out once, so a pick costs the same for any number. */
#include "proxy/common/local.h"
#include "proxy/upstream/upstream.h"

/* A worker's own. */
struct state {
    size_t turn;
    struct pool pools[];
};

/* A server of weight w takes its turns at 1/2w, 3/2w, 5/2w… of the round: evenly spread. */
struct turn {
    uint32_t server, numerator, weight;
};

static int compare_turns(const void *left, const void *right)
{
    const struct turn *a = left, *b = right;
    int64_t order = (int64_t)a->numerator * b->weight - (int64_t)b->numerator * a->weight;

    if (!order)
        order = (int64_t)a->server - b->server;
    return (order > 0) - (order < 0);
}

static uint32_t common_divisor(uint32_t a, uint32_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

void upstream_schedule(struct config *config, struct upstream *upstream)
{
    struct turn *turns, *turn;
    uint32_t unit = 0;

    for (size_t i = 0; i < upstream->server_count; i++) {
        unit = common_divisor(upstream->servers[i].weight, unit);
        upstream->turns += upstream->servers[i].weight;
    }
    if (!unit)
        return;
    upstream->turns /= unit;
    turn = turns = must(calloc(upstream->turns, sizeof *turns));
    for (uint32_t i = 0; i < upstream->server_count; i++)
        for (uint32_t weight = upstream->servers[i].weight / unit, k = 0; k < weight; k++)
            *turn++ = (struct turn){i, 2 * k + 1, weight};
    qsort(turns, upstream->turns, sizeof *turns, compare_turns);
    upstream->schedule = config_alloc(config, upstream->turns, sizeof *upstream->schedule);
    for (size_t i = 0; i < upstream->turns; i++)
        upstream->schedule[i] = turns[i].server;
    free(turns);
}

static struct state *state_of(const struct upstream *upstream)
{
    return local_state(upstream->state_key,
                       sizeof(struct state) + upstream->server_count * sizeof(struct pool), NULL);
}

size_t upstream_pick(const struct upstream *upstream, const bool *tried)
{
    struct state *state = state_of(upstream);
    size_t server;

    do {
        server = upstream->schedule[state->turn];
        if (++state->turn == upstream->turns)
            state->turn = 0;
    } while (tried && tried[server]);
    return server;
}

struct pool *upstream_pool(const struct upstream *upstream, size_t server)
{
    struct pool *pool = &state_of(upstream)->pools[server];

    if (!list_linked(&pool->idle))
        pool_init(pool, upstream->max_idle, upstream->idle_timeout);
    return pool;
}
