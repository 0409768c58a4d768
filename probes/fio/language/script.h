/* Job files and command lines, read into sections. Reading goes on past what is wrong. */
#ifndef STRATA_PROBES_FIO_LANGUAGE_SCRIPT_H
#define STRATA_PROBES_FIO_LANGUAGE_SCRIPT_H

#include "core/base/units.h"
#include "core/result/json.h"
#include "probes/fio/language/option.h"

#define SCRIPT_LIMIT_BYTES MIB /* of all job files and their includes together */
#define LINE_LIMIT_BYTES 8192
#define INCLUDE_DEPTH_LIMIT 8
#define INCLUDES_LIMIT 4096
#define JOBS_LIMIT 4096 /* with the copies of numjobs */
#define FILES_LIMIT 10000
#define EXTENTS_LIMIT 100000 /* jobs times files */
#define PROBLEMS_LIMIT 100

struct section {
    const char *title; /* in the brackets */
    const char *place; /* "jobs.fio:12" */
    struct job_spec spec;
    struct named_file *files; /* spec.nrfiles of them; NULL if filename_format names them */
    json_t *typed;            /* its own options as they were written, for fio's JSON */
};

/* An option of the section that is being read. */
struct setting {
    const struct job_option *option;
    const char *value; /* may be NULL */
    const char *place;
    bool spaced;                 /* a blank stood before the value, in a file */
    const struct error *problem; /* kept until its turn, so that problems come in order */
};

/* Start from job_script_init. */
struct job_script {
    struct section *sections;
    size_t section_count;
    json_t *typed_globals;
    json_t *arguments; /* the same jobs as a command line, for --showcmd */
    char **inputs;     /* every file that was read */
    size_t input_count;
    struct error *problems;
    size_t problem_count;
    bool halted; /* a limit was passed, and the rest was not read */

    const struct text_list *chosen; /* --section; may be NULL */
    bool chosen_seen[TEXT_LIST_MAX];
    bool may_be_empty;
    bool closed; /* no option opens a file: for the fuzzer */

    struct arena arena;
    struct job_spec globals;
    struct section open;         /* its title is NULL before the first */
    const char *misspelt_global; /* the place of one, such as [Global], that fio takes for a job */
    uint32_t file_count;         /* 0 while the command line is read */
    bool barrier_due;
    bool skipping; /* --section does not name it */
    struct setting *settings;
    size_t setting_count, unknown_count;
    uint64_t job_count, extent_count, read_bytes;
};

void job_script_init(struct job_script *script);
void job_script_free(struct job_script *script);

/* The command line comes first. --name opens a section; what stands before it is global. */
void job_script_add_argument(struct job_script *script, const char *name, const char *value);
void job_script_add_file(struct job_script *script, const char *path);
void job_script_add_text(struct job_script *script, const char *path, char *text, size_t length);

/* Returns whether all was well. */
bool job_script_finish(struct job_script *script);

/* iolog.c */
bool section_read_iolog(struct section *section, struct arena *arena, struct error *error);

/* For jobfile.c. `place` is kept, so it must be in the arena. */
void job_script_open_section(struct job_script *script, const char *title, const char *place);
void job_script_close_section(struct job_script *script);
void job_script_set(struct job_script *script, const char *name, const char *value,
                    const char *place);
void job_script_complain(struct job_script *script, const char *place, const struct error *error);

#endif
