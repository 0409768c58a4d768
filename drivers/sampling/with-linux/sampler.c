/*
 * By perf_event_open and the software clock, which virtual machines have too. That clock cannot
 * fire inside an interrupt handler, so tracepoints time those.
 */
#include "drivers/sampling/sampler.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/thread.h"
#include "core/base/units.h"
#include "drivers/os/sysfs.h"

#define RING_BYTES ((size_t)(512 * KIB))
#define DRAIN_EVERY_NS (10 * NS_PER_MS)
#define JUST_AFTER_NS (SAMPLE_PERIOD_NS / 8)

/* A sample delays the work a little, so a steady load falls into step with any one clock. */
static const uint64_t periods_ns[] = {1999993, 2213203, 2447009, 2707009, 3000017};

/* The clocks come first. */
enum { EVENT_ENTRY = COUNT_OF(periods_ns), EVENT_EXIT, EVENT_KINDS };

struct ring {
    size_t opened;
    int descriptors[EVENT_KINDS];
    uint64_t ids[EVENT_KINDS];
    struct perf_event_mmap_page *page;
    uint64_t entry_ns, exit_ns; /* of the last handler */
    double displaced_ns;        /* handlers' time for which no sample has been dropped yet */
};

struct sampler {
    void (*see)(void *context, const struct chain *chain);
    void *context;
    size_t count, page_bytes;
    struct ring *rings;
    pthread_t thread;
    uint32_t process, reader;
    atomic_bool stopping;
    struct sampling totals;
};

/* As the sample_type below lays it out. Tracepoints end before `count`. */
struct record {
    struct perf_event_header header;
    uint64_t id;
    union {
        struct {
            uint32_t process, thread;
        };
        uint64_t lost;
    };
    uint64_t at_ns, count, addresses[CHAIN_LIMIT];
};

/* Idle is sampled too: completions run in interrupts that are taken from it. */
static bool add_event(struct ring *ring, int processor, uint32_t type, uint64_t config)
{
    const bool clock = ring->opened < EVENT_ENTRY;
    const struct perf_event_attr attributes = {
        .type = type,
        .size = sizeof attributes,
        .config = config,
        .sample_period = clock ? periods_ns[ring->opened] : 1,
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                       (clock ? PERF_SAMPLE_CALLCHAIN : 0),
        .disabled = 1,
        .exclude_callchain_user = 1};
    const int own =
        (int)syscall(SYS_perf_event_open, &attributes, -1, processor, -1, PERF_FLAG_FD_CLOEXEC);
    if (own < 0)
        return false;
    ring->descriptors[ring->opened++] = own;
    return ioctl(own, PERF_EVENT_IOC_ID, &ring->ids[ring->opened - 1]) == 0 &&
           (ring->opened == 1 || ioctl(own, PERF_EVENT_IOC_SET_OUTPUT, ring->descriptors[0]) == 0);
}

