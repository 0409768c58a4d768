#include "probes/watch/tally.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"

void tally_add(struct tally *sum, const struct tally *more)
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
    for (size_t i = 0; more->ios > 0 && i < BUCKETS; i++)
        sum->buckets[i] += more->buckets[i];
}

double tally_mean_ns(const struct tally *tally)
{
    return tally->ios ? (double)tally->ns / (double)tally->ios : NAN;
}

uint64_t bucket_floor_ns(size_t bucket)
{
    const size_t doubling = bucket >> BUCKET_STEP_BITS, shift = doubling ? doubling - 1 : 0;
    return (uint64_t)(bucket - (shift << BUCKET_STEP_BITS)) << (shift + BUCKET_UNIT_BITS);
}

/* For a bucket that holds most of the requests, and their mean, that is the better guess. */
static uint64_t bucket_middle_ns(const struct tally *tally, size_t bucket)
{
    const uint64_t low_ns = bucket_floor_ns(bucket), high_ns = bucket_floor_ns(bucket + 1),
                   mean_ns = tally->ns / max_u64(1, tally->ios);
    if (2 * tally->buckets[bucket] > tally->ios && mean_ns >= low_ns && mean_ns < high_ns)
        return mean_ns;
    return min_u64((low_ns + high_ns) / 2, tally->max_ns);
}

void tally_to_histogram(const struct tally *tally, struct histogram *histogram)
{
    memset(histogram, 0, sizeof *histogram);
    for (size_t i = 0; i < BUCKETS; i++)
        if (tally->buckets[i])
            histogram_add_many(histogram, bucket_middle_ns(tally, i), tally->buckets[i]);
    if (histogram->count == 0)
        return;
    histogram->sum = tally->ns;
    histogram->max = tally->max_ns;
    histogram->inverted_min = ~min_u64(histogram_min(histogram), tally->ns / histogram->count);
}

double tally_quantile_ns(const struct tally *tally, double fraction)
{
    struct histogram histogram;
    tally_to_histogram(tally, &histogram);
    return histogram.count ? (double)histogram_quantile(&histogram, fraction) : NAN;
}

json_t *tally_latency_to_json(const struct tally *tally)
{
    struct histogram histogram;
    tally_to_histogram(tally, &histogram);
    if (histogram.count > 0 || tally->ios == 0)
        return latency_to_json(&histogram);
    return json_pack("{sn so sn sn sn sn sn}", "min", "mean", json_count(tally->ns / tally->ios),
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

size_t first_request_tally(const struct topology *topology)
{
    return topology->flow_count * CLASSES;
}

size_t first_call_tally(const struct topology *topology)
{
    return first_request_tally(topology) + topology->level_count * CLASSES;
}

void sample_open(struct sample *sample, const struct topology *topology, bool traced)
{
    const size_t count = first_call_tally(topology) + topology->source_count * CALL_TALLIES;
    *sample = (struct sample){.topology = topology,
                              .traced = traced,
                              .count = count,
                              .tallies = must_allocate(count, sizeof(struct tally))};
}

void sample_clear(struct sample *sample)
{
    for (struct tally *tally = sample->tallies; tally < sample->tallies + sample->count; tally++)
        memset(tally, 0, tally->ios ? sizeof *tally : offsetof(struct tally, buckets));
    *sample = (struct sample){.topology = sample->topology,
                              .traced = sample->traced,
                              .count = sample->count,
                              .tallies = sample->tallies};
}

void sample_add(struct sample *sum, const struct sample *later)
{
    sum->elapsed_ns += later->elapsed_ns;
    sum->lost += later->lost;
    sum->unmatched += later->unmatched;
    sum->unrecorded += later->unrecorded;
    sum->unattributed += later->unattributed;
    memcpy(sum->stalls, later->stalls, sizeof sum->stalls);
    for (size_t i = 0; i < sum->count; i++)
        tally_add(&sum->tallies[i], &later->tallies[i]);
}

void sample_free(struct sample *sample)
{
    free(sample->tallies);
    *sample = (struct sample){0};
}

struct tally *flow_tally(const struct sample *sample, size_t flow, enum io_class class)
{
    return &sample->tallies[flow * CLASSES + class];
}

struct tally *request_tally(const struct sample *sample, size_t level, enum io_class class)
{
    return &sample->tallies[first_request_tally(sample->topology) + level * CLASSES + class];
}

struct tally *call_tally(const struct sample *sample, size_t source, enum io_class class,
                         bool waited)
{
    return &sample->tallies[first_call_tally(sample->topology) + source * CALL_TALLIES +
                            (waited ? 0 : WORKLOADS) + class];
}

void add_arrivals(const struct sample *sample, size_t level, enum io_class class, struct tally *sum)
{
    const struct topology *topology = sample->topology;
    for (const struct port *port = topology->ports; port < topology->ports + topology->port_count;
         port++)
        for (size_t i = 0;
             port->level == level && i < FLOW_FIRST_HOLDER + (size_t)port->holder_count; i++)
            tally_add(sum, flow_tally(sample, port->first_flow + i, class));
}

void add_entering(const struct sample *sample, size_t source, enum io_class class,
                  struct tally *sum)
{
    const struct topology *topology = sample->topology;
    for (size_t i = 0; i < topology->port_count; i++)
        if (topology->ports[i].source == source)
            tally_add(sum, flow_tally(sample, topology->ports[i].first_flow, class));
}

void add_sent_down(const struct sample *sample, size_t volume, enum io_class class,
                   struct tally *sum)
{
    for (size_t i = 0; i < sample->topology->port_count; i++) {
        const int flow = port_flow_from(&sample->topology->ports[i], volume);
        if (flow >= 0)
            tally_add(sum, flow_tally(sample, (size_t)flow, class));
    }
}

void add_served(const struct sample *sample, size_t level, enum io_class class, struct tally *sum)
{
    if (sample->topology->levels[level].queued)
        tally_add(sum, request_tally(sample, level, class));
    else
        add_arrivals(sample, level, class, sum);
}
