/* What tells one disk from its neighbours on a shelf, as the kernel remembers it. No disk is asked.
 */
#ifndef STRATA_DRIVERS_IDENTITY_H
#define STRATA_DRIVERS_IDENTITY_H

#include <stddef.h>

#define SERIAL_BYTES 64

/* "" is unknown. */
struct disk_identity {
    char serial[SERIAL_BYTES];
    char bay[64]; /* the enclosure's name for the place that it is in */
};

/* `disk` is the sysfs directory of a whole disk. */
struct disk_identity disk_identify(const char *disk);

/* That of a SCSI, ATA or NVMe disk alone; the kernel must ask a virtio disk for its own. */
void disk_read_serial(const char *disk, char *serial, size_t size);

/* Of the one disk that a target is, is a part of, or is a volume on. A file has none. */
struct target;
struct disk_identity target_identify(const struct target *target);

#endif
