/* Finding and filling a write-back cache, and timing writes behind it. */
#include "probes/raid/cache.h"

#include <math.h>

#include "core/base/memory.h"
#include "probes/raid/members.h"

#define CLASSIFY_WRITES 31
#define EARLY_FRACTION 0.5 /* of a read's time: no medium writes that much faster than it reads */
#define CLIFF_RATIO 1.6
#define CLIFF_TAIL_NS (300 * NS_PER_MS)
#define CLIFF_TAIL_WINDOWS 5
#define FILL_MAX_BYTES (16 * GIB)
#define FILL_MAX_WRITES (UINT64_C(1) << 18)
#define FILL_MAX_NS (30 * NS_PER_S)
#define UNCACHED_STREAM_BYTES (256 * MIB)
#define UNCACHED_STREAM_NS (1500 * NS_PER_MS)

struct batch_shape pattern_of_small_writes(const struct open_queues *queues)
{
    const uint32_t bytes = queues_small_record(queues);
    return (struct batch_shape){grid_of_records(0, bytes), bytes, SMALL_WRITE_DEPTH, NULL};
}

static struct batch batch_of(const struct batch_shape *pattern, uint64_t count)
{
    return (struct batch){
        .op = OP_WRITE,
        .length = pattern->length,
        .depth = pattern->depth,
        .count = count,
        .offset_of = grid_offset,
        .offsets = &pattern->offsets,
        .finish_ns = pattern->finish_ns,
    };
}

void cache_classify(struct open_queues *queues, double read_ns, struct cache *cache)
{
    double fresh_ns[CLASSIFY_WRITES], write_ns[CLASSIFY_WRITES], flush_ns[CLASSIFY_WRITES];
    struct batch_shape pattern = pattern_of_small_writes(queues);
    pattern.depth = 1;
    const struct batch batch = batch_of(&pattern, 1);
    for (size_t i = 0; i < CLASSIFY_WRITES; i++) {
        if (!grid_shuffle(&pattern.offsets, queues))
            return;
        fresh_ns[i] = 1e9 / read_iops(queues, pattern.offsets, 1, 1);
        write_ns[i] = (double)queues_batch(queues, &batch);
        flush_ns[i] = (double)queues_flush(queues);
    }
    if (!queues_live(queues))
        return;
    /* The earlier reads may have met a busy spell, and these a cache that drains. */
    cache->read_ns = read_ns = fmin(read_ns, sample_median(fresh_ns, CLASSIFY_WRITES));
    cache->write_ns = sample_median(write_ns, CLASSIFY_WRITES);
    cache->flush_ns = sample_median(flush_ns, CLASSIFY_WRITES);
    if (cache->write_ns >= EARLY_FRACTION * read_ns)
        cache->kind = CACHE_NONE;
    else if (cache->write_ns + cache->flush_ns >= EARLY_FRACTION * read_ns)
        cache->kind = CACHE_FLUSHED;
    else
        cache->kind = CACHE_UNFLUSHABLE;
}

double fill_iops(const struct fill *fill, size_t from, size_t to)
{
    return (double)(fill->writes[to] - fill->writes[from]) * 1e9 /
           (double)(fill->elapsed_ns[to] - fill->elapsed_ns[from]);
}

/*
 * The cliff is where the total is furthest ahead of the mean rate. It counts once the slow part is
 * as long as the fast one, and slow in most windows: one stall is no cliff.
 */
static void find_cliff(struct fill *fill)
{
    const size_t last = fill->windows - 1;
    const double mean_iops = fill_iops(fill, 0, last);
    size_t knee = 0;
    double lead = 0, after[WINDOWS_MAX];
    for (size_t i = 1; i < last; i++) {
        const double ahead =
            (double)fill->writes[i] - mean_iops * (double)fill->elapsed_ns[i] / 1e9;
        knee = ahead > lead ? i : knee;
        lead = fmax(lead, ahead);
    }
    fill->burst_iops = fill->sustained_iops = mean_iops;
    if (knee == 0 || last - knee < CLIFF_TAIL_WINDOWS ||
        fill->writes[last] < 2 * fill->writes[knee] ||
        fill->elapsed_ns[last] - fill->elapsed_ns[knee] < CLIFF_TAIL_NS)
        return;
    for (size_t i = knee; i < last; i++)
        after[i - knee] = fill_iops(fill, i, i + 1);
    const double burst_iops = fill_iops(fill, 0, knee);
    const double sustained_iops = fill_iops(fill, knee + 1, last);
    if (burst_iops < CLIFF_RATIO * fmax(sustained_iops, sample_median(after, last - knee)))
        return;
    fill->cliff_writes = fill->writes[knee];
    fill->burst_iops = burst_iops;
    fill->sustained_iops = sustained_iops;
}

