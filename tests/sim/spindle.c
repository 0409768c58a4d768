#include "tests/sim/spindle.h"

#include <math.h>

#include "core/base/memory.h"

#define TRACK_SKEW 0.137 /* of a turn, from one track's first sector to the next one's */

struct place {
    double track; /* the fraction is how far along it */
    double bytes_per_s;
};

struct spindle spindle_typical(uint64_t size_bytes)
{
    return (struct spindle){
        .size_bytes = size_bytes,
        .rpm = 7200,
        .outer_bytes_per_s = 200e6,
        .outer_to_inner = 2,
        .zones = 24,
        .track_seek_ns = NS_PER_MS,
        .full_stroke_ns = 16 * NS_PER_MS,
        .command_ns = 100 * NS_PER_US,
    };
}

static double turn_s(const struct spindle *disk)
{
    return 60 / disk->rpm;
}

static double zone_bytes_per_s(const struct spindle *disk, uint32_t zone)
{
    const double inward = (double)zone / (disk->zones - 1);
    return disk->outer_bytes_per_s * (1 - inward * (1 - 1 / disk->outer_to_inner));
}

static double track_count(const struct spindle *disk)
{
    const double mean_bytes_per_s = disk->outer_bytes_per_s * (1 + 1 / disk->outer_to_inner) / 2;
    return (double)disk->size_bytes / (mean_bytes_per_s * turn_s(disk));
}

static struct place locate(const struct spindle *disk, uint64_t offset)
{
    const double zone_tracks = track_count(disk) / disk->zones;
    double rest_bytes = (double)offset;
    for (uint32_t zone = 0;; zone++) {
        const double bytes_per_s = zone_bytes_per_s(disk, zone);
        const double track_bytes = bytes_per_s * turn_s(disk);
        if (rest_bytes < zone_tracks * track_bytes || zone == disk->zones - 1)
            return (struct place){zone * zone_tracks + rest_bytes / track_bytes, bytes_per_s};
        rest_bytes -= zone_tracks * track_bytes;
    }
}

/* The arm accelerates over short distances and coasts over long ones. */
static double seek_s(const struct spindle *disk, double tracks)
{
    if (tracks < 1)
        return 0;
    const double stroke = fmin(1, (tracks - 1) / track_count(disk));
    const double travel_ns = (double)(disk->full_stroke_ns - disk->track_seek_ns);
    return ((double)disk->track_seek_ns + travel_ns * (0.7 * sqrt(stroke) + 0.3 * stroke)) / 1e9;
}

/* When the head, free from `start_s`, is over the first byte of `to`. */
static double arrival_s(const struct spindle *disk, struct place to, double start_s)
{
    const struct place from = locate(disk, disk->end_offset);
    const double settled_s = start_s + (double)disk->command_ns / 1e9 +
                             seek_s(disk, fabs(floor(to.track) - floor(from.track)));
    const double ahead = to.track + floor(to.track) * TRACK_SKEW - settled_s / turn_s(disk);
    return settled_s + (ahead - floor(ahead)) * turn_s(disk);
}

uint64_t spindle_serve(void *model, struct request *request, uint64_t now_ns)
{
    struct spindle *disk = model;
    const uint64_t start_ns = max_u64(now_ns, disk->free_ns);
    if (request->op == OP_FLUSH || request->op == OP_PING)
        return disk->free_ns = start_ns + disk->command_ns;

    const struct place place = locate(disk, request->offset);
    const double start_s = (double)start_ns / 1e9;
    const bool streams = request->offset == disk->end_offset;
    const double wait_s = streams ? 0 : arrival_s(disk, place, start_s) - start_s;
    disk->end_offset = request->offset + request->length;
    disk->free_ns = start_ns + (uint64_t)((wait_s + request->length / place.bytes_per_s) * 1e9);
    return disk->free_ns;
}
