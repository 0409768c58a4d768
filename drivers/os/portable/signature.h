/* What a target holds, where there is no libblkid to ask. */
#ifndef STRATA_DRIVERS_OS_PORTABLE_SIGNATURE_H
#define STRATA_DRIVERS_OS_PORTABLE_SIGNATURE_H

#include "core/engine/target.h"

#define SIGNATURE_UNKNOWN "data of no known kind"

/*
 * As os_find_signature. It knows fewer kinds than libblkid, and some encrypted disks bear no mark
 * at all, so it gives "" only if both ends of the target are blank.
 */
bool signature_find(const struct target *target, char *found, size_t size, struct error *error);

#endif
