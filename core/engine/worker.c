#include "core/engine/worker.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/engine/channel_state.h"
#include "core/engine/data.h"

#define NAP_NS (50 * NS_PER_MS) /* between looks at the stop flag while pacing */

enum purpose { FOR_OFFSETS, FOR_WARMUP, FOR_DATA, FOR_CHOICES };

bool worker_open(struct worker *worker, struct io_thread *thread, struct error *error)
{
    const struct workload *workload = worker->workload;
    worker->thread = thread;
    worker->error = error;
    worker->key = derive_key(derive_key(workload->seed, workload->salt), worker->job->target_index);
    worker->read_threshold = ((uint64_t)workload->read_percent << 32) / 100;
    worker->idle = must_allocate(worker->depth, sizeof *worker->idle);
    worker->batch = must_allocate(worker->depth, sizeof *worker->batch);
    worker->errands = must_allocate(worker->depth, sizeof *worker->errands);
    if (workload->rate)
        worker->tally.response = must_allocate(1, sizeof *worker->tally.response);
    if (thread->context->log)
        worker->log_page = log_page_open(thread->context->log, thread->index);
    const struct channel_setup setup = {&worker->job->route, worker->depth, workload->record_bytes,
                                        workload->random, .own_log = true};
    worker->channel = channel_open(thread, &setup, error);
    worker->failed = !worker->channel;
    return !worker->failed;
}

void worker_close(struct worker *worker)
{
    channel_close(worker->channel);
    worker->channel = NULL;
}

void worker_free(struct worker *worker)
{
    log_page_close(worker->log_page);
    free(worker->tally.response);
    free(worker->errands);
    free(worker->idle);
    if (!worker->channel) /* a thread stuck in the kernel will still store its completions here */
        free(worker->batch);
}

static void note_failure(struct worker *worker, const struct request *request)
{
    if (!worker->failed)
        channel_explain(worker->channel, request, worker->error);
    worker->failed = true;
    thread_stop_group(worker->thread);
}

static inline bool may_start(const struct worker *worker, uint64_t now_ns)
{
    return now_ns < worker->spell.deadline_ns && !thread_stopping(worker->thread);
}

static inline bool has_quota(const struct worker *worker)
{
    return worker->spell.requests > 0 && worker->spell.bytes > 0;
}

static inline void place_next(struct worker *worker, struct request *request)
{
    pattern_next(&worker->pattern, request);
    if (__builtin_expect(request->length > worker->spell.bytes, 0))
        request->length = (uint32_t)worker->spell.bytes;
    worker->spell.bytes -= request->length;
    worker->spell.requests--;
}

/* Books the operations of one reap. */
static inline void advance(struct worker *worker, uint64_t now_ns, uint64_t ios, uint64_t bytes)
{
    const struct mark before = worker->tally.done;
    worker->tally.done = (struct mark){now_ns, before.ios + ios, before.bytes + bytes};
    thread_count_io(worker->thread, ios, bytes);
    if (__builtin_expect(now_ns >= worker->next_mark_ns, 0))
        worker->on_mark(worker, before);
}

/* A batch that was all there is, and came back whole from one call, may have run in series. */
static inline void note_batch(struct worker *worker, uint32_t sent, uint32_t back, uint64_t took_ns)
{
    if (back > 1 && sent == back && worker->channel->in_flight == 0)
        worker->tally.queued_ns += (back - 1) * took_ns;
}

/*
 * Plain reads, flat out: the case in which strata's own cost can show. Finished requests go
 * straight out again. At depth 1 a completion's time serves as the next start, which puts a few
 * nanoseconds of bookkeeping into each latency and saves a reading of the clock.
 */
static void read_flat_out(struct worker *worker)
{
    struct channel *const channel = worker->channel;
    struct request **const batch = worker->batch;
    uint32_t ready = worker->depth;
    uint64_t now_ns = clock_now(channel->clock);
    for (uint32_t i = 0; i < ready; i++) {
        batch[i] = worker->idle[i];
        batch[i]->op = OP_READ;
    }
    for (;;) {
        const uint64_t start_ns = worker->depth > 1 ? clock_now(channel->clock) : now_ns;
        uint32_t sent = 0;
        for (ready = may_start(worker, start_ns) ? ready : 0; sent < ready && has_quota(worker);
             sent++) {
            place_next(worker, batch[sent]);
            channel_stamp(batch[sent], start_ns);
        }
        if (channel->in_flight + sent == 0)
            return;
        channel_send(channel, batch, sent);
        const uint32_t back = channel_wait(channel, WAIT_FOREVER, batch, &now_ns);
        uint64_t bytes = 0;
        ready = 0;
        for (uint32_t i = 0; i < back; i++) {
            struct request *request = batch[i];
            if (!channel_finish(channel, request))
                continue;
            if (__builtin_expect(request_failed(request), 0)) {
                note_failure(worker, request);
                continue;
            }
            histogram_add(&worker->tally.latency, now_ns - request->start_ns);
            bytes += request->length;
            batch[ready++] = request;
        }
        note_batch(worker, sent, back, now_ns - start_ns);
        if (ready > 0)
            advance(worker, now_ns, ready, bytes);
    }
}

