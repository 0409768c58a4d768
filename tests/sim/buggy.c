#include "tests/sim/buggy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"

#define SECTOR 512
#define CHUNK_BYTES (256 * KIB)

/* With no data, it writes zeros. */
static void move(struct buggy *disk, bool writing, uint8_t *data, uint64_t offset, uint64_t length)
{
    for (uint64_t done = 0, piece; done < length; done += piece) {
        const uint64_t within = (offset + done) % CHUNK_BYTES;
        uint8_t **chunk = &disk->chunks[(offset + done) / CHUNK_BYTES];
        piece = min_u64(length - done, CHUNK_BYTES - within);
        if (!*chunk)
            *chunk = must_allocate(CHUNK_BYTES, 1);
        if (!writing)
            memcpy(data + done, *chunk + within, piece);
        else if (data)
            memcpy(*chunk + within, data + done, piece);
        else
            memset(*chunk + within, 0, piece);
    }
}

/* By the vectors, as a kernel would. Returns the pages that they touch, each for itself. */
static uint64_t copy_pieces(struct buggy *disk, const struct request *request)
{
    const struct iovec whole = {request->buffer, request->length};
    const int count = request->scatter ? scatter_vectors(request) : 1;
    const struct iovec *piece = request->scatter ? request->scatter->vectors : &whole;
    uint64_t segments = 0;
    for (int i = 0; i < count; i++)
        segments += divide_up((uintptr_t)piece[i].iov_base % 4096 + piece[i].iov_len, 4096);
    for (uint8_t *at = disk->linear; at < disk->linear + request->length; at += piece++->iov_len)
        if (request->op == OP_READ)
            memcpy(piece->iov_base, at, piece->iov_len);
        else
            memcpy(at, piece->iov_base, piece->iov_len);
    disk->most_pieces = max_u64(disk->most_pieces, (uint64_t)count);
    disk->most_segments = max_u64(disk->most_segments, segments);
    return segments;
}

static void write_data(struct buggy *disk, const struct request *request, uint64_t now_ns,
                       uint64_t done_ns)
{
    const enum bug bug = disk->bug;
    const bool cut = (bug == BUG_LENGTH && request->length > 128 * KIB) ||
                     (bug == BUG_ALIGNMENT && request->length > 64 * KIB &&
                      (uintptr_t)request->buffer % 4096 != 0);
    const bool dropped = (bug == BUG_ORDER && disk->last_op == OP_DISCARD) ||
                         (bug == BUG_FUA && request->fua && now_ns < disk->flush_done_ns);
    const uint64_t segments = copy_pieces(disk, request);
    for (const struct recent_write *at = disk->recent; at < disk->recent + BUGGY_RECENT; at++)
        if (at->done_ns > now_ns && (at->offset + at->length == request->offset ||
                                     at->offset == request->offset + request->length))
            disk->most_segments = max_u64(disk->most_segments, segments + at->segments);
    if (!dropped)
        move(disk, true, disk->linear,
             bug == BUG_WRAP ? (uint32_t)request->offset : request->offset,
             request->length - (cut ? SECTOR : 0));
    disk->recent[disk->writes++ % BUGGY_RECENT] =
        (struct recent_write){request->offset, request->length, done_ns, segments};
    disk->fua_writes += request->fua;
}

static void erase(struct buggy *disk, const struct request *request)
{
    const bool zero = request->op == OP_ZERO;
    const uint64_t early = !zero && disk->bug == BUG_DISCARD ? SECTOR : 0;
    const uint64_t late = zero && disk->bug == BUG_ZEROES ? SECTOR : 0;
    memset(disk->linear, 0x5a, request->length + early); /* a discard may leave anything */
    move(disk, true, zero ? NULL : disk->linear, request->offset - early,
         request->length + early + late);
    disk->zeroes += zero;
    disk->discards += !zero;
}

static uint64_t serve(void *model, struct request *request, uint64_t now_ns)
{
    struct buggy *disk = model;
    const uint64_t slowness = disk->bug == BUG_SLOW && disk->resets >= 3 ? 10 : 1;
    const uint64_t done_ns =
        now_ns + slowness * (5 * NS_PER_MS + random_below(&disk->random, 10 * NS_PER_MS));
    const bool many = request->op == OP_READ && request->scatter && request->scatter->pieces > 32;
    disk->requests++;
    if (operation_modifies(request->op)) {
        disk->lowest = min_u64(disk->lowest, request->offset);
        disk->highest = max_u64(disk->highest, request->offset + request->length);
    }
    if ((disk->bug == BUG_PIECES && many) || (disk->bug == BUG_ONCE && disk->requests == 300)) {
        request->outcome = -EIO;
    } else if (request->op == OP_READ) {
        move(disk, false, disk->linear, request->offset, request->length);
        copy_pieces(disk, request);
    } else if (request->op == OP_WRITE) {
        write_data(disk, request, now_ns, done_ns);
    } else if (request->op == OP_FLUSH) {
        disk->flush_done_ns = done_ns;
    } else {
        erase(disk, request);
    }
    disk->last_op = request->op;
    return done_ns;
}

static bool arm(void *context, struct error *error)
{
    (void)context, (void)error;
    return true;
}

static int fire(void *context)
{
    struct buggy *disk = context;
    for (const struct recent_write *at = disk->recent; at < disk->recent + BUGGY_RECENT; at++)
        if (disk->bug == BUG_RESET && at->done_ns > disk->sim.now_ns)
            move(disk, true, NULL, at->offset, at->length);
    disk->resets++;
    disk->sim.now_ns += BUGGY_RESET_NS;
    return 0;
}

void buggy_init(struct buggy *disk, uint64_t size_bytes, enum bug bug, uint64_t seed)
{
    *disk = (struct buggy){.resetter = {RESET_CONTROLLER, disk, arm, fire},
                           .bug = bug,
                           .random = {seed},
                           .chunks = must_allocate(size_bytes / CHUNK_BYTES + 1, sizeof(void *)),
                           .linear = must_allocate(MIB + SECTOR, 1),
                           .lowest = UINT64_MAX};
    sim_init(&disk->sim, size_bytes, serve, disk);
    disk->sim.job.route.traits.can_scatter = true;
}

void buggy_free(struct buggy *disk)
{
    for (uint64_t i = 0; disk->chunks && i <= disk->sim.target.size_bytes / CHUNK_BYTES; i++)
        free(disk->chunks[i]);
    free(disk->chunks);
    free(disk->linear);
    disk->chunks = NULL;
    disk->linear = NULL;
}
