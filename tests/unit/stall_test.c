/* What is a stall and what is none, in virtual time. */
#include <string.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/base/units.h"
#include "core/engine/stall.h"

#include "tests/unit/unit.h"

#define STEP_NS (50 * NS_PER_MS)
#define SECONDS(count) ((uint64_t)((count)*1e9))

static struct {
    struct result result;
    struct stall_watch watch;
    struct target target;
    struct device_counters counters;
    struct stall_look request; /* what the next ones are like */
    uint64_t now_ns, answers;
    bool starved, members_write;
} world;

static void add(struct event_sink *sink, const struct target *target, struct event event)
{
    (void)sink, (void)target;
    result_add_event(&world.result, &event);
}

static void read_counters(const struct target *target, struct device_counters *counters)
{
    (void)target;
    *counters = world.counters;
}

static bool is_runnable(const void *thread)
{
    (void)thread;
    return world.starved;
}

static int set_up(void **state)
{
    static struct event_sink sink = {add};
    (void)state;
    memset(&world, 0, sizeof world);
    result_init(&world.result, "test", 0, NULL);
    world.now_ns = NS_PER_S;
    world.target.read_counters = read_counters;
    world.counters.known = true;
    world.watch = (struct stall_watch){&world.target, &sink, world.now_ns};
    world.request = (struct stall_look){.in_flight = 1, .length = 4096, .is_runnable = is_runnable};
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    result_free(&world.result);
    return 0;
}

/* One request is the oldest for so long. At each look, others were answered or counted. */
static void take(double seconds, uint64_t answers, uint64_t counted)
{
    struct stall_look look = world.request;
    look.since_ns = world.now_ns;
    for (const uint64_t end_ns = world.now_ns + SECONDS(seconds); world.now_ns < end_ns;) {
        world.now_ns += STEP_NS;
        world.counters.write_ios += counted;
        world.counters.bottom.write_ios += world.members_write;
        look.answers = answers + world.answers;
        world.answers = 0;
        stall_watch_see(&world.watch, &look, world.now_ns);
    }
    world.answers = 1;
}

static void flow(double seconds)
{
    for (uint64_t i = 0; i < SECONDS(seconds) / STEP_NS; i++)
        take(0.05, 100, 100);
}

static struct event_totals finish(void)
{
    stall_watch_see(&world.watch, &(struct stall_look){0}, world.now_ns);
    return events_total(&world.result, 0);
}

TEST(a_disk_that_is_dead_for_four_seconds_in_ten_stalls_each_time)
{
    for (int i = 0; i < 3; i++) {
        flow(6);
        take(4, 0, 0);
    }
    const struct event_totals totals = finish();
    assert_int_equal(totals.counts[EVENT_STALL], 3);
    assert_near(totals.stalled_ns, 12e9, 0.03);
    assert_near(totals.longest_stall_ns, 4e9, 0.03);
    const json_t *second = json_array_get(result_part(&world.result, "events"), 1);
    assert_near(json_get_number(second, "at_ns"), 17e9, 0.01);
}

TEST(a_short_stall_shows_in_large_records_once_their_usual_time_is_known)
{
    world.request.length = 4 * MIB;
    flow(1);
    take(1.5, 0, 0);
    assert_int_equal(finish().count, 1);
}

TEST(an_array_whose_members_are_busy_with_its_writes_has_longer)
{
    world.counters.stacked = world.members_write = true;
    world.request.op = OP_WRITE;
    world.request.in_flight = 16;
    flow(1);
    take(2, 0, 0);
    flow(1);
    assert_int_equal(events_total(&world.result, 0).count, 0);
    take(4, 0, 0);
    flow(1);
    world.members_write = false;
    take(2, 0, 0);
    assert_int_equal(finish().count, 2);
}

TEST(a_slow_but_steady_disk_never_stalls)
{
    world.counters.known = false;
    world.request.length = MIB;
    for (int i = 0; i < 20; i++)
        take(2.5, 0, 0);
    world.request = (struct stall_look){.in_flight = 1024, .length = 4096};
    take(20, 5, 0); /* an elevator's sweep over a deep queue */
    world.counters.known = true;
    take(15, 0, 5); /* the thread is blocked in submitting, and reaps nothing */
    assert_int_equal(finish().count, 0);
}

TEST(nor_is_the_request_that_a_deep_queue_serves_last)
{
    struct stall_look look = world.request;
    look.since_ns = world.now_ns;
    look.answers = 1;
    for (look.in_flight = 256; look.in_flight > 0; look.in_flight--)
        stall_watch_see(&world.watch, &look, world.now_ns += STEP_NS);
    assert_int_equal(finish().count, 0);
}

TEST(one_lost_command_in_a_deep_queue_is_a_stall)
{
    world.request.in_flight = 32;
    take(30, 100, 100);
    assert_near(finish().stalled_ns, 30e9, 0.01);
}

TEST(an_honest_flush_is_no_stall_but_a_stuck_one_is)
{
    flow(1);
    world.request.flushing = true;
    take(8, 0, 0); /* of the drive's own cache */
    world.request.cached = true;
    take(300, 0, 3); /* of the page cache */
    world.counters.known = false;
    take(300, 0, 0);
    assert_int_equal(finish().count, 0);
    world.counters.known = true;
    take(20, 0, 0);
    assert_int_equal(finish().count, 1);
}

TEST(among_quick_flushes_a_slow_one_is_a_stall)
{
    world.request.flushing = true;
    flow(1);
    take(2, 0, 0);
    assert_int_equal(finish().count, 1);
}

TEST(being_stopped_or_starved_is_no_stall)
{
    flow(1);
    struct stall_look look = world.request;
    look.since_ns = world.now_ns;
    for (int i = 0; i < 8; i++) {
        world.now_ns += i % 2 ? SECONDS(5) : STEP_NS;
        stall_watch_see(&world.watch, &look, world.now_ns);
    }
    flow(1);
    world.starved = true;
    take(20, 0, 0);
    assert_int_equal(finish().count, 0);
}

TEST(waits_of_under_a_second_never_add_up_to_a_stall)
{
    for (uint64_t i = 0; i < 5000; i++)
        take(0.05 * (double)(1 + mix64(i) % 19), 0, 0);
    assert_int_equal(finish().count, 0);
}

int main(void)
{
#define IN_WORLD(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        IN_WORLD(a_disk_that_is_dead_for_four_seconds_in_ten_stalls_each_time),
        IN_WORLD(a_short_stall_shows_in_large_records_once_their_usual_time_is_known),
        IN_WORLD(an_array_whose_members_are_busy_with_its_writes_has_longer),
        IN_WORLD(a_slow_but_steady_disk_never_stalls),
        IN_WORLD(nor_is_the_request_that_a_deep_queue_serves_last),
        IN_WORLD(one_lost_command_in_a_deep_queue_is_a_stall),
        IN_WORLD(an_honest_flush_is_no_stall_but_a_stuck_one_is),
        IN_WORLD(among_quick_flushes_a_slow_one_is_a_stall),
        IN_WORLD(being_stopped_or_starved_is_no_stall),
        IN_WORLD(waits_of_under_a_second_never_add_up_to_a_stall),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
