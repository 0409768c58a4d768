/* The result of `stress`: its load, its resets, what was shrunk, and the commands that repeat it.
 */
#include "probes/stress/stress.h"

#include <inttypes.h>

#include "core/result/events.h"
#include "core/result/field.h"
#include "core/result/verdict.h"
#include "drivers/graph/graph.h"
#include "probes/shared/checked/evidence.h"
#include "probes/shared/exercise/findings.h"
#include "probes/shared/exercise/resume.h"
#include "probes/stress/bug_report.h"

#define FAULTY_STAMPED_BYTES (4 * KIB)
#define RESET_ROWS_MOST 20

static void note_load(const struct stress_state *state, struct result *result)
{
    const struct checked_load *load = &state->stress.load;
    const struct load_counts *counts = &load->counts;
    struct text *extras = arena_text(&result->arena);
    char crossing[120] = "";
    if (state->transfer_limit_bytes)
        text_format(crossing, sizeof crossing, " Longer than the transfer limit of %s: %s.",
                    show_bytes(state->transfer_limit_bytes).text,
                    show_count(counts->over_limit).text);
    for (enum extra extra = 0; extra < EXTRA_COUNT; extra++)
        if (state->stress.extras[extra])
            text_add_item(extras, "%s: %s", extra_words(extra),
                          show_count(counts->extras[extra]).text);
    view_note(result,
              "%s reads, %s writes and %s flush%s, of up to %s, within %s of the target.%s%s%s%s",
              show_count(counts->reads).text, show_count(counts->writes).text,
              show_count(counts->flushes).text, counts->flushes == 1 ? "" : "es",
              show_bytes(load->exercise->setup.record_bytes).text,
              show_bytes((uint64_t)load->map.cells * load->map.cell_bytes).text, crossing,
              extras->length ? " With " : "", text_string(extras), extras->length ? "." : "");
}

static void report_load(struct exercise *exercise, struct stress_state *state,
                        struct result *result)
{
    struct checked_load *load = &state->stress.load;
    const uint32_t limit = state->transfer_limit_bytes;
    evidence_report_load(load, "stress", state->stress.seed, result);
    exercise_find(exercise, "seed", json_seed(state->stress.seed));
    exercise_find(exercise, "run", json_seed(load->run));
    exercise_find(exercise, "arena_bytes",
                  json_count((uint64_t)load->map.cells * load->map.cell_bytes));
    exercise_find(exercise, "transfer_limit_bytes", limit ? json_count(limit) : json_null());
    exercise_find(exercise, "requests_over_limit",
                  limit ? json_count(load->counts.over_limit) : json_null());
    if (load->most_segments)
        result_add_warning(result,
                           (struct notice){"segments", exercise_target(exercise),
                                           .advice = "On a test machine, --op scatter sends more"},
                           "requests were kept to %u segments and %s: QEMU's MegaRAID card "
                           "advertises more, at which its driver crashes the kernel",
                           load->most_segments, show_bytes(exercise->setup.record_bytes).text);
    if (!exercise->report.hidden && load->last_write > 0)
        note_load(state, result);
}

/* Older kernels count no timeouts, so there only the time shows that a command was lost. */
static bool waited_for_timeout(const struct stress_state *state)
{
    const struct cycle *cycle = &state->stress.cycle;
    const struct target *target = state->stress.load.exercise->setup.job.route.target;
    const struct node *disk = cycle->count > 0 ? target_graph(target)->block : NULL;
    const uint64_t timeout_ns = disk ? disk->whole->queue.timeout_ns : 0;
    for (const struct reset_record *at = cycle->records; at < cycle->records + cycle->count; at++)
        if (at->took_ns < timeout_ns && at->recovered_ns >= timeout_ns)
            return true;
    return false;
}

static void settle_recovery(const struct stress_state *state, struct result *result)
{
    const struct cycle *cycle = &state->stress.cycle;
    const struct checked_load *load = &state->stress.load;
    const size_t target = exercise_target(load->exercise);
    const char *kind = reset_kind_name(load->resetter->kind);
    uint64_t longest_ns = 0;
    size_t recovered = 0;
    for (size_t i = 0; i < cycle->count; i++) {
        longest_ns = max_u64(longest_ns, cycle->records[i].recovered_ns);
        recovered += cycle->records[i].recovered_ns > 0;
    }
    if (cycle_gave_up(cycle))
        check_fail(result, "recovery", target,
                   "%s after %s reset %zu, it made %s reads a second, where it had made %s",
                   show_ns(RECOVERY_PATIENCE_NS).text, kind, cycle->count,
                   show(UNIT_PER_S, cycle->records[cycle->count - 1].iops_after).text,
                   show(UNIT_PER_S, cycle->records[cycle->count - 1].iops_before).text);
    else if (load->reset.failed && cycle->count > 0)
        check_fail(result, "recovery", target, "%s reset %zu failed", kind, cycle->count);
    else if (waited_for_timeout(state) && events_total(result, target).counts[EVENT_TIMEOUT] == 0)
        check_suspect(
            result, "recovery", target,
            "a command may have met its timeout, as it took %s to recover from a %s reset",
            show_ns(longest_ns).text, kind);
    else if (recovered > 0 && recovered == cycle->count)
        check_pass(result, "recovery", target, "it recovered from %zu %s reset%s, in %s%s",
                   recovered, kind, plural(recovered), show_ns(longest_ns).text,
                   recovered > 1 ? " at most" : "");
    else
        check_skip(result, "recovery", target, "it stopped before %s",
                   cycle->count ? "it had recovered from the last reset" : "the first reset");
}

