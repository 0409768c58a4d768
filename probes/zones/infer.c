/*
 * What seek times say of a mechanism. After a seek of a given distance, a disk waits for its
 * sector to come round: anything from no time to one turn, all equally likely. So the times of
 * one distance form a band whose width is a turn and whose lower edge is the seek.
 */
#include "probes/zones/zones.h"

#include <math.h>

#define NS_PER_MINUTE 60e9
#define TURN_LEAST_NS 3e6 /* 20,000 rpm */
#define TURN_MOST_NS 20e6 /* 3,000 rpm */
#define ARM_LEAST_NS 1e6  /* no arm crosses a noticeable part of a platter faster */
#define CACHE_HIT_NS 0.3e6
#define BAND_REACH 0.75 /* of a turn from the median; beyond lie retries and other traffic */
#define SHAPE_TOLERANCE 0.25
#define TURN_MARGIN_MOST 0.1
#define FLAT_TOLERANCE 0.25
#define FLAT_SLACK_NS 0.1e6

/* The sorted latencies that belong to a distance's band. */
struct latency_band {
    const double *ns;
    size_t count;
};

/* The width of a band as its middle half implies it: rough, but proof against outliers. */
static double rough_turn_ns(struct stroke *strokes, size_t count)
{
    double widths[STROKES_MAX];
    for (size_t i = 0; i < count; i++)
        widths[i] = 2 * (sample_quantile(strokes[i].latency_ns, strokes[i].count, 0.75) -
                         sample_quantile(strokes[i].latency_ns, strokes[i].count, 0.25));
    return sample_median(widths, count);
}

static struct latency_band band_of(struct stroke *stroke, double rough_ns)
{
    const double median = sample_median(stroke->latency_ns, stroke->count);
    const double low = fmax(median - BAND_REACH * rough_ns, CACHE_HIT_NS);
    struct latency_band band = {stroke->latency_ns, stroke->count};
    for (; band.count && band.ns[0] < low; band.count--)
        band.ns++;
    while (band.count && band.ns[band.count - 1] > median + BAND_REACH * rough_ns)
        band.count--;
    return band;
}

/* n uniform samples cut their range into n + 1 like parts. The outermost two are not trusted. */
static double band_width_ns(struct latency_band band)
{
    const double count = (double)band.count;
    return (band.ns[band.count - 2] - band.ns[1]) * (count + 1) / (count - 3);
}

/* The mean over all distances but the narrowest and the widest. */
static struct interval turn_ns(const struct latency_band *bands, size_t count)
{
    double widths[STROKES_MAX];
    size_t usable = 0;
    for (size_t i = 0; i < count; i++)
        if (bands[i].count >= SEEKS_MIN / 2)
            widths[usable++] = band_width_ns(bands[i]);
    if (usable < 4)
        return (struct interval){NAN, NAN, NAN};
    sample_median(widths, usable);

    /* Drawn in, not dropped, so that the interval is not narrowed by their loss. */
    widths[0] = widths[1];
    widths[usable - 1] = widths[usable - 2];
    const struct interval mean = mean_interval(widths, usable, CONFIDENCE);
    const double half = (mean.high - mean.value) * (double)(usable - 1) / (double)(usable - 3);
    return (struct interval){mean.value, mean.value - half, mean.value + half};
}

static double band_edge_ns(struct latency_band band, double turn)
{
    return band.count < SEEKS_MIN / 2 ? NAN : fmax(0, band.ns[0] - turn / (double)(band.count + 1));
}

static const char *infer_rotation(struct stroke *strokes, size_t count, double rough_ns,
                                  struct mechanics *found)
{
    struct latency_band bands[STROKES_MAX] = {0};
    for (size_t i = 0; i < count; i++)
        bands[i] = band_of(&strokes[i], rough_ns);
    const struct interval turn = turn_ns(bands, count);
    if (!(turn.value >= TURN_LEAST_NS && turn.value <= TURN_MOST_NS) ||
        fabs(rough_ns / turn.value - 1) > SHAPE_TOLERANCE ||
        interval_margin(turn) > TURN_MARGIN_MOST)
        return "access times vary, but not as the turning of one platter would make them";

    const size_t nearest = bands[0].count < SEEKS_MIN / 2 ? 1 : 0; /* may be all cache hits */
    if (!(band_edge_ns(bands[count - 1], turn.value) >
          band_edge_ns(bands[nearest], turn.value) + ARM_LEAST_NS))
        return "access times vary as if by rotation, but do not grow with distance; the range "
               "may be too small a part of a disk";

    found->media = MEDIA_SPINNING;
    found->rpm = (struct interval){NS_PER_MINUTE / turn.value, NS_PER_MINUTE / turn.high,
                                   NS_PER_MINUTE / turn.low};
    for (size_t i = 0; i < count; i++)
        found->seek_ns[i] = band_edge_ns(bands[i], turn.value);
    return NULL;
}

static bool is_level(struct stroke *strokes, size_t count)
{
    double least = INFINITY, most = 0;
    for (size_t i = 0; i < count; i++) {
        const double median = sample_median(strokes[i].latency_ns, strokes[i].count);
        least = fmin(least, median);
        most = fmax(most, median);
    }
    return most <= least * (1 + FLAT_TOLERANCE) + FLAT_SLACK_NS;
}

struct mechanics infer_mechanics(struct stroke *strokes, size_t count)
{
    struct mechanics found = {.rpm = {NAN, NAN, NAN}};
    for (size_t i = 0; i < STROKES_MAX; i++)
        found.seek_ns[i] = NAN;
    bool enough = count >= 2;
    for (size_t i = 0; i < count; i++)
        enough &= strokes[i].count >= SEEKS_MIN;
    if (!enough) {
        found.doubt = "too few seeks were timed";
        return found;
    }

    const double rough_ns = rough_turn_ns(strokes, count);
    if (rough_ns > TURN_LEAST_NS * (1 - SHAPE_TOLERANCE))
        found.doubt = infer_rotation(strokes, count, rough_ns, &found);
    else if (is_level(strokes, count))
        found.media = MEDIA_FLAT;
    else
        found.doubt = "access time depends on distance, but shows no rotation";
    return found;
}

static double visit_bytes_per_s(const struct zone *zone, size_t visit)
{
    const struct slice *slice = &zone->measurement.trials[visit];
    return slice->bytes * 1e9 / (double)slice->elapsed_ns;
}

struct interval zone_bytes_per_s(const struct zone *zone)
{
    const double rate = measurement_bytes_per_s(&zone->measurement);
    const double margin = measurement_margin(&zone->measurement);
    return (struct interval){rate, margin < 1 ? rate * (1 - margin) : NAN, rate * (1 + margin)};
}

/* The two ends are paired sweep by sweep. */
struct interval outer_to_inner(const struct zone *zones, size_t count)
{
    const struct zone *outer = &zones[0], *inner = &zones[count - 1];
    const size_t visits = inner->measurement.trial_count;
    double logs[ZONE_VISITS];
    for (size_t i = 0; i < visits; i++)
        logs[i] = log(visit_bytes_per_s(outer, i) / visit_bytes_per_s(inner, i));
    const struct interval mean = mean_interval(logs, visits, CONFIDENCE);
    return (struct interval){exp(mean.value), exp(mean.low), exp(mean.high)};
}
