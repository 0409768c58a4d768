/* strata fs postmark: from a script and options to runs, and from those to the result. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/file.h"
#include "core/base/interrupt.h"
#include "core/result/view.h"
#include "drivers/guard.h"
#include "probes/fs/postmark/layout.h"
#include "probes/fs/postmark/perform.h"
#include "probes/fs/postmark/script.h"
#include "probes/fs/present.h"
#include "probes/probe.h"

#define SETTING_OPTIONS                                                                            \
    11 /* the first of `options`, each named for the setting that it overrides */

struct postmark {
    struct performance performance;
    const char *values[SETTING_OPTIONS];
    const char *script_path, *location;
    struct script script;
    size_t run_count;
};

#define SETTING_OPTION(index, option_name, value, text)                                            \
    {                                                                                              \
        .name = (option_name), .type = OPTION_TEXT, .value_name = (value), .help = (text),         \
        .field = offsetof(struct postmark, values) + (index) * sizeof(const char *)                \
    }

static const struct option_spec options[] = {
    SETTING_OPTION(0, "size", "LOW..HIGH", "Bytes in a file, or one size (default 500..10000)"),
    SETTING_OPTION(1, "number", "N", "Files to start with (default 500)"),
    SETTING_OPTION(2, "transactions", "N", "Transactions (default 500)"),
    SETTING_OPTION(3, "seed", "N", "The same seed gives the same operations (default 42)"),
    SETTING_OPTION(4, "subdirectories", "N", "Spread the files over so many (default 0)"),
    SETTING_OPTION(5, "read", "N", "Bytes for each call that reads (default 512)"),
    SETTING_OPTION(6, "write", "N", "Bytes for each call that writes (default 512)"),
    SETTING_OPTION(7, "buffering", "true|false", "Through stdio, or system calls (default true)"),
    SETTING_OPTION(8, "bias-read", "N", "Tenths that read, not append; -1 for neither (default 5)"),
    SETTING_OPTION(9, "bias-create", "N",
                   "Tenths that create, not delete; -1 for neither (default 5)"),
    SETTING_OPTION(10, "report", "verbose|terse",
                   "The form of PostMark's report (default verbose)"),
    {.name = "location",
     .type = OPTION_TEXT,
     .field = offsetof(struct postmark, location),
     .value_name = "DIR",
     .help = "Where to work, in place of the operand (default the current directory)"},
    {.name = "script",
     .type = OPTION_INPUT,
     .field = offsetof(struct postmark, script_path),
     .value_name = "FILE",
     .help = "PostMark commands, or - for standard input; options override its settings"},
    SUITE_OPTIONS("Flush and evict nothing, and print only PostMark's report"),
    {0},
};

static bool apply_options(const struct postmark *postmark, struct postmark_settings *settings,
                          struct error *error)
{
    for (size_t i = 0; i < SETTING_OPTIONS; i++) {
        if (!postmark->values[i])
            continue;
        struct text words = {0};
        text_add(&words, "%s %s", options[i].name, postmark->values[i]);
        if (text_starts_with(words.bytes, "bias-"))
            words.bytes[strlen("bias")] = ' ';
        const bool set = postmark_set(settings, words.bytes, error);
        text_free(&words);
        if (!set)
            return fail(error, error->status, error->code, "--%s: %s", options[i].name,
                        error->message);
    }
    return true;
}

/* The weights stay when a directory overrides the locations, since the counts depend on them. */
static void apply_directory(struct run *run, const char *directory,
                            struct postmark_settings *settings)
{
    if (settings->location_count == 0)
        settings->locations[settings->location_count++] =
            (struct location){directory ? directory : ".", 1};
    for (size_t i = 0; directory && i < settings->location_count; i++) {
        if (strcmp(settings->locations[i].path, directory) != 0)
            result_warn(&run->result, "overridden",
                        "The files went to %s, and not to the script's locations. Name no "
                        "directory to use those.",
                        directory);
        settings->locations[i].path = directory;
    }
}

static bool use_locations(struct suite *suite, const struct postmark_settings *settings,
                          struct error *error)
{
    const size_t count = settings->location_count;
    const uint64_t least_bytes = count > 1 ? 0 : (uint64_t)settings->number * settings->low_bytes;
    suite->place_count = count;
    for (size_t i = 0; i < count; i++)
        if (!place_describe(suite->run, settings->locations[i].path, &suite->places[i], error) ||
            !place_check_room(&suite->places[i], least_bytes, error))
            return false;
    return true;
}

