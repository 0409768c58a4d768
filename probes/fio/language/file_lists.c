/* Readers of filename and directory. */
#include <string.h>

#include "core/base/text.h"
#include "probes/fio/language/script.h"

/* Cuts the next item from a list such as a:b\:c, in place. NULL after the last. */
static char *list_next(char **rest)
{
    char *item = *rest + strspn(*rest, ":"), *from = item, *to = item;
    while (*from && *from != ':') {
        from += from[0] == '\\' && from[1] == ':';
        *to++ = *from++;
    }
    *rest = from + (*from != '\0');
    *to = '\0';
    return *item ? item : NULL;
}

static size_t most_items(const char *list)
{
    return strlen(list) / 2 + 1;
}

bool read_directories(const struct assignment *to)
{
    struct directories *list =
        arena_allocate(to->arena, 1, sizeof *list + most_items(to->text) * sizeof list->paths[0]);
    for (char *rest = to->text, *path; (path = list_next(&rest));)
        list->paths[list->count++] = path;
    to->spec->directories = list;
    return list->count > 0 || refuse_value(to, "directories, with colons between them");
}

/* As in fio, each name counts nrfiles up, and a job has the first so many of its files. */
bool read_filename(const struct assignment *to)
{
    struct job_spec *spec = to->spec;
    const uint32_t first = spec->filename ? spec->filename->end : 0;
    if (strpbrk(to->text, ";#"))
        return refuse_value(to, "no ; or #, where fio would cut the name short");
    if (first > 0 && spec->nrfiles < first)
        return fail_usage(to->error, "nrfiles has cut the list of files short, so fio would not "
                                     "use these: remove nrfiles, and name only the files to use");
    struct file_names *names =
        arena_allocate(to->arena, 1, sizeof *names + most_items(to->text) * sizeof names->files[0]);
    *names = (struct file_names){spec->filename, first, first};
    for (char *rest = text_trim(to->text), *name; (name = list_next(&rest)); names->end++)
        names->files[names->end - first] =
            (struct named_file){name, spec->directories ? spec->directories->paths[0] : NULL};
    spec->filename = names;
    spec->nrfiles = names->end;
    if (names->end > FILES_LIMIT)
        return fail_limit(to->error, "there are more files than the limit of %s",
                          show_count(FILES_LIMIT).text);
    return names->end > first || refuse_value(to, "names of files, with colons between them");
}
