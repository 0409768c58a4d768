/* The timed path: take requests from the source, submit, reap and count. */
#include "core/engine/io_loop.h"

#include <stdlib.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/engine/channel_state.h"
#include "core/engine/pattern.h"
#include "core/engine/request_log.h"

#define IDLE_NS (250 * NS_PER_US) /* before an idle source is asked again */
#define GAP_NS (10 * NS_PER_MS)   /* after so long a wait, ask whether the process was stopped */

/*
 * The loop is compiled three times. With `plain` it serves only reads of a plain pattern that
 * nothing paces or watches: the case in which strata's own cost can show. With `single` too, its
 * depth is 1, and each walk over a batch folds away.
 */
#define SPECIALISED static inline __attribute__((always_inline))

#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* An operation as it began, since a source may turn its request into the next step. */
struct op_state {
    struct log_entry whole;
    uint64_t due_ns;
    bool counts, chained;
};

bool io_loop_open(struct io_loop *loop, struct io_thread *thread, const struct channel_setup *setup,
                  struct error *error)
{
    io_loop_clear(loop);
    loop->record_bytes = setup->record_bytes;
    loop->ops = must_allocate(setup->depth, sizeof *loop->ops);
    loop->channel = channel_open(thread, setup, error);
    if (!loop->channel)
        return false;
    loop->idle = loop->channel->done + setup->depth;
    loop->held = loop->idle + setup->depth;
    loop->resent = loop->held + setup->depth;
    return true;
}

void io_loop_close(struct io_loop *loop)
{
    channel_close(loop->channel);
}

void io_loop_free(struct io_loop *loop)
{
    free(loop->counts);
    free(loop->ops);
}

void io_loop_clear(struct io_loop *loop)
{
    free(loop->counts);
    loop->counts = must_allocate(1, sizeof *loop->counts);
    loop->plain = false;
    loop->queued_ns = 0;
    loop->next_mark_ns = UINT64_MAX;
}

static inline void lock_source(const struct generator *generator)
{
    if (unlikely(generator->lanes))
        pthread_mutex_lock(&generator->lanes->lock);
}

static inline void unlock_source(const struct generator *generator)
{
    if (unlikely(generator->lanes))
        pthread_mutex_unlock(&generator->lanes->lock);
}

/* It looks again now and then, in case the lane that kept the time was stopped alone. */
static void wait_in_reserve(const struct io_loop *loop)
{
    struct lanes *lanes = loop->generator->lanes;
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec++;
    pthread_mutex_lock(&lanes->lock);
    if (lanes->calls == loop->calls_seen)
        pthread_cond_timedwait(&lanes->called, &lanes->lock, &until);
    pthread_mutex_unlock(&lanes->lock);
}

static void dismiss_reserve(struct lanes *lanes)
{
    pthread_mutex_lock(&lanes->lock);
    lanes->calls++;
    pthread_cond_broadcast(&lanes->called);
    pthread_mutex_unlock(&lanes->lock);
}

/* How many requests to ask the source for: one at a time where the last may have to wait or shrink.
 */
static inline uint32_t allowance(struct io_loop *loop, uint32_t idle, uint64_t now_ns)
{
    const struct generator *generator = loop->generator;
    if (unlikely(generator->requests_left == 0 || generator->bytes_left == 0)) {
        loop->supply = SUPPLY_END;
        return 0;
    }
    if (unlikely(loop->limits.schedule)) {
        if (loop->due_ns == 0)
            loop->due_ns = schedule_next(loop->limits.schedule, loop->last_bytes);
        loop->supply = SUPPLY_LATER;
        loop->wake_ns = loop->due_ns;
        return loop->due_ns <= now_ns;
    }
    if (unlikely(generator->bytes_left < (uint64_t)idle * loop->record_bytes))
        return 1;
    return (uint32_t)min_u64(idle, generator->requests_left);
}

static inline void charge(struct io_loop *loop, struct request *request)
{
    struct generator *generator = loop->generator;
    if (unlikely(request->op == OP_FLUSH))
        return;
    if (unlikely(request->length > generator->bytes_left))
        request->length = (uint32_t)generator->bytes_left;
    generator->bytes_left -= request->length;
    generator->requests_left--;
    if (unlikely(loop->limits.schedule)) {
        request->due_ns = loop->due_ns;
        loop->due_ns = 0;
        loop->last_bytes = request->length;
    }
}

