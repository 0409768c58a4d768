/* The lines of a job file: sections, options, comments and includes. */
#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/memory.h"
#include "probes/fio/language/script.h"

struct line_origin {
    const char *path;
    const char *place;
    uint32_t depth; /* of includes */
};

static void read_file(struct job_script *script, const char *path, const char *place,
                      uint32_t depth);

static void complain(struct job_script *script, const char *place, const char *code,
                     const char *text)
{
    struct error error;
    error_set(&error, STATUS_INVALID, code, "%s", text);
    job_script_complain(script, place, &error);
}

/* As in fio: from the working directory, or else beside the file that includes it. */
static void include(struct job_script *script, const struct line_origin *line, const char *name)
{
    const char *slash = *name == '/' ? NULL : strrchr(line->path, '/');
    char beside[PATH_MAX];
    text_format(beside, sizeof beside, "%.*s%s", slash ? (int)(slash - line->path) + 1 : 0,
                line->path, name);
    if (line->depth == INCLUDE_DEPTH_LIMIT || script->input_count >= INCLUDES_LIMIT) {
        complain(script, line->place, "limit",
                 "includes are past the limit of 8 deep or 4,096 in all: does a file include "
                 "itself?");
        script->halted = true;
    } else if (!script->closed) {
        read_file(script, access(name, F_OK) == 0 ? name : beside, line->place, line->depth + 1);
    }
}

static void read_heading(struct job_script *script, const struct line_origin *line, char *text)
{
    const size_t length = strlen(text);
    const bool closed = text[length - 1] == ']';
    text[length - closed] = '\0';
    const char *title = text + 1;
    if (line->depth > 0) {
        complain(script, line->place, "usage", "an included file can have no [section]");
        return;
    }
    if (!closed || !title[strspn(title, " \t")])
        complain(script, line->place, "usage", "a section begins with its name: [like this]");
    job_script_open_section(script, title, line->place);
}

/* As in fio, ; and # begin a comment wherever they stand. */
static void read_line(struct job_script *script, const struct line_origin *line, char *text)
{
    if (*text == '[') {
        read_heading(script, line, text);
    } else if (!script->open.title) {
        complain(script, line->place, "usage",
                 "this stands before any section: put [global] or [a job's name] above it, or ; "
                 "before a comment");
    } else if (strncasecmp(text, "include", 7) == 0 && isblank((uint8_t)text[7])) {
        include(script, line, text_trim(text + 7));
    } else {
        const char *name = text_trim(strsep(&text, "="));
        job_script_set(script, name, text, line->place);
    }
}

static void read_lines(struct job_script *script, const char *path, char *text, size_t length,
                       uint32_t depth)
{
    if (memchr(text, '\0', length)) {
        complain(script, path, "usage", "this is no job file: it is not text");
        return;
    }
    for (size_t number = 1; *text && !script->halted; number++) {
        char *start = text, *end = text + strcspn(text, "\r\n");
        text = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        start[strcspn(start, ";#")] = '\0';
        start = text_trim(start);
        if (!*start)
            continue;
        char place[256];
        text_format(place, sizeof place, "%.200s:%zu", path, number);
        const struct line_origin line = {path, arena_copy(&script->arena, place), depth};
        if (strlen(start) > LINE_LIMIT_BYTES)
            complain(script, place, "limit", "the line is longer than the limit of 8,192 bytes");
        else
            read_line(script, &line, start);
    }
}

static void read_file(struct job_script *script, const char *path, const char *place,
                      uint32_t depth)
{
    struct text content = {0};
    struct error error;
    char *kept = arena_copy(&script->arena, path);
    script->inputs = must_resize(script->inputs, script->input_count + 1, sizeof kept);
    script->inputs[script->input_count++] = kept;
    if (!file_read(path, SCRIPT_LIMIT_BYTES, &content, &error)) {
        job_script_complain(script, place, &error);
    } else if ((script->read_bytes += content.length) > SCRIPT_LIMIT_BYTES) {
        complain(script, kept, "limit", "the job files together are past the limit of 1 MiB");
        script->halted = true;
    } else if (content.length > 0) {
        read_lines(script, kept, content.bytes, content.length, depth);
    }
    text_free(&content);
}

/* Each file waits for the one before. As in fio, only the first has the command line's globals. */
static void begin_file(struct job_script *script)
{
    job_script_close_section(script);
    script->barrier_due = script->file_count++ > 0;
    if (script->barrier_due) {
        script->globals = default_spec;
        script->misspelt_global = NULL;
    }
}

void job_script_add_file(struct job_script *script, const char *path)
{
    begin_file(script);
    if (!script->halted)
        read_file(script, path, NULL, 0);
}

void job_script_add_text(struct job_script *script, const char *path, char *text, size_t length)
{
    begin_file(script);
    read_lines(script, path, text, length, 0);
}
