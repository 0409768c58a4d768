#include "probes/exercise/exercise.h"

#include <stdlib.h>

#include "core/base/memory.h"

struct exercise *exercise_create(const struct exercise_setup *setup)
{
    struct exercise *exercise = must_allocate(1, sizeof *exercise);
    exercise->setup = *setup;
    exercise->witnesses[0] = exercise->witnesses[1] = NO_OFFSET;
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

static void keep(struct exercise *exercise, const struct damage *damage)
{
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
