/* fio's numbers: units by kb_base, times, and arithmetic in parentheses. */
#ifndef STRATA_PROBES_FIO_LANGUAGE_NUMBER_H
#define STRATA_PROBES_FIO_LANGUAGE_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

/* How a number is read. With unit_ns it is a time, in that unit unless it names one. */
struct notation {
    uint64_t kb_base;
    uint64_t unit_ns;
};

/* 4096, 0x1000, 4k, 4KiB, 10s, (2*1024^2). The whole text must be the number. */
bool read_number(const char *text, struct notation notation, uint64_t *value);

/* 99.5: finite and not negative. */
bool read_real(const char *text, double *value);

#endif
