/* Resets by SG_SCSI_RESET and by NVMe's reset_controller, and which disks each would hit. */
#include "drivers/os/reset.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <scsi/sg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "drivers/guard/guard.h"
#include "drivers/os/linux/claim.h"
#include "drivers/os/linux/uses.h"
#include "drivers/os/sysfs.h"

/* Without this, which glibc's header lacks, a reset that fails goes on to the bus and the host. */
#define NO_ESCALATION 0x100
#define SCSI_TYPE_TAPE 1

/* What a reset reaches: all whose directory in sysfs begins with one of the prefixes. */
struct reach {
    char prefixes[2][PATH_MAX];
    char nvme[PATH_MAX]; /* the controller's directory; "" for SCSI */
};

static bool lacks(const struct reset_guard *guard, const char *why, struct error *error)
{
    return fail(error, STATUS_UNAVAILABLE, "unsupported", "%s offers no %s reset: %s",
                guard->target->path, reset_kind_name(guard->kind), why);
}

/* The namespaces of a multipath subsystem hang on that, and not on the controller. */
static bool reach_nvme(const struct reset_guard *guard, const char *device, struct reach *reach,
                       struct error *error)
{
    size_t controllers = 0;
    if (guard->kind == RESET_DEVICE)
        return lacks(guard, "NVMe resets whole controllers. Use --resets controller", error);
    text_format(reach->nvme, PATH_MAX, "%s", device);
    struct sysfs_list members = {0};
    if (!sysfs_has(device, "reset_controller"))
        sysfs_list(device, ".", &members);
    for (size_t i = 0; i < members.count; i++)
        if (sysfs_has(members.paths[i], "reset_controller"))
            controllers += text_format(reach->nvme, PATH_MAX, "%s", members.paths[i]);
    sysfs_list_free(&members);
    text_format(reach->prefixes[0], PATH_MAX, "%s/", device);
    text_format(reach->prefixes[1], PATH_MAX, "%s/", reach->nvme);
    if (controllers > 1)
        return lacks(guard, "it is reached through several controllers", error);
    return sysfs_has(reach->nvme, "reset_controller") ||
           lacks(guard, "its controller has no reset_controller", error);
}

/* A card may have several hosts, and several PCI functions on one chip. */
static void reach_card(const char *host, char prefix[PATH_MAX])
{
    char card[PATH_MAX];
    sysfs_resolve(host, "..", card);
    if (fnmatch("????:??:??.?", sysfs_name(card), 0) == 0)
        text_format(prefix, PATH_MAX, "%.*s", (int)strlen(card) - 1, card);
    else
        text_format(prefix, PATH_MAX, "%s/", sysfs_has(card, "driver") ? card : host);
}

static bool reach_scsi(const struct reset_guard *guard, const char *device, struct reach *reach,
                       struct error *error)
{
    /* Their "device" reset takes in every unit of the SCSI target. */
    static const char *const wide[] = {"mptsas",      "mptspi", "mptfc", "sym53c8xx",
                                       "usb-storage", "uas",    NULL};
    char host[PATH_MAX], directory[PATH_MAX], driver[64];
    text_format(host, sizeof host, "%s", device);
    while (*host && fnmatch("host[0-9]*", sysfs_name(host), 0) != 0)
        *strrchr(host, '/') = '\0';
    if (!*host)
        return lacks(guard, "its SCSI host cannot be found", error);
    if (fnmatch("*/ata[0-9]*/host*", host, 0) == 0)
        return lacks(guard, "libata lets no program ask for one", error);
    text_format(directory, sizeof directory, "%s/scsi_host/%s", host, sysfs_name(host));
    sysfs_text(directory, "proc_name", driver, sizeof driver);
    sysfs_resolve(device, text_is_among(driver, wide) ? ".." : ".", directory);
    if (guard->kind == RESET_CONTROLLER)
        reach_card(host, reach->prefixes[0]);
    else
        text_format(reach->prefixes[0], PATH_MAX, "%s/", directory);
    return true;
}

static bool find_reach(const struct reset_guard *guard, struct reach *reach, struct error *error)
{
    const struct target *target = guard->target;
    char device[PATH_MAX];
    *reach = (struct reach){0};
    if (target->kind != TARGET_DISK)
        return lacks(guard, "it is no disk", error);
    if (sysfs_has(target->device->sysfs, "partition"))
        return fail_usage(error,
                          "a reset would hit all of the disk that %s is a part of. Name the whole "
                          "disk, and narrow it with --offset and --length",
                          target->path);
    if (sysfs_resolve(target->device->sysfs, "device", device) && sysfs_has(device, "scsi_device"))
        return reach_scsi(guard, device, reach, error);
    if (text_starts_with(sysfs_name(target->device->sysfs), "nvme"))
        return reach_nvme(guard, device, reach, error);
    return lacks(guard, "only SCSI and NVMe disks do, and no volume on them", error);
}

