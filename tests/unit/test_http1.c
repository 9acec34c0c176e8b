/* Properties of the HTTP/1 parsers. The black-box tests have the single cases. */
#include "tests/unit/unit.h"

#include "proxy/http/http1/chunked.h"
#include "proxy/http/http1/parse.h"
#include "proxy/http/http1/scan.h"
#include "proxy/http/http1/write.h"

static const char request[] = "POST /a/b?c=d HTTP/1.1\r\n"
                              "Host: shop.example:8080\r\n"
                              "Accept:\t*/* \r\n"
                              "Connection: keep-alive, X-Hop\r\n"
                              "X-Hop: 1\r\n"
                              "Content-Length: 12\r\n"
                              "x-a-rather-long-field-name_9: and a value of some length\r\n\r\n";

static const char chunks[] = "5;a=b\r\nhello\r\n00A\r\n0123456789\r\n1 ;x\r\n!\r\n0\r\n";

static void mutate(char *text, size_t length)
{
    static const char telling[] = "\r\n :;,\t\0\x7f\x80/0a-";

    for (size_t edits = random_below(3); edits; edits--)
        text[random_below(length)] = telling[random_below(sizeof telling - 1)];
}

static void vector_and_portable_scans_agree(void **state)
{
    for (int stop = 0; stop < 256; stop++) {
        for (size_t place = 0; place < 199; place++) {
            char text[200 + SCAN_PADDING] = {0};

            for (size_t i = 0; i < 199; i++)
                text[i] = "abzAZ-"[random_below(6)];
            text[place] = (char)stop;
            text[199] = '\n';
            assert_ptr_equal(skip_token(text), skip_token_portably(text));
            assert_ptr_equal(skip_from(text, ' '), skip_from_portably(text, ' '));
            assert_ptr_equal(skip_from(text, '!'), skip_from_portably(text, '!'));
        }
    }
}

/* Feeds the text in links of up to `most` bytes. Returns the head as forwarded, or nothing. */
static size_t forward(struct bytes text, size_t most, char *forwarded)
{
    struct chain input = {0}, output = {0};
    struct block_scanner scanner = {0};
    struct head head = {.length = LENGTH_UNKNOWN};
    struct arena *arena = arena_new();
    enum block_state state = BLOCK_PARTIAL;
    struct hop hop = {0};
    size_t length;

    for (; text.length && state == BLOCK_PARTIAL; text = bytes_after(text, length)) {
        struct chain piece = {0};

        length = 1 + random_below(most);
        length = MIN(length, text.length);
        chain_write(&piece, text.data, length);
        chain_move(&input, &piece);
        state = block_scan(&scanner, &input, KiB);
    }
    if (state == BLOCK_WHOLE &&
        !parse_request(block_take(&scanner, &input, arena), arena, &head, &hop).code)
        write_request(&output, &head, hop.chunked ? FRAMING_CHUNKED : FRAMING_LENGTH);
    length = output.length;
    chain_peek(&output, forwarded, length);
    chain_clear(&input);
    chain_clear(&output);
    arena_free(arena);
    return length;
}

static void heads_parse_alike_however_they_are_split_and_again_once_forwarded(void **state)
{
    int accepted = 0;

    for (int round = 0; round < 5000; round++) {
        char text[sizeof request], whole[KiB], split[KiB], twice[KiB];
        struct bytes bytes = {memcpy(text, request, sizeof text), sizeof text - 1};
        size_t length;

        mutate(text, bytes.length);
        length = forward(bytes, SIZE_MAX / 2, whole);
        assert_int_equal(forward(bytes, 9, split), length);
        if (!length)
            continue;
        assert_memory_equal(split, whole, length);
        assert_int_equal(forward((struct bytes){whole, length}, 50, twice), length);
        assert_memory_equal(twice, whole, length);
        accepted++;
    }
    assert_in_range(accepted, 1000, 4000);
}

static enum chunked_state decode(struct bytes text, size_t most, char *data)
{
    struct chunked chunked = {0};
    uint64_t unread = 0;

    while (text.length && chunked.state < CHUNKED_TRAILERS) {
        size_t length = 1 + random_below(most);

        length = MIN(length, text.length);
        if (unread) {
            length = MIN(length, unread);
            data = mempcpy(data, text.data, length);
            unread -= length;
        } else {
            length = chunked_read(&chunked, (struct bytes){text.data, length}, &unread);
        }
        text = bytes_after(text, length);
    }
    return chunked.state;
}

static void chunks_decode_alike_however_they_are_split(void **state)
{
    char clean[sizeof chunks] = {0};

    assert_int_equal(decode(bytes_of(chunks), 1, clean), CHUNKED_TRAILERS);
    assert_string_equal(clean, "hello0123456789!");
    for (int round = 0; round < 20000; round++) {
        char text[sizeof chunks], whole[sizeof chunks] = {0}, split[sizeof chunks] = {0};
        struct bytes bytes = {memcpy(text, chunks, sizeof text), sizeof text - 1};

        mutate(text, bytes.length);
        assert_int_equal(decode(bytes, SIZE_MAX / 2, whole), decode(bytes, 4, split));
        assert_memory_equal(whole, split, sizeof whole);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vector_and_portable_scans_agree),
        cmocka_unit_test(heads_parse_alike_however_they_are_split_and_again_once_forwarded),
        cmocka_unit_test(chunks_decode_alike_however_they_are_split),
    };

    return cmocka_run_group_tests(tests, open_loop, close_loop);
}
