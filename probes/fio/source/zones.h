/* zonemode=zbd: fio's rules for zones, on the engine's zone tables. */
#ifndef STRATA_PROBES_FIO_SOURCE_ZONES_H
#define STRATA_PROBES_FIO_SOURCE_ZONES_H

#include "probes/fio/source/cursor.h"

/* For the jobs of a stage; those on one range share its zones. Where a file has none, they are
 * emulated. */
bool zones_open(struct fio_job *jobs, uint32_t count, struct error *error);
void zones_close(struct fio_job *jobs, uint32_t count);

enum zone_answer { ZONE_PLACED, ZONE_PLACED_AFTER_RESET, ZONE_BUSY, ZONE_NONE_LEFT, ZONE_FAILED };

/*
 * Moves a request to where the zones allow it: a write to a write pointer, a read to below one.
 * A full zone is reset for the next write, unless the job verifies.
 */
enum zone_answer zones_place(const struct extent *extent, const struct walk *walk,
                             enum direction direction, struct span *span, struct error *error);
void zones_finish_write(const struct extent *extent, struct span span, bool failed);

bool zones_reset_all(const struct extent *extent, struct error *error);

#endif
