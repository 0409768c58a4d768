/* What tune measures: a standard set, what the options describe, or a trace. */
#include "backends/route.h"
#include "core/result/workload_id.h"
#include "probes/shared/own_workload.h"
#include "probes/shared/scratch_size.h"
#include "probes/tune/tune.h"

static const struct standard_workload standard_loads[] = {
    {"single", true, RANDOM_RECORD_BYTES, 1},
    {"queued", true, RANDOM_RECORD_BYTES, 32},
    {"sequential", false, MIB, 1},
    {"buffered", false, 64 * KIB, 1, .buffered = true},
    {"queued", true, RANDOM_RECORD_BYTES, 32, LOAD_WRITE},
    {"sequential", false, MIB, 4, LOAD_WRITE},
};

static bool add_load(struct run *run, struct tune *tune, struct cell cell, struct error *error)
{
    if (tune->load_count == LOADS_LIMIT)
        return fail_limit(error, "the lists make more workloads than the limit of %d: shorten them",
                          LOADS_LIMIT);
    struct tune_load *load = &tune->loads[tune->load_count++];
    *load = (struct tune_load){cell.workload.name, cell.workload.name, cell};
    if (!cell_jobs(run, &cell, &load->job, error))
        return false;
    load->buffered = load->job.route.traits.cached;
    return true;
}

static bool plan_standard(struct run *run, struct tune *tune, struct matrix *matrix,
                          struct error *error)
{
    const struct target *target = run->subjects[0].target;
    tune->lacks_writes = !run->settings.destroy && target->kind != TARGET_DIRECTORY;
    for (size_t i = 0; i < COUNT_OF(standard_loads); i++) {
        const struct standard_workload *standard = &standard_loads[i];
        if ((load_writes(standard->load) && tune->lacks_writes) ||
            (standard->buffered && (target->passthrough_only || run->settings.poll.value)))
            continue;
        if (!standard_workload_plan(run, standard, matrix, error) ||
            !add_load(run, tune, matrix->cells[matrix->count - 1], error))
            return false;
        struct tune_load *load = &tune->loads[tune->load_count - 1];
        load->name = load->label =
            arena_format(&run->arena, "%s %ss", standard->name, load_name(standard->load));
    }
    return true;
}

static void name_own_load(struct run *run, struct tune_load *load, bool with_backend)
{
    static const char *const requests[] = {
        [LOAD_READ] = "reads",       [LOAD_WRITE] = "writes",
        [LOAD_REWRITE] = "rewrites", [LOAD_MIXED] = "reads and writes",
        [LOAD_DISCARD] = "discards", [LOAD_ZERO] = "zeroings"};
    const struct workload *workload = &load->cell.workload;
    struct workload_id id = {.name = workload->name,
                             .backend = with_backend ? load->job.route.backend->name : NULL,
                             .op = load_name(workload->load),
                             .record_bytes = workload->mix ? 0 : workload->record_bytes,
                             .depth = workload->depth,
                             .threads = workload->threads};
    struct text *name = arena_text(&run->arena), *label = arena_text(&run->arena);
    workload_describe(&id, TRAITS_KEY, WORDING_BRIEF, label);
    id.name = workload->random ? "random" : "sequential";
    id.op = requests[workload->load];
    workload_describe(&id, TRAITS_KEY, WORDING_PROSE, name);
    load->name = text_string(name);
    load->label = text_string(label);
}

static bool plan_own(struct run *run, struct tune *tune, struct matrix *matrix, struct error *error)
{
    if (!own_workload_plan(run, tune->pattern, matrix, error))
        return false;
    for (size_t i = 0; i < matrix->count; i++) {
        if (!add_load(run, tune, matrix->cells[i], error))
            return false;
        name_own_load(run, &tune->loads[i], matrix_varies_backend(matrix));
    }
    return true;
}

static bool plan_replay(struct run *run, struct tune *tune, struct error *error)
{
    const struct settings *settings = &run->settings;
    struct replay *replay = &tune->replay;
    if (tune->pattern.given || settings->records.count || settings->record_mix.count ||
        settings->threads.count || settings->rate.given || settings->bandwidth.given)
        return fail_usage(error, "--replay plays the trace's own requests, flat out: leave out "
                                 "--pattern, --record, --threads and any rate");
    if (!replay_plan(run, replay, tune->trace_path, run->operands, 1, 0, error) ||
        !add_load(run, tune, (struct cell){replay->backend, replay->workload}, error))
        return false;
    replay->playing.repeats = true;
    tune->loads[0].name = "the trace's requests";
    return true;
}

bool tune_plan_loads(struct run *run, struct tune *tune, struct error *error)
{
    if (tune->trace_path)
        return plan_replay(run, tune, error);
    if (tune->replay.scale)
        return fail_usage(error, "--scale needs --replay");
    choose_scratch_size(run, SCRATCH_DEFAULT_BYTES);
    struct matrix matrix = {0};
    const bool own = own_workload_is_given(&run->settings, tune->pattern) || run->settings.buffered;
    const bool ok =
        run_open_operands(run, error) &&
        (own ? plan_own(run, tune, &matrix, error) : plan_standard(run, tune, &matrix, error));
    matrix_free(&matrix);
    return ok;
}

/* Direct writes are never throttled as write-back, but discards are. */
uint32_t tune_load_traits(const struct tune *tune)
{
    uint32_t traits = 0;
    for (const struct tune_load *load = tune->loads; load < tune->loads + tune->load_count;
         load++) {
        const enum load kind = load->cell.workload.load;
        if (load->buffered && load_operation(kind) == OP_READ)
            traits |= READS_BUFFERED;
        if ((load->buffered && load_writes(kind)) || kind == LOAD_DISCARD)
            traits |= WRITES_BACK;
    }
    return traits;
}
