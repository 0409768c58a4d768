#include "probes/fs/janitor.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/program.h"
#include "probes/fs/system.h"
#include "probes/fs/work_dir.h"

#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW)

struct chore {
    char path[PATH_MAX];
    struct stat identity; /* whoever may write to the parent could swap it for another */
};

static struct chore *chores; /* in shared memory */
static size_t chore_count;
static pid_t janitor = -1;
static int leash = -1; /* a pipe that closes when the run's last thread has ended */

/* Takes over the descriptor. */
static void remove_own_files(int descriptor, bool with_subdirectories)
{
    DIR *directory = fdopendir(descriptor);
    for (const struct dirent *found; directory && (found = readdir(directory));) {
        if (is_work_name(found->d_name, false)) {
            unlinkat(descriptor, found->d_name, 0);
        } else if (with_subdirectories && is_work_name(found->d_name, true)) {
            remove_own_files(openat(descriptor, found->d_name, DIRECTORY_FLAGS), false);
            unlinkat(descriptor, found->d_name, AT_REMOVEDIR);
        }
    }
    if (directory)
        closedir(directory);
}

static void do_chore(const struct chore *chore)
{
    for (uint32_t pass = 0; rmdir(chore->path) != 0 && pass < REMOVAL_PASSES; pass++) {
        struct stat found;
        const int descriptor = open(chore->path, DIRECTORY_FLAGS);
        if (fstat(descriptor, &found) != 0 || !file_same(&found, &chore->identity))
            return;
        remove_own_files(descriptor, true);
    }
}

/* Under a name of its own, it is spared by what kills all of strata. */
static _Noreturn void await_the_end(void)
{
    system_name_process("fs-janitor");
    char byte;
    if (read(leash, &byte, 1) == 0)
        for (size_t i = 0; i < chore_count; i++)
            do_chore(&chores[i]);
    _exit(STATUS_OK);
}

void janitor_start(size_t count)
{
    void *shared =
        mmap(NULL, count * sizeof *chores, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    if (shared == MAP_FAILED)
        return;
    chores = shared;
    chore_count = count;
    janitor = program_fork_survivor(&leash);
    if (janitor == 0)
        await_the_end();
}

void janitor_note(size_t index, const char *path, int directory)
{
    if (index >= chore_count)
        return;
    struct chore *chore = &chores[index];
    text_format(chore->path, sizeof chore->path, "%s", path);
    if (fstat(directory, &chore->identity) != 0)
        chore->identity = (struct stat){0};
}

/* By a signal, since a thread that hangs keeps its copy of the leash. */
void janitor_dismiss(void)
{
    if (janitor > 0 && kill(janitor, SIGKILL) == 0)
        waitpid(janitor, NULL, 0);
    if (chore_count > 0) {
        close(leash);
        munmap(chores, chore_count * sizeof *chores);
    }
    janitor = leash = -1;
    chore_count = 0;
}
