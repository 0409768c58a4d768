#include "cli/fio.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/escort/escort.h"
#include "cli/outputs.h"
#include "cli/report/fio/forms.h"
#include "cli/report/text.h"
#include "core/base/file.h"
#include "core/base/memory.h"

enum { FORM_NORMAL = 1, FORM_TERSE = 2, FORM_JSON = 4, FORM_BINS = 8 };

/* One process runs one command. */
static struct {
    bool named_fio;
    char **arguments;
    struct job_script script;
    const struct run *run;
    uint32_t forms;
    int descriptor; /* of --output, once it is open */
    bool opened;
    struct error output_error;
} command;

void fio_adopt_name(int *argc, char ***argv)
{
    const char *slash = *argc > 0 ? strrchr((*argv)[0], '/') : NULL;
    if (*argc == 0 || strcmp(slash ? slash + 1 : (*argv)[0], "fio") != 0)
        return;
    static char word[] = "fio", version[] = "--version";
    command.named_fio = true;
    command.arguments = must_allocate((size_t)*argc + 2, sizeof(char *));
    memcpy(command.arguments + 1, *argv, (size_t)*argc * sizeof(char *));
    command.arguments[0] = (*argv)[0];
    command.arguments[1] = word;
    if (*argc == 2 && (strcmp((*argv)[1], "-v") == 0 || strcmp((*argv)[1], "-version") == 0))
        command.arguments[2] = version;
    *argv = command.arguments;
    ++*argc;
}

/* fio's own options that are no job options, apart from those in the command's table. */
static const char *const ignored_options[] = {"eta-newline", "eta-interval", "alloc-size",
                                              "max-jobs", "aux-path"};
static const char *const network_options[] = {"client", "server", "daemonize", "remote-config"};
static const char *const refused_options[] = {
    "debug",          "bandwidth-log", "cpuclock-test",   "crctest",
    "cmdhelp",        "enghelp",       "showcmd",         "idle-prof",
    "inflate-log",    "trigger",       "trigger-file",    "append-terse",
    "trigger-remote", "latency-log",   "trigger-timeout", "merge-blktrace-only"};

static bool is_among(const char *name, const char *const *names, size_t count)
{
    while (count > 0 && strcmp(name, names[count - 1]) != 0)
        count--;
    return count > 0;
}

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
    const bool passed_over = is_among(name, ignored_options, COUNT_OF(ignored_options));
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
    else if (is_among(name, network_options, COUNT_OF(network_options)))
        complain("is not supported; for several machines there is contrib/fleet", name);
    else if (is_among(name, refused_options, COUNT_OF(refused_options)))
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
                           (command.named_fio && !run->settings.json)))
        command.forms = FORM_NORMAL;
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
        const uint64_t files = section_file_count(section);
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
            run->operands[run->operand_count++] = pool_keep(&script->pool, path);
        }
    }
    json_decref(seen);
}

static void add_forms(const struct run *run, bool last, struct text *out)
{
    const struct fio_summary *summary = &((const struct fio_state *)run->state)->summary;
    if (command.forms & FORM_NORMAL && !command.opened)
        report_fio_opening(summary, out);
    if (command.forms & FORM_TERSE)
        report_fio_terse(summary, out);
    if (command.forms & FORM_JSON)
        report_fio_json(summary, &run->result, command.forms & FORM_BINS, out);
    if (command.forms & FORM_NORMAL)
        report_fio_normal(summary, last && command.named_fio ? &run->result : NULL, out);
}

static void write_forms(const struct run *run, bool last)
{
    const char *path = ((const struct fio_state *)run->state)->output_path;
    struct text out = {0};
    add_forms(run, last, &out);
    if (!command.opened)
        command.descriptor = path ? open_output(path, &command.output_error) : STDOUT_FILENO;
    command.opened = true;
    if (command.descriptor >= 0 && !print_text(command.descriptor, &out) && errno != EPIPE)
        error_set_errno(&command.output_error, errno, "cannot write %s", path ? path : "to stdout");
    text_free(&out);
}

static void show_status(const struct run *run)
{
    write_forms(run, false);
}

bool fio_parse_arguments(int argc, char **argv, int command_place, struct run *run,
                         struct error *error)
{
    struct fio_state *state = run->state;
    struct job_script *script = &command.script;
    command.run = run;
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
    const bool ok = job_script_finish(script);
    list_operands(run);
    state->script = script;
    state->show_status = show_status;
    run->settings.output_path = state->save_path;
    run->settings.timeout = state->hang_timeout;
    for (size_t i = 0; i + 1 < script->problem_count; i++)
        result_add_error(&run->result, &script->problems[i]);
    if (!ok)
        *error = script->problems[script->problem_count - 1];
    return ok;
}

static json_t *reworded(const char *message)
{
    static const char *const pairs[][2] = {
        {"An uncached backend, such as direct,", "direct=1"},
        {"use --backend readwrite, or --buffered", "use direct=0"},
        {". --backend all tries each that has", ". Try ioengine=psync"},
        {"Try --backend direct", "Try ioengine=psync"},
        {"more --threads", "a higher numjobs"},
        {"--backend", "ioengine"},
        {"--threads", "numjobs"},
        {"--depth", "iodepth"},
        {"--record", "bs"},
        {"--timeout", "--hang-timeout"},
        {"--time", "runtime"},
        {"--offset", "offset"},
        {"--length", "size"},
        {"--cpus", "cpus_allowed"},
    };
    struct text text = {0};
    while (*message) {
        size_t i = 0;
        while (i < COUNT_OF(pairs) && !text_starts_with(message, pairs[i][0]))
            i++;
        const bool found = i < COUNT_OF(pairs);
        text_add_bytes(&text, found ? pairs[i][1] : message, found ? strlen(pairs[i][1]) : 1);
        message += found ? strlen(pairs[i][0]) : 1;
    }
    json_t *words = json_text(text_string(&text));
    text_free(&text);
    return words;
}

void fio_reword(struct result *result)
{
    json_t *const lists[] = {result_part(result, "warnings"), result_part(result, "errors")};
    for (size_t i = 0; i < COUNT_OF(lists) && command.run && !command.script.problem_count; i++) {
        for (size_t j = 0; j < json_array_size(lists[i]); j++) {
            json_t *notice = json_array_get(lists[i], j);
            json_put(notice, "message", reworded(json_get_text(notice, "message")));
        }
    }
}

bool fio_forms_wanted(const struct run *run)
{
    return command.forms && !run->settings.dry_run;
}

/* Programs that call fio take anything on stderr for a failure, so under its name the form has the
 * warnings. */
bool fio_print(struct run *run)
{
    const struct fio_state *state = run->state;
    const bool reported = state->summary.entry_count > 0;
    escort_enter(STAGE_PRINTING);
    if (reported)
        write_forms(run, true);
    if (state->output_path && command.opened && command.descriptor >= 0 &&
        close(command.descriptor) != 0)
        error_set_errno(&command.output_error, errno, "cannot write %s", state->output_path);
    if (command.output_error.code)
        result_add_error(&run->result, &command.output_error);
    return reported && command.named_fio && command.forms != FORM_TERSE;
}

void fio_release(void)
{
    if (command.run)
        job_script_free(&command.script);
    free(command.arguments);
}
