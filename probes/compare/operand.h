/* Telling a saved result from a target to time. */
#ifndef STRATA_PROBES_COMPARE_OPERAND_H
#define STRATA_PROBES_COMPARE_OPERAND_H

#include <stddef.h>

#include "core/base/error.h"

/* Sets `saved` if all operands are results, and clears it if all are targets. A mix is refused. */
bool operands_classify(char *const *paths, size_t count, bool *saved, struct error *error);

#endif
