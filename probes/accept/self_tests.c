/* The step that has every drive test itself, all at once, and waits for them. */
#include "probes/accept/step.h"

#include <math.h>
#include <string.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/result/verdict.h"
#include "drivers/health/self_test.h"
#include "probes/shared/checkpoint/checkpoint.h"
#include "probes/shared/checkpoint/fields.h"
#include "probes/shared/health/disks.h"

#define CHECK "self-test"
#define GRACE_NS (60 * NS_PER_S) /* beyond half as long again as the drive said */
#define POLL_MOST_NS (30 * NS_PER_S)
#define NAP_NS (100 * NS_PER_MS)

struct options {
    bool long_test;
};

static const struct option_spec options[] = {{"long", OPTION_FLAG}, {0}};

struct drive_test {
    const struct disk_health *disk;
    struct self_test test;
    const char *serial; /* "" unless it is this drive's alone */
    uint64_t limit_ns;  /* since the tests began */
    bool overdue;       /* that limit is by the drive's own word, and not for want of time */
    bool stopped;
};

static void pass_over(struct drive_test *drive, const char *why)
{
    drive->test.state = SELF_TEST_UNAVAILABLE;
    text_format(drive->test.words, sizeof drive->test.words, "%s", why);
}

static const char *marks_key(enum self_test_kind kind)
{
    return kind == SELF_TEST_LONG ? "long_test" : "short_test";
}

/* The checkpoint keeps how each drive's log stood, by which a resume knows this test's result. */
static void start_or_resume(struct run *run, struct drive_test *drive, enum self_test_kind kind)
{
    const json_t *marks = checkpoint_get(run, drive->disk->target, marks_key(kind));
    const uint64_t mark = saved_number(marks, drive->serial);
    const bool begun = *drive->serial && json_object_get(marks, drive->serial);
    self_test_start(&drive->disk->address, kind, begun ? &mark : NULL, &drive->test);
    if (drive->test.state != SELF_TEST_RUNNING)
        return;
    json_t *more = json_is_object(marks) ? json_copy((json_t *)marks) : json_object();
    json_put(more, drive->serial, json_exact(drive->test.log_mark));
    checkpoint_put(run, drive->disk->target, marks_key(kind), more);
}

/* One that began before a crash is waited for, though the time that is left is less by now. */
static void start_long(struct run *run, struct drive_test *drive)
{
    const struct drive_address *address = &drive->disk->address;
    const uint64_t left_ns = run->settings.time.value;
    const uint64_t expected_ns = self_test_expected_ns(address, SELF_TEST_LONG);
    if (!checkpoint_get(run, drive->disk->target, marks_key(SELF_TEST_LONG)) &&
        (!run->settings.time.given || left_ns < expected_ns)) {
        pass_over(drive, expected_ns ? arena_format(&run->arena, "it needs %s more of --time",
                                                    show_ns(expected_ns).text)
                                     : "it is run only with --time");
        return;
    }
    start_or_resume(run, drive, SELF_TEST_LONG);
    drive->overdue = expected_ns > 0;
    drive->limit_ns = expected_ns ? expected_ns / 2 * 3 + GRACE_NS : left_ns;
}

static void start_short(struct run *run, struct drive_test *drive)
{
    const struct drive_address *address = &drive->disk->address;
    json_t *findings = result_part(&run->result, "findings");
    start_or_resume(run, drive, SELF_TEST_SHORT);
    const uint64_t due_ns = drive->test.expected_ns / 2 * 3 + GRACE_NS;
    drive->limit_ns = min_u64(due_ns, number_or(run->settings.time, UINT64_MAX));
    drive->overdue = drive->limit_ns == due_ns;
    if (drive->test.state != SELF_TEST_UNAVAILABLE)
        json_put(findings, "long_test_ns",
                 json_count(max_u64(saved_number(findings, "long_test_ns"),
                                    self_test_expected_ns(address, SELF_TEST_LONG))));
}

static void start(struct run *run, struct drive_test *drive)
{
    const struct options *own = run->state;
    if (!*drive->disk->address.node || drive->disk->health.status == HEALTH_UNAVAILABLE)
        pass_over(drive, "the drive does not tell its health");
    else if (interrupt_signal())
        pass_over(drive, "the run ended before that");
    else if (own->long_test)
        start_long(run, drive);
    else
        start_short(run, drive);
}

static void wait_for(struct run *run, struct drive_test *drives, size_t count)
{
    const struct clock *clock = run->context.clock;
    const uint64_t start_ns = clock_now(clock);
    for (bool waiting = true; waiting && !interrupt_signal();) {
        const uint64_t spent_ns = clock_now(clock) - start_ns;
        double done = 1;
        waiting = false;
        for (struct drive_test *drive = drives; drive < drives + count; drive++) {
            if (drive->test.state == SELF_TEST_RUNNING)
                self_test_poll(&drive->disk->address, &drive->test);
            if (drive->test.state != SELF_TEST_RUNNING || spent_ns >= drive->limit_ns)
                continue;
            waiting = true;
            done = fmin(done, isnan(drive->test.done) ? 0 : drive->test.done);
        }
        const uint64_t next_ns =
            clock_now(clock) + min_u64(POLL_MOST_NS, max_u64(NS_PER_S, spent_ns / 10));
        while (waiting && !interrupt_signal() && clock_now(clock) < next_ns) {
            report_progress(&run->context, &(struct progress){"waiting", .fraction = done});
            clock->sleep_until(clock, clock_now(clock) + NAP_NS);
        }
    }
}

