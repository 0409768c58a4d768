/* Health, from made-up drives behind a fixture transport. */
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "drivers/commands/bytes.h"
#include "drivers/commands/command.h"
#include "drivers/driver.h"
#include "probes/shared/health/changes.h"
#include "probes/shared/health/report.h"

#include "tests/unit/unit.h"

static struct health health;
static struct health_query query;

static struct {
    uint8_t identity[512], smart[512], thresholds[512];
    uint8_t pages[0x40][64];
    uint8_t defects[4], nvme_log[512];
    bool asleep, failing, fixed_sense, predicts;
    unsigned disturbances; /* commands that would wake it or change it */
    struct random *noise;
} drive;

static void return_registers(struct reply *reply, uint8_t count, uint8_t mid, uint8_t high)
{
    const struct reply fixed = {.status = 2,
                                .sense_bytes = 18,
                                .sense = {0x70, 0, 1, [6] = count, 10, [10] = mid, high, 0, 0x1d}};
    const struct reply descriptor = {
        .status = 2,
        .sense_bytes = 22,
        .sense = {0x72, 1, 0, 0x1d, [7] = 14, 9, 12, [13] = count, [17] = mid, [19] = high}};
    *reply = drive.fixed_sense ? fixed : descriptor;
}

static void answer_ata(const struct command *command, struct reply *reply)
{
    const uint8_t ata_command = command->scsi.cdb[14], feature = command->scsi.cdb[4];
    drive.disturbances += ata_command == 0xb0;
    if (ata_command == 0xe5)
        return_registers(reply, drive.asleep ? 0 : 0xff, 0, 0);
    else if (ata_command == 0xec)
        memcpy(command->data, drive.identity, 512);
    else if (feature == 0xda)
        return_registers(reply, 0, drive.failing ? 0xf4 : 0x4f, drive.failing ? 0x2c : 0xc2);
    else
        memcpy(command->data, feature == 0xd0 ? drive.smart : drive.thresholds, 512);
}

/* Mostly a sound reply with some bytes spoilt, so that the decoders get far. */
static void spoil(const struct command *command, struct reply *reply)
{
    struct random *noise = drive.noise;
    const uint64_t reach = min_u64(command->data_bytes, random_next(noise) & 1 ? 16 : 512);
    for (uint64_t n = reach ? random_below(noise, 2 * reach) * random_below(noise, 2) : 0; n; n--)
        command->data[random_below(noise, reach)] = (uint8_t)random_next(noise);
    if (random_below(noise, 8) == 0)
        reply->residual_bytes = (int32_t)random_below(noise, command->data_bytes + 3) - 1;
    if (random_below(noise, 8) == 0) {
        reply->sense_bytes = (uint8_t)random_next(noise);
        reply->sense[random_below(noise, 24)] = (uint8_t)random_next(noise);
    }
}

static void fixture_drive(int descriptor, const struct command *command, struct reply *reply)
{
    (void)descriptor;
    const uint8_t *cdb = command->scsi.cdb;
    assert_false(command->writes);
    if (command->protocol == PROTOCOL_NVME_ADMIN) {
        assert_int_equal(command->nvme.dword10, 0x007f0002);
        memcpy(command->data, drive.nvme_log, 512);
    } else if (cdb[0] == 0x85) {
        answer_ata(command, reply);
    } else if (cdb[0] == 0x03) {
        memcpy(command->data,
               (uint8_t[14]){0x70,
                             [12] = drive.asleep     ? 0x5e
                                    : drive.predicts ? 0x5d
                                                     : 0,
                             4},
               14);
    } else if (cdb[0] == 0x4d) {
        drive.disturbances++;
        memcpy(command->data, drive.pages[cdb[2] & 0x3f], sizeof drive.pages[0]);
    } else {
        assert_int_equal(cdb[0], 0x37);
        memcpy(command->data, drive.defects, 4);
    }
    if (drive.noise)
        spoil(command, reply);
}

static void put_attribute(size_t slot, uint8_t id, uint8_t current, uint8_t worst, uint16_t raw)
{
    const uint8_t entry[] = {id, 1, 0, current, worst, (uint8_t)raw, (uint8_t)(raw >> 8)};
    memcpy(drive.smart + 2 + 12 * slot, entry, sizeof entry);
    memcpy(drive.thresholds + 2 + 12 * slot, (uint8_t[]){id, 36}, 2);
}

#define PUT_PAGE(code, ...)                                                                        \
    do {                                                                                           \
        const uint8_t body[] = {__VA_ARGS__};                                                      \
        memcpy(drive.pages[code], (uint8_t[]){code, 0, 0, sizeof body}, 4);                        \
        memcpy(drive.pages[code] + 4, body, sizeof body);                                          \
    } while (0)

