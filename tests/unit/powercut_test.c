/* `powercut` on a simulated disk with a volatile cache, against that disk's own account. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "probes/powercut/report.h"
#include "probes/powercut/writes.h"
#include "tests/sim/sim.h"
#include "tests/unit/unit.h"

#define CASES 200
#define SECTORS 512
#define SECTOR DATA_SECTOR_BYTES

struct disk {
    struct sim sim;
    struct random random;
    bool lies;           /* flushes and FUA do nothing */
    uint64_t cut_after;  /* requests; 0 once the power is back */
    uint64_t unreadable; /* a sector, or SECTORS */
    uint64_t requests, writes, busy_ns;
    uint8_t medium[SECTORS][SECTOR];
    uint8_t cache[SECTORS][SECTOR];    /* the latest of every sector */
    uint8_t promised[SECTORS][SECTOR]; /* the cache at the last acknowledgement */
    struct text journal;
    struct cut_writes plan;
};

/* A write takes effect when it is sent, but a flush or FUA covers it only once it is complete. */
static uint64_t serve(void *model, struct request *request, uint64_t now_ns)
{
    struct disk *disk = model;
    const uint64_t first = request->offset / SECTOR,
                   done_ns = now_ns + 1000 + random_below(&disk->random, NS_PER_MS);
    if (disk->cut_after && ++disk->requests > disk->cut_after) {
        request->outcome = -EIO;
    } else if (request->op == OP_READ) {
        memcpy(request->buffer, disk->medium[first], request->length);
        if (disk->unreadable - first < request->length / SECTOR)
            request->outcome = -EIO;
    } else if (request->op == OP_WRITE) {
        memcpy(disk->cache[first], request->buffer, request->length);
        disk->writes++;
        disk->busy_ns = max_u64(disk->busy_ns, done_ns);
        if (request->fua && !disk->lies && disk->requests + 1 < disk->cut_after)
            memcpy(disk->medium[first], request->buffer, request->length);
        else if (request->fua && !disk->lies)
            request->outcome = -EIO;
    } else if (!disk->lies && now_ns >= disk->busy_ns) {
        memcpy(disk->medium, disk->cache, sizeof disk->medium);
    }
    return done_ns;
}

static bool note(void *context, struct journal_entry entry)
{
    struct disk *disk = context;
    journal_add_entry(&disk->journal, disk->plan.sequence.run, entry);
    memcpy(disk->promised, disk->cache, sizeof disk->cache);
    if (entry.writes == 0 || (disk->lies && random_below(&disk->random, 8) == 0))
        memcpy(disk->medium, disk->cache, sizeof disk->cache / (entry.writes ? 2 : 1));
    return true;
}

/* Writes until the cut, at which each sector in the cache reaches the medium or not. */
static struct disk *cut(uint64_t seed, bool lies)
{
    struct disk *disk = must_allocate(1, sizeof *disk);
    struct random *random = &disk->random;
    sim_init(&disk->sim, sizeof disk->medium, serve, disk);
    random->state = seed;
    disk->lies = lies;
    disk->unreadable = SECTORS;
    const uint64_t sectors = UINT64_C(1) << random_below(random, 4),
                   first = random_below(random, 9);
    const uint64_t records = (SECTORS - first) / sectors;
    disk->plan = (struct cut_writes){{~seed, seed, first * SECTOR, records, sectors * SECTOR,
                                      4 + random_below(random, 12), seed % 3 == 0},
                                     .depth = 1 + (uint32_t)random_below(random, 8),
                                     .note = note,
                                     .context = disk};
    disk->cut_after = 60 + random_below(random, 2 * records);
    journal_add_header(&disk->journal,
                       &(struct journal_header){disk->plan.sequence, sizeof disk->medium, "-"});
    static struct measurement measurements[2];
    struct error error;
    assert_false(
        cut_write(&disk->plan, &disk->sim.context, &disk->sim.job.route, measurements, &error));
    for (size_t i = 0; i < SECTORS; i++)
        if (random_below(random, 2))
            memcpy(disk->medium[i], disk->cache[i], SECTOR);
    disk->cut_after = 0;
    return disk;
}

