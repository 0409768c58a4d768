/* What tells one disk from its neighbours on a shelf, as the kernel remembers it. No disk is asked.
 */
#ifndef STRATA_DRIVERS_IDENTITY_H
#define STRATA_DRIVERS_IDENTITY_H

/* "" is unknown. */
struct disk_identity {
    char serial[64];
    char bay[64]; /* the enclosure's name for the place that it is in */
};

/* `disk` is the sysfs directory of a whole disk. */
struct disk_identity disk_identify(const char *disk);

#endif
