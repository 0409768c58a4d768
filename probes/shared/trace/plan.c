/* Settling what of a trace is played, how fast and at what depth, and whether it fits. */
#include "probes/shared/trace/plan.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "backends/descriptor.h"
#include "core/base/file.h"
#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/result/view.h"
#include "drivers/guard/guard.h"
#include "drivers/target/device.h"
#include "drivers/target/sparse.h"

#define SPEED_LEAST 1e-3
#define SPEED_MOST 1e6
#define TIMED_DEPTH 32 /* room for a burst, or for a slower target to fall behind */
#define TIMED_BUFFERS_BYTES (4 * MIB)
#define SCRATCH_MOST_BYTES GIB /* a larger file is not made unasked */

static bool parse_speed(const char *text, double *speed, struct error *error)
{
    char *rest;
    *speed = strtod(text, &rest);
    if (strcasecmp(text, "max") == 0 ||
        (rest > text && (!*rest || strcasecmp(rest, "x") == 0) &&
         (*speed == 0 || (*speed >= SPEED_LEAST && *speed <= SPEED_MOST))))
        return true;
    return fail_usage(error,
                      "--speed takes a factor from 0.001 to 1000000, or max for flat out, "
                      "not '%.100s'",
                      text);
}

static bool choose_ops(const struct settings *settings, struct playing *playing,
                       struct error *error)
{
    uint64_t load;
    if (!settings_single(&settings->ops, "--op", LOAD_MIXED, &load, error))
        return false;
    if (load != LOAD_READ && load != LOAD_WRITE && load != LOAD_MIXED)
        return fail_usage(error, "a replay takes --op read or --op write, to leave the rest out");
    bool writes = false;
    for (enum operation op = 0; op < OPERATION_COUNT; op++) {
        playing->plays[op] = playing->trace->ops[op].count > 0 &&
                             (load == LOAD_MIXED || (load == LOAD_READ) == (op == OP_READ));
        writes = writes || (playing->plays[op] && operation_modifies(op));
    }
    playing->plays[OP_FLUSH] = playing->plays[OP_FLUSH] && writes;
    return playing_totals(playing).count > 0 || interrupt_signal() ||
           fail_usage(error, "--op %s leaves nothing of %s", load_name((enum load)load),
                      playing->trace->path);
}

static enum load load_of(const struct playing *playing)
{
    const bool *plays = playing->plays;
    if (!plays[OP_WRITE] && !plays[OP_DISCARD] && !plays[OP_ZERO])
        return LOAD_READ;
    return plays[OP_READ] ? LOAD_MIXED : LOAD_WRITE;
}

/* Flat out, the depth sets the load, so it is the trace's own. On a schedule it is only a limit. */
static uint64_t usual_depth(const struct playing *playing)
{
    const uint64_t recorded = (uint64_t)fmin(fmax(1, round(playing->trace->depth)), DEPTH_LIMIT);
    const uint64_t room = TIMED_BUFFERS_BYTES / max_u64(1, playing_totals(playing).longest_bytes);
    if (playing->speed == 0)
        return recorded;
    return min_u64(DEPTH_LIMIT, max_u64(2 * recorded, min_u64(TIMED_DEPTH, room)));
}

static bool check_fit(const struct replay *replay, const struct job *job, struct error *error)
{
    const struct trace_totals totals = playing_totals(&replay->playing);
    const struct target *target = job->route.target;
    const uint64_t sector_bytes = playing_sector_bytes(&replay->playing, &job->route);
    const uint64_t grain_bytes = totals.alignment_bits & -totals.alignment_bits;
    if (replay->scale)
        return true;
    if (totals.end_bytes > job->length)
        return fail(error, STATUS_INVALID, "range",
                    "%s does not fit %s: it reaches byte %" PRIu64 " (%s), and there are %s. "
                    "--scale shrinks its offsets to fit%s",
                    replay->trace.path, target->path, totals.end_bytes,
                    show_bytes(totals.end_bytes).text, show_bytes(job->length).text,
                    target->kind == TARGET_DIRECTORY ? ", and --size makes a larger file" : "");
    return grain_bytes % sector_bytes == 0 ||
           fail(error, STATUS_INVALID, "alignment",
                "%s has requests that are not whole %" PRIu64 "-byte sectors of %s. --scale rounds "
                "them, and --backend readwrite takes them as they are, through the page cache",
                replay->trace.path, sector_bytes, target->path);
}

/* A filesystem tells only when it is asked, which is done just past the end of the file. */
static bool file_can(const struct route *route, enum operation op)
{
    const struct request request = {.op = op, .offset = route->target->size_bytes, .length = 1};
    const int descriptor = route->consent ? consent_descriptors(route->consent)->cached : -1;
    return descriptor < 0 || descriptor_modify(descriptor, route, &request) != -EOPNOTSUPP;
}

static bool route_can(const struct route *route, enum operation op)
{
    const struct backend_traits *traits = &route->traits;
    if (traits->no_io)
        return true;
    if (traits->uncounted) /* passthrough, with no kernel to stand in */
        return op == OP_DISCARD ? traits->can_discard : traits->can_zero;
    if (!descriptor_can_modify || route->target->kind == TARGET_MEMORY)
        return false;
    return route->target->kind == TARGET_DISK ? op == OP_ZERO || target_discards(route->target)
                                              : file_can(route, op);
}

