#include "cli/front_end.h"

#include <string.h>

#include "core/base/memory.h"

extern const struct front_end fio_front_end;

static const struct front_end *const front_ends[] = {&fio_front_end};

static char **adopted_arguments;

const struct front_end *front_end_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(front_ends); i++)
        if (strcmp(front_ends[i]->command->name, name) == 0)
            return front_ends[i];
    return NULL;
}

void front_end_adopt_name(int *argc, char ***argv)
{
    static char version[] = "--version";
    char **old = *argv;
    if (*argc == 0)
        return;
    char *slash = strrchr(old[0], '/'), *name = slash ? slash + 1 : old[0];
    if (!front_end_named(name))
        return;
    *argv = adopted_arguments = must_allocate((size_t)*argc + 2, sizeof *old);
    memcpy(adopted_arguments + 1, old, (size_t)*argc * sizeof *old);
    adopted_arguments[0] = old[0];
    adopted_arguments[1] = name;
    if (++*argc == 3 && (strcmp(old[1], "-v") == 0 || strcmp(old[1], "-version") == 0))
        adopted_arguments[2] = version;
}

bool front_end_is_adopted(void)
{
    return adopted_arguments != NULL;
}
