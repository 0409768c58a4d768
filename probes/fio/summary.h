/* A run in fio's terms, from which cli/report/fio draws fio's forms of output. */
#ifndef STRATA_PROBES_FIO_SUMMARY_H
#define STRATA_PROBES_FIO_SUMMARY_H

#include "drivers/graph/graph.h"
#include "probes/fio/steady.h"

/* A job, or a group under group_reporting. */
struct summary_entry {
    const struct fio_job *job; /* the first */
    uint32_t job_count;
    uint32_t latency_depth;
    uint64_t start_ns; /* after the summary's */
    int error_number;
    struct job_stats *stats;
    const struct steady_watch *steady; /* may be NULL */
};

struct disk_figures {
    uint64_t counts[STAT_FIELDS];
    double busy_percent;
};

struct disk_use {
    const struct node *node;
    uint64_t before[STAT_FIELDS];
    struct disk_figures own;
    bool stacked;
    struct disk_figures under; /* of the disks it rests on: their mean counts, and the busiest */
};

/* Start from {0}. */
struct fio_summary {
    const struct job_script *script;
    const struct job_list *list;
    struct summary_entry *entries;
    uint32_t entry_count;
    struct disk_use *disks;
    uint32_t disk_count;
    const char *file_changes; /* in sentences, once the run is over; may be NULL */
    uint64_t start_ns, elapsed_ns;
    struct timespec started, taken; /* by the calendar */
};

struct job_run;

/* Once the files exist. */
void summary_begin(struct fio_summary *summary, const struct job_script *script,
                   const struct job_list *list, uint64_t now_ns);

/* Brings it up to date. `runs` has one for each job. */
void summary_take(struct fio_summary *summary, struct job_run *runs, uint64_t now_ns);
void summary_free(struct fio_summary *summary);

/* Whether a job is reported together with the one before it. */
static inline bool joins_previous(const struct fio_job *job)
{
    return job->index > 0 && job->spec->group_reporting && job[-1].group == job->group;
}

#endif
