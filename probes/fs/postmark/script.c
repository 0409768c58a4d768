/* Reading PostMark's command language. */
#include "probes/fs/postmark/script.h"

#include <string.h>
#include <strings.h>

#include "core/base/memory.h"

#define LOAD_DEPTH_LIMIT 8
#define PROMPT "pm>"

struct script_reader {
    struct script *script;
    struct postmark_settings settings;
    size_t depth;
    bool has_set, has_run, changed; /* changed: since the last run */
    bool quit;
    bool located; /* the error already names its line */
};

static bool read_file(struct script_reader *reader, const char *path, struct error *error);

static bool add_action(struct script_reader *reader, enum action_kind kind, const char *output_path,
                       struct error *error)
{
    struct script *script = reader->script;
    if (script->action_count == ACTIONS_LIMIT)
        return fail_limit(error, "a script can hold %d of run, show and help at most; split it",
                          ACTIONS_LIMIT);
    script->actions[script->action_count++] =
        (struct action){kind, reader->settings, output_path[0] ? output_path : NULL};
    return true;
}

static bool do_set(struct script_reader *reader, char *rest, struct error *error)
{
    reader->changed = reader->has_set = true;
    return postmark_set(&reader->settings, rest, error);
}

static bool do_run(struct script_reader *reader, char *rest, struct error *error)
{
    reader->has_run = true;
    reader->changed = false;
    return add_action(reader, ACTION_RUN, unquote(rest), error);
}

static bool do_show(struct script_reader *reader, char *rest, struct error *error)
{
    return add_action(reader, ACTION_SHOW, unquote(rest), error);
}

static bool takes_nothing(char *rest, struct error *error)
{
    rest = text_trim(rest);
    return !rest[0] || fail_usage(error, "nothing may follow this command, but '%.60s' does", rest);
}

static bool do_help(struct script_reader *reader, char *rest, struct error *error)
{
    return takes_nothing(rest, error) && add_action(reader, ACTION_HELP, "", error);
}

static bool do_quit(struct script_reader *reader, char *rest, struct error *error)
{
    reader->quit = true;
    return takes_nothing(rest, error);
}

/* As in the original, `quit` in a loaded file ends that file only. */
static bool do_load(struct script_reader *reader, char *rest, struct error *error)
{
    const char *path = unquote(rest);
    if (!path[0] || strcmp(path, "-") == 0)
        return fail_usage(error, "load needs the name of a file");
    if (reader->depth == LOAD_DEPTH_LIMIT)
        return fail_limit(error, "loads are nested more than %d deep; does a file load itself?",
                          LOAD_DEPTH_LIMIT);
    reader->depth++;
    const bool loaded = read_file(reader, path, error);
    reader->depth--;
    reader->quit = false;
    return loaded;
}

/* Mail turns blanks into no-break spaces, and files joined by cat keep their byte order marks. */
static void blank_out(char *line, const char *sequence)
{
    const size_t length = strlen(sequence);
    for (char *at = line; *at; at++)
        if (strncmp(at, sequence, length) == 0)
            memset(at, ' ', length);
}

static void cut_comment(char *line)
{
    bool quoted = false;
    for (char *at = line; *at; at++) {
        quoted ^= *at == '"';
        if (*at == '#' && !quoted && (at == line || at[-1] == ' ' || at[-1] == '\t')) {
            *at = '\0';
            return;
        }
    }
}

/* What is left of a line without prompts, a mail's quoting and comments. */
static char *command_of(char *line)
{
    blank_out(line, "\xc2\xa0");
    blank_out(line, "\xef\xbb\xbf");
    line += strspn(line, "> \t");
    while (strncasecmp(line, PROMPT, strlen(PROMPT)) == 0)
        line += strlen(PROMPT) + strspn(line + strlen(PROMPT), " \t");
    if (line[0] == ';' || text_starts_with(line, "//"))
        line[0] = '\0';
    cut_comment(line);
    return text_trim(line);
}

static bool read_line(struct script_reader *reader, char *line, struct error *error)
{
    static const struct {
        const char *name;
        bool (*obey)(struct script_reader *reader, char *rest, struct error *error);
    } commands[] = {
        {"set", do_set},   {"run", do_run},   {"show", do_show}, {"load", do_load},
        {"help", do_help}, {"quit", do_quit}, {"exit", do_quit},
    };
    char *rest = command_of(line);
    if (!rest[0])
        return true;
    if (rest[0] == '!')
        return fail_usage(error, "strata runs no shell commands; remove the line with '!'");
    struct suggestion suggestion = {.typed = take_word(&rest)};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcasecmp(suggestion.typed, commands[i].name) == 0)
            return commands[i].obey(reader, rest, error);
        suggestion_offer(&suggestion, commands[i].name);
    }
    return fail_unknown(
        error, "command", &suggestion,
        "a line starts with set, run, show, load, help or quit, or # for a comment");
}

static const char *title_of(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

static bool locate(struct script_reader *reader, const char *path, size_t number,
                   struct error *error)
{
    if (!reader->located)
        error_set(error, error->status, error->code, "%.300s, line %zu: %s", title_of(path), number,
                  error->message);
    reader->located = true;
    return false;
}

static bool read_lines(struct script_reader *reader, const char *path, struct text *content,
                       struct error *error)
{
    size_t number = 1;
    for (size_t at = 0; at < content->length && !reader->quit; number++) {
        char *line = content->bytes + at;
        const size_t length = strcspn(line, "\r\n");
        at += length;
        if (at < content->length && line[length] == '\0') {
            error_set(error, STATUS_INVALID, "usage", "this is not text; save it as UTF-8");
            return locate(reader, path, number, error);
        }
        at += text_starts_with(line + length, "\r\n") ? 2 : 1;
        line[length] = '\0';
        if (!read_line(reader, line, error))
            return locate(reader, path, number, error);
    }
    return true;
}

static bool read_file(struct script_reader *reader, const char *path, struct error *error)
{
    struct script *script = reader->script;
    if (script->file_count == SCRIPT_FILES_LIMIT)
        return fail_limit(error, "a script can load %d files at most", SCRIPT_FILES_LIMIT - 1);
    struct text *content = &script->contents[script->file_count++];
    return script->read(path, SCRIPT_LIMIT_BYTES, content, error) &&
           read_lines(reader, path, content, error);
}

bool script_load(struct script *script, const char *path, struct error *error)
{
    struct script_reader reader = {.script = script, .settings = postmark_defaults};
    if (path && !read_file(&reader, path, error))
        return false;
    if (path && !reader.has_set && script->action_count == 0)
        return fail_usage(
            error,
            "%s holds no commands that set or run anything; for the defaults, leave out --script",
            title_of(path));
    script->settings_unused = reader.has_run && reader.changed && reader.quit;
    script->run_implied = !reader.has_run || (reader.changed && !reader.quit);
    return !script->run_implied || add_action(&reader, ACTION_RUN, "", error);
}

void script_free(struct script *script)
{
    for (size_t i = 0; i < script->file_count; i++)
        text_free(&script->contents[i]);
    script->file_count = script->action_count = 0;
}
