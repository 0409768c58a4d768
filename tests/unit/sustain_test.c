/* `sustain` on simulated devices whose burst and sustained rates are known. */
#include <errno.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "probes/sustain/report.h"
#include "tests/sim/noise.h"
#include "tests/sim/sim.h"
#include "tests/unit/unit.h"

#define CASES 200
#define MIN_NS (60 * NS_PER_S)

/* Serves at `fast` while it has a reserve, which refills at `slow`: a token bucket or a cache. */
struct reserve {
    double fast, slow, size; /* in requests */
    double jitter;           /* of each request's time */
    double wander;           /* of the speed, which keeps its value for about a second */
    double decay_s;          /* the time in which a request's time doubles; 0: never */
    double stall_every_s;    /* then it runs at a tenth for half as long; 0: never */
    uint64_t fail_at_ns;
    struct random random;
    double used, drift, free_s, slowing_s;
};

static uint64_t serve_reserve(void *model, struct request *request, uint64_t now_ns)
{
    struct reserve *device = model;
    const double start_s = fmax(device->free_s, (double)now_ns / 1e9);
    if (device->fail_at_ns && now_ns > device->fail_at_ns)
        request->outcome = -EIO;
    if (start_s > device->slowing_s) {
        device->drift =
            0.9 * device->drift + 0.436 * device->wander * random_normal(&device->random);
        device->slowing_s = start_s + 0.1;
    }
    double time_s = (1 + device->jitter * (2 * random_unit(&device->random) - 1)) *
                    (1 + device->drift) / device->fast;
    if (device->decay_s > 0)
        time_s *= exp2(start_s / device->decay_s);
    if (device->stall_every_s > 0 &&
        fmod(start_s - 1, 1.5 * device->stall_every_s) > device->stall_every_s)
        time_s *= 10;
    if (device->slow > 0) {
        time_s = fmax(time_s, (device->used + 1 - device->size) / device->slow);
        device->used = fmax(0, device->used + 1 - time_s * device->slow);
    }
    device->free_s = start_s + time_s;
    return (uint64_t)(device->free_s * 1e9);
}

static struct result sustain(struct reserve device, struct workload workload)
{
    static struct sim sim;
    sim_init(&sim, TIB, serve_reserve, &device);
    workload.name = "sustain";
    workload.threads = 1;
    workload.zeros = true;
    workload.stop.time_ns = workload.stop.time_ns ? workload.stop.time_ns : 5 * MIN_NS;
    sim.job.workload = workload;
    struct steady_run *run = must_allocate(1, sizeof *run);
    struct measurement *whole = must_allocate(1, sizeof *whole);
    run->min_ns = MIN_NS;
    run->round_ns = MIN_NS / 20;
    struct error error;
    struct result result;
    result_init(&result, "sustain", 0, NULL);
    assert_int_equal(steady_measure(run, &sim.context, &sim.job, whole, &error),
                     !device.fail_at_ns);
    report_sustain(&result, run, &sim.job, whole);
    free(whole);
    free(run);
    return result;
}

static double found(const struct result *result, const char *part, const char *key)
{
    const json_t *findings = result_part(result, "findings");
    return json_get_number(part ? json_object_get(findings, part) : findings, key);
}

static bool is_steady(const struct result *result)
{
    return json_is_true(json_object_get(result_part(result, "findings"), "steady"));
}

static double between(struct random *random, double least, double most)
{
    return least * pow(most / least, random_unit(random));
}

static const struct workload reads = {.random = true, .record_bytes = 4 * KIB, .depth = 4};

static void assert_fall(struct reserve device, double lasts_s, struct workload workload)
{
    device.size = lasts_s * (device.fast - device.slow);
    struct result result = sustain(device, workload);
    const double record = workload.record_bytes;
    assert_true(is_steady(&result));
    assert_near(found(&result, "first", "iops"), device.fast, 0.1);
    assert_near(found(&result, "sustained", "bytes_per_s"), device.slow * record, 0.1);
    assert_near(found(&result, "sustained", "p99_ns"), 1e9 * workload.depth / device.slow, 0.1);
    assert_near(found(&result, NULL, "fell_after_ns"), lasts_s * 1e9, 0.1);
    assert_near(found(&result, NULL, "fell_after_bytes"), lasts_s * device.fast * record, 0.1);
    assert_near(found(&result, NULL, "burst_bytes"), device.size * record, 0.1);
    assert_true(
        found(&result, NULL, "held_ns") <=
        json_get_number(json_array_get(result_part(&result, "measurements"), 0), "elapsed_ns") -
            0.9e9 * lasts_s);
    result_free(&result);
}

TEST(a_burst_bucket_is_found_within_a_tenth)
{
    for (uint64_t seed = 0; seed < CASES; seed++) {
        struct random random = {seed};
        const double slow = between(&random, 40, 100);
        const struct reserve bucket = {slow * between(&random, 2, 10), slow, .jitter = 0.3,
                                       .random = {~seed}};
        assert_fall(bucket, between(&random, 3, 59), reads);
    }
}

