/*
 * The top level: reads, writes and syncs, as the filesystem's own operations see them. read,
 * readv, libaio and io_uring all pass there, and other filesystems, pipes and sockets pay nothing.
 */
#ifndef STRATA_PROBES_WATCH_KERNEL_CALLS_H
#define STRATA_PROBES_WATCH_KERNEL_CALLS_H

#include "probes/watch/with-libbpf/kernel/owners.h"

INLINE uint32_t source_of_filesystem(const struct super_block *filesystem)
{
    const uint32_t number = filesystem->s_dev;
#pragma clang loop unroll(disable)
    for (uint32_t i = 0; i < settings.source_count && i < SOURCES_LIMIT; i++)
        if (settings.sources[i].filesystem == number)
            return i;
    return NOWHERE;
}

INLINE uint32_t source_of_file(const struct file *file)
{
    const struct inode *inode = file->f_inode;
    if (inode->i_rdev) {
        uint32_t bdev = bdev_of(inode->i_rdev);
        const uint8_t source = settings.bdevs[bdev & NOWHERE].source;
        return bdev != NOWHERE && source < SOURCES_LIMIT && !settings.sources[source].filesystem
                   ? source
                   : NOWHERE;
    }
    return source_of_filesystem(inode->i_sb);
}

/* The call that a thread is in, if any. */
INLINE uint32_t call_of(uint64_t thread)
{
    const struct open_call *entry = calls_at(slot_find(CALL_TABLE, thread));
    return entry ? entry->current : NO_SLOT;
}

INLINE const struct busy_time *awaited_by(const struct busy_times *below, uint32_t class)
{
    return class == CLASS_READ ? &below->reads : &below->all;
}

INLINE struct open_call *call_open(uint32_t slot, uint32_t source, uint32_t class, uint32_t process,
                                   struct file_seen file, const struct task_struct *task)
{
    struct open_call *call = calls_at(slot);
    const struct busy_times *below = times_at(FIRST_SOURCE_TIMES + source);
    if (!call || !below)
        return NULL;
    *call = (struct open_call){.start_ns = bpf_ktime_get_ns(),
                               .sleeps = task->nvcsw,
                               .below_then = awaited_by(below, class)->ns,
                               .syncs_then = below->syncs.ns,
                               .file_key = file.key,
                               .process = process,
                               .file = file.slot,
                               .foreign = file.foreign,
                               .current = slot,
                               .source = (uint8_t)source,
                               .class = (uint8_t) class};
    return call;
}

/*
 * A direct call waits for its own bios and no others. Any other that slept is taken to wait
 * whenever its filesystem's devices work on its kind: read-ahead, writeback and the journal are
 * sent by other threads.
 */
VERIFIED_ONCE int call_close(uint32_t slot, int64_t outcome, uint64_t sleeps)
{
    const struct open_call *call = calls_at(slot);
    const struct busy_times *below = call ? times_at(FIRST_SOURCE_TIMES + call->source) : NULL;
    if (!below)
        return 0;
    const uint64_t ns = since(call->start_ns, bpf_ktime_get_ns());
    const bool waited = (call->own.ns | call->queued | (sleeps ^ call->sleeps)) != 0;
    struct kernel_iostat *iostat =
        iostat_at(settings.first_call_iostat + call->source * CALL_IOSTATS +
                  (waited ? 0 : WORKLOADS) + call->class);
    if (iostat && !call->foreign) {
        const uint64_t bytes = outcome > 0 ? (uint64_t)outcome : 0;
        iostat_count(iostat, ns, bytes);
        if (call->file_key)
            file_count(call, ns, bytes);
        if (outcome < 0)
            ADD(iostat->errors, 1);
        if (call->own.ns && (call->direct | call->mounted_sync)) {
            ADD(iostat->below_ns, least(ns, call->own.ns));
        } else if (waited) {
            const uint64_t below_ns =
                least(ns, most(call->own.ns,
                               since(call->below_then, awaited_by(below, call->class)->ns)));
            ADD(iostat->below_ns, below_ns);
            if (call->class != CLASS_READ)
                ADD(iostat->flush_ns, least(below_ns, since(call->syncs_then, below->syncs.ns)));
        }
    }
    slot_free(FIRST_CALL_SET, slot);
    return 0;
}

INLINE bool is_chosen(uint32_t process)
{
    if (!settings.pid && !settings.cgroup)
        return true;
    const struct kernel_process *entry = processes_at(process);
    return entry && entry->chosen;
}

