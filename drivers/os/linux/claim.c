/*
 * Is it in use? O_EXCL answers for mounts, swap, md and dm, and keeps them out afterwards.
 * It is blind to loop devices, which are therefore looked for one by one.
 */
#include "drivers/os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/loop.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/text.h"
#include "drivers/os/linux/mounts.h"
#include "drivers/sysfs.h"

#define LOOP_DEPTH_LIMIT 16

/* A disk or file about which the question is asked. */
struct inquiry {
    const char *path; /* for messages */
    struct stat identity;
    char sysfs[PATH_MAX];   /* of a disk */
    const char *asker_loop; /* the loop device through which it is reached, if any */
    char use[PATH_MAX];     /* the answer: "" if none was found */
};

static bool is_inside(const char *partition, const char *disk)
{
    return text_starts_with(partition, disk) && partition[strlen(disk)] == '/';
}

/* A disk overlaps itself and its partitions; sibling partitions do not overlap. */
static bool overlaps_disk(const struct inquiry *inquiry, dev_t number)
{
    char other[PATH_MAX];
    return *inquiry->sysfs && sysfs_of_number("block", number, other) &&
           (strcmp(other, inquiry->sysfs) == 0 || is_inside(other, inquiry->sysfs) ||
            is_inside(inquiry->sysfs, other));
}

static bool overlaps(const struct inquiry *inquiry, const struct stat *other)
{
    return file_same(&inquiry->identity, other) ||
           (S_ISBLK(other->st_mode) && overlaps_disk(inquiry, other->st_rdev));
}

static void consider_mount(const struct mount *mount, void *context)
{
    struct inquiry *inquiry = context;
    if (!*inquiry->use && overlaps_disk(inquiry, mount_device(mount)))
        text_format(inquiry->use, sizeof inquiry->use, "%s is mounted on %s", mount->source,
                    mount->point);
}

static void consider_swap(const char *path, void *context)
{
    struct inquiry *inquiry = context;
    struct stat swap;
    if (stat(path, &swap) == 0 && overlaps(inquiry, &swap))
        text_format(inquiry->use, sizeof inquiry->use, "%s is active swap", path);
}

static void consider_holders(struct inquiry *inquiry, const char *directory)
{
    struct sysfs_list holders;
    if (sysfs_list(directory, "holders", &holders) && holders.count > 0)
        text_format(inquiry->use, sizeof inquiry->use, "%s is a member of %s",
                    sysfs_name(directory), sysfs_name(holders.paths[0]));
    sysfs_list_free(&holders);
}

static void find_holder(struct inquiry *inquiry)
{
    char disk[PATH_MAX];
    struct sysfs_list entries;
    sysfs_whole_disk(inquiry->sysfs, disk);
    consider_holders(inquiry, disk);
    consider_holders(inquiry, inquiry->sysfs);
    sysfs_list(inquiry->sysfs, ".", &entries);
    for (size_t i = 0; i < entries.count; i++)
        if (is_inside(entries.paths[i], inquiry->sysfs))
            consider_holders(inquiry, entries.paths[i]);
    sysfs_list_free(&entries);
}

/* The name in sysfs may be deleted, or of another namespace; then the loop device is asked. */
static bool identify_backing(const char *loop, const char *name, struct stat *backing)
{
    char node[PATH_MAX];
    if (stat(name, backing) == 0)
        return true;
    const int descriptor = sysfs_node(loop, node) ? open(node, O_RDONLY | O_CLOEXEC) : -1;
    struct loop_info64 info = {0};
    const bool told = descriptor >= 0 && ioctl(descriptor, LOOP_GET_STATUS64, &info) == 0;
    if (descriptor >= 0)
        close(descriptor);
    *backing = (struct stat){.st_mode = info.lo_rdevice ? S_IFBLK : S_IFREG,
                             .st_dev = info.lo_device,
                             .st_ino = info.lo_inode,
                             .st_rdev = info.lo_rdevice};
    return told;
}

/* Lacking even that, a loop device that reaches past a file's end cannot be made of the file. */
static bool could_back(const struct inquiry *inquiry, const char *loop)
{
    const uint64_t reach =
        sysfs_number(loop, "size", 0) * SYSFS_SECTOR_BYTES + sysfs_number(loop, "loop/offset", 0);
    return !S_ISREG(inquiry->identity.st_mode) || reach <= (uint64_t)inquiry->identity.st_size;
}

static void consider_loop(struct inquiry *inquiry, const char *loop)
{
    char name[PATH_MAX];
    struct stat backing;
    if (!sysfs_text(loop, "loop/backing_file", name, sizeof name) ||
        (inquiry->asker_loop && strcmp(loop, inquiry->asker_loop) == 0))
        return;
    if (!identify_backing(loop, name, &backing)) {
        if (could_back(inquiry, loop))
            text_format(inquiry->use, sizeof inquiry->use,
                        "it may be behind the loop device %s, which only root can ask",
                        sysfs_name(loop));
    } else if (overlaps(inquiry, &backing)) {
        text_format(inquiry->use, sizeof inquiry->use, "%s is behind the loop device %s", name,
                    sysfs_name(loop));
    }
}

