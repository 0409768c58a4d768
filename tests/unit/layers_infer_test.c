/* Inference on made-up stacks whose costs are known. */
#include "core/base/memory.h"
#include "core/base/random.h"
#include "probes/layers/infer.h"

#include "tests/sim/noise.h"
#include "tests/unit/unit.h"

#define US 1e3
#define MS 1e6

struct model {
    double filesystem_ns, volume_ns, block_ns, ping_ns, link_ns, media_ns;
    bool drive_caches, no_passthrough, file_cached;
    uint32_t stall_every; /* request through the block layer */
    double stall_ns, noise_ns;
    struct limit limit;
    double nominal_link_ns, processor_ns;
    bool link_suspect;
    size_t pairs, mismatches;

    struct random random;
    uint32_t since_stall;
};

static double noisy(struct model *model, double ns)
{
    return ns * (1 + 0.03 * random_normal(&model->random)) +
           model->noise_ns * fabs(random_normal(&model->random));
}

static double read_ns(struct model *model, enum level level, bool again)
{
    if (level == LEVEL_FILE && model->file_cached)
        return noisy(model, 2 * US);
    double ns = model->ping_ns + model->link_ns;
    ns += again && model->drive_caches ? 0 : model->media_ns;
    ns += level <= LEVEL_DISK ? model->block_ns : 0;
    ns += level <= LEVEL_VOLUME ? model->volume_ns : 0;
    ns += level == LEVEL_FILE ? model->filesystem_ns : 0;
    if (level <= LEVEL_DISK && ++model->since_stall == model->stall_every) {
        model->since_stall = 0;
        ns += model->stall_ns;
    }
    return noisy(model, ns);
}

static void read_pair(struct model *model, struct paired_evidence *evidence)
{
    static const enum level levels[] = {LEVEL_FILE, LEVEL_VOLUME, LEVEL_DISK, LEVEL_RAW};
    bool done[LEVEL_COUNT] = {0};
    for (int left = COUNT_OF(levels); left > 0;) {
        const enum level level = levels[random_below(&model->random, COUNT_OF(levels))];
        if (!done[level] && evidence->has[level])
            samples_add(&evidence->paired[level], read_ns(model, level, true));
        left -= !done[level];
        done[level] = true;
    }
}

static struct counted_rounds count_reads(const struct model *model, bool cached)
{
    struct counted_rounds counts = {.count = ROUNDS};
    const double device_ns = model->ping_ns + model->link_ns + model->media_ns;
    const double whole_ns = device_ns + model->block_ns + model->volume_ns +
                            (model->stall_every ? model->stall_ns / model->stall_every : 0);
    const struct device_counters seen = {true, .read_ios = 100, cached ? 0 : 409600,
                                         (uint64_t)(100 * device_ns)};
    for (size_t i = 0; i < ROUNDS; i++)
        counts.rounds[i] =
            (struct round_counts){100, 409600, (uint64_t)(100 * whole_ns), seen, .bottom = seen};
    return counts;
}

static struct breakdown infer_model(struct model model, uint64_t seed)
{
    struct samples top = {0}, bottom = {0};
    const struct counted_rounds file = count_reads(&model, model.file_cached);
    const struct counted_rounds disk = count_reads(&model, false);
    struct paired_evidence evidence = {
        .has = {true, model.volume_ns > 0, [LEVEL_DISK] = true, !model.no_passthrough},
        .mismatches = model.mismatches,
        &top,
        &bottom,
        &file,
        .bottom = {&disk, .limit = model.limit},
        .processor_ns = model.processor_ns,
        .link_ns = model.nominal_link_ns,
        .link_suspect = model.link_suspect,
        .sustained = model.limit.floor_ns > 0 ? &disk : NULL};
    const size_t count = model.pairs ? model.pairs : 200;
    model.random.state = seed;
    for (size_t i = 0; i < count; i++)
        samples_add(&top, read_ns(&model, LEVEL_FILE, false));
    for (size_t i = 0; i < count; i++)
        samples_add(&bottom, read_ns(&model, model.no_passthrough ? LEVEL_DISK : LEVEL_RAW, false));
    for (size_t i = 0; i < count; i++)
        read_pair(&model, &evidence);
    for (size_t i = 0; i < count && !model.no_passthrough; i++) {
        samples_add(&evidence.ping, noisy(&model, model.ping_ns));
        samples_add(&evidence.first_read, read_ns(&model, LEVEL_RAW, false) - model.link_ns);
        samples_add(&evidence.second_read, read_ns(&model, LEVEL_RAW, true) - model.link_ns);
    }
    const struct breakdown breakdown = infer_paired(&evidence);
    struct samples *const all[] = {&top, &bottom, &evidence.ping, &evidence.first_read,
                                   &evidence.second_read};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        samples_free(all[i]);
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        samples_free(&evidence.paired[level]);
    return breakdown;
}

