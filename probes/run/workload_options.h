/* The workload options that have a grammar of their own, and the workload that all of them
 * describe. */
#ifndef STRATA_PROBES_RUN_WORKLOAD_OPTIONS_H
#define STRATA_PROBES_RUN_WORKLOAD_OPTIONS_H

#include "probes/run/run.h"

/* For the option table. Each fills the field of struct settings that has its name. */
option_parser parse_sync, parse_record_mix, parse_skew, parse_cpus;
const char *pattern_choice(size_t index); /* 0 is random; the rest spell sequential */

/* Refuses options that would have no effect on these operations, or on no random pattern. */
bool load_options_check(const struct settings *settings, bool any_random, struct error *error);

/*
 * All that the options say of a workload, but for what they may list (operation, record, depth and
 * threads) and the stop rule. Under --record-mix it has the record too. It points into them.
 */
struct workload settings_workload(const struct settings *settings, bool random);
struct job_choices settings_choices(const struct settings *settings);

/* settings_workload, with a name, the run's seed and its variant. */
struct workload load_options_workload(struct run *run, const char *name, bool random);

#endif
