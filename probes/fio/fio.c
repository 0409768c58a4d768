/* strata fio: runs fio's jobs. */
#include "probes/fio/fio.h"

#include "core/base/file_use.h"
#include "core/base/interrupt.h"
#include "drivers/guard/guard.h"
#include "probes/fio/routes.h"
#include "probes/fio/source/source.h"
#include "probes/fio/source/trail.h"

static bool check_readonly(const struct job_list *list, struct error *error)
{
    for (uint32_t i = 0; i < list->file_count; i++) {
        const struct data_file *file = list->files[i];
        if (file->existed && file->maker && file->size_bytes > file->old_bytes)
            return fail(error, STATUS_REFUSED, "consent",
                        "the jobs would lengthen %s from %s to %s, which --readonly forbids. "
                        "Nothing was written; lower size",
                        file->path, show_bytes(file->old_bytes).text,
                        show_bytes(file->size_bytes).text);
        if (file->written.high || file->unlink_path || !file->existed)
            return fail(error, STATUS_REFUSED, "consent",
                        "the jobs would %s %s, which --readonly forbids. Nothing was written",
                        !file->existed      ? "create"
                        : file->unlink_path ? "delete"
                                            : "change",
                        file->path);
    }
    for (const struct fio_job *job = list->jobs; job < list->jobs + list->job_count; job++)
        if (spec_modifies(job->spec))
            return fail(error, STATUS_REFUSED, "consent",
                        "job %.80s has rw=%s, which --readonly forbids. Nothing was written",
                        job->name, job->spec->rw.name);
    return true;
}

static bool check_logs(const struct fio_job *job, struct error *error)
{
    char path[PATH_MAX];
    for (enum log_kind kind = 0; kind < LOG_KINDS; kind++)
        if (log_path(job, kind, path) && !guard_check_output(path, "a job's log", error))
            return blame_job(job, error);
    return !job->spec->write_iolog ||
           guard_check_output(job->spec->write_iolog, "write_iolog", error) ||
           blame_job(job, error);
}

/* Jobs are threads of one process, and for I/O a process is in one cgroup. */
static bool check_cgroup(const struct fio_job *job, struct error *error)
{
    const char *own = job->spec->cgroup, *first = (job - job->index)->spec->cgroup;
    return (own && first ? strcmp(own, first) == 0 && !strstr(own, "..") : own == first) ||
           fail_usage(error,
                      "%s: all jobs must name one cgroup, with no .. in it: run the others apart",
                      job->section->place);
}

static bool check_jobs(const struct job_list *list, struct error *error)
{
    for (uint32_t i = 0; i < list->job_count; i++)
        if (!check_not_interrupted(error) || !job_check_routes(&list->jobs[i], error) ||
            !check_logs(&list->jobs[i], error) || !check_cgroup(&list->jobs[i], error))
            return false;
    return true;
}

static bool plan(struct run *run, struct error *error)
{
    struct fio_state *state = run->state;
    if (state->parse_only)
        return true;
    if (!jobs_plan(&state->list, state->script, run, error) ||
        (state->readonly && !check_readonly(&state->list, error)) ||
        !files_open(&state->list, run, error) || !check_jobs(&state->list, error) ||
        !files_declare(&state->list, run, error))
        return false;
    explain_jobs(run);
    return true;
}

static void restore(void *list)
{
    files_restore(list);
}

/* What a new file takes is known once it exists, and is asked before it is written out. */
static bool check_new_files(const struct job_list *list, struct error *error)
{
    for (uint32_t i = 0; i < list->job_count; i++)
        if (list->jobs[i].extents->file->created && !job_check_routes(&list->jobs[i], error))
            return false;
    return true;
}

static bool prepare_files(struct run *run, struct error *error)
{
    struct job_list *list = &((struct fio_state *)run->state)->list;
    const bool ok =
        files_create(list, run, error) &&
        (interrupt_signal() || (file_uses_recheck(error) && check_new_files(list, error) &&
                                files_lay_out(list, run, error)));
    struct arena undoing = {0}; /* which does nothing after a hang */
    if (!ok || interrupt_signal())
        arena_defer(&undoing, restore, list);
    arena_free(&undoing);
    return ok;
}

static void prepare_runs(struct run *run)
{
    struct fio_state *state = run->state;
    const uint64_t run_key =
        random_fresh_seed(); /* lest an earlier run's stamps pass for its own */
    bool steady = false;
    state->runs = arena_allocate(&run->arena, state->list.job_count, sizeof *state->runs);
    for (uint32_t i = 0; i < state->list.job_count; i++) {
        const struct fio_job *job = &state->list.jobs[i];
        struct job_run *own = &state->runs[i];
        if (!joins_previous(job) && (steady = job->spec->steadystate.name != NULL))
            own->steady = steady_watch_new(job->spec, &run->arena);
        own->job = own->record.job = job;
        own->spec = job->spec;
        own->as_fio = state->as_fio;
        own->first_stamp.run = run_key;
        own->watched = steady || state->status_interval.given;
        own->record.splits = job_splits_latency(job) &&
                             (state->has_forms || job->spec->lat_log || job->spec->hist_log);
        own->record.stats = arena_keep(&run->arena, job_stats_new());
        own->record.aside = arena_keep(&run->arena, job_stats_new());
        own->record.log = job_log_new(&state->logs, job, own->record.splits, &run->arena);
        pthread_mutex_init(&own->lock, NULL);
    }
    trails_prepare(state->runs, state->list.job_count, &run->arena);
    const uint64_t now_ns = clock_now(run->context.clock);
    summary_begin(&state->summary, state->script, &state->list, now_ns);
    state->next_status_ns = now_ns + state->status_interval.value;
}

