/* Reading a range back after a cut, and judging each record by what was acknowledged. */
#include "probes/powercut/check.h"

#include <stdlib.h>

#include "core/base/memory.h"
#include "probes/shared/exercise/inspect.h"
#include "probes/shared/exercise/narrow.h"

/* What the sectors of a record hold, against its last acknowledged write. */
enum {
    HOLDS_ACKNOWLEDGED = 1 << 0,
    HOLDS_NEWER = 1 << 1,
    HOLDS_OLDER = 1 << 2,     /* an earlier write, or the fill */
    HOLDS_OTHER_RUN = 1 << 3, /* what was there before the fill */
    HOLDS_BLANK = 1 << 4,     /* perhaps that too */
    HOLDS_RUBBISH = 1 << 5,
};

struct pass {
    struct cut_check *check;

    /* Under the exercise's lock. */
    uint64_t cursor;
    uint64_t newest; /* write */
    uint8_t *holds;  /* for each record */
};

/* 0, the fill, if none was acknowledged. */
static uint64_t last_acknowledged(const struct cut_check *check, uint64_t first_write)
{
    if (first_write > check->acknowledged)
        return 0;
    return first_write + round_down(check->acknowledged - first_write, check->sequence.records);
}

static bool is_write_of(const struct cut_sequence *sequence, uint64_t first_write, uint64_t write)
{
    return write == 0 || (write >= first_write && (write - first_write) % sequence->records == 0);
}

struct sight {
    uint32_t holds;
    uint64_t newest, later_run;
    bool stop_mark;
};

/* Of a sector that is not the acknowledged one. */
static void judge_sector(const struct cut_check *check, const struct read_data *sector,
                         uint64_t first_write, struct sight *sight)
{
    struct damage damage = diagnose(sector);
    const uint64_t write = damage.found.generation - STAMP_STRESS_BASE;
    const bool own = damage.kind == DAMAGE_STALE && damage.found.run == check->sequence.run;
    if (own && stamp_equal(damage.found, sequence_stop_mark(&check->sequence))) {
        sight->stop_mark = true;
        return;
    }
    if (own && is_write_of(&check->sequence, first_write, write)) {
        sight->newest = max_u64(sight->newest, write);
        sight->holds |= write > check->acknowledged ? HOLDS_NEWER : HOLDS_OLDER;
        if (write > check->acknowledged)
            return;
    } else if (damage.kind == DAMAGE_BLANK || (damage.kind == DAMAGE_STALE && !own)) {
        sight->holds |= damage.kind == DAMAGE_BLANK ? HOLDS_BLANK : HOLDS_OTHER_RUN;
        if (sequence_run_is_later(damage.found.run, check->sequence.run))
            sight->later_run = damage.found.run;
    } else {
        sight->holds |= HOLDS_RUBBISH;
    }
    exercise_note(check->exercise, &damage);
}

/* Any part of one record. */
static void judge_record(struct pass *pass, uint64_t record, const uint8_t *data, uint64_t offset,
                         size_t length)
{
    struct cut_check *check = pass->check;
    const uint64_t first_write = sequence_first_write(&check->sequence, record);
    const struct stamp expected =
        sequence_stamp(&check->sequence, last_acknowledged(check, first_write));
    struct sight sight = {0};
    for (size_t at = 0; at < length; at += DATA_SECTOR_BYTES) {
        const size_t matching = stamp_matching_bytes(data + at, expected, offset + at, length - at);
        sight.holds |= matching > 0 ? HOLDS_ACKNOWLEDGED : 0U;
        at += matching;
        if (at < length)
            judge_sector(check, &(struct read_data){data + at, offset + at, length - at, expected},
                         first_write, &sight);
    }
    pthread_mutex_lock(&check->exercise->lock);
    pass->holds[record] |= (uint8_t)sight.holds;
    pass->newest = max_u64(pass->newest, sight.newest);
    check->stop_marked |= sight.stop_mark;
    check->later_run = max_u64(check->later_run, sight.later_run);
    pthread_mutex_unlock(&check->exercise->lock);
}

static size_t judge_span(void *context, struct worker *worker, const uint8_t *data, uint64_t offset,
                         size_t length)
{
    (void)worker;
    struct pass *pass = context;
    const struct cut_sequence *sequence = &pass->check->sequence;
    for (size_t at = 0, piece; at < length; at += piece) {
        const uint64_t within = offset + at - sequence->offset;
        piece =
            (size_t)min_u64(length - at, sequence->record_bytes - within % sequence->record_bytes);
        judge_record(pass, within / sequence->record_bytes, data + at, offset + at, piece);
    }
    return length;
}

static enum supply next_read(void *context, struct worker *worker, struct request *request)
{
    struct pass *pass = context;
    struct exercise *exercise = worker->exercise;
    pthread_mutex_lock(&exercise->lock);
    request->op = OP_READ;
    request->offset = pass->cursor;
    request->length =
        (uint32_t)min_u64(exercise->setup.record_bytes, exercise_end(exercise) - pass->cursor);
    pass->cursor += request->length;
    pthread_mutex_unlock(&exercise->lock);
    poison(request->buffer, request->length);
    return request->length > 0 ? SUPPLY_READY : SUPPLY_END;
}

static void settle(struct exercise *exercise, uint64_t bytes)
{
    pthread_mutex_lock(&exercise->lock);
    exercise->checked_bytes += bytes;
    pthread_mutex_unlock(&exercise->lock);
}

static bool accept_read(void *context, struct worker *worker, struct request *request,
                        uint64_t now_ns)
{
    (void)now_ns;
    settle(worker->exercise,
           judge_span(context, worker, request->buffer, request->offset, request->length));
    return true;
}

