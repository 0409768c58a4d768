#include "probes/fio/source/record.h"

#include <string.h>

#include "core/base/memory.h"

struct totals totals_of(const struct direction_stats *stats)
{
    return (struct totals){stats->ios, stats->bytes, stats->latency.histogram.sum};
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
    record->logging = logging && job_logs(spec);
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

void record_in_log(struct record *record, enum direction direction, const struct request *request,
                   uint64_t now_ns)
{
    const uint64_t latency_ns = now_ns - request->start_ns;
    record->window_max_ns[direction] = max_u64(record->window_max_ns[direction], latency_ns);
    if (!record->windows[WINDOW_LOG].length_ns)
        log_add(record->writer, record->job, &record->page,
                &(struct log_row){log_time_ms(record, now_ns), latency_ns, request->offset,
                                  request->length, direction});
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
    const uint64_t latency_ns = record->job->spec->log_max_value
                                    ? record->window_max_ns[direction]
                                    : (now.latency_ns - before.latency_ns) / max_u64(1, ios);
    record->window_max_ns[direction] = 0;
    log_add(record->writer, record->job, &record->page,
            &(struct log_row){log_time_ms(record, window->end_ns), latency_ns, 0, 0, direction,
                              (float)rate, (float)iops});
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

void record_finish(struct record *record)
{
    if (record->start_ns)
        read_usage(record);
    log_hand_over(record->writer, &record->page);
}
