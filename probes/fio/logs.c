/* Words the rows of logs and iologs, and appends them to their files, on the queue's thread. */
#include "probes/fio/logs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/memory.h"

#define LINE_BYTES 96
#define PAGE_ROWS (LOG_PAGE_BYTES / sizeof(struct log_row))

bool log_path(const struct fio_job *job, enum log_kind kind, char path[PATH_MAX])
{
    static const char *const suffixes[] = {"bw", "iops", "lat", "clat", "slat", "clat_hist"};
    const struct job_spec *spec = job->spec;
    const char *const stems[] = {spec->bw_log,
                                 spec->iops_log,
                                 spec->disable_lat ? NULL : spec->lat_log,
                                 spec->disable_clat ? NULL : spec->lat_log,
                                 spec->disable_slat ? NULL : spec->lat_log,
                                 spec->disable_clat ? NULL : spec->hist_log};
    const char *stem = stems[kind];
    char number[16] = "";
    if (spec->per_job_logs)
        text_format(number, sizeof number, ".%u", job->index + 1);
    if (stem)
        text_format(path, PATH_MAX, "%s_%s%s.log", *stem ? stem : job->name, suffixes[kind],
                    number);
    return stem != NULL;
}

static bool append(const char *path, int flags, const char *text, size_t length,
                   struct error *error)
{
    const int descriptor =
        open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | flags, 0666);
    const bool ok = descriptor >= 0 && file_write_all(descriptor, text, length);
    const int number = errno;
    if (descriptor >= 0)
        close(descriptor);
    return ok || fail_errno(error, number, "cannot write the log %s", path);
}

static uint64_t value_of(const struct log_row *row, enum log_kind kind, bool windowed)
{
    if (kind == LOG_IOPS)
        return windowed ? (uint64_t)(row->iops + 0.5F) : 1;
    if (kind != LOG_BANDWIDTH)
        return row->latency_ns[kind - LOG_TOTAL];
    return windowed ? (uint64_t)(row->bytes_per_s / KIB + 0.5F)
                    : row->length * NS_PER_S / max_u64(1, row->latency_ns[0]) / KIB;
}

static char *put_column(char *at, uint64_t number)
{
    at = log_put_number(at, number, ',');
    *at = ' ';
    return at + 1;
}

static size_t format_page(const struct log_page *page, const struct job_spec *spec,
                          enum log_kind kind, char *text)
{
    struct log_row row;
    char *at = text;
    for (size_t done = 0; done < page->length; done += sizeof row) {
        memcpy(&row, page->bytes + done, sizeof row);
        if (kind >= LOG_TOTAL && spec->log_avg_ms && row.iops == 0)
            continue;
        at = put_column(put_column(at, row.time_ms), value_of(&row, kind, spec->log_avg_ms));
        at = put_column(put_column(at, row.direction), row.length);
        at = log_put_number(spec->log_offset ? put_column(at, row.offset) : at, 0, '\n');
    }
    return (size_t)(at - text);
}

/* To logs that jobs share, fio only ever adds. */
static void write_page(const struct log_page *page)
{
    struct job_log *log = page->owner;
    struct log_writer *writer = log->writer;
    const struct job_spec *spec = log->job->spec;
    const int flags = !log->begun && spec->per_job_logs ? O_TRUNC : 0;
    char path[PATH_MAX];
    size_t length = 0;
    log->begun = true;
    for (enum log_kind kind = 0; kind < LOG_HISTOGRAM && !writer->failed; kind++) {
        if (!log_path(log->job, kind, path))
            continue;
        if (kind == LOG_SUBMISSION && !log->splits)
            length = 0;
        else if (kind != LOG_COMPLETION || spec->disable_lat || log->splits) /* else as the total */
            length = format_page(page, spec, kind, writer->text);
        writer->failed = !append(path, flags, writer->text, length, &writer->error);
    }
}

static void write_histogram_page(const struct log_page *page)
{
    struct job_log *log = page->owner;
    const struct job_spec *spec = log->job->spec;
    const int flags = !log->histogram_begun && spec->per_job_logs ? O_TRUNC : 0;
    const size_t stride = (size_t)1 << spec->log_hist_coarseness;
    struct text text = {0};
    struct histogram_row row;
    char path[PATH_MAX];
    log->histogram_begun = true;
    for (size_t done = 0; done < page->length; done += sizeof row) {
        memcpy(&row, page->bytes + done, sizeof row);
        text_add(&text, "%" PRIu64 ", %" PRIu32 ", %" PRIu32, row.time_ms, row.direction,
                 row.length);
        for (size_t first = 0; first < HISTOGRAM_LOG_BINS; first += stride) {
            uint64_t count = 0;
            for (size_t bin = first; bin < first + stride; bin++)
                count += row.bins[bin];
            text_add(&text, ", %" PRIu64, count);
        }
        text_add(&text, "\n");
    }
    if (!log->writer->failed && log_path(log->job, LOG_HISTOGRAM, path))
        log->writer->failed =
            !append(path, flags, text_string(&text), text.length, &log->writer->error);
    text_free(&text);
}

/* Version 3. As in fio, it is added to what the file holds. */
static void write_iolog_page(const struct log_page *page)
{
    static const char *const actions[OPERATION_COUNT] = {"read", "write",
                                                         "datasync", [OP_DISCARD] = "trim"};
    struct job_log *log = page->owner;
    const struct fio_job *job = log->job;
    struct text text = {0};
    struct iolog_row row;
    if (!log->iolog_begun)
        text_add(&text, "fio version 3 iolog\n");
    for (uint32_t i = 0; !log->iolog_begun && i < job->extent_count; i++)
        text_add(&text, "0 %s add\n0 %s open\n", job->extents[i].path, job->extents[i].path);
    log->iolog_begun = true;
    for (size_t done = 0; done < page->length; done += sizeof row) {
        memcpy(&row, page->bytes + done, sizeof row);
        text_add(&text, "%" PRIu64 " %s %s %" PRIu64 " %" PRIu32 "\n", row.time_us,
                 job->extents[row.file].path,
                 row.op == OP_FLUSH && row.with_metadata ? "sync" : actions[row.op], row.offset,
                 row.length);
    }
    if (!log->writer->failed)
        log->writer->failed = !append(job->spec->write_iolog, 0, text_string(&text), text.length,
                                      &log->writer->error);
    text_free(&text);
}

struct job_log *job_log_new(struct log_writer *writer, const struct fio_job *job, bool splits,
                            struct arena *arena)
{
    if (!job_logs(job->spec) || writer->failed)
        return NULL;
    if (!writer->queue) {
        writer->text = arena_allocate(arena, PAGE_ROWS, LINE_BYTES);
        writer->queue = log_queue_open(&writer->error);
        writer->failed = !writer->queue;
    }
    struct job_log *log = arena_allocate(arena, 1, sizeof *log);
    *log = (struct job_log){writer,
                            job,
                            splits,
                            .page = {writer->queue, write_page, log},
                            .iolog_page = {writer->queue, write_iolog_page, log},
                            .histogram_page = {writer->queue, write_histogram_page, log}};
    return writer->failed ? NULL : log;
}

void log_writer_close(struct log_writer *writer, struct result *result)
{
    const uint64_t waited_ns = writer->queue ? log_queue_waited_ns(writer->queue) : 0;
    if (waited_ns > 10 * NS_PER_MS)
        result_warn(result, "log", "the logs held requests back for %s: add log_avg_msec",
                    show_ns(waited_ns).text);
    if (writer->queue)
        log_queue_close(writer->queue);
    writer->error.faultless = true;
    if (writer->failed)
        result_add_error(result, &writer->error);
}
