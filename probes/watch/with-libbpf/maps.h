/* The maps that the tracer's kernel side fills and its user side reads. */
#ifndef STRATA_PROBES_WATCH_MAPS_H
#define STRATA_PROBES_WATCH_MAPS_H

#include "probes/watch/terms.h"

/* Grows for ever, and wraps; the user side takes differences. See struct iostat for the fields. */
struct kernel_iostat {
    uint64_t bytes, ns, max_ns, errors;
    uint64_t below_ns, behind_ns, throttled_ns, flush_ns;
    uint64_t requeues, timeouts, empty_flushes;
    uint64_t alone_ios, alone_ns, sequential_ios;
    uint32_t buckets[BUCKETS];
};

#define BDEV_HASH_BITS 14

struct kernel_bdev {
    uint32_t number; /* the kernel's own dev_t */
    uint16_t first_flow;
    uint8_t level, source;
    uint8_t holder_count, holders[HOLDERS_LIMIT];
    uint8_t quiet_holders[2]; /* who sends the reads, and the rest, that come unannounced */
};

struct kernel_level {
    uint64_t timeout_ns; /* 0: none */
    uint32_t number;
    uint8_t queued, hidden_paths;
};

struct kernel_source {
    uint32_t filesystem; /* its superblock's number, or 0 */
    uint8_t whole_root;  /* the root that takes all of its files, or NOWHERE */
    uint8_t has_files;   /* they can be told apart */
};

struct kernel_root {
    uint64_t inode;
    uint32_t source;
};

/* Constant while the programs run, so that the verifier removes what a watch does not need. */
struct kernel_settings {
    uint64_t cgroup;
    uint32_t pid;
    uint32_t shard_mask, iostat_count, first_request_iostat, first_call_iostat;
    uint32_t calls, volumes, hidden_paths;
    uint32_t members;        /* there are disks to compare */
    uint32_t neighbours;     /* other filesystems may share the disks */
    uint32_t preempts;       /* every program has a twin */
    uint32_t recorded_level; /* or NOWHERE */
    uint32_t bdev_multiplier;
    uint32_t source_count, root_count;
    struct kernel_source sources[SOURCES_LIMIT];
    struct kernel_root roots[NOWHERE + 1];
    struct kernel_bdev bdevs[NOWHERE + 1];
    struct kernel_level levels[NOWHERE + 1];
    uint8_t bdev_by_hash[1 << BDEV_HASH_BITS]; /* no two bdevs collide */
};

static inline uint32_t bdev_hash(uint32_t number, uint32_t multiplier)
{
    return number * multiplier >> (32 - BDEV_HASH_BITS);
}

/*
 * What is in flight lives in arrays, which cost far less than the kernel's hash maps. A key hashes
 * to a set of eight places, one cache line. The tables have their keys in one map.
 */
#define WAYS 8
enum {
    BIO_SETS = 8192,
    REQUEST_SETS = 4096,
    CALL_SETS = 4096,
    PROCESS_SETS = 512,
    FILE_SETS = 512,

    FIRST_BIO_SET = 0,
    FIRST_REQUEST_SET = FIRST_BIO_SET + BIO_SETS,
    FIRST_CALL_SET = FIRST_REQUEST_SET + REQUEST_SETS,
    FIRST_PROCESS_SET = FIRST_CALL_SET + CALL_SETS,
    FIRST_FILE_SET = FIRST_PROCESS_SET + PROCESS_SETS,
    ALL_SETS = FIRST_FILE_SET + FILE_SETS,
};

struct key_set {
    uint64_t keys[WAYS]; /* 0: free */
};

/* For how long at least one of some requests has been in flight. */
struct busy_time {
    uint64_t ns, until_ns;
};

struct open_bio {
    uint64_t start_ns, sector;
    uint64_t throttled_ns;
    struct busy_time served; /* its requests, at the device */
    uint64_t below_then;     /* each ..._then is a busy time as it stood at the start */
    uint64_t above_then[2];
    uint64_t call_then, call_start_ns;
    uint32_t bytes, flags;
    uint32_t call, process;
    uint16_t flow;
    uint8_t level, class;
    uint16_t above; /* the busy times of the volume or source that sent it */
    uint8_t held, split, tells_above;
};

struct open_request {
    uint64_t start_ns, disk_then;
    uint32_t level;
};

/* A process has an entry for each level that it enters, and another if its bios are foreign. */
struct kernel_process {
    uint64_t name[2];
    uint64_t ios, read_bytes, write_bytes, ns, behind_ns, throttled_ns;
    uint64_t first_ns, last_ns;
    uint64_t cgroup;
    uint32_t pid;
    uint8_t kernel_thread, chosen, level, foreign;
};

#define FILE_NAMES_BYTES 256
#define FILE_NAME_BYTES 128

struct kernel_file {
    uint64_t key, ios, bytes, syncs, ns;
    uint32_t length;                                /* of `names` */
    uint8_t root;                                   /* that it lies under, or NOWHERE */
    uint8_t cut;                                    /* the names do not reach that */
    char names[FILE_NAMES_BYTES + FILE_NAME_BYTES]; /* its own, then its directories', upwards */
};

struct kernel_losses {
    uint64_t lost, unmatched, unrecorded, unattributed;
};

/* The user side sets since_ns at the start, for a thaw whose freeze came before that. */
struct kernel_freeze {
    uint64_t ns, since_ns, frozen;
};

struct kernel_record {
    uint64_t start_ns, latency_ns, sector;
    uint32_t bytes;
    uint8_t op;    /* a REQ_OP_ value */
    int8_t status; /* a BLK_STS_ value, or before Linux 5.16 a negative errno */
};

enum { REQ_READ, REQ_WRITE, REQ_FLUSH, REQ_DISCARD, REQ_ZEROES = 9, REQ_FIRST_PASSTHROUGH = 32 };

#endif