static bool plan_run(struct postmark *postmark, const struct postmark_settings *settings,
                     struct error *error)
{
    struct suite *suite = &postmark->performance.suite;
    if (!use_locations(suite, settings, error))
        return false;
    postmark->run_count++;
    run_declare(suite->run,
                "Makes %s files of up to %s and %s transactions on them in a private directory "
                "under %s%s, then removes them.",
                show_count(settings->number).text, show_bytes(settings->high_bytes).text,
                show_count(settings->transactions).text, settings->locations[0].path,
                settings->location_count > 1 ? " and under each other location" : "");
    return true;
}

static bool plan_output(struct run *run, const struct script *script, const char *path,
                        struct error *error)
{
    run_declare(run, "Appends text to %s.", path);
    return guard_check_output(path, script->paths, script->file_count, error);
}

static bool plan_postmark(struct run *run, struct error *error)
{
    struct postmark *postmark = run->state;
    struct script *script = &postmark->script;
    if (postmark->location && run->operand_count > 0)
        return fail_usage(error, "name the directory to work in once, as DIR or with --location");
    const char *directory = run->operand_count > 0 ? run->operands[0] : postmark->location;
    postmark->performance.suite.run = run;
    script->read = file_read;
    if (!script_load(script, postmark->script_path, error))
        return false;
    for (size_t i = 0; i < script->action_count; i++) {
        struct action *action = &script->actions[i];
        apply_directory(run, directory, &action->settings);
        if (!apply_options(postmark, &action->settings, error) ||
            (action->kind == ACTION_RUN && !plan_run(postmark, &action->settings, error)) ||
            (action->output_path && !plan_output(run, script, action->output_path, error)))
            return false;
    }
    if (script->settings_unused)
        result_warn(&run->result, "skipped",
                    "The script changes settings after its last run and then quits, so they were "
                    "not used.");
    return true;
}

static void show_lines(const struct suite *suite, const char *title, const char *lines)
{
    struct result *result = &suite->run->result;
    json_t *view = suite->classic ? NULL : view_verbatim(result, title);
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        const int length = (int)(end - lines), tabs = (int)strspn(lines, "\t");
        if (view)
            view_add_verbatim(view, "%*s%.*s", 2 * tabs, "", length - tabs, lines + tabs);
        else
            view_add_classic(result, "%.*s", length, lines);
    }
}

/* Like the original, it appends: the runs of a script often share one file. */
static bool deliver(const struct suite *suite, const struct action *action, const char *title,
                    const struct text *text, struct error *error)
{
    if (!action->output_path) {
        show_lines(suite, title, text_string(text));
        return true;
    }
    const int descriptor =
        open(action->output_path, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_NONBLOCK, 0666);
    return (descriptor >= 0 &&
            close_after(descriptor, file_write_all(descriptor, text->bytes, text->length))) ||
           fail_errno(error, errno, "cannot append to %s", action->output_path);
}

/* The top level of the findings is the last run's. */
static void add_findings(const struct performance *performance, struct result *result)
{
    const struct postmark_counts *counts = &performance->counts;
    const struct measurement *transactions = &performance->suite.phases[STAGE_TRANSACTIONS].sum;
    json_t *found =
        json_push(json_object_get(result_part(result, "findings"), "runs"), json_object());
    json_put(found, "created", json_count(counts_total(counts, STEP_CREATE)));
    json_put(found, "read", json_count(counts_total(counts, STEP_READ)));
    json_put(found, "appended", json_count(counts_total(counts, STEP_APPEND)));
    json_put(found, "deleted", json_count(counts_total(counts, STEP_DELETE)));
    json_put(found, "deleted_at_end", json_count(counts->steps[STAGE_DELETE][STEP_DELETE]));
    json_put(found, "bytes_read", json_count(counts->bytes_read));
    json_put(found, "bytes_written", json_count(counts->bytes_written));
    json_put(found, "transactions", json_count(counts->transactions));
    json_put(found, "transactions_per_s", json_decimal(measurement_iops(transactions)));
    json_object_update(result_part(result, "findings"), found);
}

