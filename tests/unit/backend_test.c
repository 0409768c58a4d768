/* One conformance suite for every backend that serves files. The lab holds raw to the same. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backends/route.h"
#include "core/base/memory.h"
#include "core/base/units.h"
#include "core/engine/channel.h"
#include "drivers/guard.h"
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

/* Sends a full queue, on records in descending order, and checks that each comes back once. */
static int round_trip(struct trial *trial, struct channel *channel, enum operation op)
{
    struct request *requests[RECORDS];
    bool back[RECORDS] = {false};
    for (uint32_t i = 0; i < trial->depth; i++) {
        requests[i] = channel_request(channel, i);
        requests[i]->op = op;
        requests[i]->offset = (uint64_t)(RECORDS - 1 - i) * RECORD;
        requests[i]->length = RECORD;
        memset(requests[i]->buffer, 200 + (int)i, RECORD);
    }
    channel_submit(channel, requests, trial->depth);
    for (uint64_t now_ns; channel_in_flight(channel) > 0;) {
        const uint32_t count =
            channel_reap(channel, op == OP_READ ? WAIT_FOREVER : 1000, requests, &now_ns);
        for (uint32_t i = 0; i < count; i++) {
            CHECK(requests[i]->outcome == RECORD && !back[requests[i]->slot]);
            CHECK(now_ns >= requests[i]->start_ns);
            back[requests[i]->slot] = true;
        }
    }
    CHECK(!memchr(back, false, trial->depth));
    return 0;
}

static int completes(struct trial *trial, struct channel *channel)
{
    for (int i = 0; i < 50; i++)
        CHECK(round_trip(trial, channel, OP_READ) == 0);
    return 0;
}

static int reads(struct trial *trial, struct channel *channel)
{
    CHECK(round_trip(trial, channel, OP_READ) == 0);
    for (uint32_t i = 0; i < trial->depth; i++)
        CHECK(is_filled_with(channel_request(channel, i)->buffer, (uint8_t)(RECORDS - 1 - i)));
    return 0;
}

static int writes(struct trial *trial, struct channel *channel)
{
    CHECK(round_trip(trial, channel, OP_WRITE) == 0);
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

/* The witness looks only after the channel is closed. */
static int drains(struct trial *trial, struct channel *channel)
{
    (void)trial;
    struct request *request = channel_request(channel, 0);
    request->op = OP_WRITE;
    request->offset = 0;
    request->length = RECORD;
    memset(request->buffer, 77, RECORD);
    channel_submit(channel, &request, 1);
    return 0;
}

static const struct lesson lessons[] = {
    {"completes each request once", completes, false, false},
    {"reads the right bytes", reads, false, true},
    {"writes the right bytes and no others", writes, true, true},
    {"cannot write without consent", refuses, false, true},
    {"reports a target that shrank", shrinks, false, true},
    {"drains when it closes", drains, true, true},
};

static bool work(struct io_thread *thread, void *context, struct error *error)
{
    struct trial *trial = context;
    const struct channel_setup setup = {.route = &trial->route,
                                        .depth = trial->depth,
                                        .record_bytes = 2 * RECORD,
                                        .random_access = true};
    struct channel *channel = channel_open(thread, &setup, error);
    if (channel)
        trial->failed_line = trial->lesson->run(trial, channel);
    channel_close(channel);
    return channel != NULL;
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

static void conforms(void **state)
{
    struct trial *trial = *state;
    char path[PATH_MAX];
    struct target *target = make_target(path, &trial->witness);
    const struct permission permission = {
        .destroy = true, .force = true, .length = target->size_bytes};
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
    close(trial->witness);
    guard_release(consent);
    target_free(target);
    if (!available) {
        print_message("# %s\n", trial->error.message);
        skip();
    }
    if (!ran || trial->failed_line)
        fail_msg("line %d: %s", trial->failed_line, trial->error.message);
    assert_int_equal(first, trial->lesson->run == drains ? 77 : 0);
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
