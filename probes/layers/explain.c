/* The verdict in words, and the clue behind it. */
#include <math.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/stats/rules.h"
#include "probes/layers/layers.h"

#define NOTABLE_SHARE 0.2
#define LEAST_COUNTED_NS (40 * NS_PER_MS) /* volumes count in ticks of up to 10 ms */

const char *workload_name(size_t kind)
{
    static const char *const names[] = {"random-read",      "sequential-read", "write",
                                        "create",           "queued-read",     "buffered-read",
                                        "sequential-write", "queued-write"};
    return kind < COUNT_OF(names) ? names[kind] : NULL;
}

const char *profile_title(const struct profile *profile)
{
    static const char *const titles[] = {
        "Random reads", "Sequential reads", "Overwrites",        "Small flushed files",
        "Queued reads", "Buffered reads",   "Sequential writes", "Queued writes"};
    return profile->appending ? "Appending writes" : titles[profile->kind];
}

const char *layer_name(const struct breakdown *breakdown, enum layer layer)
{
    static const char *const names[] = {
        [LAYER_FILESYSTEM] = "filesystem", [LAYER_BLOCK] = "block", [LAYER_DEVICE] = "device",
        [LAYER_CONTROLLER] = "controller", [LAYER_MEDIA] = "media", [LAYER_NONE] = "inconclusive"};
    if (layer == LAYER_MEDIA && breakdown->with_link)
        return names[LAYER_DEVICE];
    return layer_is_volume(layer) ? "volume" : names[layer];
}

/* What follows "the". */
static void say_layer(const struct profile *profile, enum layer layer, struct text *text)
{
    const struct breakdown *breakdown = &profile->breakdown;
    if (layer == LAYER_MEDIA && breakdown->with_link && profile->paired)
        text_add(text, "link or the media");
    else if (!layer_is_volume(layer))
        text_add(text, "%s%s", layer_name(breakdown, layer), layer == LAYER_BLOCK ? " layer" : "");
    else if (profile->volumes[layer]->kind == NODE_FILE)
        text_add(text, "file behind the loop device, %s", profile->volumes[layer]->path);
    else
        text_add(text, "volume %s%s", node_title(profile->volumes[layer]).text,
                 breakdown_holds_rest(breakdown, layer)
                     ? " or in what lies under it, which was not split"
                     : "");
}

void explain_verdict(const struct profile *profile, struct text *sentence)
{
    static const char *const obstacles[] = {
        [OBSTACLE_TOO_FEW] = "the run ended too soon",
        [OBSTACLE_NO_DEVICE] = "the device keeps no counters",
        [OBSTACLE_CACHED] = "the page cache stands between the file and the device",
        [OBSTACLE_ABSORBED] = "a volume answers them without its disks, as it does for blocks "
                              "that were never written",
        [OBSTACLE_ONE_LEVEL] = "no level under the file can be read",
        [OBSTACLE_PROCESSOR] = "the processor sets the pace, not the storage",
        [OBSTACLE_CHANGING] = "the levels often returned different bytes, so the data is being "
                              "changed or moved",
        [OBSTACLE_BUSY] = "other I/O on the devices spoils the figures",
        [OBSTACLE_THROTTLED] = "they run at about the rate that a throttle allows",
        [OBSTACLE_ELASTIC] = "they wait above the disks, where a throttle may be holding them",
        [OBSTACLE_EVENTS] = "the storage did not keep answering",
        [OBSTACLE_PIECES] = "they reach the device in pieces, whose cost counters cannot tell",
        [OBSTACLE_UNEXPLAINED] = "the layers do not add up to the time of a plain read; a longer "
                                 "--time may place the rest",
        [OBSTACLE_CLOSE] = "no layer leads the others by more than the noise",
    };
    const struct breakdown *breakdown = &profile->breakdown;
    text_add(sentence, "%s: ", profile_title(profile));
    if (breakdown->verdict == LAYER_NONE) {
        text_add(sentence, "inconclusive, as %s.", obstacles[breakdown->obstacle]);
        return;
    }
    text_add(sentence, "%.0f%% of the time is in the ",
             100 * breakdown_share(breakdown, breakdown->verdict));
    say_layer(profile, breakdown->verdict, sentence);
    text_add(sentence, ".");
}

