/* The writes that are still to be read back. */
#ifndef STRATA_PROBES_FIO_SOURCE_WRITTEN_H
#define STRATA_PROBES_FIO_SOURCE_WRITTEN_H

#include "probes/fio/source/cursor.h"

/* Requests of one size that follow one another. */
struct write_run {
    uint64_t offset;
    uint32_t length, count;
    uint32_t file;
    uint32_t age; /* its place in the list as it was made */
};

/* Start from {0}. */
struct written {
    struct write_run *runs;
    size_t count, capacity, next;
};

/* False if memory is short. With `alone`, it joins no run: for writes that may overlap. */
bool written_add(struct written *written, uint32_t file, struct span span, bool alone);

/* Keeps, of writes that overlap, only the latest. All must have been added alone. */
void written_drop_overlaps(struct written *written);

/* False, and it is empty again, after the last. */
bool written_take(struct written *written, uint32_t *file, struct span *span);

#endif
