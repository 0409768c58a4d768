/* A block device's queue, and a disk's identity as the kernel noted it when it found the disk. */
#include "drivers/graph/builder.h"

#include <stdio.h>
#include <string.h>

#include "core/base/clock.h"

#define SMALL_REQUEST_KIB 128
#define FEW_REQUESTS 16
#define FEW_COMMANDS 4

/* The ATA Information page holds the drive's IDENTIFY data: 256 little-endian words. */
#define IDENTIFY_OFFSET 60
#define IDENTIFY_BYTES 512
enum { WORD_FIRMWARE = 23, WORD_MODEL = 27 };
enum { WORD_CAPABILITIES = 49, WORD_SATA_CAPABILITIES = 76, WORD_UDMA_MODES = 88 };
enum { FIRMWARE_WORDS = 4, MODEL_WORDS = 20 };

/* A limit that equals the disk's own optimum was set by its driver, and rightly. */
static void check_request_limit(struct builder *builder, const json_t *entry)
{
    const uint64_t limit_kib = entry_count(entry, "max_sectors_kb");
    const uint64_t hardware_kib = entry_count(entry, "max_hw_sectors_kb");
    note_cost(builder, COST_REQUEST_SIZE, limit_kib ? COST_CLEAR : COST_ABSENT);
    if (limit_kib && limit_kib < SMALL_REQUEST_KIB && limit_kib < hardware_kib &&
        limit_kib * KIB != entry_count(entry, "optimal_io_bytes"))
        note_slowdown(builder, COST_REQUEST_SIZE,
                      "%s splits requests at %s (max_sectors_kb), though it can take more.",
                      entry_name(entry), show_bytes(limit_kib * KIB).text);
}

/* By default it is the driver's tags, or twice that under a scheduler. */
static void check_request_count(struct builder *builder, const struct node *node)
{
    const uint64_t requests = node->queue.requests;
    if (node->queue.queued && requests > 0 && requests <= FEW_REQUESTS &&
        2 * requests <= node->queue.driver_tags)
        note_slowdown(builder, COST_QUEUEING,
                      "The queue of %s is short (nr_requests=%u), though its driver takes %s.",
                      entry_name(node->facts), (unsigned)requests,
                      show_count(node->queue.driver_tags).text);
}

static void describe_discards(json_t *entry, const char *directory)
{
    const uint64_t most_bytes = sysfs_number(directory, "queue/discard_max_bytes", UINT64_MAX);
    if (most_bytes == UINT64_MAX)
        return;
    json_put(entry, "discard", json_boolean(most_bytes > 0));
    if (most_bytes > 0)
        entry_copy_number(entry, "discard_granularity_bytes", directory,
                          "queue/discard_granularity", 1);
}

static void describe_zones(json_t *entry, const char *directory)
{
    char model[WORD_BYTES];
    sysfs_text(directory, "queue/zoned", model, sizeof model);
    if (!text_starts_with(model, "host-"))
        return;
    json_put(entry, "zoned", json_text(model));
    entry_say(entry, "zoned");
    entry_copy_number(entry, "zones", directory, "queue/nr_zones", 1);
    entry_copy_number(entry, "zone_bytes", directory, "queue/chunk_sectors", SYSFS_SECTOR_BYTES);
    if (sysfs_number(directory, "queue/max_open_zones", 0))
        entry_copy_number(entry, "max_open_zones", directory, "queue/max_open_zones", 1);
    if (sysfs_number(directory, "queue/max_active_zones", 0))
        entry_copy_number(entry, "max_active_zones", directory, "queue/max_active_zones", 1);
}

static struct queue_limits read_limits(const char *directory, const json_t *entry)
{
    return (struct queue_limits){
        .logical_block_bytes = entry_count(entry, "logical_block_bytes"),
        .physical_block_bytes = entry_count(entry, "physical_block_bytes"),
        .minimum_io_bytes = sysfs_number(directory, "queue/minimum_io_size", 0),
        .optimal_io_bytes = entry_count(entry, "optimal_io_bytes"),
        .max_request_bytes = entry_count(entry, "max_sectors_kb") * KIB,
        .hardware_request_bytes = entry_count(entry, "max_hw_sectors_kb") * KIB,
        .driver_tags = sysfs_number(directory, "mq/0/nr_tags", 0),
        .requests = entry_count(entry, "nr_requests"),
        .timeout_ns = sysfs_number(directory, "queue/io_timeout", 0) * NS_PER_MS,
        .queued = sysfs_has(directory, "mq"),
        .write_back = json_text_is(entry, "write_cache", "write back"),
    };
}

