/* A trace as a source of requests for one job. */
#ifndef STRATA_PROBES_SHARED_TRACE_PLAYER_H
#define STRATA_PROBES_SHARED_TRACE_PLAYER_H

#include "core/base/arena.h"
#include "core/engine/workload.h"
#include "probes/shared/trace/trace.h"

#define ON_TIME_NS NS_PER_MS

struct playing {
    const struct trace *trace;
    double speed; /* 0: flat out */
    bool plays[OPERATION_COUNT];
    bool scale;   /* shrink offsets to fit the job's range, and round to its sectors */
    bool repeats; /* start again at the end */
};

/* What the requests that are played have in common. Flushes are not counted. */
struct trace_totals playing_totals(const struct playing *playing);

/* What offsets and lengths must be multiples of. */
uint32_t playing_sector_bytes(const struct playing *playing, const struct route *route);

struct play_record {
    struct histogram lateness; /* of starts, if there is a schedule */
    uint64_t on_time, out_of_order;
    uint64_t last_due_ns, last_done_ns; /* likewise */
};

struct player;

/* Makes it the job's source. Each run of the job goes on where the last stopped. */
struct player *player_open(struct arena *arena, const struct playing *playing, struct job *job,
                           struct error *error);

/* After a run: false if the trace could not be read again as it was. */
bool player_check(const struct player *player, struct error *error);

const struct play_record *player_record(struct player *player);
#endif
