/* Prints what must be the same on every machine: seeds, the engine's offsets, data and stamps. */
#include <inttypes.h>
#include <stdio.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/engine/measure.h"
#include "core/engine/stamp.h"
#include "tests/sim/sim.h"

static const uint64_t seeds[] = {0, 7, UINT64_C(1) << 32, UINT64_MAX};

/* FNV-1a: byte by byte, so it has no byte order of its own. */
static uint64_t hash_of(const uint8_t *bytes, size_t length)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ bytes[i]) * UINT64_C(0x100000001b3);
    return hash;
}

static uint64_t print_request(void *model, struct request *request, uint64_t now_ns)
{
    (void)model;
    const uint64_t hash = request->op == OP_WRITE ? hash_of(request->buffer, request->length) : 0;
    printf("request %d %" PRIu64 " %" PRIu32 " %016" PRIx64 "\n", (int)request->op, request->offset,
           request->length, hash);
    return now_ns + NS_PER_US;
}

static bool print_requests(uint64_t seed, enum load load, bool random)
{
    static struct measurement measurement;
    const struct workload workload = {
        .name = "fingerprint",
        .load = load,
        .read_ppm = 500000,
        .random = random,
        .record_bytes = 4096,
        .depth = 1,
        .threads = 1,
        .seed = seed,
        .stop = {.count = 64},
    };
    struct sim sim;
    struct error error;
    sim_init(&sim, 15 * TIB, print_request, NULL);
    sim.job.offset = 4 * GIB - 32 * KIB;
    sim.job.length -= sim.job.offset;
    sim.job.workload = workload;
    return measure(&sim.context, &sim.job, 1, &measurement, &error) && measurement.ios == 64;
}

static void print_stamps(uint64_t seed)
{
    static const uint64_t offsets[] = {0, 4 * GIB - 512, 4 * GIB + 3, 15 * TIB, INT64_MAX / 2};
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        uint8_t buffer[5000];
        stamp_fill(buffer, (struct stamp){seed, i * STAMP_STRESS_BASE + 1}, offsets[i],
                   sizeof buffer);
        printf("stamp %" PRIu64 " %016" PRIx64 "\n", offsets[i], hash_of(buffer, sizeof buffer));
    }
}

int main(void)
{
    for (size_t i = 0; i < COUNT_OF(seeds); i++) {
        struct random random = {derive_key(seeds[i], i)};
        printf("seed %" PRIu64 " draws %" PRIu64 "\n", seeds[i], random_below(&random, 15 * TIB));
        print_stamps(seeds[i]);
        if (!print_requests(seeds[i], LOAD_WRITE, false) ||
            !print_requests(seeds[i], LOAD_MIXED, true))
            return 1;
    }
    return 0;
}
