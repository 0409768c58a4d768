/* PostMark's scripts and its sequence of steps. */
#include <string.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "probes/fs/postmark/layout.h"
#include "probes/fs/postmark/script.h"
#include "tests/unit/unit.h"

static struct script script;
static struct error error;

/* A script's path is its text, but for the two that can be loaded. */
static bool read_literal(const char *path, uint64_t limit_bytes, struct text *content,
                         struct error *unused)
{
    (void)limit_bytes;
    (void)unused;
    text_add(content, "%s",
             strcmp(path, "common") == 0   ? "set number 7\nquit\nset number 8\n"
             : strcmp(path, "itself") == 0 ? "\nload itself\n"
                                           : path);
    return true;
}

static bool load(const char *text)
{
    script_free(&script);
    script.read = read_literal;
    return script_load(&script, text, &error);
}

static const struct postmark_settings *settings_of(const char *text)
{
    if (!load(text))
        fail_msg("%s", error.message);
    return &script.actions[script.action_count - 1].settings;
}

static struct postmark_counts count(const struct postmark_settings *settings)
{
    struct postmark_counts counts = {0};
    struct sequence sequence;
    struct postmark_step steps[2];
    assert_true(sequence_start(&sequence, settings, &error));
    for (uint32_t i = 0; i < settings->number; i++) {
        steps[0] = sequence_create(&sequence);
        counts_add(&counts, STAGE_CREATE, steps);
    }
    while (counts.transactions < settings->transactions && sequence_transaction(&sequence, steps)) {
        counts_add(&counts, STAGE_TRANSACTIONS, &steps[0]);
        counts_add(&counts, STAGE_TRANSACTIONS, &steps[1]);
        counts.transactions++;
    }
    while ((steps[0] = sequence_leftover(&sequence)).kind != STEP_NONE)
        counts_add(&counts, STAGE_DELETE, steps);
    sequence_free(&sequence);
    return counts;
}

TEST(the_published_rows_come_out_exactly)
{
    static const struct {
        const char *script;
        uint64_t created, read, appended, deleted_at_end, bytes_read, bytes_written;
    } rows[] = {
        {"run", 764, 243, 257, 528, 1430770, 4662068},
        {"set size 300 100000\nset transactions 400000", 200107, 199905, 199384, 889, 13332842259,
         13348466691},
        {"set size 100 150000\nset number 5000\nset transactions 5000\nset read 1024\n"
         "set write 1024\nset bias read 7\nset subdirectories 100",
         7547, 3517, 1482, 5094, 281100381, 624991013},
        {"set size 10240 20480\nset number 10000\nset transactions 100000\nset subdirectories 10",
         60111, 49891, 49786, 10222, 840287369, 1014491235},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct postmark_counts counts = count(settings_of(rows[i].script));
        assert_int_equal(counts_total(&counts, STEP_CREATE), rows[i].created);
        assert_int_equal(counts_total(&counts, STEP_DELETE), rows[i].created);
        assert_int_equal(counts_total(&counts, STEP_READ), rows[i].read);
        assert_int_equal(counts_total(&counts, STEP_APPEND), rows[i].appended);
        assert_int_equal(counts.steps[STAGE_DELETE][STEP_DELETE], rows[i].deleted_at_end);
        assert_int_equal(counts.bytes_read, rows[i].bytes_read);
        assert_int_equal(counts.bytes_written, rows[i].bytes_written);
    }
}

TEST(a_full_table_creates_nothing_and_an_empty_one_stops)
{
    struct postmark_counts counts =
        count(settings_of("set number 4096\nset transactions 9000\nset bias create 10"));
    assert_int_equal(counts_total(&counts, STEP_CREATE), 8192);
    counts = count(settings_of("set number 30\nset bias create 0"));
    assert_int_equal(counts.transactions, 30);
}

TEST(megabytes_are_exact)
{
    const struct postmark_counts counts = {.bytes_read = 13332842259};
    struct text text = {0};
    layout_verbose(&text, &counts, (const double[]){1, 2, 1});
    assert_non_null(strstr(text.bytes, "\t12715.19 megabytes read (3178.80 megabytes per second)"));
    text_free(&text);
}

