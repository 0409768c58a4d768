/* One conformance suite for every backend that serves files. The lab holds raw to the same. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backends/route.h"
#include "core/base/memory.h"
#include "core/base/units.h"
#include "core/engine/io_loop.h"
#include "drivers/guard/guard.h"
#include "tests/unit/unit.h"

#define RECORD 4096
#define RECORDS 64

/* Threads cannot assert, so a case returns the line of the first check that fails. */
#define CHECK(condition)                                                                           \
    if (!(condition))                                                                              \
    return __LINE__

struct trial {
    const struct backend *backend;
    const struct lesson *lesson;
    char name[96];
    struct route route;
    uint32_t depth;
    struct io_loop loop;
    enum operation op; /* of the round trip under way */
    uint32_t sent, returns[RECORDS];
    int witness; /* a plain descriptor of the same file */
    int failed_line;
    struct error error;
};

struct lesson {
    const char *name;
    int (*run)(struct trial *trial, struct channel *channel);
    bool consent, moves_data;
};

static bool is_filled_with(const uint8_t *bytes, uint8_t value)
{
    return bytes[0] == value && memcmp(bytes, bytes + 1, RECORD - 1) == 0;
}

static struct offer descend(void *state, struct request *const *requests, uint32_t count,
                            uint64_t now_ns)
{
    struct trial *trial = state;
    for (uint32_t i = 0; i < count; i++, trial->sent++) {
        requests[i]->op = trial->op;
        requests[i]->fua = trial->sent % 2;
        requests[i]->offset = (uint64_t)(RECORDS - 1 - trial->sent) * RECORD;
        requests[i]->length = RECORD;
        memset(requests[i]->buffer, 200 + (int)trial->sent, RECORD);
    }
    (void)now_ns;
    return (struct offer){count};
}

static void note_returns(void *state, struct request *const *requests, uint32_t count,
                         uint64_t now_ns)
{
    for (uint32_t i = 0; i < count; i++)
        ((struct trial *)state)->returns[requests[i]->slot] +=
            requests[i]->outcome == RECORD && now_ns >= requests[i]->start_ns;
}

/* Sends a full queue, on records in descending order, and checks that each comes back once. */
static int round_trip(struct trial *trial, enum operation op)
{
    const struct source source = {trial, .next = descend, .done = note_returns};
    struct generator generator = generator_of(&source);
    generator.requests_left = trial->depth;
    trial->op = op;
    trial->sent = 0;
    memset(trial->returns, 0, sizeof trial->returns);
    CHECK(io_loop_run(&trial->loop, &generator, &(struct run_limits){0}, &trial->error));
    for (uint32_t i = 0; i < trial->depth; i++)
        CHECK(trial->returns[i] == 1);
    return 0;
}

static int completes(struct trial *trial, struct channel *channel)
{
    (void)channel;
    for (int i = 0; i < 50; i++)
        CHECK(round_trip(trial, OP_READ) == 0);
    return 0;
}

static int reads(struct trial *trial, struct channel *channel)
{
    CHECK(round_trip(trial, OP_READ) == 0);
    for (uint32_t i = 0; i < trial->depth; i++)
        CHECK(is_filled_with(channel_request(channel, i)->buffer, (uint8_t)(RECORDS - 1 - i)));
    return 0;
}

static int writes(struct trial *trial, struct channel *channel)
{
    CHECK(round_trip(trial, OP_WRITE) == 0);
    CHECK(channel_transfer(channel, OP_FLUSH, 0, 0, NULL, &trial->error));
    for (uint32_t i = 0; i < RECORDS; i++) {
        uint8_t found[RECORD];
        CHECK(pread(trial->witness, found, RECORD, (off_t)(RECORDS - 1 - i) * RECORD) == RECORD);
        CHECK(is_filled_with(found, (uint8_t)(i < trial->depth ? 200 + i : RECORDS - 1 - i)));
    }
    return 0;
}

static int refuses(struct trial *trial, struct channel *channel)
{
    uint8_t found[RECORD];
    CHECK(!channel_transfer(channel, OP_WRITE, RECORD, RECORD, NULL, &trial->error));
    CHECK(pread(trial->witness, found, RECORD, RECORD) == RECORD && is_filled_with(found, 1));
    return reads(trial, channel);
}

static int shrinks(struct trial *trial, struct channel *channel)
{
    CHECK(ftruncate(trial->witness, RECORD) == 0);
    CHECK(!channel_transfer(channel, OP_READ, 0, 2 * RECORD, NULL, &trial->error));
    CHECK(strcmp(trial->error.code, "vanished") == 0 && trial->error.offset == RECORD);
    return 0;
}

/* The file's filesystem may have no way to zero a range. */
static int empties(struct trial *trial, struct channel *channel)
{
    CHECK(round_trip(trial, OP_DISCARD) == 0);
    const bool zeroed = channel_transfer(channel, OP_ZERO, RECORD, RECORD, NULL, &trial->error);
    CHECK(zeroed || trial->error.status == STATUS_UNAVAILABLE);
    for (uint32_t i = 0; i < RECORDS; i++) {
        uint8_t found[RECORD];
        CHECK(pread(trial->witness, found, RECORD, (off_t)i * RECORD) == RECORD);
        CHECK(is_filled_with(found, i + trial->depth >= RECORDS || (zeroed && i == 1) ? 0 : i));
    }
    return 0;
}

