/* Transfer rate by position and seek time by distance: what is measured, and what it implies. */
#ifndef STRATA_PROBES_ZONES_ZONES_H
#define STRATA_PROBES_ZONES_ZONES_H

#include "core/engine/run_context.h"
#include "core/engine/workload.h"
#include "core/result/result.h"

#define ZONES_MAX 256
#define ZONE_VISITS 4 /* in separate sweeps, so that a drift in time is not taken for a slope */
#define STROKES_MAX 12
#define SEEKS_MIN 16
#define SEEKS_MAX 1024
#define ZONES_LEAST_BYTES (4 * MIB)

struct zone {
    uint64_t offset;                /* from the start of the target */
    struct measurement measurement; /* a trial for each visit */
};

/* Reads of one sector, each after the head was put about `distance_bytes` further in. */
struct stroke {
    uint64_t distance_bytes;
    size_t count;
    double latency_ns[SEEKS_MAX];
    struct measurement measurement;
};

struct zone_profile {
    /* Asked for. */
    size_t zone_count;
    uint32_t seeks; /* at each distance */
    uint32_t record_bytes;
    uint64_t point_ns; /* the most to spend on one zone or distance */
    uint64_t seed;

    /* Measured. */
    struct zone *zones;
    struct stroke *strokes;
    size_t stroke_count;
    uint64_t visit_bytes;
    struct measurement whole; /* all reads, timed or not, for the device's counters */
};

/* measure.c */

/* The largest record with which so many zones fit into the job's range; 0 if none does. */
uint64_t profile_record_most_bytes(size_t zone_count, const struct job *job);

/* Chooses the places and distances in a range of at least ZONES_LEAST_BYTES. */
void profile_lay_out(struct zone_profile *profile, const struct job *job, struct arena *arena);
bool profile_measure(struct zone_profile *profile, const struct run_context *context,
                     const struct job *job, struct error *error);

/* infer.c */

enum media { MEDIA_INCONCLUSIVE, MEDIA_FLAT, MEDIA_SPINNING };

struct mechanics {
    enum media media;
    const char *doubt;           /* why it is inconclusive */
    struct interval rpm;         /* NAN unless spinning */
    double seek_ns[STROKES_MAX]; /* likewise; with the command's own time, without the wait */
};

/* A pure function of the strokes, which ascend in distance. Sorts their latencies. */
struct mechanics infer_mechanics(struct stroke *strokes, size_t count);

struct interval zone_bytes_per_s(const struct zone *zone);
struct interval outer_to_inner(const struct zone *zones, size_t count);

/* report.c */

/* `flags` are the quality flags of profile->whole. */
void profile_report(struct zone_profile *profile, const struct job *job, uint32_t flags,
                    struct result *result);

#endif
