/* The block levels: a bio is timed at each level that it is queued to, until it completes. */
#ifndef STRATA_PROBES_WATCH_KERNEL_BIOS_H
#define STRATA_PROBES_WATCH_KERNEL_BIOS_H

#include "probes/watch/with-libbpf/kernel/calls.h"

/* A volume announces a bio just before it sends it down, on the same processor. */
struct remap {
    uint64_t bio;
    uint32_t from;
};
ARRAY(remaps, MAP_PERCPU_ARRAY, remap, 1, 0)

struct {
    __uint(type, MAP_RINGBUF);
    __uint(max_entries, 4096); /* sized by the user side */
} records SEC(".maps");

INLINE uint32_t class_of(uint32_t flags)
{
    const uint32_t op = flags & REQ_OP_MASK;
    if (op == REQ_WRITE)
        return flags & (REQ_BIT(__REQ_PREFLUSH) | REQ_BIT(__REQ_FUA)) ? CLASS_SYNC : CLASS_WRITE;
    return op == REQ_READ ? CLASS_READ : op == REQ_FLUSH ? CLASS_SYNC : CLASS_OTHER;
}

INLINE uint32_t port_of_disk(const struct gendisk *disk)
{
    return port_of((uint32_t)disk->major << MINOR_BITS | (uint32_t)disk->first_minor);
}

/* A partition that nobody named counts as its disk. */
INLINE uint32_t port_of_bio(const struct bio *bio)
{
    const struct block_device *device = bio->bi_bdev;
    const uint32_t port = port_of(device->bd_dev);
    return port != NOWHERE ? port : port_of_disk(device->bd_disk);
}

INLINE void record(struct kernel_record entry)
{
    if (bpf_ringbuf_output(&records, &entry, sizeof entry, RING_NO_WAKEUP) != 0)
        COUNT_LOSS(unrecorded);
}

/* What a volume sends of its own, such as flushes and metadata, comes unannounced. */
VERIFIED_ONCE uint32_t holder_of(uint32_t port_index, uint64_t bio, uint32_t may_be_its_own)
{
    const volatile struct kernel_port *port = &settings.ports[port_index & NOWHERE];
    struct remap *remap = remaps_at(0);
    if (!remap || remap->bio != bio)
        return may_be_its_own && port->holder_count == 1 && port->source == NOWHERE ? 0 : NOWHERE;
    remap->bio = 0;
#pragma clang loop unroll(disable)
    for (uint32_t i = 0; i < port->holder_count && i < HOLDERS_LIMIT; i++)
        if (settings.levels[port->holders[i]].number == remap->from)
            return i;
    return NOWHERE;
}

INLINE uint32_t process_behind(const struct bio *bio, struct task_struct *task, uint32_t class)
{
    if (settings.calls && class == CLASS_WRITE && (task->flags & PF_KTHREAD)) {
        const uint64_t mapping = key_of(bio->bi_io_vec->bv_page->mapping);
        const struct writer *writer = writer_of(mapping);
        if (writer && mapping && writer->mapping == mapping &&
            process_key_at(writer->process) == writer->process_key)
            return writer->process;
    }
    return process_of(task);
}

