/* Is it in use? There is no O_EXCL for disks here, so the claim only keeps out another strata. */
#include "drivers/os/bsd/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "drivers/os/portable/signature.h"

struct claim {
    int descriptor; /* holds the lock */
};

/* Whatever kept a check from being made, the answer is no. */
static bool refuse_unless(bool unused, struct error *error)
{
    if (!unused) {
        error->status = STATUS_REFUSED;
        error->code = "in-use";
        error_append(error, ". Nothing was written");
    }
    return unused;
}

static bool check_disk_unused(const struct target *target, struct volumes *volumes,
                              struct error *error)
{
    if (!bsd_list_volumes(volumes, error))
        return false;
    const struct volume *volume = bsd_volume_of(volumes, target->device->node);
    if (!volume)
        return fail(error, STATUS_REFUSED, "in-use", "%s is no longer listed", target->path);
    return system_find_users(volumes, volume, error) &&
           volumes_check_unused(volumes, volume->name, error);
}

bool os_check_file_unused(const char *path, const struct stat *identity, struct error *error)
{
    return refuse_unless(system_check_file_unused(path, identity, error), error);
}

static bool lock(const struct target *target, int *descriptor, struct error *error)
{
    *descriptor = os_open_cached(target->device->node, O_RDONLY);
    if (*descriptor < 0)
        return fail_errno(error, errno, "cannot tell whether %s is in use", target->path);
    return flock(*descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           fail(error, STATUS_REFUSED, "in-use", "%s is in use: another program has locked it",
                target->path);
}

struct claim *os_claim(const struct target *target, struct error *error)
{
    const struct device *device = target->device;
    struct volumes volumes = {0};
    const bool unused = target->kind == TARGET_DISK
                            ? check_disk_unused(target, &volumes, error)
                            : system_check_file_unused(device->node, &device->identity, error);
    volumes_free(&volumes);
    struct claim *claim = must_allocate(1, sizeof *claim);
    claim->descriptor = -1;
    if (refuse_unless(unused && lock(target, &claim->descriptor, error), error))
        return claim;
    os_release_claim(claim);
    return NULL;
}

void os_release_claim(struct claim *claim)
{
    if (claim && claim->descriptor >= 0)
        close(claim->descriptor);
    free(claim);
}

bool os_find_signature(const struct target *target, char *found, size_t size, struct error *error)
{
    return signature_find(target, found, size, error);
}
