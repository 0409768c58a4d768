#include "drivers/os/portable/volumes.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

struct volume *volumes_find(const struct volumes *volumes, const char *name)
{
    for (size_t i = 0; i < volumes->count; i++)
        if (strcmp(volumes->all[i]->name, name) == 0)
            return volumes->all[i];
    return NULL;
}

struct volume *volumes_add(struct volumes *volumes, const char *name)
{
    struct volume *volume = volumes_find(volumes, name);
    if (volume)
        return volume;
    volume = must_allocate(1, sizeof *volume);
    text_format(volume->name, sizeof volume->name, "%s", name);
    volumes->all = must_resize(volumes->all, volumes->count + 1, sizeof *volumes->all);
    return volumes->all[volumes->count++] = volume;
}

void volumes_free(struct volumes *volumes)
{
    for (size_t i = 0; i < volumes->count; i++)
        free(volumes->all[i]);
    free(volumes->all);
    *volumes = (struct volumes){0};
}

/* The bytes of its disk that a volume may cover. */
struct volume_span {
    const struct volume *disk;
    uint64_t start, length;
};

static struct volume_span extent_of(const struct volumes *volumes, const struct volume *volume)
{
    struct volume_span extent = {0};
    for (size_t steps = 0; volume && steps < volumes->count; steps++) {
        if (!volume->size_bytes && *volume->parent)
            extent = (struct volume_span){0};
        else
            extent.start += volume->start_bytes;
        if (!extent.length)
            extent.length = volume->size_bytes;
        if (!*volume->parent)
            return (struct volume_span){volume, extent.start,
                                        extent.length ? extent.length : INT64_MAX};
        volume = volumes_find(volumes, volume->parent);
    }
    return (struct volume_span){0};
}

const struct volume *volumes_disk_of(const struct volumes *volumes, const struct volume *volume,
                                     uint64_t *start_bytes)
{
    const struct volume_span extent = extent_of(volumes, volume);
    *start_bytes = extent.start;
    return extent.disk;
}

bool volumes_overlap(const struct volumes *volumes, const struct volume *a, const struct volume *b)
{
    const struct volume_span first = extent_of(volumes, a), second = extent_of(volumes, b);
    if (!first.disk || !second.disk)
        return true;
    return first.disk == second.disk && first.start < second.start + second.length &&
           second.start < first.start + first.length;
}

bool volumes_check_unused(const struct volumes *volumes, const char *name, struct error *error)
{
    const struct volume *volume = volumes_find(volumes, name);
    if (!volume)
        return fail(error, STATUS_REFUSED, "in-use",
                    "cannot tell whether %s is in use: the system does not list it", name);
    for (size_t i = 0; i < volumes->count; i++) {
        const struct volume *other = volumes->all[i];
        if (*other->user && volumes_overlap(volumes, volume, other))
            return fail(error, STATUS_REFUSED, "in-use", "%s is in use: %s is %s", name,
                        other == volume ? "it" : other->name, other->user);
    }
    return true;
}

void volume_driver_name(const char *name, char *driver, size_t size)
{
    text_format(driver, size, "%.*s", (int)strspn(name, LETTERS), name);
}

/* The length of the parent's name: 0 if there is none, SIZE_MAX if the name is malformed. */
static size_t parent_length(const char *name, size_t disk_length, bool lettered)
{
    const char *rest = name + disk_length;
    if (lettered)
        return !*rest ? 0 : strspn(rest, LETTERS) == 1 && !rest[1] ? disk_length : SIZE_MAX;
    size_t length = 0;
    while (*rest == 's' && strspn(rest + 1, DIGITS)) {
        length = (size_t)(rest - name);
        rest += 1 + strspn(rest + 1, DIGITS);
    }
    return *rest ? SIZE_MAX : length;
}

struct volume *volumes_add_by_name(struct volumes *volumes, const char *name, char whole)
{
    const size_t letters = strspn(name, LETTERS), digits = strspn(name + letters, DIGITS);
    const size_t length = parent_length(name, letters + digits, whole != 0);
    if (!letters || !digits || length == SIZE_MAX || strlen(name) >= VOLUME_NAME_BYTES)
        return NULL;
    if (!length)
        return volumes_add(volumes, name);

    char parent_name[VOLUME_NAME_BYTES];
    text_format(parent_name, sizeof parent_name, "%.*s", (int)length, name);
    struct volume *parent = volumes_add_by_name(volumes, parent_name, whole);
    if (name[length] == whole)
        return parent;
    struct volume *volume = volumes_add(volumes, name);
    memcpy(volume->parent, parent_name, sizeof volume->parent);
    return volume;
}
