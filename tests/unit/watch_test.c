/* watch's reasoning, on made-up stacks with planted counters and iostats. No device is looked at.
 */
#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/random.h"
#include "core/base/units.h"
#include "drivers/os/sysfs.h"
#include "probes/watch/counters.h"
#include "probes/watch/own_work.h"
#include "probes/watch/report.h"
#include "probes/watch/stalls.h"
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
    device.graph = graph_build(&target, GRAPH_FULL);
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
    graph_free(device.graph);
    return tree_remove(state);
}

static void plant(struct iostat *iostat, uint64_t ios, uint64_t bytes, uint64_t ns,
                  uint64_t below_ns)
{
    size_t bucket = 0;
    while (bucket_floor_ns(bucket + 1) <= ns)
        bucket++;
    *iostat = (struct iostat){ios, ios * bytes, ios * ns, ns, .below_ns = ios * below_ns};
    iostat->buckets[bucket] = ios;
}

/* The bios that come to a level from the one above. */
static struct iostat *bios(size_t level, enum io_class class)
{
    return flow_iostat(
        &sample, topology.bdevs[level].first_flow + (level == DM ? 0 : FLOW_FIRST_HOLDER), class);
}

static void plant_disk(size_t disk, enum io_class class, uint64_t ios, uint64_t bytes, uint64_t ns)
{
    plant(bios(disk, class), ios, bytes, ns, ns);
    plant(request_iostat(&sample, disk, class), ios, bytes, ns, ns);
}

static void analyse_afresh(void)
{
    struct members *members = members_open(&topology);
    members_add(members, &sample);
    free(analysis);
    analysis = analyse(&sample, &processes, members, &sample);
    json_array_clear(result_part(&result, "summary"));
    free(members);
}

static const char *conclusions(void)
{
    static struct text text;
    analyse_afresh();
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
                        "Reads: 75% of the time is in dm-0 (crypt), and 20% in sda, sdb and sdc.");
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

TEST(writes_that_queue_in_crypt_for_a_saturated_disk_are_the_disks)
{
    plant(bios(DM, CLASS_WRITE), 90, 4096, 400 * MS, 400 * MS);
    plant(bios(MD, CLASS_WRITE), 90, 4096, 150 * MS, 150 * MS);
    plant_disk(SDA, CLASS_WRITE, 90, 4096, 150 * MS);
    assert_non_null(strstr(conclusions(), "% of the time is in dm-0 (crypt)"));
    sample.uses[SDA].busy_ns = sample.elapsed_ns;
    assert_string_equal(conclusions(), "Writes: 100% of the time is in sda.");
}

TEST(counters_give_no_verdict_on_syncs)
{
    sample.traced = false;
    sample.uses[DM].known = true;
    plant(request_iostat(&sample, SDA, CLASS_SYNC), 90, 0, 2 * MS, 2 * MS);
    assert_string_equal(conclusions(),
                        "Syncs: counters show only the disks' flushes, which take 2.00 ms each.");
}

TEST(reads_for_parity_are_the_disks_part_of_a_write)
{
    plant(bios(DM, CLASS_WRITE), 90, 4096, 20 * MS, 20 * MS);
    plant(bios(MD, CLASS_WRITE), 90, 4096, 20 * MS, 20 * MS);
    for (size_t disk = SDA; disk <= SDC; disk++) {
        plant_disk(disk, CLASS_READ, 30, 4096, 14 * MS);
        plant_disk(disk, CLASS_WRITE, 60, 4096, 6 * MS);
    }
    assert_string_equal(conclusions(), "Writes: 100% of the time is in sda, sdb and sdc.");
}

