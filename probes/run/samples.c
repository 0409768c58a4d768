#include "probes/run/samples.h"

#include <string.h>

#include "backends/route.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/engine/channel.h"
#include "core/engine/thread_group.h"
#include "drivers/graph/graph.h"
#include "drivers/target/sparse.h"

#define WRITE_FIRST "Write it first, if its data may be lost: strata verify --destroy does"
#define SAMPLES 32
#define SAMPLES_FOR_A_MEMBER 4 /* of an array: enough to meet nearly every one */

struct sampling {
    uint32_t count;
    bool until_data;
    struct route route;
    uint64_t first_block, blocks;
    uint32_t blank; /* samples that were all zeros */
};

static bool is_blank(const uint8_t *bytes, size_t length)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, length - 1) == 0;
}

/* Anywhere in its share of the range, since even steps may all fall on one member of an array. */
static uint64_t sample_block(const struct sampling *sampling, uint32_t index)
{
    const uint64_t share = max_u64(1, sampling->blocks / sampling->count);
    return sampling->first_block + sampling->blocks * index / sampling->count +
           mix64(index + 1) % share;
}

/* Errors are for the probe to find and report. */
static bool read_samples(struct io_thread *thread, void *context, struct error *error)
{
    struct sampling *sampling = context;
    const uint32_t block_bytes = sampling->route.target->logical_block_bytes;
    const struct channel_setup setup = {
        .route = &sampling->route, .depth = 1, .record_bytes = block_bytes};
    struct channel *channel = channel_open(thread, &setup, error);
    for (uint32_t i = 0; channel && i < sampling->count && !thread_stopping(thread); i++) {
        if (!channel_transfer(channel, OP_READ, sample_block(sampling, i) * block_bytes,
                              block_bytes, NULL, error))
            break;
        if (is_blank(channel_request(channel, 0)->buffer, block_bytes))
            sampling->blank++;
        else if (sampling->until_data)
            break;
    }
    channel_close(channel);
    return true;
}

static bool sample(struct run_context context, const struct subject *subject, const char *activity,
                   struct sampling *sampling, struct error *error)
{
    const struct target *target = subject->target;
    const uint64_t end_block = (subject->offset + subject->length) / target->logical_block_bytes;
    sampling->route.target = target;
    sampling->first_block = divide_up(subject->offset, target->logical_block_bytes);
    sampling->blocks = end_block - min_u64(end_block, sampling->first_block);
    context.log = NULL;
    context.observe = NULL;
    struct error ignored;
    const struct thread_task task = {activity, 1, sampling, .work = read_samples};
    return sampling->blocks == 0 || !route_through(&sampling->route, &direct_backend, &ignored) ||
           thread_group_run(&context, &task, error);
}

static bool warn_if_blank(struct run *run, const struct subject *subject, struct error *error)
{
    struct sampling sampling = {.count = SAMPLES, .until_data = true};
    if (!sample(run->context, subject, "looking for data", &sampling, error))
        return false;
    if (sampling.blank == SAMPLES)
        result_add_warning(&run->result,
                           (struct notice){"sparse", subject->target->index, .advice = WRITE_FIRST},
                           "all %d places sampled read as zeros, and it takes discards, so it may "
                           "answer without touching its medium",
                           SAMPLES);
    return true;
}

static bool reads_nothing(const struct settings *settings)
{
    return settings->backends.count == 1 && settings->backends.values[0] >= BACKEND_FIRST &&
           backend_at((size_t)settings->backends.values[0] - BACKEND_FIRST) == &null_backend;
}

bool spin_up(struct run *run, size_t index, struct error *error)
{
    const struct subject *subject = &run->subjects[index];
    const struct target *target = subject->target;
    uint32_t spinning = 0;
    EACH_NODE (node, target_graph(target)->devices)
        spinning += node->whole->may_spin;
    if (spinning == 0 || target->kind == TARGET_DIRECTORY || target->read_only.cached < 0 ||
        reads_nothing(&run->settings))
        return true;
    struct run_context unwatched = run->context;
    unwatched.events = NULL;
    struct sampling sampling = {.count = spinning == 1 ? 1 : spinning * SAMPLES_FOR_A_MEMBER};
    return sample(unwatched, subject, "spinning up", &sampling, error);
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
        result_add_warning(&run->result, (struct notice){"sparse", index, .advice = WRITE_FIRST},
                           "%s of the range is %s, and reads as zeros with no disk I/O",
                           show(UNIT_FRACTION, unwritten.fraction).text, unwritten.what);
    return true;
}
