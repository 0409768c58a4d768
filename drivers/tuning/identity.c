/* What a udev rule can know a device by, whatever the kernel calls it after the next boot. */
#include "drivers/tuning/knobs.h"

#include <ctype.h>
#include <string.h>

#include "core/base/memory.h"
#include "drivers/os/sysfs.h"

/* udev matches by glob, and has no escapes: what would be special stands as "any character". */
static void add_pattern(struct text *match, const char *value)
{
    text_add(match, "==\"");
    for (; *value; value++)
        text_add(match, "%c",
                 isalnum((uint8_t)*value) || strchr(" -_.:/+=@,", *value) ? *value : '?');
    text_add(match, "\"");
}

bool node_udev_match(const struct node *node, struct text *match)
{
    static const char *const attributes[] = {"dm/uuid", "dm/name",     "md/uuid",
                                             "wwid",    "device/wwid", "serial"};
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        char value[512];
        if (!sysfs_text(node->sysfs, attributes[i], value, sizeof value) ||
            !value[strspn(value, "0-")]) /* an array without a superblock has a UUID of zeros */
            continue;
        text_add(match, "ATTR{%s}", attributes[i]);
        add_pattern(match, value);
        return true;
    }
    if (!*node->by_id)
        return false;
    text_add(match, "SYMLINK");
    add_pattern(match, node->by_id + strlen("/dev/"));
    return true;
}

bool lvm_sets(const struct node *node, const char *place)
{
    char uuid[512];
    return strcmp(place, "queue/read_ahead_kb") == 0 && !node->internal &&
           sysfs_text(node->sysfs, "dm/uuid", uuid, sizeof uuid) && text_starts_with(uuid, "LVM-");
}
