/* The timed loop against simulated devices, whose answers are known exactly. */
#include <errno.h>
#include <string.h>

#include "backends/route.h"
#include "core/base/random.h"
#include "core/engine/channel.h"
#include "core/engine/measure.h"
#include "tests/sim/sim.h"
#include "tests/unit/unit.h"

/* An SSD on which one request, counted from 1, can be made to misbehave. */
struct quirky {
    struct sim_ssd ssd;
    uint64_t served, odd_one, stall_ns, flush_ns;
    int64_t outcome;
    double drift; /* of the time for each request, from second to second */
};

static struct sim sim;
static struct quirky device;
static struct measurement m;
static struct error error;

static uint64_t serve(void *model, struct request *request, uint64_t now_ns)
{
    struct quirky *quirky = model;
    if (request->op == OP_FLUSH)
        return now_ns + quirky->flush_ns;
    const bool odd = ++quirky->served == quirky->odd_one;
    if (odd && quirky->outcome)
        request->outcome = quirky->outcome;
    const double slow_ns = (double)(mix64(now_ns / (300 * NS_PER_MS)) % 100) * quirky->drift;
    return sim_ssd_serve(&quirky->ssd, request,
                         now_ns + (odd ? quirky->stall_ns : 0) + (uint64_t)slow_ns);
}

/* 5 ms a request, eight at a time. */
static struct workload fresh(struct stop_rule stop)
{
    device = (struct quirky){.ssd = {.per_request_ns = 5 * NS_PER_MS, .units = 8}};
    sim_init(&sim, 20 * TIB, serve, &device);
    return (struct workload){.name = "seek",
                             .random = true,
                             .record_bytes = 4096,
                             .depth = 1,
                             .threads = 1,
                             .stop = stop};
}

static bool run(const struct workload *workload)
{
    sim.job.workload = *workload;
    return measure(&sim.context, &sim.job, 1, &m, &error);
}

/* A disk behind a doorbell: each call costs time, and so does holding requests back for one. */
static const struct route *route_in_use;
static const struct backend *plain_backend;
static uint64_t call_ns, holding_ns;

static struct queue *open_noting_route(const struct queue_setup *setup, struct error *failure)
{
    route_in_use = setup->route;
    return plain_backend->open(setup, failure);
}

static void start_nothing(struct queue *queue)
{
    (void)queue;
}

static uint64_t serve_in_batches(void *model, struct request *request, uint64_t now_ns)
{
    const uint32_t batch = submit_limit(route_in_use, 4);
    device.ssd.per_request_ns = 10000 + call_ns / batch + holding_ns * batch;
    return serve(model, request, now_ns);
}

TEST(the_warm_up_finds_the_best_size_of_batch)
{
    static const uint64_t cases[][3] = {
        {32000, 0, 11000}, {0, 1000, 11000}, {16000, 250, 14000}, {16000, 1000, 18000}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct workload workload =
            fresh((struct stop_rule){.warmup_ns = 200 * NS_PER_MS, .time_ns = 20 * NS_PER_MS});
        struct backend backend = *(plain_backend = sim.job.route.backend);
        backend.open = open_noting_route;
        backend.start = start_nothing;
        sim.job.route.backend = &backend;
        sim.job.tries_batches = true;
        sim.serve = serve_in_batches;
        call_ns = cases[i][0];
        holding_ns = cases[i][1];
        device.ssd.units = 2;
        workload.depth = 32;
        assert_true(run(&workload));
        assert_in_range(2 * m.elapsed_ns / m.ios, cases[i][2] * 99 / 100, cases[i][2] * 101 / 100);
    }
}

TEST(a_5_ms_device_measures_5_ms)
{
    const struct workload workload = fresh((struct stop_rule){.time_ns = 2 * NS_PER_S});
    assert_true(run(&workload));
    assert_int_equal(m.ios, 400);
    assert_true(m.elapsed_ns == 2 * NS_PER_S && m.device.read_bytes == m.bytes);
    assert_int_equal(histogram_quantile(&m.latency, 0.5), 5 * NS_PER_MS);
    assert_int_equal(m.trial_count, 10);
    assert_true(measurement_margin(&m) < 1e-6);
    assert_int_equal(quality_flags_of(&m, &sim.job.route), 0);
}

TEST(depth_follows_littles_law)
{
    struct workload workload = fresh((struct stop_rule){.count = 32000});
    workload.depth = 32;
    assert_true(run(&workload));
    assert_int_equal(m.ios, 32000);
    assert_near(measurement_iops(&m), 1600, 0.001);
    assert_near(m.achieved_depth, 32, 0.01);
    assert_near(histogram_quantile(&m.latency, 0.5), 20e6, 0.008);
}

