#include "core/base/arena.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "core/base/memory.h"

struct cleanup {
    struct cleanup *earlier;
    void (*release)(void *object);
    void *object;
};

static atomic_bool frozen;
static _Atomic(struct cleanup *) left_alone; /* still reachable, so no leak checker counts it */

void arena_defer(struct arena *arena, void (*release)(void *object), void *object)
{
    struct cleanup *cleanup = must_resize(NULL, 1, sizeof *cleanup);
    *cleanup = (struct cleanup){arena->latest, release, object};
    arena->latest = cleanup;
}

void *arena_keep(struct arena *arena, void *block)
{
    arena_defer(arena, free, block);
    return block;
}

void *arena_allocate(struct arena *arena, size_t count, size_t size)
{
    return arena_keep(arena, must_allocate(count, size));
}

char *arena_copy(struct arena *arena, const char *text)
{
    return arena_keep(arena, must_copy(text));
}

static void release_text(void *text)
{
    text_free(text);
    free(text);
}

struct text *arena_text(struct arena *arena)
{
    struct text *text = must_allocate(1, sizeof *text);
    arena_defer(arena, release_text, text);
    return text;
}

const char *arena_format(struct arena *arena, const char *format, ...)
{
    struct text *text = arena_text(arena);
    va_list arguments;
    va_start(arguments, format);
    text_add_list(text, format, arguments);
    va_end(arguments);
    return text_string(text);
}

void arena_free(struct arena *arena)
{
    while (arena->latest) {
        struct cleanup *cleanup = arena->latest;
        arena->latest = cleanup->earlier;
        if (atomic_load(&frozen)) {
            cleanup->earlier = atomic_exchange(&left_alone, cleanup);
            continue;
        }
        cleanup->release(cleanup->object);
        free(cleanup);
    }
}

void arenas_freeze(void)
{
    atomic_store(&frozen, true);
}

bool arenas_thaw(void)
{
    return atomic_exchange(&frozen, false);
}
