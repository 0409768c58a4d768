/* smartctl's reports, and self-tests, with a script in smartctl's place. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/file.h"
#include "core/base/memory.h"
#include "drivers/health/self_test.h"
#include "drivers/health/smartctl.h"
#include "tests/unit/tree.h"

#include "tests/unit/unit.h"

/* Quotes are written as ' here. */
#define REPORT(protocol, rest) "{'device': {'protocol': '" protocol "'}, " rest "}"
#define PASSED "'smart_status': {'passed': true}, "
#define ATTRIBUTE(id, raw, failed)                                                                 \
    "'ata_smart_attributes': {'table': [{'id': " #id ", 'name': 'Some_Count', 'when_failed': "     \
    "'" failed "', 'flags': {'prefailure': true}, 'raw': {'value': 1e12, 'string': '" raw "'}}]}"
#define ATA_TEST(type, status) "{'type': {'value': " #type "}, 'status': {'value': " #status "}}"
#define ATA_LOG(now, ...)                                                                          \
    REPORT("ATA", PASSED "'ata_smart_data': {'capabilities': {'self_tests_supported': true}, "     \
                         "'self_test': {'status': {'value': " #now ", 'remaining_percent': 40}, "  \
                         "'polling_minutes': {'short': 1, 'extended': 90}}}, "                     \
                         "'ata_smart_self_test_log': {'standard': {'table': [" __VA_ARGS__ "]}}")
#define SCSI_LOG(result)                                                                           \
    REPORT("SCSI", "'scsi_self_test_0': {'code': {'value': 1}, 'result': {'value': " #result "}}")
#define NVME_LOG(now, entries)                                                                     \
    REPORT("NVMe", "'nvme_self_test_log': {'current_self_test_operation': {'value': " #now "}, "   \
                   "'table': [" entries "]}")

static const struct drive_address drive = {"/no/disk; $(x)", "megaraid,4"};
static struct health health;
static struct self_test test;

static void put_script(const char *body)
{
    tree_put_bytes("bin", "smartctl", body, strlen(body));
    chmod(tree_path("bin", "smartctl"), 0700);
}

static void drive_says(const char *report)
{
    char *text = must_copy(report);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    tree_put_bytes("bin", "smartctl.json", text, strlen(text));
    free(text);
}

/* Each run is a line of its words, in brackets. */
static size_t runs_with(const char *words)
{
    struct text log = {0};
    struct error error;
    size_t count = 0;
    assert_true(file_read(tree_path("bin", "smartctl.log"), 1 << 20, &log, &error));
    for (const char *at = text_string(&log); (at = strstr(at, words)); at++)
        count++;
    text_free(&log);
    return count;
}

static int set_up(void **state)
{
    char path[PATH_MAX];
    const int made = tree_make(state);
    put_script("#!/bin/sh\nprintf '[%s]' \"$@\" >>\"$0.log\"; cat \"$0.json\"\n");
    text_format(path, sizeof path, "%s:/usr/bin:/bin", tree_path("", "bin"));
    return made | setenv("PATH", path, 1);
}

static enum health_status status_of(const char *report)
{
    char why[DETAIL_BYTES];
    drive_says(report);
    health_init(&health);
    assert_true(
        smartctl_read_health(&drive, &(struct health_query){.timeout_ns = 60e9}, &health, why));
    assert_int_equal(health.status == HEALTH_GOOD, health.reason_count == 0);
    return health.status;
}

TEST(passed_is_not_good_while_figures_say_otherwise)
{
    assert_int_equal(status_of(REPORT("ATA", PASSED ATTRIBUTE(5, "0", ""))), HEALTH_GOOD);
    assert_int_equal(status_of(REPORT("ATA", PASSED ATTRIBUTE(5, "387 (0 9)", ""))),
                     HEALTH_WARNING);
    assert_near(health.bad_sectors, 387, 0);
    assert_int_equal(status_of(REPORT("ATA", PASSED ATTRIBUTE(3, "9", "past"))), HEALTH_WARNING);
    assert_int_equal(status_of(REPORT("ATA", PASSED ATTRIBUTE(3, "9", "now"))), HEALTH_FAILING);
    assert_int_equal(status_of(REPORT("ATA", ATTRIBUTE(5, "0", ""))), HEALTH_UNAVAILABLE);
    assert_int_equal(status_of(REPORT("SCSI", PASSED "'scsi_grown_defect_list': 0")), HEALTH_GOOD);
    assert_int_equal(status_of(REPORT("SCSI", PASSED "'scsi_grown_defect_list': 2")),
                     HEALTH_WARNING);
    assert_int_equal(status_of(REPORT("SCSI", "'smart_status': {'passed': false}")),
                     HEALTH_FAILING);
    assert_int_equal(
        status_of(REPORT("SCSI", "'smart_status': {'passed': false, 'scsi': {'asc': 11}}")),
        HEALTH_WARNING);
    assert_int_equal(status_of(REPORT("NVMe", PASSED "'nvme_smart_health_information_log': {}")),
                     HEALTH_UNAVAILABLE);
}

TEST(a_sleeping_drive_is_left_so_and_no_shell_sees_the_words)
{
    assert_int_equal(status_of("{'smartctl': {'version': [7], 'exit_status': 3}}"),
                     HEALTH_UNAVAILABLE);
    assert_true(health.asleep);
    assert_int_equal(runs_with("[-d][megaraid,4][-a][-n][standby,3][--][/no/disk; $(x)]"), 1);
}

TEST(a_smartctl_that_hangs_floods_or_is_too_old_is_named)
{
    static const char *const cases[][2] = {{"#!/bin/sh\nexec sleep 600\n", "had no answer"},
                                           {"#!/bin/sh\nexec yes\n", "did not finish"},
                                           {"#!/bin/sh\necho smartctl 6.6\n", "version 7"}};
    char why[DETAIL_BYTES];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put_script(cases[i][0]);
        assert_null(smartctl_ask(&drive, (const char *[]){NULL}, i == 0 ? 1e8 : 60e9, why));
        assert_non_null(strstr(why, cases[i][1]));
    }
}

