#include "core/stats/weighted.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"

#define ZIPF_BAND_SHARE 64 /* a band is this part of the ranks before it */

void weighted_add(struct weighted *set, uint64_t first, uint64_t count, double weight)
{
    if (count == 0 || weight <= 0)
        return;
    set->bands = must_resize(set->bands, set->count + 1, sizeof *set->bands);
    set->bands[set->count++] = (struct band){first, count, weight};
}

void weighted_add_zipf(struct weighted *set, uint64_t count, double exponent)
{
    for (uint64_t first = 0, width; first < count; first += width) {
        width = min_u64(max_u64(1, first / ZIPF_BAND_SHARE), count - first);
        const double middle = (double)first + ((double)width + 1) / 2;
        weighted_add(set, first, width, (double)width * pow(middle, -exponent));
    }
}

/* Each column holds an equal share: all of a light band, topped up from a heavy one. */
void weighted_finish(struct weighted *set)
{
    struct band *bands = set->bands;
    uint32_t *order = must_allocate(set->count, sizeof *order), light = 0, heavy = set->count;
    double total = 0;
    for (uint32_t i = 0; i < set->count; i++)
        total += bands[i].weight;
    for (uint32_t i = 0; i < set->count; i++) {
        bands[i].weight *= set->count / total;
        bands[i].alias = i;
        order[bands[i].weight < 1 ? light++ : --heavy] = i;
    }
    for (light = 0; light < heavy && heavy < set->count; light++) {
        struct band *small = &bands[order[light]], *large = &bands[order[heavy]];
        small->threshold = (uint32_t)(fmax(0, small->weight) * UINT32_MAX);
        small->alias = order[heavy];
        large->weight -= 1 - small->weight;
        heavy += large->weight < 1;
    }
    free(order);
}

void weighted_free(struct weighted *set)
{
    free(set->bands);
    *set = (struct weighted){0};
}
