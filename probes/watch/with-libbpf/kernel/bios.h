/* The block levels: a bio is timed at each level that it is queued to, until it completes. */
#ifndef STRATA_PROBES_WATCH_KERNEL_BIOS_H
#define STRATA_PROBES_WATCH_KERNEL_BIOS_H

#include "probes/watch/with-libbpf/kernel/calls.h"

#define REMAP_BITS 13

/* Most volumes announce a bio before they send it down, which may be later and elsewhere. */
struct remap {
    uint64_t bio;
    uint32_t from;
};
ARRAY(remaps, MAP_ARRAY, remap, 1 << REMAP_BITS, 0)

INLINE struct remap *remap_of(uint64_t bio)
{
    return remaps_at((uint32_t)(bio * GOLDEN >> (64 - REMAP_BITS)));
}

struct {
    __uint(type, MAP_RINGBUF);
    __uint(max_entries, 4096); /* sized by the user side */
} records SEC(".maps");

INLINE uint8_t op_of(uint32_t flags)
{
    const uint64_t append =
        bpf_core_enum_value_exists(enum req_op, REQ_OP_ZONE_APPEND)
            ? bpf_core_enum_value(enum req_op, REQ_OP_ZONE_APPEND)
            : bpf_core_enum_value(enum req_opf, REQ_OP_ZONE_APPEND___before_6_0);
    return (flags & REQ_OP_MASK) == append ? REQ_WRITE : (uint8_t)flags;
}

INLINE uint32_t class_of(uint32_t flags)
{
    const uint32_t op = op_of(flags);
    if (op == REQ_WRITE)
        return flags & (REQ_BIT(__REQ_PREFLUSH) | REQ_BIT(__REQ_FUA)) ? CLASS_SYNC : CLASS_WRITE;
    return op == REQ_READ ? CLASS_READ : op == REQ_FLUSH ? CLASS_SYNC : CLASS_OTHER;
}

INLINE uint32_t bdev_of_disk(const struct gendisk *disk)
{
    return bdev_of((uint32_t)disk->major << MINOR_BITS | (uint32_t)disk->first_minor);
}

/* A partition that nobody named counts as its disk. */
INLINE uint32_t bdev_of_bio(const struct bio *bio)
{
    const struct block_device *device = bio->bi_bdev;
    const uint32_t bdev = bdev_of(device->bd_dev);
    return bdev != NOWHERE ? bdev : bdev_of_disk(device->bd_disk);
}

INLINE void record(struct kernel_record entry)
{
    if (bpf_ringbuf_output(&records, &entry, sizeof entry, RING_NO_WAKEUP) != 0)
        COUNT_LOSS(unrecorded);
}

/* Flushes and metadata come unannounced, and so does all from dm-raid, dm-verity and bcache. */
VERIFIED_ONCE uint32_t holder_of(uint32_t bdev_index, uint64_t bio, uint32_t class,
                                 uint32_t may_be_its_own)
{
    const volatile struct kernel_bdev *bdev = &settings.bdevs[bdev_index & NOWHERE];
    struct remap *remap = remap_of(bio);
    if (!remap || remap->bio != bio)
        return may_be_its_own ? bdev->quiet_holders[class != CLASS_READ] : NOWHERE;
    remap->bio = 0;
#pragma clang loop unroll(disable)
    for (uint32_t i = 0; i < bdev->holder_count && i < HOLDERS_LIMIT; i++)
        if (settings.levels[bdev->holders[i]].number == remap->from)
            return i;
    return NOWHERE;
}

/* A program that uses a member directly sends no clones, and is in no volume's code. */
INLINE uint32_t may_be_from_volume(const struct bio *bio, const struct task_struct *task,
                                   uint32_t class)
{
    return (task->flags & PF_KTHREAD) || class == CLASS_SYNC || !bio->bi_vcnt ||
           key_of(task->bio_list);
}

struct owner {
    uint32_t process;
    bool foreign;
};

