/* Where the processor's time goes at the top level, and the verdict if that sets the pace. */
#include <math.h>

#include "core/stats/rules.h"
#include "probes/layers/layers.h"
#include "probes/shared/processor/pace.h"

#define SAMPLED_PART 5 /* a workload is sampled for up to a fifth as long as it was measured */
#define SHOWN_SHARE 0.02

static const struct measurement *top_sum(const struct layers_state *state,
                                         const struct profile *profile)
{
    return &profile->by_level[levels_top(&state->levels)].sum;
}

static uint64_t sampled_ns(const struct layers_state *state)
{
    return min_u64(state->share_ns / SAMPLED_PART, SPLIT_MOST_NS);
}

struct steps {
    struct io_thread *thread;
    step_function *take_step;
    void *context;
};

static bool run_steps(void *context, uint64_t duration_ns, uint64_t *ios, struct error *error)
{
    const struct steps *steps = context;
    const struct clock *clock = steps->thread->context->clock;
    const uint64_t deadline_ns = clock_now(clock) + duration_ns;
    for (struct timed_step step; !thread_stopping(steps->thread) && clock_now(clock) < deadline_ns;
         ++*ios)
        if (!steps->take_step(steps->context, &step, error))
            return false;
    return true;
}

bool split_steps(struct layers_state *state, struct profile *profile, step_function *take_step,
                 void *context, struct error *error)
{
    struct steps steps = {state->levels.thread, take_step, context};
    const struct sampled_work work = {state->levels.subject->target, top_sum(state, profile),
                                      sampled_ns(state), run_steps, &steps};
    return !state->levels.stack || split_work(&work, &profile->split, error);
}

bool split_queue(struct layers_state *state, struct profile *profile, struct error *error)
{
    const struct stack_levels *levels = &state->levels;
    const struct measurement *sum = top_sum(state, profile);
    struct job job;
    return !levels->stack || sum->ios == 0 ||
           !level_job(state, levels_busiest(levels, levels_top(levels)), queued_backend(state),
                      &sum->workload, &job) ||
           split_job(&state->run->context, &job, sum, sampled_ns(state), &profile->split, error);
}

static bool processor_sets_pace(const struct layers_state *state, const struct profile *profile)
{
    const struct measurement *sum = top_sum(state, profile);
    const enum obstacle obstacle = profile->breakdown.obstacle;
    return obstacle == OBSTACLE_PROCESSOR ||
           ((obstacle == OBSTACLE_CLOSE || obstacle == OBSTACLE_UNEXPLAINED) &&
            lacks_processor(sum) &&
            is_cpu_bound(profile->split.ns_per_io * measurement_iops(sum) / 1e9, BUSY_MACHINE));
}

const char *processor_verdict(const struct layers_state *state, const struct profile *profile,
                              struct text *sentence)
{
    if (profile->split.count == 0 || profile->breakdown.verdict != LAYER_NONE ||
        !processor_sets_pace(state, profile))
        return NULL;
    text_add(sentence, "%s: the processor sets the pace. ", profile_title(profile));
    pace_explain(&profile->split,
                 profile->kind == CREATE          ? "file"
                 : workload_writes(profile->kind) ? "write"
                                                  : "read",
                 sentence);
    const enum cpu_layer leader = pace_leader(&profile->split);
    return leader == CPU_DRIVER  ? "controller"
           : leader == CPU_OTHER ? "inconclusive"
                                 : cpu_layer_name(leader);
}

static void draw_split(struct result *result, const struct cpu_split *split)
{
    json_t *stack = view_stack(result,
                               arena_format(&result->arena, "Processor time of each: %s",
                                            show(UNIT_NS, split->ns_per_io).text),
                               UNIT_NS);
    double rest = 0;
    for (const struct cpu_part *part = split->parts; part < split->parts + split->count; part++) {
        if (part->share >= SHOWN_SHARE)
            view_add_part(stack, part->name, part->share * split->ns_per_io);
        else
            rest += part->share;
    }
    if (rest > 0)
        view_add_part(stack, "the rest", rest * split->ns_per_io);
}

void show_processor(struct layers_state *state, const struct profile *profile, json_t *finding)
{
    struct result *result = &state->run->result;
    const struct cpu_split *split = &profile->split;
    const struct measurement *sum = top_sum(state, profile);
    const struct cpu_cost cost = cpu_cost_of(&sum->cpu, sum->ios);
    const json_t *measurements = result_part(result, "measurements");
    size_t top = json_array_size(measurements); /* each level's was just added, from the top down */
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        top -= profile->by_level[level].sum.ios > 0;
    split_save(split, json_array_get(measurements, top));
    split_save(split, finding);
    FIELDS_SAVE(
        finding,
        field_number("processor_ns", NULL, UNIT_NS,
                     split->count                   ? split->ns_per_io
                     : cost.grade == CPU_COST_LEAST ? NAN
                                                    : cost.ns),
        field_number("interrupts_per_io", NULL, UNIT_NUMBER, measurement_interrupts_per_io(sum)));
    if (split->count > 0)
        draw_split(result, split);
    if (split->count > 0 && *split->remark)
        levels_note(&state->levels, "some of the driver's processor time", "%s", split->remark);
    else if (split->refused)
        levels_note(&state->levels, "processor time by layer", "%s", split->remark);
}

struct field cpu_field(struct layers_state *state, struct cpu_cost cost)
{
    if (isfinite(cost.ns) && cost.doubt > state->most_doubted.doubt)
        state->most_doubted = cost;
    return field_json(NULL, "CPU", UNIT_NS, cpu_cost_cell(cost));
}

struct field interrupts_field(const struct layers_state *state, double per_io)
{
    return field_number(NULL, state->levels.subject->target->interrupt_lines.count ? "IRQs" : NULL,
                        UNIT_NUMBER, round(100 * per_io) / 100);
}
