/* A sample as findings, views and sentences: for the summary, and for each second on the way. */
#ifndef STRATA_PROBES_WATCH_REPORT_H
#define STRATA_PROBES_WATCH_REPORT_H

#include "core/result/result.h"
#include "probes/watch/analysis.h"
#include "probes/watch/users.h"

/* Each of these saves all that it has in "findings", and shows at most `shown` rows. */
void report_disks(const struct analysis *analysis, size_t shown, const char *title,
                  struct result *result);
void report_services(const struct analysis *analysis, size_t shown, const char *title,
                     struct result *result);
void report_processes(struct processes *processes, uint64_t unattributed, size_t shown,
                      struct result *result);
void report_watched_files(struct files *files, const struct topology *topology, size_t shown,
                          struct result *result);

void report_workloads(const struct analysis *analysis, struct result *result);
void report_devices(const struct analysis *analysis, struct result *result);

/* A table of one class, with only the `shown` levels that add the most. */
void show_levels(const struct analysis *analysis, enum io_class class, size_t shown,
                 const char *title, struct result *result);

/* The sentences: where each class's time goes, and then why. What needs attention most is last. */
void conclude_workload(const struct analysis *analysis, enum io_class class, struct result *result);
void conclude_causes(const struct analysis *analysis, struct result *result);
void report_conclusions(const struct analysis *analysis, struct result *result); /* all of them */

/* Without serial numbers: "vg/home", "sda queue and others". */
struct node_title place_in_brief(const struct topology *topology,
                                 const struct attribution *attribution);

/* What the top level is called: "ext4", "the filesystems", or for a device "the system call". */
const char *top_level_name(const struct topology *topology, size_t focus);

#endif
