/* Reads a range's zones, follows their write pointers, and lends zones to writers. */
#include "core/engine/zone_table.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/units.h"

#define NO_ZONE UINT64_MAX

struct zone_table {
    struct route route;
    const struct zoning *zoning;
    uint64_t offset, end;  /* of the range, in bytes */
    uint64_t first, count; /* of its zones */
    uint64_t open_limit;   /* what others leave of the disk's */

    pthread_mutex_t lock; /* guards the rest, but for each zone's start and capacity */
    struct disk_zone *zones;
    bool *lent, *is_open;
    uint64_t *open, open_count; /* the zones that writers work on, oldest first */
    uint64_t active_count;      /* on the whole disk */
    uint64_t cursor;            /* where the search for the next zone begins, from `first` */
};

static struct disk_zone *zone_at(const struct zone_table *table, uint64_t offset)
{
    return &table->zones[offset / table->zoning->zone_bytes];
}

/* A conventional zone is written like the others, from the start of the range's part of it. */
static void fit_to_range(const struct zone_table *table, struct disk_zone *zone)
{
    if (zone->sequential)
        return;
    const uint64_t end = min_u64(zone->start + zone->capacity, table->end);
    zone->start = max_u64(zone->start, table->offset);
    zone->capacity = end - zone->start;
    zone->written = 0;
}

struct zone_table *zone_table_open(const struct route *route, uint64_t offset, uint64_t length,
                                   uint64_t first_offset, struct error *error)
{
    const struct zoning *zoning = &route->target->zoning;
    const uint64_t first = offset / zoning->zone_bytes;
    const size_t zone_count = (size_t)zoning->count;
    struct zone_table *table = must_allocate(1, sizeof *table);
    *table = (struct zone_table){
        .route = *route,
        .zoning = zoning,
        .offset = offset,
        .end = offset + length,
        .first = first,
        .count = divide_up(offset + length, zoning->zone_bytes) - first,
        .open_limit = zoning->open_limit ? zoning->open_limit : UINT64_MAX,
        .zones = must_allocate(zone_count, sizeof *table->zones),
        .lent = must_allocate(zone_count, sizeof *table->lent),
        .is_open = must_allocate(zone_count, sizeof *table->is_open),
        .open = must_allocate(zone_count, sizeof *table->open),
        .cursor = first_offset / zoning->zone_bytes - first,
    };
    pthread_mutex_init(&table->lock, NULL);
    if (!zoning->report(route->target, table->zones, error)) {
        zone_table_close(table);
        return NULL;
    }
    for (uint64_t i = 0; i < zoning->count; i++) {
        table->active_count += table->zones[i].active;
        if (i >= first && i - first < table->count)
            fit_to_range(table, &table->zones[i]);
        else if (table->zones[i].held_open && table->open_limit > 0)
            table->open_limit--;
    }
    return table;
}

void zone_table_close(struct zone_table *table)
{
    if (!table)
        return;
    pthread_mutex_destroy(&table->lock);
    free(table->open);
    free(table->is_open);
    free(table->lent);
    free(table->zones);
    free(table);
}

bool zone_table_has_pointers(const struct zone_table *table)
{
    for (uint64_t i = 0; i < table->count; i++)
        if (table->zones[table->first + i].sequential)
            return true;
    return false;
}

uint64_t zone_table_room(const struct zone_table *table, uint64_t offset)
{
    const struct disk_zone *zone = zone_at(table, offset);
    return max_u64(offset, min_u64(zone->start + zone->capacity, table->end)) - offset;
}

struct disk_zone zone_table_look(struct zone_table *table, uint64_t offset)
{
    pthread_mutex_lock(&table->lock);
    const struct disk_zone zone = *zone_at(table, offset);
    pthread_mutex_unlock(&table->lock);
    return zone;
}

uint64_t zone_table_skip_gap(const struct zone_table *table, uint64_t offset)
{
    const uint64_t zone_bytes = table->zoning->zone_bytes;
    while (offset < table->end && zone_table_room(table, offset) == 0)
        offset = round_down(offset, zone_bytes) + zone_bytes;
    return min_u64(offset, table->end);
}

bool zone_table_has_gaps(const struct zone_table *table)
{
    uint64_t offset = table->offset;
    while (offset < table->end && zone_table_room(table, offset) > 0)
        offset += zone_table_room(table, offset);
    return offset < table->end;
}

/* A zone that is partly written already takes none of the disk's resources. */
static bool may_open(const struct zone_table *table, uint64_t index)
{
    const struct disk_zone *zone = &table->zones[index];
    const uint32_t limit = table->zoning->active_limit;
    return !table->is_open[index] && !zone->read_only && table->open_count < table->open_limit &&
           (!zone->sequential || zone->active || limit == 0 || table->active_count < limit);
}

static uint64_t first_to_open(const struct zone_table *table, bool only_active)
{
    for (uint64_t i = 0; i < table->count && table->open_count < table->open_limit; i++) {
        const uint64_t index = table->first + (table->cursor + i) % table->count;
        if (may_open(table, index) && (!only_active || table->zones[index].active))
            return index;
    }
    return NO_ZONE;
}