static enum operation first_operation(struct worker *worker)
{
    switch (worker->workload->load) {
    case LOAD_WRITE:
        return OP_WRITE;
    case LOAD_MIXED:
        return random_next(&worker->choices) >> 32 < worker->read_threshold ? OP_READ : OP_WRITE;
    case LOAD_PING:
        return OP_PING;
    default:
        return OP_READ;
    }
}

/* Each pass writes other data, so that a deduplicating device gains nothing from repeats. */
static void fill_for_write(const struct worker *worker, const struct request *request)
{
    const uint64_t pass = 2 * worker->pattern.pass + worker->spell.timed;
    if (!worker->workload->zeros)
        data_fill(request->buffer, derive_key(worker->key + FOR_DATA, pass), request->offset,
                  request->length);
    else if (worker->workload->load == LOAD_MIXED)
        memset(request->buffer, 0, request->length);
}

static void begin_errand(struct worker *worker, struct request *request)
{
    struct schedule *schedule = &worker->schedule;
    place_next(worker, request);
    request->op = first_operation(worker);
    if (request->op == OP_PING)
        request->length = 0;
    if (request->op == OP_WRITE)
        fill_for_write(worker, request);
    worker->errands[request->slot] =
        (struct errand){.due_ns = schedule->due_ns, .length = request->length};
    schedule->due_ns += schedule->step_ns;
    schedule->remainder += schedule->step_remainder;
    if (schedule->remainder > 0 && schedule->remainder >= worker->workload->rate) {
        schedule->remainder -= worker->workload->rate;
        schedule->due_ns++;
    }
}

/* Making data takes time, so a batch of writes is kept small: the device need not wait for it. */
static uint32_t start_errands(struct worker *worker, uint64_t now_ns)
{
    uint32_t count = 0;
    uint64_t made_bytes = 0;
    while (worker->idle_count > 0 && has_quota(worker) && worker->schedule.due_ns <= now_ns &&
           made_bytes < MIB) {
        struct request *request = worker->idle[--worker->idle_count];
        begin_errand(worker, request);
        made_bytes += request->op == OP_WRITE ? request->length : 0;
        worker->batch[count++] = request;
    }
    if (count > 0)
        channel_submit(worker->channel, worker->batch, count);
    return count;
}

/* Sends the write of a rewrite, or the flush of --sync each. False if the operation is over. */
static bool continue_errand(struct worker *worker, struct request *request)
{
    if (request->op == OP_READ && worker->workload->load == LOAD_REWRITE) {
        request->op = OP_WRITE;
    } else if (request->op == OP_WRITE && worker->workload->sync == SYNC_EACH) {
        request->op = OP_FLUSH;
        request->length = 0;
    } else {
        return false;
    }
    channel_submit(worker->channel, &request, 1);
    return true;
}

static void log_errand(struct worker *worker, const struct request *request, uint64_t now_ns)
{
    const struct errand *errand = &worker->errands[request->slot];
    const struct log_entry entry = {
        .start_ns = errand->start_ns,
        .latency_ns = now_ns - errand->start_ns,
        .offset = request->offset,
        .op = worker->workload->load == LOAD_REWRITE
                  ? load_name(LOAD_REWRITE)
                  : operation_name(errand->wrote ? OP_WRITE : request->op),
        .length = errand->length,
        .error_number = request_error_number(request),
    };
    log_page_add(worker->log_page, &entry);
}

/* Returns whether the operation is over and succeeded. */
static bool step_errand(struct worker *worker, struct request *request, uint64_t now_ns)
{
    struct errand *errand = &worker->errands[request->slot];
    if (errand->start_ns == 0)
        errand->start_ns = request->start_ns;
    errand->wrote = errand->wrote || request->op == OP_WRITE;
    if (!request_failed(request) && continue_errand(worker, request))
        return false;
    worker->idle[worker->idle_count++] = request;
    if (worker->log_page && worker->spell.timed)
        log_errand(worker, request, now_ns);
    if (request_failed(request)) {
        note_failure(worker, request);
        return false;
    }
    histogram_add(&worker->tally.latency, now_ns - errand->start_ns);
    if (worker->tally.response)
        histogram_add(worker->tally.response, now_ns - errand->due_ns);
    worker->tally.written_bytes += errand->wrote ? errand->length : 0;
    return true;
}

