/*
 * Which record comes next. The range's records are divided among streams (--threads), and a
 * stream's among its lanes (the threads that give a blocking backend its depth). Together they
 * visit each record exactly once a pass, and share nothing.
 */
#ifndef STRATA_CORE_ENGINE_PATTERN_H
#define STRATA_CORE_ENGINE_PATTERN_H

#include "core/base/random.h"
#include "core/engine/workload.h"

struct place {
    uint32_t stream, streams;
    uint32_t lane, lanes;
};

struct pattern {
    uint64_t index, first, end, stride; /* in records */
    uint64_t whole_records;             /* a partial one follows them, in either order */
    uint64_t offset;
    uint32_t record_bytes, tail_bytes;
    bool random;
    uint64_t key, pass;
    struct permutation order;
};

void pattern_init(struct pattern *pattern, const struct workload *workload, const struct job *job,
                  struct place place, uint64_t key);
void pattern_begin_pass(struct pattern *pattern);

/* This place's part of so many requests or bytes. The parts add up exactly. */
uint64_t place_share(struct place place, uint64_t requests);
uint64_t place_share_bytes(struct place place, uint64_t bytes, uint32_t record_bytes);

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
