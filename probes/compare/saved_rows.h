/* For saved.c: from the measurements of saved results to rows, like with like. */
#ifndef STRATA_PROBES_COMPARE_SAVED_ROWS_H
#define STRATA_PROBES_COMPARE_SAVED_ROWS_H

#include "probes/compare/saved.h"

/* The warning codes of compare's own. */
#define BACKEND "backend"
#define FEW_TRIALS "few-trials"
#define INCOMPLETE "incomplete"
#define MIXED "unmatched"
#define KERNELS "kernels"
#define PACED "paced"
#define STARVED "starved"
#define UNLIKE "unlike"
#define UNMEASURED "unmeasured"
#define UNRECORDED "unrecorded"

/* Notes that the warning `code` concerns `name`. */
void saved_flag(struct saved *saved, const char *code, const char *name);

/* `measurements` are all that one result has of the candidate. */
void saved_add_scores(struct saved *saved, size_t candidate, const json_t *measurements);

/* For a settled comparison: finds how steady each candidate is, and adds the latency tails. */
void saved_finish_rows(struct saved *saved);

#endif
