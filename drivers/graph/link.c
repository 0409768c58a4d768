/* Link speeds (SAS, parallel SCSI, USB, PCIe), and whether each is as fast as it could be. */
#include "drivers/graph/builder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define USB_2_MBPS 480
#define SAS_ERRORS_FLAGGED 1000 /* a sound link counts some at each reset */

/* The number that starts "6.0 Gbps" or "8.0 GT/s PCIe"; 0 for "<unknown>" or nonsense. */
double read_speed(const char *directory, const char *name)
{
    char text[WORD_BYTES];
    sysfs_text(directory, name, text, sizeof text);
    const double speed = strtod(text, NULL);
    return speed > 0 && speed < 1e6 ? speed : 0;
}

/* A byte takes ten bits on SATA, on SAS up to 12 Gb/s and on USB at 5; else little over eight. */
void set_serial_link(struct node *disk, const char *type, double gbps, double max_gbps)
{
    json_t *entry = disk->facts;
    text_format(disk->link.type, sizeof disk->link.type, "%s", type);
    text_format(disk->link.mode, sizeof disk->link.mode, "%g Gb/s", gbps);
    disk->link.bytes_per_s = gbps * 1e9 / (gbps > 1 && gbps <= 12 && gbps != 10 ? 10 : 8);
    json_put(entry, "link", json_text(type));
    json_put(entry, "link_gbps", json_quantity(gbps));
    if (max_gbps > 0)
        json_put(entry, "max_link_gbps", json_quantity(max_gbps));
    entry_say(entry, "%s %g Gb/s", type, gbps);
}

void set_link_errors(struct builder *builder, struct node *disk, uint64_t errors,
                     uint64_t flagged_from)
{
    disk->link.counts_errors = true;
    disk->link.errors = errors;
    json_put(disk->facts, "link_errors", json_count(errors));
    if (errors >= flagged_from)
        note_slowdown(builder, COST_LINK,
                      "The link of %s has had %s errors, and each may cost a retry: if that count "
                      "grows, check the cable and the backplane.",
                      node_title(disk).text, show_count(errors).text);
}

/* The controller or the expander is asked for these, so not while it may have hung. */
static void count_sas_errors(struct builder *builder, struct node *disk, const char *phy)
{
    static const char *const counters[] = {"invalid_dword_count", "running_disparity_error_count",
                                           "loss_of_dword_sync_count", "phy_reset_problem_count"};
    uint64_t errors = 0;
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        const uint64_t count = sysfs_number(phy, counters[i], UINT64_MAX);
        if (count > UINT32_MAX)
            return;
        errors += count;
    }
    set_link_errors(builder, disk, errors, SAS_ERRORS_FLAGGED);
}

/* Only the controller's end is known, so a slower link may be all that the drive can do. */
static void describe_sas_phy(struct builder *builder, struct node *disk, const char *phy,
                             double drive_gbps)
{
    char directory[PATH_MAX];
    text_format(directory, sizeof directory, "%s/sas_phy/%s", phy, sysfs_name(phy));
    const double gbps = read_speed(directory, "negotiated_linkrate");
    const double port_gbps = read_speed(directory, "maximum_linkrate_hw");
    const double max_gbps = drive_gbps > 0 ? fmin(drive_gbps, port_gbps) : port_gbps;
    if (gbps <= 0)
        return;
    set_serial_link(disk, "SAS", gbps, max_gbps);
    if (gbps < max_gbps)
        note_slowdown(builder, COST_LINK,
                      "The SAS link of %s runs at %g Gb/s, though its port can do %g.", disk->label,
                      gbps, port_gbps);
    if (builder->graph->detail == GRAPH_FULL)
        count_sas_errors(builder, disk, directory);
}

static void describe_sas_link(struct builder *builder, struct node *disk, const char *port,
                              double drive_gbps)
{
    struct sysfs_list parts = {0};
    sysfs_list(port, ".", &parts);
    for (size_t i = 0; i < parts.count && !*disk->link.type; i++)
        if (text_starts_with(sysfs_name(parts.paths[i]), "phy-"))
            describe_sas_phy(builder, disk, parts.paths[i], drive_gbps);
    sysfs_list_free(&parts);
}

/*
 * Parallel SCSI. The kernel shows `width` only of a disk that can be wide, and `offset` only of one
 * that can be synchronous; an offset of 0 is asynchronous. The limits are the controller's.
 */
