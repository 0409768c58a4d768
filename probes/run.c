#include "probes/run.h"

#include <inttypes.h>
#include <stdlib.h>

#include "backends/route.h"
#include "core/base/blocking.h"
#include "core/base/memory.h"
#include "core/engine/thread_group.h"
#include "drivers/guard.h"
#include "drivers/os/os.h"

_Static_assert(TARGETS_LIMIT <= TEXT_LIST_MAX, "each target may have a label");

static json_t *subject_to_json(const struct subject *subject)
{
    json_t *object = target_to_json(subject->target);
    json_put(object, "label", json_text(subject->label));
    return object;
}

struct subject *run_describe(struct run *run, const char *path, struct error *error)
{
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
    const char *label = run->settings.labels.values[run->subject_count];
    struct subject *subject = &run->subjects[run->subject_count++];
    *subject = (struct subject){
        .target = target, .label = label && *label ? label : NULL, .length = target->size_bytes};
    json_push(result_part(&run->result, "targets"), subject_to_json(subject));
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
    return fail_usage(error,
                      "the range goes past the end of %s, which has %" PRIu64
                      " bytes (%s): lower --offset or --length",
                      target->path, size, show_bytes(size).text);
}

struct subject *run_open(struct run *run, const char *path, struct error *error)
{
    struct subject *subject = run_describe(run, path, error);
    uint64_t bytes = 0;
    if (!subject || !own_size(&run->settings, subject->target, &bytes, error))
        return NULL;
    blocking_begin("opening %s", path);
    const bool attached = target_attach(subject->target, bytes, error);
    blocking_end();
    if (!attached)
        return NULL;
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
        return fail(error, STATUS_INVALID, "alignment",
                    "the range of %s is less than one %u-byte sector: use --backend readwrite",
                    job->route.target->path, job->route.traits.alignment_bytes);
    job->length -= tail;
    if (tail > 0)
        result_warn(&run->result, "skipped",
                    "%s: the range's last %" PRIu64 " bytes are no whole %u-byte sector, and "
                    "uncached I/O leaves them out",
                    job->route.target->path, tail, job->route.traits.alignment_bytes);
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
           fail(error, STATUS_UNAVAILABLE, "limit",
                "this would take %s of memory, and %s leaves %s: lower --record, --depth or "
                "--threads",
                show_bytes(bytes).text, room.limit, show_bytes(room.bytes).text);
}

void run_close_subjects(struct run *run)
{
    /* A stuck thread still uses its target, and closing a hung disk could block us too. */
    for (size_t i = 0; i < run->subject_count && !any_thread_abandoned(); i++) {
        guard_release(run->subjects[i].consent);
        target_free(run->subjects[i].target);
        json_decref(run->subjects[i].stack_at_start);
    }
    run->subject_count = 0;
    run->planned_ns = 0;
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
