/* The fio command's front end: fio's command line, and fio's forms of output. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/front_end.h"
#include "cli/outputs.h"
#include "cli/report/fio/forms.h"
#include "cli/supervisor/supervisor.h"
#include "core/base/dialect.h"
#include "core/base/file_use.h"
#include "core/base/memory.h"
#include "core/base/output.h"
#include "core/result/events.h"
#include "probes/fio/fio.h"

enum { FORM_NORMAL = 1, FORM_TERSE = 2, FORM_JSON = 4, FORM_BINS = 8 };

/* One process runs one command. */
static struct {
    struct job_script script;
    const struct run *run;
    uint32_t forms;
    int descriptor; /* of --output, once it is open */
    bool opened;
    struct error output_error;
    struct text answer; /* to --enghelp and the like, in place of any report */
} command;

/* fio's own options that are no job options, apart from those in the command's table. */
static const char *const ignored_options[] = {"eta-newline", "eta-interval", "alloc-size",
                                              "max-jobs",    "aux-path",     NULL};
static const char *const network_options[] = {"client", "server", "daemonize", "remote-config",
                                              NULL};
static const char *const refused_options[] = {"debug",
                                              "bandwidth-log",
                                              "cpuclock-test",
                                              "crctest",
                                              "memcpytest",
                                              "idle-prof",
                                              "inflate-log",
                                              "trigger",
                                              "trigger-file",
                                              "trigger-remote",
                                              "latency-log",
                                              "trigger-timeout",
                                              "merge-blktrace-only",
                                              NULL};

/* An abbreviation counts only where it begins one of the command's options and no job option. */
static const struct option_spec *own_option(const char *name, bool is_job_option)
{
    const struct option_spec *option, *begun = NULL;
    size_t begun_count = 0;
    for (size_t i = 0; (option = command_option_at(&fio_probe, i)); i++) {
        if (strcmp(option->name, name) == 0)
            return strcmp(name, "timeout") == 0 ? NULL : option;
        if (text_starts_with(option->name, name) &&
            option_home(option, (struct run *)command.run) == command.run->state) {
            begun = option;
            begun_count++;
        }
    }
    return begun_count == 1 && !is_job_option && strlen(name) > 2 ? begun : NULL;
}

static void complain(const char *format, const char *name)
{
    struct error error;
    error_set(&error, STATUS_INVALID, "usage", "--%.80s %s", name, format);
    job_script_complain(&command.script, NULL, &error);
}

static void set_own(const struct option_spec *option, const char *value, struct run *run)
{
    struct error error;
    if (!value && strcmp(option->name, "cmdhelp") == 0)
        value = "all";
    if (value && strcmp(option->name, "enghelp") == 0) { /* no engine has options of its own here */
        job_script_add_argument(&command.script, "ioengine", value);
        value = NULL;
    }
    if (value && strcmp(option->name, "showcmd") == 0) {
        run->operands[run->operand_count++] = arena_copy(&command.script.arena, value);
        value = NULL;
    }
    if ((option->type == OPTION_FLAG) != !value) {
        complain(value ? "takes no value" : "needs a value", option->name);
        return;
    }
    if (option->type == OPTION_OUTPUT && strcmp(value, "-") == 0)
        value = "/dev/stdout";
    if (!option_set(option, option_home(option, run), value, &error))
        job_script_complain(&command.script, NULL, &error);
}

