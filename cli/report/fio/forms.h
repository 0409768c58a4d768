/* fio's forms of output, laid out as fio 3.33 prints them. */
#ifndef STRATA_CLI_REPORT_FIO_FORMS_H
#define STRATA_CLI_REPORT_FIO_FORMS_H

#include "probes/fio/summary.h"

/* Programs look for "fio-3" at its start. */
#define FIO_VERSION "fio-3.33-strata-" STRATA_VERSION

#define LATENCY_CLASSES 32 /* ten each of nanoseconds and microseconds, twelve of milliseconds */

/* `result` lends its warnings and errors. For the terse and normal forms it may be NULL. */
void report_fio_json(const struct fio_summary *summary, const struct result *result, bool bins,
                     struct text *out);
void report_fio_terse(const struct fio_summary *summary, const struct result *result,
                      uint32_t version, struct text *out);
void report_fio_opening(const struct fio_summary *summary, struct text *out);
void report_fio_normal(const struct fio_summary *summary, const struct result *result,
                       struct text *out);

/* help.c: --enghelp; --cmdhelp, which is false for no option that strata has; and --showcmd. */
void report_fio_engines(struct text *out);
bool report_fio_option(const char *name, struct text *out, struct error *error);
void report_fio_command(const struct job_script *script, struct text *out);

/* What the forms share. */

/* One block of an entry's figures: a direction, or all of them mixed. */
struct block {
    const char *name;
    size_t index; /* the direction, or DIRECTIONS */
    const struct direction_stats *stats;
    uint64_t runtime_ms;
    const struct latencies *submission, *completion, *total; /* empty where the job disables them */
    double share; /* of its group's bandwidth, in percent */
};

struct blocks {
    size_t count;
    struct block at[DIRECTIONS + 1];
    struct direction_stats mixed;
};

/* To be freed. */
struct blocks *blocks_of(const struct fio_summary *summary, const struct summary_entry *entry);

/* Of the entries of a group that moved data in a direction; or in any, for DIRECTIONS. */
struct group_figures {
    uint64_t bytes, shortest_ns, longest_ns;
    double bytes_per_s, slowest, fastest;
};
struct group_figures group_figures_of(const struct fio_summary *summary, uint32_t group,
                                      size_t direction);

uint64_t whole_ms(uint64_t ns); /* rounded, but never from more than 0 to 0 */
double cpu_percent(const struct job_stats *stats, uint64_t used_ns);
void depth_percents(const uint64_t counts[DEPTH_CLASSES], double percents[DEPTH_CLASSES]);
void latency_percents(const struct summary_entry *entry, double percents[LATENCY_CLASSES]);
const char *latency_class_name(size_t index); /* "2", "4"... ">=2000" */
uint64_t latency_percentile(const struct latencies *latencies, double percent);
void add_calendar_time(struct text *out, struct timespec time);

extern const struct latencies no_latencies;

#endif
