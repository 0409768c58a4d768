/* strata list: the disks of this machine, and who uses them. */
#include "probes/probe.h"

#include <string.h>

#include "core/result/field.h"
#include "drivers/driver.h"
#include "drivers/graph/fault.h"
#include "drivers/target/inventory.h"

#define SHARED_COLUMNS 58 /* of 80, for the four columns whose widths vary */
#define MODEL_COLUMNS_MIN 10
#define BASES_NAMED 3

static const struct column two_columns[] = {{"", UNIT_TEXT, false}, {"", UNIT_TEXT, false}};

/* What a volume is made of, looking through those that LVM keeps for itself. */
static void add_bases(json_t *bases, const struct node *volume)
{
    EACH_EDGE (edge, volume->below) {
        if (edge->role != ROLE_BACKING && !edge->lower->hidden && !edge->lower->internal)
            json_push_once(bases, json_text(edge->lower->label));
        if (edge->lower->internal)
            add_bases(bases, edge->lower);
    }
}

static void add_disk(void *disks, const struct inventory_entry *entry)
{
    static const struct node unknown;
    const struct target *disk = entry->target;
    const struct node *node = entry->node ? entry->node : &unknown;
    json_t *found = FIELDS_SAVE(
        json_push(disks, json_object()), field_text("path", NULL, disk->path),
        field_nonzero("size_bytes", NULL, UNIT_BYTES, disk->size_bytes),
        field_text("model", NULL, disk->device->model),
        field_text("driver", NULL, driver_for(disk)->name),
        field_text("controller_driver", NULL, disk->device->controller_driver),
        field_text("device", NULL, node->name), field_text("name", NULL, node->label),
        field_text("type", NULL, *node->array.level ? node->array.level : node->type),
        field_text("fault", NULL, node_fault(node).text), field_text("serial", NULL, node->serial),
        field_text("bay", NULL, node->bay), field_text("by_id", NULL, node->by_id),
        field_flag("internal", NULL, node->internal));
    add_bases(json_put(found, "members", json_array()), node);
    json_put(found, "users", json_incref(entry->users));
    json_put(found, "holds", json_incref(entry->holds));
    json_put(found, "holds_known", json_boolean(entry->holds_known));
    json_put(found, "other_paths", other_paths_to_json(entry->node));
}

static json_t *member(const json_t *disk, const char *key)
{
    return json_incref(json_object_get(disk, key));
}

static bool is_volume(const json_t *disk)
{
    return json_array_size(json_object_get(disk, "members")) > 0;
}

static bool is_internal(const json_t *disk)
{
    return json_is_true(json_object_get(disk, "internal"));
}

static size_t widest(const json_t *disks, const char *key, const char *title)
{
    size_t width = strlen(title);
    EACH_JSON (disk, disks)
        if (!is_volume(disk))
            width = (size_t)max_u64(width, strlen(json_get_text(disk, key)));
    return width;
}

static struct field shown(const json_t *disk, const char *key, const char *title)
{
    return field_text(NULL, title, json_get_text(disk, key));
}

static struct field size_field(const json_t *disk)
{
    return field_json(NULL, "size", UNIT_BYTES, member(disk, "size_bytes"));
}

static struct field used_field(const json_t *disk)
{
    return field_text(NULL, "used", json_array_size(json_object_get(disk, "users")) ? "yes" : "no");
}

/* The model is cut to fit; a serial number never is. */
static void draw_disks(struct result *result, const json_t *disks)
{
    const size_t taken = widest(disks, "path", "disk") + widest(disks, "serial", "serial") +
                         widest(disks, "controller_driver", "kernel driver");
    const int room = SHARED_COLUMNS - (int)min_u64(taken, SHARED_COLUMNS - MODEL_COLUMNS_MIN);
    struct table table = table_open(result, NULL, NULL);
    EACH_JSON (disk, disks) {
        const char *model = json_get_text(disk, "model");
        if (strlen(model) > (size_t)room)
            model = arena_format(&result->arena, "%.*s...", room - 3, model);
        if (!is_volume(disk) && !is_internal(disk))
            TABLE_ROW(&table, shown(disk, "path", "disk"), size_field(disk),
                      field_text(NULL, "model", model), shown(disk, "serial", "serial"),
                      shown(disk, "controller_driver", "kernel driver"), used_field(disk));
    }
}

static const char *join(const json_t *words, size_t most, struct arena *arena)
{
    struct text *text = arena_text(arena);
    const size_t count = json_array_size(words), named = count > most ? most - 1 : count;
    for (size_t i = 0; i < named; i++)
        text_add(text, "%s%s", i ? ", " : "", json_as_text(json_array_get(words, i)));
    if (count > named)
        text_add(text, " +%zu", count - named);
    return text_string(text);
}

