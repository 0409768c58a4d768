/* Starts a group's threads and watches them, giving up on any that hangs. */
#include "core/engine/thread_group.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/arena.h"
#include "core/base/file.h"
#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/base/thread.h"
#include "core/base/units.h"
#include "core/engine/channel_state.h"
#include "core/engine/stall_search.h"

#define STACK_BYTES (1024 * 1024)
#define POLL_NS (50 * NS_PER_MS)
#define HANG_GRACE_NS (300 * NS_PER_MS) /* for the healthy threads to drain */
#define INTERRUPT_GRACE_NS (2 * NS_PER_S)
#define SUSPENDED_NS NS_PER_S /* a gap this long between polls was Ctrl-Z, not the device */

struct group_member {
    struct io_thread thread;
    pthread_t handle;
    bool started, finished;
};

struct thread_group {
    struct thread_task task;
    const struct run_context *context;
    struct group_member **members;

    pthread_mutex_t lock; /* of all below, and of each thread's list of channels */
    pthread_cond_t met;
    int finished[2]; /* a pipe: poll waits by the monotonic clock on every system */
    uint32_t working, waiting;
    uint64_t meetings;
    bool hung, failed, abandoned;
    bool disbanded; /* meetings wait for nobody any more */
    struct error error;
    struct stall_search stalls;
};

static atomic_bool any_abandoned;

bool any_thread_abandoned(void)
{
    return atomic_load(&any_abandoned);
}

/* The group gives up only after it has stopped its threads, so only then need they check in. */
void thread_check_in(struct io_thread *thread, bool answered)
{
    pthread_mutex_lock(&thread->group->lock);
    const bool abandoned = thread->group->abandoned;
    if (answered && !abandoned)
        thread->awake_ns = clock_now(thread->context->clock);
    pthread_mutex_unlock(&thread->group->lock);
    if (abandoned)
        for (;;)
            pause();
}

static void stop_all(struct thread_group *group)
{
    for (uint32_t i = 0; i < group->task.threads; i++)
        thread_stop(&group->members[i]->thread);
}

void thread_stop_group(struct io_thread *thread)
{
    stop_all(thread->group);
}

uint64_t thread_sleep_until(const struct io_thread *thread, uint64_t wake_ns)
{
    const struct clock *clock = thread->context->clock;
    uint64_t now_ns = clock_now(clock);
    for (; now_ns < wake_ns && !thread_stopping(thread); now_ns = clock_now(clock))
        clock->sleep_until(clock, min_u64(wake_ns, now_ns + THREAD_NAP_NS));
    return now_ns;
}

static void note_failure(struct thread_group *group, const struct error *error)
{
    if (!group->failed)
        group->error = *error;
    group->failed = true;
    stop_all(group);
}

/* A thread that leaves may be the last that the others waited for; one of them then acts. */
void thread_barrier(struct io_thread *thread, void (*action)(void *context))
{
    struct thread_group *group = thread->group;
    pthread_mutex_lock(&group->lock);
    const uint64_t meeting = group->meetings;
    group->waiting++;
    while (meeting == group->meetings && group->waiting < group->working && !group->disbanded)
        pthread_cond_wait(&group->met, &group->lock);
    if (meeting == group->meetings) {
        if (action && !group->disbanded)
            action(group->task.context);
        group->waiting = 0;
        group->meetings++;
        pthread_cond_broadcast(&group->met);
    }
    pthread_mutex_unlock(&group->lock);
}

void thread_watch_channel(struct channel *channel)
{
    struct io_thread *thread = channel->thread;
    pthread_mutex_lock(&thread->group->lock);
    channel->next = thread->channels;
    thread->channels = channel;
    pthread_mutex_unlock(&thread->group->lock);
}

void thread_forget_channel(struct channel *channel)
{
    struct io_thread *thread = channel->thread;
    pthread_mutex_lock(&thread->group->lock);
    struct channel **link = &thread->channels;
    while (*link != channel)
        link = &(*link)->next;
    *link = channel->next;
    pthread_mutex_unlock(&thread->group->lock);
}

static void *thread_main(void *argument)
{
    struct group_member *member = argument;
    struct thread_group *group = member->thread.group;
    if (group->context->prepare_thread)
        member->thread.id = group->context->prepare_thread();
    struct error error = {0};
    const bool ok = group->task.work(&member->thread, group->task.context, &error);
    pthread_mutex_lock(&group->lock);
    if (!ok)
        note_failure(group, &error);
    member->finished = true;
    if (--group->working == 0)
        file_write_all(group->finished[1], "", 1);
    else if (group->waiting >= group->working)
        pthread_cond_broadcast(&group->met);
    pthread_mutex_unlock(&group->lock);
    return NULL;
}

