#include "probes/layers/breakdown.h"

#include <math.h>

#include "probes/layers/estimate.h"

struct breakdown breakdown_empty(void)
{
    return (struct breakdown){.verdict = LAYER_NONE, .ping_ns = NAN, .device_share = NAN};
}

enum layer breakdown_lowest(const struct breakdown *breakdown)
{
    enum layer lowest = LAYER_NONE;
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        if (breakdown->has[layer])
            lowest = layer;
    return lowest;
}

void breakdown_set(struct breakdown *breakdown, enum layer layer, struct interval cost_ns)
{
    breakdown->has[layer] = true;
    breakdown->cost_ns[layer] = cost_ns;
}

void breakdown_add_up(struct breakdown *breakdown)
{
    breakdown->total_ns = 0;
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        if (breakdown->has[layer])
            breakdown->total_ns += breakdown->cost_ns[layer].value;
}

double breakdown_share(const struct breakdown *breakdown, enum layer layer)
{
    double sum_ns = 0;
    for (enum layer other = 0; other < LAYER_COUNT; other++)
        if (breakdown->has[other])
            sum_ns += fmax(breakdown->cost_ns[other].value, 0);
    if (layer == LAYER_DEVICE && !breakdown->has[layer] && breakdown->has[LAYER_MEDIA])
        return breakdown_share(breakdown, LAYER_MEDIA) +
               breakdown_share(breakdown, LAYER_CONTROLLER);
    return breakdown->has[layer] && sum_ns > 0 ? fmax(breakdown->cost_ns[layer].value, 0) / sum_ns
                                               : 0;
}

/* The layer whose cost lies outside every other's interval, and theirs outside its own. */
static enum layer clear_leader(const struct breakdown *breakdown)
{
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++) {
        const struct interval cost = breakdown->cost_ns[layer];
        const bool sets_pace = layer == LAYER_BLOCK && breakdown->throttled; /* and the noise */
        bool leads = breakdown->has[layer] && cost.low > 0;
        for (enum layer other = 0; leads && other < LAYER_COUNT; other++)
            leads = other == layer || !breakdown->has[other] ||
                    (cost.low > breakdown->cost_ns[other].value &&
                     (sets_pace || cost.value > breakdown->cost_ns[other].high));
        if (leads)
            return layer;
    }
    return LAYER_NONE;
}

void breakdown_merge(struct breakdown *breakdown, enum layer from, enum layer into)
{
    breakdown_set(breakdown, into,
                  estimate_combine(breakdown->cost_ns[into], 1, breakdown->cost_ns[from]));
    breakdown->stalls[into] |= breakdown->stalls[from];
    breakdown->has[from] = false;
}

void breakdown_decide(struct breakdown *breakdown)
{
    if (breakdown->obstacle != OBSTACLE_NONE)
        return;
    breakdown->verdict = clear_leader(breakdown);
    if (breakdown->verdict == LAYER_NONE && breakdown->has[LAYER_MEDIA]) {
        struct breakdown merged = *breakdown;
        breakdown_merge(&merged, LAYER_MEDIA, LAYER_DEVICE);
        breakdown_merge(&merged, LAYER_CONTROLLER, LAYER_DEVICE);
        if (clear_leader(&merged) == LAYER_DEVICE)
            breakdown->verdict = LAYER_DEVICE;
    }
    if (breakdown->verdict == LAYER_NONE)
        breakdown->obstacle = OBSTACLE_CLOSE;
}

void breakdown_decide_again(struct breakdown *breakdown)
{
    if (breakdown->obstacle == OBSTACLE_CLOSE)
        breakdown->obstacle = OBSTACLE_NONE;
    breakdown_add_up(breakdown);
    breakdown_decide(breakdown);
}
