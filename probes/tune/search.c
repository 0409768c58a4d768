/* The order of races, duels and the final measurement, and the time that each may take. */
#include "probes/tune/search.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "probes/tune/heat.h"

#define TURNS_LEAST 250
#define TURNS_PER_SEAT 12
#define RACES_END 0.8 /* of the time */
#define DUELS_END 0.92
#define DUEL_ROUNDS_MOST 8

/* Where turns are slow, these are kept back instead of those shares. */
#define DUELS_KEPT 3 /* at most */
#define DUEL_TURNS (2 * SAMPLES_LEAST)
#define FINAL_ROUNDS 6

/* And these, with SAMPLES_LEAST final rounds, even from a race's first round. */
#define DUELS_TURNS_LEAST 4

static const struct choice start;

struct search {
    const struct search_plan *plan;
    uint64_t began_ns, turns, heats;
    double start_turn_ns; /* the last under the present settings, which may be the slowest */
    bool stopped;
    struct proposal proposal;
};

static double spent_ns(const struct search *search)
{
    return (double)(search->plan->now_ns(search->plan->bench) - search->began_ns);
}

static double turn_ns(const struct search *search)
{
    return search->turns ? spent_ns(search) / (double)search->turns : (double)search->plan->turn_ns;
}

/* How many more turns fit before that share of the time is spent. */
static double turns_until(const struct search *search, double share)
{
    return (share * (double)search->plan->time_ns - spent_ns(search)) / turn_ns(search);
}

static double final_round_turns(const struct search *search)
{
    return 1 + fmax(1, search->start_turn_ns / turn_ns(search));
}

static double turns_before_final(const struct search *search, double rounds)
{
    return turns_until(search, 1) - rounds * final_round_turns(search);
}

static size_t count_changes(struct choice from, struct choice to)
{
    size_t count = 0;
    for (size_t i = 0; i < KNOBS_LIMIT; i++)
        count += from.of[i] != to.of[i];
    return count;
}

/* Were the race against `best` to end with `joint`. While nothing gains, little need be kept. */
static double room_for_races(const struct search *search, struct choice best, struct choice joint)
{
    const double duels = fmin(DUELS_KEPT, (double)count_changes(best, joint));
    return fmin(
        turns_until(search, RACES_END),
        turns_before_final(search, choices_equal(joint, start) ? SAMPLES_LEAST : FINAL_ROUNDS) -
            fmax(DUELS_TURNS_LEAST, duels * DUEL_TURNS));
}

size_t search_turns(const struct knobs *knobs)
{
    const struct heat heat = line_up(&(struct search_plan){knobs}, start);
    free(heat.seats);
    return (size_t)max_u64(TURNS_LEAST, TURNS_PER_SEAT * heat.count);
}

static void take_turn(struct search *search, struct heat *heat, size_t who)
{
    const struct search_plan *plan = search->plan;
    struct seat *seat = &heat->seats[who];
    struct turn turn = {seat->choice, who, seat->rounds, heat->final};
    const double began_ns = spent_ns(search);
    const enum turn_end end = plan->take_turn(plan->bench, &turn);
    search->stopped = end == TURN_STOP;
    seat->out = seat->refused = end == TURN_REFUSED;
    if (end != TURN_TAKEN)
        return;
    for (size_t load = 0; load < plan->load_count; load++) {
        seat->speed[load][seat->rounds] = turn.speed[load];
        seat->tail_ns[load][seat->rounds] = turn.tail_ns[load];
    }
    if (choices_equal(seat->choice, start))
        search->start_turn_ns = spent_ns(search) - began_ns;
    seat->rounds++;
    search->turns++;
}

/* The plan's guess is of a cold disk, so it may rule out only the turn that would correct it. */
static bool has_time_for_turn(const struct search *search, double kept_turns)
{
    return search->turns == 0 ? turns_until(search, 1) >= 1
                              : turns_before_final(search, SAMPLES_LEAST) >= 1 + kept_turns;
}

/* Unless the seat is out, or has had that of this round. False if the heat cannot go on. */
static bool offer_turn(struct search *search, struct heat *heat, size_t who, double kept_turns)
{
    const struct seat *seat = &heat->seats[who];
    if (seat->out || seat->rounds > heat->rounds.done)
        return true;
    if (search->stopped || (!heat->final && !has_time_for_turn(search, kept_turns)))
        return false;
    take_turn(search, heat, who);
    return !search->stopped && !heat->seats[0].refused;
}

