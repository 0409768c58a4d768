/* What libata knows of the way to a drive: the SATA link, the transfer mode and the errors. */
#include "drivers/graph/builder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ATA_ERRORS_FLAGGED 2 /* one may come of plugging the drive in */
#define UDMA_33 2            /* the most that a 40-wire cable allows */

/* sysfs's name, that of the kernel's log, and MB/s. */
static const struct transfer_mode {
    const char *attribute, *name;
    double rate;
} modes[] = {
    {"XFER_UDMA_0", "UDMA/16", 16.7},  {"XFER_UDMA_1", "UDMA/25", 25},
    {"XFER_UDMA_2", "UDMA/33", 33.3},  {"XFER_UDMA_3", "UDMA/44", 44.4},
    {"XFER_UDMA_4", "UDMA/66", 66.7},  {"XFER_UDMA_5", "UDMA/100", 100},
    {"XFER_UDMA_6", "UDMA/133", 133},  {"XFER_UDMA_7", "UDMA7", 167},
    {"XFER_MW_DMA_0", "MWDMA0", 4.2},  {"XFER_MW_DMA_1", "MWDMA1", 13.3},
    {"XFER_MW_DMA_2", "MWDMA2", 16.7}, {"XFER_MW_DMA_3", "MWDMA3", 20},
    {"XFER_MW_DMA_4", "MWDMA4", 25},   {"XFER_PIO_0", "PIO0", 3.3},
    {"XFER_PIO_1", "PIO1", 5.2},       {"XFER_PIO_2", "PIO2", 8.3},
    {"XFER_PIO_3", "PIO3", 11.1},      {"XFER_PIO_4", "PIO4", 16.7},
    {"XFER_PIO_5", "PIO5", 20},        {"XFER_PIO_6", "PIO6", 25},
};

/* Older kernels list every mode whose bits match, the true one first. */
static const struct transfer_mode *read_mode(const char *drive)
{
    char text[2 * WORD_BYTES];
    sysfs_text(drive, "xfer_mode", text, sizeof text);
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        if (text_starts_with(text, modes[i].attribute))
            return &modes[i];
    return NULL;
}

/* The ring has a line for each of the last 32 errors, such as "[ 75.1]DeviceError, BusError". */
static void count_bus_errors(struct builder *builder, struct node *disk, const char *drive)
{
    char path[PATH_MAX], line[2 * WORD_BYTES];
    text_format(path, sizeof path, "%s/ering", drive);
    FILE *file = fopen(path, "re");
    uint64_t errors = 0;
    if (!file)
        return;
    while (fgets(line, sizeof line, file))
        errors += strstr(line, "]BusError") || strstr(line, " BusError");
    fclose(file);
    set_link_errors(builder, disk, errors, ATA_ERRORS_FLAGGED);
}

static void describe_mode(struct builder *builder, struct node *disk, const char *drive,
                          struct ata_abilities can)
{
    const struct transfer_mode *mode = read_mode(drive);
    if (!mode)
        return;
    const bool serial = can.gbps > 0 || *disk->link.type; /* its modes' rates are only names */
    const bool pio = text_starts_with(mode->name, "PIO");
    json_put(disk->facts, "transfer_mode", json_text(mode->name));
    text_format(disk->link.mode, sizeof disk->link.mode, "%s", mode->name);
    if (!serial) {
        text_format(disk->link.type, sizeof disk->link.type, "ATA");
        disk->link.bytes_per_s = mode->rate * 1e6;
    }
    if (!serial || pio)
        entry_say(disk->facts, "%s", mode->name);
    if (pio && can.dma)
        note_slowdown(builder, COST_LINK,
                      "The transfer mode of %s is %s, though the drive can do DMA, so the "
                      "processor moves every byte: check the cable, dmesg, and libata's dma and "
                      "force parameters.",
                      disk->label, mode->name);
    else if (sysfs_number(drive, "spdn_cnt", 0) > 0)
        note_slowdown(builder, COST_LINK,
                      "The kernel lowered the transfer mode of %s to %s after errors: check the "
                      "cable.",
                      disk->label, mode->name);
    else if (!serial && mode == &modes[UDMA_33] && can.udma_modes >> (UDMA_33 + 1))
        note_slowdown(builder, COST_LINK,
                      "The transfer mode of %s is %s, though the drive can do more: that takes an "
                      "80-wire cable, and a controller to match.",
                      disk->label, mode->name);
}

/*
 * The disk's address is host:channel:id:lun. Behind a port multiplier the drive has a link of its
 * own, numbered as its channel; on a cable for two, the id tells master from slave.
 */
void describe_ata_link(struct builder *builder, struct node *disk, const char *port,
                       const char *device, struct ata_abilities can)
{
    const char *number = sysfs_name(port) + strlen("ata"), *colon = strchr(sysfs_name(device), ':');
    char *rest = "", link[WORD_BYTES], name[WORD_BYTES], directory[PATH_MAX];
    const unsigned long channel = colon ? strtoul(colon + 1, &rest, 10) : 0;
    text_format(link, sizeof link, "link%s.%lu", number, channel);
    text_format(name, sizeof name, "dev%s.%lu.0", number, channel);
    if (!sysfs_has(port, link)) {
        text_format(link, sizeof link, "link%s", number);
        text_format(name, sizeof name, "dev%s.%lu", number,
                    *rest ? strtoul(rest + 1, NULL, 10) : 0);
    }

    text_format(directory, sizeof directory, "%s/%s/ata_link/%s", port, link, link);
    const double gbps = read_speed(directory, "sata_spd");
    if (gbps > 0)
        set_serial_link(disk, "SATA", gbps, can.gbps);
    if (gbps > 0 && gbps < can.gbps)
        note_slowdown(builder, COST_LINK,
                      "The SATA link of %s runs at %g Gb/s, though the drive can do %g: check "
                      "the port and the cable.",
                      disk->label, gbps, can.gbps);

    text_format(directory, sizeof directory, "%s/%s/%s/ata_device/%s", port, link, name, name);
    describe_mode(builder, disk, directory, can);
    count_bus_errors(builder, disk, directory);
}
