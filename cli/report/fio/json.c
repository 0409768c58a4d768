/* --output-format=json and json+. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "cli/report/fio/forms.h"
#include "core/base/memory.h"

static void put_count(json_t *object, const char *key, uint64_t count)
{
    json_put(object, key, json_count(count));
}

static void put_real(json_t *object, const char *key, double value)
{
    json_put(object, key, json_real(isfinite(value) ? value : 0));
}

static json_t *bins_of(const struct histogram *histogram)
{
    json_t *bins = json_object();
    for (size_t bucket = 0; bucket + 1 < HISTOGRAM_BUCKETS; bucket++) {
        const uint64_t floor = histogram_bucket_floor(bucket);
        char key[24];
        if (histogram->buckets[bucket] == 0)
            continue;
        text_format(key, sizeof key, "%" PRIu64,
                    floor + (histogram_bucket_floor(bucket + 1) - floor) / 2);
        put_count(bins, key, histogram->buckets[bucket]);
    }
    return bins;
}

/* `list` is NULL where no percentiles are wanted. */
static json_t *latencies_to_json(const struct latencies *latencies, const struct percentiles *list,
                                 bool bins)
{
    const struct histogram *histogram = &latencies->histogram;
    json_t *object = json_object();
    put_count(object, "min", histogram_min(histogram));
    put_count(object, "max", histogram->max);
    put_real(object, "mean", latencies_mean(latencies));
    put_real(object, "stddev", latencies_deviation(latencies));
    put_count(object, "N", histogram->count);
    if (!list)
        return object;
    json_t *percentiles = json_put(object, "percentile", json_object());
    for (size_t i = 0; i < list->count; i++) {
        char key[24];
        text_format(key, sizeof key, "%f", list->values[i]);
        put_count(percentiles, key, latency_percentile(latencies, list->values[i]));
    }
    if (bins)
        json_put(object, "bins", bins_of(histogram));
    return object;
}

static const struct percentiles *listed_if(bool wanted, const struct latencies *latencies,
                                           const struct job_spec *spec)
{
    return wanted && latencies->histogram.count > 0 ? &spec->percentile_list : NULL;
}

static json_t *block_to_json(const struct block *block, const struct job_spec *spec, bool bins)
{
    const struct direction_stats *stats = block->stats;
    const struct rate_samples *rate = &stats->bytes_per_s;
    json_t *object = json_object();
    put_count(object, "io_bytes", stats->bytes);
    put_count(object, "io_kbytes", stats->bytes / KIB);
    put_count(object, "bw_bytes", (uint64_t)direction_bytes_per_s(stats));
    put_count(object, "bw", (uint64_t)direction_bytes_per_s(stats) / KIB);
    put_real(object, "iops", direction_iops(stats));
    put_count(object, "runtime", block->runtime_ms);
    put_count(object, "total_ios", stats->ios);
    put_count(object, "short_ios", 0);
    put_count(object, "drop_ios", 0);
    json_put(object, "slat_ns",
             latencies_to_json(block->submission,
                               listed_if(spec->slat_percentiles, block->submission, spec), bins));
    json_put(object, "clat_ns",
             latencies_to_json(block->completion,
                               listed_if(spec->clat_percentiles, block->completion, spec), bins));
    json_put(object, "lat_ns",
             latencies_to_json(block->total, listed_if(spec->lat_percentiles, block->total, spec),
                               bins));
    put_count(object, "bw_min", (uint64_t)rate->min / KIB);
    put_count(object, "bw_max", (uint64_t)rate->max / KIB);
    put_real(object, "bw_agg", block->share);
    put_real(object, "bw_mean", rate->mean / KIB);
    put_real(object, "bw_dev", rate->deviation / KIB);
    put_count(object, "bw_samples", rate->count);
    put_count(object, "iops_min", (uint64_t)stats->iops.min);
    put_count(object, "iops_max", (uint64_t)stats->iops.max);
    put_real(object, "iops_mean", stats->iops.mean);
    put_real(object, "iops_stddev", stats->iops.deviation);
    put_count(object, "iops_samples", stats->iops.count);
    return object;
}

static json_t *depths_to_json(const uint64_t counts[DEPTH_CLASSES], bool batches)
{
    static const char *const names[][DEPTH_CLASSES] = {{"1", "2", "4", "8", "16", "32", ">=64"},
                                                       {"0", "4", "8", "16", "32", "64", ">=64"}};
    double percents[DEPTH_CLASSES];
    json_t *object = json_object();
    depth_percents(counts, percents);
    for (size_t i = 0; i < DEPTH_CLASSES; i++)
        put_real(object, names[batches][i], percents[i]);
    return object;
}

