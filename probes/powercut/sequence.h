/*
 * Which write goes where. It follows from the journal's first line alone, and so is part of that
 * stored format: see docs/reference.md.
 *
 * Write 0 fills the range. Writes 1, 2, 3... go to the records in one shuffled order, again and
 * again. They are made in batches, and none starts before the batch ahead of it is acknowledged.
 */
#ifndef STRATA_PROBES_POWERCUT_SEQUENCE_H
#define STRATA_PROBES_POWERCUT_SEQUENCE_H

#include "core/engine/stamp.h"

/* At least so many batches fit in the range, so a record is never written twice at a time. */
#define SEQUENCE_LEAST_BATCHES 4

struct cut_sequence {
    uint64_t run;  /* never the same twice, lest an earlier run's stamps pass for this one's */
    uint64_t seed; /* of the order */
    uint64_t offset, records, record_bytes;
    uint64_t batch;
    bool fua;
};

/* A run begins with the second at which it started, so that the later of two can be told. */
uint64_t sequence_fresh_run(void);
bool sequence_run_is_later(uint64_t run, uint64_t than);

/* The record of a write from 1 on, and the first write of a record. */
uint64_t sequence_record(const struct cut_sequence *sequence, uint64_t write);
uint64_t sequence_first_write(const struct cut_sequence *sequence, uint64_t record);

static inline struct stamp sequence_stamp(const struct cut_sequence *sequence, uint64_t write)
{
    return (struct stamp){sequence->run, STAMP_STRESS_BASE + write};
}

/* In the first sector of the next write's record: strata ended by itself, so there was no cut. */
static inline struct stamp sequence_stop_mark(const struct cut_sequence *sequence)
{
    return (struct stamp){sequence->run, UINT64_MAX};
}

static inline uint64_t sequence_bytes(const struct cut_sequence *sequence)
{
    return sequence->records * sequence->record_bytes;
}

#endif
