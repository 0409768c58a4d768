#include <stdlib.h>

#include "core/base/memory.h"
#include "core/engine/pattern.h"
#include "tests/unit/unit.h"

/* Runs one worker's share of one pass, counting the visits to each byte. */
static void walk(const struct workload *workload, const struct job *job, struct shard shard,
                 uint8_t *visits)
{
    struct pattern pattern;
    struct job whole = *job;
    whole.workload = *workload;
    pattern_init(&pattern, &whole, shard, 11);
    uint64_t requests = 0;
    for (uint64_t left = shard_share_bytes(shard, job->length, workload->record_bytes); left > 0;) {
        struct request request;
        pattern_next(&pattern, &request);
        assert_true(request.offset >= job->offset && request.length <= left);
        assert_true(request.offset + request.length <= job->offset + job->length);
        for (uint32_t i = 0; i < request.length; i++)
            visits[request.offset - job->offset + i]++;
        left -= request.length;
        requests++;
    }
    assert_true(requests == shard_share(shard, divide_up(job->length, workload->record_bytes)));
}

TEST(all_workers_together_touch_each_byte_once_a_pass)
{
    struct random random = {1};
    for (int round = 0; round < 2000; round++) {
        const struct workload workload = {.random = round % 2,
                                          .record_bytes = 1 + (uint32_t)random_below(&random, 33)};
        const struct job job = {.offset = random_next(&random) >> 4,
                                .length = 1 + random_below(&random, 900)};
        const uint32_t streams = 1 + (uint32_t)random_below(&random, 5);
        const uint32_t lanes = 1 + (uint32_t)random_below(&random, 6);
        uint8_t visits[900] = {0};
        for (uint32_t i = 0; i < streams * lanes; i++)
            walk(&workload, &job, (struct shard){i / lanes, streams, i % lanes, lanes}, visits);
        for (uint64_t i = 0; i < job.length; i++)
            assert_int_equal(visits[i], 1);
    }
}

TEST(a_sequential_pattern_resumes_and_wraps_within_its_range)
{
    const struct job job = {
        .offset = 5280, .length = 3 * 528, .resume_bytes = 2 * 528, .workload.record_bytes = 528};
    const uint64_t expected[] = {6336, 5280, 5808, 6336};
    struct pattern pattern;
    pattern_init(&pattern, &job, (struct shard){0, 1, 0, 1}, 0);
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        struct request request;
        pattern_next(&pattern, &request);
        assert_int_equal(request.offset, expected[i]);
    }
}

TEST(each_pass_and_each_key_has_its_own_order)
{
    const struct workload workload = {.random = true, .record_bytes = 512};
    uint64_t offsets[2][2000];
    for (uint64_t key = 0; key < 2; key++) {
        struct pattern pattern;
        pattern_init(&pattern, &(struct job){.length = 512000, .workload = workload},
                     (struct shard){0, 1, 0, 1}, key);
        for (size_t i = 0; i < 2000; i++) {
            struct request request;
            pattern_next(&pattern, &request);
            offsets[key][i] = request.offset;
        }
    }
    int alike = 0;
    for (size_t i = 0; i < 1000; i++)
        alike += (offsets[0][i] == offsets[1][i]) + (offsets[0][i] == offsets[0][i + 1000]);
    assert_true(alike < 15);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_workers_together_touch_each_byte_once_a_pass),
        cmocka_unit_test(a_sequential_pattern_resumes_and_wraps_within_its_range),
        cmocka_unit_test(each_pass_and_each_key_has_its_own_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
