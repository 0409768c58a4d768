/* Fitting lines and finding steps in measured curves. */
#ifndef STRATA_CORE_STATS_FIT_H
#define STRATA_CORE_STATS_FIT_H

#include <stdbool.h>
#include <stddef.h>

struct line {
    double intercept;
    double slope;
};

/* Least squares; `weights` may be NULL. NAN without two different x. */
struct line fit_line(const double *x, const double *y, const double *weights, size_t count);

/* One point of a curve of transfer rate by record size. Curves ascend in record size. */
struct rate_point {
    double record_bytes;
    double bytes_per_s;
    double margin; /* half-width of its interval as a fraction; 0 or NAN if unknown */
};

/* time = per_request_ns + size / stream_bytes_per_s. A term that the data do not show is NAN. */
struct transfer_model {
    double per_request_ns;
    double stream_bytes_per_s;
    double misfit; /* root mean square of the relative errors */
};

struct transfer_model fit_transfer(const struct rate_point *curve, size_t count);

/* Whether the rate jumps or drops at curve[index] as no smooth curve through the others would. */
bool curve_steps_at(const struct rate_point *curve, size_t count, size_t index);

#endif
