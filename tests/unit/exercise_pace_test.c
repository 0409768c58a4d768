/* The rule for a disk that lags, on latencies drawn from a model of a disk and of a loaded host. */
#include <string.h>

#include "core/base/clock.h"
#include "core/base/random.h"
#include "probes/shared/exercise/pace.h"

#include "tests/unit/unit.h"

#define DISKS 5
#define SHELVES 400

struct shelf {
    uint32_t requests;
    double service_ns;
    double delayed_share; /* of the requests, which the host holds up for up to 20 ms */
    double last_factor;   /* how much slower the last disk is */
    double last_pauses;   /* the share of its requests that take 30 times as long */
};

static struct disk_pace draw(struct random *random, const struct shelf *shelf, bool last)
{
    static struct measurement measurement;
    memset(&measurement.latency, 0, sizeof measurement.latency);
    measurement.depth = measurement.threads = 1;
    const double own = (0.9 + 0.2 * random_unit(random)) * (last ? shelf->last_factor : 1);
    for (uint32_t i = 0; i < shelf->requests; i++) {
        double ns = shelf->service_ns * own * (0.8 + 0.4 * random_unit(random));
        if (last && random_unit(random) < shelf->last_pauses)
            ns *= 30;
        if (random_unit(random) < shelf->delayed_share)
            ns += 20 * NS_PER_MS * random_unit(random);
        histogram_add(&measurement.latency, (uint64_t)ns);
    }
    return pace_of(&measurement, shelf->delayed_share > 0.2);
}

/* In how many shelves the last disk is accused; `others` counts those with any other accused. */
static uint32_t count_accused(struct shelf shelf, uint32_t *others)
{
    struct random random = {shelf.requests};
    uint32_t last = 0;
    *others = 0;
    for (int round = 0; round < SHELVES; round++) {
        struct disk_pace all[DISKS], peers[DISKS];
        bool other = false;
        for (size_t i = 0; i < DISKS; i++)
            all[i] = draw(&random, &shelf, i == DISKS - 1);
        for (size_t i = 0; i < DISKS; i++) {
            double ratio;
            memcpy(peers, all, sizeof all);
            peers[i] = peers[DISKS - 1];
            const bool lags = pace_judge(all[i], peers, DISKS - 1, &ratio) == PACE_LAGS;
            last += lags && i == DISKS - 1;
            other |= lags && i < DISKS - 1;
        }
        *others += other;
    }
    return last;
}

TEST(healthy_shelves_are_not_accused_under_any_load)
{
    for (uint32_t requests = 2; requests <= 512; requests *= 4)
        for (uint64_t service_ns = 50000; service_ns <= 50 * NS_PER_MS; service_ns *= 10)
            for (int load = 0; load < 10; load += 2) {
                uint32_t others;
                const struct shelf shelf = {requests, (double)service_ns, load / 10.0, 1};
                const uint32_t last = count_accused(shelf, &others);
                assert_true(last + others <= SHELVES / 100);
            }
}

TEST(a_slow_disk_alone_is_accused)
{
    const struct shelf shelves[] = {
        {32, 40.0 * NS_PER_MS, 0, 2},         {32, 40.0 * NS_PER_MS, 0.5, 2.2},
        {32, 1.0 * NS_PER_MS, 0, 40},         {32, 1.0 * NS_PER_MS, 0.5, 40},
        {1000, 10.0 * NS_PER_MS, 0, 1, 0.08},
    };
    for (size_t i = 0; i < sizeof shelves / sizeof *shelves; i++) {
        uint32_t others;
        assert_true(count_accused(shelves[i], &others) >= SHELVES - SHELVES / 100);
        assert_int_equal(others, 0);
    }
}

/* As seen on three disks in memory, under one starved processor. */
TEST(a_few_requests_on_a_busy_machine_accuse_nobody)
{
    struct disk_pace peer = {300e6, 350e6, 350e6, 2, true};
    const struct disk_pace own = {500e6, 560e6, 560e6, 2, true};
    double ratio;
    assert_int_equal(pace_judge(own, &peer, 1, &ratio), PACE_UNCLEAR);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(healthy_shelves_are_not_accused_under_any_load),
        cmocka_unit_test(a_few_requests_on_a_busy_machine_accuse_nobody),
        cmocka_unit_test(a_slow_disk_alone_is_accused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
