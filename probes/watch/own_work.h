/* A volume's own work is what it sends down beyond what it was given. All of this is pure. */
#ifndef STRATA_PROBES_WATCH_OWN_WORK_H
#define STRATA_PROBES_WATCH_OWN_WORK_H

#include "probes/watch/sample.h"

/* Each sets step->works. `action` is what the array was busy with meanwhile. */
void note_array_work(struct sample *step, size_t array, const char *action);
void note_snapshot_work(struct sample *step);

/* Whether writes to `origin` are copied to `snapshot` first. */
bool is_snapshot_of(const struct topology *topology, size_t snapshot, size_t origin);

/* Its part of the time that bios spent in the volume's members. */
double own_work_share(const struct sample *sample, size_t volume);

/* "md0's check", "snapshot vg/old" */
struct node_title own_work_name(const struct sample *sample, size_t volume);

#endif
