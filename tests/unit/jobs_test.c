/* Sources, jobs side by side, and what shapes the plain pattern. */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "backends/route.h"
#include "core/base/memory.h"
#include "core/engine/measure.h"
#include "core/stats/weighted.h"
#include "tests/sim/sim.h"
#include "tests/unit/unit.h"

#define SEEN_MAX 20000

/* What the device got, in order. It takes 1 ms over a request, and 10 ms over a flush. */
static struct {
    struct request request;
    uint64_t at_ns;
} seen[SEEN_MAX];
static size_t seen_count;
static uint64_t bad_offset;
static struct sim sim;
static struct measurement m[2];
static struct error error;

static uint64_t serve(void *model, struct request *request, uint64_t now_ns)
{
    (void)model;
    assert_true(seen_count < SEEN_MAX);
    seen[seen_count].request = *request;
    seen[seen_count++].at_ns = now_ns;
    if (request->offset == bad_offset)
        request->outcome = -EIO;
    return now_ns + (request->op == OP_FLUSH ? 10 : 1) * NS_PER_MS;
}

static struct workload *fresh(uint64_t size_bytes, uint32_t depth)
{
    sim_init(&sim, size_bytes, serve, NULL);
    seen_count = 0;
    bad_offset = UINT64_MAX;
    sim.job.workload =
        (struct workload){.name = "job", .record_bytes = 4096, .depth = depth, .threads = 1};
    return &sim.job.workload;
}

static bool run(void)
{
    return measure(&sim.context, &sim.job, 1, m, &error);
}

/* No log and no observer, so this is the shortest way through the loop. */
TEST(the_device_sees_each_record_of_a_random_pass_once)
{
    for (uint32_t depth = 1; depth <= 33; depth += 16) {
        struct workload *workload = fresh(1000 * 4096 + 512, depth);
        workload->random = true;
        workload->stop.bytes = sim.job.length;
        assert_true(run());
        uint32_t lengths[1001] = {0};
        for (size_t i = 0; i < seen_count; i++)
            lengths[seen[i].request.offset / 4096] += seen[i].request.length;
        for (size_t i = 0; i < COUNT_OF(lengths); i++)
            assert_int_equal(lengths[i], i < 1000 ? 4096 : 512);
    }
}

TEST(flushes_after_so_many_writes_have_their_own_latency)
{
    struct workload *workload = fresh(GIB, 1);
    workload->load = LOAD_WRITE;
    workload->sync = SYNC_EVERY;
    workload->sync_writes = 8;
    for (workload->stop.count = 16; workload->stop.count <= 17; workload->stop.count++) {
        seen_count = 0;
        assert_true(run());
        const uint64_t flushes = divide_up(workload->stop.count, 8);
        assert_true(m->ios == workload->stop.count && m->device.flushes == flushes);
        assert_true(seen[8].request.op == OP_FLUSH && m->by_op[KIND_SYNC].ios == flushes);
        assert_true(m->latency.max == NS_PER_MS);
        assert_true(histogram_min(&m->by_op[KIND_SYNC].latency) == 10 * NS_PER_MS);
    }
}

TEST(poisson_arrivals_have_exponential_gaps)
{
    struct workload *workload = fresh(GIB, 64);
    workload->pacing = (struct pacing){500, .poisson = true};
    workload->stop.count = SEEN_MAX;
    assert_true(run());
    double above_mean = 0, above_thrice = 0;
    for (size_t i = 1; i < seen_count; i++) {
        above_mean += seen[i].at_ns - seen[i - 1].at_ns > 2 * NS_PER_MS;
        above_thrice += seen[i].at_ns - seen[i - 1].at_ns > 6 * NS_PER_MS;
    }
    assert_near(measurement_iops(m), 500, 0.02);
    assert_near(above_mean / SEEN_MAX, exp(-1), 0.03);
    assert_near(above_thrice / SEEN_MAX, exp(-3), 0.1);
    assert_int_equal(quality_flags_of(m, &sim.job.route), 0);
}

/* Writes records 0 to 9, with a barrier after the fourth, and holds what fails. */
struct script {
    uint32_t made, held;
    uint64_t base;
};

static struct offer next_of_script(void *state, struct request *const *requests, uint32_t count,
                                   uint64_t now_ns)
{
    (void)count, (void)now_ns;
    struct script *script = state;
    requests[0]->op = OP_WRITE;
    requests[0]->offset = script->base + 4096 * (uint64_t)script->made++;
    requests[0]->length = 4096;
    return (struct offer){1, script->made == 10  ? SUPPLY_END
                             : script->made == 4 ? SUPPLY_BARRIER
                                                 : SUPPLY_READY};
}

static void hold_failures(void *state, struct request *const *requests, uint32_t count,
                          uint64_t now_ns)
{
    (void)state, (void)now_ns;
    for (uint32_t i = 0; i < count; i++)
        if (requests[i]->outcome == -EIO)
            requests[i]->disposition = DISPOSITION_HOLD;
}

static bool count_held(void *state, struct request **held, uint32_t count, struct error *failure)
{
    (void)failure;
    ((struct script *)state)->held += count;
    return held[0]->offset == bad_offset;
}

static bool run_script(struct script *script)
{
    sim.job.source = (struct source){script, .next = next_of_script, .done = hold_failures,
                                     .drained = count_held};
    return run();
}

