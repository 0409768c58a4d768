/* The verdict in words, and the clue behind it. */
#include <math.h>
#include <string.h>

#include "core/base/memory.h"
#include "drivers/sysfs.h"
#include "probes/layers/layers.h"

#define SLOW_MEMBER_RATIO 2
#define LEAST_COUNTED_NS (40 * NS_PER_MS) /* volumes count in ticks of up to 10 ms */

const char *workload_name(size_t kind)
{
    static const char *const names[] = {"random-read", "sequential-read", "write", "create",
                                        "queued-read"};
    return kind < COUNT_OF(names) ? names[kind] : NULL;
}

const char *outcome_title(const struct outcome *outcome)
{
    static const char *const titles[] = {"Random reads", "Sequential reads", "Overwrites",
                                         "Small flushed files", "Queued reads"};
    return outcome->appending ? "Appending writes" : titles[outcome->kind];
}

const char *layer_name(enum layer layer)
{
    static const char *const names[] = {
        [LAYER_FILESYSTEM] = "filesystem", [LAYER_BLOCK] = "block", [LAYER_DEVICE] = "device",
        [LAYER_CONTROLLER] = "controller", [LAYER_MEDIA] = "media", [LAYER_NONE] = "inconclusive"};
    return layer_is_volume(layer) ? "volume" : names[layer];
}

struct label volume_label(const struct volume *volume)
{
    struct label label;
    text_format(label.text, sizeof label.text, "%s (%s)", volume->name, volume->kind);
    return label;
}

/* What follows "the". */
static void say_layer(const struct outcome *outcome, enum layer layer, struct text *text)
{
    const struct breakdown *breakdown = &outcome->breakdown;
    if (!layer_is_volume(layer))
        text_add(text, "%s%s", layer_name(layer), layer == LAYER_BLOCK ? " layer" : "");
    else if (!outcome->volumes[layer]->sysfs)
        text_add(text, "file behind the loop device, %s", outcome->volumes[layer]->path);
    else
        text_add(text, "volume %s%s", volume_label(outcome->volumes[layer]).text,
                 breakdown_holds_rest(breakdown, layer)
                     ? " or in what lies under it, which was not split"
                     : "");
}

void explain_verdict(const struct outcome *outcome, struct text *sentence)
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
        [OBSTACLE_PIECES] = "they reach the device in pieces, whose cost counters cannot tell",
        [OBSTACLE_UNEXPLAINED] = "the layers do not add up to the time of a plain read; a longer "
                                 "--time may place the rest",
        [OBSTACLE_CLOSE] = "no layer leads the others by more than the noise",
    };
    const struct breakdown *breakdown = &outcome->breakdown;
    text_add(sentence, "%s: ", outcome_title(outcome));
    if (breakdown->verdict == LAYER_NONE) {
        text_add(sentence, "inconclusive, as %s.", obstacles[breakdown->obstacle]);
        return;
    }
    text_add(sentence, "%.0f%% of the time is in the ",
             100 * breakdown_share(breakdown, breakdown->verdict));
    say_layer(outcome, breakdown->verdict, sentence);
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
        char disk[PATH_MAX];
        if (!device->lowest)
            continue;
        sysfs_whole_disk(device->volume->sysfs, disk);
        const uint64_t limit = sysfs_number(disk, "queue/max_sectors_kb", UINT64_MAX);
        if (limit < sysfs_number(disk, "queue/max_hw_sectors_kb", 0))
            lowest = min_u64(lowest, limit);
    }
    return lowest < record_bytes / KIB ? lowest : 0;
}

static bool is_fragmented(const struct stack_levels *levels, const struct outcome *outcome)
{
    return levels->extents.count > 1 &&
           levels_bytes(levels) / levels->extents.count <= outcome->record_bytes / 2;
}

bool known_to_split(const struct stack_levels *levels, const struct outcome *outcome)
{
    return sampled_request_bytes(&outcome->by_level[LEVEL_FILE]) < outcome->record_bytes / 1.5 &&
           (is_fragmented(levels, outcome) || lowered_limit_kib(levels, outcome->record_bytes));
}

double raw_request_bytes(const struct outcome *outcome)
{
    enum level level = LEVEL_DISK;
    while (level > LEVEL_VOLUME && outcome->by_level[level].sum.ios == 0)
        level--;
    return sampled_request_bytes(&outcome->by_level[level]);
}

