/* The reads behind `zones`. No place is timed twice, lest the drive answer from its cache. */
#include "probes/zones/zones.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/engine/channel.h"
#include "core/engine/meter.h"

#define VISIT_BYTES (16 * MIB)
#define VISIT_RECORDS_MIN 2 /* the first only brings the head there */
#define STREAM_DEPTH 2      /* the next request waits at the drive, so that no turn is missed */
#define TRACK_BYTES (2 * MIB)
#define JITTER_BYTES (64 * MIB)
#define WINDOW_BYTES (4 * GIB) /* far beyond any drive's cache */

struct work {
    struct profile *profile;
    const struct job *job;
    uint32_t depth;
    struct measurement visit;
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

static void lay_out_zones(struct profile *profile, const struct job *job)
{
    const uint64_t sector = sector_bytes(job);
    const uint64_t records = job->length / profile->record_bytes;
    const uint64_t wanted = max_u64(VISIT_BYTES / profile->record_bytes, VISIT_RECORDS_MIN);
    const uint64_t fitting = records / profile->zone_count / ZONE_VISITS;
    profile->visit_bytes = min_u64(wanted, fitting) * profile->record_bytes;

    const uint64_t last_sector = (job->length - ZONE_VISITS * profile->visit_bytes) / sector;
    profile->zones = must_allocate(profile->zone_count, sizeof *profile->zones);
    for (size_t i = 0; i < profile->zone_count; i++)
        profile->zones[i].offset =
            job->offset + last_sector * i / (profile->zone_count - 1) * sector;
}

/* In equal ratios, from a track to all that the window leaves. */
static void lay_out_strokes(struct profile *profile, const struct job *job)
{
    const uint64_t longest = job->length - window_bytes(job);
    const double shortest = (double)min_u64(TRACK_BYTES, longest / 8);
    const double doublings = log2((double)longest / shortest);
    profile->stroke_count = (size_t)fmin(STROKES_MAX, 1 + doublings);
    profile->strokes = must_allocate(profile->stroke_count, sizeof *profile->strokes);
    for (size_t i = 0; i < profile->stroke_count; i++) {
        const double part = (double)i / (double)(profile->stroke_count - 1);
        profile->strokes[i].distance_bytes =
            min_u64(longest, (uint64_t)(shortest * exp2(doublings * part) + 0.5));
    }
}

void profile_lay_out(struct profile *profile, const struct job *job)
{
    lay_out_zones(profile, job);
    lay_out_strokes(profile, job);
}

void profile_free(struct profile *profile)
{
    free(profile->zones);
    free(profile->strokes);
}

static void count_read(struct measurement *measurement, uint64_t bytes, uint64_t latency_ns)
{
    measurement->ios++;
    measurement->bytes += bytes;
    measurement->read_bytes += bytes;
    histogram_add(&measurement->latency, latency_ns);
}

static void submit_read(struct channel *channel, struct request *request, uint64_t offset,
                        uint32_t length)
{
    request->op = OP_READ;
    request->offset = offset;
    request->length = length;
    channel_submit(channel, &request, 1);
}

/* Streams from `offset` into work->visit. The first record is not timed: it includes a seek. */
static bool stream(struct io_thread *thread, struct work *work, struct channel *channel,
                   uint64_t offset, struct error *error)
{
    struct profile *profile = work->profile;
    const uint32_t record = profile->record_bytes;
    const uint64_t end = offset + profile->visit_bytes;
    uint64_t latency_ns = 0;
    if (!channel_transfer(channel, OP_READ, offset, record, &latency_ns, error))
        return false;
    count_read(&profile->whole, record, latency_ns);
    offset += record;

    const uint64_t start_ns = clock_now(thread->context->clock);
    for (uint32_t slot = 0; slot < work->depth && offset < end; slot++, offset += record)
        submit_read(channel, channel_request(channel, slot), offset, record);
    while (channel_in_flight(channel)) {
        struct request *done[STREAM_DEPTH];
        uint64_t now_ns = 0;
        const uint32_t count = channel_reap(channel, WAIT_FOREVER, done, &now_ns);
        for (uint32_t i = 0; i < count; i++) {
            if (request_failed(done[i])) {
                channel_explain(channel, done[i], error);
                return false;
            }
            count_read(&work->visit, record, now_ns - done[i]->start_ns);
            count_read(&profile->whole, record, now_ns - done[i]->start_ns);
            work->visit.elapsed_ns = now_ns - start_ns;
            if (offset < end && !thread_stopping(thread) &&
                work->visit.elapsed_ns < profile->point_ns / ZONE_VISITS) {
                submit_read(channel, done[i], offset, record);
                offset += record;
            }
        }
    }
    return true;
}

/* Each sweep takes the part of a zone before the last one's, where no read-ahead has been. */
static bool sweep_zones(struct io_thread *thread, struct work *work, struct channel *channel,
                        struct error *error)
{
    struct profile *profile = work->profile;
    for (uint32_t part = ZONE_VISITS; part-- > 0;) {
        for (size_t i = 0; i < profile->zone_count && !thread_stopping(thread); i++) {
            struct zone *zone = &profile->zones[i];
            work->visit = (struct measurement){0};
            if (!stream(thread, work, channel, zone->offset + part * profile->visit_bytes, error))
                return false;
            work->visit.achieved_depth =
                (double)work->visit.latency.sum / (double)max_u64(1, work->visit.elapsed_ns);
            measurement_add_trial(&zone->measurement, &work->visit);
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
    count_read(&work->profile->whole, sector, placing_ns);
    count_read(&work->profile->whole, sector, latency_ns);
    count_read(&stroke->measurement, sector, latency_ns);
    stroke->measurement.elapsed_ns += latency_ns;
    stroke->measurement.achieved_depth = 1;
    stroke->latency_ns[stroke->count++] = (double)latency_ns;
    return true;
}

/* Landings work outwards through the window, always ahead of what the drive has read. */
static bool sweep_strokes(struct io_thread *thread, struct work *work, struct channel *channel,
                          struct error *error)
{
    struct profile *profile = work->profile;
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
    struct channel *channel = channel_open(thread, &setup, error);
    const bool done = channel && sweep_strokes(thread, work, channel, error) &&
                      sweep_zones(thread, work, channel, error);
    channel_close(channel);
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
    measurement->target = work->job->target_index;
    measurement->name = "zones";
    measurement->backend = work->job->route.backend->name;
    measurement->op = load_name(LOAD_READ);
    measurement->record_bytes = record_bytes;
    measurement->depth = depth;
    measurement->threads = 1;
    measurement->seed = work->profile->seed;
}

bool profile_measure(struct profile *profile, const struct run_context *context,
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
    free(work);
    return done;
}
