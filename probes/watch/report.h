/* A sample as findings, views and sentences: for the summary, and for each second on the way. */
#ifndef STRATA_PROBES_WATCH_REPORT_H
#define STRATA_PROBES_WATCH_REPORT_H

#include "core/result/result.h"
#include "probes/watch/suspects.h"

struct analysis {
    const struct sample *sample;
    const struct processes *processes;
    struct split splits[WORKLOADS];
    struct verdict verdicts[WORKLOADS][2];
    struct slow_members slow;
    struct neighbour neighbour;
};

/* It sorts the processes, and keeps pointers to both arguments. The caller frees it. */
struct analysis *analyse(const struct sample *sample, struct processes *processes);

void report_workloads(const struct analysis *analysis, struct result *result);
void report_devices(const struct analysis *analysis, struct result *result);
void report_processes(const struct analysis *analysis, size_t shown, struct result *result);
void report_conclusions(const struct analysis *analysis, struct result *result);

/* What the top level is called: "ext4", "the filesystems", or for a device "the system call". */
const char *top_level_name(const struct topology *topology);

#endif
