/* Moves a job's requests to where its zones allow them, and resets zones as fio does. */
#include "probes/fio/source/zones.h"

#include <stdlib.h>

#include "core/base/memory.h"
#include "core/engine/zone_table.h"

#define ZONES_LIMIT (1 << 22)

struct zone_range {
    struct target seen; /* the file as its table sees it: with max_open_zones, or emulated zones */
    struct data_file *file;
    struct zone_table *table;
    uint32_t users;
};

static bool report(const struct target *target, struct disk_zone *zones, struct error *error)
{
    const struct data_file *file = ((const struct zone_range *)target)->file;
    const uint64_t zone_bytes = file->emulated_zone_bytes;
    for (uint64_t i = 0; i < file->emulated_zones; i++)
        zones[i] = (struct disk_zone){i * zone_bytes, zone_bytes, file->emulated_pointers[i], true};
    return zone_bytes || file->target->zoning.report(file->target, zones, error);
}

static bool reset(const struct target *target, const struct consent *consent, uint64_t offset,
                  struct error *error)
{
    const struct data_file *file = ((const struct zone_range *)target)->file;
    if (!file->emulated_zone_bytes)
        return file->target->zoning.reset(file->target, consent, offset, error);
    file->emulated_pointers[offset / file->emulated_zone_bytes] = 0;
    return true;
}

static bool emulate(const struct extent *extent, uint64_t zone_bytes, struct error *error)
{
    struct data_file *file = extent->file;
    const uint64_t needed = (extent->offset + extent->length) / zone_bytes;
    if (!file->emulated_zone_bytes) {
        const uint64_t count = max_u64(needed, file->size_bytes / zone_bytes);
        if (count > ZONES_LIMIT)
            return fail_limit(error, "that makes more zones than the limit of %s: raise zonesize",
                              show_count(ZONES_LIMIT).text);
        file->emulated_zones = count;
        file->emulated_zone_bytes = zone_bytes;
        file->emulated_pointers = must_allocate((size_t)count, sizeof *file->emulated_pointers);
    }
    return (zone_bytes == file->emulated_zone_bytes && needed <= file->emulated_zones) ||
           fail_usage(error, "the jobs on %s differ on its zones: give them one zonesize",
                      file->path);
}

static bool is_zoned(const struct fio_job *job)
{
    return job->spec->zonemode == ZONES_ZBD && !job->spec->create_only;
}

/* Joins a range that is open already, and counts in `*apart` the jobs on other ranges of the file.
 */
static bool find_range(const struct fio_job *jobs, uint32_t count, struct extent *extent,
                       uint32_t *apart, struct error *error)
{
    for (const struct fio_job *job = jobs; job < jobs + count; job++) {
        for (const struct extent *other = job->extents;
             is_zoned(job) && other < job->extents + job->extent_count; other++) {
            if (other->file != extent->file)
                continue;
            if (other->offset == extent->offset && other->length == extent->length)
                extent->zones = extent->zones ? extent->zones : other->zones;
            else if (other->offset < extent->offset + extent->length &&
                     extent->offset < other->offset + other->length)
                return fail_usage(error,
                                  "jobs that run together under zonemode=zbd must have the same "
                                  "range of %s, or ranges that do not meet",
                                  extent->file->path);
            else
                *apart += spec_modifies(job->spec);
        }
    }
    return true;
}

static uint32_t share_of_limit(uint64_t limit, uint32_t apart)
{
    return limit ? (uint32_t)max_u64(1, limit / (apart + 1)) : 0;
}

static bool open_range(const struct job_spec *spec, struct extent *extent, uint32_t apart,
                       struct error *error)
{
    struct data_file *file = extent->file;
    struct zone_range *range = extent->zones = must_allocate(1, sizeof *range);
    *range = (struct zone_range){*file->target, file, .users = 1};
    struct zoning *zoning = &range->seen.zoning;
    if (!zoning->count && !emulate(extent, spec->zonesize, error))
        return false;
    if (!zoning->count)
        *zoning = (struct zoning){file->emulated_zones, spec->zonesize, .write_bytes = 1};
    if (spec->max_open_zones && (!zoning->open_limit || spec->max_open_zones < zoning->open_limit))
        zoning->open_limit = (uint32_t)spec->max_open_zones;
    if (zoning->active_limit && (!zoning->open_limit || zoning->active_limit < zoning->open_limit))
        zoning->open_limit = zoning->active_limit;
    zoning->open_limit = share_of_limit(zoning->open_limit, apart);
    zoning->report = report;
    zoning->reset = reset;
    range->table =
        zone_table_open(&(struct route){.target = &range->seen, .consent = file->consent},
                        extent->offset, extent->length, extent->offset, error);
    return range->table != NULL;
}

