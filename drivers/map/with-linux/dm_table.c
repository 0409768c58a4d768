/* Asking the kernel for a device-mapper table. */
#include <errno.h>
#include <fcntl.h>
#include <linux/dm-ioctl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "drivers/map/volume.h"
#include "drivers/sysfs.h"

#define REPLY_LIMIT_BYTES (16 * MIB)

/* NULL with errno on failure. Without DM_NOFLUSH_FLAG, asking makes a thin pool commit. */
static struct dm_ioctl *ask(int control, const struct volume *volume, uint32_t flags)
{
    for (uint32_t size = 16 * KIB; size <= REPLY_LIMIT_BYTES; size *= 4) {
        struct dm_ioctl *reply = must_allocate(1, size + 1);
        *reply = (struct dm_ioctl){.version = {DM_VERSION_MAJOR},
                                   .data_size = size,
                                   .data_start = sizeof *reply,
                                   .flags = flags | DM_NOFLUSH_FLAG};
        sysfs_text(volume->sysfs, "dm/name", reply->name, sizeof reply->name);
        const int number = ioctl(control, DM_TABLE_STATUS, reply) == 0 ? 0 : errno;
        if (number == 0 && !(reply->flags & DM_BUFFER_FULL_FLAG))
            return reply;
        free(reply);
        errno = number;
        if (number != 0)
            return NULL;
    }
    errno = E2BIG;
    return NULL;
}

/* The line after `line`, or the first for NULL. Its parameters follow it in memory. */
static const struct dm_target_spec *next_line(const struct dm_ioctl *reply,
                                              const struct dm_target_spec *line)
{
    return (const void *)((const char *)reply + reply->data_start + (line ? line->next : 0));
}

static bool has_only_mapped_types(struct volume *volume, const struct dm_ioctl *status)
{
    const struct dm_target_spec *line = NULL;
    for (uint32_t i = 0; i < status->target_count; i++) {
        line = next_line(status, line);
        text_format(volume->kind, sizeof volume->kind, "dm-%s", line->target_type);
        if (!dm_type_is_mapped(line->target_type)) {
            volume_unmap(volume, "strata cannot map the addresses of %s", volume->kind);
            return false;
        }
    }
    return true;
}

static void add_lines(struct volume *volume, const struct dm_ioctl *table)
{
    const struct dm_target_spec *line = NULL;
    for (uint32_t i = 0; i < table->target_count; i++) {
        line = next_line(table, line);
        if (!dm_add_line(volume, line->sector_start, line->length, line->target_type,
                         (const char *)(line + 1)))
            return;
    }
}

/* The status comes first because it names the types, and a dm-crypt table may hold its key. */
void dm_describe(struct volume *volume)
{
    char path[PATH_MAX];
    text_format(volume->kind, sizeof volume->kind, "dm");
    text_format(path, sizeof path, "%s/dev/mapper/control", system_root());
    const int control = open(path, O_RDONLY | O_CLOEXEC);
    struct dm_ioctl *status = control < 0 ? NULL : ask(control, volume, 0);
    struct dm_ioctl *table = NULL;
    if (status && has_only_mapped_types(volume, status))
        table = ask(control, volume, DM_STATUS_TABLE_FLAG);
    if (table)
        add_lines(volume, table);
    else if (!volume->unmapped[0])
        volume_unmap(volume, "its table cannot be read (%s)",
                     errno == EACCES ? "that needs root" : strerror(errno));
    free(table);
    free(status);
    if (control >= 0)
        close(control);
}
