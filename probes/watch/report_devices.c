/* Each device's traffic and faults, write amplification, and the processes behind it all. */
#include "probes/watch/report.h"

#include <math.h>

#include "core/result/field.h"

#define PROCESSES_SAVED 100

struct traffic_of_level {
    struct tally by_class[CLASSES], all;
    uint64_t write_ios, write_bytes, errors, requeues;
};

/* As the kernel counts: a flush that was asked of a device is one of its writes, with no data. */
static void gather(const struct sample *sample, size_t level, struct traffic_of_level *traffic)
{
    const bool queued = sample->topology->levels[level].queued;
    struct tally arrivals = {0};
    for (enum io_class class = 0; class < CLASSES; class ++) {
        add_served(sample, level, class, &traffic->by_class[class]);
        add_arrivals(sample, level, class, &arrivals);
        traffic->errors += traffic->by_class[class].errors;
        traffic->requeues += traffic->by_class[class].requeues;
        if (class != CLASS_OTHER)
            tally_add(&traffic->all, &traffic->by_class[class]);
        else
            traffic->all.timeouts += traffic->by_class[class].timeouts;
    }
    const struct tally *writes = &traffic->by_class[CLASS_WRITE],
                       *syncs = &traffic->by_class[CLASS_SYNC];
    traffic->write_ios = writes->ios + (queued           ? arrivals.empty_flushes
                                        : sample->traced ? syncs->ios
                                                         : 0);
    traffic->write_bytes = writes->bytes + syncs->bytes;
    traffic->errors = max_u64(traffic->errors, arrivals.errors);
}

static void add_device(const struct sample *sample, size_t index, struct table *devices,
                       struct table *faults)
{
    const struct level *level = &sample->topology->levels[index];
    struct traffic_of_level traffic = {0};
    gather(sample, index, &traffic);
    TABLE_ROW(
        devices, field_text("device", NULL, level->name), field_text("kind", NULL, level->kind),
        field_count("read_ios", NULL, UNIT_COUNT, traffic.by_class[CLASS_READ].ios),
        field_count("read_bytes", NULL, UNIT_BYTES, traffic.by_class[CLASS_READ].bytes),
        field_count("write_ios", NULL, UNIT_COUNT, traffic.write_ios),
        field_count("write_bytes", NULL, UNIT_BYTES, traffic.write_bytes),
        field_count("flushes", NULL, UNIT_COUNT, traffic.by_class[CLASS_SYNC].ios),
        field_count("other_ios", NULL, UNIT_COUNT, traffic.by_class[CLASS_OTHER].ios),
        field_json("latency_ns", NULL, UNIT_NS, tally_latency_to_json(&traffic.all)),
        field_count("errors", NULL, UNIT_COUNT, traffic.errors),
        field_number("requeues", NULL, UNIT_COUNT, sample->traced ? (double)traffic.requeues : NAN),
        field_count("timeouts", NULL, UNIT_COUNT, traffic.all.timeouts),
        field_count("stalled", NULL, UNIT_COUNT, sample->stalls[index].count));
    if (traffic.errors + traffic.requeues + traffic.all.timeouts == 0)
        return;
    TABLE_ROW(
        faults, field_text(NULL, "Device", level_title(level).text),
        field_count(NULL, "Errors", UNIT_COUNT, traffic.errors),
        field_number(NULL, "Requeues", UNIT_COUNT, sample->traced ? (double)traffic.requeues : NAN),
        field_count(NULL, "Timeouts", UNIT_COUNT, traffic.all.timeouts));
    if (traffic.errors + traffic.all.timeouts > 0)
        result_warn(
            devices->result, "io-errors",
            "requests failed or timed out on %s (errors: %s, timeouts: %s): see the kernel's log",
            level->name, show_count(traffic.errors).text, show_count(traffic.all.timeouts).text);
}

static uint64_t written(const struct sample *sample, size_t index,
                        void (*add)(const struct sample *, size_t, enum io_class, struct tally *))
{
    struct tally sum = {0};
    add(sample, index, CLASS_WRITE, &sum);
    add(sample, index, CLASS_SYNC, &sum);
    return sum.bytes;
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
    const struct split *writes = &analysis->splits[CLASS_WRITE];
    struct table table = table_open(result, "amplification", "Write amplification");
    uint64_t entering_bytes = 0;
    for (size_t i = 0; i < topology->source_count; i++)
        entering_bytes += written(sample, i, add_entering);
    add_amplification(&table, "filesystem", NULL, top_level_name(topology),
                      writes->cached.bytes + writes->waited.bytes, entering_bytes);
    for (size_t i = 0; i < topology->level_count; i++)
        add_amplification(&table, "volume", topology->levels[i].name,
                          level_title(&topology->levels[i]).text, written(sample, i, add_arrivals),
                          written(sample, i, add_sent_down));
}

void report_devices(const struct analysis *analysis, struct result *result)
{
    const struct topology *topology = analysis->sample->topology;
    struct table devices = table_open(result, "devices", NULL),
                 faults = table_open(result, NULL, "Faults");
    json_t *slow = result_find(result, "slow_members", json_array());
    report_amplification(analysis, result);
    for (size_t i = 0; i < topology->level_count; i++) {
        if (topology->levels[i].number || !topology->levels[i].sysfs)
            add_device(analysis->sample, i, &devices, &faults);
        if (analysis->slow.ratios[i] > 0)
            json_push(slow, json_text(topology->levels[i].name));
    }
}

static void add_process(struct table *table, const struct process *process, bool shown)
{
    struct table hidden = {.list = table->list};
    const bool real = process->name[0] != '\0';
    TABLE_ROW(
        shown ? table : &hidden, field_nonzero("pid", NULL, UNIT_COUNT, process->pid),
        field_json(NULL, "PID", UNIT_TEXT, real ? json_textf("%u", process->pid) : json_null()),
        field_text("name", "Process", real ? process->name : "(others)"),
        field_flag("kernel_thread", NULL, process->kernel_thread),
        field_count("ios", "Requests", UNIT_COUNT, process->ios),
        field_count("bytes", NULL, UNIT_BYTES, process->read_bytes + process->write_bytes),
        field_count("read_bytes", "Read", UNIT_BYTES, process->read_bytes),
        field_count("write_bytes", "Written", UNIT_BYTES, process->write_bytes),
        field_number("mean_ns", "Mean", UNIT_NS,
                     round((double)process->ns / (double)process->ios)));
}

void report_processes(const struct analysis *analysis, size_t shown, struct result *result)
{
    const struct processes *processes = analysis->processes;
    struct table table = table_open(result, "processes", "Whose requests");
    struct process others = processes->others;
    others.ios += analysis->sample->unattributed;
    for (size_t i = 0; i < processes->count; i++) {
        if (i < PROCESSES_SAVED)
            add_process(&table, &processes->at[i], i < shown);
        else
            process_add_figures(&others, &processes->at[i]);
    }
    if (others.ios > 0)
        add_process(&table, &others, false);
}
