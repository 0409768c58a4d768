/* The part of a study that writes: the cache, then the level, then the penalty. */
#include "probes/raid/study.h"

#include "core/base/memory.h"
#include "core/base/text.h"

#define INDEPENDENT 0.68
#define TWO_PARITIES_AT_MOST 0.42
#define MIRROR_ROUNDS 4
#define MIRROR_PAIR_GAIN 1.75 /* 2 for a mirror; 1.33 to 1.6 for 2 to 4 striped disks */
#define STRIPE_MAX_BYTES (MEMBERS_MAX * CHUNK_MAX_BYTES)

static void conclude_level(struct study *study, const char *level, uint32_t members,
                           uint32_t data_members)
{
    text_format(study->measured.level, sizeof study->measured.level, "%s", level);
    study->measured.members = members;
    study->measured.data_members = data_members;
    study->why_no_level = study->why_no_members = NULL;
}

static void examine_cache(struct bench *bench, void *context)
{
    struct study *study = context;
    cache_classify(bench, study->read_ns, &study->cache);
    if (study->cache.kind != CACHE_UNKNOWN)
        cache_stream(bench, &study->cache);
}

/* Flash may drain faster than the host can fill; one column of it hardly can. */
static void count_cache_entries(struct bench *bench, void *context)
{
    struct study *study = context;
    struct pattern pattern = pattern_of_small_writes(bench);
    if (study->members.known && study->read_ns < SPINNING_READ_NS)
        pattern.places =
            layout_column_lattice(&study->layout, study->members.slowest, pattern.length);
    cache_count_writes(bench, pattern, &study->cache);
}

/* With no stripes, two disks that share reads and not writes are a mirror. */
static void look_for_mirror(struct bench *bench, void *context)
{
    struct study *study = context;
    const struct lattice everywhere = pattern_of_small_writes(bench).places;
    struct service service;
    double pair_gain = 0;

    /* A few striped disks come close to that, so one measurement is not enough. */
    for (int i = 0; i < MIRROR_ROUNDS; i++) {
        service = service_measure(bench, everywhere);
        pair_gain += service.pair_gain / MIRROR_ROUNDS;
        if (service.depth > 4)
            return;
    }
    if (pair_gain < MIRROR_PAIR_GAIN)
        return;
    if (level_copies(bench, &study->cache, everywhere, &service) != 2 || !bench_live(bench))
        return;
    conclude_level(study, "raid1", 2, 1);
    study->why_no_chunk = NULL;
}

static void look_for_independence(struct bench *bench, void *context)
{
    struct study *study = context;
    const struct layout *layout = &study->layout;
    const struct members *members = &study->members;
    study->independence = level_independence(bench, &study->cache, layout, members);
    if (!(study->independence >= INDEPENDENT))
        return;
    const struct lattice column =
        layout_column_lattice(layout, members->fastest, bench_small_record(bench));
    const uint32_t copies = level_copies(bench, &study->cache, column, &members->service);
    if (!bench_live(bench))
        return;
    study->measured.chunk_bytes = layout->chunk_bytes;
    study->why_no_chunk = NULL;
    study->measured.data_members = layout->columns;
    study->stripe = (struct stripe){layout->chunk_bytes, layout->columns, layout->origin, true};
    if (copies > 0)
        conclude_level(study, copies == 1 ? "raid0" : "raid10", copies * layout->columns,
                       layout->columns);
    else
        study->why_no_level = "It is RAID0 or RAID10: there is no parity, but writes do not show "
                              "whether each column is one drive or a mirrored pair.";
}

/* Starts from the chunk at which a stripe would start if the target were aligned. */
static struct stripe likely_stripe(const struct study *study, uint64_t chunk_bytes, uint32_t width)
{
    struct stripe stripe = {chunk_bytes, width, study->layout.origin % chunk_bytes, false};
    const uint64_t chunk = (raid_start_bytes(study) + stripe.origin) / chunk_bytes;
    stripe.origin += (width - chunk % width) % width * chunk_bytes;
    return stripe;
}

