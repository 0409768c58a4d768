/* Planning a replay, for `replay` and for `compare --replay`. */
#ifndef STRATA_PROBES_SHARED_TRACE_PLAN_H
#define STRATA_PROBES_SHARED_TRACE_PLAN_H

#include "core/engine/quality_flags.h"
#include "probes/run/run.h"
#include "probes/shared/trace/player.h"

struct replay {
    const char *speed; /* --speed */
    bool scale;        /* --scale */

    struct trace trace;
    struct playing playing;
    struct workload workload;
    uint64_t backend;
    char variant[64];
};

/* A trace has its own bursts and pauses: these quality flags would only describe it. */
#define REPLAY_USUAL_FLAGS ((uint32_t)(QUALITY_DEPTH | QUALITY_NOISY | QUALITY_SHIFTED))

#define SCALE_HELP "Shrink a trace's offsets to fit the target, and round them to its sectors"

/*
 * For a probe's `plan`: checks the whole trace, opens the targets, declares what will be written,
 * and makes the workload. Without --speed it is played at `usual_speed`.
 */
bool replay_plan(struct run *run, struct replay *replay, const char *trace_path,
                 char *const *targets, size_t target_count, double usual_speed,
                 struct error *error);

/*
 * For a probe's `run`, before the first request: leaves out what a target turns out to lack, which
 * of a file cannot be asked without consent. False if nothing is left.
 */
bool replay_settle(struct run *run, struct replay *replay, struct error *error);

void replay_free(struct replay *replay);

#endif
