/* Runs one probe as a step, on targets that the run lends it, and keeps what that finds. */
#include "probes/accept/step.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/blocking.h"
#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/result/verdict.h"
#include "drivers/target/device.h"
#include "probes/run/named_options.h"
#include "probes/shared/checkpoint/checkpoint.h"

struct stepper {
    struct run own, *whole;
    const struct step *step;
    const struct probe *probe;
};

/* Under --time the progress is of the whole run, and otherwise of the step. */
static void observe(void *context, const struct progress *progress)
{
    const struct stepper *stepper = context;
    const bool timed = stepper->whole->planned_ns > 0;
    struct progress shown = *progress;
    char activity[128];
    if (progress->activity && !text_starts_with(progress->activity, stepper->step->name)) {
        text_format(activity, sizeof activity, "%s: %s", stepper->step->name, progress->activity);
        shown.activity = activity;
    }
    shown.fraction = timed ? NAN : progress->fraction;
    if (shown.activity || !timed)
        report_progress(&stepper->whole->context, &shown);
}

static void free_graph(void *graph)
{
    graph_free(graph);
}

/* Or each step would report again what changed during an earlier one. */
static void look_again(struct run *step_run, struct target *target)
{
    arena_defer(&step_run->arena, free_graph, target->device->graph);
    blocking_begin("looking up %s", target->path);
    target_add_graph(target);
    blocking_end();
}

static bool set_up(struct stepper *stepper, const struct step_call *call, struct error *error)
{
    struct run *own = &stepper->own, *whole = stepper->whole;
    own->parent = whole;
    own->checkpoint = whole->checkpoint;
    own->earlier_ns = whole->earlier_ns;
    own->seed = call->seed;
    own->context = whole->context;
    own->context.observe = observe;
    own->context.observer = stepper;
    own->settings.seed = (struct number){true, call->seed};
    own->settings.backends = whole->settings.backends;
    own->settings.offset = whole->settings.offset;
    own->settings.length = whole->settings.length;
    own->settings.timeout = whole->settings.timeout;
    own->settings.destroy = stepper->step->destroys;
    own->state = arena_allocate(&own->arena, 1, stepper->probe->state_bytes);
    own->operands = arena_allocate(&own->arena, call->count, sizeof *own->operands);
    result_init(&own->result, stepper->probe->name, 0, NULL);
    for (; own->operand_count < call->count; own->operand_count++) {
        struct target *target = whole->subjects[call->targets[own->operand_count]].target;
        look_again(own, target);
        own->operands[own->operand_count] = target->path;
    }
    for (size_t i = 0; i < call->option_count; i++)
        if (!run_set_option(stepper->probe, own, call->options[i].name, call->options[i].value,
                            error))
            return false;
    return true;
}

static json_t *with_added(const json_t *list, json_t *value)
{
    json_t *longer = json_is_array(list) ? json_copy((json_t *)list) : json_array();
    json_push(longer, value);
    return longer;
}

void step_mark_done(const struct run *run, const struct step *step, size_t target)
{
    checkpoint_put(run, target, "done",
                   with_added(checkpoint_get(run, target, "done"), json_text(step->name)));
}

/* A step that was interrupted is run again, and so leaves only a failure behind. */
static void keep_part(struct run *run, const struct step *step, const struct step_call *call,
                      json_t *part, size_t target)
{
    const bool news = !call->repeated || part_is_worse(&run->result, part, target);
    if (!news) {
        json_object_del(part, "measurements");
        json_object_del(part, "views");
        json_object_del(part, "warnings");
    }
    part_add(&run->result, part, target);
    struct text why = {0};
    const bool failed = verdict_of(&run->result, target, &why) == VERDICT_FAIL;
    if (failed) {
        checkpoint_put(run, target, "fault", json_text(text_string(&why)));
        checkpoint_put(run, target, "rejected", json_true());
    }
    text_free(&why);
    if (interrupt_signal() && !failed)
        return;
    json_t *parts = with_added(checkpoint_get(run, target, "parts"), json_incref(part));
    /* Of the rounds that are no news, the latest has the totals. */
    const size_t before = json_array_size(parts) - 2;
    if (!news && json_text_is(json_array_get(parts, before), "step", step->name) &&
        !json_object_get(json_array_get(parts, before), "views"))
        json_array_remove(parts, before);
    checkpoint_put(run, target, "parts", parts);
    checkpoint_put(run, target, "exercise", NULL);
    checkpoint_put(run, target, "tape", NULL);
    if (!step->in_rounds)
        step_mark_done(run, step, target);
}

/* Only `verify` must be possible: a small or a zoned disk is no worse for what it cannot be put to.
 */
static void pass_over(struct run *run, const struct step *step, size_t target,
                      const struct error *error)
{
    static const char *const not_for_it[] = {"usage", "zoned", "backend", NULL};
    const bool required =
        strcmp(step->name, "verify") == 0 || !text_is_among(error->code, not_for_it);
    json_t *part = json_pack("{ss s[{ss ss so sb}]}", "step", step->name, "checks", "name",
                             step->name, "outcome", "not-run", "reason",
                             json_textf("%.*s", error_cause_length(error), error->message),
                             "required", required);
    keep_part(run, step, &(struct step_call){0}, part, target);
    if (step->in_rounds)
        step_mark_done(run, step, target);
    json_decref(part);
}

static void execute(struct stepper *stepper, const struct step_call *call, json_t **parts)
{
    struct run *own = &stepper->own;
    struct error error = {0};
    if (!probe_execute(stepper->probe, own, &error))
        result_add_error(&own->result, &error);
    if (stepper->step->judge && !interrupt_signal())
        stepper->step->judge(own);
    events_take(&stepper->whole->result, own);
    for (size_t i = 0; i < call->count; i++)
        parts[i] = part_take(stepper->step, own, i);
}

bool step_run(struct run *run, const struct step *step, const struct step_call *call,
              struct error *error)
{
    struct stepper *stepper = must_allocate(1, sizeof *stepper);
    json_t *parts[TARGETS_LIMIT] = {0};
    stepper->whole = run;
    stepper->step = step;
    stepper->probe = step->own ? step->own : probe_named(step->probe);
    *error = (struct error){0};
    const bool prepared =
        set_up(stepper, call, error) && probe_prepare(stepper->probe, &stepper->own, error);
    if (prepared)
        execute(stepper, call, parts);
    if (stepper->probe->release)
        stepper->probe->release(&stepper->own);
    for (size_t i = 0; i < call->count; i++) /* after a hang, its arena gives nothing back */
        run->subjects[call->targets[i]].target->index = call->targets[i];
    struct arena arena = {0};
    arena_keep(&arena, stepper);
    run_close(&stepper->own);
    arena_free(&arena);

    const bool fatal =
        !prepared && (error->status == STATUS_REFUSED || strcmp(error->code, "result") == 0);
    for (size_t i = 0; i < call->count && !fatal; i++) {
        if (prepared)
            keep_part(run, step, call, parts[i], call->targets[i]);
        else if (!error->targeted || error->target == i)
            pass_over(run, step, call->targets[i], error);
        json_decref(parts[i]);
    }
    error->targeted = false;
    return !fatal;
}