static int set_up(void **state)
{
    (void)state;
    memset(&drive, 0, sizeof drive);
    query = (struct health_query){0};
    command_transport_set(fixture_drive);

    drive.identity[164] = drive.identity[170] = 1;
    put_attribute(0, 5, 100, 100, 0);
    put_attribute(1, 9, 100, 100, 1234);
    put_attribute(2, 194, 100, 100, 35);

    PUT_PAGE(0x00, 0x00, 0x03, 0x0d, 0x11, 0x15, 0x2f);
    PUT_PAGE(0x03, 0, 3, 0, 2, 1, 0, 0, 6, 0, 8, 0, 0, 0, 0, 0, 0, 0, 0);
    PUT_PAGE(0x0d, 0, 0, 0, 2, 0, 41, 0, 1, 0, 2, 0, 65);
    PUT_PAGE(0x11, 0, 1, 0, 4, 0, 0, 0, 12);
    PUT_PAGE(0x15, 0, 0, 0, 4, 0, 0, 0x02, 0x58);
    PUT_PAGE(0x2f, 0, 0, 0, 3, 0, 0, 0xff);
    drive.defects[1] = 0x0c;

    memcpy(drive.nvme_log, (uint8_t[]){0, 0x3b, 0x01, 100, 10, 3}, 6);
    drive.nvme_log[48] = 2;
    drive.nvme_log[128] = 77;
    return 0;
}

static enum health_status ask(const struct driver *driver)
{
    static struct device device;
    const struct target target = {.kind = TARGET_DISK, .device = &device};
    health_init(&health);
    driver->health(&target, &query, &health);
    assert_int_equal(health.status == HEALTH_GOOD, health.reason_count == 0);
    return health.status;
}

static double value_of(const char *name)
{
    for (size_t i = 0; i < health.attribute_count; i++)
        if (strcmp(health.attributes[i].name, name) == 0)
            return health.attributes[i].value;
    return NAN;
}

static void need_libatasmart(void)
{
    if (!strstr(STRATA_LIBRARIES, "libatasmart")) {
        print_message("built without libatasmart\n");
        skip();
    }
}

TEST(ata_figures_and_verdicts_in_both_forms_of_sense_data)
{
    need_libatasmart();
    for (int fixed = 0; fixed <= 1; fixed++) {
        drive.fixed_sense = fixed;
        drive.failing = false;
        assert_int_equal(ask(&ata_driver), HEALTH_GOOD);
        assert_near(health.temperature_c, 35, 0);
        assert_near(health.power_on_hours, 1234, 0);
        assert_near(health.bad_sectors, 0, 0);
        drive.failing = true;
        assert_int_equal(ask(&ata_driver), HEALTH_FAILING);
    }
}

TEST(ata_attributes_outweigh_the_drives_own_optimism)
{
    need_libatasmart();
    put_attribute(3, 197, 100, 100, 3);
    assert_int_equal(ask(&ata_driver), HEALTH_WARNING);
    assert_near(health.bad_sectors, 3, 0);
    put_attribute(3, 10, 100, 30, 0);
    assert_int_equal(ask(&ata_driver), HEALTH_WARNING);
    put_attribute(3, 10, 30, 30, 0);
    assert_int_equal(ask(&ata_driver), HEALTH_FAILING);
}

TEST(life_left_is_no_temperature)
{
    need_libatasmart();
    put_attribute(3, 231, 99, 99, 99);
    put_attribute(4, 190, 60, 60, 40);
    ask(&ata_driver);
    assert_near(health.temperature_c, 35, 0);
    put_attribute(2, 12, 100, 100, 1);
    ask(&ata_driver);
    assert_near(health.temperature_c, 40, 0);
    put_attribute(4, 4, 100, 100, 1);
    ask(&ata_driver);
    assert_true(isnan(health.temperature_c) && isnan(health.attributes[3].value));
}

TEST(totals_in_the_makers_own_unit_stay_raw)
{
    need_libatasmart();
    put_attribute(3, 241, 100, 100, 50000);
    put_attribute(4, 242, 100, 100, 60000);
    ask(&ata_driver);
    assert_true(isnan(health.attributes[3].value) && isnan(health.attributes[4].value));
    assert_int_equal(health.attributes[3].raw, 50000);
    assert_int_equal(health.attributes[4].raw, 60000);
}

TEST(smart_that_is_off_or_absent_stays_so)
{
    drive.identity[170] = 0;
    assert_int_equal(ask(&ata_driver), HEALTH_UNAVAILABLE);
    drive.identity[164] = 0;
    assert_int_equal(ask(&ata_driver), HEALTH_UNAVAILABLE);
    assert_int_equal(drive.disturbances, 0);
}

TEST(sleeping_disks_are_left_asleep)
{
    drive.asleep = true;
    assert_int_equal(ask(&ata_driver), HEALTH_UNAVAILABLE);
    assert_int_equal(ask(&scsi_driver), HEALTH_UNAVAILABLE);
    assert_int_equal(drive.disturbances, 0);
    query.wake = true;
    assert_int_equal(ask(&scsi_driver), HEALTH_GOOD);
}

