/*
 * The exerciser's loop. It keeps every queue full of the requests that a duty asks for. A request
 * that needs a closer look is held until its queue has drained, so that slow retries neither
 * age the other requests into a false hang nor count in their latency.
 */
#ifndef STRATA_PROBES_EXERCISE_PUMP_H
#define STRATA_PROBES_EXERCISE_PUMP_H

#include "core/engine/channel.h"
#include "core/engine/meter.h"
#include "probes/exercise/exercise.h"

struct worker {
    struct exercise *exercise;
    struct io_thread *thread;
    uint32_t depth;
    size_t first_slot; /* its slot 0, among the slots of all workers */
    struct channel *channel;
    struct channel *spare; /* of depth 1, for a closer look */
    struct damage suspect; /* seen but not yet re-read; it is recorded should the re-read hang */
    struct damage last;    /* recorded for this request: what continues it is the same error */
};

enum offer { OFFER_READY, OFFER_LATER, OFFER_NONE };

struct duty {
    const char *activity;
    bool random_access;
    void *context;

    /* Makes the next request, with its data. */
    enum offer (*prepare)(void *context, struct worker *worker, struct request *request);

    /* Takes a request that succeeded. False if it needs a closer look. */
    bool (*accept)(void *context, struct worker *worker, struct request *request, uint64_t now_ns);

    /* The closer look, also at a request that failed with an I/O error. False ends the run. */
    bool (*follow_up)(void *context, struct worker *worker, struct request *request,
                      struct error *error);

    double (*fraction)(void *context, const struct progress *progress);
};

size_t pump_slot_count(const struct exercise *exercise);

static inline size_t worker_slot(const struct worker *worker, const struct request *request)
{
    return worker->first_slot + request->slot;
}

static inline bool worker_stopping(const struct worker *worker)
{
    return thread_stopping(worker->thread) || exercise_is_full(worker->exercise);
}

/* Does the duty to its end, or until the run stops. Adds its requests to `measurement`. */
bool pump_run(struct exercise *exercise, const struct duty *duty, struct measurement *measurement,
              struct error *error);

/* meter_stop, but the time stays that of the requests, without setting up. */
void pump_stop_meter(const struct meter *meter, struct measurement *measurement);

/* Makes what was written durable. */
bool pump_flush(struct exercise *exercise, struct error *error);

/* Where reads go through the page cache, empties it of the target. */
bool pump_evict(struct exercise *exercise, struct error *error);
bool worker_evict(struct worker *worker, struct error *error);

static inline uint8_t *worker_spare_buffer(const struct worker *worker)
{
    return channel_request(worker->spare, 0)->buffer;
}

/* Fills a buffer before a read, lest a read that moves nothing pass on what was there. */
void poison(uint8_t *buffer, size_t length);

#endif