/* Returns whether it passed, which is for the caller to say of all. */
static bool judge_drive(struct result *result, const struct drive_test *drive, size_t target,
                        bool named)
{
    const struct self_test *test = &drive->test;
    const char *name = named ? arena_format(&result->arena, "%s: ", drive->disk->title.text) : "";
    const char *fate = drive->stopped ? "stopped" : "left to run";
    if (test->state == SELF_TEST_FAILED)
        check_fail(result, CHECK, target, "%sits self-test failed: %s", name, test->words);
    else if (test->state == SELF_TEST_RUNNING && drive->overdue && !interrupt_signal())
        check_suspect(result, CHECK, target,
                      "%sits self-test never ended: it was to take %s, and was %s after %s", name,
                      show_ns(test->expected_ns).text, fate, show_ns(drive->limit_ns).text);
    else if (test->state == SELF_TEST_RUNNING)
        check_skip(result, CHECK, target, "%sit had not ended when %s, and was %s", name,
                   interrupt_signal() ? "the run did" : "its share of --time was up", fate);
    else if (test->state != SELF_TEST_PASSED)
        check_skip(result, CHECK, target, "%s%s%s", name,
                   test->state == SELF_TEST_ABORTED ? "it was cut short: " : "", test->words);
    if (test->state == SELF_TEST_ABORTED)
        check_declare(result, CHECK, target);
    return test->state == SELF_TEST_PASSED;
}

static void judge(struct run *run, const struct drive_test *drives, size_t count, size_t index)
{
    const struct target *target = run->subjects[index].target;
    size_t under = 0, untested = 0, passed = 0;
    for (size_t i = 0; i < count && target->kind == TARGET_DISK; i++) {
        const bool own = disk_is_under(drives[i].disk, target);
        under += own;
        untested += own && drives[i].test.state == SELF_TEST_UNAVAILABLE;
    }
    for (size_t i = 0; i < count && under > 0; i++)
        if (disk_is_under(drives[i].disk, target))
            passed += judge_drive(&run->result, &drives[i], index, under > 1 && untested < under);
    if (under == 0)
        check_skip(&run->result, CHECK, index, "it is no drive, or none is known to lie under it");
    else if (passed == under && under > 1)
        check_pass(&run->result, CHECK, index, "each of its %zu drives passed", under);
    else if (passed == under)
        check_pass(&run->result, CHECK, index, "the drive passed");
}

static const char *own_serial(const struct disk_set *set, size_t index)
{
    const char *serial = set->disks[index].health.serial;
    for (size_t i = 0; i < set->count; i++)
        if (i != index && strcmp(set->disks[i].health.serial, serial) == 0)
            return "";
    return serial;
}

/* A run that can be resumed leaves them running when it is interrupted: they may take a day. */
static void stop_the_rest(const struct run *run, struct drive_test *drives, size_t count)
{
    if (interrupt_signal() && checkpoint_is_saved(run))
        return;
    for (struct drive_test *drive = drives; drive < drives + count; drive++) {
        self_test_abort(&drive->disk->address, &drive->test);
        drive->stopped = !drive->test.adopted;
    }
}

static bool run_self_tests(struct run *run, struct error *error)
{
    struct disk_set set = {0};
    for (size_t i = 0; i < run->subject_count; i++)
        if (run->subjects[i].target->kind == TARGET_DISK)
            disk_set_add(&set, run->subjects[i].target);
    const bool ok = disk_set_ask(&set, &run->context, (struct health_query){.wake = true}, error);
    error->faultless = true; /* which drive hung is for the steps that take them singly to say */
    struct drive_test *drives = arena_allocate(&run->arena, set.count + 1, sizeof *drives);
    for (size_t i = 0; i < set.count; i++) {
        drives[i] = (struct drive_test){&set.disks[i], .serial = own_serial(&set, i)};
        start(run, &drives[i]);
    }
    checkpoint_save(run);
    wait_for(run, drives, set.count);
    stop_the_rest(run, drives, set.count);
    for (size_t i = 0; i < run->subject_count; i++)
        judge(run, drives, set.count, i);
    disk_set_free(&set);
    return ok;
}

const struct probe self_test_probe = {.name = CHECK,
                                      .judging = JUDGING_ADVISORY,
                                      .shared = TAKES_RUN | TAKES_TIME,
                                      .options = options,
                                      .state_bytes = sizeof(struct options),
                                      .plan = plan_without_io,
                                      .run = run_self_tests};
