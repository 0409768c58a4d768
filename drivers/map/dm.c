/* The map of a device-mapper volume, from the lines of its table. */
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "drivers/map/volume.h"
#include "drivers/sysfs.h"

#define STRIPES_LIMIT 4096

/* Each of these begins its parameters with the device and sector that reads go to. */
static bool is_linear(const char *type)
{
    return strcmp(type, "linear") == 0 || strcmp(type, "delay") == 0 || strcmp(type, "flakey") == 0;
}

bool dm_type_is_mapped(const char *type)
{
    return is_linear(type) || strcmp(type, "striped") == 0;
}

static bool take_number(char **words, uint64_t *number)
{
    const char *word = strsep(words, " ");
    return word && parse_count(word, number);
}

/* "8:16 2048" */
static bool take_leg(struct volume *volume, char **words, struct leg *leg)
{
    char numbers[PATH_MAX], sysfs[PATH_MAX];
    uint64_t sector;
    const char *device = strsep(words, " ");
    text_format(numbers, sizeof numbers, "%s/sys/dev/block", system_root());
    if (!device || !strchr(device, ':') || !sysfs_resolve(numbers, device, sysfs) ||
        !take_number(words, &sector))
        return false;
    *leg = (struct leg){volume_member(volume, sysfs), sector * SYSFS_SECTOR_BYTES};
    return true;
}

/* "2 128", for two legs and chunks of 128 sectors */
static bool take_stripe(char **words, struct layout *layout)
{
    uint64_t legs, chunk_sectors;
    return take_number(words, &legs) && legs <= STRIPES_LIMIT &&
           take_number(words, &chunk_sectors) &&
           layout_of_md("raid0", 0, (uint32_t)legs, chunk_sectors * SYSFS_SECTOR_BYTES, layout);
}

bool dm_add_line(struct volume *volume, uint64_t start_sector, uint64_t sectors, const char *type,
                 const char *parameters)
{
    char *copy = must_copy(parameters), *words = copy;
    struct layout layout = {.kind = LAYOUT_MIRROR, .legs = 1};
    bool understood = dm_type_is_mapped(type) && (is_linear(type) || take_stripe(&words, &layout));
    if (understood) {
        struct leg *legs = volume_add_segment(volume, start_sector * SYSFS_SECTOR_BYTES,
                                              sectors * SYSFS_SECTOR_BYTES, &layout);
        for (uint32_t i = 0; understood && i < layout.legs; i++)
            understood = take_leg(volume, &words, &legs[i]);
    }
    if (!understood)
        volume_unmap(volume, "strata cannot map the addresses of dm-%s", type);
    free(copy);
    return understood;
}
