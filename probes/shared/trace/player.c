/* Sending a trace's requests at their times, in the order that its flushes demand. */
#include "probes/shared/trace/player.h"

#include <pthread.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/engine/data.h"

#define RUNS_FOLLOWED 16
#define SCALED_ALIGNMENT_BYTES 4096
#define AWAKE_NS (3 * NS_PER_MS)   /* a virtual machine can wake a sleeper this late */
#define NAP_NS (150 * NS_PER_US)   /* so short that its host does not give the processor away */
#define GLANCE_NS (50 * NS_PER_US) /* so short that the clock spins through it */

struct player {
    struct playing playing;
    struct trace_reader *reader;
    struct error error;
    struct play_record record;

    uint64_t range_offset, range_length, key;
    uint32_t sector_bytes, alignment_bytes, longest_bytes;
    double shrink;

    /* Where the latest sequential runs end, in the trace and on the target. */
    struct run_end {
        uint64_t recorded, scaled;
    } runs[RUNS_FOLLOWED];
    size_t oldest_run;

    struct trace_entry next;
    bool has_next, anchored;
    uint64_t anchor_ns, anchor_trace_ns; /* one moment, by our clock and by the trace's */
    uint64_t sent;
    uint64_t awaited_ns; /* the time for which `waker` keeps awake */
    pthread_t waker;
    uint32_t changes_in_flight, flushes_in_flight;
};

struct trace_totals playing_totals(const struct playing *playing)
{
    struct trace_totals sum = {0};
    for (enum operation op = 0; op < OPERATION_COUNT; op++) {
        const struct trace_totals *totals = &playing->trace->ops[op];
        if (!playing->plays[op] || op == OP_FLUSH || totals->count == 0)
            continue;
        sum.count += totals->count;
        sum.bytes += totals->bytes;
        sum.end_bytes = max_u64(sum.end_bytes, totals->end_bytes);
        sum.alignment_bits |= totals->alignment_bits;
        if (op == OP_READ || op == OP_WRITE)
            sum.longest_bytes = (uint32_t)max_u64(sum.longest_bytes, totals->longest_bytes);
    }
    return sum;
}

/* Even through the page cache, a disk drops or zeroes only whole sectors. */
uint32_t playing_sector_bytes(const struct playing *playing, const struct route *route)
{
    const bool whole = (playing->plays[OP_DISCARD] || playing->plays[OP_ZERO]) &&
                       route->target->kind == TARGET_DISK;
    return (uint32_t)max_u64(whole ? route->target->logical_block_bytes : 1,
                             route->traits.alignment_bytes);
}

/* What was sequential stays so: shrinking each offset would make such requests overlap. */
static void scale(struct player *player, struct trace_entry *entry)
{
    const uint64_t length =
        min_u64(min_u64(divide_up(entry->length, player->sector_bytes) * player->sector_bytes,
                        round_down(UINT32_MAX, player->sector_bytes)),
                player->range_length);
    size_t run = 0;
    while (run < RUNS_FOLLOWED && (player->runs[run].recorded != entry->offset || !entry->offset))
        run++;
    uint64_t offset = round_down(entry->offset, player->sector_bytes);
    if (player->shrink < 1 && run < RUNS_FOLLOWED)
        offset = player->runs[run].scaled + length <= player->range_length
                     ? player->runs[run].scaled
                     : 0;
    else if (player->shrink < 1)
        offset =
            round_down((uint64_t)((double)entry->offset * player->shrink), player->alignment_bytes);
    offset = min_u64(offset, player->range_length - length);
    if (run == RUNS_FOLLOWED)
        run = player->oldest_run++ % RUNS_FOLLOWED;
    player->runs[run] = (struct run_end){entry->offset + entry->length, offset + length};
    entry->offset = offset;
    entry->length = (uint32_t)length;
}

static bool read_next(struct player *player)
{
    struct trace_entry *entry = &player->next;
    for (bool rewound = false;;) {
        if (trace_next(player->reader, entry, &player->error)) {
            if (player->playing.plays[entry->op])
                break;
        } else if (player->playing.repeats && !rewound && player->error.status == STATUS_OK) {
            trace_rewind(player->reader);
            player->anchored = false;
            rewound = true;
        } else {
            return false;
        }
    }
    if (player->playing.scale && entry->op != OP_FLUSH)
        scale(player, entry);
    if (entry->offset + entry->length <= player->range_length &&
        (entry->op > OP_WRITE || entry->length <= player->longest_bytes))
        return true;
    return fail(&player->error, STATUS_INVALID, "trace", "%s changed while it was played",
                player->playing.trace->path);
}

/* A flush waits for the writes before it, and the writes after it wait for the flush. */
static bool must_wait(const struct player *player, enum operation op)
{
    return op == OP_FLUSH ? player->changes_in_flight + player->flushes_in_flight > 0
                          : operation_modifies(op) && player->flushes_in_flight > 0;
}