bool zones_open(struct fio_job *jobs, uint32_t count, struct error *error)
{
    for (struct fio_job *job = jobs; job < jobs + count; job++) {
        for (struct extent *extent = job->extents;
             is_zoned(job) && extent < job->extents + job->extent_count; extent++) {
            uint32_t apart = 0;
            const bool found = find_range(jobs, count, extent, &apart, error);
            if (extent->zones)
                extent->zones->users++;
            if (found && extent->contended && job->spec->verify)
                return fail_usage(error,
                                  "%s: verify under zonemode=zbd needs the zones to itself: give "
                                  "the jobs ranges of their own, with offset_increment",
                                  job->section->place);
            if (!found || (!extent->zones && !open_range(job->spec, extent, apart, error)) ||
                (spec_modifies(job->spec) &&
                 !zone_table_check_writes(extent->zones->table,
                                          spec_sizes(job->spec, DIRECTION_WRITE).low, error)))
                return blame_job(job, error);
        }
    }
    return true;
}

void zones_close(struct fio_job *jobs, uint32_t count)
{
    for (struct fio_job *job = jobs; job < jobs + count; job++) {
        for (uint32_t i = 0; i < job->extent_count; i++) {
            struct zone_range *range = job->extents[i].zones;
            if (range && --range->users == 0) {
                zone_table_close(range->table);
                free(range);
            }
        }
    }
}

/* How much of a zone the request may fall in. */
static uint64_t usable_bytes(const struct disk_zone *zone, const struct job_spec *spec,
                             enum direction direction)
{
    if (direction == DIRECTION_READ)
        return zone->sequential && !spec->read_beyond_wp ? zone->written : zone->capacity;
    const bool spared = spec->verify && zone->sequential && zone->written == zone->capacity;
    return zone->read_only || spared ? 0 : zone->capacity;
}

/* From its own zone on: to the end of the range, or for random requests all the way round. */
static bool find_usable(const struct extent *extent, const struct walk *walk,
                        enum direction direction, struct span *span, struct disk_zone *zone)
{
    const uint64_t zone_bytes = extent->zones->seen.zoning.zone_bytes;
    const uint64_t least = max_u64(1, walk->sizes[direction].low);
    const uint64_t end = extent->offset + extent->length;
    const bool random = walk->spec->rw.random;
    uint64_t start = round_down(span->offset, zone_bytes), within = span->offset - start;
    for (uint64_t left = (random ? extent->length : end - start) / zone_bytes; left > 0; left--) {
        *zone = zone_table_look(extent->zones->table, start);
        const uint64_t usable = usable_bytes(zone, walk->spec, direction);
        if (random && usable >= least && within + least > usable)
            within = round_down(within % (usable - least + 1), least);
        if (within + least <= usable) {
            span->offset = start + within;
            span->length = (uint32_t)min_u64(span->length, round_down(usable - within, least));
            return true;
        }
        start = start + zone_bytes == end ? extent->offset : start + zone_bytes;
        within = random ? within : 0;
    }
    return false;
}

enum zone_answer zones_place(const struct extent *extent, const struct walk *walk,
                             enum direction direction, struct span *span, struct error *error)
{
    struct zone_table *table = extent->zones->table;
    const uint32_t length = span->length;
    struct disk_zone zone;
    struct zone_loan loan;
    if (!find_usable(extent, walk, direction, span, &zone))
        return ZONE_NONE_LEFT;
    if (direction == DIRECTION_READ || !zone.sequential)
        return ZONE_PLACED;
    if (!zone_table_borrow(table, span->offset, &loan))
        return ZONE_BUSY;
    if (!zone_table_look(table, loan.offset).sequential) { /* it is written in place, unlent */
        zone_table_return(table, loan.offset, loan.room);
    } else if (loan.full && (walk->spec->verify || !zone_table_reset(table, loan.offset, error))) {
        zone_table_return(table, loan.offset, 0);
        return walk->spec->verify ? ZONE_BUSY : ZONE_FAILED;
    }
    *span = (struct span){loan.offset, (uint32_t)min_u64(length, loan.room)};
    return loan.full ? ZONE_PLACED_AFTER_RESET : ZONE_PLACED;
}

/* After a failure the pointer is unknown: the zone counts as full, and so is reset before more use.
 */
void zones_finish_write(const struct extent *extent, struct span span, bool failed)
{
    const struct data_file *file = extent->file;
    const struct disk_zone zone = zone_table_look(extent->zones->table, span.offset);
    const uint64_t advance = failed ? zone.capacity - zone.written : span.length;
    if (file->emulated_zone_bytes)
        file->emulated_pointers[span.offset / file->emulated_zone_bytes] += advance;
    if (zone.sequential)
        zone_table_return(extent->zones->table, span.offset, advance);
}

bool zones_reset_all(const struct extent *extent, struct error *error)
{
    const uint64_t zone_bytes = extent->zones->seen.zoning.zone_bytes;
    for (uint64_t at = 0; at < extent->length; at += zone_bytes)
        if (!zone_table_reset(extent->zones->table, extent->offset + at, error))
            return false;
    return true;
}
