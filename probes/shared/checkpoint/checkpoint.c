/* Keeps each target's entry, and writes them to -o as a result that any report can show. */
#include "probes/shared/checkpoint/saved.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/blocking.h"
#include "core/base/file.h"
#include "core/base/output.h"
#include "core/result/load.h"
#include "core/result/names.h"
#include "core/result/verdict.h"
#include "core/result/view.h"
#include "drivers/guard/guard.h"
#include "probes/run/named_options.h"
#include "probes/shared/checkpoint/fields.h"
#include "probes/shared/command.h"

struct checkpoint {
    const struct run *run;
    const char *path;    /* NULL if there is no file */
    const char *command; /* that carries it on */
    bool in_steps;       /* events then come from each step in turn */
    uint64_t start_ns;

    pthread_mutex_t lock; /* of the rest */
    json_t *own;          /* the key "checkpoint" */
    json_t *shown;        /* the other keys */
    json_t *new_events;   /* since `shown` was taken */
    uint64_t due_ns;
    bool failed;
    struct error failure;
};

/* The targets that were not found again come after the subjects. */
static json_t *entry_of(const struct run *run, size_t subject)
{
    const json_t *own = run->checkpoint ? run->checkpoint->own : resumed_checkpoint(run);
    return json_array_get(json_object_get(own, "targets"),
                          subject < run->subject_count ? run->subjects[subject].slot : subject);
}

bool checkpoint_is_saved(const struct run *run)
{
    return run->checkpoint && run->checkpoint->path;
}

/* Only a subject's own thread changes its entry, so reading it takes no lock. */
json_t *checkpoint_get(const struct run *run, size_t subject, const char *key)
{
    return json_object_get(entry_of(run, subject), key);
}

void checkpoint_put(const struct run *run, size_t subject, const char *key, json_t *value)
{
    if (!run->checkpoint) {
        json_decref(value);
        return;
    }
    pthread_mutex_lock(&run->checkpoint->lock);
    if (value)
        json_put(entry_of(run, subject), key, value);
    else
        json_object_del(entry_of(run, subject), key);
    pthread_mutex_unlock(&run->checkpoint->lock);
}

uint64_t checkpoint_elapsed_ns(const struct run *run)
{
    return run->earlier_ns + clock_now(run->context.clock) - run->checkpoint->start_ns;
}

static void settle_unfinished(struct result *result, const json_t *entry, size_t target,
                              const char *why)
{
    if (*json_get_text(entry, "fault"))
        check_fail(result, "completion", target, "%s", json_get_text(entry, "fault"));
    check_declare(result, "completion", target);
    check_skip(result, "completion", target, "%s", why);
}

/* Call it under the lock. */
static void write_file(struct checkpoint *checkpoint)
{
    const struct run *run = checkpoint->run;
    struct result result = {json_copy(checkpoint->shown), STATUS_INTERRUPTED, run->result.judging};
    json_t *events = json_copy(result_part(&result, "events"));
    json_array_extend(json_put(result.document, "events", events), checkpoint->new_events);
    json_put(result.document, "checks", json_deep_copy(result_part(&result, "checks")));
    json_put(result.document, "summary", json_array());
    json_put(result.document, "views", json_array());
    EACH_JSON (entry, json_object_get(checkpoint->own, "targets"))
        settle_unfinished(&result, entry, entry_index, "the run had not ended");
    view_add_verbatim(view_verbatim(&result, "To resume, unless it is still running"), "%s",
                      checkpoint->command);
    result_finish(&result);
    json_put(checkpoint->own, "elapsed_ns", json_exact(checkpoint_elapsed_ns(run)));
    json_object_set(result.document, "checkpoint", checkpoint->own);
    struct text text = {0};
    result_serialize(&result, &text);
    if (!file_replace(checkpoint->path, text.bytes, text.length, &checkpoint->failure))
        checkpoint->failed = true;
    checkpoint->due_ns = clock_now(run->context.clock) + CHECKPOINT_EVERY_NS;
    text_free(&text);
    result_free(&result);
}

