/* Checks the place of a journal against the target and what is there, and creates it. */
#include "probes/powercut/journal_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/file_use.h"
#include "core/base/output.h"
#include "core/base/units.h"
#include "drivers/driver.h"
#include "drivers/guard/guard.h"
#include "drivers/os/os.h"

#define CURE "Put it on another disk, or send it to another host with --journal - and a pipe"

bool journal_is_stdout(const char *path)
{
    struct stat named, standard;
    return strcmp(path, "-") == 0 ||
           (stat(path, &named) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
            file_same(&named, &standard));
}

/* Two paths to a disk, and two namespaces of an NVMe drive, have one serial number. */
static bool is_one_disk(const struct node *a, const struct node *b)
{
    return (*a->sysfs && strcmp(a->sysfs, b->sysfs) == 0) ||
           (*a->serial && strcmp(a->serial, b->serial) == 0);
}

static bool is_on_one_adapter(const struct node *a, const struct node *b)
{
    return *a->controller.host && strcmp(a->controller.host, b->controller.host) == 0;
}

/* The name of a device under the journal, a disk if there is one, that pairs with the target's. */
static const char *find_pair(const struct target *journal, const struct target *target,
                             bool (*pairs)(const struct node *a, const struct node *b))
{
    const struct node *found = NULL;
    EACH_NODE (ours, target_graph(journal)->nodes)
        EACH_NODE (theirs, target_graph(target)->nodes)
            if ((!found || ours->kind == NODE_DISK) && pairs(ours->whole, theirs->whole))
                found = ours->whole;
    return found ? found->name : "";
}

static bool is_in_memory(const struct device *device)
{
    return strcmp(device->filesystem, "tmpfs") == 0 || strcmp(device->filesystem, "ramfs") == 0 ||
           strcmp(device->filesystem, "rootfs") == 0;
}

static bool judge_place(struct run *run, const struct target *place, const char *path,
                        struct error *error)
{
    const struct target *target = run->subjects[0].target;
    const char *disk = find_pair(place, target, is_one_disk);
    if (is_in_memory(place->device)) {
        result_warn(&run->result, "journal",
                    "%s is in memory, and survives only if this machine keeps its power", path);
        return true;
    }
    if (*disk || (target->kind == TARGET_FILE &&
                  target->device->identity.st_dev == place->device->identity.st_dev))
        return fail(error, STATUS_REFUSED, "journal",
                    "the journal %s is on the same disk as %s%s%s%s, so it would forget just what "
                    "the target forgets. Nothing was written. " CURE,
                    path, target->path, *disk ? " (" : "", disk, *disk ? ")" : "");
    disk = find_pair(place, target, is_on_one_adapter);
    if (strcmp(target->device->driver->name, "raid") == 0 && *disk)
        result_warn(&run->result, "journal",
                    "%s is on %s, behind the card under test: if its cache is lost, the journal's "
                    "end goes too and may hide that. " CURE,
                    path, disk);
    else if (target_graph(place)->devices.count == 0 || target_graph(target)->devices.count == 0)
        result_warn(&run->result, "journal",
                    "the system does not tell whether %s and %s share a disk; they must not", path,
                    target->path);
    return true;
}

static bool check_place(struct run *run, const char *path, struct error *error)
{
    const bool standard = journal_is_stdout(path);
    char file[PATH_MAX];
    struct stat identity;
    file_follow_links(path, file);
    if (standard)
        text_format(file, sizeof file, "/dev/fd/1");
    const bool exists = (standard ? fstat(STDOUT_FILENO, &identity) : stat(path, &identity)) == 0;
    if (exists && !S_ISREG(identity.st_mode))
        return true;
    struct target *place = target_describe(exists ? file : dirname(file), error);
    const bool ok = place && judge_place(run, place, standard ? "on stdout" : path, error);
    target_free(place);
    return ok;
}

