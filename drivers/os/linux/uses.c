/* The ways in which the kernel uses a disk or file. docs/reference.md goes through them. */
#include "drivers/os/linux/uses.h"

#include <fcntl.h>
#include <glob.h>
#include <linux/loop.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "drivers/graph/names.h"
#include "drivers/os/linux/mounts.h"
#include "drivers/os/sysfs.h"

#define PHRASE_BYTES 600
#define OUT_OF_SIGHT "mounted out of sight: in a container, or after umount --lazy"

bool identify_device(const char *directory, mode_t type, struct stat *identity)
{
    char number[32], *rest;
    sysfs_text(directory, "dev", number, sizeof number);
    const uint32_t major_number = (uint32_t)strtoul(number, &rest, 10);
    if (*rest != ':')
        return false;
    *identity = (struct stat){
        .st_mode = type, .st_rdev = makedev(major_number, (uint32_t)strtoul(rest + 1, NULL, 10))};
    return true;
}

/* The name in sysfs may be deleted, or of another namespace; then the loop device is asked. */
bool identify_backing(const char *loop, const char *name, struct stat *backing)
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

static bool identify_path(const struct use_search *search, const char *path, struct stat *identity)
{
    return (search->files || text_starts_with(path, "/dev/")) && stat(path, identity) == 0;
}

static bool identify_name(const char *name, struct stat *identity)
{
    char directory[PATH_MAX];
    text_format(directory, sizeof directory, "%s/sys/class/block/%s", system_root(), name);
    return identify_device(directory, S_IFBLK, identity);
}

static void report(const struct use_search *search, struct use use, const char *format, ...)
    PRINTF_LIKE(3, 4);

static void report(const struct use_search *search, struct use use, const char *format, ...)
{
    char phrase[PHRASE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase, sizeof phrase, format, arguments);
    va_end(arguments);
    use.phrase = phrase;
    use.label = use.label ? use.label : phrase;
    search->visit(&use, search->context);
}

/* XFS names its further devices among the options. */
static void report_mount_option(const struct use_search *search, const struct mount *mount,
                                const char *option, const char *role)
{
    const char *at = strstr(mount->super_options, option);
    char path[PATH_MAX];
    struct use use = {USE_GENERAL};
    if (!at)
        return;
    at += strlen(option);
    text_format(path, sizeof path, "%.*s", (int)strcspn(at, ","), at);
    if (identify_path(search, path, &use.identity))
        report(search, use, "the %s of the %s on %s", role, mount->type, mount->point);
}

/* The mount table names only one device of a btrfs. */
static void report_btrfs_siblings(const struct use_search *search, const struct mount *mount,
                                  dev_t number)
{
    char member[PATH_MAX], pattern[PATH_MAX];
    glob_t found = {0};
    if (!sysfs_of_number("block", number, member))
        return;
    text_format(pattern, sizeof pattern, "%s/sys/fs/btrfs/*/devices/%s", system_root(),
                sysfs_name(member));
    struct sysfs_list siblings = {0};
    if (glob(pattern, 0, NULL, &found) == 0) {
        *strrchr(found.gl_pathv[0], '/') = '\0';
        sysfs_list(found.gl_pathv[0], ".", &siblings);
    }
    struct use use = {USE_GENERAL, .label = "member of a mounted btrfs"};
    for (size_t i = 0; i < siblings.count; i++)
        if (identify_device(siblings.paths[i], S_IFBLK, &use.identity))
            report(search, use, "a member of the btrfs that is mounted on %s", mount->point);
    sysfs_list_free(&siblings);
    globfree(&found);
}

static void report_mount(const struct mount *mount, void *context)
{
    const struct use_search *search = context;
    char label[PHRASE_BYTES];
    const struct use use = {
        USE_GENERAL, {.st_mode = S_IFBLK, .st_rdev = mount_device(mount)}, .label = label};
    if (use.identity.st_rdev == 0)
        return;
    text_format(label, sizeof label, "%s mounted on %s", mount->type, mount->point);
    report(search, use, "mounted on %s", mount->point);
    report_mount_option(search, mount, ",logdev=", "log");
    report_mount_option(search, mount, ",rtdev=", "realtime device");
    if (strcmp(mount->type, "btrfs") == 0)
        report_btrfs_siblings(search, mount, use.identity.st_rdev);
}

