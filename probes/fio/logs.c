#include "probes/fio/logs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/memory.h"

#define PAGE_ROWS 2048

struct row_page {
    struct row_page *next;
    const struct fio_job *job;
    size_t count;
    struct log_row rows[PAGE_ROWS];
};

bool log_path(const struct fio_job *job, enum log_kind kind, char path[PATH_MAX])
{
    static const char *const suffixes[] = {"bw", "iops", "lat", "clat", "slat"};
    const struct job_spec *spec = job->spec;
    const char *const stems[] = {
        spec->bw_log, spec->iops_log, spec->disable_lat ? NULL : spec->lat_log,
        spec->disable_clat ? NULL : spec->lat_log, spec->disable_slat ? NULL : spec->lat_log};
    const char *stem = stems[kind];
    char number[16] = "";
    if (spec->per_job_logs)
        text_format(number, sizeof number, ".%u", job->index + 1);
    if (stem)
        text_format(path, PATH_MAX, "%s_%s%s.log", *stem ? stem : job->name, suffixes[kind],
                    number);
    return stem != NULL;
}

static bool append(const char *path, int flags, const struct text *text, struct error *error)
{
    const int descriptor =
        open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | flags, 0666);
    const bool ok = descriptor >= 0 && file_write_all(descriptor, text_string(text), text->length);
    const int number = errno;
    if (descriptor >= 0)
        close(descriptor);
    return ok || fail_errno(error, number, "cannot write the log %s", path);
}

bool logs_create(const struct fio_job *job, struct error *error)
{
    char path[PATH_MAX];
    for (enum log_kind kind = 0; kind < LOG_KINDS; kind++)
        if (log_path(job, kind, path) &&
            !append(path, job->spec->per_job_logs ? O_TRUNC : 0, &(struct text){0}, error))
            return false;
    return true;
}

void log_hand_over(struct log_writer *writer, struct row_page **page)
{
    if (!*page)
        return;
    pthread_mutex_lock(&writer->lock);
    *(writer->last ? &writer->last->next : &writer->first) = *page;
    writer->last = *page;
    pthread_mutex_unlock(&writer->lock);
    *page = NULL;
}

void log_add(struct log_writer *writer, const struct fio_job *job, struct row_page **page,
             const struct log_row *row)
{
    if (!*page) {
        *page = must_allocate(1, sizeof **page);
        (*page)->job = job;
    }
    (*page)->rows[(*page)->count++] = *row;
    if ((*page)->count == PAGE_ROWS)
        log_hand_over(writer, page);
}

static uint64_t value_of(const struct log_row *row, enum log_kind kind, bool windowed)
{
    if (kind == LOG_IOPS)
        return windowed ? (uint64_t)(row->iops + 0.5F) : 1;
    if (kind != LOG_BANDWIDTH)
        return row->latency_ns;
    return windowed ? (uint64_t)(row->bytes_per_s / KIB + 0.5F)
                    : row->length * NS_PER_S / max_u64(1, row->latency_ns) / KIB;
}

static void format_page(const struct row_page *page, enum log_kind kind, struct text *text)
{
    const struct job_spec *spec = page->job->spec;
    for (const struct log_row *row = page->rows; row < page->rows + page->count; row++) {
        if (kind >= LOG_TOTAL && spec->log_avg_ms && row->iops == 0)
            continue;
        const uint64_t value = value_of(row, kind, spec->log_avg_ms);
        if (spec->log_offset)
            text_add(text, "%" PRIu64 ", %" PRIu64 ", %u, %u, %" PRIu64 ", 0\n", row->time_ms,
                     value, row->direction, row->length, row->offset);
        else
            text_add(text, "%" PRIu64 ", %" PRIu64 ", %u, %u, 0\n", row->time_ms, value,
                     row->direction, row->length);
    }
}

static void write_page(struct log_writer *writer, const struct row_page *page)
{
    struct text text = {0};
    char path[PATH_MAX];
    for (enum log_kind kind = 0; kind < LOG_SUBMISSION && !writer->failed; kind++) {
        if (!log_path(page->job, kind, path))
            continue;
        if (kind != LOG_COMPLETION || page->job->spec->disable_lat) { /* else as the total */
            text_free(&text);
            format_page(page, kind, &text);
        }
        writer->failed = !append(path, 0, &text, &writer->error);
    }
    text_free(&text);
}

void logs_write_pending(struct log_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    struct row_page *page = writer->first;
    writer->first = writer->last = NULL;
    pthread_mutex_unlock(&writer->lock);
    for (struct row_page *next; page; page = next) {
        next = page->next;
        write_page(writer, page);
        free(page);
    }
}