static void put_distributions(json_t *object, const struct summary_entry *entry)
{
    json_put(object, "iodepth_level", depths_to_json(entry->stats->depths, false));
    json_put(object, "iodepth_submit", depths_to_json(entry->stats->submits, true));
    json_put(object, "iodepth_complete", depths_to_json(entry->stats->completes, true));
    json_t *const units[] = {json_object(), json_object(), json_object()};
    double percents[LATENCY_CLASSES];
    latency_percents(entry, percents);
    for (size_t i = 0; i < LATENCY_CLASSES; i++)
        put_real(units[min_u64(i / 10, 2)], latency_class_name(i), percents[i]);
    json_put(object, "latency_ns", units[0]);
    json_put(object, "latency_us", units[1]);
    json_put(object, "latency_ms", units[2]);
}

/* As in fio, it has the window's length from the start, with zeros for what is still to come. */
static json_t *series_of(const struct steady_watch *watch, size_t figure)
{
    json_t *series = json_array();
    for (size_t i = 0; i < watch->capacity; i++)
        json_push(series, json_count((uint64_t)llround(watch->figures[figure][i])));
    return series;
}

static json_t *steady_to_json(const struct steady_watch *watch)
{
    const struct steady_rule *rule = &watch->spec->steadystate;
    const char *percent = rule->relative ? "%" : "";
    json_t *object = json_object();
    json_put(object, "ss", json_textf("%s:%f%s", rule->name, rule->limit, percent));
    put_count(object, "duration", watch->spec->ss_duration / NS_PER_S);
    put_count(object, "attained", watch->attained);
    json_put(object, "criterion", json_textf("%f%s", watch->criterion, percent));
    put_real(object, "max_deviation", watch->deviation);
    put_real(object, "slope", watch->slope);
    json_t *data = json_put(object, "data", json_object());
    put_count(data, "bw_mean", (uint64_t)llround(steady_mean(watch, STEADY_BANDWIDTH)));
    put_count(data, "iops_mean", (uint64_t)llround(steady_mean(watch, STEADY_IOPS)));
    json_put(data, "iops", series_of(watch, STEADY_IOPS));
    json_put(data, "bw", series_of(watch, STEADY_BANDWIDTH));
    if (rule->figure == STEADY_LATENCY) {
        put_count(data, "lat_mean", (uint64_t)llround(steady_mean(watch, STEADY_LATENCY)));
        json_put(data, "lat_ns", series_of(watch, STEADY_LATENCY));
    }
    return object;
}

static uint64_t epoch_ms(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000 + (uint64_t)time.tv_nsec / NS_PER_MS;
}

static json_t *entry_to_json(const struct fio_summary *summary, const struct summary_entry *entry,
                             bool bins)
{
    const struct job_spec *spec = entry->job->spec;
    const struct job_stats *stats = entry->stats;
    json_t *object = json_object();
    json_put(object, "jobname", json_text(entry->job->name));
    put_count(object, "groupid", entry->job->group);
    put_count(object, "job_start", epoch_ms(summary->started) + entry->start_ns / NS_PER_MS);
    put_count(object, "error", (uint64_t)entry->error_number);
    put_count(object, "eta", 0);
    put_count(object, "elapsed", summary->elapsed_ns / NS_PER_S + 1);
    json_t *typed = entry->job[entry->job_count - 1].section->typed; /* of a group, fio's choice */
    if (json_object_size(typed) > 0)
        json_put(object, "job options", json_incref(typed));
    struct blocks *blocks = blocks_of(summary, entry);
    for (size_t i = 0; i < blocks->count; i++)
        json_put(object, blocks->at[i].name, block_to_json(&blocks->at[i], spec, bins));
    free(blocks);
    json_t *sync = json_put(object, "sync", json_object());
    put_count(sync, "total_ios", stats->sync.histogram.count);
    json_put(sync, "lat_ns",
             latencies_to_json(&stats->sync, listed_if(true, &stats->sync, spec), bins));
    put_count(object, "job_runtime", whole_ms(stats->runtime_ns));
    put_real(object, "usr_cpu", cpu_percent(stats, stats->usage.user_ns));
    put_real(object, "sys_cpu", cpu_percent(stats, stats->usage.system_ns));
    put_count(object, "ctx", stats->usage.switches);
    put_count(object, "majf", stats->usage.major_faults);
    put_count(object, "minf", stats->usage.minor_faults);
    put_distributions(object, entry);
    if (spec->continue_on_error) {
        put_count(object, "total_err", stats->error_count);
        put_count(object, "first_error", (uint64_t)stats->first_error);
    }
    put_count(object, "latency_depth", entry->latency_depth);
    put_count(object, "latency_target", spec->latency_target / NS_PER_US);
    put_real(object, "latency_percentile", spec->latency_percentile);
    put_count(object, "latency_window", spec->latency_window / NS_PER_US);
    if (spec->description && *spec->description)
        json_put(object, "desc", json_text(spec->description));
    if (entry->steady)
        json_put(object, "steadystate", steady_to_json(entry->steady));
    return object;
}

