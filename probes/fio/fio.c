/* strata fio: runs fio's jobs. */
#include "probes/fio/fio.h"

#include <stdlib.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/engine/thread_group.h"
#include "drivers/guard.h"
#include "probes/fio/routes.h"
#include "probes/fio/source/source.h"
#include "probes/stack_check.h"

static bool check_readonly(const struct job_list *list, struct error *error)
{
    for (uint32_t i = 0; i < list->file_count; i++) {
        const struct data_file *file = list->files[i];
        if (file->written.high || file->unlinked || !file->existed)
            return fail(error, STATUS_REFUSED, "consent",
                        "the jobs would %s %s, which --readonly forbids. Nothing was written",
                        !file->existed ? "create" : "change", file->path);
    }
    return true;
}

/* The operands are the job files, and the disks and files that they name. */
static bool check_logs(const struct run *run, const struct fio_job *job, struct error *error)
{
    char path[PATH_MAX];
    for (enum log_kind kind = 0; kind < LOG_KINDS; kind++)
        if (log_path(job, kind, path) &&
            !guard_check_output(path, run->operands, run->operand_count, error))
            return blame_job(job, error);
    return true;
}

static bool check_jobs(const struct run *run, const struct job_list *list, struct error *error)
{
    for (uint32_t i = 0; i < list->job_count; i++)
        if (!job_check_routes(&list->jobs[i], error) || !check_logs(run, &list->jobs[i], error))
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
        !check_jobs(run, &state->list, error) || !files_declare(&state->list, run, error))
        return false;
    explain_jobs(run);
    return true;
}

/* Only now can a file that was missing be told from an output of the same name. */
static bool check_new_files(const struct run *run, struct error *error)
{
    const struct fio_state *state = run->state;
    const struct settings *settings = &run->settings;
    const char *const outputs[] = {state->output_path, settings->output_path, settings->html_path,
                                   settings->csv_path};
    bool created = false;
    for (uint32_t i = 0; i < state->list.file_count; i++)
        created = created || state->list.files[i]->created;
    for (size_t i = 0; created && i < COUNT_OF(outputs); i++)
        if (outputs[i] && !guard_check_output(outputs[i], run->operands, run->operand_count, error))
            return false;
    return !created || check_jobs(run, &state->list, error);
}

static bool prepare_files(struct run *run, struct error *error)
{
    struct job_list *list = &((struct fio_state *)run->state)->list;
    bool ok =
        files_create(list, run, error) &&
        (interrupt_signal() || (check_new_files(run, error) && files_lay_out(list, run, error)));
    for (uint32_t i = 0; ok && !interrupt_signal() && i < list->job_count; i++)
        ok = logs_create(&list->jobs[i], error);
    if ((!ok || interrupt_signal()) && !any_thread_abandoned())
        files_restore(list);
    return ok;
}

static void prepare_runs(struct run *run)
{
    struct fio_state *state = run->state;
    const uint64_t run_key =
        random_fresh_seed(); /* lest an earlier run's stamps pass for its own */
    bool steady = false;
    pthread_mutex_init(&state->logs.lock, NULL);
    state->runs = must_allocate(state->list.job_count, sizeof *state->runs);
    for (uint32_t i = 0; i < state->list.job_count; i++) {
        const struct fio_job *job = &state->list.jobs[i];
        struct job_run *own = &state->runs[i];
        if (!joins_previous(job) && (steady = job->spec->steadystate.name != NULL))
            own->steady = steady_watch_new(job->spec);
        own->job = own->record.job = job;
        own->spec = job->spec;
        own->run_key = run_key;
        own->watched = steady || state->status_interval.given;
        own->record.stats = job_stats_new();
        own->record.writer = &state->logs;
        pthread_mutex_init(&own->lock, NULL);
    }
    const uint64_t now_ns = clock_now(run->context.clock);
    summary_begin(&state->summary, state->script, &state->list, now_ns);
    state->next_status_ns = now_ns + state->status_interval.value;
}

static bool run_stages(struct run *run, struct error *error)
{
    const struct job_list *list = &((const struct fio_state *)run->state)->list;
    struct error unlinking;
    bool ok = true;
    files_note_filled(list, run);
    for (uint32_t first = 0, end = 0; ok && !interrupt_signal() && end < list->job_count;
         first = end) {
        const uint32_t stage = list->jobs[first].stage;
        while (end < list->job_count && list->jobs[end].stage == stage)
            end++;
        ok = run_jobs_together(run, first, end, error);
        if (any_thread_abandoned())
            break;
        files_note_filled(list, run);
        if (!files_unlink(list, stage, ok && !interrupt_signal() ? stage : UINT32_MAX, &unlinking))
            result_add_error(&run->result, &unlinking);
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
    const size_t subjects = run->subject_count;
    const bool prepared = prepare_files(run, error);
    if (!prepared || interrupt_signal())
        return prepared;
    if (run->subject_count > subjects) /* new files are targets only now */
        stack_check_begin(run);
    prepare_runs(run);
    report_progress(&run->context, &(struct progress){0});
    const bool ok = run_stages(run, error);
    summary_take(&state->summary, state->runs, clock_now(run->context.clock));
    report_jobs(run);
    if (state->logs.failed)
        result_add_error(&run->result, &state->logs.error);
    return ok;
}

static void release(struct run *run)
{
    struct fio_state *state = run->state;
    for (uint32_t i = 0; state->runs && i < state->list.job_count; i++) {
        pthread_mutex_destroy(&state->runs[i].lock);
        steady_watch_free(state->runs[i].steady);
        free(state->runs[i].record.stats);
    }
    free(state->runs);
    summary_free(&state->summary);
    jobs_free(&state->list);
}

#define FIELD(name) offsetof(struct fio_state, name)
#define YEAR_NS (365 * 86400 * NS_PER_S)

/* clang-format off */
static const struct option_spec options[] = {
    {"output-format", OPTION_TEXT, FIELD(output_format), "FORMS",
     "Print fio's normal, terse, json or json+, or several with commas, in place of strata's report"},
    {"minimal", OPTION_FLAG, FIELD(minimal), NULL, "The same as --output-format=terse"},
    {"terse-version", OPTION_COUNT, FIELD(terse_version), "N", "Of the terse form; it must be 3",
     .least = 3, .most = 3},
    {"output", OPTION_OUTPUT, FIELD(output_path), "FILE",
     "Write fio's forms here (default form: normal)"},
    {"status-interval", OPTION_TIME, FIELD(status_interval), "T",
     "Also print fio's forms this often while the jobs run", .least = NS_PER_MS, .most = YEAR_NS},
    {"section", OPTION_TEXT_LIST, FIELD(sections), "NAME", "Run only this job; may be repeated"},
    {"readonly", OPTION_FLAG, FIELD(readonly), NULL, "Refuse jobs that would write anything"},
    {"parse-only", OPTION_FLAG, FIELD(parse_only), NULL, "Only check the options"},
    {"eta", OPTION_TEXT, FIELD(eta), "WHEN",
     "Accepted, as are --eta-newline and --eta-interval; progress goes to a terminal only"},
    {"timeout", OPTION_TEXT, FIELD(eta), "T", "As in fio, another name for --runtime"},
    {"hang-timeout", OPTION_TIME, FIELD(hang_timeout), "T",
     "A request older than this is a hang (default 30s)", .least = NS_PER_MS, .most = YEAR_NS},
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