static struct shown show_time(double ns)
{
    return show(UNIT_NS, ns);
}

/* The smallest max_sectors_kb under the record that the hardware does not call for; 0 if none. */
static uint64_t lowered_limit_kib(const struct stack_levels *levels, uint32_t record_bytes)
{
    uint64_t lowest = record_bytes / KIB;
    EACH_DEVICE (device, levels) {
        const struct queue_limits *queue = &device->node->whole->queue;
        if (device->lowest && queue->max_request_bytes < queue->hardware_request_bytes)
            lowest = min_u64(lowest, queue->max_request_bytes / KIB);
    }
    return lowest < record_bytes / KIB ? lowest : 0;
}

static bool is_fragmented(const struct stack_levels *levels, const struct profile *profile)
{
    return levels->extents.count > 1 &&
           levels_bytes(levels) / levels->extents.count <= profile->record_bytes / 2;
}

bool known_to_split(const struct stack_levels *levels, const struct profile *profile)
{
    return sampled_request_bytes(&profile->by_level[LEVEL_FILE]) < profile->record_bytes / 1.5 &&
           (is_fragmented(levels, profile) || lowered_limit_kib(levels, profile->record_bytes));
}

double raw_request_bytes(const struct profile *profile)
{
    enum level level = LEVEL_DISK;
    while (level > LEVEL_VOLUME && profile->by_level[level].sum.ios == 0)
        level--;
    return sampled_request_bytes(&profile->by_level[level]);
}

static bool say_fragments(const struct stack_levels *levels, const struct profile *profile,
                          struct text *clue)
{
    const double file_bytes = sampled_request_bytes(&profile->by_level[LEVEL_FILE]);
    const double raw_bytes = raw_request_bytes(profile);
    if (!is_fragmented(levels, profile) || file_bytes > raw_bytes / 1.5)
        return false;
    text_add(clue, " The file is fragmented: %s in %s extents.",
             show_bytes(levels_bytes(levels)).text, show_count(levels->extents.count).text);
    if (isfinite(file_bytes) && isfinite(raw_bytes))
        text_add(clue, " Its reads reach the device in pieces of %s, against %s for raw reads.",
                 show(UNIT_BYTES, file_bytes).text, show(UNIT_BYTES, raw_bytes).text);
    return true;
}

static bool say_split(const struct stack_levels *levels, const struct profile *profile,
                      struct text *clue)
{
    const uint64_t limit_kib = lowered_limit_kib(levels, profile->record_bytes);
    const double ways = profile->record_bytes /
                        (profile->paired ? raw_request_bytes(profile)
                                         : sampled_request_bytes(&profile->by_level[LEVEL_FILE]));
    if (limit_kib == 0 || !(ways > 1.5))
        return false;
    text_add(clue, " %s requests are split %.0f ways (max_sectors_kb=%llu); " TUNE_HINT,
             show_bytes(profile->record_bytes).text, ways, (unsigned long long)limit_kib);
    return true;
}

static void say_slow_member(const struct stack_levels *levels, enum level level, struct text *clue)
{
    const struct level_device *slowest = NULL;
    double slowest_ns = 0, means_ns[LEVEL_DEVICES_LIMIT];
    size_t count = 0;
    EACH_DEVICE (device, levels) {
        const uint64_t ios = device->seen.read_ios + device->seen.write_ios;
        const uint64_t ns = device->seen.read_ns + device->seen.write_ns;
        if (!device_serves(device, level) || ios < ROUNDS / 2 || count == COUNT_OF(means_ns))
            continue;
        means_ns[count++] = ratio_or_zero(ns, ios);
        if (ns >= LEAST_COUNTED_NS && ratio_or_zero(ns, ios) > slowest_ns) {
            slowest = device;
            slowest_ns = ratio_or_zero(ns, ios);
        }
    }
    if (!slowest || count < 2)
        return;
    sample_sort(means_ns, count);
    const double typical_ns = means_ns[(count - 1) / 2];
    if (is_slow_member(slowest_ns, typical_ns, TIMED_IN_TRAFFIC))
        text_add(clue, " The member %s takes %s, and a typical one %s.",
                 node_title(slowest->node).text, show_time(slowest_ns).text,
                 show_time(typical_ns).text);
}