struct checked {
    struct cut_losses losses;
    uint64_t acknowledged;
    bool damaged[SECTORS];
    size_t damaged_count;
    enum status status;
    char verdict[16];
};

static struct checked check_with(struct disk *disk, size_t journal_bytes)
{
    struct journal journal;
    struct error error;
    assert_true(journal_parse(disk->journal.bytes, journal_bytes, "journal", &journal, &error));
    struct cut_check check = {journal.header.sequence, journal.entries[journal.count - 1].writes};
    struct exercise_setup setup = {&disk->sim.context, disk->sim.job, 13 * SECTOR, 4, 1};
    setup.job.offset = check.sequence.offset;
    setup.job.length = sequence_bytes(&check.sequence);
    static struct measurement measurement;
    struct result result;
    const uint64_t writes = disk->writes, flushes = disk->sim.counters.flushes;
    result_init(&result, "powercut", 0, NULL);
    assert_true(cut_check_run(&check, &setup, &measurement, &error));
    assert_true(report_cut(&result, &check, &journal, &journal.header, &measurement, &error));
    assert_true(disk->writes == writes && disk->sim.counters.flushes == flushes);
    struct checked checked = {check.losses, check.acknowledged, .status = result.status};
    const json_t *findings = result_part(&result, "findings"),
                 *damage = json_object_get(findings, "damage");
    text_format(checked.verdict, sizeof checked.verdict, "%s", json_get_text(findings, "verdict"));
    for (size_t i = 0; i < json_array_size(damage); i++) {
        const size_t first = (size_t)json_get_number(json_array_get(damage, i), "offset") / SECTOR;
        const size_t count = (size_t)json_get_number(json_array_get(damage, i), "length") / SECTOR;
        memset(checked.damaged + first, true, count);
        checked.damaged_count += count;
    }
    result_free(&result);
    exercise_free(check.exercise);
    journal_free(&journal);
    return checked;
}

static struct checked check(struct disk *disk)
{
    return check_with(disk, disk->journal.length);
}

static void discard(struct disk *disk)
{
    text_free(&disk->journal);
    free(disk);
}

static bool is_lost(const struct disk *disk, size_t sector)
{
    return memcmp(disk->medium[sector], disk->promised[sector], SECTOR) != 0 &&
           memcmp(disk->medium[sector], disk->cache[sector], SECTOR) != 0;
}

/* Anywhere after the line that says that the fill is done. */
static size_t shortened(struct disk *disk)
{
    const char *text = disk->journal.bytes;
    const size_t least = (size_t)(strchr(strchr(text, '\n') + 1, '\n') - text);
    return least + (size_t)random_below(&disk->random, disk->journal.length - least);
}

TEST(an_honest_disk_loses_nothing_however_much_of_the_journal_is_gone)
{
    uint64_t torn = 0;
    for (uint64_t seed = 0; seed < CASES; seed++) {
        struct disk *disk = cut(seed, false);
        const struct checked whole = check(disk), part = check_with(disk, shortened(disk));
        assert_int_equal(whole.acknowledged, disk->plan.acknowledged.writes);
        assert_true(part.acknowledged <= whole.acknowledged &&
                    part.acknowledged + disk->plan.sequence.batch >= whole.acknowledged);
        assert_int_equal(whole.losses.lost + whole.damaged_count + whole.status, 0);
        assert_int_equal(part.losses.lost + part.damaged_count + part.status, 0);
        assert_string_equal(whole.verdict, "kept");
        assert_int_equal(whole.losses.torn, whole.losses.torn_in_flight);
        torn += whole.losses.torn;
        discard(disk);
    }
    assert_true(torn > CASES);
}

