/* RAID cards: a simulated MegaRAID card's replies, and what is concluded from them. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/units.h"
#include "drivers/os/sysfs.h"
#include "probes/shared/health/card.h"
#include "tests/sim/card.h"
#include "tests/unit/tree.h"

#include "tests/unit/unit.h"

static struct card *card;
static struct result result;
static char disk_directory[PATH_MAX];

static void ask_at(const char *driver, const char *address)
{
    struct node disk = {.name = "sdb", .path = "/dev/sdb", .sysfs = disk_directory};
    text_format(disk_directory, sizeof disk_directory, "%s/sys/block/sdb", system_root());
    text_format(disk.controller.driver, sizeof disk.controller.driver, "%s", driver);
    text_format(disk.controller.address, sizeof disk.controller.address, "%s", address);
    text_format(disk.controller.host, sizeof disk.controller.host, "host7");
    card_free(card);
    card = card_of_disk(&disk);
}

static void ask(void)
{
    ask_at("megaraid_sas", "7:2:3:0");
    assert_non_null(card);
}

static int set_up(void **state)
{
    sim_card_install();
    result_init(&result, "test", 0, NULL);
    setenv("PATH", "/nowhere", 1); /* no smartctl */
    return tree_make(state);
}

static int tear_down(void **state)
{
    card_free(card);
    card = NULL;
    result_free(&result);
    return tree_remove(state);
}

static void assert_verdict(struct write_timing timing, enum verdict verdict, const char *words)
{
    struct text why = {0};
    ask();
    result_free(&result);
    result_init(&result, "test", 0, NULL);
    card_check_cache(card, timing, NO_TARGET, &result);
    assert_int_equal(verdict_of(&result, NO_TARGET, &why), verdict);
    if (!strstr(text_string(&why), words))
        fail_msg("\"%s\" lacks \"%s\"", text_string(&why), words);
    text_free(&why);
}

static const struct write_timing untimed, cached = {1e5, 8e6}, turning = {9e6, 8e6};

TEST(a_sound_card_is_told_in_full)
{
    ask();
    json_t *report = arena_json(&result.arena, card_report(card, &result));
    json_t *expected = json_loads(
        "{\"path\": \"/dev/sdb\", \"model\": \"Simulated 9361-8i\", \"driver\": \"megaraid_sas\", "
        "\"firmware\": \"24.21\", \"serial\": \"SV123\", \"cache_bytes\": 2147483648, "
        "\"battery\": \"good\", \"level\": \"raid5\", \"chunk_bytes\": 262144, \"members\": 4, "
        "\"state\": \"optimal\", \"activity\": null, \"write_policy\": \"write-back\", "
        "\"configured_write_policy\": \"write-back\"}",
        0, NULL);
    assert_int_equal(json_array_size(json_object_get(report, "drives")), 5);
    json_object_del(report, "drives");
    assert_true(json_equal(report, arena_json(&result.arena, expected)));
    assert_string_equal(card_drive_title(card, &card->drives[2]).text,
                        "sdb's drive in slot 252:2 (serial SIM-2)");
    assert_string_equal(card->drives[2].address.type, "megaraid,12");
    assert_true(card->members_known && card->drives[3].member && !card->drives[4].member);
    assert_string_equal(card->silence, "");
    assert_null(card_array_fault(card, &result.arena));
}

TEST(levels_and_their_widths)
{
    static const struct {
        uint8_t level, drives, spans;
        const char *name;
        uint32_t data_members;
    } shapes[] = {{0, 1, 1, "raid0", 1},  {0, 3, 1, "raid0", 3},   {1, 2, 1, "raid1", 1},
                  {1, 4, 1, "raid10", 2}, {1, 2, 3, "raid10", 3},  {6, 8, 1, "raid6", 6},
                  {5, 3, 2, "raid50", 4}, {6, 6, 4, "raid60", 16}, {9, 4, 1, "", 0}};
    sim_card.drive_count = 30;
    sim_card.other_arrays = 20; /* more than the first question has room for */
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        sim_card.level = shapes[i].level;
        sim_card.span_drives = shapes[i].drives;
        sim_card.spans = shapes[i].spans;
        ask();
        assert_string_equal(card->level, shapes[i].name);
        assert_int_equal(card->members, shapes[i].drives * shapes[i].spans);
        assert_int_equal(card->data_members, shapes[i].data_members);
        assert_int_equal(card->chunk_bytes, shapes[i].data_members > 1 ? 256 * KIB : 0);
        assert_true(card->members_known && card->drives[card->members - 1].member);
        assert_false(card->drives[card->members].member);
    }
}

TEST(a_degraded_array_names_its_drives)
{
    sim_card.state = 2;
    sim_card.drives[1].state = 0x01;
    sim_card.drives[1].dropped = true;
    sim_card.drives[3].state = 0x14;
    ask();
    assert_true(card->members_known);
    assert_string_equal(card_array_fault(card, &result.arena),
                        "sdb is DEGRADED, by its card's word; sdb's drive in slot 252:1 (serial "
                        "SIM-1) is bad; sdb's drive in slot 252:3 (serial SIM-3) is rebuilding");
}

TEST(the_policy_is_held_against_the_battery)
{
    assert_verdict(untimed, VERDICT_PASS, "write-back, with a good battery");
    sim_card.battery_flags = 0x08; /* charging */
    assert_verdict(untimed, VERDICT_PASS, "good battery");
    sim_card.battery_flags = 0x400;
    assert_verdict(untimed, VERDICT_SUSPECT, "must be replaced: a power cut will lose data");
    sim_card.policy = 0x64;
    sim_card.battery_flags = 0x52;
    assert_verdict(untimed, VERDICT_SUSPECT,
                   "write-through, which slows writes: the battery is lea");
    sim_card.has_battery = false;
    sim_card.policy = 0x75;
    assert_verdict(untimed, VERDICT_SUSPECT, "no battery: a power cut will lose data");
    sim_card.policy = sim_card.configured_policy = 0x64;
    assert_verdict(untimed, VERDICT_PASS, "write-through, as configured");
}

