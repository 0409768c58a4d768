/* Which choices are worth a seat. */
#include "core/base/memory.h"
#include "probes/tune/heat.h"

static size_t add_seat(struct heat *heat, struct choice choice, size_t knob)
{
    for (size_t i = 0; i < heat->count; i++)
        if (choices_equal(heat->seats[i].choice, choice))
            return i;
    heat->seats = must_resize(heat->seats, heat->count + 1, sizeof *heat->seats);
    heat->seats[heat->count] = (struct seat){.choice = choice, .knob = knob};
    return heat->count++;
}

static void add_pairs(struct heat *heat, const struct knobs *knobs, size_t index)
{
    const struct knob *knob = &knobs->at[index], *partner = knob->partner;
    if (!partner || partner->value_count < 2 || knob->value_count < 2)
        return;
    struct choice choice = heat->seats[0].choice;
    choice.of[partner - knobs->at] = (uint8_t)(partner->value_count - 1);
    for (size_t value = knob->graded ? knob->value_count - 1 : 1; value < knob->value_count;
         value++) {
        choice.of[index] = (uint8_t)value;
        add_seat(heat, choice, KNOBS_LIMIT);
    }
}

/* Limits in series hide each other, on any levels; so one seat lifts them all. */
struct heat line_up(const struct search_plan *plan, struct choice best)
{
    const struct knobs *knobs = plan->knobs;
    struct heat heat = {plan->load_count};
    struct choice roomy = best;
    add_seat(&heat, best, KNOBS_LIMIT);
    for (size_t i = 0; i < knobs->count; i++) {
        struct choice choice = best;
        for (choice.of[i] = 1; choice.of[i] < knobs->at[i].value_count; choice.of[i]++)
            add_seat(&heat, choice, i);
        roomy.of[i] = best.of[i] ? best.of[i] : (uint8_t)knobs->at[i].roomy;
    }
    heat.favourite = add_seat(&heat, roomy, KNOBS_LIMIT);
    for (size_t i = 0; i < knobs->count; i++)
        add_pairs(&heat, knobs, i);
    return heat;
}

struct heat line_up_rest(const struct search_plan *plan, struct choice best)
{
    const struct knobs *knobs = plan->knobs;
    struct heat heat = {plan->load_count};
    add_seat(&heat, best, KNOBS_LIMIT);
    for (size_t i = 0; i < knobs->count; i++) {
        struct choice choice = best;
        for (choice.of[i] = 1; !best.of[i] && choice.of[i] < knobs->at[i].value_count;
             choice.of[i]++)
            add_seat(&heat, choice, i);
    }
    return heat;
}

struct heat pair_up(const struct search_plan *plan, struct choice best, struct choice other)
{
    struct heat heat = {plan->load_count};
    add_seat(&heat, best, KNOBS_LIMIT);
    add_seat(&heat, other, KNOBS_LIMIT);
    return heat;
}