static void name_phases(struct postmark *postmark, size_t run_number)
{
    static const char *const names[STAGES] = {"create", "transactions", "delete"};
    struct suite *suite = &postmark->performance.suite;
    suite_reset_phases(suite, STAGES);
    for (size_t stage = 0; stage < STAGES; stage++) {
        const bool mixed = stage == STAGE_TRANSACTIONS;
        struct phase *phase =
            suite_name_phase(suite, stage, names[stage], mixed ? PHASE_MIXED : PHASE_WRITE,
                             mixed ? "transaction" : "file");
        phase->in_stdio = postmark->performance.settings->buffering;
        if (postmark->run_count > 1)
            text_format(phase->name, sizeof phase->name, "%s %zu", names[stage], run_number);
    }
}

static bool report_run(const struct performance *performance, const struct action *action,
                       struct error *error)
{
    const struct suite *suite = &performance->suite;
    struct text text = {0};
    double seconds[STAGES];
    for (size_t stage = 0; stage < STAGES; stage++)
        seconds[stage] =
            phase_mean(&suite->phases[stage], suite->phases[stage].sum.elapsed_ns) / 1e9;
    (action->settings.terse ? layout_terse : layout_verbose)(&text, &performance->counts, seconds);
    const bool delivered = deliver(suite, action, "PostMark's report", &text, error);
    text_free(&text);
    return delivered;
}

static bool do_run(struct postmark *postmark, const struct action *action, size_t run_number,
                   struct error *error)
{
    struct performance *performance = &postmark->performance;
    struct suite *suite = &performance->suite;
    const struct postmark_settings *settings = &action->settings;
    performance->settings = settings;
    suite->run->seed = settings->seed;
    name_phases(postmark, run_number);
    bool done = use_locations(suite, settings, error) && postmark_perform(performance, error);
    view_note(&suite->run->result, "%s files of %s to %s bytes, and %s transactions.",
              show_count(settings->number).text, show_count(settings->low_bytes).text,
              show_count(settings->high_bytes).text, show_count(settings->transactions).text);
    if (done && phases_complete(suite))
        done = report_run(performance, action, error);
    add_findings(performance, &suite->run->result);
    present_phases(suite);
    return done;
}

static bool do_text(const struct suite *suite, const struct action *action, struct error *error)
{
    struct text text = {0};
    if (action->kind == ACTION_SHOW)
        layout_settings(&text, &action->settings);
    else
        layout_help(&text);
    const bool delivered = deliver(suite, action, NULL, &text, error);
    text_free(&text);
    return delivered;
}

static bool run_postmark(struct run *run, struct error *error)
{
    struct postmark *postmark = run->state;
    const struct script *script = &postmark->script;
    const struct suite *suite = &postmark->performance.suite;
    bool done = true;
    result_find(&run->result, "runs", json_array());
    for (size_t i = 0, runs = 0; done && i < script->action_count && !interrupt_signal(); i++) {
        const struct action *action = &script->actions[i];
        done = action->kind == ACTION_RUN ? do_run(postmark, action, ++runs, error)
                                          : do_text(suite, action, error);
    }
    if (script->run_implied && postmark->script_path)
        view_note(&run->result, "The script does not end with run, so one was added.");
    present_method(suite);
    return done;
}

static void release_postmark(struct run *run)
{
    script_free(&((struct postmark *)run->state)->script);
    suite_release(run);
}

const struct probe postmark_probe = {
    .name = "fs postmark",
    .operands = "[DIR]",
    .summary = "PostMark: a mail server's small-file transactions",
    .description = "Creates a pool of files, runs transactions that read or append to one file and "
                   "create or delete another, and deletes what is left. The operations are exactly "
                   "those of PostMark 1.5, whose scripts it reads. DIR overrides a script's "
                   "locations.\n"
                   "Each phase ends with a flush, and the files are evicted from the cache before "
                   "the next.",
    .examples = {{"strata fs postmark /var/mail --number 10000 --transactions 100000",
                  "A larger pool than the default"},
                 {"strata fs postmark --script mail.pm --classic",
                  "As the original ran and printed it"}},
    .most_operands = 1,
    .shared = SUITE_SHARED,
    .options = options,
    .state_bytes = sizeof(struct postmark),
    .plan = plan_postmark,
    .run = run_postmark,
    .release = release_postmark,
};
