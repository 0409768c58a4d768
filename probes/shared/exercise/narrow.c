/*
 * A failure can take a drive seconds and a success takes it milliseconds, so both searches here
 * spend successes to save failures.
 */
#include "probes/shared/exercise/narrow.h"

#include <string.h>

#include "core/base/memory.h"

#define PARTS 16         /* of a span that failed: 1 MiB is down to a sector in three failures */
#define CRAWL_SECTORS 32 /* of a bad stretch are tried one by one */
#define STRIDE_SHARE 4   /* after that, each step is this fraction of the stretch so far */

enum attempt { ATTEMPT_GOOD, ATTEMPT_BAD, ATTEMPT_STOPPED };

struct sector_search {
    struct narrowing *narrowing;
    struct worker *worker;
    uint64_t sector_bytes;
    uint64_t bad_end; /* of the last damage that was recorded */
    bool failed;      /* `error` ends the run */
    struct error *error;
};

bool target_still_answers(struct worker *worker, struct error *error)
{
    struct exercise *exercise = worker->exercise;
    pthread_mutex_lock(&exercise->lock);
    const uint64_t witnesses[] = {exercise->witnesses[1], exercise->witnesses[0]};
    pthread_mutex_unlock(&exercise->lock);
    if (witnesses[1] == NO_OFFSET)
        return true;

    for (size_t i = 0; i < COUNT_OF(witnesses); i++) {
        struct error ignored;
        const uint64_t length =
            min_u64(exercise_sector_bytes(&exercise->setup), exercise_end(exercise) - witnesses[i]);
        if (witnesses[i] != NO_OFFSET && worker_evict(worker, &ignored) &&
            channel_transfer(worker->spare, OP_READ, witnesses[i], (uint32_t)length, NULL,
                             &ignored))
            return true;
    }
    const struct error cause = *error;
    error_set(error, STATUS_FAILED, "vanished",
              "%s has gone offline: sectors that were good now fail too. Check its power and "
              "cable, and the kernel's log",
              exercise->setup.job.route.target->path);
    error_locate(error, cause.offset, cause.length);
    return false;
}

static enum attempt attempt(struct sector_search *search, uint64_t offset, uint64_t length)
{
    struct worker *worker = search->worker;
    const enum operation op = search->narrowing->request->op;
    if (thread_stopping(worker->thread))
        return ATTEMPT_STOPPED;
    if (op == OP_WRITE)
        stamp_fill(worker_spare_buffer(worker), search->narrowing->stamp, offset, (size_t)length);
    else
        poison(worker_spare_buffer(worker), (size_t)length);
    if (channel_transfer(worker->spare, op, offset, (uint32_t)length, NULL, search->error))
        return ATTEMPT_GOOD;
    search->failed =
        strcmp(search->error->code, "io") != 0 || !target_still_answers(worker, search->error);
    return search->failed ? ATTEMPT_STOPPED : ATTEMPT_BAD;
}

static struct damage failure(const struct sector_search *search, uint64_t offset, uint64_t end)
{
    const bool writing = search->narrowing->request->op == OP_WRITE;
    return (struct damage){.offset = offset,
                           .length = end - offset,
                           .kind = writing ? DAMAGE_UNWRITABLE : DAMAGE_UNREADABLE,
                           .reread = REREAD_SAME};
}

/* Tries a sector ahead of a bad stretch. If it fails, the stretch is taken to reach that far. */
static enum attempt try_ahead(struct sector_search *search, uint64_t offset)
{
    struct narrowing *narrowing = search->narrowing;
    const uint64_t end = min_u64(offset + search->sector_bytes, narrowing->limit);
    const enum attempt outcome = attempt(search, offset, end - offset);
    if (outcome == ATTEMPT_BAD) {
        struct damage damage = failure(search, narrowing->reached, end);
        damage.presumed_bytes = offset - narrowing->reached;
        exercise_note_more(search->worker->exercise, &damage);
        narrowing->reached = search->bad_end = end;
    }
    return outcome;
}

