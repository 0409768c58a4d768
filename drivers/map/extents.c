#include "drivers/map/extents.h"

#include <stdlib.h>

#include "core/base/memory.h"

void extents_add(struct extents *extents, struct file_extent extent)
{
    if (extents->count > 0) {
        struct file_extent *last = &extents->items[extents->count - 1];
        if (last->file_offset + last->length == extent.file_offset &&
            last->device_offset + last->length == extent.device_offset) {
            last->length += extent.length;
            return;
        }
    }
    if (extents->count == extents->capacity) {
        extents->capacity = 2 * extents->capacity + 16;
        extents->items = must_resize(extents->items, extents->capacity, sizeof extent);
    }
    extents->items[extents->count++] = extent;
}

void extents_free(struct extents *extents)
{
    free(extents->items);
    *extents = (struct extents){0};
}
