#include "core/result/counters.h"

#include "core/base/clock.h"

struct traffic counters_at_bottom(const struct device_counters *counters)
{
    return counters->stacked ? counters->bottom
                             : (struct traffic){counters->read_ios, counters->read_bytes,
                                                counters->write_ios, counters->write_bytes};
}

struct device_counters counters_of_stack(const struct device_counters *top,
                                         const struct device_counters *bottom)
{
    if (!bottom->known)
        return *top;
    struct device_counters stack = top->known ? *top : *bottom;
    stack.stacked = true;
    stack.uncounted_top = !top->known;
    stack.bottom = counters_at_bottom(bottom);
    stack.flushes = bottom->flushes;
    stack.flush_ns = bottom->flush_ns;
    return stack;
}

/* a + b, or with `sign` -1 (which wraps as it should), a - b. */
static struct device_counters combine(const struct device_counters *a,
                                      const struct device_counters *b, uint64_t sign)
{
    const struct traffic under_a = counters_at_bottom(a), under_b = counters_at_bottom(b);
    return (struct device_counters){
        .known = a->known && b->known,
        .read_ios = a->read_ios + sign * b->read_ios,
        .read_bytes = a->read_bytes + sign * b->read_bytes,
        .read_ns = a->read_ns + sign * b->read_ns,
        .write_ios = a->write_ios + sign * b->write_ios,
        .write_bytes = a->write_bytes + sign * b->write_bytes,
        .write_ns = a->write_ns + sign * b->write_ns,
        .discard_ios = a->discard_ios + sign * b->discard_ios,
        .discard_bytes = a->discard_bytes + sign * b->discard_bytes,
        .flushes = a->flushes + sign * b->flushes,
        .flush_ns = a->flush_ns + sign * b->flush_ns,
        .busy_ns = a->busy_ns + sign * b->busy_ns,
        .neighbour_bytes = a->neighbour_bytes + sign * b->neighbour_bytes,
        .disk_id = a->disk_id ? a->disk_id : b->disk_id,
        .stacked = a->stacked || b->stacked,
        .uncounted_top = a->uncounted_top || b->uncounted_top,
        .may_be_off = a->may_be_off || b->may_be_off,
        .bottom = {under_a.read_ios + sign * under_b.read_ios,
                   under_a.read_bytes + sign * under_b.read_bytes,
                   under_a.write_ios + sign * under_b.write_ios,
                   under_a.write_bytes + sign * under_b.write_bytes},
    };
}

struct device_counters counters_sum(const struct device_counters *a,
                                    const struct device_counters *b)
{
    return combine(a, b, 1);
}

/* The kernel keeps times as 32 bits of milliseconds. */
static void unwrap_time(uint64_t *ns)
{
    if (*ns > INT64_MAX)
        *ns += (UINT64_C(1) << 32) * NS_PER_MS;
}

/* Counters that may be off, and did not move, prove nothing. */
static struct device_counters without_top(struct device_counters change)
{
    change.known = change.uncounted_top = change.stacked;
    change.read_ios = change.bottom.read_ios;
    change.read_bytes = change.bottom.read_bytes;
    change.write_ios = change.bottom.write_ios;
    change.write_bytes = change.bottom.write_bytes;
    return change;
}

struct device_counters counters_since(const struct device_counters *before,
                                      const struct device_counters *after)
{
    struct device_counters change = combine(after, before, UINT64_MAX);
    /* Counts run backwards when a device was replaced under its name. */
    if (!change.known || change.read_bytes > INT64_MAX || change.write_bytes > INT64_MAX ||
        before->uncounted_top != after->uncounted_top)
        return (struct device_counters){0};
    if (before->stacked != after->stacked) { /* a disk under the volume has gone */
        change.stacked = false;
        change.flushes = change.flush_ns = 0;
    }
    unwrap_time(&change.read_ns);
    unwrap_time(&change.write_ns);
    unwrap_time(&change.flush_ns);
    unwrap_time(&change.busy_ns);
    if (change.neighbour_bytes > INT64_MAX)
        change.neighbour_bytes = 0;
    const bool still = change.read_ios + change.write_ios + change.discard_ios == 0;
    return change.may_be_off && still ? without_top(change) : change;
}

static json_t *traffic_to_json(struct traffic traffic)
{
    return json_pack("{so so so so}", "read_ios", json_count(traffic.read_ios), "read_bytes",
                     json_count(traffic.read_bytes), "write_ios", json_count(traffic.write_ios),
                     "write_bytes", json_count(traffic.write_bytes));
}

json_t *counters_to_json(const struct device_counters *counters)
{
    if (!counters->known)
        return json_null();
    json_t *object = traffic_to_json((struct traffic){counters->read_ios, counters->read_bytes,
                                                      counters->write_ios, counters->write_bytes});
    json_put(object, "discard_ios", json_count(counters->discard_ios));
    json_put(object, "discard_bytes", json_count(counters->discard_bytes));
    json_put(object, "flushes", json_count(counters->flushes));
    json_put(object, "busy_ns", json_count(counters->busy_ns));
    json_put(object, "bottom", counters->stacked ? traffic_to_json(counters->bottom) : json_null());
    return object;
}
