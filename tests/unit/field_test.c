/* One list of fields gives both the finding and its view. */
#include "core/result/field.h"
#include "tests/unit/unit.h"

static void assert_json(const json_t *actual, const char *expected)
{
    json_t *wanted = json_loads(expected, 0, NULL);
    assert_true(json_equal(actual, wanted));
    json_decref(wanted);
}

static const json_t *part_of_view(const struct result *result, const char *key)
{
    return json_object_get(json_array_get(result_part(result, "views"), 0), key);
}

TEST(a_row_is_saved_by_key_and_shown_by_title)
{
    struct result result;
    result_init(&result, "test", 0, NULL);
    struct table table = table_open(&result, "disks", "Disks");
    assert_int_equal(json_array_size(result_part(&result, "views")), 0);
    for (uint64_t i = 0; i < 2; i++)
        TABLE_ROW(&table, field_nonzero("slot", NULL, UNIT_COUNT, i), field_text(NULL, "", "x"),
                  field_bar(field_number("iops", "IOPS", UNIT_PER_S, i ? NAN : 1.5)));
    assert_json(result_part(&result, "findings"),
                "{\"disks\": [{\"slot\": null, \"iops\": 1.5}, {\"slot\": 1, \"iops\": null}]}");
    assert_json(part_of_view(&result, "rows"), "[[\"x\", 1.5], [\"x\", null]]");
    assert_json(part_of_view(&result, "columns"),
                "[{\"title\": \"\", \"unit\": \"text\", \"bar\": false},"
                " {\"title\": \"IOPS\", \"unit\": \"per_s\", \"bar\": true}]");
    result_free(&result);
}

TEST(what_is_unknown_is_saved_but_not_shown)
{
    struct result result;
    result_init(&result, "test", 0, NULL);
    FIELDS_SHOW(&result, result_part(&result, "findings"), "Cache",
                field_text("model", "model", ""), field_count("size", "size", UNIT_BYTES, 512),
                field_flag("on", "on", true));
    assert_json(result_part(&result, "findings"), "{\"model\": null, \"size\": 512, \"on\": true}");
    assert_json(part_of_view(&result, "rows"),
                "[[\"size\", {\"value\": 512, \"unit\": \"bytes\"}], [\"on\", true]]");
    result_free(&result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_is_saved_by_key_and_shown_by_title),
        cmocka_unit_test(what_is_unknown_is_saved_but_not_shown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
