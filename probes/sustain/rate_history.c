#include "probes/sustain/rate_history.h"

#include "core/base/memory.h"

void rate_history_add(struct rate_history *history, uint64_t at_ns, uint64_t ios, uint64_t bytes)
{
    const struct mark total = history->total;
    struct timeline *timeline = &history->scales[history->last];
    at_ns = max_u64(at_ns, total.at_ns);
    if (timeline->bin_ns == 0)
        timeline_init(timeline);
    if (at_ns >= TIMELINE_BINS * timeline->bin_ns && history->last + 1 < HISTORY_SCALES) {
        history->scales[++history->last] = *timeline;
        timeline++;
    }
    timeline_add(timeline, total.at_ns, at_ns, ios, bytes);
    history->ends_ns[history->last] = at_ns;
    history->total = (struct mark){at_ns, total.ios + ios, total.bytes + bytes};
}

struct slice rate_history_between(const struct rate_history *history, uint64_t from_ns,
                                  uint64_t to_ns)
{
    size_t scale = 0;
    while (scale < history->last && history->ends_ns[scale] < to_ns)
        scale++;
    return timeline_between(&history->scales[scale], history->ends_ns[scale], from_ns, to_ns);
}
