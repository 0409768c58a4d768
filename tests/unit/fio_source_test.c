/* The timing of fio's jobs, on a simulated clock. */
#include <string.h>

#include "core/base/memory.h"
#include "core/engine/measure.h"
#include "probes/fio/source/source.h"
#include "tests/sim/sim.h"
#include "tests/unit/unit.h"

#define JOBS 3

static struct {
    struct sim sim;
    struct sim_ssd disk;
    struct arena arena;
    struct data_file file;
    struct job_spec specs[JOBS];
    struct extent extents[JOBS];
    struct fio_job jobs[JOBS];
    struct job_run runs[JOBS];
    uint32_t count;
    struct measurement measurement;
} stage;

static int begin_stage(void **state)
{
    (void)state;
    memset(&stage, 0, sizeof stage);
    stage.disk = (struct sim_ssd){.per_request_ns = NS_PER_MS, .units = 1};
    sim_init(&stage.sim, GIB, sim_ssd_serve, &stage.disk);
    stage.file = (struct data_file){"sim", .size_bytes = GIB, .target = &stage.sim.target};
    return 0;
}

static int end_stage(void **state)
{
    (void)state;
    arena_free(&stage.arena);
    return 0;
}

/* `options` are NAME=VALUE, with spaces between them. */
static struct job_run *add_job(const char *options)
{
    const uint32_t i = stage.count++;
    struct job_spec *spec = &stage.specs[i];
    struct error error;
    *spec = default_spec;
    for (char *rest = arena_copy(&stage.arena, options), *value; (value = strsep(&rest, " "));) {
        const struct job_option *option = job_option_named(strsep(&value, "="), &error);
        assert_true(job_option_set(option, spec, value, &stage.arena, &error));
    }
    assert_true(spec_settle(spec, &error));
    stage.extents[i] = (struct extent){&stage.file, 0, stage.file.size_bytes};
    stage.jobs[i] =
        (struct fio_job){.spec = spec, .index = i, .seed = i, &stage.extents[i], 1, GIB, GIB};
    stage.runs[i] =
        (struct job_run){&stage.jobs[i],
                         spec,
                         &stage.sim.job.route,
                         .depth = (uint32_t)spec->iodepth,
                         .peers = stage.runs,
                         .record = {&stage.jobs[i], arena_keep(&stage.arena, job_stats_new()),
                                    arena_keep(&stage.arena, job_stats_new())}};
    pthread_mutex_init(&stage.runs[i].lock, NULL);
    for (uint32_t j = 0; j <= i; j++)
        stage.runs[j].peer_count = stage.count;
    job_join_flow(&stage.runs[i]);
    return &stage.runs[i];
}

/* On a disk that takes a millisecond for each request. */
static const struct job_stats *run_alone(const char *options)
{
    struct job_run *run = add_job(options);
    struct job job = stage.sim.job;
    struct error error;
    job.workload = (struct workload){.name = "job",
                                     .load = LOAD_MIXED,
                                     .record_bytes = 4 * KIB,
                                     .depth = run->depth,
                                     .threads = 1,
                                     .sync = SYNC_NONE,
                                     .stop.warmup_ns = run->spec->ramp_time};
    job.source = job_source(run, false);
    assert_true(measure(&stage.sim.context, &job, 1, &stage.measurement, &error));
    return run->record.stats;
}

TEST(each_direction_of_a_mix_keeps_its_own_rate)
{
    const struct job_stats *stats = run_alone("rw=rw rate_iops=100,200 runtime=5");
    assert_int_equal(stats->by[DIRECTION_READ].ios, 500);
    assert_int_equal(stats->by[DIRECTION_WRITE].ios, 1000);
    assert_int_equal(stats->runtime_ns, 5 * NS_PER_S);
}

TEST(think_time_follows_each_request)
{
    const struct job_stats *stats = run_alone("thinktime=19ms runtime=1");
    assert_int_equal(stats->by[DIRECTION_READ].ios, 50);
}

