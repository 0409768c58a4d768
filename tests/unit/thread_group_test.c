/* The watchdog and the meeting point, with real threads. */
#include <signal.h>
#include <unistd.h>

#include "core/base/interrupt.h"
#include "core/engine/measure.h"
#include "core/engine/thread_group.h"
#include "tests/sim/sim.h"
#include "tests/unit/unit.h"

static struct error error;

static struct run_context real_context(uint64_t timeout_ns)
{
    return (struct run_context){.clock = clock_real(), .timeout_ns = timeout_ns};
}

/* It stands still until the device does, so the host can make no other request look old. */
static _Atomic uint64_t told_ns = NS_PER_S;

static uint64_t tell_time(const struct clock *clock)
{
    (void)clock;
    return told_ns;
}

/* Serves ten requests, then never returns. */
static uint64_t serve_then_stall(void *model, struct request *request, uint64_t now_ns)
{
    (void)model;
    while (request->offset == 10 * 4096) {
        told_ns += NS_PER_S;
        pause();
    }
    return now_ns;
}

TEST(a_hang_is_reported_with_its_place_and_what_came_before)
{
    static struct sim sim;
    static struct measurement m;
    static struct run_context context;
    static const struct workload workload = {
        .name = "seq", .record_bytes = 4096, .depth = 1, .threads = 1, .stop.count = 100};
    sim_init(&sim, GIB, serve_then_stall, NULL);
    sim.target.read_counters = NULL;
    static const struct clock clock = {tell_time};
    context = (struct run_context){.clock = &clock, .timeout_ns = 200 * NS_PER_MS};
    sim.job.workload = workload;
    assert_false(measure(&context, &sim.job, 1, &m, &error));
    assert_string_equal(error.code, "hang");
    assert_true(error.offset == 40960 && error.status == STATUS_FAILED);
    assert_int_equal(m.ios, 10);
    assert_true(m.elapsed_ns >= 200 * NS_PER_MS && any_thread_abandoned());
}

static void count_meeting(void *context)
{
    ++*(int *)context;
}

static bool meet_or_fail(struct io_thread *thread, void *context, struct error *failure)
{
    (void)context;
    for (uint32_t i = 0; i < 50; i++) {
        if (thread->index == 3 && i == 20) {
            error_set(failure, STATUS_FAILED, "io", "the third died");
            return false;
        }
        thread_barrier(thread, count_meeting);
    }
    return true;
}

TEST(a_thread_that_fails_holds_up_nobody_and_fails_the_group)
{
    int meetings = 0;
    const struct run_context context = real_context(60 * NS_PER_S);
    const struct thread_task task = {
        .activity = "", .threads = 8, .context = &meetings, .work = meet_or_fail};
    assert_false(thread_group_run(&context, &task, &error));
    assert_string_equal(error.message, "the third died");
    assert_int_equal(meetings, 50);
}

static bool work_until_told(struct io_thread *thread, void *context, struct error *failure)
{
    (void)failure;
    interrupt_raise(SIGINT);
    while (!thread_stopping(thread))
        usleep(1000);
    atomic_fetch_add((atomic_int *)context, 1);
    return true;
}

TEST(an_interrupt_stops_every_thread_and_is_no_failure)
{
    atomic_int stopped = 0;
    const struct run_context context = real_context(60 * NS_PER_S);
    const struct thread_task task = {
        .activity = "", .threads = 4, .context = &stopped, .work = work_until_told};
    assert_true(thread_group_run(&context, &task, &error));
    assert_int_equal(stopped, 4);
    interrupt_raise(0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hang_is_reported_with_its_place_and_what_came_before),
        cmocka_unit_test(a_thread_that_fails_holds_up_nobody_and_fails_the_group),
        cmocka_unit_test(an_interrupt_stops_every_thread_and_is_no_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
