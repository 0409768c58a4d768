/* The arithmetic of samples, and their latencies as histograms and JSON. */
#include "probes/watch/sample.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"

void iostat_add(struct iostat *sum, const struct iostat *more)
{
    sum->ios += more->ios;
    sum->bytes += more->bytes;
    sum->ns += more->ns;
    sum->max_ns = max_u64(sum->max_ns, more->max_ns);
    sum->errors += more->errors;
    sum->below_ns += more->below_ns;
    sum->behind_ns += more->behind_ns;
    sum->throttled_ns += more->throttled_ns;
    sum->flush_ns += more->flush_ns;
    sum->requeues += more->requeues;
    sum->timeouts += more->timeouts;
    sum->empty_flushes += more->empty_flushes;
    sum->alone_ios += more->alone_ios;
    sum->alone_ns += more->alone_ns;
    sum->sequential_ios += more->sequential_ios;
    for (size_t i = 0; more->ios > 0 && i < BUCKETS; i++)
        sum->buckets[i] += more->buckets[i];
}

double iostat_mean_ns(const struct iostat *iostat)
{
    return iostat->ios ? (double)iostat->ns / (double)iostat->ios : NAN;
}

uint64_t bucket_floor_ns(size_t bucket)
{
    const size_t doubling = bucket >> BUCKET_STEP_BITS, shift = doubling ? doubling - 1 : 0;
    return (uint64_t)(bucket - (shift << BUCKET_STEP_BITS)) << (shift + BUCKET_UNIT_BITS);
}

/* For a bucket that holds most of the requests, and their mean, that is the better guess. */
static uint64_t bucket_middle_ns(const struct iostat *iostat, size_t bucket)
{
    const uint64_t low_ns = bucket_floor_ns(bucket), high_ns = bucket_floor_ns(bucket + 1),
                   mean_ns = iostat->ns / max_u64(1, iostat->ios);
    if (2 * iostat->buckets[bucket] > iostat->ios && mean_ns >= low_ns && mean_ns < high_ns)
        return mean_ns;
    return min_u64((low_ns + high_ns) / 2, iostat->max_ns);
}

void iostat_to_histogram(const struct iostat *iostat, struct histogram *histogram)
{
    memset(histogram, 0, sizeof *histogram);
    for (size_t i = 0; i < BUCKETS; i++)
        if (iostat->buckets[i])
            histogram_add_many(histogram, bucket_middle_ns(iostat, i), iostat->buckets[i]);
    if (histogram->count == 0)
        return;
    histogram->sum = iostat->ns;
    histogram->max = iostat->max_ns;
    histogram->inverted_min = ~min_u64(histogram_min(histogram), iostat->ns / histogram->count);
}

double iostat_quantile_ns(const struct iostat *iostat, double fraction)
{
    struct histogram histogram;
    iostat_to_histogram(iostat, &histogram);
    return histogram.count ? (double)histogram_quantile(&histogram, fraction) : NAN;
}

json_t *iostat_latency_to_json(const struct iostat *iostat)
{
    struct histogram histogram;
    iostat_to_histogram(iostat, &histogram);
    if (histogram.count > 0 || iostat->ios == 0)
        return latency_to_json(&histogram);
    return json_pack("{sn so sn sn sn sn sn}", "min", "mean", json_count(iostat->ns / iostat->ios),
                     "p50", "p90", "p99", "p999", "max");
}

const char *class_name(enum io_class class)
{
    static const char *const names[CLASSES] = {"read", "write", "sync", "other"};
    return names[class];
}

const char *class_title(enum io_class class)
{
    static const char *const titles[CLASSES] = {"Reads", "Writes", "Syncs", "Others"};
    return titles[class];
}

size_t first_request_iostat(const struct topology *topology)
{
    return topology->flow_count * CLASSES;
}

size_t first_call_iostat(const struct topology *topology)
{
    return first_request_iostat(topology) + topology->level_count * CLASSES;
}

void sample_open(struct sample *sample, const struct topology *topology, bool traced)
{
    const size_t count = first_call_iostat(topology) + topology->source_count * CALL_IOSTATS;
    *sample = (struct sample){.topology = topology,
                              .traced = traced,
                              .count = count,
                              .iostats = must_allocate(count, sizeof(struct iostat))};
}

