/* Telling a saved result from a target to time, and one side from the other. */
#ifndef STRATA_PROBES_COMPARE_OPERAND_H
#define STRATA_PROBES_COMPARE_OPERAND_H

#include "probes/compare/saved.h"
#include "probes/run/run.h"

/* Sets `saved` if all operands are results, and clears it if all are targets. A mix is refused. */
bool operands_classify(char *const *paths, size_t count, bool *saved, struct error *error);

/*
 * Fills one input for each of the run's operands, which are saved results. Under --before and
 * --after, which stand at the operands that their lists give, there are two indexes, in that order.
 */
bool operands_group(const struct run *run, const struct number_list *before,
                    const struct number_list *after, struct saved_input *inputs,
                    struct error *error);

#endif
