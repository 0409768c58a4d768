/* Varying the length and place of each action, to learn which of them the failure needs. */
#include "probes/stress/cause.h"

#include "core/base/memory.h"

#define APART_GRAINS 257 /* so far from another request, one is no longer its neighbour */

const struct load_action *first_placed(const struct recipe *recipe)
{
    for (const struct load_action *at = recipe->actions; at < recipe->actions + recipe->count; at++)
        if (at->length > 0)
            return at;
    return NULL;
}

enum answer { ANSWER_NO_ROOM, ANSWER_PASSES, ANSWER_FAILS };

/* Takes over the variant. */
static enum answer ask(struct trials *trials, struct recipe variant)
{
    const enum answer answer = !trial_fits(trials, &variant)   ? ANSWER_NO_ROOM
                               : trial_holds(trials, &variant) ? ANSWER_FAILS
                                                               : ANSWER_PASSES;
    recipe_free(&variant);
    return answer;
}

static struct shown show_exactly(uint64_t bytes)
{
    struct shown shown;
    const uint64_t unit = bytes % GIB == 0 ? GIB : bytes % MIB == 0 ? MIB : KIB;
    if (bytes % unit == 0 && bytes / unit < 1000)
        return show_bytes(bytes);
    text_format(shown.text, sizeof shown.text, "%s bytes", show_count(bytes).text);
    return shown;
}

/* The recipe may lie as low as it can, and must then make room first. */
static enum answer ask_longer_backward(struct trials *trials, const struct recipe *recipe,
                                       size_t index, uint64_t length)
{
    const uint64_t grain = trial_grain_bytes(trials);
    const uint64_t lift = trial_leeway(trials, recipe).down < length ? divide_up(length, grain) : 0;
    struct recipe lifted = recipe_moved(recipe, (int64_t)(lift * grain));
    const enum answer answer =
        ask(trials, recipe_resized(&lifted, index, length, true, trials->load->map.cell_bytes));
    recipe_free(&lifted);
    return answer;
}

/* Whether longer ones fail too, whichever way they grow. */
static bool may_be_longer(struct trials *trials, const struct recipe *recipe, size_t index)
{
    const uint32_t cell_bytes = trials->load->map.cell_bytes;
    const uint64_t length = recipe->actions[index].length;
    const uint64_t lengths[] = {length + cell_bytes,
                                round_down(length, trial_grain_bytes(trials)) +
                                    trial_grain_bytes(trials),
                                2 * length + 16 * (uint64_t)cell_bytes};
    const uint64_t most = trials->load->exercise->setup.record_bytes;
    for (size_t i = 0; i < COUNT_OF(lengths) && lengths[i] <= most; i++) {
        const enum answer onward =
            ask(trials, recipe_resized(recipe, index, lengths[i], false, cell_bytes));
        if (onward != ANSWER_FAILS &&
            ask_longer_backward(trials, recipe, index, lengths[i]) != ANSWER_FAILS)
            return false;
    }
    return true;
}

/* The multiple of 1 MiB within a request of two sectors, or 0. */
static uint64_t border_within(const struct trials *trials, const struct load_action *action)
{
    const uint64_t middle = action->offset + action->length / 2;
    return action->length == 2 * trials->load->map.cell_bytes && middle % MIB == 0 ? middle : 0;
}

static void add_length(struct trials *trials, const struct recipe *recipe, size_t index,
                       struct text *out)
{
    const struct load_action *action = &recipe->actions[index];
    const uint32_t cell_bytes = trials->load->map.cell_bytes;
    if (!may_be_longer(trials, recipe, index))
        text_add(out, " of %s", show_exactly(action->length).text);
    else if (action->length > max_u64(1, action->pieces) * cell_bytes &&
             !border_within(trials, action))
        text_add(out, " of over %s", show_exactly(action->length - cell_bytes).text);
}

