/* The reads behind `zones`. No place is timed twice, lest the drive answer from its cache. */
#include "probes/zones/zones.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/engine/io_loop.h"
#include "core/engine/measure.h"
#include "core/engine/meter.h"

#define VISIT_BYTES (16 * MIB)
#define VISIT_RECORDS_MIN 2 /* the first only brings the head there */
#define STREAM_DEPTH 2      /* the next request waits at the drive, so that no turn is missed */
#define TRACK_BYTES (2 * MIB)
#define JITTER_BYTES (64 * MIB)
#define WINDOW_BYTES (4 * GIB) /* far beyond any drive's cache */

struct work {
    struct zone_profile *profile;
    const struct job *job;
    uint32_t depth;
    struct io_loop loop;
    uint64_t offset, end, ample, deadline_ns; /* of the visit; the time limit holds past `ample` */
    _Atomic uint32_t steps_done;
};

static uint64_t sector_bytes(const struct job *job)
{
    return max_u64(job->route.traits.alignment_bytes, job->route.target->logical_block_bytes);
}

/* Every timed seek lands in a window at the start of the range. */
static uint64_t window_bytes(const struct job *job)
{
    return max_u64(job->length / 128, min_u64(job->length / 4, WINDOW_BYTES));
}

/* Seeks of one distance vary by this much, so that they find the platter at any angle. */
static uint64_t jitter_bytes(uint64_t distance_bytes)
{
    return min_u64(distance_bytes, JITTER_BYTES);
}

uint64_t profile_record_most_bytes(size_t zone_count, const struct job *job)
{
    return round_down(job->length / (zone_count * ZONE_VISITS * VISIT_RECORDS_MIN),
                      sector_bytes(job));
}

static void lay_out_zones(struct zone_profile *profile, const struct job *job, struct arena *arena)
{
    const uint64_t sector = sector_bytes(job);
    const uint64_t records = job->length / profile->record_bytes;
    const uint64_t wanted = max_u64(VISIT_BYTES / profile->record_bytes, VISIT_RECORDS_MIN);
    const uint64_t fitting = records / profile->zone_count / ZONE_VISITS;
    profile->visit_bytes = min_u64(wanted, fitting) * profile->record_bytes;

    const uint64_t last_sector = (job->length - ZONE_VISITS * profile->visit_bytes) / sector;
    profile->zones = arena_allocate(arena, profile->zone_count, sizeof *profile->zones);
    for (size_t i = 0; i < profile->zone_count; i++)
        profile->zones[i].offset =
            job->offset + last_sector * i / (profile->zone_count - 1) * sector;
}

/* In equal ratios, from a track to all that the window leaves. */
static void lay_out_strokes(struct zone_profile *profile, const struct job *job,
                            struct arena *arena)
{
    const uint64_t longest = job->length - window_bytes(job);
    const double shortest = (double)min_u64(TRACK_BYTES, longest / 8);
    const double doublings = log2((double)longest / shortest);
    profile->stroke_count = (size_t)fmin(STROKES_MAX, 1 + doublings);
    profile->strokes = arena_allocate(arena, profile->stroke_count, sizeof *profile->strokes);
    for (size_t i = 0; i < profile->stroke_count; i++) {
        const double part = (double)i / (double)(profile->stroke_count - 1);
        profile->strokes[i].distance_bytes =
            min_u64(longest, (uint64_t)(shortest * exp2(doublings * part) + 0.5));
    }
}

void profile_lay_out(struct zone_profile *profile, const struct job *job, struct arena *arena)
{
    lay_out_zones(profile, job, arena);
    lay_out_strokes(profile, job, arena);
}

static struct offer next_of_visit(void *state, struct request *const *requests, uint32_t count,
                                  uint64_t now_ns)
{
    struct work *work = state;
    uint32_t made = 0;
    for (; made < count && work->offset < (now_ns < work->deadline_ns ? work->end : work->ample);
         made++) {
        requests[made]->op = OP_READ;
        requests[made]->offset = work->offset;
        requests[made]->length = work->profile->record_bytes;
        work->offset += work->profile->record_bytes;
    }
    return (struct offer){made, made < count ? SUPPLY_END : SUPPLY_READY};
}

/* One more trial of a zone. The first record is not timed: it includes a seek. */
static bool visit(struct io_thread *thread, struct work *work, struct zone *zone, uint32_t part,
                  struct error *error)
{
    struct zone_profile *profile = work->profile;
    const uint64_t record = profile->record_bytes,
                   first = zone->offset + part * profile->visit_bytes;
    uint64_t latency_ns = 0;
    io_loop_clear(&work->loop);
    if (!channel_transfer(work->loop.channel, OP_READ, first, profile->record_bytes, &latency_ns,
                          error))
        return false;
    const uint64_t start_ns = clock_now(thread->context->clock);
    work->offset = first + record;
    work->end = first + profile->visit_bytes;
    work->ample = min_u64(work->end, work->offset + work->depth * record);
    work->deadline_ns = start_ns + profile->point_ns / ZONE_VISITS;
    const struct source source = {work, .next = next_of_visit};
    struct generator generator = generator_of(&source);
    const bool ok = io_loop_run(&work->loop, &generator, &(struct run_limits){0}, error);
    struct measurement *trial = work->loop.counts;
    measurement_count(&profile->whole, KIND_READ, record, latency_ns);
    measurement_add_counts(&profile->whole, trial);
    if (ok && trial->ios > 0) {
        trial->elapsed_ns = max_u64(1, work->loop.last_ns - start_ns);
        trial->achieved_depth = (double)trial->latency.sum / (double)trial->elapsed_ns;
        measurement_add_trial(&zone->measurement, trial);
    }
    return ok;
}

