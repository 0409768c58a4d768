/* Slow members, on a simulated mirror whose reads come in bursts to one leg. */
#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/random.h"
#include "drivers/os/sysfs.h"
#include "probes/watch/members.h"
#include "tests/unit/tree.h"

#include "tests/unit/unit.h"

#define BLOCK "sys/block"
#define MS 1e6
#define STEP_NS (250 * MS)
#define STEPS 40
#define RUNS 50
#define REQUEST_BYTES 8192

enum { MD, SDA, SDB };

enum disk_kind {
    SERIAL,   /* one request at a time, as a spinning disk */
    PARALLEL, /* any number at once, as flash */
    RATIONED, /* quick, but held to a rate, as in a cloud */
    DISK_KINDS
};

struct leg {
    enum disk_kind kind;
    double service_ns, last_end_ns, allowed_ns;
    double lag_ns; /* for which writes wait for a processor that is busy two seconds in three */
};

static struct device device;
static struct target target = {.path = "/dev/md0", .kind = TARGET_DISK, .device = &device};
static struct topology topology;
static struct sample steps[STEPS], total;

static int make_mirror(void **state)
{
    struct error error;
    tree_make(state);
    tree_put(BLOCK "/sda", "dev=8:0;mq/0/cpu_list=0");
    tree_put(BLOCK "/sdb", "dev=8:16;mq/0/cpu_list=0");
    tree_put(BLOCK "/md0",
             "dev=9:0;md/level=raid1;slaves/sda>" BLOCK "/sda;slaves/sdb>" BLOCK "/sdb");
    text_format(device.sysfs, sizeof device.sysfs, "%s/" BLOCK "/md0", system_root());
    device.graph = graph_build(&target, GRAPH_FULL);
    assert_true(topology_add(&topology, &target, 0, &error));
    topology_finish(&topology);
    sample_open(&total, &topology, true);
    for (size_t i = 0; i < STEPS; i++)
        sample_open(&steps[i], &topology, true);
    return 0;
}

static int remove_mirror(void **state)
{
    for (size_t i = 0; i < STEPS; i++)
        sample_free(&steps[i]);
    sample_free(&total);
    graph_free(device.graph);
    return tree_remove(state);
}

static double uniform(struct random *random)
{
    return (double)(random_next(random) >> 11) / 0x1p53;
}

static double end_of(struct leg *leg, double now_ns, struct random *random)
{
    const double service_ns = leg->service_ns * (0.5 + uniform(random));
    if (leg->kind == SERIAL)
        return fmax(now_ns, leg->last_end_ns) + service_ns;
    if (leg->kind == PARALLEL)
        return fmax(now_ns + service_ns, leg->last_end_ns);
    leg->allowed_ns = fmax(leg->allowed_ns, now_ns - 100 * MS) + leg->service_ns;
    return fmax(fmax(now_ns, leg->allowed_ns) + service_ns / 20, leg->last_end_ns);
}

/* Books it as the tracer would. */
static void send(struct leg *legs, size_t index, enum io_class class, double now_ns,
                 struct random *random)
{
    struct leg *leg = &legs[index];
    const bool lags = leg->lag_ns > 0 && class == CLASS_WRITE && (uint64_t)(now_ns / 1e9) % 3 != 0;
    const double end_ns = end_of(leg, now_ns, random) + (lags ? leg->lag_ns : 0);
    if (end_ns < STEPS * STEP_NS) {
        struct iostat *iostat =
            request_iostat(&steps[(size_t)(end_ns / STEP_NS)], SDA + index, class);
        iostat->ios++;
        iostat->bytes += REQUEST_BYTES;
        iostat->ns += (uint64_t)(end_ns - now_ns);
        iostat->below_ns += (uint64_t)(end_ns - fmax(now_ns, leg->last_end_ns));
        iostat->alone_ios += leg->last_end_ns <= now_ns;
        iostat->alone_ns += leg->last_end_ns <= now_ns ? (uint64_t)(end_ns - now_ns) : 0;
    }
    leg->last_end_ns = end_ns;
}

static void clear_steps(void)
{
    for (size_t i = 0; i < STEPS; i++) {
        sample_clear(&steps[i]);
        steps[i].elapsed_ns = (uint64_t)STEP_NS;
    }
}

/* Single reads go to the leg that is free first. A burst goes to one, mostly the same. */
static void simulate(struct leg legs[2], struct random *random)
{
    const double gap_ns = (8 + 30 * uniform(random)) * MS, bursts = 0.15 * uniform(random);
    const size_t favourite = random_next(random) % 2;
    clear_steps();
    for (double now_ns = 0; now_ns < STEPS * STEP_NS;) {
        const double choice = uniform(random);
        if (choice < bursts) {
            const size_t leg = uniform(random) < 0.8 ? favourite : 1 - favourite;
            for (uint64_t left = 8 + random_next(random) % 25; left > 0; left--)
                send(legs, leg, CLASS_READ, now_ns, random);
        } else if (choice < 0.5) {
            send(legs, legs[1].last_end_ns < legs[0].last_end_ns, CLASS_READ, now_ns, random);
        } else {
            send(legs, 0, CLASS_WRITE, now_ns, random);
            send(legs, 1, CLASS_WRITE, now_ns, random);
        }
        now_ns -= gap_ns * log(1 - uniform(random));
    }
}