/* Has the source fill the first so many idle requests, and reads the time at which they start. */
static uint32_t take_offers(struct io_loop *loop, uint64_t *now_ns)
{
    struct generator *const generator = loop->generator;
    uint32_t taken = 0, wanted;
    lock_source(generator);
    while (taken < loop->idle_count &&
           (wanted = allowance(loop, loop->idle_count - taken, *now_ns)) > 0) {
        const struct offer offer =
            generator->source->next(generator->state, loop->idle + taken, wanted, *now_ns);
        for (uint32_t i = 0; i < offer.count; i++)
            charge(loop, loop->idle[taken++]);
        loop->supply = offer.supply;
        loop->wake_ns = offer.wake_ns;
        loop->wait = offer.wait;
        if (offer.count < wanted || offer.supply != SUPPLY_READY)
            break;
    }
    if (unlikely(generator->lanes)) {
        loop->calls_seen = generator->lanes->calls += taken > 0;
        if (taken > 0)
            pthread_cond_signal(&generator->lanes->called);
    }
    *now_ns = clock_now(loop->channel->clock);
    unlock_source(generator);
    return taken;
}

/*
 * The same from the pattern itself. At depth 1 the last completion's time serves as the start,
 * which puts a few nanoseconds of bookkeeping into each latency and saves a reading of the clock.
 */
SPECIALISED uint32_t take_plain_reads(struct io_loop *loop, uint64_t *now_ns, bool single)
{
    struct generator *const generator = loop->generator;
    const uint32_t idle = single ? loop->idle_count > 0 : loop->idle_count;
    uint32_t taken = 0;
    for (; taken < idle && generator->requests_left > 0 && generator->bytes_left > 0; taken++) {
        struct request *request = loop->idle[taken];
        pattern_next(generator->state, request);
        request->length = (uint32_t)min_u64(request->length, generator->bytes_left);
        generator->bytes_left -= request->length;
        generator->requests_left--;
    }
    if (unlikely(taken < idle))
        loop->supply = SUPPLY_END;
    if (!single)
        *now_ns = clock_now(loop->channel->clock);
    return taken;
}

/* Each system call is timed alone: the device is at work on one call's requests during the next. */
static void send_timed(struct channel *channel, struct request *const *requests, uint32_t count,
                       uint64_t now_ns)
{
    for (uint32_t batch; count > 0; requests += batch, count -= batch) {
        batch = (uint32_t)min_u64(count, submit_limit(&channel->route, channel->in_flight));
        channel_send(channel, requests, batch, now_ns, false);
        if (channel->route.backend->start && !channel->broken)
            channel->route.backend->start(channel->queue);
        if (unlikely(thread_stopping(channel->thread)))
            thread_check_in(channel->thread, false);
        now_ns = clock_now(channel->clock);
        for (uint32_t i = 0; i < batch; i++)
            requests[i]->submitted_ns = now_ns;
    }
}

SPECIALISED uint32_t issue(struct io_loop *loop, uint64_t *now_ns, bool plain, bool single)
{
    struct request **const idle = loop->idle;
    const uint32_t taken =
        plain ? take_plain_reads(loop, now_ns, single) : take_offers(loop, now_ns);
    if (!plain && loop->channel->route.times_submission)
        send_timed(loop->channel, idle, taken, *now_ns);
    else
        channel_send(loop->channel, idle, taken, *now_ns, plain);
    loop->idle_count -= taken;
    for (uint32_t i = 0; !plain && i < taken && i < loop->idle_count; i++)
        idle[i] = idle[loop->idle_count + taken - 1 - i];
    return taken;
}

static void note_failure(struct io_loop *loop, const struct request *request)
{
    if (!loop->failed)
        channel_explain(loop->channel, request, loop->error);
    loop->failed = true;
    thread_stop_group(loop->channel->thread);
}

