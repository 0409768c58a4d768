/* Zoned disks, and disks that change their rate or drop flushes, simulated in virtual time. */
#include <errno.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/engine/measure.h"
#include "core/result/phases.h"
#include "tests/sim/sim.h"

#include "tests/unit/unit.h"

#define ZONES 8
#define ZONE_BYTES (256 * KIB)
#define CAPACITY_BYTES (200 * KIB)
#define ACTIVE_LIMIT 3

static struct sim sim;
static struct measurement m;
static struct error error;

/* A strict disk: it fails all that the standards let it. Requests overtake each other. */
static struct {
    struct disk_zone zones[ZONES];
    uint64_t busy_until_ns[ZONES];
    uint32_t resets[ZONES];
    bool reset_fails;
    uint64_t requests;
} disk;

static uint32_t active_zones(void)
{
    uint32_t count = 0;
    for (size_t i = 0; i < ZONES; i++)
        count += disk.zones[i].active;
    return count;
}

static void set_written(struct disk_zone *zone, uint64_t bytes)
{
    zone->written = bytes;
    zone->active = bytes > 0 && bytes < zone->capacity;
}

static uint64_t serve_zoned(void *model, struct request *request, uint64_t now_ns)
{
    (void)model;
    if (request->op == OP_FLUSH)
        return now_ns + NS_PER_MS;
    const uint64_t index = request->offset / ZONE_BYTES;
    const uint64_t done_ns = now_ns + (1 + disk.requests++ * 7 % 5) * NS_PER_MS;
    struct disk_zone *zone = &disk.zones[index];
    if (request->offset + request->length > zone->start + zone->capacity)
        request->outcome = -EIO;
    if (request->op != OP_WRITE)
        return done_ns;
    if (request->offset != zone->start + zone->written || now_ns < disk.busy_until_ns[index] ||
        (!zone->active && active_zones() == ACTIVE_LIMIT))
        request->outcome = -EIO;
    set_written(zone, zone->written + request->length);
    return disk.busy_until_ns[index] = done_ns;
}

static bool report(const struct target *target, struct disk_zone *zones, struct error *failure)
{
    (void)target, (void)failure;
    memcpy(zones, disk.zones, sizeof disk.zones);
    return true;
}

static bool reset(const struct target *target, const struct consent *consent, uint64_t offset,
                  struct error *failure)
{
    (void)target, (void)consent;
    if (disk.reset_fails) {
        error_set_errno(failure, EIO, "no reset");
        return false;
    }
    disk.resets[offset / ZONE_BYTES]++;
    set_written(&disk.zones[offset / ZONE_BYTES], 0);
    return true;
}

/* All zones are full. */
static struct workload *zoned(enum load load, uint32_t record_bytes, uint32_t depth)
{
    sim_init(&sim, ZONES * ZONE_BYTES, serve_zoned, NULL);
    memset(&disk, 0, sizeof disk);
    for (size_t i = 0; i < ZONES; i++)
        disk.zones[i] = (struct disk_zone){.start = i * ZONE_BYTES,
                                           .capacity = CAPACITY_BYTES,
                                           .written = CAPACITY_BYTES,
                                           .sequential = true};
    sim.target.zoning =
        (struct zoning){ZONES, ZONE_BYTES, true, 4096, 0, ACTIVE_LIMIT, report, reset};
    sim.job.workload = (struct workload){.name = "job",
                                         .load = load,
                                         .record_bytes = record_bytes,
                                         .depth = depth,
                                         .threads = 1,
                                         .stop.count = 300};
    return &sim.job.workload;
}

static bool run(void)
{
    return measure(&sim.context, &sim.job, 1, &m, &error);
}

TEST(writes_keep_every_rule_from_any_state_of_the_zones)
{
    struct random random = {13};
    for (int round = 0; round < 200; round++) {
        struct workload *workload =
            zoned(LOAD_WRITE, 4096 * (1 + random_below(&random, 80)), 1 + random_below(&random, 8));
        workload->sync = (enum sync_mode[]){SYNC_END, SYNC_EACH, SYNC_EVERY}[round % 3];
        workload->sync_writes = 3;
        for (int i = 0; i < ACTIVE_LIMIT; i++)
            set_written(&disk.zones[1 + random_below(&random, ZONES - 1)],
                        4096 * random_below(&random, 50));
        sim.job.offset = ZONE_BYTES;
        sim.job.length -= ZONE_BYTES;
        for (int again = 0; again < 2; again++) {
            sim.job.resume_bytes = random_below(&random, 4 * MIB);
            if (!run())
                fail_msg("round %d: %s", round, error.message);
            assert_int_equal(m.ios, 300);
        }
        assert_int_equal(disk.resets[0], 0);
    }
}