TEST(scripts_read_as_people_keep_them)
{
    static const char *const forms[] = {
        "set size 10240 20480\nset number 2000\nrun\nquit\n",
        "set size 10k 20K\r\nset number 2k\r\nrun",
        "set size 10 KiB 20 KiB\rset number 2000\r",
        "# mail\n\n  SET Size 10k..20k  # bytes\n; old\n// older\n\tSet\tNUMBER\t2000\nRUN\nEXIT\n",
        "pm>set size 10k 20k\n> pm> pm>set\xc2\xa0number 2000\npm>\n>> PM>run\n",
        "set size 10k 20k\n\xef\xbb\xbfset number 2000\nquit\nnever read",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        const struct postmark_settings *settings = settings_of(forms[i]);
        assert_int_equal(script.action_count, 1);
        assert_int_equal(settings->low_bytes, 10240);
        assert_int_equal(settings->high_bytes, 20480);
        assert_int_equal(settings->number, 2000);
    }
}

TEST(a_run_is_implied_only_for_settings_left_hanging)
{
    assert_int_equal(settings_of("run\nset number 9")->number, 9);
    assert_int_equal(script.action_count, 2);
    assert_int_equal(settings_of("run\nset number 9\nquit")->number, 500);
    assert_true(script.settings_unused);
    assert_int_equal(settings_of("run a b\nshow")->number, 500);
    assert_false(script.run_implied);
    assert_string_equal(script.actions[0].output_path, "a b");
}

TEST(locations_are_added_replaced_and_removed)
{
    const struct postmark_settings *settings = settings_of(
        "set location old\nset location /My Disk 3\nset location +b\nset location +\"c #1 2\" 4\n"
        "set location -b");
    assert_int_equal(settings->location_count, 2);
    assert_string_equal(settings->locations[0].path, "/My Disk");
    assert_int_equal(settings->locations[0].weight, 3);
    assert_string_equal(settings->locations[1].path, "c #1 2");
    assert_int_equal(settings->locations[1].weight, 4);
}

TEST(quit_ends_only_the_loaded_file)
{
    const struct postmark_settings *settings = settings_of("load common\nset seed 3");
    assert_int_equal(settings->number, 7);
    assert_int_equal(settings->seed, 3);
}

TEST(a_bad_line_is_named_with_its_cure)
{
    static const char *const cases[][2] = {
        {"run\r\n\r\nrnu", "line 3: there is no command 'rnu'"},
        {"set numbr 5", "did you mean 'number'?"},
        {"!rm x", "no shell commands"},
        {"set size 5 2", "swap them"},
        {"set size 1 2 3", "takes bytes"},
        {"set size 0", "must be from 1"},
        {"set number 10,000", "whole number"},
        {"set number 99999999999999999999999999", "must be from 1 to 100,000,000"},
        {"set transactions", "whole number"},
        {"set bias read 11", "0 to 10"},
        {"set buffering maybe", "true or false"},
        {"set location -x", "not one of the locations"},
        {"set location x 0", "a weight must be"},
        {"load itself", "itself, line 2: loads are nested"},
        {"# nothing\n", "holds no commands"},
        {"", "holds no commands"},
        {"quit\n", "holds no commands"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(load(cases[i][0]));
        assert_int_equal(error.status, STATUS_INVALID);
        if (!strstr(error.message, cases[i][1]))
            fail_msg("'%s' lacks '%s'", error.message, cases[i][1]);
    }
}

TEST(random_settings_survive_random_spelling)
{
    static const char *const starts[] = {"set ", "SET\t", "pm>set ", "> pm> Set  "};
    static const char *const ends[] = {"\n", "\r\n", "\r", " # why\n\n", "\t\n"};
    struct random random = {1};
    for (int round = 0; round < 500; round++) {
        static const char *const names[] = {"number", "transactions", "seed", "read", "write"};
        uint32_t values[COUNT_OF(names)];
        struct text text = {0};
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            values[i] = 1 + (uint32_t)random_below(&random, 1000000);
            text_add(&text, "%s%s %u%s", starts[random_below(&random, COUNT_OF(starts))], names[i],
                     values[i], ends[random_below(&random, COUNT_OF(ends))]);
        }
        const struct postmark_settings *s = settings_of(text.bytes);
        const uint32_t read[] = {s->number, s->transactions, s->seed, s->read_bytes,
                                 s->write_bytes};
        assert_memory_equal(read, values, sizeof values);
        text_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_published_rows_come_out_exactly),
        cmocka_unit_test(a_full_table_creates_nothing_and_an_empty_one_stops),
        cmocka_unit_test(megabytes_are_exact),
        cmocka_unit_test(scripts_read_as_people_keep_them),
        cmocka_unit_test(a_run_is_implied_only_for_settings_left_hanging),
        cmocka_unit_test(locations_are_added_replaced_and_removed),
        cmocka_unit_test(quit_ends_only_the_loaded_file),
        cmocka_unit_test(a_bad_line_is_named_with_its_cure),
        cmocka_unit_test(random_settings_survive_random_spelling),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    script_free(&script);
    return failures;
}
