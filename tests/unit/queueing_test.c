/* `load` on simulated devices, against queueing theory. */
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "probes/load/report.h"
#include "tests/sim/sim.h"
#include "tests/unit/unit.h"

#define CASES 200
#define STEP_NS (4300 * NS_PER_MS) /* the default with --latency */
#define WRITES_MAX 4096

/* One server, first come first served. */
struct server {
    double service_ns, write_ns;
    bool exponential;
    uint64_t halves_at_ns; /* its speed; 0: never */
    uint64_t stalls_at_ns; /* once, for half a second; 0: never */
    struct random random;
    uint64_t free_ns;

    /* See measure_in_turn. */
    uint64_t writes_ns[WRITES_MAX];
    size_t write_count, writes_served;
    bool noting;
};

static struct sim sim;
static struct server server;

static uint64_t serve(void *model, struct request *request, uint64_t now_ns)
{
    (void)model;
    if (request->op == OP_FLUSH)
        return now_ns;
    if (server.noting) {
        server.writes_ns[server.write_count++] = now_ns;
        return now_ns + (uint64_t)server.write_ns;
    }
    for (; server.writes_served < server.write_count &&
           server.writes_ns[server.writes_served] <= now_ns;
         server.writes_served++)
        server.free_ns = max_u64(server.free_ns, server.writes_ns[server.writes_served]) +
                         (uint64_t)server.write_ns;
    double time_ns = request->op == OP_WRITE ? server.write_ns : server.service_ns;
    time_ns *= server.exponential ? -log1p(-random_unit(&server.random)) : 1;
    time_ns *= server.halves_at_ns && now_ns > server.halves_at_ns ? 2 : 1;
    if (server.stalls_at_ns && now_ns > server.stalls_at_ns) {
        server.stalls_at_ns = 0;
        time_ns += 0.5e9;
    }
    return server.free_ns = max_u64(server.free_ns, now_ns) + (uint64_t)time_ns;
}

/*
 * Virtual time has one thread. But a paced writer's requests arrive whatever the reads do, so it
 * runs first, and then the clock is put back and the reads meet its requests in the server's queue.
 */
static bool measure_in_turn(const struct run_context *context, const struct job *jobs, size_t count,
                            struct measurement *measurements, struct error *error)
{
    const uint64_t start_ns = sim.now_ns;
    server.write_count = server.writes_served = 0;
    server.noting = true;
    const bool ok = count == 1 || measure(context, &jobs[1], 1, &measurements[1], error);
    server.noting = false;
    sim.now_ns = start_ns;
    return ok && measure(context, jobs, 1, measurements, error);
}

static struct result run_load(struct load_setup setup, uint64_t seed,
                              struct load_findings *findings)
{
    sim_init(&sim, TIB, serve, NULL);
    server.random.state = seed;
    struct job writer = sim.job;
    writer.workload = (struct workload){
        .load = LOAD_WRITE, .record_bytes = 64 * KIB, .depth = 4, .threads = 1, .zeros = true};
    setup.context = &sim.context;
    setup.job = sim.job;
    setup.job.workload = (struct workload){
        .random = true, .record_bytes = 4 * KIB, .depth = 16, .threads = 1, .seed = seed};
    setup.writer = server.write_ns > 0 ? &writer : NULL;
    setup.measure = measure_in_turn;
    struct result result;
    struct error error;
    result_init(&result, "load", 0, NULL);
    *findings = (struct load_findings){0};
    assert_true(load_measure(&setup, findings, &result, &error));
    report_load(&result, &setup, findings);
    return result;
}

/*
 * The share of requests done within `time` service times. For M/D/1 this is Erlang's formula, whose
 * terms cancel too much past 20 service times.
 */
static double done_within(double load, double time, bool exponential)
{
    if (exponential)
        return -expm1(-(1 - load) * time);
    double sum = 0;
    for (int k = 0; k <= time - 1; k++)
        sum += exp(load * (time - 1 - k)) * pow(load * (k + 1 - time), k) / tgamma(k + 1);
    return (1 - load) * sum;
}

