#include "probes/sparse.h"

#include <string.h>

#include "backends/route.h"
#include "core/base/memory.h"
#include "core/engine/channel.h"
#include "core/engine/thread_group.h"
#include "drivers/sparse.h"

#define SAMPLES 32

struct sampling {
    struct route route;
    uint64_t first_block, blocks;
    uint32_t blank; /* samples that were all zeros, before the first that was not */
};

static bool is_blank(const uint8_t *bytes, size_t length)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, length - 1) == 0;
}

/* Errors are for the probe to find and report. */
static bool read_samples(struct io_thread *thread, void *context, struct error *error)
{
    struct sampling *sampling = context;
    const uint32_t block_bytes = sampling->route.target->logical_block_bytes;
    const struct channel_setup setup = {
        .route = &sampling->route, .depth = 1, .record_bytes = block_bytes};
    struct channel *channel = channel_open(thread, &setup, error);
    while (channel && sampling->blank < SAMPLES && !thread_stopping(thread)) {
        const uint64_t block =
            sampling->first_block + sampling->blocks * (2 * sampling->blank + 1) / (2 * SAMPLES);
        if (!channel_transfer(channel, OP_READ, block * block_bytes, block_bytes, NULL, error) ||
            !is_blank(channel_request(channel, 0)->buffer, block_bytes))
            break;
        sampling->blank++;
    }
    channel_close(channel);
    return true;
}

static bool warn_if_blank(struct run *run, const struct subject *subject, struct error *error)
{
    const struct target *target = subject->target;
    struct sampling sampling = {.route.target = target,
                                .first_block =
                                    divide_up(subject->offset, target->logical_block_bytes),
                                .blocks = subject->length / target->logical_block_bytes};
    struct run_context unlogged = run->context;
    unlogged.log = NULL;
    unlogged.observe = NULL;
    struct error ignored;
    const struct thread_task task = {"looking for data", 1, &sampling, .work = read_samples};
    if (route_through(&sampling.route, &direct_backend, &ignored) &&
        !thread_group_run(&unlogged, &task, error))
        return false;
    if (sampling.blank == SAMPLES)
        result_warn(&run->result, "sparse",
                    "%s: all %d places sampled read as zeros, and it takes discards, so it may "
                    "answer without touching its medium. Write it first, if its data may be lost: "
                    "strata verify --destroy does",
                    target->path, SAMPLES);
    return true;
}

static bool reads_nothing(const struct settings *settings)
{
    return settings->backends.count == 1 && settings->backends.values[0] >= BACKEND_FIRST &&
           backend_at((size_t)settings->backends.values[0] - BACKEND_FIRST) == &null_backend;
}

bool warn_if_sparse(struct run *run, size_t index, struct error *error)
{
    const struct subject *subject = &run->subjects[index];
    const struct target *target = subject->target;
    if (target->read_only.cached < 0 || !subject->reads || subject->skip_fill ||
        reads_nothing(&run->settings))
        return true;
    const struct unwritten unwritten = find_unwritten(target, subject->offset, subject->length);
    if (!unwritten.known)
        return !target_discards(target) || warn_if_blank(run, subject, error);
    if (unwritten.fraction > 0)
        result_warn(&run->result, "sparse",
                    "%s: %s of the range is %s, and reads as zeros with no disk I/O. Write it "
                    "first, if its data may be lost: strata verify --destroy does",
                    target->path, show(UNIT_FRACTION, unwritten.fraction).text, unwritten.what);
    return true;
}
