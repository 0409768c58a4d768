/* strata list: the disks of this machine, and who uses them. */
#include "probes/probe.h"

#include <string.h>

#include "core/result/view.h"
#include "drivers/driver.h"
#include "drivers/inventory.h"

#define SHARED_COLUMNS 52 /* of 80, for the three columns whose widths vary */
#define MODEL_COLUMNS_MIN 12

static void add_disk(void *context, struct target *disk, json_t *users)
{
    const struct device *device = disk->device;
    json_t *found = json_push(context, json_object());
    json_put(found, "path", json_text(disk->path));
    json_put(found, "size_bytes", disk->size_bytes ? json_count(disk->size_bytes) : json_null());
    json_put(found, "model", json_text(*device->model ? device->model : NULL));
    json_put(found, "driver", json_text(driver_for(disk)->name));
    json_put(found, "controller_driver",
             json_text(*device->controller_driver ? device->controller_driver : NULL));
    json_put(found, "users", json_incref(users));
    json_put(found, "other_paths", json_incref(json_object_get(device->facts, "other_paths")));
}

static json_t *member(const json_t *disk, const char *key)
{
    return json_incref(json_object_get(disk, key));
}

static size_t widest(const json_t *disks, const char *key, const char *title)
{
    size_t width = strlen(title);
    for (size_t i = 0; i < json_array_size(disks); i++)
        width = (size_t)max_u64(width, strlen(json_get_text(json_array_get(disks, i), key)));
    return width;
}

static void draw_disks(struct result *result, const json_t *disks)
{
    static const struct column columns[] = {
        {"disk", UNIT_TEXT, false},   {"size", UNIT_BYTES, false},      {"model", UNIT_TEXT, false},
        {"driver", UNIT_TEXT, false}, {"controller", UNIT_TEXT, false}, {"used", UNIT_TEXT, false},
    };
    const size_t taken =
        widest(disks, "path", "disk") + widest(disks, "controller_driver", "controller");
    const int room = SHARED_COLUMNS - (int)min_u64(taken, SHARED_COLUMNS - MODEL_COLUMNS_MIN);
    json_t *table = view_table(result, NULL, columns, COUNT_OF(columns));
    for (size_t i = 0; i < json_array_size(disks); i++) {
        const json_t *disk = json_array_get(disks, i);
        const char *model = json_get_text(disk, "model");
        const bool cut = strlen(model) > (size_t)room;
        VIEW_ROW(table, member(disk, "path"), member(disk, "size_bytes"),
                 cut ? json_textf("%.*s...", room - 3, model) : member(disk, "model"),
                 member(disk, "driver"), member(disk, "controller_driver"),
                 json_text(json_array_size(json_object_get(disk, "users")) ? "yes" : "no"));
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
    static const struct column columns[] = {{"", UNIT_TEXT, false}, {"", UNIT_TEXT, false}};
    json_t *table = NULL;
    for (size_t i = 0; i < json_array_size(disks); i++) {
        const json_t *disk = json_array_get(disks, i);
        const json_t *others = json_object_get(disk, "other_paths");
        if (json_array_size(others) == 0 || has_earlier_path(disks, i))
            continue;
        if (!table)
            table = view_table(result, "One disk by several paths", columns, COUNT_OF(columns));
        struct text nodes = {0};
        for (size_t j = 0; j < json_array_size(others); j++)
            text_add(&nodes, "%s%s", j ? ", " : "is also ",
                     json_as_text(json_array_get(others, j)));
        VIEW_ROW(table, member(disk, "path"), json_text(text_string(&nodes)));
        text_free(&nodes);
    }
}

static void draw_users(struct result *result, const json_t *disks)
{
    static const struct column columns[] = {{"", UNIT_TEXT, false}, {"", UNIT_TEXT, false}};
    json_t *table = NULL;
    for (size_t i = 0; i < json_array_size(disks); i++) {
        const json_t *users = json_object_get(json_array_get(disks, i), "users");
        for (size_t j = 0; j < json_array_size(users) && !has_earlier_path(disks, i); j++) {
            if (!table)
                table = view_table(result, "In use", columns, COUNT_OF(columns));
            const json_t *user = json_array_get(users, j);
            VIEW_ROW(table, member(user, "device"), member(user, "use"));
        }
    }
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
    draw_paths(&run->result, disks);
    draw_users(&run->result, disks);
    return true;
}

const struct probe list_probe = {
    .name = "list",
    .operands = "",
    .summary = "The disks of this machine, and who uses them",
    .description = "Lists each disk and volume with its size, model, driver and controller, and "
                   "what uses it or its partitions, and which nodes are paths to one disk. It "
                   "needs no privilege, and opens and wakes no "
                   "disk.\n"
                   "A disk that nothing uses may still hold data.",
    .examples = {{"strata list", "Find the disk to measure"},
                 {"strata list --json", "The same, for a script"}},
    .shared = TAKES_OUTPUT,
    .plan = plan_list,
    .run = run_list,
};
