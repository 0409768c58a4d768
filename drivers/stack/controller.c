/* What a disk hangs on: the controller's kernel driver, and its PCI device. */
#include "drivers/stack/walk.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"

/* The name at the far end of a link such as "driver". */
static bool link_name(const char *directory, const char *link, char name[WORD_BYTES])
{
    char resolved[PATH_MAX];
    return sysfs_resolve(directory, link, resolved) &&
           text_format(name, WORD_BYTES, "%s", sysfs_name(resolved));
}

/* With multipath, an NVMe namespace belongs to a virtual subsystem that links to controllers. */
static void enter_nvme_subsystem(char device[PATH_MAX])
{
    if (!text_starts_with(sysfs_name(device), "nvme-subsys"))
        return;
    struct sysfs_list members = {0};
    sysfs_list(device, ".", &members);
    for (size_t i = 0; i < members.count; i++) {
        if (sysfs_has(members.paths[i], "transport")) {
            text_format(device, PATH_MAX, "%s", members.paths[i]);
            break;
        }
    }
    sysfs_list_free(&members);
}

/* The nearest driver, but for those that serve a kind of disk on whatever controller. */
static bool find_bound_driver(const char *device, char driver[WORD_BYTES])
{
    char directory[PATH_MAX];
    text_format(directory, sizeof directory, "%s", device);
    do {
        if (link_name(directory, "driver", driver) && strcmp(driver, "sd") != 0 &&
            strcmp(driver, "sr") != 0 && strcmp(driver, "mmcblk") != 0)
            return true;
    } while (climb(directory));
    return false;
}

/* iSCSI and NVMe over fabrics have a controller with no hardware, and so no bound driver. */
static bool find_network_driver(const char *device, char driver[WORD_BYTES])
{
    char host[PATH_MAX], name[WORD_BYTES];
    if (sysfs_text(device, "transport", name, sizeof name))
        return text_format(driver, WORD_BYTES, "nvme_%s", name);
    return find_ancestor(device, "host", host) &&
           text_format(name, sizeof name, "scsi_host/%s/proc_name", sysfs_name(host)) &&
           sysfs_text(host, name, driver, WORD_BYTES);
}

/* A disk with no device at all (zram, nbd) is known by whoever registered its major number. */
static bool find_major_owner(const char *disk, char driver[WORD_BYTES])
{
    char line[WORD_BYTES], path[PATH_MAX];
    text_format(path, sizeof path, "%s/proc/devices", system_root());
    FILE *file = sysfs_text(disk, "dev", line, sizeof line) ? fopen(path, "r") : NULL;
    if (!file)
        return false;
    const unsigned long wanted = strtoul(line, NULL, 10);
    bool in_block_part = false, found = false;
    while (!found && fgets(line, sizeof line, file)) {
        char *name = NULL;
        if (in_block_part && strtoul(line, &name, 10) == wanted)
            found = text_format(driver, WORD_BYTES, "%s", text_trim(name));
        in_block_part |= text_starts_with(line, "Block");
    }
    fclose(file);
    return found && strcmp(driver, "blkext") != 0; /* the pool that any driver may draw on */
}

static const char *pci_class_name(const char *directory)
{
    static const struct {
        const char *code, *name;
    } classes[] = {
        {"0x0100", "SCSI controller"},  {"0x0101", "IDE controller"},
        {"0x0104", "RAID controller"},  {"0x0106", "SATA controller"},
        {"0x0107", "SAS controller"},   {"0x0108", "NVMe controller"},
        {"0x01", "storage controller"}, {"0x0805", "SD controller"},
        {"0x0c03", "USB controller"},   {"0x0c04", "Fibre Channel adapter"},
    };
    char code[WORD_BYTES];
    sysfs_text(directory, "class", code, sizeof code);
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (text_starts_with(code, classes[i].code))
            return classes[i].name;
    return "PCI device";
}

static unsigned long read_hexadecimal(const char *directory, const char *name)
{
    char text[WORD_BYTES];
    sysfs_text(directory, name, text, sizeof text);
    return strtoul(text, NULL, 16);
}

static void add_pci_device(struct walk *walk, uint32_t depth, const char *device)
{
    char directory[PATH_MAX], name[WORD_BYTES];
    text_format(directory, sizeof directory, "%s", device);
    while (!sysfs_has(directory, "subsystem_vendor") || !sysfs_has(directory, "class"))
        if (!climb(directory))
            return;

    json_t *entry = entry_add(walk, depth, "pci", sysfs_name(directory));
    json_put(entry, "pci_id",
             json_textf("%04lx:%04lx", read_hexadecimal(directory, "vendor"),
                        read_hexadecimal(directory, "device")));
    if (link_name(directory, "driver", name))
        json_put(entry, "driver", json_text(name));
    entry_copy_number(entry, "numa_node", directory, "numa_node", 1);
    entry_say(entry, "%s %s", pci_class_name(directory), json_get_text(entry, "pci_id"));
    if (!walk->briefly)
        describe_pcie_link(walk, entry, directory);
}

static void add_driver(struct walk *walk, uint32_t depth, const char *driver)
{
    char module[PATH_MAX];
    json_t *entry = entry_add(walk, depth, "driver", driver);
    text_format(module, sizeof module, "%s/sys/module/%s", system_root(), driver);
    const char *version = entry_copy_text(entry, "version", module, "version");
    entry_say(entry, "kernel driver%s%s", *version ? " " : "", version);
}

void add_controller(struct walk *walk, uint32_t depth, const char *disk_directory)
{
    char device[PATH_MAX], driver[WORD_BYTES];
    if (!sysfs_resolve(disk_directory, "device", device)) {
        if (find_major_owner(disk_directory, driver))
            add_driver(walk, depth, driver);
        return;
    }
    enter_nvme_subsystem(device);
    if (find_bound_driver(device, driver) || find_network_driver(device, driver))
        add_driver(walk, depth++, driver);
    add_pci_device(walk, depth, device);
}
