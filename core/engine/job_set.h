/* The state of one call of measure. For measure.c, which runs it, and job_sum.c, which adds it up.
 */
#ifndef STRATA_CORE_ENGINE_JOB_SET_H
#define STRATA_CORE_ENGINE_JOB_SET_H

#include "core/engine/io_loop.h"
#include "core/engine/meter.h"
#include "core/engine/timeline.h"

#define TRIALS 10

struct job_thread {
    struct io_loop loop; /* first, so that on_mark finds the rest */
    struct job_set *set;
    struct job_state *state;
    struct shard shard;
    uint32_t depth, first_slot;
    struct generator own_generator, *generator;
    struct lanes lanes;
    bool opened, timed;
    struct mark reported; /* what the timeline has of it */
    uint64_t cpu_ns;
};

struct job_state {
    const struct job *job;
    struct source source;
    struct zoned_job *zoned; /* NULL unless the source was wrapped for a zoned disk */
    struct schedule schedule;
    struct job_thread **threads;
    uint32_t thread_count, running;
    struct timeline timeline;
    uint64_t origin_ns;
    uint64_t io_end_ns, end_ns; /* before and after the closing flush; 0 until then */
    struct meter meter;
    bool metering;
    struct measurement *measurement;
};

/* The lock is taken once a timeline bin, never for each request. */
struct job_set {
    const struct run_context *context;
    struct job_state *states;
    size_t count;
    struct job_thread **threads;
    uint32_t thread_count;
    struct io_thread *first;
    struct machine_detail *details; /* for the first job's meter; may be NULL */

    pthread_mutex_t lock;
    uint64_t next_settle_ns;
};

/* Passes a thread's work up to `mark` on to its job's timeline. */
void job_thread_report(struct job_thread *thread, struct mark mark);

/* Completes the measurements, however the run ended. */
void job_set_sum_up(const struct job_set *set);

#endif