static void report_swap(const char *path, void *search)
{
    struct use use = {.label = "swap"};
    if (identify_path(search, path, &use.identity))
        report(search, use, "active swap");
}

static void report_loop(const struct use_search *search, const char *loop)
{
    char name[PATH_MAX], label[PHRASE_BYTES];
    struct use use = {.by = loop, .label = label};
    if (!sysfs_text(loop, "loop/backing_file", name, sizeof name))
        return;
    text_format(label, sizeof label, "behind %s", sysfs_name(loop));
    if (search->files ? identify_backing(loop, name, &use.identity)
                      : identify_path(search, name, &use.identity))
        report(search, use, "behind the loop device %s", sysfs_name(loop));
    else if (search->files)
        report(search, (struct use){USE_UNKNOWN, .by = loop},
               "perhaps behind the loop device %s, which only root can ask", sysfs_name(loop));
}

static void report_members(const struct use_search *search, const char *volume)
{
    char name[LABEL_BYTES], label[PHRASE_BYTES];
    struct sysfs_list members;
    struct use use = {USE_MEMBER, .by = volume, .label = label};
    const bool named = mapped_name(volume, name);
    text_format(label, sizeof label, "member of %s%s%s%s", sysfs_name(volume), named ? " (" : "",
                name, named ? ")" : "");
    sysfs_list(volume, "slaves", &members);
    for (size_t i = 0; i < members.count; i++)
        if (identify_device(members.paths[i], S_IFBLK, &use.identity))
            report(search, use, "a %s", label);
    sysfs_list_free(&members);
}

/* The name of the directory that is `levels` above a path. */
static void name_above(const char *path, uint32_t levels, char name[PATH_MAX])
{
    text_format(name, PATH_MAX, "%s", path);
    for (; levels > 0; levels--)
        *strrchr(name, '/') = '\0';
    memmove(name, sysfs_name(name), strlen(sysfs_name(name)) + 1);
}

static void report_nvme_export(const struct use_search *search, const char *namespace)
{
    char path[PATH_MAX], subsystem[PATH_MAX];
    struct use use = {USE_PLAIN};
    name_above(namespace, 2, subsystem);
    if (sysfs_number(namespace, "enable", 0) &&
        sysfs_text(namespace, "device_path", path, sizeof path) &&
        identify_path(search, path, &use.identity))
        report(search, use, "exported over NVMe-oF, as namespace %s of %s", sysfs_name(namespace),
               subsystem);
}

/* A block backstore's description has "UDEV PATH: x  readonly", and a file's "File: x  Size". */
static void report_lio_export(const struct use_search *search, const char *info)
{
    char text[2 * PATH_MAX] = "", backstore[PATH_MAX];
    FILE *file = fopen(info, "re");
    if (!file)
        return;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    char *path = strstr(text, "UDEV PATH: ");
    path = path ? path : strstr(text, "File: ");
    if (!path)
        return;
    path = strchr(path, ':') + 2;
    char *end = strstr(path, "  ");
    if (end)
        *end = '\0';
    struct use use = {USE_PLAIN};
    name_above(info, 1, backstore);
    if (identify_path(search, path, &use.identity))
        report(search, use, "exported by the SCSI target LIO, as the backstore %s", backstore);
}

/* Xen's blkback takes no claim. It gives the disk's number in hexadecimal. */
static void report_xen_export(const struct use_search *search, const char *backend)
{
    char number[32], *rest;
    sysfs_text(backend, "physical_device", number, sizeof number);
    const uint32_t major_number = (uint32_t)strtoul(number, &rest, 16);
    if (*rest != ':')
        return;
    const dev_t device = makedev(major_number, (uint32_t)strtoul(rest + 1, NULL, 16));
    report(search, (struct use){USE_PLAIN, {.st_mode = S_IFBLK, .st_rdev = device}},
           "exported to a Xen guest, as %s", sysfs_name(backend));
}

