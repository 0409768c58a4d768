/* Figures that several of fio's forms show. */
#include <math.h>

#include "cli/report/fio/forms.h"
#include "core/base/memory.h"

const struct latencies no_latencies;

uint64_t whole_ms(uint64_t ns)
{
    return ns ? max_u64(1, (ns + NS_PER_MS / 2) / NS_PER_MS) : 0;
}

struct group_figures group_figures_of(const struct fio_summary *summary, uint32_t group,
                                      size_t direction)
{
    struct group_figures all = {.shortest_ns = UINT64_MAX, .slowest = INFINITY};
    for (uint32_t i = 0; i < summary->entry_count; i++) {
        const struct summary_entry *entry = &summary->entries[i];
        uint64_t bytes = 0, runtime_ns = 0;
        for (size_t own = 0; own < DIRECTIONS && entry->job->group == group; own++) {
            const struct direction_stats *stats = &entry->stats->by[own];
            if (stats->bytes > 0 && (own == direction || direction == DIRECTIONS)) {
                bytes += stats->bytes;
                runtime_ns = max_u64(runtime_ns, stats->runtime_ns);
            }
        }
        if (runtime_ns == 0)
            continue;
        const double rate = (double)bytes * 1e9 / (double)runtime_ns;
        all.bytes += bytes;
        all.shortest_ns = min_u64(all.shortest_ns, runtime_ns);
        all.longest_ns = max_u64(all.longest_ns, runtime_ns);
        all.slowest = fmin(all.slowest, rate);
        all.fastest = fmax(all.fastest, rate);
        all.bytes_per_s = (double)all.bytes * 1e9 / (double)all.longest_ns;
    }
    return all;
}

static struct block block_of(const struct fio_summary *summary, const struct summary_entry *entry,
                             size_t index, const struct direction_stats *stats)
{
    static const char *const names[] = {"read", "write", "trim", "mixed"};
    const struct job_spec *spec = entry->job->spec;
    const double group = stats->bytes_per_s.count
                             ? group_figures_of(summary, entry->job->group, index).bytes_per_s
                             : 0;
    return (struct block){names[index],
                          index,
                          stats,
                          stats->ios ? whole_ms(stats->runtime_ns) : 0,
                          spec->disable_slat ? &no_latencies : &stats->submission,
                          spec->disable_clat ? &no_latencies : direction_completion(stats),
                          spec->disable_lat ? &no_latencies : &stats->latency,
                          group > 0 ? fmin(100, 100 * stats->bytes_per_s.mean / group) : 0};
}

struct blocks *blocks_of(const struct fio_summary *summary, const struct summary_entry *entry)
{
    const uint64_t unified = entry->job->spec->unified_rw_reporting;
    struct blocks *blocks = must_allocate(1, sizeof *blocks);
    for (size_t i = 0; i < DIRECTIONS; i++) {
        if (unified != UNIFIED_MIXED)
            blocks->at[blocks->count++] = block_of(summary, entry, i, &entry->stats->by[i]);
        if (unified != UNIFIED_NONE)
            direction_stats_merge(&blocks->mixed, &entry->stats->by[i]);
    }
    if (unified != UNIFIED_NONE)
        blocks->at[blocks->count++] = block_of(summary, entry, DIRECTIONS, &blocks->mixed);
    return blocks;
}

double cpu_percent(const struct job_stats *stats, uint64_t used_ns)
{
    return stats->runtime_ns ? 100 * (double)used_ns / (double)stats->runtime_ns : 0;
}

/* As in fio, a class that has anything shows at least 0.1. */
void depth_percents(const uint64_t counts[DEPTH_CLASSES], double percents[DEPTH_CLASSES])
{
    uint64_t total = 0;
    for (size_t i = 0; i < DEPTH_CLASSES; i++)
        total += counts[i];
    for (size_t i = 0; i < DEPTH_CLASSES; i++)
        percents[i] = counts[i] ? fmax(0.1, 100 * (double)counts[i] / (double)total) : 0;
}

const char *latency_class_name(size_t index)
{
    static const char *const names[] = {"2",   "4",   "10",  "20",   "50",   "100",
                                        "250", "500", "750", "1000", "2000", ">=2000"};
    return names[index < 20 ? index % 10 : index - 20];
}

static uint64_t class_limit_ns(size_t index)
{
    static const uint64_t limits[] = {2, 4, 10, 20, 50, 100, 250, 500, 750, 1000, 2000};
    if (index == LATENCY_CLASSES - 1)
        return UINT64_MAX;
    return index < 10   ? limits[index]
           : index < 20 ? limits[index - 10] * NS_PER_US
                        : limits[index - 20] * NS_PER_MS;
}

void latency_percents(const struct summary_entry *entry, double percents[LATENCY_CLASSES])
{
    uint64_t counts[LATENCY_CLASSES] = {0}, total = 0;
    for (size_t i = 0; i < DIRECTIONS && !entry->job->spec->disable_clat; i++) {
        const struct histogram *histogram = &direction_completion(&entry->stats->by[i])->histogram;
        total += histogram->count;
        for (size_t bucket = 0, kind = 0; histogram->count && bucket < HISTOGRAM_BUCKETS;
             bucket++) {
            while (histogram_bucket_floor(bucket) >= class_limit_ns(kind))
                kind++;
            counts[kind] += histogram->buckets[bucket];
        }
    }
    for (size_t i = 0; i < LATENCY_CLASSES; i++)
        percents[i] = counts[i] ? fmax(0.01, 100 * (double)counts[i] / (double)total) : 0;
}

uint64_t latency_percentile(const struct latencies *latencies, double percent)
{
    return histogram_quantile(&latencies->histogram, percent / 100);
}

void add_calendar_time(struct text *out, struct timespec time)
{
    struct tm local;
    char words[64] = "";
    if (localtime_r(&time.tv_sec, &local))
        strftime(words, sizeof words, "%a %b %e %H:%M:%S %Y", &local);
    text_add(out, "%s", words);
}
