/* The jobs that a script comes to, and their files. Working these out writes nothing. */
#ifndef STRATA_PROBES_FIO_JOBS_H
#define STRATA_PROBES_FIO_JOBS_H

#include <limits.h>
#include <sys/types.h>

#include "probes/fio/language/script.h"
#include "probes/run.h"

#define ENDLESS_BYTES (UINT64_C(1) << 60) /* the length of what fill_device fills */
#define EXTENTS_LIMIT 100000              /* jobs times files: each takes a descriptor */

struct zone_range;

/* A disk or file, once, however many jobs name it and by whatever names. */
struct data_file {
    char *path;
    bool existed, created, regular, listed;
    dev_t filesystem;
    uint64_t old_bytes;

    /* What the jobs ask of it. */
    uint64_t size_bytes;          /* once it is laid out */
    uint64_t fill_bytes;          /* it is written this far before the first job; 0: not at all */
    const struct job_spec *maker; /* of the first job that needs it longer; NULL if none does */
    struct bounds read, written;  /* from low to just before high; high is 0 for nothing */
    struct bounds stamped;        /* all of which some job's verify is sure to have written */
    bool unlinked;
    bool read_as_it_is; /* its first job reads it, with nothing laid out */
    uint32_t last_stage;

    struct target *target; /* NULL until it exists */
    struct consent *consent;
    struct subject *subject;     /* if the result lists it; that then owns target and consent */
    uint64_t *emulated_pointers; /* under zonemode=zbd, where it has no zones: one for each */
    uint64_t emulated_zone_bytes, emulated_zones;
};

/* A job's part of a file. */
struct extent {
    struct data_file *file;
    uint64_t offset, length;
    struct zone_range *zones; /* under zonemode=zbd, while its stage runs */
    bool contended;           /* another job writes there at the same time */
    bool stamped;             /* an earlier job of this run has stamped all of it */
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

/* Names, opens (read-only) and sizes everything. The list is to be freed even on failure. */
bool jobs_plan(struct job_list *list, const struct job_script *script, struct run *run,
               struct error *error);
void jobs_free(struct job_list *list);

/* names.c */
uint32_t section_file_count(const struct section *section);
char *section_file_path(const struct section *section, uint32_t copy, uint32_t file);
bool check_directories(const struct job_spec *spec, struct error *error);

/* sizes.c: sets the job's extents and amounts from the sizes that its files will have. */
bool job_size(struct fio_job *job, struct error *error);

/* Where in the file its requests may fall: strided zones go on past `size`. */
struct bounds extent_reach(const struct fio_job *job, const struct extent *extent);

/* files.c */
struct data_file *file_find(struct job_list *list, struct run *run, const char *path,
                            const struct job_spec *spec, bool listed, struct error *error);

/* Asks the guard for what the jobs would modify, or has the run ask, and checks for room. */
bool files_declare(struct job_list *list, struct run *run, struct error *error);

/* Creates what is missing, and allocates space. */
bool files_create(struct job_list *list, struct run *run, struct error *error);

bool files_lay_out(const struct job_list *list, const struct run *run, struct error *error);

/* A file that fill_device writes has its size only once the job has run. */
void files_note_filled(const struct job_list *list, struct run *run);

/* After a layout that did not finish, lest a later run take a file for written. */
void files_restore(const struct job_list *list);

/* Of the stages after the first, which did not run, only what this run created is removed. */
bool files_unlink(const struct job_list *list, uint32_t first_stage, uint32_t last_stage,
                  struct error *error);
void file_free(struct data_file *file);

/* Adds "job NAME (FILE:LINE): " in front of the error's message. Returns false. */
bool blame_job(const struct fio_job *job, struct error *error);

static inline bool job_touches_files(const struct fio_job *job)
{
    return job->spec->ioengine != ENGINE_NULL;
}

#endif
