/* Whose a call or a bio is: its process and cgroup, its file, and who last wrote to that. */
#ifndef STRATA_PROBES_WATCH_KERNEL_OWNERS_H
#define STRATA_PROBES_WATCH_KERNEL_OWNERS_H

#include "probes/watch/with-libbpf/kernel/tables.h"

#define ANCESTORS_LIMIT 16
#define DIRECTORIES_LIMIT 64
#define WRITER_BITS 14
#define SPARE_FILE (WAYS * FILE_SETS) /* for one whose set is full */

/* Who last wrote to a file, and so is behind its writeback. */
struct writer {
    uint64_t mapping, process_key;
    uint32_t process, foreign;
};

ARRAY(processes, MAP_ARRAY, kernel_process, WAYS *PROCESS_SETS, MAP_MMAPABLE)
ARRAY(files, MAP_ARRAY, kernel_file, SPARE_FILE + 1, MAP_MMAPABLE)
ARRAY(writers, MAP_ARRAY, writer, 1 << WRITER_BITS, 0)

/* NOLINTBEGIN(performance-no-int-to-ptr): a function that is verified once takes only numbers */

INLINE bool descends_from_chosen(const struct task_struct *task)
{
#pragma clang loop unroll(disable)
    for (uint32_t i = 0; i < ANCESTORS_LIMIT; i++, task = task->real_parent)
        if ((uint32_t)task->tgid == settings.pid)
            return true;
    return false;
}

INLINE bool lies_in_chosen(const struct cgroup *cgroup)
{
#pragma clang loop unroll(disable)
    for (uint32_t i = 0; i < ANCESTORS_LIMIT && cgroup; i++) {
        if (BPF_CORE_READ(cgroup, kn, id) == settings.cgroup)
            return true;
        cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
    }
    return false;
}

/* Of the current task. `charged` is the block cgroup that a kernel thread works for, or 0. */
VERIFIED_ONCE int process_describe(uint32_t slot, uint64_t charged)
{
    struct kernel_process *process = processes_at(slot);
    if (!process)
        return 0;
    const struct task_struct *task = bpf_get_current_task_btf();
    const uint64_t *name = (const uint64_t *)task->group_leader->comm;
    const struct blkcg_gq *group = (const struct blkcg_gq *)charged;
    const struct cgroup *cgroup = NULL;
    if (bpf_core_field_exists(group->blkcg) && group)
        cgroup = BPF_CORE_READ(group, blkcg, css.cgroup);
    else if (bpf_core_field_exists(task->cgroups))
        cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
    process->name[0] = name[0];
    process->name[1] = name[1];
    process->first_ns = bpf_ktime_get_ns();
    process->cgroup = cgroup ? BPF_CORE_READ(cgroup, kn, id) : 0;
    process->pid = (uint32_t)task->tgid;
    process->kernel_thread = (task->flags & PF_KTHREAD) != 0;
    process->chosen = (!settings.pid || descends_from_chosen(task)) &&
                      (!settings.cgroup || lies_in_chosen(cgroup));
    process->level = NOWHERE;
    return 0;
}

/* The name and the cgroups are part of the key, so that it counts anew after exec or a move. */
INLINE uint32_t process_of(const struct task_struct *task, uint64_t charged)
{
    const uint64_t *name = (const uint64_t *)task->group_leader->comm;
    const uint64_t cgroups = bpf_core_field_exists(task->cgroups) ? key_of(task->cgroups) : 0;
    const uint64_t key =
        (uint64_t)task->tgid << 32 | (name[0] + cgroups + charged) * GOLDEN >> 32 | 1;
    const uint32_t slot = slot_recall(PROCESS_TABLE, key);
    if (!(slot & SLOT_KNOWN))
        process_describe(slot, charged);
    return slot == NO_SLOT ? NO_SLOT : slot & ~SLOT_KNOWN;
}

INLINE uint64_t process_key_at(uint32_t slot)
{
    const struct key_set *set = keys_at(FIRST_PROCESS_SET + slot / WAYS);
    return set ? set->keys[slot % WAYS] : 0;
}

VERIFIED_ONCE uint32_t process_further_entry(uint32_t first_slot, uint32_t level, uint32_t foreign)
{
    const struct kernel_process *first = processes_at(first_slot);
    const uint32_t slot = slot_recall(PROCESS_TABLE, process_key_at(first_slot) +
                                                         4 * (uint64_t)level + 2 * foreign + 2);
    struct kernel_process *further = processes_at(slot);
    if (first && further) {
        further->name[0] = first->name[0];
        further->name[1] = first->name[1];
        further->first_ns = bpf_ktime_get_ns();
        further->cgroup = first->cgroup;
        further->pid = first->pid;
        further->kernel_thread = first->kernel_thread;
        further->chosen = first->chosen;
        further->level = (uint8_t)level;
        further->foreign = (uint8_t)foreign;
    }
    return slot == NO_SLOT ? NO_SLOT : slot & ~SLOT_KNOWN;
}

