/*
 * Writes the journal from a thread of its own. The target never waits for it, and so is busy when
 * the power goes; a journal that is behind only claims less than was acknowledged.
 */
#ifndef STRATA_PROBES_POWERCUT_JOURNAL_WRITER_H
#define STRATA_PROBES_POWERCUT_JOURNAL_WRITER_H

#include "probes/powercut/journal.h"

struct journal_writer;

/* Takes over the descriptor. The first line is durable when it returns. NULL on failure. */
struct journal_writer *journal_writer_open(int descriptor, const char *name,
                                           const struct journal_header *header,
                                           struct error *error);

/* From any thread; it does not wait. False once the journal has failed. */
bool journal_writer_note(struct journal_writer *writer, struct journal_entry entry);

/* Waits up to `timeout_ns` for the last entry to be durable, and frees the writer. */
bool journal_writer_close(struct journal_writer *writer, uint64_t timeout_ns, struct error *error);

#endif