/* The consent leaves out the first record, and the descriptor reaches it. */
static int keeps_within(struct trial *trial, struct channel *channel)
{
    static const enum operation modifying[] = {OP_WRITE, OP_DISCARD, OP_ZERO};
    uint8_t found[RECORD];
    for (size_t i = 0; i < COUNT_OF(modifying); i++) {
        CHECK(!channel_transfer(channel, modifying[i], 0, 2 * RECORD, NULL, &trial->error));
        CHECK(strcmp(trial->error.code, "consent") == 0);
        CHECK(!channel_transfer(channel, modifying[i], (uint64_t)(RECORDS - 1) * RECORD, 2 * RECORD,
                                NULL, &trial->error));
    }
    CHECK(pread(trial->witness, found, RECORD, RECORD) == RECORD && is_filled_with(found, 1));
    CHECK(lseek(trial->witness, 0, SEEK_END) == RECORDS * RECORD);
    return reads(trial, channel);
}

static const struct lesson lessons[] = {
    {"completes each request once", completes, false, false},
    {"reads the right bytes", reads, false, true},
    {"writes the right bytes and no others", writes, true, true},
    {"cannot write without consent", refuses, false, true},
    {"reports a target that shrank", shrinks, false, true},
    {"discards and zeroes the right bytes", empties, true, true},
    {"modifies nothing outside the consent", keeps_within, true, true},
};

static bool work(struct io_thread *thread, void *context, struct error *error)
{
    struct trial *trial = context;
    const struct channel_setup setup = {.route = &trial->route,
                                        .depth = trial->depth,
                                        .record_bytes = 2 * RECORD,
                                        .random_access = true};
    const bool opened = io_loop_open(&trial->loop, thread, &setup, error);
    if (opened)
        trial->failed_line = trial->lesson->run(trial, trial->loop.channel);
    io_loop_close(&trial->loop);
    io_loop_free(&trial->loop);
    return opened;
}

static struct target *make_target(char *path, int *witness)
{
    struct error error;
    text_format(path, PATH_MAX, "%s/strata-test-XXXXXX",
                getenv("TMPDIR") ? getenv("TMPDIR") : "/var/tmp");
    *witness = mkstemp(path);
    for (int i = 0; i < RECORDS; i++) {
        uint8_t record[RECORD];
        assert_int_equal(write(*witness, memset(record, i, RECORD), RECORD), RECORD);
    }
    struct target *target = target_describe(path, &error);
    assert_true(target && target_attach(target, 0, &error));
    return target;
}

/* Asked of the system itself, lest a backend whose check is broken be skipped. */
static bool system_lacks(const struct backend *backend, bool direct)
{
    if (backend == &readwrite_backend || backend == &null_backend)
        return false;
    if (backend->missing || !direct)
        return true;
    if (backend == &direct_backend || backend == &posixaio_backend)
        return false;
    const long call = backend == &libaio_backend ? SYS_io_setup : SYS_io_uring_setup;
    return syscall(call, 0, NULL) < 0 && (errno == ENOSYS || errno == EPERM);
}

static void conforms(void **state)
{
    struct trial *trial = *state;
    char path[PATH_MAX];
    struct target *target = make_target(path, &trial->witness);
    const struct permission permission = {
        .destroy = true, .force = true, .offset = RECORD, .length = target->size_bytes - RECORD};
    struct consent *consent =
        trial->lesson->consent ? guard_grant(target, &permission, &trial->error) : NULL;
    unlink(path);
    trial->route = (struct route){.target = target, .consent = consent};
    const bool available = route_through(&trial->route, trial->backend, &trial->error);
    trial->depth = (uint32_t)min_u64(32, trial->route.traits.max_depth);
    const struct run_context context = {.clock = clock_real(), .timeout_ns = 120 * NS_PER_S};
    const struct thread_task task = {.activity = "", .threads = 1, .context = trial, .work = work};
    const bool ran = available && thread_group_run(&context, &task, &trial->error);
    uint8_t first = 0;
    assert_int_equal(pread(trial->witness, &first, 1, 0), 1);
    const bool direct = target->read_only.direct >= 0;
    close(trial->witness);
    guard_release(consent);
    target_free(target);
    if (!available && system_lacks(trial->backend, direct)) {
        print_message("# %s\n", trial->error.message);
        skip();
    }
    if (!ran || trial->failed_line)
        fail_msg("line %d: %s", trial->failed_line, trial->error.message);
    assert_int_equal(first, 0);
}

int main(void)
{
    static struct trial trials[64];
    static struct CMUnitTest tests[64];
    size_t count = 0;
    for (size_t i = 0; backend_at(i); i++) {
        for (size_t j = 0; j < COUNT_OF(lessons) && backend_at(i) != &raw_backend; j++) {
            if (backend_at(i) == &null_backend && lessons[j].moves_data)
                continue;
            struct trial *trial = &trials[count];
            *trial = (struct trial){.backend = backend_at(i), .lesson = &lessons[j]};
            text_format(trial->name, sizeof trial->name, "%s %s", backend_at(i)->name,
                        lessons[j].name);
            tests[count++] = (struct CMUnitTest){trial->name, conforms, NULL, NULL, trial};
        }
    }
    return _cmocka_run_group_tests("conformance", tests, count, NULL, NULL);
}
