#include "probes/scan/badblocks.h"

#include <inttypes.h>

#include "core/base/memory.h"

static bool refuse(const char *reason, struct error *error)
{
    return fail_limit(error,
                      "the list of bad blocks was not written: %s. Replace the disk, or keep the "
                      "filesystem clear of the ranges reported",
                      reason);
}

bool badblocks_list(const struct ledger *ledger, uint64_t block_bytes, struct text *list,
                    uint64_t *count, struct error *error)
{
    if (ledger->unlisted_bytes > 0)
        return refuse("there are too many bad ranges to keep", error);
    uint64_t next = 0; /* two ranges may touch one block */
    *count = 0;
    for (size_t i = 0; i < ledger->count; i++) {
        const struct damage *range = &ledger->ranges[i];
        if (range->kind != DAMAGE_UNREADABLE || range->reread != REREAD_SAME)
            continue;
        const uint64_t end = divide_up(damage_end(range), block_bytes);
        next = max_u64(next, range->offset / block_bytes);
        *count += end - next;
        if (*count > BADBLOCKS_LIMIT)
            return refuse("there are over a million", error);
        if (end - 1 > UINT32_MAX)
            return refuse("e2fsprogs takes no block number above 32 bits", error);
        for (; next < end; next++)
            text_add(list, "%" PRIu64 "\n", next);
    }
    return true;
}
