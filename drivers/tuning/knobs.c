/* The table of the settings that may be tried, and the knobs that it makes of a stack. */
#include "drivers/tuning/knobs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "drivers/os/os.h"
#include "drivers/os/sysfs.h"

#define CACHE_SHARE 8 /* of the free memory, the stripe cache may take one part in so many */

static bool has_queue(const struct node *node)
{
    return node->whole->queue.queued;
}

/* Before Linux 6.10 it is the scheduler that keeps a zone's writes in order. */
static bool may_reorder(const struct node *node)
{
    return has_queue(node) && !json_object_get(node->whole->facts, "zoned");
}

/* The page cache asks only the device that it sits on. */
static bool is_on_top(const struct node *node)
{
    return node->depth == 0;
}

/* A multipath volume fails each request that is larger than a path takes. */
static bool is_no_path(const struct node *node)
{
    EACH_EDGE (edge, node->whole->above)
        if (edge->role == ROLE_PATH && edge->upper->kind == NODE_DM)
            return false;
    return !(node->kind == NODE_DM && has_queue(node));
}

static uint64_t most_tags(const struct node *node)
{
    return node->queue.driver_tags;
}

static uint64_t most_requests(const struct node *node)
{
    const struct node_setting *scheduler = node_setting(node, "scheduler");
    return scheduler && strcmp(scheduler->value, "none") != 0 ? 0 : most_tags(node);
}

static uint64_t most_request_kib(const struct node *node)
{
    return node->queue.hardware_request_bytes / KIB;
}

static uint64_t most_stripes(const struct node *node)
{
    const uint64_t stripe_bytes = (uint64_t)sysconf(_SC_PAGESIZE) * max_u64(1, node->array.slots);
    uint64_t stripes = 256;
    while (2 * stripes <= os_memory_room().bytes / CACHE_SHARE / stripe_bytes && stripes < MIB)
        stripes *= 2;
    return stripes;
}

/* In the order in which to write them: each may reset those after it. "x/" is a directory. */
static const char *const scheduling[] = {"scheduler", "nr_requests",  "async_depth",
                                         "iosched/",  "wbt_lat_usec", NULL};
static const char *const sizing[] = {"max_sectors_kb", "read_ahead_kb", NULL};

static const struct tunable {
    const char *name;
    const char *values; /* NULL: those that the kernel offers */
    uint64_t roomy;     /* 0: more is not better */
    const char *partner;
    const char *const *family;
    bool (*applies)(const struct node *node);
    uint64_t (*most)(const struct node *node); /* 0: unknown */
    uint32_t needs;                            /* enum load_trait */
    enum entry_habit habit;                    /* of its whole family */
    bool only_up;
} tunables[] = {
    {"queue_depth", "8 32 128", 32, .most = most_tags},
    {"nr_requests", "256 1024", 256, "queue_depth", scheduling, has_queue, most_requests},
    {"read_ahead_kb", "128 1024 4096", 1024, NULL, sizing, is_on_top, .needs = READS_BUFFERED,
     .habit = HABIT_HELD},
    /* A volume above has taken this limit for its own, and may rely on it. */
    {"max_sectors_kb", "1280 4096", 1280, "read_ahead_kb", sizing, is_no_path, most_request_kib,
     .habit = HABIT_HELD, .only_up = true},
    {"stripe_cache_size", "256 2048 8192", 2048, .most = most_stripes, .habit = HABIT_FADES},
    {"group_thread_cnt", "0 2 4", .partner = "stripe_cache_size"},
    {"nomerges", "0 2", .applies = has_queue},
    {"rq_affinity", "1 2", .applies = has_queue},
    {"wbt_lat_usec", "0 2000 75000", 0, NULL, scheduling, has_queue, .needs = WRITES_BACK},
    {"scheduler", NULL, 0, "nr_requests", scheduling, may_reorder},
};

const char *tunable_name(size_t index)
{
    return index < COUNT_OF(tunables) ? tunables[index].name : NULL;
}

