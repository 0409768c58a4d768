/* What seq, sweep, seek and survey share: measuring a matrix, and showing what came of it. */
#ifndef STRATA_PROBES_SHARED_TRANSFER_TRANSFER_H
#define STRATA_PROBES_SHARED_TRANSFER_TRANSFER_H

#include "core/result/phases.h"
#include "core/result/workload_id.h"
#include "probes/probe.h"
#include "probes/shared/matrix.h"

#define ALL_TARGETS SIZE_MAX

/* The figures of one measurement that tables show. NAN where unknown. */
struct transfer_row {
    const struct cell *cell;
    size_t target;                       /* or ALL_TARGETS, for a total */
    const char *backend, *saved_backend; /* as shown, and as results name it */
    bool cached, no_io;                  /* the backend's traits */
    bool contradicted; /* its target stalled during the run: nothing is concluded from it */
    double bytes_per_s, iops, margin; /* of the last phase, if `phases` has several */
    struct rate_phases phases;
    double median_ns, p99_ns, response_p99_ns;
    double depth;
    struct cpu_cost cpu;
    double interrupts;      /* for each request */
    double processor_share; /* see measurement_processor_share */
    bool threads_for_depth; /* the backend blocks, so threads stood in for its depth */
    double seen;            /* the device's bytes over ours */
    struct op_figures {
        uint64_t ios;
        double iops, bytes_per_s, median_ns, p99_ns, max_ns;
    } by_op[KIND_PING];
};

/* The state of each of these probes. */
struct transfer {
    struct matrix matrix;
    struct transfer_row *rows;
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

/* Record sizes from the largest sector up to 4 MiB or the shortest range, `factor` apart. */
struct number_list sweep_sizes(const struct run *run, uint64_t factor);

/* A table of all but the sweep's rows. */
void show_rows(struct run *run);

/* Says what the marks on the CPU figures of those tables mean, if there are any. */
void explain_cpu_marks(struct run *run);

/* A sentence on the best of each pattern and operation, unless the run is only a sweep. */
void conclude_on_rows(struct run *run);

/* A table and a fit for each of the sweep's curves. */
void show_sweep(struct run *run);

/* Names backends that are far slower than others, and work that gave two different rates. */
void tell_disagreements(struct run *run);

/* A row of the very same work that is clearly slower, or NULL. */
const struct transfer_row *contrary_row(const struct transfer *transfer,
                                        const struct transfer_row *fast);

/* For those: the words for what rows have in common, or for how one differs. */
uint32_t rows_differ_in(const struct transfer_row *a, const struct transfer_row *b);
void add_title(struct text *text, const struct run *run, const struct transfer_row *row,
               uint32_t varying);
void add_label(struct text *text, const struct run *run, const struct transfer_row *row,
               uint32_t varying);
bool counts_interrupts(const struct run *run);
bool is_sweep(const struct transfer_row *row);

/* The columns that end each of their tables. */
#define COST_FIELDS(run, row)                                                                      \
    field_number(NULL, "depth", UNIT_NUMBER, round((row)->depth * 10) / 10),                       \
        field_json(NULL, "CPU/req", UNIT_NS, cpu_cost_cell((row)->cpu)),                           \
        field_number(NULL, counts_interrupts(run) ? "IRQs" : NULL, UNIT_NUMBER,                    \
                     round((row)->interrupts * 100) / 100),                                        \
        field_number(NULL, "device", UNIT_FRACTION, (row)->seen)

#endif