static bool is_hit(const struct reach *reach, const char *directory)
{
    char closed[PATH_MAX];
    text_format(closed, sizeof closed, "%s/", directory);
    for (size_t i = 0; i < COUNT_OF(reach->prefixes); i++)
        if (*reach->prefixes[i] && text_starts_with(closed, reach->prefixes[i]))
            return true;
    return false;
}

static bool claim_disk(struct reset_guard *guard, const char *disk, struct error *error)
{
    char node[PATH_MAX];
    struct stat identity;
    if (strcmp(disk, guard->target->device->sysfs) == 0 || sysfs_number(disk, "hidden", 0))
        return true;
    if (!identify_device(disk, S_IFBLK, &identity) || !sysfs_node(disk, node))
        return fail(error, STATUS_REFUSED, "in-use", "%s has no node by which to ask who uses it",
                    sysfs_name(disk));
    guard->claims = must_resize(guard->claims, guard->claim_count + 1, sizeof *guard->claims);
    return claim_bystander(node, &identity, &guard->claims[guard->claim_count++], error);
}

/* Nothing shows whether a backup will go on where it left off. */
static bool check_no_tape(struct reset_guard *guard, const char *device, struct error *error)
{
    (void)guard;
    return sysfs_number(device, "type", 0) != SCSI_TYPE_TAPE ||
           fail(error, STATUS_REFUSED, "in-use", "%s is a tape drive, which would lose its place",
                sysfs_name(device));
}

static bool each_hit(struct reset_guard *guard, const struct reach *reach, const char *list,
                     bool (*check)(struct reset_guard *, const char *, struct error *),
                     struct error *error)
{
    char sys[PATH_MAX];
    struct sysfs_list all;
    text_format(sys, sizeof sys, "%s/sys", system_root());
    bool ok = sysfs_list(sys, list, &all) ||
              fail(error, STATUS_REFUSED, "in-use", "/sys/%s cannot be read", list);
    for (size_t i = 0; ok && i < all.count; i++)
        ok = !is_hit(reach, all.paths[i]) || check(guard, all.paths[i], error);
    sysfs_list_free(&all);
    return ok;
}

bool os_reset_arm(struct reset_guard *guard, struct error *error)
{
    struct reach reach;
    os_reset_disarm(guard);
    if (!find_reach(guard, &reach, error))
        return false;
    guard->armed =
        each_hit(guard, &reach, "block", claim_disk, error) &&
        (*reach.nvme || each_hit(guard, &reach, "bus/scsi/devices", check_no_tape, error));
    if (!guard->armed) {
        error_prefix(error, "a %s reset of %s would hit other devices too, and ",
                     reset_kind_name(guard->kind), guard->target->path);
        error_append(error, ". No option overrides this: end that use, or move the disk to a "
                            "controller of its own");
    }
    return guard->armed;
}

static int reset_nvme(const char *controller)
{
    char path[PATH_MAX];
    text_format(path, sizeof path, "%s/reset_controller", controller);
    const int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    const int outcome = descriptor >= 0 && write(descriptor, "1", 1) == 1 ? 0 : -errno;
    if (descriptor >= 0)
        close(descriptor);
    return outcome;
}

int os_reset_fire(const struct reset_guard *guard)
{
    struct reach reach;
    struct error gone;
    if (!guard->armed || !guard->consent)
        return -EPERM;
    if (!find_reach(guard, &reach, &gone))
        return -ENODEV;
    if (*reach.nvme)
        return reset_nvme(reach.nvme);
    int what =
        NO_ESCALATION | (guard->kind == RESET_DEVICE ? SG_SCSI_RESET_DEVICE : SG_SCSI_RESET_HOST);
    return ioctl(consent_descriptors(guard->consent)->cached, SG_SCSI_RESET, &what) == 0 ? 0
                                                                                         : -errno;
}

void os_reset_disarm(struct reset_guard *guard)
{
    while (guard->claim_count > 0)
        os_release_claim(guard->claims[--guard->claim_count]);
    free(guard->claims);
    guard->claims = NULL;
    guard->armed = false;
}
