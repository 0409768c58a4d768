#include "drivers/os/os.h"

#include <blkid/blkid.h>
#include <string.h>
#include <unistd.h>

#include "core/base/text.h"
#include "drivers/os/portable/signature.h"
#include "drivers/os/sysfs.h"

enum { FOUND = 0, NOTHING = 1, CONFLICTING = -2 };

static void name_finding(blkid_probe probe, char *found, size_t size)
{
    const char *type = NULL, *usage = "", *label = NULL, *uuid = NULL;
    blkid_probe_lookup_value(probe, "USAGE", &usage, NULL);
    blkid_probe_lookup_value(probe, "LABEL", &label, NULL);
    if (blkid_probe_lookup_value(probe, "TYPE", &type, NULL) == 0)
        text_format(found, size, "%s of type %s%s%s",
                    strcmp(usage, "filesystem") == 0 ? "a filesystem" : "a signature", type,
                    label ? ", labelled " : "", label ? label : "");
    else if (blkid_probe_lookup_value(probe, "PTTYPE", &type, NULL) == 0)
        text_format(found, size, "a partition table of type %s", type);
    else
        text_format(found, size, "a signature");
    if (blkid_probe_lookup_value(probe, "UUID", &uuid, NULL) == 0 ||
        blkid_probe_lookup_value(probe, "PTUUID", &uuid, NULL) == 0)
        text_format(found + strlen(found), size - strlen(found), " (UUID %s)", uuid);
}

/*
 * libblkid also finds nothing where it does not look: on the private volumes of LVM, Stratis and
 * cryptsetup, which it leaves unread, and on a locked drive, whose read errors it ignores.
 */
static bool has_looked(const struct target *target)
{
    const int descriptor = target->read_only.cached;
    char byte;
    if (target->kind != TARGET_DISK)
        return true;
    if (sysfs_has(target->device->sysfs, "dm") && lseek(descriptor, 0, SEEK_CUR) == 0)
        return false;
    return pread(descriptor, &byte, 1, 0) == 1;
}

/* libblkid needs a cached descriptor. Its pages go first: passthrough may have outdated them. */
bool os_find_signature(const struct target *target, char *found, size_t size, struct error *error)
{
    const int descriptor = target->read_only.cached;
    if (target->kind == TARGET_DISK)
        os_forget(descriptor);
    lseek(descriptor, 0, SEEK_SET);
    blkid_probe probe = blkid_new_probe();
    int answer = -1;
    if (probe && !target->passthrough_only &&
        blkid_probe_set_device(probe, descriptor, 0, 0) == 0 &&
        blkid_probe_enable_partitions(probe, 1) == 0 &&
        blkid_probe_set_superblocks_flags(probe, BLKID_SUBLKS_TYPE | BLKID_SUBLKS_USAGE |
                                                     BLKID_SUBLKS_LABEL | BLKID_SUBLKS_UUID |
                                                     BLKID_SUBLKS_BADCSUM) == 0)
        answer = blkid_do_safeprobe(probe);
    text_format(found, size, "%s", answer == CONFLICTING ? "several conflicting signatures" : "");
    if (answer == FOUND)
        name_finding(probe, found, size);
    blkid_free_probe(probe);
    if (answer == NOTHING && (has_looked(target) || signature_find(target, found, size, error)))
        return true;
    return *found ||
           fail(error, STATUS_REFUSED, "signature",
                "cannot tell whether %s holds a filesystem: it could not be read, so it may be "
                "faulty or locked (strata scan shows where). Nothing was written; add --force to "
                "write regardless, to every target named, whatever it holds",
                target->path);
}
