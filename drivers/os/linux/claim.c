/*
 * Is it in use? The question is put about every node of the medium. O_EXCL answers for mounts, swap
 * and volumes, and keeps them out afterwards. It is blind to loop devices, exports and processes
 * that merely open a disk, which are looked for one by one.
 */
#include "drivers/os/linux/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "drivers/os/linux/medium.h"
#include "drivers/os/linux/uses.h"

/* udev's helpers, LVM's scans and the like hold an idle disk for a moment. */
#define ATTEMPTS 6
#define PAUSE_US 100000

struct claim {
    const char *path; /* of the target, as typed */
    struct medium medium;
    int udev_lock;
    bool bystander;
    struct claim *next;
};

static struct claim *held_claims;

/* The better the evidence, the later. */
enum sign_of_use { NO_USE, UNNAMED_USER, LIKELY_PROCESS, PROCESS, KERNEL };

struct inquiry {
    const char *path;
    struct medium *medium;
    bool bystander; /* of a reset: a reader is a user too, and the caller words the refusal */
    enum sign_of_use evidence;
    char use[900];
};

static void note_use(struct inquiry *inquiry, enum sign_of_use evidence,
                     const struct medium_node *node, const char *phrase)
{
    if (evidence <= inquiry->evidence)
        return;
    inquiry->evidence = evidence;
    text_format(inquiry->use, sizeof inquiry->use, "%s%s%s is %s", node->other_path,
                *node->other_path ? " is another path to the same disk, and " : "", node->path,
                phrase);
}

/* A loop device that reaches past a file's end cannot be made of the file. */
static bool could_back(const struct stat *file, const char *loop)
{
    const uint64_t reach =
        sysfs_number(loop, "size", 0) * SYSFS_SECTOR_BYTES + sysfs_number(loop, "loop/offset", 0);
    return !S_ISREG(file->st_mode) || reach <= (uint64_t)file->st_size;
}

static bool is_own_level(const struct medium *medium, const char *volume)
{
    struct stat identity;
    return volume && identify_device(volume, S_IFBLK, &identity) &&
           medium_node_of(medium, &identity);
}

/* What lies under a volume may serve its sibling volumes too. */
static void consider_kernel_use(const struct use *use, void *context)
{
    struct inquiry *inquiry = context;
    const struct medium *medium = inquiry->medium;
    const struct medium_node *node = medium_node_of(medium, &use->identity);
    if (use->kind == USE_UNKNOWN && could_back(&medium->nodes->identity, use->by))
        node = medium->nodes;
    if (node && !is_own_level(medium, use->by) && !(node->below && use->kind == USE_MEMBER))
        note_use(inquiry, KERNEL, node, use->phrase);
}

static bool is_of_medium(const struct stat *identity, void *context)
{
    return medium_node_of(((const struct inquiry *)context)->medium, identity) != NULL;
}

/* /proc does not show O_EXCL, so a reader is named only if somebody must hold a claim. */
static void consider_process_use(const struct use *use, void *context)
{
    struct inquiry *inquiry = context;
    const struct medium_node *node = medium_node_of(inquiry->medium, &use->identity);
    char phrase[300];
    if (use->kind != USE_READER || inquiry->bystander) {
        note_use(inquiry, PROCESS, node, use->phrase);
    } else if (inquiry->evidence == UNNAMED_USER && !node->below) {
        text_format(phrase, sizeof phrase, "claimed or locked, and %s", use->phrase);
        note_use(inquiry, LIKELY_PROCESS, node, phrase);
    }
}

static bool cannot_tell(const struct inquiry *inquiry, const char *what, struct error *error)
{
    return fail(error, STATUS_REFUSED, "in-use",
                "cannot tell whether %s is in use: %s cannot be read%s", inquiry->path, what,
                inquiry->bystander ? "" : ". Nothing was written");
}

static bool refuse_if_used(const struct inquiry *inquiry, struct error *error)
{
    if (inquiry->evidence != NO_USE && inquiry->bystander)
        return fail(error, STATUS_REFUSED, "in-use", "%s", inquiry->use);
    return inquiry->evidence == NO_USE ||
           fail(error, STATUS_REFUSED, "in-use",
                "%s is in use: %s. Nothing was written, and no option overrides this: end that "
                "use first",
                inquiry->path, inquiry->use);
}

