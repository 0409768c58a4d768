/* Asking device-mapper about a volume, which needs root. It opens only the control node. */
#ifndef STRATA_DRIVERS_MAP_DM_QUERY_H
#define STRATA_DRIVERS_MAP_DM_QUERY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct dm_line {
    uint64_t start_sector, sectors;
    const char *type; /* "linear", "thin" */
    const char *parameters;
};

struct dm_lines {
    size_t count;
    struct dm_line *at;
    void *reply; /* holds the strings */
};

/* A dm-crypt table may hold its key: ask for the status first, which names the types too. */
enum dm_question { DM_STATUS, DM_TABLE };

/* False, with errno and no lines, if it cannot be asked. */
bool dm_query(const char *sysfs, enum dm_question question, struct dm_lines *lines);
void dm_lines_free(struct dm_lines *lines);

#endif