/* As with getopt, one dash will do, and a value may be the next word unless it is optional. */
static void take_option(int argc, char **argv, int *place, struct run *run)
{
    const char *word = argv[*place] + 1 + (argv[*place][1] == '-'), *equals = strchr(word, '=');
    char name[96];
    struct error ignored;
    text_format(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    if (strcmp(argv[*place], "-o") == 0)
        text_format(name, sizeof name, "save");
    const struct job_option *job_option = job_option_named(name, &ignored);
    const struct option_spec *own = own_option(name, job_option);
    const bool passed_over = text_is_among(name, ignored_options);
    const bool valued = own          ? own->type != OPTION_FLAG
                        : job_option ? !job_option->alone
                                     : passed_over;
    const char *value = equals ? equals + 1 : NULL;
    const char *following = *place + 1 < argc ? argv[*place + 1] : "--";
    const bool digit = (strcmp(following, "0") == 0 || strcmp(following, "1") == 0) && job_option;
    if (!value && (valued || digit) && !text_starts_with(following, "--"))
        value = argv[++*place];
    if (own)
        set_own(own, value, run);
    else if (text_is_among(name, network_options))
        complain("is not supported; for several machines there is contrib/fleet", name);
    else if (text_is_among(name, refused_options))
        complain("is not supported: remove it, or run fio itself", name);
    else if (!passed_over && strcmp(name, "warnings-fatal") != 0)
        job_script_add_argument(&command.script, name, value);
}

static void choose_forms(const struct run *run)
{
    static const struct choice forms[] = {{"normal", FORM_NORMAL},
                                          {"terse", FORM_TERSE},
                                          {"minimal", FORM_TERSE},
                                          {"json", FORM_JSON},
                                          {"json+", FORM_JSON | FORM_BINS}};
    const struct fio_state *state = run->state;
    command.forms = state->minimal && !state->output_format ? FORM_TERSE : 0;
    for (const char *word = state->output_format; word;) {
        const size_t length = strcspn(word, ",");
        uint32_t form = 0;
        for (size_t i = 0; i < COUNT_OF(forms); i++)
            if (strlen(forms[i].word) == length && strncasecmp(word, forms[i].word, length) == 0)
                form = (uint32_t)forms[i].value;
        if (!form)
            complain("takes normal, terse, json and json+", "output-format");
        command.forms |= form;
        word = word[length] ? word + length + 1 : NULL;
    }
    if (!command.forms && (state->output_path || state->status_interval.given ||
                           state->append_terse || (front_end_is_adopted() && !run->settings.json)))
        command.forms = FORM_NORMAL;
    command.forms |= state->append_terse ? FORM_TERSE : 0;
    if (command.forms && run->settings.json && !state->output_path)
        complain("has stdout to itself: give fio's forms a file, with --output", "json");
    if (command.forms && number_or(run->settings.runs, 1) > 1)
        complain("has no place in fio's forms: use -o FILE", "runs");
}

/* The operands become all that no output may overwrite: job files, and the files that jobs name. */
static void list_operands(struct run *run)
{
    struct job_script *script = &command.script;
    json_t *seen = json_object();
    run->operands = must_resize(run->operands, script->input_count + FILES_LIMIT, sizeof(char *));
    for (run->operand_count = 0; run->operand_count < script->input_count; run->operand_count++)
        run->operands[run->operand_count] = script->inputs[run->operand_count];
    uint32_t tries = 0;
    for (size_t i = 0; i < script->section_count; i++) {
        const struct section *section = &script->sections[i];
        const uint64_t files = section->spec.nrfiles;
        for (uint64_t each = 0; each < files * section->spec.numjobs && tries++ < EXTENTS_LIMIT &&
                                json_object_size(seen) < FILES_LIMIT;
             each++) {
            char *path =
                section_file_path(section, (uint32_t)(each / files), (uint32_t)(each % files));
            if (json_object_get(seen, path)) {
                free(path);
                continue;
            }
            json_object_set_new_nocheck(seen, path, json_true());
            run->operands[run->operand_count++] = arena_keep(&script->arena, path);
        }
    }
    json_decref(seen);
}

static void add_forms(const struct run *run, bool last, struct text *out)
{
    const struct fio_state *state = run->state;
    const struct fio_summary *summary = &state->summary;
    const struct result *warned = last && front_end_is_adopted() ? &run->result : NULL;
    if (command.forms & FORM_NORMAL && !command.opened)
        report_fio_opening(summary, out);
    if (command.forms & FORM_TERSE)
        report_fio_terse(summary, command.forms == FORM_TERSE ? warned : NULL,
                         (uint32_t)number_or(state->terse_version, 3), out);
    if (command.forms & FORM_JSON)
        report_fio_json(summary, &run->result, command.forms & FORM_BINS, out);
    if (command.forms & FORM_NORMAL)
        report_fio_normal(summary, warned, out);
}

static void write_forms(const struct run *run, bool last)
{
    const char *path = ((const struct fio_state *)run->state)->output_path;
    struct text out = {0};
    add_forms(run, last, &out);
    if (!command.opened)
        command.descriptor = path ? output_create(path, &command.output_error) : STDOUT_FILENO;
    command.opened = true;
    if (command.descriptor >= 0 && !print_text(command.descriptor, &out) && errno != EPIPE)
        error_set_errno(&command.output_error, errno, "cannot write %s", path ? path : "to stdout");
    text_free(&out);
}

/* fio's forms have no place for strata's conclusion, which would tell of these. */
static void warn_of_events(struct run *run)
{
    for (size_t i = 0; i < run->subject_count; i++) {
        const struct event_totals totals = events_total(&run->result, i);
        struct text *words = arena_text(&run->result.arena);
        events_describe(&totals, words);
        if (totals.count > 0)
            result_warn_about(&run->result, i, "events",
                              "it had %s, so these are not the figures of healthy storage",
                              text_string(words));
    }
}

static void show_status(const struct run *run)
{
    write_forms(run, false);
}

static const struct spelling fio_dialect[] = {
    {"backend", "ioengine"},
    {"backend io_uring", "ioengine=io_uring"},
    {"backend direct", "ioengine=psync with direct=1"},
    {"backend raw", "ioengine=sg"},
    {"backend readwrite", "ioengine=psync with direct=0"},
    {"buffered", "buffered=1"},
    {"cpus", "cpus_allowed"},
    {"depth", "iodepth"},
    {"length", "size"},
    {"offset", "offset"},
    {"record", "bs"},
    {"threads", "numjobs"},
    {"time", "runtime"},
    {"timeout", "--hang-timeout"},
    {NULL, NULL},
};

static void answer_questions(struct fio_state *state)
{
    struct error error;
    if (state->enghelp)
        report_fio_engines(&command.answer);
    if (state->cmdhelp && !report_fio_option(state->cmdhelp, &command.answer, &error))
        job_script_complain(&command.script, "--cmdhelp", &error);
    state->parse_only = state->parse_only || state->enghelp || state->cmdhelp || state->showcmd;
    command.script.may_be_empty = state->parse_only && command.script.file_count == 0;
}

/* In `fio --output a.fio b.fio` the name of the report was forgotten. */
static void check_output(const char *path)
{
    struct stat status;
    FILE *file =
        path && stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "r") : NULL;
    if (!file)
        return;
    char line[LINE_LIMIT_BYTES];
    const char *first = "";
    for (int left = 1000; left > 0 && !*first && fgets(line, sizeof line, file); left--) {
        line[strcspn(line, ";#\r\n")] = '\0';
        first = text_trim(line + (text_starts_with(line, "\xef\xbb\xbf") ? 3 : 0));
    }
    const bool is_input = file_is_input(fileno(file)); /* which is refused like any other */
    fclose(file);
    struct error error;
    error_set(
        &error, STATUS_INVALID, "output",
        "--output would overwrite %s, which is a job file. Nothing was written; name another file",
        path);
    if (!is_input && *first == '[' && first[strlen(first) - 1] == ']')
        job_script_complain(&command.script, NULL, &error);
}

