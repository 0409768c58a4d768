/* What seq, sweep and the survey conclude from their rows. */
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "probes/shared/transfer/transfer.h"

#include "tests/unit/unit.h"

#define ROWS_MAX 8

static char path[] = "disk";
static struct target target = {.path = path};
static struct cell cells[ROWS_MAX];
static struct transfer_row rows[ROWS_MAX];
static struct transfer transfer;
static struct run run;

static int begin(void **state)
{
    (void)state;
    transfer = (struct transfer){.rows = rows};
    run = (struct run){.state = &transfer, .subject_count = 1, .subjects = {{.target = &target}}};
    result_init(&run.result, "survey", 0, NULL);
    return 0;
}

static int end(void **state)
{
    (void)state;
    result_free(&run.result);
    return 0;
}

static struct transfer_row *add(const char *name, const char *backend, uint32_t record_bytes,
                                double mib_per_s)
{
    struct cell *cell = &cells[transfer.count];
    *cell = (struct cell){(uint8_t)*backend,
                          {.name = name, .record_bytes = record_bytes, .depth = 1, .threads = 1}};
    rows[transfer.count] = (struct transfer_row){.cell = cell,
                                                 .backend = backend,
                                                 .bytes_per_s = mib_per_s * MIB,
                                                 .iops = mib_per_s * MIB / record_bytes,
                                                 .margin = 0.02,
                                                 .seen = 1,
                                                 .response_p99_ns = NAN};
    return &rows[transfer.count++];
}

static bool says(const char *part, const char *words)
{
    char *text = json_dumps(result_part(&run.result, part), 0);
    const bool found = strstr(text, words);
    free(text);
    return found;
}

TEST(the_headline_is_not_below_a_row_of_the_sweep)
{
    add("seq", "direct", MIB, 80);
    add("sweep", "direct", MIB, 82);
    add("sweep", "direct", 4 * MIB, 95);
    show_rows(&run);
    conclude_on_rows(&run);
    tell_disagreements(&run);
    assert_true(says("summary", "Sequential reads: 95.0 MiB/s at best (4 MiB)."));
    assert_false(says("warnings", "code"));
}

TEST(two_rates_for_one_work_are_both_told)
{
    add("seq", "direct", MIB, 900);
    add("sweep", "direct", MIB, 450);
    show_rows(&run);
    conclude_on_rows(&run);
    tell_disagreements(&run);
    assert_true(says("summary", "900 MiB/s, but only 450 MiB/s"));
    assert_true(says("warnings", "measured twice, at 900 MiB/s and later at 450 MiB/s"));
}

TEST(no_backend_is_blamed_for_a_target_that_slowed_meanwhile)
{
    add("seq", "direct", MIB, 900);
    add("seq", "libaio", MIB, 900);
    add("seq", "io_uring", MIB, 100);
    add("seq", "direct", MIB, 100);
    tell_disagreements(&run);
    assert_true(says("warnings", "measured twice"));
    assert_false(says("warnings", "slow-backend"));
}

TEST(a_backend_is_blamed_between_two_rates_that_agree)
{
    add("seq", "direct", MIB, 900);
    add("seq", "io_uring", MIB, 100);
    add("seq", "direct", MIB, 900);
    tell_disagreements(&run);
    assert_true(says("warnings", "direct is 9.0 times as fast as io_uring"));
}

TEST(a_sweep_quotes_no_rate_that_it_did_not_reach)
{
    for (uint32_t size = 64 * KIB; size <= MIB; size *= 4) /* 2 ms, and 1,000 MiB/s */
        add("sweep", "direct", size, 1 / (0.002 * MIB / size + 0.001));
    show_sweep(&run);
    assert_true(says("summary", "the most measured was 333 MiB/s, with records of 1 MiB"));
    assert_false(says("summary", "streams"));
    assert_true(says("findings", "\"stream_extrapolated\": true"));
}

TEST(a_slow_backend_is_named_unless_noise_or_the_cache_explains_it)
{
    add("seq", "readwrite", MIB, 900)->cached = true;
    add("seq", "direct", MIB, 100);
    add("seq", "libaio", MIB, 70)->margin = 0.6;
    add("seq", "io_uring", MIB, 4);
    add("seq", "served by a stripe cache", MIB, 300)->seen = 0.5;
    tell_disagreements(&run);
    assert_int_equal(json_array_size(result_part(&run.result, "warnings")), 1);
    assert_true(says("warnings", "direct is 25 times as fast as io_uring"));
    assert_true(says("views", "libaio seems 30% slower than direct, but that is within the noise"));
    assert_true(says("views", "readwrite goes through the page cache"));
}

TEST(threads_on_busy_processors_are_no_slowdown_in_the_driver)
{
    struct transfer_row *direct = add("seek", "direct", 4 * KIB, 10);
    add("seek", "raw", 4 * KIB, 79);
    direct->threads_for_depth = true;
    direct->processor_share = 0.99;
    tell_disagreements(&run);
    assert_false(says("warnings", "slow-backend"));
    assert_true(says("views", "direct reaches its depth with threads"));
    direct->processor_share = 0.1;
    tell_disagreements(&run);
    assert_true(says("warnings", "raw is 7.9 times as fast as direct"));
}

#define WITH_RUN(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_RUN(the_headline_is_not_below_a_row_of_the_sweep),
        WITH_RUN(two_rates_for_one_work_are_both_told),
        WITH_RUN(no_backend_is_blamed_for_a_target_that_slowed_meanwhile),
        WITH_RUN(a_backend_is_blamed_between_two_rates_that_agree),
        WITH_RUN(a_sweep_quotes_no_rate_that_it_did_not_reach),
        WITH_RUN(threads_on_busy_processors_are_no_slowdown_in_the_driver),
        WITH_RUN(a_slow_backend_is_named_unless_noise_or_the_cache_explains_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
