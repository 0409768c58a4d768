/* Only Linux says where files keep their data. */
#include "drivers/map/extents.h"

bool extents_of_file(int descriptor, uint64_t offset, uint64_t length, struct extents *extents,
                     struct error *error)
{
    (void)descriptor, (void)offset, (void)length, (void)extents;
    return fail(error, STATUS_UNAVAILABLE, "map", "strata can map files only on Linux");
}

bool filesystem_has_several_devices(int descriptor)
{
    (void)descriptor;
    return false;
}
