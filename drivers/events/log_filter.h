/* Which lines of the kernel's log tell of trouble, and which of those are about a given stack. */
#ifndef STRATA_DRIVERS_EVENTS_LOG_FILTER_H
#define STRATA_DRIVERS_EVENTS_LOG_FILTER_H

#include "core/result/events.h"
#include "drivers/graph/graph.h"
#include "drivers/os/os.h"

/* Whether the line tells of trouble, on whatever device; if so, sets the kind and the message. */
bool log_line_event(const struct log_line *line, struct event *event);

/* What the log calls the devices and controllers of one stack. */
struct log_names {
    size_t count;
    struct log_name *at;
};
struct log_names log_names_of(const struct graph *graph);
void log_names_free(struct log_names *names);

/* The device that the event's message is about, or whose controller it is about; or NULL. */
const struct node *log_names_find(const struct log_names *names, const struct event *event);

#endif
