#include "drivers/events/stack_events.h"

#include <stdlib.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "drivers/commands/own_errors.h"
#include "drivers/events/log_filter.h"
#include "drivers/os/sysfs.h"

#define ONE_RESET_NS (15 * NS_PER_S) /* lines that follow each other sooner tell of the same */

/* smartd and udisks poll a disk with a few commands, which count as failed even if all is well. */
#define QUERIES_ALLOWED 4
#define QUERIES_EVERY_NS (300 * NS_PER_S)

struct disk_counts {
    const struct node *disk;
    uint64_t timeouts;
    uint64_t errors, errors_at_ns; /* the last reading */
    int64_t accounted; /* of the errors that are not strata's own, those from before or reported */
    uint64_t queries, queries_since_ns;
    uint64_t echoes;   /* lines of the log that repeated what a reply to strata had said */
    uint64_t doubtful; /* from before, or reported */
};

struct stack_events {
    const struct target *target;
    struct event_sink *sink;
    struct log_names names;
    uint64_t reset_ns; /* of the last line that told of one */
    size_t disk_count;
    struct disk_counts disks[];
};

struct stack_events *stack_events_open(const struct target *target, const struct graph *graph,
                                       struct event_sink *sink)
{
    struct stack_events *events =
        must_allocate(1, sizeof *events + graph->nodes.count * sizeof *events->disks);
    *events = (struct stack_events){target, sink, log_names_of(graph)};
    EACH_NODE (node, graph->nodes) {
        if (node->kind != NODE_DISK || !*node->sysfs || !sysfs_has(node->sysfs, "device/ioerr_cnt"))
            continue;
        const struct node_activity now = node_read_activity(node);
        events->disks[events->disk_count++] =
            (struct disk_counts){node,
                                 now.timeouts,
                                 now.errors,
                                 .accounted = (int64_t)(now.errors - own_errors(node->sysfs)),
                                 .echoes = own_recovered_errors(node->sysfs),
                                 .doubtful = own_doubtful_errors(node->sysfs)};
    }
    return events;
}

void stack_events_close(struct stack_events *events)
{
    log_names_free(&events->names);
    free(events);
}

static bool is_echo(struct stack_events *events, const struct node *disk)
{
    for (size_t i = 0; i < events->disk_count; i++)
        if (events->disks[i].disk == disk &&
            events->disks[i].echoes < own_recovered_errors(disk->sysfs))
            return ++events->disks[i].echoes;
    return false;
}

/* One timeout or reset fills several lines: those that repeat it are only the kernel's words. */
void stack_events_hear(struct stack_events *events, struct event event)
{
    const struct node *node = log_names_find(&events->names, &event);
    if (!node)
        return;
    event.device = node->name;
    if (event.kind == EVENT_TIMEOUT && sysfs_has(node->whole->sysfs, "device/iotmo_cnt"))
        event.kind = EVENT_KERNEL_LOG;
    if (event.kind == EVENT_SENSE && is_echo(events, node))
        event.kind = EVENT_KERNEL_LOG;
    if (event.kind == EVENT_RESET) {
        if (events->reset_ns && event.at_ns < events->reset_ns + ONE_RESET_NS)
            event.kind = EVENT_KERNEL_LOG;
        events->reset_ns = event.at_ns;
    }
    events->sink->add(events->sink, events->target, event);
}

static void report_doubtful(struct stack_events *events, struct disk_counts *counts,
                            uint64_t now_ns)
{
    const uint64_t more = own_doubtful_errors(counts->disk->sysfs) - counts->doubtful;
    counts->doubtful += more;
    if (more > 0)
        events->sink->add(events->sink, events->target,
                          (struct event){EVENT_RETRY, .device = counts->disk->name, .at_ns = now_ns,
                                         .count = more, .harmless = true,
                                         .message = "a command failed while smartctl asked the "
                                                    "busy disk, perhaps one of its queries"});
}

static void report_errors(struct stack_events *events, struct disk_counts *counts)
{
    const int64_t more =
        (int64_t)(counts->errors - own_errors(counts->disk->sysfs)) - counts->accounted;
    if (more <= 0)
        return;
    counts->accounted += more;
    if (counts->queries == 0 ||
        counts->errors_at_ns > counts->queries_since_ns + QUERIES_EVERY_NS) {
        counts->queries = 0;
        counts->queries_since_ns = counts->errors_at_ns;
    }
    counts->queries += (uint64_t)more;
    const bool harmless = counts->queries <= QUERIES_ALLOWED;
    events->sink->add(
        events->sink, events->target,
        (struct event){EVENT_RETRY, .device = counts->disk->name, .at_ns = counts->errors_at_ns,
                       .count = (uint64_t)more, .harmless = harmless,
                       .message = harmless ? "a command failed, perhaps another program's query"
                                           : "a command failed, and may have been sent again"});
}

/*
 * The kernel counts a command before strata learns that it was its own. So while any may be in
 * flight, a reading is judged only at the next.
 */
void stack_events_count(struct stack_events *events, uint64_t now_ns, bool idle)
{
    for (struct disk_counts *counts = events->disks; counts < events->disks + events->disk_count;
         counts++) {
        report_errors(events, counts);
        report_doubtful(events, counts, now_ns);
        const struct node_activity now = node_read_activity(counts->disk);
        if (now.timeouts > counts->timeouts)
            events->sink->add(events->sink, events->target,
                              (struct event){EVENT_TIMEOUT, .device = counts->disk->name,
                                             .at_ns = now_ns,
                                             .count = now.timeouts - counts->timeouts,
                                             .message = "a command timed out in the kernel"});
        counts->timeouts = max_u64(counts->timeouts, now.timeouts);
        counts->errors = now.errors;
        counts->errors_at_ns = now_ns;
        if (idle)
            report_errors(events, counts);
    }
}
