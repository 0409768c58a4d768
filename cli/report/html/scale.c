/* Chooses the range and the ticks of an axis, linear or logarithmic. */
#include "cli/report/html/scale.h"

#include <math.h>
#include <string.h>

#define LARGEST_VALUE 1e21
#define SMALLEST_VALUE 1e-9
#define LINEAR_STEPS 6
#define LOG_STEPS 7
#define FINE_LOG_STEPS 5 /* 1, 2, 5: unevenly spaced, so fewer fit */
#define SLACK 1e-9       /* so that rounding error moves no value across a tick */

bool scale_can_show(const struct scale *scale, double value)
{
    return fabs(value) <= LARGEST_VALUE && (!scale->axis.log || value >= SMALLEST_VALUE);
}

void scale_include(struct scale *scale, double value)
{
    if (!scale_can_show(scale, value))
        return;
    scale->low = scale->has_values ? fmin(scale->low, value) : value;
    scale->high = scale->has_values ? fmax(scale->high, value) : value;
    scale->has_values = true;
}

static bool counts_bytes(enum unit unit)
{
    return unit == UNIT_BYTES || unit == UNIT_BYTES_PER_S;
}

/* The series 1, 2, 5, 10, 20...: rung 0 is 1, rung 3 is 10, rung -1 is 0.5. */
static double rung_value(int rung)
{
    static const double leads[] = {1, 2, 5};
    const int lead = (rung % 3 + 3) % 3, decade = (rung - lead) / 3;
    return leads[lead] * pow(10, decade);
}

static int rung_at_least(double value)
{
    int rung = 3 * (int)floor(log10(value));
    while (rung_value(rung) < value * (1 - SLACK))
        rung++;
    return rung;
}

static int rung_at_most(double value)
{
    const int rung = rung_at_least(value);
    return rung_value(rung) > value * (1 + SLACK) ? rung - 1 : rung;
}

/* 50, 100, 150 MiB/s while one prefix serves the whole axis; else 0.5, 1, 1.5 GiB/s. */
static double rate_step(double least, double top)
{
    const double prefix = pow(1024, floor(log2(fmax(top, 1)) / 10));
    const double decimal = prefix * rung_value(rung_at_least(least / prefix));
    if (least >= prefix / 2 && ceil(top / decimal) * decimal < 1000 * prefix)
        return fmax(decimal, prefix);
    return exp2(ceil(log2(least)));
}

/* Past a minute, times are read on a clock face. */
static double time_step(double least_ns)
{
    static const double steps_s[] = {15,   30,   60,   120,   300,   600,  900,
                                     1800, 3600, 7200, 14400, 21600, 43200};
    for (size_t i = 0; least_ns > 10e9 && i < COUNT_OF(steps_s); i++)
        if (steps_s[i] * 1e9 >= least_ns)
            return steps_s[i] * 1e9;
    return rung_value(rung_at_least(least_ns));
}

static double linear_step(const struct scale *scale)
{
    const enum unit unit = scale->axis.unit;
    const double least = (scale->high - scale->low) / LINEAR_STEPS;
    if (unit == UNIT_BYTES)
        return exp2(ceil(log2(fmax(least, 1))));
    if (unit == UNIT_BYTES_PER_S)
        return rate_step(fmax(least, 1), fmax(scale->high, -scale->low));
    if (unit == UNIT_NS)
        return time_step(fmax(least, scale->clock_ns ? 1e9 : 1));
    return rung_value(rung_at_least(unit == UNIT_COUNT ? fmax(least, 1) : least));
}

static void add_tick(struct scale *scale, double value)
{
    if (scale->tick_count < TICKS_MAX)
        scale->ticks[scale->tick_count++] = value;
}

static void settle_linear(struct scale *scale, bool rounded)
{
    scale->low = fmin(scale->low, 0);
    scale->high = fmax(scale->high, 0);
    if (scale->high - scale->low < SMALLEST_VALUE)
        scale->high = 1;
    const double step = linear_step(scale);
    if (rounded) {
        scale->low = step * floor(scale->low / step + SLACK);
        scale->high = step * ceil(scale->high / step - SLACK);
    }
    const int last = (int)floor(scale->high / step + SLACK);
    for (int tick = (int)ceil(scale->low / step - SLACK); tick <= last; tick++)
        add_tick(scale, tick * step);
}

static void settle_doublings(struct scale *scale)
{
    const int first = (int)floor(log2(scale->low) + SLACK);
    const int last = (int)fmax(ceil(log2(scale->high) - SLACK), first + 1);
    const int stride = (last - first + LOG_STEPS - 1) / LOG_STEPS;
    scale->low = exp2(first);
    scale->high = exp2(last);
    for (int power = first; power <= last; power++)
        if (power % stride == 0)
            add_tick(scale, exp2(power));
}

static void settle_decades(struct scale *scale)
{
    const int first = rung_at_most(scale->low);
    const int last = (int)fmax(rung_at_least(scale->high), first + 1);
    const int rungs = last - first;
    const int stride =
        rungs <= FINE_LOG_STEPS ? 1 : 3 * ((rungs + 3 * LOG_STEPS - 1) / (3 * LOG_STEPS));
    scale->low = rung_value(first);
    scale->high = rung_value(last);
    for (int rung = first; rung <= last; rung++)
        if (rung % stride == 0)
            add_tick(scale, rung_value(rung));
}

void scale_settle(struct scale *scale, bool rounded)
{
    if (!scale->has_values)
        scale->low = scale->high = 1;
    if (!scale->axis.log)
        settle_linear(scale, rounded);
    else if (counts_bytes(scale->axis.unit) || scale->axis.unit == UNIT_COUNT)
        settle_doublings(scale);
    else
        settle_decades(scale);
}

double scale_percent(const struct scale *scale, double value)
{
    const double share =
        scale->axis.log ? log(fmax(value, scale->low) / scale->low) / log(scale->high / scale->low)
                        : (value - scale->low) / (scale->high - scale->low);
    return share > 0 ? 100 * fmin(share, 1) : 0;
}

static struct shown time_of_day(double ns)
{
    struct shown label;
    const unsigned seconds = (unsigned)fmod(fmax(0, ns) / 1e9, 24 * 3600);
    text_format(label.text, sizeof label.text, "%02u:%02u:%02u", seconds / 3600, seconds / 60 % 60,
                seconds % 60);
    return label;
}

/* A tick is exact, so the zeros of "2.00 ms" say nothing. */
struct shown scale_label(const struct scale *scale, size_t tick)
{
    if (json_is_number(scale->clock_ns))
        return time_of_day(json_as_number(scale->clock_ns) + scale->ticks[tick]);
    if (scale->ticks[tick] == 0)
        return (struct shown){"0"};
    struct shown label = show(scale->axis.unit, scale->ticks[tick]);
    char *const point = strchr(label.text, '.');
    if (point != NULL) {
        const char *const rest = point + 1 + strspn(point + 1, "0123456789");
        char *end = point + (rest - point);
        while (end[-1] == '0')
            end--;
        memmove(end - 1 == point ? point : end, rest, strlen(rest) + 1);
    }
    return label;
}