static const struct model healthy = {
    .filesystem_ns = 2 * US, 1 * US, 4 * US, 20 * US, 5 * US, 70 * US};

static void assert_blames(struct model model, enum layer layer, double expected_ns)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        const struct breakdown breakdown = infer_model(model, seed);
        assert_int_equal(breakdown.verdict, layer);
        assert_near(breakdown.cost_ns[layer].value, expected_ns, 0.15);
    }
}

TEST(a_delay_is_found_in_the_layer_that_has_it)
{
    struct model model;
    double *const plants[] = {[LAYER_FILESYSTEM] = &model.filesystem_ns,
                              [LAYER_VOLUME] = &model.volume_ns,
                              [LAYER_BLOCK] = &model.block_ns,
                              [LAYER_CONTROLLER] = &model.ping_ns,
                              [LAYER_MEDIA] = &model.media_ns};
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        for (int fifths = 1; plants[layer] && fifths <= 25; fifths *= 25) {
            model = healthy;
            *plants[layer] = fifths * MS / 5;
            assert_blames(model, layer, *plants[layer]);
        }
}

TEST(a_drive_cache_hides_no_seek_and_shows_the_link)
{
    struct model model = healthy;
    model.drive_caches = true;
    model.media_ns = 8 * MS;
    assert_blames(model, LAYER_MEDIA, 8 * MS);
    model.link_ns = 30 * MS;
    assert_blames(model, LAYER_CONTROLLER, 30 * MS);
}

TEST(time_that_grows_with_the_size_is_the_medias_only_if_the_link_is_cleared)
{
    static const struct {
        double nominal_ms, processor_ms;
        bool suspect;
        enum layer verdict;
        bool with_link;
    } cases[] = {
        {0, 0, false, LAYER_MEDIA, true},       {2, 0, false, LAYER_MEDIA, false},
        {2, 0, true, LAYER_MEDIA, true},        {6, 0, false, LAYER_MEDIA, true},
        {9, 0, false, LAYER_CONTROLLER, false}, {20, 0, false, LAYER_MEDIA, true},
        {2, 9, false, LAYER_CONTROLLER, false},
    };
    struct model model = healthy;
    model.link_ns = 10 * MS;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        model.nominal_link_ns = cases[i].nominal_ms * MS;
        model.processor_ns = cases[i].processor_ms * MS;
        model.link_suspect = cases[i].suspect;
        const struct breakdown breakdown = infer_model(model, i);
        assert_int_equal(breakdown.verdict, cases[i].verdict);
        assert_int_equal(breakdown.with_link, cases[i].with_link);
    }
    model = healthy;
    model.media_ns = 8 * MS;
    model.link_suspect = true;
    assert_false(infer_model(model, 1).with_link); /* a seek is no link's doing */
}

TEST(rare_long_stalls_are_the_block_layers_though_the_median_misses_them)
{
    struct model model = healthy;
    model.stall_ns = 100 * MS;
    for (model.stall_every = 9; model.stall_every <= 30; model.stall_every += 7)
        assert_blames(model, LAYER_BLOCK, model.stall_ns / model.stall_every);
}

TEST(without_passthrough_counters_place_a_known_throttle)
{
    struct model model = healthy;
    model.no_passthrough = true;
    model.stall_ns = 100 * MS;
    model.stall_every = 20;
    assert_blames(model, LAYER_DEVICE, 5 * MS);
    model.limit.floor_ns = 5 * MS;
    assert_blames(model, LAYER_BLOCK, 5 * MS);
}

TEST(a_throttle_on_a_volume_is_still_the_block_layers)
{
    struct model model = healthy;
    model.volume_ns = 5 * MS;
    model.limit = (struct limit){5 * MS, true};
    assert_blames(model, LAYER_BLOCK, 5 * MS);
    model.limit.floor_ns = 1 * MS;
    assert_blames(model, LAYER_VOLUME, 5 * MS);
}

