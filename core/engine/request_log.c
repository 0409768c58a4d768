#include "core/engine/request_log.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/memory.h"

#define LOG_PAGE_ENTRIES 1024
#define RING_PAGES 64
#define LINE_BYTES 128

struct log_page {
    struct request_log *log;
    uint32_t thread;
    uint32_t count;
    struct log_entry entries[LOG_PAGE_ENTRIES];
};

struct request_log {
    int descriptor;
    const char *path;
    uint64_t origin_ns;
    pthread_t writer;
    int error_number;
    char text[LOG_PAGE_ENTRIES * LINE_BYTES];

    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t taken, written, waited_ns;
    bool closing;
    struct log_page ring[RING_PAGES];
};

/* Several times faster than printf, which could not keep up with an NVMe disk. */
static char *put_number(char *at, uint64_t number, char separator)
{
    char digits[20];
    size_t count = 0;
    do
        digits[count++] = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    while (count > 0)
        *at++ = digits[--count];
    *at = separator;
    return at + 1;
}

static void write_page(struct request_log *log, const struct log_page *page)
{
    char *at = log->text;
    for (const struct log_entry *entry = page->entries; entry < page->entries + page->count;
         entry++) {
        at = put_number(at, entry->start_ns - log->origin_ns, ',');
        at = stpcpy(put_number(at, page->thread, ','), entry->op);
        *at++ = ',';
        at = put_number(at, entry->offset, ',');
        at = put_number(at, entry->length, ',');
        at = put_number(at, entry->latency_ns, ',');
        at = put_number(at, (uint64_t)entry->error_number, '\n');
    }
    if (!log->error_number && !file_write_all(log->descriptor, log->text, (size_t)(at - log->text)))
        log->error_number = errno;
}

static void *writer_main(void *argument)
{
    struct request_log *log = argument;
    pthread_mutex_lock(&log->lock);
    while (log->written < log->taken || !log->closing) {
        if (log->written == log->taken) {
            pthread_cond_wait(&log->changed, &log->lock);
            continue;
        }
        const struct log_page *page = &log->ring[log->written % RING_PAGES];
        pthread_mutex_unlock(&log->lock);
        write_page(log, page);
        pthread_mutex_lock(&log->lock);
        log->written++;
        pthread_cond_broadcast(&log->changed);
    }
    pthread_mutex_unlock(&log->lock);
    return NULL;
}

struct request_log *request_log_open(int descriptor, const char *path, uint64_t origin_ns,
                                     struct error *error)
{
    static const char heading[] = "start_ns,thread,op,offset,length,latency_ns,error\n";
    struct request_log *log = must_allocate(1, sizeof *log);
    log->descriptor = descriptor;
    log->path = path;
    log->origin_ns = origin_ns;
    pthread_mutex_init(&log->lock, NULL);
    pthread_cond_init(&log->changed, NULL);
    const int number = file_write_all(descriptor, heading, sizeof heading - 1)
                           ? pthread_create(&log->writer, NULL, writer_main, log)
                           : errno;
    if (number == 0)
        return log;
    error_set_errno(error, number, "cannot write the log %s", path);
    close(descriptor);
    free(log);
    return NULL;
}

static void hand_over(struct log_page *page)
{
    struct request_log *log = page->log;
    pthread_mutex_lock(&log->lock);
    while (log->taken - log->written == RING_PAGES) {
        const uint64_t before_ns = clock_now(clock_real());
        pthread_cond_wait(&log->changed, &log->lock);
        log->waited_ns += clock_now(clock_real()) - before_ns;
    }
    log->ring[log->taken++ % RING_PAGES] = *page;
    pthread_cond_broadcast(&log->changed);
    pthread_mutex_unlock(&log->lock);
    page->count = 0;
}

struct log_page *log_page_open(struct request_log *log, uint32_t thread)
{
    struct log_page *page = must_allocate(1, sizeof *page);
    page->log = log;
    page->thread = thread;
    return page;
}

void log_page_add(struct log_page *page, const struct log_entry *entry)
{
    page->entries[page->count++] = *entry;
    if (page->count == LOG_PAGE_ENTRIES)
        hand_over(page);
}

void log_page_close(struct log_page *page)
{
    if (page && page->count > 0)
        hand_over(page);
    free(page);
}

uint64_t request_log_waited_ns(struct request_log *log)
{
    pthread_mutex_lock(&log->lock);
    const uint64_t waited_ns = log->waited_ns;
    pthread_mutex_unlock(&log->lock);
    return waited_ns;
}

bool request_log_close(struct request_log *log, struct error *error)
{
    pthread_mutex_lock(&log->lock);
    log->closing = true;
    pthread_cond_broadcast(&log->changed);
    pthread_mutex_unlock(&log->lock);
    pthread_join(log->writer, NULL);
    if (close(log->descriptor) != 0 && !log->error_number)
        log->error_number = errno;
    const bool ok = !log->error_number ||
                    fail_errno(error, log->error_number, "the log %s is incomplete", log->path);
    pthread_cond_destroy(&log->changed);
    pthread_mutex_destroy(&log->lock);
    free(log);
    return ok;
}
