/* The tracer's maps, and what its block side and its call side both do with them. */
#ifndef STRATA_PROBES_WATCH_KERNEL_TABLES_H
#define STRATA_PROBES_WATCH_KERNEL_TABLES_H

#include "probes/watch/with-libbpf/kernel/types.h"
#include "probes/watch/with-libbpf/maps.h"

#define INLINE static inline __attribute__((always_inline))
/* The verifier checks such a function once, and not for each caller. It takes only numbers. */
#define VERIFIED_ONCE __attribute__((noinline))

#define NO_SLOT UINT32_MAX
#define SLOT_KNOWN (1U << 31)
#define GOLDEN UINT64_C(0x9e3779b97f4a7c15)
#define ANCESTORS_LIMIT 16
#define WRITER_BITS 14

const volatile struct kernel_settings settings = {0};

/* A volume's members, a disk, or a source's devices. */
struct busy_times {
    struct busy_time all, reads, syncs;
    uint64_t rest_of_line[2];
};
#define FIRST_SOURCE_TIMES (NOWHERE + 1)

struct open_request {
    uint64_t start_ns, disk_then;
    uint32_t level;
};

struct open_call {
    uint64_t start_ns, position, sleeps;
    uint64_t below_then, syncs_then;
    struct busy_time own; /* the bios that its thread sent during the call */
    uint32_t process;
    uint32_t current; /* of a thread's entry: the call that it is in */
    uint8_t source, class;
    uint8_t direct, mounted_sync, queued, again;
};

/* Who last wrote to a file, and so is behind its writeback. */
struct writer {
    uint64_t mapping, process_key;
    uint32_t process;
};

#define ARRAY(name, kind, entry, count, flags)                                                     \
    struct {                                                                                       \
        __uint(type, kind);                                                                        \
        __uint(max_entries, count);                                                                \
        __uint(map_flags, flags);                                                                  \
        __uint(key_size, sizeof(uint32_t));                                                        \
        __uint(value_size, sizeof(struct entry));                                                  \
    } name SEC(".maps");                                                                           \
    INLINE struct entry *name##_at(uint32_t index)                                                 \
    {                                                                                              \
        return bpf_map_lookup_elem(&(name), &index);                                               \
    }

ARRAY(keys, MAP_ARRAY, key_set, ALL_SETS, MAP_MMAPABLE)
ARRAY(bios, MAP_ARRAY, open_bio, WAYS *BIO_SETS, MAP_MMAPABLE)
ARRAY(requests, MAP_ARRAY, open_request, WAYS *REQUEST_SETS, 0)
ARRAY(calls, MAP_ARRAY, open_call, WAYS *CALL_SETS, 0)
ARRAY(processes, MAP_ARRAY, kernel_process, WAYS *PROCESS_SETS, MAP_MMAPABLE)
ARRAY(writers, MAP_ARRAY, writer, 1 << WRITER_BITS, 0)
ARRAY(times, MAP_ARRAY, busy_times, FIRST_SOURCE_TIMES + SOURCES_LIMIT, 0)
ARRAY(tallies, MAP_ARRAY, kernel_tally, 1, MAP_MMAPABLE) /* sized by the user side */
ARRAY(losses, MAP_ARRAY, kernel_losses, 1, MAP_MMAPABLE)

#define ADD(field, amount) ((void)__sync_fetch_and_add(&(field), amount))
#define COUNT_LOSS(field)                                                                          \
    do {                                                                                           \
        struct kernel_losses *counts = losses_at(0);                                               \
        if (counts)                                                                                \
            ADD(counts->field, 1);                                                                 \
    } while (0)

INLINE uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