TEST(a_failed_self_test_counts_until_a_long_one_passes)
{
    assert_int_equal(status_of(ATA_LOG(0, ATA_TEST(1, 0) "," ATA_TEST(2, 121))), HEALTH_WARNING);
    assert_int_equal(status_of(ATA_LOG(0, ATA_TEST(2, 0) "," ATA_TEST(2, 121))), HEALTH_GOOD);
    assert_int_equal(status_of(ATA_LOG(0, ATA_TEST(2, 33))), HEALTH_GOOD); /* a reset ended it */
}

static enum self_test_state start(enum self_test_kind kind, const char *report)
{
    drive_says(report);
    self_test_start(&drive, kind, NULL, &test);
    return test.state;
}

static enum self_test_state poll_with(const char *report)
{
    drive_says(report);
    self_test_poll(&drive, &test);
    return test.state;
}

TEST(a_self_test_is_followed_to_its_end)
{
    assert_int_equal(start(SELF_TEST_LONG, ATA_LOG(0, ATA_TEST(2, 0))), SELF_TEST_RUNNING);
    assert_int_equal(test.expected_ns, 5400e9);
    assert_int_equal(runs_with("[-t][long]"), 1);
    for (int i = 0; i < 5; i++)
        assert_int_equal(poll_with(ATA_LOG(244, ATA_TEST(2, 0))), SELF_TEST_RUNNING);
    assert_near(test.done, 0.6, 1e-9);
    assert_int_equal(poll_with(ATA_LOG(0, ATA_TEST(2, 0) "," ATA_TEST(2, 0))), SELF_TEST_PASSED);

    start(SELF_TEST_SHORT, REPORT("SCSI", "'none': 0"));
    assert_int_equal(poll_with(SCSI_LOG(15)), SELF_TEST_RUNNING);
    assert_int_equal(poll_with(SCSI_LOG(7)), SELF_TEST_FAILED);

    start(SELF_TEST_SHORT, NVME_LOG(0, ""));
    assert_int_equal(poll_with(NVME_LOG(1, "")), SELF_TEST_RUNNING);
    assert_int_equal(poll_with(NVME_LOG(
                         0, "{'self_test_code': {'value': 1}, 'self_test_result': {'value': 2}}")),
                     SELF_TEST_ABORTED);
}