/* A bio that comes from no watched volume: whose is it, and does a call wait for it? */
INLINE void bio_enters(struct open_bio *entry, const struct bio *bio, struct task_struct *task,
                       uint32_t source)
{
    const uint32_t slot = settings.calls ? call_of(key_of(task)) : NO_SLOT;
    const struct open_call *call = calls_at(slot);
    entry->above = (uint16_t)(FIRST_SOURCE_TIMES + source);
    entry->tells_above = settings.calls && source != NOWHERE;
    if (call && call->source == source) {
        entry->process = call->process;
        entry->tells_above = !call->direct;
        if (!call->mounted_sync || entry->class != CLASS_SYNC) {
            entry->call = slot;
            entry->call_start_ns = call->start_ns;
            entry->call_then = call->own.ns;
        }
        return;
    }
    entry->process = process_behind(bio, task, entry->class);
    const struct kernel_process *process = processes_at(entry->process);
    if (!process)
        COUNT_LOSS(unattributed);
    if (source == NOWHERE || (process && !process->chosen && !process->kernel_thread))
        entry->flow += FLOW_FOREIGN;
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
INLINE int bio_begins(const struct bio *bio, bool throttle)
{
    const uint32_t port_index = port_of_bio(bio);
    if (port_index == NOWHERE)
        return 0;
    const volatile struct kernel_port *port = &settings.ports[port_index & NOWHERE];
    const uint64_t key = key_of(bio), now_ns = bpf_ktime_get_ns();
    const uint32_t found = slot_find_or_take(BIO_TABLE, key);
    struct open_bio *entry = bios_at(found & ~SLOT_KNOWN);
    if (entry && (found & SLOT_KNOWN) && entry->level == port->level && (throttle || entry->held)) {
        if (!throttle) {
            entry->throttled_ns = since(entry->start_ns, now_ns);
            entry->held = false;
            note_below(entry);
        }
        return 0;
    }
    slot_renew(found);
    if (!entry)
        return 0;
    const uint32_t class = class_of(bio->bi_opf);
    *entry = (struct open_bio){.start_ns = now_ns,
                               .sector = bio->bi_iter.bi_sector,
                               .bytes = bio->bi_iter.bi_size,
                               .flags = bio->bi_opf,
                               .call = NO_SLOT,
                               .process = NO_SLOT,
                               .flow = port->first_flow,
                               .level = port->level,
                               .class = (uint8_t) class,
                               .held = throttle};
    struct task_struct *task = bpf_get_current_task_btf();
    const uint32_t holder =
        settings.volumes && port->holder_count
            ? holder_of(port_index, key, (task->flags & PF_KTHREAD) | (class == CLASS_SYNC))
            : NOWHERE;
    if (holder < HOLDERS_LIMIT) {
        entry->flow += FLOW_FIRST_HOLDER + holder;
        entry->above = port->holders[holder % HOLDERS_LIMIT];
        entry->tells_above = true;
    } else {
        bio_enters(entry, bio, task, port->source);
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
    process->level = entry->level;
    process->last_ns = entry->start_ns + ns;
}

INLINE void record_bio(const struct open_bio *entry, uint64_t ns, uint32_t status)
{
    const bool flushes = entry->flags & REQ_BIT(__REQ_PREFLUSH);
    if (flushes)
        record((struct kernel_record){entry->start_ns, entry->bytes ? 0 : ns, 0, 0, REQ_FLUSH,
                                      (uint8_t)status});
    if (!flushes || entry->bytes)
        record((struct kernel_record){entry->start_ns + flushes, ns, entry->sector, entry->bytes,
                                      (uint8_t)entry->flags, (uint8_t)status});
}

VERIFIED_ONCE int bio_count(uint32_t slot, uint64_t now_ns, uint32_t status)
{
    const struct open_bio *entry = bios_at(slot);
    const struct busy_times *below = entry ? times_at(entry->level) : NULL;
    struct kernel_tally *tally = below ? tally_at(entry->flow * CLASSES + entry->class) : NULL;
    if (!tally)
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
    tally_count(tally, ns, entry->bytes);
    ADD(tally->below_ns, below_ns);
    if (behind_ns)
        ADD(tally->behind_ns, behind_ns);
    if (entry->throttled_ns)
        ADD(tally->throttled_ns, entry->throttled_ns);
    if (status)
        ADD(*(status == BLK_STS_AGAIN ? &tally->requeues : &tally->errors), 1);
    if (!entry->bytes)
        ADD(tally->empty_flushes, 1);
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

SEC("?hook_in") int throttle(const uint64_t *arguments)
{
    return bio_begins((const struct bio *)arguments[0], true);
}

SEC("tp_btf/block_bio_queue") int bio_queue(const uint64_t *arguments)
{
    return bio_begins((const struct bio *)arguments[0], false);
}

/* A partition announces its remapping too, after the volume above it. */
SEC("?tp_btf/block_bio_remap") int bio_remap(const uint64_t *arguments)
{
    const struct bio *bio = (const struct bio *)arguments[0];
    const uint32_t from = (uint32_t)arguments[1];
    struct remap *remap =
        from != bio->bi_bdev->bd_dev && port_of_bio(bio) != NOWHERE ? remaps_at(0) : NULL;
    if (remap)
        *remap = (struct remap){key_of(bio), from};
    return 0;
}

/* The pieces that a bio was split into complete too. Their bi_private is the bio. */
SEC("tp_btf/block_bio_complete") int bio_complete(const uint64_t *arguments)
{
    const struct bio *bio = (const struct bio *)arguments[1];
    if (port_of_bio(bio) == NOWHERE && !settings.hidden_paths)
        return 0;
    const uint32_t slot = slot_find(BIO_TABLE, key_of(bio));
    const struct open_bio *entry = bios_at(slot);
    if (entry && (bio->bi_status || !settings.levels[entry->level].hidden_paths))
        bio_ends(slot, bpf_ktime_get_ns(), bio->bi_status);
    else if (!entry && port_of_bio(bio) != NOWHERE && bio->bi_iter.bi_size &&
             slot_find(BIO_TABLE, key_of(bio->bi_private) ?: 1) == NO_SLOT)
        COUNT_LOSS(unmatched);
    return 0;
}

#endif
