/* watch's reasoning, on made-up stacks with planted counters and tallies. No device is looked at.
 */
#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/random.h"
#include "core/base/units.h"
#include "probes/watch/counters.h"
#include "probes/watch/report.h"
#include "probes/watch/time_series.h"
#include "tests/unit/tree.h"

#include "tests/unit/unit.h"

#define BLOCK "sys/block"
#define MS NS_PER_MS

/* dm-0 is on md0, which is on sda, sdb and sdc. */
enum { DM, MD, SDA, SDB, SDC };

static struct device device;
static struct target target = {.path = "/dev/dm-0", .kind = TARGET_DISK, .device = &device};
static struct topology topology;
static struct sample sample;
static struct processes processes;
static struct result result;
static struct analysis *analysis;

static int make_stack(void **state)
{
    struct error error;
    tree_make(state);
    tree_put(BLOCK "/sda", "dev=8:0;mq/0/cpu_list=0");
    tree_put(BLOCK "/sdb", "dev=8:16;mq/0/cpu_list=0");
    tree_put(BLOCK "/sdc", "dev=8:32;mq/0/cpu_list=0");
    tree_put(BLOCK "/md0", "dev=9:0;md/level=raid5;slaves/sda>" BLOCK "/sda;slaves/sdb>" BLOCK
                           "/sdb;slaves/sdc>" BLOCK "/sdc");
    tree_put(BLOCK "/dm-0", "dev=253:0;dm/uuid=CRYPT-LUKS2-x;slaves/md0>" BLOCK "/md0");
    text_format(device.sysfs, sizeof device.sysfs, "%s/" BLOCK "/dm-0", system_root());
    lower_devices_add(&device.lower, device.sysfs);
    memset(&topology, 0, sizeof topology);
    memset(&processes, 0, sizeof processes);
    assert_true(topology_add(&topology, &target, 0, &error));
    topology_finish(&topology);
    sample_open(&sample, &topology, true);
    sample.elapsed_ns = NS_PER_S;
    result_init(&result, "watch", 0, NULL);
    return 0;
}

static int remove_stack(void **state)
{
    free(analysis);
    analysis = NULL;
    result_free(&result);
    sample_free(&sample);
    lower_devices_free(&device.lower);
    return tree_remove(state);
}

static void plant(struct tally *tally, uint64_t ios, uint64_t bytes, uint64_t ns, uint64_t below_ns)
{
    size_t bucket = 0;
    while (bucket_floor_ns(bucket + 1) <= ns)
        bucket++;
    *tally = (struct tally){ios, ios * bytes, ios * ns, ns, .below_ns = ios * below_ns};
    tally->buckets[bucket] = ios;
}

/* The bios that come to a level from the one above. */
static struct tally *bios(size_t level, enum io_class class)
{
    return flow_tally(
        &sample, topology.ports[level].first_flow + (level == DM ? 0 : FLOW_FIRST_HOLDER), class);
}

static void plant_disk(size_t disk, enum io_class class, uint64_t ios, uint64_t bytes, uint64_t ns)
{
    plant(bios(disk, class), ios, bytes, ns, ns);
    plant(request_tally(&sample, disk, class), ios, bytes, ns, 0);
}

static const char *conclusions(void)
{
    static struct text text;
    analysis = analyse(&sample, &processes);
    report_conclusions(analysis, &result);
    text_free(&text);
    for (size_t i = 0; i < json_array_size(result_part(&result, "summary")); i++)
        text_add(&text, "%s%s", i ? " " : "",
                 json_as_text(json_array_get(result_part(&result, "summary"), i)));
    return text_string(&text);
}

TEST(members_that_work_side_by_side_count_once)
{
    plant(bios(DM, CLASS_READ), 100, 192 * KIB, 20 * MS, 5 * MS);
    plant(bios(MD, CLASS_READ), 100, 192 * KIB, 5 * MS, 4 * MS);
    for (size_t disk = SDA; disk <= SDC; disk++)
        plant_disk(disk, CLASS_READ, 100, 64 * KIB, 4 * MS);
    assert_string_equal(conclusions(),
                        "Reads: 75% of the time is in dm-0 (crypt), and 20% in 3 disks.");
    assert_near(analysis->splits[CLASS_READ].levels[MD].own, MS, 1e-9);
}

