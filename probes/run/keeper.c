/* The process that puts settings back, and the wait for it. */
#include "probes/run/keeper.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/program.h"
#include "core/result/view.h"
#include "probes/shared/command.h"

#define LOOK_MS 100
#define PATIENCE_MS 5000 /* for one write: a change of scheduler waits for the queue to empty */

static struct logbook *logbook;
static int alive[2] = {-1, -1}; /* a pipe that closes when the keeper ends */
static int leash = -1;          /* and one that closes when the measuring process does */
static pid_t keeper;

void keeper_prepare(void)
{
    void *shared =
        mmap(NULL, sizeof *logbook, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    if (shared != MAP_FAILED && pipe(alive) == 0)
        logbook = shared;
}

struct logbook *keeper_logbook(void)
{
    return logbook;
}

static void let_go(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

void keeper_stand_aside(void)
{
    let_go(&alive[1]);
}

static bool closes_within(int pipe_end, int wait_ms)
{
    int ready;
    while ((ready = poll(&(struct pollfd){pipe_end, POLLIN, 0}, 1, wait_ms)) < 0 && errno == EINTR)
        continue;
    return ready > 0;
}

/* A process with a thread stuck in the kernel closes nothing, hence the look at the logbook. */
static _Noreturn void keep(void)
{
    while (!closes_within(leash, LOOK_MS) && !(logbook->closing && !logbook->applying))
        continue;
    logbook_close(logbook);
    _exit(STATUS_OK);
}

void keeper_start(void)
{
    if (!logbook)
        return;
    keeper = program_fork_survivor(&leash);
    if (keeper == 0)
        keep();
    let_go(&alive[1]);
}

void command_add_setting(struct text *command, const struct logbook_entry *entry, const char *value)
{
    char path[PATH_MAX];
    text_format(path, sizeof path, "/sys/block/%s/%s", entry->device, entry->place);
    text_add(command, "echo");
    command_add_word(command, value);
    text_add(command, " >");
    command_add_word(command, path);
}

void keeper_announce(struct text *out)
{
    if (!logbook)
        return;
    text_add(out, "# strata puts the settings back. Should all its processes be killed, run:\n");
    for (size_t i = 0; i < logbook->count; i++) {
        command_add_setting(out, &logbook->entries[i], logbook->entries[i].was);
        text_add(out, "\n");
    }
}

/* False if the keeper is stuck. Where it was killed, this process does its work. */
static bool wait_for_keeper(void)
{
    logbook->closing = true;
    let_go(&leash);
    let_go(&alive[1]);
    for (size_t writes = logbook->writes; !closes_within(alive[0], PATIENCE_MS);
         writes = logbook->writes)
        if (writes == logbook->writes)
            return logbook->closed;
    if (keeper > 0)
        waitpid(keeper, NULL, 0);
    if (!logbook->closed)
        logbook_close(logbook);
    return true;
}

/* A new scheduler brings its own values of the rest, which nobody chose. */
static size_t tell_foreign(struct result *result)
{
    size_t count = 0;
    for (size_t i = 0; i < logbook->count; i++) {
        const struct logbook_entry *entry = &logbook->entries[i];
        const struct logbook_entry *first = &logbook->entries[entry->family];
        if (!entry->foreign ||
            (first != entry && first->foreign && text_ends_with(first->place, "scheduler")))
            continue;
        count++;
        result_add_warning(result, (struct notice){"changed", 0, entry->device},
                           "someone else set %s to %s meanwhile, and strata leaves it so",
                           strrchr(entry->place, '/') + 1, entry->was);
    }
    return count;
}

static size_t list_astray(struct result *result)
{
    json_t *view = NULL;
    size_t count = 0;
    for (size_t i = 0; i < logbook->count; i++) {
        const struct logbook_entry *entry = &logbook->entries[i];
        const bool in_doubt = !logbook->closed && logbook->writing > 0 &&
                              logbook->entries[logbook->writing - 1].family == entry->family;
        if (!in_doubt && !logbook_is_astray(entry))
            continue;
        struct text *command = arena_text(&result->arena);
        command_add_setting(command, entry, entry->was);
        view = count++ ? view : view_verbatim(result, "Not put back");
        view_add_verbatim(view, "%s", text_string(command));
    }
    return count;
}

void keeper_finish(struct result *result)
{
    if (!logbook || logbook->count == 0)
        return;
    const bool done = wait_for_keeper();
    const size_t foreign = tell_foreign(result), astray = list_astray(result);
    result_find(result, "restored", json_boolean(astray == 0));
    if (astray == 0) {
        view_note(result, "Every %ssetting is back as it was.", foreign ? "other " : "");
        return;
    }
    struct error error;
    error_set(&error, STATUS_FAILED, "unrestored", "%s",
              done ? "the kernel refused to put a setting back: run the commands under \"Not put "
                     "back\" once the disk is in order"
                   : "settings cannot be put back while the disk hangs. A process of strata stays, "
                     "and does it as soon as the disk answers");
    error.faultless = true;
    result_add_error(result, &error);
}
