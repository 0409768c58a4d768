#include "probes/stress/windows.h"

#include "core/base/memory.h"
#include "core/base/random.h"

#define RANDOM_TRIES (8 * STRESS_WINDOWS)

struct placing {
    struct map_window *windows;
    size_t count;
    uint64_t bytes; /* of each */
};

static void try_window(struct placing *placing, uint64_t offset)
{
    for (size_t i = 0; i < placing->count; i++) {
        const uint64_t other = placing->windows[i].offset;
        if (max_u64(offset, other) - min_u64(offset, other) < placing->bytes)
            return;
    }
    if (placing->count < STRESS_WINDOWS)
        placing->windows[placing->count++] = (struct map_window){offset, placing->bytes};
}

/* Both ends, then the places where a driver's 28, 31 or 32 bits run out, then anywhere. */
size_t windows_place(struct map_window *windows, struct map_window range, uint32_t sector_bytes,
                     uint64_t most_bytes, uint64_t key)
{
    const uint64_t sector = sector_bytes, offset = range.offset;
    const uint64_t sectors =
        (range.length <= most_bytes ? range.length : most_bytes / STRESS_WINDOWS) / sector;
    const uint64_t last = range.length / sector - sectors, lead = sectors / 2 * sector;
    const uint64_t borders[] = {2 * GIB, 4 * GIB, sector << 28, sector << 31, sector << 32};
    struct placing placing = {windows, 0, sectors * sector};
    try_window(&placing, offset);
    try_window(&placing, offset + last * sector);
    for (size_t i = 0; i < COUNT_OF(borders); i++)
        if (borders[i] >= offset + lead && borders[i] - lead <= offset + last * sector)
            try_window(&placing, offset + round_down(borders[i] - lead - offset, sector));
    struct random random = {key};
    for (uint32_t i = 0; i < RANDOM_TRIES; i++)
        try_window(&placing, offset + random_below(&random, last + 1) * sector);
    return placing.count;
}
