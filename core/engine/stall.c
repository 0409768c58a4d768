#include "core/engine/stall.h"

#include <inttypes.h>

#include "core/base/memory.h"
#include "core/base/units.h"
#include "core/engine/channel.h"

#define STALL_NS NS_PER_S
#define LONG_STALL_NS (10 * NS_PER_S)   /* for what may rightly take seconds */
#define LATE_NS (300 * NS_PER_MS)       /* a look this late: strata itself was not running */
#define CURIOUS_NS (200 * NS_PER_MS)    /* until then a wait is not worth a question */
#define SLOWEST_BYTES_PER_S (512 * KIB) /* of a sound disk */
#define PIECE_BYTES (64 * KIB)          /* a request may reach the disk in pieces so small */
#define USUAL_WAITS 4                   /* so many of a disk's usual waits in one are no stall */
#define FLUSHES_TO_KNOW 5               /* after so many, a flush too has a usual time */
#define OVERTAKING_QUEUES 20            /* an elevator holds a request back for less than that */

/* An array with parity works through the stripes of all its writes at once, and ends them late. */
static uint64_t striping_ns(const struct stall_watch *watch)
{
    const struct stall_look *look = &watch->waiting;
    const uint64_t bytes = look->in_flight * max_u64(look->length, PIECE_BYTES);
    return look->op == OP_WRITE && watch->member_looks > 0 && watch->idle_member_looks == 0
               ? min_u64(STALL_NS + bytes * NS_PER_S / SLOWEST_BYTES_PER_S, LONG_STALL_NS)
               : 0;
}

/* How long the target may answer nothing. A flush that no counters can follow has no limit. */
static uint64_t patience_ns(const struct stall_watch *watch)
{
    const struct stall_look *look = &watch->waiting;
    const uint64_t transfer_ns = look->length * NS_PER_S / SLOWEST_BYTES_PER_S;
    if (look->cached && !watch->counted)
        return look->flushing ? UINT64_MAX : LONG_STALL_NS;
    const uint64_t flush_ns =
        watch->flushes < FLUSHES_TO_KNOW ? LONG_STALL_NS : USUAL_WAITS * watch->longest_flush_ns;
    const uint64_t least_ns =
        look->flushing ? max_u64(STALL_NS, min_u64(flush_ns, LONG_STALL_NS)) : STALL_NS;
    const uint64_t usual_ns = watch->spells ? watch->spells_ns / watch->spells : transfer_ns;
    return max_u64(least_ns, min_u64(least_ns + transfer_ns, USUAL_WAITS * usual_ns));
}

static void report(const struct stall_watch *watch, const struct stall_look *look, uint64_t at_ns,
                   uint64_t duration_ns, const char *meanwhile)
{
    struct text words = {0};
    if (look->call)
        text_add(&words, "%s", look->call);
    else
        text_add(&words, "a %s", look->op == OP_ZERO ? "write of zeros" : operation_name(look->op));
    if (look->length > 0)
        text_add(&words, " at offset %" PRIu64, look->offset);
    text_add(&words, " had no answer for %s, %s", show_ns(duration_ns).text, meanwhile);
    watch->sink->add(watch->sink, watch->target,
                     (struct event){EVENT_STALL, .at_ns = at_ns, .duration_ns = duration_ns,
                                    .message = text_string(&words)});
    text_free(&words);
}

/* What the device has completed since the last look, for anybody. */
static uint64_t device_progress(struct stall_watch *watch)
{
    struct device_counters now = {0};
    if (watch->target->read_counters)
        watch->target->read_counters(watch->target, &now);
    const uint64_t ios = now.read_ios + now.write_ios + now.discard_ios;
    const uint64_t progress =
        watch->counted && ios > watch->device_ios ? ios - watch->device_ios : 0;
    if (watch->counted && now.stacked) {
        watch->member_looks++;
        watch->idle_member_looks += now.bottom.write_ios == watch->member_writes;
    }
    watch->member_writes = now.bottom.write_ios;
    watch->counted = now.known;
    watch->device_ios = ios;
    return progress;
}

static void end_silence(struct stall_watch *watch, uint64_t step_ns, uint64_t answers)
{
    if (watch->silent_ns > 0 &&
        watch->silent_ns >= max_u64(patience_ns(watch), striping_ns(watch))) {
        report(watch, &watch->waiting, watch->silent_from_ns, watch->silent_ns,
               "and nor had any other");
        watch->oldest_for_ns = watch->overtakers = 0;
    } else if (answers > 0) {
        watch->spells += answers;
        watch->spells_ns += watch->silent_ns + step_ns;
        watch->flushes += watch->oldest.flushing;
        if (watch->oldest.flushing)
            watch->longest_flush_ns = max_u64(watch->longest_flush_ns, watch->silent_ns + step_ns);
    }
    watch->silent_ns = watch->member_looks = watch->idle_member_looks = 0;
}

/* One lost command in a deep queue stops none of the others. */
static void end_oldest(struct stall_watch *watch)
{
    const struct stall_look *look = &watch->oldest;
    const uint64_t queue = watch->deepest * (1 + look->length / PIECE_BYTES);
    if (watch->oldest_for_ns >= LONG_STALL_NS && !look->cached && look->op <= OP_WRITE &&
        watch->overtakers >= OVERTAKING_QUEUES * queue)
        report(watch, look, watch->looked_ns - watch->oldest_for_ns, watch->oldest_for_ns,
               "while others were served");
    watch->oldest_for_ns = watch->overtakers = 0;
}

void stall_watch_see(struct stall_watch *watch, const struct stall_look *look, uint64_t now_ns)
{
    const uint64_t step_ns = now_ns - watch->looked_ns > LATE_NS ? 0 : now_ns - watch->looked_ns;
    const bool same_oldest = look->in_flight > 0 && look->since_ns == watch->oldest.since_ns;
    const bool curious = same_oldest && watch->oldest_for_ns >= CURIOUS_NS;
    const uint64_t progress = max_u64(look->answers, curious ? device_progress(watch) : 0);
    const bool excused = curious && look->is_runnable && look->is_runnable(look->thread);
    const uint64_t waited_ns =
        excused ? 0 : min_u64(step_ns, now_ns - min_u64(look->since_ns, now_ns));

    if (progress > 0 || !same_oldest)
        end_silence(watch, step_ns, look->answers);
    if (!same_oldest) {
        end_oldest(watch);
        watch->counted = false;
    }
    watch->looked_ns = now_ns;
    watch->oldest = *look;
    watch->deepest = (uint32_t)max_u64(same_oldest ? watch->deepest : 0, look->in_flight);
    if (look->in_flight == 0)
        return;
    watch->oldest_for_ns += waited_ns;
    watch->overtakers += same_oldest ? progress : 0;
    if (progress > 0)
        return;
    if (watch->silent_ns == 0)
        watch->silent_from_ns = now_ns - waited_ns;
    watch->silent_ns += waited_ns;
    watch->waiting = *look;
}