static bool open_ring(struct sampler *sampler, int processor)
{
    struct ring *ring = &sampler->rings[sampler->count];
    bool ok = add_event(ring, processor, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    if (ring->opened == 0)
        return errno == ENODEV; /* it is offline */
    sampler->count++;
    ring->page = mmap(NULL, sampler->page_bytes + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
                      ring->descriptors[0], 0);
    ok = ok && ring->page != MAP_FAILED;
    while (ok && ring->opened < EVENT_ENTRY)
        ok = add_event(ring, processor, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    return ok;
}

static bool add_tracepoint(struct ring *ring, int processor, const char *name, const char *filter)
{
    const uint64_t id = sysfs_number("/sys/kernel/tracing/events/irq", name, 0);
    return id && add_event(ring, processor, PERF_TYPE_TRACEPOINT, id) &&
           ioctl(ring->descriptors[ring->opened - 1], PERF_EVENT_IOC_SET_FILTER, filter) == 0;
}

static void write_filter(const struct interrupt_lines *lines, struct text *filter)
{
    for (size_t first = 0, last = 0; first < lines->count; first = ++last) {
        while (last + 1 < lines->count && lines->numbers[last + 1] == lines->numbers[last] + 1)
            last++;
        text_add(filter, "%s(irq>=%u&&irq<=%u)", first ? "||" : "", lines->numbers[first],
                 lines->numbers[last]);
    }
}

static bool open_rings(struct sampler *sampler, const struct interrupt_lines *lines)
{
    const int processors = (int)sysconf(_SC_NPROCESSORS_CONF);
    struct text filter = {0};
    bool ok = true, *timed = &sampler->totals.handlers_timed;
    write_filter(lines, &filter);
    *timed = lines->count > 0;
    sampler->rings = must_allocate((size_t)processors, sizeof *sampler->rings);
    for (int i = 0; ok && i < processors; i++) {
        struct ring *ring = &sampler->rings[sampler->count];
        ok = open_ring(sampler, i);
        if (ok && ring->page && *timed)
            *timed = add_tracepoint(ring, i, "irq_handler_entry/id", filter.bytes) &&
                     add_tracepoint(ring, i, "irq_handler_exit/id", filter.bytes);
    }
    text_free(&filter);
    return ok;
}

static void switch_events(const struct sampler *sampler, bool on)
{
    for (const struct ring *ring = sampler->rings; ring < sampler->rings + sampler->count; ring++)
        for (size_t i = 0; i < (sampler->totals.handlers_timed ? EVENT_KINDS : EVENT_ENTRY); i++)
            ioctl(ring->descriptors[i], on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* A sample that fell due in a handler comes just after it, and would count that time again. */
static void take_sample(struct sampler *sampler, struct ring *ring, const struct record *record)
{
    if (record->at_ns - ring->exit_ns < JUST_AFTER_NS &&
        ring->displaced_ns > SAMPLE_PERIOD_NS / 2.0) {
        ring->displaced_ns -= SAMPLE_PERIOD_NS;
        return;
    }
    struct chain chain = {.own = record->process == sampler->process};
    for (size_t i = 0; i < min_u64(record->count, CHAIN_LIMIT); i++)
        if (record->addresses[i] < (uint64_t)PERF_CONTEXT_MAX)
            chain.addresses[chain.count++] = record->addresses[i];
    if (record->thread != sampler->reader)
        sampler->see(sampler->context, &chain);
}

static void take_record(struct sampler *sampler, struct ring *ring, const struct record *record)
{
    if (record->header.type == PERF_RECORD_LOST) {
        sampler->totals.lost += record->lost;
        ring->entry_ns = 0;
    }
    if (record->header.type != PERF_RECORD_SAMPLE)
        return;
    sampler->totals.records++;
    if (record->id == ring->ids[EVENT_ENTRY]) {
        ring->entry_ns = record->at_ns;
    } else if (record->id != ring->ids[EVENT_EXIT]) {
        take_sample(sampler, ring, record);
    } else if (ring->entry_ns) {
        sampler->totals.handler_ns += (double)(record->at_ns - ring->entry_ns);
        ring->displaced_ns += (double)(record->at_ns - ring->entry_ns);
        ring->exit_ns = record->at_ns;
        ring->entry_ns = 0;
    }
}

/* A record may wrap around the ring's end; its header, being aligned, does not. */
static void drain(struct sampler *sampler, struct ring *ring)
{
    const char *data = (const char *)ring->page + sampler->page_bytes;
    const uint64_t head = *(volatile __u64 *)&ring->page->data_head;
    atomic_thread_fence(memory_order_acquire);
    struct record record;
    for (uint64_t tail = ring->page->data_tail; tail < head; tail += record.header.size) {
        const size_t at = (size_t)(tail % RING_BYTES);
        memcpy(&record.header, data + at, sizeof record.header);
        const size_t bytes = (size_t)min_u64(record.header.size, sizeof record);
        const size_t first = (size_t)min_u64(bytes, RING_BYTES - at);
        memcpy(&record, data + at, first);
        memcpy((char *)&record + first, data, bytes - first);
        take_record(sampler, ring, &record);
    }
    atomic_thread_fence(memory_order_seq_cst);
    *(volatile __u64 *)&ring->page->data_tail = head;
}

static void *read_rings(void *argument)
{
    struct sampler *sampler = argument;
    const struct timespec pause = timespec_of(DRAIN_EVERY_NS);
    sampler->reader = (uint32_t)syscall(SYS_gettid);
    for (bool last = false; !last;) {
        nanosleep(&pause, NULL);
        last = sampler->stopping;
        for (size_t i = 0; i < sampler->count; i++)
            drain(sampler, &sampler->rings[i]);
    }
    return NULL;
}

static void close_sampler(struct sampler *sampler)
{
    for (struct ring *ring = sampler->rings; ring < sampler->rings + sampler->count; ring++) {
        if (ring->page != MAP_FAILED)
            munmap(ring->page, sampler->page_bytes + RING_BYTES);
        for (size_t i = 0; i < ring->opened; i++)
            close(ring->descriptors[i]);
    }
    free(sampler->rings);
    free(sampler);
}

struct sampler *sampler_start(const struct interrupt_lines *lines,
                              void (*see)(void *context, const struct chain *chain), void *context,
                              struct error *error)
{
    struct sampler *sampler = must_allocate(1, sizeof *sampler);
    *sampler = (struct sampler){see, context, .page_bytes = (size_t)sysconf(_SC_PAGESIZE),
                                .process = (uint32_t)getpid()};
    if (open_rings(sampler, lines) && thread_start_helper(&sampler->thread, read_rings, sampler)) {
        switch_events(sampler, true);
        return sampler;
    }
    if (errno == EACCES || errno == EPERM)
        error_set(error, STATUS_UNAVAILABLE, "permission",
                  "sampling the kernel needs root, outside any container");
    else
        error_set(error, STATUS_UNAVAILABLE, "unavailable", "the kernel cannot be sampled (%s)",
                  strerror(errno));
    close_sampler(sampler);
    return NULL;
}

struct sampling sampler_stop(struct sampler *sampler)
{
    switch_events(sampler, false);
    sampler->stopping = true;
    pthread_join(sampler->thread, NULL);
    const struct sampling totals = sampler->totals;
    close_sampler(sampler);
    return totals;
}
