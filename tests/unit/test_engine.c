/* The phase engine and the filter chains, with modules and a stream that only take notes. */
#include "tests/unit/unit.h"

#include <unistd.h>

#include "config/file.h"
#include "proxy/engine/response.h"
#include "proxy/engine/service.h"

static const char configuration[] = "sites:\n"
                                    "  - listen: 127.0.0.1:1\n"
                                    "    routes:\n"
                                    "      - {prefix: /}\n"
                                    "      - {prefix: /second, second: true}\n"
                                    "      - {prefix: /filtered, brackets: true}\n";

static struct config config;
static struct service service;
static struct stream *stream;
static struct request *waiting;
static enum verdict verdicts[PHASE_COUNT]; /* of the first module */
static char notes[512];

static void note(struct bytes text)
{
    *put_bytes(put_bytes(notes + strlen(notes), text), BYTES(" ")) = '\0';
}

static void on_release(struct waiter *waiter)
{
    note(BYTES("released"));
}

static enum verdict first_acts(struct request *request, enum phase phase, struct bytes name)
{
    static const struct waiter_events events = {.release = on_release};
    static struct waiter waiter = {&events};

    note(name);
    waiting = request;
    if (verdicts[phase] == VERDICT_WAIT)
        return request_wait(request, &waiter);
    if (verdicts[phase] == VERDICT_FINISHED)
        return response_send(request, response_new(request, 200, 2),
                             &(struct chunk){.data = "ok", .length = 2});
    return verdicts[phase];
}

#define OPEN_PHASES(X) \
    X(POST_READ)       \
    X(SERVER_REWRITE)  \
    X(REWRITE)         \
    X(POST_REWRITE) X(PRE_ACCESS) X(ACCESS) X(POST_ACCESS) X(PRE_CONTENT) X(CONTENT) X(LOG)

