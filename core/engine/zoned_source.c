/* The source of a zoned job: reads of what is written, and writes at the pointers. */
#include "core/engine/zoned_source.h"

#include "core/base/arena.h"
#include "core/base/memory.h"
#include "core/engine/channel.h"
#include "core/engine/thread_group.h"
#include "core/engine/zone_table.h"

struct zoned_job {
    struct arena arena; /* holds the table, and this */
    struct zone_table *table;
    struct source plain;
    uint64_t length;
    atomic_bool failed;
    struct error error;
};

struct zoned_state {
    struct zoned_job *zoned;
    struct io_thread *thread;
    _Alignas(64) uint8_t plain[]; /* the state of the source within */
};

static bool applies(const struct job *job)
{
    return job->route.target->zoning.host_managed && !job->source.next &&
           !job->route.traits.no_io && job->workload.load != LOAD_PING;
}

static bool check_writes(const struct job *job, const struct zone_table *table, struct error *error)
{
    const struct workload *workload = &job->workload;
    if (!load_writes(workload->load) || !zone_table_has_pointers(table))
        return true;
    if (workload->random || workload->load != LOAD_WRITE)
        return fail(error, STATUS_UNAVAILABLE, "zoned",
                    "%s is a zoned disk, which takes writes only in sequence, at each zone's write "
                    "pointer, so %s%s cannot work. Use strata seq --op write, or keep the range "
                    "within conventional zones",
                    job->route.target->path, workload->load == LOAD_WRITE ? "random " : "--op ",
                    workload->load == LOAD_WRITE ? "writes" : load_name(workload->load));
    return zone_table_check_writes(table, workload_grain_bytes(workload), error);
}

static struct zone_table *open_table(const struct job *job, struct error *error)
{
    struct zone_table *table =
        zone_table_open(&job->route, job->offset, job->length,
                        job->offset + job->resume_bytes % job->length, error);
    if (table && zone_table_skip_gap(table, job->offset) == job->offset + job->length)
        error_set(error, STATUS_INVALID, "zoned",
                  "this range of %s holds nothing: it lies past its zone's capacity",
                  job->route.target->path);
    else if (table && check_writes(job, table, error))
        return table;
    zone_table_close(table);
    return NULL;
}

bool zoned_job_check(const struct job *job, struct error *error)
{
    struct zone_table *table = applies(job) ? open_table(job, error) : NULL;
    const bool ok = table || !applies(job);
    zone_table_close(table);
    return ok;
}

static bool open_state(void *state, const struct source_setup *setup, struct error *error)
{
    struct zoned_state *own = state;
    own->zoned = setup->context;
    own->thread = setup->thread;
    struct source_setup within = *setup;
    within.context = own->zoned->plain.context;
    return own->zoned->plain.open(own->plain, &within, error);
}

static void close_state(void *state)
{
    struct zoned_state *own = state;
    if (own->zoned->plain.close)
        own->zoned->plain.close(own->plain);
}

static void begin(void *state, bool timed)
{
    struct zoned_state *own = state;
    if (own->zoned->plain.begin)
        own->zoned->plain.begin(own->plain, timed);
}

static struct offer next_reads(void *state, struct request *const *requests, uint32_t count,
                               uint64_t now_ns)
{
    struct zoned_state *own = state;
    const struct zoned_job *zoned = own->zoned;
    struct offer offer = {.supply = SUPPLY_READY};
    for (uint64_t skipped_bytes = 0; offer.count < count;) {
        struct request *request = requests[offer.count];
        zoned->plain.next(own->plain, &request, 1, now_ns);
        const uint64_t room = zone_table_room(zoned->table, request->offset);
        skipped_bytes = room ? 0 : skipped_bytes + request->length;
        if (skipped_bytes > zoned->length) /* this thread's part holds nothing */
            return (struct offer){.count = offer.count, .supply = SUPPLY_END};
        request->length = (uint32_t)min_u64(request->length, room);
        offer.count += room > 0;
    }
    return offer;
}

