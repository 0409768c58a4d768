#include "probes/compare/earlier.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "probes/run/workload_options.h"

/* Passes over every word that is no shared option. */
static void read_command_line(const json_t *argv, struct settings *settings)
{
    struct error ignored;
    for (size_t i = 0; i < json_array_size(argv); i++) {
        const char *word = json_as_text(json_array_get(argv, i));
        const size_t length = strcspn(word, "=");
        const char *value =
            word[length] ? word + length + 1 : json_as_text(json_array_get(argv, i + 1));
        for (const struct option_spec *option = shared_options; option->name; option++)
            if (text_starts_with(word, "--") && length == 2 + strlen(option->name) &&
                text_starts_with(word + 2, option->name))
                option_set(option, settings, option->type == OPTION_FLAG ? NULL : value, &ignored);
    }
}

/* Only of these commands does the command line tell the whole workload. */
static json_t *workload_of(const struct result *result, const struct settings *settings,
                           const json_t *measurement)
{
    static const char *const whole[] = {"seq", "seek", "sweep", "survey", NULL};
    const struct job_choices choices = settings_choices(settings);
    if (!text_is_among(json_get_text(result->document, "probe"), whole))
        return json_pack("{sb sb sO*}", "partial", true, "backend_named", choices.backend_named,
                         "rw", json_object_get(measurement, "rw"));
    struct workload workload =
        settings_workload(settings, json_text_is(measurement, "name", "seek"));
    while (workload.load < LOAD_PING &&
           strcmp(load_name(workload.load), json_get_text(measurement, "op")) != 0)
        workload.load++;
    return workload_to_json(&workload, &choices, true);
}

void earlier_add_workloads(const struct result *result)
{
    struct settings *settings = NULL;
    EACH_JSON (measurement, result_part(result, "measurements")) {
        if (json_is_object(json_object_get(measurement, "workload")))
            continue;
        if (!settings) {
            settings = must_allocate(1, sizeof *settings);
            read_command_line(result_part(result, "argv"), settings);
        }
        json_put(measurement, "workload", workload_of(result, settings, measurement));
    }
    free(settings);
}
