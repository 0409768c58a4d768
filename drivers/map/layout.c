#include "drivers/map/layout.h"

#include <string.h>

uint32_t layout_copies(const struct stripe_layout *layout)
{
    if (layout->kind == LAYOUT_MIRROR)
        return layout->legs;
    return layout->kind == LAYOUT_STRIPE ? layout->near_copies : 1;
}

static uint32_t leg_beside_parity(const struct stripe_layout *layout, uint64_t row,
                                  uint32_t position)
{
    const uint32_t turn = (uint32_t)(row % layout->legs);
    const uint32_t parity = layout->rotates_left ? layout->legs - 1 - turn : turn;
    const uint32_t after_parity = parity + layout->parity_legs;
    if (layout->symmetric)
        return (after_parity + position) % layout->legs;
    if (after_parity > layout->legs) /* RAID6's second parity has wrapped to the first leg */
        return position + 1;
    return position < parity ? position : position + layout->parity_legs;
}

struct leg_address layout_locate(const struct stripe_layout *layout, uint64_t offset, uint32_t copy)
{
    copy %= layout_copies(layout);
    if (layout->kind == LAYOUT_MIRROR)
        return (struct leg_address){copy, offset, UINT64_MAX};

    const uint64_t chunk = offset / layout->chunk_bytes;
    const uint64_t within = offset % layout->chunk_bytes;
    uint64_t row;
    uint32_t leg;
    if (layout->kind == LAYOUT_STRIPE) {
        const uint64_t slot = chunk * layout->near_copies + copy;
        row = slot / layout->legs * layout->row_step;
        leg = (uint32_t)(slot % layout->legs);
    } else {
        const uint32_t data_legs = layout->legs - layout->parity_legs;
        row = chunk / data_legs;
        leg = leg_beside_parity(layout, row, (uint32_t)(chunk % data_legs));
    }
    return (struct leg_address){leg, row * layout->chunk_bytes + within,
                                layout->chunk_bytes - within};
}

/* md packs near copies, far copies and an "offset" flag into one number. */
static bool describe_raid10(uint64_t number, struct stripe_layout *layout)
{
    const uint32_t far_copies = number >> 8 & 0xff;
    layout->near_copies = number & 0xff;
    layout->row_step = number >> 16 & 1 ? far_copies : 1;
    return layout->near_copies > 0 && far_copies > 0;
}

/* 0 and 1 are left- and right-asymmetric, 2 and 3 left- and right-symmetric. */
static bool describe_parity(uint64_t number, uint32_t parity_legs, struct stripe_layout *layout)
{
    layout->kind = LAYOUT_PARITY;
    layout->parity_legs = parity_legs;
    layout->rotates_left = number % 2 == 0;
    layout->symmetric = number >= 2;
    return number <= 3 && layout->legs > parity_legs;
}

bool layout_of_md(const char *level, uint64_t number, uint32_t disks, uint64_t chunk_bytes,
                  struct stripe_layout *layout)
{
    *layout =
        (struct stripe_layout){LAYOUT_STRIPE, disks, chunk_bytes, .near_copies = 1, .row_step = 1};
    if (strcmp(level, "raid1") == 0) {
        layout->kind = LAYOUT_MIRROR;
        return disks > 0;
    }
    if (disks == 0 || chunk_bytes == 0)
        return false;
    if (strcmp(level, "raid4") == 0) /* a stripe over all but the last disk */
        return --layout->legs > 0;
    if (strcmp(level, "raid10") == 0)
        return describe_raid10(number, layout);
    if (strcmp(level, "raid5") == 0)
        return describe_parity(number, 1, layout);
    if (strcmp(level, "raid6") == 0)
        return describe_parity(number, 2, layout);
    return strcmp(level, "raid0") == 0;
}
