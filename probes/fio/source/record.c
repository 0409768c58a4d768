/* A job's time, its windows of samples and logs, and its part in the engine's measurement. */
#include "probes/fio/source/record.h"

#include <string.h>

#include "core/base/memory.h"

struct totals totals_of(const struct direction_stats *stats)
{
    return (struct totals){stats->ios, stats->bytes, stats->latency.histogram.sum,
                           stats->submission.histogram.sum};
}

static uint64_t sample_ms(uint64_t own_ms, const char *log, const struct job_spec *spec)
{
    return log && spec->log_avg_ms ? spec->log_avg_ms : own_ms;
}

void record_start(struct record *record, uint64_t now_ns, bool logging)
{
    const struct job_spec *spec = record->job->spec;
    struct job_stats *stats = record->stats;
    if (record->start_ns) {
        const uint64_t error_count = stats->error_count;
        const int first_error = stats->first_error;
        memset(stats, 0, sizeof *stats);
        stats->error_count = error_count;
        stats->first_error = first_error;
    }
    record->start_ns = record->last_ns = record->next_window_ns = now_ns;
    record->usage_before = thread_usage_now();
    record->logging = logging && record->log;
    if (record->log)
        memset(record->log->histograms, 0, sizeof record->log->histograms);
    const uint64_t lengths_ms[] = {sample_ms(spec->bwavgtime_ms, spec->bw_log, spec),
                                   sample_ms(spec->iopsavgtime_ms, spec->iops_log, spec),
                                   record->logging ? spec->log_avg_ms : 0};
    for (size_t i = 0; i < WINDOWS; i++)
        record->windows[i] =
            (struct window){lengths_ms[i] * NS_PER_MS, now_ns + lengths_ms[i] * NS_PER_MS};
    struct timespec wall = {0};
    if (spec->log_unix_epoch)
        clock_gettime(CLOCK_REALTIME, &wall);
    record->epoch_ms = (uint64_t)wall.tv_sec * 1000 + (uint64_t)wall.tv_nsec / NS_PER_MS;
}

static uint64_t log_time_ms(const struct record *record, uint64_t at_ns)
{
    return record->epoch_ms + (at_ns - record->start_ns) / NS_PER_MS;
}

/* As in fio, the first request past a window's end closes it, and the last window is not logged. */
static void add_to_histogram(struct record *record, const struct log_row *request)
{
    struct histogram_row *row = &record->log->histograms[request->direction];
    const uint64_t window_ms = record->job->spec->log_hist_ms;
    const size_t bin = histogram_bucket(request->latency_ns[LOG_COMPLETION - LOG_TOTAL]);
    const uint64_t passed_ms = request->time_ms - max_u64(record->epoch_ms, row->time_ms);
    row->bins[min_u64(bin, HISTOGRAM_LOG_BINS - 1)]++;
    if (passed_ms < window_ms)
        return;
    row->time_ms = request->time_ms;
    row->direction = request->direction;
    row->length = request->length;
    log_page_put(&record->log->histogram_page, row, sizeof *row);
    *row = (struct histogram_row){request->time_ms - passed_ms % window_ms};
}

void record_in_log(struct record *record, enum direction direction, const struct request *request,
                   uint64_t now_ns)
{
    const uint64_t latency_ns = now_ns - request->start_ns;
    const uint64_t submission_ns = record->splits ? request->submitted_ns - request->start_ns : 0;
    const struct log_row row = {log_time_ms(record, now_ns),
                                request->offset,
                                {latency_ns, latency_ns - submission_ns, submission_ns},
                                request->length,
                                direction};
    uint64_t *most_ns = record->window_max_ns[direction];
    for (size_t i = 0; i < LOG_LATENCIES; i++)
        most_ns[i] = max_u64(most_ns[i], row.latency_ns[i]);
    if (record->job->spec->hist_log)
        add_to_histogram(record, &row);
    if (!record->windows[WINDOW_LOG].length_ns)
        log_page_put(&record->log->page, &row, sizeof row);
}

