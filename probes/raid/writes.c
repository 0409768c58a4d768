/* The part of `strata raid` that writes: the cache, then the level, then the penalty. */
#include "probes/raid/state.h"

#include "core/base/memory.h"
#include "core/base/text.h"

#define INDEPENDENT 0.68
#define TWO_PARITIES_AT_MOST 0.42
#define MIRROR_ROUNDS 4
#define MIRROR_PAIR_GAIN 1.75 /* 2 for a mirror; 1.33 to 1.6 for 2 to 4 striped disks */
#define STRIPE_MAX_BYTES (MEMBERS_MAX * CHUNK_MAX_BYTES)

static void conclude_level(struct raid_state *raid, const char *level, uint32_t members,
                           uint32_t data_members)
{
    text_format(raid->measured.level, sizeof raid->measured.level, "%s", level);
    raid->measured.members = members;
    raid->measured.data_members = data_members;
    raid->why_no_level = raid->why_no_members = NULL;
}

static void time_disks(struct open_queues *queues, void *context)
{
    struct raid_state *raid = context;
    raid->disk_writes = lag_of_disks(queues, &raid->disks, OP_WRITE, raid->read_ns);
}

static void time_columns(struct open_queues *queues, void *context)
{
    struct raid_state *raid = context;
    raid->column_writes = lag_of_columns(queues, &raid->cache, &raid->layout);
}

/* Writes to a degraded array differ from column to column, and a cache hides them all. */
static bool columns_can_be_timed(const struct raid_state *raid)
{
    return raid->members.known && raid->layout.missing == 0 &&
           (raid->cache.kind == CACHE_NONE || raid->cache.kind == CACHE_FLUSHED);
}

static void examine_cache(struct open_queues *queues, void *context)
{
    struct raid_state *raid = context;
    cache_classify(queues, raid->read_ns, &raid->cache);
    if (raid->cache.kind != CACHE_UNKNOWN)
        cache_stream(queues, &raid->cache);
}

/* Flash may drain faster than the host can fill; one column of it hardly can. */
static void count_cache_entries(struct open_queues *queues, void *context)
{
    struct raid_state *raid = context;
    struct batch_shape pattern = pattern_of_small_writes(queues);
    if (raid->members.known && raid->read_ns < SPINNING_READ_NS)
        pattern.offsets = layout_column_grid(&raid->layout, raid->members.slowest, pattern.length);
    cache_count_writes(queues, pattern, &raid->cache);
}

/* With no stripes, two disks that share reads and not writes are a mirror. */
static void look_for_mirror(struct open_queues *queues, void *context)
{
    struct raid_state *raid = context;
    const struct grid everywhere = pattern_of_small_writes(queues).offsets;
    struct service service;
    double pair_gain = 0;

    /* A few striped disks come close to that, so one measurement is not enough. */
    for (int i = 0; i < MIRROR_ROUNDS; i++) {
        service = service_measure(queues, everywhere);
        pair_gain += service.pair_gain / MIRROR_ROUNDS;
        if (service.depth > 4)
            return;
    }
    if (pair_gain < MIRROR_PAIR_GAIN)
        return;
    if (level_copies(queues, &raid->cache, everywhere, &service) != 2 || !queues_live(queues))
        return;
    conclude_level(raid, "raid1", 2, 1);
    raid->why_no_chunk = NULL;
}

static void look_for_independence(struct open_queues *queues, void *context)
{
    struct raid_state *raid = context;
    const struct array_layout *layout = &raid->layout;
    const struct members *members = &raid->members;
    raid->independence = level_independence(queues, &raid->cache, layout, members);
    if (!(raid->independence >= INDEPENDENT))
        return;
    const struct grid column =
        layout_column_grid(layout, members->fastest, queues_small_record(queues));
    const uint32_t copies = level_copies(queues, &raid->cache, column, &members->service);
    if (!queues_live(queues))
        return;
    raid->measured.chunk_bytes = layout->chunk_bytes;
    raid->why_no_chunk = NULL;
    raid->measured.data_members = layout->columns;
    raid->stripe = (struct stripe){layout->chunk_bytes, layout->columns, layout->origin, true};
    if (copies > 0)
        conclude_level(raid, copies == 1 ? "raid0" : "raid10", copies * layout->columns,
                       layout->columns);
    else
        raid->why_no_level = "It is RAID0 or RAID10: there is no parity, but writes do not show "
                             "whether each column is one drive or a mirrored pair.";
}

