#include "core/engine/data_kernel.h"

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))
#define VECTOR_BYTES 32

/* Eight words at a time. The first product is linear in i, so it is kept up by addition. */
struct vector_generator {
    __m256i product;
    __m256i high;
};

AVX2 static inline __m256i broadcast(uint32_t word)
{
    return _mm256_set1_epi32((int32_t)word);
}

AVX2 static inline __m256i next_words(struct vector_generator *generator)
{
    __m256i x = generator->product;
    generator->product = _mm256_add_epi32(x, broadcast(8 * DATA_STEP * DATA_FIRST));
    x = _mm256_add_epi32(_mm256_xor_si256(x, _mm256_srli_epi32(x, 15)), generator->high);
    x = _mm256_mullo_epi32(x, broadcast(DATA_SECOND));
    return _mm256_xor_si256(x, _mm256_srli_epi32(x, 16));
}

AVX2 static inline __m256i first_words(struct vector_generator *generator, uint64_t sector_key)
{
    const __m256i lanes = _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
                                             broadcast(DATA_STEP * DATA_FIRST));
    generator->product = _mm256_add_epi32(broadcast((uint32_t)sector_key * DATA_FIRST), lanes);
    generator->high = broadcast((uint32_t)(sector_key >> 32));
    return _mm256_blend_epi32(next_words(generator), _mm256_set1_epi64x((int64_t)sector_key), 0x3);
}

AVX2 static void fill_avx2(uint8_t *buffer, uint64_t key, uint64_t first_sector, size_t sectors)
{
    struct vector_generator generator;
    for (size_t i = 0; i < sectors; i++, buffer += DATA_SECTOR_BYTES) {
        _mm256_storeu_si256((void *)buffer,
                            first_words(&generator, data_sector_key(key, first_sector + i)));
#pragma GCC unroll 15
        for (size_t at = VECTOR_BYTES; at < DATA_SECTOR_BYTES; at += VECTOR_BYTES)
            _mm256_storeu_si256((void *)(buffer + at), next_words(&generator));
    }
}

AVX2 static size_t match_avx2(const uint8_t *buffer, uint64_t key, uint64_t first_sector,
                              size_t sectors, size_t skip_bytes)
{
    struct vector_generator generator;
    for (size_t i = 0; i < sectors; i++, buffer += DATA_SECTOR_BYTES) {
        __m256i expected = first_words(&generator, data_sector_key(key, first_sector + i));
        __m256i wrong = _mm256_setzero_si256();
#pragma GCC unroll 16
        for (size_t at = 0; at < DATA_SECTOR_BYTES; at += VECTOR_BYTES) {
            const __m256i found = _mm256_loadu_si256((const void *)(buffer + at));
            if (at >= skip_bytes)
                wrong = _mm256_or_si256(wrong, _mm256_xor_si256(found, expected));
            expected = next_words(&generator);
        }
        if (!_mm256_testz_si256(wrong, wrong))
            return i;
    }
    return sectors;
}

AVX2 void fill_light_avx2(uint8_t *restrict buffer, const uint64_t *restrict table, uint64_t key,
                          uint64_t first_sector, size_t sectors)
{
    light_fill(buffer, table, key, first_sector, sectors);
}

AVX2 size_t match_light_avx2(const uint8_t *buffer, const uint64_t *table, uint64_t key,
                             uint64_t first_sector, size_t sectors)
{
    return light_match(buffer, table, key, first_sector, sectors);
}

const struct data_kernel avx2_data_kernel = {"avx2", fill_avx2, match_avx2, fill_light_avx2,
                                             match_light_avx2};
