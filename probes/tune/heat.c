/* How each seat stands against seat 0: who is out, and who has won. */
#include "probes/tune/heat.h"

#include <math.h>

#include "core/base/memory.h"

#define LOSS_WEIGHT 2 /* a gain that costs nothing is worth more than a trade */
#define AS_GOOD 0.04  /* so near to the best, the lesser change wins */
#define LUCK_MOST 1.1 /* a greater lead is believed, though it is not certain */
#define RUNAWAY 1.5   /* times the median seat: so far ahead that another race will follow */
#define CLEAR 0.99
#define LIKELY 0.9

static struct merit merit_over(const struct heat *heat, const struct seat *baseline,
                               const struct seat *seat, double confidence)
{
    struct merit merit = {0};
    const size_t rounds = (size_t)min_u64(seat->rounds, baseline->rounds);
    for (size_t load = 0; load < heat->load_count && rounds > 0; load++) {
        struct interval ratio =
            paired_ratio(baseline->speed[load], seat->speed[load], rounds, confidence);
        if (rounds < SAMPLES_LEAST)
            ratio.low = ratio.high = ratio.value;
        const enum standing standing = standing_of(ratio);
        if (standing == STANDING_FASTER || standing == STANDING_SLOWER)
            merit.net += log(ratio.value) * (standing == STANDING_SLOWER ? LOSS_WEIGHT : 1);
        if (standing == STANDING_FASTER && ratio.value > merit.most.value)
            merit.most = ratio, merit.load = load;
        merit.peak = fmax(merit.peak, ratio.value);
        merit.hope = fmax(merit.hope, ratio.high);
    }
    return merit;
}

struct merit merit_of(const struct heat *heat, const struct seat *seat, double confidence)
{
    return merit_over(heat, heat->seats, seat, confidence);
}

static bool gains_clearly(const struct heat *heat, const struct seat *seat)
{
    return merit_of(heat, seat, CLEAR).most.low > WORTHWHILE;
}

bool is_decided(const struct heat *heat, const struct seat *seat)
{
    return gains_clearly(heat, seat) || merit_of(heat, seat, CONFIDENCE).hope <= WORTHWHILE;
}

bool seems_to_gain(const struct heat *heat, const struct seat *seat)
{
    const double confidence = 1 - (1 - LIKELY) / (double)heat->load_count;
    return merit_of(heat, seat, confidence).most.value > WORTHWHILE;
}

static double net_of(const struct heat *heat, const struct seat *seat)
{
    return merit_of(heat, seat, LIKELY).net;
}

bool drop_decided(struct heat *heat)
{
    bool won = false;
    for (struct seat *seat = heat->seats + 1; seat < heat->seats + heat->count; seat++) {
        if (seat->out)
            continue;
        won = won || (gains_clearly(heat, seat) && net_of(heat, seat) > log(WORTHWHILE));
        seat->out = is_decided(heat, seat);
    }
    return won;
}

size_t count_running(const struct heat *heat)
{
    size_t count = 0;
    for (size_t i = 1; i < heat->count; i++)
        count += !heat->seats[i].out;
    return count;
}

struct field_peaks {
    double of[SEATS_LIMIT], median, highest;
};

static struct field_peaks peaks_of(const struct heat *heat)
{
    struct field_peaks peaks = {0};
    double sorted[SEATS_LIMIT];
    size_t count = 0;
    for (size_t i = 1; i < heat->count; i++) {
        if (heat->seats[i].out)
            continue;
        sorted[count++] = peaks.of[i] = merit_of(heat, &heat->seats[i], LIKELY).peak;
        peaks.highest = fmax(peaks.highest, peaks.of[i]);
    }
    peaks.median = sample_median(sorted, count);
    return peaks;
}

bool has_runaway(const struct heat *heat)
{
    const struct field_peaks peaks = peaks_of(heat);
    return peaks.highest > RUNAWAY * peaks.median;
}

void drop_slower_half(struct heat *heat)
{
    const struct field_peaks peaks = peaks_of(heat);
    for (size_t i = 1; i < heat->count; i++)
        heat->seats[i].out = heat->seats[i].out || peaks.of[i] < peaks.median;
}

/* Among many that cure the same thing, one always comes first. */
static bool leads_by_luck(const struct heat *heat, const struct seat *leader,
                          const struct seat *other)
{
    const struct merit lead = merit_over(heat, other, leader, CONFIDENCE);
    return lead.net <= AS_GOOD && lead.peak <= LUCK_MOST;
}

/* Of the seats that turn only `knob`, or with KNOBS_LIMIT of all. 0 if none gains. */
static size_t winner_of(const struct heat *heat, size_t knob)
{
    double nets[SEATS_LIMIT] = {0};
    size_t best = 0;
    for (size_t i = 1; i < heat->count; i++) {
        const struct seat *seat = &heat->seats[i];
        if ((knob == KNOBS_LIMIT || seat->knob == knob) &&
            merit_of(heat, seat, CONFIDENCE).most.value > WORTHWHILE)
            nets[i] = net_of(heat, seat);
        best = nets[i] > nets[best] ? i : best;
    }
    for (size_t i = 1; i <= best && nets[best] > log(WORTHWHILE); i++)
        if (nets[i] >= nets[best] - AS_GOOD ||
            (nets[i] > 0 && leads_by_luck(heat, &heat->seats[best], &heat->seats[i])))
            return i;
    return 0;
}

/* Before there are intervals, a small gain is as likely to be noise. */
static bool may_join(const struct heat *heat, const struct seat *seat)
{
    return gains_clearly(heat, seat) &&
           (seat->rounds >= SAMPLES_LEAST || merit_of(heat, seat, LIKELY).peak > RUNAWAY);
}

struct choice join_winners(const struct heat *heat)
{
    const size_t winner = winner_of(heat, KNOBS_LIMIT);
    struct choice joint = heat->seats[winner].choice;
    for (size_t i = 0; winner > 0 && i < KNOBS_LIMIT; i++) {
        const struct seat *own = &heat->seats[winner_of(heat, i)];
        if (joint.of[i] == heat->seats[0].choice.of[i] && own->knob == i && may_join(heat, own))
            joint.of[i] = own->choice.of[i];
    }
    return joint;
}

struct choice best_trade(const struct heat *heat)
{
    const struct seat *best = heat->seats;
    for (const struct seat *seat = best + 1; seat < heat->seats + heat->count; seat++)
        if (gains_clearly(heat, seat) &&
            (best == heat->seats || net_of(heat, seat) > net_of(heat, best) + AS_GOOD))
            best = seat;
    return best->choice;
}

double hope_of(const struct heat *heat)
{
    double hope = 1;
    for (const struct seat *seat = heat->seats + 1; seat < heat->seats + heat->count; seat++) {
        if (seat->refused)
            continue;
        if (seat->rounds < SAMPLES_LEAST)
            return NAN;
        hope = fmax(hope, merit_of(heat, seat, CONFIDENCE).hope);
    }
    return hope;
}
