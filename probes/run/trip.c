/* The trip that every probe takes: plan, guard, scratch files, run. */
#include "probes/probe.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "backends/route.h"
#include "core/base/blocking.h"
#include "core/base/interrupt.h"
#include "core/engine/measure.h"
#include "core/engine/meter.h"
#include "core/engine/zone_table.h"
#include "core/result/verdict.h"
#include "core/result/view.h"
#include "drivers/guard/guard.h"
#include "drivers/os/os.h"
#include "probes/run/collector.h"
#include "probes/run/repeat.h"
#include "probes/run/samples.h"
#include "probes/run/stack_check.h"
#include "probes/run/start_time.h"
#include "probes/shared/checkpoint/checkpoint.h"
#include "probes/shared/health/changes.h"
#include "probes/shared/health/first_reading.h"

#define FILL_SALT UINT64_MAX
#define REST_LEAST_NS (30 * NS_PER_MS)
#define REST_MOST_NS (250 * NS_PER_MS)
#define REST_LEAST_REQUESTS 100 /* fewer cost less than the tick in which the kernel counts */

static bool has_scratch(const struct subject *subject)
{
    return subject->target->kind == TARGET_DIRECTORY && subject->target->read_only.cached >= 0;
}

static bool check_distinct(const struct run *run, size_t index, struct error *error)
{
    const struct target *target = run->subjects[index].target;
    for (size_t i = 0; i < index && target->kind != TARGET_DIRECTORY; i++)
        if (target_same(run->subjects[i].target, target))
            return fail(error, STATUS_REFUSED, "in-use",
                        "%s and %s are one target, named twice. Nothing was written",
                        run->subjects[i].target->path, target->path);
    return true;
}

/* A probe that writes where it likes would only collect I/O errors. */
static bool check_zones(const struct subject *subject, struct error *error)
{
    const struct route route = {.target = subject->target};
    if (!route.target->zoning.host_managed || subject->keeps_to_zones)
        return true;
    struct zone_table *table =
        zone_table_open(&route, subject->offset, subject->length, subject->offset, error);
    const bool ok =
        table && (!zone_table_has_pointers(table) ||
                  fail(error, STATUS_UNAVAILABLE, "zoned",
                       "%s is a zoned disk, which takes writes only in sequence, at each zone's "
                       "write pointer, and this command writes elsewhere. Nothing was written; "
                       "seq, sweep and verify work on it",
                       route.target->path));
    zone_table_close(table);
    return ok;
}

static bool blamed(struct error *error, size_t target)
{
    error_blame(error, target);
    return false;
}

/* All targets pass before any is written. */
static bool pass_guard(struct run *run, struct error *error)
{
    const struct settings *settings = &run->settings;
    for (size_t i = 0; i < run->subject_count; i++) {
        struct subject *subject = &run->subjects[i];
        const bool scratch = has_scratch(subject);
        if (!scratch && (!subject->writes || subject->target->kind == TARGET_DIRECTORY))
            continue;
        const struct permission permission = {settings->destroy,
                                              settings->force,
                                              settings->dry_run,
                                              scratch ? 0 : subject->offset,
                                              scratch ? subject->target->size_bytes
                                                      : subject->length,
                                              subject->old_signature};
        if (!check_distinct(run, i, error) || !check_zones(subject, error))
            return blamed(error, i);
        if (run->parent) { /* which has passed the guard, and holds the claim */
            subject->consent = run->parent->subjects[subject->slot].consent;
            continue;
        }
        blocking_begin("looking for users and signatures on %s", subject->target->path);
        subject->consent = guard_grant(subject->target, &permission, error);
        blocking_end();
        if (!subject->consent)
            return blamed(error, i);
    }
    return true;
}

bool probe_prepare(const struct probe *probe, struct run *run, struct error *error)
{
    const struct settings *settings = &run->settings;
    run->result.judging = probe->judging;
    if (settings->title)
        json_put(run->result.document, "title", json_text(settings->title));
    const bool ok =
        start_time_check(run, error) && runs_prepare(probe, run, error) &&
        resume_find_targets(run, error) && probe->plan(run, error) &&
        (run->subject_count == 0 || labels_check(&settings->labels, run->subject_count, error)) &&
        checkpoint_prepare(probe, run, error) && pass_guard(run, error);
    if (ok)
        checkpoint_recall(run);
    return ok;
}

static void describe_access(struct result *result, const struct subject *subject)
{
    const struct target *target = subject->target;
    if (has_scratch(subject))
        view_note(result, "In %s it would write a scratch file of %s, use that, and remove it.",
                  target->path, show_bytes(target->size_bytes).text);
    else if ((subject->reads || subject->writes) && target->kind != TARGET_DIRECTORY)
        view_note(result, "It would %s %s within %s (bytes %" PRIu64 " to %" PRIu64 ")%s.",
                  !subject->writes ? "read"
                  : subject->reads ? "read and OVERWRITE"
                                   : "OVERWRITE",
                  target->path, show_bytes(subject->length).text, subject->offset,
                  subject->offset + subject->length - 1,
                  subject->writes ? "" : ", and write nothing to it");
}