static void close_window(struct record *record, size_t index, enum direction direction)
{
    struct window *window = &record->windows[index];
    struct direction_stats *stats = &record->stats->by[direction];
    const struct totals now = totals_of(stats), before = window->before[direction];
    const double per_s = 1e9 / (double)window->length_ns;
    const uint64_t ios = now.ios - before.ios;
    const double iops = (double)ios * per_s, rate = (double)(now.bytes - before.bytes) * per_s;
    window->before[direction] = now;
    if (now.ios == 0 || (ios == 0 && !(record->active >> direction & 1)))
        return;
    if (index != WINDOW_LOG) {
        rate_samples_add(index == WINDOW_IOPS ? &stats->iops : &stats->bytes_per_s,
                         index == WINDOW_IOPS ? iops : rate);
        return;
    }
    const uint64_t latency_ns = (now.latency_ns - before.latency_ns) / max_u64(1, ios);
    const uint64_t submission_ns = (now.submission_ns - before.submission_ns) / max_u64(1, ios);
    struct log_row row = {log_time_ms(record, window->end_ns),
                          0,
                          {latency_ns, latency_ns - submission_ns, submission_ns},
                          0,
                          direction,
                          (float)rate,
                          (float)iops};
    if (record->job->spec->log_window_value == LOG_MAXIMUM)
        memcpy(row.latency_ns, record->window_max_ns[direction], sizeof row.latency_ns);
    memset(record->window_max_ns[direction], 0, sizeof row.latency_ns);
    log_page_put(&record->log->page, &row, sizeof row);
}

static void read_usage(struct record *record)
{
    const struct thread_usage now = thread_usage_now(), before = record->usage_before;
    record->stats->usage = (struct thread_usage){
        now.user_ns - before.user_ns, now.system_ns - before.system_ns,
        now.switches - before.switches, now.major_faults - before.major_faults,
        now.minor_faults - before.minor_faults};
}

static void close_windows(struct record *record, uint64_t now_ns)
{
    record->next_window_ns = now_ns + NS_PER_S;
    for (size_t i = 0; i < WINDOWS; i++) {
        struct window *window = &record->windows[i];
        for (; window->length_ns && window->end_ns <= now_ns; window->end_ns += window->length_ns)
            for (enum direction direction = 0; direction < DIRECTIONS; direction++)
                close_window(record, i, direction);
        if (window->length_ns)
            record->next_window_ns = min_u64(record->next_window_ns, window->end_ns);
    }
    read_usage(record);
}

void record_time(struct record *record, uint64_t now_ns)
{
    const uint64_t passed_ns = now_ns - record->last_ns;
    record->last_ns = now_ns;
    record->stats->runtime_ns += passed_ns;
    for (size_t i = 0; i < DIRECTIONS; i++)
        record->stats->by[i].runtime_ns += record->active >> i & 1 ? passed_ns : 0;
    if (now_ns >= record->next_window_ns)
        close_windows(record, now_ns);
}

static void add_counts(const struct job_stats *stats, struct measurement *measurement)
{
    _Static_assert((int)KIND_WRITE == DIRECTION_WRITE && (int)KIND_DISCARD == DIRECTION_TRIM,
                   "one order");
    struct op_counts *by_op = measurement->by_op;
    for (size_t i = 0; i < DIRECTIONS; i++) {
        by_op[i].ios += stats->by[i].ios;
        by_op[i].bytes += stats->by[i].bytes;
        if (stats->by[i].ios == 0)
            continue;
        histogram_merge(&by_op[i].latency, &stats->by[i].latency.histogram);
        histogram_merge(&measurement->latency, &stats->by[i].latency.histogram);
    }
    measurement->read_bytes += stats->by[DIRECTION_READ].bytes;
    measurement->write_bytes += stats->by[DIRECTION_WRITE].bytes;
    by_op[KIND_SYNC].ios += stats->sync.histogram.count;
    if (stats->sync.histogram.count > 0)
        histogram_merge(&by_op[KIND_SYNC].latency, &stats->sync.histogram);
}

void record_add_counts(const struct record *record, struct measurement *measurement)
{
    add_counts(record->stats, measurement);
    add_counts(record->aside, measurement);
}

void record_finish(struct record *record)
{
    if (record->start_ns)
        read_usage(record);
    uint64_t ios = 0;
    for (size_t i = 0; i < DIRECTIONS; i++)
        ios += record->stats->by[i].ios;
    if (record->log && ios > 0) /* even empty, lest an older log pass for this job's */
        log_page_hand_over(&record->log->page);
    if (record->log && ios > 0 && record->job->spec->hist_log)
        log_page_hand_over(&record->log->histogram_page);
    if (record->log && record->log->iolog_page.length > 0)
        log_page_hand_over(&record->log->iolog_page);
}
