/*
 * NetBSD: the disks, and who uses them. A block node can be open only once, and every user in the
 * kernel (a mount, swap, RAIDframe, ccd, cgd, LVM, ZFS) holds it, so trying it reveals them all.
 */
#include "drivers/os/bsd/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <dev/vndvar.h>
#include <sys/disk.h>
#include <sys/disklabel.h>
#include <sys/dkio.h>
#include <sys/ioctl.h>
#include <sys/swap.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/base/text.h"

#define WHOLE_DISK ((char)('a' + RAW_PART))
#define WEDGES_MAX 256

static bool is_wedge(const char *name)
{
    return text_starts_with(name, "dk");
}

/* -1 on failure. The caller frees `entries`. */
static int list_swap(struct swapent **entries)
{
    const int count = swapctl(SWAP_NSWAP, NULL, 0);
    *entries = must_allocate((size_t)MAX(count, 1), sizeof **entries);
    return count > 0 ? swapctl(SWAP_STATS, *entries, count) : count;
}

bool system_list_volumes(struct volumes *volumes, struct error *error)
{
    size_t length = 0;
    char *names = sysctl_read("hw.disknames", &length), *rest = NULL;
    if (!names)
        return fail_errno(error, errno, "cannot read hw.disknames");
    for (char *name = strtok_r(names, " ", &rest); name; name = strtok_r(NULL, " ", &rest))
        volumes_add(volumes, name);
    free(names);

    struct swapent *swap = NULL;
    for (int i = list_swap(&swap); i-- > 0;) {
        const char *path = swap[i].se_path;
        struct volume *volume = text_starts_with(path, "/dev/")
                                    ? system_volume_named(volumes, path + strlen("/dev/"))
                                    : NULL;
        if (volume)
            text_format(volume->user, sizeof volume->user, "swap");
    }
    free(swap);
    return true;
}

struct volume *system_volume_named(struct volumes *volumes, const char *name)
{
    char disk[VOLUME_NAME_BYTES];
    const size_t letters = strcspn(name, "0123456789");
    text_format(disk, sizeof disk, "%.*s", (int)(letters + strspn(name + letters, "0123456789")),
                name);
    return volumes_find(volumes, disk) ? volumes_add_by_name(volumes, name, WHOLE_DISK) : NULL;
}

static int open_volume(const char *prefix, const struct volume *volume)
{
    char node[PATH_MAX];
    const bool whole = !*volume->parent && !is_wedge(volume->name);
    text_format(node, sizeof node, "/dev/%s%s%.*s", prefix, volume->name, whole ? 1 : 0,
                (const char[]){WHOLE_DISK});
    return open(node, O_RDONLY | O_CLOEXEC);
}

static bool cannot_tell(struct error *error, const struct volume *volume)
{
    return fail(error, STATUS_REFUSED, "in-use", "cannot tell whether %s is in use: %s",
                volume->name, strerror(errno));
}

static bool try_block_node(struct volume *volume, struct error *error)
{
    if (*volume->user)
        return true;
    const int descriptor = open_volume("", volume);
    if (descriptor >= 0)
        close(descriptor);
    else if (errno == EBUSY)
        text_format(volume->user, sizeof volume->user, "held open, by the kernel or a process");
    else
        return cannot_tell(error, volume);
    return true;
}

/* The number of wedges added, or -1. Only their names matter: they are tried for a whole disk. */
static int add_wedges(struct volumes *volumes, const struct volume *disk, int descriptor)
{
    struct dkwedge_info *wedges = must_allocate(WEDGES_MAX, sizeof *wedges);
    struct dkwedge_list list = {.dkwl_buf = wedges, .dkwl_bufsize = WEDGES_MAX * sizeof *wedges};
    const bool listed = ioctl(descriptor, DIOCLWEDGES, &list) == 0;
    for (u_int i = 0; listed && i < list.dkwl_ncopied; i++)
        strcpy(volumes_add(volumes, wedges[i].dkw_devname)->parent, disk->name);
    free(wedges);
    return listed && list.dkwl_ncopied == list.dkwl_nwedges ? (int)list.dkwl_ncopied : -1;
}

