#include "cli/process.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/interrupt.h"
#include "core/base/memory.h"

static atomic_int child;      /* in the escort, the process that it passes signals to */
static int verdict_pipe = -1; /* in the child, the way to the escort */

/* A second signal gives up on an orderly end; but the terminal and the escort both send the first.
 */
static void on_signal(int signal_number)
{
    static atomic_long first_s;
    const int saved = errno;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (!interrupt_signal()) {
        first_s = (long)now.tv_sec;
        interrupt_raise(signal_number);
    } else if (now.tv_sec > first_s + 1) {
        _exit(STATUS_INTERRUPTED + signal_number);
    }
    if (child > 0)
        kill(child, signal_number);
    errno = saved;
}

static void catch_signals(void)
{
    static const int stopping[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = on_signal}, before;
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(stopping); i++) {
        sigaction(stopping[i], &action, &before);
        if (stopping[i] == SIGHUP && before.sa_handler == SIG_IGN) /* under nohup */
            sigaction(SIGHUP, &before, NULL);
    }
    sigset_t continued; /* see interrupt_resumed_ns */
    sigemptyset(&continued);
    sigaddset(&continued, SIGCONT);
    sigprocmask(SIG_BLOCK, &continued, NULL);
    /* These become errors of the write concerned. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void process_prepare(void)
{
    /* Were one of them closed, a disk could be opened in its place and be printed upon. */
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDWR) != descriptor)
            _exit(STATUS_UNAVAILABLE);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) { /* each worker's queue may take one */
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    catch_signals();
}

/* The child must not outlive an escort that was killed: it might go on writing. */
static void *follow_escort(void *argument)
{
    char byte;
    while (read(*(const int *)argument, &byte, 1) < 0 && errno == EINTR)
        continue;
    kill(getpid(), SIGKILL);
    return NULL;
}

static void start_following(int descriptor)
{
    static int lifeline;
    lifeline = descriptor;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_t follower;
    if (pthread_create(&follower, NULL, follow_escort, &lifeline) == 0)
        pthread_detach(follower);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static _Noreturn void escort(pid_t pid, int verdicts)
{
    child = pid;
    uint8_t exit_code;
    ssize_t got;
    int status = 0;
    do
        got = read(verdicts, &exit_code, 1);
    while (got < 0 && errno == EINTR);
    if (got == 1) {
        nanosleep(&(struct timespec){.tv_nsec = 200 * NS_PER_MS}, NULL);
        if (waitpid(pid, &status, WNOHANG) == 0)
            fprintf(stderr, "strata: process %ld stays until the kernel gives up on its request\n",
                    (long)pid);
        _exit(exit_code);
    }
    while (waitpid(pid, &status, 0) < 0)
        if (errno != EINTR)
            _exit(STATUS_FAILED);
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_INTERRUPTED + WTERMSIG(status));
}

void process_escort(void)
{
    int verdicts[2], lifeline[2];
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, the child's exit code is thrown away */
    if (pipe(verdicts) != 0 || pipe(lifeline) != 0)
        return;
    const pid_t pid = fork();
    if (pid < 0)
        return;
    close(verdicts[pid > 0]);
    close(lifeline[pid == 0]);
    if (pid > 0)
        escort(pid, verdicts[0]);
    verdict_pipe = verdicts[1];
    start_following(lifeline[0]);
}

_Noreturn void process_abandon(int exit_code)
{
    /* Whoever reads our output waits for these to close. */
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    const uint8_t byte = (uint8_t)exit_code;
    while (verdict_pipe >= 0 && write(verdict_pipe, &byte, 1) < 0 && errno == EINTR)
        continue;
    _exit(exit_code);
}
