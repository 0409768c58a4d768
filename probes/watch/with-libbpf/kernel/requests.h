/* The bottom level: a request is timed from its issue to the driver, and ends the bios in it. */
#ifndef STRATA_PROBES_WATCH_KERNEL_REQUESTS_H
#define STRATA_PROBES_WATCH_KERNEL_REQUESTS_H

#include "probes/watch/with-libbpf/kernel/bios.h"

#define MERGED_BIOS_LIMIT 512

INLINE uint32_t bdev_of_request(const struct request *request)
{
    const struct request___before_5_17 *old = (const void *)request;
    return bdev_of_disk(bpf_core_field_exists(old->rq_disk) ? old->rq_disk : request->q->disk);
}

/* The paths of a multipath NVMe namespace have no number: their bios tell whose they are. */
INLINE int request_issued(const struct request *request, bool twin)
{
    const uint32_t bdev = bdev_of_request(request);
    uint32_t level = settings.bdevs[bdev & NOWHERE].level;
    if (bdev == NOWHERE) {
        const struct bio *bio = request->bio;
        if (!settings.hidden_paths || !key_of(bio))
            return 0;
        const struct open_bio *entry =
            bios_at(slot_find(BIO_TABLE, key_of(bio)))
                ?: bios_at(slot_find(BIO_TABLE, key_of(bio->bi_private)));
        if (!entry || !settings.levels[entry->level].hidden_paths)
            return 0;
        level = entry->level;
    }
    struct open_request *entry = requests_at(slot_take(REQUEST_TABLE, key_of(request), twin));
    const struct busy_times *disk = times_at(level);
    if (entry && disk)
        *entry = (struct open_request){bpf_ktime_get_ns(), disk->all.ns, level};
    return 0;
}

HOOK("tp_btf/block_rq_issue", request_issue,
     request_issued((const struct request *)arguments[0], twin))

/* One attempt at a request is over. Returns its iostat, or NULL. */
INLINE struct kernel_iostat *attempt_ends(const struct open_request *entry, uint32_t class,
                                          uint64_t now_ns)
{
    struct busy_times *disk = times_at(entry->level);
    if (disk)
        busy_add(&disk->all, entry->disk_then, entry->start_ns, now_ns);
    struct kernel_iostat *iostat =
        iostat_at(settings.first_request_iostat + entry->level * CLASSES + class);
    const uint64_t timeout_ns = settings.levels[entry->level & NOWHERE].timeout_ns;
    if (iostat && timeout_ns && since(entry->start_ns, now_ns) >= timeout_ns)
        ADD(iostat->timeouts, 1);
    return iostat;
}

/* A write that is forced to the medium is a write here, as in the kernel's counters. */
INLINE uint32_t class_of_request(const struct request *request)
{
    const uint32_t op = op_of(request->cmd_flags);
    return op <= REQ_FLUSH ? op : CLASS_OTHER;
}

struct completion {
    uint64_t start_ns, now_ns; /* start_ns is now_ns if the request was never issued */
    uint32_t status;
    uint32_t in_flush_sequence; /* its bios end later, with a completion of no bytes */
    uint64_t requeued;
};

struct piece {
    uint64_t bio, parent;
    uint32_t bytes, others_pending;
};

/*
 * A request has served a bio. If the bio was split, its last piece keeps its address and the others
 * point to it; it ends with whichever piece is served last.
 */
VERIFIED_ONCE int bio_served(const struct piece *piece, const struct completion *done)
{
    if (!piece || !done)
        return 0;
    uint32_t slot = slot_find(BIO_TABLE, piece->bio);
    const bool itself = slot != NO_SLOT;
    if (!itself && piece->parent)
        slot = slot_find(BIO_TABLE, piece->parent);
    struct open_bio *entry = bios_at(slot);
    if (!entry)
        return 0;
    busy_add(&entry->served, 0, done->start_ns, done->now_ns);
    if (done->requeued || (itself && entry->class == CLASS_SYNC && done->in_flush_sequence))
        return 0;
    if (itself && piece->others_pending && piece->bytes < entry->bytes)
        entry->split = (uint8_t)least(piece->others_pending, UINT8_MAX);
    else if (itself || (entry->split && --entry->split == 0))
        bio_ends(slot, done->now_ns, done->status);
    return 0;
}

