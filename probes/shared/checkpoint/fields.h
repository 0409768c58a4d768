/* A structure's whole numbers, saved under their names and read back. Zeros are left out. */
#ifndef STRATA_PROBES_SHARED_CHECKPOINT_FIELDS_H
#define STRATA_PROBES_SHARED_CHECKPOINT_FIELDS_H

#include "core/result/json.h"

/* A table ends with an entry that has no key. */
struct saved_field {
    const char *key;
    size_t offset, bytes; /* 1, 4 or 8 */
    uint64_t most;        /* 0: whatever fits */
};
#define SAVED_AT(type, member) offsetof(type, member), sizeof(((type *)0)->member)

json_t *fields_keep(json_t *object, const void *structure, const struct saved_field *fields);

/* False if one is no whole number, or is past its limit. */
bool fields_restore(const json_t *object, void *structure, const struct saved_field *fields);

/* One such number: a string if a double would round it. Read back, it is 0 if it is none. */
json_t *json_exact(uint64_t number);
uint64_t saved_number(const json_t *object, const char *key);

#endif
