/* The fork, and the child's side of it. */
#include "cli/escort/shared.h"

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
#include "drivers/device.h"

#define FOLLOWER_STACK_BYTES (256 * 1024)

static struct escort link_to_escort; /* `page` is NULL unless this is the child */

/* A child that outlived its escort might go on writing, and would keep its readers waiting. */
static void *follow_escort(void *unused)
{
    char byte;
    while (read(link_to_escort.lifeline, &byte, 1) < 0 && errno == EINTR)
        continue;
    link_to_escort.page->stage = STAGE_TAKEN_OVER;
    interrupt_raise(SIGKILL);
    const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    leftovers_remove();
    kill(getpid(), SIGKILL);
    return unused;
}

static void start_following(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, FOLLOWER_STACK_BYTES);
    pthread_t follower;
    if (pthread_create(&follower, &attributes, follow_escort, NULL) == 0)
        pthread_detach(follower);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void end_for_lack_of_memory(void)
{
    link_to_escort.page->out_of_memory = true;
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

/* Signals wait meanwhile, so that none reaches the escort alone. */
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

void escort_start(struct run *run, uint64_t timeout_ns)
{
    int updates[2], lifeline[2];
    struct escort_page *page =
        mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    if (page == MAP_FAILED || !open_pipe(updates) || !open_pipe(lifeline))
        return;
    page->exit_code = STATUS_FAILED;
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, the child's exit code is thrown away */
    const pid_t pid = fork_and_pass_signals();
    if (pid < 0)
        return;
    const bool parent = pid > 0;
    close(updates[parent]);
    close(lifeline[!parent]);
    const struct escort escort = {page, pid, updates[!parent], lifeline[parent], timeout_ns};
    if (parent)
        _exit(escort_watch(&escort, run));
    link_to_escort = escort;
    blocking_note_at(&page->note);
    memory_on_exhaustion(end_for_lack_of_memory);
    json_set_alloc_funcs(allocate_json, free);
    start_following();
}

void escort_enter(enum stage stage)
{
    struct escort_page *page = link_to_escort.page;
    if (!page)
        return;
    int was = page->stage;
    while (was == STAGE_TAKEN_OVER ||
           !atomic_compare_exchange_strong(&page->stage, &was, (int)stage))
        pause();
}

static void note_flushed_disks(const struct run *run)
{
    size_t count = 0;
    for (size_t i = 0; i < run->subject_count && count < FLUSHED_DISKS_LIMIT; i++) {
        const struct target *target = run->subjects[i].target;
        if (target->kind != TARGET_DISK && *target->device->disk_sysfs)
            text_format(link_to_escort.page->flushed_disks[count++],
                        sizeof *link_to_escort.page->flushed_disks, "%s",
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
        file_write_all(link_to_escort.updates, text.bytes, text.length);
        text_free(&text);
        free(line);
        json_decref(update);
    }
}

void escort_update(const struct run *run)
{
    static size_t targets, measurements, warnings;
    if (!link_to_escort.page)
        return;
    if (targets == 0 && run->subject_count > 0) {
        note_flushed_disks(run);
        send_new(run, "targets", &targets);
    }
    send_new(run, "measurements", &measurements);
    send_new(run, "warnings", &warnings);
}

void escort_finish(int exit_code)
{
    if (link_to_escort.page)
        link_to_escort.page->exit_code = exit_code;
    escort_enter(STAGE_PRINTING);
}

_Noreturn void escort_abandon(int exit_code)
{
    /* Whoever reads our output waits for these to close. */
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    if (link_to_escort.page) {
        link_to_escort.page->abandoned = true;
        file_write_all(link_to_escort.updates, "\n", 1);
    }
    leftovers_remove();
    _exit(exit_code);
}
