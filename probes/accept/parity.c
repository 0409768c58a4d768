/* The step that has the kernel check an array. No read of the array itself reaches its parity. */
#include "probes/accept/step.h"

#include <math.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/result/verdict.h"
#include "drivers/guard/scrub.h"
#include "probes/shared/checkpoint/checkpoint.h"
#include "probes/shared/checkpoint/fields.h"

#define CHECK "parity"
#define POLL_NS (200 * NS_PER_MS)
#define STANDSTILL_NS (600 * NS_PER_S) /* md notes its progress every few minutes at worst */
#define SETTLED_NS (10 * NS_PER_S)     /* a read that is out for longer is a stall */
#define LEAST_STEP_BYTES (64 * KIB)

struct scrub_mark {
    struct scrub scrub;
    uint64_t at_ns;
};

/* Saves where the check's head was a while ago, since all before that is done by now. */
static void keep_progress(const struct run *run, struct scrub_mark *last, struct scrub_mark now,
                          uint64_t earlier_mismatches)
{
    if (!now.scrub.checking || now.at_ns - last->at_ns < SETTLED_NS)
        return;
    const uint64_t sector = max_u64(last->scrub.sector, last->scrub.head_sector);
    if (sector > 0)
        checkpoint_put(run, 0, "scrub",
                       json_pack("{so so}", "sector", json_exact(sector), "mismatched",
                                 json_exact(earlier_mismatches + now.scrub.mismatched_sectors)));
    *last = now;
}

/* Returns when md is idle, has come no further for long, or an interrupt has come. */
static struct scrub follow(struct run *run, const char *activity, uint64_t earlier_mismatches)
{
    const struct clock *clock = run->context.clock;
    uint64_t moved_ns = clock_now(clock), sector = 0;
    struct scrub_mark mark = {.at_ns = moved_ns};
    for (;;) {
        const struct scrub scrub = scrub_read(run->subjects[0].target);
        const uint64_t now_ns = clock_now(clock);
        const uint64_t reached = max_u64(scrub.sector, scrub.head_sector);
        moved_ns = reached == sector ? moved_ns : now_ns;
        sector = reached;
        keep_progress(run, &mark, (struct scrub_mark){scrub, now_ns}, earlier_mismatches);
        if (!(scrub.checking || scrub.otherwise_busy) || interrupt_signal() ||
            now_ns - moved_ns > STANDSTILL_NS)
            return scrub;
        report_progress(
            &run->context,
            &(struct progress){activity,
                               .fraction = (double)sector / (double)max_u64(1, scrub.sectors)});
        clock->sleep_until(clock, now_ns + POLL_NS);
    }
}

static void check_array(struct run *run, const struct node *array)
{
    struct result *result = &run->result;
    const struct target *target = run->subjects[0].target;
    const json_t *earlier = arena_json(&run->arena, json_incref(checkpoint_get(run, 0, "scrub")));
    const uint64_t step = max_u64(array->array.chunk_bytes, LEAST_STEP_BYTES) / 512;
    const uint64_t from = round_down(saved_number(earlier, "sector"), step);
    uint64_t mismatched = saved_number(earlier, "mismatched");
    struct error error;
    check_declare(result, CHECK, 0);
    scrub_stop(target);
    if (follow(run, "waiting for the resync", mismatched).otherwise_busy) {
        check_skip(result, CHECK, 0, "the resync or rebuild of %s did not end", array->label);
        return;
    }
    if (!scrub_start(target, from, &error)) {
        check_skip(result, CHECK, 0, "%s", error.message);
        return;
    }
    const struct scrub scrub = follow(run, "checking", mismatched);
    scrub_stop(target);
    mismatched += scrub.mismatched_sectors;
    result_find(result, "mismatched_sectors", json_count(mismatched));
    if (mismatched > 0)
        check_fail(result, CHECK, 0, "after all of it was written, %s in %s%s sectors",
                   array_has_parity(&array->array) ? "the parity is wrong" : "the copies differ",
                   saved_number(earlier, "mismatched") ? "about " : "", /* some may count twice */
                   show_count(mismatched).text);
    else if (scrub.checking || scrub.otherwise_busy || scrub.sector > 0)
        check_skip(result, CHECK, 0, "the kernel's check did not come to its end");
    else
        check_pass(result, CHECK, 0, "the kernel read every member, and found no mismatch");
}

static bool run_parity(struct run *run, struct error *error)
{
    (void)error;
    const struct subject *subject = &run->subjects[0];
    const struct graph *graph = target_graph(subject->target);
    const struct node *array = NULL;
    bool in_kernel = false;
    EACH_NODE (device, graph->devices) {
        in_kernel |= device->whole->array.slots > 0;
        if (!array && *device->whole->array.sync_action)
            array = device->whole;
    }
    /* With no such check, nobody is told to pull one of its disks. */
    if (!in_kernel &&
        json_text_is(json_object_get(step_findings(run, 0, "health"), "card"), "level", "raid0"))
        return true;
    if (!in_kernel)
        check_skip(&run->result, CHECK, 0, "only the card can: run its consistency check");
    else if (array && array->array.degraded && !array->array.activity)
        check_skip(&run->result, CHECK, 0, "%s is degraded", array->label);
    else if (array && !scrub_is_possible(subject->target, subject->consent))
        check_skip(&run->result, CHECK, 0,
                   "the range is not the whole of an md array: have the kernel check %s",
                   array->label);
    else if (array)
        check_array(run, array);
    return true;
}

/* A check rewrites the sectors that a member cannot read. */
static bool plan(struct run *run, struct error *error)
{
    if (!run_open_operands(run, error))
        return false;
    run->subjects[0].writes = run->subjects[0].skip_fill = true;
    return true;
}

const struct probe parity_probe = {.name = CHECK,
                                   .judging = JUDGING_ADVISORY,
                                   .shared = TAKES_RUN,
                                   .plan = plan,
                                   .run = run_parity};
