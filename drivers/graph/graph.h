/*
 * The block graph: what a target rests on, from its filesystem down to its disks' controllers
 * (docs/reference.md). Building it opens no disk and needs no privilege, though only root learns a
 * device-mapper volume's type and how its members are faring. It is constant once built; a later
 * state is a second build.
 */
#ifndef STRATA_DRIVERS_GRAPH_GRAPH_H
#define STRATA_DRIVERS_GRAPH_GRAPH_H

#include "core/engine/target.h"
#include "drivers/os/block_stat.h"

#define SERIAL_BYTES 64
#define NODE_NAME_BYTES 64
#define LABEL_BYTES 256

/* In all of these types, what is unknown is 0 or "". No string is NULL. */

enum node_kind {
    NODE_FILESYSTEM,
    NODE_FILE, /* behind a loop device */
    NODE_PARTITION,
    NODE_DM,
    NODE_MD,
    NODE_LOOP,
    NODE_DISK, /* or a volume of another kind, such as bcache */
};

enum edge_role { ROLE_DATA, ROLE_METADATA, ROLE_JOURNAL, ROLE_PATH, ROLE_BACKING };
enum member_state { MEMBER_ACTIVE, MEMBER_REBUILDING, MEMBER_FAILED, MEMBER_SPARE, MEMBER_JOURNAL };

struct edge {
    struct node *upper, *lower;
    enum edge_role role;
    int slot;    /* in an array; -1 if it has none */
    bool stated; /* an array or a multipath volume gave the state */
    enum member_state state;
    uint64_t errors;    /* reads that the array made up for, or failures of the path */
    uint64_t bad_bytes; /* in md's list of the member's bad blocks, which it no longer uses */
};

struct edges {
    size_t count;
    struct edge **at;
};

struct queue_limits {
    uint64_t logical_block_bytes, physical_block_bytes, minimum_io_bytes, optimal_io_bytes;
    uint64_t max_request_bytes;      /* max_sectors_kb */
    uint64_t hardware_request_bytes; /* max_hw_sectors_kb */
    uint64_t driver_tags;            /* the requests that its driver takes at once */
    uint64_t requests;               /* nr_requests */
    uint64_t device_depth;           /* the commands that the disk is given at once */
    uint64_t timeout_ns;             /* after which the kernel gives up on a request */
    bool queued;                     /* it makes requests of bios, and has a queue for them */
    bool write_back;
};

/* md, or device-mapper's raid and mirror, which LVM uses. */
struct array_condition {
    char level[32];
    uint32_t slots;
    uint32_t degraded; /* slots that are empty, have failed or are still being filled */
    bool failed;       /* it has lost more than it can spare */
    char sync_action[16];
    const char *activity; /* that action in words, as in "rebuilding"; NULL if it is idle */
    double progress;      /* of the activity; NAN if unknown */
    bool checked;         /* its last or present activity is a check, which found so many: */
    uint64_t mismatched_sectors;
    uint64_t chunk_bytes, layout, stripe_cache_entries; /* md's alone */
};

/* What a disk hangs on, by the names that the kernel's log uses. */
struct disk_controller {
    char driver[NODE_NAME_BYTES];  /* "ahci" */
    char pci[NODE_NAME_BYTES];     /* "0000:00:1f.2" */
    char host[NODE_NAME_BYTES];    /* "host2", "nvme0" */
    char port[NODE_NAME_BYTES];    /* "ata3" */
    char address[NODE_NAME_BYTES]; /* the disk's own: "2:0:0:0", "virtio1" */
    char model[128];               /* the card's own name, if its driver tells it */
    char firmware[NODE_NAME_BYTES], driver_version[NODE_NAME_BYTES];
    bool is_raid;                     /* by its PCI class */
    json_t *driver_facts, *pci_facts; /* the first has "parameters", by "module.name" */
};