TEST(a_steady_device_settles_early_and_a_drifting_one_runs_out_its_time)
{
    const struct stop_rule rule = {
        .warmup_ns = NS_PER_S, .settle_ns = NS_PER_S, .time_ns = 5 * NS_PER_S};
    struct workload workload = fresh(rule);
    assert_true(run(&workload));
    assert_near(m.elapsed_ns, 1e9, 0.02);
    assert_true(m.device.read_ios == m.ios && device.served == m.ios + 200);
    workload = fresh(rule);
    device.drift = 2e5;
    assert_true(run(&workload));
    assert_near(m.elapsed_ns, 5e9, 0.01);
    assert_true(quality_flags_of(&m, &sim.job.route) & QUALITY_NOISY);
}

TEST(the_closing_flush_is_inside_the_timed_span)
{
    const uint64_t flushes[] = {[SYNC_END] = 1, [SYNC_NONE] = 0, [SYNC_EACH] = 200};
    for (enum sync_mode sync = SYNC_END; sync <= SYNC_EACH; sync++) {
        struct workload workload = fresh((struct stop_rule){.count = 200});
        workload.load = LOAD_WRITE;
        workload.sync = sync;
        device.flush_ns = NS_PER_S;
        assert_true(run(&workload));
        assert_true(m.device.flushes == flushes[sync]);
        assert_true(m.elapsed_ns == (1 + flushes[sync]) * NS_PER_S);
        assert_near(m.trials[3].ios / (double)m.trials[3].elapsed_ns * 1e9, measurement_iops(&m),
                    1e-6);
    }
}

TEST(a_stall_shows_in_the_paced_response_and_the_rate_is_kept)
{
    struct workload workload = fresh((struct stop_rule){.time_ns = 10 * NS_PER_S});
    workload.pacing.requests_per_s = 70;
    device.odd_one = 100;
    device.stall_ns = 2 * NS_PER_S;
    assert_true(run(&workload));
    assert_int_equal(m.ios, 700);
    assert_int_equal(histogram_quantile(&m.latency, 0.9), histogram_quantile(&m.latency, 0.1));
    assert_true(histogram_quantile(&m.response, 0.9) > NS_PER_S);
    assert_false(quality_flags_of(&m, &sim.job.route) & QUALITY_RATE);
}

TEST(a_rate_out_of_reach_is_flagged)
{
    struct workload workload = fresh((struct stop_rule){.time_ns = NS_PER_S});
    workload.pacing.requests_per_s = 1000;
    assert_true(run(&workload));
    assert_true(quality_flags_of(&m, &sim.job.route) & QUALITY_RATE);
}

TEST(an_hours_stall_is_the_maximum_and_no_percentile_passes_it)
{
    const struct workload workload = fresh((struct stop_rule){.count = 100});
    device.odd_one = 50;
    device.stall_ns = 3600 * NS_PER_S;
    assert_true(run(&workload));
    assert_true(m.latency.max == 3600 * NS_PER_S + 5 * NS_PER_MS);
    assert_true(histogram_quantile(&m.latency, 0.999) == m.latency.max);
}

TEST(an_error_stops_the_run_and_keeps_what_was_measured)
{
    for (enum load load = LOAD_READ; load <= LOAD_WRITE; load++) {
        struct workload workload = fresh((struct stop_rule){.count = 1000});
        workload.random = false;
        workload.load = load;
        device.odd_one = 11;
        device.outcome = -EIO;
        assert_false(run(&workload));
        assert_string_equal(error.code, "io");
        assert_true(error.located && error.offset == 40960 && error.length == 4096);
        assert_int_equal(m.ios, 10);
    }
}

TEST(a_files_failed_flush_is_not_blamed_on_the_disk_alone)
{
    const struct request flush = {.op = OP_FLUSH, .outcome = -EIO};
    fresh((struct stop_rule){0});
    for (sim.target.kind = TARGET_DISK; sim.target.kind <= TARGET_FILE; sim.target.kind++) {
        request_explain(&sim.job.route, &flush, &error);
        assert_int_equal(strstr(error.message, "another program") != NULL,
                         sim.target.kind == TARGET_FILE);
    }
}

TEST(a_short_or_interrupted_transfer_is_completed)
{
    const int64_t outcomes[] = {1024, -EAGAIN};
    for (size_t i = 0; i < 2; i++) {
        const struct workload workload = fresh((struct stop_rule){.count = 20});
        device.odd_one = 5;
        device.outcome = outcomes[i];
        assert_true(run(&workload));
        assert_true(m.bytes == 20 * 4096 && m.device.read_bytes == m.bytes && device.served == 21);
    }
}