/* It counts in the rate, as it would for any writer, but in no request's latency. */
static bool reset(struct zoned_state *own, uint64_t offset)
{
    struct zoned_job *zoned = own->zoned;
    struct error error = {0};
    thread_enter_call(own->thread, "resetting a zone", clock_now(own->thread->context->clock));
    const bool ok = zone_table_reset(zoned->table, offset, &error);
    thread_leave_call(own->thread);
    if (!ok && !atomic_exchange(&zoned->failed, true))
        zoned->error = error;
    if (!ok)
        thread_stop_group(own->thread);
    return ok;
}

static struct offer next_writes(void *state, struct request *const *requests, uint32_t count,
                                uint64_t now_ns)
{
    struct zoned_state *own = state;
    struct zone_table *table = own->zoned->table;
    struct offer offer = {.supply = SUPPLY_READY};
    while (offer.count < count && offer.supply == SUPPLY_READY) {
        struct request *request = requests[offer.count];
        struct zone_loan loan;
        if (!zone_table_borrow(table, NEXT_ZONE, &loan))
            return (struct offer){.count = offer.count, .supply = SUPPLY_LATER};
        if (loan.full && !reset(own, loan.offset))
            return (struct offer){.count = offer.count, .supply = SUPPLY_END};
        const struct offer one = own->zoned->plain.next(own->plain, &request, 1, now_ns);
        if (one.count > 0 && request->op == OP_WRITE) {
            request->offset = loan.offset;
            request->length = (uint32_t)min_u64(request->length, loan.room);
        } else {
            zone_table_return(table, loan.offset, 0);
        }
        offer = (struct offer){offer.count + one.count, one.supply, one.wake_ns};
    }
    return offer;
}

static void done_writes(void *state, struct request *const *requests, uint32_t count,
                        uint64_t now_ns)
{
    struct zoned_state *own = state;
    for (uint32_t i = 0; i < count; i++)
        if (requests[i]->op == OP_WRITE && !request_failed(requests[i]))
            zone_table_return(own->zoned->table, requests[i]->offset, requests[i]->length);
    if (own->zoned->plain.done)
        own->zoned->plain.done(own->plain, requests, count, now_ns);
}

static void close_table(void *table)
{
    zone_table_close(table);
}

bool zoned_job_open(const struct job *job, struct source *source, struct zoned_job **zoned,
                    struct error *error)
{
    *zoned = NULL;
    struct zone_table *table = applies(job) ? open_table(job, error) : NULL;
    if (!table)
        return !applies(job);
    const bool writes = load_writes(job->workload.load);
    /* The kernel splits a read at the edge of a zone, but not a command of our own. */
    const bool confined = zone_table_has_gaps(table) || job->route.traits.uncounted;
    if (writes ? !zone_table_has_pointers(table) : !confined) {
        zone_table_close(table);
        return true;
    }
    struct arena arena = {0};
    arena_defer(&arena, close_table, table);
    *zoned = arena_allocate(&arena, 1, sizeof **zoned);
    **zoned =
        (struct zoned_job){.arena = arena, .table = table, .plain = *source, .length = job->length};
    *source = (struct source){
        .context = *zoned,
        .state_bytes = sizeof(struct zoned_state) + source->state_bytes,
        .ordered = source->ordered && !writes,
        .open = open_state,
        .close = close_state,
        .begin = begin,
        .next = writes ? next_writes : next_reads,
        .done = writes ? done_writes : NULL,
    };
    return true;
}

bool zoned_job_close(struct zoned_job *zoned, struct error *error)
{
    if (!zoned)
        return true;
    const bool failed = zoned->failed;
    if (failed)
        *error = zoned->error;
    struct arena arena = zoned->arena;
    arena_free(&arena);
    return !failed;
}