void describe_queue(struct builder *builder, struct node *node)
{
    json_t *entry = node->facts;
    const char *directory = node->sysfs;
    entry_copy_number(entry, "logical_block_bytes", directory, "queue/logical_block_size", 1);
    entry_copy_number(entry, "physical_block_bytes", directory, "queue/physical_block_size", 1);
    if (sysfs_number(directory, "queue/optimal_io_size", 0))
        entry_copy_number(entry, "optimal_io_bytes", directory, "queue/optimal_io_size", 1);
    char scheduler[WORD_BYTES];
    if (sysfs_text(directory, "queue/scheduler", scheduler, sizeof scheduler))
        json_put(entry, "scheduler", json_text(cut_to_choice(scheduler)));
    entry_copy_number(entry, "nr_requests", directory, "queue/nr_requests", 1);
    entry_copy_number(entry, "max_sectors_kb", directory, "queue/max_sectors_kb", 1);
    entry_copy_number(entry, "max_hw_sectors_kb", directory, "queue/max_hw_sectors_kb", 1);
    entry_copy_number(entry, "read_ahead_kb", directory, "queue/read_ahead_kb", 1);
    entry_copy_text(entry, "write_cache", directory, "queue/write_cache");
    if (sysfs_number(directory, "ro", 0))
        json_put(entry, "read_only", json_true());
    describe_discards(entry, directory);
    describe_zones(entry, directory);
    node->queue = read_limits(directory, entry);
    check_request_limit(builder, entry);
    check_request_count(builder, node);
}

/* The kernel's copy of a page of vital product data: reading it sends no command. */
static bool read_vpd_page(const char *device, uint8_t code, uint8_t *page, size_t length)
{
    char path[PATH_MAX];
    text_format(path, sizeof path, "%s/vpd_pg%x", device, code);
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    const bool whole = fread(page, 1, length, file) == length;
    fclose(file);
    return whole && page[1] == code;
}

static void copy_ata_text(json_t *entry, const char *key, const uint8_t *words, size_t word_count)
{
    char text[2 * MODEL_WORDS + 1] = "";
    for (size_t i = 0; i < 2 * word_count; i++)
        text[i] = (char)words[i ^ 1];
    const char *trimmed = text_trim(text);
    if (*trimmed)
        json_put(entry, key, json_text(trimmed));
}

/* SCSI's fields cut an ATA drive's names short. */
static struct ata_abilities copy_ata_identity(json_t *entry, const char *device)
{
    uint8_t page[IDENTIFY_OFFSET + IDENTIFY_BYTES];
    if (!read_vpd_page(device, 0x89, page, sizeof page))
        return (struct ata_abilities){0};
    const uint8_t *words = page + IDENTIFY_OFFSET;
    copy_ata_text(entry, "model", words + 2 * WORD_MODEL, MODEL_WORDS);
    copy_ata_text(entry, "firmware", words + 2 * WORD_FIRMWARE, FIRMWARE_WORDS);
    const uint8_t generations = words[2 * WORD_SATA_CAPABILITIES];
    struct ata_abilities can = {.dma = words[2 * WORD_CAPABILITIES + 1] & 1,
                                .udma_modes = words[2 * WORD_UDMA_MODES]};
    if (!(generations & 1)) /* reserved: parallel drives set every bit */
        can.gbps = generations & 8 ? 6 : generations & 4 ? 3 : generations & 2 ? 1.5 : 0;
    return can;
}

/* Returns whether the disk is an ATA drive. */
static bool copy_names(json_t *entry, const char *device)
{
    char vendor[WORD_BYTES], model[WORD_BYTES];
    sysfs_text(device, "vendor", vendor, sizeof vendor);
    if (!sysfs_text(device, "model", model, sizeof model))
        sysfs_text(device, "name", model, sizeof model); /* a memory card */
    const bool ata = strcmp(vendor, "ATA") == 0;
    const bool informative =
        *vendor && !ata && !text_starts_with(vendor, "0x") && !text_starts_with(model, vendor);
    if (*model)
        json_put(entry, "model",
                 informative ? json_textf("%s %s", vendor, model) : json_text(model));
    entry_copy_text(entry, "firmware", device, "rev");
    entry_copy_text(entry, "firmware", device, "firmware_rev");
    return ata;
}