/* For all targets, so that each gets the same requests. */
static bool leave_out_lacking(struct run *run, struct playing *playing, const struct job *job,
                              struct error *error)
{
    for (enum operation op = OP_DISCARD; op <= OP_ZERO; op++) {
        if (!playing->plays[op] || route_can(&job->route, op))
            continue;
        const char *name = op == OP_DISCARD ? "discards" : "write-zeroes";
        playing->plays[op] = false;
        if (playing_totals(playing).count == 0)
            return fail(error, STATUS_UNAVAILABLE, "unsupported",
                        "%s takes no %s, and %s has nothing else to play: name another target",
                        job->route.target->path, name, playing->trace->path);
        result_warn_about(&run->result, job->target_index, "skipped",
                          "it takes no %s, so those of the trace (%s) are left out", name,
                          show_count(playing->trace->ops[op].count).text);
    }
    return true;
}

bool replay_settle(struct run *run, struct replay *replay, struct error *error)
{
    struct job job;
    for (size_t i = 0; i < run->subject_count; i++)
        if (!run_workload_job(run, i, replay->backend, &replay->workload, &job, error) ||
            !leave_out_lacking(run, &replay->playing, &job, error))
            return false;
    return true;
}

static void note_readings(struct result *result, const struct trace *trace)
{
    if (trace->appended > 0)
        view_note(result, "%s holds %s traces, which are played one after another.", trace->path,
                  show_count(trace->appended + 1).text);
    if (trace->zeroes > 0)
        view_note(
            result,
            "blkparse prints write-zeroes as writes: those of over %s (%s) are taken for them.",
            show_bytes(ZEROES_OVER_BYTES).text, show_count(trace->zeroes).text);
}

static bool add_target(struct run *run, struct replay *replay, const char *path,
                       struct error *error)
{
    struct workload *workload = &replay->workload;
    struct subject *subject = run_open(run, path, error);
    struct stat trace;
    struct job job;
    if (!subject)
        return false;
    if (stat(replay->trace.path, &trace) == 0 &&
        file_same(&trace, &subject->target->device->identity))
        return fail_usage(error, "%s is the trace itself: name another target", path);
    subject->reads = replay->playing.plays[OP_READ];
    subject->writes = load_writes(workload->load);
    if (subject->writes && !run->settings.destroy && subject->target->kind != TARGET_DIRECTORY &&
        subject->target->kind != TARGET_MEMORY)
        return fail(error, STATUS_REFUSED, "consent",
                    "%s holds writes, which would destroy what is on %s. Nothing was written. "
                    "--op read leaves them out, and --destroy allows them",
                    replay->trace.path, path);
    if (!run_workload_job(run, run->subject_count - 1, replay->backend, workload, &job, error) ||
        !leave_out_lacking(run, &replay->playing, &job, error) || !check_fit(replay, &job, error))
        return false;
    const uint64_t sector_bytes = playing_sector_bytes(&replay->playing, &job.route);
    workload->record_bytes =
        (uint32_t)(divide_up(workload->record_bytes, sector_bytes) * sector_bytes);
    job.workload = *workload;
    return jobs_check(&run->context, &job, 1, error);
}

static bool make_workload(const struct run *run, struct replay *replay, struct error *error)
{
    const struct settings *settings = &run->settings;
    const struct playing *playing = &replay->playing;
    uint64_t depth;
    if (!settings_single(&settings->backends, "--backend", BACKEND_AUTO, &replay->backend, error) ||
        !settings_single(&settings->depths, "--depth", usual_depth(playing), &depth, error))
        return false;
    text_format(replay->variant, sizeof replay->variant,
                playing->speed > 0 ? "--speed %g" : "--speed max", playing->speed);
    replay->workload = (struct workload){
        .name = "replay",
        .variant = replay->variant,
        .details =
            json_pack("{so so sb}", "trace", json_textf("%016" PRIx64, playing->trace->digest),
                      "speed", playing->speed > 0 ? json_decimal(playing->speed) : json_text("max"),
                      "scale", playing->scale),
        .load = load_of(playing),
        .random = true,
        .record_bytes = (uint32_t)max_u64(1, playing_totals(playing).longest_bytes),
        .depth = (uint32_t)depth,
        .threads = 1,
        .sync = SYNC_NONE,
        .stop.time_ns = number_or(settings->time, 0),
        .seed = run->seed,
    };
    return true;
}

bool replay_plan(struct run *run, struct replay *replay, const char *trace_path,
                 char *const *targets, size_t target_count, double usual_speed, struct error *error)
{
    struct playing *playing = &replay->playing;
    const struct trace *trace = &replay->trace;
    *playing = (struct playing){trace, usual_speed, .scale = replay->scale};
    if ((replay->speed && !parse_speed(replay->speed, &playing->speed, error)) ||
        !trace_survey(&replay->trace, trace_path, error) ||
        !choose_ops(&run->settings, playing, error))
        return false;
    if (trace->last_ns <= trace->first_ns) /* it tells no times */
        playing->speed = 0;
    const uint64_t end_bytes =
        number_or(run->settings.offset, 0) + playing_totals(playing).end_bytes;
    if (!run->settings.size.given && !run->settings.length.given && end_bytes <= SCRATCH_MOST_BYTES)
        run->settings.size = (struct number){true, max_u64(1, divide_up(end_bytes, MIB)) * MIB};
    if (!make_workload(run, replay, error))
        return false;
    for (size_t i = 0; i < target_count; i++)
        if (!add_target(run, replay, targets[i], error))
            return false;
    note_readings(&run->result, trace);
    run_declare(run, "%s holds %s requests to play, of %s in all.", trace_path,
                show_count(playing_totals(playing).count).text,
                show_bytes(playing_totals(playing).bytes).text);
    return true;
}

void replay_free(struct replay *replay)
{
    json_decref(replay->workload.details);
    trace_free(&replay->trace);
}
