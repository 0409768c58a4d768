#include "probes/fio/source/draw.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"

#define BAND_SHARE 128 /* a band is this part of the ranks before it */

/* The integral of the normal distribution function. */
static double normal_integral(double z)
{
    return z * erfc(-z / M_SQRT2) / 2 + exp(-z * z / 2) / sqrt(2 * M_PI);
}

/*
 * The share of requests that go to the most popular `part` of the blocks. fio's normal is measured
 * as a bell a twelfth of the range wide, blurred evenly over `parameter` percent, 50 at most.
 */
static double share_of_top(const struct distribution *distribution, double part)
{
    const double value = distribution->parameter;
    if (distribution->shape == SHAPE_PARETO) {
        const double power = log(1 - value) / log(value);
        return power < 1 ? pow(part, power) : 1 - pow(1 - part, power);
    }
    const double z = 6 * part, blur = 12 * fmax(1e-3, fmin(value, 50)) / 100;
    return 2 * (normal_integral(z + blur / 2) - normal_integral(z - blur / 2)) / blur - 1;
}

static void add_ranks(struct weighted *ranks, const struct distribution *distribution,
                      uint64_t count)
{
    double before = 0;
    for (uint64_t first = 0, width; first < count; first += width) {
        width = min_u64(max_u64(1, first / BAND_SHARE), count - first);
        const double share = share_of_top(distribution, (double)(first + width) / (double)count);
        weighted_add(ranks, first, width, share - before);
        before = share;
    }
}

static void add_zones(struct weighted *ranks, const struct split *zones, uint64_t count,
                      uint64_t block_bytes)
{
    uint64_t sum = 0, first = 0;
    for (size_t i = 0; i < zones->count; i++) {
        const struct amount length = zones->parts[i].amount;
        sum = min_u64(sum + length.value, UINT64_MAX / 2);
        const uint64_t end = min_u64(count, length.unit == AMOUNT_PERCENT
                                                ? count / 100 * sum + count % 100 * sum / 100
                                                : sum / block_bytes);
        weighted_add(ranks, min_u64(first, count - 1), max_u64(1, end - first),
                     zones->parts[i].percent);
        first = end;
    }
}

void skewed_prepare(struct skewed *skewed, const struct distribution *distribution,
                    enum direction direction, uint64_t count, uint64_t block_bytes, uint64_t key)
{
    if (skewed->count == count)
        return;
    weighted_free(&skewed->ranks);
    *skewed = (struct skewed){.count = count};
    if (distribution->shape == SHAPE_UNIFORM)
        weighted_add(&skewed->ranks, 0, count, 1);
    else if (distribution->shape == SHAPE_ZONED)
        add_zones(&skewed->ranks, distribution->zones[direction], count, block_bytes);
    else if (distribution->shape == SHAPE_ZIPF)
        weighted_add_zipf(&skewed->ranks, count, distribution->parameter);
    else
        add_ranks(&skewed->ranks, distribution, count);
    weighted_finish(&skewed->ranks);
    skewed->scattered = distribution->shape != SHAPE_UNIFORM && distribution->shape != SHAPE_ZONED;
    permutation_init(&skewed->scatter, count, key);
    if (skewed->scattered && distribution->centre >= 0)
        skewed->rotation = ((uint64_t)(distribution->centre * (double)count) + count -
                            permutation_at(&skewed->scatter, 0)) %
                           count;
}

static void mark(struct block_map *map, uint64_t block)
{
    const uint64_t word = block / 64;
    if ((map->used[word] |= UINT64_C(1) << block % 64) == UINT64_MAX)
        map->full[word / 64] |= UINT64_C(1) << word % 64;
}

bool block_map_reset(struct block_map *map, uint64_t count)
{
    const uint64_t summaries = count / 4096 + 1;
    block_map_free(map);
    map->used =
        summaries < SIZE_MAX / 1024 ? calloc((size_t)summaries * 65, sizeof *map->used) : NULL;
    if (!map->used)
        return false;
    map->full = map->used + summaries * 64;
    map->count = map->free_count = count;
    for (uint64_t block = count; block < summaries * 4096; block++)
        mark(map, block);
    return true;
}

void block_map_free(struct block_map *map)
{
    free(map->used);
    *map = (struct block_map){0};
}

uint64_t block_map_next_free(const struct block_map *map, uint64_t block)
{
    const uint64_t near = ~map->used[block / 64] >> block % 64;
    if (near)
        return block + (uint64_t)__builtin_ctzll(near);
    const uint64_t summaries = map->count / 4096 + 1;
    uint64_t summary = block / 4096, open = ~map->full[summary] & (~UINT64_C(1) << block / 64 % 64);
    while (!open) {
        summary = summary + 1 == summaries ? 0 : summary + 1;
        open = ~map->full[summary];
    }
    const uint64_t word = summary * 64 + (uint64_t)__builtin_ctzll(open);
    return word * 64 + (uint64_t)__builtin_ctzll(~map->used[word]);
}

uint64_t block_map_take(struct block_map *map, uint64_t block, uint64_t count)
{
    uint64_t taken = 0;
    for (; taken < count && block < map->count && !(map->used[block / 64] >> block % 64 & 1);
         taken++)
        mark(map, block++);
    map->free_count -= taken;
    return taken;
}
