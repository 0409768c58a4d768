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

const volatile struct kernel_settings settings = {0};

/* A volume's members, a disk, or a source's devices. */
struct busy_times {
    struct busy_time all, reads, syncs;
    uint64_t next_sector; /* of a disk: where its last request ended */
    uint64_t rest_of_line;
};
#define FIRST_SOURCE_TIMES (NOWHERE + 1)

struct open_call {
    uint64_t start_ns, position, sleeps;
    uint64_t below_then, syncs_then;
    struct busy_time own; /* the bios that its thread sent during the call */
    uint64_t file_key;
    uint32_t process, file;
    uint32_t current; /* of a thread's entry: the call that it is in */
    uint8_t source, class;
    uint8_t direct, mounted_sync, queued, again;
    uint8_t foreign; /* its file lies under none of the paths */
};

struct mark {
    uint64_t event;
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
ARRAY(requests, MAP_ARRAY, open_request, WAYS *REQUEST_SETS, MAP_MMAPABLE)
ARRAY(calls, MAP_ARRAY, open_call, WAYS *CALL_SETS, 0)
ARRAY(marks, MAP_PERCPU_ARRAY, mark, 1, 0)
ARRAY(times, MAP_ARRAY, busy_times, FIRST_SOURCE_TIMES + SOURCES_LIMIT, 0)
ARRAY(iostats, MAP_ARRAY, kernel_iostat, 1, MAP_MMAPABLE) /* sized by the user side */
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

/* The verifier forbids hashing a pointer. It lets root add one to memory, which gives a number. */
INLINE uint64_t key_of(const void *pointer)
{
    volatile uint64_t key = 0;
    ADD(key, (uint64_t)pointer);
    return key;
}

/*
 * The kernel skips a program that is already running on that processor: one that an interrupt came
 * upon, or that was preempted. So a program has a twin, which runs next, and takes the event unless
 * it finds it marked. Another event in between takes the mark away, so `twin` says that this one
 * may have been seen.
 */
#define TWINS(section, name, wanted, subject, body)                                                \
    SEC("?" section) int name(const uint64_t *arguments)                                           \
    {                                                                                              \
        __attribute__((unused)) const bool twin = false;                                           \
        (body);                                                                                    \
        struct mark *mark = (wanted) ? marks_at(0) : NULL;                                         \
        if (mark)                                                                                  \
            mark->event = (uint64_t)(subject);                                                     \
        return 0;                                                                                  \
    }                                                                                              \
    SEC("?" section) int name##_twin(const uint64_t *arguments)                                    \
    {                                                                                              \
        __attribute__((unused)) const bool twin = true;                                            \
        struct mark *mark = marks_at(0);                                                           \
        if (mark && mark->event == (uint64_t)(subject))                                            \
            mark->event = 0;                                                                       \
        else                                                                                       \
            (body);                                                                                \
        return 0;                                                                                  \
    }

/* Tables. A slot is the index of an entry in its table's own array. */

#define BIO_TABLE FIRST_BIO_SET, BIO_SETS
#define REQUEST_TABLE FIRST_REQUEST_SET, REQUEST_SETS
#define CALL_TABLE FIRST_CALL_SET, CALL_SETS
#define PROCESS_TABLE FIRST_PROCESS_SET, PROCESS_SETS
#define FILE_TABLE FIRST_FILE_SET, FILE_SETS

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
INLINE uint32_t slot_renew(uint32_t found, bool twin)
{
    if (twin ? found == NO_SLOT : found & SLOT_KNOWN)
        COUNT_LOSS(lost);
    return found == NO_SLOT ? NO_SLOT : found & ~SLOT_KNOWN;
}

INLINE uint32_t slot_take(uint32_t first_set, uint32_t sets, uint64_t key, bool twin)
{
    return slot_renew(slot_find_or_take(first_set, sets, key), twin);
}

/* The same as slot_find_or_take, for keys that are usually there. */
INLINE uint32_t slot_recall(uint32_t first_set, uint32_t sets, uint64_t key)
{
    const uint32_t index = set_of(key, sets);
    const struct key_set *set = keys_at(first_set + index);
    return set && set->keys[0] == key ? index * WAYS | SLOT_KNOWN
                                      : set_search_or_take(first_set, sets, key);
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
INLINE struct kernel_iostat *iostat_at(uint32_t index)
{
    const uint32_t mask = settings.shard_mask;
    return iostats_at(mask ? (bpf_get_smp_processor_id() & mask) * settings.iostat_count + index
                           : index);
}

INLINE void iostat_count(struct kernel_iostat *iostat, uint64_t ns, uint64_t bytes)
{
    uint64_t bucket = bucket_of(ns);
    barrier_var(bucket);
    if (bucket >= BUCKETS)
        bucket = BUCKETS - 1;
    ADD(iostat->buckets[bucket], 1);
    ADD(iostat->ns, ns);
    ADD(iostat->bytes, bytes);
    if (ns > iostat->max_ns)
        iostat->max_ns = ns;
}

INLINE uint32_t bdev_of(uint32_t number)
{
    const uint8_t bdev = settings.bdev_by_hash[bdev_hash(number, settings.bdev_multiplier)];
    return settings.bdevs[bdev].number == number ? bdev : NOWHERE;
}

#endif