static size_t add_value(struct knob *knob, const char *value)
{
    size_t index = 0;
    while (index < knob->value_count && strcmp(knob->values[index], value) != 0)
        index++;
    if (index == knob->value_count && index < KNOB_VALUES_LIMIT)
        knob->values[knob->value_count++] = value;
    return index;
}

static void add_number(struct knob *knob, const struct tunable *tunable, const struct node *node,
                       uint64_t listed, struct arena *arena)
{
    const uint64_t present = strtoull(knob->values[0], NULL, 10);
    const uint64_t most = tunable->most ? tunable->most(node) : 0;
    const uint64_t number = most ? min_u64(listed, most) : listed;
    if (tunable->only_up && number < present)
        return;
    const size_t index = add_value(knob, arena_format(arena, "%" PRIu64, number));
    if (tunable->roomy && listed == tunable->roomy && number > present)
        knob->roomy = index;
}

/* A scheduler whose module is not loaded is not on offer: to name it would load that for good. */
static struct knob make_knob(const struct tunable *tunable, const struct node *node,
                             const struct node_setting *setting, struct arena *arena)
{
    struct knob knob = {tunable->name, 1, {setting->value}, .graded = tunable->values != NULL};
    char *rest = arena_copy(arena, tunable->values ? tunable->values : setting->offer);
    while (rest) {
        const char *word = strsep(&rest, " []");
        if (*word && tunable->values)
            add_number(&knob, tunable, node, strtoull(word, NULL, 10), arena);
        else if (*word)
            add_value(&knob, word);
    }
    return knob;
}

static bool are_alike(const struct knob *a, const struct node *one, const struct knob *b,
                      const struct node *other)
{
    bool alike = a->name == b->name && a->value_count == b->value_count &&
                 one->kind == other->kind && strcmp(one->type, other->type) == 0 &&
                 strcmp(one->model, other->model) == 0 &&
                 strcmp(one->controller.driver, other->controller.driver) == 0 &&
                 (one->kind == NODE_DISK || one->depth == other->depth);
    for (size_t i = 0; alike && i < a->value_count; i++)
        alike = strcmp(a->values[i], b->values[i]) == 0;
    return alike;
}

static size_t find_entry(const struct logbook *logbook, const struct node *node,
                         const struct node_setting *setting)
{
    size_t index = 0;
    while (index < logbook->count &&
           (strcmp(logbook->entries[index].device, node->name) != 0 ||
            strcmp(logbook->entries[index].place, setting->path + strlen(node->sysfs) + 1) != 0))
        index++;
    return index;
}

static bool enter_family(struct logbook *logbook, const struct node *node,
                         const struct tunable *tunable)
{
    const char *const alone[] = {tunable->name, NULL};
    const size_t family = logbook->count;
    for (const char *const *name = tunable->family ? tunable->family : alone; *name; name++)
        for (size_t i = 0; i < node->setting_count; i++) {
            const struct node_setting *setting = &node->settings[i];
            const bool named = text_ends_with(*name, "/") ? text_starts_with(setting->name, *name)
                                                          : strcmp(setting->name, *name) == 0;
            if (named && !logbook_add(logbook, node, setting, family, tunable->habit))
                return false;
        }
    return true;
}

static bool has_device(const struct knob *knob, const struct node *node)
{
    for (size_t i = 0; i < knob->device_count; i++)
        if (knob->devices[i] == node)
            return true;
    return false;
}

struct finder {
    const struct graph *graph;
    struct logbook *logbook;
    struct arena *arena;
    struct knobs *knobs;
};

