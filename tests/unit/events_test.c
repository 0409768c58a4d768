/* Events: which lines and counts become one, and that a flood of them stays small and exact. */
#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "drivers/commands/own_errors.h"
#include "drivers/commands/scsi_reply.h"
#include "drivers/events/log_filter.h"
#include "drivers/events/recovery.h"
#include "drivers/events/stack_events.h"
#include "tests/unit/tree.h"

#include "tests/unit/unit.h"

#define DAY_NS (86400 * NS_PER_S)

static struct result result;
static struct target target;
static struct stack_events *stack;
static char sysfs[3][PATH_MAX];

/* sdb on a SAS card, sdc on AHCI, and a namespace. */
static struct node disks[3];
static struct node *nodes[] = {&disks[0], &disks[1], &disks[2]};
static struct graph graph = {.nodes = {COUNT_OF(nodes), nodes}};

static void add(struct event_sink *sink, const struct target *of, struct event event)
{
    (void)sink, (void)of;
    result_add_event(&result, &event);
}

static int set_up(void **state)
{
    static struct event_sink sink = {add};
    tree_make(state);
    tree_put("sys/sdb", "device/ioerr_cnt=0x10;device/iotmo_cnt=0x2;device/scsi_disk/2:0:8:0/x=");
    tree_put("sys/sdc", "size=1");
    tree_put("sys/nvme1n1", "size=1");
    tree_put("sys/class/scsi_host/host2", "unique_id=1");
    disks[0] = (struct node){NODE_DISK, "sdb", .major = 8, .minor = 16,
                             .controller = {"mpt3sas", "0000:03:00.0", "host2", "", "2:0:8:0"}};
    disks[1] = (struct node){NODE_DISK, "sdc", .major = 8, .minor = 32,
                             .controller = {"ahci", "0000:00:17.0", "host4", "ata3", "4:0:0:0"}};
    disks[2] = (struct node){NODE_DISK, "nvme1n1",
                             .controller = {"nvme", "0000:05:00.0", "nvme1", "", "nvme1"}};
    for (size_t i = 0; i < COUNT_OF(disks); i++) {
        disks[i].sysfs = realpath(tree_path("sys", disks[i].name), sysfs[i]);
        disks[i].whole = &disks[i];
    }
    result_init(&result, "test", 0, NULL);
    stack = stack_events_open(&target, &graph, &sink);
    return 0;
}

static int tear_down(void **state)
{
    stack_events_close(stack);
    result_free(&result);
    return tree_remove(state);
}

static void hear(uint32_t level, const char *text, uint64_t at_ns)
{
    struct log_line line = {level};
    struct event event;
    text_format(line.text, sizeof line.text, "%s", text);
    if (!log_line_event(&line, &event))
        return;
    event.at_ns = at_ns;
    stack_events_hear(stack, event);
}

TEST(a_line_goes_to_its_own_disk_or_to_none)
{
    static const struct {
        uint32_t level;
        const char *text, *taken;
    } lines[] = {
        {3, "I/O error, dev sdb, sector 8 op 0x0:(READ) flags 0x0", "sdb kernel-log"},
        {4, "sd 2:0:8:0: Power-on or device reset occurred", "sdb reset"},
        {6, "sd 2:0:8:0: [sdb] tag#4 Add. Sense: Unrecovered read error", "sdb sense"},
        {3, "sd 2:0:8:0: [sdb] tag#1 timing out command, waited 180s", "sdb kernel-log"},
        {6, "mpt3sas_cm1: sending diag reset !!", "sdb reset"},
        {4, "device-mapper: multipath: 253:0: Failing path 8:16.", "sdb kernel-log"},
        {6, "ata3: hard resetting link", "sdc reset"},
        {3, "ata3.00: failed command: READ FPDMA QUEUED", "sdc kernel-log"},
        {4, "nvme nvme1: I/O 7 (Read) QID 2 timeout, aborting", "nvme1n1 timeout"},
        {4, "nvme nvme1: I/O 7 QID 2 timeout, reset controller", "nvme1n1 reset"},
        {6, "nvme nvme1: 4/0/0 default/read/poll queues", "nvme1n1 reset"},
        {3, "nvme 0000:05:00.0: PCIe Bus Error: severity=Corrected", "nvme1n1 kernel-log"},

        {3, "I/O error, dev sdba, sector 8 op 0x0:(READ) flags 0x0", ""},
        {3, "Buffer I/O error on dev sdb2, logical block 0", ""},
        {4, "sd 2:0:8:1: Power-on or device reset occurred", ""},
        {4, "sd 12:0:8:0: Power-on or device reset occurred", ""},
        {4, "sd 2:0:8:16: Mode parameters changed", ""},
        {4, "scsi host2: 2:0:9:0 does not answer", ""},
        {4, "mpt3sas_cm1: log_info(0x31080000): originator(PL), code(0x08)", ""},
        {6, "mpt3sas_cm0: sending diag reset !!", ""},
        {3, "ata3.01: failed command: READ DMA", ""},
        {6, "ata30: hard resetting link", ""},
        {4, "nvme nvme10: I/O 7 QID 2 timeout, reset controller", ""},
        {3, "nvme1n2: I/O Cmd(0x2) @ LBA 8, 8 blocks, I/O Error (sct 0x2 / sc 0x81)", ""},
        {4, "device-mapper: multipath: 253:0: Failing path 8:160.", ""},

        {6, " sdb: sdb1 sdb2", ""},
        {5, "sd 2:0:8:0: [sdb] Synchronizing SCSI cache", ""},
        {6, "sd 2:0:8:0: [sdb] tag#4 Add. Sense: Invalid field in cdb", ""},
        {3, "nvme1: Get Log Page(0x2), Invalid Field in Command (sct 0x0 / sc 0x2) DNR", ""},
        {4, "nvme nvme1: using unchecked data buffer", ""},
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        json_t *events = result_part(&result, "events");
        char taken[100] = "";
        json_array_clear(events);
        hear(lines[i].level, lines[i].text, (i + 1) * 60 * NS_PER_S);
        if (json_array_size(events) > 0)
            text_format(taken, sizeof taken, "%s %s",
                        json_get_text(json_array_get(events, 0), "device"),
                        json_get_text(json_array_get(events, 0), "kind"));
        if (strcmp(taken, lines[i].taken) != 0)
            fail_msg("\"%s\" was taken for \"%s\"", lines[i].text, taken);
    }
}