static void report_resets(struct exercise *exercise, const struct stress_state *state,
                          struct result *result)
{
    const struct cycle *cycle = &state->stress.cycle;
    const struct checked_load *load = &state->stress.load;
    struct table table = {result, "Resets", exercise_find(exercise, "resets", json_array())};
    if (!load->resetter)
        return;
    const uint64_t lead_ns =
        load->start_ns - min_u64(load->start_ns, exercise->setup.context->origin_ns);
    for (size_t i = 0; i < cycle->count; i++) {
        const struct reset_record *at = &cycle->records[i];
        struct table unseen = {.list = table.list};
        TABLE_ROW(i + RESET_ROWS_MOST >= cycle->count ? &table : &unseen,
                  field_count(NULL, "", UNIT_COUNT, i + 1),
                  field_count("at_ns", "at", UNIT_NS, lead_ns + at->at_ns),
                  field_text("kind", NULL, reset_kind_name(load->resetter->kind)),
                  field_count("in_flight", "in flight", UNIT_COUNT, at->in_flight),
                  field_nonzero("took_ns", "took", UNIT_NS, at->took_ns),
                  field_nonzero("recovered_ns", "recovered in", UNIT_NS, at->recovered_ns),
                  field_number("iops_before", "reads/s before", UNIT_PER_S, at->iops_before),
                  field_number("iops_after", "after", UNIT_PER_S, at->iops_after));
    }
    if (load->counts.resent > 0)
        view_note(result, "Commands that a reset cut off were sent again, %s times in all.",
                  show_count(load->counts.resent).text);
    if (load->last_write > 0)
        settle_recovery(state, result);
}

static void add_load_options(struct text *command, const struct run *run,
                             const struct stress_load *stress)
{
    const struct stress_options *own = run->state;
    text_add(command, " --seed %" PRIu64, stress->seed);
    if (stress->time_ns != UINT64_MAX)
        command_add_time(command, "time", stress->time_ns);
    command_add_number(command, "max-errors", own->max_errors);
    for (size_t i = 0; i < own->ops.count; i++)
        text_add(command, "%s%s", i ? "," : " --op ", stress_op_choice((size_t)own->ops.values[i]));
    if (stress->load.resetter)
        text_add(command, " --resets %s", reset_kind_name(stress->load.resetter->kind));
    command_add_number(command, "reset-count", own->reset_count);
}

/* A load has no place to resume from: the same seed runs it again. */
static void offer_repeat(const struct run *run, struct exercise *exercise,
                         const struct stress_load *stress)
{
    const bool scratch = exercise->setup.job.route.target->kind == TARGET_DIRECTORY;
    const bool tied = scratch || stress->stamped_bytes > 0;
    struct text *command = command_begin(
        exercise, run, "stress", "resume",
        !tied ? "To run the same load again, make sure of the disk, and add --destroy to this"
        : run->subject_count > 1 ? "To load one by itself"
                                 : "To run the same load again");
    command_add_range(command, run);
    if (tied && !scratch) {
        /* A target that loses writes has gaps that no read has found yet. */
        const uint64_t most = exercise_is_clean(exercise) ? UINT64_MAX : FAULTY_STAMPED_BYTES;
        text_add(command, " --again %" PRIu64 " --stamped %" PRIu64, stress->load.run,
                 min_u64(stress->stamped_bytes, most));
        command_add_consent(command, exercise);
    }
    add_load_options(command, run, stress);
}

/* For another machine, whose disk has another name. */
static struct text *begin_general(struct result *result, const struct run *run,
                                  const struct exercise_setup *setup, const char *start)
{
    const struct target *target = setup->job.route.target;
    struct text *command = arena_text(&result->arena);
    text_add(command, "strata %s %s%s --backend %s", start, target_placeholder(target),
             target->kind == TARGET_DIRECTORY ? "" : " --destroy", setup->job.route.backend->name);
    command_add_range(command, run);
    return command;
}

static const char *general_load_command(const struct run *run, const struct stress_load *stress,
                                        struct result *result)
{
    const struct exercise_setup *setup = &stress->load.exercise->setup;
    struct text *command = begin_general(result, run, setup, "stress");
    text_add(command, " --record %u --threads %u --depth %u", setup->record_bytes, setup->threads,
             setup->depth);
    add_load_options(command, run, stress);
    return text_string(command);
}

