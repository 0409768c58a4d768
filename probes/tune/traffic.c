/* Whether others are using the disks, who would feel the trials and spoil their figures. */
#include "core/base/interrupt.h"
#include "probes/tune/tune.h"

#define LISTEN_NS NS_PER_S
#define QUIET_REQUESTS_MOST 4 /* in that time, as of an idle filesystem's journal */

struct din {
    uint64_t requests, bytes;
    const struct node *uncounted; /* a disk that keeps no count, or NULL */
};

/* The whole disks': their settings are those of every partition and volume on them. */
static struct din total_traffic(const struct graph *graph)
{
    struct din total = {0};
    EACH_NODE (node, graph->nodes) {
        bool carries = false;
        EACH_NODE (device, graph->devices)
            carries = carries || (device->bottom && device->whole == node);
        struct device_counters seen = {0};
        if (carries)
            node_read_counters(node, &seen);
        total.uncounted = carries && !seen.known ? node : total.uncounted;
        total.requests += seen.read_ios + seen.write_ios + seen.discard_ios;
        total.bytes += seen.read_bytes + seen.write_bytes;
    }
    return total;
}

static bool hear_traffic(const struct run *run, struct din *heard)
{
    const struct graph *graph = target_graph(run->subjects[0].target);
    const struct clock *clock = run->context.clock;
    const struct din before = total_traffic(graph);
    clock->sleep_until(clock, clock_now(clock) + LISTEN_NS);
    const struct din after = total_traffic(graph);
    *heard = (struct din){after.requests - before.requests, after.bytes - before.bytes};
    return !interrupt_signal() &&
           (heard->requests > QUIET_REQUESTS_MOST || disturbs(heard->bytes, 0));
}

bool tune_refuse_traffic(struct error *error, const char *name, const char *evidence)
{
    error_set(error, STATUS_REFUSED, "busy",
              "other traffic is using the disks of %s (%s). Its users would feel the trials, and "
              "spoil the figures",
              name, evidence);
    error_advise(error, ": stop it, or accept that with {live}");
    error->faultless = true;
    return false;
}

/* It listens twice, since udev reads a disk once after each change. */
bool tune_check_quiet(struct run *run, struct error *error)
{
    const struct target *target = run->subjects[0].target;
    struct din heard;
    const struct node *uncounted = total_traffic(target_graph(target)).uncounted;
    if (uncounted)
        result_add_warning(&run->result, (struct notice){"skipped", 0, uncounted->name},
                           "it counts no requests (iostats is off), so other traffic on it would "
                           "go unnoticed");
    for (int times = 0; times < 2; times++)
        if (!hear_traffic(run, &heard))
            return true;
    return tune_refuse_traffic(error, target->path,
                               arena_format(&run->arena, "%s requests and %s in a second",
                                            show_count(heard.requests).text,
                                            show_bytes(heard.bytes).text));
}
