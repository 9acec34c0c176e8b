/* The ring under strain: full queues, no buffers, short sends, no descriptors. */
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "uring/pipe.h"
#include "uring/ring.h"
#include "uring/socket.h"
#include "uring/timer.h"

enum { PAIRS = 3 * SUPPLY_BUFFERS };

/* One of our sockets, and the ordinary descriptor at its other end. */
struct pair {
    struct socket socket;
    int far, error;
    size_t received;
    bool reads_on, ended, released;
};

static struct pair pairs[PAIRS];
static size_t completions;

static char pattern(size_t offset)
{
    return (char)(offset % 251);
}

static void on_received(struct socket *socket, const struct chunk *chunk)
{
    struct pair *pair = container_of(socket, struct pair, socket);

    for (size_t i = 0; i < chunk->length; i++)
        assert_true(chunk->data[i] == pattern(pair->received + i));
    pair->received += chunk->length;
    if (pair->reads_on)
        socket_read(socket);
}

static void on_input_ended(struct socket *socket, int error)
{
    container_of(socket, struct pair, socket)->ended = true;
    container_of(socket, struct pair, socket)->error = error;
}

static void on_sent(struct socket *socket, int error)
{
    assert_int_equal(error, 0);
    completions++;
}

static void on_released(struct socket *socket)
{
    container_of(socket, struct pair, socket)->released = true;
}

static const struct socket_events events = {
    .received = on_received,
    .input_ended = on_input_ended,
    .sent = on_sent,
    .released = on_released,
};

static void connect_over_loopback(int ends[2])
{
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    socklen_t length = sizeof address;

    assert_int_equal(bind(listener, (struct sockaddr *)&address, length), 0);
    assert_int_equal(listen(listener, 1), 0);
    assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &length), 0);
    socket_tune(listener);
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(ends[1], (struct sockaddr *)&address, length), 0);
    ends[0] = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    close(listener);
}

static struct pair *open_pair(int index, int family)
{
    int ends[2];

    if (family == AF_UNIX)
        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    else
        connect_over_loopback(ends);
    assert_int_equal(io_uring_register_files_update(&ring.queues, index, &ends[0], 1), 1);
    close(ends[0]);
    pairs[index] = (struct pair){.far = ends[1]};
    socket_adopt(&pairs[index].socket, index, family, &events);
    return &pairs[index];
}

static void close_pair(struct pair *pair)
{
    socket_close(&pair->socket);
    assert_false(pair->released);
    while (!pair->released)
        loop_turn();
    assert_false(op_busy(&pair->socket.receive) || op_busy(&pair->socket.send));
    io_uring_submit(&ring.queues); /* frees the descriptor's number for the next pair */
    close(pair->far);
}

static size_t write_pattern(int fd, size_t length)
{
    static char bytes[512 * KiB];

    for (size_t i = 0; i < length; i++)
        bytes[i] = pattern(i);
    return (size_t)write(fd, bytes, length);
}

static void on_polled(struct op *op, int result, unsigned flags)
{
    assert_int_equal(result, POLLIN);
    completions++;
}

static void full_queues_lose_no_operation(void **state)
{
    static struct op ops[10000];
    int ready = eventfd(1, 0);
    struct owner owner;

    assert_true(ARRAY_LENGTH(ops) > ring.queues.cq.ring_entries);
    owner_init(&owner, NULL);
    for (size_t i = 0; i < ARRAY_LENGTH(ops); i++) {
        op_init(&ops[i], &owner);
        op_poll(&ops[i], ready, POLLIN, on_polled);
    }
    assert_true(io_uring_cq_has_overflow(&ring.queues));
    for (completions = 0; owner.busy_ops;)
        loop_turn();
    assert_int_equal(completions, ARRAY_LENGTH(ops));
    close(ready);
}

static void more_senders_than_buffers_all_get_through(void **state)
{
    const size_t length = 40 * KiB;
    bool starved = false;

    for (int i = 0; i < PAIRS; i++) {
        struct pair *pair = open_pair(i, i % 2 ? AF_INET : AF_UNIX);

        assert_int_equal(write_pattern(pair->far, length), length);
        shutdown(pair->far, SHUT_WR);
        pair->reads_on = true;
        socket_read(&pair->socket);
    }
    /* Lets every receive run before any buffer is replaced, as older kernels do. */
    for (int i = 0; i < PAIRS; i++)
        io_uring_submit_and_get_events(&ring.queues);
    for (int i = 0; i < PAIRS; i++) {
        while (!pairs[i].ended) {
            loop_turn();
            for (int j = 0; j < PAIRS; j++)
                starved |= list_linked(&pairs[j].socket.await_buffer.node);
        }
        assert_int_equal(pairs[i].received, length);
        assert_int_equal(pairs[i].error, 0);
    }
    assert_true(starved);
    for (int i = 0; i < PAIRS; i++)
        close_pair(&pairs[i]);
}

static void a_reader_that_stops_asking_holds_the_peer_back(void **state)
{
    struct pair *pair = open_pair(0, AF_INET);
    size_t written = write_pattern(pair->far, 200 * KiB);

    socket_read(&pair->socket);
    for (int i = 0; i < 50; i++)
        loop_turn_without_waiting();
    assert_true(written > 128 * KiB);
    assert_in_range(pair->received, 1, 64 * KiB + BUFFER_LARGE);
    close_pair(pair);
}

