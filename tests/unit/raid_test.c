/* strata raid on simulated arrays of known shape. RAID_SEED and RAID_ARRAYS pick other ones. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "probes/raid/study.h"
#include "tests/sim/array.h"

#include "tests/unit/unit.h"

static struct sim sim;
static struct array array;
static struct study study;

static void prepare(const struct array_shape *shape, uint64_t seed)
{
    array_init(&array, shape, seed, &sim);
    memset(&study, 0, sizeof study);
    study.rig = &sim.rig;
    study.job = sim.job;
    study.seed = seed;
    study.declared.start_bytes = shape->start_bytes;
}

/* Returns the virtual time taken. */
static uint64_t perform(bool (*part)(struct study *, struct error *))
{
    struct error error;
    const uint64_t start_ns = sim.now_ns;
    if (!part(&study, &error))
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

/* The worst of all that the study claims. Without writes, columns stand in for members. */
static enum grade grade(const struct array_shape *shape)
{
    const struct geometry *measured = &study.measured;
    const uint32_t columns = shape->members / (shape->level == 10 ? 2 : 1);
    const uint64_t stripe = shape->chunk_bytes * array_data_members(shape);
    const bool parity = shape->level == 5 || shape->level == 6;
    enum grade worst = grade_one(measured->chunk_bytes, shape->level == 1 ? 0 : shape->chunk_bytes);
    char level[16];
    text_format(level, sizeof level, "raid%u", shape->level);

    if (study.wrote || measured->members || !study.members.known)
        worst = max_u64(worst, grade_one(measured->members, shape->members));
    else
        worst = max_u64(worst, grade_one(study.layout.columns, columns));
    if (study.wrote && strcmp(measured->level, level) != 0)
        worst = max_u64(worst, measured->level[0] ? WRONG : INCONCLUSIVE);
    if (grade_one(measured->data_members, array_data_members(shape)) == WRONG ||
        (measured->chunk_bytes &&
         (shape->start_bytes + study.layout.origin) % shape->chunk_bytes) ||
        (parity && study.stripe.origin_known &&
         (shape->start_bytes + study.stripe.origin) % stripe))
        worst = WRONG;
    for (uint32_t i = 0; study.members.known && i < study.layout.columns; i++)
        if (study.members.slow[i] && !shape->slow && !shape->missing)
            worst = WRONG;
    return worst;
}

static void describe(uint64_t seed, const struct array_shape *shape, enum grade outcome)
{
    print_message("%s: seed %llu, RAID%u of %u x %s, layout %u, %u rpm, %u units, noise %.2f, "
                  "cache %s%s; got '%s' of %u x %s. %s\n",
                  outcome == WRONG ? "WRONG" : "inconclusive", (unsigned long long)seed,
                  shape->level, shape->members, show_bytes(shape->chunk_bytes).text, shape->layout,
                  shape->rpm, shape->flash_units, shape->noise, show_bytes(shape->cache_bytes).text,
                  shape->battery ? " with battery" : "", study.measured.level,
                  study.measured.members, show_bytes(study.measured.chunk_bytes).text,
                  study.why_no_chunk   ? study.why_no_chunk
                  : study.why_no_level ? study.why_no_level
                                       : study.why_no_members);
}

static uint64_t setting(const char *name, uint64_t otherwise)
{
    return getenv(name) ? strtoull(getenv(name), NULL, 10) : otherwise;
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
        counted += study.measured.members > 0;
        if (by_reads == WRONG)
            describe(seed, &shape, by_reads);

        perform(raid_writes);
        const enum grade outcome = grade(&shape);
        writing[outcome]++;
        if (outcome == WRONG || (outcome != RIGHT && getenv("RAID_SEED")))
            describe(seed, &shape, outcome);
        if (outcome == INCONCLUSIVE)
            assert_true(study.why_no_chunk || study.why_no_members || study.why_no_level);
    }
    print_message("reads: %u right, %u inconclusive, %u wrong; members of %u; at most %s on 5 ms "
                  "disks\nwrites: %u right, %u inconclusive, %u wrong\n",
                  reading[RIGHT], reading[INCONCLUSIVE], reading[WRONG], counted,
                  show_ns(longest_ns).text, writing[RIGHT], writing[INCONCLUSIVE], writing[WRONG]);
    assert_int_equal(reading[WRONG] + writing[WRONG], 0);
    assert_true(writing[RIGHT] >= 0.95 * count);
    assert_true(longest_ns < 60 * NS_PER_S);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seeded_arrays_are_found_and_none_wrongly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
