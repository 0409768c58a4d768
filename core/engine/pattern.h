/*
 * Which record comes next. The range's records are divided among a job's streams, and a random
 * stream's among its lanes. Together they visit each record exactly once a pass, and share nothing.
 */
#ifndef STRATA_CORE_ENGINE_PATTERN_H
#define STRATA_CORE_ENGINE_PATTERN_H

#include "core/base/random.h"
#include "core/engine/workload.h"

struct pattern {
    uint64_t index, first, end, stride; /* in records */
    uint64_t whole_records;             /* a partial one follows them, in either order */
    uint64_t offset;
    uint32_t record_bytes, tail_bytes;
    bool random;
    uint64_t key, pass;
    struct permutation order;
};

void pattern_init(struct pattern *pattern, const struct job *job, struct shard shard, uint64_t key);
void pattern_begin_pass(struct pattern *pattern);

/* This shard's part of so many requests or bytes. The parts add up exactly. */
uint64_t shard_share(struct shard shard, uint64_t requests);
uint64_t shard_share_bytes(struct shard shard, uint64_t bytes, uint32_t record_bytes);

/* The source of a job that names none: what its workload describes. */
struct source pattern_source(const struct workload *workload);

static inline void pattern_next(struct pattern *pattern, struct request *request)
{
    if (__builtin_expect(pattern->index >= pattern->end, 0))
        pattern_begin_pass(pattern);
    uint64_t record = pattern->index;
    pattern->index += pattern->stride;
    request->length = pattern->record_bytes;
    if (__builtin_expect(record == pattern->whole_records, 0))
        request->length = pattern->tail_bytes;
    else if (pattern->random)
        record = permutation_at(&pattern->order, record);
    request->offset = pattern->offset + record * pattern->record_bytes;
}

#endif
