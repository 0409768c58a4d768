/* The jobs that a script comes to, and their files. Working these out writes nothing. */
#ifndef STRATA_PROBES_FIO_JOBS_H
#define STRATA_PROBES_FIO_JOBS_H

#include <limits.h>
#include <sys/stat.h>

#include "probes/fio/language/script.h"
#include "probes/run/run.h"

#define ENDLESS_BYTES (UINT64_C(1) << 60) /* the length of what fill_device fills */

struct trail;
struct zone_range;

/* A disk or file, once, however many jobs name it and by whatever names. */
struct data_file {
    const char *path;
    bool existed, regular, listed;
    bool own; /* strata made it, in this run or an earlier one, or it was empty */
    dev_t filesystem;
    uint64_t old_bytes;

    /* What the jobs ask of it. */
    uint64_t size_bytes;          /* once it is laid out */
    uint64_t fill_bytes;          /* it is written this far before the first job; 0: not at all */
    const struct job_spec *maker; /* of the first job that needs it longer; NULL if none does */
    struct bounds read, written;  /* from low to just before high; high is 0 for nothing */
    struct bounds stamped;        /* all of which some job's verify is sure to have written */
    const char *unlink_path;      /* the name by which a job removes it; NULL if none does */
    bool at_disposal;             /* a job writes it, or filename_format names it */
    bool has_room;                /* its filesystem has been checked */
    bool read_as_it_is;           /* its first job reads it, with nothing laid out */
    bool renewed; /* by unlink_each_loop, so that `target` may be only the first of that name */
    uint32_t last_stage, users;

    /* For source/trail.c. */
    const struct trail *trails;
    uint32_t stampers;
    bool checked, split_sectors;
    bool loosely_followed; /* a lost overwrite may go unseen */

    bool created, removed; /* by this run, so far */
    struct target *target; /* NULL until it is opened */
    struct consent *consent;
    struct subject *subject;     /* if the result lists it; that then owns target and consent */
    uint64_t *emulated_pointers; /* under zonemode=zbd, where it has no zones: one for each */
    uint64_t emulated_zone_bytes, emulated_zones;
};

/* Of the stamps that a job's checks have met. */
struct sightings {
    uint64_t run;
    bool any, several_runs;
    uint64_t stray_offset; /* where the latest misplaced sector belongs */
};

/* A job's part of a file. */
struct extent {
    struct data_file *file;
    uint64_t offset, length;
    const char *path;         /* as this job names it */
    struct zone_range *zones; /* under zonemode=zbd, while its stage runs */
    struct trail *trail;      /* NULL unless a later job checks what this one writes */
    uint64_t verified_bytes, mismatches;
    struct sightings sightings;
    bool contended; /* another job writes there at the same time */
    bool stamped;   /* an earlier job of this run has stamped all of it */
};

/* One copy of a section, which runs as one thread. */
struct fio_job {
    const struct section *section;
    const struct job_spec *spec;
    const char *name;
    uint32_t index, copy; /* among all jobs, and among those of its section */
    uint32_t stage;       /* jobs between two stonewalls run side by side */
    uint32_t group;       /* for reporting */
    uint64_t seed;
    struct extent *extents;
    uint32_t extent_count;
    uint64_t size_bytes;   /* fio's `size`, given or not */
    uint64_t amount_bytes; /* to be moved in each loop */
};

struct job_list {
    struct fio_job *jobs;
    uint32_t job_count, stage_count, group_count;
    struct data_file **files;
    uint32_t file_count;
    json_t *file_index;
};

/* Names and sizes everything, in the run's arena. An interrupt makes it fail. */
bool jobs_plan(struct job_list *list, const struct job_script *script, struct run *run,
               struct error *error);

/* names.c */
bool section_formats_names(const struct section *section);
char *section_file_path(const struct section *section, uint32_t copy, uint32_t file);
bool check_directories(const struct job_spec *spec, struct error *error);

/* sizes.c: sets the job's extents and amounts from the sizes that its files will have. */
bool job_size(struct fio_job *job, struct error *error);

/* Where in the file its requests may fall: strided zones go on past `size`. */
struct bounds extent_reach(const struct fio_job *job, const struct extent *extent);

/* files.c */
struct data_file *file_find(struct job_list *list, struct run *run, const char *path,
                            const struct job_spec *spec, bool listed, struct error *error);

/* Opens, read-only, those that exist, once it is sure that there are descriptors for all. */
bool files_open(struct job_list *list, struct run *run, struct error *error);

/* Asks the guard for what the jobs would modify, or has the run ask, and checks for room. */
bool files_declare(struct job_list *list, struct run *run, struct error *error);

/* Creates what is missing, and allocates space. */
bool files_create(struct job_list *list, struct run *run, struct error *error);

/* A file that fill_device writes has its size only once the job has run. */
void files_note_filled(const struct job_list *list, struct run *run);

/* layout.c */
bool files_lay_out(const struct job_list *list, const struct run *run, struct error *error);

/* ownership.c: refuses to lengthen or remove what may be the user's, unless told to. */
bool files_check_ownership(const struct job_list *list, bool destroy, struct error *error);

/* After a layout that did not finish, lest a later run take a file for written. */
void files_restore(const struct job_list *list);

/* Of the stages after the first, which did not run, only what this run created is removed. */
bool files_unlink(const struct job_list *list, uint32_t first_stage, uint32_t last_stage,
                  struct error *error);

/* Names every file that the run made, lengthened or removed: as a finding, and in `account`. */
void files_report(const struct job_list *list, struct result *result, struct text *account);

/* Planning takes long with thousands of files. */
bool check_not_interrupted(struct error *error);

/* Among the result's targets: its file, or else its section's first. NO_TARGET if neither is. */
size_t extent_target(const struct fio_job *job, const struct extent *extent);

/* Adds "job NAME (FILE:LINE): " in front of the error's message. Returns false. */
bool blame_job(const struct fio_job *job, struct error *error);

static inline bool job_touches_files(const struct fio_job *job)
{
    return job->spec->ioengine != ENGINE_NULL && !job->spec->to_dev_null;
}

#endif