TEST(intervals_cover_the_truth_and_noise_is_never_blamed)
{
    struct model model = healthy;
    model.media_ns = 5 * MS;
    model.noise_ns = 2 * MS;
    model.pairs = 60;
    int covered = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        const struct breakdown breakdown = infer_model(model, seed);
        const struct interval cost = breakdown.cost_ns[LAYER_FILESYSTEM];
        covered += cost.low <= model.filesystem_ns && model.filesystem_ns <= cost.high;
        assert_true(breakdown.verdict >= LAYER_DEVICE);
    }
    assert_in_range(covered, 275, 297);
}

static void assert_inconclusive(struct breakdown breakdown, enum obstacle obstacle)
{
    assert_int_equal(breakdown.verdict, LAYER_NONE);
    assert_int_equal(breakdown.obstacle, obstacle);
}

TEST(what_cannot_be_told_is_inconclusive)
{
    struct model model = healthy;
    model.volume_ns = model.filesystem_ns = 1 * MS;
    model.noise_ns = 0.5 * MS;
    assert_inconclusive(infer_model(model, 1), OBSTACLE_CLOSE);
    model = healthy;
    model.file_cached = true;
    assert_inconclusive(infer_model(model, 1), OBSTACLE_CACHED);
    model = healthy;
    model.pairs = 5;
    assert_inconclusive(infer_model(model, 1), OBSTACLE_TOO_FEW);
    model = healthy;
    model.mismatches = 50;
    assert_inconclusive(infer_model(model, 1), OBSTACLE_CHANGING);
    model = healthy;
    model.stall_every = 700;
    model.stall_ns = 1000 * MS;
    for (uint64_t seed = 0; seed < 20; seed++)
        assert_true(infer_model(model, seed).verdict >= LAYER_BLOCK);
}

TEST(media_and_controller_too_close_to_part_are_the_device)
{
    struct model model = healthy;
    model.ping_ns = model.media_ns = 1 * MS;
    model.link_ns = 0;
    assert_int_equal(infer_model(model, 2).verdict, LAYER_DEVICE);
}

/* Rounds of 100 overwrites, each causing `writes` device writes of 2 ms. */
static struct counted_evidence counted(struct counted_rounds *counts, double operation_ns,
                                       uint64_t writes, double volume_ns)
{
    const uint64_t ios = 100 * writes;
    struct round_counts round = {.operations = 100, 409600, (uint64_t)(100 * operation_ns)};
    round.bottom = (struct device_counters){true, .write_ios = ios, ios * 4096, ios * 2000000};
    round.top = round.bottom;
    round.top.write_ns += ios * (uint64_t)volume_ns;
    round.at[LEVEL_VOLUME].all = round.top;
    round.at[LEVEL_DISK].all = round.bottom;
    for (counts->count = 0; counts->count < ROUNDS; counts->count++)
        counts->rounds[counts->count] = round;
    return (struct counted_evidence){counts, .writing = true, .volume_levels = volume_ns > 0};
}

static void assert_counted(struct counted_evidence evidence, enum layer layer, double expected_ns)
{
    const struct breakdown breakdown = infer_counted(&evidence);
    assert_int_equal(breakdown.verdict, layer);
    assert_near(breakdown.cost_ns[layer].value, expected_ns, 0.001);
}

TEST(writes_that_were_not_asked_for_are_the_filesystems_cost)
{
    struct counted_rounds counts;
    assert_counted(counted(&counts, 2.1 * MS, 1, 0), LAYER_DEVICE, 2 * MS);
    assert_counted(counted(&counts, 8.1 * MS, 4, 0), LAYER_FILESYSTEM, 6.1 * MS);
    assert_counted(counted(&counts, 12.1 * MS, 1, 10 * MS), LAYER_VOLUME, 10 * MS);
    struct counted_evidence created = counted(&counts, 56.1 * MS, 3, 0);
    created.flushing = true;
    for (struct round_counts *round = counts.rounds; round < counts.rounds + ROUNDS; round++) {
        round->bottom.flushes = 100;
        round->bottom.flush_ns = UINT64_C(100) * 50000000;
        round->bottom.write_ns += round->bottom.flush_ns;
        round->at[LEVEL_DISK].all = round->top = round->bottom;
    }
    assert_counted(created, LAYER_DEVICE, 52 * MS);
    struct counted_evidence throttled = counted(&counts, 10 * MS, 1, 0);
    throttled.limit.floor_ns = 10 * MS;
    assert_counted(throttled, LAYER_BLOCK, 8 * MS);
}

