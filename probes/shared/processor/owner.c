/*
 * A sample belongs to the innermost frame that is part of a layer. The innermost function alone
 * would mislead: it is mostly an unlock, a copy or a cipher.
 */
#include "probes/shared/processor/owner.h"

#include <fnmatch.h>
#include <string.h>

#include "core/base/memory.h"

struct rule {
    const char *patterns; /* with spaces between */
    struct frame frame;
};

/* These keep their own names. */
static const struct rule modules[] = {
    {"*aes* *crc* *sha[0-9]* *ghash* *chacha* *poly1305* *serpent* *twofish* *blake2* xxhash* xts "
     "ecb cbc ctr gcm essiv adiantum authenc *crypto* cryptd *gf128* async_* xor* raid6_pq *zstd* "
     "lz4* lzo* bpf __builtin__* virtio virtio_ring virtio_pci* sbitmap t10_pi mbcache",
     {FRAME_HELPER}},
    {"ext[234] jbd2 xfs btrfs f2fs bcachefs zfs spl overlay fuse nfs* cifs ceph *fat ntfs3",
     {FRAME_OWNER, CPU_FILESYSTEM}},
    {"dm_* md_mod raid[0-9]* linear bcache loop drbd", {FRAME_OWNER, CPU_VOLUME}},
    {"bfq kyber_iosched mq_deadline", {FRAME_OWNER, CPU_BLOCK}},
    {"scsi_* sd_mod sg libata libsas libahci nvme* null_blk mpt* virtio_blk virtio_scsi",
     {FRAME_OWNER, CPU_DRIVER}},
};

/* What is built in, without its leading underscores. The first that fits counts. */
static const struct rule functions[] = {
    {"do_softirq* handle_softirqs irq_exit* asm_common_interrupt asm_sysvec_* common_interrupt "
     "el[01]*_irq* el[01]_interrupt ret_from_intr",
     {FRAME_INTERRUPT}},
    {"kthread", {FRAME_THREAD}},
    {"do_idle", {FRAME_IDLE}},
    {"schedule try_to_wake_up", {FRAME_OWNER, CPU_SYSTEM, "sched"}},
    {"ext4_*", {FRAME_OWNER, CPU_FILESYSTEM, "ext4"}},
    {"jbd2_* kjournald2", {FRAME_OWNER, CPU_FILESYSTEM, "jbd2"}},
    {"xfs_* xlog_*", {FRAME_OWNER, CPU_FILESYSTEM, "xfs"}},
    {"btrfs_*", {FRAME_OWNER, CPU_FILESYSTEM, "btrfs"}},
    {"iomap_*", {FRAME_OWNER, CPU_FILESYSTEM, "iomap"}},
    {"filemap_read* filemap_get_* page_cache_*", {FRAME_OWNER, CPU_SYSTEM, "page cache"}},
    {"kcryptd* crypt_* dmcrypt_*", {FRAME_OWNER, CPU_VOLUME, "dm_crypt"}},
    {"dm_* clone_endio", {FRAME_OWNER, CPU_VOLUME, "dm_mod"}},
    {"raid5* handle_stripe*", {FRAME_OWNER, CPU_VOLUME, "raid456"}},
    {"md_* raid[01]*", {FRAME_OWNER, CPU_VOLUME, "md_mod"}},
    {"loop_* lo_*", {FRAME_OWNER, CPU_VOLUME, "loop"}},
    {"bfq_*", {FRAME_OWNER, CPU_BLOCK, "bfq"}},
    {"kyber_*", {FRAME_OWNER, CPU_BLOCK, "kyber_iosched"}},
    {"dd_* deadline_*", {FRAME_OWNER, CPU_BLOCK, "mq_deadline"}},
    {"blk_* blkdev_* blkcg_* submit_bio* bio_endio elv_* rq_qos_*",
     {FRAME_OWNER, CPU_BLOCK, "block"}},
    {"scsi_*", {FRAME_OWNER, CPU_DRIVER, "scsi_mod"}},
    {"sd_*", {FRAME_OWNER, CPU_DRIVER, "sd_mod"}},
    {"ata_*", {FRAME_OWNER, CPU_DRIVER, "libata"}},
    {"ahci_*", {FRAME_OWNER, CPU_DRIVER, "ahci"}},
    {"nvme_*", {FRAME_OWNER, CPU_DRIVER, "nvme"}},
    {"virtblk_* virtio_queue_rq*", {FRAME_OWNER, CPU_DRIVER, "virtio_blk"}},
    {"virtscsi_*", {FRAME_OWNER, CPU_DRIVER, "virtio_scsi"}},
    {"megasas_*", {FRAME_OWNER, CPU_DRIVER, "megaraid_sas"}},
};

