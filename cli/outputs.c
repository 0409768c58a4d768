#include "cli/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/escort/escort.h"
#include "cli/fio.h"
#include "cli/report/csv.h"
#include "cli/report/html.h"
#include "cli/report/text.h"
#include "core/base/file.h"
#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "drivers/guard.h"

#define FILE_OPTIONS_MAX 16

static size_t files_named(const struct probe *command, struct run *run, enum option_type type,
                          char **paths)
{
    size_t count = 0;
    for (size_t i = 0; command_option_at(command, i) && count < FILE_OPTIONS_MAX; i++) {
        const struct option_spec *option = command_option_at(command, i);
        if (option->type == type) {
            paths[count] = *(char **)((char *)option_home(option, run) + option->field);
            count += paths[count] != NULL;
        }
    }
    return count;
}

/* Of a file that may not exist yet: its directory, and its name there. */
static const char *stat_directory(const char *path, struct stat *directory)
{
    const char *slash = strrchr(path, '/');
    char name[PATH_MAX];
    text_format(name, sizeof name, "%.*s.", slash ? (int)(slash - path) + 1 : 0, path);
    if (stat(name, directory) != 0)
        *directory = (struct stat){0};
    return slash ? slash + 1 : path;
}

static bool same_output(const char *a, const char *b)
{
    struct stat left, right;
    if (stat(a, &left) == 0 && stat(b, &right) == 0)
        return file_same(&left, &right) && !S_ISCHR(left.st_mode);
    return strcmp(stat_directory(a, &left), stat_directory(b, &right)) == 0 &&
           file_same(&left, &right);
}

static bool is_stdout(const char *path)
{
    struct stat named, standard;
    return path && stat(path, &named) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
           file_same(&named, &standard) && !S_ISCHR(named.st_mode);
}

/* The shell has opened it already, so all that can be done is to print nothing there. */
static bool check_redirection(int descriptor, const struct run *run, struct error *error)
{
    struct stat stream, operand;
    if (fstat(descriptor, &stream) != 0)
        return true;
    bool harmful = S_ISBLK(stream.st_mode);
    for (size_t i = 0; i < run->operand_count && !S_ISFIFO(stream.st_mode) && !isatty(descriptor);
         i++)
        harmful =
            harmful || (stat(run->operands[i], &operand) == 0 && file_same(&stream, &operand) &&
                        (!S_ISCHR(operand.st_mode) || strcmp(run->operands[i], "/dev/null") != 0));
    if (!harmful)
        return true;
    const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (nowhere < 0 || dup2(nowhere, descriptor) < 0)
        _exit(STATUS_REFUSED);
    close(nowhere);
    return fail(error, STATUS_REFUSED, "output",
                "the output is redirected to a disk or to the target. Nothing was written; "
                "redirect it to an ordinary file");
}

bool check_redirections(const struct run *run, struct error *error)
{
    const bool out_is_safe = check_redirection(STDOUT_FILENO, run, error);
    return check_redirection(STDERR_FILENO, run, error) && out_is_safe;
}

bool check_outputs(const struct probe *command, struct run *run, struct error *error)
{
    char *inputs[FILE_OPTIONS_MAX], *outputs[FILE_OPTIONS_MAX];
    const size_t input_count = files_named(command, run, OPTION_INPUT, inputs);
    const size_t output_count = files_named(command, run, OPTION_OUTPUT, outputs);
    for (size_t i = 0; i < output_count; i++) {
        if (!guard_check_output(outputs[i], run->operands, run->operand_count, error) ||
            (input_count > 0 && !guard_check_output(outputs[i], inputs, input_count, error)))
            return false;
        if (run->settings.json && is_stdout(outputs[i]))
            return fail_usage(error, "--json has stdout to itself: name another file than %s",
                              outputs[i]);
        for (size_t j = 0; j < i; j++)
            if (same_output(outputs[i], outputs[j]))
                return fail_usage(error, "%s is named for two outputs: give each its own file",
                                  outputs[i]);
    }
    return true;
}

int open_output(const char *path, struct error *error)
{
    const int descriptor =
        is_stdout(path) ? dup(STDOUT_FILENO)
                        : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666);
    if (descriptor < 0)
        error_set_errno(error, errno, "cannot write %s", path);
    return descriptor;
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
    escort_enter(STAGE_PRINTING);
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
    report_text(result, &(struct page){&out, style_for(STDOUT_FILENO)},
                &(struct page){&err, style_for(STDERR_FILENO)});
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
    struct stat old;
    if (*path && stat(*path, &old) == 0 && S_ISREG(old.st_mode) && old.st_size > 0)
        *path = NULL;
}

/* That the target failed is worth saving, though nothing was measured; a signal or a limit is not.
 */
static bool has_news(const struct result *result)
{
    const json_t *measurements = result_part(result, "measurements");
    for (size_t i = 0; i < json_array_size(measurements); i++)
        if (json_get_number(json_array_get(measurements, i), "ios") > 0)
            return true;
    return !interrupt_signal() && (result->status == STATUS_OK || result->status == STATUS_FAILED);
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
        result_add_error(result, &error);
    if (!settings.output_path)
        return;
    struct text text = {0};
    result_finish(result);
    result_serialize(result, &text);
    if (!save_text(settings.output_path, &text, &error))
        result_add_error(result, &error);
}

int deliver(struct run *run, bool vetted, bool started)
{
    const struct settings *settings = &run->settings;
    fio_reword(&run->result);
    if (vetted) {
        escort_enter(STAGE_SAVING);
        save_all(&run->result, *settings, started);
    }
    const bool in_fio_form = fio_forms_wanted(run), warned = in_fio_form && fio_print(run);
    const int exit_code = result_finish(&run->result);
    if (warned && exit_code == STATUS_OK && !settings->json)
        return exit_code;
    const bool stdout_taken = in_fio_form || is_stdout(settings->output_path) ||
                              is_stdout(settings->html_path) || is_stdout(settings->csv_path) ||
                              is_stdout(settings->log_path) || is_stdout(settings->stream_path);
    const bool printed = settings->json || stdout_taken ? print_json(&run->result, settings->json)
                                                        : print_result(&run->result);
    return printed || exit_code != STATUS_OK ? exit_code : STATUS_FAILED;
}
