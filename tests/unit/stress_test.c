/* stress against simulated drivers with planted bugs: finding, shrinking, and replaying. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "drivers/commands/passthrough.h"
#include "probes/shared/checked/commands.h"
#include "probes/stress/bug_report.h"
#include "probes/stress/mix.h"
#include "probes/stress/shrink.h"
#include "tests/sim/buggy.h"

#include "tests/unit/unit.h"

#define RECORD_BYTES (256 * KIB)
#define RANGE_OFFSET (3 * MIB)
#define RANGE_BYTES (8 * MIB)

static struct buggy disk;
static struct stress_load stress;
static struct shrunk shrunk;
static struct error error;

static int put_away(void **state __attribute__((unused)))
{
    stress_load_free(&stress);
    exercise_free(stress.load.exercise);
    shrunk_free(&shrunk);
    buggy_free(&disk);
    memset(&stress, 0, sizeof stress);
    memset(&shrunk, 0, sizeof shrunk);
    return 0;
}

static struct exercise_setup make_disk(enum bug bug, uint64_t seed)
{
    buggy_init(&disk, 6 * GIB, bug, seed);
    struct exercise_setup setup = {&disk.sim.context, disk.sim.job, RECORD_BYTES, 32, 1, 1};
    if (bug != BUG_WRAP) {
        setup.job.offset = RANGE_OFFSET;
        setup.job.length = RANGE_BYTES;
    }
    return setup;
}

static void begin(enum bug bug, uint64_t seed, bool resets)
{
    put_away(NULL);
    const struct exercise_setup setup = make_disk(bug, seed);
    stress = (struct stress_load){seed, 60 * NS_PER_S, 0, {true, true, true, true}, 64};
    stress.load.exercise = exercise_create(&setup);
    stress.load.run = mix64(seed);
    stress.load.limit_bytes = 128 * KIB;
    stress.load.resetter = resets ? &disk.resetter : NULL;
}

/* Through its stored form, on a new disk. */
static bool replay_fails(enum bug bug, enum incident_kind kind)
{
    struct text stored = {0};
    struct recipe recipe = {0};
    recipe_spell(&shrunk.recipe, &stored);
    assert_true(recipe_parse(&recipe, "trace", stored.bytes, &error));
    buggy_free(&disk);
    struct exercise_setup setup = make_disk(bug, 1);
    struct play *play = must_allocate(1, sizeof *play);
    play_size_up(&recipe, 32, &setup);
    play->recipe = &recipe;
    play->load.exercise = exercise_create(&setup);
    play->load.resetter = &disk.resetter;
    play_open(play);
    assert_true(play_run(play, true, &error));
    const bool failed =
        play->load.history.incident_count > 0 && play->load.history.incidents[0].kind == kind;
    checked_close(&play->load);
    exercise_free(play->load.exercise);
    free(play);
    recipe_free(&recipe);
    text_free(&stored);
    return failed;
}

static void hunt(enum bug bug, const char *cause)
{
    const char *full = getenv("FULL");
    const uint32_t seeds = full && *full ? 100 : 2;
    uint32_t small = 0, worded = 0;
    for (uint32_t seed = 1; seed <= seeds; seed++) {
        begin(bug, seed, bug == BUG_RESET);
        assert_true(stress_load_run(&stress, &error));
        assert_true(stress.load.history.incident_count > 0);
        assert_true(shrink(&stress.load, 300 * NS_PER_S, &shrunk, &error));
        const struct job *job = &stress.load.exercise->setup.job;
        assert_true(disk.lowest >= job->offset && disk.highest <= job->offset + job->length);
        small += shrunk.recipe.count > 0 && shrunk.recipe.count <= 5 &&
                 replay_fails(bug, stress.load.history.incidents[0].kind) &&
                 !replay_fails(BUG_NONE, stress.load.history.incidents[0].kind);
        if (strcmp(text_string(&shrunk.cause), cause) == 0)
            worded++;
        else
            print_message("seed %u, %zu requests: %s\n", seed, shrunk.recipe.count,
                          text_string(&shrunk.cause));
    }
    print_message("%u seeds: %u shrunk to five or fewer, %u worded as planted\n", seeds, small,
                  worded);
    assert_true(small * 100 >= seeds * 95);
    assert_true(worded * 100 >= seeds * 90);
}

TEST(a_length)
{
    hunt(BUG_LENGTH, "any write of over 128 KiB");
}

TEST(an_alignment)
{
    hunt(BUG_ALIGNMENT, "any write of over 64 KiB from a buffer that is not page-aligned");
}

TEST(a_boundary_at_4_gib)
{
    hunt(BUG_WRAP, "any write at or past 4 GiB");
}

TEST(an_order_of_two_requests)
{
    hunt(BUG_ORDER, "a discard, then a write");
}

TEST(a_write_lost_at_a_reset)
{
    hunt(BUG_RESET, "a write, and while that is in flight a controller reset");
}

TEST(zeroes_that_overrun)
{
    hunt(BUG_ZEROES, "a write, then a write-zeroes that ends where that begins");
}

