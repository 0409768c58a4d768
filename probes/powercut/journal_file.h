/* Where a journal may be written: a file, or "-" for stdout. */
#ifndef STRATA_PROBES_POWERCUT_JOURNAL_FILE_H
#define STRATA_PROBES_POWERCUT_JOURNAL_FILE_H

#include "probes/run.h"

/* Refuses a place that would share the fate of the run's target, or that holds something else. */
bool journal_file_check(struct run *run, const char *path, struct error *error);

/* Empties or creates it; -1 on failure. A journal on stdout moves the report to stderr. */
int journal_file_create(struct run *run, const char *path, struct error *error);

bool journal_is_stdout(const char *path);

#endif
