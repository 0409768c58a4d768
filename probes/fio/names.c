/* The names of a job's files. */
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "core/base/memory.h"
#include "probes/fio/jobs.h"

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

/* fio takes the title for the file's name if there is such a thing, and it is no regular file. */
static bool title_is_file(const struct section *section)
{
    struct stat status;
    return section->spec.nrfiles == 1 && lstat(section->title, &status) == 0 &&
           !S_ISREG(status.st_mode);
}

bool section_formats_names(const struct section *section)
{
    return !section->files && !title_is_file(section);
}

/* As in fio, the directory goes before an absolute name too. */
char *section_file_path(const struct section *section, uint32_t copy, uint32_t file)
{
    const struct directories *list = section->spec.directories;
    const char *directory = section->files ? section->files[file].directory
                            : list         ? list->paths[copy % list->count]
                                           : NULL;
    struct text path = {0};
    if (directory)
        text_add(&path, "%s/", directory);
    if (section_formats_names(section))
        add_formatted(section, copy, file, &path);
    else
        text_add(&path, "%s", section->files ? section->files[file].name : section->title);
    char *copied = must_copy(text_string(&path));
    text_free(&path);
    return copied;
}

bool check_directories(const struct job_spec *spec, struct error *error)
{
    struct stat status;
    for (uint32_t i = 0; spec->directories && i < spec->directories->count; i++)
        if (stat(spec->directories->paths[i], &status) != 0 || !S_ISDIR(status.st_mode))
            return fail(error, STATUS_INVALID, "path", "%s is not a directory: make it first",
                        spec->directories->paths[i]);
    return true;
}