/* A cut can leave sectors that cannot be read. */
static bool follow_failure(void *context, struct worker *worker, struct request *request,
                           struct error *error)
{
    struct narrowing narrowing = {.worker = worker,
                                  .request = request,
                                  .limit = request->offset + request->length,
                                  .salvage = judge_span,
                                  .context = context,
                                  .reached = request->offset};
    const bool ok = narrow(&narrowing, error);
    settle(worker->exercise, narrowing.reached - request->offset);
    return ok;
}

static double fraction_read(void *context, const struct progress *progress)
{
    const struct pass *pass = context;
    return (double)progress->bytes / (double)sequence_bytes(&pass->check->sequence);
}

static void mark_unreadable(const struct pass *pass)
{
    const struct cut_sequence *sequence = &pass->check->sequence;
    const struct ledger *ledger = &pass->check->exercise->ledger;
    for (const struct damage *at = ledger->ranges; at < ledger->ranges + ledger->count; at++) {
        if (at->kind != DAMAGE_UNREADABLE || at->reread == REREAD_GOOD)
            continue;
        const uint64_t end = divide_up(damage_end(at) - sequence->offset, sequence->record_bytes);
        for (uint64_t i = (at->offset - sequence->offset) / sequence->record_bytes; i < end; i++)
            pass->holds[i] |= HOLDS_RUBBISH;
    }
}

/*
 * In a record that was in flight, a sector that is neither old nor new is that write's damage and
 * no loss. An older write is a loss even there: of the one that was acknowledged before.
 */
static enum cell_state count_record(const struct pass *pass, uint64_t record, uint32_t holds)
{
    struct cut_check *check = pass->check;
    const struct cut_sequence *sequence = &check->sequence;
    struct cut_losses *losses = &check->losses;
    const uint64_t first_write = sequence_first_write(sequence, record);
    const uint64_t last = last_acknowledged(check, first_write);
    const uint64_t next = last ? last + sequence->records : first_write;

    /* A batch that left a trace may have been acknowledged, and the next begun. */
    const uint64_t batches = pass->newest > check->acknowledged ? 2 : 1;
    const bool in_flight = next - check->acknowledged <= batches * sequence->batch;
    const bool foreign = holds & (HOLDS_OTHER_RUN | HOLDS_BLANK | HOLDS_RUBBISH);
    const bool reverted =
        holds & HOLDS_OLDER ||
        (last && (holds & HOLDS_OTHER_RUN || (!in_flight && holds == HOLDS_BLANK)));
    const bool lost = reverted || (last && !in_flight && foreign);
    const bool torn =
        (holds & (holds - 1)) != 0 && (holds & HOLDS_NEWER || (last && holds & HOLDS_ACKNOWLEDGED));
    losses->lost += lost;
    losses->reverted += reverted;
    losses->torn += torn;
    losses->torn_in_flight += torn && !lost;
    losses->shorn += in_flight && foreign && !reverted;
    losses->disturbed += !in_flight && foreign && !reverted;
    if (reverted && (losses->oldest_reverted == 0 || last < losses->oldest_reverted))
        losses->oldest_reverted = last;
    return reverted ? CELL_LOST : foreign ? CELL_DAMAGED : torn ? CELL_TORN_IN_FLIGHT : CELL_KEPT;
}

static void count_records(const struct pass *pass)
{
    struct cut_check *check = pass->check;
    struct cut_losses *losses = &check->losses;
    *losses = (struct cut_losses){.cell_records = divide_up(check->sequence.records, CHECK_CELLS)};
    mark_unreadable(pass);
    for (uint64_t record = 0; record < check->sequence.records; record++) {
        const uint32_t holds = pass->holds[record];
        check->any_own |= (holds & (HOLDS_ACKNOWLEDGED | HOLDS_NEWER | HOLDS_OLDER)) != 0;
        uint8_t *cell = &losses->cells[record / losses->cell_records];
        if (holds)
            *cell = (uint8_t)max_u64(*cell, count_record(pass, record, holds));
    }
}

/* Sets `newest` to the last write of which it saw a sector. */
static bool read_range(struct cut_check *check, const struct exercise_setup *setup,
                       uint64_t *newest, struct measurement *measurement, struct error *error)
{
    struct pass pass = {.check = check,
                        .cursor = check->sequence.offset,
                        .holds = must_allocate((size_t)check->sequence.records, 1)};
    const struct exercise_stage stage = {.activity = "checking",
                                         .load = LOAD_READ,
                                         .context = &pass,
                                         .prepare = next_read,
                                         .accept = accept_read,
                                         .follow_up = follow_failure,
                                         .fraction = fraction_read};
    exercise_free(check->exercise);
    check->exercise = exercise_create(setup);
    const bool ok = stage_run(check->exercise, &stage, measurement, error);
    check->complete = ok && check->exercise->checked_bytes == sequence_bytes(&check->sequence);
    count_records(&pass);
    free(pass.holds);
    *newest = pass.newest;
    return ok;
}

/*
 * A journal may lack its last lines. But a write on the target proves that the batches before it
 * were acknowledged, and the range is then judged again by that.
 */
bool cut_check_run(struct cut_check *check, const struct exercise_setup *setup,
                   struct measurement *measurement, struct error *error)
{
    uint64_t newest;
    if (!read_range(check, setup, &newest, measurement, error))
        return false;
    const uint64_t proven = newest ? round_down(newest - 1, check->sequence.batch) : 0;
    if (!check->complete || proven <= check->acknowledged)
        return true;
    check->acknowledged = proven;
    return read_range(check, setup, &newest, measurement, error);
}
