/* What programs ask fio about itself, before they trust it with a job. */
#include <string.h>

#include "cli/report/fio/forms.h"
#include "probes/shared/command.h"

void report_fio_engines(struct text *out)
{
    struct error ignored;
    text_add(out, "Available IO engines:\n");
    for (const struct choice *each = job_option_named("ioengine", &ignored)->choices; each->word;
         each++)
        text_add(out, "\t%s\n", each->word);
}

static void add_option(const struct job_option *option, struct text *out)
{
    text_add(out, "%s", option->names);
    for (const struct choice *each = option->choices; each && each->word; each++)
        text_add(out, "%s%s", each == option->choices ? ": " : ", ", each->word);
    text_add(out, "\n");
}

bool report_fio_option(const char *name, struct text *out, struct error *error)
{
    const bool all = strcmp(name, "all") == 0;
    for (size_t i = 0; all && job_option_at(i); i++)
        add_option(job_option_at(i), out);
    const struct job_option *option = all ? NULL : job_option_named(name, error);
    if (option)
        add_option(option, out);
    return all || option;
}

void report_fio_command(const struct job_script *script, struct text *out)
{
    text_add(out, "fio");
    EACH_JSON (argument, script->arguments)
        command_add_word(out, json_string_value(argument));
    text_add(out, "\n");
}