/* The way from the controller to a disk. */
struct disk_link {
    char type[8];       /* "SATA", "ATA" (parallel), "SAS", "SPI" (parallel SCSI), "USB" */
    char mode[48];      /* "PIO4", "UDMA/133", "16 bits, 12.5 ns" */
    double bytes_per_s; /* the most that it can carry */
    bool counts_errors;
    uint64_t errors; /* SAS: since the controller started. ATA: among the drive's last 32 errors */
};

/* Something of a queue, a disk or an array that root can write. */
struct node_setting {
    char *name;  /* "nr_requests", "iosched/read_expire", "stripe_cache_size" */
    char *path;  /* in sysfs */
    char *value; /* of a choice such as the scheduler, the one in force */
    char *offer; /* the whole line: "none [mq-deadline] kyber" */
};

struct node {
    enum node_kind kind;
    char name[NODE_NAME_BYTES]; /* the kernel's: "dm-1", "sda2", "ext4" */
    char label[LABEL_BYTES];    /* the user's: "vg/home", a LUKS name; else the kernel's */
    char by_id[272];            /* its first link in /dev/disk/by-id */
    char type[32];              /* "raid5", "crypt", "loop", "file"; "" for a disk or partition */
    char *sysfs;                /* "" if it is no block device, or the system has no sysfs */
    char *path;                 /* its node under /dev, the file, or the mount point */
    uint32_t major, minor;
    uint64_t size_bytes;
    uint64_t start_bytes; /* of a partition on its disk, or of a loop device in its file */

    /* Itself, unless it is a partition. A partition has no edges below, and none of what follows.
     */
    struct node *whole;
    struct edges below, above;

    char model[128], serial[SERIAL_BYTES];
    char bay[64]; /* the enclosure's name for the place that it is in */
    uint32_t rpm;
    bool may_spin; /* also where the kernel is too old to tell its speed */
    bool hidden;   /* a path of a multipath NVMe namespace, which has no node under /dev */
    bool internal; /* a volume that LVM keeps for its own use */
    bool offline;
    bool buffered;  /* a loop device that reads through the page cache */
    bool in_memory; /* a file on tmpfs */
    struct queue_limits queue;
    struct array_condition array; /* no slots if it is none */
    struct disk_controller controller;
    struct disk_link link;
    size_t setting_count;
    struct node_setting *settings;
    size_t other_path_count;
    char **other_paths; /* to the same medium, in sysfs */

    /* Its place among the graph's `devices`, if it is one of them. */
    size_t holder_count; /* volumes on it, in this graph or not */
    uint32_t depth;      /* 0: the target itself, or one of the devices of its filesystem */
    bool bottom;         /* none of the devices is under it */
    bool metadata;       /* it holds only bookkeeping, as of a thin pool or a cache */

    json_t *facts; /* its entry in the result's "stack"; for drivers/graph alone */
    bool building;
};

struct node_list {
    size_t count;
    struct node **at;
};

enum graph_detail {
    GRAPH_FULL,
    GRAPH_BRIEF,    /* no links, settings, or what is under a loop device: those may be asleep */
    GRAPH_SNAPSHOT, /* with the kernel's counts of errors; asks no disk, which may have hung */
};

/* The known ways in which a stack loses speed. */
enum cost {
    COST_MOUNT,
    COST_SUSPENDED,
    COST_ARRAY,
    COST_ALIGNMENT,
    COST_STRIPE,
    COST_STRIPE_CACHE,
    COST_READ_AHEAD,
    COST_REQUEST_SIZE,
    COST_QUEUEING,
    COST_WRITE_CACHE,
    COST_LINK,
    COST_PATHS,
    COST_SPACE,
    COST_OFFLINE,
    COST_COUNT,
};
enum cost_state {
    COST_ABSENT,
    COST_CLEAR,
    COST_UNKNOWN,
    COST_FOUND
}; /* absent: nothing to check */

