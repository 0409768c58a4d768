/* Naming an array's disks: what the system says of them, and which of them served some reads. */
#include "core/base/memory.h"
#include "probes/raid/lag.h"

#include "tests/unit/unit.h"

static const struct array_disks four = {.count = 4};

TEST(reads_name_a_disk_or_a_mirror_even_during_a_rebuild)
{
    assert_int_equal(disks_that_served(&four, &(struct disk_traffic){.of = {0, 0, 80, 1}}, 80), 4);
    assert_int_equal(disks_that_served(&four, &(struct disk_traffic){.of = {45, 35, 0, 0}}, 80), 3);
    struct array_disks rebuilding = four;
    rebuilding.at[1].state = MEMBER_REBUILDING;
    assert_int_equal(
        disks_that_served(&rebuilding, &(struct disk_traffic){.of = {300, 0, 303, 381}}, 80), 8);
}

TEST(other_traffic_or_absent_counters_name_no_disk)
{
    static const struct disk_traffic doubtful[] = {
        {.of = {0}}, {.of = {0, 70, 80, 0}}, {.of = {0, 15, 80, 0}}, {.of = {20, 20, 20, 20}}};
    for (size_t i = 0; i < COUNT_OF(doubtful); i++)
        assert_int_equal(disks_that_served(&four, &doubtful[i], 80), 0);
}

/* All are peers, and every round is the same. */
static struct lag_rounds rounds_of(size_t count, const double *ns)
{
    struct lag_rounds rounds = {count};
    for (size_t i = 0; i < count; i++) {
        rounds.peers[i] = (1U << count) - 1;
        for (size_t round = 0; round < LAG_ROUNDS; round++)
            rounds.ns[round][i] = ns[i];
    }
    return rounds;
}

TEST(a_disk_is_slow_only_if_it_is_in_every_round)
{
    struct lag_rounds rounds = rounds_of(4, (double[]){5e6, 5.5e6, 6e6, 15e6});
    rounds.ns[1][0] = 250e6; /* one stall */
    struct lag lag = lag_compare(&rounds);
    assert_true(lag.known);
    assert_int_equal(lag.slow, 8);
    assert_near(lag.ns[3], 15e6, 0);

    rounds = rounds_of(2, (double[]){5e6, 15e6});
    assert_int_equal(lag_compare(&rounds).slow, 2);
    rounds = rounds_of(2, (double[]){5e6, 0});
    lag = lag_compare(&rounds);
    assert_false(lag.known);
    assert_int_equal(lag.slow, 0);
}

TEST(writes_that_all_end_in_a_cache_are_not_compared)
{
    struct lag_rounds rounds = rounds_of(3, (double[]){1e5, 5e5, 8e6});
    rounds.least_ns = 2e6;
    assert_int_equal(lag_compare(&rounds).slow, 4);
}

TEST(peers_are_active_in_the_same_array_and_of_one_model)
{
    static struct node nodes[5], arrays[2];
    struct array_disks disks = {COUNT_OF(nodes)};
    for (size_t i = 0; i < disks.count; i++) {
        nodes[i].whole = &nodes[i];
        text_format(nodes[i].model, sizeof nodes[i].model, "%s", i == 2 ? "other" : "usual");
        disks.at[i] = (struct array_disk){&nodes[i], &nodes[i], &arrays[i == 3]};
    }
    disks.at[4].state = MEMBER_JOURNAL;
    assert_int_equal(disk_peers(&disks, 0, true), 3);
    assert_int_equal(disk_peers(&disks, 2, true), 4);
    assert_int_equal(disk_peers(&disks, 2, false), 7);
    assert_int_equal(disk_peers(&disks, 4, false), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_name_a_disk_or_a_mirror_even_during_a_rebuild),
        cmocka_unit_test(other_traffic_or_absent_counters_name_no_disk),
        cmocka_unit_test(a_disk_is_slow_only_if_it_is_in_every_round),
        cmocka_unit_test(writes_that_all_end_in_a_cache_are_not_compared),
        cmocka_unit_test(peers_are_active_in_the_same_array_and_of_one_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