static bool parse(int argc, char **argv, int command_place, struct run *run, struct error *error)
{
    struct fio_state *state = run->state;
    struct job_script *script = &command.script;
    command.run = run;
    dialect_choose(fio_dialect);
    job_script_init(script);
    script->chosen = &state->sections;
    run->operands = must_allocate((size_t)argc, sizeof *run->operands);
    bool literal = false;
    for (int i = 1; i < argc; i++) {
        if (i == command_place)
            continue;
        if (literal || argv[i][0] != '-' || !argv[i][1])
            run->operands[run->operand_count++] = argv[i];
        else if (!(literal = strcmp(argv[i], "--") == 0))
            take_option(argc, argv, &i, run);
    }
    choose_forms(run);
    for (size_t i = 0; i < run->operand_count; i++)
        job_script_add_file(script, run->operands[i]);
    answer_questions(state);
    check_output(state->output_path);
    const bool ok = job_script_finish(script);
    if (ok && state->showcmd)
        report_fio_command(script, &command.answer);
    list_operands(run);
    state->script = script;
    state->has_forms = command.forms != 0;
    state->as_fio = front_end_is_adopted();
    state->show_status = show_status;
    run->settings.output_path = state->save_path;
    run->settings.timeout = state->hang_timeout;
    for (size_t i = 0; i + 1 < script->problem_count; i++)
        result_add_error(&run->result, &script->problems[i]);
    if (!ok)
        *error = script->problems[script->problem_count - 1];
    return ok;
}

/* Programs that call fio take anything on stderr for a failure, so under its name the form has the
 * warnings. Within a terse line a reader would miss them, so a terminal gets them too. */
static enum printed print(struct run *run)
{
    if (command.answer.length > 0 && !run->settings.json) {
        print_text(STDOUT_FILENO, &command.answer);
        return PRINTED_REPORT;
    }
    if (!command.forms || run->settings.dry_run)
        return PRINTED_NOTHING;
    const struct fio_state *state = run->state;
    const bool reported = state->summary.entry_count > 0;
    supervisor_enter(CHILD_PRINTING);
    warn_of_events(run);
    if (reported)
        write_forms(run, true);
    if (state->output_path && command.opened && command.descriptor >= 0 &&
        close(command.descriptor) != 0)
        error_set_errno(&command.output_error, errno, "cannot write %s", state->output_path);
    if (command.output_error.code)
        result_add_error(&run->result, &command.output_error);
    return reported && front_end_is_adopted() &&
                   (command.forms != FORM_TERSE || !isatty(STDERR_FILENO))
               ? PRINTED_WITH_WARNINGS
               : PRINTED_REPORT;
}

static void release(void)
{
    text_free(&command.answer);
    job_script_free(&command.script);
}

const struct front_end fio_front_end = {&fio_probe, FIO_VERSION, parse, print, release};
