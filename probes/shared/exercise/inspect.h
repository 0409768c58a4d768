/* Judging data that was read against the stamp that it should carry. */
#ifndef STRATA_PROBES_SHARED_EXERCISE_INSPECT_H
#define STRATA_PROBES_SHARED_EXERCISE_INSPECT_H

#include "probes/shared/exercise/stage.h"

struct read_data {
    const uint8_t *data;
    uint64_t offset;
    size_t length;
    struct stamp expected;
    bool excuse_unwritable; /* where the ledger has a failed write, anything may be there */
    bool zeroed;            /* zeros are expected, and of the stamp only its run matters */
};

/* How many bytes come before the first sector that is not as expected. */
size_t matching_bytes(const struct read_data *reading);

/* Zeros, or the ones of erased flash. */
bool is_blank(const uint8_t *data, size_t length);

/* What is wrong with the first sector of a reading, which is known to differ. */
struct damage diagnose(const struct read_data *reading);

/* The quick look, without I/O. If anything differs, the worker keeps it as its suspect. */
bool inspect_passes(struct worker *worker, const struct read_data *reading);

/*
 * The close look: re-reads what differs, through the spare channel, and records it. Returns how
 * many bytes were judged, which is all of them unless the exercise became full.
 */
size_t inspect_closely(struct worker *worker, const struct read_data *reading);

#endif