TEST(cached_calls_do_not_dilute_those_that_waited)
{
    plant(call_iostat(&sample, 0, CLASS_READ, false), 900, 4096, 2000, 0);
    plant(call_iostat(&sample, 0, CLASS_READ, true), 100, 4096, 10 * MS, 9 * MS);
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
        for (struct iostat *iostat = sample.iostats; iostat < sample.iostats + sample.count;
             iostat++) {
            const uint64_t ns = 1000 + random_next(&random) % (10 * MS),
                           ios = random_next(&random) % 4 * 50;
            plant(iostat, ios, 4096 << random_next(&random) % 5, ns,
                  random_next(&random) % (ns / 2));
            iostat->throttled_ns = iostat->behind_ns = iostat->flush_ns = iostat->below_ns / 2;
        }
        for (enum io_class class = 0; class < WORKLOADS; class ++) {
            static struct latency_split split;
            split_workload(&sample, NOWHERE, class, &split);
            double sum = split.filesystem;
            for (const struct level_time *time = split.levels; time <= &split.levels[SDC]; time++) {
                assert_true(fmin(fmin(time->own, time->block),
                                 fmin(time->behind, time->throttled)) > -1e-3);
                sum += time->own + time->block + time->behind + time->throttled;
            }
            if (split.timed.ios > 0)
                assert_near(sum, iostat_mean_ns(&split.timed), 1e-6);
        }
    }
}

TEST(a_long_wait_is_laid_to_the_lowest_level_that_had_it)
{
    plant(bios(DM, CLASS_READ), 100, 4096, MS, MS);
    plant(bios(MD, CLASS_READ), 100, 4096, MS, MS);
    plant(bios(SDA, CLASS_READ), 100, 4096, MS, MS);
    bios(DM, CLASS_READ)->max_ns = bios(MD, CLASS_READ)->max_ns = 3 * NS_PER_S;
    conclusions();
    const json_t *summary = result_part(&result, "summary");
    assert_int_equal(json_array_size(summary), 2);
    assert_string_equal(json_as_text(json_array_get(summary, 1)),
                        "md0 (raid5) kept a request waiting for 3 s.");
    sample.uses[SDA] =
        (struct level_use){true, .in_flight = 9, .write_ios = 10, .ns = 8 * NS_PER_S};
    assert_non_null(strstr(conclusions(), "waiting for 3 s, behind the backlog of sda."));
}

TEST(a_member_is_slow_only_for_the_size_of_its_requests)
{
    plant_disk(SDA, CLASS_READ, 100, 4096, MS);
    plant_disk(SDB, CLASS_READ, 100, 4096, MS);
    plant_disk(SDC, CLASS_READ, 100, 64 * KIB, 5 * MS);
    assert_null(strstr(conclusions(), "slower"));
    plant_disk(SDC, CLASS_READ, 100, 4096, 5 * MS);
    assert_non_null(strstr(conclusions(), "sdc is 5.0 times slower"));
    assert_true(analysis->slow.at[SDA].ns == 0);
}

struct planted {
    uint32_t pid;
    const char *name, *service;
    uint64_t ios, bytes, ns;
    bool foreign, writes;
};

static void plant_process(struct planted planted)
{
    struct process process = {planted.pid, .chosen = true,     .foreign = planted.foreign,
                              .level = DM, .ios = planted.ios, .ns = planted.ios * planted.ns};
    *(planted.writes ? &process.write_bytes : &process.read_bytes) = planted.ios * planted.bytes;
    text_format(process.name, sizeof process.name, "%s", planted.name);
    text_format(process.service.name, sizeof process.service.name, "%s", planted.service);
    processes_add(&processes, BY_LOAD, &process);
}

/* Backends that read, and a checkpointer with far more in flight, on a busy disk. */
static void plant_database(void)
{
    plant_disk(SDA, CLASS_READ, 400, 4096, 10 * MS);
    for (uint32_t pid = 1; pid <= 4; pid++)
        plant_process((struct planted){pid, "postgres", "db.service", 100, 8192, 10 * MS});
    plant_process(
        (struct planted){5, "postgres", "db.service", 100, 64 * KIB, 100 * MS, .writes = true});
}

TEST(a_service_is_no_neighbour_of_itself_but_a_bulk_mover_is)
{
    plant_database();
    assert_null(strstr(conclusions(), "postgres"));
    plant_process((struct planted){6, "rsync", "rsync", 100, MIB, 10 * MS});
    assert_non_null(strstr(conclusions(),
                           "db.service (postgres) shares a busy disk with rsync (6), "
                           "which sends 17% of the requests to sda and 91% of the bytes."));

    /* Not if it began after the others had ended. */
    processes.at[1].first_ns = 1;
    assert_null(strstr(conclusions(), "rsync"));
}

