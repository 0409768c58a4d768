/* What happened to one stack between two builds of its graph. */
#include "drivers/graph/changes.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "drivers/graph/builder.h"

static const struct watched {
    const char *key, *label;
    const char *usual; /* what a missing key stands for; NULL if it only means "unknown" */
} settings[] = {
    {"state", "state", "running"},
    {"sync_action", "background work", NULL},
    {"suspended", "being suspended", "no"},
    {"condition", "condition", "sound"},
    {"read_only", "being read-only", "no"},
    {"size_bytes", "size in bytes", NULL},
    {"write_cache", "write cache", NULL},
    {"scheduler", "scheduler", NULL},
    {"link_gbps", "link speed in Gb/s", NULL},
    {"transfer_mode", "transfer mode", NULL},
    {"link_errors", "count of link errors", NULL},
    {"link_gt_per_s", "link speed in GT/s", NULL},
    {"link_lanes", "number of lanes", NULL},
    {"degraded", "number of missing members", NULL},
    {"live_paths", "number of live paths", NULL},
};

/* A device that has gone leaves a node with no size, if any. */
static const struct node *node_like(const struct graph *graph, const struct node *wanted)
{
    EACH_NODE (node, graph->nodes)
        if (node->kind == wanted->kind && strcmp(node->name, wanted->name) == 0 &&
            (node->kind >= NODE_PARTITION || strcmp(node->path, wanted->path) == 0) &&
            !json_object_get(node->facts, "size_bytes") ==
                !json_object_get(wanted->facts, "size_bytes"))
            return node;
    return NULL;
}

static const struct edge *edge_like(const struct graph *graph, const struct edge *wanted)
{
    const struct node *upper = node_like(graph, wanted->upper);
    const struct node *lower = node_like(graph, wanted->lower);
    for (size_t i = 0; upper && i < upper->below.count; i++)
        if (upper->below.at[i]->lower == lower)
            return upper->below.at[i];
    return NULL;
}

PRINTF_LIKE(5, 6)
static void add_change(struct changes *changes, enum change_kind kind, const struct node *node,
                       uint64_t count, const char *format, ...)
{
    struct change change = {kind, .count = count};
    text_format(change.device, sizeof change.device, "%s", node->name);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(change.message, sizeof change.message, format, arguments);
    va_end(arguments);
    changes->at = must_resize(changes->at, changes->count + 1, sizeof change);
    size_t place = changes->count++;
    for (; kind == CHANGE_LOSS && place > 0 && changes->at[place - 1].kind != kind; place--)
        changes->at[place] = changes->at[place - 1];
    changes->at[place] = change;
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

static void compare_settings(struct changes *changes, const struct node *node, const json_t *before,
                             const json_t *after)
{
    for (const struct watched *fact = settings; fact < settings + COUNT_OF(settings); fact++) {
        const json_t *was = json_object_get(before, fact->key);
        const json_t *is = json_object_get(after, fact->key);
        if (was == is || json_equal(was, is) || (!fact->usual && (!was || !is)))
            continue;
        add_change(changes, counts_a_loss(fact->key, before, after) ? CHANGE_FEWER : CHANGE_STATE,
                   node, 1, "%s: its %s went from %s to %s",
                   before == node->facts ? node_title(node).text : entry_name(before), fact->label,
                   spell(was, fact->usual).text, spell(is, fact->usual).text);
    }
}

static void note_count(struct changes *changes, enum change_kind kind, const struct node *node,
                       double more, const char *event, const char *remark)
{
    if (more > 0)
        add_change(changes, kind, node, (uint64_t)more, "%s: the kernel counted %s %s%s%s",
                   node_title(node).text, show(UNIT_COUNT, more).text, event, more > 1 ? "s" : "",
                   remark);
}

static bool still_exists(const struct node *node)
{
    char blocks[PATH_MAX];
    text_format(blocks, sizeof blocks, "%s/sys/class/block", system_root());
    return sysfs_has(blocks, node->name);
}

/* How a member stopped serving, or NULL. One that pvmove has emptied merely leaves. */
static const char *how_lost(const struct edge *before, const struct edge *after)
{
    if (before->state == MEMBER_FAILED || before->state == MEMBER_SPARE ||
        before->lower->whole->offline)
        return NULL;
    if (!after)
        return before->stated || !still_exists(before->lower) ? "was removed" : NULL;
    if (after->lower->whole->offline)
        return "went offline";
    return after->state == MEMBER_FAILED ? "failed" : NULL;
}

static void compare_members(struct changes *changes, const struct node *volume,
                            const struct graph *later)
{
    EACH_EDGE (before, volume->below) {
        const struct edge *after = edge_like(later, before);
        const struct node *member = before->lower;
        const bool path = before->role == ROLE_PATH;
        const char *how = how_lost(before, after);
        if (how || !after)
            add_change(changes, how ? CHANGE_LOSS : CHANGE_STATE, member, 1, "%s, a %s of %s, %s",
                       node_title(member).text, path ? "path" : "member", volume->label,
                       how ? how : "left it");
        else if (before->stated && after->stated && before->state != after->state)
            add_change(changes, CHANGE_STATE, member, 1,
                       "%s: its part in the volume went from %s to %s", node_title(member).text,
                       member_state_name(before->state), member_state_name(after->state));
        if (after)
            note_count(changes, CHANGE_ERRORS, member,
                       (double)after->errors - (double)before->errors,
                       path ? "path failure" : "unreadable sector",
                       path ? "" : ", which the array made up for");
    }
}

static bool has_members(const struct node *node)
{
    return node->kind == NODE_MD || node->kind == NODE_DM || strcmp(node->name, "btrfs") == 0;
}

static bool is_named_lost(const struct changes *changes, const struct node *node)
{
    for (size_t i = 0; i < changes->count && changes->at[i].kind == CHANGE_LOSS; i++)
        if (strcmp(changes->at[i].device, node->name) == 0)
            return true;
    return false;
}

/* The disks of an array often share a controller, whose changes are told once. */
static bool is_first_on_its_card(const struct graph *graph, const struct node *disk)
{
    EACH_NODE (node, graph->nodes)
        if (!node->hidden && strcmp(node->controller.pci, disk->controller.pci) == 0)
            return node == disk;
    return false;
}

struct changes graph_changes(const struct graph *before, const struct graph *after)
{
    struct changes changes = {0};
    EACH_NODE (was, before->nodes) {
        const struct node *is = node_like(after, was);
        if (!is || was->hidden)
            continue;
        if (has_members(was))
            compare_members(&changes, was, after);
        if (!is_named_lost(&changes, was))
            compare_settings(&changes, was, was->facts, is->facts);
        if (is_first_on_its_card(before, was))
            compare_settings(&changes, was, was->controller.pci_facts, is->controller.pci_facts);
    }
    EACH_NODE (is, after->nodes)
        EACH_EDGE (edge, is->below)
            if (has_members(is) && node_like(before, is) && !edge_like(before, edge) &&
                json_object_get(edge->lower->facts, "size_bytes"))
                add_change(&changes, CHANGE_STATE, edge->lower, 1, "%s joined %s",
                           node_title(edge->lower).text, is->label);
    return changes;
}
