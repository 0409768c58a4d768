/*
 * How the range is dealt out to members, from reads alone. Reads see "columns": a member, or a
 * set of mirrors that serve the same chunks.
 */
#ifndef STRATA_PROBES_RAID_LAYOUT_H
#define STRATA_PROBES_RAID_LAYOUT_H

#include "probes/raid/period.h"

#define CELLS_MAX 256
#define PROFILE_MAX (2 * MEMBERS_MAX + 2)

/* What reads of one chunk of the period do to reads of the reference chunk. */
enum chunk_relation {
    CELL_APART,
    CELL_COLLIDES,
    CELL_REBUILT, /* collides with every column: its member is missing */
};

/* How far the search came, in order. */
enum layout_outcome {
    LAYOUT_UNKNOWN,
    LAYOUT_NO_STRIDE,
    LAYOUT_UNCONFIRMED,
    LAYOUT_CHUNK_ONLY,
    LAYOUT_FOUND,
};

struct array_layout {
    enum layout_outcome outcome;
    uint32_t burst;

    /* From LAYOUT_CHUNK_ONLY on. */
    uint64_t chunk_bytes;
    uint64_t origin; /* of the first whole chunk, from the start of the range */

    /* With LAYOUT_FOUND. */
    uint32_t cell_count; /* chunks in a period */
    enum chunk_relation cells[CELLS_MAX];
    uint32_t columns; /* with the missing ones */
    uint32_t missing;
    uint32_t first_cell[MEMBERS_MAX]; /* of each column, ascending */
    uint32_t
        parity; /* chunks a stripe, where the period shows it; 0 where columns just take turns */

    /* The time of a burst shared between a chunk's start and a place so many half chunks on. */
    uint32_t profile_count;
    double profile_ns[PROFILE_MAX];
};

/*
 * `parallelism` is how many reads the whole target serves at once; it bounds the bursts tried.
 * If the system says that the target is `striped`, a search that finds a trace of that goes on for
 * as long as the queues live.
 */
void layout_find(struct open_queues *queues, double read_ns, double parallelism, bool striped,
                 struct array_layout *layout);

static inline bool layout_column_missing(const struct array_layout *layout, uint32_t column)
{
    return layout->cells[layout->first_cell[column]] == CELL_REBUILT;
}

static inline uint64_t layout_column_offset(const struct array_layout *layout, uint32_t column)
{
    return layout->origin + layout->first_cell[column] * layout->chunk_bytes;
}

/* Records of `record_bytes`, at most a chunk, that all lie on one column. */
struct grid layout_column_grid(const struct array_layout *layout, uint32_t column,
                               uint32_t record_bytes);

#endif