/* Starts from the chunk at which a stripe would start if the target were aligned. */
static struct stripe likely_stripe(const struct raid_state *raid, uint64_t chunk_bytes,
                                   uint32_t width)
{
    struct stripe stripe = {chunk_bytes, width, raid->layout.origin % chunk_bytes, false};
    const uint64_t chunk = (raid_start_bytes(raid) + stripe.origin) / chunk_bytes;
    stripe.origin += (width - chunk % width) % width * chunk_bytes;
    return stripe;
}

static void try_stripe(struct open_queues *queues, void *context)
{
    struct raid_state *raid = context;
    if (level_find_stripe(queues, &raid->cache, raid->test, raid->layout.columns, &raid->candidate))
        raid->stripe = raid->candidate;
}

static bool test_applies(const struct raid_state *raid, enum stripe_test test, uint32_t width)
{
    const struct array_layout *layout = &raid->layout;
    const struct members *members = &raid->members;
    if (test == TEST_SLICED)
        return raid->cache.kind != CACHE_UNFLUSHABLE;

    /* Narrow arrays load all members alike, and a slow member would pass for the parity. */
    return test == TEST_WHOLE || (width >= 4 && width < layout->columns && layout->parity == 0 &&
                                  layout->missing == 0 && !members->slow[members->slowest]);
}

/* Does nothing once a stripe is found. */
static bool seek_stripe(struct raid_state *raid, uint64_t chunk_bytes, uint32_t width,
                        struct error *error)
{
    const uint64_t bytes = width * chunk_bytes;
    for (enum stripe_test test = TEST_SLICED; test <= TEST_SCATTERED; test++) {
        if (raid->stripe.data_chunks > 0 || width < 2 || bytes > STRIPE_MAX_BYTES ||
            !test_applies(raid, test, width))
            continue;
        const bool whole = test == TEST_WHOLE;
        raid->test = test;
        raid->candidate = likely_stripe(raid, chunk_bytes, width);
        if (!raid_stage(raid, "finding the stripe", whole ? stripe_depth(bytes) : SMALL_WRITE_DEPTH,
                        whole ? bytes : small_record_bytes(&raid->job), try_stripe, error))
            return false;
    }
    return true;
}

static void conclude_parity(struct raid_state *raid)
{
    const struct array_layout *layout = &raid->layout;
    const uint32_t parity =
        layout->parity > 0 ? layout->parity : layout->columns - raid->stripe.data_chunks;
    if (layout->parity == 0 && raid->stripe.data_chunks == 0)
        return;
    if (parity == 0) {
        raid->measured.members = 0;
        raid->why_no_members = "The parity is on drives of its own, as in RAID4, which reads "
                               "never reach and so cannot count.";
        raid->why_no_level = "The level cannot be told without the number of members.";
        return;
    }
    if (parity == 2 && raid->independence > TWO_PARITIES_AT_MOST) {
        raid->why_no_level = "A stripe has two chunks of parity, but small writes cost too little "
                             "for RAID6. It may be RAID50.";
    } else {
        conclude_level(raid, parity == 1 ? "raid5" : "raid6", layout->columns,
                       layout->columns - parity);
    }
    raid->measured.data_members = layout->columns - parity;
    raid->measured.chunk_bytes =
        raid->stripe.data_chunks > 0 ? raid->stripe.chunk_bytes : layout->chunk_bytes;
    raid->why_no_chunk = NULL;
}

/* A width that divides another would pass for it: so of 4 columns, 4 is tried before 2. */
static bool try_widths(struct raid_state *raid, struct error *error)
{
    const struct array_layout *layout = &raid->layout;
    const uint64_t chunk = layout->chunk_bytes;
    const uint32_t columns = layout->columns;
    if (layout->parity > 0)
        return seek_stripe(raid, chunk, columns - layout->parity, error);
    return seek_stripe(raid, chunk, columns - 1, error) &&
           (columns != 4 || seek_stripe(raid, chunk, columns, error)) &&
           seek_stripe(raid, chunk, columns - 2, error) &&
           (!raid_may_be_pairs(raid) || seek_stripe(raid, chunk / 2, 2, error)) &&
           (columns == 4 || seek_stripe(raid, chunk, columns, error));
}