TEST(any_bytes_are_a_line_and_make_valid_json)
{
    static const char *const pieces[] = {"sdb",  "2:0:8:0", ":",      ".",     " ",  "ata3", "8",
                                         "\xff", "\033[2J", " reset", "nvme1", "%n", "<b>"};
    for (uint64_t seed = 0; seed < 3000; seed++) {
        struct text line = {0};
        for (uint64_t i = 0; i < mix64(seed) % 150; i++)
            text_add(&line, "%s", pieces[mix64(seed << 8 | i) % COUNT_OF(pieces)]);
        hear(3, text_string(&line), NS_PER_S);
        text_free(&line);
    }
    struct text saved = {0};
    result_serialize(&result, &saved);
    json_t *loaded = json_loads(text_string(&saved), 0, NULL);
    assert_true(json_array_size(json_object_get(loaded, "events")) > 0);
    json_decref(loaded);
    text_free(&saved);
}

TEST(the_lines_of_one_reset_count_once)
{
    hear(6, "ata3: hard resetting link", 100 * NS_PER_S);
    hear(6, "ata3: hard resetting link", 105 * NS_PER_S);
    hear(6, "ata3: hard resetting link", 200 * NS_PER_S);
    assert_int_equal(events_total(&result, 0).counts[EVENT_RESET], 2);
}

TEST(a_predicted_failure_is_known_in_the_log_and_in_a_reply)
{
    hear(6, "sd 2:0:8:0: [sdb] Add. Sense: Failure prediction threshold exceeded (false)", 1);
    assert_false(events_total(&result, 0).predicts_failure);
    hear(6, "sd 2:0:8:0: [sdb] Add. Sense: Failure prediction threshold exceeded", 1);
    assert_true(events_total(&result, 0).predicts_failure);

    struct event event;
    char words[DETAIL_BYTES];
    struct reply reply = {.status = 2, .sense_bytes = 18, .sense = {0x70, 0, 1, [12] = 0x5d}};
    assert_true(scsi_event(&reply, &event, words));
    assert_true(event.kind == EVENT_SENSE && event.predicts_failure);
    reply.sense[12] = 0x18; /* recovered with ECC */
    assert_true(scsi_event(&reply, &event, words));
    assert_true(event.kind == EVENT_SENSE && !event.predicts_failure);
    reply.sense[2] = 5;
    assert_false(scsi_event(&reply, &event, words));
}

