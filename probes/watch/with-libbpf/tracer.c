/* The tracer's user side: it reads the kernel's maps, which are mapped into this process. */
#include "probes/watch/tracer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "probes/watch/with-libbpf/owners.h"
#include "probes/watch/with-libbpf/programs.h"

#define KERNEL_SECTOR_BYTES 512
#define SLOW_SCAN_NS NS_PER_S

enum {
    MAP_KEYS,
    MAP_BIOS,
    MAP_REQUESTS,
    MAP_PROCESSES,
    MAP_FILES,
    MAP_IOSTATS,
    MAP_LOSSES,
    MAP_FREEZES,
    MAPS
};

struct tracer {
    struct programs programs;
    struct mapping {
        void *at;
        size_t bytes;
    } maps[MAPS];
    struct ring_buffer *records;
    struct log_page *log;
    uint64_t opened_ns;       /* by the kernel's clock */
    uint64_t clock_offset_ns; /* from that to ours */

    /* As they stood at the last reading. */
    struct kernel_iostat *iostats;
    struct owners *owners;
    struct kernel_losses losses;
    uint64_t frozen_ns[SOURCES_LIMIT];
    uint64_t scanned_ns;
    struct stall stalls[NOWHERE];
};

static uint64_t kernel_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static bool map_all(struct tracer *tracer, struct error *error)
{
    static const char *const names[MAPS] = {"keys",  "bios",    "requests", "processes",
                                            "files", "iostats", "losses",   "freezes"};
    for (size_t i = 0; i < MAPS; i++) {
        const struct bpf_map *map = bpf_object__find_map_by_name(tracer->programs.object, names[i]);
        const size_t bytes = (size_t)bpf_map__value_size(map) * bpf_map__max_entries(map);
        void *at = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
        if (at == MAP_FAILED)
            return fail_errno(error, errno, "the tracer's tables cannot be mapped");
        tracer->maps[i] = (struct mapping){at, bytes};
    }
    return true;
}

/* The block layer's own codes, in its order; the rest are EIO to a reader. */
static int32_t errno_of(int8_t status)
{
    static const int32_t numbers[] = {0,         EOPNOTSUPP, ETIMEDOUT, ENOSPC, ENOLINK,
                                      EREMOTEIO, EBADE,      ENODATA,   EILSEQ};
    return status < 0 ? -status : (size_t)status < COUNT_OF(numbers) ? numbers[status] : EIO;
}

static int log_record(void *context, void *data, size_t size)
{
    static const char *const ops[] = {[REQ_READ] = "read",
                                      [REQ_WRITE] = "write",
                                      [REQ_FLUSH] = "flush",
                                      [REQ_DISCARD] = "discard",
                                      [REQ_ZEROES] = "zero"};
    const struct tracer *tracer = context;
    const struct kernel_record *record = data;
    if (size < sizeof *record || record->op >= COUNT_OF(ops) || !ops[record->op] ||
        record->start_ns < tracer->opened_ns)
        return 0;
    log_page_add(tracer->log,
                 &(struct log_entry){
                     .start_ns = record->start_ns + tracer->clock_offset_ns,
                     .latency_ns = record->latency_ns,
                     .offset = record->op == REQ_FLUSH ? 0 : record->sector * KERNEL_SECTOR_BYTES,
                     .op = ops[record->op],
                     .length = record->bytes,
                     .error_number = errno_of(record->status),
                 });
    return 0;
}

static bool open_records(struct tracer *tracer, struct error *error)
{
    tracer->records =
        ring_buffer__new(bpf_object__find_map_fd_by_name(tracer->programs.object, "records"),
                         log_record, tracer, NULL);
    return tracer->records || fail_errno(error, errno, "the tracer's records cannot be read");
}

/* The kernel's maximum is of all time: it is this span's only if it lies in its top bucket. */
static uint64_t longest_ns(const struct iostat *iostat, uint64_t ever_ns)
{
    size_t top = BUCKETS;
    while (top > 0 && iostat->buckets[top - 1] == 0)
        top--;
    return top == BUCKETS ? ever_ns : top ? min_u64(ever_ns, bucket_floor_ns(top)) : 0;
}

#define TAKE(field) (to->field += now.field - last->field)

static void take_iostat(const struct kernel_iostat *live, struct kernel_iostat *last,
                        struct iostat *to)
{
    if (memcmp(live, last, offsetof(struct kernel_iostat, buckets)) == 0)
        return;
    const struct kernel_iostat now = *live;
    TAKE(bytes), TAKE(ns), TAKE(errors), TAKE(requeues), TAKE(timeouts), TAKE(empty_flushes);
    TAKE(below_ns), TAKE(behind_ns), TAKE(throttled_ns), TAKE(flush_ns);
    TAKE(alone_ios), TAKE(alone_ns), TAKE(sequential_ios);
    for (size_t i = 0; i < BUCKETS; i++) {
        to->ios += now.buckets[i] - last->buckets[i];
        TAKE(buckets[i]);
    }
    to->max_ns = max_u64(to->max_ns, longest_ns(to, now.max_ns));
    *last = now;
}

static void note_old(struct stall *stall, uint64_t start_ns, uint64_t now_ns)
{
    stall->count++;
    stall->oldest_ns = max_u64(stall->oldest_ns, now_ns - start_ns);
}

static bool is_old(uint64_t start_ns, uint64_t now_ns)
{
    return start_ns > 0 && start_ns + STALL_NS <= now_ns;
}

