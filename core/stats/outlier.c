#include "core/stats/outlier.h"

#include <math.h>

#define DEVIATIONS_PER_MAD 1.4826 /* for a normal distribution */
#define DEVIATIONS_LEAST 3.5      /* Iglewicz and Hoaglin's customary cut */
#define ALMOST_NORMAL_FREEDOM 200

struct spread spread_of(double *rates, size_t count, size_t judged)
{
    const double median = sample_median(rates, count);
    if (count < OUTLIER_GROUP_LEAST)
        return (struct spread){median, INFINITY};
    for (size_t i = 0; i < count; i++)
        rates[i] = fabs(log(rates[i] / median));
    const double deviation = DEVIATIONS_PER_MAD * sample_median(rates, count);
    const double deviations =
        fmax(DEVIATIONS_LEAST, student_t(row_confidence(judged), ALMOST_NORMAL_FREEDOM));
    return (struct spread){median, fmax(deviations * deviation, log(1 + OUTLIER_LEAST))};
}

bool is_outlier(struct spread spread, struct estimate rate)
{
    const double distance = fabs(log(rate.value / spread.median));
    if (!(distance > spread.reach))
        return false;
    return isnan(rate.error) ||
           distance > rate.error * student_t(CONFIDENCE, (double)rate.samples - 1);
}