static const struct slow_members *judge_steps(void)
{
    static struct slow_members slow;
    struct members *members = members_open(&topology);
    sample_clear(&total);
    for (size_t i = 0; i < STEPS; i++) {
        members_add(members, &steps[i]);
        sample_add(&total, &steps[i]);
    }
    find_slow_members(members, &total, false, &slow);
    free(members);
    return &slow;
}

static const struct slow_members *judged(struct leg legs[2], uint64_t seed)
{
    simulate(legs, &(struct random){seed});
    return judge_steps();
}

static double ratio_of_means(enum io_class class)
{
    const double ratio = iostat_mean_ns(request_iostat(&total, SDA, class)) /
                         iostat_mean_ns(request_iostat(&total, SDB, class));
    return fmax(ratio, 1 / ratio);
}

TEST(no_sound_leg_is_accused_though_their_means_differ)
{
    size_t misleading = 0;
    for (enum disk_kind kind = 0; kind < DISK_KINDS; kind++)
        for (uint64_t seed = 1; seed <= RUNS; seed++) {
            const struct slow_members *slow =
                judged((struct leg[]){{kind, 3 * MS}, {kind, 3 * MS}}, seed);
            assert_true(slow->at[SDA].ns == 0 && slow->at[SDB].ns == 0);
            misleading += fmax(ratio_of_means(CLASS_READ), ratio_of_means(CLASS_WRITE)) >= 1.8;
        }
    assert_true(misleading >= RUNS / 2);
}

TEST(the_leg_that_a_busy_processor_gets_to_last_is_not_slow)
{
    size_t misleading = 0;
    for (uint64_t seed = 1; seed <= RUNS; seed++) {
        const struct slow_members *slow =
            judged((struct leg[]){{PARALLEL, MS}, {PARALLEL, MS, .lag_ns = 2 * MS}}, seed);
        assert_true(slow->at[SDA].ns == 0 && slow->at[SDB].ns == 0);
        misleading += ratio_of_means(CLASS_WRITE) >= 1.8;
    }
    assert_true(misleading >= RUNS / 4);
}

/* Both have the same ration, of which a backup that reads from one uses up all. */
TEST(the_leg_that_a_backup_reads_from_is_not_slow_for_having_used_up_its_ration)
{
    for (uint64_t seed = 1; seed <= RUNS; seed++) {
        struct leg legs[] = {{RATIONED, 6 * MS}, {RATIONED, 6 * MS}};
        struct random random = {seed};
        clear_steps();
        for (double now_ns = 0, write_ns = 0; now_ns < STEPS * STEP_NS;) {
            const bool writes = now_ns >= write_ns, reads = (uint64_t)(now_ns / 1e9) % 3 != 2;
            if (writes) {
                send(legs, 1, CLASS_WRITE, now_ns, &random);
                write_ns += 40 * MS;
            }
            if (writes || reads)
                send(legs, 0, writes ? CLASS_WRITE : CLASS_READ, now_ns, &random);
            now_ns = fmax(now_ns, legs[0].last_end_ns) + MS / 2;
        }
        const struct slow_members *slow = judge_steps();
        assert_true(ratio_of_means(CLASS_WRITE) >= 4);
        assert_true(slow->at[SDA].ns == 0 && slow->at[SDB].ns == 0);
    }
}

TEST(a_busy_leg_is_slow_only_if_it_has_had_no_more_to_do_in_the_whole_watch)
{
    for (int burdened = 0; burdened <= 1; burdened++) {
        struct leg legs[] = {{SERIAL, 14 * MS}, {SERIAL, 2 * MS}};
        struct random random = {1};
        clear_steps();
        for (size_t i = 0; burdened && i < 50; i++)
            send(legs, 0, CLASS_READ, 0, &random);
        for (uint32_t ms = 1000; ms * MS < STEPS * STEP_NS; ms += 18)
            for (size_t leg = 0; leg < 2; leg++)
                send(legs, leg, CLASS_WRITE, ms * MS, &random);
        assert_int_equal(judge_steps()->at[SDA].ns > 0, !burdened);
    }
}

