/* --output-format=terse, versions 3 to 5: a line for each job. Latencies are in microseconds. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/report/fio/forms.h"

/* A name must not make another field, or another line. */
static void add_field(struct text *out, const char *foreign)
{
    text_add(out, ";");
    const size_t start = out->length;
    text_add_printable(out, foreign);
    for (size_t i = start; i < out->length; i++)
        if (out->bytes[i] == ';')
            out->bytes[i] = ',';
}

static void add_latencies(struct text *out, const struct latencies *latencies)
{
    text_add(out, ";%" PRIu64 ";%" PRIu64 ";%f;%f",
             histogram_min(&latencies->histogram) / NS_PER_US, latencies->histogram.max / NS_PER_US,
             latencies_mean(latencies) / 1e3, latencies_deviation(latencies) / 1e3);
}

static void add_block(struct text *out, const struct block *block, const struct job_spec *spec,
                      uint32_t version)
{
    const struct direction_stats *stats = block->stats;
    const struct rate_samples *rate = &stats->bytes_per_s;
    const bool listed = (spec->clat_percentiles || spec->lat_percentiles) && !spec->gtod_reduce;
    text_add(out, ";%" PRIu64 ";%" PRIu64 ";%" PRIu64 ";%" PRIu64, stats->bytes / KIB,
             (uint64_t)direction_bytes_per_s(stats) / KIB, (uint64_t)direction_iops(stats),
             block->runtime_ms);
    add_latencies(out, block->submission);
    add_latencies(out, block->completion);
    for (size_t i = 0; i < PERCENTILE_LIMIT; i++) {
        const double percent = spec->percentile_list.values[i];
        if (listed && i < spec->percentile_list.count)
            text_add(out, ";%f%%=%" PRIu64, percent,
                     latency_percentile(spec->lat_percentiles ? block->total : block->completion,
                                        percent) /
                         NS_PER_US);
        else
            text_add(out, ";0%%=0");
    }
    add_latencies(out, block->total);
    text_add(out, ";%" PRIu64 ";%" PRIu64 ";%f%%;%f;%f", (uint64_t)rate->min / KIB,
             (uint64_t)rate->max / KIB, block->share, rate->mean / KIB, rate->deviation / KIB);
    if (version == 5)
        text_add(out, ";%" PRIu64 ";%" PRIu64 ";%" PRIu64 ";%f;%f;%" PRIu64, rate->count,
                 (uint64_t)stats->iops.min, (uint64_t)stats->iops.max, stats->iops.mean,
                 stats->iops.deviation, stats->iops.count);
}

static void add_disk(struct text *out, const char *name, const struct disk_figures *disk)
{
    static const size_t fields[] = {STAT_READS,        STAT_WRITES,  STAT_READ_MERGES,
                                    STAT_WRITE_MERGES, STAT_READ_MS, STAT_WRITE_MS,
                                    STAT_QUEUE_MS};
    add_field(out, name);
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        text_add(out, ";%" PRIu64, disk->counts[fields[i]]);
    text_add(out, ";%.2f%%", disk->busy_percent);
}

/* A field of their own would change the count of fields, so the warnings follow the version. */
static void add_version(struct text *out, const struct result *result)
{
    struct text words = {0};
    text_add(&words, FIO_VERSION);
    EACH_JSON (warning, result ? result_part(result, "warnings") : NULL)
        text_add(&words, " warning (%s): %s.", json_get_text(warning, "code"),
                 json_get_text(warning, "message"));
    add_field(out, text_string(&words));
    text_free(&words);
}

static void add_entry(struct text *out, const struct fio_summary *summary,
                      const struct summary_entry *entry, const struct result *result,
                      uint32_t version)
{
    const struct job_spec *spec = entry->job->spec;
    const struct job_stats *stats = entry->stats;
    text_add(out, "%u", version);
    add_version(out, result);
    add_field(out, entry->job->name);
    text_add(out, ";%u;%d", entry->job->group, entry->error_number);
    struct blocks *blocks = blocks_of(summary, entry);
    for (size_t i = 0; i < blocks->count; i++)
        if (blocks->at[i].index != DIRECTION_TRIM || version > 3)
            add_block(out, &blocks->at[i], spec, version);
    free(blocks);
    text_add(out, ";%f%%;%f%%;%" PRIu64 ";%" PRIu64 ";%" PRIu64,
             cpu_percent(stats, stats->usage.user_ns), cpu_percent(stats, stats->usage.system_ns),
             stats->usage.switches, stats->usage.major_faults, stats->usage.minor_faults);
    double depths[DEPTH_CLASSES], latencies[LATENCY_CLASSES];
    depth_percents(stats->depths, depths);
    for (size_t i = 0; i < DEPTH_CLASSES; i++)
        text_add(out, ";%.1f%%", depths[i]);
    latency_percents(entry, latencies);
    for (size_t i = 0; i < 10; i++) /* its first class is all up to 2 us */
        latencies[10] += latencies[i];
    for (size_t i = 10; i < LATENCY_CLASSES; i++)
        text_add(out, ";%.2f%%", latencies[i]);
    for (uint32_t i = 0; i < summary->disk_count; i++) {
        add_disk(out, summary->disks[i].node->name, &summary->disks[i].own);
        if (summary->disks[i].stacked)
            add_disk(out, "slaves", &summary->disks[i].under);
    }
    if (spec->continue_on_error)
        text_add(out, ";%" PRIu64 ";%d", stats->error_count, stats->first_error);
    if (spec->description && *spec->description)
        add_field(out, spec->description);
    text_add(out, "\n");
}

void report_fio_terse(const struct fio_summary *summary, const struct result *result,
                      uint32_t version, struct text *out)
{
    for (uint32_t i = 0; i < summary->entry_count; i++)
        add_entry(out, summary, &summary->entries[i], i == 0 ? result : NULL, version);
}