/* A latency that spans a stop of the process says nothing of the device. */
static inline void count_request(struct io_loop *loop, const struct request *request,
                                 uint64_t now_ns)
{
    if (unlikely(request->op != OP_READ))
        loop->unflushed |= operation_modifies(request->op);
    if (loop->source_counts)
        return;
    struct op_counts *counts =
        measurement_count_request(loop->counts, op_kind_of(request->op), request->length);
    if (request->start_ns >= loop->resumed_ns)
        histogram_add(&counts->latency, now_ns - request->start_ns);
}

static inline void count_operation(struct io_loop *loop, uint32_t length, uint64_t start_ns,
                                   uint64_t due_ns, uint64_t now_ns)
{
    struct measurement *counts = loop->counts;
    counts->ios++;
    counts->bytes += length;
    if (start_ns >= loop->resumed_ns && !loop->source_counts)
        histogram_add(&counts->latency, now_ns - start_ns);
    if (unlikely(due_ns))
        histogram_add(&counts->response, now_ns - min_u64(due_ns, start_ns));
}

static void begin_step(struct io_loop *loop, struct request *request)
{
    struct op_state *op = &loop->ops[request->slot];
    if (!op->chained)
        *op = (struct op_state){{.start_ns = request->start_ns,
                                 .offset = request->offset,
                                 .op = loop->log_page ? operation_name(request->op) : NULL,
                                 .length = request->length},
                                request->due_ns,
                                .counts = request->op != OP_FLUSH};
    else if (request->op == OP_WRITE)
        op->whole.op = load_name(LOAD_REWRITE);
    request->began_ns = op->whole.start_ns;
    request->spanned_stop = request->start_ns < loop->resumed_ns;
    request->disposition = request_failed(request) ? DISPOSITION_FAIL : DISPOSITION_RELEASE;
    loop->counts->had_errors |= request_failed(request);
}

static void end_step(struct io_loop *loop, const struct request *request, uint64_t now_ns)
{
    struct op_state *op = &loop->ops[request->slot];
    op->chained = request->disposition == DISPOSITION_CHAIN;
    if (op->chained)
        return;
    op->whole.latency_ns = now_ns - op->whole.start_ns;
    op->whole.error_number = request_error_number(request);
    if (loop->log_page)
        log_page_add(loop->log_page, &op->whole);
    if (op->counts && !request_failed(request))
        count_operation(loop, op->whole.length, op->whole.start_ns, op->due_ns, now_ns);
}

/* Shows finished requests to the observer and the source, and does with each as they say. */
static void dispose(struct io_loop *loop, struct request **done, uint32_t count, uint64_t now_ns)
{
    const struct generator *generator = loop->generator;
    const struct observer *observer = loop->limits.observer;
    for (uint32_t i = 0; i < count; i++)
        begin_step(loop, done[i]);
    if (observer && !observer->see(observer->context, done, count, now_ns))
        thread_stop(loop->channel->thread);
    if (generator->source->done) {
        lock_source(generator);
        generator->source->done(generator->state, done, count, now_ns);
        unlock_source(generator);
    }
    uint32_t resent = 0;
    for (struct request **each = done; each < done + count; each++) {
        struct request *request = *each;
        end_step(loop, request, now_ns);
        if (request->disposition == DISPOSITION_FAIL)
            note_failure(loop, request);
        if (request->disposition == DISPOSITION_FOLLOW && request->op == OP_FLUSH)
            loop->unflushed = false;
        if (request->disposition >= DISPOSITION_CHAIN)
            loop->resent[resent++] = request;
        else if (request->disposition == DISPOSITION_HOLD)
            loop->held[loop->held_count++] = request;
        else
            loop->idle[loop->idle_count++] = request;
    }
    if (resent > 0)
        channel_send(loop->channel, loop->resent, resent, clock_now(loop->channel->clock), false);
}

/* Counts the first so many that were sent together and came back whole, as cached reads do, in one
 * go. */