static void draw_volumes(struct result *result, const json_t *disks)
{
    struct table table = table_open(result, NULL, NULL);
    EACH_JSON (disk, disks) {
        if (is_volume(disk) && !is_internal(disk))
            TABLE_ROW(
                &table, shown(disk, "name", "volume"), shown(disk, "path", "node"),
                size_field(disk), shown(disk, "type", "type"),
                field_text(NULL, "on",
                           join(json_object_get(disk, "members"), BASES_NAMED, &result->arena)),
                used_field(disk));
    }
}

/* Each path to a disk has the users of all; the first path speaks for them. */
static bool has_earlier_path(const json_t *disks, size_t index)
{
    const json_t *others = json_object_get(json_array_get(disks, index), "other_paths");
    for (size_t i = 0; i < index && json_array_size(others) > 0; i++)
        if (json_equal(json_object_get(json_array_get(disks, i), "path"),
                       json_array_get(others, 0)))
            return true;
    return false;
}

static void draw_paths(struct result *result, const json_t *disks)
{
    json_t *table = NULL;
    for (size_t i = 0; i < json_array_size(disks); i++) {
        const json_t *disk = json_array_get(disks, i);
        const json_t *others = json_object_get(disk, "other_paths");
        if (json_array_size(others) == 0 || has_earlier_path(disks, i))
            continue;
        if (!table)
            table = view_table(result, "One disk by several paths", two_columns, 2);
        VIEW_ROW(table, member(disk, "path"),
                 json_textf("is also %s", join(others, SIZE_MAX, &result->arena)));
    }
}

/* The table of volumes has told what the mapped ones, which can be many, are made of. */
static void draw_parts(struct result *result, const json_t *disks, const char *title,
                       const char *list, const char *key)
{
    json_t *table = NULL;
    for (size_t i = 0; i < json_array_size(disks); i++) {
        const json_t *disk = json_array_get(disks, i), *parts = json_object_get(disk, list);
        if (is_internal(disk) || has_earlier_path(disks, i))
            continue;
        EACH_JSON (part, parts) {
            const bool whole =
                strcmp(json_get_text(part, "device"), json_get_text(disk, "device")) == 0;
            if (json_is_true(json_object_get(part, "mapped")))
                continue;
            if (!table)
                table = view_table(result, title, two_columns, 2);
            VIEW_ROW(table, whole ? member(disk, "name") : member(part, "device"),
                     member(part, key));
        }
    }
}

static void conclude(struct result *result, const json_t *disks)
{
    bool unknown = false;
    EACH_JSON (disk, disks)
        unknown |= !is_volume(disk) && json_array_size(json_object_get(disk, "users")) == 0 &&
                   !json_is_true(json_object_get(disk, "holds_known"));
    if (unknown)
        result_conclude(result,
                        "An unused disk need not be empty. The system has no record of what "
                        "these hold, and list opens none: blkid or file -s reads them.");
    EACH_JSON (disk, disks)
        if (*json_get_text(disk, "fault"))
            result_conclude(result, "%s.", json_get_text(disk, "fault"));
}

static bool plan_list(struct run *run, struct error *error)
{
    (void)run, (void)error;
    return true;
}

static bool run_list(struct run *run, struct error *error)
{
    json_t *disks = result_find(&run->result, "disks", json_array());
    if (!os_visit_disks(add_disk, disks, error))
        return false;
    if (!json_array_size(disks)) {
        result_conclude(&run->result, "The system shows no disks here.");
        return true;
    }
    draw_disks(&run->result, disks);
    draw_volumes(&run->result, disks);
    draw_paths(&run->result, disks);
    draw_parts(&run->result, disks, "In use", "users", "use");
    draw_parts(&run->result, disks, "Not in use, but not empty", "holds", "content");
    conclude(&run->result, disks);
    return true;
}

const struct probe list_probe = {
    .name = "list",
    .operands = "",
    .summary = "The disks of this machine, and who uses them",
    .description =
        "Lists each disk with its size, model, serial number and kernel driver, each "
        "volume by its own name, what uses them or their partitions, and which nodes "
        "are paths to one disk; then any failed member or path, and any full pool. It needs no "
        "privilege, and opens and wakes no disk.\n"
        "A disk that nothing uses may still hold data; where udev has noted what, that is shown.",
    .examples = {{"strata list", "Find the disk to measure"},
                 {"strata list --json", "The same, for a script"}},
    .shared = TAKES_OUTPUT,
    .plan = plan_list,
    .run = run_list,
};
