/*
 * One stage of an exercise, as a job. Its source holds each request that needs a closer look, until
 * the queue has drained.
 */
#ifndef STRATA_PROBES_SHARED_EXERCISE_STAGE_H
#define STRATA_PROBES_SHARED_EXERCISE_STAGE_H

#include "core/engine/channel.h"
#include "probes/shared/exercise/exercise.h"

/* One thread's part. */
struct worker {
    struct exercise *exercise;
    const struct exercise_stage *stage;
    struct io_thread *thread;
    size_t first_slot;     /* its slot 0, among the slots of all workers */
    struct channel *spare; /* of depth 1, for a closer look */
    struct damage suspect; /* seen but not yet re-read; it is recorded should the re-read hang */
    struct damage last;    /* recorded for this request: what continues it is the same error */
    bool hurried; /* `prepare` sets it with SUPPLY_LATER: ask again as soon as the rest is sent */
};

struct exercise_stage {
    const char *activity;
    enum load load; /* one that writes ends with a flush */
    bool random_access;
    void *context;

    /* Makes the next request, with its data, if it answers SUPPLY_READY. */
    enum supply (*prepare)(void *context, struct worker *worker, struct request *request);

    /* Takes a request that succeeded. False if it needs a closer look. */
    bool (*accept)(void *context, struct worker *worker, struct request *request, uint64_t now_ns);

    /* The closer look, also at a request that failed with an I/O error. False ends the run. */
    bool (*follow_up)(void *context, struct worker *worker, struct request *request,
                      struct error *error);

    double (*fraction)(void *context, const struct progress *progress);

    /* Optional. Before each batch, when all that the worker has made so far has been sent. */
    void (*between)(void *context, struct worker *worker);

    /* Optional. Sees each failed request first. True if that is none, and it is disposed of. */
    bool (*excuse)(void *context, struct worker *worker, struct request *request);
};

/* Runs the stage to its end, or until the run stops. Reads start with an empty page cache. */
bool stage_run(struct exercise *exercise, const struct exercise_stage *stage,
               struct measurement *measurement, struct error *error);

static inline size_t exercise_slot_count(const struct exercise *exercise)
{
    return (size_t)exercise->setup.depth * exercise->setup.threads;
}

static inline size_t worker_slot(const struct worker *worker, const struct request *request)
{
    return worker->first_slot + request->slot;
}

static inline bool worker_stopping(const struct worker *worker)
{
    return thread_stopping(worker->thread) || exercise_is_full(worker->exercise);
}

/* Where reads go through the page cache, empties it of the target. */
bool exercise_evict(struct exercise *exercise, struct error *error);
bool worker_evict(struct worker *worker, struct error *error);

static inline uint8_t *worker_spare_buffer(const struct worker *worker)
{
    return channel_request(worker->spare, 0)->buffer;
}

/* Fills a buffer before a read, lest a read that moves nothing pass on what was there. */
void poison(uint8_t *buffer, size_t length);

#endif