TEST(the_policy_is_held_against_the_timing)
{
    const struct write_timing flash = {9e4, 1e5};
    assert_verdict(cached, VERDICT_PASS, "good battery");
    assert_verdict(flash, VERDICT_PASS, "good battery");
    assert_verdict(turning, VERDICT_SUSPECT, "says write-back, but a flushed write takes 9");
    sim_card.policy = sim_card.configured_policy = 0;
    assert_verdict(turning, VERDICT_PASS, "write-through");
    assert_verdict((struct write_timing){2e4, 1e5}, VERDICT_PASS, "write-through");
    assert_verdict(cached, VERDICT_SUSPECT, "such as the drives' own, and a power cut may");
}

TEST(a_refused_blank_or_short_reply_is_never_fine)
{
    /* The bytes up to the last field that matters. */
    static const uint32_t needed[] = {
        [MEGARAID_CARD] = 1490, [MEGARAID_BATTERY] = 12, [MEGARAID_LOGICAL_DISK] = 268};
    for (unsigned query = 0; query < COUNT_OF(needed); query++) {
        for (uint32_t way = 0; way < needed[query] + 3; way++) {
            sim_card_install();
            sim_card.spoilt = 1u << query;
            sim_card.status = way == needed[query] ? 0x02 : way == needed[query] + 1 ? -EACCES : 0;
            sim_card.blank = way == needed[query] + 2;
            sim_card.reply_bytes = way < needed[query] ? way : sim_card.reply_bytes;
            assert_verdict(cached, VERDICT_INCONCLUSIVE, "did not tell");
            assert_true(*card->silence);
            assert_true(query == MEGARAID_BATTERY || card->state == LOGICAL_UNKNOWN);
        }
    }
}

TEST(members_are_known_only_if_all_are_accounted_for)
{
    for (unsigned query = MEGARAID_CONFIGURATION; query <= MEGARAID_DRIVES; query++) {
        for (uint32_t bytes = 0; bytes < 80; bytes++) {
            sim_card.spoilt = 1u << query;
            sim_card.reply_bytes = bytes;
            ask();
            assert_false(card->members_known);
        }
    }
}

TEST(the_cards_word_on_a_drive_counts_without_smartctl)
{
    const struct health_query query = {.timeout_ns = NS_PER_S};
    const enum health_status expected[] = {HEALTH_UNAVAILABLE, HEALTH_WARNING, HEALTH_FAILING,
                                           HEALTH_FAILING};
    struct health health;
    sim_card.drives[1].media_errors = 3;
    sim_card.drives[2].predictions = 1;
    sim_card.drives[3].state = 0x11;
    ask();
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        card_drive_health(&card->drives[i], &query, &health);
        assert_int_equal(health.status, expected[i]);
        assert_true(i > 0 || strstr(health.reasons[0], "smartctl is not installed"));
    }
}

TEST(nonsense_replies_still_give_a_valid_report)
{
    sim_card.noise = &(struct random){29};
    for (unsigned round = 0; round < 2000; round++) {
        sim_card.spoilt = round % 128;
        ask();
        json_t *report = card_report(card, &result);
        char *text = json_dumps(report, 0);
        assert_non_null(text);
        free(text);
        json_decref(report);
    }
}

TEST(other_cards_give_what_sysfs_tells)
{
    ask_at("megaraid_sas", "7:0:3:0"); /* a drive that is passed through */
    assert_null(card);
    tree_put("sys/class/scsi_host/host7", "model=Smart Array P408i;serial_number=PEY1");
    tree_put("sys/block/sdb", "device/level=Mirror");
    tree_put("sys/devices/7:1:4:0", "type=0;model=Hidden disk");
    tree_put("sys/devices/7:1:5:0", "type=13");
    tree_put("sys/devices/8:1:4:0", "type=0");
    tree_put("sys/class/scsi_generic",
             "sg1/device>sys/devices/7:1:4:0;sg1/uevent=DEVNAME=sg1;"
             "sg2/device>sys/devices/7:1:5:0;sg3/device>sys/devices/8:1:4:0");
    ask_at("aacraid", "7:0:0:0");
    assert_string_equal(card->level, "raid1");
    assert_int_equal(card->drive_count, 1);
    assert_true(text_ends_with(card->drives[0].address.node, "/dev/sg1"));
    tree_put("sys/block/sdb", "device/raid_level=RAID-6");
    ask_at("smartpqi", "7:1:0:0");
    assert_string_equal(card->level, "raid6");
    assert_string_equal(card->model, "Smart Array P408i");
    assert_string_equal(card->serial, "PEY1");
    assert_true(card->state == LOGICAL_UNKNOWN && card->battery == BATTERY_UNKNOWN);
}

int main(void)
{
#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        CASE(a_sound_card_is_told_in_full),
        CASE(levels_and_their_widths),
        CASE(a_degraded_array_names_its_drives),
        CASE(the_policy_is_held_against_the_battery),
        CASE(the_policy_is_held_against_the_timing),
        CASE(a_refused_blank_or_short_reply_is_never_fine),
        CASE(members_are_known_only_if_all_are_accounted_for),
        CASE(the_cards_word_on_a_drive_counts_without_smartctl),
        CASE(nonsense_replies_still_give_a_valid_report),
        CASE(other_cards_give_what_sysfs_tells),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
