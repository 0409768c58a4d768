/* For reads, writes and syncs: what each level saw, and the time that it adds. */
#include "probes/watch/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/result/field.h"

struct analysis *analyse(const struct sample *sample, struct processes *processes)
{
    struct analysis *analysis = must_allocate(1, sizeof *analysis);
    processes_sort(processes);
    analysis->sample = sample;
    analysis->processes = processes;
    analysis->slow = find_slow_members(sample);
    analysis->neighbour = find_neighbour(sample, processes);
    for (enum io_class class = 0; class < WORKLOADS; class ++) {
        split_workload(sample, class, &analysis->splits[class]);
        judge_split(sample, &analysis->splits[class], analysis->neighbour.victim != NULL,
                    analysis->verdicts[class]);
    }
    return analysis;
}

const char *top_level_name(const struct topology *topology)
{
    const char *name = NULL;
    for (size_t i = 0; i < topology->source_count; i++) {
        const struct target *target = topology->sources[i].target;
        const char *own = target->kind == TARGET_DISK ? "system call" : target->device->filesystem;
        name = !name || strcmp(name, own) == 0 ? own : "filesystem";
    }
    return name;
}

static const char *layer_name(enum blame blame)
{
    static const char *const names[] = {
        [BLAME_NOTHING] = "inconclusive", [BLAME_FILESYSTEM] = "filesystem",
        [BLAME_VOLUME] = "volume",        [BLAME_THROTTLE] = "block",
        [BLAME_QUEUE] = "block",          [BLAME_BLOCK] = "block",
        [BLAME_DEVICE] = "device"};
    return names[blame];
}

static json_t *add_layer(json_t *layers, const char *name, const char *device, double added_ns)
{
    return FIELDS_SAVE(json_push(layers, json_object()), field_text("name", NULL, name),
                       field_text("device", NULL, device),
                       field_number("added_ns", NULL, UNIT_NS, round(added_ns)));
}

/* The block layer and the devices are one layer each, however many disks there are. */
static json_t *layers_of(const struct sample *sample, const struct split *split)
{
    const struct topology *topology = sample->topology;
    json_t *layers = json_array();
    struct level_time sum = {0};
    const char *disk = NULL;
    if (split->timed.ios == 0)
        return layers;
    if (split->by_calls)
        add_layer(layers, "filesystem", NULL, split->filesystem);
    for (size_t i = 0; i < topology->level_count; i++) {
        const struct level *level = &topology->levels[i];
        const struct level_time *time = &split->levels[i];
        sum.throttled += time->throttled;
        sum.behind += time->behind;
        sum.block += time->block;
        if (level->volume) {
            FIELDS_SAVE(add_layer(layers, "volume", level->name, time->own),
                        field_text("kind", NULL, level->kind));
        } else if (time->own > 0) {
            sum.own += time->own;
            disk = disk ? "" : level->name;
        }
    }
    if (sample->traced)
        FIELDS_SAVE(add_layer(layers, "block", disk, sum.throttled + sum.behind + sum.block),
                    field_number("throttled_ns", NULL, UNIT_NS, round(sum.throttled)),
                    field_number("queued_ns", NULL, UNIT_NS, round(sum.behind)));
    add_layer(layers, "device", disk, sum.own);
    return layers;
}

struct level_rows {
    struct table table;
    bool traced;
    double mean_ns; /* of the whole */
};

