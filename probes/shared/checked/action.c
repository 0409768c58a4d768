#include "probes/shared/checked/action.h"

#include "core/base/memory.h"
#include "core/engine/channel.h"

static const char *const extras[EXTRA_COUNT][2] = {{"fua", "FUA writes"},
                                                   {"zero", "write-zeroes"},
                                                   {"discard", "discards"},
                                                   {"scatter", "scattered buffers"}};

const char *extra_name(enum extra extra)
{
    return extras[extra][0];
}

const char *extra_words(enum extra extra)
{
    return extras[extra][1];
}

bool action_has(const struct load_action *action, enum extra extra)
{
    const bool has[EXTRA_COUNT] = {action->fua, action->op == OP_ZERO, action->op == OP_DISCARD,
                                   action->pieces > 1};
    return has[extra];
}

/* Where a queue cannot zero or discard, its backend makes a blocking call. raw has none to make. */
bool route_carries(const struct route *route, enum extra extra)
{
    const struct backend_traits *traits = &route->traits;
    const bool by_call = traits->can_scatter;
    const bool carries[EXTRA_COUNT] = {traits->can_fua, traits->can_zero || by_call,
                                       traits->can_discard || by_call, traits->can_scatter};
    return carries[extra] && !(traits->cached && (extra == EXTRA_ZERO || extra == EXTRA_DISCARD));
}

const char *action_name(const struct load_action *action)
{
    if (action->reset)
        return action->reset == RESET_DEVICE ? "device-reset" : "controller-reset";
    return operation_name(action->op);
}

void action_add_manner(const struct load_action *action, struct text *out)
{
    if (action->fua)
        text_add(out, " FUA");
    if (action->buffer_offset)
        text_add(out, " buffer+%u", action->buffer_offset);
    if (action->pieces > 1)
        text_add(out, " %u pieces", action->pieces);
}

uint32_t action_segments(const struct load_action *action)
{
    return (uint32_t)(divide_up(action->buffer_offset + action->length, PAGE_BYTES) +
                      max_u64(1, action->pieces) - 1);
}