TEST(an_old_pass_is_not_taken_for_a_new_one)
{
    start(SELF_TEST_SHORT, ATA_LOG(0, ATA_TEST(1, 0)));
    assert_int_equal(poll_with(ATA_LOG(0, ATA_TEST(1, 0))), SELF_TEST_RUNNING);
    poll_with(ATA_LOG(0, ATA_TEST(1, 0)));
    assert_int_equal(poll_with(ATA_LOG(0, ATA_TEST(1, 0))), SELF_TEST_UNAVAILABLE);
    assert_int_equal(start(SELF_TEST_SHORT, REPORT("NVMe", "'none': 0")), SELF_TEST_UNAVAILABLE);
    assert_int_equal(start(SELF_TEST_SHORT, REPORT("ATA", "'none': 0")), SELF_TEST_UNAVAILABLE);
}

TEST(a_test_that_was_running_is_neither_aborted_nor_passed_off_as_a_longer_one)
{
    assert_int_equal(start(SELF_TEST_LONG, ATA_LOG(249, "")), SELF_TEST_RUNNING);
    self_test_abort(&drive, &test);
    assert_int_equal(runs_with("[-t]") + runs_with("[-X]"), 0);
    assert_int_equal(poll_with(ATA_LOG(0, ATA_TEST(1, 0))), SELF_TEST_RUNNING);
    self_test_abort(&drive, &test);
    assert_int_equal(runs_with("[-t][long]") + runs_with("[-X]"), 2);
}

TEST(a_test_that_ended_while_nobody_watched_is_not_run_again)
{
    static const struct {
        const char *report;
        enum self_test_state state;
    } later[] = {
        {ATA_LOG(0, ATA_TEST(2, 0) "," ATA_TEST(2, 0)), SELF_TEST_PASSED},
        {ATA_LOG(0, ATA_TEST(2, 112) "," ATA_TEST(2, 0)), SELF_TEST_FAILED},
        {ATA_LOG(0, ATA_TEST(2, 32) "," ATA_TEST(2, 0)), SELF_TEST_RUNNING}, /* it lost its power */
        {ATA_LOG(0, ATA_TEST(1, 0) "," ATA_TEST(2, 0)), SELF_TEST_RUNNING},
        {ATA_LOG(0, ATA_TEST(2, 0)), SELF_TEST_RUNNING},
    };
    start(SELF_TEST_LONG, ATA_LOG(0, ATA_TEST(2, 0)));
    const uint64_t mark = test.log_mark;
    for (size_t i = 0; i < COUNT_OF(later); i++) {
        poll_with(later[i].report);
        self_test_start(&drive, SELF_TEST_LONG, &mark, &test);
        assert_int_equal(test.state, later[i].state);
    }
    assert_int_equal(runs_with("[-t][long]"), 4);
}

int main(void)
{
#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tree_remove)
    const struct CMUnitTest tests[] = {
        CASE(passed_is_not_good_while_figures_say_otherwise),
        CASE(a_sleeping_drive_is_left_so_and_no_shell_sees_the_words),
        CASE(a_smartctl_that_hangs_floods_or_is_too_old_is_named),
        CASE(a_failed_self_test_counts_until_a_long_one_passes),
        CASE(a_self_test_is_followed_to_its_end),
        CASE(a_test_that_ended_while_nobody_watched_is_not_run_again),
        CASE(an_old_pass_is_not_taken_for_a_new_one),
        CASE(a_test_that_was_running_is_neither_aborted_nor_passed_off_as_a_longer_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