/* Threads block all signals: one during SG_IO would orphan a command, or send it twice. */
static void start_threads(struct thread_group *group)
{
    for (uint32_t i = 0; i < group->task.threads && !group->failed; i++) {
        struct group_member *member = group->members[i];
        const int number = thread_start(&member->handle, STACK_BYTES, thread_main, member);
        member->started = number == 0;
        group->working += member->started;
        if (number != 0) {
            struct error error;
            error_set(&error, STATUS_UNAVAILABLE, "limit", "cannot start thread %u of %u: %s",
                      i + 1, group->task.threads, strerror(number));
            error_advise(&error, ". Lower {threads} or {depth}, or raise ulimit -u");
            note_failure(group, &error);
        }
    }
}

static bool thread_hangs(struct io_thread *thread, uint64_t now_ns, struct error *error)
{
    for (struct channel *channel = thread->channels; channel; channel = channel->next)
        if (channel_hangs(channel, now_ns, error))
            return true;
    uint64_t since_ns = atomic_load(&thread->call_start_ns);
    if (since_ns == 0 || since_ns >= now_ns || now_ns - since_ns <= thread->context->timeout_ns)
        return false;
    const struct thread_task *task = &thread->group->task;
    if (task->advancing && task->advancing(task->context)) {
        atomic_compare_exchange_strong(&thread->call_start_ns, &since_ns, now_ns);
        return false;
    }
    error_set(error, STATUS_FAILED, "hang", "%s has had no answer for %s",
              atomic_load(&thread->call), show_ns(now_ns - since_ns).text);
    return true;
}

static void look_for_hang(struct thread_group *group)
{
    const uint64_t now_ns = clock_now(group->context->clock);
    struct error error;
    for (uint32_t i = 0; i < group->task.threads && !group->hung; i++) {
        if (thread_hangs(&group->members[i]->thread, now_ns, &error)) {
            error_advise(&error,
                         ". The device or its driver hangs; if it is only slow, raise {timeout}");
            note_failure(group, &error);
            group->hung = group->disbanded = true;
            pthread_cond_broadcast(&group->met);
        }
    }
}

static void look_for_stalls(struct thread_group *group)
{
    if (!group->context->events)
        return;
    for (uint32_t i = 0; i < group->task.threads; i++)
        stall_search_look(&group->stalls, &group->members[i]->thread);
    stall_search_conclude(&group->stalls);
}

/* Whether it has been waiting for the kernel since before `moment_ns`. */
static bool is_stuck(const struct io_thread *thread, uint64_t moment_ns)
{
    if (thread->awake_ns >= moment_ns)
        return false;
    for (const struct channel *channel = thread->channels; channel; channel = channel->next)
        if (channel_waits_since(channel, moment_ns))
            return true;
    const uint64_t since_ns = atomic_load(&thread->call_start_ns);
    return since_ns != 0 && since_ns < moment_ns;
}

/* Gives up on the threads that are left, once all of them are stuck. */
static bool abandon_the_stuck(struct thread_group *group)
{
    const uint64_t patience_ns = group->hung ? HANG_GRACE_NS : INTERRUPT_GRACE_NS;
    const uint64_t moment_ns = max_u64(clock_now(group->context->clock), patience_ns) - patience_ns;
    group->disbanded = true;
    pthread_cond_broadcast(&group->met);
    for (uint32_t i = 0; i < group->task.threads; i++) {
        const struct group_member *member = group->members[i];
        if (member->started && !member->finished && !is_stuck(&member->thread, moment_ns))
            return false;
    }
    for (uint32_t i = 0; i < group->task.threads; i++)
        for (struct channel *each = group->members[i]->thread.channels; each; each = each->next)
            channel_log_unended(each, clock_now(group->context->clock));
    group->abandoned = true;
    atomic_store(&any_abandoned, true);
    arenas_freeze();
    return true;
}

