#include "core/engine/timeline.h"

#include "core/base/clock.h"
#include "core/base/memory.h"

void timeline_init(struct timeline *timeline)
{
    *timeline = (struct timeline){.bin_ns = NS_PER_MS};
}

static void widen(struct timeline *timeline)
{
    const struct timeline narrow = *timeline;
    *timeline = (struct timeline){.bin_ns = 2 * narrow.bin_ns};
    for (size_t i = 0; i < TIMELINE_BINS; i++) {
        timeline->ios[i / 2] += narrow.ios[i];
        timeline->bytes[i / 2] += narrow.bytes[i];
    }
}

/* The share of the span from..to that lies within low..high. */
static double overlap(uint64_t from_ns, uint64_t to_ns, uint64_t low_ns, uint64_t high_ns)
{
    const uint64_t first_ns = max_u64(from_ns, low_ns), last_ns = min_u64(to_ns, high_ns);
    return last_ns > first_ns ? (double)(last_ns - first_ns) / (double)(to_ns - from_ns) : 0;
}

void timeline_add(struct timeline *timeline, uint64_t from_ns, uint64_t to_ns, uint64_t ios,
                  uint64_t bytes)
{
    to_ns = max_u64(to_ns, 1);
    from_ns = min_u64(from_ns, to_ns - 1);
    while (to_ns / timeline->bin_ns >= TIMELINE_BINS)
        widen(timeline);
    const uint64_t bin_ns = timeline->bin_ns;
    for (uint64_t bin = from_ns / bin_ns; bin * bin_ns < to_ns; bin++) {
        const double share = overlap(from_ns, to_ns, bin * bin_ns, (bin + 1) * bin_ns);
        timeline->ios[bin] += share * (double)ios;
        timeline->bytes[bin] += share * (double)bytes;
    }
}

void timeline_slice(const struct timeline *timeline, uint64_t end_ns, struct slice *slices,
                    size_t count)
{
    const uint64_t bin_ns = timeline->bin_ns;
    for (size_t i = 0; i < count; i++) {
        const uint64_t low_ns = end_ns / count * i;
        const uint64_t high_ns = i + 1 == count ? end_ns : low_ns + end_ns / count;
        slices[i] = (struct slice){.elapsed_ns = high_ns - low_ns};
        for (uint64_t bin = low_ns / bin_ns; bin < TIMELINE_BINS && bin * bin_ns < high_ns; bin++) {
            const double share =
                overlap(bin * bin_ns, min_u64((bin + 1) * bin_ns, end_ns), low_ns, high_ns);
            slices[i].ios += share * timeline->ios[bin];
            slices[i].bytes += share * timeline->bytes[bin];
        }
    }
}