/* `added_ns` is NAN for a row that is no part of the timed mean. */
static void add_row(struct level_rows *rows, const char *name, const char *device,
                    const char *title, const struct tally *tally, double added_ns)
{
    const bool any = tally->ios > 0;
    if (!any && !(added_ns > 0))
        return;
    TABLE_ROW(
        &rows->table, field_text("name", NULL, name), field_text("device", NULL, device),
        field_text(NULL, "Level", title), field_count("ios", "Count", UNIT_COUNT, tally->ios),
        field_count("bytes", NULL, UNIT_BYTES, tally->bytes),
        field_nonzero(NULL, "Bytes", UNIT_BYTES, tally->bytes),
        field_json("latency_ns", NULL, UNIT_NS, tally_latency_to_json(tally)),
        field_number(NULL, "Mean", UNIT_NS, tally_mean_ns(tally)),
        field_number(NULL, rows->traced ? "p99" : NULL, UNIT_NS, tally_quantile_ns(tally, 0.99)),
        field_number("added_ns", "Adds", UNIT_NS, round(added_ns)),
        field_number(NULL, "Share", UNIT_FRACTION, added_ns / rows->mean_ns));
}

static void add_level_rows(struct level_rows *rows, const struct sample *sample, size_t index,
                           enum io_class class, const struct level_time *time)
{
    const struct level *level = &sample->topology->levels[index];
    const struct tally none = {0};
    struct tally arrivals = {0}, served = {0};
    char title[96];
    add_arrivals(sample, index, class, &arrivals);
    add_served(sample, index, class, &served);
    text_format(title, sizeof title, "%s throttle", level->name);
    if (time->throttled > 0)
        add_row(rows, "throttle", level->name, title, &none, time->throttled);
    text_format(title, sizeof title, "%s queue", level->name);
    if (level->queued && sample->traced)
        add_row(rows, "block", level->name, title, &arrivals, time->behind + time->block);
    add_row(rows, level->volume ? "volume" : "device", level->name, level_title(level).text,
            &served, time->own);
}

static json_t *levels_of(const struct sample *sample, enum io_class class,
                         const struct split *split, struct result *result)
{
    const struct topology *topology = sample->topology;
    struct level_rows rows = {table_open(result, NULL, class_title(class)), sample->traced,
                              tally_mean_ns(&split->timed)};
    rows.table.list = json_array();
    if (split->ios + split->timed.ios == 0)
        return rows.table.list;
    add_row(&rows, "cache", NULL, class == CLASS_SYNC ? "nothing to do" : "page cache",
            &split->cached, NAN);
    add_row(&rows, "filesystem", NULL, top_level_name(topology), &split->waited,
            split->by_calls ? split->filesystem : NAN);
    for (size_t pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < topology->level_count; i++)
            if (topology->levels[i].volume == (pass == 0))
                add_level_rows(&rows, sample, i, class, &split->levels[i]);
    return rows.table.list;
}

void report_workloads(const struct analysis *analysis, struct result *result)
{
    const struct sample *sample = analysis->sample;
    result_find(result, "source", json_text(sample->traced ? "trace" : "counters"));
    struct table workloads = table_open(result, "workloads", NULL);
    for (enum io_class class = 0; class < WORKLOADS; class ++) {
        const struct split *split = &analysis->splits[class];
        const struct verdict *verdict = analysis->verdicts[class];
        const uint64_t calls = split->cached.ios + split->waited.ios;
        TABLE_ROW(
            &workloads, field_text("name", NULL, class_name(class)),
            field_count("ios", NULL, UNIT_COUNT, split->ios),
            field_count("bytes", NULL, UNIT_BYTES, split->bytes),
            field_number("cached_fraction", NULL, UNIT_FRACTION,
                         calls && class != CLASS_SYNC ? (double)split->cached.ios / (double)calls
                                                      : NAN),
            field_text("timed", NULL, split->by_calls ? "calls" : "requests"),
            field_count("timed_ios", NULL, UNIT_COUNT, split->timed.ios),
            field_json("latency_ns", NULL, UNIT_NS, tally_latency_to_json(&split->timed)),
            field_text("verdict", NULL, layer_name(verdict->blame)),
            field_text("device", NULL,
                       verdict->level_count == 1 ? sample->topology->levels[verdict->level].name
                                                 : NULL),
            field_json("layers", NULL, UNIT_TEXT, layers_of(sample, split)),
            field_json("levels", NULL, UNIT_TEXT, levels_of(sample, class, split, result)));
    }
}
