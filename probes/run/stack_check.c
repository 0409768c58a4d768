/* Records what changed in the stack during a run, and fails a run that lost a member. */
#include "probes/run/stack_check.h"

#include <stdlib.h>
#include <string.h>

#include "core/engine/event_sink.h"
#include "core/result/events.h"
#include "core/result/verdict.h"
#include "drivers/graph/changes.h"
#include "drivers/graph/fault.h"
#include "probes/shared/array_fault.h"

#define LOSSES_NAMED 4

static bool is_loss(const struct change *change)
{
    return change->kind == CHANGE_LOSS || change->kind == CHANGE_FEWER;
}

/* A volume's own count of members only repeats the loss of one that is named. */
static size_t name_losses(struct changes changes, struct error *error)
{
    size_t named = 0;
    for (size_t i = 0; i < changes.count && named < LOSSES_NAMED; i++)
        if (is_loss(&changes.at[i]) && (named == 0 || changes.at[i].kind == CHANGE_LOSS))
            error_append(error, "%s%s", named++ ? "; " : " ", changes.at[i].message);
    return named;
}

static const char *failed_array(const struct graph *graph)
{
    const struct node *array = graph_failed_array(graph);
    return array ? array->label : NULL;
}

static bool judge(const struct subject *subject, struct changes changes, const struct graph *now,
                  struct error *error)
{
    const char *array = failed_array(now);
    error_set(error, STATUS_FAILED, "degraded", "during the run on %s:", subject->target->path);
    const bool lost = name_losses(changes, error) > 0;
    if (array && lost)
        error_set(error, STATUS_FAILED, "array-failed", "the array %s has FAILED %s", array,
                  error->message);
    else if (array)
        error_set(error, STATUS_FAILED, "array-failed", "the array %s under %s has FAILED", array,
                  subject->target->path);
    if (array)
        error_advise(error, ". It has too few members left, so its errors say nothing of any one "
                            "medium: see why they dropped out before you replace them");
    else
        error_advise(error, ". See why in the kernel's log (dmesg), mend that, and run again");
    error_blame(error, subject->target->index);
    return array || lost;
}

static void report_errors(const struct run *run, size_t index, const struct change *change)
{
    struct event_sink *sink = run->context.events;
    if (sink)
        sink->add(sink, run->subjects[index].target,
                  (struct event){EVENT_RETRY, .device = change->device, .count = change->count,
                                 .message = change->message});
}

static void record_changes(struct run *run, size_t index, struct changes changes,
                           const struct graph *now)
{
    json_t *target = json_array_get(result_part(&run->result, "targets"), index);
    json_t *saved = NULL;
    for (const struct change *change = changes.at; change < changes.at + changes.count; change++) {
        if (change->kind == CHANGE_ERRORS) {
            report_errors(run, index, change);
            continue;
        }
        if (!saved) {
            saved = json_put(target, "changes", json_array());
            json_put(target, "stack_after", graph_to_json(now));
        }
        json_push(saved, json_pack("{so so sb}", "device", json_text(change->device), "message",
                                   json_text(change->message), "lost", is_loss(change)));
        result_warn_about(&run->result, index, "changed", "during the run, %s", change->message);
    }
}

/* A probe concludes as if the stack had held: its "no damage" or "suspect the medium" misleads. */
static void conclude(struct run *run, const struct subject *subject, const char *array,
                     bool found_fault)
{
    struct result *result = &run->result;
    if (run->subject_count == 1 && (array || !found_fault))
        json_array_clear(result_part(result, "summary"));
    const size_t target = subject->target->index;
    if (array)
        check_fail(result, "stack", target, "the array %s has lost more members than it can spare",
                   array);
    else
        check_fail(result, "stack", target,
                   "lost a member or a path during the run%s, so its figures are partly from "
                   "before that and partly from after",
                   found_fault ? "" : " (strata itself met no error)");
}

/*
 * A fault from before the run is no error of it, but neither is such an array sound. Writes that
 * wait for room in a pool never end, and so are in no figure. Each is told once, since many targets
 * may rest on one volume.
 */
static void tell_standing_faults(struct result *result, size_t target, const struct graph *now)
{
    json_t *summary = result_part(result, "summary");
    EACH_NODE (device, now->devices) {
        const char *array = array_fault(device, &result->arena);
        const struct node_fault other = node_fault(device->whole);
        if (result->judging != JUDGING_NONE) {
            if (array)
                check_suspect(result, "arrays", target, "the %s", array);
        } else if (array) {
            json_push_once(summary, json_textf("The %s.", array));
        } else if (other.found && other.kind == COST_SPACE) {
            json_push_once(summary, json_textf("%s.", other.text));
        }
    }
}

/* The kernel may have named a partition of it, or a volume on it. */
static bool had_events(const struct result *result, const struct target *target,
                       const struct node *disk)
{
    EACH_NODE (node, target_graph(target)->nodes)
        if (node_sole_disk(node) == disk && events_involve(result, target->index, node->name))
            return true;
    return false;
}

/* On several disks, the target's own name does not say which to look at. */
static void name_troubled_disks(struct run *run, const struct subject *subject)
{
    struct result *result = &run->result;
    const struct graph *graph = target_graph(subject->target);
    struct text *names = arena_text(&result->arena);
    size_t disks = 0;
    if (run->context.events)
        run->context.events->settle(run->context.events);
    EACH_NODE (node, graph->nodes) {
        disks += node->kind == NODE_DISK;
        if (node->kind == NODE_DISK && had_events(result, subject->target, node))
            text_add(names, "%s%s", names->length ? ", " : "", node_title(node).text);
    }
    if (disks > 1 && names->length > 0)
        result_conclude(result, "Of the disks under %s, the trouble was with %s.",
                        subject_name(subject), text_string(names));
}

bool stack_check_end(struct run *run, bool ok, struct error *error)
{
    const bool found_fault = !ok || run->result.status != STATUS_OK;
    for (size_t i = 0; i < run->subject_count; i++) {
        const struct subject *subject = &run->subjects[i];
        struct error loss;
        struct graph *now = graph_build(subject->target, GRAPH_SNAPSHOT);
        const struct changes changes = graph_changes(target_graph(subject->target), now);
        record_changes(run, i, changes, now);
        if (judge(subject, changes, now, &loss)) {
            if (!ok)
                result_add_error(&run->result, error);
            *error = loss;
            ok = false;
            conclude(run, subject, failed_array(now), found_fault);
        } else {
            name_troubled_disks(run, subject);
            tell_standing_faults(&run->result, i, now);
        }
        free(changes.at);
        graph_free(now);
    }
    return ok;
}
