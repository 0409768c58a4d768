/* The levels at which a target's sectors can be read, and the way to each. All are read-only. */
#ifndef STRATA_PROBES_LAYERS_STACK_LEVELS_H
#define STRATA_PROBES_LAYERS_STACK_LEVELS_H

#include "core/base/random.h"
#include "core/engine/channel.h"
#include "drivers/map/extents.h"
#include "drivers/map/throttle.h"
#include "drivers/map/volume.h"
#include "probes/layers/infer.h"
#include "probes/run.h"

#define DISKS_LIMIT 128
#define SMALL_RECORD_BYTES (4 * KIB)

struct level_route {
    struct route route;
    struct channel *channel; /* opened at first use */
};

/* Where addresses end: a disk, the file behind a loop device, or a volume with no map. */
struct disk {
    const struct volume *volume;
    struct level_route block, raw;
    uint64_t reads, read_ns; /* first reads at the bottom level, to tell a slow member */
};

struct stack_levels {
    const struct subject *subject;
    bool has[LEVEL_COUNT];
    struct level_route file, volume;
    struct volume *stack; /* NULL if no block device is under the target */
    size_t disk_count;
    struct disk disks[DISKS_LIMIT];

    /* The devices at the bottom of the stack, mapped or not, whose counters are read. */
    size_t bottom_count;
    const struct volume *bottom_devices[DISKS_LIMIT];
    bool counted; /* their counters are kept */

    /* What is read. For a device, one extent that maps to itself. */
    struct extents extents;
    uint64_t *bytes_before; /* each extent, and the end; set by levels_index */
    uint32_t alignment_bytes;

    json_t *untested; /* sentences */

    /* While a thread group runs. */
    struct io_thread *thread;
    uint32_t buffer_bytes;
};

/* One request, as each level sees it. */
struct io_address {
    uint64_t file_offset, device_offset;
    uint32_t length;
    uint32_t shared_bytes; /* so many are the same sectors; then the file goes on elsewhere */
    uint32_t copies, copy; /* of mirrors */
};

/* stack_levels.c */

/* Opens what it can, and notes why not the rest. It fails only if the target cannot be read. */
bool levels_open(struct stack_levels *levels, const struct subject *subject, struct error *error);
void levels_close(struct stack_levels *levels);

/* Gives up this level and those under it. `why` is a clause. */
void levels_cut(struct stack_levels *levels, enum level level, const char *why);
void levels_note(struct stack_levels *levels, const char *format, ...) PRINTF_LIKE(2, 3);

enum level levels_top(const struct stack_levels *levels);
enum level levels_bottom(const struct stack_levels *levels);
bool levels_has_volume(const struct stack_levels *levels);       /* mapped or not */
bool levels_file_is_buffered(const struct stack_levels *levels); /* by the filesystem itself */

/* The longest request that every level takes in one piece, as far as the stack allows. */
uint64_t levels_whole_bytes(const struct stack_levels *levels);

void levels_count_bottom(const struct stack_levels *levels, struct device_counters *counters);
struct limit levels_limit(const struct stack_levels *levels, bool writing, uint64_t request_bytes,
                          struct throttle *throttle);

/* level_io.c */

/* Runs `work` in a thread group of one, with buffers of `buffer_bytes`, and closes the channels
 * after. */
bool levels_work(struct stack_levels *levels, const struct run_context *context,
                 const char *activity, uint32_t buffer_bytes,
                 bool (*work)(void *context, struct error *error), void *state,
                 struct error *error);

struct channel *levels_channel(struct stack_levels *levels, struct level_route *via,
                               struct error *error);

void levels_index(struct stack_levels *levels); /* after the extents have changed */
uint64_t levels_bytes(const struct stack_levels *levels);

/* The request at `position` of the extents laid end to end. Its length may be short, even 0. */
struct io_address levels_address(const struct stack_levels *levels, uint64_t position,
                                 uint32_t record_bytes, bool on_one_disk);
struct disk *levels_disk_at(struct stack_levels *levels, const struct io_address *address,
                            uint64_t *offset);

struct reading {
    uint64_t latency_ns;
    const uint8_t *bytes; /* until the next read at that level */
};
bool levels_read(struct stack_levels *levels, enum level level, const struct io_address *address,
                 struct reading *reading, struct error *error);

/* A stream of requests over the extents. */
struct cursor {
    uint32_t record_bytes;
    bool random;
    bool on_one_disk; /* cut requests where a volume would */
    uint32_t copy;    /* the mirror to read from, below the volume */
    struct permutation order;
    uint64_t next; /* an index if random, else a position */
};
struct cursor cursor_start(const struct stack_levels *levels, uint32_t record_bytes, bool random,
                           uint64_t key);
struct io_address cursor_next(struct cursor *cursor, const struct stack_levels *levels);

/* map_check.c */

/*
 * Finds the extents of the first `length` bytes of the range, and compares both ends of each at
 * every level. A level that differs is cut. Extents not reached in `budget_ns` are not used.
 */
bool levels_map(struct stack_levels *levels, struct run *run, uint64_t length, uint64_t budget_ns,
                struct error *error);

#endif
