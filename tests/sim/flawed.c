#include "tests/sim/flawed.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"

#define SECTOR 512

static bool touches(struct flawed_extent extent, uint64_t offset, uint64_t length)
{
    return extent.length > 0 && extent.offset < offset + length &&
           offset < extent.offset + extent.length;
}

static bool is_due(const struct flawed *disk, uint64_t every)
{
    return every != 0 && disk->requests % every == 0;
}

static bool fails(const struct flawed *disk, enum operation op, uint64_t offset, uint64_t length)
{
    if (disk->offline_after != 0 && disk->requests > disk->offline_after)
        return true;
    if (op == OP_WRITE)
        return touches(disk->unwritable, offset, length) || is_due(disk, disk->tear_every);
    for (size_t i = 0; i < FLAWED_EXTENTS_MAX; i++) {
        if (touches(disk->unreadable[i], offset, length))
            return true;
    }
    return is_due(disk, disk->fail_read_every);
}

static void move(struct flawed *disk, const struct request *request, uint64_t now_ns,
                 uint64_t done_ns, uint64_t length)
{
    for (uint64_t at = request->moved; at < request->moved + length; at += SECTOR) {
        const uint64_t place = (request->offset + at) % disk->capacity_bytes;
        disk->overlaps += disk->busy_until_ns[place / SECTOR] > now_ns;
        disk->busy_until_ns[place / SECTOR] = done_ns;
        if (request->op == OP_WRITE && request->outcome < 0)
            memset(disk->store + place, 0x3c, SECTOR);
        else if (request->op == OP_WRITE && !touches(disk->drops_writes, place, SECTOR))
            memcpy(disk->store + place, request->buffer + at, SECTOR);
        else if (request->op == OP_READ && !is_due(disk, disk->idle_read_every))
            memcpy(request->buffer + at, disk->store + place, SECTOR);
    }
    if (request->op == OP_READ && is_due(disk, disk->flip_every))
        request->buffer[request->moved] ^= 4;
}

static uint64_t serve(void *model, struct request *request, uint64_t now_ns)
{
    struct flawed *disk = model;
    const uint64_t offset = request->offset + request->moved;
    uint64_t done_ns = now_ns + 50 * NS_PER_US + random_below(&disk->random, NS_PER_MS);
    if (disk->requests++ > 0)
        disk->longest_lull_ns = max_u64(disk->longest_lull_ns, now_ns - disk->last_ns);
    disk->last_ns = now_ns;
    if (request->op == OP_FLUSH) {
        disk->flushes++;
        return done_ns;
    }
    const uint64_t length =
        is_due(disk, disk->short_every) ? SECTOR : request->length - request->moved;
    request->outcome = fails(disk, request->op, offset, length) ? -EIO : (int64_t)length;
    disk->failures += request->outcome < 0;
    disk->unaligned += offset % 4096 != 0;
    disk->longest = max_u64(disk->longest, length);
    disk->lowest = min_u64(disk->lowest, offset);
    disk->highest = max_u64(disk->highest, offset + length);
    if (touches(disk->slow, offset, length))
        done_ns += 300 * NS_PER_MS;
    if (disk->store)
        move(disk, request, now_ns, done_ns, length);
    return done_ns;
}

void flawed_init(struct flawed *disk, uint64_t size_bytes, uint64_t capacity_bytes, uint64_t seed)
{
    *disk =
        (struct flawed){.random = {seed}, .capacity_bytes = capacity_bytes, .lowest = UINT64_MAX};
    if (capacity_bytes > 0) {
        disk->store = must_allocate(capacity_bytes, 1);
        disk->busy_until_ns = must_allocate(capacity_bytes / SECTOR, sizeof(uint64_t));
    }
    sim_init(&disk->sim, size_bytes, serve, disk);
}

void flawed_free(struct flawed *disk)
{
    free(disk->store);
    free(disk->busy_until_ns);
}