const char *cpu_layer_name(enum cpu_layer layer)
{
    static const char *const names[] = {"application", "system", "filesystem", "volume",
                                        "block",       "driver", "other"};
    return names[layer];
}

static bool fits(const char *patterns, const char *name)
{
    while (*patterns) {
        char pattern[32];
        const size_t length = strcspn(patterns, " ");
        text_format(pattern, sizeof pattern, "%.*s", (int)length, patterns);
        if (fnmatch(pattern, name, 0) == 0)
            return true;
        patterns += length + (patterns[length] == ' ');
    }
    return false;
}

bool is_middle_layer(const char *module)
{
    return fits("scsi_mod scsi_common scsi_transport_* sd_mod sg libata libsas", module);
}

/* A driver's or a filesystem's name is mostly its module's, and the start of its functions'. */
static struct frame frame_by_graph(const struct graph *graph, const char *name)
{
    EACH_NODE (node, graph->nodes) {
        const bool filesystem = node->kind == NODE_FILESYSTEM;
        const char *own = filesystem ? node->name : node->controller.driver;
        if (*own && text_starts_with(name, own) && strchr("_", name[strlen(own)]))
            return (struct frame){FRAME_OWNER, filesystem ? CPU_FILESYSTEM : CPU_DRIVER, own};
    }
    return (struct frame){FRAME_HELPER};
}

struct frame frame_of(const struct graph *graph, const char *function, const char *module)
{
    if (!*module) {
        function += strspn(function, "_");
        for (size_t i = 0; i < COUNT_OF(functions); i++)
            if (fits(functions[i].patterns, function))
                return functions[i].frame;
        return frame_by_graph(graph, function);
    }
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        if (fits(modules[i].patterns, module))
            return (struct frame){modules[i].frame.kind, modules[i].frame.layer, module};
    const struct frame named = frame_by_graph(graph, module);
    return named.kind == FRAME_OWNER ? (struct frame){FRAME_OWNER, named.layer, module}
                                     : (struct frame){FRAME_STRANGER, CPU_OTHER, module};
}

struct frame chain_owner(const struct frame *frames, size_t count, bool own_process)
{
    const struct frame *owner = NULL, *stranger = NULL, *end = NULL;
    for (const struct frame *frame = frames; !end && frame < frames + count; frame++) {
        if (frame->kind == FRAME_OWNER && !owner)
            owner = frame;
        else if (frame->kind == FRAME_STRANGER && !owner && !stranger)
            stranger = frame;
        else if (frame->kind >= FRAME_INTERRUPT)
            end = frame;
    }
    if (end ? end->kind == FRAME_IDLE && !owner : !own_process)
        return (struct frame){0};
    if (stranger)
        return (struct frame){FRAME_OWNER,
                              !owner || owner->layer == CPU_SYSTEM ? CPU_OTHER
                              : owner->layer == CPU_BLOCK          ? CPU_DRIVER
                                                                   : owner->layer,
                              stranger->name};
    if (owner)
        return *owner;
    return count ? (struct frame){FRAME_OWNER, CPU_SYSTEM, "kernel"}
                 : (struct frame){FRAME_OWNER, CPU_APPLICATION, "strata"};
}
