#include "probes/watch/blame.h"

#include <math.h>

#include "core/base/memory.h"

#define NEGLIGIBLE_SHARE 0.15 /* of the level with the most */

static void offer(struct attribution best[2], struct attribution candidate)
{
    if (candidate.share > best[0].share) {
        best[1] = best[0];
        best[0] = candidate;
    } else if (candidate.share > best[1].share) {
        best[1] = candidate;
    }
}

static double time_for(enum blame blame, const struct watched_level *level,
                       const struct level_time *time, bool crowded)
{
    switch (blame) {
    case BLAME_THROTTLE:
        return time->throttled;
    case BLAME_QUEUE:
        return crowded ? time->behind : 0;
    case BLAME_BLOCK:
        return time->block;
    default:
        return level->volume ? 0 : time->own + (crowded ? 0 : time->behind);
    }
}

void judge_split(const struct sample *sample, const struct latency_split *split, bool crowded,
                 uint64_t least_ios, struct attribution attributions[2])
{
    const struct topology *topology = sample->topology;
    const double mean_ns = iostat_mean_ns(&split->timed);
    attributions[0] = attributions[1] = (struct attribution){BLAME_NOTHING};
    if (split->timed.ios < least_ios || !(mean_ns > 0))
        return;
    offer(attributions,
          (struct attribution){BLAME_FILESYSTEM, NOWHERE, 0, split->filesystem / mean_ns});
    for (size_t i = 0; i < topology->level_count; i++) {
        /* Counters in whole ticks can make a volume seem to take a time that it does not. */
        const double doubt_ns = sample->traced ? 0 : TICK_NS / sqrt((double)split->timed.ios);
        if (topology->levels[i].volume && split->levels[i].own > doubt_ns)
            offer(attributions,
                  (struct attribution){BLAME_VOLUME, i, 1, split->levels[i].own / mean_ns});
    }
    for (enum blame blame = BLAME_THROTTLE; blame <= BLAME_DEVICE; blame++) {
        struct attribution sum = {blame};
        double most_ns = 0;
        for (size_t i = 0; i < topology->level_count; i++) {
            const double ns = time_for(blame, &topology->levels[i], &split->levels[i], crowded);
            sum.share += ns / mean_ns;
            sum.level = ns > most_ns ? i : sum.level;
            most_ns = fmax(most_ns, ns);
        }
        for (size_t i = 0; i < topology->level_count; i++)
            if (time_for(blame, &topology->levels[i], &split->levels[i], crowded) >
                    NEGLIGIBLE_SHARE * most_ns &&
                sum.level_count++ < LEVELS_NAMED)
                sum.levels[sum.level_count - 1] = (uint8_t)i;
        sum.level_count = max_u64(1, sum.level_count);
        offer(attributions, sum);
    }
    if (!sample->traced && attributions[0].share < 1.0 / 3)
        attributions[0] = attributions[1] = (struct attribution){BLAME_NOTHING};
}
