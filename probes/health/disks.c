#include "probes/health/disks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/engine/thread_group.h"
#include "drivers/array.h"
#include "drivers/sysfs.h"

static void add_disk(struct disk_set *set, const char *node)
{
    for (size_t i = 0; i < set->count; i++)
        if (strcmp(set->disks[i].path, node) == 0)
            return;
    set->disks = must_resize(set->disks, set->count + 1, sizeof *set->disks);
    text_format(set->disks[set->count++].path, PATH_MAX, "%s", node);
}

static void add_device(struct disk_set *set, const struct lower_device *lower)
{
    char node[PATH_MAX];
    const char *disk = lower->disk_sysfs;
    const uint32_t missing = array_condition_of(disk).degraded;
    if (missing > 0)
        json_put(set->degraded, disk,
                 json_textf("The array %s is degraded: it lacks %" PRIu32 " member%s",
                            sysfs_name(disk), missing, missing > 1 ? "s" : ""));
    /* The paths of an NVMe namespace have no nodes: it is asked itself. */
    if ((lower->bottom || strstr(disk, "/nvme-subsystem/")) && !sysfs_number(disk, "hidden", 0) &&
        sysfs_node(disk, node))
        add_disk(set, node);
}

void disk_set_add(struct disk_set *set, const struct target *target)
{
    const struct device *device = target->device;
    if (!set->degraded)
        set->degraded = json_object();
    for (size_t i = 0; device && i < device->lower.count; i++)
        add_device(set, &device->lower.at[i]);
    if (device && device->lower.count == 0 && target->kind == TARGET_DISK)
        add_disk(set, device->node);
}

void disk_set_free(struct disk_set *set)
{
    free(set->disks);
    json_decref(set->degraded);
}

struct question {
    struct disk_set *set;
    struct health_query query;
};

/* While it waits for a disk it holds only its own copies, since it may be given up on. */
static bool ask_each(struct io_thread *thread, void *context, struct error *error)
{
    (void)error;
    const struct question question = *(struct question *)context;
    struct disk_set *set = question.set;
    while (set->answered < set->count && !thread_stopping(thread)) {
        struct disk_health disk = set->disks[set->answered];
        thread_enter_call(thread, "the question about a disk's health",
                          clock_now(thread->context->clock));
        health_read(disk.path, &question.query, &disk.health);
        thread_leave_call(thread);
        set->disks[set->answered++] = disk;
    }
    return true;
}

bool disk_set_ask(struct disk_set *set, const struct run_context *context,
                  struct health_query query, struct error *error)
{
    struct question question = {set, query};
    const struct thread_task task = {
        .activity = "reading health", .threads = 1, .context = &question, .work = ask_each};
    return thread_group_run(context, &task, error);
}