TEST(a_discard_that_begins_early)
{
    hunt(BUG_DISCARD, "a write, then a discard that begins where that ends");
}

TEST(a_scatter_list_that_is_too_long)
{
    hunt(BUG_PIECES, "any read into a buffer in 33 pieces");
}

TEST(a_race_of_two_requests)
{
    hunt(BUG_FUA, "a flush, and while that is in flight a FUA write");
}

TEST(a_failure_that_does_not_repeat_gives_no_recipe)
{
    begin(BUG_ONCE, 1, false);
    stress_load_run(&stress, &error);
    assert_int_equal(stress.load.history.incident_count, 1);
    assert_true(shrink(&stress.load, 300 * NS_PER_S, &shrunk, &error));
    assert_true(shrunk.recipe.count == 0 && shrunk.plays > 0 && !shrunk.cut_short);
}

TEST(shrinking_keeps_to_its_time_and_then_claims_no_cause)
{
    begin(BUG_LENGTH, 1, false);
    assert_true(stress_load_run(&stress, &error));
    const uint64_t start_ns = disk.sim.now_ns;
    assert_true(shrink(&stress.load, NS_PER_S / 2, &shrunk, &error));
    assert_true(shrunk.cut_short && shrunk.recipe.count > 0 && shrunk.cause.length == 0);
    assert_in_range(disk.sim.now_ns - start_ns, NS_PER_S / 2, NS_PER_S);
}

TEST(a_sound_driver_passes_with_all_that_it_was_sent_counted)
{
    begin(BUG_NONE, 1, true);
    stress.reset_count = 3;
    assert_true(stress_load_run(&stress, &error) && stress.load.complete);
    assert_int_equal(stress.load.history.incident_count, 0);
    const uint64_t *extras = stress.load.counts.extras;
    assert_true(disk.fua_writes > 10 && disk.fua_writes == extras[EXTRA_FUA]);
    assert_true(disk.zeroes > 10 && disk.zeroes == extras[EXTRA_ZERO]);
    assert_true(disk.discards > 10 && disk.discards == extras[EXTRA_DISCARD]);
    assert_int_equal(disk.most_pieces, 64);
    assert_true(stress.cycle.count == 3 && disk.resets == 4); /* the first is the trial */
    for (size_t i = 0; i < stress.cycle.count; i++)
        assert_near(stress.cycle.records[i].recovered_ns, BUGGY_RESET_NS, 0.02);
}

TEST(without_extras_none_is_sent)
{
    begin(BUG_NONE, 1, false);
    memset(stress.extras, 0, sizeof stress.extras);
    stress.time_ns = NS_PER_S;
    assert_true(stress_load_run(&stress, &error) && disk.writes > 100);
    assert_true(disk.fua_writes + disk.zeroes + disk.discards == 0 && disk.most_pieces == 1);
}

TEST(a_driver_that_survives_only_so_many_segments_gets_no_more)
{
    for (uint32_t most = 0; most <= 40; most += 40) {
        begin(BUG_NONE, 1, false);
        stress.load.most_segments = most;
        stress.time_ns = 2 * NS_PER_S;
        assert_true(stress_load_run(&stress, &error) && stress.load.complete);
        assert_true(most ? disk.most_segments == most : disk.most_segments > 64);
    }
    begin(BUG_PIECES, 1, false);
    stress.load.most_segments = 40;
    assert_true(stress_load_run(&stress, &error));
    assert_true(shrink(&stress.load, 300 * NS_PER_S, &shrunk, &error));
    assert_true(shrunk.recipe.count > 0 && disk.most_segments <= 40);
}

TEST(the_bug_report_says_where_misplaced_data_was_sent)
{
    struct recipe recipe = {0};
    char trace[] = "op,offset,length,fua,buffer_offset,pieces,alongside\n"
                   "write,4096,512,0,0,1,0\nwrite,4294971392,512,0,0,1,0\nread,4096,512,0,0,1,0\n";
    assert_true(recipe_parse(&recipe, "trace", trace, &error));
    put_away(NULL);
    struct exercise_setup setup = make_disk(BUG_WRAP, 1);
    play_size_up(&recipe, 32, &setup);
    struct play play = {.recipe = &recipe, .load.exercise = exercise_create(&setup)};
    play_open(&play);
    assert_true(play_run(&play, false, &error));
    json_t *lines = bug_report_lines(&(struct bug_facts){&play.load, "", NULL, &shrunk, ""}, NULL);
    struct text block = {0};
    EACH_JSON (line, lines)
        text_add(&block, " %s", json_as_text(line) + strspn(json_as_text(line), " "));
    assert_non_null(strstr(text_string(&block), "it is what write 2 sent to sector 8388616"));
    text_free(&block);
    json_decref(lines);
    checked_close(&play.load);
    exercise_free(play.load.exercise);
    recipe_free(&recipe);
}

static void encode_extent(const struct passthrough *path, enum operation op,
                          struct block_run extent, struct command *command)
{
    (void)path, (void)op;
    command->scsi.cdb[0] = (uint8_t)extent.block;
    command->scsi.cdb[1] = (uint8_t)extent.blocks;
    command->scsi.cdb_bytes = 2;
}

