/* The names of a job's files. */
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "core/base/memory.h"
#include "probes/fio/jobs.h"

/* Walks a list such as a:b\:c, and adds its item `wanted` to `out`. Returns how many it has. */
static uint32_t take_item(const char *list, uint32_t wanted, struct text *out)
{
    uint32_t count = 0;
    for (const char *at = list + strspn(list, ":"); *at; at += strspn(at, ":"), count++) {
        for (; *at && *at != ':'; at++) {
            at += at[0] == '\\' && at[1] == ':';
            if (count == wanted)
                text_add_bytes(out, at, 1);
        }
    }
    return count;
}

static uint32_t count_items(const char *list)
{
    return list ? take_item(list, UINT32_MAX, NULL) : 0;
}

uint32_t section_file_count(const struct section *section)
{
    const uint32_t named = count_items(section->spec.filename);
    return named ? named : (uint32_t)section->spec.nrfiles;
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

char *section_file_path(const struct section *section, uint32_t copy, uint32_t file)
{
    const struct job_spec *spec = &section->spec;
    const uint32_t directories = count_items(spec->directory);
    const bool named = count_items(spec->filename) > 0;
    struct text path = {0}, name = {0};
    if (named)
        take_item(spec->filename, file, &name);
    else
        add_formatted(section, copy, file, &name);
    if (directories > 0 && !(named && *text_string(&name) == '/')) {
        take_item(spec->directory, named ? 0 : copy % directories, &path);
        text_add(&path, "/");
    }
    text_add(&path, "%s", text_string(&name));
    text_free(&name);
    char *copied = must_copy(text_string(&path));
    text_free(&path);
    return copied;
}

bool check_directories(const struct job_spec *spec, struct error *error)
{
    bool ok = true;
    for (uint32_t i = 0; ok && i < count_items(spec->directory); i++) {
        struct text path = {0};
        struct stat status;
        take_item(spec->directory, i, &path);
        if (stat(text_string(&path), &status) != 0 || !S_ISDIR(status.st_mode))
            ok = fail(error, STATUS_INVALID, "path", "%s is not a directory: make it first",
                      text_string(&path));
        text_free(&path);
    }
    return ok;
}