static void a_reset_that_comes_with_data_is_noticed(void **state)
{
    for (int armed = 0; armed < 2; armed++) {
        struct pair *pair = open_pair(0, AF_INET);

        pair->reads_on = true;
        socket_read(&pair->socket);
        if (armed)
            loop_turn_without_waiting();
        write_pattern(pair->far, 100);
        setsockopt(pair->far, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
        close(pair->far);
        pair->far = -1;
        for (int i = 0; i < 1000 && !pair->ended; i++)
            loop_turn_without_waiting();
        assert_int_equal(pair->received, 100);
        assert_int_equal(pair->error, -ECONNRESET);
        close_pair(pair);
    }
}

static void expect_output(struct pair *pair, size_t length)
{
    size_t seen = 0;

    completions = 0;
    socket_flush(&pair->socket);
    while (seen < length) {
        char bytes[7000];
        ssize_t count = read(pair->far, bytes, sizeof bytes);

        for (ssize_t i = 0; i < count; i++)
            assert_true(bytes[i] == pattern(seen++));
        loop_turn_without_waiting();
    }
    assert_true(completions > 1);
    close_pair(pair);
}

static void short_sends_keep_their_order(void **state)
{
    struct pair *pair = open_pair(0, AF_INET);

    for (size_t i = 0; i < 2 * MiB; i++)
        chain_write(&pair->socket.output, &(char){pattern(i)}, 1);
    expect_output(pair, 2 * MiB);
}

static struct pair *pair_sending_file(size_t length)
{
    struct pair *pair = open_pair(0, AF_INET);
    int fd = open(P_tmpdir, O_TMPFILE | O_RDWR, 0600);
    struct chunk file = {.buffer = buffer_for_file(fd), .length = length};

    assert_int_equal(write_pattern(fd, length), length);
    chain_append(&pair->socket.output, &file);
    chunk_drop(&file);
    return pair;
}

static void a_file_is_spliced(void **state)
{
    expect_output(pair_sending_file(512 * KiB), 512 * KiB);
}

static void a_file_is_copied_when_no_descriptor_is_left_for_a_pipe(void **state)
{
    struct pair *pair = pair_sending_file(512 * KiB);
    struct rlimit usual, none;

    getrlimit(RLIMIT_NOFILE, &usual);
    none = (struct rlimit){0, usual.rlim_max};
    setrlimit(RLIMIT_NOFILE, &none);
    assert_null(pipe_new());
    assert_int_equal(errno, EMFILE);
    expect_output(pair, 512 * KiB);
    setrlimit(RLIMIT_NOFILE, &usual);
}

static void closing_waits_for_what_is_in_flight(void **state)
{
    struct pair *pair = pair_sending_file(512 * KiB);

    socket_read(&pair->socket);
    socket_flush(&pair->socket);
    loop_turn_without_waiting();
    assert_true(op_busy(&pair->socket.receive));
    close_pair(pair);
}

static void yield_again(struct task *task)
{
    completions++;
    task_yield(task);
}

static void a_task_that_yields_runs_once_a_turn(void **state)
{
    struct task task = {.run = yield_again};

    completions = 0;
    task_post(&task);
    for (int i = 0; i < 5; i++)
        loop_turn();
    task_cancel(&task);
    assert_int_equal(completions, 5);
}

static void count_firing(struct timer *timer)
{
    completions++;
}

static void a_nearer_timer_moves_the_alarm(void **state)
{
    struct timer far = {.fire = count_firing}, near = {.fire = count_firing};

    timer_set(&far, 3600000);
    loop_turn_without_waiting();
    timer_set(&near, 5);
    for (completions = 0; !completions;)
        loop_turn();
    assert_true(timer_running(&far) && !timer_running(&near));
    timer_remove(&far);
}

/* The smallest queues, and only what Linux 6.1 has. */
static int open_meagre_loop(void **state)
{
    return loop_open(&(struct loop_options){.sockets = 1024, .loops = 100000, .baseline = true});
}

#define BOTH_WAYS(test)                                           \
    cmocka_unit_test_setup_teardown(test, open_loop, close_loop), \
        cmocka_unit_test_setup_teardown(test, open_meagre_loop, close_loop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOTH_WAYS(full_queues_lose_no_operation),
        BOTH_WAYS(more_senders_than_buffers_all_get_through),
        BOTH_WAYS(a_reader_that_stops_asking_holds_the_peer_back),
        BOTH_WAYS(a_reset_that_comes_with_data_is_noticed),
        BOTH_WAYS(short_sends_keep_their_order),
        BOTH_WAYS(a_file_is_spliced),
        BOTH_WAYS(closing_waits_for_what_is_in_flight),
        BOTH_WAYS(a_task_that_yields_runs_once_a_turn),
        BOTH_WAYS(a_nearer_timer_moves_the_alarm),
        BOTH_WAYS(a_file_is_copied_when_no_descriptor_is_left_for_a_pipe),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