/* Writeback is of whoever wrote to the file, or failing that of the cgroup that it is charged to.
 */
INLINE struct owner owner_outside_call(const struct bio *bio, const struct task_struct *task,
                                       uint32_t class)
{
    const bool kernel_thread = task->flags & PF_KTHREAD;
    struct owner owner = {NO_SLOT, false};
    if (settings.calls && class == CLASS_WRITE) {
        const uint64_t mapping = key_of(bio->bi_io_vec->bv_page->mapping);
        const struct writer *writer = writer_of(mapping);
        if (writer && mapping && writer->mapping == mapping) {
            owner.foreign = writer->foreign;
            if (kernel_thread && process_key_at(writer->process) == writer->process_key)
                owner.process = writer->process;
        }
    }
    if (owner.process == NO_SLOT)
        owner.process = process_of(
            task, kernel_thread && bpf_core_field_exists(bio->bi_blkg) ? key_of(bio->bi_blkg) : 0);
    if (settings.pid || settings.cgroup) {
        const struct kernel_process *process = processes_at(owner.process);
        owner.foreign |= process && !process->chosen && !process->kernel_thread;
    }
    return owner;
}

/* For a bio that comes from no watched volume. */
VERIFIED_ONCE int bio_enters(uint32_t bio_slot, uint32_t source, uint32_t process, uint32_t foreign)
{
    struct open_bio *entry = bios_at(bio_slot);
    if (!entry)
        return 0;
    const bool is_foreign = foreign || source == NOWHERE;
    entry->above = (uint16_t)(FIRST_SOURCE_TIMES + source);
    entry->process = process_entering(process, entry->level, is_foreign);
    entry->flow += is_foreign ? FLOW_FOREIGN : FLOW_ENTERING;
    return 0;
}

/* Also notes the call that waits for it, if one does. */
INLINE struct owner find_owner(struct open_bio *entry, const struct bio *bio,
                               const struct task_struct *task, uint32_t source)
{
    const uint32_t slot = settings.calls ? call_of(key_of(task)) : NO_SLOT;
    const struct open_call *call = calls_at(slot);
    entry->tells_above = settings.calls && source != NOWHERE;
    if (!call || call->source != source)
        return owner_outside_call(bio, task, entry->class);
    entry->tells_above = !call->direct;
    if (!call->mounted_sync || entry->class != CLASS_SYNC) {
        entry->call = slot;
        entry->call_start_ns = call->start_ns;
        entry->call_then = call->own.ns;
    }
    return (struct owner){call->process, call->foreign};
}

INLINE struct busy_time *kind_above(struct busy_times *above, uint32_t class)
{
    return class == CLASS_READ ? &above->reads : &above->syncs;
}

/* A disk is busy as a whole. A volume's write may wait for reads, as on RAID5. */
INLINE void note_below(struct open_bio *entry)
{
    const struct busy_times *below = times_at(entry->level);
    if (below)
        entry->below_then = settings.levels[entry->level].queued
                                ? below->all.ns
                                : awaited_by(below, entry->class)->ns;
}

INLINE void note_above(struct open_bio *entry)
{
    struct busy_times *above = entry->tells_above ? times_at(entry->above) : NULL;
    if (above) {
        entry->above_then[0] = above->all.ns;
        entry->above_then[1] = kind_above(above, entry->class)->ns;
    }
}