TEST(the_kernels_counts_leave_out_the_past_and_stratas_own_queries)
{
    tree_put("sys/sdb", "device/ioerr_cnt=0x1a");
    stack_events_count(stack, NS_PER_S, false); /* before the replies have come back */
    for (int i = 0; i < 10; i++)
        own_error_note(disks[0].sysfs, &(struct reply){.status = 2});
    stack_events_count(stack, 2 * NS_PER_S, true);
    assert_int_equal(json_array_size(result_part(&result, "events")), 0);

    tree_put("sys/sdb", "device/ioerr_cnt=0x1c"); /* smartd */
    stack_events_count(stack, 60 * NS_PER_S, true);
    tree_put("sys/sdb", "device/ioerr_cnt=0x1f");
    stack_events_count(stack, 1860 * NS_PER_S, true);
    assert_int_equal(json_array_size(result_part(&result, "events")), 2);
    assert_int_equal(events_total(&result, 0).count, 0);

    tree_put("sys/sdb", "device/ioerr_cnt=0x3f;device/iotmo_cnt=0x9");
    stack_events_count(stack, 3000 * NS_PER_S, true);
    assert_int_equal(events_total(&result, 0).counts[EVENT_RETRY], 32);
    assert_int_equal(events_total(&result, 0).counts[EVENT_TIMEOUT], 7);
}

TEST(errors_while_smartctl_runs_are_its_own_only_on_an_idle_disk)
{
    tree_put("sys/sdb", "device/ioerr_cnt=0x18");
    own_errors_between(disks[0].sysfs, (struct disk_activity){0x10, 0, 7},
                       (struct disk_activity){0x18, 0, 7});
    stack_events_count(stack, NS_PER_S, true);
    assert_int_equal(json_array_size(result_part(&result, "events")), 0);

    tree_put("sys/sdb", "device/ioerr_cnt=0x20");
    own_errors_between(disks[0].sysfs, (struct disk_activity){0x18, 0, 7},
                       (struct disk_activity){0x20, 0, 9});
    stack_events_count(stack, 2 * NS_PER_S, true);
    assert_int_equal(json_get_number(json_array_get(result_part(&result, "events"), 0), "count"),
                     8);
    assert_int_equal(events_total(&result, 0).count, 0);

    tree_put("sys/sdb", "device/ioerr_cnt=0x60");
    own_errors_between(disks[0].sysfs, (struct disk_activity){0x20, 0, 9},
                       (struct disk_activity){0x60, 1, 9});
    stack_events_count(stack, 3 * NS_PER_S, true);
    assert_int_equal(events_total(&result, 0).counts[EVENT_RETRY], 48);
}

static size_t live_blocks;

static void *counted_allocate(size_t bytes)
{
    live_blocks++;
    return malloc(bytes);
}

static void counted_free(void *block)
{
    live_blocks -= block != NULL;
    free(block);
}

TEST(a_days_flood_takes_no_more_memory_than_its_first_hour_and_is_counted_exactly)
{
    size_t after_an_hour = 0;
    uint64_t count = 0;
    json_set_alloc_funcs(counted_allocate, counted_free);
    for (uint64_t at_ns = 0; at_ns < DAY_NS; at_ns += 6 * NS_PER_S, count++) {
        char line[100];
        text_format(line, sizeof line, "ata3.00: cmd %llx", (unsigned long long)mix64(at_ns));
        hear(3, line, at_ns);
        result_add_event(&result, &(struct event){EVENT_STALL, .at_ns = at_ns,
                                                  .duration_ns = NS_PER_S, .message = line});
        after_an_hour = at_ns <= DAY_NS / 24 ? live_blocks : after_an_hour;
    }
    json_set_alloc_funcs(malloc, free);
    assert_int_equal(live_blocks, after_an_hour);
    assert_int_equal(json_array_size(result_part(&result, "events")), 2 * EVENTS_OF_A_KIND);
    const struct event_totals totals = events_total(&result, 0);
    assert_int_equal(totals.counts[EVENT_KERNEL_LOG], count);
    assert_int_equal(totals.stalled_ns, count * NS_PER_S);
}

TEST(the_kernels_recovery_follows_from_its_settings)
{
    assert_int_equal(recovery_ns(&graph), 0);
    disks[0].queue.timeout_ns = 30 * NS_PER_S;
    assert_int_equal(recovery_ns(&graph), 240 * NS_PER_S);
    tree_put("sys/sdb", "device/scsi_disk/2:0:8:0/max_retries=1");
    assert_int_equal(recovery_ns(&graph), 120 * NS_PER_S);
    disks[2].queue.timeout_ns = UINT32_MAX * NS_PER_MS;
    assert_int_equal(recovery_ns(&graph), 900 * NS_PER_S);
}

int main(void)
{
#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        CASE(a_line_goes_to_its_own_disk_or_to_none),
        CASE(any_bytes_are_a_line_and_make_valid_json),
        CASE(the_lines_of_one_reset_count_once),
        CASE(a_predicted_failure_is_known_in_the_log_and_in_a_reply),
        CASE(the_kernels_counts_leave_out_the_past_and_stratas_own_queries),
        CASE(errors_while_smartctl_runs_are_its_own_only_on_an_idle_disk),
        CASE(a_days_flood_takes_no_more_memory_than_its_first_hour_and_is_counted_exactly),
        CASE(the_kernels_recovery_follows_from_its_settings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
