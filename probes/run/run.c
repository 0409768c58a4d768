/* Opens a run's targets, checks their ranges, and makes jobs of them. */
#include "probes/run/run.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "backends/route.h"
#include "core/base/blocking.h"
#include "core/base/memory.h"
#include "drivers/events/recovery.h"
#include "drivers/graph/identity.h"
#include "drivers/guard/guard.h"
#include "drivers/os/os.h"
#include "probes/run/collector.h"
#include "probes/run/workload_options.h"

_Static_assert(TARGETS_LIMIT <= TEXT_LIST_MAX, "each target may have a label");

static json_t *subject_to_json(const struct subject *subject)
{
    json_t *object = target_to_json(subject->target);
    struct arena arena = {0};
    const char *identity = target_identity(subject->target, &arena);
    json_put(object, "identity", json_text(*identity ? identity : NULL));
    json_put(object, "label", json_text(subject->label));
    arena_free(&arena);
    return object;
}

static void release_subject(void *object)
{
    struct subject *subject = object;
    guard_release(subject->consent);
    target_free(subject->target);
}

/* One lost command is a stall. It is a hang only if the kernel, too, cannot get it through. */
static void outlast_recovery(struct run *run, const struct target *target)
{
    if (run->settings.timeout.given)
        return;
    run->context.timeout_ns = max_u64(run->context.timeout_ns, recovery_ns(target_graph(target)));
    blocking_allow(run->context.timeout_ns);
}

static void give_back(void *object)
{
    const struct subject *subject = object;
    subject->target->index = subject->slot;
}

/* The descriptors and the claim stay open from step to step: by then the name may be another's. */
static struct subject *borrow(struct run *run, const char *path)
{
    const struct subject *lent = run->parent->subjects;
    while (strcmp(lent->target->path, path) != 0)
        lent++;
    lent->target->index = run->subject_count;
    struct subject *subject = &run->subjects[run->subject_count++];
    *subject = (struct subject){lent->target, lent->label, lent->offset,
                                lent->length, lent->slot,  lent->number};
    arena_defer(&run->arena, give_back, subject);
    json_push(result_part(&run->result, "targets"), subject_to_json(subject));
    return subject;
}

struct subject *run_describe(struct run *run, const char *path, struct error *error)
{
    if (run->parent)
        return borrow(run, path);
    if (run->subject_count == TARGETS_LIMIT) {
        error_set(error, STATUS_INVALID, "limit", "there are more targets than the limit of %d",
                  TARGETS_LIMIT);
        return NULL;
    }
    blocking_begin("looking up %s", path);
    struct target *target = target_describe(path, error);
    blocking_end();
    if (!target)
        return NULL;
    target->index = run->subject_count;
    outlast_recovery(run, target);
    const char *label = run->settings.labels.values[run->subject_count];
    struct subject *subject = &run->subjects[run->subject_count++];
    *subject =
        (struct subject){.target = target,
                         .label = label && *label ? label : NULL,
                         .length = target->size_bytes,
                         .slot = target->index,
                         .number = run->operand_count > 1 ? (uint32_t)run->subject_count : 0};
    arena_defer(&run->arena, release_subject, subject);
    json_push(result_part(&run->result, "targets"), subject_to_json(subject));
    collector_add_targets(run);
    return subject;
}

static bool own_size(const struct settings *settings, const struct target *target, uint64_t *bytes,
                     struct error *error)
{
    const uint64_t range_end = number_or(settings->offset, 0) + number_or(settings->length, 0);
    if (target->kind == TARGET_MEMORY && !settings->length.given)
        return fail_usage(error, "%s has no end: give --length, such as --length 1G", target->path);
    *bytes = settings->length.given ? range_end : SCRATCH_DEFAULT_BYTES;
    if (target->kind != TARGET_MEMORY)
        *bytes = number_or(settings->size, *bytes);
    return true;
}

static bool set_range(const struct settings *settings, struct subject *subject, struct error *error)
{
    const struct target *target = subject->target;
    const uint64_t size = target->size_bytes;
    if (size == 0)
        return fail(error, STATUS_INVALID, "path", "%s is empty, so there is nothing to measure%s",
                    target->path,
                    target->kind == TARGET_FILE ? ". Name its directory to get a scratch file"
                                                : "");
    subject->offset = number_or(settings->offset, 0);
    subject->length = number_or(settings->length, size - min_u64(size, subject->offset));
    if (subject->offset < size && subject->length <= size - subject->offset)
        return true;
    return fail_advising(error, ": lower {offset} or {length}", STATUS_INVALID, "usage",
                         "the range goes past the end of %s, which has %" PRIu64 " bytes (%s)",
                         target->path, size, show_bytes(size).text);
}