/* The first slot from `slot` on that has a key, or `end`. Nearly all sets are empty. */
static size_t next_taken(const struct key_set *sets, size_t slot, size_t end)
{
    for (; slot < end; slot++) {
        const uint64_t *keys = sets[slot / WAYS].keys;
        if (!(keys[0] | keys[1] | keys[2] | keys[3] | keys[4] | keys[5] | keys[6] | keys[7]))
            slot |= WAYS - 1;
        else if (keys[slot % WAYS])
            break;
    }
    return slot;
}

/* A disk's requests count from their issue, since the queue before it may be long for good reason.
 */
static void find_stalls(struct tracer *tracer, const struct topology *topology, uint64_t now_ns)
{
    const struct key_set *sets = tracer->maps[MAP_KEYS].at;
    const struct open_bio *bios = tracer->maps[MAP_BIOS].at;
    const struct open_request *requests = tracer->maps[MAP_REQUESTS].at;
    memset(tracer->stalls, 0, sizeof tracer->stalls);
    tracer->scanned_ns = now_ns;
    for (size_t slot = 0, end = BIO_SETS * WAYS;
         (slot = next_taken(sets + FIRST_BIO_SET, slot, end)) < end; slot++) {
        const struct open_bio bio = bios[slot];
        if (bio.held)
            tracer->stalls[bio.level].throttled = true;
        else if (is_old(bio.start_ns, now_ns) && !topology->levels[bio.level].queued)
            note_old(&tracer->stalls[bio.level], bio.start_ns, now_ns);
    }
    for (size_t slot = 0, end = REQUEST_SETS * WAYS;
         (slot = next_taken(sets + FIRST_REQUEST_SET, slot, end)) < end; slot++) {
        const struct open_request request = requests[slot];
        if (is_old(request.start_ns, now_ns))
            note_old(&tracer->stalls[request.level], request.start_ns, now_ns);
    }
}

static void take_losses(struct tracer *tracer, struct sample *to)
{
    struct kernel_losses now = *(const struct kernel_losses *)tracer->maps[MAP_LOSSES].at,
                         *last = &tracer->losses;
    now.lost += programs_missed(&tracer->programs);
    TAKE(lost), TAKE(unmatched), TAKE(unrecorded), TAKE(unattributed);
    *last = now;
}

static void take_freezes(struct tracer *tracer, uint64_t now_ns, struct sample *to)
{
    const struct kernel_freeze *live = tracer->maps[MAP_FREEZES].at;
    for (size_t i = 0; i < to->topology->source_count; i++) {
        const struct kernel_freeze freeze = live[i];
        const uint64_t going_ns = freeze.frozen ? now_ns - min_u64(now_ns, freeze.since_ns) : 0;
        const uint64_t ns = max_u64(tracer->frozen_ns[i], freeze.ns + going_ns);
        to->freezes[i].ns += ns - tracer->frozen_ns[i];
        to->freezes[i].lasts = freeze.frozen;
        tracer->frozen_ns[i] = ns;
    }
}

void tracer_read(struct tracer *tracer, struct sample *sample, struct users *users)
{
    const struct kernel_iostat *live = tracer->maps[MAP_IOSTATS].at;
    for (size_t i = 0; i < tracer->programs.shards * sample->count; i++)
        take_iostat(&live[i], &tracer->iostats[i], &sample->iostats[i % sample->count]);
    sample->calls_traced = tracer->programs.calls;
    sample->throttles_traced = tracer->programs.throttles;
    owners_read(tracer->owners, users);
    take_losses(tracer, sample);
    const uint64_t now_ns = kernel_now_ns();
    take_freezes(tracer, now_ns, sample);
    bool stalled = false;
    for (size_t i = 0; i < NOWHERE; i++)
        stalled = stalled || tracer->stalls[i].count > 0;
    if (stalled || now_ns - tracer->scanned_ns >= SLOW_SCAN_NS)
        find_stalls(tracer, sample->topology, now_ns);
    memcpy(sample->stalls, tracer->stalls, sizeof sample->stalls);
    tracer_drain(tracer);
}

void tracer_drain(struct tracer *tracer)
{
    if (tracer->records)
        ring_buffer__consume(tracer->records);
}

struct tracer *tracer_open(const struct trace_plan *plan, struct text *missing, struct error *error)
{
    struct tracer *tracer = must_allocate(1, sizeof *tracer);
    tracer->log = plan->log;
    if (!programs_start(&tracer->programs, plan, missing, error) || !map_all(tracer, error) ||
        (plan->log && !open_records(tracer, error))) {
        tracer_close(tracer);
        return NULL;
    }
    tracer->iostats = must_allocate(1, tracer->maps[MAP_IOSTATS].bytes);
    tracer->owners =
        owners_open(plan->topology,
                    (struct owner_tables){tracer->maps[MAP_KEYS].at, tracer->maps[MAP_PROCESSES].at,
                                          tracer->maps[MAP_FILES].at});

    /* What came while the programs were attached, one by one, is left out. */
    struct sample ignored;
    sample_open(&ignored, plan->topology, true);
    tracer->opened_ns = tracer->scanned_ns = kernel_now_ns();
    tracer->clock_offset_ns = clock_now(clock_real()) - tracer->opened_ns;
    struct kernel_freeze *freezes = tracer->maps[MAP_FREEZES].at;
    for (size_t i = 0; i < plan->topology->source_count; i++)
        freezes[i].since_ns = tracer->opened_ns;
    tracer_read(tracer, &ignored, NULL);
    sample_free(&ignored);
    return tracer;
}

void tracer_close(struct tracer *tracer)
{
    if (!tracer)
        return;
    ring_buffer__free(tracer->records);
    for (size_t i = 0; i < MAPS; i++)
        if (tracer->maps[i].at)
            munmap(tracer->maps[i].at, tracer->maps[i].bytes);
    programs_stop(&tracer->programs);
    free(tracer->iostats);
    free(tracer->owners);
    free(tracer);
}
