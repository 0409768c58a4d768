/* Tells a card's logical disk from a plain one, and gathers what sysfs has on any card. */
#include "drivers/card/card.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "drivers/card/megaraid.h"
#include "drivers/os/sysfs.h"

#define IPR_VOLUME_SET 2
#define WORD_BYTES 64

/* Cards that also pass plain disks through keep their arrays on SCSI channels of their own. */
static const struct card_channels {
    const char *driver;
    unsigned long first, last;
} channels[] = {
    {"megaraid_sas", 2, ULONG_MAX},
    {"aacraid", 0, 0},
    {"mptsas", 1, 1},
    {"mpt2sas", 1, 1},
    {"mpt3sas", 1, 1},
    {"3w-xxxx", 0, ULONG_MAX},
    {"3w-9xxx", 0, ULONG_MAX},
    {"3w-sas", 0, ULONG_MAX},
    {"arcmsr", 0, ULONG_MAX},
    {"ips", 0, 0},
    {"hptiop", 0, ULONG_MAX},
};

struct scsi_address {
    unsigned long host, channel, target;
};

/* A SCSI device's directory is named host:channel:target:lun. */
static bool parse_address(const char *name, struct scsi_address *address)
{
    unsigned long *const parts[] = {&address->host, &address->channel, &address->target};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        char *end = NULL;
        *parts[i] = strtoul(name, &end, 10);
        if (*end != ':')
            return false;
        name = end + 1;
    }
    return true;
}

/* Arrays share their channel with drives. Of those, SAS and SATA ones have an address. */
static bool is_mpi3mr_volume(const char *disk)
{
    char address[32], vendor[32];
    sysfs_text(disk, "device/sas_address", address, sizeof address);
    sysfs_text(disk, "device/vendor", vendor, sizeof vendor);
    return sysfs_has(disk, "device/sas_address") && !*address && strcmp(vendor, "NVMe") != 0;
}

bool is_card_disk(const struct node *disk)
{
    const char *driver = disk->controller.driver;
    struct scsi_address address;
    char level[WORD_BYTES];
    if (!parse_address(disk->controller.address, &address))
        return false;
    /* hpsa and smartpqi say so themselves. */
    if (sysfs_text(disk->sysfs, "device/raid_level", level, sizeof level))
        return text_starts_with(level, "RAID");
    /* ipr's arrays are on channel 255 or 2, by the card's age, and 2 may be a real bus too. */
    if (strcmp(driver, "ipr") == 0)
        return sysfs_number(disk->sysfs, "device/resource_type", 0) == IPR_VOLUME_SET;
    if (strcmp(driver, "mpi3mr") == 0)
        return is_mpi3mr_volume(disk->sysfs);
    for (size_t i = 0; i < COUNT_OF(channels); i++)
        if (strcmp(driver, channels[i].driver) == 0)
            return address.channel >= channels[i].first && address.channel <= channels[i].last;
    return false;
}

struct card_drive *card_add_drive(struct card *card)
{
    if (card->drive_count == CARD_DRIVES_MAX)
        return NULL;
    card->drives = must_resize(card->drives, card->drive_count + 1, sizeof *card->drives);
    struct card_drive *drive = &card->drives[card->drive_count++];
    *drive =
        (struct card_drive){.media_errors = NAN, .other_errors = NAN, .predicted_failures = NAN};
    return drive;
}

/* "RAID 5", "RAID-6", "RAID50", "Mirror". HP's "1(+0)" may be either, and is passed on as that. */
static void read_level(const char *disk, struct card *card)
{
    char word[WORD_BYTES];
    if (!sysfs_text(disk, "device/raid_level", word, sizeof word))
        sysfs_text(disk, "device/level", word, sizeof word);
    const char *number = strcmp(word, "Mirror") == 0      ? "1"
                         : strcmp(word, "Stripe") == 0    ? "0"
                         : text_starts_with(word, "RAID") ? word + 4 + strspn(word + 4, " -")
                                                          : "";
    if (isdigit((unsigned char)*number))
        text_format(card->level, sizeof card->level, "raid%s", number);
}

static void add_if_hidden_drive(const char *generic, unsigned long host, struct card *card)
{
    char unit[PATH_MAX];
    struct scsi_address address;
    if (!sysfs_resolve(generic, "device", unit) || !parse_address(sysfs_name(unit), &address) ||
        address.host != host || sysfs_number(unit, "type", 1) != 0 || sysfs_has(unit, "block"))
        return;
    struct card_drive *drive = card_add_drive(card);
    if (!drive)
        return;
    text_format(drive->slot, sizeof drive->slot, "%s", sysfs_name(unit));
    sysfs_text(unit, "model", drive->model, sizeof drive->model);
    sysfs_node(generic, drive->address.node);
}

/* Most cards show the drives of their arrays as generic SCSI nodes that are no disks. */
static void add_hidden_drives(unsigned long host, struct card *card)
{
    struct sysfs_list generics = {0};
    sysfs_list(system_root(), "sys/class/scsi_generic", &generics);
    for (size_t i = 0; i < generics.count; i++)
        add_if_hidden_drive(generics.paths[i], host, card);
    sysfs_list_free(&generics);
}

static void read_sysfs(const struct node *disk, struct card *card)
{
    const struct disk_controller *controller = &disk->controller;
    char host[PATH_MAX];
    text_format(host, sizeof host, "%s/sys/class/scsi_host/%s", system_root(), controller->host);
    text_format(card->path, sizeof card->path, "%s", disk->path);
    text_format(card->name, sizeof card->name, "%s", disk->name);
    text_format(card->driver, sizeof card->driver, "%s", controller->driver);
    text_format(card->model, sizeof card->model, "%s", controller->model);
    text_format(card->firmware, sizeof card->firmware, "%s", controller->firmware);
    if (!*card->model)
        sysfs_text(host, "model", card->model, sizeof card->model);
    sysfs_text(host, "serial_number", card->serial, sizeof card->serial);
    read_level(disk->sysfs, card);
}

struct card *card_of_disk(const struct node *disk)
{
    struct scsi_address address;
    if (!is_card_disk(disk) || !parse_address(disk->controller.address, &address))
        return NULL;
    struct card *card = must_allocate(1, sizeof *card);
    read_sysfs(disk, card);
    if (strcmp(card->driver, "megaraid_sas") == 0)
        megaraid_read((uint16_t)address.host, (uint8_t)(address.channel % 2 * 128 + address.target),
                      card);
    else
        add_hidden_drives(address.host, card);
    return card;
}

struct card *card_read(const char *node)
{
    struct error error;
    struct target *target = target_describe(node, &error);
    const struct node *block = target ? target_graph(target)->block : NULL;
    struct card *card = block ? card_of_disk(block->whole) : NULL;
    target_free(target);
    return card;
}

void card_free(struct card *card)
{
    if (card)
        free(card->drives);
    free(card);
}
