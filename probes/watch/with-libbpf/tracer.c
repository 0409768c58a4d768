/* The tracer's user side: it reads the kernel's maps, which are mapped into this process. */
#include "probes/watch/tracer.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "drivers/sysfs.h"
#include "probes/watch/with-libbpf/programs.h"

#define PROCESS_SLOTS (PROCESS_SETS * WAYS)
#define SLOW_SCAN_NS NS_PER_S

enum { MAP_KEYS, MAP_BIOS, MAP_PROCESSES, MAP_TALLIES, MAP_LOSSES, MAPS };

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
    struct kernel_tally *tallies;
    struct kernel_process processes[PROCESS_SLOTS];
    struct kernel_losses losses;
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
    static const char *const names[MAPS] = {"keys", "bios", "processes", "tallies", "losses"};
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
static int32_t errno_of(uint8_t status)
{
    static const int32_t numbers[] = {0,         EOPNOTSUPP, ETIMEDOUT, ENOSPC, ENOLINK,
                                      EREMOTEIO, EBADE,      ENODATA,   EILSEQ};
    return status < COUNT_OF(numbers) ? numbers[status] : EIO;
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
                     .offset = record->op == REQ_FLUSH ? 0 : record->sector * SYSFS_SECTOR_BYTES,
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
static uint64_t longest_ns(const struct tally *tally, uint64_t ever_ns)
{
    size_t top = BUCKETS;
    while (top > 0 && tally->buckets[top - 1] == 0)
        top--;
    return top == BUCKETS ? ever_ns : top ? min_u64(ever_ns, bucket_floor_ns(top)) : 0;
}

#define TAKE(field) (to->field += now.field - last->field)

static void take_tally(const struct kernel_tally *live, struct kernel_tally *last, struct tally *to)
{
    if (memcmp(live, last, offsetof(struct kernel_tally, buckets)) == 0)
        return;
    const struct kernel_tally now = *live;
    TAKE(bytes), TAKE(ns), TAKE(errors), TAKE(requeues), TAKE(timeouts), TAKE(empty_flushes);
    TAKE(below_ns), TAKE(behind_ns), TAKE(throttled_ns), TAKE(flush_ns);
    for (size_t i = 0; i < BUCKETS; i++) {
        to->ios += now.buckets[i] - last->buckets[i];
        TAKE(buckets[i]);
    }
    to->max_ns = max_u64(to->max_ns, longest_ns(to, now.max_ns));
    *last = now;
}

static void take_process(const struct kernel_process *live, struct kernel_process *last,
                         struct processes *processes)
{
    const struct kernel_process now = *live;
    struct process change = {.pid = now.pid,
                             .kernel_thread = now.kernel_thread,
                             .chosen = now.chosen,
                             .level = now.level,
                             .first_ns = now.first_ns,
                             .last_ns = now.last_ns},
                   *to = &change;
    memcpy(change.name, now.name, sizeof now.name);
    TAKE(ios), TAKE(read_bytes), TAKE(write_bytes), TAKE(ns), TAKE(behind_ns), TAKE(throttled_ns);
    *last = now;
    if (processes)
        processes_add(processes, &change);
}

/*
 * A process that has ended keeps its place for its writeback, until its set is getting full. One
 * that takes the place finds the figures as they were, and adds to them.
 */
static void make_room_in(struct key_set *set, const struct kernel_process *first)
{
    size_t used = 0;
    for (size_t way = 0; way < WAYS; way++)
        used += set->keys[way] != 0;
    for (size_t way = 0; way < WAYS && used > WAYS / 2; way++)
        if (set->keys[way] && first[way].pid && kill((pid_t)first[way].pid, 0) != 0 &&
            errno == ESRCH) {
            set->keys[way] = 0;
            used--;
        }
}

static void take_processes(struct tracer *tracer, struct processes *processes)
{
    struct key_set *sets = (struct key_set *)tracer->maps[MAP_KEYS].at + FIRST_PROCESS_SET;
    const struct kernel_process *live = tracer->maps[MAP_PROCESSES].at;
    for (size_t slot = 0; slot < PROCESS_SLOTS; slot++)
        if (live[slot].ios != tracer->processes[slot].ios)
            take_process(&live[slot], &tracer->processes[slot], processes);
    for (size_t i = 0; i < PROCESS_SETS; i++)
        make_room_in(&sets[i], &live[i * WAYS]);
}

static void find_stalls(struct tracer *tracer, uint64_t now_ns)
{
    const struct key_set *sets = (struct key_set *)tracer->maps[MAP_KEYS].at + FIRST_BIO_SET;
    const struct open_bio *bios = tracer->maps[MAP_BIOS].at;
    memset(tracer->stalls, 0, sizeof tracer->stalls);
    tracer->scanned_ns = now_ns;
    for (size_t slot = 0; slot < BIO_SETS * WAYS; slot++) {
        const uint64_t key = sets[slot / WAYS].keys[slot % WAYS];
        const uint64_t start_ns = key ? bios[slot].start_ns : 0;
        if (!start_ns || start_ns + STALL_NS > now_ns || bios[slot].level == NOWHERE)
            continue;
        struct stall *stall = &tracer->stalls[bios[slot].level];
        *stall = (struct stall){stall->count + 1, max_u64(stall->oldest_ns, now_ns - start_ns)};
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

void tracer_read(struct tracer *tracer, struct sample *sample, struct processes *processes)
{
    const struct kernel_tally *live = tracer->maps[MAP_TALLIES].at;
    for (size_t i = 0; i < tracer->programs.shards * sample->count; i++)
        take_tally(&live[i], &tracer->tallies[i], &sample->tallies[i % sample->count]);
    take_processes(tracer, processes);
    take_losses(tracer, sample);
    const uint64_t now_ns = kernel_now_ns();
    bool stalled = false;
    for (size_t i = 0; i < NOWHERE; i++)
        stalled = stalled || tracer->stalls[i].count > 0;
    if (stalled || now_ns - tracer->scanned_ns >= SLOW_SCAN_NS)
        find_stalls(tracer, now_ns);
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
    tracer->tallies = must_allocate(1, tracer->maps[MAP_TALLIES].bytes);

    /* What came while the programs were attached, one by one, is left out. */
    struct sample ignored;
    sample_open(&ignored, plan->topology, true);
    tracer->opened_ns = tracer->scanned_ns = kernel_now_ns();
    tracer->clock_offset_ns = clock_now(clock_real()) - tracer->opened_ns;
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
    free(tracer->tallies);
    free(tracer);
}
