/* The tracer's tables of processes and files: reading them, naming their entries, making room. */
#ifndef STRATA_PROBES_WATCH_OWNERS_H
#define STRATA_PROBES_WATCH_OWNERS_H

#include "probes/watch/topology.h"
#include "probes/watch/users.h"
#include "probes/watch/with-libbpf/maps.h"

struct owner_tables {
    struct key_set *keys;
    const struct kernel_process *processes;
    struct kernel_file *files;
};

struct owners *owners_open(const struct topology *topology,
                           struct owner_tables tables); /* to free */

/* Adds what is new to `users`, unless that is NULL. */
void owners_read(struct owners *owners, struct users *users);

#endif
