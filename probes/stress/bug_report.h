/* The block to paste into a bug report. It names neither the host nor any serial number. */
#ifndef STRATA_PROBES_STRESS_BUG_REPORT_H
#define STRATA_PROBES_STRESS_BUG_REPORT_H

#include "probes/shared/checked/load.h"
#include "probes/stress/shrink.h"

struct bug_facts {
    const struct checked_load *load;
    const char *verdict;         /* the reasons, for a failure that has no request */
    const json_t *kernel_lines;  /* NULL if the log could not be read */
    const struct shrunk *shrunk; /* its recipe may be empty */
    const char *load_command, *replay_command;
};

/* An array of lines. `host` is the result's. */
json_t *bug_report_lines(const struct bug_facts *facts, const json_t *host);

/* What stands for the target in those commands: its real names may hold its serial number. */
const char *target_placeholder(const struct target *target);

#endif