/* False if the heat cannot go on, as when no more than `kept_turns` are left before the final. */
static bool play_round(struct search *search, struct heat *heat, double kept_turns)
{
    if (heat->rounds.turns == 0)
        heat->rounds = (struct rounds){ROUNDS_MOST + 1, heat->count,
                                       derive_key(search->plan->seed, search->heats++)};
    do {
        search->stopped = search->stopped || !rounds_next(&heat->rounds);
        if (search->stopped || !offer_turn(search, heat, heat->rounds.who, kept_turns))
            return false;
    } while (!rounds_in_last_turn(&heat->rounds));
    return true;
}

/* The time may run out within the first round, so that begins with the two that matter most. */
static void race(struct search *search, struct heat *heat)
{
    if (!offer_turn(search, heat, 0, DUELS_TURNS_LEAST) ||
        !offer_turn(search, heat, heat->favourite, DUELS_TURNS_LEAST))
        return;
    for (size_t round = 1; round <= ROUNDS_MOST && play_round(search, heat, DUELS_TURNS_LEAST);
         round++) {
        const bool judged = round >= SAMPLES_LEAST;
        if ((judged && drop_decided(heat)) || count_running(heat) == 0)
            return;
        const double room = room_for_races(search, heat->seats[0].choice, join_winners(heat));
        size_t wanted =
            (judged ? SAMPLES_LEAST : SAMPLES_LEAST - round) * (count_running(heat) + 1);
        if (has_runaway(heat))
            wanted += SAMPLES_LEAST * heat->count;
        if (room < (double)wanted)
            drop_slower_half(heat);
        if (room < (double)(count_running(heat) + 1))
            return;
    }
}

/* Whether `with` gains on `without`, in which one knob is turned back; or that cannot be tried. */
static bool wins_duel(struct search *search, struct choice without, struct choice with, size_t knob)
{
    struct heat heat = pair_up(search->plan, without, with);
    const struct seat *seat = &heat.seats[1];
    double kept_turns = 0; /* a round of this duel and of each that may follow */
    for (size_t i = 0; i <= knob; i++)
        kept_turns += with.of[i] ? 2 : 0;
    for (size_t round = 1; round <= DUEL_ROUNDS_MOST && play_round(search, &heat, 0); round++)
        if (seat->refused || turns_before_final(search, FINAL_ROUNDS) < kept_turns ||
            (round >= SAMPLES_LEAST &&
             (is_decided(&heat, seat) || turns_until(search, DUELS_END) < 2)))
            break;
    const size_t rounds = (size_t)min_u64(heat.seats[0].rounds, seat->rounds);
    const bool wins = !seat->refused && (rounds == 0 || seems_to_gain(&heat, seat));
    struct interval part = merit_of(&heat, seat, CONFIDENCE).most;
    if (rounds < SAMPLES_LEAST)
        part = (struct interval){rounds == 0 ? NAN : part.value, NAN, NAN};
    if (wins)
        search->proposal.parts[knob] = part;
    free(heat.seats);
    return wins;
}

/* The greater changes first: of two that each cure the same thing, the lesser is left. */
static struct choice prune(struct search *search, struct choice before, struct choice joint)
{
    for (size_t i = search->plan->knobs->count; i-- > 0 && !search->stopped;) {
        struct choice without = joint;
        without.of[i] = before.of[i];
        if (joint.of[i] != before.of[i] && !wins_duel(search, without, joint, i))
            joint = without;
    }
    return joint;
}

/* Of a race against the start. The fullest of them counts. */
static void note_tried(struct proposal *proposal, const struct heat *heat)
{
    size_t tried = 0, untried = 0;
    for (const struct seat *seat = heat->seats + 1; seat < heat->seats + heat->count; seat++) {
        tried += seat->rounds > 0;
        untried += seat->rounds == 0 && !seat->refused;
    }
    if (tried < proposal->tried)
        return;
    proposal->tried = tried;
    proposal->hurried = untried > 0;
    proposal->hope = hope_of(heat);
}

