/* Where the engine and the backends report events. probes/run/collector.c is the one there is. */
#ifndef STRATA_CORE_ENGINE_EVENT_SINK_H
#define STRATA_CORE_ENGINE_EVENT_SINK_H

#include "core/engine/target.h"
#include "core/result/events.h"

/* Any thread may call these. */
struct event_sink {
    /* `at_ns` is by the run's clock, or 0 for now. The sink fills in the target's index. */
    void (*add)(struct event_sink *sink, const struct target *target, struct event event);

    /* A thread group has ended: if the caller is the result's owner, that is brought up to date. */
    void (*settle)(struct event_sink *sink);

    /*
     * strata itself resets the target: from now until `until_ns`, which a later call may move, what
     * follows from that is harmless. A timeout is not: the driver has lost a command.
     */
    void (*expect_reset)(struct event_sink *sink, const struct target *target, uint64_t until_ns);
};

#endif
