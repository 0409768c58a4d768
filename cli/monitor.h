/* Following a run as it goes: the progress line or a live view on a terminal, and --stream. */
#ifndef STRATA_CLI_MONITOR_H
#define STRATA_CLI_MONITOR_H

#include "cli/report/page.h"
#include "core/engine/run_context.h"

struct odometer {
    uint64_t at_ns, ios, bytes;
};

struct monitor {
    bool terminal, drawn;
    size_t live_rows; /* of the live view that is on the terminal */
    struct style style;
    int stream; /* -1 without --stream */
    int stream_error_number;
    uint64_t planned_ns;

    uint64_t opened_ns, begun_ns; /* begun: the probe itself, after any preparation */
    char activity[64];
    uint64_t activity_ios, activity_bytes;
    struct odometer total, last_drawn, last_streamed;
};

void monitor_open(struct monitor *monitor, int stream, uint64_t planned_ns);
void monitor_observe(void *observer,
                     const struct progress *progress); /* a run context's `observe` */

/* Clears the line and ends the stream. False, with errno set, if the stream is incomplete. */
bool monitor_close(struct monitor *monitor);

#endif
