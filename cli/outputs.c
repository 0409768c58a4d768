/* Vetting the files that options and redirections name, and delivering the result to them. */
#include "cli/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/front_end.h"
#include "cli/report/csv.h"
#include "cli/report/html.h"
#include "cli/report/text.h"
#include "cli/supervisor/supervisor.h"
#include "core/base/file.h"
#include "core/base/file_use.h"
#include "core/base/interrupt.h"
#include "core/base/output.h"
#include "core/engine/request_log.h"
#include "drivers/guard/guard.h"
#include "probes/powercut/journal.h"
#include "probes/shared/checked/recipe.h"

static bool is_stdout(const char *path)
{
    struct stat named, standard;
    return path && stat(path, &named) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
           file_same(&named, &standard) && !S_ISCHR(named.st_mode);
}

/* The shell has opened it already, so all that can be done is to print nothing there. */
static bool check_redirection(int descriptor, struct error *error)
{
    struct stat stream, null;
    if (fstat(descriptor, &stream) != 0 || S_ISFIFO(stream.st_mode) || S_ISSOCK(stream.st_mode) ||
        isatty(descriptor) || (stat("/dev/null", &null) == 0 && file_same(&stream, &null)) ||
        !(S_ISBLK(stream.st_mode) || file_is_input(descriptor)))
        return true;
    const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (nowhere < 0 || dup2(nowhere, descriptor) < 0)
        _exit(STATUS_REFUSED);
    close(nowhere);
    return fail(error, STATUS_REFUSED, "output",
                "the output is redirected to a disk, the target or an input. Nothing was written; "
                "redirect it to a file of its own");
}

bool check_redirections(const struct run *run, struct error *error)
{
    bool ok = true;
    for (size_t i = 0; i < run->operand_count; i++)
        ok = file_use_as_input(run->operands[i], NULL, error) && ok;
    ok = check_redirection(STDOUT_FILENO, error) && ok;
    return check_redirection(STDERR_FILENO, error) && ok;
}

/* Some launchers give all three streams one log file, which is then no input. */
static bool note_stdin(struct error *error)
{
    struct stat in;
    return fstat(STDIN_FILENO, &in) != 0 || !S_ISREG(in.st_mode) ||
           file_standard_stream("/dev/fd/0") >= 0 || file_use_as_input("-", NULL, error);
}

/*
 * With its value forgotten, as in `--html *.json`, an option takes the first target or input for
 * its file. So it replaces only text, and no record of a run but one of its own kind.
 */
static bool check_replaceable(const char *path, const char *option, struct error *error)
{
    char head[16384];
    const size_t length = output_peek(path, head, sizeof head);
    const char *held = NULL;
    bool own = false;
    if (text_starts_with(head, REQUEST_LOG_HEADING)) {
        held = "a trace";
        own = strcmp(option, "log") == 0 || strcmp(option, "record") == 0;
    } else if (text_starts_with(head, RECIPE_MARK)) {
        held = "a checked trace";
        own = strcmp(option, "shrink") == 0;
    } else if (text_starts_with(head, JOURNAL_NAME)) {
        held = "a journal of powercut";
    } else if (strlen(head) < length) {
        held = "data that is not text";
    } else if (strstr(head, "\"format\":") && strstr(head, "\"strata\":") && *head == '{') {
        held = "a saved result";
        own = strcmp(option, "output") == 0 || strcmp(option, "save") == 0;
    }
    return !held || own ||
           fail(error, STATUS_REFUSED, "output",
                "--%s would overwrite %s, which holds %s. Nothing was written; give --%s a file of "
                "its own",
                option, path, held, option);
}

static bool check_option(const struct option_spec *option, struct run *run, struct error *error)
{
    if (option->type != OPTION_INPUT && option->type != OPTION_OUTPUT)
        return true;
    const char *path = *(const char **)((char *)option_home(option, run) + option->field);
    if (!path || strcmp(path, "-") == 0)
        return true;
    if (option->type == OPTION_INPUT) /* a resumed run goes on saving to the file that it read */
        return path == run->settings.resume_path || file_use_as_input(path, option->name, error);
    if (run->settings.json && is_stdout(path))
        return fail_usage(error, "--json has stdout to itself: name another file than %s", path);
    return guard_check_output(path, option->name, error) &&
           check_replaceable(path, option->name, error);
}

