#include "probes/run/named_options.h"

#include <inttypes.h>
#include <string.h>

const struct probe *probe_named(const char *name)
{
    for (size_t i = 0; probe_at(i); i++)
        if (strcmp(probe_at(i)->name, name) == 0)
            return probe_at(i);
    return NULL;
}

static const struct option_spec *find_in(const struct option_spec *table, const char *name)
{
    while (table && table->name && strcmp(table->name, name) != 0)
        table++;
    return table && table->name ? table : NULL;
}

static const struct option_spec *find(const struct probe *probe, struct run *run, const char *name,
                                      char **home)
{
    const struct option_spec *own = find_in(probe->options, name);
    *home = own ? run->state : (void *)&run->settings;
    return own ? own : find_in(shared_options, name);
}

bool run_set_option(const struct probe *probe, struct run *run, const char *name, const char *value,
                    struct error *error)
{
    char *home;
    const struct option_spec *option = find(probe, run, name, &home);
    return option_set(option, home, value ? value : "", error);
}

json_t *run_get_option(const struct probe *probe, struct run *run, const char *name)
{
    char *home;
    const struct option_spec *option = find(probe, run, name, &home);
    const void *field = home + option->field;
    if (option->type == OPTION_FLAG)
        return *(const bool *)field ? json_true() : NULL;
    const bool listed = option->type == OPTION_SIZE_LIST || option->type == OPTION_COUNT_LIST ||
                        option->type == OPTION_CHOICE_LIST;
    const struct number_list *list = field;
    const struct number number =
        listed ? (struct number){list->count > 0, list->values[0]} : *(const struct number *)field;
    if (!number.given)
        return NULL;
    if (option->choice)
        return json_text(option->choice((size_t)number.value));
    return json_textf("%" PRIu64 "%s", number.value, option->type == OPTION_TIME ? "ns" : "");
}