TEST(the_leg_that_is_served_first_is_not_slow_by_the_time_it_takes_to_serve_the_other)
{
    for (uint64_t handing_ns = 10000; handing_ns <= 410000; handing_ns += 400000) {
        struct leg legs[] = {{PARALLEL, 0.6 * MS}, {PARALLEL, 0.3 * MS}};
        struct random random = {1};
        clear_steps();
        for (uint32_t ms = 0; ms * MS < STEPS * STEP_NS; ms += 20)
            for (size_t leg = 0; leg < 2; leg++)
                send(legs, leg, CLASS_WRITE, ms * MS, &random);
        *flow_iostat(&steps[0], topology.bdevs[SDB].first_flow + FLOW_FIRST_HOLDER, CLASS_WRITE) =
            (struct iostat){1, REQUEST_BYTES, 300000 + handing_ns, .below_ns = 300000};
        assert_int_equal(judge_steps()->at[SDA].ns > 0, handing_ns == 10000);
    }
}

/* Its backlog of writes ends two at a step, while the other leg had them all in one. They are older
 * than the watch. */
TEST(a_leg_that_is_seconds_behind_is_found_unless_it_has_more_reads_or_stood_still)
{
    enum { BEHIND, READING, STILL, CASES };
    for (int which = 0; which < CASES; which++) {
        clear_steps();
        for (size_t i = 0; i < STEPS; i++) {
            const uint64_t burst = i == 0 ? 2 * STEPS : 0, ms = NS_PER_MS;
            steps[i].uses[SDA] =
                (struct level_use){true, .write_ios = burst, .write_bytes = burst * REQUEST_BYTES,
                                   .write_ns = burst * 40 * ms, .busy_ns = burst * ms};
            steps[i].uses[SDB] = (struct level_use){true,
                                                    .read_ios = which == READING && i % 4 == 0,
                                                    .write_ios = 2,
                                                    .write_bytes = 2 * REQUEST_BYTES,
                                                    .write_ns = 2 * (i + 1) * 250 * ms,
                                                    .busy_ns = 250 * ms};
        }
        steps[STEPS / 2].stalls[SDB].silent = which == STILL;
        const struct slow_members *slow = judge_steps();
        assert_true(slow->at[SDA].ns == 0 && (slow->at[SDB].ns > 0) == (which == BEHIND));
    }
}

static void book_reads(size_t level, uint64_t count, uint64_t ms)
{
    struct iostat *reads = request_iostat(&steps[0], level, CLASS_READ);
    size_t bucket = 0;
    while (bucket_floor_ns(bucket + 1) <= ms * NS_PER_MS)
        bucket++;
    reads->buckets[bucket] += count;
    reads->ios += count;
    reads->bytes += count * REQUEST_BYTES;
    reads->below_ns = reads->ns += count * ms * NS_PER_MS;
    reads->max_ns = ms * NS_PER_MS;
}

TEST(a_few_reads_that_waited_do_not_make_a_leg_slow_but_most_do)
{
    for (uint64_t late = 2; late <= 38; late += 36) {
        static struct slow_members slow;
        struct members *members = members_open(&topology);
        sample_clear(&steps[0]);
        steps[0].elapsed_ns = 10 * NS_PER_S;
        book_reads(SDA, 40 - late, 2);
        book_reads(SDA, late, 200);
        book_reads(SDB, 40, 2);
        members_add(members, &steps[0]);
        find_slow_members(members, &steps[0], false, &slow);
        free(members);
        assert_int_equal(slow.at[SDA].ns > 0, late > 2);
    }
}

TEST(a_leg_at_half_speed_is_found_and_the_other_is_not)
{
    for (enum disk_kind kind = 0; kind < DISK_KINDS; kind++) {
        size_t found = 0;
        for (uint64_t seed = 1; seed <= RUNS; seed++) {
            const struct slow_members *slow =
                judged((struct leg[]){{kind, 3 * MS}, {kind, 6 * MS}}, seed);
            assert_true(slow->at[SDA].ns == 0);
            found += slow->at[SDB].ns > 0;
        }
        assert_true(found >= RUNS * 85 / 100);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_sound_leg_is_accused_though_their_means_differ),
        cmocka_unit_test(the_leg_that_a_busy_processor_gets_to_last_is_not_slow),
        cmocka_unit_test(
            the_leg_that_a_backup_reads_from_is_not_slow_for_having_used_up_its_ration),
        cmocka_unit_test(
            a_leg_that_is_seconds_behind_is_found_unless_it_has_more_reads_or_stood_still),
        cmocka_unit_test(a_busy_leg_is_slow_only_if_it_has_had_no_more_to_do_in_the_whole_watch),
        cmocka_unit_test(
            the_leg_that_is_served_first_is_not_slow_by_the_time_it_takes_to_serve_the_other),
        cmocka_unit_test(a_few_reads_that_waited_do_not_make_a_leg_slow_but_most_do),
        cmocka_unit_test(a_leg_at_half_speed_is_found_and_the_other_is_not),
    };
    return cmocka_run_group_tests(tests, make_mirror, remove_mirror);
}