/* A cgroup's throttle comes before the queue, and lets a bio go from another thread. */
INLINE int bio_begins(const struct bio *bio, bool throttle, bool twin)
{
    const uint32_t bdev_index = bdev_of_bio(bio);
    if (bdev_index == NOWHERE)
        return 0;
    const volatile struct kernel_bdev *bdev = &settings.bdevs[bdev_index & NOWHERE];
    const uint64_t key = key_of(bio), now_ns = bpf_ktime_get_ns();
    const uint32_t found = slot_find_or_take(BIO_TABLE, key);
    struct open_bio *entry = bios_at(found & ~SLOT_KNOWN);
    if (entry && (found & SLOT_KNOWN) && entry->level == bdev->level &&
        (throttle || twin || entry->held)) {
        if (!throttle && entry->held) {
            entry->throttled_ns = since(entry->start_ns, now_ns);
            entry->held = false;
            note_below(entry);
        }
        return 0;
    }
    slot_renew(found, twin);
    if (!entry)
        return 0;
    const uint32_t class = class_of(bio->bi_opf);
    *entry = (struct open_bio){.start_ns = now_ns,
                               .sector = bio->bi_iter.bi_sector,
                               .bytes = bio->bi_iter.bi_size,
                               .flags = bio->bi_opf,
                               .call = NO_SLOT,
                               .process = NO_SLOT,
                               .flow = bdev->first_flow,
                               .level = bdev->level,
                               .class = (uint8_t) class,
                               .held = throttle};
    struct task_struct *task = bpf_get_current_task_btf();
    const uint32_t holder =
        settings.volumes && bdev->holder_count
            ? holder_of(bdev_index, key, class, may_be_from_volume(bio, task, class))
            : NOWHERE;
    if (holder < HOLDERS_LIMIT) {
        entry->flow += FLOW_FIRST_HOLDER + holder;
        entry->above = bdev->holders[holder % HOLDERS_LIMIT];
        entry->tells_above = true;
    } else {
        const struct owner owner = find_owner(entry, bio, task, bdev->source);
        bio_enters(found & ~SLOT_KNOWN, bdev->source, owner.process, owner.foreign);
    }
    note_below(entry);
    note_above(entry);
    return 0;
}

INLINE void tell_above(const struct open_bio *entry, uint64_t now_ns)
{
    struct busy_times *above = entry->tells_above ? times_at(entry->above) : NULL;
    if (above && (entry->class != CLASS_READ || entry->above < FIRST_SOURCE_TIMES))
        busy_add(&above->all, entry->above_then[0], entry->start_ns, now_ns);
    if (above && (entry->class == CLASS_READ || entry->class == CLASS_SYNC))
        busy_add(kind_above(above, entry->class), entry->above_then[1], entry->start_ns, now_ns);
    struct open_call *call = settings.calls ? calls_at(entry->call) : NULL;
    if (call && call->start_ns == entry->call_start_ns)
        busy_add(&call->own, entry->call_then, entry->start_ns, now_ns);
}

INLINE void tell_process(const struct open_bio *entry, uint64_t ns, uint64_t behind_ns)
{
    struct kernel_process *process = processes_at(entry->process);
    if (!process)
        return;
    ADD(process->ios, 1);
    ADD(process->ns, ns);
    if (entry->class != CLASS_OTHER)
        ADD(*(entry->class == CLASS_READ ? &process->read_bytes : &process->write_bytes),
            entry->bytes);
    if (behind_ns)
        ADD(process->behind_ns, behind_ns);
    if (entry->throttled_ns)
        ADD(process->throttled_ns, entry->throttled_ns);
    process->last_ns = entry->start_ns + ns;
}

INLINE void record_bio(const struct open_bio *entry, uint64_t ns, uint32_t status)
{
    const bool flushes = entry->flags & REQ_BIT(__REQ_PREFLUSH);
    if (flushes)
        record((struct kernel_record){entry->start_ns, entry->bytes ? 0 : ns, 0, 0, REQ_FLUSH,
                                      (int8_t)status});
    if (!flushes || entry->bytes)
        record((struct kernel_record){entry->start_ns + flushes, ns, entry->sector, entry->bytes,
                                      op_of(entry->flags), (int8_t)status});
}

