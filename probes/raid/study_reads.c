/* The part of a study that only reads: scaling, then the layout, then each member. */
#include "probes/raid/study.h"

#include <math.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/engine/measure.h"

#define SCALING_SHARE 128 /* each depth gets at least this part of the time */
#define USUAL_READ_NS 6e6
#define LEAST_PARALLELISM 1.15
#define FLASH_DIE_NS 2.5e5

bool raid_may_go_on(struct study *study)
{
    study->out_of_time |= clock_now(study->context->clock) >= study->deadline_ns;
    return !interrupt_signal() && clock_now(study->context->clock) < study->deadline_ns;
}

bool raid_stage(struct study *study, const char *activity, uint32_t depth, uint64_t record_bytes,
                bench_experiment *experiment, struct error *error)
{
    const struct bench_setup setup = {
        .context = study->context,
        .job = &study->job,
        .activity = activity,
        .depth = depth,
        .record_bytes = (uint32_t)record_bytes,
        .seed = derive_key(study->seed, ++study->stages),
        .deadline_ns = study->deadline_ns,
    };
    const bool ok = !raid_may_go_on(study) || bench_run(&setup, experiment, study, error);
    raid_may_go_on(study);
    return ok;
}

/* Long enough for each request of a deep queue to come round several times. */
static uint64_t scaling_ns(const struct study *study, size_t step)
{
    const uint64_t least_ns =
        (study->limit_ns ? study->limit_ns : READ_LIMIT_NS) / SCALING_SHARE + 1;
    const uint64_t latency_ns =
        step > 0 ? 2 * histogram_quantile(&study->scaling[step - 1].latency, 0.5) : 0;
    return min_u64(max_u64(least_ns, 8 * latency_ns), 3 * least_ns);
}

static bool measure_scaling(struct study *study, struct error *error)
{
    struct workload workload = {
        .name = "random-read",
        .load = LOAD_READ,
        .random = true,
        .record_bytes = small_record_bytes(&study->job),
        .threads = 1,
        .seed = study->seed,
    };
    for (size_t i = 0; i < SCALING_DEPTHS && raid_may_go_on(study); i++) {
        struct measurement *measurement = &study->scaling[i];
        workload.depth = 1U << i;
        workload.salt = i + 1;
        workload.stop.time_ns = scaling_ns(study, i);
        workload.stop.count = study->reads_a_depth;
        const bool ok = measure(study->context, &workload, &study->job, 1, measurement, error);
        if (measurement->ios > 0) {
            study->scaling_doubts[i] = quality_flags_of(measurement, &workload, &study->job.route);
            study->scaling_count++;
        }
        if (!ok || measurement->ios == 0)
            return ok;
        study->read_ns = (double)histogram_quantile(&study->scaling[0].latency, 0.5);
        study->parallelism = fmax(study->parallelism, measurement_iops(measurement) /
                                                          measurement_iops(&study->scaling[0]));
    }
    return true;
}

static void find_layout(struct bench *bench, void *context)
{
    struct study *study = context;
    layout_find(bench, study->read_ns, study->parallelism, &study->layout);
    if (study->layout.outcome != LAYOUT_UNKNOWN)
        study->why_no_chunk = NULL;
}

static void time_members(struct bench *bench, void *context)
{
    struct study *study = context;
    members_measure(bench, &study->layout, &study->members);
}

/*
 * Right-symmetric RAID5 of 3 members, and RAID6 of 4, put two chunks in a row on each member.
 * Reads see chunks of twice the size, and only their start, half a chunk in, gives them away.
 */
bool raid_may_be_pairs(const struct study *study)
{
    const struct layout *layout = &study->layout;
    return layout->outcome == LAYOUT_FOUND && layout->parity == 0 &&
           (layout->columns == 3 || layout->columns == 4) &&
           layout->chunk_bytes >= 2 * CHUNK_MIN_BYTES;
}

static void conclude_chunk(struct study *study)
{
    const struct layout *layout = &study->layout;
    const struct service *service = &study->members.service;
    if (layout->outcome == LAYOUT_NO_STRIDE) {
        study->why_no_chunk = "No array found: at no stride do reads collide more than at random. "
                              "That fits a single drive, a mirror, or members hidden by a cache "
                              "or by a range too short.";
    } else if (layout->outcome == LAYOUT_UNCONFIRMED) {
        study->why_no_chunk = "Some strides are slower than others, but no layout passed its "
                              "tests: the signal is too weak, or the target is busy.";
    } else if (study->read_ns < FLASH_DIE_NS &&
               (!study->members.known || service_is_serial(service))) {
        study->why_no_chunk = "Reads collide in a pattern, but between parts so quick and so "
                              "narrow that they may be the flash dies of a single drive.";
        study->layout.outcome = LAYOUT_UNCONFIRMED;
        study->members.known = false;
    } else if (raid_may_be_pairs(study) &&
               (raid_start_bytes(study) + layout->origin) % layout->chunk_bytes ==
                   layout->chunk_bytes / 2) {
        study->why_no_chunk = "The chunk size is in doubt: the stretches on each member start "
                              "halfway, so they may each be two chunks. Writes would tell.";
    } else {
        study->measured.chunk_bytes = layout->chunk_bytes;
    }
}

static void conclude_members(struct study *study)
{
    const struct layout *layout = &study->layout;
    if (layout->outcome < LAYOUT_CHUNK_ONLY)
        return;
    if (layout->outcome == LAYOUT_CHUNK_ONLY)
        study->why_no_members =
            "The collisions fit no layout of 2 to 16 members that strata knows.";
    else if (layout->parity > 0 || layout->missing > 0 ||
             (study->members.known && service_is_serial(&study->members.service)))
        study->measured.members = layout->columns;
    else if (study->members.known)
        study->why_no_members = "Each column serves several reads at once, so reads cannot tell "
                                "whether it is one drive or a mirrored pair.";
    else
        study->why_no_members = STUDY_CUT_SHORT;
    if (layout->outcome == LAYOUT_FOUND && layout->parity > 0)
        study->measured.data_members = layout->columns - layout->parity;
}

bool raid_reads(struct study *study, struct error *error)
{
    const uint64_t start_ns = clock_now(study->context->clock);
    study->deadline_ns = start_ns + (study->limit_ns ? study->limit_ns : READ_LIMIT_NS);
    study->why_no_chunk = STUDY_CUT_SHORT;
    if (!measure_scaling(study, error))
        return false;
    if (study->scaling_count < SCALING_DEPTHS || interrupt_signal())
        return true;
    if (study->scaling_doubts[0] & QUALITY_CACHED) {
        study->why_no_chunk =
            "Reads are served from memory, so their timing says nothing of an array.";
        return true;
    }
    if (study->parallelism < LEAST_PARALLELISM) {
        study->why_no_chunk = "No array found: the target serves one read at a time, however "
                              "many wait, as a single disk does.";
        return true;
    }
    if (!study->limit_ns && study->read_ns > USUAL_READ_NS)
        study->deadline_ns = start_ns + (uint64_t)(READ_LIMIT_NS * study->read_ns / USUAL_READ_NS);

    const uint32_t record_bytes = small_record_bytes(&study->job);
    if (!raid_stage(study, "finding the layout", BURST_MAX, record_bytes, find_layout, error))
        return false;
    const bool ok = study->layout.outcome != LAYOUT_FOUND ||
                    raid_stage(study, "timing each member", COLUMN_DEPTH_MAX, record_bytes,
                               time_members, error);
    if (!study->why_no_chunk) {
        conclude_chunk(study);
        conclude_members(study);
    }
    return ok;
}