static uint64_t reap_errands(struct worker *worker, uint32_t sent, uint64_t wait_ns)
{
    struct request **const batch = worker->batch;
    const uint64_t start_ns = sent ? batch[0]->start_ns : 0;
    uint64_t now_ns, ios = 0, bytes = 0;
    const uint32_t count = channel_wait(worker->channel, wait_ns, batch, &now_ns);
    uint32_t back = 0;
    for (uint32_t i = 0; i < count; i++)
        if (channel_finish(worker->channel, batch[i]))
            batch[back++] = batch[i];
    note_batch(worker, sent, back, now_ns - start_ns);
    for (uint32_t i = 0; i < back; i++) {
        if (step_errand(worker, batch[i], now_ns)) {
            ios++;
            bytes += worker->errands[batch[i]->slot].length;
        }
    }
    if (ios > 0)
        advance(worker, now_ns, ios, bytes);
    return now_ns;
}

/* Everything else: writes, pacing, the log. */
static void run_errands(struct worker *worker)
{
    const struct clock *clock = worker->channel->clock;
    uint64_t now_ns = clock_now(clock);
    for (;;) {
        const bool open = may_start(worker, now_ns);
        const uint32_t sent = open ? start_errands(worker, now_ns) : 0;
        const bool more = open && has_quota(worker);
        const uint64_t wake_ns =
            min_u64(min_u64(worker->schedule.due_ns, now_ns + NAP_NS), worker->spell.deadline_ns);
        if (worker->channel->in_flight > 0) {
            const bool can_send = more && worker->idle_count > 0;
            const uint64_t wait_ns = can_send ? max_u64(wake_ns, now_ns) - now_ns : WAIT_FOREVER;
            now_ns = reap_errands(worker, sent, wait_ns);
        } else if (more) {
            clock->sleep_until(clock, wake_ns);
            now_ns = clock_now(clock);
        } else {
            return;
        }
    }
}

/* The job's workers take turns, so that together they keep one even schedule. */
static struct schedule make_schedule(const struct worker *worker, uint64_t origin_ns)
{
    const uint64_t rate = worker->workload->rate;
    if (rate == 0)
        return (struct schedule){0};
    const struct place place = worker->place;
    const uint64_t turn = (uint64_t)place.lane * place.streams + place.stream;
    const uint64_t round = (uint64_t)place.lanes * place.streams;
    return (struct schedule){origin_ns + turn * NS_PER_S / rate, turn * NS_PER_S % rate,
                             round * NS_PER_S / rate, round * NS_PER_S % rate};
}

/* A sequential run against the clock goes on from its warm-up, rather than read that again. */
static void start_pattern(struct worker *worker)
{
    const struct workload *workload = worker->workload;
    const bool warmed = worker->pattern.stride != 0;
    if (!warmed || workload->random || workload->stop.bytes || workload->stop.count)
        pattern_init(&worker->pattern, workload, worker->job, worker->place,
                     worker->key + (worker->spell.timed ? FOR_OFFSETS : FOR_WARMUP));
    const uint64_t seat = (uint64_t)worker->place.stream << 32 | worker->place.lane;
    worker->choices.state = derive_key(worker->key + FOR_CHOICES, seat);
}

void worker_run(struct worker *worker, const struct spell *spell)
{
    worker->spell = *spell;
    worker->schedule = make_schedule(worker, spell->origin_ns);
    start_pattern(worker);
    for (worker->idle_count = 0; worker->idle_count < worker->depth; worker->idle_count++)
        worker->idle[worker->idle_count] = channel_request(worker->channel, worker->idle_count);
    worker->tally.done = (struct mark){.at_ns = spell->origin_ns};
    if (worker->workload->load == LOAD_READ && !worker->workload->rate && !worker->log_page)
        read_flat_out(worker);
    else
        run_errands(worker);
}

void worker_forget(struct worker *worker)
{
    struct histogram *response = worker->tally.response;
    memset(&worker->tally, 0, sizeof worker->tally);
    if (response)
        worker->tally.response = memset(response, 0, sizeof *response);
}

void worker_flush(struct worker *worker)
{
    if (!worker->failed && !channel_transfer(worker->channel, OP_FLUSH, 0, 0, NULL, worker->error))
        worker->failed = true;
}
