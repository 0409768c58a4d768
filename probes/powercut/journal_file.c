#include "probes/powercut/journal_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/memory.h"
#include "drivers/driver.h"
#include "drivers/guard.h"
#include "drivers/os/os.h"
#include "probes/powercut/journal.h"

#define CURE "Put it on another disk, or send it to another host with --journal - and a pipe"

bool journal_is_stdout(const char *path)
{
    struct stat named, standard;
    return strcmp(path, "-") == 0 ||
           (stat(path, &named) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
            file_same(&named, &standard));
}

/* The disks under a target, and those that hold the files behind its loop devices. */
static void list_disks(const struct target *target, struct lower_devices *disks)
{
    const struct lower_devices *lower = &target->device->lower;
    for (size_t i = 0; i < lower->count; i++)
        lower_devices_add(disks, lower->at[i].sysfs);
    for (size_t i = 0; i < disks->count; i++) {
        char file[PATH_MAX];
        struct error unheeded;
        if (!sysfs_text(disks->at[i].disk_sysfs, "loop/backing_file", file, sizeof file))
            continue;
        struct target *behind = target_describe(file, &unheeded);
        for (size_t j = 0; behind && j < behind->device->lower.count; j++)
            lower_devices_add(disks, behind->device->lower.at[j].sysfs);
        target_free(behind);
    }
}

/* Two paths to a disk, and two namespaces of an NVMe drive, have one serial number. */
static bool is_one_disk(const char *a, const char *b)
{
    char serials[2][SERIAL_BYTES] = {"", ""};
    disk_read_serial(a, serials[0], SERIAL_BYTES);
    disk_read_serial(b, serials[1], SERIAL_BYTES);
    return strcmp(a, b) == 0 || (*serials[0] && strcmp(serials[0], serials[1]) == 0);
}

static bool is_on_one_adapter(const char *a, const char *b)
{
    const char *host = strstr(a, "/host"), *end = host ? strchr(host + 1, '/') : NULL;
    return end && strncmp(a, b, (size_t)(end + 1 - a)) == 0;
}

/* Names the last, and so the lowest, of the journal's disks that pairs with one of the target's. */
static bool find_pair(const struct target *journal, const struct target *target,
                      bool (*pairs)(const char *a, const char *b), char name[NAME_MAX])
{
    struct lower_devices ours = {0}, theirs = {0};
    list_disks(journal, &ours);
    list_disks(target, &theirs);
    name[0] = '\0';
    for (size_t i = 0; i < ours.count; i++)
        for (size_t j = 0; j < theirs.count; j++)
            if (pairs(ours.at[i].disk_sysfs, theirs.at[j].disk_sysfs))
                text_format(name, NAME_MAX, "%s", sysfs_name(ours.at[i].disk_sysfs));
    lower_devices_free(&ours);
    lower_devices_free(&theirs);
    return *name;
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
    char disk[NAME_MAX];
    if (is_in_memory(place->device)) {
        result_warn(&run->result, "journal",
                    "%s is in memory, and survives only if this machine keeps its power", path);
        return true;
    }
    if (find_pair(place, target, is_one_disk, disk) ||
        (target->kind == TARGET_FILE &&
         target->device->identity.st_dev == place->device->identity.st_dev))
        return fail(error, STATUS_REFUSED, "journal",
                    "the journal %s is on the same disk as %s%s%s%s, so it would forget just what "
                    "the target forgets. Nothing was written. " CURE,
                    path, target->path, *disk ? " (" : "", disk, *disk ? ")" : "");
    if (strcmp(target->device->driver->name, "raid") == 0 &&
        find_pair(place, target, is_on_one_adapter, disk))
        result_warn(&run->result, "journal",
                    "%s is on %s, behind the card under test: if its cache is lost, the journal's "
                    "end goes too and may hide that. " CURE,
                    path, disk);
    else if (place->device->lower.count == 0 || target->device->lower.count == 0)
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
    text_format(file, sizeof file, "%s", standard ? "/dev/fd/1" : path);
    const bool exists = (standard ? fstat(STDOUT_FILENO, &identity) : stat(path, &identity)) == 0;
    if (exists && !S_ISREG(identity.st_mode))
        return true;
    struct target *place = target_describe(exists ? file : dirname(file), error);
    const bool ok = place && judge_place(run, place, standard ? "on stdout" : path, error);
    target_free(place);
    return ok;
}

static bool check_content(const char *path, struct error *error)
{
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || file.st_size == 0)
        return true;
    char start[sizeof JOURNAL_NAME] = "";
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t length = descriptor < 0 ? -1 : read(descriptor, start, sizeof start - 1);
    if (descriptor >= 0)
        close(descriptor);
    return (length > 0 && memcmp(start, JOURNAL_NAME, (size_t)length) == 0) ||
           fail(error, STATUS_REFUSED, "output",
                "%s exists and is no journal. Nothing was written; name another file", path);
}

static bool check_apart(const struct settings *settings, const char *path, struct error *error)
{
    const char *const outputs[] = {settings->output_path, settings->html_path, settings->csv_path,
                                   settings->stream_path, settings->log_path};
    struct stat journal, output;
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        if (outputs[i] && (journal_is_stdout(path)
                               ? strcmp(outputs[i], "-") != 0 && journal_is_stdout(outputs[i])
                               : stat(path, &journal) == 0 && stat(outputs[i], &output) == 0 &&
                                     file_same(&journal, &output)))
            return fail_usage(error, "%s is the journal too: give each its own file", outputs[i]);
    return !settings->json || !journal_is_stdout(path) ||
           fail_usage(error, "the journal has stdout to itself: use -o FILE in place of --json");
}

bool journal_file_check(struct run *run, const char *path, struct error *error)
{
    return check_apart(&run->settings, path, error) &&
           (journal_is_stdout(path) ||
            (guard_check_output(path, run->operands, run->operand_count, error) &&
             check_content(path, error))) &&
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

int journal_file_create(struct run *run, const char *path, struct error *error)
{
    const bool standard = journal_is_stdout(path);
    const int descriptor =
        standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                 : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666);
    if (descriptor < 0) {
        error_set_errno(error, errno, "cannot write the journal %s", path);
        return -1;
    }
    /* Only now is it known where a link to no file led, and whether an output has the same name. */
    if (!check_apart(&run->settings, path, error) || !check_place(run, path, error)) {
        close(descriptor);
        return -1;
    }
    flush_directory(standard ? "/dev/fd/1" : path);
    if (standard)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    return descriptor;
}
