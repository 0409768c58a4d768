/* What seq, sweep, seek and survey share: measuring a matrix, and showing what came of it. */
#ifndef STRATA_PROBES_TRANSFER_TRANSFER_H
#define STRATA_PROBES_TRANSFER_TRANSFER_H

#include "core/result/phases.h"
#include "core/result/traits.h"
#include "probes/matrix.h"
#include "probes/probe.h"

#define ALL_TARGETS SIZE_MAX

/* The figures of one measurement that tables show. NAN where unknown. */
struct reading {
    const struct cell *cell;
    size_t target;                       /* or ALL_TARGETS, for a total */
    const char *backend, *saved_backend; /* as shown, and as results name it */
    bool cached, no_io;                  /* the backend's traits */
    double bytes_per_s, iops, margin;    /* of the last phase, if `phases` has several */
    struct rate_phases phases;
    double median_ns, p99_ns, response_p99_ns;
    double depth, cpu_ns;
    double seen; /* the device's bytes over ours */
    struct kind_reading {
        uint64_t ios;
        double iops, bytes_per_s, median_ns, p99_ns, max_ns;
    } by_op[KIND_PING];
};

/* The state of each of these probes. */
struct transfer {
    struct matrix matrix;
    struct reading *readings;
    size_t count;
    json_t *totals; /* the finding */
};

#define TRANSFER_PROBE                                                                             \
    .operands = "TARGET...", .least_operands = 1, .most_operands = TARGETS_LIMIT,                  \
    .shared = TAKES_EVERYTHING, .state_bytes = sizeof(struct transfer), .run = transfer_run,       \
    .release = transfer_release

/* Measures each cell on all targets at once, and shows what came of it. */
bool transfer_run(struct run *run, struct error *error);
void transfer_release(struct run *run);

/* A default record size, made to suit sectors that are larger or no power of two. */
uint64_t in_whole_sectors(const struct run *run, uint64_t bytes);

/* Record sizes from the largest sector up to 4 MiB or the shortest range, `factor` apart. */
struct number_list sweep_sizes(const struct run *run, uint64_t factor);

/* A table of all but the sweep's readings, with a sentence on the best. */
void show_readings(struct run *run);

/* A table and a fit for each of the sweep's curves. */
void show_sweep(struct run *run);

/* Names backends that are far slower than others, and work that gave two different rates. */
void tell_disagreements(struct run *run);

/* A reading of the very same work that is clearly slower, or NULL. */
const struct reading *contrary_reading(const struct transfer *transfer, const struct reading *fast);

/* For those: the words for what readings have in common, or for how one differs. */
uint32_t readings_differ_in(const struct reading *a, const struct reading *b);
void add_title(struct text *text, const struct run *run, const struct reading *reading,
               uint32_t varying);
void add_label(struct text *text, const struct run *run, const struct reading *reading,
               uint32_t varying);
bool is_sweep(const struct reading *reading);

#endif