TEST(a_write_pays_the_controller_too)
{
    struct counted_rounds counts;
    struct counted_evidence evidence = counted(&counts, 2.1 * MS, 1, 0);
    double pings_ns[ROUNDS];
    evidence.pings = &(struct samples){ROUNDS, ROUNDS, pings_ns};
    for (size_t i = 0; i < ROUNDS; i++)
        pings_ns[i] = 1.9 * MS;
    assert_counted(evidence, LAYER_CONTROLLER, 1.9 * MS);
    for (size_t i = 0; i < ROUNDS; i++)
        pings_ns[i] = 0.1 * MS;
    assert_counted(evidence, LAYER_MEDIA, 1.9 * MS);
}

TEST(the_pieces_of_a_large_write_are_the_disks_unless_the_array_wastes_them)
{
    struct counted_rounds counts;
    struct counted_evidence evidence = counted(&counts, 8.1 * MS, 4, 1);
    for (struct round_counts *round = counts.rounds; round < counts.rounds + ROUNDS; round++) {
        round->bottom.busy_ns = round->bottom.write_ns;
        round->at[LEVEL_VOLUME].busiest = round->at[LEVEL_DISK].busiest = round->bottom;
    }
    evidence.large = true;
    assert_counted(evidence, LAYER_DEVICE, 8 * MS);
    evidence.wasteful = LEVEL_VOLUME;
    evidence.member_requests = 1;
    assert_counted(evidence, LAYER_VOLUME, 6 * MS);
}

/* Rounds of 1 MiB, read in records of so many KiB, which reach the disk in requests of so many. */
static struct counted_rounds mebibytes(uint64_t record_kib, uint64_t request_kib, double ms)
{
    const uint64_t ns = (uint64_t)(ms * MS);
    const struct device_counters seen = {true, .read_ios = 1024 / request_kib, 1 << 20, ns};
    struct counted_rounds counts = {ROUNDS};
    for (size_t i = 0; i < ROUNDS; i++)
        counts.rounds[i] = (struct round_counts){1024 / record_kib,         1 << 20, ns, seen, seen,
                                                 .at[LEVEL_DISK].all = seen};
    return counts;
}

TEST(buffered_reads_that_are_slower_than_direct_ones_blame_read_ahead_or_the_page_cache)
{
    static const struct {
        uint64_t request_kib;
        double ms, cost_ms;
        enum layer verdict;
    } cases[] = {{4, 256, 248, LAYER_BLOCK},
                 {128, 24, 16, LAYER_FILESYSTEM},
                 {128, 6, 6, LAYER_DEVICE},
                 {16, 9, 8, LAYER_DEVICE}};
    const struct counted_rounds direct = mebibytes(128, 128, 8);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct counted_rounds buffered = mebibytes(16, cases[i].request_kib, cases[i].ms);
        const struct breakdown breakdown =
            infer_buffered(&buffered, &(struct counted_evidence){&direct});
        assert_int_equal(breakdown.verdict, cases[i].verdict);
        assert_near(breakdown.cost_ns[breakdown.verdict].value, cases[i].cost_ms * MS / 64, 0.001);
    }
}

/* 16 writes at once, of which a disk of 2 ms works on `served`. The rest wait above it. */
static struct breakdown infer_sixteen_writes(double served, uint32_t limit)
{
    struct counted_rounds counts, single;
    counted(&single, 2 * MS, 1, 0);
    const struct counted_evidence evidence = counted(&counts, 32 * MS / served, 1, 0);
    for (size_t i = 0; i < ROUNDS; i++)
        counts.rounds[i].at[LEVEL_DISK].busiest = counts.rounds[i].bottom;
    const struct queued_evidence queue = {16, ROUNDS, .levels[LEVEL_DISK].limit.requests = limit};
    return infer_queued_writes(&queue, &evidence, &single, (uint64_t)(ROUNDS * 200 * MS / served));
}