/*
 * Where active zones are limited, those that were left partly written go first: at that limit a
 * disk may refuse to reopen a zone that it closed by itself.
 */
static uint64_t next_to_open(const struct zone_table *table)
{
    const uint64_t index = table->zoning->active_limit ? first_to_open(table, true) : NO_ZONE;
    return index != NO_ZONE ? index : first_to_open(table, false);
}

bool zone_table_check_writes(const struct zone_table *table, uint64_t record_bytes,
                             struct error *error)
{
    const struct target *target = table->route.target;
    const uint64_t zone_bytes = table->zoning->zone_bytes;
    if (table->route.traits.cached)
        return fail(error, STATUS_UNAVAILABLE, "zoned",
                    "%s is a zoned disk, whose writes must arrive in order, and the page cache "
                    "does not keep that. Use an uncached backend, such as direct",
                    target->path);
    if ((zone_at(table, table->offset)->sequential && table->offset % zone_bytes != 0) ||
        (zone_at(table, table->end - 1)->sequential && table->end % zone_bytes != 0 &&
         table->end != target->size_bytes))
        return fail_advising(
            error, ": {offset} and {length} must be multiples of its zones", STATUS_INVALID,
            "zoned", "%s is a zoned disk, and writing to one of its %s zones erases all of it",
            target->path, show_bytes(zone_bytes).text);
    if (record_bytes % table->zoning->write_bytes != 0)
        return fail_advising(error, ": change {record}", STATUS_INVALID, "alignment",
                             "a record of %" PRIu64 " is no multiple of the %" PRIu32
                             " bytes in which the zones of %s are written",
                             record_bytes, table->zoning->write_bytes, target->path);
    return next_to_open(table) != NO_ZONE ||
           fail(error, STATUS_UNAVAILABLE, "zoned",
                "no zone in this range of %s can be opened: they are read-only or offline, or "
                "zones outside it use up the disk's limit. Widen the range, or finish those "
                "(blkzone finish)",
                target->path);
}

static uint64_t open_zone(struct zone_table *table, uint64_t index)
{
    struct disk_zone *zone = &table->zones[index];
    table->active_count += zone->sequential && !zone->active;
    zone->active = zone->sequential;
    table->is_open[index] = true;
    table->open[table->open_count++] = index;
    table->cursor = index - table->first + 1;
    return index;
}

static uint64_t choose_zone(struct zone_table *table, uint64_t wanted)
{
    uint64_t index = wanted == NEXT_ZONE ? NO_ZONE : wanted / table->zoning->zone_bytes;
    if (index != NO_ZONE && table->is_open[index] && !table->lent[index])
        return index;
    if (index != NO_ZONE && may_open(table, index))
        return open_zone(table, index);
    for (uint64_t i = 0; i < table->open_count; i++)
        if (!table->lent[table->open[i]])
            return table->open[i];
    index = next_to_open(table);
    return index == NO_ZONE ? index : open_zone(table, index);
}

bool zone_table_borrow(struct zone_table *table, uint64_t wanted, struct zone_loan *loan)
{
    pthread_mutex_lock(&table->lock);
    const uint64_t index = choose_zone(table, wanted);
    if (index != NO_ZONE) {
        const struct disk_zone *zone = &table->zones[index];
        const bool full = zone->written == zone->capacity;
        const uint64_t written = full ? 0 : zone->written;
        *loan = (struct zone_loan){zone->start + written, zone->capacity - written, full};
        table->lent[index] = true;
    }
    pthread_mutex_unlock(&table->lock);
    return index != NO_ZONE;
}

static void close_zone(struct zone_table *table, uint64_t index)
{
    uint64_t kept = 0;
    for (uint64_t i = 0; i < table->open_count; i++)
        if (table->open[i] != index)
            table->open[kept++] = table->open[i];
    table->open_count = kept;
    table->is_open[index] = false;
    table->active_count -= table->zones[index].active;
    table->zones[index].active = false;
}

void zone_table_return(struct zone_table *table, uint64_t offset, uint64_t written_bytes)
{
    const uint64_t index = offset / table->zoning->zone_bytes;
    struct disk_zone *zone = &table->zones[index];
    pthread_mutex_lock(&table->lock);
    table->lent[index] = false;
    zone->written += written_bytes;
    if (zone->written == zone->capacity)
        close_zone(table, index);
    pthread_mutex_unlock(&table->lock);
}

bool zone_table_reset(struct zone_table *table, uint64_t offset, struct error *error)
{
    struct disk_zone *zone = zone_at(table, offset);
    const struct route *route = &table->route;
    if (zone->sequential && !zone->read_only && (zone->written > 0 || zone->held_open) &&
        !table->zoning->reset(route->target, route->consent, zone->start, error))
        return false;
    pthread_mutex_lock(&table->lock);
    zone->written = 0;
    if (!table->is_open[zone - table->zones]) /* an empty zone is not active */
        close_zone(table, (uint64_t)(zone - table->zones));
    pthread_mutex_unlock(&table->lock);
    return true;
}
