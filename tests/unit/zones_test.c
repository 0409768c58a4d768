/* zones against simulated devices, whose mechanics are known. */
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/engine/measure.h"
#include "probes/zones/zones.h"
#include "tests/sim/spindle.h"

#include "tests/unit/unit.h"

struct outcome {
    struct result result;
    const json_t *findings;
    bool done;
    struct error error;
};

static void run_on(struct sim *sim, uint64_t seed, uint32_t doubts, struct outcome *outcome)
{
    struct arena arena = {0};
    struct zone_profile *profile = arena_allocate(&arena, 1, sizeof *profile);
    profile->zone_count = (size_t)min_u64(16, sim->job.length / MIB);
    profile->seeks = 64;
    profile->record_bytes =
        (uint32_t)min_u64(round_down(MIB, sim->target.logical_block_bytes),
                          profile_record_most_bytes(profile->zone_count, &sim->job));
    profile->point_ns = 3 * NS_PER_S;
    profile->seed = seed;
    profile_lay_out(profile, &sim->job, &arena);
    outcome->done = profile_measure(profile, &sim->context, &sim->job, &outcome->error);
    result_init(&outcome->result, "zones", 0, NULL);
    profile_report(profile, &sim->job, doubts, &outcome->result);
    outcome->findings = result_part(&outcome->result, "findings");
    arena_free(&arena);
}

static struct outcome run_model(uint64_t size_bytes, sim_serve *serve, void *model, uint64_t seed)
{
    struct sim sim;
    struct outcome outcome;
    sim_init(&sim, size_bytes, serve, model);
    run_on(&sim, seed, 0, &outcome);
    return outcome;
}

static void assert_media(struct outcome outcome, const char *media)
{
    assert_string_equal(json_get_text(outcome.findings, "media"), media);
    assert_true(json_is_null(json_object_get(outcome.findings, "rpm")));
    result_free(&outcome.result);
}

static void assert_recovers(struct outcome outcome, const struct spindle *disk)
{
    assert_true(outcome.done);
    assert_string_equal(json_get_text(outcome.findings, "media"), "spinning");
    assert_near(json_get_number(outcome.findings, "rpm"), disk->rpm, 0.05);
    assert_near(json_get_number(outcome.findings, "outer_to_inner"), disk->outer_to_inner, 0.05);
    assert_near(json_get_number(outcome.findings, "outer_bytes_per_s"), disk->outer_bytes_per_s,
                0.05);
    assert_near(json_get_number(outcome.findings, "full_stroke_ns"), disk->full_stroke_ns, 0.15);
    assert_true(json_get_number(outcome.findings, "track_seek_ns") < 3e6);
    result_free(&outcome.result);
}

TEST(recovers_rpm_and_ratio_of_random_disks)
{
    static const double speeds[] = {4200, 5400, 5900, 7200, 10000, 15000};
    struct random random = {1};
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct spindle disk = spindle_typical((64 + random_below(&random, 20000)) * GIB);
        disk.rpm = speeds[seed % COUNT_OF(speeds)];
        disk.outer_to_inner = 1.3 + random_unit(&random);
        disk.outer_bytes_per_s = 60e6 + 220e6 * random_unit(&random);
        disk.full_stroke_ns = (7 + random_below(&random, 16)) * NS_PER_MS;
        assert_recovers(run_model(disk.size_bytes, spindle_serve, &disk, seed), &disk);
    }
}

/* Some sector reads hit the drive's cache, and some are retried or held up by other traffic. */
struct troubled {
    struct spindle disk;
    struct random random;
};

static uint64_t serve_troubled(void *model, struct request *request, uint64_t now_ns)
{
    struct troubled *troubled = model;
    const uint64_t done_ns = spindle_serve(&troubled->disk, request, now_ns);
    const double luck = request->length > 512 ? 1 : random_unit(&troubled->random);
    if (luck < 0.03)
        return troubled->disk.free_ns = now_ns + 100 * NS_PER_US;
    return done_ns + (luck < 0.06 ? 8 * NS_PER_MS + random_below(&troubled->random, NS_PER_S / 10)
                                  : random_below(&troubled->random, 50 * NS_PER_US));
}

TEST(cache_hits_and_retries_do_not_mislead)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct troubled troubled = {spindle_typical(2 * TIB), {seed}};
        assert_recovers(run_model(2 * TIB, serve_troubled, &troubled, seed), &troubled.disk);
    }
}

