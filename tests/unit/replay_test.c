/* Reading traces: order, bounded look-ahead, and files laid end to end. */
#include <inttypes.h>
#include <string.h>

#include "core/base/random.h"
#include "core/base/text.h"
#include "core/engine/channel.h"
#include "probes/shared/trace/trace.h"
#include "tests/unit/tree.h"

#include "tests/unit/unit.h"

static struct trace trace;
static struct error error;

static struct trace_reader *open_text(struct text *text)
{
    tree_put_bytes("traces", "one", text->bytes, text->length);
    text_free(text);
    trace_free(&trace);
    return trace_survey(&trace, tree_path("traces", "one"), &error) ? trace_open(&trace, &error)
                                                                    : NULL;
}

/* As a log is written: in order of completion. Each request's offset is its place in time. */
TEST(any_shuffle_within_the_window_comes_out_in_order)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        enum { COUNT = 2000 };
        struct random random = {seed};
        uint64_t order[COUNT];
        struct text text = {0};
        for (uint64_t i = 0; i < COUNT; i++) {
            const uint64_t other = i - random_next(&random) % (1 + i % (seed * seed * 5));
            order[i] = i;
            order[i] = order[other];
            order[other] = i;
        }
        text_add(&text, "start_ns,op,offset,length\n");
        for (size_t i = 0; i < COUNT; i++)
            text_add(&text, "%" PRIu64 ",read,%" PRIu64 ",512\n", 7 + 1000 * order[i],
                     512 * order[i]);
        struct trace_reader *reader = open_text(&text);
        struct trace_entry entry;
        uint64_t seen = 0;
        while (trace_next(reader, &entry, &error))
            assert_int_equal(entry.offset, 512 * seen++);
        assert_int_equal(seen, COUNT);
        assert_int_equal(trace_out_of_order(reader), 0);
        trace_close(reader);
    }
}

TEST(a_request_beyond_the_window_is_played_late_and_counted)
{
    struct text text = {0};
    text_add(&text, "start_ns,op,offset,length\n");
    for (int i = 1; i <= 140000; i++)
        text_add(&text, "%d,read,0,512\n", i % 140000);
    struct trace_reader *reader = open_text(&text);
    struct trace_entry entry;
    uint64_t seen = 0;
    while (trace_next(reader, &entry, &error))
        seen++;
    assert_int_equal(seen, 140000);
    assert_int_equal(trace_out_of_order(reader), 1);
    trace_close(reader);
}

TEST(files_do_not_overlap_and_equal_times_keep_their_order)
{
    struct text text = {0};
    text_add(&text, "fio version 2 iolog\na write 4096 512\nb read 0 512\nb sync\na trim 0 512\n");
    struct trace_reader *reader = open_text(&text);
    const struct trace_entry expected[] = {{.op = OP_WRITE, .offset = 4096},
                                           {.op = OP_READ, .offset = 1 << 20},
                                           {.op = OP_FLUSH},
                                           {.op = OP_DISCARD}};
    for (size_t i = 0; i < 4; i++) {
        struct trace_entry entry;
        assert_true(trace_next(reader, &entry, &error));
        assert_int_equal(entry.op, expected[i].op);
        assert_int_equal(entry.offset, expected[i].offset);
    }
    trace_close(reader);
}

TEST(a_volume_has_only_queue_events_and_a_flush_may_ride_on_a_write)
{
    struct text text = {0};
    text_add(&text, "253,0 0 1 0.5 9 Q FWFS 8 + 8 [jbd2]\n253,0 0 2 0.6 0 C WFS 8 + 8 [0]\n");
    struct trace_reader *reader = open_text(&text);
    struct trace_entry flush = {0}, write = {0};
    assert_true(trace_next(reader, &flush, &error) && trace_next(reader, &write, &error));
    assert_int_equal(flush.op, OP_FLUSH);
    assert_true(write.op == OP_WRITE && write.fua && write.offset == 4096 &&
                write.start_ns == 500000000);
    trace_close(reader);
}

TEST(the_depth_is_that_while_busy_and_a_spreadsheet_may_have_saved_it)
{
    struct text text = {0};
    text_add(&text, "\xEF\xBB\xBF\"Op\";\"Start ns\";Offset;Length;Latency_ns\r\n;;;;\r\n");
    for (int i = 0; i < 40; i++)
        text_add(&text, "\"READ\";%d;0;512;1000000\r\n\r\n", i / 4 * 50000000);
    trace_close(open_text(&text));
    assert_int_equal(trace.ops[OP_READ].count, 40);
    assert_near(trace.depth, 4, 0.01);
}

TEST(numbers_that_would_wrap_and_broken_cells_are_refused)
{
    static const char *const traces[] = {
        "op,offset,length\nwrite,18446744073709551616,512\n",
        "op,offset,length\nwrite,0,4294967808\n",
        "op,offset,length\nwrite,-512,512\n",
        "op,offset,length\nread,0,512\n# a\rwrite,0,512\n",
        "start_ns,op,offset,length\n0,read,0,512\n#N/A,write,0,512\n",
        "8,0 0 1 0.1 1 D W 36028797018963968 + 8 [x]\n",
        "fio version 3 iolog\n9999999999999999999 a write 0 512\n"};
    for (size_t i = 0; i < sizeof traces / sizeof *traces; i++) {
        struct text text = {0};
        text_add(&text, "%s", traces[i]);
        assert_null(open_text(&text));
        assert_string_equal(error.code, "trace");
    }
}

