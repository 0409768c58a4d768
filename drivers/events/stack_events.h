/* What the kernel counts and logs about one target's stack, as events. One thread at a time. */
#ifndef STRATA_DRIVERS_EVENTS_STACK_EVENTS_H
#define STRATA_DRIVERS_EVENTS_STACK_EVENTS_H

#include "core/engine/event_sink.h"
#include "drivers/graph/graph.h"

struct stack_events;

/* From now on. `graph` must outlast it. */
struct stack_events *stack_events_open(const struct target *target, const struct graph *graph,
                                       struct event_sink *sink);
void stack_events_close(struct stack_events *events);

/* Takes what log_line_event has made of a line, if that is about this stack. */
void stack_events_hear(struct stack_events *events, struct event event);

/* Reads the disks' counts of timeouts and failed commands. `idle`: strata has none in flight. */
void stack_events_count(struct stack_events *events, uint64_t now_ns, bool idle);

#endif