TEST(scsi_log_pages)
{
    assert_int_equal(ask(&scsi_driver), HEALTH_GOOD);
    assert_near(health.temperature_c, 41, 0);
    assert_near(health.power_on_hours, 10, 0);
    assert_near(value_of("read-errors-corrected"), 256, 0);
    assert_near(value_of("endurance-used"), 12, 0);

    drive.pages[0x2f][3] = 5; /* the verdict is cut short */
    assert_int_equal(ask(&scsi_driver), HEALTH_UNAVAILABLE);
    drive.defects[3] = 24;
    assert_int_equal(ask(&scsi_driver), HEALTH_WARNING);
    assert_near(health.bad_sectors, 3, 0);
    PUT_PAGE(0x2f, 0, 0, 0, 3, 0x5d, 0x10, 0xff);
    assert_int_equal(ask(&scsi_driver), HEALTH_FAILING);
}

TEST(a_prediction_in_sense_data_outweighs_a_good_log_page)
{
    drive.predicts = true;
    assert_int_equal(ask(&scsi_driver), HEALTH_FAILING);
    query.wake = true;
    assert_int_equal(ask(&scsi_driver), HEALTH_FAILING);
}

TEST(nvme_log)
{
    assert_int_equal(ask(&nvme_driver), HEALTH_GOOD);
    assert_near(health.temperature_c, 42, 0);
    assert_near(health.power_on_hours, 77, 0);
    assert_near(value_of("data-written"), 1024000, 0);
    drive.nvme_log[0] = 0x02;
    assert_int_equal(ask(&nvme_driver), HEALTH_WARNING);
    drive.nvme_log[0] = 0x01;
    assert_int_equal(ask(&nvme_driver), HEALTH_FAILING);
    memset(drive.nvme_log, 0, 512);
    assert_int_equal(ask(&nvme_driver), HEALTH_UNAVAILABLE);
}

TEST(nonsense_replies_still_give_a_valid_report)
{
    const struct driver *const drivers[] = {&ata_driver, &scsi_driver, &scsi_driver, &nvme_driver};
    struct random noise = {7};
    drive.noise = &noise;
    for (size_t round = 0; round < 600; round++) {
        ask(drivers[round % COUNT_OF(drivers)]);
        json_t *report = health_report(&(struct disk_health){"disk", health}, json_object(), NULL);
        char *text = json_dumps(report, 0);
        assert_non_null(text);
        free(text);
        json_decref(report);
    }
}

TEST(only_growing_faults_are_changes_for_the_worse)
{
    ask(&nvme_driver);
    const struct disk_health before = {"disk", health};
    drive.nvme_log[48]++;
    drive.nvme_log[160] = 4;
    ask(&nvme_driver);
    struct result result;
    result_init(&result, "test", 0, NULL);
    json_t *changes = result_find(&result, "changes", json_array());
    assert_true(health_changes(&before, &health, changes, &result));
    json_t *expected = json_loads(
        "[{\"name\": \"data-written\", \"unit\": \"bytes\", \"before\": 1024000, \"after\": "
        "1536000, \"worse\": false}, {\"name\": \"media-errors\", \"unit\": \"count\", "
        "\"before\": 0, \"after\": 4, \"worse\": true}]",
        0, NULL);
    assert_true(json_equal(changes, expected));
    json_decref(expected);
    result_free(&result);
}

TEST(a_disk_that_is_gone_brings_no_advice_on_naming_a_target)
{
    struct health gone;
    health_read("/no/such/disk", &(struct health_query){0}, &gone);
    assert_int_equal(gone.status, HEALTH_UNAVAILABLE);
    assert_non_null(strstr(gone.reasons[0], "not asked: /no/such/disk"));
    assert_null(strstr(gone.reasons[0], "strata"));
}

int main(void)
{
#define CASE(name) cmocka_unit_test_setup(name, set_up)
    const struct CMUnitTest tests[] = {
        CASE(ata_figures_and_verdicts_in_both_forms_of_sense_data),
        CASE(ata_attributes_outweigh_the_drives_own_optimism),
        CASE(life_left_is_no_temperature),
        CASE(totals_in_the_makers_own_unit_stay_raw),
        CASE(smart_that_is_off_or_absent_stays_so),
        CASE(sleeping_disks_are_left_asleep),
        CASE(scsi_log_pages),
        CASE(a_prediction_in_sense_data_outweighs_a_good_log_page),
        CASE(nvme_log),
        CASE(nonsense_replies_still_give_a_valid_report),
        CASE(only_growing_faults_are_changes_for_the_worse),
        CASE(a_disk_that_is_gone_brings_no_advice_on_naming_a_target),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