static bool ask_kernel(struct inquiry *inquiry, struct error *error)
{
    const struct use_search search = {.disks = S_ISBLK(inquiry->medium->nodes->identity.st_mode),
                                      .files = true,
                                      .visit = consider_kernel_use,
                                      .context = inquiry};
    const char *unreadable = each_kernel_use(&search);
    return !unreadable || cannot_tell(inquiry, unreadable, error);
}

bool os_check_file_unused(const char *path, const struct stat *identity, struct error *error)
{
    struct medium medium;
    medium_find(&medium, path, identity);
    struct inquiry inquiry = {.path = path, .medium = &medium};
    const bool unused = ask_kernel(&inquiry, error) && refuse_if_used(&inquiry, error);
    medium_free(&medium);
    return unused;
}

/*
 * A read lease is granted only while nobody has the file open for writing, which spares a run on
 * thousands of files as many searches of /proc. Its signal is made one that is ignored.
 */
static bool has_no_writer(int descriptor)
{
    return fcntl(descriptor, F_SETSIG, SIGURG) == 0 &&
           fcntl(descriptor, F_SETLEASE, F_RDLCK) == 0 &&
           fcntl(descriptor, F_SETLEASE, F_UNLCK) == 0;
}

static void ask_processes(struct inquiry *inquiry)
{
    const struct medium_node *own = inquiry->medium->nodes;
    if (inquiry->evidence == NO_USE && S_ISREG(own->identity.st_mode) &&
        has_no_writer(own->descriptor))
        return;
    each_process_use(&(struct use_search){
        .visit = consider_process_use, .concerns = is_of_medium, .context = inquiry});
}

