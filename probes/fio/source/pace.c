#include "probes/fio/source/pace.h"

#include <math.h>

#include "core/base/memory.h"

#define SETTLING_NS (2 * NS_PER_S) /* before a minimum rate counts, as in fio */

void pace_start(struct pace *pace, const struct job_spec *spec, uint64_t seed, uint64_t now_ns)
{
    *pace =
        (struct pace){spec, {derive_key(seed, 4)}, .start_ns = now_ns, .cycle_end_ns = UINT64_MAX};
    for (enum direction i = 0; i < DIRECTIONS; i++) {
        const uint64_t rate =
            spec->rate[i] ? spec->rate[i] : spec->rate_iops[i] * spec_sizes(spec, i).low;
        pace->ns_per_byte[i] = rate ? 1e9 / (double)rate : 0;
        pace->limited = pace->limited || (rate && spec->rw.does[i]);
        if (spec->rate_min[i] || spec->rate_iops_min[i])
            pace->cycle_end_ns = now_ns + SETTLING_NS;
    }
}

void pace_charge(struct pace *pace, enum direction direction, uint32_t length)
{
    const double gap_ns = pace->ns_per_byte[direction] * length;
    pace->due_ns[direction] +=
        pace->spec->poisson ? gap_ns * -log(1 - random_unit(&pace->random)) : gap_ns;
}

bool pace_check_cycle(struct pace *pace, const struct job_stats *stats, uint64_t now_ns,
                      struct error *error)
{
    const struct job_spec *spec = pace->spec;
    const double seconds = (double)(now_ns - pace->cycle_start_ns) / 1e9;
    for (enum direction i = 0; i < DIRECTIONS; i++) {
        const struct totals now = totals_of(&stats->by[i]), before = pace->before_cycle[i];
        const double bytes_per_s = (double)(now.bytes - before.bytes) / seconds;
        const double iops = (double)(now.ios - before.ios) / seconds;
        pace->before_cycle[i] = now;
        if (!pace->cycle_start_ns || !spec->rw.does[i])
            continue;
        if (bytes_per_s < (double)spec->rate_min[i])
            return fail(error, STATUS_FAILED, "condition", "it moved %s, below its rate_min of %s",
                        show(UNIT_BYTES_PER_S, bytes_per_s).text,
                        show(UNIT_BYTES_PER_S, (double)spec->rate_min[i]).text);
        if (iops < (double)spec->rate_iops_min[i])
            return fail(error, STATUS_FAILED, "condition",
                        "it did %s IOPS, below its rate_iops_min of %s",
                        show(UNIT_PER_S, iops).text, show_count(spec->rate_iops_min[i]).text);
    }
    pace->cycle_start_ns = now_ns;
    pace->cycle_end_ns = now_ns + spec->rate_cycle_ms * NS_PER_MS;
    return true;
}

/* latency_run: a step down after a window that missed, and one up after three that did not. */
static enum search_step follow_target(struct depth_search *search, bool kept, uint32_t deepest)
{
    if (!kept && search->depth == 1)
        return SEARCH_FAILS;
    search->good = search->depth -= !kept;
    search->kept_windows = kept ? (search->kept_windows + 1) % 3 : 0;
    search->depth += kept && search->kept_windows == 0 && search->depth < deepest;
    return SEARCH_GOES_ON;
}

enum search_step depth_search_see(struct depth_search *search, const struct job_spec *spec,
                                  uint32_t deepest, uint64_t start_ns, uint64_t now_ns)
{
    if (start_ns < search->window_start_ns) /* it was sent at the depth before */
        return SEARCH_GOES_ON;
    search->ios++;
    search->slow_ios += now_ns - start_ns > spec->latency_target;
    const bool hopeless = search->slow_ios > 0 && spec->latency_percentile == 100;
    if (now_ns - search->window_start_ns < spec->latency_window && (search->settled || !hopeless))
        return SEARCH_GOES_ON;
    if (search->settled && !spec->latency_run)
        return SEARCH_ENDS;
    const bool kept = 100 * (double)(search->ios - search->slow_ios) >=
                      spec->latency_percentile * (double)search->ios;
    search->window_start_ns = now_ns;
    search->ios = search->slow_ios = 0;
    if (search->settled)
        return follow_target(search, kept, deepest);
    *(kept ? &search->good : &search->bad) = search->depth;
    if (search->bad == 1)
        return SEARCH_FAILS;
    search->depth = search->bad ? (search->good + search->bad) / 2
                                : (uint32_t)min_u64(deepest, 2 * search->depth);
    search->settled = search->depth == search->good;
    return search->settled ? SEARCH_SETTLES : SEARCH_GOES_ON;
}
