/* Workers fill pages of binary entries; a thread of the queue's own formats and writes them. */
#ifndef STRATA_CORE_ENGINE_LOG_QUEUE_H
#define STRATA_CORE_ENGINE_LOG_QUEUE_H

#include <string.h>

#include "core/base/error.h"

#define LOG_PAGE_BYTES 40960

struct log_page {
    struct log_queue *queue;
    void (*write)(const struct log_page *page); /* called on the queue's thread, in order */
    void *owner;
    uint32_t thread;
    size_t length;
    uint8_t bytes[LOG_PAGE_BYTES];
};

struct log_queue *log_queue_open(struct error *error);

/* How long workers have waited for the writer. */
uint64_t log_queue_waited_ns(struct log_queue *queue);

/* Writes what is left. */
void log_queue_close(struct log_queue *queue);

/* Passes a copy on, and empties the page. It waits if the writer is far behind: nothing is lost. */
void log_page_hand_over(struct log_page *page);

static inline void log_page_put(struct log_page *page, const void *entry, size_t bytes)
{
    memcpy(page->bytes + page->length, entry, bytes);
    page->length += bytes;
    if (page->length + bytes > LOG_PAGE_BYTES)
        log_page_hand_over(page);
}

/* Several times faster than printf, which could not keep up with an NVMe disk. */
static inline char *log_put_number(char *at, uint64_t number, char separator)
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

#endif
