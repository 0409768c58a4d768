/* What differs between two descriptions of one stack. */
#include "drivers/stack.h"

#include <string.h>

#include "core/base/memory.h"
#include "drivers/stack/walk.h"

static const struct watched {
    const char *key, *label;
    const char *usual; /* what a missing key stands for; NULL if it only means "unknown" */
} settings[] = {
    {"state", "state", "running"},
    {"member_state", "part in the volume", NULL},
    {"sync_action", "background work", NULL},
    {"suspended", "being suspended", "no"},
    {"read_only", "being read-only", "no"},
    {"size_bytes", "size in bytes", NULL},
    {"write_cache", "write cache", NULL},
    {"scheduler", "scheduler", NULL},
    {"link_gbps", "link speed in Gb/s", NULL},
    {"link_gt_per_s", "link speed in GT/s", NULL},
    {"link_lanes", "number of lanes", NULL},
    {"degraded", "number of missing members", NULL},
    {"live_paths", "number of live paths", NULL},
};

static const struct counted {
    const char *key, *event, *remark;
} counts[] = {
    {"io_timeouts", "timeout", ""},
    {"io_errors", "failed command", " (a query of any program that the disk rejects counts too)"},
    {"corrected_reads", "unreadable sector", ", which the array made up for"},
    {"path_failures", "path failure", ""},
};

/* A device that has gone leaves an entry with no size, if any. */
static const json_t *entry_like(const json_t *stack, const json_t *wanted)
{
    for (size_t i = 0; wanted && i < json_array_size(stack); i++) {
        const json_t *entry = json_array_get(stack, i);
        if (strcmp(entry_name(entry), entry_name(wanted)) == 0 &&
            entry_count(entry, "depth") == entry_count(wanted, "depth") &&
            !json_object_get(entry, "size_bytes") == !json_object_get(wanted, "size_bytes"))
            return entry;
    }
    return NULL;
}

static bool is_a(const json_t *entry, const char *key, const char *value)
{
    return strcmp(json_get_text(entry, key), value) == 0;
}

/* The nearest entry above, but for partitions if `past_partitions`. NULL at the top. */
static const json_t *entry_above(const json_t *stack, size_t index, bool past_partitions)
{
    uint64_t depth = entry_count(json_array_get(stack, index), "depth");
    while (index-- > 0) {
        const json_t *entry = json_array_get(stack, index);
        if (entry_count(entry, "depth") >= depth)
            continue;
        if (!past_partitions || !is_a(entry, "kind", "partition"))
            return entry;
        depth = entry_count(entry, "depth");
    }
    return NULL;
}

/* A device may stand twice in a stack, as under two volumes of a thin pool. */
static void add_change(json_t *changes, const json_t *entry, bool lost, json_t *message)
{
    json_t *change =
        json_pack("{ss so sb}", "device", entry_name(entry), "message", message, "lost", lost);
    for (size_t i = 0; i < json_array_size(changes); i++) {
        if (json_equal(json_array_get(changes, i), change)) {
            json_decref(change);
            return;
        }
    }
    json_push(changes, change);
}

static struct shown spell(const json_t *value, const char *usual)
{
    struct shown shown;
    if (json_is_number(value))
        text_format(shown.text, sizeof shown.text, "%.15g", json_number_value(value));
    else
        text_format(shown.text, sizeof shown.text, "%s",
                    json_is_true(value) ? "yes"
                    : value             ? json_as_text(value)
                                        : usual);
    return shown;
}

static bool counts_a_loss(const char *key, const json_t *before, const json_t *after)
{
    const double was = json_get_number(before, key), is = json_get_number(after, key);
    return (strcmp(key, "degraded") == 0 && is > was) ||
           (strcmp(key, "live_paths") == 0 && is < was && was > 1);
}

