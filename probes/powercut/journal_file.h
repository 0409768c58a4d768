/* Where a journal may be written: a file, or "-" for stdout. */
#ifndef STRATA_PROBES_POWERCUT_JOURNAL_FILE_H
#define STRATA_PROBES_POWERCUT_JOURNAL_FILE_H

#include "probes/powercut/journal.h"
#include "probes/run/run.h"

/* Refuses a place that would share the fate of the run's target, or that holds something else. */
bool journal_file_check(struct run *run, const char *path, struct error *error);

/* Empties or creates it; -1 on failure. A journal on stdout moves the report to stderr. */
int journal_file_create(const char *path, struct error *error);

/* Lets a later run replace it. One that cannot take a further line is left as it is. */
void journal_file_mark_checked(const char *path, const struct journal *journal);

bool journal_is_stdout(const char *path);

#endif