SPECIALISED uint32_t finish_plain_reads(struct io_loop *loop, uint32_t count, uint64_t now_ns)
{
    struct request *const *const done = loop->channel->done;
    struct request **const idle = loop->idle + loop->idle_count;
    const uint64_t start_ns = count > 0 ? done[0]->start_ns : 0;
    uint64_t bytes = 0;
    uint32_t whole = 0;
    for (; whole < count && done[whole]->outcome == done[whole]->length &&
           done[whole]->start_ns == start_ns;
         whole++) {
        bytes += done[whole]->length;
        channel_unstamp(idle[whole] = done[whole]);
    }
    loop->channel->in_flight -= whole;
    loop->idle_count += whole;
    loop->counts->ios += whole;
    loop->counts->bytes += bytes;
    if (whole > 0 && start_ns >= loop->resumed_ns)
        histogram_add_many(&loop->counts->latency, now_ns - start_ns, whole);
    return whole;
}

/*
 * Sorts what has come back. A request that nobody wants to see is free again at once; the others
 * stay in the list, and their number is returned.
 */
SPECIALISED uint32_t sort_done(struct io_loop *loop, uint32_t count, uint64_t now_ns, bool plain)
{
    struct channel *const channel = loop->channel;
    struct request **const done = channel->done;
    uint32_t kept = 0;
    for (uint32_t i = plain ? finish_plain_reads(loop, count, now_ns) : 0; i < count; i++) {
        struct request *request = done[i];
        if (!channel_finish(channel, request))
            continue;
        if (!plain && !request_failed(request))
            count_request(loop, request, now_ns);
        if (unlikely(request_failed(request)) ||
            (!plain && (loop->watched || request->op == OP_FLUSH))) {
            done[kept++] = request;
        } else {
            count_operation(loop, request->length, request->start_ns, plain ? 0 : request->due_ns,
                            now_ns);
            loop->idle[loop->idle_count++] = request;
        }
    }
    return kept;
}

SPECIALISED uint64_t reap(struct io_loop *loop, uint64_t wait_ns, uint64_t sent_ns, uint32_t sent,
                          bool plain, bool single)
{
    struct channel *const channel = loop->channel;
    uint64_t now_ns;
    const uint32_t come = channel_wait(channel, wait_ns, &now_ns), count = single ? come > 0 : come;
    const struct mark before = io_loop_mark(loop);
    if (unlikely(now_ns - before.at_ns > GAP_NS))
        loop->resumed_ns = interrupt_resumed_ns();
    const uint32_t kept = sort_done(loop, count, now_ns, plain);
    /* A batch that was all there is, and came back whole from one call, may have run in series. */
    if (count > 1 && sent == count && channel->in_flight == 0)
        loop->queued_ns += (count - 1) * (now_ns - sent_ns);
    if (unlikely(kept > 0))
        dispose(loop, channel->done, kept, now_ns);
    if (loop->counts->ios > before.ios) {
        loop->last_ns = now_ns;
        thread_count_io(channel->thread, loop->counts->ios - before.ios,
                        loop->counts->bytes - before.bytes);
        if (unlikely(now_ns >= loop->next_mark_ns))
            loop->on_mark(loop, before);
    }
    return now_ns;
}

static void release_held(struct io_loop *loop)
{
    const struct generator *generator = loop->generator;
    if (!loop->failed &&
        !generator->source->drained(generator->state, loop->held, loop->held_count, loop->error)) {
        loop->failed = true;
        thread_stop_group(loop->channel->thread);
    }
    while (loop->held_count > 0)
        loop->idle[loop->idle_count++] = loop->held[--loop->held_count];
}

/* When to ask the source again, should nothing finish until then. */
static uint64_t wake_time(const struct io_loop *loop, uint64_t now_ns)
{
    if (loop->supply == SUPPLY_READY)
        return now_ns;
    const uint64_t wanted_ns = loop->wake_ns ? loop->wake_ns : now_ns + IDLE_NS;
    return max_u64(now_ns,
                   min_u64(min_u64(wanted_ns, now_ns + THREAD_NAP_NS), loop->limits.deadline_ns));
}

static inline uint64_t wait_time(const struct io_loop *loop, bool open, uint64_t now_ns)
{
    if (!open || loop->idle_count == 0 || loop->supply >= SUPPLY_BARRIER ||
        (loop->supply == SUPPLY_LATER && loop->wake_ns == 0))
        return WAIT_FOREVER;
    return wake_time(loop, now_ns) - now_ns;
}

