/* A drive's own tests, through smartctl. Each call returns within a minute. */
#ifndef STRATA_DRIVERS_HEALTH_SELF_TEST_H
#define STRATA_DRIVERS_HEALTH_SELF_TEST_H

#include "drivers/commands/command.h"
#include "drivers/health/health.h"

enum self_test_kind { SELF_TEST_OTHER, SELF_TEST_SHORT, SELF_TEST_LONG };

enum self_test_state {
    SELF_TEST_UNAVAILABLE, /* it could not be started, or its end cannot be learnt */
    SELF_TEST_RUNNING,
    SELF_TEST_PASSED,
    SELF_TEST_FAILED,
    SELF_TEST_ABORTED, /* by a reset or another program: it shows nothing */
};

struct self_test {
    enum self_test_kind kind;
    enum self_test_state state;
    uint64_t expected_ns;     /* by the drive's word; 0 if it gives none */
    double done;              /* the fraction, while it runs; NAN if unknown */
    char words[DETAIL_BYTES]; /* a clause: why it is unavailable, or the drive's word on its end */

    /* So that an earlier test's result is never taken for this one's. */
    uint64_t log_mark;
    bool seen_running, adopted;
    uint32_t blind_polls;
};

/* How long the drive says that one takes; 0 if it does not say. It starts nothing. */
uint64_t self_test_expected_ns(const struct drive_address *drive, enum self_test_kind kind);

/*
 * Wakes the drive and starts one. A test that is running already is left to end: it counts if it
 * was at least as long a kind, and else this one is started then. `earlier_mark` is NULL, or the
 * log_mark of one that an earlier process started: if that has ended since, its result is taken.
 */
void self_test_start(const struct drive_address *drive, enum self_test_kind kind,
                     const uint64_t *earlier_mark, struct self_test *test);

/* Call it every few seconds while the state is SELF_TEST_RUNNING. That may be for ever. */
void self_test_poll(const struct drive_address *drive, struct self_test *test);

/* Ends one that self_test_start began, also after an interrupt. The state stays as it is. */
void self_test_abort(const struct drive_address *drive, const struct self_test *test);

/* Notes a failure in the drive's log that no later long test has made good. */
void self_test_judge_log(const json_t *report, struct health *health);
void self_test_read_log(const struct drive_address *drive, const struct health_query *query,
                        struct health *health);

#endif