static bool cannot_tell(const char *path, const char *what, struct error *error)
{
    return fail(error, STATUS_REFUSED, "in-use",
                "cannot tell whether %s is in use: %s cannot be read. Nothing was written", path,
                what);
}

static bool check_unused(struct inquiry *inquiry, bool busy, struct error *error)
{
    char top[PATH_MAX];
    struct sysfs_list disks;
    const bool disk = S_ISBLK(inquiry->identity.st_mode);
    text_format(top, sizeof top, "%s/sys", system_root());
    if (disk && !sysfs_of_number("block", inquiry->identity.st_rdev, inquiry->sysfs))
        return cannot_tell(inquiry->path, "its entry in /sys", error);
    if (!each_swap(consider_swap, inquiry) || (disk && !each_mount(consider_mount, inquiry)))
        return cannot_tell(inquiry->path, "/proc", error);
    if (!sysfs_list(top, "block", &disks))
        return cannot_tell(inquiry->path, "/sys/block", error);
    for (size_t i = 0; i < disks.count && !*inquiry->use; i++)
        consider_loop(inquiry, disks.paths[i]);
    sysfs_list_free(&disks);
    if (disk && !*inquiry->use)
        find_holder(inquiry);
    if (!busy && !*inquiry->use)
        return true;
    return fail(error, STATUS_REFUSED, "in-use",
                "%s is in use: %s. Nothing was written, and no option overrides this: end that "
                "use first",
                inquiry->path, *inquiry->use ? inquiry->use : "another program has claimed it");
}

bool os_check_file_unused(const char *path, const struct stat *identity, struct error *error)
{
    struct inquiry inquiry = {.path = path, .identity = *identity};
    return check_unused(&inquiry, false, error);
}

/* flock keeps out another strata; the record locks that it looks for are those of QEMU. */
static bool is_locked(int descriptor)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return (fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK) ||
           (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK);
}

/* Leaves the claim in `*descriptor`, which the caller closes whatever the answer. */
static bool claim_node(struct inquiry *inquiry, const char *node, int *descriptor,
                       struct error *error)
{
    const bool disk = S_ISBLK(inquiry->identity.st_mode);
    struct stat opened;
    *descriptor = open(node, O_RDONLY | O_CLOEXEC | O_NONBLOCK | (disk ? O_EXCL : 0));
    if (*descriptor < 0 && errno == EBUSY)
        return check_unused(inquiry, true, error);
    if (*descriptor < 0 || fstat(*descriptor, &opened) != 0 ||
        !file_same(&opened, &inquiry->identity))
        return cannot_tell(inquiry->path, node, error);
    return check_unused(inquiry, !disk && is_locked(*descriptor), error);
}

/* Writing to a loop device writes to what is behind it, which may be in use by another way. */
static bool check_behind(const char *path, const char *directory, uint32_t depth,
                         struct error *error)
{
    char loop[PATH_MAX], name[PATH_MAX];
    sysfs_whole_disk(directory, loop);
    if (depth == LOOP_DEPTH_LIMIT || !sysfs_text(loop, "loop/backing_file", name, sizeof name))
        return true;
    struct inquiry inquiry = {.path = path, .asker_loop = loop};
    if (!identify_backing(loop, name, &inquiry.identity))
        return cannot_tell(path, name, error);
    if (!S_ISBLK(inquiry.identity.st_mode))
        return check_unused(&inquiry, false, error);
    int descriptor;
    const bool unused = claim_node(&inquiry, name, &descriptor, error);
    if (descriptor >= 0)
        close(descriptor);
    return unused && check_behind(path, inquiry.sysfs, depth + 1, error);
}

/* By convention udev leaves a disk alone while its whole node is locked. It is only advice. */
static int keep_udev_off(const struct device *device)
{
    char node[PATH_MAX];
    const int descriptor =
        sysfs_node(device->disk_sysfs, node) ? open(node, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    for (int tries = 0; descriptor >= 0 && tries < 5; tries++) {
        if (flock(descriptor, LOCK_EX | LOCK_NB) == 0)
            break;
        usleep(10000);
    }
    return descriptor;
}

bool os_claim(const struct target *target, struct claim *claim, struct error *error)
{
    const struct device *device = target->device;
    struct inquiry inquiry = {.path = target->path, .identity = device->identity};
    if (!claim_node(&inquiry, device->node, &claim->descriptors[0], error))
        return false;
    if (target->kind != TARGET_DISK)
        return true;
    int read_only = 0;
    if (!check_behind(target->path, inquiry.sysfs, 0, error))
        return false;
    if (ioctl(claim->descriptors[0], BLKROGET, &read_only) == 0 && read_only)
        return fail(error, STATUS_UNAVAILABLE, "permission",
                    "%s is write-protected: see its switch, or blockdev --setrw", target->path);
    claim->descriptors[1] = keep_udev_off(device);
    return true;
}
