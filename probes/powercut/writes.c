/* The fill, the batches that a cut is to interrupt, and the mark that says none did. */
#include "probes/powercut/writes.h"

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/engine/channel.h"
#include "core/engine/measure.h"

#define FILL_DEPTH 4

/* One state for all lanes, under the engine's lock. */
struct cut_source {
    struct cut_writes *writes;
    uint64_t filled_bytes;
    uint64_t origin_ns, issued, in_flight;
    bool ended;
};

static void make_write(const struct cut_sequence *sequence, struct request *request, uint64_t write,
                       uint64_t offset, uint64_t length)
{
    request->op = OP_WRITE;
    request->fua = sequence->fua;
    request->offset = sequence->offset + offset;
    request->length = (uint32_t)length;
    stamp_fill(request->buffer, sequence_stamp(sequence, write), request->offset, request->length);
}

static struct offer next_fill(void *state, struct request *const *requests, uint32_t count,
                              uint64_t now_ns)
{
    (void)count, (void)now_ns;
    struct cut_source *source = state;
    const struct cut_sequence *sequence = &source->writes->sequence;
    const uint64_t length = min_u64(MIB, sequence_bytes(sequence) - source->filled_bytes);
    if (length == 0)
        return (struct offer){0, SUPPLY_END};
    make_write(sequence, requests[0], 0, source->filled_bytes, length);
    source->filled_bytes += length;
    return (struct offer){1};
}

static uint64_t batch_end(const struct cut_writes *writes)
{
    return min_u64(writes->acknowledged.writes + writes->sequence.batch,
                   writes->count ? writes->count : UINT64_MAX);
}

/* A flush covers only the writes that were complete when it was sent. */
static struct offer next_writes(void *state, struct request *const *requests, uint32_t count,
                                uint64_t now_ns)
{
    struct cut_source *source = state;
    const struct cut_sequence *sequence = &source->writes->sequence;
    if (source->ended)
        return (struct offer){0, SUPPLY_END};
    source->origin_ns = source->origin_ns ? source->origin_ns : now_ns;
    uint32_t made = 0;
    while (made < count && source->issued < batch_end(source->writes)) {
        const uint64_t write = ++source->issued;
        make_write(sequence, requests[made++], write,
                   sequence_record(sequence, write) * sequence->record_bytes,
                   sequence->record_bytes);
    }
    if (made == 0 && source->in_flight == 0) {
        struct request *flush = requests[made++];
        flush->op = OP_FLUSH;
        flush->offset = flush->length = 0;
    }
    source->in_flight += made;
    return (struct offer){made, SUPPLY_LATER};
}

/* After a failure nothing is acknowledged: a later flush may succeed without the write. */
static void take_writes(void *state, struct request *const *requests, uint32_t count,
                        uint64_t now_ns)
{
    struct cut_source *source = state;
    struct cut_writes *writes = source->writes;
    for (uint32_t i = 0; i < count; i++)
        source->ended |= requests[i]->disposition == DISPOSITION_FAIL;
    source->in_flight -= count;
    if (source->ended || source->in_flight > 0 || source->issued < batch_end(writes) ||
        (!writes->sequence.fua && requests[0]->op != OP_FLUSH))
        return;
    writes->acknowledged.writes = source->issued;
    writes->acknowledged.elapsed_ms = max_u64(
        writes->acknowledged.elapsed_ms, (now_ns - min_u64(now_ns, source->origin_ns)) / NS_PER_MS);
    source->ended =
        !writes->note(writes->context, writes->acknowledged) || source->issued == writes->count;
}

struct workload cut_workload(const struct cut_writes *writes)
{
    return (struct workload){.name = "writing: cut the power now",
                             .load = LOAD_WRITE,
                             .random = true,
                             .record_bytes = (uint32_t)writes->sequence.record_bytes,
                             .depth = (uint32_t)min_u64(writes->depth, writes->sequence.batch),
                             .threads = 1,
                             .sync = writes->sequence.fua ? SYNC_FUA : SYNC_NONE,
                             .stop.time_ns = writes->time_ns,
                             .seed = writes->sequence.seed};
}

/* Under --sync fua no flush is ever sent, so that the test is of FUA alone. */
bool cut_write(struct cut_writes *writes, const struct run_context *context,
               const struct route *route, struct measurement measurements[2], struct error *error)
{
    struct cut_source source = {.writes = writes};
    struct job job = {.route = *route,
                      .offset = writes->sequence.offset,
                      .length = sequence_bytes(&writes->sequence),
                      .workload = {.name = "fill",
                                   .load = LOAD_WRITE,
                                   .record_bytes = MIB,
                                   .depth = FILL_DEPTH,
                                   .threads = 1,
                                   .sync = writes->sequence.fua ? SYNC_FUA : SYNC_END,
                                   .seed = writes->sequence.seed},
                      .source = {.context = &source, .ordered = true, .next = next_fill}};
    if (!measure(context, &job, 1, &measurements[0], error))
        return false;
    writes->filled = measurements[0].bytes == job.length && !measurements[0].unfinished;
    if (!writes->filled || !writes->note(writes->context, writes->acknowledged) ||
        interrupt_signal())
        return true;
    job.workload = cut_workload(writes);
    job.source.next = next_writes;
    job.source.done = take_writes;
    const bool ok = measure(context, &job, 1, &measurements[1], error);
    measurements[1].name = "write";
    return ok;
}

struct stop_marking {
    const struct cut_writes *writes;
    const struct route *route;
};

/* With no flush, which would empty the cache under test: without a cut the mark is there anyway. */
static bool write_stop_mark(struct io_thread *thread, void *context, struct error *error)
{
    const struct stop_marking *marking = context;
    const struct cut_sequence *sequence = &marking->writes->sequence;
    const uint64_t record = sequence_record(sequence, marking->writes->acknowledged.writes + 1);
    const uint64_t offset = sequence->offset + record * sequence->record_bytes;
    const uint32_t length =
        (uint32_t)max_u64(DATA_SECTOR_BYTES, marking->route->traits.alignment_bytes);
    const struct channel_setup setup = {marking->route, 1, length, true};
    struct channel *channel = channel_open(thread, &setup, error);
    if (!channel)
        return false;
    stamp_fill(channel_request(channel, 0)->buffer, sequence_stop_mark(sequence), offset, length);
    const bool ok = channel_transfer(channel, OP_WRITE, offset, length, NULL, error);
    channel_close(channel);
    return ok;
}

bool cut_mark_stop(const struct cut_writes *writes, const struct run_context *context,
                   const struct route *route, struct error *error)
{
    struct stop_marking marking = {writes, route};
    const struct thread_task task = {"marking the stop", 1, &marking, .work = write_stop_mark};
    return thread_group_run(context, &task, error);
}
