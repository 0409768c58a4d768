#include "drivers/map/dm_query.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/dm-ioctl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "drivers/os/sysfs.h"

#define REPLY_LIMIT_BYTES (16 * MIB)

/* NULL with errno on failure. Without DM_NOFLUSH_FLAG, asking makes a thin pool commit. */
static struct dm_ioctl *ask(int control, const char *sysfs, uint32_t flags)
{
    for (uint32_t size = 16 * KIB; size <= REPLY_LIMIT_BYTES; size *= 4) {
        struct dm_ioctl *reply = must_allocate(1, size + 1);
        *reply = (struct dm_ioctl){.version = {DM_VERSION_MAJOR},
                                   .data_size = size,
                                   .data_start = sizeof *reply,
                                   .flags = flags | DM_NOFLUSH_FLAG};
        sysfs_text(sysfs, "dm/name", reply->name, sizeof reply->name);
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

bool dm_query(const char *sysfs, enum dm_question question, struct dm_lines *lines)
{
    char path[PATH_MAX];
    *lines = (struct dm_lines){0};
    text_format(path, sizeof path, "%s/dev/mapper/control", system_root());
    const int control = open(path, O_RDONLY | O_CLOEXEC);
    if (control < 0)
        return false;
    struct dm_ioctl *reply = ask(control, sysfs, question == DM_TABLE ? DM_STATUS_TABLE_FLAG : 0);
    const int number = errno;
    close(control);
    errno = number;
    if (!reply)
        return false;
    *lines = (struct dm_lines){reply->target_count,
                               must_allocate(reply->target_count + 1, sizeof *lines->at), reply};
    for (uint32_t i = 0, offset = 0; i < reply->target_count; i++) {
        const struct dm_target_spec *spec = (void *)((char *)reply + reply->data_start + offset);
        lines->at[i] = (struct dm_line){spec->sector_start, spec->length, spec->target_type,
                                        (const char *)(spec + 1)};
        offset = spec->next;
    }
    return true;
}

void dm_lines_free(struct dm_lines *lines)
{
    free(lines->at);
    free(lines->reply);
    *lines = (struct dm_lines){0};
}