TEST(a_delay_shows_though_the_level_below_is_never_idle)
{
    plant(bios(DM, CLASS_READ), 900, 4096, 20 * MS, 20 * MS);
    plant(bios(MD, CLASS_READ), 900, 4096, 2 * MS, 2 * MS);
    for (size_t disk = SDA; disk <= SDC; disk++)
        plant_disk(disk, CLASS_READ, 300, 4096, 2 * MS);
    assert_string_equal(conclusions(), "Reads: 90% of the time is in dm-0 (crypt).");
}

TEST(reads_for_parity_are_the_disks_part_of_a_write)
{
    plant(bios(DM, CLASS_WRITE), 90, 4096, 20 * MS, 20 * MS);
    plant(bios(MD, CLASS_WRITE), 90, 4096, 20 * MS, 20 * MS);
    for (size_t disk = SDA; disk <= SDC; disk++) {
        plant_disk(disk, CLASS_READ, 30, 4096, 14 * MS);
        plant_disk(disk, CLASS_WRITE, 60, 4096, 6 * MS);
    }
    assert_string_equal(conclusions(), "Writes: 100% of the time is in 3 disks.");
}

TEST(cached_calls_do_not_dilute_those_that_waited)
{
    plant(call_tally(&sample, 0, CLASS_READ, false), 900, 4096, 2000, 0);
    plant(call_tally(&sample, 0, CLASS_READ, true), 100, 4096, 10 * MS, 9 * MS);
    plant(bios(DM, CLASS_READ), 100, 4096, 9 * MS, 9 * MS);
    plant(bios(MD, CLASS_READ), 100, 4096, 9 * MS, 9 * MS);
    plant_disk(SDB, CLASS_READ, 100, 4096, 9 * MS);
    assert_string_equal(conclusions(), "Reads: the page cache served 90% of them without a wait. "
                                       "For the rest, 90% of the time is in sdb.");
}

TEST(the_parts_are_never_negative_and_add_up_to_the_mean)
{
    for (uint64_t seed = 1; seed <= 200; seed++) {
        struct random random = {seed};
        for (struct tally *tally = sample.tallies; tally < sample.tallies + sample.count; tally++) {
            const uint64_t ns = 1000 + random_next(&random) % (10 * MS),
                           ios = random_next(&random) % 4 * 50;
            plant(tally, ios, 4096 << random_next(&random) % 5, ns,
                  random_next(&random) % (ns / 2));
            tally->throttled_ns = tally->behind_ns = tally->flush_ns = tally->below_ns / 2;
        }
        for (enum io_class class = 0; class < WORKLOADS; class ++) {
            static struct split split;
            split_workload(&sample, class, &split);
            double sum = split.filesystem;
            for (const struct level_time *time = split.levels; time <= &split.levels[SDC]; time++) {
                assert_true(fmin(fmin(time->own, time->block),
                                 fmin(time->behind, time->throttled)) > -1e-3);
                sum += time->own + time->block + time->behind + time->throttled;
            }
            if (split.timed.ios > 0)
                assert_near(sum, tally_mean_ns(&split.timed), 1e-6);
        }
    }
}

TEST(a_member_is_slow_only_for_the_size_of_its_requests)
{
    plant_disk(SDA, CLASS_READ, 100, 4096, MS);
    plant_disk(SDB, CLASS_READ, 100, 4096, MS);
    plant_disk(SDC, CLASS_READ, 100, 64 * KIB, 5 * MS);
    assert_true(find_slow_members(&sample).ratios[SDC] == 0);
    plant_disk(SDC, CLASS_READ, 100, 4096, 5 * MS);
    assert_near(find_slow_members(&sample).ratios[SDC], 5, 0.04);
    assert_true(find_slow_members(&sample).ratios[SDA] == 0);
}