bool check_outputs(const struct probe *command, struct run *run, struct error *error)
{
    bool ok = note_stdin(error);
    for (size_t i = 0; ok && command_option_at(command, i); i++)
        ok = check_option(command_option_at(command, i), run, error);
    return ok;
}

static bool save_text(const char *path, struct text *text, struct error *error)
{
    const bool ok = file_replace(path, text_string(text), text->length, error);
    text_free(text);
    return ok;
}

bool save_reports(const struct settings *settings, const struct result *results,
                  const char *const *labels, size_t count, struct error *error)
{
    struct text text = {0};
    bool ok = true;
    if (settings->html_path) {
        report_html(results, labels, count, &text);
        ok = save_text(settings->html_path, &text, error);
    }
    if (settings->csv_path) {
        report_csv(results, labels, count, &text);
        ok = save_text(settings->csv_path, &text, error) && ok;
    }
    return ok;
}

bool print_text(int descriptor, struct text *text)
{
    const bool ok = file_write_all(descriptor, text_string(text), text->length);
    const int number = errno;
    text_free(text);
    errno = number;
    return ok;
}

static bool print_both(struct text *out, struct text *err)
{
    supervisor_enter(CHILD_PRINTING);
    /* A reader that has had enough, such as head, is no failure. */
    const bool ok = print_text(STDOUT_FILENO, out) || errno == EPIPE;
    if (!ok)
        text_add(err, "strata: cannot write the result to stdout: %s\n", strerror(errno));
    print_text(STDERR_FILENO, err);
    return ok;
}

bool print_result(const struct result *result)
{
    struct text out = {0}, err = {0};
    const struct page page = {&out, style_for(STDOUT_FILENO)};
    report_evidence(result, &page, &(struct page){&err, style_for(STDERR_FILENO)});
    if (!print_both(&out, &err))
        return false;
    report_answer(result, &page); /* on a terminal, after the errors too */
    return print_both(&out, &err);
}

static bool print_json(const struct result *result, bool document)
{
    struct text out = {0}, err = {0};
    if (document)
        result_serialize(result, &out);
    report_notices(result, &(struct page){&err, style_for(STDERR_FILENO)});
    return print_both(&out, &err);
}

static void spare_if_there(const char **path)
{
    if (*path && output_would_replace(*path))
        *path = NULL;
}

/* That the target failed is worth saving, though nothing was measured; a signal or a limit is not.
 */
static bool has_news(const struct result *result)
{
    EACH_JSON (measurement, result_part(result, "measurements"))
        if (json_get_number(measurement, "ios") > 0)
            return true;
    return !interrupt_signal() && (result->status == STATUS_OK || result->status == STATUS_FAILED);
}

void add_output_error(struct result *result, struct error *error)
{
    error->faultless = true;
    result_add_error(result, error);
}

static void save_all(struct result *result, struct settings settings, bool started)
{
    struct error error;
    if (!started || !has_news(result)) {
        spare_if_there(&settings.html_path);
        spare_if_there(&settings.csv_path);
        spare_if_there(&settings.output_path);
    }
    result_finish(result);
    if (!save_reports(&settings, result, NULL, 1, &error))
        add_output_error(result, &error);
    if (!settings.output_path)
        return;
    struct text text = {0};
    result_finish(result);
    result_serialize(result, &text);
    if (!save_text(settings.output_path, &text, &error))
        add_output_error(result, &error);
}

int deliver(struct run *run, bool vetted, bool started)
{
    const struct settings *settings = &run->settings;
    if (vetted) {
        supervisor_enter(CHILD_SAVING);
        save_all(&run->result, *settings, started);
    }
    const struct front_end *own = front_end_named(json_get_text(run->result.document, "probe"));
    const enum printed by_own = own ? own->print(run) : PRINTED_NOTHING;
    const int exit_code = result_finish(&run->result);
    if (by_own == PRINTED_WITH_WARNINGS && exit_code == STATUS_OK && !settings->json)
        return exit_code;
    const bool stdout_taken = by_own != PRINTED_NOTHING || is_stdout(settings->output_path) ||
                              is_stdout(settings->html_path) || is_stdout(settings->csv_path) ||
                              is_stdout(settings->log_path) || is_stdout(settings->stream_path);
    const bool printed = settings->json || stdout_taken ? print_json(&run->result, settings->json)
                                                        : print_result(&run->result);
    return printed || exit_code != STATUS_OK ? exit_code : STATUS_FAILED;
}