TEST(queued_writes_blame_a_limit_only_if_the_disk_reaches_it)
{
    assert_int_equal(infer_sixteen_writes(16, 64).verdict, LAYER_DEVICE);
    assert_int_equal(infer_sixteen_writes(4, 4).verdict, LAYER_BLOCK);
    assert_near(infer_sixteen_writes(4, 4).cost_ns[LAYER_BLOCK].value, 6 * MS, 0.001);
    assert_int_equal(infer_sixteen_writes(1, 4).verdict, LAYER_FILESYSTEM);
}

/* 32 writes at once were asked for, on a disk of 2 ms. Each took `ms`, with `in_flight` on average.
 */
static struct breakdown infer_writes(double ms, double in_flight, double floor_ms, bool busy)
{
    struct counted_rounds counts, single;
    counted(&single, 2 * MS, 1, 0);
    struct counted_evidence evidence = counted(&counts, ms * MS, 1, 0);
    evidence.limit.floor_ns = floor_ms * MS;
    struct queued_evidence queue = {32, ROUNDS};
    struct queued_level *file = &queue.levels[LEVEL_FILE];
    file->single_ns = 2 * MS;
    file->processor_rounds = busy ? ROUNDS : 0;
    for (size_t i = 0; i < ROUNDS; i++)
        file->queued_ns[i] = 32 * ms * MS / in_flight;
    return infer_queued_writes(&queue, &evidence, &single,
                               (uint64_t)(ROUNDS * 100 * ms * MS / in_flight));
}

TEST(queued_writes_wait_for_a_throttle_or_the_processor_only_if_that_sets_their_rate)
{
    assert_int_equal(infer_writes(640, 32, 20, false).verdict, LAYER_BLOCK);
    assert_int_equal(infer_writes(340, 17, 20, false).verdict, LAYER_BLOCK);
    assert_int_equal(infer_writes(340, 17, 2, false).verdict, LAYER_FILESYSTEM);
    assert_int_equal(infer_writes(2.2, 32, 0, true).verdict, LAYER_DEVICE);
    assert_int_equal(infer_writes(8, 32, 0, true).obstacle, OBSTACLE_PROCESSOR);
}

/* Rounds of 100 reads from a file, which take so many ms at it, at three volumes and at the disk.
 */
static struct counted_evidence stacked(struct counted_rounds *counts, const double ms[5])
{
    struct round_counts round = {.operations = 100, 409600, (uint64_t)(100 * MS * ms[0])};
    for (enum level level = LEVEL_VOLUME; level <= LEVEL_DISK; level = level_below(level, 3)) {
        const double ns = 100 * MS * ms[min_u64(level, 4)];
        round.at[level].all =
            (struct device_counters){ns >= 0, .read_ios = 100, 409600, (uint64_t)fabs(ns)};
    }
    round.top = round.at[LEVEL_VOLUME].all;
    round.bottom = round.at[LEVEL_DISK].all;
    for (counts->count = 0; counts->count < ROUNDS; counts->count++)
        counts->rounds[counts->count] = round;
    return (struct counted_evidence){counts, .volume_levels = 3};
}

TEST(counters_tell_each_level_of_a_stack_apart)
{
    struct counted_rounds counts;
    assert_counted(stacked(&counts, (double[]){11, 11, 1, 1, 1}), LAYER_VOLUME, 10 * MS);
    assert_counted(stacked(&counts, (double[]){11, 11, 11, 1, 1}), LAYER_VOLUME + 1, 10 * MS);
    assert_counted(stacked(&counts, (double[]){11, 11, 11, 11, 1}), LAYER_VOLUME + 2, 10 * MS);
    /* A volume that counts in ticks may see no time at all pass. */
    assert_counted(stacked(&counts, (double[]){3, 3, 0, 0, 2.5}), LAYER_DEVICE, 2.5 * MS);
}

TEST(what_was_not_split_is_never_the_device)
{
    struct counted_rounds counts;
    const struct counted_evidence evidence = stacked(&counts, (double[]){11, 11, 11, -1, 10});
    const struct breakdown breakdown = infer_counted(&evidence);
    assert_int_equal(breakdown.verdict, LAYER_VOLUME + 1);
    assert_true(breakdown.unsplit && !breakdown.has[LAYER_DEVICE]);
}

