/* strata fs postmark: from a script and options to runs, and from those to the result. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>

#include "core/base/file.h"
#include "core/base/interrupt.h"
#include "drivers/guard/guard.h"
#include "probes/fs/postmark/layout.h"
#include "probes/fs/postmark/perform.h"
#include "probes/fs/postmark/script.h"
#include "probes/fs/present.h"
#include "probes/probe.h"

#define SETTING_OPTIONS                                                                            \
    11 /* the first of `options`, each named for the setting that it overrides */

struct postmark {
    struct postmark_run current;
    const char *values[SETTING_OPTIONS];
    const char *script_path, *location;
    struct script script;
    size_t run_count;
    json_t *runs; /* the finding */
};

#define SETTING_OPTION(index, option_name, value, text)                                            \
    {                                                                                              \
        .name = (option_name), .type = OPTION_TEXT, .value_name = (value), .help = (text),         \
        .field = offsetof(struct postmark, values) + (index) * sizeof(const char *)                \
    }

static const char *flush_choice(size_t index)
{
    static const char *const words[] = {"end", "each", NULL};
    return words[index];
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
    {.name = "sync",
     .type = OPTION_CHOICE,
     .field = offsetof(struct postmark, current.sync_each),
     .value_name = "WHEN",
     .choice = flush_choice,
     .help = "Flush at the end of each phase (the default), or also each file that is written, as "
             "a mail server does"},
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
                        run->operand_count > 1 ? "the directories named" : directory);
        settings->locations[i].path = directory;
    }
}

static bool use_locations(struct suite *suite, const struct postmark_settings *settings,
                          struct error *error)
{
    const size_t count = settings->location_count;
    const uint64_t least_bytes = count > 1 ? 0 : (uint64_t)settings->number * settings->low_bytes;
    suite->dir_count = count;
    for (size_t i = 0; i < count && !suite->compared_count; i++)
        if (!work_dir_describe(suite->run, settings->locations[i].path, true, &suite->dirs[i],
                               error) ||
            !work_dir_check_room(&suite->dirs[i], least_bytes, error))
            return false;
    for (size_t i = 0; i < suite->compared_count; i++)
        if (!work_dir_check_room(&suite->compared[i], least_bytes, error))
            return false;
    return true;
}

static bool plan_run(struct postmark *postmark, const struct postmark_settings *settings,
                     struct error *error)
{
    struct suite *suite = &postmark->current.suite;
    if (!use_locations(suite, settings, error))
        return false;
    postmark->run_count++;
    run_declare(suite->run,
                "Makes %s files of up to %s and %s transactions on them in a private directory "
                "under %s%s, then removes them.",
                show_count(settings->number).text, show_bytes(settings->high_bytes).text,
                show_count(settings->transactions).text, suite_where(suite),
                settings->location_count > 1 && !suite->compared_count
                    ? " and under each other location"
                    : "");
    return true;
}

static bool plan_output(struct run *run, const char *path, struct error *error)
{
    run_declare(run, "Appends text to %s.", path);
    return guard_check_output(path, "postmark's report", error);
}

