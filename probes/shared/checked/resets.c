/* Making resets under the watchdog, and telling the history and the events of them. */
#include "probes/shared/checked/resets.h"

#include <errno.h>
#include <string.h>

#include "core/base/blocking.h"
#include "core/engine/event_sink.h"

#define AFTERMATH_NS (5 * NS_PER_S) /* from the disk's first answer after a reset */

const char *resets_choice(size_t index)
{
    return index < 2 ? reset_kind_name((enum reset_kind)(RESET_DEVICE + index)) : NULL;
}

bool resets_plan(struct run *run, enum reset_kind kind, struct error *error)
{
    if (kind == RESET_NONE)
        return true;
    struct reset_guard guard = {run->subjects[0].target, NULL, kind};
    blocking_begin("looking for users of the disks beside %s", guard.target->path);
    const bool ok = os_reset_arm(&guard, error);
    os_reset_disarm(&guard);
    blocking_end();
    if (!ok)
        error_blame(error, 0);
    run_declare(run, "It would RESET the %s, first once to see that the driver can.",
                kind == RESET_DEVICE ? "disk" : "controller, and so all its disks");
    return ok;
}

static bool arm(void *guard, struct error *error)
{
    return os_reset_arm(guard, error);
}

static int fire(void *guard)
{
    return os_reset_fire(guard);
}

static void disarm(void *guard)
{
    os_reset_disarm(guard);
}

const struct resetter *resetter_open(struct run *run, enum reset_kind kind)
{
    if (kind == RESET_NONE)
        return NULL;
    struct reset_guard *guard = arena_allocate(&run->arena, 1, sizeof *guard);
    struct resetter *resetter = arena_allocate(&run->arena, 1, sizeof *resetter);
    *guard = (struct reset_guard){run->subjects[0].target, run->subjects[0].consent, kind};
    *resetter = (struct resetter){kind, guard, arm, fire};
    arena_defer(&run->arena, disarm, guard);
    return resetter;
}

static bool arm_watched(const struct resetter *resetter, struct io_thread *thread,
                        struct error *error)
{
    thread_enter_call(thread, "looking for users of other disks",
                      clock_now(thread->context->clock));
    const bool ok = resetter->arm(resetter->context, error);
    thread_leave_call(thread);
    return ok;
}

static void expect_until(const struct checked_load *load, uint64_t until_ns)
{
    const struct exercise_setup *setup = &load->exercise->setup;
    if (setup->context->events)
        setup->context->events->expect_reset(setup->context->events, setup->job.route.target,
                                             until_ns);
}

/* Returns 0, or an errno value. */
static int fire_watched(struct checked_load *load, struct io_thread *thread)
{
    const struct clock *clock = thread->context->clock;
    pthread_mutex_lock(&load->exercise->lock);
    load->reset = (struct past_request){{.op = OP_PING, .reset = load->resetter->kind},
                                        checked_elapsed_ns(load),
                                        .thread = thread->index};
    history_begin(&load->history, &load->reset);
    load->reset_end_ns = UINT64_MAX;
    pthread_mutex_unlock(&load->exercise->lock);

    expect_until(load, UINT64_MAX);
    thread_enter_call(thread, "the reset", clock_now(clock));
    const int number = -load->resetter->fire(load->resetter->context);
    thread_leave_call(thread);
    if (number != 0)
        expect_until(load, clock_now(clock) + AFTERMATH_NS);

    pthread_mutex_lock(&load->exercise->lock);
    load->reset_end_ns = clock_now(clock);
    load->reset.end_ns = checked_elapsed_ns(load);
    load->reset_unanswered = number == 0;
    load->reset.ended = true;
    load->reset.failed = number != 0;
    history_end(&load->history, &load->reset);
    pthread_mutex_unlock(&load->exercise->lock);
    return number;
}

/* A disk tells of a reset at its next command, however late that is sent. */
void checked_note_answer(struct checked_load *load, const struct request *request)
{
    if (!load->reset_unanswered || request->op > OP_WRITE || request->start_ns < load->reset_end_ns)
        return;
    load->reset_unanswered = false;
    expect_until(load, clock_now(load->exercise->setup.context->clock) + AFTERMATH_NS);
}

static bool try_reset(struct io_thread *thread, void *context, struct error *error)
{
    struct checked_load *load = context;
    const char *path = load->exercise->setup.job.route.target->path;
    const char *kind = reset_kind_name(load->resetter->kind);
    if (!arm_watched(load->resetter, thread, error))
        return false;
    const int number = fire_watched(load, thread);
    if (number == EPERM || number == EACCES)
        return fail(error, STATUS_UNAVAILABLE, "permission",
                    "only root may reset %s. Nothing was written; use sudo", path);
    return number == 0 ||
           fail(error, STATUS_UNAVAILABLE, "unsupported",
                "%s offers no %s reset: its driver has none, or cannot carry it out (%s). Nothing "
                "was written; try --resets %s",
                path, kind, strerror(number),
                reset_kind_name(load->resetter->kind == RESET_DEVICE ? RESET_CONTROLLER
                                                                     : RESET_DEVICE));
}

bool checked_try_reset(struct checked_load *load, struct error *error)
{
    const struct thread_task task = {"trying a reset", 1, load, .work = try_reset};
    const bool ok = thread_group_run(load->exercise->setup.context, &task, error);
    if (!ok)
        checked_note_hang(load, error);
    return ok;
}

static bool halt(struct checked_load *load, const struct error *error)
{
    pthread_mutex_lock(&load->exercise->lock);
    load->halt = *error;
    pthread_mutex_unlock(&load->exercise->lock);
    return false;
}

bool checked_arm(struct checked_load *load, struct worker *worker)
{
    struct error error;
    return arm_watched(load->resetter, worker->thread, &error) || halt(load, &error);
}

bool checked_reset(struct checked_load *load, struct worker *worker)
{
    const int number = fire_watched(load, worker->thread);
    if (number == 0)
        return true;
    struct incident incident = {INCIDENT_ERROR, load->reset, .error_number = number};
    struct error error;
    text_format(incident.words, sizeof incident.words, "%s", strerror(number));
    error_set(&error, STATUS_FAILED, "reset",
              "%s: a %s reset failed under load, though it worked at rest: %s",
              load->exercise->setup.job.route.target->path, reset_kind_name(load->resetter->kind),
              incident.words);
    pthread_mutex_lock(&load->exercise->lock);
    history_keep(&load->history, &incident);
    pthread_mutex_unlock(&load->exercise->lock);
    return halt(load, &error);
}