static bool awaits_check(const char *path)
{
    struct text text = {0};
    struct journal journal = {0};
    struct error ignored;
    const bool awaits = output_would_replace(path) &&
                        file_read_own(path, JOURNAL_LIMIT_BYTES, &text, &ignored) &&
                        journal_parse(text_string(&text), text.length, path, &journal, &ignored) &&
                        !journal.checked && journal.count > 0 &&
                        journal.entries[journal.count - 1].kind != ENTRY_STOPPED;
    journal_free(&journal);
    text_free(&text);
    return awaits;
}

/* After a cut, the guard's advice to add --destroy would wipe out what is to be checked. */
static bool check_not_forgotten(const struct run *run, const char *path, struct error *error)
{
    if (run->settings.destroy && awaits_check(path))
        return fail(error, STATUS_REFUSED, "output",
                    "the journal %s is of a run that has not been checked. Nothing was written; "
                    "add --check to check that one, name another journal, or remove it",
                    path);
    return run->settings.destroy || !output_would_replace(path) ||
           fail(error, STATUS_REFUSED, "consent",
                "%s holds an earlier run. Nothing was written; add --check to check that one, or "
                "--destroy to overwrite the journal and %s",
                path, run->subjects[0].target->path);
}

bool journal_file_check(struct run *run, const char *path, struct error *error)
{
    const char *file = strcmp(path, "-") == 0 ? "/dev/stdout" : path;
    if (run->settings.json && journal_is_stdout(path))
        return fail_usage(error,
                          "the journal has stdout to itself: use -o FILE in place of --json");
    return (journal_is_stdout(path) ? file_use_as_output(file, "journal", error)
                                    : guard_check_output(path, "journal", error) &&
                                          output_check_kind(path, JOURNAL_NAME, "journal", error) &&
                                          check_not_forgotten(run, path, error)) &&
           check_place(run, path, error);
}

/* A new file's name is durable only with its directory. Not every filesystem can flush one. */
static void flush_directory(const char *path)
{
    char *file = realpath(path, NULL);
    const int directory = file ? open(dirname(file), O_RDONLY | O_CLOEXEC) : -1;
    if (directory >= 0) {
        fsync(directory);
        close(directory);
    }
    free(file);
}

/* Disks that share one cut are started together, so the lock comes before the file is emptied. */
static int create_locked(const char *path, struct error *error)
{
    struct stat identity;
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
    const bool opened = descriptor >= 0 && fstat(descriptor, &identity) == 0;
    if (opened && !S_ISREG(identity.st_mode))
        return descriptor;
    if (opened && flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        error_set(error, STATUS_REFUSED, "output",
                  "another run is writing the journal %s. Nothing was written; give each target a "
                  "journal of its own",
                  path);
    else if (!opened || ftruncate(descriptor, 0) != 0)
        error_set_errno(error, errno, "cannot write %s", path);
    else
        return descriptor;
    if (descriptor >= 0)
        close(descriptor);
    return -1;
}

void journal_file_mark_checked(const char *path, const struct journal *journal)
{
    struct stat status;
    if (journal->checked || strcmp(path, "-") == 0 || stat(path, &status) != 0 ||
        !S_ISREG(status.st_mode))
        return;
    const int descriptor = open(path, O_RDWR | O_APPEND | O_CLOEXEC);
    struct text line = {0};
    char last;
    journal_add_checked(&line, journal->header.sequence.run);
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 &&
        pread(descriptor, &last, 1, status.st_size - 1) == 1 && last == '\n')
        file_write_all(descriptor, line.bytes, line.length);
    text_free(&line);
    close(descriptor);
}

int journal_file_create(const char *path, struct error *error)
{
    const bool standard = journal_is_stdout(path);
    const int descriptor = file_standard_stream(path) >= 0 || standard
                               ? output_create(standard ? "/dev/stdout" : path, error)
                               : create_locked(path, error);
    if (descriptor < 0)
        return -1;
    if (!file_uses_recheck(error)) {
        close(descriptor);
        return -1;
    }
    flush_directory(standard ? "/dev/fd/1" : path);
    if (standard)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    return descriptor;
}
