/*
 * Where requests wait when many are sent at once. By Little's law each takes the depth over the
 * rate, so the level at which scaling stops is the one that adds the most to that time.
 */
#include <math.h>

#include "probes/layers/infer.h"

/* Round by round, less the level `below` unless that is NULL. */
static struct interval added_ns(const struct queued_evidence *evidence, enum level level,
                                const struct queued_level *below)
{
    double ns[ROUNDS];
    for (size_t i = 0; i < evidence->rounds; i++)
        ns[i] = evidence->levels[level].queued_ns[i] - (below ? below->queued_ns[i] : 0);
    return median_interval(ns, evidence->rounds, CONFIDENCE);
}

double queued_level_ns(const struct queued_evidence *evidence, enum level level)
{
    return added_ns(evidence, level, NULL).value;
}

double queued_gain(const struct queued_evidence *evidence, enum level level)
{
    return evidence->depth * evidence->levels[level].single_ns / queued_level_ns(evidence, level);
}

bool queue_limit_binds(const struct queued_evidence *evidence, enum level level)
{
    const struct queued_level *at = &evidence->levels[level];
    const double device_gain = queued_gain(evidence, level) * at->device_depth / evidence->depth;
    return at->limit.requests > 0 && at->limit.requests < at->device_depth &&
           device_gain > LIMIT_REACHED * at->limit.requests;
}

/*
 * Each request pays the controller's delay. And it can wait no longer for the rest of the device
 * than all that are there would take in series, so time beyond that is the controller's too.
 */
static void split_off_controller(const struct queued_evidence *evidence, double at_once,
                                 struct breakdown *breakdown)
{
    const struct interval device = breakdown->cost_ns[LAYER_DEVICE];
    const double rest_ns = fmax(0, evidence->levels[LEVEL_DISK].single_ns - evidence->ping_ns);
    const double share =
        fmin(1, fmax(evidence->ping_ns, device.value - at_once * rest_ns) / device.value);
    breakdown->ping_ns = evidence->ping_ns;
    breakdown->with_link = true;
    breakdown->has[LAYER_DEVICE] = false;
    breakdown_set(
        breakdown, LAYER_CONTROLLER,
        estimate_combine(breakdown->cost_ns[LAYER_CONTROLLER], 1, estimate_scaled(device, share)));
    breakdown_set(breakdown, LAYER_MEDIA, estimate_scaled(device, 1 - share));
}

/* No more requests than the limit are at the disk. The rest wait above it. */
static void split_disk(const struct queued_evidence *evidence, struct breakdown *breakdown)
{
    const struct queued_level *disk = &evidence->levels[LEVEL_DISK];
    const struct interval whole = added_ns(evidence, LEVEL_DISK, NULL);
    double at_disk = 1;
    if (queue_limit_binds(evidence, LEVEL_DISK)) {
        at_disk = (double)disk->limit.requests / disk->device_depth;
        breakdown_set(breakdown, disk->limit.of_driver ? LAYER_CONTROLLER : LAYER_BLOCK,
                      estimate_scaled(whole, 1 - at_disk));
    }
    breakdown_set(breakdown, LAYER_DEVICE, estimate_scaled(whole, at_disk));
    if (evidence->ping_ns > 0)
        split_off_controller(evidence, at_disk * evidence->depth, breakdown);
}

struct breakdown infer_queued(const struct queued_evidence *evidence)
{
    struct breakdown breakdown = breakdown_empty();
    breakdown.obstacle = evidence->rounds < LEAST_ROUNDS ? OBSTACLE_TOO_FEW : evidence->obstacle;
    if (breakdown.obstacle != OBSTACLE_NONE)
        return breakdown;

    const struct queued_level *below = NULL;
    for (enum level level = LEVEL_DISK + 1; level-- > 0;) {
        if (!evidence->levels[level].has)
            continue;
        if (level == LEVEL_DISK)
            split_disk(evidence, &breakdown);
        else
            breakdown_set(&breakdown, layer_of(level), added_ns(evidence, level, below));
        below = &evidence->levels[level];
    }
    breakdown.unsplit = !evidence->levels[LEVEL_DISK].has;
    breakdown_add_up(&breakdown);
    breakdown_decide(&breakdown);

    /* A volume's use of the processor is its own doing. Elsewhere it is as much strata's. */
    const enum layer verdict = breakdown.verdict;
    const bool own_doing = layer_is_volume(verdict) && !breakdown_holds_rest(&breakdown, verdict);
    const enum level blamed = verdict < LAYER_BLOCK ? (enum level)verdict : LEVEL_DISK;
    if (verdict != LAYER_NONE && !own_doing &&
        2 * evidence->levels[blamed].processor_rounds > evidence->rounds) {
        breakdown.verdict = LAYER_NONE;
        breakdown.obstacle = OBSTACLE_PROCESSOR;
    }
    return breakdown;
}