/* Most processes keep to one level, for which their first entry serves. */
INLINE uint32_t process_entering(uint32_t slot, uint8_t level, bool foreign)
{
    struct kernel_process *process = processes_at(slot);
    if (!process) {
        COUNT_LOSS(unattributed);
        return NO_SLOT;
    }
    if (process->level == NOWHERE) {
        process->level = level;
        process->foreign = foreign;
    }
    return process->level == level && process->foreign == foreign
               ? slot
               : process_further_entry(slot, level, foreign);
}

INLINE struct writer *writer_of(uint64_t mapping)
{
    return writers_at((uint32_t)(mapping * GOLDEN >> (64 - WRITER_BITS)));
}

INLINE void note_writer(const struct file *file, uint32_t process, bool foreign)
{
    const uint64_t mapping = key_of(file->f_mapping), process_key = process_key_at(process);
    struct writer *writer = writer_of(mapping);
    if (writer && (writer->mapping != mapping || writer->process_key != process_key ||
                   writer->foreign != foreign))
        *writer = (struct writer){mapping, process_key, process, foreign};
}

VERIFIED_ONCE uint32_t root_numbered(uint32_t source, uint64_t inode)
{
#pragma clang loop unroll(disable)
    for (uint32_t i = 0; i < settings.root_count && i < NOWHERE; i++)
        if (settings.roots[i].inode == inode && settings.roots[i].source == source)
            return i;
    return NOWHERE;
}

VERIFIED_ONCE int file_add_name(uint32_t slot, uint64_t name)
{
    struct kernel_file *entry = files_at(slot);
    if (!entry || entry->cut)
        return 0;
    const uint32_t length = entry->length;
    const long added = bpf_probe_read_kernel_str(entry->names + length % FILE_NAMES_BYTES,
                                                 FILE_NAME_BYTES, (const void *)name);
    entry->cut = added <= 0 || added == FILE_NAME_BYTES || length + added >= FILE_NAMES_BYTES;
    if (!entry->cut)
        entry->length = length + (uint32_t)added;
    return 0;
}

/* Climbs to a watched path, and returns its root. The names are kept, as the file may not be. */
VERIFIED_ONCE uint32_t file_describe(uint32_t slot, uint64_t key, uint64_t address, uint32_t source)
{
    struct kernel_file *entry = files_at(slot);
    if (!entry)
        return NOWHERE;
    const struct dentry *dentry = (const struct dentry *)address;
    uint32_t root = NOWHERE, steps = 0;
    entry->length = entry->cut = 0;
#pragma clang loop unroll(disable)
    for (; steps < DIRECTORIES_LIMIT; steps++) {
        const struct dentry *parent = BPF_CORE_READ(dentry, d_parent);
        root = root_numbered(source, BPF_CORE_READ(dentry, d_inode, i_ino));
        if (root != NOWHERE || parent == dentry)
            break;
        file_add_name(slot, (uint64_t)BPF_CORE_READ(dentry, d_name.name));
        dentry = parent;
    }
    if (root == NOWHERE) {
        root = settings.sources[source % SOURCES_LIMIT].whole_root;
        entry->cut = true;
    }
    entry->root = (uint8_t)root;
    entry->key = key;
    return root;
}

/* NOLINTEND(performance-no-int-to-ptr) */

struct file_seen {
    uint64_t key;
    uint32_t slot;
    bool foreign; /* it lies under none of the paths */
};

/* The name and the directory are part of the key, so that it counts anew after a rename. */
INLINE struct file_seen file_of(const struct file *file, uint32_t source)
{
    if (source >= SOURCES_LIMIT || !settings.sources[source].has_files)
        return (struct file_seen){0, NO_SLOT, source == NOWHERE};
    const struct dentry *dentry = file->f_path.dentry;
    const uint64_t place = (key_of(dentry->d_parent) + dentry->d_name.hash) * GOLDEN;
    const uint64_t key = (place + file->f_inode->i_ino) << 1 | 1;
    const uint32_t found = slot_recall(FILE_TABLE, key);
    const uint32_t slot = found == NO_SLOT ? SPARE_FILE : found & ~SLOT_KNOWN;
    const struct kernel_file *entry = files_at(slot);
    const uint32_t root =
        entry && entry->key == key ? entry->root : file_describe(slot, key, key_of(dentry), source);
    return (struct file_seen){key, slot, root == NOWHERE};
}

INLINE void file_count(const struct open_call *call, uint64_t ns, uint64_t bytes)
{
    struct kernel_file *entry = files_at(call->file);
    if (!entry || entry->key != call->file_key)
        return;
    ADD(entry->ns, ns);
    ADD(entry->bytes, bytes);
    ADD(*(call->class == CLASS_SYNC ? &entry->syncs : &entry->ios), 1);
}

#endif
