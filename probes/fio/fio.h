/* The fio command. cli/fio.c reads its command line, which is fio's and not strata's. */
#ifndef STRATA_PROBES_FIO_FIO_H
#define STRATA_PROBES_FIO_FIO_H

#include "probes/fio/summary.h"
#include "probes/probe.h"

extern const struct probe fio_probe;

struct fio_state {
    /* Its own options. */
    const char *output_path, *output_format, *save_path, *eta, *cmdhelp;
    struct number terse_version, status_interval, hang_timeout;
    struct text_list sections;
    bool minimal, append_terse, readonly, parse_only, showcmd, enghelp;

    /* From cli. */
    const struct job_script *script;
    bool has_forms, as_fio;
    void (*show_status)(const struct run *run); /* for --status-interval */

    struct job_list list;
    struct job_run *runs; /* one for each job */
    struct log_writer logs;
    struct fio_summary summary; /* has entries once the jobs have begun */
    uint64_t next_status_ns;
    bool exited; /* by exit_what=all: later stages do not run */
};

/* stage.c: runs the jobs from `first` to just before `end` side by side. */
bool run_jobs_together(struct run *run, uint32_t first, uint32_t end, struct error *error);

/* report.c */
void report_section(struct run *run, const struct job_run *runs, uint32_t count,
                    const struct measurement *measurement, bool alone);
void report_jobs(struct run *run);
void report_files(struct run *run); /* those that were made, lengthened or removed, and the logs */

/* explain.c: for --dry-run, and the progress line. */
void explain_jobs(struct run *run);

#endif
