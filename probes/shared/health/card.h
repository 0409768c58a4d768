/* A RAID card's word as findings and checks. */
#ifndef STRATA_PROBES_SHARED_HEALTH_CARD_H
#define STRATA_PROBES_SHARED_HEALTH_CARD_H

#include "core/result/verdict.h"
#include "drivers/card/card.h"

/* Shows the card, and returns its finding; null for NULL. */
json_t *card_report(const struct card *card, struct result *result);

/* What is wrong with the logical disk, as in "sdb is DEGRADED, ..."; NULL if nothing is known to
 * be. */
const char *card_array_fault(const struct card *card, struct arena *arena);

/* One small write with its flush, and one small random read. 0 if they were not timed. */
struct write_timing {
    double flushed_write_ns, read_ns;
};

/* Settles the check `card-cache`: the write policy against the battery, and against the timing.
 * False if it is suspect. */
bool card_check_cache(const struct card *card, struct write_timing timing, size_t target,
                      struct result *result);

#endif