TEST(many_small_programs_outside_the_path_count_as_their_service)
{
    plant_database();
    for (uint32_t pid = 100; pid < 400; pid++)
        plant_process(
            (struct planted){pid, "dd", "cron.service", 4, 16 * KIB, 10 * MS, true, true});
    assert_non_null(strstr(conclusions(), "with cron.service (dd)"));
}

TEST(a_backup_that_reads_the_path_is_never_the_victim)
{
    plant_database();
    plant_process((struct planted){6, "tar", "tar", 100, 16 * KIB, 10 * MS});
    assert_null(strstr(conclusions(), "postgres"));
    plant_process((struct planted){6, "tar", "tar", 100, 16 * KIB, 10 * MS, true, true});
    assert_null(strstr(conclusions(), "postgres"));
}

TEST(a_victim_with_few_requests_counts_if_it_waits_all_the_time)
{
    plant_disk(SDA, CLASS_WRITE, 20, MIB, 300 * MS);
    plant_process((struct planted){1, "postgres", "db.service", 4, 8192, 200 * MS});
    plant_process((struct planted){6, "tar", "tar", 16, MIB, 300 * MS, true, true});
    assert_non_null(strstr(conclusions(), "with tar (6)"));
}

TEST(a_light_user_makes_no_culprit_of_the_main_one)
{
    plant_database();
    plant_process((struct planted){6, "journald", "journald", 12, 4096, 10 * MS, .writes = true});
    plant_process((struct planted){7, "logrotate", "logrotate", 20, 4096, 10 * MS, true, true});
    assert_null(strstr(conclusions(), "postgres"));
}

TEST(a_flood_of_small_reads_is_the_culprit_though_it_moves_fewer_bytes)
{
    plant_disk(SDA, CLASS_READ, 1000, 4096, 12 * MS);
    plant_process((struct planted){1, "mariadbd", "db.service", 260, 16 * KIB, 12 * MS});
    plant_process((struct planted){2, "find", "index.service", 740, 4096, 12 * MS});
    assert_non_null(
        strstr(conclusions(), "db.service (mariadbd) shares a busy disk with index.service"));
}

TEST(a_bulk_mover_with_a_quarter_of_the_waiting_is_a_culprit)
{
    plant_disk(SDA, CLASS_READ, 400, 4096, 20 * MS);
    plant_process((struct planted){1, "mariadbd", "db.service", 370, 7000, 24 * MS});
    plant_process(
        (struct planted){2, "tar", "backup.service", 13, 160 * KIB, 223 * MS, .writes = true});
    assert_non_null(strstr(conclusions(), "with backup.service"));
}

TEST(a_trickle_of_large_writes_is_no_culprit_though_it_moves_half_the_bytes)
{
    plant_disk(SDA, CLASS_READ, 750, 4096, 20 * MS);
    plant_process((struct planted){1, "mariadbd", "db.service", 750, 4096, 20 * MS});
    plant_process(
        (struct planted){2, "rsyslogd", "log.service", 12, 256 * KIB, 30 * MS, true, true});
    assert_null(strstr(conclusions(), "rsyslogd"));
}

TEST(a_limited_backup_is_told_apart_from_the_database_beside_it)
{
    plant_disk(SDA, CLASS_READ, 300, 4096, 5 * MS);
    struct iostat *entering = flow_iostat(&sample, topology.bdevs[0].first_flow, CLASS_READ);
    *entering = (struct iostat){300, 300 * 4096, 6000 * MS, .throttled_ns = 4500 * MS};
    plant_process((struct planted){1, "tar", "backup.service", 50, 4096, 95 * MS});
    processes.at[0].throttled_ns = 4500 * MS;
    plant_process((struct planted){2, "mariadbd", "db.service", 250, 4096, 5 * MS});
    assert_non_null(strstr(conclusions(), "(tar) is held back by its cgroup, 90.0 ms for each"));
    assert_non_null(strstr(conclusions(), "db.service (mariadbd) is not held."));
}

