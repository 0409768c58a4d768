#include "probes/watch/command.h"

#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/clock.h"

#define PAUSE_NS (10 * NS_PER_MS)
#define OWN_SIGNAL_NS (200 * NS_PER_MS) /* a terminal's Ctrl-C has reached the command too */
#define GRACE_NS NS_PER_S

extern char **environ; /* NOLINT(readability-redundant-declaration): not on every system */

bool command_start(struct command *command, char *const *words, bool spare_stdout,
                   struct error *error)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t ignored_here, none;
    sigemptyset(&none);
    sigemptyset(&ignored_here);
    sigaddset(&ignored_here, SIGPIPE);
    sigaddset(&ignored_here, SIGXFSZ);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &ignored_here);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    if (spare_stdout)
        posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, the exit status is thrown away */
    const int number = posix_spawnp(&command->pid, words[0], &actions, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return number == 0 || fail_errno(error, number, "cannot run %s", words[0]);
}

bool command_has_ended(struct command *command)
{
    int status;
    if (!command->ended && waitpid(command->pid, &status, WNOHANG) == command->pid) {
        command->ended = true;
        command->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return command->ended;
}

static bool ends_within(struct command *command, uint64_t ns)
{
    const struct timespec pause = timespec_of(PAUSE_NS);
    for (uint64_t waited_ns = 0; waited_ns < ns && !command_has_ended(command);
         waited_ns += PAUSE_NS)
        nanosleep(&pause, NULL);
    return command_has_ended(command);
}

void command_interrupt(struct command *command, int signal_number)
{
    if (!ends_within(command, OWN_SIGNAL_NS) && kill(command->pid, signal_number) == 0)
        ends_within(command, GRACE_NS);
}
