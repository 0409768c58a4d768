/* For reads, writes and syncs: what each level saw, and the time that it adds. */
#include "probes/watch/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/result/field.h"

const char *top_level_name(const struct topology *topology, size_t focus)
{
    const char *name = NULL;
    for (size_t i = 0; i < topology->source_count; i++) {
        const struct target *target = topology->sources[focus == NOWHERE ? i : focus].target;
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
static json_t *layers_of(const struct analysis *analysis, const struct latency_split *split)
{
    const struct sample *sample = analysis->sample;
    const struct topology *topology = sample->topology;
    json_t *layers = json_array();
    struct level_time sum = {0};
    const char *disk = NULL;
    if (split->timed.ios == 0)
        return layers;
    if (split->by_calls)
        add_layer(layers, "filesystem", NULL, split->filesystem);
    for (size_t i = 0; i < topology->level_count; i++) {
        const struct watched_level *level = &topology->levels[i];
        const struct level_time *time = &split->levels[i];
        if (!source_rests_on(topology, analysis->focus, i))
            continue;
        sum.throttled += time->throttled;
        sum.behind += time->behind;
        sum.block += time->block;
        if (level->volume) {
            FIELDS_SAVE(add_layer(layers, "volume", level->node->name, time->own),
                        field_text("kind", NULL, level->node->type));
        } else if (time->own > 0) {
            sum.own += time->own;
            disk = disk ? "" : level->node->name;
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
    double mean_ns;  /* of the whole */
    double least_ns; /* that a row must add; NAN lets all through */
    bool listed[NOWHERE];
};

/* `added_ns` is NAN for a row that is no part of the timed mean. */
static void add_row(struct level_rows *rows, const char *name, const char *device,
                    const char *title, const struct iostat *iostat, double added_ns)
{
    const bool any = iostat->ios > 0;
    if ((!any && !(added_ns > 0)) || (!isnan(rows->least_ns) && !(added_ns >= rows->least_ns)))
        return;
    TABLE_ROW(
        &rows->table, field_text("name", NULL, name), field_text("device", NULL, device),
        field_text("label", "Level", title), field_count("ios", "Count", UNIT_COUNT, iostat->ios),
        field_count("bytes", NULL, UNIT_BYTES, iostat->bytes),
        field_nonzero(NULL, "Bytes", UNIT_BYTES, iostat->bytes),
        field_json("latency_ns", NULL, UNIT_NS, iostat_latency_to_json(iostat)),
        field_number(NULL, "Mean", UNIT_NS, iostat_mean_ns(iostat)),
        field_number(NULL, rows->traced ? "p99" : NULL, UNIT_NS, iostat_quantile_ns(iostat, 0.99)),
        field_number("added_ns", "Adds", UNIT_NS, round(added_ns)),
        field_number(NULL, "Share", UNIT_FRACTION, added_ns / rows->mean_ns));
}

/* The histogram is of whole times, so only the mean remains. */
static void leave_out_throttle(struct iostat *iostat)
{
    iostat->ns -= min_u64(iostat->ns, iostat->throttled_ns);
    if (iostat->throttled_ns > 0)
        memset(iostat->buckets, 0, sizeof iostat->buckets);
}

static void add_level_rows(struct level_rows *rows, const struct sample *sample, size_t index,
                           enum io_class class, const struct level_time *time)
{
    const struct watched_level *level = &sample->topology->levels[index];
    struct iostat arrivals = {0}, served = {0};
    char title[sizeof level->node->label + 16];
    add_arrivals(sample, index, class, &arrivals);
    add_served(sample, index, class, &served);
    text_format(title, sizeof title, "%s throttle", level->node->label);
    if (time->throttled > 0) {
        add_row(rows, "throttle", level->node->name, title, &arrivals, time->throttled);
        leave_out_throttle(&arrivals);
        leave_out_throttle(&served);
    }
    text_format(title, sizeof title, "%s queue", level->node->label);
    if (level->queued && sample->traced)
        add_row(rows, "block", level->node->name, title, &arrivals, time->behind + time->block);
    add_row(rows, level->volume ? "volume" : "device", level->node->name, level_caption(level).text,
            &served, time->own);
}

/* Of several filesystems, an earlier one may have brought in what a later one rests on. */
static void add_from_top(struct level_rows *rows, const struct analysis *analysis, size_t level,
                         enum io_class class)
{
    const struct topology *topology = analysis->sample->topology;
    if (rows->listed[level] || !source_rests_on(topology, analysis->focus, level))
        return;
    rows->listed[level] = true;
    for (size_t i = 0; i < topology->level_count; i++)
        if (level_rests_on(topology, i, level))
            add_from_top(rows, analysis, i, class);
    add_level_rows(rows, analysis->sample, level, class, &analysis->splits[class].levels[level]);
}

static json_t *levels_of(const struct analysis *analysis, enum io_class class, struct table table,
                         double least_ns)
{
    const struct sample *sample = analysis->sample;
    const struct topology *topology = sample->topology;
    const struct latency_split *split = &analysis->splits[class];
    struct level_rows rows = {table, sample->traced, iostat_mean_ns(&split->timed), least_ns};
    rows.table.list = json_array();
    if (split->ios + split->timed.ios == 0)
        return rows.table.list;
    add_row(&rows, "cache", NULL, class == CLASS_SYNC ? "nothing to do" : "page cache",
            &split->cached, NAN);
    add_row(&rows, "filesystem", NULL, top_level_name(topology, analysis->focus), &split->waited,
            split->by_calls ? split->filesystem : NAN);
    for (size_t pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < topology->level_count; i++)
            if (topology->levels[i].volume == (pass == 0))
                add_from_top(&rows, analysis, i, class);
    return rows.table.list;
}

static int by_descending(const void *left, const void *right)
{
    const double *a = left, *b = right;
    return (*a < *b) - (*a > *b);
}

void show_levels(const struct analysis *analysis, enum io_class class, size_t shown,
                 const char *title, struct result *result)
{
    const struct latency_split *split = &analysis->splits[class];
    double added[1 + 3 * NOWHERE] = {split->filesystem};
    for (size_t i = 0; i < NOWHERE; i++) {
        added[3 * i + 1] = split->levels[i].own;
        added[3 * i + 2] = split->levels[i].throttled;
        added[3 * i + 3] = split->levels[i].behind + split->levels[i].block;
    }
    qsort(added, COUNT_OF(added), sizeof *added, by_descending);
    json_decref(levels_of(analysis, class, table_open(result, NULL, title),
                          split->timed.ios > 0 ? added[shown] + 1 : NAN));
}

static const char *title_of(const struct analysis *analysis, enum io_class class,
                            struct result *result)
{
    return analysis->focus == NOWHERE
               ? class_title(class)
               : arena_format(&result->arena, "%s on %s", class_title(class),
                              analysis->sample->topology->sources[analysis->focus].target->path);
}

void report_workloads(const struct analysis *analysis, struct result *result)
{
    const struct sample *sample = analysis->sample;
    result_find(result, "source", json_text(sample->traced ? "trace" : "counters"));
    result_find(result, "focus",
                json_text(analysis->focus == NOWHERE
                              ? NULL
                              : sample->topology->sources[analysis->focus].target->path));
    struct table workloads = table_open(result, "workloads", NULL);
    for (enum io_class class = 0; class < WORKLOADS; class ++) {
        const struct latency_split *split = &analysis->splits[class];
        const struct attribution *attribution = analysis->attributions[class];
        const uint64_t calls = split->cached.ios + split->waited.ios;
        const bool worker = is_due_to_worker(analysis, class);
        const size_t level = worker                          ? analysis->worker
                             : attribution->level_count == 1 ? attribution->level
                                                             : NOWHERE;
        TABLE_ROW(
            &workloads, field_text("name", NULL, class_name(class)),
            field_count("ios", NULL, UNIT_COUNT, split->ios),
            field_count("bytes", NULL, UNIT_BYTES, split->bytes),
            field_number("cached_fraction", NULL, UNIT_FRACTION,
                         calls && class != CLASS_SYNC ? (double)split->cached.ios / (double)calls
                                                      : NAN),
            field_text("timed", NULL, split->by_calls ? "calls" : "requests"),
            field_count("timed_ios", NULL, UNIT_COUNT, split->timed.ios),
            field_json("latency_ns", NULL, UNIT_NS, iostat_latency_to_json(&split->timed)),
            field_text("verdict", NULL, layer_name(worker ? BLAME_VOLUME : attribution->blame)),
            field_text("device", NULL,
                       level != NOWHERE ? sample->topology->levels[level].node->name : NULL),
            field_json("layers", NULL, UNIT_TEXT, layers_of(analysis, split)),
            field_json("levels", NULL, UNIT_TEXT,
                       levels_of(analysis, class,
                                 table_open(result, NULL, title_of(analysis, class, result)),
                                 NAN)));
    }
}