static double theory_quantile(double load, double share, bool exponential)
{
    double low = 0, high = exponential ? 1000 : 20;
    for (int i = 0; i < 30; i++)
        *(done_within(load, (low + high) / 2, exponential) < share ? &low : &high) =
            (low + high) / 2;
    return high;
}

static double finding(const struct result *result, const char *key)
{
    return json_get_number(result_part(result, "findings"), key);
}

static bool is_disturbed(const struct result *result)
{
    const json_t *warnings = result_part(result, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (strcmp(json_get_text(json_array_get(warnings, i), "code"), "disturbed") == 0)
            return true;
    return false;
}

TEST(long_steps_match_theory)
{
    for (int exponential = 0; exponential < 2; exponential++) {
        server = (struct server){1e6, .exponential = exponential};
        struct load_findings findings;
        struct result result =
            run_load((struct load_setup){.step_ns = 100 * NS_PER_S}, 1, &findings);
        assert_near(findings.ceiling_iops, 1000, 0.01);
        for (const struct load_point *at = findings.points; at->offered_iops < 750; at++) {
            const double load = at->offered_iops / 1000;
            assert_near(at->iops, at->offered_iops, 0.03);
            assert_near(at->mean_ns,
                        1e6 * (exponential ? 1 / (1 - load) : 1 + load / (2 - 2 * load)), 0.05);
            assert_near(at->p50_ns, 1e6 * theory_quantile(load, 0.5, exponential), 0.05);
            assert_near(at->p99_ns, 1e6 * theory_quantile(load, 0.99, exponential), 0.1);
        }
        const double knee = finding(&result, "knee_iops") / 1000;
        assert_near(theory_quantile(knee, 0.5, exponential),
                    2 * theory_quantile(0.1, 0.5, exponential), 0.07);
        result_free(&result);
    }
}

TEST(the_rate_at_a_latency_target_is_within_a_tenth)
{
    double worst = 0;
    int false_alarms = 0;
    for (uint64_t seed = 0; seed < CASES; seed++) {
        struct random random = {seed};
        server = (struct server){.service_ns = 1e6 * pow(10, random_unit(&random)) * 0.5};
        const double load = 0.35 + 0.5 * random_unit(&random), quantile = seed % 4 ? 0.99 : 0.9;
        const double limit_ns = server.service_ns * theory_quantile(load, quantile, false);
        const struct load_setup setup = {.step_ns = STEP_NS,
                                         .target = {"p", quantile, (uint64_t)limit_ns}};
        struct load_findings findings;
        struct result result = run_load(setup, seed, &findings);
        assert_near(findings.ceiling_iops, 1e9 / server.service_ns, 0.01);
        const double off =
            finding(&result, "within_latency_iops") / (load * 1e9 / server.service_ns) - 1;
        worst = fmax(worst, fabs(off));
        false_alarms += is_disturbed(&result);
        result_free(&result);
    }
    print_message("the worst was off by %.1f%%; %d false alarms\n", 100 * worst, false_alarms);
    assert_true(worst <= 0.1 && false_alarms <= CASES / 100);
}

TEST(a_step_that_a_stall_spoils_is_measured_again)
{
    for (uint64_t at_ns = 2 * NS_PER_S; at_ns < 10 * STEP_NS; at_ns += 7 * NS_PER_S) {
        server = (struct server){1e6, .stalls_at_ns = at_ns};
        struct load_findings findings;
        struct result result = run_load((struct load_setup){.step_ns = STEP_NS}, 1, &findings);
        assert_int_equal(findings.repeats, 1);
        assert_false(is_disturbed(&result));
        assert_near(finding(&result, "ceiling_iops"), 1000, 0.01);
        result_free(&result);
    }
}

TEST(a_step_that_was_only_slower_is_warned_of)
{
    server = (struct server){1e6};
    struct load_findings findings;
    const struct load_setup setup = {.step_ns = STEP_NS};
    struct result result = run_load(setup, 1, &findings);
    findings.points[2].mean_ns *= 10;
    report_load(&result, &setup, &findings);
    assert_true(is_disturbed(&result));
    result_free(&result);
}

TEST(a_target_that_no_load_meets_gives_zero_and_one_that_all_meet_the_ceiling)
{
    struct load_findings findings;
    server = (struct server){2e6};
    struct result result = run_load(
        (struct load_setup){.step_ns = STEP_NS, .target = {"p99", 0.99, NS_PER_MS}}, 1, &findings);
    assert_true(finding(&result, "within_latency_iops") == 0);
    result_free(&result);
    server = (struct server){2e6};
    result = run_load((struct load_setup){.step_ns = STEP_NS,
                                          .even = true,
                                          .target = {"p99", 0.99, 3 * NS_PER_MS}},
                      1, &findings);
    assert_near(finding(&result, "within_latency_iops"), 500, 0.02);
    assert_true(isnan(finding(&result, "knee_iops")));
    result_free(&result);
}

/* With reads and writes in one queue, the p99 of a light load is about one write and one read. */
TEST(a_writer_delays_reads_by_its_requests)
{
    server = (struct server){1e6, .write_ns = 20e6};
    struct load_findings findings;
    struct result result = run_load((struct load_setup){.step_ns = 20 * NS_PER_S}, 1, &findings);
    assert_near(finding(&result, "write_ceiling_bytes_per_s"), 50 * 64 * KIB, 0.02);
    assert_int_equal(findings.count, CURVE_STEPS + WRITER_RATES * LOADS_BESIDE_WRITER);
    for (const struct load_point *at = findings.points + CURVE_STEPS;
         at < findings.points + findings.count; at++) {
        const double busy =
            at->offered_iops / 1000 + at->offered_write_bytes_per_s / (50 * 64 * KIB);
        assert_near(at->write_bytes_per_s, at->offered_write_bytes_per_s, 0.03);
        if (at->offered_iops < 150)
            assert_near(at->p99_ns, 20.5e6, 0.08);
        if (fabs(busy - 1) > 0.05)
            assert_int_equal(at->behind, busy > 1);
    }
    result_free(&result);
}

TEST(a_ceiling_that_was_a_burst_is_said_to_be_one)
{
    server = (struct server){1e6, .halves_at_ns = 10 * NS_PER_S};
    struct load_findings findings;
    struct result result =
        run_load((struct load_setup){.step_ns = STEP_NS, .target = {"p99", 0.99, 100 * NS_PER_S}},
                 1, &findings);
    assert_string_equal(json_get_text(json_array_get(result_part(&result, "warnings"), 0), "code"),
                        "shifted");
    assert_near(finding(&result, "within_latency_iops"), 500, 0.1);
    result_free(&result);
}

TEST(one_step_with_a_hiccup_does_not_set_the_rate)
{
    struct latency_curve curve = {0};
    for (int i = 9; i > 0; i--)
        curve_add(&curve, 100 * i, i == 3 ? 1e9 : 1e6 / (1 - 0.1 * i));
    assert_near(curve_crossing(&curve, 4e6).iops, 750, 0.001);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_steps_match_theory),
        cmocka_unit_test(the_rate_at_a_latency_target_is_within_a_tenth),
        cmocka_unit_test(a_step_that_a_stall_spoils_is_measured_again),
        cmocka_unit_test(a_step_that_was_only_slower_is_warned_of),
        cmocka_unit_test(a_target_that_no_load_meets_gives_zero_and_one_that_all_meet_the_ceiling),
        cmocka_unit_test(a_writer_delays_reads_by_its_requests),
        cmocka_unit_test(a_ceiling_that_was_a_burst_is_said_to_be_one),
        cmocka_unit_test(one_step_with_a_hiccup_does_not_set_the_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
