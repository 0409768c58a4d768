/* Telling workloads apart, and the conditions that are judged on their results. */
#include <string.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/result/condition.h"
#include "core/result/workload_id.h"

#include "tests/unit/unit.h"

static const struct record_mix mix = {2, {4096, 65536}, {70, 30}};
static const struct cpu_list cpus = {4, {0, 1, 2, 8}};

#define OPTIONS 12

/* A mixed load, on which every option has an effect, with one bit for each. */
static json_t *saved_with(uint64_t bits)
{
    const struct workload workload = {
        .load = LOAD_MIXED,
        .random = bits & 1,
        .sync = bits >> 1 & 1 ? SYNC_EACH : SYNC_END,
        .read_ppm = bits >> 2 & 1 ? 700000 : 500000,
        .zeros = bits >> 3 & 1,
        .compress_ppm = bits >> 4 & 1 ? 500000 : 0,
        .mix = bits >> 5 & 1 ? &mix : NULL,
        .skew.zipf = bits >> 6 & 1 ? 1.2 : 0,
        .cpus = bits >> 7 & 1 ? &cpus : NULL,
        .pacing.requests_per_s = bits >> 8 & 1 ? 100 : 200,
    };
    const struct job_choices choices = {
        .buffered = bits >> 9 & 1, .poll = bits >> 10 & 1, .length = bits >> 11 & 1};
    return workload_to_json(&workload, &choices, true);
}

TEST(as_many_differences_are_listed_as_options_differ)
{
    struct random random = {1};
    for (int i = 0; i < 500; i++) {
        const uint64_t first = random_below(&random, 1U << OPTIONS);
        const uint64_t second = i % 5 ? random_below(&random, 1U << OPTIONS) : first;
        const struct workload_id a = {.options = saved_with(first)};
        const struct workload_id b = {.options = saved_with(second)};
        json_t *listed = json_object();
        assert_int_equal(workloads_differ(&a, &b, listed), first == second ? 0 : TRAIT_OPTIONS);
        assert_int_equal(json_object_size(listed), __builtin_popcountll(first ^ second));
        json_decref(listed);
        json_decref(a.options);
        json_decref(b.options);
    }
}

TEST(what_a_partial_workload_lacks_is_no_difference)
{
    const struct workload_id whole = {.options = saved_with(1U << 7)};
    const struct workload_id partial = {.options = json_pack("{sb}", "partial", true)};
    assert_string_equal(json_get_text(whole.options, "cpus"), "0-2,8");
    assert_int_equal(workloads_differ(&whole, &partial, NULL), 0);
    json_put(partial.options, "sync", json_text("each"));
    assert_int_equal(workloads_differ(&partial, &whole, NULL), TRAIT_OPTIONS);
    json_decref(whole.options);
    json_decref(partial.options);
}

/* Two runs whose finding x is as given; the result's own findings are the second's. */
static enum status status_after(const char *condition, const char *runs)
{
    struct result result;
    result_init(&result, "test", 0, NULL);
    const json_t *each = json_put(result.document, "runs", json_loads(runs, 0, NULL));
    json_object_set(result.document, "findings",
                    json_object_get(json_array_get(each, 1), "findings"));
    conditions_apply(&(struct text_list){1, {condition}}, "x", &result);
    const enum status status = result.status;
    result_free(&result);
    return status;
}

#define RUNS(first, second)                                                                        \
    "[{\"findings\": {\"x\": " #first "}}, {\"findings\": {\"x\": " #second "}}]"

TEST(every_run_must_have_the_finding_and_pass)
{
    assert_int_equal(status_after("x<5", RUNS(6, 7)), STATUS_OK);
    assert_int_equal(status_after("x<5", RUNS(4, 7)), STATUS_FAILED);
    assert_int_equal(status_after("x<5", RUNS(null, 7)), STATUS_FAILED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(as_many_differences_are_listed_as_options_differ),
        cmocka_unit_test(what_a_partial_workload_lacks_is_no_difference),
        cmocka_unit_test(every_run_must_have_the_finding_and_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