static void add_memory(const struct load_action *action, struct text *out)
{
    const char *way = action->op == OP_READ ? "into" : "from";
    if (action->pieces > 1)
        text_add(out, " %s a buffer in %u pieces%s", way, action->pieces,
                 action->buffer_offset ? " that is not page-aligned" : "");
    else if (action->buffer_offset)
        text_add(out, " %s a buffer that is not page-aligned", way);
}

static bool may_stand_apart(struct trials *trials, const struct recipe *recipe, size_t index,
                            const struct load_action *former)
{
    const uint64_t grain = trial_grain_bytes(trials);
    const uint64_t apart =
        round_down(former->length + recipe->actions[index].length, grain) + APART_GRAINS * grain;
    enum answer answer = ANSWER_NO_ROOM;
    for (int way = 0; way < 2 && answer == ANSWER_NO_ROOM; way++) {
        struct recipe variant = recipe_copy(recipe);
        variant.actions[index].offset += way ? -apart : apart;
        answer = ask(trials, variant);
    }
    return answer == ANSWER_FAILS;
}

static void add_relation(const struct load_action *action, const struct load_action *former,
                         struct text *out)
{
    if (action->offset == former->offset)
        text_add(out, " at the same place");
    else if (action_end(action) == former->offset)
        text_add(out, " that ends where that begins");
    else if (action->offset == action_end(former))
        text_add(out, " that begins where that ends");
    else if (action->offset > former->offset)
        text_add(out, " %s further on", show_exactly(action->offset - former->offset).text);
    else
        text_add(out, " %s before that", show_exactly(former->offset - action->offset).text);
}

static bool may_lie_higher(struct trials *trials, const struct recipe *recipe)
{
    const uint64_t grain = trial_grain_bytes(trials), room = trial_leeway(trials, recipe).up;
    const uint64_t steps[] = {min_u64(room, 3 * grain), room / 3, room};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (ask(trials, recipe_moved(recipe, (int64_t)round_down(steps[i], grain))) != ANSWER_FAILS)
            return false;
    return true;
}

/* The recipe is as low, and as well aligned, as it can be and still fail. */
static void add_place(struct trials *trials, const struct recipe *recipe, struct text *out)
{
    const struct load_action *first = first_placed(recipe);
    const uint64_t grain = trial_grain_bytes(trials), border = border_within(trials, first);
    const bool lowest = trial_leeway(trials, recipe).down < 2 * grain;
    if (!may_lie_higher(trials, recipe)) {
        if (border)
            text_add(out, " that crosses %s", show_exactly(border).text);
        else
            text_add(out, " at offset %s", show_count(first->offset).text);
        return;
    }
    if (!lowest)
        text_add(out, " at or past %s", show_exactly(first->offset).text);
    if (first->offset % grain != 0)
        text_add(out, " that starts %s into a page of the disk",
                 show_exactly(first->offset % grain).text);
}

static const char *noun_of(const struct load_action *action)
{
    if (action->reset)
        return action->reset == RESET_DEVICE ? "device reset" : "controller reset";
    return action->op == OP_ZERO ? "write-zeroes" : action->fua ? "FUA write" : action_name(action);
}

void cause_find(struct trials *trials, const struct recipe *recipe, struct text *out)
{
    const struct load_action *former = NULL;
    for (size_t i = 0; i < recipe->count; i++) {
        const struct load_action *action = &recipe->actions[i];
        if (i > 0)
            text_add(out, recipe_alongside(recipe, i - 1) ? ", and while that is in flight "
                                                          : ", then ");
        text_add(out, "%s %s", recipe->count == 1 ? "any" : "a", noun_of(action));
        if (action->length == 0)
            continue;
        add_length(trials, recipe, i, out);
        if (!former)
            add_place(trials, recipe, out);
        else if (!may_stand_apart(trials, recipe, i, former))
            add_relation(action, former, out);
        add_memory(action, out);
        former = action;
    }
}
