/* The part of `strata raid` that only reads: scaling, then the layout, then each member. */
#include "probes/raid/state.h"

#include <math.h>
#include <string.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/engine/measure.h"

#define SCALING_SHARE 128 /* each depth gets at least this part of the time */
#define USUAL_READ_NS 6e6
#define DEGRADED_PATIENCE 4
#define LEAST_PARALLELISM 1.15
#define FLASH_DIE_NS 2.5e5
#define FRACTION_BITS 24

bool raid_may_go_on(struct raid_state *raid)
{
    raid->out_of_time |= clock_now(raid->context->clock) >= raid->deadline_ns;
    return !interrupt_signal() && clock_now(raid->context->clock) < raid->deadline_ns;
}

bool raid_stage(struct raid_state *raid, const char *activity, uint32_t depth,
                uint64_t record_bytes, queues_experiment *experiment, struct error *error)
{
    const struct queues_setup setup = {
        .context = raid->context,
        .job = &raid->job,
        .activity = activity,
        .depth = depth,
        .record_bytes = (uint32_t)record_bytes,
        .seed = derive_key(raid->seed, ++raid->stages),
        .deadline_ns = raid->deadline_ns,
        .tape = raid->tape,
        /* A crash empties a cache that the experiment may have filled. */
        .divisible =
            !raid->wrote || raid->cache.kind == CACHE_NONE || raid->cache.kind == CACHE_FLUSHED,
    };
    if (!raid_may_go_on(raid))
        return true;
    const bool ok = queues_open_for(&setup, experiment, raid, error);
    if (raid->tape) {
        raid->deadline_ns -= min_u64(raid->deadline_ns, raid->tape->played_ns);
        raid->tape->played_ns = 0;
    }
    if (tape_is_at(raid->tape, TAPE_OUT_OF_TIME, 0))
        raid->deadline_ns = 0;
    const bool out_of_time = !raid_may_go_on(raid);
    if (!ok || interrupt_signal())
        return ok;
    if (out_of_time)
        tape_observe(raid->tape, TAPE_OUT_OF_TIME, NULL, 0);
    tape_keep(raid->tape, clock_now(raid->context->clock));
    return true;
}

/* Long enough for each request of a deep queue to come round several times. */
static uint64_t scaling_ns(const struct raid_state *raid, size_t step)
{
    const uint64_t least_ns = (raid->limit_ns ? raid->limit_ns : READ_LIMIT_NS) / SCALING_SHARE + 1;
    const uint64_t latency_ns =
        step > 0 ? 2 * histogram_quantile(&raid->scaling[step - 1].latency, 0.5) : 0;
    return min_u64(max_u64(least_ns, 8 * latency_ns), 3 * least_ns);
}

static bool measure_scaling(struct raid_state *raid, struct error *error)
{
    struct workload workload = {
        .name = "random-read",
        .load = LOAD_READ,
        .random = true,
        .record_bytes = small_record_bytes(&raid->job),
        .threads = 1,
        .seed = raid->seed,
    };
    for (size_t i = 0; i < SCALING_DEPTHS && raid_may_go_on(raid); i++) {
        struct measurement *measurement = &raid->scaling[i];
        workload.depth = 1U << i;
        workload.salt = i + 1;
        workload.stop.time_ns = scaling_ns(raid, i);
        workload.stop.count = raid->reads_a_depth;
        raid->job.workload = workload;
        const bool ok = measure(raid->context, &raid->job, 1, measurement, error);
        if (measurement->ios > 0) {
            raid->scaling_flags[i] = quality_flags_of(measurement, &raid->job.route);
            raid->scaling_count++;
        }
        if (!ok || measurement->ios == 0)
            return ok;
        raid->read_ns = (double)histogram_quantile(&raid->scaling[0].latency, 0.5);
        raid->parallelism = fmax(raid->parallelism, measurement_iops(measurement) /
                                                        measurement_iops(&raid->scaling[0]));
    }
    return true;
}