TEST(of_a_split_request_the_command_with_the_wrong_sector_is_given)
{
    const struct command_set commands = {PROTOCOL_SCSI, .encode = encode_extent};
    const struct target target = {.size_bytes = MIB};
    const struct passthrough path = {&target,
                                     .commands = &commands,
                                     .block_bytes = 512,
                                     .split_bytes = 8 * KIB,
                                     .page_bytes = 4 * KIB,
                                     .scatter_bytes = 8 * KIB};
    const struct checked_load load = {.path = &path};
    /* Sectors 16 to 55. The buffer starts in mid-page, so two pages hold only 15 at first. */
    struct incident incident = {INCIDENT_DAMAGE,
                                {{8 * KIB, .length = 20 * KIB, .buffer_offset = 512}}};
    const char *const wanted[56] = {[16] = "10 0f", [30] = "10 0f", [31] = "1f 10", [55] = "2f 09"};
    for (uint64_t sector = 0; sector < COUNT_OF(wanted); sector++) {
        if (!wanted[sector])
            continue;
        incident.offset = sector * 512;
        commands_spell(&load, &incident);
        assert_string_equal(incident.exchange.command, wanted[sector]);
    }
}

TEST(a_rate_that_does_not_come_back_ends_the_run)
{
    begin(BUG_SLOW, 1, true);
    assert_true(stress_load_run(&stress, &error));
    assert_true(stress.cycle.count == 2 && cycle_gave_up(&stress.cycle));
    assert_true(stress.cycle.records[0].recovered_ns > 0);
    assert_near(stress.cycle.records[1].iops_after, stress.cycle.records[1].iops_before / 10, 0.4);
}

TEST(pieces_resume_after_a_short_transfer)
{
    uint8_t buffer[8 * 512], data[sizeof buffer];
    struct iovec vectors[3];
    struct scatter scatter = {3, 512, vectors};
    struct request request = {.length = sizeof buffer, .buffer = buffer, .scatter = &scatter};
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = (uint8_t)mix64(i);
    scatter_spread(&request, data);
    for (request.moved = 0; request.moved < request.length; request.moved += 256) {
        size_t at = request.moved;
        for (int i = 0, count = scatter_vectors(&request); i < count; at += vectors[i++].iov_len)
            assert_memory_equal(vectors[i].iov_base, data + at, vectors[i].iov_len);
        assert_int_equal(at, sizeof data);
    }
}

/* Whatever is changed in a trace, it is refused, or is spelt so that it reads back the same. */
TEST(damaged_traces_are_refused_or_read)
{
    static const char sound[] = "op,offset,length,fua,buffer_offset,pieces,alongside\n"
                                "write,4096,8192,1,512,3,2\ndevice-reset,0,0,0,0,1,0\n"
                                "zero,0,512,0,0,1,0\nflush,0,0,0,0,1,0\n";
    static const char noise[] = "0123456789,;\n\"# -x";
    uint32_t read = 0;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        struct random random = {seed};
        struct recipe first = {0}, second = {0};
        struct text once = {0}, again = {0};
        char content[sizeof sound];
        memcpy(content, sound, sizeof sound);
        for (uint64_t i = 0; i <= seed % 3; i++)
            content[random_below(&random, sizeof sound - 1)] =
                noise[random_below(&random, sizeof noise - 1)];
        if (recipe_parse(&first, "trace", content, &error)) {
            recipe_spell(&first, &once);
            char *copy = must_copy(once.bytes);
            assert_true(recipe_parse(&second, "trace", copy, &error));
            recipe_spell(&second, &again);
            assert_string_equal(once.bytes, again.bytes);
            free(copy);
            read++;
        }
        recipe_free(&first);
        recipe_free(&second);
        text_free(&once);
        text_free(&again);
    }
    assert_in_range(read, 30, 2000);
}

#define CASE(name) cmocka_unit_test_teardown(name, put_away)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_length),
        CASE(an_alignment),
        CASE(a_boundary_at_4_gib),
        CASE(an_order_of_two_requests),
        CASE(a_write_lost_at_a_reset),
        CASE(zeroes_that_overrun),
        CASE(a_discard_that_begins_early),
        CASE(a_scatter_list_that_is_too_long),
        CASE(a_race_of_two_requests),
        CASE(a_failure_that_does_not_repeat_gives_no_recipe),
        CASE(shrinking_keeps_to_its_time_and_then_claims_no_cause),
        CASE(a_sound_driver_passes_with_all_that_it_was_sent_counted),
        CASE(without_extras_none_is_sent),
        CASE(a_driver_that_survives_only_so_many_segments_gets_no_more),
        CASE(the_bug_report_says_where_misplaced_data_was_sent),
        CASE(of_a_split_request_the_command_with_the_wrong_sector_is_given),
        CASE(a_rate_that_does_not_come_back_ends_the_run),
        CASE(pieces_resume_after_a_short_transfer),
        CASE(damaged_traces_are_refused_or_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
