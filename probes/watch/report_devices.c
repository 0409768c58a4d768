/* Each device's traffic and faults, write amplification, and how busy the disks are. */
#include "probes/watch/report.h"

#include <math.h>

#include "core/result/events.h"
#include "core/result/field.h"
#include "probes/watch/own_work.h"

struct traffic_of_level {
    struct iostat by_class[CLASSES], all;
    uint64_t write_ios, write_bytes, errors, requeues;
};

/* As the kernel counts: a flush that was asked of a device but md is a write with no data. */
static void gather(const struct sample *sample, size_t level, struct traffic_of_level *traffic)
{
    const bool queued = sample->topology->levels[level].queued;
    struct iostat arrivals = {0};
    for (enum io_class class = 0; class < CLASSES; class ++) {
        add_served(sample, level, class, &traffic->by_class[class]);
        add_arrivals(sample, level, class, &arrivals);
        traffic->errors += traffic->by_class[class].errors;
        traffic->requeues += traffic->by_class[class].requeues;
        if (class != CLASS_OTHER)
            iostat_add(&traffic->all, &traffic->by_class[class]);
        else
            traffic->all.timeouts += traffic->by_class[class].timeouts;
    }
    const struct iostat *writes = &traffic->by_class[CLASS_WRITE],
                        *syncs = &traffic->by_class[CLASS_SYNC];
    const bool md = sample->topology->levels[level].node->kind == NODE_MD;
    const uint64_t volume_syncs = sample->traced ? syncs->ios - (md ? syncs->empty_flushes : 0) : 0;
    traffic->write_ios = writes->ios + (queued ? arrivals.empty_flushes : volume_syncs);
    traffic->write_bytes = writes->bytes + syncs->bytes;
    traffic->errors = max_u64(traffic->errors, arrivals.errors);
}

static void add_device(const struct sample *sample, size_t index, struct table *devices,
                       struct table *faults)
{
    const struct watched_level *level = &sample->topology->levels[index];
    struct traffic_of_level traffic = {0};
    gather(sample, index, &traffic);
    TABLE_ROW(
        devices, field_text("device", NULL, level->node->name),
        field_text("kind", NULL, level->node->type),
        field_count("read_ios", NULL, UNIT_COUNT, traffic.by_class[CLASS_READ].ios),
        field_count("read_bytes", NULL, UNIT_BYTES, traffic.by_class[CLASS_READ].bytes),
        field_count("write_ios", NULL, UNIT_COUNT, traffic.write_ios),
        field_count("write_bytes", NULL, UNIT_BYTES, traffic.write_bytes),
        field_count("flushes", NULL, UNIT_COUNT, traffic.by_class[CLASS_SYNC].ios),
        field_count("other_ios", NULL, UNIT_COUNT, traffic.by_class[CLASS_OTHER].ios),
        field_json("latency_ns", NULL, UNIT_NS, iostat_latency_to_json(&traffic.all)),
        field_count("errors", NULL, UNIT_COUNT, traffic.errors),
        field_number("requeues", NULL, UNIT_COUNT, sample->traced ? (double)traffic.requeues : NAN),
        field_count("timeouts", NULL, UNIT_COUNT, traffic.all.timeouts),
        field_count("stalled", NULL, UNIT_COUNT, sample->stalls[index].count));
    if (traffic.errors + traffic.requeues + traffic.all.timeouts == 0)
        return;
    TABLE_ROW(
        faults, field_text(NULL, "Device", node_title(level->node).text),
        field_count(NULL, "Errors", UNIT_COUNT, traffic.errors),
        field_number(NULL, "Requeues", UNIT_COUNT, sample->traced ? (double)traffic.requeues : NAN),
        field_count(NULL, "Timeouts", UNIT_COUNT, traffic.all.timeouts));
    /* The counter of errors rises for smartd's queries too; the events tell those apart. */
    const bool failed =
        traffic.errors > 0 &&
        (sample->traced || events_involve(devices->result, EVERY_TARGET, level->node->name));
    if (failed || traffic.all.timeouts > 0)
        result_add_warning(devices->result,
                           (struct notice){"io-errors", level_target(sample->topology, index),
                                           level->node->name, "See the kernel's log"},
                           "requests failed or timed out (errors: %s, timeouts: %s)",
                           show_count(traffic.errors).text, show_count(traffic.all.timeouts).text);
}

static uint64_t written(const struct sample *sample, size_t index,
                        void (*add)(const struct sample *, size_t, enum io_class, struct iostat *))
{
    struct iostat sum = {0};
    add(sample, index, CLASS_WRITE, &sum);
    add(sample, index, CLASS_SYNC, &sum);
    return sum.bytes;
}

static uint64_t copied_for(const struct sample *sample, size_t origin)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < sample->topology->level_count; i++)
        if (is_snapshot_of(sample->topology, i, origin))
            bytes += sample->works[i].write_bytes;
    return bytes;
}

/* An array would write that with no load at all. */
static uint64_t rebuilt(const struct sample *sample, size_t level)
{
    return *sample->topology->levels[level].node->array.sync_action
               ? sample->works[level].write_bytes
               : 0;
}

