/* No all-clear while anything is open; and who is blamed, in new results and in released ones. */
#include <string.h>

#include "core/base/dialect.h"
#include "core/base/random.h"
#include "core/result/events.h"
#include "core/result/failure.h"
#include "core/result/load.h"
#include "core/result/verdict.h"
#include "tests/unit/unit.h"

static struct result judging(enum judging how, size_t targets)
{
    struct result result;
    result_init(&result, "test", 0, NULL);
    result.judging = how;
    for (size_t i = 0; i < targets; i++) {
        json_push(result_part(&result, "targets"),
                  json_pack("{so}", "path", json_textf("%c", (int)('a' + i))));
        if (how != JUDGING_NONE)
            check_declare(&result, "data", i);
    }
    return result;
}

static const char *last_sentence(const struct result *result)
{
    const json_t *summary = result_part(result, "summary");
    return json_as_text(json_array_get(summary, json_array_size(summary) - 1));
}

static void ends(struct result *result, int exit_code, const char *verdict, const char *sentence)
{
    assert_int_equal(result_finish(result), exit_code);
    assert_int_equal(result_finish(result), exit_code);
    assert_string_equal(json_get_text(result->document, "verdict"), verdict);
    assert_string_equal(last_sentence(result), sentence);
    assert_true((exit_code == 0) == (json_array_size(result_part(result, "errors")) == 0));
    result_free(result);
}

static void add_event(struct result *result, size_t target, enum event_kind kind)
{
    result_add_event(result, &(struct event){.kind = kind, .target = target, .message = "so"});
}

TEST(a_pass_says_what_it_covers)
{
    struct result result = judging(JUDGING_STRICT, 1);
    check_pass(&result, "data", 0, "1 MiB read back");
    check_skip(&result, "peers", 0, "it has none");
    ends(&result, 0, "pass", "PASS: 1 MiB read back.");

    result = judging(JUDGING_STRICT, 2);
    check_pass(&result, "data", 0, "1 MiB read back");
    check_pass(&result, "data", 1, "2 MiB read back");
    check_pass(&result, "peers", 1, "in step");
    ends(&result, 0, "pass", "PASS: all 2 passed the checks of data.");

    result = judging(JUDGING_STRICT, 2);
    for (size_t i = 0; i < 2; i++) {
        check_pass(&result, "data", i, "1 MiB read back");
        check_skip(&result, "rest", i, "it is outside the range");
    }
    ends(&result, 0, "pass",
         "PASS: all 2 passed the checks of data; not checked on some or all: rest.");
}

TEST(a_test_that_showed_nothing_does_not_exit_0)
{
    struct result result = judging(JUDGING_STRICT, 1);
    check_pass(&result, "events", NO_TARGET, "no stall");
    check_skip(&result, "data", 0, "nothing was cut");
    ends(&result, 4, "inconclusive", "INCONCLUSIVE: data not checked (nothing was cut).");

    result = judging(JUDGING_STRICT, 0);
    check_pass(&result, "events", NO_TARGET, "no stall");
    ends(&result, 4, "inconclusive", "INCONCLUSIVE: nothing was checked.");
}

TEST(an_event_makes_only_its_own_target_suspect)
{
    struct result result = judging(JUDGING_STRICT, 3);
    json_t *each = result_find(&result, "each", json_pack("[{si} {si}]", "target", 0, "target", 1));
    verdict_also_in(&result, each);
    for (size_t i = 0; i < 3; i++)
        check_pass(&result, "data", i, "intact");
    add_event(&result, 1, EVENT_TIMEOUT);
    result_finish(&result);
    assert_string_equal(json_get_text(json_array_get(each, 0), "verdict"), "pass");
    assert_string_equal(json_get_text(json_array_get(each, 1), "verdict"), "suspect");
    ends(&result, 1, "suspect", "SUSPECT: 1 of 3 suspect: b (1 timeout). 2 passed.");
}

TEST(an_advisory_verdict_leaves_the_exit_code)
{
    struct result result = judging(JUDGING_ADVISORY, 1);
    check_fail(&result, "data", 0, "wrong parity");
    check_pass(&result, "data", 0, "fine the second time");
    ends(&result, 0, "fail", "FAIL: wrong parity.");
}

TEST(one_run_that_passed_does_not_speak_for_one_that_did_not_get_so_far)
{
    for (int passed_first = 0; passed_first < 2; passed_first++) {
        struct result whole = judging(JUDGING_NONE, 1);
        for (int turn = 0; turn < 2; turn++) {
            struct result part = judging(JUDGING_STRICT, 1);
            if (turn != passed_first)
                check_pass(&part, "data", 0, "intact");
            checks_fold(&whole, &part, "verify ");
            result_free(&part);
        }
        assert_int_equal(verdict_of(&whole, 0, NULL), VERDICT_INCONCLUSIVE);
        result_free(&whole);
    }
}

TEST(a_measuring_command_has_no_verdict_but_tells_of_events)
{
    struct result result = judging(JUDGING_NONE, 1);
    add_event(&result, 0, EVENT_RETRY);
    assert_false(headline_contradicted(&result, 0, "ceiling"));
    ends(&result, 0, "",
         "Meanwhile a had 1 failed or retried command. These are not the figures of healthy "
         "storage.");

    result = judging(JUDGING_NONE, 2);
    add_event(&result, 1, EVENT_RESET);
    assert_false(headline_contradicted(&result, 0, "ceiling"));
    assert_true(headline_contradicted(&result, 1, "ceiling"));
    ends(&result, 0, "", "No ceiling is given for b: the storage did not keep answering.");
}

