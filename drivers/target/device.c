/* A target's life: described from its path, opened, saved as JSON, and freed. */
#include "drivers/target/device.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/leftover.h"
#include "core/base/memory.h"
#include "core/base/units.h"
#include "drivers/driver.h"
#include "drivers/graph/interrupts.h"
#include "drivers/os/os.h"
#include "drivers/os/sysfs.h"
#include "drivers/target/zoned.h"

#define NODE_ACCESS " access to the node: use sudo, or join the group that owns it (usually disk)"

static bool is_dev_zero(const struct stat *identity)
{
    struct stat zero;
    return stat("/dev/zero", &zero) == 0 && file_same(&zero, identity);
}

/* By stat alone: opening a FIFO or a terminal could block, and a tape would rewind. */
static bool classify(struct target *target, struct error *error)
{
    struct device *device = target->device;
    const mode_t mode = device->identity.st_mode;
    if (S_ISREG(mode))
        target->kind = TARGET_FILE;
    else if (S_ISDIR(mode))
        target->kind = TARGET_DIRECTORY;
    else if (is_dev_zero(&device->identity))
        target->kind = TARGET_MEMORY;
    else if (S_ISBLK(mode) || S_ISCHR(mode))
        return os_identify_disk(device, error);
    else
        return fail(error, STATUS_INVALID, "path",
                    "%s is a %s, not storage: name a disk, a file or a directory", target->path,
                    S_ISFIFO(mode) ? "FIFO" : "socket");
    return true;
}

static bool identify(struct target *target, struct error *error)
{
    struct device *device = target->device;
    text_format(device->node, sizeof device->node, "%s", target->path);
    if (stat(target->path, &device->identity) == 0)
        return classify(target, error);
    const int number = errno;
    error_set_errno(error, number, "%s", target->path);
    if (number == ENOENT)
        error_advise(error, ". strata creates no target: name a disk (see strata list), a file or "
                            "a directory that exists");
    return false;
}

/* A disk that is gone fails with the same error as a bad sector. */
static const char *how_gone(const struct target *target)
{
    const struct device *device = target->device;
    char state[32];
    sysfs_text(device->disk_sysfs, "device/state", state, sizeof state);
    /* The kernel sets the size to nothing some time before the disk leaves sysfs. */
    const uint64_t sectors = sysfs_number(device->sysfs, "size", 0);
    const bool leaving = text_starts_with(state, "delet") || strcmp(state, "cancel") == 0;
    if (*device->sysfs && (leaving || !sysfs_has(device->sysfs, "size") ||
                           (sectors == 0 && !target->passthrough_only)))
        return "the disk has been removed";
    if (strstr(state, "offline") || strcmp(state, "dead") == 0)
        return "the disk has gone offline";
    const bool shrunk = *device->sysfs && target->kind == TARGET_DISK &&
                        !target->passthrough_only &&
                        sectors < target->size_bytes / SYSFS_SECTOR_BYTES;
    return shrunk ? "the disk has shrunk since the run began" : NULL;
}

struct target *target_describe(const char *path, struct error *error)
{
    struct target *target = must_allocate(1, sizeof *target);
    struct device *device = must_allocate(1, sizeof *device);
    *target = (struct target){.path = must_copy(path),
                              .kind = TARGET_DISK,
                              .logical_block_bytes = 512,
                              .physical_block_bytes = 512,
                              .read_only = {-1, -1},
                              .device = device,
                              .read_counters = os_read_counters,
                              .how_gone = how_gone};
    device->scratch = target->read_only;
    device->facts = json_object();
    if (!identify(target, error)) {
        target_free(target);
        return NULL;
    }
    if (target->kind == TARGET_FILE)
        target->size_bytes = (uint64_t)device->identity.st_size;
    if (target->kind == TARGET_MEMORY)
        text_format(target->cache_reason, sizeof target->cache_reason, "it stores nothing");
    else
        os_locate(target);
    zoning_describe(target);
    target_add_graph(target);
    target->interrupt_lines = graph_interrupt_lines(target_graph(target));
    device->driver = driver_for(target);
    if (device->driver->describe)
        device->driver->describe(target);
    return target;
}

void descriptors_close(struct descriptors *descriptors)
{
    if (descriptors->direct >= 0)
        close(descriptors->direct);
    leftover_remove(descriptors->cached);
    if (descriptors->cached >= 0)
        close(descriptors->cached);
    *descriptors = (struct descriptors){-1, -1};
}

static bool is_as_described(const struct device *device, int descriptor)
{
    struct stat now;
    return descriptor < 0 || (fstat(descriptor, &now) == 0 && file_same(&now, &device->identity));
}