/* Then what went in and what came out within the watch are largely not the same writes. */
static bool has_backlog(const struct level_use *use)
{
    return 4 * use->in_flight > use->read_ios + use->write_ios;
}

static void add_amplification(struct table *table, const char *name, const char *device,
                              const char *title, uint64_t in_bytes, uint64_t out_bytes)
{
    if (in_bytes > 0 && out_bytes > 0)
        TABLE_ROW(table, field_text("name", NULL, name), field_text("device", NULL, device),
                  field_text(NULL, "Level", title),
                  field_count("in_bytes", "Was given", UNIT_BYTES, in_bytes),
                  field_count("out_bytes", "Wrote", UNIT_BYTES, out_bytes),
                  field_number("ratio", "Ratio", UNIT_RATIO, (double)out_bytes / (double)in_bytes));
}

static void report_amplification(const struct analysis *analysis, struct result *result)
{
    const struct sample *sample = analysis->sample;
    const struct topology *topology = sample->topology;
    const struct latency_split *writes = &analysis->splits[CLASS_WRITE];
    struct table table = table_open(result, "amplification", "Write amplification");
    uint64_t entering_bytes = 0;
    for (size_t i = 0; i < topology->source_count; i++)
        if (analysis->focus == NOWHERE || analysis->focus == i)
            entering_bytes += written(sample, i, add_entering);
    add_amplification(&table, "filesystem", NULL, top_level_name(topology, analysis->focus),
                      writes->cached.bytes + writes->waited.bytes, entering_bytes);
    for (size_t i = 0; i < topology->level_count; i++)
        if (source_rests_on(topology, analysis->focus, i) && !has_backlog(&sample->uses[i]))
            add_amplification(
                &table, "volume", topology->levels[i].node->name,
                level_caption(&topology->levels[i]).text, written(sample, i, add_arrivals),
                written(sample, i, add_sent_down) + copied_for(sample, i) - rebuilt(sample, i));
}

void report_devices(const struct analysis *analysis, struct result *result)
{
    const struct topology *topology = analysis->sample->topology;
    struct table devices = table_open(result, "devices", NULL),
                 faults = table_open(result, NULL, "Faults");
    json_t *slow = result_find(result, "slow_members", json_array());
    report_amplification(analysis, result);
    for (size_t i = 0; i < topology->level_count; i++) {
        if (!topology->levels[i].node->hidden && !topology->levels[i].aside)
            add_device(analysis->sample, i, &devices, &faults);
        if (analysis->slow.at[i].ns > 0)
            json_push(slow, json_text(topology->levels[i].node->name));
    }
}

static void add_disk(struct table *table, const struct sample *sample, size_t level)
{
    const struct level_use *use = &sample->uses[level];
    const double elapsed_ns = (double)sample->elapsed_ns, per_s = 1e9 / elapsed_ns;
    const struct node *disk = sample->topology->levels[level].node;
    TABLE_ROW(
        table, field_text("device", NULL, disk->name), field_text(NULL, "Disk", disk->label),
        field_text("serial", NULL, disk->serial),
        field_number("read_iops", "Reads/s", UNIT_PER_S, (double)use->read_ios * per_s),
        field_number("write_iops", "Writes/s", UNIT_PER_S, (double)use->write_ios * per_s),
        field_number("read_bytes_per_s", "Read", UNIT_BYTES_PER_S, (double)use->read_bytes * per_s),
        field_number("write_bytes_per_s", "Written", UNIT_BYTES_PER_S,
                     (double)use->write_bytes * per_s),
        field_number("mean_ns", "Mean", UNIT_NS,
                     round((double)use->ns / (double)(use->read_ios + use->write_ios))),
        field_number("depth", "Depth", UNIT_NUMBER, (double)use->ns / elapsed_ns),
        field_number("utilisation", "Busy", UNIT_FRACTION,
                     fmin(1, (double)use->busy_ns / elapsed_ns)));
}

/* A disk that answers nothing has counted no time yet. */
static double pain(const struct sample *sample, size_t level)
{
    const struct level_use *use = &sample->uses[level];
    return (double)(use->ns + use->read_ios + use->write_ios) +
           (sample->stalls[level].count > 0 ? 1e30 : 0);
}

void report_disks(const struct analysis *analysis, size_t shown, const char *title,
                  struct result *result)
{
    const struct sample *sample = analysis->sample;
    const struct topology *topology = sample->topology;
    struct table table = table_open(result, "disks", title), hidden = {.list = table.list};
    size_t order[NOWHERE], count = 0;
    for (size_t i = 0; i < topology->level_count; i++) {
        const struct watched_level *level = &topology->levels[i];
        if (level->volume || level->aside || level->node->hidden || !sample->uses[i].known)
            continue;
        size_t place = count++;
        for (; place > 0 && pain(sample, order[place - 1]) < pain(sample, i); place--)
            order[place] = order[place - 1];
        order[place] = i;
    }
    for (size_t i = 0; i < count; i++)
        add_disk(i < shown && pain(sample, order[i]) > 0 ? &table : &hidden, sample, order[i]);
}