static void report_gadget_export(const struct use_search *search, const char *unit)
{
    char path[PATH_MAX], owner[PATH_MAX];
    struct use use = {USE_PLAIN};
    name_above(unit, 1, owner);
    if (sysfs_text(unit, "file", path, sizeof path) && identify_path(search, path, &use.identity))
        report(search, use, "exported by a USB gadget, as %s of %s", sysfs_name(unit), owner);
}

/* Uses that show as a directory named after the device, so many `levels` above the match. */
static const struct named_use {
    const char *pattern;
    uint32_t levels;
    enum use_kind kind;
    const char *phrase;
} named_uses[] = {
    /* The names of internal journals end in the number of an inode, and so match no device. */
    {"proc/fs/jbd2/*", 0, USE_GENERAL, "the external journal of a mounted ext4"},
    {"sys/class/block/*/bcache", 1, USE_MEMBER, "registered with bcache"},
    {"sys/class/rnbd-server/ctl/devices/*", 0, USE_PLAIN, "exported over RDMA by rnbd"},
    {"sys/fs/ext4/*", 0, USE_GENERAL, OUT_OF_SIGHT},
    {"sys/fs/xfs/*", 0, USE_GENERAL, OUT_OF_SIGHT},
    {"sys/fs/f2fs/*", 0, USE_GENERAL, OUT_OF_SIGHT},
    {"sys/fs/btrfs/*/devices/*", 0, USE_GENERAL, OUT_OF_SIGHT},
};

static void find(const char *pattern, glob_t *found)
{
    char whole[PATH_MAX];
    text_format(whole, sizeof whole, "%s/%s", system_root(), pattern);
    *found = (glob_t){0};
    glob(whole, 0, NULL, found);
}

static void report_named(const struct use_search *search, const struct named_use *named)
{
    glob_t found;
    find(named->pattern, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char name[PATH_MAX];
        struct use use = {named->kind};
        name_above(found.gl_pathv[i], named->levels, name);
        /* The volume that bcache makes links to its member's directory. */
        const bool volume = named->levels > 0 && text_starts_with(name, "bcache");
        if (!volume && identify_name(name, &use.identity))
            report(search, use, "%s", named->phrase);
    }
    globfree(&found);
}

static void report_each(const struct use_search *search, const char *pattern,
                        void (*report_one)(const struct use_search *search, const char *path))
{
    glob_t found;
    find(pattern, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        report_one(search, found.gl_pathv[i]);
    globfree(&found);
}

const char *each_kernel_use(const struct use_search *search)
{
    char sys[PATH_MAX];
    struct sysfs_list volumes;
    struct use_search passed = *search;
    text_format(sys, sizeof sys, "%s/sys", system_root());
    if ((search->disks && !each_mount(report_mount, &passed)) || !each_swap(report_swap, &passed))
        return "/proc";
    if (!sysfs_list(sys, "block", &volumes))
        return "/sys/block";
    for (size_t i = 0; i < volumes.count; i++) {
        report_loop(search, volumes.paths[i]);
        if (search->disks)
            report_members(search, volumes.paths[i]);
    }
    sysfs_list_free(&volumes);
    report_each(search, "sys/kernel/config/nvmet/subsystems/*/namespaces/*", report_nvme_export);
    report_each(search, "sys/kernel/config/target/core/*/*/info", report_lio_export);
    report_each(search, "sys/bus/xen-backend/devices/vbd-*", report_xen_export);
    report_each(search, "sys/kernel/config/usb_gadget/*/functions/mass_storage.*/lun.*",
                report_gadget_export);
    report_each(search, "sys/class/udc/*/device/gadget*/lun*", report_gadget_export);
    for (size_t i = 0; i < COUNT_OF(named_uses) && search->disks; i++)
        report_named(search, &named_uses[i]);
    return NULL;
}