static void try_stripe(struct bench *bench, void *context)
{
    struct study *study = context;
    if (level_find_stripe(bench, &study->cache, study->test, study->layout.columns,
                          &study->candidate))
        study->stripe = study->candidate;
}

static bool test_applies(const struct study *study, enum stripe_test test, uint32_t width)
{
    const struct layout *layout = &study->layout;
    const struct members *members = &study->members;
    if (test == TEST_SLICED)
        return study->cache.kind != CACHE_UNFLUSHABLE;

    /* Narrow arrays load all members alike, and a slow member would pass for the parity. */
    return test == TEST_WHOLE || (width >= 4 && width < layout->columns && layout->parity == 0 &&
                                  layout->missing == 0 && !members->slow[members->slowest]);
}

/* Does nothing once a stripe is found. */
static bool seek_stripe(struct study *study, uint64_t chunk_bytes, uint32_t width,
                        struct error *error)
{
    const uint64_t bytes = width * chunk_bytes;
    for (enum stripe_test test = TEST_SLICED; test <= TEST_SCATTERED; test++) {
        if (study->stripe.data_chunks > 0 || width < 2 || bytes > STRIPE_MAX_BYTES ||
            !test_applies(study, test, width))
            continue;
        const bool whole = test == TEST_WHOLE;
        study->test = test;
        study->candidate = likely_stripe(study, chunk_bytes, width);
        if (!raid_stage(study, "finding the stripe",
                        whole ? stripe_depth(bytes) : SMALL_WRITE_DEPTH,
                        whole ? bytes : small_record_bytes(&study->job), try_stripe, error))
            return false;
    }
    return true;
}

static void conclude_parity(struct study *study)
{
    const struct layout *layout = &study->layout;
    const uint32_t parity =
        layout->parity > 0 ? layout->parity : layout->columns - study->stripe.data_chunks;
    if (layout->parity == 0 && study->stripe.data_chunks == 0)
        return;
    if (parity == 0) {
        study->measured.members = 0;
        study->why_no_members = "The parity is on drives of its own, as in RAID4, which reads "
                                "never reach and so cannot count.";
        study->why_no_level = "The level cannot be told without the number of members.";
        return;
    }
    if (parity == 2 && study->independence > TWO_PARITIES_AT_MOST) {
        study->why_no_level = "A stripe has two chunks of parity, but small writes cost too little "
                              "for RAID6. It may be RAID50.";
    } else {
        conclude_level(study, parity == 1 ? "raid5" : "raid6", layout->columns,
                       layout->columns - parity);
    }
    study->measured.data_members = layout->columns - parity;
    study->measured.chunk_bytes =
        study->stripe.data_chunks > 0 ? study->stripe.chunk_bytes : layout->chunk_bytes;
    study->why_no_chunk = NULL;
}

/* A width that divides another would pass for it: so of 4 columns, 4 is tried before 2. */
static bool try_widths(struct study *study, struct error *error)
{
    const struct layout *layout = &study->layout;
    const uint64_t chunk = layout->chunk_bytes;
    const uint32_t columns = layout->columns;
    if (layout->parity > 0)
        return seek_stripe(study, chunk, columns - layout->parity, error);
    return seek_stripe(study, chunk, columns - 1, error) &&
           (columns != 4 || seek_stripe(study, chunk, columns, error)) &&
           seek_stripe(study, chunk, columns - 2, error) &&
           (!raid_may_be_pairs(study) || seek_stripe(study, chunk / 2, 2, error)) &&
           (columns == 4 || seek_stripe(study, chunk, columns, error));
}