/* With the settings that pace an array's own work. Requests may also meet that work at the disks.
 */
static void say_own_work(const struct node *array, bool blamed, struct text *clue)
{
    text_add(clue, ", and %s (%s).",
             blamed ? "requests wait behind that work" : "that work shares the disks",
             array->whole->kind == NODE_MD ? "md/sync_speed_min and _max"
                                           : "lvchange --maxrecoveryrate");
}

void explain_volumes(const struct stack_levels *levels, const struct profile *profile,
                     struct text *clue)
{
    const enum layer verdict = profile->breakdown.verdict;
    const struct node *blamed = layer_is_volume(verdict) ? profile->volumes[verdict] : NULL;
    EACH_DEVICE (device, levels) {
        const struct array_condition *array = &device->node->whole->array;
        const bool lacking = array->degraded && strcmp(array->sync_action, "recover") != 0;
        if (array->activity) {
            text_add(clue, " %s is %s%s", device->node->whole->label,
                     lacking ? "degraded and " : "", array->activity);
            say_own_work(device->node, device->node == blamed, clue);
        } else if (array->degraded) {
            text_add(clue, " %s is degraded.", device->node->whole->label);
        }
    }
}

static void say_bottom(const struct stack_levels *levels, const struct profile *profile,
                       struct text *clue)
{
    const struct breakdown *breakdown = &profile->breakdown;
    const struct target *disk = levels_busiest(levels, LEVEL_DISK)->block.route.target;
    const struct disk_link *link = &levels_busiest(levels, LEVEL_DISK)->node->whole->link;
    const double read_ns = sampled_mean_ns(&profile->by_level[levels_bottom(levels)]);
    if (isfinite(breakdown->ping_ns))
        text_add(clue, " A passthrough read takes %s, and a command that moves no data %s.",
                 show_time(read_ns).text, show_time(breakdown->ping_ns).text);
    else
        text_add(clue, " A read of %s itself takes %s.",
                 levels->volume_levels > 0 ? "a disk" : disk->path, show_time(read_ns).text);
    if (breakdown->verdict == LAYER_CONTROLLER && breakdown->busy_driver)
        text_add(clue, " The processor works on each for %s.",
                 show_time(breakdown->cost_ns[LAYER_CONTROLLER].value).text);
    else if (breakdown->verdict == LAYER_CONTROLLER && breakdown->link_bound)
        text_add(clue, " The link (%s, %s) carries at most %s.", link->type, link->mode,
                 show(UNIT_BYTES_PER_S, link->bytes_per_s).text);
    else if (breakdown->verdict == LAYER_CONTROLLER && breakdown->drive_caches)
        text_add(clue, " Even from the drive's cache, a read takes %s.",
                 show_time(breakdown->cost_ns[LAYER_CONTROLLER].value).text);
    if (breakdown->verdict == LAYER_CONTROLLER && disk->device->controller_driver[0])
        text_add(clue, " The driver is %s.", disk->device->controller_driver);
    if (!levels->has[LEVEL_RAW] || breakdown_share(breakdown, LAYER_BLOCK) > NOTABLE_SHARE)
        say_split(levels, profile, clue);
}

static void say_two_levels(const struct profile *profile, enum level upper, enum level lower,
                           const char *upper_name, const char *lower_name, struct text *clue)
{
    text_add(clue, " A read takes %s through %s, and %s %s.",
             show_time(sampled_mean_ns(&profile->by_level[upper])).text, upper_name,
             show_time(sampled_mean_ns(&profile->by_level[lower])).text, lower_name);
}

static void say_paired(const struct stack_levels *levels, const struct profile *profile,
                       struct text *clue)
{
    const enum layer verdict = profile->breakdown.verdict;
    const enum level level = (enum level)verdict, below = level_below(level, levels->volume_levels);
    if (verdict == LAYER_NONE) {
        say_fragments(levels, profile, clue);
        say_split(levels, profile, clue);
    } else if (verdict == LAYER_FILESYSTEM) {
        if (!say_fragments(levels, profile, clue))
            say_two_levels(profile, level, below, "the file", "from its device", clue);
    } else if (layer_is_volume(verdict)) {
        if (levels->has[below])
            say_two_levels(profile, level, below, "it", "from under it", clue);
    } else if (verdict != LAYER_BLOCK) {
        if (levels->has[LEVEL_DISK])
            say_bottom(levels, profile, clue);
    } else if (!profile->breakdown.throttled && levels->has[LEVEL_RAW] &&
               !say_split(levels, profile, clue)) {
        say_two_levels(profile, LEVEL_DISK, LEVEL_RAW, "the block layer", "by passthrough", clue);
    }
}