TEST(solid_state_is_flat)
{
    struct sim_ssd ssd = {.per_request_ns = 80000, .bytes_per_s = 500e6, .units = 1};
    struct outcome outcome = run_model(TIB, sim_ssd_serve, &ssd, 1);
    assert_near(json_get_number(outcome.findings, "outer_to_inner"), 1, 0.01);
    assert_media(outcome, "flat");
}

TEST(slow_but_even_is_flat)
{
    struct sim_ssd slow = {.per_request_ns = 10 * NS_PER_MS, .bytes_per_s = 50e6, .units = 1};
    assert_media(run_model(256 * MIB, sim_ssd_serve, &slow, 1), "flat");
}

static uint64_t serve_jittery(void *model, struct request *request, uint64_t now_ns)
{
    (void)request;
    return now_ns + NS_PER_MS + random_below(model, 8 * NS_PER_MS);
}

TEST(jitter_without_an_arm_is_no_rotation)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct random random = {seed};
        assert_media(run_model(TIB, serve_jittery, &random, seed), "inconclusive");
    }
}

TEST(cached_reads_prove_nothing)
{
    struct sim_ssd ssd = {.per_request_ns = 1000, .bytes_per_s = 10e9, .units = 1};
    struct sim sim;
    struct outcome outcome;
    sim_init(&sim, GIB, sim_ssd_serve, &ssd);
    run_on(&sim, 1, QUALITY_CACHED, &outcome);
    assert_media(outcome, "inconclusive");
}

struct watch {
    uint64_t lowest, highest; /* of the bytes streamed */
    uint64_t start, end, sector;
    uint64_t bad_offset;
};

static uint64_t serve_watched(void *model, struct request *request, uint64_t now_ns)
{
    struct watch *watch = model;
    const uint64_t end = request->offset + request->length;
    if (request->op != OP_READ || request->offset < watch->start || end > watch->end ||
        request->offset % watch->sector || request->length % watch->sector)
        request->outcome = -1;
    if (request->length > watch->sector) {
        watch->lowest = min_u64(watch->lowest, request->offset);
        watch->highest = max_u64(watch->highest, end);
        if (request->offset == watch->bad_offset)
            request->outcome = -5;
    }
    return now_ns + 1000;
}

TEST(reads_reach_both_ends_of_any_range_and_stay_inside)
{
    static const uint32_t sectors[] = {512, 528, 4096, 65536};
    struct random random = {2};
    for (uint64_t seed = 0; seed < 60; seed++) {
        const uint32_t sector = sectors[seed % COUNT_OF(sectors)];
        const uint64_t extra = random_below(&random, UINT64_C(1) << (seed * 40 / 60));
        struct watch watch = {.lowest = UINT64_MAX, .sector = sector, .bad_offset = UINT64_MAX};
        watch.start = random_below(&random, 1000) * sector;
        watch.end = watch.start + (divide_up(ZONES_LEAST_BYTES, sector) + extra) * sector;

        struct sim sim;
        struct outcome outcome;
        sim_init(&sim, watch.end + 1000 * sector, serve_watched, &watch);
        sim.target.logical_block_bytes = sim.job.route.traits.alignment_bytes = sector;
        sim.job.offset = watch.start;
        sim.job.length = watch.end - watch.start;
        run_on(&sim, seed, 0, &outcome);
        assert_true(outcome.done);
        assert_int_equal(watch.lowest, watch.start);
        assert_int_equal(watch.highest, watch.end);
        result_free(&outcome.result);
    }
}

TEST(a_read_error_is_located_and_the_rest_is_kept)
{
    struct watch watch = {.end = TIB, .sector = 512, .bad_offset = TIB - MIB};
    struct outcome outcome = run_model(TIB, serve_watched, &watch, 1);
    assert_false(outcome.done);
    assert_int_equal(outcome.error.offset, TIB - MIB);
    assert_true(json_array_size(json_object_get(outcome.findings, "zones")) >= 15);
    assert_true(json_is_null(json_object_get(outcome.findings, "outer_to_inner_low")));
    result_free(&outcome.result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recovers_rpm_and_ratio_of_random_disks),
        cmocka_unit_test(cache_hits_and_retries_do_not_mislead),
        cmocka_unit_test(solid_state_is_flat),
        cmocka_unit_test(slow_but_even_is_flat),
        cmocka_unit_test(jitter_without_an_arm_is_no_rotation),
        cmocka_unit_test(cached_reads_prove_nothing),
        cmocka_unit_test(reads_reach_both_ends_of_any_range_and_stay_inside),
        cmocka_unit_test(a_read_error_is_located_and_the_rest_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
