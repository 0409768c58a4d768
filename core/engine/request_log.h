/* --log. Workers fill pages of binary records; a thread of its own formats and writes them. */
#ifndef STRATA_CORE_ENGINE_REQUEST_LOG_H
#define STRATA_CORE_ENGINE_REQUEST_LOG_H

#include "core/base/error.h"

#define LOG_PAGE_ENTRIES 1024

struct log_entry {
    uint64_t start_ns, latency_ns, offset;
    const char *op;
    uint32_t length;
    int32_t error_number;
};

struct log_page {
    uint32_t thread;
    uint32_t count;
    struct log_entry entries[LOG_PAGE_ENTRIES];
};

struct request_log;

/* Takes over the descriptor. Times are logged from `origin_ns`. `path` is for messages. */
struct request_log *request_log_open(int descriptor, const char *path, uint64_t origin_ns,
                                     struct error *error);

/* Empties the page. It waits if the writer is far behind, rather than lose a line. */
void request_log_take(struct request_log *log, struct log_page *page);

/* How long workers have waited for the writer. */
uint64_t request_log_waited_ns(struct request_log *log);

/* Writes what is left. False if any line could not be written. */
bool request_log_close(struct request_log *log, struct error *error);

#endif