/* It takes seconds, and so is measured again; but the experiments must go by what they went by. */
static void observe_scaling(struct raid_state *raid)
{
    uint64_t values[] = {(uint64_t)raid->read_ns,
                         (uint64_t)ldexp(raid->parallelism, FRACTION_BITS)};
    tape_observe(raid->tape, raid->seed, values, COUNT_OF(values));
    raid->read_ns = (double)max_u64(1, values[0]);
    raid->parallelism = ldexp((double)values[1], -FRACTION_BITS);
}

static void time_disks(struct open_queues *queues, void *context)
{
    struct raid_state *raid = context;
    raid->disk_reads = lag_of_disks(queues, &raid->disks, OP_READ, raid->read_ns);
}

static void find_layout(struct open_queues *queues, void *context)
{
    struct raid_state *raid = context;
    const struct geometry *declared = &raid->declared.geometry;
    const bool striped = declared->chunk_bytes > 0 && declared->chunk_bytes <= CHUNK_MAX_BYTES &&
                         declared->members <= MEMBERS_MAX && !raid->disks.condition.activity;
    layout_find(queues, raid->read_ns, raid->parallelism, striped, &raid->layout);
    if (raid->layout.outcome != LAYOUT_UNKNOWN)
        raid->why_no_chunk = NULL;
}

static void time_members(struct open_queues *queues, void *context)
{
    struct raid_state *raid = context;
    members_measure(queues, &raid->layout, &raid->disks, &raid->members);
}

/*
 * Right-symmetric RAID5 of 3 members, and RAID6 of 4, put two chunks in a row on each member.
 * Reads see chunks of twice the size, and only their start, half a chunk in, gives them away.
 */
bool raid_may_be_pairs(const struct raid_state *raid)
{
    const struct array_layout *layout = &raid->layout;
    return layout->outcome == LAYOUT_FOUND && layout->parity == 0 &&
           (layout->columns == 3 || layout->columns == 4) &&
           layout->chunk_bytes >= 2 * CHUNK_MIN_BYTES;
}

/* The system may know better than to call it a single drive. */
static const char *why_no_layout(const struct raid_state *raid, const char *otherwise)
{
    if (raid->disks.condition.activity)
        return "Timing could not find the geometry, because the array's own requests compete with "
               "the reads that look for it.";
    if (raid->disks.condition.degraded)
        return "Timing could not find the geometry, because the array is degraded: a read of what "
               "is missing keeps all other members busy, which blurs them together.";
    if (strcmp(raid->declared.geometry.level, "raid1") == 0)
        return "A mirror has no chunks for reads to find.";
    if (raid->declared.geometry.chunk_bytes && raid->layout.outcome <= LAYOUT_NO_STRIDE)
        return "Timing could not confirm the declared geometry: reads do not wait for each other "
               "at the members. They may be too quick for this host, or hidden by a cache or by a "
               "range too short.";
    return otherwise;
}

static void conclude_chunk(struct raid_state *raid)
{
    const struct array_layout *layout = &raid->layout;
    const struct service *service = &raid->members.service;
    if (layout->outcome == LAYOUT_NO_STRIDE) {
        raid->why_no_chunk = why_no_layout(
            raid, "No array found: at no stride do reads collide more than at random. "
                  "That fits a single drive, a mirror, or members hidden by a cache "
                  "or by a range too short.");
    } else if (layout->outcome == LAYOUT_UNCONFIRMED) {
        raid->why_no_chunk =
            why_no_layout(raid, "Some strides are slower than others, but no layout passed its "
                                "tests: the signal is too weak, or the target is busy.");
    } else if (raid->read_ns < FLASH_DIE_NS &&
               (!raid->members.known || service_is_serial(service))) {
        raid->why_no_chunk = "Reads collide in a pattern, but between parts so quick and so "
                             "narrow that they may be the flash dies of a single drive.";
        raid->layout.outcome = LAYOUT_UNCONFIRMED;
        raid->members.known = false;
    } else if (raid_may_be_pairs(raid) &&
               (raid_start_bytes(raid) + layout->origin) % layout->chunk_bytes ==
                   layout->chunk_bytes / 2) {
        raid->why_no_chunk = "The chunk size is in doubt: the stretches on each member start "
                             "halfway, so they may each be two chunks. Writes would tell.";
    } else if (raid_may_be_pairs(raid) && raid->declared.start_unknown &&
               raid->declared.geometry.chunk_bytes != layout->chunk_bytes) {
        raid->why_no_chunk = "The chunk size is in doubt: the stretches on each member may each be "
                             "two chunks. Writes would tell, or a run on the array itself.";
    } else {
        raid->measured.chunk_bytes = layout->chunk_bytes;
    }
}