TEST(a_disk_with_most_of_the_load_is_told_from_the_rest)
{
    plant(bios(DM, CLASS_READ), 160, 4096, 5 * MS, 5 * MS);
    plant(bios(MD, CLASS_READ), 160, 4096, 5 * MS, 5 * MS);
    plant_disk(SDA, CLASS_READ, 20, 4096, 5 * MS);
    plant_disk(SDB, CLASS_READ, 120, 4096, 5 * MS);
    plant_disk(SDC, CLASS_READ, 20, 4096, 5 * MS);
    assert_non_null(strstr(conclusions(), "sda, sdb and sdc. sdb alone has 75%."));
}

TEST(an_arrays_check_is_what_it_reads_beyond_what_it_was_asked)
{
    plant(bios(DM, CLASS_READ), 30, 4096, 10 * MS, 10 * MS);
    plant(bios(MD, CLASS_READ), 30, 4096, 10 * MS, 10 * MS);
    for (size_t disk = SDA; disk <= SDC; disk++)
        plant_disk(disk, CLASS_READ, 10, 4096, 10 * MS);
    note_array_work(&sample, MD, "check");
    assert_null(strstr(conclusions(), "check"));
    for (size_t disk = SDA; disk <= SDC; disk++)
        plant_disk(disk, CLASS_READ, 100, 4096, 10 * MS);
    note_array_work(&sample, MD, "check");
    assert_int_equal(sample.works[MD].read_bytes, 270 * 4096);
    assert_non_null(
        strstr(conclusions(), "md0's check moves 1.05 MiB/s over all members, and has 90%"));
    assert_true(is_due_to_worker(analysis, CLASS_READ));
}

TEST(a_volume_that_passes_bios_on_unseen_is_not_blamed)
{
    plant(bios(DM, CLASS_READ), 100, 4096, 6 * MS, 6 * MS);
    plant(bios(MD, CLASS_READ), 100, 4096, 6 * MS, 0);
    assert_string_equal(conclusions(), "Reads: 100% of the time is in md0 (raid5).");
    plant(request_iostat(&sample, SDB, CLASS_READ), 100, 4096, 6 * MS, 0);
    assert_string_equal(conclusions(), "Reads: 100% of the time is in sdb.");
}

static uint64_t told_ns[NOWHERE];

static void note_stall(void *listener, size_t level, uint64_t duration_ns, uint64_t ago_ns)
{
    (void)listener, (void)ago_ns;
    told_ns[level] += duration_ns;
}

/* For five seconds the counters show `uses`, and the tracer an old bio in `traced`. */
static void watch_for_stalls(const struct level_use uses[SDC + 1], size_t traced)
{
    static struct stall_watch watch;
    watch = (struct stall_watch){note_stall};
    memset(told_ns, 0, sizeof told_ns);
    for (size_t second = 0; second < 5; second++) {
        memset(sample.stalls, 0, sizeof sample.stalls);
        memcpy(sample.uses, uses, (SDC + 1) * sizeof *uses);
        if (traced != NOWHERE)
            sample.stalls[traced] = (struct stall){1, 9 * NS_PER_S};
        stalls_judge(&watch, &sample);
    }
    stalls_finish(&watch);
}

TEST(a_stall_needs_the_kernels_count_and_nothing_else)
{
    const struct level_use idle = {true}, busy = {true, .in_flight = 5, .write_ios = 9},
                           silent = {true, .in_flight = 1};
    watch_for_stalls((struct level_use[]){idle, idle, idle, idle, idle}, MD);
    assert_int_equal(told_ns[MD] + sample.stalls[MD].count, 0);
    watch_for_stalls((struct level_use[]){busy, busy, busy, busy, busy}, MD);
    assert_int_equal(told_ns[MD] + sample.stalls[MD].count, 0);
    watch_for_stalls((struct level_use[]){silent, silent, idle, silent, idle}, NOWHERE);
    assert_true(told_ns[SDB] == 4 * NS_PER_S && told_ns[MD] + told_ns[DM] == 0);
    assert_non_null(strstr(conclusions(), "sdb has held a request for 4 s or more."));
}