TEST(waiting_behind_a_rebuild_is_the_arrays_cost)
{
    struct counted_rounds counts;
    struct counted_evidence evidence = stacked(&counts, (double[]){20, 20, 20, 20, 20});
    evidence.syncing = LEVEL_VOLUME + 1;
    evidence.quickest_ns = 2 * MS;
    assert_counted(evidence, LAYER_VOLUME + 1, 18 * MS);
    evidence.quickest_ns = 19 * MS;
    assert_counted(evidence, LAYER_DEVICE, 19 * MS);
}

TEST(a_write_waits_for_the_slowest_mirror_and_for_the_read_before_it)
{
    struct counted_rounds counts;
    struct counted_evidence evidence = counted(&counts, 20.1 * MS, 1, 18 * MS);
    for (size_t i = 0; i < ROUNDS; i++)
        counts.rounds[i].at[LEVEL_DISK].busiest = counts.rounds[i].top;
    assert_counted(evidence, LAYER_DEVICE, 20 * MS);
    evidence = counted(&counts, 4.3 * MS, 1, 2.2 * MS);
    for (size_t i = 0; i < ROUNDS; i++) {
        counts.rounds[i].at[LEVEL_DISK].all.read_ios = 200;
        counts.rounds[i].at[LEVEL_DISK].all.read_ns = 200 * 2000000;
    }
    assert_counted(evidence, LAYER_DEVICE, 4 * MS);
}

TEST(counters_are_not_trusted_when_cached_busy_or_absent)
{
    struct counted_rounds counts;
    struct counted_evidence evidence = counted(&counts, 50 * US, 0, 0);
    counts.rounds[3].top.write_bytes = 100 * 409600; /* one burst of write-back */
    assert_inconclusive(infer_counted(&evidence), OBSTACLE_CACHED);
    evidence = counted(&counts, 2.1 * MS, 1, 0);
    evidence.buffered = true;
    assert_inconclusive(infer_counted(&evidence), OBSTACLE_CACHED);
    evidence.buffered = false;
    evidence.background_ios_per_s = 400;
    assert_inconclusive(infer_counted(&evidence), OBSTACLE_BUSY);
    for (size_t i = 0; i < ROUNDS; i++)
        counts.rounds[i].top.known = false;
    assert_inconclusive(infer_counted(&evidence), OBSTACLE_NO_DEVICE);
}

/* A file on a volume on a 10 ms disk, each of which works on so many of 32 requests at once. */
static struct queued_evidence queued(double file, double volume, double disk)
{
    const double at_once[] = {file, volume, [LEVEL_DISK] = disk};
    struct queued_evidence evidence = {.depth = 32, .rounds = ROUNDS};
    struct random random = {7};
    for (enum level level = 0; level <= LEVEL_DISK; level = level_below(level, 1)) {
        evidence.levels[level] = (struct queued_level){true, 10 * MS, .device_depth = 32};
        for (size_t i = 0; i < ROUNDS; i++)
            evidence.levels[level].queued_ns[i] =
                320 * MS / at_once[level] * (1 + 0.03 * random_normal(&random));
    }
    return evidence;
}

static void assert_queued(struct queued_evidence evidence, enum layer layer, double expected_ns)
{
    const struct breakdown breakdown = infer_queued(&evidence);
    assert_int_equal(breakdown.verdict, layer);
    assert_near(breakdown.cost_ns[layer].value, expected_ns, 0.15);
}

TEST(the_verdict_of_queued_reads_is_where_scaling_stops)
{
    assert_queued(queued(32, 32, 32), LAYER_DEVICE, 10 * MS);
    assert_queued(queued(1, 32, 32), LAYER_FILESYSTEM, 310 * MS);
    assert_queued(queued(2, 2, 32), LAYER_VOLUME, 150 * MS);
    assert_queued(queued(1, 1, 1), LAYER_DEVICE, 320 * MS);

    struct queued_evidence evidence = queued(1, 32, 32);
    evidence.levels[LEVEL_FILE].processor_rounds = ROUNDS;
    assert_inconclusive(infer_queued(&evidence), OBSTACLE_PROCESSOR);
}

static struct queued_evidence pinged(struct queued_evidence evidence, double ping_ns)
{
    evidence.ping_ns = ping_ns;
    return evidence;
}