static void conclude_members(struct raid_state *raid)
{
    const struct array_layout *layout = &raid->layout;
    if (layout->outcome < LAYOUT_CHUNK_ONLY)
        return;
    if (layout->outcome == LAYOUT_CHUNK_ONLY)
        raid->why_no_members = "The collisions fit no layout of 2 to 16 members that strata knows.";
    else if (layout->parity > 0 || layout->missing > 0 ||
             (raid->members.known && service_is_serial(&raid->members.service)))
        raid->measured.members = layout->columns;
    else if (raid->members.known)
        raid->why_no_members = "Each column serves several reads at once, so reads cannot tell "
                               "whether it is one drive or a mirrored pair.";
    else
        raid->why_no_members = RAID_CUT_SHORT;
    if (layout->outcome == LAYOUT_FOUND && layout->parity > 0)
        raid->measured.data_members = layout->columns - layout->parity;
}

/* Slow members need longer, and so does a degraded array, whose collisions are blurred. */
static double patience(const struct raid_state *raid)
{
    const struct array_condition *condition = &raid->disks.condition;
    return fmax(1, raid->read_ns / USUAL_READ_NS) *
           (condition->degraded && !condition->activity ? DEGRADED_PATIENCE : 1);
}

bool raid_reads(struct raid_state *raid, struct error *error)
{
    const uint64_t start_ns = clock_now(raid->context->clock);
    raid->deadline_ns = start_ns + (raid->limit_ns ? raid->limit_ns : READ_LIMIT_NS);
    raid->why_no_chunk = RAID_CUT_SHORT;
    if (!measure_scaling(raid, error))
        return false;
    if (raid->scaling_count < SCALING_DEPTHS || interrupt_signal())
        return true;
    observe_scaling(raid);
    const uint32_t record_bytes = small_record_bytes(&raid->job);
    if (raid->disks.count > 1 &&
        !raid_stage(raid, "timing each disk", (uint32_t)max_u64(2, raid->disks.count / 2),
                    record_bytes, time_disks, error))
        return false;
    if (raid->scaling_flags[0] & QUALITY_CACHED) {
        raid->why_no_chunk =
            "A cache answers some reads or all, so their timing says nothing of an array.";
        return true;
    }
    if (raid->parallelism < LEAST_PARALLELISM) {
        raid->why_no_chunk =
            why_no_layout(raid, "No array found: the target serves one read at a time, however "
                                "many wait, as a single disk does.");
        return true;
    }
    if (!raid->limit_ns)
        raid->deadline_ns = start_ns + (uint64_t)(READ_LIMIT_NS * patience(raid));

    if (!raid_stage(raid, "finding the layout", BURST_MAX, record_bytes, find_layout, error))
        return false;
    const bool ok =
        raid->layout.outcome != LAYOUT_FOUND ||
        raid_stage(raid, "timing each member", COLUMN_DEPTH_MAX, record_bytes, time_members, error);
    if (!raid->why_no_chunk) {
        conclude_chunk(raid);
        conclude_members(raid);
    } else if (ok && !interrupt_signal() &&
               (!raid->limit_ns || raid->disks.condition.degraded ||
                raid->disks.condition.activity)) {
        raid->why_no_chunk = why_no_layout(raid, RAID_CUT_SHORT);
    }
    return ok;
}