/* Empty if there is no time for one. */
static struct heat next_heat(const struct search *search, struct choice best)
{
    const double room = room_for_races(search, best, best);
    struct heat heat = line_up(search->plan, best);
    if (room > (SAMPLES_LEAST + 0.5) * (double)heat.count)
        return heat;
    free(heat.seats);
    heat = line_up_rest(search->plan, best);
    if (room < (double)heat.count || heat.count < 2)
        heat.count = 0;
    return heat;
}

static struct choice climb(struct search *search)
{
    struct choice best = start;
    struct heat heat = line_up(search->plan, start);
    while (heat.count > 0) {
        const struct choice before = best;
        race(search, &heat);
        struct choice joint = join_winners(&heat);
        const bool more = !choices_equal(joint, best);
        if (choices_equal(best, start)) {
            note_tried(&search->proposal, &heat);
            joint = more ? joint : best_trade(&heat);
        }
        best = prune(search, best, joint);
        search->proposal.hope_beyond = choices_equal(best, before) ? hope_of(&heat) : NAN;
        if (!more || search->stopped)
            break;
        free(heat.seats);
        heat = next_heat(search, best);
    }
    free(heat.seats);
    return best;
}

static void propose(struct search *search, const struct heat *heat, struct merit merit)
{
    struct proposal *proposal = &search->proposal;
    const struct seat *present = &heat->seats[0], *best = &heat->seats[1];
    const size_t loads = search->plan->load_count;
    proposal->gains = true;
    proposal->best = best->choice;
    proposal->headline = merit.load;
    for (size_t load = 0; load < loads; load++) {
        proposal->speed[load] = paired_ratio(present->speed[load], best->speed[load], best->rounds,
                                             row_confidence(loads));
        proposal->tail[load] = paired_ratio(present->tail_ns[load], best->tail_ns[load],
                                            best->rounds, row_confidence(loads));
    }
    for (size_t i = 0; i < KNOBS_LIMIT; i++)
        if (best->choice.of[i] && count_changes(start, best->choice) == 1)
            proposal->parts[i] = merit.most;
}

/* Only the time sets the number of rounds, and nothing was chosen by them: chance has one try. */
static void confirm(struct search *search, struct choice best)
{
    struct heat heat = pair_up(search->plan, start, best);
    const struct seat *seat = &heat.seats[1];
    heat.final = true;
    const double began_ns = spent_ns(search);
    while (seat->rounds < ROUNDS_DEFAULT && play_round(search, &heat, 0) && !seat->refused) {
        const double round_ns = (spent_ns(search) - began_ns) / (double)seat->rounds;
        if (seat->rounds >= SAMPLES_LEAST &&
            spent_ns(search) + round_ns > (double)search->plan->time_ns)
            break;
    }
    const struct merit merit = merit_of(&heat, seat, row_confidence(heat.load_count));
    if (!search->stopped && !seat->refused && !heat.seats[0].refused &&
        merit.most.value > WORTHWHILE)
        propose(search, &heat, merit);
    free(heat.seats);
}

/* Enough to judge every seat, twice over: with more time the bench makes its turns longer. */
static uint64_t ample_ns(const struct search *search)
{
    const struct heat heat = line_up(search->plan, start);
    free(heat.seats);
    const double turns =
        (double)(SAMPLES_LEAST * heat.count + DUELS_KEPT * DUEL_TURNS + 2 * FINAL_ROUNDS);
    return (uint64_t)(2 * fmax(turns * turn_ns(search), (double)search->plan->time_ns));
}

struct proposal search_settings(const struct search_plan *plan)
{
    struct search search = {.plan = plan, .began_ns = plan->now_ns(plan->bench)};
    const struct choice best = climb(&search);
    if (!choices_equal(best, start))
        confirm(&search, best);
    search.proposal.ample_ns = ample_ns(&search);
    search.proposal.finished = true;
    return search.stopped ? (struct proposal){0} : search.proposal;
}

bool proposal_slows(const struct proposal *proposal, size_t load)
{
    return standing_of(proposal->speed[load]) == STANDING_SLOWER;
}

bool proposal_lengthens_tail(const struct proposal *proposal, size_t load)
{
    return loses_more_than(ratio_inverted(proposal->tail[load]), TAIL_DRIFT_FACTOR * SAME_WITHIN);
}
