/* Grants consent to write, after the checks for permission, users and signatures. */
#include "drivers/guard/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/file_use.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "drivers/os/os.h"

#define SIGNATURE_BYTES 256

struct consent {
    const struct target *target;
    uint64_t offset, length;
    struct claim *claim;
    struct descriptors writable;
};

static uint64_t digest_of(const char *found)
{
    uint64_t sum = GOLDEN_GAMMA;
    for (; *found; found++)
        sum = derive_key(sum, (uint8_t)*found);
    return sum % UINT32_MAX + 1;
}

uint64_t guard_signature_of(const struct target *target)
{
    char found[SIGNATURE_BYTES] = "";
    struct error unread;
    return os_find_signature(target, found, sizeof found, &unread) && !*found ? 0
                                                                              : digest_of(found);
}

/* With --force the answer would change nothing, so a disk too broken to probe stays writable. */
static bool check_signature(const struct target *target, const struct permission *permission,
                            struct error *error)
{
    char found[SIGNATURE_BYTES] = "";
    if (permission->force)
        return true;
    if (!os_find_signature(target, found, sizeof found, error))
        return permission->old_signature == digest_of("");
    return !*found || permission->old_signature == digest_of(found) ||
           fail_advising(error, "; add {force} to destroy it", STATUS_REFUSED, "signature",
                         "%s holds %s. Nothing was written", target->path, found);
}

/* The claim comes first, so that nothing can be mounted between the checks and the writes. */
static bool check_and_open(struct consent *consent, const struct permission *permission,
                           struct error *error)
{
    const struct target *target = consent->target;
    if (target->kind == TARGET_MEMORY)
        return fail_usage(error, "%s discards what is written, so only reading it means anything",
                          target->path);
    if (!permission->destroy)
        return fail_advising(error, "; add {destroy} if its data may be lost", STATUS_REFUSED,
                             "consent", "this would overwrite %s. Nothing was written",
                             target->path);
    consent->claim = os_claim(target, error);
    if (!consent->claim || !check_signature(target, permission, error))
        return false;
    /* Even closing a node that was opened for writing makes udev probe it again. */
    if (permission->dry_run)
        return true;
    if (!target_open_descriptors(target, O_RDWR, &consent->writable, error))
        return false;
    if (target->kind == TARGET_DISK)
        os_unprotect_label(consent->writable.cached, true);
    return true;
}

struct consent *guard_grant(const struct target *target, const struct permission *permission,
                            struct error *error)
{
    struct consent *consent = must_allocate(1, sizeof *consent);
    *consent = (struct consent){target, permission->offset, permission->length, NULL, {-1, -1}};
    if (target->kind != TARGET_DIRECTORY && !check_and_open(consent, permission, error)) {
        guard_release(consent);
        return NULL;
    }
    if (permission->dry_run)
        consent->length = 0;
    return consent;
}

void guard_release(struct consent *consent)
{
    if (!consent)
        return;
    if (consent->writable.cached >= 0 && consent->target->kind == TARGET_DISK)
        os_unprotect_label(consent->writable.cached, false);
    descriptors_close(&consent->writable);
    os_release_claim(consent->claim);
    free(consent);
}

const struct descriptors *consent_descriptors(const struct consent *consent)
{
    const struct target *target = consent->target;
    return target->kind == TARGET_DIRECTORY ? &target->device->scratch : &consent->writable;
}

bool consent_reopen(const struct consent *consent, int flags, struct descriptors *descriptors,
                    struct error *error)
{
    if (consent->writable.cached < 0)
        return fail(error, STATUS_REFUSED, "consent", "%s may not be written",
                    consent->target->path);
    return target_open_descriptors(consent->target, O_RDWR | flags, descriptors, error);
}

bool consent_covers(const struct consent *consent, const struct target *target, uint64_t offset,
                    uint64_t length)
{
    return consent && consent->target == target && consent->length > 0 &&
           offset >= consent->offset && length <= consent->length &&
           offset - consent->offset <= consent->length - length;
}

/* Of character nodes, only those known to store nothing: an sg node takes a write as a command. */
static bool is_harmless_node(const char *path, const struct stat *identity)
{
    struct stat other;
    for (const char *const *name =
             (const char *const[]){"/dev/null", "/dev/tty", "/dev/full", NULL};
         *name; name++)
        if (stat(*name, &other) == 0 && file_same(&other, identity))
            return true;
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (isatty(descriptor) && fstat(descriptor, &other) == 0 && file_same(&other, identity))
            return true;
    return text_starts_with(path, "/dev/pts/") && !strstr(path, "..");
}

/* Checked now, so that an hour's measurement is not lost to a mistyped directory. */
static bool check_new_output(const char *path, struct error *error)
{
    char end[PATH_MAX], directory[PATH_MAX], resolved[PATH_MAX];
    file_follow_links(path, end);
    file_split_path(end, directory);
    if (realpath(directory, resolved) && strcmp(resolved, "/dev") == 0)
        return fail(error, STATUS_REFUSED, "output",
                    "%s is among the devices, not a place for output: name an ordinary file", path);
    return access(directory, W_OK | X_OK) == 0 || fail_errno(error, errno, "cannot write %s", path);
}

bool guard_check_output(const char *path, const char *purpose, struct error *error)
{
    struct stat identity;
    if (stat(path, &identity) != 0)
        return errno == ENOENT
                   ? check_new_output(path, error) && file_use_as_output(path, purpose, error)
                   : fail_errno(error, errno, "cannot write %s", path);
    if (S_ISDIR(identity.st_mode))
        return fail(error, STATUS_INVALID, "path", "%s is a directory: name a file for the output",
                    path);
    if (S_ISBLK(identity.st_mode) ||
        (S_ISCHR(identity.st_mode) && !is_harmless_node(path, &identity)))
        return fail(error, STATUS_REFUSED, "output",
                    "%s is a device, not a place for output. Nothing was written; name an "
                    "ordinary file",
                    path);
    if (!file_use_as_output(path, purpose, error))
        return false;
    if (S_ISREG(identity.st_mode) && !os_check_file_unused(path, &identity, error))
        return false;
    return access(path, W_OK) == 0 || fail_errno(error, errno, "cannot write %s", path);
}
