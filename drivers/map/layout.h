/* Address arithmetic of volumes: which leg holds a byte, and where. */
#ifndef STRATA_DRIVERS_MAP_LAYOUT_H
#define STRATA_DRIVERS_MAP_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

enum layout_kind {
    LAYOUT_MIRROR, /* every leg holds everything; with one leg, a plain linear map */
    LAYOUT_STRIPE, /* RAID0, RAID4 and RAID10 */
    LAYOUT_PARITY, /* RAID5 and RAID6: the parity rotates */
};

struct stripe_layout {
    enum layout_kind kind;
    uint32_t legs;
    uint64_t chunk_bytes;

    uint32_t near_copies; /* of a stripe: each chunk is on so many neighbouring legs */
    uint32_t row_step;    /* of a stripe: 1, or more where rows of copies lie between */

    uint32_t parity_legs;
    bool rotates_left; /* the parity starts on the last leg */
    bool symmetric;    /* a row's data starts after its parity, not on the first leg */
};

struct leg_address {
    uint32_t leg;
    uint64_t offset;
    uint64_t run_bytes; /* that follow on the same leg; UINT64_MAX if all do */
};

uint32_t layout_copies(const struct stripe_layout *layout);

/* `copy` picks among mirrors, and wraps round. */
struct leg_address layout_locate(const struct stripe_layout *layout, uint64_t offset,
                                 uint32_t copy);

/* From md's level ("raid5") and layout number. False for one that is not known here. */
bool layout_of_md(const char *level, uint64_t number, uint32_t disks, uint64_t chunk_bytes,
                  struct stripe_layout *layout);

#endif