static bool plan_postmark(struct run *run, struct error *error)
{
    struct postmark *postmark = run->state;
    struct script *script = &postmark->script;
    if (postmark->location && run->operand_count > 0)
        return fail_usage(error, "name the directory to work in once, as DIR or with --location");
    const char *directory = run->operand_count > 0 ? run->operands[0] : postmark->location;
    if (!suite_plan(&postmark->current.suite, run, run_operands(run), run->operand_count, 0, error))
        return false;
    script->read = file_read;
    if (!script_load(script, postmark->script_path, error))
        return false;
    for (size_t i = 0; i < script->action_count; i++) {
        struct action *action = &script->actions[i];
        apply_directory(run, directory, &action->settings);
        if (!apply_options(postmark, &action->settings, error) ||
            (action->kind == ACTION_RUN && !plan_run(postmark, &action->settings, error)) ||
            (action->output_path && !plan_output(run, action->output_path, error)))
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
    json_t *view = suite->classic && !suite->compared_count ? NULL : view_verbatim(result, title);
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

/* The top level of the findings is the last run's. Compared directories differ in their rates. */
static void add_findings(const struct postmark_run *current, json_t *runs, struct result *result)
{
    const struct postmark_counts *counts = &current->counts;
    const struct measurement *transactions = &current->suite.phases[STAGE_TRANSACTIONS].sum;
    json_t *found = FIELDS_SAVE(
        json_push(runs, json_object()),
        field_count("created", NULL, UNIT_COUNT, counts_total(counts, STEP_CREATE)),
        field_count("read", NULL, UNIT_COUNT, counts_total(counts, STEP_READ)),
        field_count("appended", NULL, UNIT_COUNT, counts_total(counts, STEP_APPEND)),
        field_count("deleted", NULL, UNIT_COUNT, counts_total(counts, STEP_DELETE)),
        field_count("deleted_at_end", NULL, UNIT_COUNT, counts->steps[STAGE_DELETE][STEP_DELETE]),
        field_count("bytes_read", NULL, UNIT_BYTES, counts->bytes_read),
        field_count("bytes_written", NULL, UNIT_BYTES, counts->bytes_written),
        field_count("transactions", NULL, UNIT_COUNT, counts->transactions),
        field_number("transactions_per_s", NULL, UNIT_PER_S,
                     current->suite.compared_count || current->suite.contradicted
                         ? NAN
                         : measurement_iops(transactions)));
    json_object_update(result_part(result, "findings"), found);
}

static void name_phases(struct postmark *postmark, size_t run_number)
{
    static const char *const names[STAGES] = {"create", "transactions", "delete"};
    struct suite *suite = &postmark->current.suite;
    suite_reset_phases(suite, STAGES);
    for (size_t stage = 0; stage < STAGES; stage++) {
        const bool mixed = stage == STAGE_TRANSACTIONS;
        struct phase *phase =
            suite_name_phase(suite, stage, names[stage], mixed ? PHASE_MIXED : PHASE_WRITE,
                             mixed ? "transaction" : "file");
        phase->in_stdio = postmark->current.settings->buffering;
        phase->flushes_each = postmark->current.sync_each.value && stage != STAGE_DELETE;
        if (postmark->run_count > 1)
            text_format(phase->name, sizeof phase->name, "%s %zu", names[stage], run_number);
    }
}

static json_t *settings_to_json(const struct postmark_settings *settings)
{
    return json_pack("{so so so so so so si si sb s{so}}", "files", json_count(settings->number),
                     "least_file_bytes", json_count(settings->low_bytes), "most_file_bytes",
                     json_count(settings->high_bytes), "subdirectories",
                     json_count(settings->subdirectories), "read_bytes",
                     json_count(settings->read_bytes), "write_bytes",
                     json_count(settings->write_bytes), "bias_read", settings->read_bias,
                     "bias_create", settings->create_bias, "buffering", settings->buffering, "stop",
                     "transactions", json_count(settings->transactions));
}

static bool report_run(const struct postmark_run *current, const struct action *action,
                       struct error *error)
{
    const struct suite *suite = &current->suite;
    struct text text = {0};
    double seconds[STAGES];
    for (size_t stage = 0; stage < STAGES; stage++)
        seconds[stage] =
            phase_mean(&suite->phases[stage], suite->phases[stage].sum.elapsed_ns) / 1e9;
    (action->settings.terse ? layout_terse : layout_verbose)(&text, &current->counts, seconds);
    const bool delivered = deliver(suite, action, "PostMark's report", &text, error);
    text_free(&text);
    return delivered;
}

static bool do_run(struct postmark *postmark, const struct action *action, size_t run_number,
                   struct error *error)
{
    struct postmark_run *current = &postmark->current;
    struct suite *suite = &current->suite;
    const struct postmark_settings *settings = &action->settings;
    current->settings = settings;
    suite->run->seed = settings->seed;
    json_decref(suite->options);
    suite->options = settings_to_json(settings);
    if (!use_locations(suite, settings, error))
        return false;
    name_phases(postmark, run_number);
    bool done = postmark_perform(current, error);
    view_note(&suite->run->result, "%s files of %s to %s bytes, and %s transactions%s.",
              show_count(settings->number).text, show_count(settings->low_bytes).text,
              show_count(settings->high_bytes).text, show_count(settings->transactions).text,
              current->sync_each.value ? ", with a flush of each file that is written" : "");
    add_findings(current, postmark->runs, &suite->run->result);
    if (suite->compared_count) {
        done = present_comparison(suite, done, error);
        for (size_t i = 0; done && action->output_path && i < suite->compared_count; i++) {
            suite_select(suite, i);
            done = !phases_complete(suite) || report_run(current, action, error);
        }
        return done;
    }
    if (done && phases_complete(suite))
        done = report_run(current, action, error);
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
    const struct suite *suite = &postmark->current.suite;
    bool done = true;
    postmark->runs = result_find(&run->result, "runs", json_array());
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
    .operands = "[DIR]...",
    .summary = "PostMark: a mail server's small-file transactions",
    .description = "Creates a pool of files, runs transactions that read or append to one file and "
                   "create or delete another, and deletes what is left. The operations are exactly "
                   "those of PostMark 1.5, whose scripts it reads. DIR overrides a script's "
                   "locations.\n"
                   "Each phase ends with a flush, and the files are evicted from the cache before "
                   "the next." SUITE_COMPARES,
    .examples = {{"strata fs postmark /var/mail --number 10000 --transactions 100000",
                  "A larger pool than the default"},
                 {"strata fs postmark /mnt/a /mnt/b --sync each --html mail.html",
                  "Which controller suits a mail server?"},
                 {"strata fs postmark --script mail.pm --classic",
                  "As the original ran and printed it"}},
    .most_operands = WORK_DIRS_LIMIT,
    .figures = "transactions_per_s",
    .shared = SUITE_SHARED,
    .options = options,
    .state_bytes = sizeof(struct postmark),
    .plan = plan_postmark,
    .run = run_postmark,
    .release = release_postmark,
};
