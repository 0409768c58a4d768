#include "core/engine/stall_search.h"

#include <stdlib.h>

#include "core/base/memory.h"
#include "core/engine/channel_state.h"

struct watched_target {
    struct stall_watch watch;
    struct stall_look look; /* of this round */
};

/* Threads come in the order of their targets, so the search begins where the last one ended. */
static struct stall_look *look_at(struct stall_search *search, const struct target *target)
{
    for (size_t i = 0; i < search->count; i++) {
        if (search->targets[search->latest].watch.target == target)
            return &search->targets[search->latest].look;
        search->latest = (search->latest + 1) % search->count;
    }
    search->latest = search->count++;
    search->targets = must_resize(search->targets, search->count, sizeof *search->targets);
    search->targets[search->latest] =
        (struct watched_target){.watch = {target, search->context->events, search->looked_ns}};
    return &search->targets[search->latest].look;
}

static void look_at_call(const struct io_thread *thread, struct stall_look *look)
{
    const uint64_t since_ns = atomic_load(&thread->call_start_ns);
    if (since_ns == 0)
        return;
    look->in_flight++;
    look->flushing |= thread->call_flushes;
    if (look->since_ns != 0 && look->since_ns <= since_ns)
        return;
    look->since_ns = since_ns;
    look->length = 0;
    look->call = atomic_load(&thread->call);
    look->cached = true;
    look->thread = thread;
}

void stall_search_look(struct stall_search *search, struct io_thread *thread)
{
    const uint64_t ios = atomic_load(&thread->ios), done = ios - thread->seen_ios;
    const struct target *called = atomic_load(&thread->call_target);
    thread->seen_ios = ios;
    for (struct channel *channel = thread->channels; channel; channel = channel->next) {
        struct stall_look *look = look_at(search, channel->route.target);
        const uint64_t before = look->answers;
        channel_look(channel, look);
        look->answers = max_u64(look->answers, before + done);
    }
    if (called) {
        struct stall_look *look = look_at(search, called);
        look_at_call(thread, look);
        look->answers += done;
    }
}

static bool is_runnable(const void *opaque)
{
    const struct io_thread *thread = opaque;
    return thread && thread->context->thread_is_runnable &&
           thread->context->thread_is_runnable(thread->id);
}

void stall_search_conclude(struct stall_search *search)
{
    search->looked_ns = clock_now(search->context->clock);
    for (size_t i = 0; i < search->count; i++) {
        struct watched_target *each = &search->targets[i];
        each->look.is_runnable = is_runnable;
        stall_watch_see(&each->watch, &each->look, search->looked_ns);
        each->look = (struct stall_look){0};
    }
}

void stall_search_end(struct stall_search *search)
{
    stall_search_conclude(search);
    free(search->targets);
}
