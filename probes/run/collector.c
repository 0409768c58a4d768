/* The run's event sink, and the thread that feeds it from the kernel. */
#include "probes/run/collector.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/base/thread.h"
#include "core/result/view.h"
#include "drivers/events/log_filter.h"
#include "drivers/events/stack_events.h"
#include "probes/shared/checkpoint/checkpoint.h"

#define LISTEN_EVERY_MS 250
#define COUNT_EVERY_NS NS_PER_S
#define LINES_AT_ONCE 20000 /* a flood must not hold up the end of a run */

struct collector {
    struct event_sink sink;
    struct run *run;
    pthread_t owner, listener;
    size_t stack_count;
    const char *unread; /* why the log is; or NULL */
    bool listening;
    int ending[2]; /* a pipe: poll waits by the monotonic clock on every system */

    pthread_mutex_t gathering; /* of the next four; taken before `lock` */
    struct stack_events *stacks[TARGETS_LIMIT];
    int log;
    bool overrun;
    uint64_t counted_ns;

    pthread_mutex_t lock; /* of the rest */
    struct result kept;   /* has nothing but "events" */
    uint64_t added, published, mirrored, kept_for_resuming;
    uint64_t stalled_until_ns[TARGETS_LIMIT];
    uint64_t heard_ns; /* all that the kernel logged or counted until then has been added */
    struct own_reset {
        uint64_t from_ns, until_ns; /* by the run's clock */
    } resets[TARGETS_LIMIT];
};

/* Jobs side by side have a watchdog each, and so each see a stall of their common target. */
static bool is_known_stall(struct collector *collector, const struct event *event)
{
    uint64_t *until_ns = &collector->stalled_until_ns[event->target];
    if (event->at_ns + event->duration_ns / 2 < *until_ns)
        return true;
    *until_ns = event->at_ns + event->duration_ns;
    return false;
}

/* Resets make one span until all of the former's has been heard. */
static void expect_reset(struct event_sink *sink, const struct target *target, uint64_t until_ns)
{
    struct collector *collector = (struct collector *)sink;
    struct own_reset *reset = &collector->resets[target->index];
    const uint64_t now_ns = clock_now(collector->run->context.clock);
    pthread_mutex_lock(&collector->lock);
    if (collector->heard_ns >= reset->until_ns)
        reset->from_ns = now_ns;
    reset->until_ns = until_ns;
    pthread_mutex_unlock(&collector->lock);
}

/* The kernel's events are dated as they are heard, which on a busy machine is seconds late. */
static bool follows_reset(const struct collector *collector, const struct event *event)
{
    const struct own_reset *reset = &collector->resets[event->target];
    return event->kind != EVENT_TIMEOUT && !event->predicts_failure &&
           event->at_ns + event->duration_ns >= reset->from_ns &&
           min_u64(event->at_ns, collector->heard_ns) < reset->until_ns;
}

static void add(struct event_sink *sink, const struct target *target, struct event event)
{
    struct collector *collector = (struct collector *)sink;
    const struct run_context *context = &collector->run->context;
    event.target = target->index;
    event.at_ns = event.at_ns ? event.at_ns : clock_now(context->clock);
    pthread_mutex_lock(&collector->lock);
    event.harmless |= follows_reset(collector, &event);
    event.at_ns -= min_u64(event.at_ns, context->origin_ns);
    event.at_ns += collector->run->earlier_ns;
    if (event.kind != EVENT_STALL || !is_known_stall(collector, &event)) {
        result_add_event(&collector->kept, &event);
        collector->added++;
    }
    pthread_mutex_unlock(&collector->lock);
}

static void read_log(struct collector *collector, uint64_t now_ns)
{
    struct log_line line;
    struct event event;
    for (uint32_t lines = 0; collector->log >= 0 && lines < LINES_AT_ONCE; lines++) {
        const enum log_read outcome = os_read_kernel_log(collector->log, &line);
        if (outcome == LOG_DRAINED)
            return;
        collector->overrun |= outcome == LOG_OVERRUN;
        if (outcome != LOG_LINE || !log_line_event(&line, &event))
            continue;
        event.at_ns = now_ns;
        for (size_t i = 0; i < collector->stack_count; i++)
            stack_events_hear(collector->stacks[i], event);
    }
}

static void gather(struct collector *collector, bool idle)
{
    const struct run *run = collector->run;
    pthread_mutex_lock(&collector->gathering);
    const uint64_t now_ns = clock_now(run->context.clock);
    read_log(collector, now_ns);
    if (idle || now_ns - collector->counted_ns >= COUNT_EVERY_NS) {
        collector->counted_ns = now_ns;
        for (size_t i = 0; i < collector->stack_count; i++)
            stack_events_count(collector->stacks[i], now_ns, idle);
    }
    pthread_mutex_lock(&collector->lock);
    collector->heard_ns = collector->counted_ns;
    if (run->mirror_events && collector->mirrored != collector->added)
        run->mirror_events(result_part(&collector->kept, "events"));
    collector->mirrored = collector->added;
    pthread_mutex_unlock(&collector->lock);
    pthread_mutex_unlock(&collector->gathering);
}

