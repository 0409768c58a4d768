/* The supervisor's watch over its child. */
#include "cli/supervisor/shared.h"

#include <signal.h>
#include <stdio.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/process.h"
#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "drivers/os/os.h"
#include "drivers/os/sysfs.h"

#define POLL_NS (200 * NS_PER_MS)
#define GRACE_NS (200 * NS_PER_MS)    /* for a child that is told to end */
#define LEAST_PATIENCE_NS NS_PER_S    /* the main thread also waits for its own pages and outputs */
#define INTERRUPTED_NS (2 * NS_PER_S) /* the patience once a signal has come */
#define SUSPENDED_NS NS_PER_S         /* a gap this long between polls was Ctrl-Z */

/* Linux wakes a thread that waits for a request once a minute, to show that it is no deadlock. */
#define IDLE_WAKEUP_NS (50 * NS_PER_S)

struct supervision {
    const struct supervisor *supervisor;
    struct text updates;
    bool listening;
    int status; /* from waitpid; -1 until the child has ended */

    /* The main thread has shown no sign of life since then, when these were its counts. */
    uint64_t since_ns, polled_ns;
    uint64_t serial, wakeups, writes;
};

static void on_child_signal(int signal_number)
{
    (void)signal_number;
}

static bool take_updates(struct supervision *watch)
{
    char bytes[16384];
    const ssize_t length = read(watch->supervisor->updates, bytes, sizeof bytes);
    watch->listening = length != 0;
    if (length > 0)
        text_add_bytes(&watch->updates, bytes, (size_t)length);
    return length > 0;
}

/* SIGCHLD is blocked but here, so that the child cannot end unnoticed just before the wait. */
static bool wait_for_news(struct supervision *watch, uint64_t wait_ns)
{
    sigset_t open_to_child;
    sigprocmask(SIG_BLOCK, NULL, &open_to_child);
    sigdelset(&open_to_child, SIGCHLD);
    fd_set readable;
    FD_ZERO(&readable);
    if (watch->listening)
        FD_SET(watch->supervisor->updates, &readable);
    const struct timespec wait = timespec_of(wait_ns);
    return pselect(watch->supervisor->updates + 1, &readable, NULL, NULL, &wait, &open_to_child) >
               0 &&
           take_updates(watch);
}

static bool has_ended(struct supervision *watch)
{
    int status;
    if (watch->status < 0 && waitpid(watch->supervisor->child, &status, WNOHANG) > 0)
        watch->status = status;
    return watch->status >= 0;
}

/* A flush of the page cache is one long wait, and alive while the disk takes writes. */
static uint64_t writes_completed(const struct supervisor_page *page)
{
    uint64_t writes = 0;
    for (size_t i = 0; i < FLUSHED_DISKS_LIMIT && *page->flushed_disks[i]; i++) {
        uint64_t fields[STAT_FIELDS];
        sysfs_stat(page->flushed_disks[i], fields);
        writes += fields[STAT_WRITES];
    }
    return writes;
}

/*
 * For how long the child's main thread has been in one wait for a device. Within an access that
 * it has announced any wait counts; outside, only one that no signal can end, which a pipe's is
 * not.
 */
static uint64_t stuck_ns(struct supervision *watch, uint64_t now_ns)
{
    const struct supervisor_page *page = watch->supervisor->page;
    const uint64_t serial = page->note.serial;
    const struct process_wait wait = os_process_wait(watch->supervisor->child);
    const bool blocked = wait.state == PROCESS_BLOCKED || wait.state == PROCESS_ENDING ||
                         (serial % 2 == 1 && wait.state != PROCESS_RUNNABLE);
    const uint64_t writes = blocked && serial % 2 == 0 ? writes_completed(page) : 0;
    const uint64_t waited_ns = now_ns - watch->since_ns;
    const bool unchanged = serial == watch->serial && writes == watch->writes &&
                           wait.wakeups - watch->wakeups <= waited_ns / IDLE_WAKEUP_NS &&
                           now_ns - watch->polled_ns < SUSPENDED_NS;
    watch->polled_ns = now_ns;
    if (blocked && unchanged)
        return waited_ns;
    watch->since_ns = now_ns;
    watch->serial = serial;
    watch->wakeups = wait.wakeups;
    watch->writes = writes;
    return 0;
}

/* Returns how long the child had been stuck, or 0 if it has ended or has said that it cannot. */
static uint64_t wait_for_child(struct supervision *watch)
{
    const uint64_t least_ns = max_u64(watch->supervisor->timeout_ns, LEAST_PATIENCE_NS);
    while (!has_ended(watch) && !watch->supervisor->page->abandoned) {
        if (wait_for_news(watch, POLL_NS))
            continue;
        const uint64_t now_ns = clock_now(clock_real());
        if (now_ns - watch->polled_ns < POLL_NS / 2)
            continue;
        const uint64_t waited_ns = stuck_ns(watch, now_ns);
        const uint64_t timeout_ns =
            max_u64(least_ns, watch->supervisor->page->note.allowed_s * NS_PER_S);
        const bool hurried = interrupt_signal() || watch->supervisor->page->out_of_memory ||
                             os_process_wait(watch->supervisor->child).state == PROCESS_ENDING;
        if (waited_ns >= (hurried ? min_u64(timeout_ns, INTERRUPTED_NS) : timeout_ns))
            return waited_ns;
    }
    return 0;
}

/* A thread that is stuck takes SIGKILL when its call returns, and so never issues another. */
static void end_child(struct supervision *watch)
{
    const uint64_t until_ns = clock_now(clock_real()) + GRACE_NS;
    if (!watch->supervisor->page->abandoned)
        close(watch->supervisor->lifeline);
    while (!has_ended(watch) && clock_now(clock_real()) < until_ns)
        wait_for_news(watch, GRACE_NS / 4);
    if (!has_ended(watch))
        kill(watch->supervisor->child, SIGKILL);
}

static void expect_child_signal(void)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, NULL);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_child_signal}, NULL);
}

int supervisor_watch(const struct supervisor *supervisor, struct run *run)
{
    struct supervision watch = {.supervisor = supervisor, .listening = true, .status = -1};
    expect_child_signal();
    watch.since_ns = watch.polled_ns = clock_now(clock_real());
    struct ending ending = {.stuck_ns = wait_for_child(&watch)};
    ending.state = (enum child_state)atomic_exchange(&supervisor->page->state, CHILD_TAKEN_OVER);
    ending.status = watch.status;
    if (ending.status < 0 && os_process_wait(supervisor->child).state == PROCESS_ENDING)
        ending.stuck_ns = 0;
    if (ending.status < 0)
        end_child(&watch);
    process_pass_signals_to(0);
    if (!has_ended(&watch))
        fprintf(stderr, "strata: process %ld stays until the kernel gives up on its request\n",
                (long)supervisor->child);

    int exit_code = supervisor->page->exit_code;
    if (ending.state < CHILD_PRINTING) {
        while (wait_for_news(&watch, 0))
            continue;
        exit_code = supervisor_take_over(supervisor, &ending, text_string(&watch.updates), run);
    } else if (ending.status >= 0) {
        exit_code = WIFEXITED(ending.status) ? WEXITSTATUS(ending.status)
                                             : STATUS_INTERRUPTED + WTERMSIG(ending.status);
    }
    text_free(&watch.updates);
    return exit_code;
}
