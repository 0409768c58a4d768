#include "probes/sustain/rate_history.h"

#include "core/base/memory.h"

#define MARK_SHARE 256 /* marks are this part of their time apart, and at least a millisecond */

/* The last total before a gap is kept too, so that a stall stays a stall. */
void rate_history_add(struct rate_history *history, uint64_t at_ns, uint64_t ios, uint64_t bytes)
{
    const struct mark total = history->total;
    const uint64_t last_ns = history->count ? history->marks[history->count - 1].at_ns : 0;
    if (at_ns > last_ns + max_u64(NS_PER_MS, last_ns / MARK_SHARE) && total.at_ns > last_ns &&
        at_ns > total.at_ns && history->count < HISTORY_MARKS)
        history->marks[history->count++] = total;
    history->total =
        (struct mark){max_u64(at_ns, total.at_ns), total.ios + ios, total.bytes + bytes};
}

static struct slice done_by(const struct rate_history *history, uint64_t at_ns)
{
    size_t low = 0, high = history->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (history->marks[middle].at_ns < at_ns)
            low = middle + 1;
        else
            high = middle;
    }
    const struct mark before = low > 0 ? history->marks[low - 1] : (struct mark){0};
    const struct mark after = low < history->count ? history->marks[low] : history->total;
    const double share =
        (double)(at_ns - before.at_ns) / (double)max_u64(1, after.at_ns - before.at_ns);
    return (struct slice){at_ns, (double)before.ios + share * (double)(after.ios - before.ios),
                          (double)before.bytes + share * (double)(after.bytes - before.bytes)};
}

struct slice rate_history_between(const struct rate_history *history, uint64_t from_ns,
                                  uint64_t to_ns)
{
    const struct slice from = done_by(history, from_ns), to = done_by(history, to_ns);
    return (struct slice){to_ns - from_ns, to.ios - from.ios, to.bytes - from.bytes};
}
