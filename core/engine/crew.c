#include "core/engine/crew.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/base/units.h"
#include "core/engine/channel_state.h"

#define STACK_BYTES (1024 * 1024)
#define POLL_NS (50 * NS_PER_MS)
#define HANG_GRACE_NS (300 * NS_PER_MS) /* for the healthy members to drain */
#define INTERRUPT_GRACE_NS (2 * NS_PER_S)
#define SUSPENDED_NS NS_PER_S /* a gap this long between polls was Ctrl-Z, not the device */

struct seat {
    struct member member;
    pthread_t thread;
    bool started, finished;
};

struct crew {
    struct crew_task task;
    const struct rig *rig;
    struct seat **seats;

    pthread_mutex_t lock; /* of all below, and of each member's list of channels */
    pthread_cond_t met, finished;
    uint32_t working, waiting;
    uint64_t meetings;
    bool hung, failed;
    bool disbanded; /* meetings wait for nobody any more */
    struct error error;
};

static atomic_bool any_abandoned;

bool crew_any_abandoned(void)
{
    return atomic_load(&any_abandoned);
}

_Noreturn void crew_park(void)
{
    for (;;)
        pause();
}

static void stop_all(struct crew *crew)
{
    for (uint32_t i = 0; i < crew->task.members; i++)
        atomic_store_explicit(&crew->seats[i]->member.stopping, true, memory_order_relaxed);
}

void crew_stop(struct member *member)
{
    stop_all(member->crew);
}

static void note_failure(struct crew *crew, const struct error *error)
{
    if (!crew->failed)
        crew->error = *error;
    crew->failed = true;
    stop_all(crew);
}

/* A member that leaves may be the last that the others waited for; one of them then acts. */
void crew_meet(struct member *member, void (*action)(void *context))
{
    struct crew *crew = member->crew;
    pthread_mutex_lock(&crew->lock);
    const uint64_t meeting = crew->meetings;
    crew->waiting++;
    while (meeting == crew->meetings && crew->waiting < crew->working && !crew->disbanded)
        pthread_cond_wait(&crew->met, &crew->lock);
    if (meeting == crew->meetings) {
        if (action && !crew->disbanded)
            action(crew->task.context);
        crew->waiting = 0;
        crew->meetings++;
        pthread_cond_broadcast(&crew->met);
    }
    pthread_mutex_unlock(&crew->lock);
}

void crew_watch_channel(struct channel *channel)
{
    struct member *member = channel->member;
    pthread_mutex_lock(&member->crew->lock);
    channel->next = member->channels;
    member->channels = channel;
    pthread_mutex_unlock(&member->crew->lock);
}

void crew_forget_channel(struct channel *channel)
{
    struct member *member = channel->member;
    pthread_mutex_lock(&member->crew->lock);
    struct channel **link = &member->channels;
    while (*link != channel)
        link = &(*link)->next;
    *link = channel->next;
    pthread_mutex_unlock(&member->crew->lock);
}