/* An asynchronous call outlives its thread's part, so it is kept under its kiocb. */
INLINE int transfer_enters(const struct kiocb *kiocb, uint32_t class, bool twin)
{
    const struct file *file = kiocb->ki_filp;
    const uint32_t source = source_of_file(file), flags = (uint32_t)kiocb->ki_flags;
    const bool dirties = class == CLASS_WRITE && !(flags & IOCB_DIRECT);
    if (source == NOWHERE && !(dirties && settings.neighbours))
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    const uint32_t process = process_of(task, 0);
    const struct file_seen seen = file_of(file, source);
    if (dirties)
        note_writer(file, process, seen.foreign);
    if (source == NOWHERE || !is_chosen(process))
        return 0;
    uint32_t slot = slot_take(CALL_TABLE, key_of(task), twin);
    struct open_call *thread = calls_at(slot);
    if (!thread)
        return 0;
    if (key_of(kiocb->ki_complete)) {
        slot = thread->current = slot_find(CALL_TABLE, key_of(kiocb));
        struct open_call *earlier = calls_at(slot);
        if (earlier && earlier->again && earlier->position == (uint64_t)kiocb->ki_pos) {
            earlier->again = false;
            return 0;
        }
        if (!earlier || !earlier->again)
            slot = thread->current = slot_take(CALL_TABLE, key_of(kiocb), twin);
    }
    struct open_call *call = call_open(slot, source, class, process, seen, task);
    if (!call)
        return 0;
    call->position = (uint64_t)kiocb->ki_pos;
    call->direct = (flags & (IOCB_DIRECT | (class == CLASS_WRITE ? IOCB_DSYNC : 0))) == IOCB_DIRECT;
    if (class == CLASS_WRITE)
        call->mounted_sync = ((file->f_inode->i_sb->s_flags & SB_SYNCHRONOUS) |
                              (file->f_inode->i_flags & S_SYNC)) != 0;
    return 0;
}

/* Newer kernels answer EOPNOTSUPP where a volume cannot promise not to block. */
INLINE bool would_block(int64_t outcome)
{
    return outcome == -EAGAIN || outcome == -EOPNOTSUPP;
}

/* The kiocb may be freed already. io_uring tries again what would have blocked: it is one call. */
INLINE int transfer_returns(int64_t outcome)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    const uint32_t own = slot_find(CALL_TABLE, key_of(task));
    const struct open_call *thread = calls_at(own);
    if (!thread)
        return 0;
    const uint32_t slot = thread->current;
    struct open_call *call = calls_at(slot);
    if (slot != own)
        slot_free(FIRST_CALL_SET, own);
    if (!call)
        return 0;
    if (slot == own && would_block(outcome))
        slot_free(FIRST_CALL_SET, own);
    else if (slot == own || (outcome != -EIOCBQUEUED && !would_block(outcome)))
        call_close(slot, outcome, task->nvcsw);
    else if (would_block(outcome) || !call->direct)
        call->queued = call->again = true;
    return 0;
}

/* A sync within a write (O_SYNC, or mounted so) is part of that write. */
INLINE int sync_enters(const struct file *file, bool twin)
{
    const uint32_t source = source_of_file(file);
    if (source == NOWHERE)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    const struct open_call *outer = calls_at(call_of(key_of(task)));
    const uint32_t process = process_of(task, 0);
    if ((!outer || outer->class != CLASS_WRITE) && is_chosen(process))
        call_open(slot_take(CALL_TABLE, key_of(task), twin), source, CLASS_SYNC, process,
                  file_of(file, source), task);
    return 0;
}

INLINE int sync_returns(int outcome)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    const uint32_t slot = call_of(key_of(task));
    const struct open_call *call = calls_at(slot);
    return call && call->class == CLASS_SYNC ? call_close(slot, outcome, task->nvcsw) : 0;
}

/* A program attaches to one function, so each kind of filesystem in a watch needs its own six. */
#define HOOK(section, name, body) TWINS(section, name, settings.preempts, arguments[0], body)
#define FILESYSTEM(n)                                                                              \
    HOOK("hook_in", read_in##n, transfer_enters((void *)arguments[0], CLASS_READ, twin))           \
    HOOK("hook_out", read_out##n, transfer_returns((int64_t)arguments[2]))                         \
    HOOK("hook_in", write_in##n, transfer_enters((void *)arguments[0], CLASS_WRITE, twin))         \
    HOOK("hook_out", write_out##n, transfer_returns((int64_t)arguments[2]))                        \
    HOOK("hook_in", sync_in##n, sync_enters((void *)arguments[0], twin))                           \
    HOOK("hook_out", sync_out##n, sync_returns((int)arguments[4]))

FILESYSTEM(0)
FILESYSTEM(1)
FILESYSTEM(2)
FILESYSTEM(3)
FILESYSTEM(4)

INLINE int transfer_completes(const uint64_t *arguments)
{
    const uint32_t slot = slot_find(CALL_TABLE, key_of((void *)arguments[0]));
    struct open_call *call = calls_at(slot);
    if (!call)
        return 0;
    call->queued = true;
    call->again = would_block((int64_t)arguments[1]);
    return call->again ? 0 : call_close(slot, (int64_t)arguments[1], 0);
}

#define COMPLETION(n)                                                                              \
    TWINS("hook_in", completes##n, true, arguments[0], transfer_completes(arguments))

COMPLETION(0)
COMPLETION(1)
COMPLETION(2)
COMPLETION(3)
COMPLETION(4)
COMPLETION(5)
COMPLETION(6)

#endif