static json_t *disk_to_json(const struct disk_use *disk)
{
    static const struct {
        const char *key, *key_under;
        size_t field;
    } fields[] = {{"read_ios", "aggr_read_ios", STAT_READS},
                  {"write_ios", "aggr_write_ios", STAT_WRITES},
                  {"read_sectors", "aggr_read_sectors", STAT_READ_SECTORS},
                  {"write_sectors", "aggr_write_sectors", STAT_WRITE_SECTORS},
                  {"read_merges", "aggr_read_merges", STAT_READ_MERGES},
                  {"write_merges", "aggr_write_merge", STAT_WRITE_MERGES}, /* fio's spelling */
                  {"read_ticks", "aggr_read_ticks", STAT_READ_MS},
                  {"write_ticks", "aggr_write_ticks", STAT_WRITE_MS},
                  {"in_queue", "aggr_in_queue", STAT_QUEUE_MS}};
    json_t *object = json_object();
    json_put(object, "name", json_text(disk->node->name));
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        put_count(object, fields[i].key, disk->own.counts[fields[i].field]);
    put_real(object, "util", disk->own.busy_percent);
    if (!disk->stacked)
        return object;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        put_count(object, fields[i].key_under, disk->under.counts[fields[i].field]);
    put_real(object, "aggr_util", disk->under.busy_percent);
    return object;
}

static void add_string(struct text *out, const char *string)
{
    json_t *value = json_text(string);
    char *quoted = json_dumps(value, JSON_ENCODE_ANY);
    text_add(out, "%s", quoted ? quoted : "\"\"");
    free(quoted);
    json_decref(value);
}

/* Not json_dump: scripts grep for fio's `"key" : 1.000000`, with its space and six decimals. */
static void add_value(struct text *out, json_t *value, int indent)
{
    const bool object = json_is_object(value);
    if (json_is_string(value))
        add_string(out, json_string_value(value));
    else if (json_is_real(value))
        text_add(out, "%f", json_real_value(value));
    else if (!object && !json_is_array(value))
        text_add(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (!object && !json_is_array(value))
        return;
    text_add(out, object ? "{" : "[");
    void *member = json_object_iter(value);
    for (size_t i = 0; member || i < json_array_size(value); i++) {
        text_add(out, "%s\n%*s", i ? "," : "", indent + 2, "");
        if (member) {
            add_string(out, json_object_iter_key(member));
            text_add(out, " : ");
        }
        add_value(out, member ? json_object_iter_value(member) : json_array_get(value, i),
                  indent + 2);
        member = json_object_iter_next(value, member);
    }
    text_add(out, "\n%*s%s", indent, "", object ? "}" : "]");
}

static json_t *notices_of(const struct result *result, const char *key)
{
    const json_t *notices = result_part(result, key);
    json_t *list = json_array();
    EACH_JSON (notice, notices) {
        json_push(list, json_pack("{ss ss}", "code", json_get_text(notice, "code"), "message",
                                  json_get_text(notice, "message")));
    }
    return list;
}

void report_fio_json(const struct fio_summary *summary, const struct result *result, bool bins,
                     struct text *out)
{
    struct text time = {0};
    json_t *document = json_object();
    add_calendar_time(&time, summary->taken);
    json_put(document, "fio version", json_text(FIO_VERSION));
    put_count(document, "timestamp", (uint64_t)summary->taken.tv_sec);
    put_count(document, "timestamp_ms", epoch_ms(summary->taken));
    json_put(document, "time", json_text(text_string(&time)));
    if (json_object_size(summary->script->typed_globals) > 0)
        json_put(document, "global options", json_incref(summary->script->typed_globals));
    json_t *jobs = json_put(document, "jobs", json_array());
    for (uint32_t i = 0; i < summary->entry_count; i++)
        json_push(jobs, entry_to_json(summary, &summary->entries[i], bins));
    json_t *disks = summary->disk_count ? json_put(document, "disk_util", json_array()) : NULL;
    for (uint32_t i = 0; i < summary->disk_count; i++)
        json_push(disks, disk_to_json(&summary->disks[i]));
    json_put(document, "strata",
             json_pack("{sO? so so}", "files",
                       json_object_get(result_part(result, "findings"), "files"), "warnings",
                       notices_of(result, "warnings"), "errors", notices_of(result, "errors")));
    add_value(out, document, 0);
    text_add(out, "\n");
    json_decref(document);
    text_free(&time);
}
