#include "probes/shared/exercise/sample.h"

#include <string.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "probes/shared/exercise/inspect.h"

struct sampler {
    const struct exercise *exercise;
    const struct stamp_search *sampling;
    uint64_t sector_bytes, place_bytes;
};

/* Only the first stamp of a place, unless more than a sector was asked for. */
static void visit_place(const struct stamp_search *sampling, const uint8_t *data, uint64_t offset,
                        size_t length)
{
    for (size_t at = (size_t)(-offset % DATA_SECTOR_BYTES); at + STAMP_HEADER_BYTES <= length;
         at += DATA_SECTOR_BYTES) {
        sampling->visit(sampling->context, data + at, offset + at,
                        stamp_piece_bytes(0, length - at));
        if (sampling->place_bytes <= DATA_SECTOR_BYTES)
            return;
    }
}

static bool visit_places(struct io_thread *thread, struct channel *channel,
                         const struct sampler *sampler, struct error *error)
{
    const struct stamp_search *sampling = sampler->sampling;
    const uint64_t sector = sampler->sector_bytes, size = sampler->place_bytes;
    const uint64_t pieces = divide_up(sampling->end - sampling->start, size);
    const uint64_t places = min_u64(pieces, SAMPLE_PLACES);
    for (uint64_t i = 0; i < places && !thread_stopping(thread); i++) {
        const uint64_t offset = sampling->start + i * (pieces - 1) / max_u64(1, places - 1) * size;
        const uint64_t wanted = offset % DATA_SECTOR_BYTES == 0 ? size : size + sector;
        const uint32_t length = (uint32_t)min_u64(wanted, exercise_end(sampler->exercise) - offset);
        if (channel_transfer(channel, OP_READ, offset, length, NULL, error))
            visit_place(sampling, channel_request(channel, 0)->buffer, offset, length);
        else if (strcmp(error->code, "io") != 0)
            return false;
    }
    return true;
}

static bool sample_work(struct io_thread *thread, void *context, struct error *error)
{
    const struct sampler *sampler = context;
    const struct channel_setup setup = {
        .route = &sampler->exercise->setup.job.route,
        .depth = 1,
        .record_bytes = (uint32_t)(sampler->place_bytes + sampler->sector_bytes),
        .random_access = true,
    };
    struct channel *channel = channel_open(thread, &setup, error);
    const bool ok = channel && visit_places(thread, channel, sampler, error);
    channel_close(channel);
    return ok;
}

bool sample_visit(struct exercise *exercise, const struct stamp_search *sampling,
                  struct error *error)
{
    const uint64_t sector = exercise_sector_bytes(&exercise->setup);
    const uint64_t share = divide_up(sampling->end - sampling->start, SAMPLE_PLACES);
    struct sampler sampler = {exercise, sampling, sector,
                              max_u64(1, divide_up(min_u64(share, sampling->place_bytes), sector)) *
                                  sector};
    const struct thread_task task = {"looking for stamps", 1, &sampler, .work = sample_work};
    return exercise_evict(exercise, error) &&
           thread_group_run(exercise->setup.context, &task, error);
}

static void take_stamp(void *context, const uint8_t *sector, uint64_t offset, size_t length)
{
    struct stamp_sample *sample = context;
    struct stamp stamp;
    for (size_t i = 0; i < length; i++)
        sample->digest = mix64(sample->digest + GOLDEN_GAMMA + sector[i]);
    sample->has_data |= !is_blank(sector, length);
    if (!stamp_read(sector, length, &stamp, &offset)) {
        if (stamp_version(sector) > STAMP_LATEST_VERSION)
            sample->other_version = stamp_version(sector);
    } else if (stamp.generation >= STAMP_STRESS_BASE) {
        sample->saw_stress = true;
    } else {
        sample->stamps[sample->count++] = stamp;
    }
}

bool sample_take(struct exercise *exercise, struct stamp_sample *sample, struct error *error)
{
    const struct stamp_search sampling = {exercise->setup.job.offset, exercise_end(exercise),
                                          DATA_SECTOR_BYTES, take_stamp, sample};
    return sample_visit(exercise, &sampling, error);
}

uint64_t sample_commonest_run(const struct stamp_sample *sample)
{
    size_t best = 0, best_votes = 0;
    for (size_t i = 0; i < sample->count; i++) {
        size_t votes = 0;
        for (size_t j = i; j < sample->count; j++)
            votes += sample->stamps[j].run == sample->stamps[i].run;
        if (votes > best_votes) {
            best = i;
            best_votes = votes;
        }
    }
    return sample->stamps[best].run;
}

struct stamp sample_latest(const struct stamp_sample *sample, uint64_t run)
{
    const struct stamp *const end = sample->stamps + sample->count;
    struct stamp latest = {run};
    size_t best_votes = 0;
    for (const struct stamp *at = sample->stamps; at < end; at++) {
        size_t votes = 0;
        for (const struct stamp *other = at; other < end; other++)
            votes += stamp_equal(*at, *other);
        if (at->run == run && (at->generation > latest.generation ||
                               (at->generation == latest.generation && votes > best_votes))) {
            latest = *at;
            best_votes = votes;
        }
    }
    return latest;
}

bool samples_overlap(const struct stamp_sample *a, const struct stamp_sample *b, uint64_t run)
{
    for (const struct stamp *at = a->stamps; at < a->stamps + a->count; at++)
        for (size_t i = 0; at->run == run && at->target_number > 0 && i < b->count; i++)
            if (stamp_equal(*at, b->stamps[i]))
                return true;
    return false;
}