TEST(queued_reads_pay_the_controller_and_wait_for_it_only_if_the_media_cannot_be_why)
{
    assert_queued(pinged(queued(32, 32, 32), 9 * MS), LAYER_CONTROLLER, 9 * MS);
    assert_queued(pinged(queued(1, 1, 1), 9 * MS), LAYER_CONTROLLER, 288 * MS);
    assert_queued(pinged(queued(1, 1, 1), 0.1 * MS), LAYER_MEDIA, 320 * MS);
    assert_queued(pinged(queued(4, 4, 4), 6 * MS), LAYER_MEDIA, 74 * MS);
}

TEST(a_wait_above_the_disks_is_not_the_filesystems_under_a_throttle_of_unknown_rate)
{
    struct counted_rounds counts;
    struct counted_evidence evidence = counted(&counts, 20 * MS, 1, 0);
    assert_counted(evidence, LAYER_FILESYSTEM, 18 * MS);
    evidence.limit.elastic = true;
    assert_inconclusive(infer_counted(&evidence), OBSTACLE_ELASTIC);
    evidence = counted(&counts, 10 * MS, 5, 0); /* a journal's writes show at the disks */
    evidence.limit.elastic = true;
    assert_counted(evidence, LAYER_FILESYSTEM, 8 * MS);
}

TEST(a_queue_limit_is_blamed_only_if_the_disk_reaches_it)
{
    struct queued_evidence evidence = queued(4, 4, 4);
    evidence.levels[LEVEL_DISK].limit.requests = 4;
    assert_queued(evidence, LAYER_BLOCK, 70 * MS);
    evidence.levels[LEVEL_DISK].limit.of_driver = true;
    assert_queued(evidence, LAYER_CONTROLLER, 70 * MS);
    evidence = queued(1, 1, 1);
    evidence.levels[LEVEL_DISK].limit.requests = 4;
    assert_queued(evidence, LAYER_DEVICE, 320 * MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_delay_is_found_in_the_layer_that_has_it),
        cmocka_unit_test(a_drive_cache_hides_no_seek_and_shows_the_link),
        cmocka_unit_test(time_that_grows_with_the_size_is_the_medias_only_if_the_link_is_cleared),
        cmocka_unit_test(a_write_pays_the_controller_too),
        cmocka_unit_test(the_pieces_of_a_large_write_are_the_disks_unless_the_array_wastes_them),
        cmocka_unit_test(
            buffered_reads_that_are_slower_than_direct_ones_blame_read_ahead_or_the_page_cache),
        cmocka_unit_test(queued_writes_blame_a_limit_only_if_the_disk_reaches_it),
        cmocka_unit_test(
            queued_writes_wait_for_a_throttle_or_the_processor_only_if_that_sets_their_rate),
        cmocka_unit_test(rare_long_stalls_are_the_block_layers_though_the_median_misses_them),
        cmocka_unit_test(without_passthrough_counters_place_a_known_throttle),
        cmocka_unit_test(a_throttle_on_a_volume_is_still_the_block_layers),
        cmocka_unit_test(intervals_cover_the_truth_and_noise_is_never_blamed),
        cmocka_unit_test(what_cannot_be_told_is_inconclusive),
        cmocka_unit_test(media_and_controller_too_close_to_part_are_the_device),
        cmocka_unit_test(writes_that_were_not_asked_for_are_the_filesystems_cost),
        cmocka_unit_test(counters_tell_each_level_of_a_stack_apart),
        cmocka_unit_test(what_was_not_split_is_never_the_device),
        cmocka_unit_test(waiting_behind_a_rebuild_is_the_arrays_cost),
        cmocka_unit_test(a_write_waits_for_the_slowest_mirror_and_for_the_read_before_it),
        cmocka_unit_test(counters_are_not_trusted_when_cached_busy_or_absent),
        cmocka_unit_test(the_verdict_of_queued_reads_is_where_scaling_stops),
        cmocka_unit_test(
            queued_reads_pay_the_controller_and_wait_for_it_only_if_the_media_cannot_be_why),
        cmocka_unit_test(
            a_wait_above_the_disks_is_not_the_filesystems_under_a_throttle_of_unknown_rate),
        cmocka_unit_test(a_queue_limit_is_blamed_only_if_the_disk_reaches_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