INLINE void bios_served(const struct request *request, const struct completion *done,
                        uint32_t bytes)
{
    const struct bio *bio = request->bio;
#pragma clang loop unroll(disable)
    for (uint32_t i = 0; i < MERGED_BIOS_LIMIT && key_of(bio); i++, bio = bio->bi_next) {
        const struct piece piece = {key_of(bio), key_of(bio->bi_private), bio->bi_iter.bi_size,
                                    (uint32_t)bio->__bi_remaining.counter - 1};
        if (piece.bytes > bytes)
            break;
        bytes -= piece.bytes;
        bio_served(&piece, done);
    }
}

INLINE void request_forget(struct open_request *entry, uint32_t slot)
{
    entry->start_ns = 0; /* lest whoever looks for stalls take it for the next request's */
    slot_free(FIRST_REQUEST_SET, slot);
}

/* A failed attempt, such as one that timed out, is the device's time and not the queue's. */
SEC("tp_btf/block_rq_requeue") int request_requeue(const uint64_t *arguments)
{
    const struct request *request = (const struct request *)arguments[0];
    const uint32_t slot = slot_find(REQUEST_TABLE, key_of(request));
    struct open_request *entry = requests_at(slot);
    if (!entry)
        return 0;
    const struct completion done = {entry->start_ns, bpf_ktime_get_ns(), .requeued = true};
    struct kernel_iostat *iostat = attempt_ends(entry, class_of_request(request), done.now_ns);
    if (iostat)
        ADD(iostat->requeues, 1);
    request_forget(entry, slot);
    bios_served(request, &done, UINT32_MAX);
    return 0;
}

/* What tells a slow member from one with more to do. It must precede attempt_ends. */
VERIFIED_ONCE int request_weigh(uint32_t slot, uint32_t class, uint64_t now_ns, uint64_t sector,
                                uint32_t bytes)
{
    const struct open_request *entry = requests_at(slot);
    struct busy_times *disk = entry ? times_at(entry->level) : NULL;
    struct kernel_iostat *iostat =
        disk ? iostat_at(settings.first_request_iostat + entry->level * CLASSES + class) : NULL;
    if (!iostat)
        return 0;
    const uint64_t first_ns = since(most(entry->start_ns, disk->all.until_ns), now_ns);
    ADD(iostat->below_ns, first_ns);
    if (disk->all.until_ns <= entry->start_ns) {
        ADD(iostat->alone_ios, 1);
        ADD(iostat->alone_ns, first_ns);
    }
    if (class == CLASS_READ) {
        if (sector == disk->next_sector)
            ADD(iostat->sequential_ios, 1);
        disk->next_sector = sector + bytes / 512;
    }
    return 0;
}

/* A query that the disk rejects, as smartd's may be, is no error. */
INLINE void request_count(const struct request *request, const struct open_request *entry,
                          const struct completion *done, uint32_t bytes)
{
    struct kernel_iostat *iostat = attempt_ends(entry, class_of_request(request), done->now_ns);
    const uint64_t ns = since(done->start_ns, done->now_ns);
    if (iostat) {
        iostat_count(iostat, ns, bytes);
        if (done->status && op_of(request->cmd_flags) < REQ_FIRST_PASSTHROUGH)
            ADD(iostat->errors, 1);
    }
    if (settings.recorded_level != NOWHERE && settings.recorded_level == entry->level)
        record((struct kernel_record){done->start_ns, ns, request->__sector, bytes,
                                      op_of(request->cmd_flags), (int8_t)done->status});
}

INLINE void request_completes(const struct request *request, uint8_t status, uint32_t bytes,
                              bool twin)
{
    const bool watched = bdev_of_request(request) != NOWHERE;
    if (!watched && !settings.hidden_paths)
        return;
    const uint32_t slot = slot_find(REQUEST_TABLE, key_of(request));
    struct open_request *entry = requests_at(slot);
    if (twin && !entry && bytes)
        return;
    const uint64_t now_ns = bpf_ktime_get_ns();
    const struct completion done = {entry ? entry->start_ns : now_ns, now_ns, status,
                                    .in_flush_sequence = bytes && key_of(request->end_io)};
    if (entry && bytes >= request->__data_len) {
        if (settings.members)
            request_weigh(slot, class_of_request(request), now_ns, request->__sector, bytes);
        request_count(request, entry, &done, bytes);
        request_forget(entry, slot);
    } else if (!entry && bytes && watched && !done.status) {
        COUNT_LOSS(unmatched);
    }
    bios_served(request, &done, bytes);
}

TWINS("tp_btf/block_rq_complete", request_complete, true, arguments[0],
      request_completes((const struct request *)arguments[0], (uint8_t)arguments[1],
                        (uint32_t)arguments[2], twin))

#endif