static void compare_settings(json_t *changes, const json_t *before, const json_t *after)
{
    for (const struct watched *fact = settings; fact < settings + COUNT_OF(settings); fact++) {
        const json_t *was = json_object_get(before, fact->key);
        const json_t *is = json_object_get(after, fact->key);
        if (was == is || json_equal(was, is) || (!fact->usual && (!was || !is)))
            continue;
        add_change(changes, before, counts_a_loss(fact->key, before, after),
                   json_textf("%s: its %s went from %s to %s", entry_name(before), fact->label,
                              spell(was, fact->usual).text, spell(is, fact->usual).text));
    }
}

static void compare_counts(json_t *changes, const json_t *before, const json_t *after)
{
    for (const struct counted *fact = counts; fact < counts + COUNT_OF(counts); fact++) {
        const double more = json_get_number(after, fact->key) - json_get_number(before, fact->key);
        if (more > 0)
            add_change(changes, before, false,
                       json_textf("%s: the kernel counted %s %s%s%s", entry_name(before),
                                  show(UNIT_COUNT, more).text, fact->event, more > 1 ? "s" : "",
                                  fact->remark));
    }
}

static bool is_offline(const json_t *entry)
{
    return strstr(json_get_text(entry, "state"), "offline") || is_a(entry, "state", "dead");
}

static bool still_exists(const json_t *entry)
{
    char blocks[PATH_MAX];
    text_format(blocks, sizeof blocks, "%s/sys/class/block", system_root());
    return sysfs_has(blocks, entry_name(entry));
}

/* How a device stopped serving, or NULL. One that pvmove has emptied merely leaves. */
static const char *how_lost(const json_t *before, const json_t *after)
{
    if (is_a(before, "member_state", "failed") || is_a(before, "member_state", "spare") ||
        is_offline(before))
        return NULL;
    if (!after)
        return json_object_get(before, "member_state") || !still_exists(before) ? "was removed"
                                                                                : NULL;
    if (is_offline(after))
        return "went offline";
    return is_a(after, "member_state", "failed") ? "failed" : NULL;
}

static bool has_members(const json_t *entry)
{
    return is_a(entry, "kind", "md") || is_a(entry, "kind", "dm") || is_a(entry, "name", "btrfs");
}

/* Returns whether it was lost. */
static bool note_loss(json_t *changes, const json_t *stack, size_t index, const json_t *later)
{
    const json_t *before = json_array_get(stack, index), *after = entry_like(later, before);
    const json_t *parent = entry_above(stack, index, false);
    const json_t *owner = entry_above(stack, index, true);
    if (!json_object_get(before, "size_bytes") || !has_members(owner) || !entry_like(later, parent))
        return false;
    const char *how = how_lost(before, after);
    const char *role = json_object_get(before, "is_path") ? "a path" : "a member";
    if (how || !after)
        add_change(changes, before, how != NULL,
                   json_textf("%s, %s of %s, %s", entry_name(before), role, entry_name(owner),
                              how ? how : "left it"));
    return how != NULL;
}

json_t *stack_changes(const json_t *before, const json_t *counted, const json_t *after)
{
    json_t *changes = json_array(), *others = json_array();
    for (size_t i = 0; i < json_array_size(before); i++) {
        const json_t *was = json_array_get(before, i), *is = entry_like(after, was);
        if (!note_loss(changes, before, i, after) && is)
            compare_settings(others, was, is);
        if (is)
            compare_counts(others, entry_like(counted, was), is);
    }
    for (size_t i = 0; i < json_array_size(after); i++) {
        const json_t *is = json_array_get(after, i), *parent = entry_above(after, i, false);
        if (json_object_get(is, "size_bytes") && !entry_like(before, is) &&
            entry_like(before, parent))
            add_change(others, is, false,
                       json_textf("%s joined %s", entry_name(is), entry_name(parent)));
    }
    json_array_extend(changes, others);
    json_decref(others);
    return changes;
}

const char *stack_failed_array(const json_t *stack)
{
    for (size_t i = json_array_size(stack); i-- > 0;)
        if (json_is_true(json_object_get(json_array_get(stack, i), "failed")))
            return entry_name(json_array_get(stack, i));
    return NULL;
}
