#include "probes/shared/exercise/exercise.h"

#include <stdlib.h>

#include "core/base/memory.h"
#include "drivers/graph/graph.h"

#define SHARES_MAX 32

uint64_t exercise_share(const struct exercise_setup *setup, uint64_t whole)
{
    for (uint32_t parts = 1; parts < setup->targets && parts < SHARES_MAX; parts *= 2)
        whole /= 2;
    return whole;
}

uint64_t exercise_time_left_ns(const struct exercise *exercise)
{
    const uint64_t spent_ns = clock_now(exercise->setup.context->clock) - exercise->start_ns;
    const uint64_t time_ns = exercise->errors > 0 ? 0 : exercise->setup.repeat_ns;
    return time_ns - min_u64(time_ns, spent_ns);
}

struct exercise *exercise_create(const struct exercise_setup *setup)
{
    struct exercise *exercise = must_allocate(1, sizeof *exercise);
    exercise->setup = *setup;
    exercise->witnesses[0] = exercise->witnesses[1] = NO_OFFSET;
    exercise->start_ns = clock_now(setup->context->clock);
    exercise->ledger.limit = (size_t)exercise_share(setup, LEDGER_LIMIT);
    pthread_mutex_init(&exercise->lock, NULL);
    surface_init(&exercise->surface, setup->job.offset, setup->job.length);
    return exercise;
}

void exercise_free(struct exercise *exercise)
{
    if (!exercise)
        return;
    pthread_mutex_destroy(&exercise->lock);
    ledger_free(&exercise->ledger);
    text_free(&exercise->report.command);
    free(exercise);
}

struct job exercise_job(const struct exercise_setup *setup, const char *name, enum load load)
{
    struct job job = setup->job;
    job.workload = (struct workload){.name = name,
                                     .load = load,
                                     .record_bytes = setup->record_bytes,
                                     .depth = setup->depth,
                                     .threads = setup->threads};
    return job;
}

uint32_t exercise_sector_bytes(const struct exercise_setup *setup)
{
    const struct route *route = &setup->job.route;
    return (uint32_t)max_u64(max_u64(DATA_SECTOR_BYTES, route->traits.alignment_bytes),
                             route->target->logical_block_bytes);
}

/* One request at a time has no neighbour to be merged with. */
static uint64_t merge_bytes(const struct exercise *exercise)
{
    uint64_t most = 0;
    if (exercise->setup.depth <= 1 && exercise->setup.threads <= 1)
        return 0;
    EACH_NODE (device, target_graph(exercise->setup.job.route.target)->devices)
        most = max_u64(most, device->whole->queue.max_request_bytes);
    return most;
}

static void keep(struct exercise *exercise, const struct damage *damage)
{
    if (ledger_excuse_merged(&exercise->ledger, damage, merge_bytes(exercise)))
        return;
    struct damage dated = *damage;
    dated.pass = exercise->pass;
    ledger_add(&exercise->ledger, &dated);
    surface_mark_damaged(&exercise->surface, damage->offset, damage->length);
}

bool exercise_note(struct exercise *exercise, const struct damage *damage)
{
    pthread_mutex_lock(&exercise->lock);
    const bool room = !exercise_is_full(exercise);
    if (room) {
        exercise->errors++;
        keep(exercise, damage);
    }
    pthread_mutex_unlock(&exercise->lock);
    return room;
}

void exercise_note_more(struct exercise *exercise, const struct damage *damage)
{
    pthread_mutex_lock(&exercise->lock);
    keep(exercise, damage);
    pthread_mutex_unlock(&exercise->lock);
}
