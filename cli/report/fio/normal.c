/* --output-format=normal. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/report/fio/forms.h"
#include "core/base/memory.h"

/* Up to significant_figures digits. With four: 9999KiB, then 10.0MiB. */
static struct shown scaled(const struct job_spec *spec, double value, bool binary, const char *unit)
{
    static const char *const prefixes[][7] = {{"", "k", "M", "G", "T", "P", "E"},
                                              {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"}};
    struct shown shown;
    size_t step = 0;
    const int digits = (int)spec->significant_figures;
    for (value = floor(value); value >= pow(10, digits) - 0.5 && step < 6; step++)
        value /= binary ? 1024 : 1000;
    int decimals = step > 0 && digits > 2 ? digits - 2 : 0; /* the point takes a place */
    while (decimals > 0 && value + 0.5 * pow(10, -decimals) >= pow(10, digits - 1 - decimals))
        decimals--;
    text_format(shown.text, sizeof shown.text, "%.*f%s%s", decimals, value, prefixes[binary][step],
                unit);
    return shown;
}

static bool is_binary(const struct job_spec *spec)
{
    return spec->kb_base == 1024;
}

void report_fio_opening(const struct fio_summary *summary, struct text *out)
{
    const struct job_list *list = summary->list;
    for (const struct fio_job *job = list->jobs; job < list->jobs + list->job_count;
         job += job->spec->numjobs) {
        const struct job_spec *spec = job->spec;
        text_add_printable(out, job->name);
        text_add(out, ": (g=%u): rw=%s, bs=", job->group, spec->rw.name);
        for (enum direction i = 0; i < DIRECTIONS; i++)
            text_add(out, "(%c) %s-%s, ", "RWT"[i],
                     scaled(spec, (double)spec_sizes(spec, i).low, is_binary(spec), "B").text,
                     scaled(spec, (double)spec_sizes(spec, i).high, is_binary(spec), "B").text);
        text_add(out, "ioengine=%s, iodepth=%" PRIu64 "\n%s", engine_name(spec), spec->iodepth,
                 spec->numjobs > 1 ? "...\n" : "");
    }
    text_add(out, FIO_VERSION "\nStarting %u thread%s\n", list->job_count, plural(list->job_count));
}

static const char *const time_units[] = {"nsec", "usec", "msec"};
static const uint64_t time_steps[] = {1, NS_PER_US, NS_PER_MS};

/* The coarsest unit that leaves the least two or more and the most a hundred or more. */
static size_t time_unit(uint64_t least_ns, uint64_t most_ns)
{
    size_t unit = 0;
    while (unit < 2 && least_ns > 2 * time_steps[unit + 1] && most_ns > 99 * time_steps[unit + 1])
        unit++;
    return unit;
}

static struct shown time_figure(uint64_t value)
{
    struct shown shown;
    if (value < 1000000)
        text_format(shown.text, sizeof shown.text, "%" PRIu64, value);
    else
        text_format(shown.text, sizeof shown.text, "%.*fk", value < 10000000, (double)value / 1e3);
    return shown;
}

static void add_latencies(struct text *out, const char *name, const struct latencies *latencies)
{
    const struct histogram *histogram = &latencies->histogram;
    const size_t unit = time_unit(histogram_min(histogram), histogram->max);
    const uint64_t step = time_steps[unit];
    if (histogram->count > 0)
        text_add(out, "    %4s (%s): min=%s, max=%s, avg=%5.2f, stdev=%5.2f\n", name,
                 time_units[unit], time_figure(histogram_min(histogram) / step).text,
                 time_figure(histogram->max / step).text, latencies_mean(latencies) / (double)step,
                 latencies_deviation(latencies) / (double)step);
}

static void add_percentiles(struct text *out, const char *name, const struct latencies *latencies,
                            const struct percentiles *list)
{
    if (latencies->histogram.count == 0)
        return;
    const uint64_t most_ns = latency_percentile(latencies, list->values[list->count - 1]);
    const size_t unit = time_unit(latency_percentile(latencies, list->values[0]), most_ns);
    const int width = (int)fmax(5, log10((double)divide_up(most_ns + 1, time_steps[unit])) + 1);
    int decimals = 0;
    for (size_t i = 0; i < list->count; i++)
        while (decimals < 6 && fabs(remainder(list->values[i] * pow(10, decimals), 1)) > 1e-6)
            decimals++;
    const size_t per_line = (size_t)(73 / (decimals + width + 10));
    text_add(out, "    %s percentiles (%s):\n", name, time_units[unit]);
    for (size_t i = 0; i < list->count; i++) {
        const bool last = i + 1 == list->count;
        text_add(out, "%s %*.*fth=[%*" PRIu64 "]%s%s", i % per_line ? "" : "     |", decimals + 3,
                 decimals, list->values[i], width,
                 divide_up(latency_percentile(latencies, list->values[i]), time_steps[unit]),
                 last ? "" : ",", last || (i + 1) % per_line == 0 ? "\n" : "");
    }
}

static void add_samples(struct text *out, const struct block *block, bool binary)
{
    const struct rate_samples *rate = &block->stats->bytes_per_s, *iops = &block->stats->iops;
    const double kilo = binary ? 1024 : 1000;
    const bool mega = rate->mean > 1e6 * kilo;
    const double step = mega ? kilo * kilo : kilo;
    if (rate->count > 0)
        text_add(out,
                 "   bw (%5s/s): min=%5.0f, max=%5.0f, per=%3.2f%%, avg=%5.2f, stdev=%5.2f, "
                 "samples=%" PRIu64 "\n",
                 mega ? (binary ? "MiB" : "MB") : (binary ? "KiB" : "kB"), rate->min / step,
                 rate->max / step, block->share, rate->mean / step, rate->deviation / step,
                 rate->count);
    if (iops->count > 0)
        text_add(out,
                 "   iops        : min=%5.0f, max=%5.0f, avg=%5.2f, stdev=%5.2f, samples=%" PRIu64
                 "\n",
                 iops->min, iops->max, iops->mean, iops->deviation, iops->count);
}

static void add_block(struct text *out, const struct block *block,
                      const struct summary_entry *entry)
{
    const struct job_spec *spec = entry->job->spec;
    const struct direction_stats *stats = block->stats;
    const bool binary = is_binary(spec);
    const double rate = direction_bytes_per_s(stats);
    text_add(out, "  %s: IOPS=%s, BW=%s (%s)(%s/%" PRIu64 "msec)", block->name,
             scaled(spec, direction_iops(stats), false, "").text,
             scaled(spec, rate, binary, "B/s").text, scaled(spec, rate, !binary, "B/s").text,
             scaled(spec, (double)stats->bytes, binary, "B").text, block->runtime_ms);
    if (block->index == DIRECTION_WRITE)
        text_add(out, "; %" PRIu64 " zone resets", entry->stats->zone_resets);
    text_add(out, "\n");
    add_latencies(out, "slat", block->submission);
    add_latencies(out, "clat", block->completion);
    add_latencies(out, "lat", block->total);
    if (spec->slat_percentiles)
        add_percentiles(out, "slat", block->submission, &spec->percentile_list);
    if (spec->clat_percentiles)
        add_percentiles(out, "clat", block->completion, &spec->percentile_list);
    if (spec->lat_percentiles)
        add_percentiles(out, "lat", block->total, &spec->percentile_list);
    add_samples(out, block, binary);
}

static void add_latency_classes(struct text *out, const struct summary_entry *entry)
{
    double percents[LATENCY_CLASSES];
    size_t line_unit = 0, on_line = 0;
    latency_percents(entry, percents);
    for (size_t i = 0; i < LATENCY_CLASSES; i++) {
        const size_t unit = (size_t)min_u64(i / 10, 2);
        if (percents[i] == 0)
            continue;
        if (on_line == 0 || on_line == 5 || unit != line_unit) {
            text_add(out, "%s  lat (%s)   : ", on_line ? "\n" : "", time_units[unit]);
            on_line = 0;
            line_unit = unit;
        }
        text_add(out, "%s%s=%3.2f%%", on_line++ ? ", " : "", latency_class_name(i), percents[i]);
    }
    text_add(out, "%s", on_line ? "\n" : "");
}

static void add_depths(struct text *out, const char *heading, const uint64_t *counts, bool batches)
{
    double percents[DEPTH_CLASSES];
    depth_percents(counts, percents);
    text_add(out, "%s:", heading);
    for (uint32_t i = 0; i + 1 < DEPTH_CLASSES; i++)
        text_add(out, " %u=%3.1f%%,", batches ? (i ? 2U << i : 0) : 1U << i, percents[i]);
    text_add(out, " >=64=%3.1f%%\n", percents[DEPTH_CLASSES - 1]);
}

static void add_steady(struct text *out, const struct steady_watch *watch)
{
    static const char *const figures[] = {"iops", "bw", "lat"};
    const struct job_spec *spec = watch->spec;
    const struct steady_rule *rule = &spec->steadystate;
    const double rate = steady_mean(watch, STEADY_BANDWIDTH);
    text_add(out, "  steadystate  : attained=%s, bw=%s (%s), iops=%s, %s %s=%.3f%s\n",
             watch->attained ? "yes" : "no", scaled(spec, rate, true, "B/s").text,
             scaled(spec, rate, false, "B/s").text,
             scaled(spec, steady_mean(watch, STEADY_IOPS), false, "").text, figures[rule->figure],
             rule->slope ? "slope" : "mean dev", watch->criterion, rule->relative ? "%" : "");
}

static void add_totals(struct text *out, const struct summary_entry *entry)
{
    const struct job_spec *spec = entry->job->spec;
    const struct job_stats *stats = entry->stats;
    text_add(out,
             "  cpu          : usr=%3.2f%%, sys=%3.2f%%, ctx=%" PRIu64 ", majf=%" PRIu64
             ", minf=%" PRIu64 "\n",
             cpu_percent(stats, stats->usage.user_ns), cpu_percent(stats, stats->usage.system_ns),
             stats->usage.switches, stats->usage.major_faults, stats->usage.minor_faults);
    add_depths(out, "  IO depths    ", stats->depths, false);
    add_depths(out, "     submit    ", stats->submits, true);
    add_depths(out, "     complete  ", stats->completes, true);
    text_add(out,
             "     issued rwts: total=%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64
             " short=0,0,0,0 dropped=0,0,0,0\n",
             stats->by[0].ios, stats->by[1].ios, stats->by[2].ios, stats->sync.histogram.count);
    if (spec->continue_on_error)
        text_add(out, "     errors    : total=%" PRIu64 ", first_error=%d/<%s>\n",
                 stats->error_count, stats->first_error, strerror(stats->first_error));
    text_add(out,
             "     latency   : target=%" PRIu64 ", window=%" PRIu64
             ", percentile=%.2f%%, depth=%u\n",
             spec->latency_target / NS_PER_US, spec->latency_window / NS_PER_US,
             spec->latency_percentile, entry->latency_depth);
    if (entry->steady)
        add_steady(out, entry->steady);
}

static void add_entry(struct text *out, const struct fio_summary *summary,
                      const struct summary_entry *entry)
{
    const struct job_spec *spec = entry->job->spec;
    text_add_printable(out, entry->job->name);
    text_add(out, ": (groupid=%u, jobs=%u): err=%2d", entry->job->group, entry->job_count,
             entry->error_number);
    if (entry->error_number)
        text_add(out, " (error=%s)", strerror(entry->error_number));
    text_add(out, ": pid=%ld: ", (long)getpid());
    add_calendar_time(out, summary->taken);
    if (spec->description && *spec->description) {
        text_add(out, "\n  Description  : [");
        text_add_printable(out, spec->description);
        text_add(out, "]");
    }
    text_add(out, "\n");
    struct blocks *blocks = blocks_of(summary, entry);
    for (size_t i = 0; i < blocks->count; i++)
        if (blocks->at[i].stats->ios > 0)
            add_block(out, &blocks->at[i], entry);
    free(blocks);
    add_latency_classes(out, entry);
    if (entry->stats->sync.histogram.count > 0)
        text_add(out, "  fsync/fdatasync/sync_file_range:\n");
    add_latencies(out, "sync", &entry->stats->sync);
    add_percentiles(out, "sync", &entry->stats->sync, &spec->percentile_list);
    add_totals(out, entry);
}

static void add_group(struct text *out, const struct fio_summary *summary,
                      const struct fio_job *job)
{
    static const char *const names[] = {"READ", "WRITE", "TRIM", "MIXED"};
    const struct job_spec *spec = job->spec;
    const bool binary = is_binary(spec);
    text_add(out, "\nRun status group %u (all jobs):\n", job->group);
    for (size_t i = 0; i <= DIRECTIONS; i++) {
        const struct group_figures all = group_figures_of(summary, job->group, i);
        if (all.bytes == 0 ||
            job->spec->unified_rw_reporting == (i < DIRECTIONS ? UNIFIED_MIXED : UNIFIED_NONE))
            continue;
        text_add(out,
                 "%7s: bw=%s (%s), %s-%s (%s-%s), io=%s (%s), run=%" PRIu64 "-%" PRIu64 "msec\n",
                 names[i], scaled(spec, all.bytes_per_s, binary, "B/s").text,
                 scaled(spec, all.bytes_per_s, !binary, "B/s").text,
                 scaled(spec, all.slowest, binary, "B/s").text,
                 scaled(spec, all.fastest, binary, "B/s").text,
                 scaled(spec, all.slowest, !binary, "B/s").text,
                 scaled(spec, all.fastest, !binary, "B/s").text,
                 scaled(spec, (double)all.bytes, binary, "B").text,
                 scaled(spec, (double)all.bytes, !binary, "B").text, whole_ms(all.shortest_ns),
                 whole_ms(all.longest_ns));
    }
}

static void add_disk_figures(struct text *out, const char *prefix, const struct disk_figures *disk)
{
    const uint64_t *counts = disk->counts;
    text_add(out, "%sios=%" PRIu64 "/%" PRIu64, prefix, counts[STAT_READS], counts[STAT_WRITES]);
    text_add(out, ", %smerge=%" PRIu64 "/%" PRIu64, prefix, counts[STAT_READ_MERGES],
             counts[STAT_WRITE_MERGES]);
    text_add(out, ", %sticks=%" PRIu64 "/%" PRIu64, prefix, counts[STAT_READ_MS],
             counts[STAT_WRITE_MS]);
    text_add(out, ", %sin_queue=%" PRIu64 ", %sutil=%3.2f%%", prefix, counts[STAT_QUEUE_MS], prefix,
             disk->busy_percent);
}

static void add_disk(struct text *out, const struct disk_use *disk)
{
    text_add(out, "%s%s: ", disk->stacked ? "    " : "  ", disk->node->name);
    add_disk_figures(out, "", &disk->own);
    if (disk->stacked) {
        text_add(out, ", ");
        add_disk_figures(out, "aggr", &disk->under);
    }
    text_add(out, "\n");
}

void report_fio_normal(const struct fio_summary *summary, const struct result *result,
                       struct text *out)
{
    const struct summary_entry *entries = summary->entries;
    const json_t *warnings = result ? result_part(result, "warnings") : NULL;
    text_add(out, "\n");
    for (uint32_t i = 0; i < summary->entry_count; i++)
        add_entry(out, summary, &entries[i]);
    for (uint32_t i = 0; i < summary->entry_count; i++)
        if (i == 0 || entries[i].job->group != entries[i - 1].job->group)
            add_group(out, summary, entries[i].job);
    text_add(out, "%s", summary->disk_count ? "\nDisk stats (read/write):\n" : "");
    for (uint32_t i = 0; i < summary->disk_count; i++)
        add_disk(out, &summary->disks[i]);
    if (summary->file_changes) {
        text_add(out, "\nstrata: ");
        text_add_printable(out, summary->file_changes);
        text_add(out, "\n");
    }
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const json_t *warning = json_array_get(warnings, i);
        text_add(out, "%sstrata: warning (%s): ", i ? "" : "\n", json_get_text(warning, "code"));
        text_add_printable(out, json_get_text(warning, "message"));
        text_add(out, "\n");
    }
}
