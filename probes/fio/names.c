/* The names of a job's files. */
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "core/base/memory.h"
#include "probes/fio/jobs.h"

uint32_t section_file_count(const struct section *section)
{
    const struct file_names *names = section->spec.filename;
    return names ? names->end : (uint32_t)section->spec.nrfiles;
}

static bool take_keyword(const char **at, const char *keyword)
{
    const bool found = strncasecmp(*at, keyword, strlen(keyword)) == 0;
    *at += found ? strlen(keyword) : 0;
    return found;
}

/* As in fio, $jobname is the title in the brackets, whatever name= says. */
static void add_formatted(const struct section *section, uint32_t copy, uint32_t file,
                          struct text *out)
{
    for (const char *at = section->spec.filename_format; *at && out->length < PATH_MAX;) {
        if (take_keyword(&at, "$jobname"))
            text_add(out, "%s", section->title);
        else if (take_keyword(&at, "$jobnum"))
            text_add(out, "%u", copy);
        else if (take_keyword(&at, "$filenum"))
            text_add(out, "%u", file);
        else if (!take_keyword(&at, "$clientuid"))
            text_add_bytes(out, at++, 1);
    }
}

static void add_directory(const char *list, uint32_t copy, struct text *out)
{
    const uint32_t count = list_count(list);
    if (count == 0)
        return;
    list_take(list, copy % count, out);
    text_add(out, "/");
}

static void add_named(const struct file_names *names, uint32_t file, struct text *out)
{
    struct text name = {0};
    while (file < names->first)
        names = names->before;
    list_take(names->list, file - names->first, &name);
    if (*text_string(&name) != '/')
        add_directory(names->directory, 0, out);
    text_add(out, "%s", text_string(&name));
    text_free(&name);
}

char *section_file_path(const struct section *section, uint32_t copy, uint32_t file)
{
    struct text path = {0};
    if (section->spec.filename) {
        add_named(section->spec.filename, file, &path);
    } else {
        add_directory(section->spec.directory, copy, &path);
        add_formatted(section, copy, file, &path);
    }
    char *copied = must_copy(text_string(&path));
    text_free(&path);
    return copied;
}

bool check_directories(const struct job_spec *spec, struct error *error)
{
    bool ok = true;
    for (uint32_t i = 0; ok && i < list_count(spec->directory); i++) {
        struct text path = {0};
        struct stat status;
        list_take(spec->directory, i, &path);
        if (stat(text_string(&path), &status) != 0 || !S_ISDIR(status.st_mode))
            ok = fail(error, STATUS_INVALID, "path", "%s is not a directory: make it first",
                      text_string(&path));
        text_free(&path);
    }
    return ok;
}
