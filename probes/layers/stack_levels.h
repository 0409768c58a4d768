/* The levels at which a target's sectors can be read, and the way to each. All are read-only. */
#ifndef STRATA_PROBES_LAYERS_STACK_LEVELS_H
#define STRATA_PROBES_LAYERS_STACK_LEVELS_H

#include "core/base/random.h"
#include "core/engine/channel.h"
#include "drivers/map/address_map.h"
#include "drivers/map/extents.h"
#include "drivers/map/throttle.h"
#include "drivers/target/device.h"
#include "probes/layers/infer.h"
#include "probes/run/run.h"

#define LEVEL_DEVICES_LIMIT 128
#define COPIES_LIMIT 16 /* mirrors or paths that are followed */
#define RECENT_COPIES 8
#define SMALL_RECORD_BYTES (4 * KIB)

struct level_route {
    struct route route;
    struct channel *channel; /* opened at first use */
};

/* A volume or a disk of the stack, or the file behind a loop device. */
struct level_device {
    const struct node *node;
    struct address_map map;
    struct target *target; /* described; NULL if the node under /dev is missing or another's */
    bool buffered;         /* a file that its loop device reads through the page cache */
    enum level level;
    uint32_t depth; /* the most volumes above it */
    bool lowest;    /* of the block devices on its branch */
    struct level_route block, raw;
    struct device_counters before; /* as the round began */
    struct device_counters seen;   /* while this workload ran at the top level */
};

struct stack_levels {
    const struct subject *subject;
    const struct backend *backend;
    bool readable[LEVEL_COUNT];
    bool has[LEVEL_COUNT]; /* readable, and the map leads there */
    struct level_route file;
    const struct node *stack; /* NULL if no block device is under the target */
    uint32_t volume_levels;
    enum level syncing;          /* of the highest array that is rebuilding; else LEVEL_FILE */
    double background_ios_per_s; /* of other programs, before the run */
    size_t device_count;
    struct level_device *devices; /* the top one first */

    /* What is read. For a device, one extent that maps to itself. */
    struct extents extents;
    uint64_t *bytes_before; /* each extent, and the end; set by levels_index */
    uint32_t alignment_bytes;

    json_t *untested; /* why, by what */

    /* While a thread group runs. */
    struct io_thread *thread;
    uint32_t buffer_bytes;
    struct measurement *round; /* too large for its stack */
};

/* One request, as each level sees it. */
struct io_address {
    uint64_t file_offset, device_offset;
    uint32_t length;
    uint32_t shared_bytes; /* so many are the same sectors; then the file goes on elsewhere */
    uint32_t copies, copy; /* of mirrors or paths */
};

/* On a short branch, the disk itself stands for the levels of volumes that others have. */
static inline bool device_serves(const struct level_device *device, enum level level)
{
    return device->level == level || (device->level == LEVEL_DISK && level > device->depth);
}

static inline const struct graph *levels_graph(const struct stack_levels *levels)
{
    return target_graph(levels->subject->target);
}

// NOLINTBEGIN(bugprone-macro-parentheses): `device` is being declared
#define EACH_DEVICE(device, levels)                                                                \
    for (struct level_device *device = (levels)->devices;                                          \
         (device) < (levels)->devices + (levels)->device_count; (device)++)
// NOLINTEND(bugprone-macro-parentheses)

/* stack_levels.c */

/* Opens what it can, and notes why not the rest. It fails only if the target cannot be read. */
bool levels_open(struct stack_levels *levels, struct arena *owner, const struct subject *subject,
                 const struct backend *backend, struct error *error);

/* The entry of a device of the stack that lies `depth` volumes down. */
struct level_device *levels_device(const struct stack_levels *levels, const struct node *node,
                                   uint32_t depth);

/* Gives up this level and those under it. `why` is a clause. */
void levels_cut(struct stack_levels *levels, enum level level, const char *why);

/* What goes untested, and a clause that says why. */
void levels_note(struct stack_levels *levels, const char *what, const char *why_format, ...)
    PRINTF_LIKE(3, 4);

uint32_t levels_count(const struct stack_levels *levels, enum level level); /* of its devices */
enum level levels_top(const struct stack_levels *levels);
enum level levels_bottom(const struct stack_levels *levels);
enum level levels_first_device(const struct stack_levels *levels); /* read or not */
bool levels_file_is_buffered(const struct stack_levels *levels);   /* by the filesystem itself */

/* The longest request that every level takes in one piece, as far as the stack allows. */
uint64_t levels_whole_bytes(const struct stack_levels *levels);

/* level_counters.c */

struct device_counters counters_of(const struct node *node); /* not known for NULL */

/* What all devices count between these two calls. With `at_top`, it adds to their `seen`. */
void levels_start_count(struct stack_levels *levels);
void levels_end_count(struct stack_levels *levels, bool at_top, struct round_counts *counts);
void levels_forget_seen(struct stack_levels *levels);

/* The level's own device that has `seen` the most time; NULL if it has none. */
const struct level_device *levels_busiest(const struct stack_levels *levels, enum level level);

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

/* Where a request is at one level under the filesystem. */
struct level_address {
    struct level_device *device; /* NULL if the map has no place for it */
    uint64_t offset, run_bytes;
    uint32_t copies;
    uint32_t stand_ins;        /* on the way: with as many, two levels hold the same bytes */
    const struct node *choice; /* the last mirror or path chosen; NULL if there was none */
};
struct level_address levels_locate(const struct stack_levels *levels, enum level level,
                                   const struct io_address *address);

struct timed_read {
    uint64_t latency_ns;
    const uint8_t *bytes; /* until the next read of that device */
    uint32_t stand_ins;
};
bool levels_read(struct stack_levels *levels, enum level level, const struct io_address *address,
                 struct timed_read *reading, struct error *error);

/* Times a command that moves no data, at the busiest disk. Adds nothing if it takes none. */
void levels_ping(struct stack_levels *levels, struct samples *pings);

/* A stream of requests over the extents. */
struct address_cursor {
    uint32_t record_bytes;
    bool random;
    bool on_one_disk;                     /* cut requests where a volume would */
    uint32_t copies[RECENT_COPIES], turn; /* the mirrors that the volume chose lately */
    struct permutation order;
    uint64_t next; /* an index if random, else a position */
};
struct address_cursor cursor_start(const struct stack_levels *levels, uint32_t record_bytes,
                                   bool random, uint64_t key);
struct io_address cursor_next(struct address_cursor *cursor, const struct stack_levels *levels);

/* map_check.c */

/*
 * Finds the extents of the first `length` bytes of the range, and compares both ends of each at
 * every level. A level that differs is cut. Extents not reached in `budget_ns` are not used.
 */
bool levels_map(struct stack_levels *levels, struct run *run, uint64_t length, uint64_t budget_ns,
                struct error *error);

#endif
