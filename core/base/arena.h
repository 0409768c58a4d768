/*
 * An arena owns memory, strings and open things, and lets them all go at once. Start from {0}.
 * One thread at a time. Nothing that recurs without end belongs in an arena that outlives it.
 */
#ifndef STRATA_CORE_BASE_ARENA_H
#define STRATA_CORE_BASE_ARENA_H

#include "core/base/text.h"

struct arena {
    struct cleanup *latest;
};

/* As must_allocate. */
void *arena_allocate(struct arena *arena, size_t count, size_t size)
    __attribute__((returns_nonnull));

/* Takes over a block from malloc, and returns it. */
void *arena_keep(struct arena *arena, void *block) __attribute__((returns_nonnull));

char *arena_copy(struct arena *arena, const char *text) __attribute__((returns_nonnull));
struct text *arena_text(struct arena *arena) __attribute__((returns_nonnull)); /* an empty one */
const char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/* Has arena_free call release(object), before it frees anything that was added earlier. */
void arena_defer(struct arena *arena, void (*release)(void *object), void *object);

/* Empties the arena. Once arenas are frozen, what it held is left alone instead. */
void arena_free(struct arena *arena);

/* After a hang: a stuck thread may yet use what an arena holds, and closing its disk would block.
 */
void arenas_freeze(void);

/* Once all that the stuck threads had has been left alone. Returns whether they were frozen. */
bool arenas_thaw(void);

#endif