static bool say_fragments(const struct stack_levels *levels, const struct outcome *outcome,
                          struct text *clue)
{
    const double file_bytes = sampled_request_bytes(&outcome->by_level[LEVEL_FILE]);
    const double raw_bytes = raw_request_bytes(outcome);
    if (!is_fragmented(levels, outcome) || file_bytes > raw_bytes / 1.5)
        return false;
    text_add(clue, " The file is fragmented: %s in %s extents.",
             show_bytes(levels_bytes(levels)).text, show_count(levels->extents.count).text);
    if (isfinite(file_bytes) && isfinite(raw_bytes))
        text_add(clue, " Its reads reach the device in pieces of %s, against %s for raw reads.",
                 show(UNIT_BYTES, file_bytes).text, show(UNIT_BYTES, raw_bytes).text);
    return true;
}

static bool say_split(const struct stack_levels *levels, const struct outcome *outcome,
                      struct text *clue)
{
    const uint64_t limit_kib = lowered_limit_kib(levels, outcome->record_bytes);
    const double ways = outcome->record_bytes /
                        (outcome->paired ? raw_request_bytes(outcome)
                                         : sampled_request_bytes(&outcome->by_level[LEVEL_FILE]));
    if (limit_kib == 0 || !(ways > 1.5))
        return false;
    text_add(clue, " %s requests are split %.0f ways (max_sectors_kb=%llu).",
             show_bytes(outcome->record_bytes).text, ways, (unsigned long long)limit_kib);
    return true;
}

static void say_slow_member(const struct stack_levels *levels, enum level level, struct text *clue)
{
    const struct level_device *slowest = NULL;
    double slowest_ns = 0, fastest_ns = INFINITY;
    EACH_DEVICE (device, levels) {
        const uint64_t ios = device->seen.read_ios + device->seen.write_ios;
        const uint64_t ns = device->seen.read_ns + device->seen.write_ns;
        if (!device_serves(device, level) || ios < ROUNDS / 2)
            continue;
        fastest_ns = fmin(fastest_ns, ratio_or_zero(ns, ios));
        if (ns >= LEAST_COUNTED_NS && ratio_or_zero(ns, ios) > slowest_ns) {
            slowest = device;
            slowest_ns = ratio_or_zero(ns, ios);
        }
    }
    if (slowest && slowest_ns > SLOW_MEMBER_RATIO * fastest_ns)
        text_add(clue, " The member %s takes %s, and the fastest %s.", slowest->volume->path,
                 show_time(slowest_ns).text, show_time(fastest_ns).text);
}

/* With the settings that pace an array's own work. */
static const char *wait_behind(const struct volume *array)
{
    return sysfs_has(array->sysfs, "md")
               ? ", and requests wait behind that work (md/sync_speed_min and _max)"
               : ", and requests wait behind that work (lvchange --maxrecoveryrate)";
}

void explain_volumes(const struct stack_levels *levels, const struct outcome *outcome,
                     struct text *clue)
{
    const enum layer verdict = outcome->breakdown.verdict;
    const struct volume *blamed = layer_is_volume(verdict) ? outcome->volumes[verdict] : NULL;
    char whole[PATH_MAX], name[160];
    if (blamed && blamed->sysfs) {
        sysfs_whole_disk(blamed->sysfs, whole);
        if (sysfs_text(whole, "dm/name", name, sizeof name))
            text_add(clue, " %s is /dev/mapper/%s.", blamed->name, name);
    }
    EACH_DEVICE (device, levels)
        if (device->volume->condition[0])
            text_add(clue, " %s is %s%s.", device->volume->name, device->volume->condition,
                     device->volume == blamed && blamed->syncing ? wait_behind(blamed) : "");
}

static void say_bottom(const struct stack_levels *levels, const struct outcome *outcome,
                       struct text *clue)
{
    const struct breakdown *breakdown = &outcome->breakdown;
    const struct target *disk = levels_busiest(levels, LEVEL_DISK)->block.route.target;
    const double read_ns = sampled_mean_ns(&outcome->by_level[levels_bottom(levels)]);
    if (isfinite(breakdown->ping_ns))
        text_add(clue, " A passthrough read takes %s, and a command that moves no data %s.",
                 show_time(read_ns).text, show_time(breakdown->ping_ns).text);
    else
        text_add(clue, " A read of %s itself takes %s.",
                 levels->volume_levels > 0 ? "a disk" : disk->path, show_time(read_ns).text);
    if (breakdown->verdict == LAYER_CONTROLLER && breakdown->drive_caches)
        text_add(clue, " Even from the drive's cache, a read takes %s.",
                 show_time(breakdown->cost_ns[LAYER_CONTROLLER].value).text);
    if (breakdown->verdict == LAYER_CONTROLLER && disk->device->controller_driver[0])
        text_add(clue, " The driver is %s.", disk->device->controller_driver);
    if (!levels->has[LEVEL_RAW])
        say_split(levels, outcome, clue);
}

