#include "probes/exercise/sample.h"

#include <string.h>

#include "core/base/memory.h"
#include "probes/exercise/stage.h"

struct sampling {
    const struct exercise *exercise;
    struct sample *sample;
};

static void take_stamp(struct sample *sample, const uint8_t *data, uint64_t offset, size_t length)
{
    const size_t skip = (size_t)(-offset % DATA_SECTOR_BYTES);
    if (length < skip + STAMP_HEADER_BYTES)
        return;
    struct stamp stamp;
    uint64_t home;
    if (!stamp_read(data + skip, stamp_piece_bytes(0, length - skip), &stamp, &home)) {
        if (stamp_version(data + skip) > STAMP_VERSION)
            sample->other_version = stamp_version(data + skip);
    } else if (stamp.generation >= STAMP_STRESS_BASE) {
        sample->saw_stress = true;
    } else {
        sample->stamps[sample->count++] = stamp;
    }
}

static bool visit_places(struct io_thread *thread, struct channel *channel,
                         const struct sampling *sampling, struct error *error)
{
    const struct exercise *exercise = sampling->exercise;
    const uint64_t sector = exercise_sector_bytes(&exercise->setup);
    const uint64_t sectors = divide_up(exercise->setup.job.length, sector);
    const uint64_t places = min_u64(sectors, SAMPLE_PLACES);
    for (uint64_t i = 0; i < places && !thread_stopping(thread); i++) {
        const uint64_t offset =
            exercise->setup.job.offset + i * (sectors - 1) / max_u64(1, places - 1) * sector;
        const uint64_t wanted = offset % DATA_SECTOR_BYTES == 0 ? sector : 2 * sector;
        const uint32_t length = (uint32_t)min_u64(wanted, exercise_end(exercise) - offset);
        if (channel_transfer(channel, OP_READ, offset, length, NULL, error))
            take_stamp(sampling->sample, channel_request(channel, 0)->buffer, offset, length);
        else if (strcmp(error->code, "io") != 0)
            return false;
    }
    return true;
}

static bool sample_work(struct io_thread *thread, void *context, struct error *error)
{
    const struct sampling *sampling = context;
    const struct channel_setup setup = {
        .route = &sampling->exercise->setup.job.route,
        .depth = 1,
        .record_bytes = 2 * exercise_sector_bytes(&sampling->exercise->setup),
        .random_access = true,
    };
    struct channel *channel = channel_open(thread, &setup, error);
    const bool ok = channel && visit_places(thread, channel, sampling, error);
    channel_close(channel);
    return ok;
}

bool sample_take(struct exercise *exercise, struct sample *sample, struct error *error)
{
    struct sampling sampling = {exercise, sample};
    const struct thread_task task = {"looking for stamps", 1, &sampling, .work = sample_work};
    return exercise_evict(exercise, error) &&
           thread_group_run(exercise->setup.context, &task, error);
}

uint64_t sample_commonest_run(const struct sample *sample)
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

uint64_t sample_latest_pass(const struct sample *sample, uint64_t run)
{
    uint64_t latest = 0;
    for (size_t i = 0; i < sample->count; i++) {
        if (sample->stamps[i].run == run)
            latest = max_u64(latest, sample->stamps[i].generation);
    }
    return latest;
}