TEST(a_write_cache_is_found_even_if_it_fills_in_a_moment)
{
    const struct workload writes = {.load = LOAD_WRITE, .record_bytes = 64 * KIB, .depth = 4};
    for (uint64_t seed = 0; seed < CASES; seed++) {
        struct random random = {seed};
        const double slow = between(&random, 100, 200);
        const struct reserve cache = {slow * between(&random, 3, 15), slow, .jitter = 0.3,
                                      .wander = 0.02, .random = {~seed}};
        assert_fall(cache, between(&random, 0.3, 10), writes);
    }
}

TEST(a_flat_device_gets_no_cliff)
{
    for (uint64_t seed = 0; seed < CASES; seed++) {
        struct random random = {seed};
        const struct reserve flat = {between(&random, 50, 500), .jitter = random_unit(&random),
                                     .wander = 0.08 * random_unit(&random), .random = {~seed}};
        struct result result = sustain(flat, reads);
        assert_true(is_steady(&result));
        assert_true(isnan(found(&result, NULL, "fell_after_ns")));
        assert_near(found(&result, "sustained", "iops"), flat.fast, 0.1);
        assert_true(found(&result, NULL, "held_ns") >= 15e9);
        result_free(&result);
    }
}

TEST(a_rate_that_comes_back_has_not_fallen)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct random random = {seed};
        struct workload workload = reads;
        workload.stop.time_ns = 2 * MIN_NS;
        struct result result =
            sustain((struct reserve){200, .stall_every_s = between(&random, 0.5, 20)}, workload);
        assert_true(isnan(found(&result, NULL, "fell_after_ns")));
        result_free(&result);
    }
}

/* It ends after 66 s, of which 16.5 s were at a tenth of its speed. */
TEST(steady_rounds_between_two_stalls_do_not_give_the_rate)
{
    struct result result = sustain((struct reserve){200, .stall_every_s = 16.5}, reads);
    assert_false(is_steady(&result));
    assert_true(found(&result, NULL, "excursion") < EXCURSION_LIMIT);
    assert_near(found(&result, "sustained", "iops"), 150, 0.1);
    result_free(&result);
}

/* Halving in 60 s is 14% over a window, and in 120 s it is 7%. */
TEST(a_drift_of_over_a_tenth_is_not_steady)
{
    struct result result = sustain((struct reserve){2000, .decay_s = 60}, reads);
    assert_false(is_steady(&result));
    assert_near(found(&result, NULL, "slope"), -0.139, 0.05);
    assert_true(isnan(found(&result, NULL, "held_ns")));
    result_free(&result);
    result = sustain((struct reserve){200, .decay_s = 120}, reads);
    assert_true(is_steady(&result));
    result_free(&result);
}

TEST(a_burst_that_outlasts_the_run_is_vouched_for_only_so_far)
{
    struct result result = sustain((struct reserve){500, 100, 1e6}, reads);
    assert_near(found(&result, "sustained", "iops"), 500, 0.01);
    assert_near(found(&result, NULL, "held_ns"), MIN_NS, 0.01);
    assert_near(found(&result, NULL, "held_bytes"), 500 * 60 * 4096, 0.01);
    result_free(&result);
}

TEST(a_fall_in_the_last_moment_prolongs_the_run)
{
    assert_fall((struct reserve){500, 100}, 59.7, reads);
}

TEST(a_write_and_its_flush_are_one_operation)
{
    struct workload workload = reads;
    workload.load = LOAD_REWRITE;
    workload.sync = SYNC_EACH;
    workload.depth = 1;
    struct result result = sustain((struct reserve){300}, workload);
    assert_near(found(&result, "sustained", "iops"), 100, 0.01);
    assert_near(found(&result, "sustained", "bytes_per_s"), 409600, 0.01);
    assert_near(found(&result, "sustained", "p99_ns"), 10e6, 0.01);
    result_free(&result);
}

TEST(a_target_that_fails_is_not_steady)
{
    struct result result =
        sustain((struct reserve){100, .fail_at_ns = MIN_NS + NS_PER_S / 2}, reads);
    assert_false(is_steady(&result));
    result_free(&result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_burst_bucket_is_found_within_a_tenth),
        cmocka_unit_test(a_write_cache_is_found_even_if_it_fills_in_a_moment),
        cmocka_unit_test(a_flat_device_gets_no_cliff),
        cmocka_unit_test(a_rate_that_comes_back_has_not_fallen),
        cmocka_unit_test(steady_rounds_between_two_stalls_do_not_give_the_rate),
        cmocka_unit_test(a_drift_of_over_a_tenth_is_not_steady),
        cmocka_unit_test(a_burst_that_outlasts_the_run_is_vouched_for_only_so_far),
        cmocka_unit_test(a_fall_in_the_last_moment_prolongs_the_run),
        cmocka_unit_test(a_write_and_its_flush_are_one_operation),
        cmocka_unit_test(a_target_that_fails_is_not_steady),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
