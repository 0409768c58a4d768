/* Reading a range back after a cut, and judging each record by what was acknowledged. */
#ifndef STRATA_PROBES_POWERCUT_CHECK_H
#define STRATA_PROBES_POWERCUT_CHECK_H

#include "probes/powercut/sequence.h"
#include "probes/shared/exercise/exercise.h"

#define CHECK_CELLS 256

/* In rising order of how bad they are. */
enum cell_state { CELL_UNREAD, CELL_KEPT, CELL_TORN_IN_FLIGHT, CELL_LOST, CELL_DAMAGED };

/* Counts of records. One record may be in several. */
struct cut_losses {
    uint64_t lost;     /* its last acknowledged write is not all there */
    uint64_t reverted; /* of those: data from before that write came back */
    uint64_t torn;     /* holds part of a write, and part of something else */
    uint64_t torn_in_flight;
    uint64_t shorn;     /* was in flight, and has a sector that is neither old nor new */
    uint64_t disturbed; /* was not being written, and has a sector that is none of its writes */
    uint64_t oldest_reverted; /* the write; 0 if none */
    uint64_t cell_records;
    uint8_t cells[CHECK_CELLS];
};

struct cut_check {
    struct cut_sequence sequence;
    uint64_t acknowledged; /* by the journal; raised to what the target itself proves */

    struct exercise *exercise; /* with the damage; the caller frees it */
    struct cut_losses losses;
    bool complete;
    bool stop_marked;   /* see sequence_stop_mark */
    bool any_own;       /* some sector carries a stamp of this run */
    uint64_t later_run; /* whose stamps were seen, or 0 */
};

/* Only reads. The setup's record is a multiple of the stamp's sector. */
bool cut_check_run(struct cut_check *check, const struct exercise_setup *setup,
                   struct measurement *measurement, struct error *error);

#endif