/* Returns whether what it added must prevent a pass. */
static bool add_at_random(struct result *result, size_t target, uint64_t choice)
{
    struct error error;
    error_set(&error, choice == 5 ? STATUS_UNAVAILABLE : STATUS_FAILED, "io", "bad");
    if (target != NO_TARGET)
        error_blame(&error, target);
    if (choice < 4)
        check_settle(result, (enum check_outcome)choice, "other", target, "so");
    else if (choice < 6)
        result_add_error(result, &error);
    else if (choice == 6)
        add_event(result, target == NO_TARGET ? 0 : target, EVENT_SENSE);
    else
        result_warn_about(result, target, "noisy", "so");
    return choice >= CHECK_SUSPECT && choice <= 6;
}

TEST(it_passes_exactly_when_nothing_is_open_and_so_does_its_saved_form)
{
    size_t passes = 0;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        const size_t targets = 1 + derive_key(seed, 0) % 3;
        struct result result = judging(JUDGING_STRICT, targets), loaded;
        bool open = false;
        for (size_t i = 0; i < targets; i++) {
            if (derive_key(seed, 10 + i) % 8 == 0)
                open = true;
            else
                check_pass(&result, "data", i, "intact");
        }
        for (uint64_t i = 0; i < derive_key(seed, 1) % 4; i++) {
            const size_t place = derive_key(seed, 20 + i) % (targets + 1);
            open |= add_at_random(&result, place < targets ? place : NO_TARGET,
                                  derive_key(seed, 30 + i) % 8);
        }
        const enum verdict verdict = verdict_of(&result, NO_TARGET, NULL);
        assert_true((result_finish(&result) != 0) == open);
        assert_true((verdict != VERDICT_PASS) == open);
        assert_true(text_starts_with(last_sentence(&result), "PASS") == !open);
        struct text saved = {0};
        struct error error;
        result_serialize(&result, &saved);
        assert_true(result_parse(&saved, "saved", NULL, &loaded, &error));
        assert_int_equal(verdict_of(&loaded, NO_TARGET, NULL), verdict);
        passes += !open;
        text_free(&saved);
        result_free(&loaded);
        result_free(&result);
    }
    assert_in_range(passes, 400, 1600);
}

TEST(an_error_counts_against_its_target_whatever_it_says)
{
    struct result result = judging(JUDGING_NONE, 2);
    struct error error;
    error_set(&error, STATUS_FAILED, "io", "a: a read failed");
    error_blame(&error, 1);
    result_add_error(&result, &error);
    assert_null(target_failure(&result, 0));
    assert_non_null(target_failure(&result, 1));
    result_free(&result);
}

TEST(a_released_error_finds_its_target)
{
    static const struct {
        const char *code, *message;
        bool a_failed, b_failed;
    } cases[] = {
        {"io", "b: a read of 4 KiB at offset 0 failed", false, true},
        {"degraded", "during the run on b: sdc failed", false, true},
        {"hang", "the call has had no answer", true, true},
        {"slower", "b is 9% slower", false, false},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct text saved = {0};
        struct result loaded;
        struct error error;
        text_add(&saved,
                 "{\"format\": 1, \"probe\": \"seq\", \"status\": \"failed\", \"measurements\": [],"
                 "\"targets\": [{\"path\": \"a\"}, {\"path\": \"b\"}],"
                 "\"errors\": [{\"code\": \"%s\", \"message\": \"%s\"}]}",
                 cases[i].code, cases[i].message);
        assert_true(result_parse(&saved, "saved", NULL, &loaded, &error));
        assert_true((target_failure(&loaded, 0) != NULL) == cases[i].a_failed);
        assert_true((target_failure(&loaded, 1) != NULL) == cases[i].b_failed);
        text_free(&saved);
        result_free(&loaded);
    }
}

TEST(a_dialect_spells_advice_and_leaves_the_rest)
{
    static const struct spelling other[] = {{"time", "runtime"}, {NULL, NULL}};
    struct error error;
    dialect_choose(other);
    error_set(&error, STATUS_FAILED, "io", "%s is slow", "db--time{time}");
    error_advise(&error, ": raise {time} or {timeout}");
    error_prefix(&error, "job %s: ", "x");
    dialect_choose(NULL);
    assert_string_equal(error.message, "job x: db--time{time} is slow: raise runtime or --timeout");
    assert_int_equal(error_cause_length(&error), strlen("job x: db--time{time} is slow"));
}

static void note_release(void *order)
{
    text_add(order, "x");
}

/* Last, as nothing thaws them. */
TEST(an_arena_lets_go_until_there_is_a_hang)
{
    struct text order = {0};
    struct arena arena = {0};
    arena_defer(&arena, note_release, &order);
    assert_string_equal(arena_format(&arena, "%d", 7), "7");
    arena_free(&arena);
    arena_defer(&arena, note_release, &order);
    arenas_freeze();
    arena_free(&arena);
    assert_string_equal(text_string(&order), "x");
    text_free(&order);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pass_says_what_it_covers),
        cmocka_unit_test(a_test_that_showed_nothing_does_not_exit_0),
        cmocka_unit_test(an_event_makes_only_its_own_target_suspect),
        cmocka_unit_test(an_advisory_verdict_leaves_the_exit_code),
        cmocka_unit_test(one_run_that_passed_does_not_speak_for_one_that_did_not_get_so_far),
        cmocka_unit_test(a_measuring_command_has_no_verdict_but_tells_of_events),
        cmocka_unit_test(it_passes_exactly_when_nothing_is_open_and_so_does_its_saved_form),
        cmocka_unit_test(an_error_counts_against_its_target_whatever_it_says),
        cmocka_unit_test(a_released_error_finds_its_target),
        cmocka_unit_test(a_dialect_spells_advice_and_leaves_the_rest),
        cmocka_unit_test(an_arena_lets_go_until_there_is_a_hang),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
