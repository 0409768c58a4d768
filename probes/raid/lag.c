/* Timing each disk or column in rounds, and holding it against its peers. */
#include "probes/raid/lag.h"

#include <math.h>

#include "core/stats/rules.h"

#define ROUND_NS (300 * NS_PER_MS) /* the kernel counts in milliseconds, or even in ticks */
#define ROUND_REQUESTS 12          /* for each disk */
#define LEAST_REQUESTS 5
#define LEAST_TOTAL_NS 1e7
#define COLUMN_WRITES 12

/* A write that ends in a cache takes next to nothing, and twice that is still no fault. */
#define LEAST_WRITE_READS 0.25

/* The median of those that were timed; the quicker of two middles. */
static double typical_ns(const double *ns, uint64_t peers)
{
    double timed[ARRAY_DISKS_MAX + 1] = {0};
    size_t used = 0;
    for (size_t i = 0; i < ARRAY_DISKS_MAX; i++)
        if (peers >> i & 1 && ns[i] > 0)
            timed[used++] = ns[i];
    return sample_median(timed, used + (used % 2 == 0));
}

struct lag lag_compare(const struct lag_rounds *rounds)
{
    struct lag lag = {0};
    bool compared = false, missed = false;
    for (size_t i = 0; i < rounds->count; i++) {
        const uint64_t peers = rounds->peers[i];
        double own[LAG_ROUNDS], usual[LAG_ROUNDS];
        bool slow = peers != 0;
        for (size_t round = 0; round < LAG_ROUNDS; round++) {
            own[round] = rounds->ns[round][i];
            usual[round] = typical_ns(rounds->ns[round], peers);
            slow &=
                own[round] > 0 &&
                is_slow_member(own[round], fmax(usual[round], rounds->least_ns), TIMED_IN_TRAFFIC);
        }
        lag.ns[i] = sample_median(own, LAG_ROUNDS);
        lag.peer_ns[i] = sample_median(usual, LAG_ROUNDS);
        lag.slow |= (uint64_t)slow << i;
        compared |= __builtin_popcountll(peers) > 1;
        missed |= peers && !(lag.ns[i] > 0);
    }
    lag.known = compared && !missed;
    return lag;
}

static bool each_has_enough(const struct array_disks *disks, const struct disk_traffic *traffic)
{
    for (size_t i = 0; i < disks->count; i++)
        if (disks->at[i].state == MEMBER_ACTIVE && traffic->of[i] < ROUND_REQUESTS)
            return false;
    return true;
}

/*
 * No request may queue behind another, or a disk that has more to do, as for parity, would seem
 * slow. About one read to a disk is enough to reach both halves of a mirror.
 */
static void time_round(struct open_queues *queues, const struct array_disks *disks,
                       enum operation op, double *ns)
{
    struct grid places = pattern_of_small_writes(queues).offsets;
    struct batch batch = {.op = op,
                          .length = queues_small_record(queues),
                          .depth = op == OP_READ ? queues_depth(queues) : 1,
                          .count = 4 * disks->count,
                          .offset_of = grid_offset,
                          .offsets = &places};
    struct disk_traffic traffic = {0};
    for (uint64_t sent = 0, ns_so_far = 0; queues_live(queues) && grid_shuffle(&places, queues);) {
        disk_traffic_add(disks, op, -1, &traffic);
        const uint64_t batch_ns = queues_batch(queues, &batch);
        disk_traffic_add(disks, op, 1, &traffic);
        queues_observe(queues, traffic.of, disks->count);
        queues_observe(queues, traffic.ns, disks->count);
        sent += batch.count;
        ns_so_far += batch_ns;
        if (ns_so_far >= ROUND_NS &&
            (each_has_enough(disks, &traffic) || sent >= disks->count * 3 * ROUND_REQUESTS))
            break;
        batch.count *= batch_ns < ROUND_NS / 4 ? 2 : 1;
    }
    for (size_t i = 0; i < disks->count; i++)
        if (traffic.of[i] >= LEAST_REQUESTS)
            ns[i] = fmax((double)traffic.ns[i], LEAST_TOTAL_NS) / (double)traffic.of[i];
}

struct lag lag_of_disks(struct open_queues *queues, const struct array_disks *disks,
                        enum operation op, double read_ns)
{
    struct lag_rounds rounds = {disks->count,
                                .least_ns = op == OP_READ ? 0 : LEAST_WRITE_READS * read_ns};
    for (size_t i = 0; i < disks->count; i++)
        rounds.peers[i] =
            disk_peers(disks, i, __builtin_popcountll(disk_peers(disks, i, true)) > 1);
    for (size_t round = 0; round < LAG_ROUNDS; round++)
        time_round(queues, disks, op, rounds.ns[round]);
    if (op == OP_WRITE)
        queues_flush(queues);
    return queues_live(queues) ? lag_compare(&rounds) : (struct lag){0};
}

/* Through its parity one member can slow most columns, so each is held against the quickest. */
static struct lag compare_with_quickest(struct lag_rounds *rounds)
{
    double sum_ns[MEMBERS_MAX] = {0};
    size_t quickest = 0;
    for (size_t i = 0; i < rounds->count; i++) {
        for (size_t round = 0; round < LAG_ROUNDS; round++)
            sum_ns[i] += rounds->ns[round][i];
        quickest = sum_ns[i] < sum_ns[quickest] ? i : quickest;
    }
    for (size_t i = 0; i < rounds->count; i++)
        rounds->peers[i] = UINT64_C(1) << i | UINT64_C(1) << quickest;
    return lag_compare(rounds);
}

/*
 * A column's quicker writes tell best, since for the others a slow member may have held the parity.
 * But only its slower ones show a member that is late now and then.
 */
struct lag lag_of_columns(struct open_queues *queues, const struct cache *cache,
                          const struct array_layout *layout)
{
    const uint32_t bytes = queues_small_record(queues);
    struct lag_rounds quicker = {layout->columns, .least_ns = LEAST_WRITE_READS * cache->read_ns};
    struct lag_rounds slower = quicker;
    for (size_t round = 0; round < LAG_ROUNDS; round++) {
        for (uint32_t column = 0; column < layout->columns; column++) {
            const struct batch_shape one = {layout_column_grid(layout, column, bytes), bytes, 1};
            double ns[COLUMN_WRITES];
            for (size_t i = 0; i < COLUMN_WRITES; i++)
                ns[i] = pattern_write(queues, cache, one, 1, NULL);
            quicker.ns[round][column] = sample_quantile(ns, COLUMN_WRITES, 0.25);
            slower.ns[round][column] = sample_quantile(ns, COLUMN_WRITES, 0.75);
        }
    }
    if (!queues_live(queues))
        return (struct lag){0};
    const struct lag always = compare_with_quickest(&quicker),
                     often = compare_with_quickest(&slower);
    return often.slow && !always.slow ? often : always;
}