VERIFIED_ONCE int bio_count(uint32_t slot, uint64_t now_ns, uint32_t status)
{
    const struct open_bio *entry = bios_at(slot);
    const struct busy_times *below = entry ? times_at(entry->level) : NULL;
    struct kernel_iostat *iostat = below ? iostat_at(entry->flow * CLASSES + entry->class) : NULL;
    if (!iostat)
        return 0;
    const uint64_t ns = since(entry->start_ns, now_ns), inside_ns = since(entry->throttled_ns, ns);
    uint64_t below_ns, behind_ns = 0;
    if (settings.levels[entry->level].queued) {
        /* The flushes that a bio asks for are requests of their own, shared with other bios. */
        const uint64_t busy_ns = least(inside_ns, since(entry->below_then, below->all.ns));
        below_ns = entry->class == CLASS_SYNC ? busy_ns : least(inside_ns, entry->served.ns);
        behind_ns = since(below_ns, busy_ns);
    } else {
        below_ns = least(inside_ns, since(entry->below_then, awaited_by(below, entry->class)->ns));
    }
    iostat_count(iostat, ns, entry->bytes);
    ADD(iostat->below_ns, below_ns);
    if (behind_ns)
        ADD(iostat->behind_ns, behind_ns);
    if (entry->throttled_ns)
        ADD(iostat->throttled_ns, entry->throttled_ns);
    if (status)
        ADD(*(status == BLK_STS_AGAIN ? &iostat->requeues : &iostat->errors), 1);
    if (!entry->bytes)
        ADD(iostat->empty_flushes, 1);
    tell_process(entry, ns, behind_ns);
    return 0;
}

VERIFIED_ONCE int bio_ends(uint32_t slot, uint64_t now_ns, uint32_t status)
{
    struct open_bio *entry = bios_at(slot);
    if (!entry)
        return 0;
    bio_count(slot, now_ns, status);
    tell_above(entry, now_ns);
    if (settings.recorded_level != NOWHERE && settings.recorded_level == entry->level &&
        !settings.levels[entry->level].queued && status != BLK_STS_AGAIN)
        record_bio(entry, since(entry->start_ns, now_ns), status);
    entry->start_ns = 0; /* lest whoever looks for stalls take it for the next bio's */
    slot_free(FIRST_BIO_SET, slot);
    return 0;
}

HOOK("hook_in", throttle, bio_begins((const struct bio *)arguments[0], true, twin))
HOOK("tp_btf/block_bio_queue", bio_queue, bio_begins((const struct bio *)arguments[0], false, twin))

/* A partition announces its remapping too, after the volume above it. */
INLINE void bio_remapped(const struct bio *bio, uint32_t from)
{
    if (from == bio->bi_bdev->bd_dev || bdev_of_bio(bio) == NOWHERE)
        return;
    const uint64_t key = key_of(bio);
    struct remap *remap = remap_of(key);
    if (remap)
        *remap = (struct remap){key, from};
}

HOOK("tp_btf/block_bio_remap", bio_remap,
     bio_remapped((const struct bio *)arguments[0], (uint32_t)arguments[1]))

/* The pieces that a bio was split into complete too. Their bi_private is the bio. */
INLINE bool is_piece(const struct bio *bio)
{
    const uint64_t parent = key_of(bio->bi_private);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it may point to anything */
    const struct bio *whole = (const struct bio *)parent;
    return parent && (slot_find(BIO_TABLE, parent) != NO_SLOT ||
                      key_of(BPF_CORE_READ(whole, bi_bdev)) == key_of(bio->bi_bdev));
}

INLINE void bio_completes(const struct bio *bio, bool twin)
{
    if (bdev_of_bio(bio) == NOWHERE && !settings.hidden_paths)
        return;
    const uint32_t slot = slot_find(BIO_TABLE, key_of(bio));
    const struct open_bio *entry = bios_at(slot);
    if (entry && (bio->bi_status || !settings.levels[entry->level].hidden_paths))
        bio_ends(slot, bpf_ktime_get_ns(), bio->bi_status);
    else if (!entry && !twin && bdev_of_bio(bio) != NOWHERE && bio->bi_iter.bi_size &&
             !is_piece(bio))
        COUNT_LOSS(unmatched);
}

TWINS("tp_btf/block_bio_complete", bio_complete, true, arguments[1],
      bio_completes((const struct bio *)arguments[1], twin))

#endif