TEST(mixed_keeps_its_share_and_rewrite_moves_each_record_twice)
{
    struct workload workload = fresh((struct stop_rule){.count = 20000});
    workload.load = LOAD_MIXED;
    workload.read_ppm = 700000;
    assert_true(run(&workload));
    assert_near(m.device.read_ios, 14000, 0.02);
    assert_true(m.read_bytes == m.device.read_bytes && m.write_bytes == m.device.write_bytes);
    workload.load = LOAD_REWRITE;
    assert_true(run(&workload));
    assert_true(m.ios == 20000 && m.device.read_ios == m.ios && m.device.write_ios == m.ios);
}

TEST(the_counters_expose_a_cache_and_a_neighbour)
{
    const struct workload workload = fresh((struct stop_rule){.count = 1000});
    assert_true(run(&workload));
    m.device.write_bytes = m.bytes;
    assert_int_equal(quality_flags_of(&m, &sim.job.route), QUALITY_BUSY);
    m.device = (struct device_counters){.known = true, .read_bytes = m.bytes / 2};
    assert_int_equal(quality_flags_of(&m, &sim.job.route), QUALITY_CACHED);
}

TEST(passthrough_is_no_neighbour_whether_or_not_the_kernel_counts_it)
{
    const struct workload workload = fresh((struct stop_rule){.count = 1000});
    assert_true(run(&workload));
    sim.job.route.traits.uncounted = true;
    for (uint64_t halves = 0; halves <= 3; halves++) {
        m.device.read_bytes = m.bytes * halves / 2;
        assert_int_equal(quality_flags_of(&m, &sim.job.route), halves % 2 ? QUALITY_BUSY : 0);
    }
}

TEST(sectors_that_are_no_power_of_two_are_checked_by_division)
{
    struct workload workload = fresh((struct stop_rule){.count = 10});
    sim.job.route.traits.alignment_bytes = 528;
    sim.job.length = 528 * 1000;
    assert_false(run(&workload));
    assert_non_null(strstr(error.message, "528-byte sectors"));
    workload.record_bytes = 3 * 528;
    assert_true(run(&workload));
}

static uint64_t starved_now(const struct clock *clock)
{
    (void)clock;
    sim.now_ns += NS_PER_S;
    return sim.now_ns;
}

TEST(a_thread_that_first_runs_after_the_time_is_up_still_measures)
{
    const struct workload workload = fresh((struct stop_rule){.time_ns = NS_PER_MS});
    sim.clock.now_ns = starved_now;
    assert_true(run(&workload));
    assert_int_equal(m.ios, 1);
}

TEST(many_threads_add_up_exactly_in_real_time)
{
    struct workload workload = fresh((struct stop_rule){.warmup_ns = NS_PER_MS, .bytes = GIB + 1});
    workload.threads = 5;
    workload.depth = 3;
    const struct run_context context = {.clock = clock_real(), .timeout_ns = 60 * NS_PER_S};
    assert_true(route_through(&sim.job.route, &null_backend, &error));
    sim.job.route.traits.max_depth = 2;
    static struct measurement both[2];
    sim.job.workload = workload;
    assert_true(measure(&context, (struct job[]){sim.job, sim.job}, 2, both, &error));
    assert_true(both[0].bytes == GIB + 1 && both[1].ios == GIB / 4096 + 1);
    assert_true(both[1].latency.count == both[1].ios);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_5_ms_device_measures_5_ms),
        cmocka_unit_test(the_warm_up_finds_the_best_size_of_batch),
        cmocka_unit_test(depth_follows_littles_law),
        cmocka_unit_test(a_steady_device_settles_early_and_a_drifting_one_runs_out_its_time),
        cmocka_unit_test(the_closing_flush_is_inside_the_timed_span),
        cmocka_unit_test(a_stall_shows_in_the_paced_response_and_the_rate_is_kept),
        cmocka_unit_test(a_rate_out_of_reach_is_flagged),
        cmocka_unit_test(an_hours_stall_is_the_maximum_and_no_percentile_passes_it),
        cmocka_unit_test(an_error_stops_the_run_and_keeps_what_was_measured),
        cmocka_unit_test(a_files_failed_flush_is_not_blamed_on_the_disk_alone),
        cmocka_unit_test(a_short_or_interrupted_transfer_is_completed),
        cmocka_unit_test(mixed_keeps_its_share_and_rewrite_moves_each_record_twice),
        cmocka_unit_test(the_counters_expose_a_cache_and_a_neighbour),
        cmocka_unit_test(passthrough_is_no_neighbour_whether_or_not_the_kernel_counts_it),
        cmocka_unit_test(sectors_that_are_no_power_of_two_are_checked_by_division),
        cmocka_unit_test(a_thread_that_first_runs_after_the_time_is_up_still_measures),
        cmocka_unit_test(many_threads_add_up_exactly_in_real_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
