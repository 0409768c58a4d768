/*
 * The zones of one range of a host-managed disk, shared by all threads of a job. Writers borrow a
 * zone for each write, so that a zone never has two in flight: nothing between here and the disk
 * promises to keep their order.
 */
#ifndef STRATA_CORE_ENGINE_ZONE_TABLE_H
#define STRATA_CORE_ENGINE_ZONE_TABLE_H

#include "core/engine/backend.h"

#define NEXT_ZONE UINT64_MAX

struct zone_table;

/* Asks the disk. Writing in sequence begins with the zone that holds `first_offset`. */
struct zone_table *zone_table_open(const struct route *route, uint64_t offset, uint64_t length,
                                   uint64_t first_offset, struct error *error);
void zone_table_close(struct zone_table *table); /* takes NULL */

/* Whether the range has a zone with a write pointer; whether it has bytes that hold nothing. */
bool zone_table_has_pointers(const struct zone_table *table);
bool zone_table_has_gaps(const struct zone_table *table);

/* Refuses, with the cure, a route, range or record size with which the zones cannot be written. */
bool zone_table_check_writes(const struct zone_table *table, uint64_t record_bytes,
                             struct error *error);

/* How many bytes can be used from `offset` on, within its zone: 0 past the zone's capacity. */
uint64_t zone_table_room(const struct zone_table *table, uint64_t offset);

/* `offset` if it has room, else the next that has, or the end of the range. */
uint64_t zone_table_skip_gap(const struct zone_table *table, uint64_t offset);

/* The zone that holds `offset`, as it is just now. */
struct disk_zone zone_table_look(struct zone_table *table, uint64_t offset);

struct zone_loan {
    uint64_t offset, room; /* the write pointer, and what fits behind it */
    bool full;             /* zone_table_reset must come before the write */
};

/*
 * Lends the zone that holds `wanted`, or with NEXT_ZONE the next in sequence; but another if that
 * one is lent, or the disk's limits on open zones demand it. False if none is free just now.
 */
bool zone_table_borrow(struct zone_table *table, uint64_t wanted, struct zone_loan *loan);
void zone_table_return(struct zone_table *table, uint64_t offset, uint64_t written_bytes);

/* Empties the zone that holds `offset`, if it has a write pointer and data. It may block. */
bool zone_table_reset(struct zone_table *table, uint64_t offset, struct error *error);

#endif