/* One window of a longer run of writes. */
struct fill_window {
    const struct batch_shape *pattern;
    bool sequential;
    uint64_t first;
};

static uint64_t window_offset(const void *offsets, uint64_t index)
{
    const struct fill_window *window = offsets;
    if (window->sequential)
        return (window->first + index) * window->pattern->length;
    return grid_offset(&window->pattern->offsets, window->first + index);
}

/* Windows grow with the total, so that few of them place any cliff within a tenth. */
static void fill_until_cliff(struct open_queues *queues, struct fill_window window,
                             uint64_t most_writes, uint64_t most_ns, struct fill *fill)
{
    *fill = (struct fill){.windows = 1};
    struct batch batch = batch_of(window.pattern, 0);
    batch.offset_of = window_offset;
    batch.offsets = &window;
    for (uint64_t elapsed_ns = 0; fill->windows < WINDOWS_MAX && !fill->cliff_writes &&
                                  window.first < most_writes && elapsed_ns < most_ns;) {
        batch.count = min_u64(max_u64(batch.depth, window.first / 10), most_writes - window.first);
        elapsed_ns += queues_batch(queues, &batch);
        if (!queues_live(queues))
            return;
        window.first += batch.count;
        fill->writes[fill->windows] = window.first;
        fill->elapsed_ns[fill->windows++] = elapsed_ns;
        find_cliff(fill);
    }
}

void cache_stream(struct open_queues *queues, struct cache *cache)
{
    const bool cached = cache->kind != CACHE_NONE;
    const struct batch_shape pattern = {
        .length = (uint32_t)round_down(STREAM_RECORD_BYTES, queues_block(queues)),
        .depth = STREAM_DEPTH,
    };
    const uint64_t bytes =
        min_u64(queues_length(queues), cached ? FILL_MAX_BYTES : UNCACHED_STREAM_BYTES);
    cache->stream_record_bytes = pattern.length;
    fill_until_cliff(queues, (struct fill_window){&pattern, true, 0}, bytes / pattern.length,
                     cached ? FILL_MAX_NS : UNCACHED_STREAM_NS, &cache->stream);
    queues_flush(queues);
}

void cache_count_writes(struct open_queues *queues, struct batch_shape pattern, struct cache *cache)
{
    struct fill fill;
    if (!grid_shuffle(&pattern.offsets, queues))
        return;
    if (cache->stream.cliff_writes) /* let the stream drain */
        queues_rest(queues, (uint64_t)(1.5e9 * (double)cache->stream.cliff_writes /
                                       cache->stream.sustained_iops));
    fill_until_cliff(queues, (struct fill_window){&pattern, false, 0}, FILL_MAX_WRITES, UINT64_MAX,
                     &fill);
    cache->capacity_writes = fill.cliff_writes;
}

/* A cache is full by bytes or by entries, whichever comes first. */
static uint64_t writes_to_fill(const struct cache *cache, uint32_t length)
{
    const uint64_t bytes = cache->stream.cliff_writes * cache->stream_record_bytes;
    if (bytes == 0)
        return min_u64(cache->capacity_writes, GIB / length);
    return min_u64(divide_up(bytes, length),
                   cache->capacity_writes ? cache->capacity_writes : FILL_MAX_WRITES);
}

uint64_t cache_settle(struct open_queues *queues, const struct cache *cache,
                      struct batch_shape pattern, uint64_t count)
{
    if (cache->kind != CACHE_UNFLUSHABLE)
        return count;
    const uint64_t writes = writes_to_fill(cache, pattern.length);
    /* Once over to push out what was there, which other members may hold up; once to fill it. */
    pattern_write(queues, cache, pattern, 2 * writes + writes / 4 + pattern.depth, NULL);
    return max_u64(count, writes / 2);
}

double pattern_write(struct open_queues *queues, const struct cache *cache,
                     struct batch_shape pattern, uint64_t count, struct histogram *latency)
{
    if (!grid_shuffle(&pattern.offsets, queues))
        return NAN;
    struct batch batch = batch_of(&pattern, count);
    batch.latency = latency;
    const uint64_t elapsed_ns = queues_batch(queues, &batch);
    return (double)(elapsed_ns + (cache->kind == CACHE_FLUSHED ? queues_flush(queues) : 0));
}

double pattern_iops(struct open_queues *queues, const struct cache *cache,
                    struct batch_shape pattern, uint64_t count)
{
    count = cache_settle(queues, cache, pattern, count);
    return (double)count * 1e9 / pattern_write(queues, cache, pattern, count, NULL);
}