static void settle(struct event_sink *sink)
{
    struct collector *collector = (struct collector *)sink;
    if (!pthread_equal(pthread_self(), collector->owner))
        return;
    gather(collector, true);
    pthread_mutex_lock(&collector->lock);
    if (collector->published != collector->added)
        json_put(collector->run->result.document, "events",
                 json_deep_copy(result_part(&collector->kept, "events")));
    collector->published = collector->added;
    pthread_mutex_unlock(&collector->lock);
}

/* With no lock held, since saving takes its time. */
static void feed_checkpoint(struct collector *collector)
{
    pthread_mutex_lock(&collector->lock);
    json_t *events = collector->kept_for_resuming == collector->added
                         ? NULL
                         : json_deep_copy(result_part(&collector->kept, "events"));
    collector->kept_for_resuming = collector->added;
    pthread_mutex_unlock(&collector->lock);
    checkpoint_tick(collector->run, events);
    json_decref(events);
}

static void *listen_to_kernel(void *argument)
{
    struct collector *collector = argument;
    while (poll(&(struct pollfd){collector->ending[0], POLLIN}, 1, LISTEN_EVERY_MS) <= 0) {
        gather(collector, false);
        if (checkpoint_is_saved(collector->run))
            feed_checkpoint(collector);
    }
    return NULL;
}

/* Without the thread, the kernel is still heard each time a thread group ends. */
static void start_listening(struct collector *collector)
{
    if (pipe(collector->ending) != 0)
        collector->ending[0] = collector->ending[1] = -1;
    collector->listening = fcntl(collector->ending[0], F_SETFD, FD_CLOEXEC) == 0 &&
                           fcntl(collector->ending[1], F_SETFD, FD_CLOEXEC) == 0 &&
                           thread_start_helper(&collector->listener, listen_to_kernel, collector);
}

static bool has_block_devices(const struct run *run)
{
    for (size_t i = 0; i < run->subject_count; i++)
        if (target_graph(run->subjects[i].target)->block)
            return true;
    return false;
}

static void note_log(const struct collector *collector)
{
    struct run *run = collector->run;
    const char *why = collector->overrun ? "it overflowed" : collector->unread;
    json_put(run->result.document, "kernel_log",
             json_text(collector->unread ? "unread"
                       : why             ? "overrun"
                                         : "read"));
    if (why && has_block_devices(run))
        view_note(&run->result,
                  "Resets and errors that only the kernel's log shows may have gone unseen: %s.",
                  why);
}

void collector_add_targets(struct run *run)
{
    struct collector *collector = (struct collector *)run->context.events;
    if (!collector)
        return;
    pthread_mutex_lock(&collector->gathering);
    while (collector->stack_count < run->subject_count) {
        const struct target *target = run->subjects[collector->stack_count].target;
        collector->stacks[collector->stack_count++] =
            stack_events_open(target, target_graph(target), &collector->sink);
    }
    pthread_mutex_unlock(&collector->gathering);
}

/* The run's arena owns it, since a backend may yet report what it hung on. */
static void release(void *object)
{
    struct collector *collector = object;
    for (size_t i = 0; i < collector->stack_count; i++)
        stack_events_close(collector->stacks[i]);
    pthread_mutex_destroy(&collector->gathering);
    pthread_mutex_destroy(&collector->lock);
    json_decref(collector->kept.document);
}

void collector_start(struct run *run)
{
    struct collector *collector = arena_allocate(&run->arena, 1, sizeof *collector);
    arena_defer(&run->arena, release, collector);
    *collector = (struct collector){{add, settle, expect_reset}, run, pthread_self()};
    collector->kept.document =
        json_pack("{so}", "events", json_deep_copy(result_part(&run->result, "events")));
    collector->log = os_open_kernel_log();
    if (collector->log < 0)
        collector->unread =
            errno == EPERM || errno == EACCES ? "strata may not read it" : "it cannot be read here";
    pthread_mutex_init(&collector->gathering, NULL);
    pthread_mutex_init(&collector->lock, NULL);
    if (run->context.origin_ns == 0)
        run->context.origin_ns = clock_now(run->context.clock);
    run->context.events = &collector->sink;
    collector_add_targets(run);
    start_listening(collector);
}

void collector_stop(struct run *run)
{
    struct collector *collector = (struct collector *)run->context.events;
    if (collector->listening && file_write_all(collector->ending[1], "", 1))
        pthread_join(collector->listener, NULL);
    settle(&collector->sink);
    note_log(collector);
    run->context.events = NULL;
    close(collector->ending[0]);
    close(collector->ending[1]);
    close(collector->log);
}
