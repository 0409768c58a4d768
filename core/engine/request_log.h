/* --log. Workers fill pages of binary records; a thread of its own formats and writes them. */
#ifndef STRATA_CORE_ENGINE_REQUEST_LOG_H
#define STRATA_CORE_ENGINE_REQUEST_LOG_H

#include "core/base/error.h"

#define REQUEST_LOG_HEADING "start_ns,thread,op,offset,length,latency_ns,error"

struct log_entry {
    uint64_t start_ns, latency_ns, offset;
    const char *op;
    uint32_t length;
    int32_t error_number;
};

struct request_log;

/* Times are logged from `origin_ns`. An older file stays until a request is logged. */
struct request_log *request_log_open(const char *path, uint64_t origin_ns, struct error *error);

/* One thread's page. Adding to a full one waits if the writer is far behind: no line is lost. */
struct log_page *log_page_open(struct request_log *log, uint32_t thread);
void log_page_add(struct log_page *page, const struct log_entry *entry);
void log_page_close(struct log_page *page); /* takes NULL */

/* How long workers have waited for the writer. */
uint64_t request_log_waited_ns(struct request_log *log);

/* Writes what is left. False if any line could not be written. */
bool request_log_close(struct request_log *log, struct error *error);

#endif
