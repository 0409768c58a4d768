/* A probe's options by name, for runs whose options come from elsewhere than the command line. */
#ifndef STRATA_PROBES_RUN_NAMED_OPTIONS_H
#define STRATA_PROBES_RUN_NAMED_OPTIONS_H

#include "probes/probe.h"

/* As if it had been typed. `value` is NULL for a flag. The probe must have the option. */
bool run_set_option(const struct probe *probe, struct run *run, const char *name, const char *value,
                    struct error *error);

/*
 * Of a flag, a number or the first of a list: true for a flag that is set, else the text that
 * run_set_option takes. NULL if the option was not given.
 */
json_t *run_get_option(const struct probe *probe, struct run *run, const char *name);

#endif
