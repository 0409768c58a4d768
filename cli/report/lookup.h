/* Following a result's indexes, which a damaged file may have pointing anywhere. */
#ifndef STRATA_CLI_REPORT_LOOKUP_H
#define STRATA_CLI_REPORT_LOOKUP_H

#include "core/result/json.h"

/* The element of `array` that the JSON number `index` names, or NULL. */
static inline const json_t *element_at(const json_t *array, const json_t *index)
{
    const double place = json_as_number(index);
    return place >= 0 && place < (double)json_array_size(array)
               ? json_array_get(array, (size_t)place)
               : NULL;
}

static inline const json_t *measured_target(const json_t *document, const json_t *measurement)
{
    return element_at(json_object_get(document, "targets"), json_object_get(measurement, "target"));
}

#endif
