#include "probes/sustain/precondition.h"

#include "core/base/interrupt.h"
#include "core/engine/measure.h"
#include "core/result/field.h"
#include "probes/shared/transfer/transfer.h"

#define FILLS 2
#define FILL_RECORD_BYTES (128 * KIB)
#define FILL_DEPTH 16
#define DISCARD_BYTES (256 * MIB) /* a slow drive must finish one within --timeout */
#define FILL_SALT (UINT64_MAX - 1)

static bool make_job(struct run *run, uint64_t backend, enum load load, struct job *job,
                     struct error *error)
{
    const bool fills = load == LOAD_WRITE;
    const struct workload workload = {
        .name = "precondition:",
        .load = load,
        .record_bytes = (uint32_t)in_whole_sectors(run, fills ? FILL_RECORD_BYTES : DISCARD_BYTES),
        .depth = fills ? FILL_DEPTH : 1,
        .threads = 1,
        .seed = run->seed,
        .salt = FILL_SALT};
    if (!run_workload_job(run, 0, backend, &workload, job, error))
        return false;
    job->workload.stop.bytes = (fills ? FILLS : 1) * job->length;
    return true;
}

bool precondition_plan(struct run *run, uint64_t backend, struct error *error)
{
    struct job fill;
    if (!make_job(run, backend, LOAD_WRITE, &fill, error) ||
        !jobs_check(&run->context, &fill, 1, error))
        return false;
    run->subjects[0].skip_fill = true;
    run_declare(run,
                "First it would DISCARD the range and write it twice over: %s, which takes %s at "
                "500 MiB/s.",
                show_bytes(fill.workload.stop.bytes).text,
                show(UNIT_NS, 1e9 * (double)fill.workload.stop.bytes / (500.0 * MIB)).text);
    return true;
}

/* Many targets take no discards, RAID cards among them; the fill still does its part. */
static bool discard(struct run *run, const struct run_context *context, uint64_t backend,
                    struct measurement *done, struct error *error)
{
    struct job job;
    if (make_job(run, backend, LOAD_DISCARD, &job, error) && measure(context, &job, 1, done, error))
        return true;
    if (error->status != STATUS_UNAVAILABLE)
        return false;
    result_warn_about(&run->result, 0, "skipped", "it takes no discards, so it was only filled");
    return true;
}

/* It is no measurement of the result, lest --fail-if and compare judge the fill. */
bool precondition_run(struct run *run, uint64_t backend, struct error *error)
{
    struct run_context unlogged = run->context;
    unlogged.log = NULL;
    struct measurement *done = arena_allocate(&run->arena, 2, sizeof *done);
    struct job fill;
    const bool ok = discard(run, &unlogged, backend, &done[0], error) &&
                    (interrupt_signal() || (make_job(run, backend, LOAD_WRITE, &fill, error) &&
                                            measure(&unlogged, &fill, 1, &done[1], error)));
    FIELDS_SHOW(&run->result, result_find(&run->result, "precondition", json_object()),
                "Preconditioning",
                field_count("discarded_bytes", "discarded", UNIT_BYTES, done[0].bytes),
                field_count("written_bytes", "written", UNIT_BYTES, done[1].bytes),
                field_count("elapsed_ns", "in", UNIT_NS, done[0].elapsed_ns + done[1].elapsed_ns));
    return ok;
}