TEST(what_a_lying_disk_lost_is_found_to_the_sector)
{
    for (uint64_t seed = 0; seed < CASES; seed++) {
        struct disk *disk = cut(seed, true);
        const struct cut_sequence *sequence = &disk->plan.sequence;
        const struct checked whole = check(disk), part = check_with(disk, shortened(disk));
        uint64_t lost = 0, last_record = UINT64_MAX;
        for (size_t i = 0; i < SECTORS; i++) {
            assert_int_equal(whole.damaged[i], is_lost(disk, i));
            assert_true(!part.damaged[i] || is_lost(disk, i));
            const uint64_t record = (i * SECTOR - sequence->offset) / sequence->record_bytes;
            lost += is_lost(disk, i) && record != last_record;
            last_record = is_lost(disk, i) ? record : last_record;
        }
        assert_true(lost > 0);
        assert_int_equal(whole.losses.lost, lost);
        assert_int_equal(whole.losses.reverted, lost);
        assert_int_equal(whole.losses.disturbed + whole.losses.shorn, 0);
        assert_int_equal(whole.status, STATUS_FAILED);
        assert_int_equal(part.status, STATUS_FAILED);
        discard(disk);
    }
}

static size_t sector_of_write(const struct disk *disk, uint64_t write)
{
    const struct cut_sequence *sequence = &disk->plan.sequence;
    return (size_t)(sequence->offset + sequence_record(sequence, write) * sequence->record_bytes) /
           SECTOR;
}

TEST(damage_at_rest_is_told_from_a_lost_cache_and_from_damage_in_flight)
{
    for (uint64_t seed = 0; seed < CASES; seed++) {
        struct disk *disk = cut(seed, false);
        const bool in_flight = seed % 2;
        const size_t sector = sector_of_write(disk, disk->plan.acknowledged.writes + in_flight);
        if (seed % 4 < 2)
            disk->unreadable = sector;
        else
            disk->medium[sector][random_below(&disk->random, SECTOR)] ^= 0x10;
        const struct checked found = check(disk);
        assert_true(found.damaged[sector] && found.damaged_count == 1);
        assert_int_equal(found.losses.reverted, 0);
        assert_int_equal(found.losses.shorn, in_flight);
        assert_int_equal(found.losses.disturbed, !in_flight);
        assert_int_equal(found.losses.lost, !in_flight);
        assert_int_equal(found.status, STATUS_FAILED);
        discard(disk);
    }
}

TEST(the_order_visits_each_record_once_a_pass)
{
    for (uint64_t records = 4; records < 300; records++) {
        const struct cut_sequence sequence = {.seed = records, .records = records};
        for (uint64_t write = 1; write <= records; write++) {
            const uint64_t record = sequence_record(&sequence, write);
            assert_true(record < records);
            assert_int_equal(sequence_first_write(&sequence, record), write);
            assert_int_equal(sequence_record(&sequence, write + records), record);
        }
    }
}

TEST(a_damaged_journal_never_claims_more_than_was_acknowledged)
{
    struct disk *disk = cut(1, false);
    const size_t length = disk->journal.length;
    char *copy = must_allocate(length, 1);
    size_t read = 0;
    for (int i = 0; i < 10 * CASES; i++) {
        memcpy(copy, disk->journal.bytes, length);
        for (int j = 0; j < 3; j++)
            copy[random_below(&disk->random, length)] =
                "0123456789 \n\0x"[random_below(&disk->random, 14)];
        struct journal journal;
        struct error error;
        if (journal_parse(copy, length, "journal", &journal, &error) && journal.count > 0) {
            assert_int_equal(journal.header.sequence.records, disk->plan.sequence.records);
            assert_true(journal.entries[journal.count - 1].writes <=
                        disk->plan.acknowledged.writes);
            assert_int_equal(journal.entries[journal.count - 1].writes % disk->plan.sequence.batch,
                             0);
            read++;
        }
        journal_free(&journal);
    }
    assert_true(read > CASES);
    free(copy);
    discard(disk);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_honest_disk_loses_nothing_however_much_of_the_journal_is_gone),
        cmocka_unit_test(what_a_lying_disk_lost_is_found_to_the_sector),
        cmocka_unit_test(damage_at_rest_is_told_from_a_lost_cache_and_from_damage_in_flight),
        cmocka_unit_test(the_order_visits_each_record_once_a_pass),
        cmocka_unit_test(a_damaged_journal_never_claims_more_than_was_acknowledged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