/* The requests in order, as in "write@2 flush@3", with their times in milliseconds. */
static const char *played(const char *content)
{
    static struct text list;
    struct text text = {0};
    struct trace_entry entry;
    text_free(&list);
    text_add(&text, "%s", content);
    struct trace_reader *reader = open_text(&text);
    if (!reader)
        return error.message;
    while (trace_next(reader, &entry, &error))
        text_add(&list, "%s%s@%" PRIu64, list.length ? " " : "",
                 operation_name((enum operation)entry.op), entry.start_ns / 1000000);
    trace_close(reader);
    return text_string(&list);
}

TEST(an_appended_trace_follows_the_one_before)
{
    static const char *const traces[] = {
        "fio version 3 iolog\n1000 a read 0 512\n5000 a read 0 512\n"
        "fio version 3 iolog\n1000 a write 0 512\n3000 a write 0 512\n",
        "fio version 3 iolog\n1000 a read 0 512\n5000 a read 0 512\n"
        "fio version 2 iolog\na write 0 512\na wait 2000 0\na write 0 512\n",
        "start_ns,op,offset,length\n1000000,read,0,512\n5000000,read,0,512\n"
        "op;start_ns;offset;length\nwrite;0;0;512\nwrite;2000000;0;512\n",
        "8,0 0 1 0.001 1 D R 0 + 1 [a]\n8,0 0 2 0.005 1 D R 0 + 1 [a]\nCPU0 (sda):\n Reads: 2\n"
        "8,0 0 1 0.001 1 D W 0 + 1 [a]\n8,0 0 2 0.003 1 D W 0 + 1 [a]\n"};
    for (size_t i = 0; i < sizeof traces / sizeof *traces; i++) {
        assert_string_equal(played(traces[i]), "read@1 read@5 write@5 write@7");
        assert_int_equal(trace.appended, 1);
    }
}

TEST(each_flush_is_played_once_whether_or_not_it_was_issued)
{
    assert_string_equal(played("8,0 0 1 0.001 1 Q FWS [a]\n8,0 0 2 0.001 2 Q FWS [b]\n"
                               "8,0 0 3 0.002 1 D FN [k]\n8,0 0 4 0.004 0 C FN 0 [0]\n"
                               "8,0 0 5 0.004 1 Q FWS [c]\n8,0 0 6 0.004 0 C WS 0 [0]\n"
                               "8,0 0 7 0.004 0 C WS 0 [0]\n8,0 0 8 0.010 0 C WS 0 [0]\n"
                               "8,0 0 9 0.011 1 Q FWS 8 + 8 [a]\n8,0 0 10 0.012 1 D WS 8 + 8 [a]\n"
                               "8,0 0 11 0.013 0 C WS 8 + 8 [0]\n8,0 0 12 0.014 1 Q FWS [a]\n"),
                        "flush@2 flush@4 flush@12 write@12");
    assert_int_equal(trace.left_out, 1); /* the last, which neither was issued nor ended */
    assert_int_equal(trace.ops[OP_FLUSH].latency_us, 2000 + 6000);
    assert_int_equal(trace.ops[OP_WRITE].latency_us, 1000);
}

TEST(what_cannot_be_played_is_counted_and_a_huge_write_is_of_zeroes)
{
    assert_string_equal(played("8,0 0 1 0.001 1 D R 36 (12 00 ..) [smartd]\n"
                               "8,0 0 2 0.002 1 D N 8 + 8 [a]\n253,0 0 1 0.002 1 Q W 0 + 8 [a]\n"
                               "8,0 0 3 0.003 1 D WS 0 + 4194304 [mkfs]\n"),
                        "zero@3");
    assert_int_equal(trace.left_out, 3);
    assert_string_equal(played("op,offset,length\nping,0,0\nread,0,0\nread,0,512\n"), "read@0");
    assert_int_equal(trace.left_out, 2);
}

/* Cut anywhere, or joined to the next, a line is refused by its number. */
TEST(a_damaged_line_never_vanishes)
{
    static const char *const samples[][3] = {
        {"8,0 0 1 0.1 1 D R 0 + 8 [a]\n", "8,0 0 2 0.2 1 D WS 2048 + 128 [a]", "[a]"},
        {"start_ns,op,offset,length,latency_ns\n", "7,write,2048,4096,9", ",9"}};
    for (size_t i = 0; i < sizeof samples / sizeof *samples; i++) {
        const char *line = samples[i][1];
        const int whole = (int)(strstr(line, samples[i][2]) - line);
        char content[256];
        for (int length = 1; length <= whole; length++) {
            text_format(content, sizeof content, "%s%.*s\n%s\n", samples[i][0], length, line, line);
            assert_non_null(strstr(played(content), "line 2: "));
        }
        text_format(content, sizeof content, "%s%s%s\n", samples[i][0], line, line);
        assert_non_null(strstr(played(content), "line 2: "));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_shuffle_within_the_window_comes_out_in_order),
        cmocka_unit_test(a_request_beyond_the_window_is_played_late_and_counted),
        cmocka_unit_test(files_do_not_overlap_and_equal_times_keep_their_order),
        cmocka_unit_test(a_volume_has_only_queue_events_and_a_flush_may_ride_on_a_write),
        cmocka_unit_test(the_depth_is_that_while_busy_and_a_spreadsheet_may_have_saved_it),
        cmocka_unit_test(an_appended_trace_follows_the_one_before),
        cmocka_unit_test(each_flush_is_played_once_whether_or_not_it_was_issued),
        cmocka_unit_test(what_cannot_be_played_is_counted_and_a_huge_write_is_of_zeroes),
        cmocka_unit_test(a_damaged_line_never_vanishes),
        cmocka_unit_test(numbers_that_would_wrap_and_broken_cells_are_refused),
    };
    return cmocka_run_group_tests(tests, tree_make, tree_remove);
}
