#include "cli/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/interrupt.h"
#include "core/base/leftover.h"
#include "core/base/memory.h"
#include "drivers/os/os.h"

static atomic_int child; /* in the supervisor, the process that it passes signals to */

static void pass_on(int signal_number)
{
    const int saved = errno;
    if (child > 0)
        kill(child, signal_number);
    errno = saved;
}

/* A second signal gives up on an orderly end; but the terminal and the supervisor both send the
 * first.
 */
static void on_signal(int signal_number)
{
    static atomic_long first_s;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (!interrupt_signal()) {
        first_s = (long)now.tv_sec;
        interrupt_raise(signal_number);
    } else if (now.tv_sec > first_s + 1) {
        leftovers_remove();
        _exit(STATUS_INTERRUPTED + signal_number);
    }
    pass_on(signal_number);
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
    os_adapt_clock();
    catch_signals();
}

void process_pass_signals_to(pid_t process)
{
    child = process;
    const struct sigaction action = {.sa_handler = pass_on};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
}