static bool run_stages(struct run *run, struct error *error)
{
    const struct fio_state *state = run->state;
    const struct job_list *list = &state->list;
    bool ok = true;
    files_note_filled(list, run);
    for (uint32_t first = 0, end = 0;
         ok && !interrupt_signal() && !state->exited && end < list->job_count; first = end) {
        const uint32_t stage = list->jobs[first].stage;
        while (end < list->job_count && list->jobs[end].stage == stage)
            end++;
        ok = run_jobs_together(run, first, end, error);
    }
    return ok;
}

static bool run_jobs(struct run *run, struct error *error)
{
    struct fio_state *state = run->state;
    if (state->parse_only) {
        result_conclude(&run->result, "strata supports all that the jobs ask for.");
        return true;
    }
    if (state->list.jobs->spec->cgroup && !cgroup_enter(state->list.jobs->spec, &run->arena, error))
        return false;
    const bool prepared = prepare_files(run, error);
    if (!prepared || interrupt_signal()) {
        report_files(run);
        return prepared;
    }
    prepare_runs(run);
    report_progress(&run->context, &(struct progress){0});
    const bool ok = run_stages(run, error);
    summary_take(&state->summary, state->runs, clock_now(run->context.clock));
    log_writer_close(&state->logs, &run->result);
    report_jobs(run);
    report_files(run);
    return ok;
}

static void release(struct run *run)
{
    summary_free(&((struct fio_state *)run->state)->summary);
}

#define FIELD(name) offsetof(struct fio_state, name)
#define YEAR_NS (365 * 86400 * NS_PER_S)

/* clang-format off */
static const struct option_spec options[] = {
    {"output-format", OPTION_TEXT, FIELD(output_format), "FORMS",
     "Print fio's normal, terse, json or json+, or several with commas, in place of strata's report"},
    {"minimal", OPTION_FLAG, FIELD(minimal), NULL, "The same as --output-format=terse"},
    {"append-terse", OPTION_FLAG, FIELD(append_terse), NULL, "Print the terse form besides the others"},
    {"terse-version", OPTION_COUNT, FIELD(terse_version), "N", "Of the terse form: 3 (default), 4 or 5",
     .least = 3, .most = 5},
    {"output", OPTION_OUTPUT, FIELD(output_path), "FILE",
     "Write fio's forms here (default form: normal)"},
    {"status-interval", OPTION_TIME, FIELD(status_interval), "T",
     "Also print fio's forms this often while the jobs run", .least = NS_PER_MS, .most = YEAR_NS},
    {"section", OPTION_TEXT_LIST, FIELD(sections), "NAME", "Run only this job; may be repeated"},
    {"readonly", OPTION_FLAG, FIELD(readonly), NULL, "Refuse jobs that would write anything"},
    {"parse-only", OPTION_FLAG, FIELD(parse_only), NULL, "Only check the options"},
    {"showcmd", OPTION_FLAG, FIELD(showcmd), NULL, "Only print the job files as a command line"},
    {"enghelp", OPTION_FLAG, FIELD(enghelp), NULL, "List the engines"},
    {"cmdhelp", OPTION_TEXT, FIELD(cmdhelp), "NAME", "List the words that a job option takes, or with all the options"},
    {"eta", OPTION_TEXT, FIELD(eta), "WHEN",
     "Accepted, as are --eta-newline and --eta-interval; progress goes to a terminal only"},
    {"timeout", OPTION_TEXT, FIELD(eta), "T", "As in fio, another name for --runtime"},
    {"hang-timeout", OPTION_TIME, FIELD(hang_timeout), "T",
     "A request older than this is a hang (default: past the kernel's own recovery)", .least = NS_PER_MS, .most = YEAR_NS},
    {"save", OPTION_OUTPUT, FIELD(save_path), "FILE", "Save strata's result as JSON", .letter = 'o'},
    {0},
};
/* clang-format on */

const struct probe fio_probe = {
    .name = "fio",
    .operands = "[JOBFILE]... [--OPTION=VALUE]...",
    .summary = "Run fio's job files and command lines",
    .description =
        "Runs jobs that were written for fio, with fio's defaults, behind strata's guard and with "
        "its warnings. Job options may also be given here, where --name begins a job. An option "
        "that strata does not support is refused before any I/O.\n"
        "A job that writes is consent for a file or a blank disk. One that holds a filesystem or "
        "a partition table needs --force, and nothing overrides in use.\n"
        "Started under the name fio, strata prints fio's report by default. coming-from.md in "
        "the documentation lists the job options, and what differs from fio.",
    .examples = {{"strata fio vendor.fio --dry-run", "What would it read and write?"},
                 {"strata fio vendor.fio -o vendor.json", "Run it, and keep the result to compare"},
                 {"strata fio --name=wal --size=22m --bs=2300 --rw=write --fdatasync=1",
                  "Is this disk fast enough for etcd?"},
                 {"strata fio job.fio --output-format=json",
                  "For a program that reads fio's JSON"}},
    .most_operands = SIZE_MAX,
    .shared = TAKES_SEED | TAKES_DESTROY | TAKES_LOG | TAKES_RUN | TAKES_OUTPUT,
    .options = options,
    .state_bytes = sizeof(struct fio_state),
    .plan = plan,
    .run = run_jobs,
    .release = release,
};