static bool add_partitions(struct volumes *volumes, const struct volume *disk, int descriptor)
{
    struct disklabel label;
    if (ioctl(descriptor, DIOCGDINFO, &label) != 0)
        return false;
    for (int i = 0; i < MIN(label.d_npartitions, MAXPARTITIONS); i++) {
        const struct partition *partition = &label.d_partitions[i];
        if (i == RAW_PART || !partition->p_size || partition->p_fstype == FS_UNUSED)
            continue; /* an unused one cannot be opened */
        char name[VOLUME_NAME_BYTES];
        text_format(name, sizeof name, "%s%c", disk->name, 'a' + i);
        struct volume *volume = volumes_add(volumes, name);
        strcpy(volume->parent, disk->name);
        volume->start_bytes = (uint64_t)partition->p_offset * label.d_secsize;
        volume->size_bytes = (uint64_t)partition->p_size * label.d_secsize;
    }
    return true;
}

/* A disk has wedges or a label's partitions, never both. */
static bool add_parts(struct volumes *volumes, const struct volume *disk, struct error *error)
{
    const int descriptor = open_volume(system_raw_prefix, disk);
    if (descriptor < 0)
        return cannot_tell(error, disk);
    const int wedges = add_wedges(volumes, disk, descriptor);
    const bool added = wedges > 0 || (wedges == 0 && add_partitions(volumes, disk, descriptor)) ||
                       cannot_tell(error, disk);
    close(descriptor);
    return added;
}

/* Wedges never overlap, and an open one holds its disk's block node: it answers for itself. */
bool system_find_users(struct volumes *volumes, const struct volume *target, struct error *error)
{
    uint64_t start_bytes = 0;
    const struct volume *disk = volumes_disk_of(volumes, target, &start_bytes);
    if (!is_wedge(target->name) && !add_parts(volumes, disk, error))
        return false;
    for (size_t i = 0; i < volumes->count; i++)
        if (volumes_overlap(volumes, target, volumes->all[i]) &&
            !try_block_node(volumes->all[i], error))
            return false;
    return true;
}

static bool check_not_swap(const char *path, const struct stat *identity, struct error *error)
{
    struct swapent *swap = NULL;
    int count = list_swap(&swap);
    bool unused = count >= 0 || fail_errno(error, errno, "cannot list the swap files");
    for (struct stat file; unused && count-- > 0;)
        if (stat(swap[count].se_path, &file) == 0 && file_same(&file, identity))
            unused = fail(error, STATUS_REFUSED, "in-use", "%s is in use as swap", path);
    free(swap);
    return unused;
}

static bool check_not_behind(const struct volume *vnd, const char *path,
                             const struct stat *identity, struct error *error)
{
    struct vnd_user user = {.vnu_unit = -1}; /* the unit that is open */
    const int descriptor = open_volume(system_raw_prefix, vnd);
    const bool asked = descriptor >= 0 && ioctl(descriptor, VNDIOCGET, &user) == 0;
    if (!asked)
        error_set(error, STATUS_REFUSED, "in-use", "cannot tell whether %s stands behind %s: %s",
                  path, vnd->name, strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
    if (asked && user.vnu_dev == identity->st_dev && user.vnu_ino == identity->st_ino)
        return fail(error, STATUS_REFUSED, "in-use",
                    "%s is in use: it stands behind %s. Detach that with vnconfig -u", path,
                    vnd->name);
    return asked;
}

bool system_check_file_unused(const char *path, const struct stat *identity, struct error *error)
{
    struct volumes volumes = {0};
    bool unused = check_not_swap(path, identity, error) && system_list_volumes(&volumes, error);
    for (size_t i = 0; unused && i < volumes.count; i++)
        if (text_starts_with(volumes.all[i]->name, "vnd") && !*volumes.all[i]->parent)
            unused = check_not_behind(volumes.all[i], path, identity, error);
    volumes_free(&volumes);
    return unused;
}