INLINE uint64_t most(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Also where `earlier` is later, as it may be when two processors race. */
INLINE uint64_t since(uint64_t earlier, uint64_t later)
{
    return later > earlier ? later - earlier : 0;
}

/* The verifier forbids hashing a pointer, but takes its negative for a number. */
INLINE uint64_t key_of(const void *pointer)
{
    uint64_t key = (uint64_t)pointer;
    __asm__ volatile("%0 = -%0" : "+r"(key));
    return key;
}

/* Tables. A slot is the index of an entry in its table's own array. */

#define BIO_TABLE FIRST_BIO_SET, BIO_SETS
#define REQUEST_TABLE FIRST_REQUEST_SET, REQUEST_SETS
#define CALL_TABLE FIRST_CALL_SET, CALL_SETS
#define PROCESS_TABLE FIRST_PROCESS_SET, PROCESS_SETS

INLINE uint32_t set_of(uint64_t key, uint32_t sets)
{
    return (uint32_t)(key * GOLDEN >> 48) & (sets - 1);
}

VERIFIED_ONCE uint32_t set_search(uint32_t first_set, uint32_t sets, uint64_t key)
{
    const uint32_t index = set_of(key, sets);
    const struct key_set *set = keys_at(first_set + index);
    for (uint32_t way = 0; set && way < WAYS; way++)
        if (set->keys[way] == key)
            return index * WAYS + way;
    return NO_SLOT;
}

VERIFIED_ONCE uint32_t set_search_or_take(uint32_t first_set, uint32_t sets, uint64_t key)
{
    const uint32_t index = set_of(key, sets);
    struct key_set *set = keys_at(first_set + index);
    for (uint32_t way = 0; set && way < WAYS; way++)
        if (set->keys[way] == key)
            return (index * WAYS + way) | SLOT_KNOWN;
    for (uint32_t way = 0; set && way < WAYS; way++)
        if (!set->keys[way] && __sync_val_compare_and_swap(&set->keys[way], 0, key) == 0)
            return index * WAYS + way;
    return NO_SLOT;
}

/* Most keys are alone in their set, and need no call. */
INLINE uint32_t slot_find(uint32_t first_set, uint32_t sets, uint64_t key)
{
    const uint32_t index = set_of(key, sets);
    const struct key_set *set = keys_at(first_set + index);
    return set && set->keys[0] == key ? index * WAYS : set_search(first_set, sets, key);
}

/* The key's slot, with SLOT_KNOWN if it had one already; NO_SLOT if its set is full. */
INLINE uint32_t slot_find_or_take(uint32_t first_set, uint32_t sets, uint64_t key)
{
    const uint32_t index = set_of(key, sets);
    struct key_set *set = keys_at(first_set + index);
    uint64_t used = 0;
#pragma clang loop unroll(full)
    for (uint32_t way = 0; set && way < WAYS; way++)
        used |= set->keys[way];
    if (set && !used && __sync_val_compare_and_swap(&set->keys[0], 0, key) == 0)
        return index * WAYS;
    return set_search_or_take(first_set, sets, key);
}

/* A key that is still there never saw its end, which is counted as lost. So is a full set. */
INLINE uint32_t slot_renew(uint32_t found)
{
    if (found & SLOT_KNOWN)
        COUNT_LOSS(lost);
    return found == NO_SLOT ? NO_SLOT : found & ~SLOT_KNOWN;
}

INLINE uint32_t slot_take(uint32_t first_set, uint32_t sets, uint64_t key)
{
    return slot_renew(slot_find_or_take(first_set, sets, key));
}

/* By exchange, so that on any processor the entry has been read before another may take it. */
INLINE void slot_free(uint32_t first_set, uint32_t slot)
{
    struct key_set *set = keys_at(first_set + slot / WAYS);
    if (set)
        (void)__sync_lock_test_and_set(&set->keys[slot % WAYS], 0);
}

/*
 * Adds a request that has ended. Either sum is at most the true busy time: the first misses what
 * lay before a request that was overtaken, the second what ran beside it. No count of requests in
 * flight is kept, so a lost event or a race costs a little once and leaves no drift.
 */
INLINE void busy_add(struct busy_time *busy, uint64_t then, uint64_t start_ns, uint64_t now_ns)
{
    busy->ns = most(busy->ns + since(most(start_ns, busy->until_ns), now_ns),
                    then + since(start_ns, now_ns));
    busy->until_ns = now_ns;
}

/* Without branches, each of which would double the verifier's work. */
INLINE uint32_t bucket_of(uint64_t ns)
{
    const uint64_t units = ns >> BUCKET_UNIT_BITS;
    uint64_t below_top = units >> (BUCKET_STEP_BITS + 1);
    for (uint32_t bits = 1; bits < 64; bits *= 2)
        below_top |= below_top >> bits;
    uint64_t ones = below_top - (below_top >> 1 & 0x5555555555555555);
    ones = (ones & 0x3333333333333333) + (ones >> 2 & 0x3333333333333333);
    const uint64_t shift = ((ones + (ones >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
    return (uint32_t)((shift << BUCKET_STEP_BITS) + (units >> (shift & 63)));
}

/* Processors keep to shards of their own, so that they do not fight over cache lines. */
INLINE struct kernel_tally *tally_at(uint32_t index)
{
    const uint32_t mask = settings.shard_mask;
    return tallies_at(mask ? (bpf_get_smp_processor_id() & mask) * settings.tally_count + index
                           : index);
}

INLINE void tally_count(struct kernel_tally *tally, uint64_t ns, uint64_t bytes)
{
    uint64_t bucket = bucket_of(ns);
    barrier_var(bucket);
    if (bucket >= BUCKETS)
        bucket = BUCKETS - 1;
    ADD(tally->buckets[bucket], 1);
    ADD(tally->ns, ns);
    ADD(tally->bytes, bytes);
    if (ns > tally->max_ns)
        tally->max_ns = ns;
}

INLINE uint32_t port_of(uint32_t number)
{
    const uint8_t port = settings.port_by_hash[port_hash(number, settings.port_multiplier)];
    return settings.ports[port].number == number ? port : NOWHERE;
}

INLINE bool descends_from_chosen(struct task_struct *task)
{
#pragma clang loop unroll(disable)
    for (uint32_t i = 0; i < ANCESTORS_LIMIT; i++, task = task->real_parent)
        if ((uint32_t)task->tgid == settings.pid)
            return true;
    return false;
}

/* The name is part of the key, so that a process counts under its new name after exec. */
INLINE uint32_t process_of(struct task_struct *task)
{
    const uint64_t *name = (const uint64_t *)task->group_leader->comm;
    const uint64_t key = (uint64_t)task->tgid << 32 | name[0] * GOLDEN >> 32 | 1;
    const struct key_set *set = keys_at(FIRST_PROCESS_SET + set_of(key, PROCESS_SETS));
    if (set && set->keys[0] == key)
        return set_of(key, PROCESS_SETS) * WAYS;
    const uint32_t slot = set_search_or_take(PROCESS_TABLE, key);
    if (slot & SLOT_KNOWN)
        return slot == NO_SLOT ? NO_SLOT : slot & ~SLOT_KNOWN;
    struct kernel_process *process = processes_at(slot);
    if (!process)
        return NO_SLOT;
    process->name[0] = name[0];
    process->name[1] = name[1];
    process->first_ns = bpf_ktime_get_ns();
    process->pid = (uint32_t)task->tgid;
    process->kernel_thread = (task->flags & PF_KTHREAD) != 0;
    process->chosen = !settings.pid || descends_from_chosen(task);
    return slot;
}

INLINE uint64_t process_key_at(uint32_t slot)
{
    const struct key_set *set = keys_at(FIRST_PROCESS_SET + slot / WAYS);
    return set ? set->keys[slot % WAYS] : 0;
}

INLINE struct writer *writer_of(uint64_t mapping)
{
    return writers_at((uint32_t)(mapping * GOLDEN >> (64 - WRITER_BITS)));
}

#endif
