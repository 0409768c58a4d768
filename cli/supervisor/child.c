/* The fork, and the child's side of it. */
#include "cli/supervisor/shared.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/process.h"
#include "core/base/file.h"
#include "core/base/interrupt.h"
#include "core/base/leftover.h"
#include "core/base/memory.h"
#include "core/base/thread.h"
#include "drivers/target/device.h"
#include "probes/run/keeper.h"
#include "probes/shared/checkpoint/checkpoint.h"

#define EVIDENCE_NS_PER_BYTE 10000 /* between copies: hundreds of times what one takes */

static struct supervisor own_supervisor; /* `page` is NULL unless this is the child */

/* A child that outlived its supervisor might go on writing, and would keep its readers waiting. */
static void *follow_supervisor(void *unused)
{
    char byte;
    while (read(own_supervisor.lifeline, &byte, 1) < 0 && errno == EINTR)
        continue;
    own_supervisor.page->state = CHILD_TAKEN_OVER;
    interrupt_raise(SIGKILL);
    const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    leftovers_remove();
    kill(getpid(), SIGKILL);
    return unused;
}

static void end_for_lack_of_memory(void)
{
    own_supervisor.page->out_of_memory = true;
    leftovers_remove();
    _exit(STATUS_UNAVAILABLE);
}

/* jansson would otherwise leave out whatever it has no memory for. */
static void *allocate_json(size_t bytes)
{
    return must_resize(NULL, bytes, 1);
}

static bool open_pipe(int ends[2])
{
    return pipe(ends) == 0 && fcntl(ends[0], F_SETFD, FD_CLOEXEC) == 0 &&
           fcntl(ends[1], F_SETFD, FD_CLOEXEC) == 0;
}

/* Signals wait meanwhile, so that none reaches the supervisor alone. */
static pid_t fork_and_pass_signals(void)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    const pid_t pid = fork();
    if (pid > 0)
        process_pass_signals_to(pid);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return pid;
}

void supervisor_start(struct run *run, uint64_t timeout_ns)
{
    int updates[2], lifeline[2];
    struct supervisor_page *page =
        mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    if (page == MAP_FAILED || !open_pipe(updates) || !open_pipe(lifeline))
        return;
    page->exit_code = STATUS_FAILED;
    page->judging = (int)run->result.judging;
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, the child's exit code is thrown away */
    const pid_t pid = fork_and_pass_signals();
    if (pid < 0)
        return;
    const bool parent = pid > 0;
    close(updates[parent]);
    close(lifeline[!parent]);
    const struct supervisor supervisor = {page, pid, updates[!parent], lifeline[parent],
                                          timeout_ns};
    if (parent) {
        keeper_stand_aside();
        _exit(supervisor_watch(&supervisor, run));
    }
    own_supervisor = supervisor;
    blocking_note_at(&page->note);
    memory_on_exhaustion(end_for_lack_of_memory);
    json_set_alloc_funcs(allocate_json, free);
    pthread_t follower;
    if (thread_start_helper(&follower, follow_supervisor, NULL))
        pthread_detach(follower);
}

void supervisor_enter(enum child_state state)
{
    struct supervisor_page *page = own_supervisor.page;
    if (!page)
        return;
    int was = page->state;
    while (was == CHILD_TAKEN_OVER ||
           !atomic_compare_exchange_strong(&page->state, &was, (int)state))
        pause();
}

static void note_flushed_disks(const struct run *run)
{
    size_t count = 0;
    for (size_t i = 0; i < run->subject_count && count < FLUSHED_DISKS_LIMIT; i++) {
        const struct target *target = run->subjects[i].target;
        if (target->kind != TARGET_DISK && *target->device->disk_sysfs)
            text_format(own_supervisor.page->flushed_disks[count++],
                        sizeof *own_supervisor.page->flushed_disks, "%s",
                        target->device->disk_sysfs);
    }
}

static void send_new(const struct run *run, const char *key, size_t *sent)
{
    const json_t *list = result_part(&run->result, key);
    if (*sent > json_array_size(list)) /* --runs has begun another result */
        *sent = 0;
    for (; *sent < json_array_size(list); ++*sent) {
        json_t *update = json_pack("{sO}", key, json_array_get(list, *sent));
        char *line = json_dumps(update, JSON_COMPACT | JSON_REAL_PRECISION(JSON_DIGITS));
        struct text text = {0};
        text_add(&text, "%s\n", line);
        file_write_all(own_supervisor.updates, text.bytes, text.length);
        text_free(&text);
        free(line);
        json_decref(update);
    }
}

static size_t share(const json_t *list, struct evidence *evidence)
{
    const size_t spare = !evidence->complete;
    const size_t length =
        json_dumpb(list, evidence->copies[spare], EVIDENCE_BYTES - 1, JSON_COMPACT);
    if (length < EVIDENCE_BYTES) {
        evidence->copies[spare][length] = '\0';
        evidence->complete = spare;
    }
    return length;
}

void supervisor_share_events(const json_t *events)
{
    if (own_supervisor.page)
        share(events, &own_supervisor.page->events);
}

static void share_checks(const struct result *result)
{
    static uint64_t due_ns;
    const uint64_t now_ns = clock_now(clock_real());
    struct supervisor_page *page = own_supervisor.page;
    page->judging = (int)result->judging;
    if (now_ns >= due_ns)
        due_ns =
            now_ns + share(result_part(result, "checks"), &page->checks) * EVIDENCE_NS_PER_BYTE;
}

void supervisor_update(const struct run *run)
{
    static size_t targets, measurements, warnings;
    if (!own_supervisor.page)
        return;
    own_supervisor.page->checkpointed = checkpoint_is_saved(run);
    if (targets == 0 && run->subject_count > 0) {
        note_flushed_disks(run);
        send_new(run, "targets", &targets);
    }
    send_new(run, "measurements", &measurements);
    send_new(run, "warnings", &warnings);
    share_checks(&run->result);
}

void supervisor_finish(int exit_code)
{
    if (own_supervisor.page)
        own_supervisor.page->exit_code = exit_code;
    supervisor_enter(CHILD_PRINTING);
}

_Noreturn void supervisor_abandon(int exit_code)
{
    /* Whoever reads our output waits for these to close. */
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    if (own_supervisor.page) {
        own_supervisor.page->abandoned = true;
        file_write_all(own_supervisor.updates, "\n", 1);
    }
    leftovers_remove();
    _exit(exit_code);
}