void checkpoint_save(const struct run *run)
{
    if (!checkpoint_is_saved(run))
        return;
    pthread_mutex_lock(&run->checkpoint->lock);
    write_file(run->checkpoint);
    pthread_mutex_unlock(&run->checkpoint->lock);
}

void checkpoint_tick(const struct run *run, const json_t *events)
{
    struct checkpoint *checkpoint = run->checkpoint;
    if (!checkpoint_is_saved(run))
        return;
    pthread_mutex_lock(&checkpoint->lock);
    if (!checkpoint->shown) { /* it has not begun */
        pthread_mutex_unlock(&checkpoint->lock);
        return;
    }
    if (events) {
        json_array_clear(checkpoint->new_events);
        if (!checkpoint->in_steps) /* the collector began with the earlier ones */
            json_put(checkpoint->shown, "events", json_array());
    }
    EACH_JSON (event, events) {
        const size_t target = json_get_target(event);
        json_put(json_push(checkpoint->new_events, json_deep_copy(event)), "target",
                 json_target(target < run->subject_count ? run->subjects[target].slot : target));
    }
    if (clock_now(run->context.clock) >= checkpoint->due_ns)
        write_file(checkpoint);
    pthread_mutex_unlock(&checkpoint->lock);
}

void checkpoint_refresh(const struct run *run)
{
    static const char *const left_out[] = {"measurements", "views", "warnings", "errors"};
    struct checkpoint *checkpoint = run->checkpoint;
    json_t *shown = json_copy(run->result.document);
    for (size_t i = 0; i < COUNT_OF(left_out); i++)
        json_put(shown, left_out[i], json_array());
    json_put(shown, "findings",
             json_pack("{sb so}", "complete", false, "resume", json_text(checkpoint->command)));
    pthread_mutex_lock(&checkpoint->lock);
    json_decref(checkpoint->shown);
    checkpoint->shown = json_deep_copy(shown);
    json_array_clear(checkpoint->new_events);
    pthread_mutex_unlock(&checkpoint->lock);
    json_decref(shown);
}

static void release(void *object)
{
    struct checkpoint *checkpoint = object;
    pthread_mutex_destroy(&checkpoint->lock);
    json_decref(checkpoint->own);
    json_decref(checkpoint->shown);
    json_decref(checkpoint->new_events);
}

/* A pipe would get one result after another. Scratch files and further runs start afresh. */
static const char *file_for(const struct run *run)
{
    const char *path = run->settings.output_path;
    struct stat status;
    for (size_t i = 0; i < run->subject_count; i++)
        if (run->subjects[i].target->kind == TARGET_DIRECTORY)
            return NULL;
    if (!path || number_or(run->settings.runs, 1) > 1 || file_standard_stream(path) >= 0)
        return NULL;
    return stat(path, &status) != 0 || S_ISREG(status.st_mode) ? path : NULL;
}

static const char *command_for(struct run *run, const char *path)
{
    struct text *command = arena_text(&run->arena);
    text_add(command, "strata %s --resume", json_get_text(run->result.document, "probe"));
    command_add_word(command, strcmp(path, "-") == 0 ? "./-" : path);
    text_add(command, "%s", run->settings.destroy ? " --destroy" : "");
    return text_string(command);
}

void checkpoint_offer(struct run *run, const char *path)
{
    const char *command = command_for(run, path);
    result_find(&run->result, "complete", json_false());
    result_find(&run->result, "resume", json_text(command));
    view_add_verbatim(view_verbatim(&run->result, "To resume"), "%s", command);
}

