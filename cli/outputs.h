/* Where results go: vetting the files that options name, and writing to them. */
#ifndef STRATA_CLI_OUTPUTS_H
#define STRATA_CLI_OUTPUTS_H

#include "probes/probe.h"

/* Refuses, and silences, a stdout or stderr that leads to a disk or to an input known by now. */
bool check_redirections(const struct run *run, struct error *error);

/* No output may be a disk, a target, an input or another output. */
bool check_outputs(const struct probe *command, struct run *run, struct error *error);

/* That an output cannot be written fails the run, but counts against no target. */
void add_output_error(struct result *result, struct error *error);

/* Writes --html and --csv. `labels` is NULL for a live run. */
bool save_reports(const struct settings *settings, const struct result *results,
                  const char *const *labels, size_t count, struct error *error);

/*
 * Finishes the result, saves it and prints it. Returns the exit code. Files are written only if
 * `vetted`; and an older one is replaced only if the probe `started` and has something to tell, so
 * that neither a slip nor an early signal can cost a result.
 */
int deliver(struct run *run, bool vetted, bool started);

/* Prints a result as text. False if stdout could not take it. */
bool print_result(const struct result *result);
bool print_text(int descriptor, struct text *text); /* and frees it */

#endif