struct graph {
    enum graph_detail detail;
    struct node_list nodes;   /* all of them */
    const struct node *root;  /* the topmost filesystem, or the target's device; may be NULL */
    const struct node *block; /* the device that the target is, or its filesystem is on; likewise */

    /*
     * The block devices that carry the target's requests, each once and before those under it.
     * A partition stands for its disk, and a loop device ends its branch. Empty without sysfs.
     */
    struct node_list devices;

    size_t neighbour_count;
    char **neighbours; /* in sysfs: other volumes that compete for these devices */

    enum cost_state costs[COST_COUNT];
    json_t *slowdowns; /* a sentence for each that was found */
    size_t found_count;
    struct slowdown *found; /* the same, to be asked through drivers/graph/slowdowns.h */
};

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is being declared
#define EACH_IN(type, item, list)                                                                  \
    for (size_t item##_index = 0, item##_on = 1; item##_on && item##_index < (list).count;         \
         item##_index++)                                                                           \
        for (const struct type *item = (item##_on = 0, (list).at[item##_index]); !item##_on;       \
             item##_on = 1)
// NOLINTEND(bugprone-macro-parentheses)
#define EACH_NODE(item, list) EACH_IN(node, item, list)
#define EACH_EDGE(item, list) EACH_IN(edge, item, list)

/* build.c. Any thread may build. */

struct graph *graph_build(const struct target *located, enum graph_detail detail);
struct graph *graph_of_machine(enum graph_detail detail); /* `devices` has every disk and volume */
void graph_free(struct graph *graph);                     /* takes NULL */

/* query.c */

/* The one that was built when the target was described; an empty one for a simulated target. */
const struct graph *target_graph(const struct target *target);

const struct node *graph_find(const struct graph *graph, const char *name); /* a block device */
const struct node *graph_failed_array(const struct graph *graph);           /* or NULL */

/* Whether `lower` is `upper`, its whole disk, or anywhere under it, also behind a loop device. */
bool node_rests_on(const struct node *upper, const struct node *lower);

/* The one disk that a device is, is a part of, or is a volume on, by any path; or NULL. */
const struct node *node_sole_disk(const struct node *node);

struct edge *edge_numbered(const struct node *volume, const char *number); /* "8:16"; or NULL */
const struct node_setting *node_setting(const struct node *node, const char *name); /* or NULL */
bool array_has_parity(const struct array_condition *array);
const char *member_state_name(enum member_state state);

/*
 * How a sentence names a device, so that the user can find it: "vg/home (dm-1, linear)",
 * "md0 (raid5)", "sdb (serial Z1X2, bay 7)". Every accusation goes through this.
 */
struct node_title {
    char text[512];
};
struct node_title node_title(const struct node *node);
struct node_title member_title(const struct edge *edge); /* by the disk that it is on, if one */

/* counters.c: read afresh at each call. */

/*
 * One device's totals; not known if it keeps none. md and most dm volumes count no flushes, and
 * count a request again when io_uring sends it again.
 */
void node_read_counters(const struct node *node, struct device_counters *counters);

bool node_read_stat(const struct node *node, uint64_t fields[STAT_FIELDS]); /* as they stand */

/* The top devices together, and in counters->bottom those at the bottom that hold data. */
void graph_read_counters(const struct graph *graph, struct device_counters *counters);

/* The processor time of md's thread for this array; NAN if its level has none. */
double md_read_thread_ns(const struct node *array);

struct node_activity {
    uint64_t in_flight, errors, timeouts; /* the last two are totals, of a SCSI disk */
    bool suspended;
};
struct node_activity node_read_activity(const struct node *node);

/* saved.c */

/*
 * The result's "stack": a flat array in tree order, in which a device stands once for each way to
 * it. An entry has "depth", "kind", "name", "summary" and the facts that are known.
 */
json_t *graph_to_json(const struct graph *graph);

/* Of a saved "stack", whatever it holds. It serves to be compared: see drivers/graph/changes.h. */
struct graph *graph_load(const json_t *stack);

#endif