TEST(a_volume_that_waits_for_slow_disks_has_not_stalled_but_over_quick_ones_it_has)
{
    const struct level_use idle = {true}, silent = {true, .in_flight = 1},
                           slow = {true, .in_flight = 20, .write_ios = 8, .ns = 24 * NS_PER_S},
                           quick = {true, .in_flight = 20, .write_ios = 800, .ns = 20 * NS_PER_S};
    watch_for_stalls((struct level_use[]){silent, silent, slow, slow, idle}, MD);
    assert_int_equal(told_ns[MD] + told_ns[DM], 0);
    watch_for_stalls((struct level_use[]){silent, silent, quick, quick, idle}, MD);
    assert_int_equal(told_ns[MD], 9 * NS_PER_S);
}

TEST(a_suspended_volume_stalls_with_nothing_in_flight)
{
    const struct level_use idle = {true}, suspended = {true, true};
    watch_for_stalls((struct level_use[]){suspended, idle, idle, idle, idle}, NOWHERE);
    assert_int_equal(told_ns[DM], 0);
    watch_for_stalls((struct level_use[]){suspended, idle, idle, idle, idle}, DM);
    assert_int_equal(told_ns[DM], 9 * NS_PER_S);
    sample.traced = false;
    watch_for_stalls((struct level_use[]){suspended, idle, idle, idle, idle}, NOWHERE);
    assert_int_equal(told_ns[DM], 5 * NS_PER_S);
    assert_non_null(strstr(conclusions(), "dm-0 (crypt) has been suspended for 5 s or more"));
}

TEST(counters_split_a_volume_from_its_disks_and_find_the_slow_one)
{
    static struct bdev_counters before, after;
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
        bdev_counters_read(&topology, pass ? &after : &before);
    }
    sample.traced = false;
    bdev_counters_sample(&before, &after, &sample);
    assert_string_equal(conclusions(), "Reads: 90% of the time is in dm-0 (crypt). sdb is 4.0 "
                                       "times slower than the other members: with no more load, "
                                       "its reads take 8.00 ms and theirs 2.00 ms.");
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
        processes_add(&processes, BY_PID, &(struct process){second, .ios = 100});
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
        ON_STACK(writes_that_queue_in_crypt_for_a_saturated_disk_are_the_disks),
        ON_STACK(counters_give_no_verdict_on_syncs),
        ON_STACK(reads_for_parity_are_the_disks_part_of_a_write),
        ON_STACK(cached_calls_do_not_dilute_those_that_waited),
        ON_STACK(the_parts_are_never_negative_and_add_up_to_the_mean),
        ON_STACK(a_long_wait_is_laid_to_the_lowest_level_that_had_it),
        ON_STACK(a_member_is_slow_only_for_the_size_of_its_requests),
        ON_STACK(a_service_is_no_neighbour_of_itself_but_a_bulk_mover_is),
        ON_STACK(many_small_programs_outside_the_path_count_as_their_service),
        ON_STACK(a_backup_that_reads_the_path_is_never_the_victim),
        ON_STACK(a_victim_with_few_requests_counts_if_it_waits_all_the_time),
        ON_STACK(a_light_user_makes_no_culprit_of_the_main_one),
        ON_STACK(a_disk_with_most_of_the_load_is_told_from_the_rest),
        ON_STACK(a_flood_of_small_reads_is_the_culprit_though_it_moves_fewer_bytes),
        ON_STACK(a_bulk_mover_with_a_quarter_of_the_waiting_is_a_culprit),
        ON_STACK(a_trickle_of_large_writes_is_no_culprit_though_it_moves_half_the_bytes),
        ON_STACK(a_limited_backup_is_told_apart_from_the_database_beside_it),
        ON_STACK(an_arrays_check_is_what_it_reads_beyond_what_it_was_asked),
        ON_STACK(a_volume_that_passes_bios_on_unseen_is_not_blamed),
        ON_STACK(a_stall_needs_the_kernels_count_and_nothing_else),
        ON_STACK(a_volume_that_waits_for_slow_disks_has_not_stalled_but_over_quick_ones_it_has),
        ON_STACK(a_suspended_volume_stalls_with_nothing_in_flight),
        ON_STACK(counters_split_a_volume_from_its_disks_and_find_the_slow_one),
        ON_STACK(a_long_watch_with_many_processes_loses_no_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
