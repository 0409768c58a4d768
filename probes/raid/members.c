#include "probes/raid/members.h"

#include <math.h>

#include "core/base/memory.h"
#include "core/stats/rules.h"

#define ROUNDS 5
#define DOUBLING_GAIN 1.35 /* more than a disk gains by sorting a queue twice as long */

double read_iops(struct open_queues *queues, struct grid places, uint32_t depth, uint64_t count)
{
    if (!grid_shuffle(&places, queues))
        return NAN;
    const struct batch batch = {
        .op = OP_READ,
        .length = queues_small_record(queues),
        .depth = depth,
        .count = count,
        .offset_of = grid_offset,
        .offsets = &places,
    };
    return (double)(count * NS_PER_S) / (double)queues_batch(queues, &batch);
}

static double median_iops(struct open_queues *queues, struct grid places, uint32_t depth)
{
    double iops[ROUNDS];
    for (size_t i = 0; i < ROUNDS; i++)
        iops[i] = read_iops(queues, places, depth, max_u64(20, 8 * (uint64_t)depth));
    return sample_median(iops, ROUNDS);
}

struct service service_measure(struct open_queues *queues, struct grid places)
{
    const double alone = median_iops(queues, places, 1);
    struct service service = {.read_ns = 1e9 / alone, .depth = 2};
    service.iops = median_iops(queues, places, 2);
    service.pair_gain = service.iops / alone;
    for (double before = alone;
         service.iops >= DOUBLING_GAIN * before && 2 * service.depth <= queues_depth(queues);) {
        before = service.iops;
        service.depth *= 2;
        service.iops = median_iops(queues, places, service.depth);
    }
    service.parallelism = service.iops / alone;
    return service;
}

static uint64_t column_reads(const struct array_layout *layout)
{
    return max_u64(16, 2 * (uint64_t)layout->burst);
}

static double column_iops(struct open_queues *queues, const struct array_layout *layout,
                          uint32_t column)
{
    return read_iops(queues, layout_column_grid(layout, column, queues_small_record(queues)),
                     layout->burst, column_reads(layout));
}

/* The present column in the middle by rate; the faster of two middles. */
static uint32_t typical_column(const struct array_layout *layout, const struct members *members)
{
    for (uint32_t column = 0; column < layout->columns; column++) {
        uint32_t slower = 0;
        for (uint32_t other = 0; other < layout->columns; other++)
            slower += members->iops[other] < members->iops[column] ||
                      (members->iops[other] == members->iops[column] && other < column);
        if (!isnan(members->iops[column]) && slower == (layout->columns - layout->missing) / 2)
            return column;
    }
    return members->fastest;
}

/* Of many columns one is always last, so it must lose again in fresh rounds. */
static bool confirm_slow(struct open_queues *queues, const struct array_layout *layout,
                         uint32_t column, uint32_t typical)
{
    double ratios[2 * ROUNDS];
    for (size_t i = 0; i < COUNT_OF(ratios); i++)
        ratios[i] = column_iops(queues, layout, typical) / column_iops(queues, layout, column);
    const struct interval ratio = median_interval(ratios, COUNT_OF(ratios), CONFIDENCE);
    return is_slow_member(ratio.value, 1, TIMED_ALONE) && ratio.low > 1.05;
}

/* The kernel's counters tell which disk a column is, whatever lies between. */
static void rate_columns(struct open_queues *queues, const struct array_layout *layout,
                         const struct array_disks *disks, struct members *members)
{
    double iops[MEMBERS_MAX][ROUNDS] = {{0}}, most = 0, least = INFINITY;
    struct disk_traffic reads[MEMBERS_MAX] = {0};
    for (size_t round = 0; round < ROUNDS; round++) {
        for (uint32_t column = 0; column < layout->columns; column++) {
            if (layout_column_missing(layout, column))
                continue;
            disk_traffic_add(disks, OP_READ, -1, &reads[column]);
            iops[column][round] = column_iops(queues, layout, column);
            disk_traffic_add(disks, OP_READ, 1, &reads[column]);
            queues_observe(queues, reads[column].of, disks->count);
        }
    }
    for (uint32_t column = 0; column < layout->columns; column++) {
        members->disks[column] =
            disks_that_served(disks, &reads[column], ROUNDS * column_reads(layout));
        const double rate =
            layout_column_missing(layout, column) ? NAN : sample_median(iops[column], ROUNDS);
        members->iops[column] = rate;
        members->fastest = rate > most ? column : members->fastest;
        members->slowest = rate < least ? column : members->slowest;
        most = fmax(most, rate);
        least = fmin(least, rate);
    }
}

void members_measure(struct open_queues *queues, const struct array_layout *layout,
                     const struct array_disks *disks, struct members *members)
{
    *members = (struct members){0};
    rate_columns(queues, layout, disks, members);
    const uint32_t typical = typical_column(layout, members);
    members->typical_iops = members->iops[typical];
    for (uint32_t column = 0; column < layout->columns; column++)
        members->slow[column] =
            is_slow_member(1 / members->iops[column], 1 / members->typical_iops, TIMED_ALONE) &&
            confirm_slow(queues, layout, column, typical);
    members->service = service_measure(
        queues, layout_column_grid(layout, members->fastest, queues_small_record(queues)));
    members->known = queues_live(queues);
}