static void describe_rotation(struct node *node, const char *device)
{
    json_t *entry = node->facts;
    const uint64_t rotational = sysfs_number(node->sysfs, "queue/rotational", UINT64_MAX);
    if (rotational != UINT64_MAX)
        json_put(entry, "rotational", json_boolean(rotational));

    uint8_t page[6];
    const bool told = *device && read_vpd_page(device, 0xb1, page, sizeof page); /* since 5.19 */
    const uint32_t rpm = told ? (uint32_t)page[4] << 8 | page[5] : 0;
    node->may_spin = !told && rotational == 1 && *device && sysfs_number(device, "scsi_level", 0);
    if (rpm > 0x400 && rpm < 0xffff) { /* the rest mean unstated, solid state or reserved */
        node->rpm = rpm;
        node->may_spin = true;
        json_put(entry, "rpm", json_count(rpm));
        entry_say(entry, "%s rpm", show_count(rpm).text);
    } else if (*device && rotational == 0) { /* 1 is only the kernel's default */
        entry_say(entry, "solid state");
    }
}

/* 0 if unknown. */
static uint64_t controller_queue_depth(const char *device)
{
    char host[PATH_MAX], name[WORD_BYTES];
    if (!find_ancestor(device, "host", host))
        return 0;
    text_format(name, sizeof name, "scsi_host/%s/can_queue", sysfs_name(host));
    return sysfs_number(host, name, 0);
}

static void describe_queueing(struct builder *builder, json_t *entry, const char *device)
{
    const uint64_t last_slot = sysfs_number(device, "sqsize", 0); /* NVMe: one stays empty */
    if (last_slot)
        json_put(entry, "queue_depth", json_count(last_slot));
    entry_copy_number(entry, "queue_depth", device, "queue_depth", 1);
    note_cost(builder, COST_QUEUEING, entry_count(entry, "queue_depth") ? COST_CLEAR : COST_ABSENT);
    const uint64_t depth = entry_count(entry, "queue_depth");
    if (last_slot || depth == 0 || depth > FEW_COMMANDS)
        return;
    const uint64_t possible = controller_queue_depth(device);
    if (depth > 1 && possible < 4 * depth)
        return;
    if (depth > 1)
        note_slowdown(builder, COST_QUEUEING,
                      "%s gets only %u commands at a time (queue_depth), though its controller "
                      "takes %s.",
                      entry_name(entry), (unsigned)depth, show_count(possible).text);
    else if (possible > 1)
        note_slowdown(builder, COST_QUEUEING,
                      "Queueing is off on %s: it gets one command at a time (queue_depth), "
                      "though its controller takes %s.",
                      entry_name(entry), show_count(possible).text);
    else
        note_slowdown(builder, COST_QUEUEING, "%s has no queueing: it gets one command at a time.",
                      entry_name(entry));
}

static void describe_state(json_t *entry, const char *device)
{
    char state[WORD_BYTES];
    if (!sysfs_text(device, "state", state, sizeof state) || strcmp(state, "running") == 0 ||
        strcmp(state, "live") == 0)
        return;
    json_put(entry, "state", json_text(state));
    entry_say(entry, "%s", state);
}

static void describe_other_paths(struct builder *builder, struct node *node)
{
    struct sysfs_list others;
    paths_find_others(&builder->paths, node->sysfs, &others);
    for (size_t i = 0; i < others.count; i++)
        entry_say(node->facts, "%s%s", i ? "" : "the same disk as ", sysfs_name(others.paths[i]));
    node->other_paths = others.paths;
    node->other_path_count = others.count;
}

void describe_disk(struct builder *builder, struct node *node)
{
    json_t *entry = node->facts;
    const char *directory = node->sysfs;
    char device[PATH_MAX];
    if (!sysfs_resolve(directory, "device", device))
        device[0] = '\0';
    const bool ata = *device && copy_names(entry, device);
    const struct ata_abilities can =
        ata ? copy_ata_identity(entry, device) : (struct ata_abilities){0};
    entry_say(entry, "%s",
              json_object_get(entry, "model") ? json_get_text(entry, "model") : "disk");
    entry_say(entry, "%s", show_bytes(entry_count(entry, "size_bytes")).text);
    describe_rotation(node, device);
    text_format(node->model, sizeof node->model, "%s", json_get_text(entry, "model"));
    describe_serial(builder, node);
    if (!*device)
        return;

    describe_queueing(builder, entry, device);
    node->queue.device_depth = entry_count(entry, "queue_depth");
    if (builder->graph->detail != GRAPH_BRIEF)
        describe_disk_link(builder, node, device, can);
    describe_state(entry, device);
    node->offline = state_is_offline(json_get_text(entry, "state"));
    describe_nvme_paths(entry, device);
    if (builder->graph->detail != GRAPH_SNAPSHOT) {
        describe_other_paths(builder, node);
    }
}