static uint64_t due_time(struct player *player, uint64_t now_ns)
{
    if (player->playing.speed == 0)
        return 0;
    if (!player->anchored) {
        player->anchored = true;
        player->anchor_ns = now_ns;
        player->anchor_trace_ns = player->next.start_ns;
    }
    const uint64_t after_ns =
        player->next.start_ns - min_u64(player->next.start_ns, player->anchor_trace_ns);
    return player->anchor_ns + (uint64_t)((double)after_ns / player->playing.speed);
}

/* One thread sleeps, then naps, and spins through the last moment. The others are in reserve. */
static struct offer wait_for(struct player *player, uint32_t made, uint64_t due_ns, uint64_t now_ns)
{
    const uint64_t left_ns = due_ns - now_ns;
    if (player->awaited_ns != due_ns)
        player->waker = pthread_self();
    player->awaited_ns = due_ns;
    if (!pthread_equal(player->waker, pthread_self()))
        return (struct offer){made, SUPPLY_LATER, due_ns, WAIT_IN_RESERVE};
    if (left_ns > AWAKE_NS)
        return (struct offer){made, SUPPLY_LATER, due_ns - AWAKE_NS, WAIT_DOZING};
    if (left_ns > NAP_NS + USUAL_OVERSLEEP_NS)
        return (struct offer){made, SUPPLY_LATER, now_ns + NAP_NS, WAIT_DOZING};
    return (struct offer){made, SUPPLY_LATER, min_u64(due_ns, now_ns + GLANCE_NS)};
}

static void fill(struct player *player, struct request *request, uint64_t due_ns)
{
    const struct trace_entry *entry = &player->next;
    request->op = (enum operation)entry->op;
    request->offset = request->op == OP_FLUSH ? 0 : player->range_offset + entry->offset;
    request->length = entry->length;
    request->fua = entry->fua;
    request->due_ns = due_ns;
    if (request->op == OP_WRITE)
        data_fill(request->buffer, derive_key(player->key, player->sent), request->offset,
                  request->length);
    player->sent++;
    player->changes_in_flight += operation_modifies(request->op);
    player->flushes_in_flight += request->op == OP_FLUSH;
}

static struct offer next_requests(void *state, struct request *const *requests, uint32_t count,
                                  uint64_t now_ns)
{
    struct player *player = state;
    uint32_t made = 0;
    for (uint64_t made_bytes = 0; made < count && made_bytes < MIB; made++) {
        if (!player->has_next)
            return (struct offer){made, SUPPLY_END};
        const uint64_t due_ns = due_time(player, now_ns);
        if (due_ns > now_ns)
            return wait_for(player, made, due_ns, now_ns);
        if (must_wait(player, (enum operation)player->next.op))
            return (struct offer){made, SUPPLY_LATER};
        fill(player, requests[made], due_ns);
        made_bytes += requests[made]->op == OP_WRITE ? requests[made]->length : 0;
        player->has_next = read_next(player);
    }
    return (struct offer){made};
}

static void note_done(void *state, struct request *const *requests, uint32_t count, uint64_t now_ns)
{
    struct player *player = state;
    for (uint32_t i = 0; i < count; i++) {
        const struct request *request = requests[i];
        player->changes_in_flight -= operation_modifies(request->op);
        player->flushes_in_flight -= request->op == OP_FLUSH;
        if (!request->due_ns)
            continue;
        const uint64_t late_ns = request->start_ns - min_u64(request->due_ns, request->start_ns);
        histogram_add(&player->record.lateness, late_ns);
        player->record.on_time += late_ns <= ON_TIME_NS;
        player->record.last_due_ns = max_u64(player->record.last_due_ns, request->due_ns);
        player->record.last_done_ns = now_ns;
    }
}

static void begin(void *state, bool timed)
{
    (void)timed;
    ((struct player *)state)->anchored = false;
}

static void close_reader(void *reader)
{
    trace_close(reader);
}

struct player *player_open(struct arena *arena, const struct playing *playing, struct job *job,
                           struct error *error)
{
    struct trace_reader *reader = trace_open(playing->trace, error);
    if (!reader)
        return NULL;
    const uint32_t sector_bytes = playing_sector_bytes(playing, &job->route);
    struct player *player = arena_allocate(arena, 1, sizeof *player);
    arena_defer(arena, close_reader, reader);
    player->playing = *playing;
    player->reader = reader;
    player->range_offset = job->offset;
    player->range_length = job->length;
    player->key = job->workload.seed;
    player->sector_bytes = sector_bytes;
    player->alignment_bytes =
        SCALED_ALIGNMENT_BYTES % sector_bytes ? sector_bytes : SCALED_ALIGNMENT_BYTES;
    player->longest_bytes = job->workload.record_bytes;
    player->shrink = (double)job->length / (double)playing_totals(playing).end_bytes;
    player->has_next = read_next(player);
    job->source = (struct source){.context = player,
                                  .ordered = true,
                                  .begin = begin,
                                  .next = next_requests,
                                  .done = note_done};
    return player;
}

bool player_check(const struct player *player, struct error *error)
{
    if (player->error.status != STATUS_OK)
        *error = player->error;
    return player->error.status == STATUS_OK;
}

const struct play_record *player_record(struct player *player)
{
    player->record.out_of_order = trace_out_of_order(player->reader);
    return &player->record;
}
