/* The list of bad blocks that `e2fsck -l` and `mke2fs -l` take: one decimal number a line. */
#ifndef STRATA_PROBES_SCAN_BADBLOCKS_H
#define STRATA_PROBES_SCAN_BADBLOCKS_H

#include "core/base/text.h"
#include "probes/shared/exercise/damage.h"

#define BADBLOCKS_LIMIT 1000000

/* Lists each block that has a sector which stayed unreadable. Refuses to leave any out. */
bool badblocks_list(const struct ledger *ledger, uint64_t block_bytes, struct text *list,
                    uint64_t *count, struct error *error);

#endif
