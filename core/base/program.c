#include "core/base/program.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/interrupt.h"

#define LOOK_MS 50
#define REAP_NS NS_PER_S        /* one that is stuck on a disk outlives even SIGKILL */
#define GRACE_NS (2 * NS_PER_S) /* after an interrupt, a program may be run to clean up */

extern char **environ; /* NOLINT(readability-redundant-declaration): not on every system */

/* The signals that strata blocks or ignores are the program's own to handle. */
static void default_signals(posix_spawnattr_t *attributes)
{
    sigset_t ignored_here, none;
    sigemptyset(&none);
    sigemptyset(&ignored_here);
    sigaddset(&ignored_here, SIGPIPE);
    sigaddset(&ignored_here, SIGXFSZ);
    posix_spawnattr_setsigdefault(attributes, &ignored_here);
    posix_spawnattr_setsigmask(attributes, &none);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
}

int program_start(struct program *program, const char *const *words, int output, bool quiet)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    default_signals(&attributes);
    if (output != STDOUT_FILENO)
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (quiet) {
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    }
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, the exit status is thrown away */
    *program = (struct program){0};
    const int number =
        posix_spawnp(&program->pid, words[0], &actions, &attributes, (char *const *)words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return number;
}

bool program_has_ended(struct program *program)
{
    int status;
    if (!program->ended && waitpid(program->pid, &status, WNOHANG) == program->pid) {
        program->ended = true;
        program->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return program->ended;
}

bool program_ends_within(struct program *program, uint64_t ns)
{
    for (uint64_t waited_ns = 0; waited_ns < ns && !program_has_ended(program);
         waited_ns += NS_PER_MS)
        poll(NULL, 0, 1);
    return program_has_ended(program);
}

static int drain(int input, uint64_t timeout_ns, size_t limit_bytes, struct text *output)
{
    const uint64_t start_ns = clock_now(clock_real());
    while (output->length <= limit_bytes) {
        char bytes[4096];
        if (poll(&(struct pollfd){input, POLLIN, 0}, 1, LOOK_MS) > 0) {
            const ssize_t length = read(input, bytes, sizeof bytes);
            if (length <= 0)
                return length == 0 ? 0 : errno;
            text_add_bytes(output, bytes, (size_t)length);
        }
        const uint64_t waited_ns = clock_now(clock_real()) - start_ns;
        if (interrupt_signal() && waited_ns > GRACE_NS)
            return EINTR;
        if (waited_ns > timeout_ns)
            return ETIMEDOUT;
    }
    return EFBIG;
}

int program_capture(const char *const *words, uint64_t timeout_ns, size_t limit_bytes,
                    struct text *output)
{
    int ends[2];
    struct program program;
    if (pipe(ends) != 0)
        return errno;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    int number = program_start(&program, words, ends[1], true);
    close(ends[1]);
    if (number == 0) {
        number = drain(ends[0], timeout_ns, limit_bytes, output);
        if (number != 0)
            kill(program.pid, SIGKILL);
        program_ends_within(&program, REAP_NS);
    }
    close(ends[0]);
    return number;
}

pid_t program_fork_survivor(int *leash)
{
    int ends[2];
    if (pipe(ends) != 0)
        return -1;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    const pid_t pid = fork();
    close(ends[pid == 0]);
    *leash = ends[pid != 0];
    if (pid != 0) {
        pthread_sigmask(SIG_SETMASK, &before, NULL);
        return pid;
    }
    setsid();
    const int nowhere = open("/dev/null", O_RDWR);
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        dup2(nowhere, descriptor);
    return 0;
}