static const char *replay_command(const struct run *run, const struct stress_state *state,
                                  struct result *result)
{
    const enum reset_kind reset = recipe_reset(&state->shrunk.recipe);
    struct text *command =
        begin_general(result, run, &state->stress.load.exercise->setup, "replay TRACE");
    if (reset)
        text_add(command, " --resets %s", reset_kind_name(reset));
    return text_string(command);
}

static void add_bug_report(const struct run *run, struct exercise *exercise,
                           const struct stress_state *state, struct result *result)
{
    struct text *why = arena_text(&result->arena), *whole = arena_text(&result->arena);
    if (exercise_is_clean(exercise))
        verdict_of(result, exercise_target(exercise), why);
    else
        text_add(why, "%s", damage_in_brief(exercise, result));
    const struct bug_facts facts = {&state->stress.load,
                                    text_string(why),
                                    state->kernel_lines,
                                    &state->shrunk,
                                    general_load_command(run, &state->stress, result),
                                    replay_command(run, state, result)};
    json_t *lines =
        arena_json(&result->arena, bug_report_lines(&facts, result_part(result, "host")));
    EACH_JSON (line, lines)
        text_add(whole, "%s\n", json_as_text(line));
    exercise_find(exercise, "bug_report", json_text(text_string(whole)));
    exercise->report.bug_report = lines;
}

static bool is_worth_reporting(const struct stress_state *state, const struct result *result)
{
    const struct checked_load *load = &state->stress.load;
    const struct event_totals events = events_total(result, exercise_target(load->exercise));
    return load->history.incident_count > 0 || !exercise_is_clean(load->exercise) ||
           cycle_gave_up(&state->stress.cycle) || waited_for_timeout(state) ||
           events.counts[EVENT_TIMEOUT] + events.counts[EVENT_RESET] > 0;
}

static void conclude_shrunk(const char *path, const struct shrunk *shrunk, struct result *result)
{
    struct text *words = arena_text(&result->arena);
    text_add(words, "%s %s request%s, saved in %s",
             shrunk->out_of_time ? "--shrink-time was up at"
             : shrunk->cut_short ? "The search was cut short at"
                                 : "It shrank to",
             show_count(shrunk->recipe.count).text, plural(shrunk->recipe.count), path);
    if (shrunk->repeats_tried > 0)
        text_add(words, ", which failed in %u of %u plays", shrunk->repeats, shrunk->repeats_tried);
    text_add(words, ".");
    if (shrunk->cause.length > 0)
        text_add(words, " It takes %s.", text_string(&shrunk->cause));
    result_conclude(result, "%s", text_string(words));
}

static void report_shrunk(const struct run *run, struct exercise *exercise,
                          const struct stress_state *state, struct result *result)
{
    const char *path = ((const struct stress_options *)run->state)->shrink_path;
    const struct shrunk *shrunk = &state->shrunk;
    exercise_find(exercise, "shrink", json_null());
    if (path && !state->was_shrunk && is_worth_reporting(state, result))
        result_conclude(result, "Nothing was shrunk: that takes a request that failed, on a device "
                                "that still answers.");
    if (!state->was_shrunk)
        return;
    FIELDS_SAVE(exercise_find(exercise, "shrink", json_object()),
                field_text("trace", NULL, state->was_saved ? path : NULL),
                field_nonzero("requests", NULL, UNIT_COUNT, shrunk->recipe.count),
                field_text("cause", NULL, text_string(&shrunk->cause)),
                field_count("plays", NULL, UNIT_COUNT, shrunk->plays),
                field_count("repeats", NULL, UNIT_COUNT, shrunk->repeats),
                field_count("repeats_tried", NULL, UNIT_COUNT, shrunk->repeats_tried),
                field_flag("complete", NULL, !shrunk->cut_short));
    if (state->was_saved)
        conclude_shrunk(path, shrunk, result);
    else if (shrunk->recipe.count == 0)
        result_conclude(result,
                        "The failure did not repeat in %s play%s of the latest requests%s, "
                        "so no trace was saved.",
                        show_count(shrunk->plays).text, plural(shrunk->plays),
                        shrunk->cut_short ? ", until the search was cut short" : "");
}

void stress_report(const struct run *run, struct exercise *exercise, struct stress_state *state,
                   struct result *result)
{
    const struct checked_load *load = &state->stress.load;
    report_load(exercise, state, result);
    report_resets(exercise, state, result);
    evidence_report_failures(load, result);
    exercise_find(exercise, "bug_report", json_null());
    if (is_worth_reporting(state, result))
        add_bug_report(run, exercise, state, result);
    if ((!exercise_is_clean(exercise) || !load->complete) && load->last_write > 0) {
        exercise_conclude(exercise, result, "The seed was %" PRIu64 ".", state->stress.seed);
        if (load->counts.writes > 0)
            offer_repeat(run, exercise, &state->stress);
    }
    report_shrunk(run, exercise, state, result);
    if (load->reset.failed && load->last_write == 0) /* it never began: its error says it all */
        json_array_clear(result_part(result, "checks"));
}
