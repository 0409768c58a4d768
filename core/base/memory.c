#include "core/base/memory.h"

#include <stdlib.h>
#include <string.h>

/* Two lines, since processors prefetch them in pairs. */
#define CACHE_LINE_BYTES 128
#define LARGE_LINES 512

static void (*on_exhaustion)(void);

void memory_on_exhaustion(void (*end)(void))
{
    on_exhaustion = end;
}

static _Noreturn void give_up(void)
{
    if (on_exhaustion)
        on_exhaustion();
    abort();
}

static size_t checked_product(size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        give_up();
    return bytes ? bytes : 1;
}

void *must_allocate(size_t count, size_t size)
{
    const size_t lines = (size_t)divide_up(checked_product(count, size), CACHE_LINE_BYTES);
    /* Of a large block, such as a measurement's histograms, most pages are never touched. */
    void *block = lines >= LARGE_LINES ? calloc(lines + 1, CACHE_LINE_BYTES) : NULL;
    if (block)
        return block;
    if (posix_memalign(&block, CACHE_LINE_BYTES, lines * CACHE_LINE_BYTES) != 0)
        give_up();
    return memset(block, 0, lines * CACHE_LINE_BYTES);
}

void *must_resize(void *block, size_t count, size_t size)
{
    void *resized = realloc(block, checked_product(count, size));
    if (!resized)
        give_up();
    return resized;
}

char *must_copy(const char *text)
{
    const size_t size = strlen(text) + 1;
    return memcpy(must_resize(NULL, size, 1), text, size);
}