void sample_clear(struct sample *sample)
{
    for (struct iostat *iostat = sample->iostats; iostat < sample->iostats + sample->count;
         iostat++)
        memset(iostat, 0, iostat->ios ? sizeof *iostat : offsetof(struct iostat, buckets));
    *sample = (struct sample){.topology = sample->topology,
                              .traced = sample->traced,
                              .count = sample->count,
                              .iostats = sample->iostats};
}

static void use_add(struct level_use *sum, const struct level_use *later)
{
    sum->known |= later->known;
    sum->suspended = later->suspended;
    sum->in_flight = later->in_flight;
    sum->read_ios += later->read_ios;
    sum->write_ios += later->write_ios;
    sum->other_ios += later->other_ios;
    sum->read_bytes += later->read_bytes;
    sum->write_bytes += later->write_bytes;
    sum->ns += later->ns;
    sum->write_ns += later->write_ns;
    sum->busy_ns += later->busy_ns;
}

static void work_add(struct own_work *sum, const struct own_work *later)
{
    if (later->ios > 0)
        memcpy(sum->action, later->action, sizeof sum->action);
    sum->ios += later->ios;
    sum->read_bytes += later->read_bytes;
    sum->write_bytes += later->write_bytes;
    sum->ns += later->ns;
}

void sample_add(struct sample *sum, const struct sample *later)
{
    sum->elapsed_ns += later->elapsed_ns;
    sum->calls_traced |= later->calls_traced;
    sum->throttles_traced |= later->throttles_traced;
    sum->lost += later->lost;
    sum->unmatched += later->unmatched;
    sum->unrecorded += later->unrecorded;
    sum->unattributed += later->unattributed;
    memcpy(sum->stalls, later->stalls, sizeof sum->stalls);
    for (size_t i = 0; i < sum->topology->level_count; i++) {
        use_add(&sum->uses[i], &later->uses[i]);
        work_add(&sum->works[i], &later->works[i]);
    }
    for (size_t i = 0; i < sum->topology->source_count; i++)
        sum->freezes[i] =
            (struct freeze){sum->freezes[i].ns + later->freezes[i].ns, later->freezes[i].lasts};
    for (size_t i = 0; i < sum->count; i++)
        iostat_add(&sum->iostats[i], &later->iostats[i]);
}

void sample_free(struct sample *sample)
{
    free(sample->iostats);
    *sample = (struct sample){0};
}

struct iostat *flow_iostat(const struct sample *sample, size_t flow, enum io_class class)
{
    return &sample->iostats[flow * CLASSES + class];
}

struct iostat *request_iostat(const struct sample *sample, size_t level, enum io_class class)
{
    return &sample->iostats[first_request_iostat(sample->topology) + level * CLASSES + class];
}

struct iostat *call_iostat(const struct sample *sample, size_t source, enum io_class class,
                           bool waited)
{
    return &sample->iostats[first_call_iostat(sample->topology) + source * CALL_IOSTATS +
                            (waited ? 0 : WORKLOADS) + class];
}

void add_arrivals(const struct sample *sample, size_t level, enum io_class class,
                  struct iostat *sum)
{
    const struct topology *topology = sample->topology;
    for (const struct bdev *bdev = topology->bdevs; bdev < topology->bdevs + topology->bdev_count;
         bdev++)
        for (size_t i = 0;
             bdev->level == level && i < FLOW_FIRST_HOLDER + (size_t)bdev->holder_count; i++)
            iostat_add(sum, flow_iostat(sample, bdev->first_flow + i, class));
}

void add_entering(const struct sample *sample, size_t source, enum io_class class,
                  struct iostat *sum)
{
    const struct topology *topology = sample->topology;
    for (size_t i = 0; i < topology->bdev_count; i++)
        if (topology->bdevs[i].source == source)
            iostat_add(sum, flow_iostat(sample, topology->bdevs[i].first_flow, class));
}

void add_sent_down(const struct sample *sample, size_t volume, enum io_class class,
                   struct iostat *sum)
{
    for (size_t i = 0; i < sample->topology->bdev_count; i++) {
        const int flow = bdev_flow_from(&sample->topology->bdevs[i], volume);
        if (flow >= 0)
            iostat_add(sum, flow_iostat(sample, (size_t)flow, class));
    }
}

void add_served(const struct sample *sample, size_t level, enum io_class class, struct iostat *sum)
{
    if (sample->topology->levels[level].queued)
        iostat_add(sum, request_iostat(sample, level, class));
    else
        add_arrivals(sample, level, class, sum);
}
