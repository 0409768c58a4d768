/* The zones of a range: marking them, finding slow and dead stretches, drawing and keeping them. */
#include "probes/shared/exercise/surface.h"

#include <stdlib.h>

#include "core/result/view.h"

#define SMALLEST_ZONE_BITS 9
#define GOOD_ZONE_WEIGHT 4 /* against a damaged one, in finding a dead tail */
#define MAP_COLUMNS 64
#define MAP_CELLS_MAX (8 * MAP_COLUMNS)

enum surface_mark { MARK_UNREAD, MARK_GOOD, MARK_DAMAGED, MARK_SLOW };

static size_t zone_count(const struct surface *surface)
{
    return (size_t)divide_up(surface->length, UINT64_C(1) << surface->zone_bits);
}

static size_t zone_at(const struct surface *surface, uint64_t offset)
{
    return (size_t)((offset - surface->offset) >> surface->zone_bits);
}

void surface_init(struct surface *surface, uint64_t offset, uint64_t length)
{
    surface->offset = offset;
    surface->length = length;
    surface->zone_bits = SMALLEST_ZONE_BITS;
    while (divide_up(length, UINT64_C(1) << surface->zone_bits) > SURFACE_ZONES)
        surface->zone_bits++;
}

void surface_mark_read(struct surface *surface, uint64_t offset, uint64_t length,
                       uint64_t latency_ns)
{
    const size_t last = zone_at(surface, offset + length - 1);
    for (size_t i = zone_at(surface, offset); i <= last; i++) {
        surface->zones[i].read = true;
        surface->zones[i].worst_ns = max_u64(surface->zones[i].worst_ns, latency_ns);
    }
}

void surface_mark_damaged(struct surface *surface, uint64_t offset, uint64_t length)
{
    const size_t last = zone_at(surface, offset + length - 1);
    for (size_t i = zone_at(surface, offset); i <= last; i++)
        surface->zones[i].damaged = true;
}

bool surface_next_slow(const struct surface *surface, uint64_t slow_ns, size_t *zone,
                       struct slow_region *region)
{
    const size_t count = zone_count(surface);
    while (*zone < count && surface->zones[*zone].worst_ns <= slow_ns)
        ++*zone;
    if (*zone == count)
        return false;
    const uint64_t start = (uint64_t)*zone << surface->zone_bits;
    *region = (struct slow_region){.offset = surface->offset + start};
    for (; *zone < count && surface->zones[*zone].worst_ns > slow_ns; ++*zone)
        region->worst_ns = max_u64(region->worst_ns, surface->zones[*zone].worst_ns);
    region->length = min_u64((uint64_t)*zone << surface->zone_bits, surface->length) - start;
    return true;
}

uint64_t surface_dead_tail(const struct surface *surface)
{
    uint64_t start = surface->length;
    int64_t score = 0, best = 0;
    for (size_t i = zone_count(surface); i-- > 0;) {
        score += surface->zones[i].damaged ? 1 : -GOOD_ZONE_WEIGHT;
        if (score > best) {
            best = score;
            start = (uint64_t)i << surface->zone_bits;
        }
    }
    return surface->offset + start;
}

/* The worst of the zones. A cell that was read only in part is not called good. */
static enum surface_mark mark_of(const struct surface_zone *zones, size_t count, uint64_t slow_ns)
{
    bool slow = false, read = true;
    for (size_t i = 0; i < count; i++) {
        if (zones[i].damaged)
            return MARK_DAMAGED;
        slow |= zones[i].worst_ns > slow_ns;
        read &= zones[i].read;
    }
    return slow ? MARK_SLOW : read ? MARK_GOOD : MARK_UNREAD;
}

void surface_draw(const struct surface *surface, uint64_t slow_ns, struct result *result)
{
    static const struct map_key legend[] = {
        [MARK_UNREAD] = {"not read", '_', TONE_NONE},
        [MARK_GOOD] = {"good", '.', TONE_GOOD},
        [MARK_DAMAGED] = {"damaged", 'X', TONE_BAD},
        [MARK_SLOW] = {"slow", 's', TONE_WARNING},
    };
    const size_t count = zone_count(surface);
    size_t cell_zones = 1;
    while (count > cell_zones * MAP_CELLS_MAX)
        cell_zones *= 2;

    char title[80] = "Surface";
    if (surface->offset > 0)
        text_format(title, sizeof title, "Surface, counted from offset %s",
                    show_count(surface->offset).text);
    json_t *map = view_map(result, title, legend, COUNT_OF(legend) - (slow_ns == UINT64_MAX),
                           MAP_COLUMNS, (uint64_t)cell_zones << surface->zone_bits);
    for (size_t first = 0; first < count; first += cell_zones)
        view_add_map_cell(map, mark_of(&surface->zones[first],
                                       (size_t)min_u64(cell_zones, count - first), slow_ns));
}

static size_t zone_code(const struct surface_zone *zone, bool timed)
{
    return (timed ? histogram_bucket(zone->worst_ns) << 2 : 0) | (size_t)zone->damaged << 1 |
           zone->read;
}

json_t *surface_keep(const struct surface *surface, bool timed)
{
    struct text words = {0};
    for (size_t first = 0, end; first < zone_count(surface); first = end) {
        const size_t code = zone_code(&surface->zones[first], timed);
        for (end = first + 1;
             end < zone_count(surface) && zone_code(&surface->zones[end], timed) == code;)
            end++;
        text_add(&words, "%s%zx", first ? " " : "", code);
        if (end - first > 1)
            text_add(&words, "*%zx", end - first);
    }
    return json_take_text(&words);
}

bool surface_restore(const char *kept, struct surface *surface)
{
    size_t zone = 0;
    for (char *end; *kept; kept = end) {
        const unsigned long code = strtoul(kept, &end, 16);
        unsigned long count = *end == '*' ? strtoul(end + 1, &end, 16) : 1;
        if (end == kept || code >> 2 >= HISTOGRAM_BUCKETS || count > zone_count(surface) - zone)
            return false;
        for (; count > 0; count--, zone++)
            if (code != 0) /* untouched pages take no memory */
                surface->zones[zone] =
                    (struct surface_zone){histogram_bucket_floor(code >> 2), code & 1, code & 2};
    }
    return zone == zone_count(surface);
}
