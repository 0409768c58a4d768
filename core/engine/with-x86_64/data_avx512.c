/* As data_avx2.c, sixteen words at a time. Checking stamps is bound by this on a fast device. */
#include "core/engine/data_kernel.h"

#include <immintrin.h>

#define AVX512 __attribute__((target("avx512f")))
#define VECTOR_BYTES 64
#define XOR_OF_THREE 0x96 /* as a truth table */

AVX512 static inline __m512i spread(uint32_t word)
{
    return _mm512_set1_epi32((int32_t)word);
}

/* The words from byte `at` of a sector, before their last shift is mixed in. */
AVX512 static inline __m512i products(uint64_t sector_key, size_t at)
{
    const __m512i index =
        _mm512_add_epi32(_mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0),
                         spread((uint32_t)at / 4));
    const __m512i x = _mm512_add_epi32(spread((uint32_t)sector_key * DATA_FIRST),
                                       _mm512_mullo_epi32(index, spread(DATA_STEP * DATA_FIRST)));
    return _mm512_mullo_epi32(_mm512_add_epi32(_mm512_xor_si512(x, _mm512_srli_epi32(x, 15)),
                                               spread((uint32_t)(sector_key >> 32))),
                              spread(DATA_SECOND));
}

AVX512 static inline __m512i words(uint64_t sector_key, size_t at)
{
    const __m512i x = products(sector_key, at);
    const __m512i mixed = _mm512_xor_si512(x, _mm512_srli_epi32(x, 16));
    return at == 0 ? _mm512_mask_set1_epi64(mixed, 1, (int64_t)sector_key) : mixed;
}

AVX512 static void fill_avx512(uint8_t *buffer, uint64_t key, uint64_t first_sector, size_t sectors)
{
    for (size_t i = 0; i < sectors; i++, buffer += DATA_SECTOR_BYTES) {
        const uint64_t sector_key = data_sector_key(key, first_sector + i);
#pragma GCC unroll 8
        for (size_t at = 0; at < DATA_SECTOR_BYTES; at += VECTOR_BYTES)
            _mm512_storeu_si512(buffer + at, words(sector_key, at));
    }
}

AVX512 static size_t match_avx512(const uint8_t *buffer, uint64_t key, uint64_t first_sector,
                                  size_t sectors, size_t skip_bytes)
{
    const __mmask16 compared = (__mmask16)(0xffffU << skip_bytes / 4);
    for (size_t i = 0; i < sectors; i++, buffer += DATA_SECTOR_BYTES) {
        const uint64_t sector_key = data_sector_key(key, first_sector + i);
        __m512i wrong =
            _mm512_maskz_xor_epi32(compared, words(sector_key, 0), _mm512_loadu_si512(buffer));
#pragma GCC unroll 7
        for (size_t at = VECTOR_BYTES; at < DATA_SECTOR_BYTES; at += VECTOR_BYTES) {
            const __m512i x = products(sector_key, at), found = _mm512_loadu_si512(buffer + at);
            wrong = _mm512_or_si512(
                wrong, _mm512_ternarylogic_epi32(x, _mm512_srli_epi32(x, 16), found, XOR_OF_THREE));
        }
        if (_mm512_test_epi32_mask(wrong, wrong))
            return i;
    }
    return sectors;
}

/* Those before Ice Lake, which brought VBMI2, lower their clock for such wide multiplications. */
const struct data_kernel *data_kernel_at(size_t index)
{
    static const struct data_kernel avx512 = {"avx512", fill_avx512, match_avx512, fill_light_avx2,
                                              match_light_avx2};
    const struct data_kernel *const fastest_first[] = {&avx512, &avx2_data_kernel,
                                                       &portable_data_kernel};
    index += __builtin_cpu_supports("avx512vbmi2") ? 0 : __builtin_cpu_supports("avx2") ? 1 : 2;
    return index < 3 ? fastest_first[index] : NULL;
}
