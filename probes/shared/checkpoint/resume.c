/* --resume: a saved run's options, targets and events become this run's. */
#include "probes/shared/checkpoint/saved.h"

#include <string.h>

#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/base/output.h"
#include "core/result/load.h"
#include "probes/run/named_options.h"
#include "probes/shared/checkpoint/fields.h"

static bool check_resumable(const struct probe *probe, const struct run *run, struct error *error)
{
    const char *path = run->settings.resume_path, *its_probe = json_get_text(run->resumed, "probe");
    const json_t *checkpoint = resumed_checkpoint(run);
    const json_t *entries = json_object_get(checkpoint, "targets");
    if (strcmp(its_probe, probe->name) != 0)
        return fail(error, STATUS_INVALID, "result", "%s is a result of strata %s, and not of %s",
                    path, its_probe, probe->name);
    if (!json_is_object(checkpoint))
        return fail(error, STATUS_INVALID, "result",
                    "%s holds nothing to carry on: its run came to an end, or did not save it with "
                    "-o. strata report shows what it found",
                    path);
    if (saved_number(checkpoint, "version") > CHECKPOINT_VERSION)
        return fail(error, STATUS_INVALID, "result",
                    "%s holds a checkpoint of a later version: carry it on with a newer strata",
                    path);
    const size_t count = json_array_size(entries);
    bool sound = saved_number(checkpoint, "version") > 0 && count > 0 && count <= TARGETS_LIMIT &&
                 count == json_array_size(json_object_get(run->resumed, "targets"));
    EACH_JSON (entry, entries)
        sound &= json_is_object(entry) && saved_number(entry, "number") <= TARGETS_LIMIT;
    return sound || fail(error, STATUS_INVALID, "result",
                         "%s is damaged: its checkpoint does not list its targets", path);
}

/* Only those that the probe names, so that no result can give consent or name an output. */
static bool take_options(const struct probe *probe, struct run *run, struct error *error)
{
    static const char *const changeable[] = {"time", "timeout", NULL};
    const json_t *options = json_object_get(resumed_checkpoint(run), "options");
    for (const char *const *name = probe->carried; *name; name++) {
        const json_t *saved = json_object_get(options, *name);
        json_t *typed = run_get_option(probe, run, *name);
        const bool given = typed, differs = typed && !json_equal(typed, saved);
        json_decref(typed);
        if (differs && !text_is_among(*name, changeable))
            return fail_usage(error, "--resume goes on with the options of its run: leave out --%s",
                              *name);
        if (!given && saved && !run_set_option(probe, run, *name, json_as_text(saved), error)) {
            error_prefix(error, "%s is damaged: ", run->settings.resume_path);
            return false;
        }
    }
    return true;
}

bool resume_read(const struct probe *probe, struct run *run, struct error *error)
{
    struct settings *settings = &run->settings;
    const char *path = settings->resume_path;
    if (!path)
        return true;
    if (number_or(settings->runs, 1) > 1)
        return fail_usage(error, "--resume carries one run on: leave out --runs");
    struct text content = {0};
    struct result saved = {0};
    const bool read = file_read_own(path, RESULT_LIMIT_BYTES, &content, error) &&
                      result_parse(&content, path, NULL, &saved, error);
    text_free(&content);
    if (!read)
        return false;
    run->resumed = arena_json(&run->arena, json_incref(saved.document));
    result_free(&saved);
    if (!settings->output_path && strcmp(path, "-") != 0 && output_would_replace(path))
        settings->output_path = path;
    if (!settings->title)
        settings->title = json_string_value(json_object_get(run->resumed, "title"));
    return check_resumable(probe, run, error) && take_options(probe, run, error);
}

/* Puts the targets that were found first, since a subject's index is its target's. */
static void reorder(struct run *run, char *const *paths)
{
    json_t *entries = json_object_get(resumed_checkpoint(run), "targets");
    json_t *targets = json_object_get(run->resumed, "targets");
    json_t *new_entries = json_array(), *new_targets = json_array();
    size_t moved_to[TARGETS_LIMIT];
    for (int found = 1; found >= 0; found--) {
        EACH_JSON (entry, entries) {
            if ((paths[entry_index] != NULL) != found)
                continue;
            moved_to[entry_index] = json_array_size(new_entries);
            json_array_append(new_entries, entry);
            json_array_append(new_targets, json_array_get(targets, entry_index));
        }
    }
    EACH_JSON (event, json_object_get(run->resumed, "events"))
        if (json_get_target(event) < json_array_size(entries))
            json_put(event, "target", json_count(moved_to[json_get_target(event)]));
    json_put(resumed_checkpoint(run), "targets", new_entries);
    json_put(run->resumed, "targets", new_targets);
}

static void take_labels(struct run *run)
{
    struct text_list *labels = &run->settings.labels;
    if (labels->count > 0)
        return;
    for (; labels->count < run->operand_count; labels->count++) {
        const json_t *target =
            json_array_get(json_object_get(run->resumed, "targets"), labels->count);
        const char *missing = arena_format(&run->arena, FORMER "%s", json_get_text(target, "path"));
        labels->values[labels->count] =
            json_text_is(target, "label", missing) ? "" : json_get_text(target, "label");
    }
}

bool resume_find_targets(struct run *run, struct error *error)
{
    if (!run->resumed)
        return true;
    const json_t *checkpoint = resumed_checkpoint(run);
    const json_t *entries = json_object_get(checkpoint, "targets");
    const size_t count = json_array_size(entries);
    char *paths[TARGETS_LIMIT] = {0};
    run->seed = saved_number(checkpoint, "seed");
    run->earlier_ns = saved_number(checkpoint, "elapsed_ns");
    find_targets(run, entries, paths);
    run->operands = must_resize(run->operands, count, sizeof *run->operands);
    for (size_t i = 0; i < count; i++)
        if (paths[i])
            run->operands[run->operand_count++] = paths[i];
    if (run->operand_count == 0)
        return fail(error, STATUS_REFUSED, "resume",
                    "nothing here is shown to be %s%s by its serial number or the run's stamps; "
                    "its name proves nothing. Nothing was written; attach it (see strata list), or "
                    "begin a new run",
                    count > 1 ? "any of the run's targets, such as " : "the run's target ",
                    json_get_text(json_array_get(entries, 0), "path"));
    reorder(run, paths);
    take_labels(run);
    return true;
}