TEST(ramp_time_is_left_out_and_rates_are_sampled_in_windows)
{
    const struct job_stats *stats =
        run_alone("ramp_time=100ms runtime=350ms rate_iops=500 iopsavgtime=100");
    const struct direction_stats *reads = &stats->by[DIRECTION_READ];
    assert_int_equal(stage.sim.counters.read_ios, 225);
    assert_int_equal(reads->ios, 175);
    assert_int_equal(stage.measurement.latency.count, 175);
    assert_int_equal(reads->iops.count, 3);
    assert_near(reads->iops.mean, 500, 1e-9);
}

TEST(the_measurement_has_all_that_the_disk_saw_though_fio_reports_less)
{
    const struct job_stats *stats = run_alone(
        "rw=randrw ioengine=libaio iodepth=8 end_fsync=1 latency_target=4ms latency_window=50ms");
    const struct measurement *measured = &stage.measurement;
    const struct device_counters *seen = &stage.sim.counters;
    assert_true(stats->by[DIRECTION_READ].ios < seen->read_ios);
    assert_int_equal(stats->sync.histogram.count, 0);
    assert_int_equal(measured->by_op[KIND_READ].ios, seen->read_ios);
    assert_int_equal(measured->write_bytes, seen->write_bytes);
    assert_int_equal(measured->by_op[KIND_SYNC].ios, 1);
    assert_int_equal(measured->ios, seen->read_ios + seen->write_ios);
    assert_int_equal(measured->latency.count, measured->ios);
}

static uint64_t busy_until_ns[4], overlaps;

static uint64_t serve_four_blocks(void *model, struct request *request, uint64_t now_ns)
{
    (void)model;
    uint64_t *until_ns = &busy_until_ns[request->offset / (4 * KIB)];
    overlaps += *until_ns > now_ns;
    return *until_ns = now_ns + NS_PER_MS;
}

TEST(serialize_overlap_keeps_requests_to_one_place_apart)
{
    stage.sim.serve = serve_four_blocks;
    stage.file.size_bytes = 16 * KIB;
    run_alone(
        "rw=randrw norandommap=1 ioengine=libaio iodepth=3 number_ios=200 serialize_overlap=1");
    assert_int_equal(overlaps, 0);
    assert_int_equal(stage.sim.counters.read_ios + stage.sim.counters.write_ios, 200);
    run_alone("rw=randrw norandommap=1 ioengine=libaio iodepth=3 number_ios=200");
    assert_true(overlaps > 0);
}

/* The jobs take turns by chance, and one of them gets none for a long time. */
TEST(flow_keeps_the_shares_however_the_jobs_are_scheduled)
{
    struct job_run *runs = add_job("flow=1"), *states[JOBS];
    add_job("flow=4");
    add_job("flow=2");
    const struct source source = job_source(runs, false);
    struct random random = {4};
    struct error error;
    for (uint32_t i = 0; i < JOBS; i++) {
        assert_true(
            source.open(&states[i], &(struct source_setup){runs, .shard.stream = i}, &error));
        source.begin(&states[i], true);
    }
    for (uint64_t turn = 0; turn < 30000; turn++) {
        const uint64_t starved = turn / 5000 % JOBS, now_ns = NS_PER_S + turn * NS_PER_US;
        const uint64_t i = turn % 5000 < 1000
                               ? (starved + 1 + random_below(&random, JOBS - 1)) % JOBS
                               : random_below(&random, JOBS);
        struct request *request = &(struct request){0};
        if (source.next(&states[i], &request, 1, now_ns).count)
            source.done(&states[i], &request, 1, now_ns);
        assert_true(fabs((double)runs[1].ios - 4 * (double)runs[0].ios) <= 8);
        assert_true(fabs((double)runs[2].ios - 2 * (double)runs[0].ios) <= 4);
    }
    assert_true(runs[0].ios > 1000);
    for (uint32_t i = 0; i < JOBS; i++)
        source.close(&states[i]);
}

#define STAGED(test) cmocka_unit_test_setup_teardown(test, begin_stage, end_stage)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(each_direction_of_a_mix_keeps_its_own_rate),
        STAGED(think_time_follows_each_request),
        STAGED(ramp_time_is_left_out_and_rates_are_sampled_in_windows),
        STAGED(the_measurement_has_all_that_the_disk_saw_though_fio_reports_less),
        STAGED(serialize_overlap_keeps_requests_to_one_place_apart),
        STAGED(flow_keeps_the_shares_however_the_jobs_are_scheduled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