/* Record locks are QEMU's. They show even where its process does not, as from a container. */
static bool is_locked(const struct medium_node *node, bool is_target)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (fcntl(node->descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK)
        return true;
    /* flock keeps another strata from a file, as O_EXCL does from a disk. */
    return is_target && S_ISREG(node->identity.st_mode) &&
           flock(node->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

/* Sibling partitions share what is behind their loop device, or a path that shows no partitions. */
static bool is_claimed_already(const struct medium_node *node)
{
    for (const struct claim *claim = held_claims; claim; claim = claim->next) {
        const struct medium_node *held = medium_node_of(&claim->medium, &node->identity);
        if (held && held->claimable)
            return true;
    }
    return false;
}

static bool is_dead_path(const struct medium_node *node, int number)
{
    return *node->other_path &&
           (number == ENXIO || number == ENODEV || number == ENOMEDIUM || number == EIO);
}

/* False if the node must be claimed, and can be neither claimed nor found busy. */
static bool open_node(struct inquiry *inquiry, struct medium_node *node)
{
    const bool disk = S_ISBLK(node->identity.st_mode);
    const bool exclusive = disk && node->claimable && !is_claimed_already(node);
    const bool is_target = node == inquiry->medium->nodes, needed = exclusive || is_target;
    struct stat opened;
    if (!disk && !S_ISREG(node->identity.st_mode))
        return true;
    node->descriptor =
        open(node->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | (exclusive ? O_EXCL : 0));
    if (node->descriptor < 0 && errno == EBUSY && exclusive) {
        note_use(inquiry, UNNAMED_USER, node,
                 "claimed by the kernel, as for a ZFS pool, or by a program out of sight");
        return true;
    }
    if (node->descriptor < 0)
        return !needed || is_dead_path(node, errno);
    if (fstat(node->descriptor, &opened) != 0 || !file_same(&opened, &node->identity))
        return !needed;
    if (is_locked(node, is_target))
        note_use(inquiry, UNNAMED_USER, node, "locked by a program out of sight");
    if (!node->claimable) { /* an open partition would keep the table from being read again */
        close(node->descriptor);
        node->descriptor = -1;
    }
    return true;
}

/* Leaves the claim in the medium's descriptors, whatever the answer. */
static bool inquire(struct inquiry *inquiry, struct error *error)
{
    struct medium *medium = inquiry->medium;
    const struct medium_node *closed = NULL;
    if (*medium->unreadable)
        return cannot_tell(inquiry, medium->unreadable, error);
    for (size_t i = 0; i < medium->count; i++)
        if (!open_node(inquiry, &medium->nodes[i]) && !closed)
            closed = &medium->nodes[i];
    if (!ask_kernel(inquiry, error))
        return false;
    if (inquiry->evidence != KERNEL)
        ask_processes(inquiry);
    if (!refuse_if_used(inquiry, error))
        return false;
    if (!closed)
        return true;
    char what[PATH_MAX];
    text_format(what, sizeof what, "%s%s", closed->path,
                *closed->other_path ? ", on another path to the same disk," : "");
    return cannot_tell(inquiry, what, error);
}

static bool check_other_targets(const struct claim *claim, struct error *error)
{
    const struct medium_node *own = claim->medium.nodes;
    for (const struct claim *other = held_claims; other; other = other->next) {
        const struct medium_node *theirs = medium_node_of(&other->medium, &own->identity);
        const struct medium_node *ours =
            medium_node_of(&claim->medium, &other->medium.nodes->identity);
        const struct medium_node *shared = theirs ? theirs : ours;
        if (shared)
            return fail(error, STATUS_REFUSED, "in-use",
                        "%s is in use by this run's other target: it shares its sectors with %s%s. "
                        "Nothing was written; name only one of them",
                        claim->path, other->path,
                        *shared->other_path ? ", which is on another path to the same disk" : "");
    }
    return true;
}

static bool claim_medium(struct claim *claim, const char *node, const struct stat *identity,
                         struct error *error)
{
    for (int attempt = 1;; attempt++) {
        struct inquiry inquiry = {claim->path, &claim->medium, claim->bystander};
        medium_find(&claim->medium, node, identity);
        if (check_other_targets(claim, error) && inquire(&inquiry, error))
            return true;
        if (inquiry.evidence == NO_USE || inquiry.evidence == KERNEL || attempt == ATTEMPTS ||
            interrupt_signal())
            return false;
        medium_free(&claim->medium);
        usleep(PAUSE_US);
    }
}

static bool check_writable(const struct claim *claim, struct error *error)
{
    int read_only = 0;
    return ioctl(claim->medium.nodes->descriptor, BLKROGET, &read_only) != 0 || !read_only ||
           fail(error, STATUS_UNAVAILABLE, "permission",
                "%s is write-protected: see its switch, or blockdev --setrw", claim->path);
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

struct claim *os_claim(const struct target *target, struct error *error)
{
    const bool disk = target->kind == TARGET_DISK;
    struct claim *claim = must_allocate(1, sizeof *claim);
    claim->path = target->path;
    claim->udev_lock = -1;
    if (!claim_medium(claim, target->device->node, &target->device->identity, error) ||
        (disk && !check_writable(claim, error))) {
        os_release_claim(claim);
        return NULL;
    }
    if (disk)
        claim->udev_lock = keep_udev_off(target->device);
    claim->next = held_claims;
    held_claims = claim;
    return claim;
}

bool claim_bystander(const char *node, const struct stat *identity, struct claim **claimed,
                     struct error *error)
{
    *claimed = NULL;
    for (const struct claim *held = held_claims; held; held = held->next)
        if (medium_node_of(&held->medium, identity) &&
            medium_node_of(&held->medium, identity)->claimable)
            return true;
    struct claim *claim = must_allocate(1, sizeof *claim);
    *claim = (struct claim){node, .udev_lock = -1, .bystander = true};
    if (!claim_medium(claim, node, identity, error)) {
        os_release_claim(claim);
        return false;
    }
    claim->path = claim->medium.nodes->path;
    claim->next = held_claims;
    *claimed = held_claims = claim;
    return true;
}

void os_release_claim(struct claim *claim)
{
    if (!claim)
        return;
    struct claim **link = &held_claims;
    while (*link && *link != claim)
        link = &(*link)->next;
    if (*link)
        *link = claim->next;
    if (claim->udev_lock >= 0)
        close(claim->udev_lock);
    medium_free(&claim->medium);
    free(claim);
}

/* Linux protects no sector of a disk. */
void os_unprotect_label(int descriptor, bool writable)
{
    (void)descriptor, (void)writable;
}
