/* strata report: saved results, shown again or taken together. */
#include "cli/report_saved.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/outputs.h"
#include "cli/report/page.h"
#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/result/failure.h"
#include "core/result/load.h"
#include "core/result/names.h"

#define TROUBLES_NAMED 8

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

/* The last result's own sentence must not pass for that of all. */
static void print_troubles(const struct result *results, const size_t *order, const json_t *names,
                           size_t count)
{
    struct text list = {0}, out = {0};
    size_t troubled = 0;
    for (; troubled < count && result_trouble(&results[order[troubled]]); troubled++)
        if (troubled < TROUBLES_NAMED)
            text_add(&list, "%s%s (%s)", troubled ? ", " : "",
                     json_as_text(json_array_get(names, order[troubled])),
                     result_trouble(&results[order[troubled]]));
    json_t *sentence = json_textf("%zu of %zu results need%s attention: %s%s.", troubled, count,
                                  troubled == 1 ? "s" : "", text_string(&list),
                                  troubled > TROUBLES_NAMED ? " and others" : "");
    if (troubled > 0) {
        text_add(&out, "\n");
        add_wrapped(&out, "", 0, json_as_text(sentence));
    }
    print_text(STDOUT_FILENO, &out);
    json_decref(sentence);
    text_free(&list);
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
    if (ok && count > 1)
        print_troubles(results, order, names, count);
    free(order);
    json_decref(names);
    return ok;
}

static const struct probe *probe_of(const struct result *result)
{
    return probe_named(json_get_text(result->document, "probe"));
}

static bool is_absorbed(struct result *results, size_t count, const struct result *other)
{
    for (struct result *own = results; own < results + count; own++)
        if (own != other && probe_of(own) && probe_of(own)->absorb &&
            probe_of(own)->absorb(own, other))
            return true;
    return false;
}

/* One may be taken in only after another, whatever their order. Returns how many are left. */
static size_t absorb_all(struct result *results, char **paths, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!is_absorbed(results, count, &results[i]))
            continue;
        result_free(&results[i]);
        count--;
        memmove(results + i, results + i + 1, (count - i) * sizeof *results);
        memmove(paths + i, paths + i + 1, (count - i) * sizeof *paths);
        return absorb_all(results, paths, count);
    }
    return count;
}

/* Each goes by its label, or else by its file, which strata-fleet names after the host. */
static bool sum_up(const struct result *results, char *const *paths, size_t count,
                   struct result *all)
{
    const struct probe *probe = probe_of(results);
    for (size_t i = 0; i < count; i++)
        if (count == 1 || !probe || !probe->sum_up || probe_of(&results[i]) != probe ||
            !*json_get_text(results[i].document, "verdict"))
            return false;
    json_t *names = json_array();
    for (size_t i = 0; i < count; i++) {
        char directory[PATH_MAX];
        const char *file = file_split_path(paths[i], directory);
        const char *label = json_get_text(results[i].document, "label");
        const size_t length = strlen(file) - (text_ends_with(file, ".json") ? strlen(".json") : 0);
        json_push(names, *label ? json_text(label) : json_textf("%.*s", (int)length, file));
    }
    result_init(all, probe->name, 0, NULL);
    json_put(all->document, "label", json_text("All together"));
    json_object_set(all->document, "title", result_part(results, "title"));
    json_object_set(all->document, "started", result_part(results, "started"));
    probe->sum_up(results, names, count, all);
    json_decref(names);
    return true;
}

/* `room` has the results from its second place on. A page has their sum first; text, alone. */
static bool show_all(struct run *run, struct result *room, size_t count, struct error *error)
{
    const struct settings *settings = &run->settings;
    const bool summed = sum_up(room + 1, run->operands, count, room);
    const char **paths = arena_allocate(&run->arena, count + 1, sizeof *paths);
    paths[0] = "";
    memcpy(paths + 1, run->operands, count * sizeof *paths);
    if (settings->html_path || settings->csv_path)
        return save_reports(settings, room + !summed, paths + !summed, count + summed, error);
    return (summed ? print_result(room) : print_all(settings, room + 1, run->operands, count)) ||
           fail(error, STATUS_FAILED, "io", "the report is incomplete");
}

bool report_saved(struct run *run, struct error *error)
{
    const struct settings *settings = &run->settings;
    const size_t count = run->operand_count;
    struct result *room = must_allocate(count + 1, sizeof *room), *results = room + 1;
    size_t loaded = 0;
    while (loaded < count && result_load(run->operands[loaded], &results[loaded], error))
        loaded++;
    bool ok = loaded == count;
    if (ok)
        loaded = absorb_all(results, run->operands, count);
    ok = ok && apply_labels(settings, results, loaded, error) && show_all(run, room, loaded, error);
    for (size_t i = 0; i <= loaded; i++)
        result_free(&room[i]);
    free(room);
    return ok;
}
