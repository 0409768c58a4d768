#include "probes/verify/cut_short.h"

#include <inttypes.h>

#include "core/base/memory.h"
#include "core/result/verdict.h"

#define RAGGED_PARTS                                                                               \
    16 /* writes in flight, or in a cache, leave that part of the tail in order                    \
        */

bool allow_for_cut_short(struct exercise *exercise, const struct passes *passes,
                         struct result *result)
{
    const struct ledger *ledger = &exercise->ledger;
    uint64_t start = NO_OFFSET, end = 0, bytes = 0;
    bool pass_before = true;
    for (size_t i = 0; i < ledger->count; i++) {
        const struct damage *range = &ledger->ranges[i];
        if (range->reread != REREAD_SAME || range->kind == DAMAGE_MISPLACED)
            return false;
        start = min_u64(start, range->offset);
        end = max_u64(end, damage_end(range));
        bytes += range->length;
        pass_before &= range->kind == DAMAGE_STALE && range->found.run == passes->run &&
                       range->found.generation + 1 == passes->last;
    }
    if (exercise->failed_requests > 0 || ledger->unlisted_bytes > 0 ||
        end != exercise_end(exercise) || bytes < (end - start) - (end - start) / RAGGED_PARTS)
        return false;
    exercise->report.may_be_unwritten = true;
    if (!pass_before || start == exercise->setup.job.offset) /* nothing shows that it began */
        return false;
    check_skip(result, "data", exercise_target(exercise),
               "pass %" PRIu64 " ends at offset %s, and the rest is intact from the pass before, "
               "as after a crash; if that pass was finished, give its --seed and --pass",
               passes->last, show_count(start).text);
    ledger_free(&exercise->ledger);
    return true;
}