static void say_buffered(const struct stack_levels *levels, const struct profile *profile,
                         struct text *clue)
{
    const struct level_samples *sampled = &profile->by_level[levels_top(levels)];
    const struct reference *direct = &profile->direct;
    if (!isfinite(profile->breakdown.device_share))
        return;
    text_add(clue, " The reads reach %s, and direct ones of %s reach %s.",
             show(UNIT_BYTES_PER_S, profile->record_bytes * 1e9 / sampled_mean_ns(sampled)).text,
             show_bytes(direct->bytes).text,
             show(UNIT_BYTES_PER_S, direct->bytes * 1e9 / direct->ns).text);
    if (profile->breakdown.verdict == LAYER_BLOCK && !profile->breakdown.throttled)
        text_add(clue, " Read-ahead sends the device %s at a time.",
                 show(UNIT_BYTES, sampled_request_bytes(sampled)).text);
}

static void say_counted(const struct stack_levels *levels, const struct profile *profile,
                        struct text *clue)
{
    const struct round_counts sum = rounds_sum(&profile->by_level[LEVEL_FILE].counts);
    const double operations = (double)sum.operations;
    if (!isfinite(profile->breakdown.device_share))
        return;
    if (!workload_writes(profile->kind)) {
        if (!say_fragments(levels, profile, clue) && !say_split(levels, profile, clue))
            text_add(clue, " By the counters, %.0f%% of the time passes under the filesystem.",
                     100 * profile->breakdown.device_share);
        return;
    }
    if (sum.bottom.known && levels->syncing == LEVEL_FILE) {
        text_add(clue, " Each %s causes %.1f device writes (%s)",
                 profile->kind == CREATE ? "file" : "write",
                 (double)sum.bottom.write_ios / operations,
                 show(UNIT_BYTES, (double)sum.bottom.write_bytes / operations).text);
        if (2 * sum.bottom.read_ios > sum.operations)
            text_add(clue, ", %.1f reads", (double)sum.bottom.read_ios / operations);
        text_add(clue, " and %.1f flushes.", (double)sum.bottom.flushes / operations);
    }
    if (profile->breakdown.verdict != LAYER_FILESYSTEM)
        return;
    if (mounted_with(levels->subject->target->device, "sync"))
        text_add(clue, " The filesystem is mounted with -o sync.");
    else if (profile->kind == CREATE)
        text_add(clue, " Some of that is the usual price of recording a new file.");
}

void explain_clue(const struct layers_state *state, const struct profile *profile,
                  struct text *clue)
{
    const struct stack_levels *levels = &state->levels;
    const struct breakdown *breakdown = &profile->breakdown;
    if (breakdown->obstacle == OBSTACLE_TOO_FEW)
        return;
    explain_settings(levels, profile, clue);
    if (breakdown->verdict != LAYER_NONE && breakdown->stalls[breakdown->verdict])
        text_add(clue, " Most requests are quick, but some stall.");
    if (breakdown->throttled || breakdown->obstacle == OBSTACLE_ELASTIC ||
        (profile->throttle.floor_ns > 0 && breakdown->verdict == LAYER_NONE))
        text_add(clue, " A cgroup sets %s.", profile->throttle.setting);
    if (profile->paired)
        say_paired(levels, profile, clue);
    else if (profile->kind == BUFFERED_READ)
        say_buffered(levels, profile, clue);
    else
        say_counted(levels, profile, clue);
    if (!profile->paired && breakdown->verdict == LAYER_CONTROLLER)
        text_add(clue, " A command that moves no data takes %s.",
                 show_time(breakdown->ping_ns).text);
    if (breakdown->verdict != LAYER_FILESYSTEM && breakdown->verdict != LAYER_NONE)
        say_slow_member(levels, (enum level)min_u64(breakdown->verdict, LEVEL_DISK), clue);
    explain_volumes(levels, profile, clue);
}