/* Its earlier findings stay in its entry, for when it is back. */
static void add_missing(struct run *run, size_t index)
{
    json_t *target = json_array_get(json_object_get(run->resumed, "targets"), index);
    json_array_append(result_part(&run->result, "targets"), target);
    /* Another disk may have its name by now. */
    if (!*json_get_text(target, "label"))
        json_put(target, "label", json_textf(FORMER "%s", json_get_text(target, "path")));
    run_declare(run, "It would leave out %s, which was not found.", target_name(target));
}

static bool take_over(struct run *run, struct error *error)
{
    json_t *entries = json_object_get(run->checkpoint->own, "targets");
    for (size_t i = 0; i < run->subject_count; i++) {
        struct subject *subject = &run->subjects[i];
        const json_t *entry = json_array_get(entries, i);
        if (subject->target->size_bytes != saved_number(entry, "size_bytes"))
            return fail(error, STATUS_REFUSED, "resume",
                        "%s is not of the size that it had in that run. Nothing was written; "
                        "begin a new run",
                        subject->target->path);
        subject->old_signature = saved_number(entry, "old_signature");
        subject->number = (uint32_t)saved_number(entry, "number");
    }
    for (size_t i = run->subject_count; i < json_array_size(entries); i++)
        add_missing(run, i);
    const bool overdue = run->planned_ns > 0 && run->planned_ns <= run->earlier_ns;
    run->planned_ns -= min_u64(run->planned_ns, run->earlier_ns);
    run_declare(run, "It carries on a run that has taken %s so far.%s",
                show_ns(run->earlier_ns).text,
                overdue ? " Its --time is up, so it only finishes what it must." : "");
    return true;
}

/* After a crash, the command that began the run is the nearest in the shell's history. */
static bool spare_unfinished(const struct checkpoint *checkpoint, struct error *error)
{
    struct text content = {0};
    struct result older = {0};
    struct error unread;
    const char *path = checkpoint->path;
    const bool unfinished =
        path && output_would_replace(path) &&
        file_read_own(path, RESULT_LIMIT_BYTES, &content, &unread) &&
        result_parse(&content, path, NULL, &older, &unread) && result_part(&older, "checkpoint") &&
        json_equal(result_part(&older, "probe"), result_part(&checkpoint->run->result, "probe"));
    text_free(&content);
    result_free(&older);
    return !unfinished ||
           fail(error, STATUS_REFUSED, "output",
                "%s holds a run that has not ended, and what it has found. Nothing was written; to "
                "begin again, remove that file, or carry on with: %s",
                path, checkpoint->command);
}

bool checkpoint_prepare(const struct probe *probe, struct run *run, struct error *error)
{
    if (!probe->carried || run->parent)
        return true;
    struct checkpoint *checkpoint = arena_allocate(&run->arena, 1, sizeof *checkpoint);
    *checkpoint = (struct checkpoint){run, file_for(run), .in_steps = probe->in_steps};
    checkpoint->command = checkpoint->path ? command_for(run, checkpoint->path) : NULL;
    pthread_mutex_init(&checkpoint->lock, NULL);
    checkpoint->new_events = json_array();
    checkpoint->own = run->resumed ? json_incref(resumed_checkpoint(run))
                                   : json_pack("{si so s[]}", "version", CHECKPOINT_VERSION, "seed",
                                               json_seed(run->seed), "targets");
    arena_defer(&run->arena, release, checkpoint);
    run->checkpoint = checkpoint;
    json_t *options = json_put(checkpoint->own, "options", json_object());
    for (const char *const *name = probe->carried; *name; name++)
        json_put(options, *name, run_get_option(probe, run, *name));
    for (size_t i = 0; !run->resumed && i < run->subject_count; i++)
        json_push(json_object_get(checkpoint->own, "targets"),
                  json_pack("{si}", "number", (int)run->subjects[i].number));
    if (run->resumed)
        return take_over(run, error);
    return !probe->in_steps || spare_unfinished(checkpoint, error);
}

