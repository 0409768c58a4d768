#include "probes/stress/cycle.h"

#include <math.h>

#include "core/base/memory.h"

#define LEAD_IN_NS (300 * NS_PER_MS)
#define LULL_NS (100 * NS_PER_MS) /* a reset waits so long for a request to be in flight */
#define WINDOW_NS (200 * NS_PER_MS)
#define WINDOW_READS 16
#define RECOVERED_SHARE 0.5

/* From a quarter of the time to all of it. */
static uint64_t some_of(struct cycle *cycle, uint64_t time_ns)
{
    return time_ns - random_below(&cycle->random, 1 + time_ns / 4 * 3);
}

void cycle_begin_load(struct cycle *cycle, uint64_t elapsed_ns)
{
    cycle->step = STEP_LOAD;
    cycle->due_ns = elapsed_ns + some_of(cycle, cycle->longest_load_ns);
}

/* NAN until a window is full. One begins once every request of the load has ended. */
static double gauge(struct cycle *cycle, const struct checked_load *load, uint64_t elapsed_ns)
{
    if (cycle->window_ns == 0 && load->in_flight == load->quiet_in_flight) {
        cycle->window_ns = elapsed_ns;
        cycle->window_reads = load->quiet_reads;
    }
    const uint64_t span_ns = elapsed_ns - cycle->window_ns;
    const uint64_t reads = load->quiet_reads - cycle->window_reads;
    if (cycle->window_ns == 0 || span_ns < WINDOW_NS || reads < WINDOW_READS)
        return NAN;
    cycle->window_ns = 0;
    return (double)reads * 1e9 / (double)span_ns;
}

static void gauge_before(struct cycle *cycle, const struct checked_load *load, uint64_t elapsed_ns)
{
    const double iops = gauge(cycle, load, elapsed_ns);
    if (isnan(iops))
        return;
    cycle->rates[1] = cycle->count ? cycle->rates[0] : iops;
    cycle->rates[0] = iops;
    cycle->step = STEP_ARM_DUE;
}

/* Against the lower of two rates, since one window may have been lucky. */
static void gauge_after(struct cycle *cycle, const struct checked_load *load, uint64_t elapsed_ns)
{
    struct reset_record *record = &cycle->records[cycle->count - 1];
    const uint64_t began_ns = cycle->window_ns;
    const double iops = gauge(cycle, load, elapsed_ns);
    if (isnan(iops))
        return;
    record->iops_after = iops;
    if (iops >= RECOVERED_SHARE * fmin(cycle->rates[0], cycle->rates[1]))
        record->recovered_ns = max_u64(1, began_ns - record->at_ns);
    else
        record->given_up = elapsed_ns > record->at_ns + record->took_ns + RECOVERY_PATIENCE_NS;
    if (record->recovered_ns || record->given_up)
        cycle->step = STEP_READ_BACK;
}

void cycle_advance(struct cycle *cycle, const struct checked_load *load, uint64_t elapsed_ns)
{
    if (cycle->step == STEP_LOAD && elapsed_ns >= cycle->due_ns)
        cycle->step = STEP_GAUGE_BEFORE;
    if (cycle->step == STEP_GAUGE_BEFORE)
        gauge_before(cycle, load, elapsed_ns);
    else if (cycle->step == STEP_GAUGE_AFTER)
        gauge_after(cycle, load, elapsed_ns);
}

void cycle_armed(struct cycle *cycle, uint64_t elapsed_ns)
{
    cycle->step = STEP_LEAD_IN;
    cycle->due_ns = elapsed_ns + some_of(cycle, LEAD_IN_NS);
}

bool cycle_takes_reset(struct cycle *cycle, const struct checked_load *load, uint64_t elapsed_ns)
{
    if (cycle->step != STEP_LEAD_IN || elapsed_ns < cycle->due_ns + (load->in_flight ? 0 : LULL_NS))
        return false;
    cycle->step = STEP_RESETTING;
    cycle->records = must_resize(cycle->records, cycle->count + 1, sizeof *cycle->records);
    cycle->records[cycle->count++] =
        (struct reset_record){elapsed_ns, .in_flight = load->in_flight,
                              .iops_before = cycle->rates[0], .iops_after = NAN};
    return true;
}

void cycle_reset_ended(struct cycle *cycle, uint64_t elapsed_ns)
{
    struct reset_record *record = &cycle->records[cycle->count - 1];
    record->took_ns = elapsed_ns - record->at_ns;
    cycle->step = STEP_GAUGE_AFTER;
}
