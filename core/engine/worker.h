/* One thread of a measurement: the timed loop and what it counts. For measure.c only. */
#ifndef STRATA_CORE_ENGINE_WORKER_H
#define STRATA_CORE_ENGINE_WORKER_H

#include "core/engine/channel.h"
#include "core/engine/pattern.h"
#include "core/engine/request_log.h"

/* How far one spell of the loop goes. UINT64_MAX is no limit. */
struct spell {
    uint64_t origin_ns, deadline_ns;
    uint64_t requests, bytes;
    bool timed; /* not the warm-up */
};

/* Operations done by some time. A rewrite, or a write with its flush, is one operation. */
struct mark {
    uint64_t at_ns, ios, bytes;
};

struct tally {
    struct mark done;
    uint64_t written_bytes;
    uint64_t queued_ns; /* latency spent behind the others of a batch that all came back at once */
    struct histogram latency;
    struct histogram *response; /* when paced */
};

/* An operation's progress through its one or more requests. */
struct errand {
    uint64_t start_ns, due_ns;
    uint32_t length;
    bool wrote;
};

/* Requests fall due at even steps, kept exact as nanoseconds and a remainder over the rate. */
struct schedule {
    uint64_t due_ns, remainder;
    uint64_t step_ns, step_remainder;
};

struct worker {
    const struct workload *workload;
    const struct job *job;
    struct place place;
    uint32_t depth;

    /*
     * Called when the time passes `next_mark_ns`, with the tally before and after the completions
     * that passed it. It sets the next one.
     */
    void (*on_mark)(struct worker *worker, struct mark before);
    uint64_t next_mark_ns;

    struct io_thread *thread;
    struct channel *channel;
    struct pattern pattern;
    struct random choices;
    uint64_t key, read_threshold;
    struct spell spell;
    struct schedule schedule;
    struct request **idle, **batch;
    uint32_t idle_count;
    struct errand *errands;
    struct log_page *log_page;
    bool failed;
    struct error *error;
    struct tally tally;
};

/* The fields above `thread` are the caller's to set first. Errors go to `error` from here on. */
bool worker_open(struct worker *worker, struct io_thread *thread, struct error *error);
void worker_close(struct worker *worker); /* on its own thread */
void worker_free(struct worker *worker);

/* Issues requests until the spell ends or the thread group stops, then drains. */
void worker_run(struct worker *worker, const struct spell *spell);
void worker_forget(struct worker *worker); /* clears the tally, after a warm-up */
void worker_flush(struct worker *worker);

#endif
