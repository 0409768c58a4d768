/* strata raid on simulated arrays of known shape. RAID_SEED, RAID_ARRAYS and RAID_TEST pick others.
 */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/result/verdict.h"
#include "probes/raid/report.h"
#include "tests/sim/array.h"

#include "tests/unit/unit.h"

static struct sim sim;
static struct array array;
static struct raid_state raid;

static void prepare(const struct array_shape *shape, uint64_t seed)
{
    array_init(&array, shape, seed, &sim);
    memset(&raid, 0, sizeof raid);
    raid.context = &sim.context;
    raid.job = sim.job;
    raid.seed = seed;
    raid.reads_a_depth = 1500; /* half a second of flash would take long to simulate */
    raid.declared.start_bytes = shape->start_bytes;
}

/* Returns the virtual time taken. */
static uint64_t perform(bool (*half)(struct raid_state *, struct error *))
{
    struct error error;
    const uint64_t start_ns = sim.now_ns;
    if (!half(&raid, &error))
        fail_msg("%s", error.message);
    return sim.now_ns - start_ns;
}

static uint64_t one_of(struct random *random, const uint64_t *values, size_t count)
{
    return values[random_below(random, count)];
}
#define ONE_OF(random, ...)                                                                        \
    one_of(random, (const uint64_t[]){__VA_ARGS__},                                                \
           sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

static struct array_shape random_shape(uint64_t seed)
{
    struct random *random = &(struct random){derive_key(seed, 0)};
    struct array_shape shape = {.member_bytes = 300 * GIB};
    shape.level = ONE_OF(random, 0, 0, 0, 1, 10, 10, 10, 5, 5, 5, 5, 5, 5, 5, 6, 6, 6, 6, 6, 6);
    const uint32_t least = shape.level == 0 ? 2 : shape.level == 5 ? 3 : 4;
    shape.members = least + random_below(random, MEMBERS_MAX - least + 1);
    shape.members = shape.level == 1 ? 2 : round_down(shape.members, shape.level == 10 ? 2 : 1);
    shape.chunk_bytes = 4 * KIB << random_below(random, 11);
    shape.layout = random_below(random, PARITY_LAYOUTS);
    shape.start_bytes = ONE_OF(random, 0, MIB, 63 * 512, 512 * random_below(random, 1 << 20));
    shape.rpm = ONE_OF(random, 0, 0, 7200, 15000);
    if (shape.level == 1 && shape.rpm == 0)
        shape.rpm = 10000; /* a flash mirror is like one drive: see its own test */
    shape.flash_read_ns = (80 + random_below(random, 120)) * NS_PER_US;
    shape.flash_write_ns = shape.flash_read_ns * ONE_OF(random, 10, 12, 15, 20) / 10;
    shape.flash_units = ONE_OF(random, 2, 4, 6, 8, 16);
    shape.noise = 0.2 * random_unit(random);
    shape.cache_bytes = ONE_OF(random, 0, 0, 64 * MIB, 128 * MIB);
    shape.battery = random_below(random, 2);
    return shape;
}

enum grade { RIGHT, INCONCLUSIVE, WRONG };

static enum grade grade_one(uint64_t measured, uint64_t truth)
{
    return measured == truth ? RIGHT : measured == 0 ? INCONCLUSIVE : WRONG;
}

/* The worst of all that the raid claims. Without writes, columns stand in for members. */
static enum grade grade(const struct array_shape *shape)
{
    const struct geometry *measured = &raid.measured;
    const uint32_t columns = shape->members / (shape->level == 10 ? 2 : 1);
    const uint64_t stripe = shape->chunk_bytes * array_data_members(shape);
    const bool parity = shape->level == 5 || shape->level == 6;
    enum grade worst = grade_one(measured->chunk_bytes, shape->level == 1 ? 0 : shape->chunk_bytes);
    char level[16];
    text_format(level, sizeof level, "raid%u", shape->level);

    if (raid.wrote || measured->members || !raid.members.known)
        worst = max_u64(worst, grade_one(measured->members, shape->members));
    else
        worst = max_u64(worst, grade_one(raid.layout.columns, columns));
    if (raid.wrote && strcmp(measured->level, level) != 0)
        worst = max_u64(worst, measured->level[0] ? WRONG : INCONCLUSIVE);
    if (grade_one(measured->data_members, array_data_members(shape)) == WRONG ||
        (measured->chunk_bytes && (shape->start_bytes + raid.layout.origin) % shape->chunk_bytes) ||
        (parity && raid.stripe.origin_known && (shape->start_bytes + raid.stripe.origin) % stripe))
        worst = WRONG;
    for (uint32_t i = 0; raid.members.known && i < raid.layout.columns; i++)
        if (raid.members.slow[i] && !shape->slow && !shape->missing)
            worst = WRONG;
    return raid.column_writes.slow && !shape->slow && !shape->missing ? WRONG : worst;
}

static void describe(uint64_t seed, const struct array_shape *shape, enum grade outcome)
{
    print_message("%s: seed %llu, RAID%u of %u x %s, layout %u, %u rpm, %u units, noise %.2f, "
                  "cache %s%s; got '%s' of %u x %s in %u columns. %s\n",
                  outcome == WRONG ? "WRONG" : "inconclusive", (unsigned long long)seed,
                  shape->level, shape->members, show_bytes(shape->chunk_bytes).text, shape->layout,
                  shape->rpm, shape->flash_units, shape->noise, show_bytes(shape->cache_bytes).text,
                  shape->battery ? " with battery" : "", raid.measured.level, raid.measured.members,
                  show_bytes(raid.measured.chunk_bytes).text, raid.layout.columns,
                  raid.why_no_chunk   ? raid.why_no_chunk
                  : raid.why_no_level ? raid.why_no_level
                                      : raid.why_no_members);
}

static void assert_not_wrong(uint64_t seed, const struct array_shape *shape)
{
    if (grade(shape) != WRONG)
        return;
    describe(seed, shape, WRONG);
    fail_msg("a wrong answer");
}

static uint64_t setting(const char *name, uint64_t otherwise)
{
    const char *value = getenv(name);
    return value ? strtoull(value, NULL, 10) : otherwise;
}

TEST(seeded_arrays_are_found_and_none_wrongly)
{
    const uint64_t first = setting("RAID_SEED", 1), count = setting("RAID_ARRAYS", 200);
    unsigned reading[3] = {0}, writing[3] = {0}, counted = 0;
    uint64_t longest_ns = 0;
    for (uint64_t seed = first; seed < first + count; seed++) {
        const struct array_shape shape = random_shape(seed);
        prepare(&shape, seed);
        const uint64_t read_ns = perform(raid_reads);
        longest_ns = max_u64(longest_ns, shape.rpm == 15000 ? read_ns : 0);
        assert_int_equal(sim.counters.write_ios + sim.counters.flushes, 0);
        const enum grade by_reads = grade(&shape);
        reading[by_reads]++;
        counted += raid.measured.members > 0;
        if (by_reads == WRONG)
            describe(seed, &shape, by_reads);

        perform(raid_writes);
        const enum grade outcome = grade(&shape);
        writing[outcome]++;
        if (outcome == WRONG || (outcome != RIGHT && getenv("RAID_SEED")))
            describe(seed, &shape, outcome);
        if (outcome == INCONCLUSIVE)
            assert_true(raid.why_no_chunk || raid.why_no_members || raid.why_no_level);
    }
    print_message("reads: %u right, %u inconclusive, %u wrong; members of %u; at most %s on 5 ms "
                  "disks\nwrites: %u right, %u inconclusive, %u wrong\n",
                  reading[RIGHT], reading[INCONCLUSIVE], reading[WRONG], counted,
                  show_ns(longest_ns).text, writing[RIGHT], writing[INCONCLUSIVE], writing[WRONG]);
    assert_int_equal(reading[WRONG] + writing[WRONG], 0);
    assert_true(writing[RIGHT] >= 0.95 * count);
    assert_true(longest_ns < 60 * NS_PER_S);
}

static const struct array_shape usual = {.level = 5,
                                         .members = 5,
                                         .chunk_bytes = 64 * KIB,
                                         .member_bytes = 300 * GIB,
                                         .rpm = 15000,
                                         .noise = 0.1};

static struct result result;

static void report(void)
{
    if (result.document)
        result_free(&result);
    result_init(&result, "raid", 0, NULL);
    check_declare(&result, CHECK_MEMBERS, RAID_TARGET);
    check_declare(&result, CHECK_READS, RAID_TARGET);
    raid_report(&raid, &result);
    raid_check(&raid, &result);
}

static void examine(bool destroy)
{
    raid.may_write = destroy;
    perform(raid_reads);
    if (destroy)
        perform(raid_writes);
    report();
}

static const json_t *part(const char *key)
{
    return json_object_get(result_part(&result, "findings"), key);
}

static bool warned(const char *code)
{
    const json_t *warnings = result_part(&result, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (strcmp(json_get_text(json_array_get(warnings, i), "code"), code) == 0)
            return true;
    return false;
}

static void assert_nothing_claimed(void)
{
    assert_true(json_is_null(json_object_get(part("measured"), "chunk_bytes")));
    assert_true(json_is_null(json_object_get(part("measured"), "members")));
    assert_true(json_is_null(json_object_get(part("measured"), "level")));
    assert_true(json_array_size(part("inconclusive")) > 0);
    assert_int_equal(verdict_of(&result, RAID_TARGET, NULL), VERDICT_INCONCLUSIVE);
}

TEST(a_single_drive_or_a_flash_mirror_is_no_array)
{
    for (uint64_t seed = 1; seed <= setting("RAID_ARRAYS", 200) / 10; seed++) {
        struct array_shape shape = random_shape(seed + setting("RAID_SEED", 1));
        shape.members = shape.rpm == 0 && seed % 2 ? 2 : 1;
        shape.level = shape.members - 1;
        prepare(&shape, seed);
        examine(true);
        assert_nothing_claimed();
    }
}

/* A seeded RAID5 or RAID6. Returns a member to plant a fault in. */
static uint32_t faulty_shape(uint64_t seed, struct array_shape *shape)
{
    for (uint64_t i = 0;
         (*shape = random_shape(derive_key(seed, i))).level != 5 && shape->level != 6;)
        i++;
    return mix64(seed) % shape->members;
}

TEST(the_slow_member_is_named)
{
    const uint64_t first = setting("RAID_SEED", 1), count = setting("RAID_ARRAYS", 200) / 10;
    unsigned named = 0;
    for (uint64_t seed = first; seed < first + count; seed++) {
        struct array_shape shape;
        const uint32_t culprit = faulty_shape(seed, &shape);
        shape.slow = 1U << culprit;
        shape.slowdown = seed % 2 ? 1.6 : 3;
        prepare(&shape, seed);
        examine(false);
        assert_not_wrong(seed, &shape);
        for (size_t i = 0; i < json_array_size(part("members")); i++) {
            const json_t *member = json_array_get(part("members"), i);
            if (json_is_true(json_object_get(member, "slow")))
                assert_int_equal(array_member_at(&shape, json_get_number(member, "offset")),
                                 culprit);
        }
        named += warned("slow-member");
        assert_int_not_equal(verdict_of(&result, RAID_TARGET, NULL), VERDICT_PASS);
    }
    print_message("named in %u of %u\n", named, (unsigned)count);
    assert_true(named >= 0.9 * count);
}

/* With parity, the column whose parity the member holds is slow as well. */
TEST(a_member_that_is_slow_only_at_writing_is_found_behind_a_card)
{
    const uint64_t first = setting("RAID_SEED", 1), count = setting("RAID_ARRAYS", 200) / 10;
    unsigned named = 0;
    for (uint64_t seed = first; seed < first + count; seed++) {
        struct array_shape shape = random_shape(seed);
        const uint32_t culprit = mix64(seed) % shape.members;
        shape.cache_bytes = 0;
        shape.slow = 1U << culprit;
        shape.slowdown = 10;
        shape.slow_only_at_writing = true;
        prepare(&shape, seed);
        perform(raid_reads);
        raid.may_write = true;
        raid.limit_ns = 30 * NS_PER_S; /* the rest takes long to simulate */
        perform(raid_writes);
        report();
        assert_int_not_equal(verdict_of(&result, RAID_TARGET, NULL), VERDICT_PASS);
        for (uint32_t i = 0; i < raid.layout.columns; i++)
            named += raid.column_writes.slow >> i & 1 &&
                     array_member_at(&shape, layout_column_offset(&raid.layout, i)) ==
                         round_down(culprit, shape.level == 10 ? 2 : 1);
    }
    print_message("named in %u of %u\n", named, (unsigned)count);
    assert_true(named >= 0.8 * count);
}

TEST(a_pass_covers_writes_only_where_they_were_timed)
{
    static const struct {
        bool destroy, battery;
        const char *covers;
    } cases[] = {
        {false, false, "timing shows no missing member; no member reads slower than its like"},
        {true, true, "timing shows no missing member; no member reads slower than its like"},
        {true, false,
         "timing shows no missing member; no member reads slower than its like; none takes twice "
         "as long for a write"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct array_shape shape = usual;
        struct text why = {0};
        shape.cache_bytes = 64 * MIB;
        shape.battery = cases[i].battery;
        prepare(&shape, 1);
        examine(cases[i].destroy);
        assert_int_equal(verdict_of(&result, RAID_TARGET, &why), VERDICT_PASS);
        assert_string_equal(text_string(&why), cases[i].covers);
        text_free(&why);
    }
}

/* Noise of 70% defeats the usual three rounds now and then. */
TEST(the_search_goes_on_where_the_system_declares_stripes)
{
    const uint64_t first = setting("RAID_SEED", 1), count = setting("RAID_ARRAYS", 200) / 10;
    unsigned found[2] = {0};
    for (uint64_t seed = first; seed < first + count; seed++) {
        for (int declared = 0; declared <= 1; declared++) {
            struct array_shape shape = usual;
            shape.level = 6;
            shape.members = 6;
            shape.missing = 1U << 0 | 1U << 3;
            shape.noise = 0.7;
            prepare(&shape, seed);
            raid.declared.geometry.chunk_bytes = declared ? shape.chunk_bytes : 0;
            raid.disks.condition.degraded = declared ? 2 : 0;
            perform(raid_reads);
            assert_not_wrong(seed, &shape);
            found[declared] += raid.layout.outcome == LAYOUT_FOUND && raid.layout.missing == 2;
        }
    }
    print_message("found in %u of %u, against %u\n", found[1], (unsigned)count, found[0]);
    assert_int_equal(found[1], count);
    assert_true(found[0] < count);
}

TEST(a_degraded_array_is_seen_through)
{
    const uint64_t first = setting("RAID_SEED", 1), count = setting("RAID_ARRAYS", 200) / 10;
    unsigned right = 0;
    for (uint64_t seed = first; seed < first + count; seed++) {
        struct array_shape shape;
        const uint32_t lost = faulty_shape(seed, &shape);
        shape.missing = 1U << lost;
        if (shape.level == 6 && seed % 3 == 0)
            shape.missing |= 1U << (lost + 2) % shape.members;
        prepare(&shape, seed);
        examine(true);
        assert_not_wrong(seed, &shape);
        if (raid.measured.members) {
            assert_int_equal(json_get_number(part("state"), "measured_missing"),
                             __builtin_popcount(shape.missing));
            assert_true(warned("degraded"));
            assert_int_equal(verdict_of(&result, RAID_TARGET, NULL), VERDICT_FAIL);
        }
        right += grade(&shape) == RIGHT;
    }
    print_message("right in %u of %u\n", right, (unsigned)count);
    assert_true(right >= 0.8 * count);
}

TEST(unusual_arrays_are_right_or_left_open)
{
    struct array_shape shapes[] = {usual, usual, usual, usual, usual, usual, usual, usual};
    shapes[0].chunk_bytes = 96 * KIB;
    shapes[1].chunk_bytes = 160 * KIB;
    shapes[1].layout = RIGHT_ASYMMETRIC;
    shapes[2].members = 20;
    shapes[3].members = 17;
    shapes[4].noise = 1.5;
    shapes[5].member_bytes = 4 * MIB;
    shapes[5].chunk_bytes = MIB;
    shapes[6].chunk_bytes = 16 * MIB;
    shapes[7].level = 10;
    shapes[7].members = 6;
    shapes[7].missing = 1;
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        prepare(&shapes[i], i + setting("RAID_SEED", 1));
        examine(true);
        assert_not_wrong(i, &shapes[i]);
    }
}

TEST(a_range_too_short_to_show_stripes_is_no_mirror)
{
    for (uint64_t seed = 1; seed <= setting("RAID_ARRAYS", 200) / 10; seed++) {
        struct array_shape shape = usual;
        shape.members = 3 + seed % 4;
        shape.chunk_bytes = 4 * MIB;
        shape.member_bytes = 16 * MIB;
        prepare(&shape, seed);
        examine(true);
        assert_not_wrong(seed, &shape);
    }
}

TEST(a_part_of_the_period_is_not_taken_for_it_in_a_short_range)
{
    for (uint64_t seed = 1; seed <= setting("RAID_ARRAYS", 200) / 10; seed++) {
        struct array_shape shape;
        faulty_shape(seed, &shape);
        shape.layout = seed % 3 ? shape.layout : RIGHT_ASYMMETRIC;
        prepare(&shape, seed);
        raid.job.length = (4 + seed % 20) * array_data_members(&shape) * shape.chunk_bytes;
        examine(false);
        assert_not_wrong(seed, &shape);
    }
}

TEST(dedicated_parity_is_not_taken_for_raid5_or_6)
{
    for (uint32_t members = 3; members <= 7; members++) {
        struct array_shape shape = usual;
        shape.level = 4;
        shape.members = members;
        prepare(&shape, members);
        examine(true);
        assert_string_equal(raid.measured.level, "");
        assert_int_equal(raid.measured.members, 0);
    }
}

TEST(chunks_in_pairs_take_writes_to_tell)
{
    struct array_shape shape = usual;
    shape.members = 3;
    shape.layout = RIGHT_SYMMETRIC;
    prepare(&shape, 1);
    perform(raid_reads);
    assert_int_equal(raid.measured.chunk_bytes, 0);
    perform(raid_writes);
    assert_int_equal(grade(&shape), RIGHT);
}

TEST(nor_does_a_volume_that_starts_one_chunk_in_double_it)
{
    struct array_shape shape = usual;
    shape.members = 3;
    shape.layout = RIGHT_SYMMETRIC;
    shape.start_bytes = shape.chunk_bytes;
    prepare(&shape, 1);
    raid.declared = (struct declared){.start_unknown = true};
    perform(raid_reads);
    assert_true(raid.layout.chunk_bytes == 2 * shape.chunk_bytes && raid.layout.origin == 0);
    assert_int_equal(raid.measured.chunk_bytes, 0);
    perform(raid_writes);
    assert_int_equal(raid.measured.chunk_bytes, shape.chunk_bytes);
}

TEST(the_small_write_penalty_is_the_textbook_one)
{
    static const struct {
        uint32_t level, penalty;
    } cases[] = {{0, 1}, {10, 2}, {5, 4}, {6, 6}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct array_shape shape = usual;
        shape.level = cases[i].level;
        shape.members = 8;
        shape.rpm = 0;
        shape.flash_units = 1;
        shape.flash_read_ns = shape.flash_write_ns = 5 * NS_PER_MS;
        prepare(&shape, i);
        examine(true);
        assert_near(json_get_number(json_array_get(part("penalty"), CASE_SMALL), "penalty"),
                    cases[i].penalty, 0.25);
        if (cases[i].penalty > 2)
            assert_true(
                json_get_number(json_array_get(part("penalty"), CASE_MISALIGNED), "penalty") > 1.3);
        assert_true(json_is_false(json_object_get(part("cache"), "write_back")));
    }
}

TEST(the_cache_is_sized_and_early_flushes_are_warned_of)
{
    for (int battery = 0; battery <= 1; battery++) {
        struct array_shape shape = usual;
        shape.cache_bytes = battery ? 256 * MIB : GIB;
        shape.battery = battery;
        prepare(&shape, 1);
        examine(true);
        /* The members take some of it while it fills. */
        assert_near(json_get_number(part("cache"), "cliff_bytes"), 1.15 * shape.cache_bytes, 0.2);
        assert_near(json_get_number(part("cache"), "burst_bytes_per_s"), 4e9, 0.3);
        assert_near(json_get_number(part("cache"), "sustained_bytes_per_s"), 4 * 200e6, 0.5);
        assert_int_equal(warned("flush"), battery);
        assert_int_equal(json_get_number(part("cache"), "flush_ns") > 1e6, !battery);
    }
}

TEST(advice_follows_timing_and_a_false_declaration_is_pointed_out)
{
    struct array_shape shape = usual;
    shape.start_bytes = 63 * 512;
    prepare(&shape, 1);
    raid.declared = (struct declared){.source = "queue limits",
                                      .geometry = {.chunk_bytes = MIB, .data_members = 2}};
    examine(true);
    assert_true(warned("disagreement"));
    assert_true(warned("misaligned"));
    assert_int_equal(json_get_number(part("layout"), "chunk_offset_bytes"), 64 * KIB - 63 * 512);
    assert_int_equal(json_get_number(part("layout"), "stripe_offset_bytes"), 256 * KIB - 63 * 512);
    assert_string_equal(json_get_text(part("advice"), "mkfs_ext4"),
                        "mkfs.ext4 -b 4096 -E stride=16,stripe_width=64 sim");
    assert_string_equal(json_get_text(part("advice"), "mkfs_xfs"), "mkfs.xfs -d su=64k,sw=4 sim");
}

static bool last_says(const char *words)
{
    struct text why = {0};
    verdict_of(&result, RAID_TARGET, &why);
    const bool found = strstr(text_string(&why), words) != NULL;
    text_free(&why);
    return found;
}

TEST(a_cards_word_is_held_against_the_timing)
{
    for (int cached = 0; cached <= 1; cached++) {
        struct card card = {
            .name = "sdb", .asked = true, .battery = BATTERY_GOOD, .state = LOGICAL_OPTIMAL};
        struct array_shape shape = usual;
        shape.cache_bytes = cached ? 64 * MIB : 0;
        shape.battery = cached;
        prepare(&shape, 1);
        raid.card = &card;
        examine(true);
        for (int writes_back = 0; writes_back <= 1; writes_back++) {
            card.policy = card.configured_policy =
                writes_back ? POLICY_WRITE_BACK : POLICY_WRITE_THROUGH;
            report();
            assert_int_equal(verdict_of(&result, RAID_TARGET, NULL),
                             writes_back == cached ? VERDICT_PASS : VERDICT_SUSPECT);
            assert_int_equal(last_says("but a flushed write takes"), writes_back != cached);
        }
        card.state = LOGICAL_DEGRADED;
        report();
        assert_int_equal(verdict_of(&result, RAID_TARGET, NULL), VERDICT_FAIL);
        assert_true(last_says("sdb is DEGRADED"));
    }
}

/* Watches every request on its way to the array, and may spoil one. */
static struct {
    sim_serve *serve;
    uint64_t countdown;
    bool interrupts;
} tap;

static uint64_t tapped(void *model, struct request *request, uint64_t now_ns)
{
    if (request->length > 0 &&
        (request->offset < raid.job.offset ||
         request->offset + request->length > raid.job.offset + raid.job.length))
        request->outcome = -ERANGE;
    if (--tap.countdown == 0 && tap.interrupts)
        interrupt_raise(SIGINT);
    else if (tap.countdown == 0)
        request->outcome = -EIO;
    return tap.serve(model, request, now_ns);
}

static void prepare_tapped(uint64_t countdown, bool interrupts)
{
    prepare(&usual, 1);
    tap.serve = sim.serve;
    tap.countdown = countdown;
    tap.interrupts = interrupts;
    sim.serve = tapped;
}

TEST(nothing_outside_the_range_is_touched)
{
    prepare_tapped(0, false);
    raid.job.offset = GIB + 4608;
    raid.job.length = 100 * MIB + 512;
    examine(true);
    assert_string_equal(raid.measured.level, "raid5");
    assert_false(warned("misaligned"));
}

TEST(a_run_that_is_cut_short_anywhere_claims_nothing_false)
{
    prepare_tapped(0, false);
    examine(true);
    const uint64_t requests = -tap.countdown;
    for (uint64_t step = 1; step < 40; step++) {
        struct error error;
        const bool interrupts = step % 3 == 0, fails = step % 3 == 1;
        prepare_tapped(interrupts || fails ? requests * step / 40 : 0, interrupts);
        raid.limit_ns = interrupts || fails ? 0 : step * NS_PER_S / 2;
        const bool ok = raid_reads(&raid, &error) && raid_writes(&raid, &error);
        interrupt_raise(0);
        assert_int_equal(ok, !fails);
        if (fails)
            assert_string_equal(error.code, "io");
        assert_not_wrong(step, &usual);
        if (raid.layout.outcome == LAYOUT_FOUND && (interrupts || fails))
            assert_true(-tap.countdown < 300);
        report();
    }
}

static struct text kept;
static uint64_t crash_ns;

static void keep_until_crash(const struct tape *tape, void *context)
{
    (void)context;
    if (sim.now_ns > crash_ns)
        return;
    text_free(&kept);
    tape_write(tape, &kept);
}

/* Returns the time taken. What a crash after `lasts_ns` would have left is in `kept`. */
static uint64_t perform_taped(const struct array_shape *shape, uint64_t lasts_ns, uint64_t limit_ns)
{
    struct tape tape = {.keep = keep_until_crash};
    prepare(shape, 1);
    tape_read(&tape, text_string(&kept));
    raid.tape = &tape;
    raid.limit_ns = limit_ns;
    crash_ns = sim.now_ns + lasts_ns;
    const uint64_t reads_ns = perform(raid_reads), took_ns = reads_ns + perform(raid_writes);
    tape_free(&tape);
    return took_ns;
}

TEST(a_run_goes_on_from_its_tape_with_little_done_twice)
{
    const struct array_shape shape = {.level = 6,
                                      .members = 12,
                                      .chunk_bytes = 256 * KIB,
                                      .member_bytes = 300 * GIB,
                                      .rpm = 5400};
    /* In the reads and in the writes; and before and after --time has ended the reads. */
    static const uint64_t crashes[][2] = {{20, 30}, {35, 30}, {40, 0}, {80, 0}, {130, 0}};
    for (size_t i = 0; i < COUNT_OF(crashes); i++) {
        const uint64_t lasts_ns = crashes[i][0] * NS_PER_S, limit_ns = crashes[i][1] * NS_PER_S;
        text_free(&kept);
        const uint64_t whole_ns = perform_taped(&shape, lasts_ns, limit_ns);
        const enum grade unbroken = grade(&shape);
        const uint64_t rest_ns = perform_taped(&shape, 0, limit_ns);
        assert_in_range(whole_ns, lasts_ns, UINT64_MAX);
        assert_in_range(lasts_ns + rest_ns, 0, whole_ns + 15 * NS_PER_S);
        assert_int_equal(grade(&shape), unbroken);
    }
    for (size_t i = kept.length / 2; i < kept.length; i++) /* a file that is damaged */
        if (kept.bytes[i] == '1')
            kept.bytes[i] = 'f';
    perform_taped(&shape, 0, 0);
    assert_int_equal(grade(&shape), RIGHT);
    text_free(&kept);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seeded_arrays_are_found_and_none_wrongly),
        cmocka_unit_test(a_single_drive_or_a_flash_mirror_is_no_array),
        cmocka_unit_test(the_slow_member_is_named),
        cmocka_unit_test(a_member_that_is_slow_only_at_writing_is_found_behind_a_card),
        cmocka_unit_test(a_pass_covers_writes_only_where_they_were_timed),
        cmocka_unit_test(the_search_goes_on_where_the_system_declares_stripes),
        cmocka_unit_test(a_degraded_array_is_seen_through),
        cmocka_unit_test(unusual_arrays_are_right_or_left_open),
        cmocka_unit_test(a_range_too_short_to_show_stripes_is_no_mirror),
        cmocka_unit_test(a_part_of_the_period_is_not_taken_for_it_in_a_short_range),
        cmocka_unit_test(dedicated_parity_is_not_taken_for_raid5_or_6),
        cmocka_unit_test(chunks_in_pairs_take_writes_to_tell),
        cmocka_unit_test(nor_does_a_volume_that_starts_one_chunk_in_double_it),
        cmocka_unit_test(the_small_write_penalty_is_the_textbook_one),
        cmocka_unit_test(the_cache_is_sized_and_early_flushes_are_warned_of),
        cmocka_unit_test(a_cards_word_is_held_against_the_timing),
        cmocka_unit_test(advice_follows_timing_and_a_false_declaration_is_pointed_out),
        cmocka_unit_test(a_run_goes_on_from_its_tape_with_little_done_twice),
        cmocka_unit_test(nothing_outside_the_range_is_touched),
        cmocka_unit_test(a_run_that_is_cut_short_anywhere_claims_nothing_false),
    };
    if (getenv("RAID_TEST"))
        cmocka_set_test_filter(getenv("RAID_TEST"));
    return cmocka_run_group_tests(tests, NULL, NULL);
}