static void *member_main(void *argument)
{
    struct seat *seat = argument;
    struct crew *crew = seat->member.crew;
    if (crew->rig->prepare_thread)
        crew->rig->prepare_thread();
    struct error error = {0};
    const bool ok = crew->task.work(&seat->member, crew->task.context, &error);
    pthread_mutex_lock(&crew->lock);
    if (!ok)
        note_failure(crew, &error);
    seat->finished = true;
    if (--crew->working == 0)
        pthread_cond_signal(&crew->finished);
    else if (crew->waiting >= crew->working)
        pthread_cond_broadcast(&crew->met);
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

/* Members block all signals: one during SG_IO would orphan a command, or send it twice. */
static void start_members(struct crew *crew)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    for (uint32_t i = 0; i < crew->task.members && !crew->failed; i++) {
        struct seat *seat = crew->seats[i];
        const int number = pthread_create(&seat->thread, &attributes, member_main, seat);
        seat->started = number == 0;
        crew->working += seat->started;
        if (number != 0) {
            struct error error;
            error_set(&error, STATUS_UNAVAILABLE, "limit",
                      "cannot start thread %u of %u: %s. Lower --threads or --depth, or raise "
                      "ulimit -u",
                      i + 1, crew->task.members, strerror(number));
            note_failure(crew, &error);
        }
    }
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static bool member_hangs(struct member *member, uint64_t now_ns, struct error *error)
{
    for (struct channel *channel = member->channels; channel; channel = channel->next)
        if (channel_hangs(channel, now_ns, error))
            return true;
    uint64_t since_ns = atomic_load(&member->call_start_ns);
    if (since_ns == 0 || since_ns >= now_ns || now_ns - since_ns <= member->rig->timeout_ns)
        return false;
    const struct crew_task *task = &member->crew->task;
    if (task->advancing && task->advancing(task->context)) {
        atomic_compare_exchange_strong(&member->call_start_ns, &since_ns, now_ns);
        return false;
    }
    error_set(error, STATUS_FAILED, "hang", "%s has had no answer for %s",
              atomic_load(&member->call), show_ns(now_ns - since_ns).text);
    return true;
}

static void look_for_hang(struct crew *crew)
{
    const uint64_t now_ns = clock_now(crew->rig->clock);
    struct error error;
    for (uint32_t i = 0; i < crew->task.members && !crew->hung; i++) {
        if (member_hangs(&crew->seats[i]->member, now_ns, &error)) {
            error_append(&error, ". The device or its driver hangs; if it is only slow, raise "
                                 "--timeout");
            note_failure(crew, &error);
            crew->hung = crew->disbanded = true;
            pthread_cond_broadcast(&crew->met);
        }
    }
}

/* Whether it has been waiting for the kernel since before `moment_ns`. */
static bool is_stuck(const struct member *member, uint64_t moment_ns)
{
    for (const struct channel *channel = member->channels; channel; channel = channel->next)
        if (channel_waits_since(channel, moment_ns))
            return true;
    const uint64_t since_ns = atomic_load(&member->call_start_ns);
    return since_ns != 0 && since_ns < moment_ns;
}

/* Gives up on the members that are left, once all of them are stuck. */
static bool abandon_the_stuck(struct crew *crew)
{
    const uint64_t patience_ns = crew->hung ? HANG_GRACE_NS : INTERRUPT_GRACE_NS;
    const uint64_t moment_ns = max_u64(clock_now(crew->rig->clock), patience_ns) - patience_ns;
    crew->disbanded = true;
    pthread_cond_broadcast(&crew->met);
    for (uint32_t i = 0; i < crew->task.members; i++) {
        const struct seat *seat = crew->seats[i];
        if (seat->started && !seat->finished && !is_stuck(&seat->member, moment_ns))
            return false;
    }
    for (uint32_t i = 0; i < crew->task.members; i++)
        atomic_store(&crew->seats[i]->member.abandoned, true);
    atomic_store(&any_abandoned, true);
    return true;
}

static void report_progress(struct crew *crew, uint64_t start_ns)
{
    struct progress progress = {.activity = crew->task.activity, .fraction = NAN};
    progress.elapsed_ns = clock_now(crew->rig->clock) - start_ns;
    for (uint32_t i = 0; i < crew->task.members; i++) {
        progress.ios += atomic_load(&crew->seats[i]->member.ios);
        progress.bytes += atomic_load(&crew->seats[i]->member.bytes);
    }
    /* Unlocked: a blocked terminal or pipe must not hold up the members. */
    pthread_mutex_unlock(&crew->lock);
    if (crew->task.fraction)
        progress.fraction = crew->task.fraction(crew->task.context, &progress);
    rig_report(crew->rig, &progress);
    pthread_mutex_lock(&crew->lock);
}

static void wait_a_while(struct crew *crew)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const uint64_t poll_ns = min_u64(POLL_NS, max_u64(NS_PER_MS, crew->rig->timeout_ns / 4));
    const struct timespec until =
        timespec_of((uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec + poll_ns);
    pthread_cond_timedwait(&crew->finished, &crew->lock, &until);
}

/* The watchdog. Returns whether all members came back. */
static bool supervise(struct crew *crew, uint64_t start_ns)
{
    uint64_t polled_ns = clock_now(clock_real()), trusted_ns = 0, give_up_ns = UINT64_MAX;
    while (crew->working > 0) {
        wait_a_while(crew);
        const uint64_t now_ns = clock_now(clock_real());
        if (now_ns - polled_ns > SUSPENDED_NS)
            trusted_ns = now_ns + SUSPENDED_NS;
        polled_ns = now_ns;
        if (now_ns >= trusted_ns)
            look_for_hang(crew);
        if (interrupt_signal()) {
            stop_all(crew);
            give_up_ns = min_u64(give_up_ns, now_ns + INTERRUPT_GRACE_NS);
        }
        if (crew->hung)
            give_up_ns = min_u64(give_up_ns, now_ns + HANG_GRACE_NS);
        if (crew->working > 0 && now_ns >= give_up_ns && abandon_the_stuck(crew))
            return false;
        report_progress(crew, start_ns);
    }
    return true;
}

static struct crew *crew_create(const struct rig *rig, const struct crew_task *task)
{
    struct crew *crew = must_allocate(1, sizeof *crew);
    crew->task = *task;
    crew->rig = rig;
    crew->seats = must_allocate(task->members, sizeof *crew->seats);
    for (uint32_t i = 0; i < task->members; i++) {
        crew->seats[i] = must_allocate(1, sizeof(struct seat));
        struct member *member = &crew->seats[i]->member;
        member->index = i;
        member->rig = rig;
        member->crew = crew;
        atomic_store(&member->stopping, interrupt_signal() != 0);
    }
    pthread_mutex_init(&crew->lock, NULL);
    pthread_cond_init(&crew->met, NULL);
    pthread_cond_init(&crew->finished, NULL);
    return crew;
}

static void crew_free(struct crew *crew)
{
    for (uint32_t i = 0; i < crew->task.members; i++)
        free(crew->seats[i]);
    pthread_cond_destroy(&crew->finished);
    pthread_cond_destroy(&crew->met);
    pthread_mutex_destroy(&crew->lock);
    free(crew->seats);
    free(crew);
}

bool crew_run(const struct rig *rig, const struct crew_task *task, struct error *error)
{
    struct crew *crew = crew_create(rig, task);
    const uint64_t start_ns = clock_now(rig->clock);
    rig_report(rig, &(struct progress){.activity = task->activity, .fraction = NAN});
    pthread_mutex_lock(&crew->lock);
    start_members(crew);
    const bool all_back = supervise(crew, start_ns);
    const bool ok = !crew->failed;
    if (!ok)
        *error = crew->error;
    for (uint32_t i = 0; i < task->members; i++)
        if (crew->seats[i]->finished)
            pthread_join(crew->seats[i]->thread, NULL);
    pthread_mutex_unlock(&crew->lock);
    if (all_back) /* otherwise the stuck members keep the crew, their channels and buffers */
        crew_free(crew);
    return ok;
}
