#include "core/base/leftover.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/text.h"

#define LEFTOVERS_LIMIT 1024

/* Whoever takes a path out of its slot removes the file. */
static struct {
    _Atomic(char *) path;
    atomic_int descriptor_plus_one;
} slots[LEFTOVERS_LIMIT];

static atomic_long owner; /* a forked child must leave its parent's files alone */

void leftovers_remove(void)
{
    for (size_t i = 0; i < LEFTOVERS_LIMIT && owner == getpid(); i++) {
        const char *path = atomic_exchange(&slots[i].path, NULL);
        if (path)
            unlink(path);
    }
}

static void remove_and_die(int signal_number)
{
    leftovers_remove();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

/* Signals that have a handler already lead to an orderly end, or to none. */
static void catch_endings(void)
{
    static const int fatal[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGTRAP,  SIGABRT, SIGBUS,
                                SIGFPE,  SIGUSR1, SIGSEGV, SIGUSR2, SIGPIPE,  SIGALRM, SIGTERM,
                                SIGXCPU, SIGXFSZ, SIGSYS,  SIGPROF, SIGVTALRM};
    struct sigaction action = {.sa_handler = remove_and_die}, before;
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        if (sigaction(fatal[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(fatal[i], &action, NULL);
    owner = getpid();
    atexit(leftovers_remove);
}

int leftover_create(const char *directory, char *path, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, catch_endings);
    errno = ENAMETOOLONG;
    const int descriptor =
        text_format(path, size, "%s/strata-scratch-safe-to-delete-XXXXXX", directory)
            ? mkostemp(path, O_CLOEXEC)
            : -1;
    if (descriptor < 0)
        return -1;
    for (size_t i = 0; i < LEFTOVERS_LIMIT; i++) {
        if (atomic_compare_exchange_strong(&slots[i].descriptor_plus_one, &(int){0},
                                           descriptor + 1)) {
            slots[i].path = must_copy(path);
            return descriptor;
        }
    }
    unlink(path);
    close(descriptor);
    errno = EMFILE;
    return -1;
}

void leftover_remove(int descriptor)
{
    for (size_t i = 0; i < LEFTOVERS_LIMIT && descriptor >= 0; i++) {
        if (slots[i].descriptor_plus_one != descriptor + 1)
            continue;
        char *path = atomic_exchange(&slots[i].path, NULL);
        if (path)
            unlink(path);
        free(path);
        slots[i].descriptor_plus_one = 0;
        return;
    }
}
