/* A fio job as a source of requests for the engine. */
#ifndef STRATA_PROBES_FIO_SOURCE_SOURCE_H
#define STRATA_PROBES_FIO_SOURCE_SOURCE_H

#include <pthread.h>

#include "probes/fio/source/contents.h"
#include "probes/fio/source/pace.h"
#include "probes/fio/source/written.h"
#include "probes/fio/steady.h"
#include "probes/shared/trace/trace.h"

enum job_phase {
    PHASE_DELAYED,
    PHASE_WORKING,
    PHASE_CATCHING_UP, /* verify_backlog */
    PHASE_FLUSHING,    /* after a pass over the files */
    PHASE_VERIFYING,
    PHASE_ENDED,
};

/* What the job knows of the request in one of its slots. */
struct job_slot {
    uint32_t file;
    uint32_t ready_bytes;
    bool shifted;               /* by iomem_align */
    bool verifying;             /* a read of what this job wrote */
    bool uncounted;             /* a closing flush, which fio leaves out of its figures */
    const struct request *sent; /* under serialize_overlap, while it is in flight */
};

/* What the jobs of one flow_id share: of those that have not ended, their requests and weights. */
struct flow {
    _Atomic uint64_t ios, weight;
};

struct job_run {
    /* Set by whoever runs it. */
    const struct fio_job *job;
    const struct job_spec *spec;
    struct route *routes; /* one for each extent */
    uint32_t depth;
    uint64_t delay_ns;
    const struct job_run *awaited; /* the first copy of the job that wait_for names, or NULL */
    struct stamp first_stamp;
    bool exits_all;
    bool as_fio;                 /* strata was started under that name */
    struct flow *flow, own_flow; /* NULL without one; else that of the first of its jobs */
    struct job_run *peers;       /* all jobs of its stage, itself among them */
    uint32_t peer_count;
    bool watched; /* another thread reads `record.stats`, under `lock` */
    pthread_mutex_t lock;
    atomic_bool stop, ended;
    struct steady_watch *steady; /* of the first of those that are reported together */

    /* What became of it. */
    struct record record;
    struct depth_search search;
    int error_number;   /* of what ended it */
    struct error error; /* the first, even if it went on */
    uint64_t verified_bytes;
    double margin; /* of the rate of its section, in the first copy */
    bool unverified, ended_in_ramp, filled, ends_run;

    /* The rest is the source's own. */
    enum job_phase phase;
    bool ramping, restart, plain;
    bool reads_alike; /* it only reads one file in a shuffle, and no option acts between two
                         requests */
    uint64_t began_ns, deadline_ns, not_before_ns;
    uint32_t in_flight;
    struct job_slot *slots;
    uint32_t shift_bytes;

    struct walk walk;
    struct cursor *cursors;
    uint32_t *open_files, open_count; /* those not yet used up in this pass */
    uint32_t turn;                    /* the place in open_files of the one being served */
    uint64_t turn_left;
    struct skewed file_skew;

    uint64_t loops_left;
    uint64_t bytes, bytes_limit, ios, ios_limit; /* issued, of all passes */
    uint64_t pass_start_ios, pass_start_bytes, pass_limit_bytes, verified_ios;
    uint64_t writes, since_thought, since_verified, flow_ios;

    enum { FLUSH_NONE, FLUSH_DATA, FLUSH_ALL } flush_due;
    uint32_t flush_file;
    uint32_t closing; /* files that the last pass left open, and that fsync_on_close flushes */
    bool just_flushed, flush_blocks, draining;
    struct span trimmed; /* of trimwrite: to be written next */
    struct placed {
        struct span span;
        enum direction direction;
        uint32_t file;
    } deferred; /* by serialize_overlap, until the queue is empty */

    struct trace_reader *iolog; /* of read_iolog */
    struct trace_entry logged;  /* its next request, if `has_logged` */
    bool has_logged;

    struct pace pace;
    struct contents contents;
    struct written written;
    bool remembers, may_overlap;
    bool rewrites; /* it goes round in sequence until io_size, and checks each block's last write */
};

/* Its context is an array of job_run, one for each of the engine's threads. `gated` jobs start each
 * at its own time. */
struct source job_source(struct job_run *runs, bool gated);

/* Before any job of the stage starts, once `peers` and `awaited` are set. */
void job_join_flow(struct job_run *run);

/* Between source.c, which decides what comes next, and request.c and outcome.c. */
enum step { STEP_MADE, STEP_WAIT, STEP_DRAIN, STEP_PASS_OVER };

bool job_renew_files(struct job_run *run); /* for unlink_each_loop */
bool job_begin_pass(struct job_run *run);
enum step job_make_request(struct job_run *run, struct request *request, uint64_t now_ns,
                           uint64_t *wake_ns);
/* With `reads_alike`, after a request was made: as many more as the pass has, up to `count`. */
uint32_t job_make_like_reads(struct job_run *run, struct request *const *requests, uint32_t count);
void job_aim(struct job_run *run, struct request *request, enum operation op, uint32_t file,
             struct span span);
void job_aim_flush(struct job_run *run, struct request *request, uint32_t file, bool all,
                   bool counted);
void job_forget_cache(const struct job_run *run, uint32_t file);
void job_see_outcomes(struct job_run *run, struct request *const *requests, uint32_t count,
                      uint64_t now_ns);

/* Counts an error, and unless the job tolerates it, ends the job. */
void job_note_error(struct job_run *run, int number, bool tolerated, const struct error *error);

#endif
