/* Link speeds (SATA, SAS, USB, PCIe), and whether each is as fast as it could be. */
#include "drivers/stack/walk.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define USB_2_MBPS 480

/* The number that starts "6.0 Gbps" or "8.0 GT/s PCIe"; 0 for "<unknown>" or nonsense. */
static double read_speed(const char *directory, const char *name)
{
    char text[WORD_BYTES];
    sysfs_text(directory, name, text, sizeof text);
    const double speed = strtod(text, NULL);
    return speed > 0 && speed < 1e6 ? speed : 0;
}

static void set_link(json_t *entry, const char *type, double gbps, double max_gbps)
{
    json_put(entry, "link", json_text(type));
    json_put(entry, "link_gbps", json_quantity(gbps));
    if (max_gbps > 0)
        json_put(entry, "max_link_gbps", json_quantity(max_gbps));
    entry_say(entry, "%s %g Gb/s", type, gbps);
}

/* Behind a port multiplier the drive has a link of its own, numbered as its SCSI channel. */
static double sata_gbps(const char *port, const char *device)
{
    const char *number = sysfs_name(port) + strlen("ata");
    const char *channel = strchr(sysfs_name(device), ':');
    char link[WORD_BYTES], attribute[3 * WORD_BYTES];
    text_format(link, sizeof link, "link%s.%lu", number,
                channel ? strtoul(channel + 1, NULL, 10) : 0);
    if (!sysfs_has(port, link))
        text_format(link, sizeof link, "link%s", number);
    text_format(attribute, sizeof attribute, "%s/ata_link/%s/sata_spd", link, link);
    return read_speed(port, attribute);
}

static void describe_sata_link(struct walk *walk, json_t *entry, double gbps, double drive_gbps)
{
    if (gbps <= 0)
        return;
    set_link(entry, "SATA", gbps, drive_gbps);
    if (gbps < drive_gbps)
        note_slowdown(walk,
                      "The SATA link of %s runs at %g Gb/s, though the drive can do %g: check "
                      "the port and the cable.",
                      entry_name(entry), gbps, drive_gbps);
}

/* Only the controller's end is known, so a slower link may be all that the drive can do. */
static void describe_sas_phy(struct walk *walk, json_t *entry, const char *phy, double drive_gbps)
{
    char directory[PATH_MAX];
    text_format(directory, sizeof directory, "%s/sas_phy/%s", phy, sysfs_name(phy));
    const double gbps = read_speed(directory, "negotiated_linkrate");
    const double port_gbps = read_speed(directory, "maximum_linkrate_hw");
    const double max_gbps = drive_gbps > 0 ? fmin(drive_gbps, port_gbps) : port_gbps;
    if (gbps <= 0)
        return;
    set_link(entry, "SAS", gbps, max_gbps);
    if (gbps < max_gbps)
        note_slowdown(walk, "The SAS link of %s runs at %g Gb/s, though its port can do %g.",
                      entry_name(entry), gbps, port_gbps);
}

static void describe_sas_link(struct walk *walk, json_t *entry, const char *port, double drive_gbps)
{
    struct sysfs_list parts = {0};
    sysfs_list(port, ".", &parts);
    for (size_t i = 0; i < parts.count && !json_object_get(entry, "link"); i++)
        if (text_starts_with(sysfs_name(parts.paths[i]), "phy-"))
            describe_sas_phy(walk, entry, parts.paths[i], drive_gbps);
    sysfs_list_free(&parts);
}

static void describe_usb_link(struct walk *walk, json_t *entry, const char *device)
{
    char directory[PATH_MAX];
    text_format(directory, sizeof directory, "%s", device);
    while (!sysfs_has(directory, "idVendor"))
        if (!climb(directory))
            return;
    const double mbps = read_speed(directory, "speed");
    if (mbps <= 0)
        return;
    set_link(entry, "USB", mbps / 1000, 0);
    if (mbps <= USB_2_MBPS)
        note_slowdown(walk, "The USB link of %s runs at %g Mb/s; USB 3 starts at 5 Gb/s.",
                      entry_name(entry), mbps);
}

void describe_disk_link(struct walk *walk, json_t *entry, const char *device, double ata_gbps)
{
    char port[PATH_MAX];
    if (find_ancestor(device, "ata", port))
        describe_sata_link(walk, entry, sata_gbps(port, device), ata_gbps);
    else if (find_ancestor(device, "port-", port))
        describe_sas_link(walk, entry, port, ata_gbps);
    else if (find_ancestor(device, "usb", port))
        describe_usb_link(walk, entry, device);
}

struct pcie_link {
    double gt_per_s;
    double lanes;
};

static struct pcie_link pcie_maximum(const char *directory)
{
    return (struct pcie_link){read_speed(directory, "max_link_speed"),
                              read_speed(directory, "max_link_width")};
}

static bool pcie_is_below(struct pcie_link link, struct pcie_link other)
{
    return link.gt_per_s < other.gt_per_s || link.lanes < other.lanes;
}

static const char *pcie_remedy(const char *directory, struct pcie_link now, struct pcie_link card)
{
    char bridge[PATH_MAX];
    text_format(bridge, sizeof bridge, "%s/..", directory);
    const struct pcie_link slot = pcie_maximum(bridge);
    if (slot.gt_per_s <= 0 || slot.lanes <= 0)
        return "";
    const struct pcie_link both = {fmin(slot.gt_per_s, card.gt_per_s),
                                   fmin(slot.lanes, card.lanes)};
    return pcie_is_below(now, both) ? ": its slot allows more, so check seating and power saving"
                                    : ": its slot allows no more";
}

void describe_pcie_link(struct walk *walk, json_t *entry, const char *directory)
{
    const struct pcie_link now = {read_speed(directory, "current_link_speed"),
                                  read_speed(directory, "current_link_width")};
    if (now.gt_per_s <= 0 || now.lanes <= 0)
        return;
    json_put(entry, "link", json_text("PCIe"));
    json_put(entry, "link_gt_per_s", json_quantity(now.gt_per_s));
    json_put(entry, "link_lanes", json_quantity(now.lanes));
    entry_say(entry, "PCIe %g GT/s x%g", now.gt_per_s, now.lanes);

    const struct pcie_link card = pcie_maximum(directory);
    if (card.gt_per_s <= 0 || card.lanes <= 0)
        return;
    json_put(entry, "max_link_gt_per_s", json_quantity(card.gt_per_s));
    json_put(entry, "max_link_lanes", json_quantity(card.lanes));
    if (pcie_is_below(now, card))
        note_slowdown(walk,
                      "The PCIe link of %s runs at %g GT/s x%g, though it can do %g GT/s x%g%s.",
                      entry_name(entry), now.gt_per_s, now.lanes, card.gt_per_s, card.lanes,
                      pcie_remedy(directory, now, card));
}