static void prepare(struct io_loop *loop, struct generator *generator,
                    const struct run_limits *limits)
{
    struct channel *channel = loop->channel;
    loop->generator = generator;
    loop->limits = *limits;
    loop->limits.deadline_ns = limits->deadline_ns ? limits->deadline_ns : UINT64_MAX;
    loop->limits.depth =
        (uint32_t)min_u64(channel->depth, limits->depth ? limits->depth : UINT32_MAX);
    loop->log_page = limits->unlogged ? NULL : channel->log_page;
    loop->supply = SUPPLY_READY;
    loop->due_ns = loop->last_bytes = 0;
    loop->failed = false;
    loop->wait = WAIT_PUNCTUALLY;
    for (loop->idle_count = 0; loop->idle_count < loop->limits.depth; loop->idle_count++)
        loop->idle[loop->idle_count] = channel_request(channel, loop->idle_count);
}

SPECIALISED bool run(struct io_loop *loop, bool plain, bool single)
{
    struct channel *const channel = loop->channel;
    uint64_t now_ns = thread_sleep_until(channel->thread, loop->limits.start_ns);
    if (loop->limits.start_ns)
        loop->limits.deadline_ns = max_u64(loop->limits.deadline_ns, now_ns + 1);
    for (;;) {
        const bool open = now_ns < loop->limits.deadline_ns && !thread_stopping(channel->thread) &&
                          loop->supply < SUPPLY_BARRIER && (plain || loop->held_count == 0);
        const uint32_t sent = open ? issue(loop, &now_ns, plain, single) : 0;
        if (__builtin_expect(channel->in_flight > 0, 1)) {
            now_ns = reap(loop, plain ? WAIT_FOREVER : wait_time(loop, open, now_ns), now_ns, sent,
                          plain, single);
            continue;
        }
        if (loop->held_count > 0)
            release_held(loop);
        else if (loop->supply == SUPPLY_BARRIER)
            loop->supply = SUPPLY_READY;
        else if (open && loop->supply == SUPPLY_LATER && loop->wait == WAIT_IN_RESERVE &&
                 loop->generator->lanes)
            wait_in_reserve(loop);
        else if (open && loop->supply == SUPPLY_LATER && loop->wait == WAIT_DOZING)
            clock_doze(channel->clock, wake_time(loop, now_ns));
        else if (open && loop->supply != SUPPLY_END)
            thread_sleep_until(channel->thread, wake_time(loop, now_ns));
        else
            return !loop->failed;
        now_ns = clock_now(channel->clock);
    }
}

bool io_loop_run(struct io_loop *loop, struct generator *generator, const struct run_limits *limits,
                 struct error *error)
{
    prepare(loop, generator, limits);
    loop->error = error;
    loop->watched = generator->source->done || limits->observer || loop->log_page;
    loop->plain =
        generator->source->plain_reads && !loop->watched && !limits->schedule && !generator->lanes;
    loop->source_counts = generator->source->add_counts != NULL;
    for (uint32_t i = 0; loop->plain && i < loop->idle_count; i++)
        loop->idle[i]->op = OP_READ;
    if (loop->plain)
        return loop->limits.depth == 1 ? run(loop, true, true) : run(loop, true, false);
    const bool ok = run(loop, false, false);
    if (generator->lanes)
        dismiss_reserve(generator->lanes);
    return ok;
}

/* Plain reads are counted only once while they run. */
const struct measurement *io_loop_counts(struct io_loop *loop)
{
    struct measurement *counts = loop->counts;
    if (loop->plain) {
        counts->by_op[KIND_READ].ios = counts->ios;
        counts->by_op[KIND_READ].bytes = counts->read_bytes = counts->bytes;
        histogram_merge(&counts->by_op[KIND_READ].latency, &counts->latency);
        loop->plain = false;
    }
    return counts;
}

bool io_loop_flush(struct io_loop *loop, bool logged, struct error *error)
{
    struct channel *channel = loop->channel;
    uint64_t latency_ns;
    channel->unlogged = !logged;
    const bool ok = channel_transfer(channel, OP_FLUSH, 0, 0, &latency_ns, error);
    channel->unlogged = loop->unflushed = false;
    if (ok)
        measurement_count(loop->counts, KIND_SYNC, 0, latency_ns);
    return ok;
}
