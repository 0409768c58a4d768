#include "cli/report_saved.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/outputs.h"
#include "cli/report/page.h"
#include "core/base/memory.h"
#include "core/result/failure.h"
#include "core/result/load.h"
#include "core/result/names.h"

/* A lone result's labels name its targets. Among several, each names one result. */
static bool apply_labels(const struct settings *settings, struct result *results, size_t count,
                         struct error *error)
{
    const struct text_list *labels = &settings->labels;
    json_t *targets = result_part(results, "targets");
    if (!labels_check(labels, count > 1 ? count : json_array_size(targets), error))
        return false;
    for (size_t i = 0; i < labels->count; i++)
        json_put(count > 1 ? results[i].document : json_array_get(targets, i), "label",
                 json_text(labels->values[i]));
    for (size_t i = 0; i < count && settings->title; i++)
        json_put(results[i].document, "title", json_text(settings->title));
    return true;
}

static bool print_all(const struct settings *settings, const struct result *results,
                      char *const *paths, size_t count)
{
    json_t *names = names_of_results(results, (const char *const *)paths, count);
    size_t *order = failed_first(results, count);
    struct text heading = {0};
    if (count > 1 && settings->title)
        add_wrapped(&heading, "", 0, settings->title);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const struct result *result = &results[order[i]];
        const json_t *failure = result_failure(result);
        if (count > 1) {
            text_add(&heading, "%s== ", i || settings->title ? "\n" : "");
            text_add_printable(&heading, json_as_text(json_array_get(names, order[i])));
            text_add(&heading, "\n");
            if (failure)
                add_wrapped(&heading, "FAILED: ", 2, failure_message(failure));
            if (settings->title)
                json_object_del(result->document, "title");
        }
        print_text(STDOUT_FILENO, &heading);
        ok = print_result(result);
    }
    free(order);
    json_decref(names);
    return ok;
}

bool report_saved(struct run *run, struct error *error)
{
    const struct settings *settings = &run->settings;
    const size_t count = run->operand_count;
    struct result *results = must_allocate(count, sizeof *results);
    size_t loaded = 0;
    while (loaded < count && result_load(run->operands[loaded], &results[loaded], error))
        loaded++;
    bool ok = loaded == count && apply_labels(settings, results, count, error) &&
              save_reports(settings, results, (const char *const *)run->operands, count, error);
    if (ok && !settings->html_path && !settings->csv_path)
        ok = print_all(settings, results, run->operands, count) ||
             fail(error, STATUS_FAILED, "io", "the report is incomplete");
    for (size_t i = 0; i < loaded; i++)
        result_free(&results[i]);
    free(results);
    return ok;
}
