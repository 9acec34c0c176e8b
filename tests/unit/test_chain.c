#include "tests/unit/unit.h"

#include <string.h>

#include "uring/chain.h"

/* A chain, and the plain array that it must always equal. */
struct model {
    struct chain chain;
    char bytes[256 * KiB];
    size_t length;
};

static struct chunk random_chunk(size_t length)
{
    struct buffer *buffer = buffer_new(BUFFER_LARGE);

    for (size_t i = 0; i < length; i++)
        buffer->bytes[i] = (char)random_below(256);
    buffer->used = length;
    return (struct chunk){.buffer = buffer, .length = length, .data = buffer->bytes};
}

static void append(struct model *model, const struct chunk *chunk)
{
    chain_append(&model->chain, chunk);
    memcpy(model->bytes + model->length, chunk->data, chunk->length);
    model->length += chunk->length;
}

static void consume(struct model *model, size_t length)
{
    chain_consume(&model->chain, length);
    model->length -= length;
    memmove(model->bytes, model->bytes + length, model->length);
}

static void check(const struct model *model)
{
    static char copy[sizeof model->bytes];

    assert_int_equal(model->chain.length, model->length);
    chain_peek(&model->chain, copy, model->length);
    assert_int_equal(memcmp(copy, model->bytes, model->length), 0);
}

static void chains_that_share_buffers_keep_their_own_bytes(void **state)
{
    static struct model models[2];

    for (int round = 0; round < 5000; round++) {
        struct chunk chunk = random_chunk(random_below(1 << random_below(15)));
        size_t takers = 1 + random_below(3);

        for (size_t i = 0; i < ARRAY_LENGTH(models); i++) {
            if (takers & (1 << i))
                append(&models[i], &chunk);
            if (!random_below(6) || models[i].length > 128 * KiB)
                consume(&models[i], models[i].length - random_below(models[i].length / 2 + 1));
            if (!random_below(10))
                chain_shrink(&models[i].chain);
        }
        chunk_drop(&chunk);
        check(&models[0]);
        check(&models[1]);
    }
    chain_clear(&models[0].chain);
    chain_clear(&models[1].chain);
}

static void a_trickle_pins_few_buffers(void **state)
{
    struct chain chain = {0};
    size_t pinned = 0;

    for (int i = 0; i < 65536; i++) {
        struct chunk byte = random_chunk(1);

        chain_append(&chain, &byte);
        chunk_drop(&byte);
    }
    for (const struct link *link = chain.first; link; link = link->next)
        pinned += link->chunk.buffer->size;
    assert_in_range(pinned, 65536, 65536 + BUFFER_LARGE);
    chain_clear(&chain);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chains_that_share_buffers_keep_their_own_bytes),
        cmocka_unit_test(a_trickle_pins_few_buffers),
    };

    return cmocka_run_group_tests(tests, open_loop, close_loop);
}