static void plant_process(uint32_t pid, const char *name, uint64_t bytes, uint64_t ns,
                          uint64_t behind_ns)
{
    struct process process = {pid,
                              .chosen = true,
                              .level = SDA,
                              .ios = 100,
                              .read_bytes = 100 * bytes,
                              .ns = 100 * ns,
                              .behind_ns = 100 * behind_ns};
    text_format(process.name, sizeof process.name, "%s", name);
    processes_add(&processes, &process);
    processes_sort(&processes);
}

TEST(equal_workers_are_no_neighbours_but_large_requests_are)
{
    plant_disk(SDA, CLASS_READ, 400, 4096, 10 * MS);
    for (uint32_t pid = 1; pid <= 4; pid++)
        plant_process(pid, "postgres", 8192, 10 * MS, 9 * MS);
    assert_null(find_neighbour(&sample, &processes).victim);
    plant_process(5, "rsync", MIB, 10 * MS, 4 * MS);
    const struct neighbour found = find_neighbour(&sample, &processes);
    assert_string_equal(found.victim->name, "postgres");
    assert_true(found.culprit->pid == 5 && found.queued);

    /* Not if it began after the others had ended. */
    processes.at[found.culprit - processes.at].first_ns = 1;
    assert_true(find_neighbour(&sample, &processes).culprit == NULL);
}

TEST(counters_split_a_volume_from_its_disks_and_find_the_slow_one)
{
    static struct port_counters before, after;
    static const char *const names[] = {"dm-0", "md0", "sda", "sdb", "sdc"};
    static const char *const stats[] = {"stat=900 0 7200 36000", "stat=900 0 7200 3600",
                                        "stat=300 0 2400 600", "stat=300 0 2400 2400",
                                        "stat=300 0 2400 600"};
    for (size_t pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < 5; i++) {
            char directory[32];
            text_format(directory, sizeof directory, BLOCK "/%s", names[i]);
            tree_put(directory, pass ? stats[i] : "stat=0 0 0 0");
        }
        port_counters_read(&topology, pass ? &after : &before);
    }
    sample.traced = false;
    port_counters_sample(&before, &after, &sample);
    assert_string_equal(conclusions(), "Reads: 90% of the time is in dm-0 (crypt). sdb is 4.0 "
                                       "times slower than the other members.");
}

TEST(a_long_watch_with_many_processes_loses_no_count)
{
    struct time_series *series = time_series_open(&topology, NS_PER_S);
    struct sample total;
    sample_open(&total, &topology, true);
    plant(bios(DM, CLASS_READ), 10, 4096, MS, 0);
    for (uint32_t second = 1; second <= 3000; second++) {
        time_series_add(series, &sample);
        sample_add(&total, &sample);
        plant_process(second, "cc", 1, MS, 0);
    }
    time_series_report(series, &total, &result);
    const json_t *band = json_array_get(
        json_object_get(json_array_get(result_part(&result, "views"), 0), "bands"), 0);
    const json_t *counts = json_object_get(band, "counts");
    uint64_t drawn = 0, attributed = processes.others.ios;
    for (size_t i = 0; i < json_array_size(counts); i++)
        drawn += (uint64_t)json_integer_value(json_array_get(counts, i));
    for (size_t i = 0; i < processes.count; i++)
        attributed += processes.at[i].ios;
    assert_true(drawn == 30000 && json_array_size(counts) <= 64 && attributed == 300000);
    sample_free(&total);
    free(series);
}

#define ON_STACK(test) cmocka_unit_test_setup_teardown(test, make_stack, remove_stack)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_STACK(members_that_work_side_by_side_count_once),
        ON_STACK(a_delay_shows_though_the_level_below_is_never_idle),
        ON_STACK(reads_for_parity_are_the_disks_part_of_a_write),
        ON_STACK(cached_calls_do_not_dilute_those_that_waited),
        ON_STACK(the_parts_are_never_negative_and_add_up_to_the_mean),
        ON_STACK(a_member_is_slow_only_for_the_size_of_its_requests),
        ON_STACK(equal_workers_are_no_neighbours_but_large_requests_are),
        ON_STACK(counters_split_a_volume_from_its_disks_and_find_the_slow_one),
        ON_STACK(a_long_watch_with_many_processes_loses_no_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
