/* The disks under some targets, and what they say of their health. */
#ifndef STRATA_PROBES_HEALTH_DISKS_H
#define STRATA_PROBES_HEALTH_DISKS_H

#include "core/engine/run_context.h"
#include "drivers/health/health.h"

struct disk_health {
    char path[PATH_MAX];
    struct health health;
};

/* Start from {0}. */
struct disk_set {
    struct disk_health *disks; /* the whole disks at the bottom of the stacks, each once */
    size_t count;
    size_t answered;  /* the first so many */
    json_t *degraded; /* a sentence for each md array on the way that lacks members, by name */
};

void disk_set_add(struct disk_set *set, const struct target *target);
void disk_set_free(struct disk_set *set);

/* Asks each disk in turn, under the watchdog, until a hang or an interrupt. */
bool disk_set_ask(struct disk_set *set, const struct run_context *context,
                  struct health_query query, struct error *error);

#endif
