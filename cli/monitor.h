/* Following a run as it goes: the progress line or a live view on a terminal, and --stream. */
#ifndef STRATA_CLI_MONITOR_H
#define STRATA_CLI_MONITOR_H

#include "cli/report/page.h"
#include "core/base/output.h"
#include "core/engine/run_context.h"

struct running_total {
    uint64_t at_ns, ios, bytes;
};

struct monitor {
    bool terminal, drawn;
    size_t live_rows; /* of the live view that is on the terminal */
    struct style style;
    struct output stream;
    uint64_t planned_ns;

    uint64_t opened_ns, begun_ns; /* begun: the probe itself, after any preparation */
    char activity[64];
    uint64_t activity_ios, activity_bytes;
    struct running_total total, last_drawn, last_streamed;
};

/* `stream_path` may be NULL. */
bool monitor_open(struct monitor *monitor, const char *stream_path, uint64_t planned_ns,
                  struct error *error);
void monitor_observe(void *observer,
                     const struct progress *progress); /* a run context's `observe` */

/* Clears the line and ends the stream. False if the stream is incomplete. */
bool monitor_close(struct monitor *monitor, struct error *error);

#endif