void checkpoint_recall(struct run *run)
{
    if (!run->resumed || run->settings.dry_run)
        return;
    EACH_JSON (entry, json_object_get(run->checkpoint->own, "targets"))
        if (entry_index >= run->subject_count)
            settle_unfinished(&run->result, entry, entry_index,
                              "it was not found when the run was resumed");
    json_array_extend(result_part(&run->result, "events"), json_object_get(run->resumed, "events"));
}

/* A signature that --force lets pass may outlast the run. */
static void describe_subject(struct run *run, size_t index)
{
    const struct subject *subject = &run->subjects[index];
    json_t *entry = entry_of(run, index), *now = describe_for_finding(subject->target);
    if (run->resumed && !json_text_is(entry, "path", json_get_text(now, "path")))
        json_object_set(entry, "former_path", json_object_get(entry, "path"));
    json_object_update_new(entry, now);
    if (!run->settings.force || !subject->writes)
        return;
    blocking_begin("looking for signatures on %s", subject->target->path);
    checkpoint_put(run, index, "old_signature", json_exact(guard_signature_of(subject->target)));
    blocking_end();
}

void checkpoint_begin(struct run *run)
{
    struct checkpoint *checkpoint = run->checkpoint;
    if (!checkpoint || run->parent)
        return;
    checkpoint->start_ns = clock_now(run->context.clock);
    checkpoint->due_ns = checkpoint->start_ns + CHECKPOINT_EVERY_NS;
    for (size_t i = 0; checkpoint->path && i < run->subject_count; i++)
        describe_subject(run, i);
    if (*json_get_text(run->resumed, "started"))
        json_object_set(run->result.document, "started", json_object_get(run->resumed, "started"));
    checkpoint_refresh(run);
    /* An older result is not replaced by a run that has done nothing yet. */
    if (checkpoint->path && !output_would_replace(checkpoint->path))
        checkpoint_save(run);
}

static void introduce_errors(struct run *run, size_t index, const char *subject)
{
    EACH_JSON (error, result_part(&run->result, "errors"))
        if (json_get_target(error) == index)
            json_put(error, "message",
                     json_textf("of %s: %s", subject, json_get_text(error, "message")));
}

/* What was found earlier has the name of that time, which may now be a sound disk's. */
static void tell_of_renaming(struct run *run, size_t index)
{
    const json_t *entry = entry_of(run, index);
    const char *former = json_get_text(entry, "former_path");
    if (verdict_of(&run->result, index, NULL) < VERDICT_SUSPECT)
        return;
    if (index >= run->subject_count) {
        result_warn_about(&run->result, index, "renamed",
                          "it was not found again, and another disk may have that name by now");
        introduce_errors(run, index, "a disk that was not found again");
    } else if (*former) {
        result_warn_about(
            &run->result, index, "renamed",
            "it was %s earlier in the run, and findings from then use the names of then", former);
        introduce_errors(
            run, index,
            arena_format(&run->arena, "what is now %s", run->subjects[index].target->path));
    }
}

void checkpoint_end(struct run *run)
{
    struct checkpoint *checkpoint = run->checkpoint;
    if (!checkpoint_is_saved(run) || run->parent || !checkpoint->shown)
        return;
    if (checkpoint->failed)
        result_warn(&run->result, "checkpoint", "the run could not always be saved as it went: %s",
                    checkpoint->failure.message);
    for (size_t i = 0; i < json_array_size(json_object_get(checkpoint->own, "targets")); i++)
        tell_of_renaming(run, i);
    bool finished = true;
    EACH_JSON (entry, json_object_get(checkpoint->own, "targets"))
        finished &= json_is_true(json_object_get(entry, "finished")) &&
                    (entry_index < run->subject_count || json_object_get(entry, "fault"));
    if (finished)
        return;
    json_put(checkpoint->own, "elapsed_ns", json_exact(checkpoint_elapsed_ns(run)));
    json_object_set(run->result.document, "checkpoint", checkpoint->own);
    checkpoint_offer(run, checkpoint->path);
}
