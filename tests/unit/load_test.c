#include <string.h>

#include "core/base/random.h"
#include "core/result/load.h"
#include "core/result/view.h"
#include "tests/unit/unit.h"

#define LEAST "\"format\": 1, \"probe\": \"seek\", \"status\": \"ok\", \"targets\": []"

static const char *const detail[] = {"timeline", "views", NULL};

static bool parse(const char *bytes, size_t length, const char *const *unwanted,
                  struct result *result, struct error *error)
{
    struct text content = {0};
    text_add_bytes(&content, bytes, length);
    const bool ok = result_parse(&content, "x.json", unwanted, result, error);
    text_free(&content);
    return ok;
}

static void assert_refused(const char *bytes, size_t length, const char *cause)
{
    for (int skim = 0; skim < 2; skim++) {
        struct result result;
        struct error error;
        assert_false(parse(bytes, length, skim ? detail : NULL, &result, &error));
        assert_null(result.document);
        assert_int_equal(error.status, STATUS_INVALID);
        if (!strstr(error.message, "x.json") || !strstr(error.message, cause))
            fail_msg("at length %zu, \"%s\" does not say \"%s\"", length, error.message, cause);
    }
}

static void make_result(struct result *result, const char *label)
{
    static struct measurement measurement = {
        .name = "seek", .ios = 9, .elapsed_ns = 7000, .timeline_count = 1, .timeline = {{7, 9, 0}}};
    result_init(result, "seek", 0, NULL);
    json_put(result_add_measurement(result, &measurement), "label", json_text(label));
    view_note(result, "%s", label);
    result_conclude(result, "%s", label);
}

TEST(what_is_saved_comes_back_equal)
{
    struct result saved, loaded;
    struct text text = {0};
    struct error error = {.status = STATUS_REFUSED, .code = "in-use"};
    make_result(&saved, "caf\xc3\xa9");
    result_add_error(&saved, &error);
    result_finish(&saved);
    result_serialize(&saved, &text);
    assert_true(parse(text.bytes, text.length, NULL, &loaded, &error));
    assert_true(json_equal(saved.document, loaded.document));
    assert_int_equal(loaded.status, STATUS_REFUSED);
    result_free(&saved);
    result_free(&loaded);
    text_free(&text);
}

TEST(a_result_cut_anywhere_is_called_truncated)
{
    struct result saved;
    struct text text = {0};
    make_result(&saved, "caf\xc3\xa9 \"\\\x01");
    result_serialize(&saved, &text);
    for (size_t length = 1; length < text.length - 1; length++)
        assert_refused(text.bytes, length, "truncated");
    result_free(&saved);
    text_free(&text);
}

TEST(each_refusal_names_its_cause)
{
    static const char *const cases[][2] = {
        {" \r\n", "empty"},
        {"seek 4 KiB 150/s\n", "not JSON"},
        {"[1, 2]", "not a strata result"},
        {"{\"fio version\": \"fio-3.33\"}", "not a strata result"},
        {"{\"format\": 7, \"codec\": \"x\"}", "not a strata result"},
        {"{\"format\": 2, \"strata\": \"9.0\"}", "newer strata"},
        {"{\"ios\": 1}\n{\"ios\": 2}\n", "one document"},
        {"{" LEAST "}", "\"measurements\" must be an array"},
        {"{" LEAST ", \"measurements\": [3]}", "element 0 of \"measurements\""},
        {"{" LEAST ", \"measurements\": [], \"host\": []}", "\"host\" must be an object"},
        {"{" LEAST ", \"format\": 1, \"measurements\": []}", "duplicate"},
        {"{\"views\": [\n\n],\n oops, \"format\": 1}", "line 4"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(cases[i][0], strlen(cases[i][0]), cases[i][1]);
}

TEST(optional_members_are_supplied_and_huge_numbers_pass)
{
    const char *bytes = "{" LEAST ", \"measurements\": [], \"big\": 20000000000000000000}";
    struct result result;
    struct error error;
    assert_true(parse(bytes, strlen(bytes), NULL, &result, &error));
    assert_true(json_is_array(result_part(&result, "views")));
    assert_true(json_is_object(result_part(&result, "findings")));
    assert_near(json_get_number(result.document, "big"), 2e19, 0);
    result_free(&result);
}

TEST(skimming_drops_only_what_is_unwanted_whatever_the_strings_hold)
{
    static const char *const pieces[] = {"\"", "\\", "[", "]", "{", "}", ":", " ", "\"views\": ["};
    struct random random = {1};
    for (int i = 0; i < 500; i++) {
        struct text label = {0}, text = {0};
        for (uint64_t n = random_below(&random, 8); n > 0; n--)
            text_add(&label, "%s", pieces[random_below(&random, COUNT_OF(pieces))]);
        struct result saved, loaded;
        struct error error;
        make_result(&saved, text_string(&label));
        result_serialize(&saved, &text);
        assert_true(parse(text.bytes, text.length, detail, &loaded, &error));
        json_array_clear(result_part(&saved, "views"));
        json_put(json_array_get(result_part(&saved, "measurements"), 0), "timeline", json_null());
        assert_true(json_equal(saved.document, loaded.document));
        result_free(&saved);
        result_free(&loaded);
        text_free(&label);
        text_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_saved_comes_back_equal),
        cmocka_unit_test(a_result_cut_anywhere_is_called_truncated),
        cmocka_unit_test(each_refusal_names_its_cause),
        cmocka_unit_test(optional_members_are_supplied_and_huge_numbers_pass),
        cmocka_unit_test(skimming_drops_only_what_is_unwanted_whatever_the_strings_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