#define X(phase)                                                                  \
    static enum verdict on_##phase(struct request *request, const void *settings) \
    {                                                                             \
        return first_acts(request, PHASE_##phase, BYTES(#phase));                 \
    }
OPEN_PHASES(X)
#undef X

#define X(phase) [PHASE_##phase] = on_##phase,
static const struct module first = {.name = "first", .handlers = {OPEN_PHASES(X)}};
#undef X

static bool is_set(const void *settings)
{
    return *(const bool *)settings;
}

static enum verdict second_acts(struct request *request, const void *settings)
{
    note(BYTES("second"));
    return VERDICT_NEXT_HANDLER;
}

static const struct module second = {
    .name = "second",
    .section = {(const struct config_option[]){{"second", &config_flag}, {0}}, sizeof(bool)},
    .applies = is_set,
    .handlers[PHASE_ACCESS] = second_acts,
};

struct wrapper {
    struct body_filter filter;
    const char *ends;
};

static bool write_wrapped(struct body_filter *filter, const struct chunk *chunk)
{
    const char *ends = container_of(filter, struct wrapper, filter)->ends;
    char text[64];
    int length =
        snprintf(text, sizeof text, "%c%.*s%c", ends[0], (int)chunk->length, chunk->data, ends[1]);

    return filter->next->write(filter->next, &(struct chunk){.data = text, .length = length});
}

static void end_wrapped(struct body_filter *filter, const struct fields *trailers)
{
    filter->next->end(filter->next, trailers);
}

static void add_wrappers(struct request *request, const void *settings, struct head *response)
{
    static struct wrapper round = {{write_wrapped, end_wrapped}, "()"};
    static struct wrapper square = {{write_wrapped, end_wrapped}, "[]"};

    assert_true(response_takes_pipes(request));
    response->length = LENGTH_UNKNOWN;
    response_add_filter(request, &round.filter);
    response_add_filter(request, &square.filter);
    assert_false(response_takes_pipes(request));
}

static const struct module brackets = {
    .name = "brackets",
    .section = {(const struct config_option[]){{"brackets", &config_flag}, {0}}, sizeof(bool)},
    .applies = is_set,
    .filter_head = add_wrappers,
};

static void note_head(struct stream *to, const struct head *head)
{
    char text[32];

    snprintf(text, sizeof text, "%u%s", head->status, head->length < 0 ? "/unsized" : "");
    note(bytes_of(text));
}

static bool note_body(struct stream *to, const struct chunk *chunk)
{
    note(chunk->length < 10 ? (struct bytes){chunk->data, chunk->length} : BYTES("page"));
    return true;
}

static void note_end(struct stream *to, const struct fields *trailers)
{
    note(BYTES("end"));
}

static void note_close(struct stream *to)
{
    note(BYTES("closed"));
}

static void get(const char *target)
{
    static const struct stream_ops ops = {note_head, note_body, note_end, NULL, note_close};
    static struct conn conn = {.transport = &plain_transport};
    struct arena *arena = arena_new();
    struct head *head = arena_make(arena, struct head);

    stream = arena_make(arena, struct stream);
    *stream = (struct stream){.ops = &ops, .arena = arena, .conn = &conn, .takes_pipes = true};
    *head = (struct head){.method_id = METHOD_GET, .target = bytes_of(target)};
    service.http.serve(&service.http, stream, head, NO_FAULT);
}

#define UP_TO_ACCESS "POST_READ SERVER_REWRITE REWRITE POST_REWRITE PRE_ACCESS ACCESS "
#define TO_CONTENT "POST_ACCESS PRE_CONTENT CONTENT "

static void phases_run_in_order_without_modules_that_do_not_apply(void **state)
{
    get("/");
    assert_string_equal(notes, UP_TO_ACCESS TO_CONTENT "200 ok end closed LOG ");
}

static void next_handler_stays_in_the_phase(void **state)
{
    get("/second");
    assert_string_equal(notes, UP_TO_ACCESS "second " TO_CONTENT "200 ok end closed LOG ");
}

static void next_phase_skips_the_rest_of_it(void **state)
{
    verdicts[PHASE_ACCESS] = VERDICT_NEXT_PHASE;
    get("/second");
    assert_string_equal(notes, UP_TO_ACCESS TO_CONTENT "200 ok end closed LOG ");
}

static void finishing_early_goes_straight_to_the_log(void **state)
{
    verdicts[PHASE_POST_READ] = VERDICT_FINISHED;
    get("/");
    assert_string_equal(notes, "POST_READ 200 ok end closed LOG ");
}

static void a_waiting_handler_gives_its_verdict_later(void **state)
{
    verdicts[PHASE_ACCESS] = VERDICT_WAIT;
    get("/second");
    assert_string_equal(notes, UP_TO_ACCESS);
    request_resume(waiting, VERDICT_NEXT_HANDLER);
    assert_string_equal(notes, UP_TO_ACCESS "released second " TO_CONTENT "200 ok end closed LOG ");
}

static void a_waiting_handler_is_released_when_the_client_goes(void **state)
{
    verdicts[PHASE_ACCESS] = VERDICT_WAIT;
    get("/");
    stream->conn = NULL;
    stream->events->failed(stream, FAULT(CLIENT_GONE, NULL));
    assert_string_equal(notes, UP_TO_ACCESS "released LOG ");
    assert_int_equal(waiting->status, 499);
}

static void a_request_that_nobody_answers_gets_404(void **state)
{
    verdicts[PHASE_CONTENT] = VERDICT_NEXT_HANDLER;
    get("/");
    assert_string_equal(notes, UP_TO_ACCESS TO_CONTENT "404 page end closed LOG ");
}

static void body_filters_run_in_the_order_they_were_added(void **state)
{
    get("/filtered");
    assert_string_equal(notes, UP_TO_ACCESS TO_CONTENT "200/unsized [(ok)] end closed LOG ");
}

static int set_up(void **state)
{
    static const struct module *const modules[] = {&first, &second, &brackets, NULL};
    char path[] = P_tmpdir "/ringway-XXXXXX";
    int fd = mkstemp(path);
    const struct sites *sites;

    dprintf(fd, "%s", configuration);
    close(fd);
    config = (struct config){0};
    sites = sites_compile(&config, config_read_file(&config, path), modules);
    unlink(path);
    config_report(&config, stderr);
    service_bind(&service, binding_of(sites->listeners));
    memset(verdicts, 0, sizeof verdicts);
    verdicts[PHASE_CONTENT] = VERDICT_FINISHED;
    *notes = '\0';
    return config.errors ? -1 : open_loop(state);
}

static int tear_down(void **state)
{
    config_free(&config);
    return close_loop(state);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(phases_run_in_order_without_modules_that_do_not_apply),
        TEST(next_handler_stays_in_the_phase),
        TEST(next_phase_skips_the_rest_of_it),
        TEST(finishing_early_goes_straight_to_the_log),
        TEST(a_waiting_handler_gives_its_verdict_later),
        TEST(a_waiting_handler_is_released_when_the_client_goes),
        TEST(a_request_that_nobody_answers_gets_404),
        TEST(body_filters_run_in_the_order_they_were_added),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
