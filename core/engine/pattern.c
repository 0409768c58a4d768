#include "core/engine/pattern.h"

#include "core/base/memory.h"

static uint64_t part_of(uint64_t total, uint32_t part, uint32_t parts)
{
    return total / parts + (part < total % parts);
}

uint64_t shard_share(struct shard shard, uint64_t requests)
{
    return part_of(part_of(requests, shard.stream, shard.streams), shard.lane, shard.lanes);
}

/* The shortfall goes to the shard that would hold the last record, so one pass stays exact. */
uint64_t shard_share_bytes(struct shard shard, uint64_t bytes, uint32_t record_bytes)
{
    const uint64_t requests = divide_up(bytes, record_bytes);
    const uint32_t last_stream = (uint32_t)min_u64(requests, shard.streams) - 1;
    const uint64_t last_lane = (part_of(requests, last_stream, shard.streams) - 1) % shard.lanes;
    const bool last = shard.stream == last_stream && shard.lane == last_lane;
    return shard_share(shard, requests) * record_bytes -
           (last ? requests * record_bytes - bytes : 0);
}

static void shuffle(struct pattern *pattern)
{
    permutation_init(&pattern->order, max_u64(pattern->whole_records, 1),
                     derive_key(pattern->key, pattern->pass));
}

void pattern_init(struct pattern *pattern, const struct job *job, struct shard shard, uint64_t key)
{
    const struct workload *workload = &job->workload;
    const uint32_t record_bytes = workload_grain_bytes(workload);
    const uint64_t records = divide_up(job->length, record_bytes);
    /* With more streams than records, some must share one. */
    const uint32_t streams = (uint32_t)min_u64(shard.streams, records);
    const uint32_t stream = shard.stream % streams;
    const uint64_t first = records / streams * stream + min_u64(stream, records % streams);
    const uint64_t count = part_of(records, stream, streams);
    const uint64_t skipped = workload->random ? 0 : job->resume_bytes / record_bytes;
    *pattern = (struct pattern){
        .index = first + skipped % count + shard.lane,
        .first = first,
        .end = first + count,
        .stride = shard.lanes,
        .whole_records = job->length / record_bytes,
        .offset = job->offset,
        .record_bytes = record_bytes,
        .tail_bytes = (uint32_t)(job->length % record_bytes),
        .random = workload->random,
        .key = key,
    };
    shuffle(pattern);
}

void pattern_begin_pass(struct pattern *pattern)
{
    for (; pattern->index >= pattern->end; pattern->pass++)
        pattern->index -= pattern->end - pattern->first;
    if (pattern->random)
        shuffle(pattern);
}