/* Follows a bad stretch in growing strides, then halves the last stride to find its exact end. */
static bool cross_dead(struct sector_search *search, uint64_t start)
{
    const struct narrowing *narrowing = search->narrowing;
    const uint64_t sector = search->sector_bytes;
    const bool crawl = search->worker->exercise->setup.every_sector;
    uint64_t good = NO_OFFSET;
    while (narrowing->reached < min_u64(good, narrowing->limit)) {
        const uint64_t at = narrowing->reached, dead = at - start;
        uint64_t stride = crawl || dead < CRAWL_SECTORS * sector ? 0 : dead / STRIDE_SHARE;
        if (good != NO_OFFSET)
            stride = (good - at) / 2;
        const uint64_t ahead = at + round_down(min_u64(stride, narrowing->limit - 1 - at), sector);
        const enum attempt outcome = try_ahead(search, ahead);
        if (outcome == ATTEMPT_STOPPED)
            return false;
        if (outcome == ATTEMPT_GOOD)
            good = ahead;
    }
    return true;
}

static bool blame_sector(struct sector_search *search, uint64_t offset, uint64_t end)
{
    const struct damage damage = failure(search, offset, end);
    if (!exercise_note(search->worker->exercise, &damage))
        return false;
    search->narrowing->reached = search->bad_end = end;
    return cross_dead(search, offset);
}

/* The piece moves to the request's own buffer, which frees the spare one for a re-read. */
static bool salvage(struct sector_search *search, uint64_t offset, uint64_t end)
{
    struct narrowing *narrowing = search->narrowing;
    size_t length = (size_t)(end - offset);
    if (narrowing->salvage) {
        uint8_t *data = narrowing->request->buffer + (offset - narrowing->request->offset);
        memcpy(data, worker_spare_buffer(search->worker), length);
        length = narrowing->salvage(narrowing->context, search->worker, data, offset, length);
    }
    narrowing->reached = offset + length;
    return narrowing->reached == end;
}

/* A span failed, yet all its parts went through. */
static bool blame_path(struct sector_search *search, uint64_t offset, uint64_t end)
{
    struct damage damage = failure(search, offset, end);
    damage.reread = REREAD_GOOD;
    search->bad_end = end;
    return exercise_note(search->worker->exercise, &damage);
}

/* Works through a span that failed as a whole. False if it had to stop. */
static bool search_span(struct sector_search *search, uint64_t offset, uint64_t end)
{
    const uint64_t sector = search->sector_bytes;
    const uint64_t part_bytes = divide_up(divide_up(end - offset, sector), PARTS) * sector;
    while (search->narrowing->reached < end) {
        const uint64_t from = search->narrowing->reached, to = min_u64(from + part_bytes, end);
        if (exercise_is_full(search->worker->exercise))
            return false;
        const enum attempt outcome = attempt(search, from, to - from);
        if (outcome == ATTEMPT_STOPPED)
            return false;
        const bool going = outcome == ATTEMPT_GOOD ? salvage(search, from, to)
                           : to - from <= sector   ? blame_sector(search, from, to)
                                                   : search_span(search, from, to);
        if (!going)
            return false;
    }
    return search->bad_end > offset || blame_path(search, offset, end);
}

/* Unless a second try succeeds, the write pointer stays short of every later place in the zone. */
static void retry_at_pointer(struct sector_search *search, uint64_t offset, uint64_t end)
{
    struct narrowing *narrowing = search->narrowing;
    const enum attempt outcome = attempt(search, offset, end - offset);
    if (outcome == ATTEMPT_STOPPED)
        return;
    struct damage damage =
        failure(search, offset, outcome == ATTEMPT_GOOD ? end : narrowing->limit);
    damage.reread = outcome == ATTEMPT_GOOD ? REREAD_GOOD : REREAD_SAME;
    exercise_note(search->worker->exercise, &damage);
    narrowing->reached = offset + damage.length;
}

bool narrow(struct narrowing *narrowing, struct error *error)
{
    const struct request *request = narrowing->request;
    struct sector_search search = {
        .narrowing = narrowing,
        .worker = narrowing->worker,
        .sector_bytes = exercise_sector_bytes(&narrowing->worker->exercise->setup),
        .bad_end = narrowing->reached,
        .error = error,
    };
    if (narrowing->at_pointer)
        retry_at_pointer(&search, request->offset, request->offset + request->length);
    else
        search_span(&search, request->offset, request->offset + request->length);
    return !search.failed;
}