/* Each sweep takes the part of a zone before the last one's, where no read-ahead has been. */
static bool sweep_zones(struct io_thread *thread, struct work *work, struct error *error)
{
    struct zone_profile *profile = work->profile;
    for (uint32_t part = ZONE_VISITS; part-- > 0;) {
        for (size_t i = 0; i < profile->zone_count && !thread_stopping(thread); i++) {
            struct zone *zone = &profile->zones[i];
            if (!visit(thread, work, zone, part, error))
                return false;
            work->steps_done++;
        }
    }
    return true;
}

/* The timed seek goes outwards, against the direction in which drives read ahead. */
static bool seek_once(struct work *work, struct channel *channel, struct stroke *stroke,
                      uint64_t landing, struct random *random, struct error *error)
{
    const struct job *job = work->job;
    const uint32_t sector = (uint32_t)sector_bytes(job);
    const uint64_t jitter = jitter_bytes(stroke->distance_bytes);
    const uint64_t middle = min_u64(landing + stroke->distance_bytes, job->length - jitter / 2);
    const uint64_t from =
        round_down(middle - jitter / 2 + random_below(random, jitter - 1), sector);

    uint64_t placing_ns = 0, latency_ns = 0;
    if (!channel_transfer(channel, OP_READ, job->offset + from, sector, &placing_ns, error) ||
        !channel_transfer(channel, OP_READ, job->offset + landing, sector, &latency_ns, error))
        return false;
    measurement_count(&work->profile->whole, KIND_READ, sector, placing_ns);
    measurement_count(&work->profile->whole, KIND_READ, sector, latency_ns);
    measurement_count(&stroke->measurement, KIND_READ, sector, latency_ns);
    stroke->measurement.elapsed_ns += latency_ns;
    stroke->measurement.achieved_depth = 1;
    stroke->latency_ns[stroke->count++] = (double)latency_ns;
    return true;
}

/* Landings work outwards through the window, always ahead of what the drive has read. */
static bool sweep_strokes(struct io_thread *thread, struct work *work, struct channel *channel,
                          struct error *error)
{
    struct zone_profile *profile = work->profile;
    struct random random = {profile->seed};
    uint64_t landings_left = (uint64_t)profile->seeks * profile->stroke_count;
    const uint64_t stride = max_u64(1, window_bytes(work->job) / landings_left);
    for (uint32_t round = 0; round < profile->seeks; round++) {
        for (size_t i = 0; i < profile->stroke_count && !thread_stopping(thread); i++) {
            struct stroke *stroke = &profile->strokes[i];
            const uint64_t landing = round_down(--landings_left * stride, sector_bytes(work->job));
            if (stroke->measurement.elapsed_ns < profile->point_ns &&
                !seek_once(work, channel, stroke, landing, &random, error))
                return false;
        }
        work->steps_done++;
    }
    return true;
}

static bool read_profile(struct io_thread *thread, void *context, struct error *error)
{
    struct work *work = context;
    const struct channel_setup setup = {
        .route = &work->job->route,
        .depth = work->depth,
        .record_bytes = work->profile->record_bytes,
    };
    const bool done = io_loop_open(&work->loop, thread, &setup, error) &&
                      sweep_strokes(thread, work, work->loop.channel, error) &&
                      sweep_zones(thread, work, error);
    io_loop_close(&work->loop);
    return done;
}

static double fraction_done(void *context, const struct progress *progress)
{
    (void)progress;
    struct work *work = context;
    const size_t steps = work->profile->seeks + work->profile->zone_count * ZONE_VISITS;
    return (double)work->steps_done / (double)steps;
}

static void label(struct measurement *measurement, const struct work *work, uint64_t record_bytes,
                  uint32_t depth)
{
    struct job job = *work->job;
    job.workload = (struct workload){.name = "zones",
                                     .record_bytes = (uint32_t)record_bytes,
                                     .depth = depth,
                                     .threads = 1,
                                     .seed = work->profile->seed};
    measurement_label(measurement, &job);
}

bool profile_measure(struct zone_profile *profile, const struct run_context *context,
                     const struct job *job, struct error *error)
{
    struct work *work = must_allocate(1, sizeof *work);
    work->profile = profile;
    work->job = job;
    work->depth = (uint32_t)min_u64(STREAM_DEPTH, job->route.traits.max_depth);
    const struct thread_task task = {.activity = "zones",
                                     .threads = 1,
                                     .context = work,
                                     .work = read_profile,
                                     .fraction = fraction_done};

    struct meter meter;
    meter_start(&meter, context, job->route.target);
    const bool done = thread_group_run(context, &task, error);
    meter_stop(&meter, &profile->whole);

    label(&profile->whole, work, profile->record_bytes, work->depth);
    for (size_t i = 0; i < profile->zone_count; i++)
        label(&profile->zones[i].measurement, work, profile->record_bytes, work->depth);
    for (size_t i = 0; i < profile->stroke_count; i++)
        label(&profile->strokes[i].measurement, work, sector_bytes(job), 1);
    io_loop_free(&work->loop);
    free(work);
    return done;
}
