#include "core/engine/request_log.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/output.h"
#include "core/engine/log_queue.h"

#define LINE_BYTES 128

struct request_log {
    struct output output;
    struct log_queue *queue;
    uint64_t origin_ns;
    char text[LOG_PAGE_BYTES / sizeof(struct log_entry) * LINE_BYTES];
};

static void write_heading(struct request_log *log)
{
    output_write(&log->output, REQUEST_LOG_HEADING "\n", sizeof REQUEST_LOG_HEADING);
}

static void write_page(const struct log_page *page)
{
    struct request_log *log = page->owner;
    struct log_entry entry;
    if (log->output.descriptor < 0)
        write_heading(log);
    char *at = log->text;
    for (size_t done = 0; done < page->length; done += sizeof entry) {
        memcpy(&entry, page->bytes + done, sizeof entry);
        at = log_put_number(at, entry.start_ns - log->origin_ns, ',');
        at = stpcpy(log_put_number(at, page->thread, ','), entry.op);
        *at++ = ',';
        at = log_put_number(at, entry.offset, ',');
        at = log_put_number(at, entry.length, ',');
        at = log_put_number(at, entry.latency_ns, ',');
        at = log_put_number(at, (uint64_t)entry.error_number, '\n');
    }
    output_write(&log->output, log->text, (size_t)(at - log->text));
}

struct request_log *request_log_open(const char *path, uint64_t origin_ns, struct error *error)
{
    struct request_log *log = must_allocate(1, sizeof *log);
    log->origin_ns = origin_ns;
    if (output_open(&log->output, path, error)) {
        if (log->output.descriptor >= 0)
            write_heading(log);
        const int number = log->output.error_number;
        if (number == 0 && (log->queue = log_queue_open(error)))
            return log;
        output_close(&log->output, &(struct error){0});
        if (number)
            error_set_errno(error, number, "cannot write the log %s", path);
    }
    free(log);
    return NULL;
}

struct log_page *log_page_open(struct request_log *log, uint32_t thread)
{
    struct log_page *page = must_allocate(1, sizeof *page);
    *page = (struct log_page){log->queue, write_page, log, thread};
    return page;
}

void log_page_add(struct log_page *page, const struct log_entry *entry)
{
    log_page_put(page, entry, sizeof *entry);
}

void log_page_close(struct log_page *page)
{
    if (page && page->length > 0)
        log_page_hand_over(page);
    free(page);
}

uint64_t request_log_waited_ns(struct request_log *log)
{
    return log_queue_waited_ns(log->queue);
}

bool request_log_close(struct request_log *log, struct error *error)
{
    log_queue_close(log->queue);
    const bool ok = output_close(&log->output, error);
    free(log);
    return ok;
}