static void show_progress(struct thread_group *group, uint64_t start_ns)
{
    struct progress progress = {.activity = group->task.activity, .fraction = NAN};
    progress.elapsed_ns = clock_now(group->context->clock) - start_ns;
    for (uint32_t i = 0; i < group->task.threads; i++) {
        progress.ios += atomic_load(&group->members[i]->thread.ios);
        progress.bytes += atomic_load(&group->members[i]->thread.bytes);
    }
    /* Unlocked: a blocked terminal or pipe must not hold up the threads. */
    pthread_mutex_unlock(&group->lock);
    if (group->task.fraction)
        progress.fraction = group->task.fraction(group->task.context, &progress);
    report_progress(group->context, &progress);
    pthread_mutex_lock(&group->lock);
}

static void wait_a_while(struct thread_group *group)
{
    const uint64_t poll_ns = min_u64(POLL_NS, max_u64(NS_PER_MS, group->context->timeout_ns / 4));
    pthread_mutex_unlock(&group->lock);
    poll(&(struct pollfd){.fd = group->finished[0], .events = POLLIN}, 1,
         (int)(poll_ns / NS_PER_MS));
    interrupt_resumed_ns(); /* lest a stop be noticed only long after */
    pthread_mutex_lock(&group->lock);
}

/* The watchdog. Returns whether all threads came back. */
static bool supervise(struct thread_group *group, uint64_t start_ns)
{
    uint64_t polled_ns = clock_now(clock_real()), trusted_ns = 0, give_up_ns = UINT64_MAX;
    /* The last thread may end while progress is shown, and what it did must be shown too. */
    for (bool working = group->working > 0; working;) {
        wait_a_while(group);
        const uint64_t now_ns = clock_now(clock_real());
        if (now_ns - polled_ns > SUSPENDED_NS)
            trusted_ns = now_ns + SUSPENDED_NS;
        polled_ns = now_ns;
        look_for_stalls(group);
        if (now_ns >= trusted_ns)
            look_for_hang(group);
        if (interrupt_signal()) {
            stop_all(group);
            give_up_ns = min_u64(give_up_ns, now_ns + INTERRUPT_GRACE_NS);
        }
        if (group->hung)
            give_up_ns = min_u64(give_up_ns, now_ns + HANG_GRACE_NS);
        working = group->working > 0;
        if (working && now_ns >= give_up_ns && abandon_the_stuck(group))
            return false;
        show_progress(group, start_ns);
    }
    return true;
}

static struct thread_group *group_create(const struct run_context *context,
                                         const struct thread_task *task)
{
    struct thread_group *group = must_allocate(1, sizeof *group);
    group->task = *task;
    group->context = context;
    group->stalls = (struct stall_search){context, clock_now(context->clock)};
    group->members = must_allocate(task->threads, sizeof *group->members);
    for (uint32_t i = 0; i < task->threads; i++) {
        group->members[i] = must_allocate(1, sizeof(struct group_member));
        struct io_thread *thread = &group->members[i]->thread;
        thread->index = i;
        thread->context = context;
        thread->group = group;
        atomic_store(&thread->stopping, interrupt_signal() != 0);
    }
    pthread_mutex_init(&group->lock, NULL);
    pthread_cond_init(&group->met, NULL);
    if (pipe(group->finished) != 0) /* then the end is only seen a poll later */
        group->finished[0] = group->finished[1] = -1;
    fcntl(group->finished[0], F_SETFD, FD_CLOEXEC);
    fcntl(group->finished[1], F_SETFD, FD_CLOEXEC);
    return group;
}

static void group_free(struct thread_group *group)
{
    for (uint32_t i = 0; i < group->task.threads; i++)
        free(group->members[i]);
    close(group->finished[0]);
    close(group->finished[1]);
    pthread_cond_destroy(&group->met);
    pthread_mutex_destroy(&group->lock);
    free(group->members);
    free(group);
}

bool thread_group_run(const struct run_context *context, const struct thread_task *task,
                      struct error *error)
{
    struct thread_group *group = group_create(context, task);
    const uint64_t start_ns = clock_now(context->clock);
    report_progress(context, &(struct progress){.activity = task->activity, .fraction = NAN});
    pthread_mutex_lock(&group->lock);
    start_threads(group);
    const bool all_back = supervise(group, start_ns);
    stall_search_end(&group->stalls);
    const bool ok = !group->failed;
    if (!ok)
        *error = group->error;
    for (uint32_t i = 0; i < task->threads; i++)
        if (group->members[i]->finished)
            pthread_join(group->members[i]->handle, NULL);
    pthread_mutex_unlock(&group->lock);
    if (context->events)
        context->events->settle(context->events);
    if (all_back) /* otherwise the stuck threads keep the group, their channels and buffers */
        group_free(group);
    return ok;
}