static bool cannot_open(const struct target *target, int number, int access, struct error *error)
{
    const char *need = access == O_RDONLY ? "read" : "write";
    error_set_errno(error, number, "cannot open %s to %s it", target->path, need);
    if ((number == EACCES || number == EPERM) && target->kind == TARGET_DISK)
        error_advise(error, access == O_RDONLY ? ". That needs read" NODE_ACCESS
                                               : ". That needs write" NODE_ACCESS);
    else if (number == EACCES || number == EPERM)
        error_advise(error, access == O_RDONLY ? ". That needs read permission on the file"
                                               : ". That needs write permission on the file");
    else if (number == ENXIO)
        error_advise(error, ". The device is offline or gone");
    return false;
}

bool target_open_descriptors(const struct target *target, int access,
                             struct descriptors *descriptors, struct error *error)
{
    const struct device *device = target->device;
    descriptors->cached = os_open_cached(device->node, access);
    if (descriptors->cached < 0)
        return cannot_open(target, errno, access, error);
    descriptors->direct = target->kind == TARGET_MEMORY ? -1 : os_open_direct(device->node, access);
    if (is_as_described(device, descriptors->cached) &&
        is_as_described(device, descriptors->direct))
        return true;
    descriptors_close(descriptors);
    return fail(error, STATUS_FAILED, "vanished", "%s was replaced while it was being opened",
                target->path);
}

static bool attach_scratch(struct target *target, struct error *error)
{
    struct statvfs space;
    if (os_create_scratch(target->path, &target->device->scratch, &target->read_only) != 0) {
        const int number = errno;
        error_set_errno(error, number, "cannot make a scratch file in %s", target->path);
        if (error->status == STATUS_UNAVAILABLE)
            error_advise(error, ". That needs write permission on the directory; or name a file "
                                "in it, which is only read");
        return false;
    }
    if (fstatvfs(target->read_only.cached, &space) != 0 || space.f_blocks == 0)
        return true;
    const uint64_t free_bytes = (uint64_t)space.f_bavail * space.f_frsize;
    return target->size_bytes <= free_bytes ||
           fail_advising(error, ": give a smaller {size}", STATUS_FAILED, "no-space",
                         "%s has %s free, too little for a scratch file of %s", target->path,
                         show_bytes(free_bytes).text, show_bytes(target->size_bytes).text);
}

bool target_attach(struct target *target, uint64_t scratch_bytes, struct error *error)
{
    if (target->kind == TARGET_DIRECTORY || target->kind == TARGET_MEMORY)
        target->size_bytes = scratch_bytes;
    const bool opened = target->kind == TARGET_DIRECTORY
                            ? attach_scratch(target, error)
                            : target_open_descriptors(target, O_RDONLY, &target->read_only, error);
    if (!opened || (target->kind != TARGET_MEMORY && !os_measure_geometry(target, error)))
        return false;
    const struct driver *driver = target->device->driver;
    target->passthrough_only =
        target->size_bytes == 0 && driver->measure && driver->measure(target);
    return true;
}

void target_free(struct target *target)
{
    if (!target)
        return;
    descriptors_close(&target->read_only);
    descriptors_close(&target->device->scratch);
    graph_free(target->device->graph);
    json_decref(target->device->facts);
    free(target->interrupt_lines.numbers);
    free(target->device);
    free(target->path);
    free(target);
}

static json_t *text_or_null(const char *text)
{
    return json_text(*text ? text : NULL);
}

json_t *target_to_json(const struct target *target)
{
    static const char *const kinds[] = {"disk", "file", "directory", "memory"};
    const struct device *device = target->device;
    const bool sized = target->size_bytes > 0 || target->kind == TARGET_FILE;
    const struct node *disk =
        target->kind == TARGET_DISK ? node_sole_disk(target_graph(target)->block) : NULL;
    json_t *object = json_object();
    json_put(object, "path", json_text(target->path));
    json_put(object, "kind", json_text(kinds[target->kind]));
    json_put(object, "driver", json_text(device->driver->name));
    json_put(object, "controller_driver", text_or_null(device->controller_driver));
    json_put(object, "model", text_or_null(device->model));
    json_put(object, "serial", json_text(disk && *disk->serial ? disk->serial : NULL));
    json_put(object, "filesystem", text_or_null(*device->overlay ? "overlay" : device->filesystem));
    json_put(object, "size_bytes", sized ? json_count(target->size_bytes) : json_null());
    json_put(object, "logical_block_bytes", json_count(target->logical_block_bytes));
    json_put(object, "physical_block_bytes", json_count(target->physical_block_bytes));
    json_put(object, "zoned", zoning_to_json(&target->zoning));
    json_put(object, "stack", graph_to_json(target_graph(target)));
    json_object_update(object, device->facts);
    return object;
}

bool mounted_with(const struct device *device, const char *option)
{
    const char *options = device->mount_options;
    const size_t length = strlen(option);
    for (const char *at = options; (at = strstr(at, option)); at++)
        if ((at == options || at[-1] == ',') && (at[length] == ',' || !at[length]))
            return true;
    return false;
}

bool target_same(const struct target *a, const struct target *b)
{
    return file_same(&a->device->identity, &b->device->identity);
}
