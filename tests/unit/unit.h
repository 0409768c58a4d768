/* cmocka, with the headers that it wants first. */
#ifndef STRATA_TESTS_UNIT_UNIT_H
#define STRATA_TESTS_UNIT_UNIT_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* cmocka has a fail() of its own; tests use fail_msg. Include this header last. */
#undef fail
#include <cmocka.h>

/* A test names no parameter that it does not use. */
#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_near(actual, expected, tolerance)                                                   \
    do {                                                                                           \
        const double actual_ = (double)(actual), expected_ = (double)(expected);                   \
        if (!(fabs(actual_ - expected_) <= fabs(expected_) * (tolerance)))                         \
            fail_msg("%s is %g, not within %g%% of %g", #actual, actual_, 100.0 * (tolerance),     \
                     expected_);                                                                   \
    } while (0)

#endif