static void say_two_levels(const struct outcome *outcome, enum level upper, enum level lower,
                           const char *upper_name, const char *lower_name, struct text *clue)
{
    text_add(clue, " A read takes %s through %s, and %s %s.",
             show_time(sampled_mean_ns(&outcome->by_level[upper])).text, upper_name,
             show_time(sampled_mean_ns(&outcome->by_level[lower])).text, lower_name);
}

static void say_paired(const struct stack_levels *levels, const struct outcome *outcome,
                       struct text *clue)
{
    const enum layer verdict = outcome->breakdown.verdict;
    const enum level level = (enum level)verdict, below = level_below(level, levels->volume_levels);
    if (verdict == LAYER_NONE) {
        say_fragments(levels, outcome, clue);
        say_split(levels, outcome, clue);
    } else if (verdict == LAYER_FILESYSTEM) {
        if (!say_fragments(levels, outcome, clue))
            say_two_levels(outcome, level, below, "the file", "from its device", clue);
    } else if (layer_is_volume(verdict)) {
        if (levels->has[below])
            say_two_levels(outcome, level, below, "it", "from under it", clue);
    } else if (verdict != LAYER_BLOCK) {
        if (levels->has[LEVEL_DISK])
            say_bottom(levels, outcome, clue);
    } else if (!outcome->breakdown.throttled && levels->has[LEVEL_RAW] &&
               !say_split(levels, outcome, clue)) {
        say_two_levels(outcome, LEVEL_DISK, LEVEL_RAW, "the block layer", "by passthrough", clue);
    }
}

static void say_counted(const struct stack_levels *levels, const struct outcome *outcome,
                        struct text *clue)
{
    const struct round_counts sum = rounds_sum(&outcome->by_level[LEVEL_FILE].counts);
    const double operations = (double)sum.operations;
    if (!isfinite(outcome->breakdown.device_share))
        return;
    if (!workload_writes(outcome->kind)) {
        if (!say_fragments(levels, outcome, clue) && !say_split(levels, outcome, clue))
            text_add(clue, " By the counters, %.0f%% of the time passes under the filesystem.",
                     100 * outcome->breakdown.device_share);
        return;
    }
    if (sum.bottom.known && levels->syncing == LEVEL_FILE) {
        text_add(clue, " Each causes %.1f device writes (%s)",
                 (double)sum.bottom.write_ios / operations,
                 show(UNIT_BYTES, (double)sum.bottom.write_bytes / operations).text);
        if (2 * sum.bottom.read_ios > sum.operations)
            text_add(clue, ", %.1f reads", (double)sum.bottom.read_ios / operations);
        text_add(clue, " and %.1f flushes.", (double)sum.bottom.flushes / operations);
    }
    if (outcome->breakdown.verdict != LAYER_FILESYSTEM)
        return;
    if (mounted_with(levels->subject->target->device, "sync"))
        text_add(clue, " The filesystem is mounted with -o sync.");
    else if (outcome->kind == CREATE)
        text_add(clue, " Some of that is the usual price of recording a new file.");
}

void explain_clue(const struct layers_state *state, const struct outcome *outcome,
                  struct text *clue)
{
    const struct stack_levels *levels = &state->levels;
    const struct breakdown *breakdown = &outcome->breakdown;
    if (breakdown->obstacle == OBSTACLE_TOO_FEW)
        return;
    if (breakdown->verdict != LAYER_NONE && breakdown->stalls[breakdown->verdict])
        text_add(clue, " Most requests are quick, but some stall.");
    if (breakdown->throttled ||
        (outcome->throttle.floor_ns > 0 && breakdown->verdict == LAYER_NONE))
        text_add(clue, " A cgroup sets %s.", outcome->throttle.setting);
    if (outcome->paired)
        say_paired(levels, outcome, clue);
    else
        say_counted(levels, outcome, clue);
    if (breakdown->verdict != LAYER_FILESYSTEM && breakdown->verdict != LAYER_NONE)
        say_slow_member(levels, (enum level)min_u64(breakdown->verdict, LEVEL_DISK), clue);
    explain_volumes(levels, outcome, clue);
}