/* NULL if there is no room for another. */
static struct knob *knob_like(const struct finder *finder, struct knob like,
                              const struct node *node)
{
    struct knobs *knobs = finder->knobs;
    for (struct knob *knob = knobs->at; knob < knobs->at + knobs->count; knob++)
        if (are_alike(knob, knob->devices[0], &like, node))
            return knob;
    if (knobs->count == KNOBS_LIMIT)
        return NULL;
    const size_t room = finder->graph->devices.count;
    like.devices = arena_allocate(finder->arena, room, sizeof(struct node *));
    like.entries = arena_allocate(finder->arena, room, sizeof *like.entries);
    knobs->at[knobs->count] = like;
    return &knobs->at[knobs->count++];
}

static bool add_device(const struct finder *finder, const struct tunable *tunable,
                       const struct node *device)
{
    const struct node *node = device->whole;
    const struct node_setting *setting = node_setting(node, tunable->name);
    if (!setting || (tunable->applies && !tunable->applies(device)))
        return true;
    const struct knob own = make_knob(tunable, node, setting, finder->arena);
    if (own.value_count < 2)
        return true;
    struct knob *knob = knob_like(finder, own, node);
    if (!knob || has_device(knob, node))
        return knob != NULL;
    struct logbook *logbook = finder->logbook;
    if (find_entry(logbook, node, setting) == logbook->count &&
        !enter_family(logbook, node, tunable))
        return false;
    knob->entries[knob->device_count] = find_entry(logbook, node, setting);
    knob->devices[knob->device_count++] = node;
    return true;
}

static void find_partners(struct knobs *knobs, const struct tunable *tunable)
{
    struct knob *const end = knobs->at + knobs->count;
    for (struct knob *knob = knobs->at; knob < end && tunable->partner; knob++)
        for (const struct knob *other = knobs->at; other < end; other++)
            if (knob->name == tunable->name && strcmp(other->name, tunable->partner) == 0 &&
                has_device(other, knob->devices[0]))
                knob->partner = other;
}

bool knobs_find(const struct graph *graph, struct knob_filter filter, struct logbook *logbook,
                struct arena *arena, struct knobs *knobs, struct error *error)
{
    const struct finder finder = {graph, logbook, arena, knobs};
    for (size_t i = 0; i < COUNT_OF(tunables); i++) {
        if (!(filter.names & 1U << i) || tunables[i].needs & ~filter.traits)
            continue;
        EACH_NODE (device, graph->devices)
            if (!add_device(&finder, &tunables[i], device))
                return fail_advising(error, ": name fewer with {only}", STATUS_INVALID, "limit",
                                     "there are more settings than the limit of %d that differ, "
                                     "or %d in all",
                                     KNOBS_LIMIT, LOGBOOK_LIMIT);
        find_partners(knobs, &tunables[i]);
    }
    return true;
}

static void close_descriptor(void *descriptor)
{
    close(*(int *)descriptor);
}

static bool reserve(const struct node *node, struct arena *arena, struct error *error)
{
    if (node->setting_count > 0 && access(node->settings[0].path, W_OK) != 0)
        return fail(error, STATUS_UNAVAILABLE, "permission",
                    "the settings of %s cannot be written: %s", node_title(node).text,
                    errno == EROFS ? "/sys is read-only, as in a container. Run it on the host"
                                   : "that takes root. --dry-run lists what would be tried");
    int *lock = arena_allocate(arena, 1, sizeof *lock);
    *lock = open(node->sysfs, O_RDONLY | O_CLOEXEC);
    if (*lock < 0)
        return fail_errno(error, errno, "cannot open %s", node->sysfs);
    arena_defer(arena, close_descriptor, lock);
    return flock(*lock, LOCK_EX | LOCK_NB) == 0 ||
           fail(error, STATUS_REFUSED, "in-use",
                "another strata tune is at work on %s: wait until it has put the settings back",
                node_title(node).text);
}

bool knobs_reserve(const struct graph *graph, struct arena *arena, struct error *error)
{
    EACH_NODE (node, graph->nodes) {
        bool carries = false;
        EACH_NODE (device, graph->devices)
            carries = carries || device->whole == node;
        if (carries && !reserve(node, arena, error))
            return false;
    }
    return true;
}
