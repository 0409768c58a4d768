/* Allocation for bookkeeping. It aborts on failure: memory sized by the user is checked instead. */
#ifndef STRATA_CORE_BASE_MEMORY_H
#define STRATA_CORE_BASE_MEMORY_H

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Zeroed, and on cache lines of its own, so that two threads' blocks never share one. */
void *must_allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *must_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
char *must_copy(const char *text) __attribute__((returns_nonnull));

/* Names a better way to end than abort. Any thread may call it, and it must not return. */
void memory_on_exhaustion(void (*end)(void));

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* By division, not by mask: sectors of 520 and 528 bytes exist. */
static inline uint64_t round_down(uint64_t value, uint64_t step)
{
    return value - value % step;
}

static inline uint64_t divide_up(uint64_t value, uint64_t step)
{
    return value / step + (value % step != 0);
}

#endif
