#include "drivers/os/os.h"

#include <blkid/blkid.h>
#include <string.h>

#include "core/base/text.h"

enum { FOUND = 0, NOTHING = 1, CONFLICTING = -2 };

static void name_finding(blkid_probe probe, char *found, size_t size)
{
    const char *type = NULL, *usage = "", *label = NULL;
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
}

/* libblkid needs a cached descriptor. Its pages go first: passthrough may have outdated them. */
bool os_find_signature(const struct target *target, char *found, size_t size, struct error *error)
{
    const int descriptor = target->read_only.cached;
    if (target->kind == TARGET_DISK)
        os_forget(descriptor);
    blkid_probe probe = blkid_new_probe();
    int answer = -1;
    if (probe && !target->passthrough_only &&
        blkid_probe_set_device(probe, descriptor, 0, 0) == 0 &&
        blkid_probe_enable_partitions(probe, 1) == 0 &&
        blkid_probe_set_superblocks_flags(probe, BLKID_SUBLKS_TYPE | BLKID_SUBLKS_USAGE |
                                                     BLKID_SUBLKS_LABEL | BLKID_SUBLKS_BADCSUM) ==
            0)
        answer = blkid_do_safeprobe(probe);
    text_format(found, size, "%s", answer == CONFLICTING ? "several conflicting signatures" : "");
    if (answer == FOUND)
        name_finding(probe, found, size);
    blkid_free_probe(probe);
    return answer == NOTHING || *found ||
           fail(error, STATUS_REFUSED, "signature",
                "cannot tell whether %s holds a filesystem: it could not be read. Nothing was "
                "written; add --force to write regardless",
                target->path);
}