static void describe_spi_link(struct builder *builder, struct node *disk, const char *target)
{
    const bool wide = sysfs_number(target, "width", 0);
    const double period_ns = sysfs_number(target, "offset", 0) ? read_speed(target, "period") : 0;
    const double least_ns =
        sysfs_number(target, "max_offset", 0) ? read_speed(target, "min_period") : 0;
    struct disk_link *link = &disk->link;
    text_format(link->type, sizeof link->type, "SPI");
    json_put(disk->facts, "link", json_text(link->type));
    json_put(disk->facts, "link_width_bits", json_count(wide ? 16 : 8));
    if (period_ns > 0) {
        json_put(disk->facts, "link_period_ns", json_quantity(period_ns));
        link->bytes_per_s = (wide ? 2e9 : 1e9) / period_ns;
    }
    text_format(link->mode, sizeof link->mode, period_ns > 0 ? "%s, %g ns" : "%s, asynchronous",
                wide ? "wide" : "narrow", period_ns);
    json_put(disk->facts, "transfer_mode", json_text(link->mode));
    entry_say(disk->facts, "SPI %s", link->mode);
    const bool too_narrow = !wide && sysfs_number(target, "max_width", 0);
    if (too_narrow || (least_ns > 0 && (period_ns == 0 || period_ns > least_ns)))
        note_slowdown(builder, COST_LINK,
                      "The SCSI bus to %s runs %s, though its controller can do %s%g ns: unless "
                      "that is the drive's limit, check the cable and its termination.",
                      disk->label, link->mode, too_narrow ? "wide, " : "", least_ns);
}

static void describe_usb_link(struct builder *builder, struct node *disk, const char *device)
{
    char directory[PATH_MAX];
    text_format(directory, sizeof directory, "%s", device);
    while (!sysfs_has(directory, "idVendor"))
        if (!climb(directory))
            return;
    const double mbps = read_speed(directory, "speed");
    if (mbps <= 0)
        return;
    set_serial_link(disk, "USB", mbps / 1000, 0);
    if (mbps <= USB_2_MBPS)
        note_slowdown(builder, COST_LINK,
                      "The USB link of %s runs at %g Mb/s; USB 3 starts at 5 Gb/s.", disk->label,
                      mbps);
}

static bool find_spi_target(const char *device, char found[PATH_MAX])
{
    char target[PATH_MAX];
    return find_ancestor(device, "target", target) && sysfs_has(target, "spi_transport") &&
           text_format(found, PATH_MAX, "%s/spi_transport/%s", target, sysfs_name(target));
}

void describe_disk_link(struct builder *builder, struct node *disk, const char *device,
                        struct ata_abilities can)
{
    char port[PATH_MAX];
    if (find_ancestor(device, "ata", port))
        describe_ata_link(builder, disk, port, device, can);
    else if (find_ancestor(device, "port-", port))
        describe_sas_link(builder, disk, port, can.gbps);
    else if (find_ancestor(device, "usb", port))
        describe_usb_link(builder, disk, device);
    else if (builder->graph->detail == GRAPH_FULL && find_spi_target(device, port))
        describe_spi_link(builder, disk, port); /* some drivers ask their controller */
    else
        return;
    const bool needs_limit =
        strcmp(disk->link.type, "SATA") == 0 || !strcmp(disk->link.type, "SAS");
    const bool judged =
        needs_limit ? json_object_get(disk->facts, "max_link_gbps") != NULL : *disk->link.type;
    note_cost(builder, COST_LINK, judged ? COST_CLEAR : COST_UNKNOWN);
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

void describe_pcie_link(struct builder *builder, json_t *entry, const char *directory)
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
    if (card.gt_per_s <= 0 || card.lanes <= 0) {
        note_cost(builder, COST_LINK, COST_UNKNOWN);
        return;
    }
    note_cost(builder, COST_LINK, COST_CLEAR);
    json_put(entry, "max_link_gt_per_s", json_quantity(card.gt_per_s));
    json_put(entry, "max_link_lanes", json_quantity(card.lanes));
    if (pcie_is_below(now, card))
        note_slowdown(builder, COST_LINK,
                      "The PCIe link of %s runs at %g GT/s x%g, though it can do %g GT/s x%g%s.",
                      entry_name(entry), now.gt_per_s, now.lanes, card.gt_per_s, card.lanes,
                      pcie_remedy(directory, now, card));
}