static void report_plan(struct run *run)
{
    struct result *result = &run->result;
    json_t *plan = result_find(result, "plan", json_object());
    json_t *accesses = json_put(plan, "targets", json_array());
    json_put(plan, "duration_ns", run->planned_ns ? json_count(run->planned_ns) : json_null());
    for (const struct subject *subject = run->subjects;
         subject < run->subjects + run->subject_count; subject++) {
        json_push(accesses,
                  json_pack("{so so sb sb sb}", "offset", json_count(subject->offset), "length",
                            json_count(subject->length), "reads", subject->reads, "writes",
                            subject->writes, "scratch", has_scratch(subject)));
        describe_access(result, subject);
    }
    EACH_JSON (sentence, run->declared)
        view_note(result, "%s", json_as_text(sentence));
    if (run->planned_ns)
        view_note(result, "It would take up to about %s.", show_ns(run->planned_ns).text);
    else
        view_note(result, "How long it takes depends on the target's speed.");
    result_conclude(result, "This was a dry run: nothing was measured or written.");
}

/* Through the cache, since that takes any size; and evicted, so that it starts cold. */
static bool fill_scratch(struct run *run, size_t index, struct error *error)
{
    const struct subject *subject = &run->subjects[index];
    const struct target *target = subject->target;
    const struct workload fill = {.name = "scratch file:",
                                  .load = LOAD_WRITE,
                                  .record_bytes = MIB,
                                  .depth = 1,
                                  .threads = 1,
                                  .seed = run->seed,
                                  .salt = FILL_SALT,
                                  .stop.bytes = target->size_bytes};
    struct job job = {.route = {.target = target, .consent = subject->consent},
                      .target_index = index,
                      .length = target->size_bytes};
    job.workload = fill;
    struct run_context unlogged = run->context;
    unlogged.log = NULL;
    struct measurement *ignored = must_allocate(1, sizeof *ignored);
    const bool ok = route_through(&job.route, &readwrite_backend, error) &&
                    measure(&unlogged, &job, 1, ignored, error);
    free(ignored);
    if (ok && !interrupt_signal())
        os_evict(consent_descriptors(subject->consent)->cached);
    return ok;
}

static void note_hidden_stack(struct result *result, const struct target *target)
{
    if (target->read_only.cached >= 0 && strcmp(target->device->filesystem, "overlay") == 0)
        view_note(result,
                  "%s is on overlayfs, and the filesystem that takes its writes is hidden from "
                  "here, as in a container. No device counters can confirm these figures.",
                  target->path);
}

/* Under a filesystem some is usual, and the warning is enough. */
static void tell_other_traffic(struct run *run)
{
    struct text *names = arena_text(&run->result.arena);
    for (size_t i = 0; i < run->subject_count && run->result.judging == JUDGING_NONE; i++)
        if (run->subjects[i].target->kind == TARGET_DISK &&
            result_has_warning(&run->result, (struct notice){"busy", i}))
            text_add(names, "%s%s", names->length ? ", " : "", subject_name(&run->subjects[i]));
    if (names->length > 0)
        result_conclude(&run->result,
                        "Other traffic shared %s meanwhile, so alone it may do better.",
                        text_string(names));
}

/* For the commands that give the machine's time for each request. */
static void see_machine_at_rest(const struct probe *probe, struct run *run)
{
    if (probe->shared & TAKES_BACKEND && probe->judging == JUDGING_NONE && !interrupt_signal() &&
        number_or(run->settings.count, UINT64_MAX) >= REST_LEAST_REQUESTS)
        run->context.rest = meter_rest(
            &run->context, max_u64(REST_LEAST_NS, min_u64(REST_MOST_NS, run->planned_ns / 20)));
}

static bool does_io(const struct probe *probe)
{
    return probe->shared & TAKES_RUN && !probe->in_steps;
}

static bool execute(const struct probe *probe, struct run *run, struct error *error)
{
    for (size_t i = 0; i < run->subject_count && !interrupt_signal(); i++) {
        const struct subject *subject = &run->subjects[i];
        if (has_scratch(subject) && !subject->skip_fill && !fill_scratch(run, i, error))
            return stack_check_end(run, false, error);
        note_hidden_stack(&run->result, subject->target);
        if (!spin_up(run, i, error) || !warn_if_sparse(run, i, error))
            return false;
    }
    struct disk_set health = run->settings.health ? health_now(run) : (struct disk_set){0};
    see_machine_at_rest(probe, run);
    start_time_wait(run);
    checkpoint_begin(run);
    if (run->settings.health)
        health_keep_first(run, &health);
    report_progress(&run->context, &(struct progress){0});
    bool ok = interrupt_signal() || probe->run(run, error);
    if (!ok && !error->targeted && !error->faultless && run->subject_count == 1)
        error_blame(error, 0);
    if (does_io(probe))
        ok = stack_check_end(run, ok, error);
    if (run->fallback)
        result_warn(&run->result, "fallback", "%s", run->fallback);
    if (run->settings.health)
        health_after(run, &health, ok ? NULL : error);
    if (run->conclusion.add)
        run->conclusion.add(run->conclusion.context);
    run->conclusion.add = NULL;
    tell_other_traffic(run);
    return ok;
}

bool probe_execute(const struct probe *probe, struct run *run, struct error *error)
{
    if (run->settings.dry_run) {
        run->result.judging = JUDGING_NONE;
        json_array_clear(result_part(&run->result, "checks"));
        report_plan(run);
        return true;
    }
    for (size_t i = 0; i < run->subject_count; i++)
        for (size_t j = 0; j < COUNT_OF(probe->checks) && probe->checks[j]; j++)
            check_declare(&run->result, probe->checks[j], i);
    if (does_io(probe))
        collector_start(run);
    const bool ok = execute(probe, run, error);
    if (does_io(probe))
        collector_stop(run);
    checkpoint_end(run);
    return ok;
}
