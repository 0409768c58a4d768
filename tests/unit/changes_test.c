/* What is made of two descriptions of a stack. */
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "drivers/graph/changes.h"
#include "tests/unit/tree.h"

#include "tests/unit/unit.h"

#define ENTRY(depth, kind, name, facts)                                                            \
    "{'depth':" #depth ",'kind':'" kind "','name':'" name "','size_bytes':1" facts "}"
#define MD(facts) ENTRY(0, "md", "md0", facts) ","
#define DISK(name, facts) ENTRY(1, "disk", name, facts)
#define PART(state) ",'member_state':'" state "'"

static struct graph *graph_of(const char *entries)
{
    char text[2000];
    text_format(text, sizeof text, "[%s]", entries);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *stack = json_loads(text, 0, NULL);
    assert_non_null(stack);
    struct graph *graph = graph_load(stack);
    json_decref(stack);
    return graph;
}

/* `expected` has each message and a semicolon, after a ! if it is a loss. */
static void assert_changes(const char *before, const char *after, const char *expected)
{
    struct graph *was = graph_of(before), *is = graph_of(after);
    const struct changes changes = graph_changes(was, is);
    struct text said = {0};
    for (size_t i = 0; i < changes.count; i++)
        text_add(&said, "%s%s;", changes.at[i].kind <= CHANGE_FEWER ? "!" : "",
                 changes.at[i].message);
    assert_string_equal(text_string(&said), expected);
    text_free(&said);
    free(changes.at);
    graph_free(was);
    graph_free(is);
}

TEST(an_array_that_was_degraded_before_has_not_changed)
{
    const char *stack = MD(",'degraded':1") DISK("sda", PART("failed") ",'corrected_reads':7");
    assert_changes(stack, stack, "");
}

TEST(a_member_is_lost_however_it_goes)
{
    const char *before = MD("") DISK("sda", PART("active"));
    assert_changes(before, MD("") DISK("sda", PART("failed")), "!sda, a member of md0, failed;");
    assert_changes(before, MD("") DISK("sda", PART("active") ",'state':'offline'"),
                   "!sda, a member of md0, went offline;");
    assert_changes(before, MD("") DISK("sdb", PART("rebuilding")),
                   "!sda, a member of md0, was removed;sdb joined md0;");
}

TEST(a_spare_or_an_emptied_volume_member_merely_leaves)
{
    assert_changes(MD("") DISK("sda", PART("spare")), ENTRY(0, "md", "md0", ""),
                   "sda, a member of md0, left it;");
    const char *volume = ENTRY(0, "dm", "dm-0", "") "," DISK("sda", "");
    assert_changes(volume, ENTRY(0, "dm", "dm-0", ""), "!sda, a member of dm-0, was removed;");
    tree_put("sys/class/block/sda", "size=1");
    assert_changes(volume, ENTRY(0, "dm", "dm-0", ""), "sda, a member of dm-0, left it;");
}

TEST(a_slower_link_and_errors_are_changes_but_no_loss)
{
    assert_changes(DISK("sda", ",'link_gbps':6"), DISK("sda", ",'link_gbps':1.5"),
                   "sda: its link speed in Gb/s went from 6 to 1.5;");
    assert_changes(MD("") DISK("sda", PART("active") ",'corrected_reads':1"),
                   MD("") DISK("sda", PART("active") ",'corrected_reads':3"),
                   "sda: the kernel counted 2 unreadable sectors, which the array made up for;");
    assert_changes(DISK("sda", ",'link_gbps':6"), DISK("sda", ""), ""); /* the link sleeps */
}

TEST(an_nvme_path_is_lost_by_count)
{
    assert_changes(DISK("nvme0n1", ",'live_paths':2"), DISK("nvme0n1", ",'live_paths':1"),
                   "!nvme0n1: its number of live paths went from 2 to 1;");
}

int main(void)
{
#define CASE(name) cmocka_unit_test_setup_teardown(name, tree_make, tree_remove)
    const struct CMUnitTest tests[] = {
        CASE(an_array_that_was_degraded_before_has_not_changed),
        CASE(a_member_is_lost_however_it_goes),
        CASE(a_spare_or_an_emptied_volume_member_merely_leaves),
        CASE(a_slower_link_and_errors_are_changes_but_no_loss),
        CASE(an_nvme_path_is_lost_by_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
