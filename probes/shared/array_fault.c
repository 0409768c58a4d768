#include "probes/shared/array_fault.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "drivers/graph/fault.h"

const char *array_bad_blocks(const struct node *array, struct arena *arena)
{
    struct text *list = arena_text(arena);
    EACH_EDGE (edge, array->below)
        if (edge->bad_bytes > 0)
            text_add(list, "%s%s of bad blocks on %s", list->length ? " and " : "",
                     show_bytes(edge->bad_bytes).text, member_title(edge).text);
    return list->length ? arena_format(arena, "array %s lists %s", array->label, text_string(list))
                        : NULL;
}

const char *array_fault(const struct node *device, struct arena *arena)
{
    const struct array_condition *array = &device->whole->array;
    const char *name = device->whole->label;
    if (array->degraded || array->failed)
        return arena_format(arena, "array %s %s: it lacks %s of its members%s", name,
                            array->failed ? "has failed" : "is degraded",
                            show_count(array->degraded).text,
                            members_out_of_step(device->whole).text);
    if (array->mismatched_sectors > 0 && array_has_parity(array))
        return arena_format(arena, "array %s", node_fault(device->whole).text);
    return array_bad_blocks(device->whole, arena);
}
