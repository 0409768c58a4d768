#include "cli/commands.h"

#include <string.h>

#define REPORT_LIMIT 1000

const struct probe report_command = {
    .name = "report",
    .operands = "RESULT...",
    .summary = "Show saved results as text, HTML or CSV",
    .description = "Prints results that were saved with -o, as their runs printed them. With "
                   "--html or --csv it writes those files instead; several results share one "
                   "page or table.\n"
                   "After a result of accept, those of its steps by hand join its verdict. Several "
                   "results of accept give one table of decisions.",
    .examples = {{"strata report sdb.json", "As text"},
                 {"strata report before.json after.json --html both.html",
                  "One page, with the curves overlaid"},
                 {"strata report *.json --csv all.csv", "For a spreadsheet"},
                 {"strata report shelf.json cut.json", "An acceptance with its power cut"}},
    .least_operands = 1,
    .most_operands = REPORT_LIMIT,
    .shared = TAKES_REPORT,
};

const struct probe *command_at(size_t index)
{
    if (probe_at(index))
        return probe_at(index);
    return probe_at(index - 1) ? &report_command : NULL;
}

const char *command_question_at(size_t index)
{
    return command_at(index) == &report_command ? "What did an earlier run find?"
                                                : probe_question_at(index);
}

const struct probe *command_named(const char *name)
{
    return strcmp(name, report_command.name) == 0 ? &report_command : probe_named(name);
}

static bool is_hidden(const struct probe *command, const struct option_spec *shared)
{
    for (const struct option_spec *own = command->options; own && own->name; own++)
        if (strcmp(own->name, shared->name) == 0)
            return true;
    return false;
}

const struct option_spec *command_option_at(const struct probe *command, size_t index)
{
    for (const struct option_spec *own = command->options; own && own->name; own++)
        if (index-- == 0)
            return own;
    for (const struct option_spec *shared = shared_options; shared->name; shared++)
        if ((shared->group & command->shared) && !is_hidden(command, shared) && index-- == 0)
            return shared;
    return NULL;
}

void *option_home(const struct option_spec *option, struct run *run)
{
    for (const struct option_spec *shared = shared_options; shared->name; shared++)
        if (option == shared)
            return &run->settings;
    return run->state;
}
