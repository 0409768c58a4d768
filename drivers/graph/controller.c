/* What a disk hangs on: the controller's kernel driver, and its PCI device. */
#include "drivers/graph/builder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PCI_CLASS_RAID 0x0104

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

static void add_pci_device(struct builder *builder, struct disk_controller *controller,
                           const char *device)
{
    char directory[PATH_MAX], name[WORD_BYTES];
    text_format(directory, sizeof directory, "%s", device);
    while (!sysfs_has(directory, "subsystem_vendor") || !sysfs_has(directory, "class"))
        if (!climb(directory))
            return;

    text_format(controller->pci, sizeof controller->pci, "%s", sysfs_name(directory));
    json_t *entry = controller->pci_facts = entry_new("pci", controller->pci);
    json_put(entry, "pci_id",
             json_textf("%04lx:%04lx", read_hexadecimal(directory, "vendor"),
                        read_hexadecimal(directory, "device")));
    if (link_name(directory, "driver", name))
        json_put(entry, "driver", json_text(name));
    controller->is_raid = read_hexadecimal(directory, "class") >> 8 == PCI_CLASS_RAID;
    entry_copy_number(entry, "numa_node", directory, "numa_node", 1);
    entry_say(entry, "%s %s", pci_class_name(directory), json_get_text(entry, "pci_id"));
    if (builder->graph->detail != GRAPH_BRIEF)
        describe_pcie_link(builder, entry, directory);
}

/* An NVMe drive is its own controller. From 8 GT/s on, a byte takes little over eight bits. */
static void take_pcie_link(struct node *node)
{
    const double gt_per_s = json_get_number(node->controller.pci_facts, "link_gt_per_s");
    const double lanes = json_get_number(node->controller.pci_facts, "link_lanes");
    if (!(gt_per_s > 0))
        return;
    text_format(node->link.type, sizeof node->link.type, "PCIe");
    text_format(node->link.mode, sizeof node->link.mode, "%g GT/s x%g", gt_per_s, lanes);
    node->link.bytes_per_s = gt_per_s * 1e9 * lanes / (gt_per_s < 8 ? 10 : 8);
}

static void add_driver(struct disk_controller *controller, const char *driver)
{
    char module[PATH_MAX];
    text_format(controller->driver, sizeof controller->driver, "%s", driver);
    json_t *entry = controller->driver_facts = entry_new("driver", driver);
    text_format(module, sizeof module, "%s/sys/module/%s", system_root(), driver);
    const char *version = entry_copy_text(entry, "version", module, "version");
    text_format(controller->driver_version, sizeof controller->driver_version, "%s", version);
    entry_say(entry, "kernel driver%s%s", *version ? " " : "", version);
}

static void add_parameters_of(json_t *parameters, const char *module)
{
    char directory[PATH_MAX], key[2 * WORD_BYTES], value[WORD_BYTES];
    struct sysfs_list files;
    text_format(directory, sizeof directory, "%s/sys/module/%s", system_root(), module);
    sysfs_list(directory, "parameters", &files);
    for (size_t i = 0; i < files.count; i++) {
        const char *name = sysfs_name(files.paths[i]);
        text_format(key, sizeof key, "parameters/%s", name);
        if (sysfs_text(directory, key, value, sizeof value) && *value &&
            text_format(key, sizeof key, "%s.%s", module, name))
            json_put(parameters, key, json_text(value));
    }
    sysfs_list_free(&files);
}

/* Those of the driver, and of the module that does most of its work. */
static void add_parameters(const struct disk_controller *controller)
{
    const char *driver = controller->driver;
    json_t *parameters = json_object();
    add_parameters_of(parameters, driver);
    if (*controller->port)
        add_parameters_of(parameters, "libata");
    else if (text_starts_with(driver, "nvme"))
        add_parameters_of(parameters, "nvme_core");
    if (json_object_size(parameters) > 0)
        json_object_set(controller->driver_facts, "parameters", parameters);
    json_decref(parameters);
}

/* Each driver has its own words for these. */
static void add_identity(struct disk_controller *controller, const char *device)
{
    static const char *const models[] = {"board_name", "model_name", "modelname", "host_fw_model"};
    static const char *const firmwares[] = {"version_fw",
                                            "fw_version",
                                            "firmware_revision",
                                            "firmware_version",
                                            "hba_kernel_version",
                                            "host_fw_version",
                                            "fwrev"};
    char host[PATH_MAX], directory[PATH_MAX];
    json_t *entry = controller->driver_facts;
    if (!find_ancestor(device, "host", host))
        return;
    text_format(directory, sizeof directory, "%s/scsi_host/%s", host, sysfs_name(host));
    for (size_t i = 0; i < COUNT_OF(models); i++)
        entry_copy_text(entry, "controller", directory, models[i]);
    for (size_t i = 0; i < COUNT_OF(firmwares); i++)
        entry_copy_text(entry, "controller_firmware", directory, firmwares[i]);
    text_format(controller->model, sizeof controller->model, "%s",
                json_get_text(entry, "controller"));
    text_format(controller->firmware, sizeof controller->firmware, "%s",
                json_get_text(entry, "controller_firmware"));
}

static void name_ancestor(const char *device, const char *prefix, char name[NODE_NAME_BYTES])
{
    char found[PATH_MAX];
    if (find_ancestor(device, prefix, found))
        text_format(name, NODE_NAME_BYTES, "%s", sysfs_name(found));
}

void describe_controller(struct builder *builder, struct node *node)
{
    struct disk_controller *controller = &node->controller;
    char device[PATH_MAX], driver[WORD_BYTES];
    if (!sysfs_resolve(node->sysfs, "device", device)) {
        if (find_major_owner(node->sysfs, driver))
            add_driver(controller, driver);
        return;
    }
    enter_nvme_subsystem(device);
    text_format(controller->address, sizeof controller->address, "%s", sysfs_name(device));
    name_ancestor(device, "host", controller->host);
    name_ancestor(device, "nvme", controller->host);
    name_ancestor(device, "ata", controller->port);
    if (find_bound_driver(device, driver) || find_network_driver(device, driver))
        add_driver(controller, driver);
    add_pci_device(builder, controller, device);
    if (strcmp(controller->driver, "nvme") == 0)
        take_pcie_link(node);
    if (controller->driver_facts && builder->graph->detail == GRAPH_FULL) {
        add_identity(controller, device);
        add_parameters(controller);
    }
}