static bool find_level(struct study *study, struct error *error)
{
    const struct layout *layout = &study->layout;
    const uint32_t record_bytes = small_record_bytes(&study->job);
    if (!study->why_no_chunk)
        study->why_no_level = "The level cannot be told without the members.";
    if (layout->outcome == LAYOUT_NO_STRIDE && study->read_ns >= SPINNING_READ_NS &&
        study->parallelism >= 1.7)
        return raid_stage(study, "looking for a mirror", COLUMN_DEPTH_MAX, record_bytes,
                          look_for_mirror, error);
    if (!study->members.known && (layout->outcome != LAYOUT_FOUND || layout->parity == 0))
        return true;

    study->why_no_level = "The level is unclear: writes to one column hold up the others, yet no "
                          "full stripe is faster than a shifted one.";
    const uint64_t depth = 2 * (uint64_t)study->members.service.depth * layout->columns;
    if (layout->parity == 0 && layout->missing == 0 &&
        !raid_stage(study, "looking for parity",
                    (uint32_t)min_u64(max_u64(depth, SMALL_WRITE_DEPTH), SPREAD_DEPTH_MAX),
                    record_bytes, look_for_independence, error))
        return false;
    if (study->independence >= INDEPENDENT)
        return true;
    const bool ok = try_widths(study, error);
    conclude_parity(study);
    return ok;
}

/* Where timing shows no stripe, the declared one is still worth pricing. */
static void fall_back_on_declared(struct study *study)
{
    const struct geometry *declared = &study->declared.geometry;
    const struct stripe stripe = {declared->chunk_bytes, declared->data_members, 0, true};
    const uint64_t bytes = stripe_bytes(&stripe);
    if (study->stripe.origin_known || study->job.route.target->kind != TARGET_DISK ||
        stripe.data_chunks < 2 || bytes == 0 || bytes > STRIPE_MAX_BYTES ||
        stripe.chunk_bytes % small_record_bytes(&study->job) != 0)
        return;
    study->stripe = stripe;
    study->stripe.origin = (bytes - raid_start_bytes(study) % bytes) % bytes;
    study->stripe_is_declared = true;
}

static struct penalty_setup penalty_setup_of(const struct study *study)
{
    return (struct penalty_setup){study->context, &study->job, &study->declared, &study->cache,
                                  study->stripe};
}

static void price_small_writes(struct bench *bench, void *context)
{
    struct study *study = context;
    const struct penalty_setup setup = penalty_setup_of(study);
    for (size_t i = 0; i < study->scaling_count; i++)
        if (study->scaling[i].depth == SMALL_WRITE_DEPTH)
            study->penalty.small_read_iops = measurement_iops(&study->scaling[i]);
    penalty_of_small_writes(bench, &setup, &study->penalty);
}

static void price_stripes(struct bench *bench, void *context)
{
    struct study *study = context;
    const struct penalty_setup setup = penalty_setup_of(study);
    penalty_of_stripes(bench, &setup, &study->penalty);
}

bool raid_writes(struct study *study, struct error *error)
{
    const uint64_t start_ns = clock_now(study->context->clock);
    const uint32_t record_bytes = small_record_bytes(&study->job);
    if (study->scaling_count == 0)
        return true;
    study->wrote = true;
    study->deadline_ns = start_ns + (study->limit_ns ? study->limit_ns : WRITE_LIMIT_NS);
    if (!raid_stage(study, "filling the cache", STREAM_DEPTH, STREAM_RECORD_BYTES, examine_cache,
                    error))
        return false;
    if (study->cache.kind == CACHE_UNFLUSHABLE) {
        study->deadline_ns = start_ns + (study->limit_ns ? study->limit_ns : UNFLUSHABLE_LIMIT_NS);
        if (!raid_stage(study, "filling the cache", SMALL_WRITE_DEPTH, record_bytes,
                        count_cache_entries, error))
            return false;
    }
    const bool ok = find_level(study, error);
    if (study->why_no_level && (!ok || !raid_may_go_on(study)))
        study->why_no_level = STUDY_CUT_SHORT;
    fall_back_on_declared(study);
    return ok &&
           raid_stage(study, "timing small writes", SMALL_WRITE_DEPTH, record_bytes,
                      price_small_writes, error) &&
           (!study->stripe.origin_known ||
            raid_stage(study, "timing stripes", penalty_depth(&study->stripe),
                       penalty_record_bytes(&study->stripe), price_stripes, error));
}