TEST(a_source_gets_its_barrier_and_its_held_requests)
{
    struct script script = {0};
    fresh(GIB, 16);
    bad_offset = 2 * 4096;
    assert_true(run_script(&script));
    assert_true(script.held == 1 && seen_count == 10 && m->ios == 9);
    assert_true(seen[3].at_ns == seen[0].at_ns && seen[4].at_ns == seen[0].at_ns + NS_PER_MS);
}

TEST(a_source_that_strays_outside_the_consent_never_reaches_the_device)
{
    struct script script = {.base = GIB - 2 * 4096};
    fresh(GIB, 16);
    assert_false(run_script(&script));
    assert_string_equal(error.code, "consent");
    assert_true(seen_count == 2 && error.offset == GIB);
    fresh(GIB, 1)->load = LOAD_DISCARD;
    sim.job.route.may_write = NULL;
    assert_false(run());
    assert_int_equal(seen_count, 0);
}

static void count_everything(const struct target *target, struct device_counters *counters)
{
    static uint64_t readings;
    (void)target;
    *counters = (struct device_counters){.known = true, .read_bytes = readings++ < 2 ? 0 : 4 * MIB};
}

static atomic_bool writer_began;

static bool note_writer(void *context, struct request *const *requests, uint32_t count,
                        uint64_t now_ns)
{
    (void)context, (void)requests, (void)count, (void)now_ns;
    writer_began = true;
    return true;
}

/* Or the reader might end the run before the host has let the writer begin. */
static bool await_writer(void *context, struct request *const *requests, uint32_t count,
                         uint64_t now_ns)
{
    (void)context, (void)requests, (void)count, (void)now_ns;
    for (int i = 0; i < 60000 && !writer_began; i++)
        usleep(1000);
    return true;
}

TEST(unlike_jobs_run_side_by_side_and_do_not_call_each_other_busy)
{
    const struct run_context context = {.clock = clock_real(), .timeout_ns = 60 * NS_PER_S};
    fresh(GIB, 4);
    assert_true(route_through(&sim.job.route, &null_backend, &error));
    sim.target.read_counters = count_everything;
    struct job jobs[] = {sim.job, sim.job};
    jobs[0].workload.stop = (struct stop_rule){.count = 10, .ends_run = true};
    jobs[0].workload.pacing.requests_per_s = 200;
    jobs[0].observer.see = await_writer;
    jobs[1].observer.see = note_writer;
    jobs[1].workload.load = LOAD_WRITE;
    jobs[1].workload.record_bytes = 512;
    assert_true(measure(&context, jobs, 2, m, &error));
    assert_true(m[0].ios == 10 && m[0].elapsed_ns >= 45 * NS_PER_MS && m[0].write_bytes == 0);
    assert_true(m[1].ios > 0 && m[1].by_op[KIND_SYNC].ios == 1 && m[0].sibling_bytes == m[1].bytes);
    m[0].sibling_bytes = 4 * MIB;
    sim.job.route.traits.no_io = false;
    assert_false(quality_flags_of(m, &sim.job.route) & QUALITY_BUSY);
    m[0].sibling_bytes = 0;
    assert_true(quality_flags_of(m, &sim.job.route) & QUALITY_BUSY);
}

TEST(weighted_draws_follow_their_weights)
{
    struct random random = {3};
    for (int round = 0; round < 30; round++) {
        struct weighted set = {0};
        double weights[20], total = 0, counts[20] = {0};
        const uint64_t count = 1 + random_below(&random, 20), width = UINT64_C(3) << round * 2 % 50;
        for (uint64_t i = 0; i < count; i++) {
            total += weights[i] = pow(random_unit(&random) + 0.01, 3);
            weighted_add(&set, i * width, width, weights[i]);
        }
        weighted_finish(&set);
        double within = 0;
        for (int i = 0; i < 40000; i++) {
            const uint64_t drawn = weighted_draw(&set, &random);
            assert_true(drawn < count * width);
            counts[drawn / width]++;
            within += ((double)(drawn % width) + 0.5) / (double)width;
        }
        for (uint64_t i = 0; i < count; i++)
            assert_true(fabs(counts[i] / 40000 - weights[i] / total) < 0.01);
        assert_near(within / 40000, 0.5, 0.02);
        weighted_free(&set);
    }
}

/* With an exponent of 1, the ranks below n have the weight ln n + 0.5772. */
TEST(zipf_over_15_tib_is_small_and_true_in_its_tail)
{
    const uint64_t records = 15 * TIB / 4096;
    struct weighted set = {0};
    struct random random = {4};
    weighted_add_zipf(&set, records, 1);
    weighted_finish(&set);
    assert_true(set.count < 2000);
    double below_a_million = 0;
    for (int i = 0; i < 200000; i++)
        below_a_million += weighted_draw(&set, &random) < 1000000;
    assert_near(below_a_million / 200000, (log(1e6) + 0.5772) / (log((double)records) + 0.5772),
                0.01);
    weighted_free(&set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_device_sees_each_record_of_a_random_pass_once),
        cmocka_unit_test(flushes_after_so_many_writes_have_their_own_latency),
        cmocka_unit_test(poisson_arrivals_have_exponential_gaps),
        cmocka_unit_test(a_source_gets_its_barrier_and_its_held_requests),
        cmocka_unit_test(a_source_that_strays_outside_the_consent_never_reaches_the_device),
        cmocka_unit_test(unlike_jobs_run_side_by_side_and_do_not_call_each_other_busy),
        cmocka_unit_test(weighted_draws_follow_their_weights),
        cmocka_unit_test(zipf_over_15_tib_is_small_and_true_in_its_tail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