TEST(depth_is_reached_across_zones_up_to_their_limit)
{
    zoned(LOAD_WRITE, 4096, 8)->stop.count = 3000;
    assert_true(run());
    assert_near(m.achieved_depth, ACTIVE_LIMIT, 0.02);
}

TEST(one_pass_of_reads_covers_just_the_capacity)
{
    for (int random = 0; random < 2; random++) {
        struct workload *workload = zoned(LOAD_READ, 64 * KIB, 4);
        workload->random = random;
        workload->stop.count = 4 * ZONES;
        assert_true(run());
        assert_int_equal(m.bytes, ZONES * CAPACITY_BYTES);
    }
}

static void assert_refused(const char *words)
{
    assert_false(run());
    assert_non_null(strstr(error.message, words));
    assert_int_equal(disk.requests, 0);
}

TEST(what_cannot_work_is_refused_before_any_request)
{
    zoned(LOAD_WRITE, 4096, 1)->random = true;
    assert_refused("random writes cannot work");
    zoned(LOAD_REWRITE, 4096, 1);
    assert_refused("--op rewrite cannot work");
    zoned(LOAD_WRITE, 512, 1);
    assert_refused("no multiple of the 4096 bytes");
    zoned(LOAD_WRITE, 4096, 1);
    sim.job.length -= 4096;
    assert_refused("erases all of it");
    zoned(LOAD_WRITE, 4096, 1);
    sim.job.length = ZONE_BYTES;
    for (size_t i = 1; i <= ACTIVE_LIMIT; i++)
        set_written(&disk.zones[i], 4096);
    assert_refused("use up the disk's limit");
    zoned(LOAD_WRITE, 4096, 1);
    disk.reset_fails = true;
    assert_refused("no reset");
}

/* 1,000 requests a second, and from 8 s on as `model` says. */
static uint64_t serve_burst(void *model, struct request *request, uint64_t now_ns)
{
    (void)request;
    return now_ns + (now_ns < 9 * NS_PER_S ? NS_PER_MS : *(uint64_t *)model);
}

static uint32_t flags_after_burst(uint64_t later_ns, enum load load)
{
    sim_init(&sim, GIB, serve_burst, &later_ns);
    sim.job.workload = (struct workload){.name = "job",
                                         .load = load,
                                         .record_bytes = 4096,
                                         .depth = 1,
                                         .threads = 1,
                                         .stop.time_ns = 20 * NS_PER_S};
    assert_true(run());
    return quality_flags_of(&m, &sim.job.route);
}

TEST(a_burst_gives_two_phases_and_is_shifted_not_noisy)
{
    assert_int_equal(flags_after_burst(5 * NS_PER_MS, LOAD_READ) & ~QUALITY_CPU_BOUND,
                     QUALITY_SHIFTED);
    const struct rate_phases phases = measurement_phases(&m);
    assert_int_equal(phases.count, 2);
    assert_near(phases.at[0].iops, 1000, 0.01);
    assert_near(phases.at[1].iops, 200, 0.01);
    assert_near(phases.at[1].start_ns, 8e9, 0.03);
    assert_int_equal(phases.at[1].start_ns + phases.at[1].elapsed_ns, m.elapsed_ns);
}

TEST(a_closing_flush_is_no_phase_and_must_reach_a_write_back_disk)
{
    assert_int_equal(flags_after_burst(NS_PER_MS, LOAD_WRITE) & ~QUALITY_CPU_BOUND, 0);
    assert_int_equal(measurement_phases(&m).count, 1);
    m.device.flushes = 0;
    assert_false(quality_flags_of(&m, &sim.job.route) & QUALITY_UNFLUSHED);
    sim.target.write_back = true;
    assert_true(quality_flags_of(&m, &sim.job.route) & QUALITY_UNFLUSHED);
    m.device.flushes = 1;
    assert_false(quality_flags_of(&m, &sim.job.route) & QUALITY_UNFLUSHED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_keep_every_rule_from_any_state_of_the_zones),
        cmocka_unit_test(depth_is_reached_across_zones_up_to_their_limit),
        cmocka_unit_test(one_pass_of_reads_covers_just_the_capacity),
        cmocka_unit_test(what_cannot_work_is_refused_before_any_request),
        cmocka_unit_test(a_burst_gives_two_phases_and_is_shifted_not_noisy),
        cmocka_unit_test(a_closing_flush_is_no_phase_and_must_reach_a_write_back_disk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