struct subject *run_open(struct run *run, const char *path, struct error *error)
{
    struct subject *subject = run_describe(run, path, error);
    uint64_t bytes = 0;
    if (run->parent) {
        subject->reads = true;
        return subject;
    }
    if (!subject || !own_size(&run->settings, subject->target, &bytes, error))
        return NULL;
    blocking_begin("opening %s", path);
    const bool attached = target_attach(subject->target, bytes, error);
    blocking_end();
    if (!attached) {
        error_blame(error, subject->target->index);
        return NULL;
    }
    json_array_set_new(result_part(&run->result, "targets"), run->subject_count - 1,
                       subject_to_json(subject));
    subject->reads = true;
    return set_range(&run->settings, subject, error) ? subject : NULL;
}

bool run_open_operands(struct run *run, struct error *error)
{
    for (size_t i = 0; i < run->operand_count; i++)
        if (!run_open(run, run->operands[i], error))
            return false;
    return true;
}

void run_declare(struct run *run, const char *format, ...)
{
    if (!run->declared)
        run->declared = json_array();
    va_list arguments;
    va_start(arguments, format);
    json_push(run->declared, json_text_list(format, arguments));
    va_end(arguments);
}

static bool align_range(struct run *run, struct job *job, struct error *error)
{
    if (!job_check_aligned(job, "--offset", job->offset, error))
        return false;
    const uint64_t tail = job->length % max_u64(1, job->route.traits.alignment_bytes);
    if (tail == job->length)
        return fail_advising(error, ": use {backend readwrite}", STATUS_INVALID, "alignment",
                             "the range of %s is less than one %u-byte sector",
                             job->route.target->path, job->route.traits.alignment_bytes);
    job->length -= tail;
    if (tail > 0)
        result_warn_about(&run->result, job->target_index, "skipped",
                          "the range's last %" PRIu64 " bytes are no whole %u-byte sector, and "
                          "uncached I/O leaves them out",
                          tail, job->route.traits.alignment_bytes);
    return true;
}

bool run_job(struct run *run, size_t subject, uint64_t backend, struct job *job,
             struct error *error)
{
    const struct subject *own = &run->subjects[subject];
    *job = (struct job){
        .route = {.target = own->target,
                  .consent = own->consent,
                  .buffered = run->settings.buffered,
                  .poll = (uint32_t)run->settings.poll.value},
        .target_index = subject,
        .offset = own->offset,
        .length = own->length,
        .choices = settings_choices(&run->settings),
    };
    if (backend == BACKEND_ALL)
        return fail_usage(error, "this command takes one --backend, not all");
    const bool routed =
        backend == BACKEND_AUTO
            ? route_auto(&job->route, &run->result, error)
            : route_through(&job->route, backend_at((size_t)backend - BACKEND_FIRST), error);
    return routed && align_range(run, job, error);
}

bool run_workload_job(struct run *run, size_t subject, uint64_t backend,
                      const struct workload *workload, struct job *job, struct error *error)
{
    if (!run_job(run, subject, backend, job, error))
        return false;
    job->workload = *workload;
    if (backend == BACKEND_AUTO)
        route_suit(job);
    return true;
}

bool run_check_memory(uint64_t bytes, struct error *error)
{
    const struct memory_room room = os_memory_room();
    return bytes <= room.bytes ||
           fail_advising(error, ": lower {record}, {depth} or {threads}", STATUS_UNAVAILABLE,
                         "limit", "this would take %s of memory, and %s leaves %s",
                         show_bytes(bytes).text, room.limit, show_bytes(room.bytes).text);
}

void run_close_subjects(struct run *run)
{
    arena_free(&run->arena);
    run->subject_count = 0;
    run->planned_ns = 0;
    run->checkpoint = NULL;
    json_decref(run->declared);
    run->declared = NULL;
}

void run_close(struct run *run)
{
    run_close_subjects(run);
    free(run->first_state);
    text_free(&run->variants[0]);
    text_free(&run->variants[1]);
    result_free(&run->result);
}
