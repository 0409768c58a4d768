/* Lost members and paths, disks that are offline, and snapshots and thin pools out of space. */
#include "drivers/graph/fault.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "drivers/graph/array.h"
#include "drivers/graph/builder.h"

#define MEMBERS_NAMED 4

PRINTF_LIKE(3, 4)
static struct node_fault fault_of(enum cost kind, bool fatal, const char *format, ...)
{
    struct node_fault fault = {.found = true, .fatal = fatal, .kind = kind};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault.text, sizeof fault.text, format, arguments);
    va_end(arguments);
    return fault;
}

struct node_title members_out_of_step(const struct node *array)
{
    struct text list = {0};
    size_t count = 0;
    EACH_EDGE (edge, array->below) {
        const bool failed = edge->state == MEMBER_FAILED;
        if ((!failed && edge->state != MEMBER_REBUILDING) || count++ >= MEMBERS_NAMED)
            continue;
        text_add(&list, "; %s %s", member_title(edge).text,
                 failed ? "has failed" : "is being rebuilt");
        if (!failed && isfinite(array->array.progress))
            text_add(&list, ", %.0f%% done", floor(100 * array->array.progress));
    }
    if (count > MEMBERS_NAMED)
        text_add(&list, "; and so on for %zu more", count - MEMBERS_NAMED);
    struct node_title words;
    text_format(words.text, sizeof words.text, "%s", text_string(&list));
    text_free(&list);
    return words;
}

static struct node_fault fault_of_array(const struct node *node)
{
    const struct array_condition *array = &node->array;
    const struct node_title members = members_out_of_step(node);
    if (array->failed)
        return fault_of(COST_ARRAY, true,
                        "%s has failed: it has lost too many members to give back all its data%s",
                        node->label, members.text);
    EACH_EDGE (edge, node->below)
        if (edge->role == ROLE_JOURNAL && edge->state == MEMBER_FAILED)
            return fault_of(COST_ARRAY, true, "%s can take no writes: its journal has failed%s",
                            node->label, members.text);
    if (array->degraded)
        return fault_of(COST_ARRAY, false,
                        "%s is degraded: it lacks %s of its %s members, whose work falls on the "
                        "others%s",
                        node->label, show_count(array->degraded).text,
                        show_count(array->slots).text, members.text);
    /* A mirror's copies may differ harmlessly, where a page changed while it was being written. */
    if (array->mismatched_sectors > 0 && array_has_parity(array))
        return fault_of(COST_ARRAY, false, "%s had %s sectors of wrong parity at its last check",
                        node->label, show_count(array->mismatched_sectors).text);
    EACH_EDGE (edge, node->below)
        if (edge->bad_bytes > 0)
            return fault_of(COST_ARRAY, false,
                            "%s lists %s of bad blocks on %s, and has less redundancy there%s",
                            node->label, show_bytes(edge->bad_bytes).text, member_title(edge).text,
                            members.text);
    if (*members.text)
        return fault_of(COST_ARRAY, false, "%s is complete, but still holds a bad disk%s",
                        node->label, members.text);
    return (struct node_fault){0};
}

/* The volume itself learns of an offline path only when it next uses it. */
bool path_is_down(const struct edge *path)
{
    return path->state == MEMBER_FAILED || path->lower->whole->offline;
}

/* The disk is sound, so a path goes by where it is attached and not by the serial number. */
static struct node_fault fault_of_paths(const struct node *volume)
{
    struct text list = {0};
    size_t paths = 0, down = 0;
    EACH_EDGE (edge, volume->below) {
        const struct disk_controller *card = &edge->lower->whole->controller;
        paths += edge->role == ROLE_PATH;
        if (edge->role == ROLE_PATH && path_is_down(edge))
            text_add(&list, "%s%s%s%s", down++ ? ", " : "", edge->lower->label,
                     *card->host ? " through " : "", card->host);
    }
    struct node_fault fault = {0};
    if (down > 0)
        fault = fault_of(COST_PATHS, down == paths, "%s has lost %zu of its %zu paths: %s",
                         volume->label, down, paths, text_string(&list));
    text_free(&list);
    return fault;
}

static struct node_fault fault_of_space(const struct node *volume)
{
    static const struct {
        const char *condition, *words;
        bool fatal;
    } faults[] = {
        {"invalid", "is invalid: it ran out of space or met an error, and its data is lost", true},
        {"overflowed", "is full, and takes no more writes", true},
        {"full", "is full: a write that needs a new block waits or fails", false},
        {"read-only", "is read-only, as when its metadata is full or needs repair", false},
        {"failed", "has failed: every request gets an error", true},
    };
    const bool pool = strcmp(volume->type, "thin-pool") == 0;
    const bool layer = volume->internal && text_ends_with(volume->label, "-tpool");
    const int length = (int)(strlen(volume->label) - (layer ? strlen("-tpool") : 0));
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        if (json_text_is(volume->facts, "condition", faults[i].condition))
            return fault_of(COST_SPACE, faults[i].fatal, "%.*s, a %s, %s", length, volume->label,
                            pool ? "thin pool" : "snapshot", faults[i].words);
    return (struct node_fault){0};
}

struct node_fault node_fault(const struct node *node)
{
    if (node->offline)
        return fault_of(COST_OFFLINE, true, "%s is offline", node_title(node).text);
    if (node->array.slots > 0)
        return fault_of_array(node);
    return json_object_get(node->facts, "condition") ? fault_of_space(node) : fault_of_paths(node);
}

/* "ID USED/TOTAL USED/TOTAL ROOT MODE ...", of its metadata and then its data; or "Fail". */
static const char *pool_condition(const struct dm_words *status, double used)
{
    const char *mode = dm_word(status, 4);
    if (status->count == 1)
        return "failed";
    if (strcmp(mode, "out_of_data_space") == 0 || used >= 1)
        return "full";
    return strcmp(mode, "ro") == 0 ? "read-only" : NULL;
}

/* "USED/TOTAL METADATA", or a word for what has become of it. */
static const char *snapshot_condition(const struct dm_words *status)
{
    const char *first = dm_word(status, 0);
    return strcmp(first, "Invalid") == 0    ? "invalid"
           : strcmp(first, "Overflow") == 0 ? "overflowed"
                                            : NULL;
}

void describe_space(struct builder *builder, struct node *volume, const struct dm_words *status)
{
    const bool pool = strcmp(status->type, "thin-pool") == 0;
    if (pool || strcmp(status->type, "thin") == 0)
        entry_say(volume->facts, "%s", pool ? "thin pool" : "thin");
    if (!pool && strcmp(status->type, "snapshot") != 0)
        return;
    const double used = share_done(dm_word(status, pool ? 2 : 0));
    const char *condition = pool ? pool_condition(status, used) : snapshot_condition(status);
    note_cost(builder, COST_SPACE, COST_CLEAR);
    if (isfinite(used))
        entry_say(volume->facts, "%.0f%% used", floor(100 * used));
    if (condition) {
        json_put(volume->facts, "condition", json_text(condition));
        entry_say(volume->facts, "%s", condition);
    }
}

void describe_fault(struct builder *builder, const struct node *node)
{
    const struct node_fault fault = node_fault(node);
    if (fault.found)
        note_slowdown(builder, fault.kind, "%s.", fault.text);
}