static bool find_level(struct raid_state *raid, struct error *error)
{
    const struct array_layout *layout = &raid->layout;
    const uint32_t record_bytes = small_record_bytes(&raid->job);
    if (!raid->why_no_chunk)
        raid->why_no_level = "The level cannot be told without the members.";
    if (layout->outcome == LAYOUT_NO_STRIDE && raid->read_ns >= SPINNING_READ_NS &&
        raid->parallelism >= 1.7)
        return raid_stage(raid, "looking for a mirror", COLUMN_DEPTH_MAX, record_bytes,
                          look_for_mirror, error);
    if (!raid->members.known && (layout->outcome != LAYOUT_FOUND || layout->parity == 0))
        return true;

    raid->why_no_level = "The level is unclear: writes to one column hold up the others, yet no "
                         "full stripe is faster than a shifted one.";
    const uint64_t depth = 2 * (uint64_t)raid->members.service.depth * layout->columns;
    if (layout->parity == 0 && layout->missing == 0 &&
        !raid_stage(raid, "looking for parity",
                    (uint32_t)min_u64(max_u64(depth, SMALL_WRITE_DEPTH), SPREAD_DEPTH_MAX),
                    record_bytes, look_for_independence, error))
        return false;
    if (raid->independence >= INDEPENDENT)
        return true;
    const bool ok = try_widths(raid, error);
    conclude_parity(raid);
    return ok;
}

/* Where timing shows no stripe, the declared one is still worth timing. */
static void fall_back_on_declared(struct raid_state *raid)
{
    const struct geometry *declared = &raid->declared.geometry;
    const struct stripe stripe = {declared->chunk_bytes, declared->data_members, 0, true};
    const uint64_t bytes = stripe_bytes(&stripe);
    if (raid->stripe.origin_known || raid->job.route.target->kind != TARGET_DISK ||
        stripe.data_chunks < 2 || bytes == 0 || bytes > STRIPE_MAX_BYTES ||
        stripe.chunk_bytes % small_record_bytes(&raid->job) != 0)
        return;
    raid->stripe = stripe;
    raid->stripe.origin = (bytes - raid_start_bytes(raid) % bytes) % bytes;
    raid->stripe_is_declared = true;
}

static struct penalty_setup penalty_setup_of(const struct raid_state *raid)
{
    return (struct penalty_setup){raid->context, &raid->job,   &raid->declared,
                                  &raid->cache,  raid->stripe, raid->seed};
}

static void time_small_writes(struct open_queues *queues, void *context)
{
    struct raid_state *raid = context;
    const struct penalty_setup setup = penalty_setup_of(raid);
    for (size_t i = 0; i < raid->scaling_count; i++)
        if (raid->scaling[i].depth == SMALL_WRITE_DEPTH)
            raid->penalty.small_read_iops = measurement_iops(&raid->scaling[i]);
    penalty_of_small_writes(queues, &setup, &raid->penalty);
}

static void time_stripes(struct open_queues *queues, void *context)
{
    struct raid_state *raid = context;
    const struct penalty_setup setup = penalty_setup_of(raid);
    penalty_of_stripes(queues, &setup, &raid->penalty);
}

bool raid_writes(struct raid_state *raid, struct error *error)
{
    const uint64_t start_ns = clock_now(raid->context->clock);
    const uint32_t record_bytes = small_record_bytes(&raid->job);
    if (raid->scaling_count == 0)
        return true;
    raid->wrote = true;
    raid->deadline_ns = start_ns + (raid->limit_ns ? raid->limit_ns : WRITE_LIMIT_NS);
    if (raid->disks.count > 1 &&
        !raid_stage(raid, "timing each disk", 1, record_bytes, time_disks, error))
        return false;
    if (!raid_stage(raid, "filling the cache", STREAM_DEPTH, STREAM_RECORD_BYTES, examine_cache,
                    error))
        return false;
    if (raid->cache.kind == CACHE_UNFLUSHABLE) {
        raid->deadline_ns = start_ns + (raid->limit_ns ? raid->limit_ns : UNFLUSHABLE_LIMIT_NS);
        if (!raid_stage(raid, "filling the cache", SMALL_WRITE_DEPTH, record_bytes,
                        count_cache_entries, error))
            return false;
    }
    if (!raid->disk_writes.known && columns_can_be_timed(raid) &&
        !raid_stage(raid, "timing each member", 1, record_bytes, time_columns, error))
        return false;
    const bool ok = find_level(raid, error);
    if (raid->why_no_level && (!ok || !raid_may_go_on(raid)))
        raid->why_no_level = RAID_CUT_SHORT;
    fall_back_on_declared(raid);
    raid->tape = NULL; /* the rest is measured by more than a tape holds */
    return ok &&
           raid_stage(raid, "timing small writes", SMALL_WRITE_DEPTH, record_bytes,
                      time_small_writes, error) &&
           (!raid->stripe.origin_known ||
            raid_stage(raid, "timing stripes", penalty_depth(&raid->stripe),
                       penalty_record_bytes(&raid->stripe), time_stripes, error));
}
