/* Sequential rate by record size, for the file and for the device under it. */
#include <math.h>
#include <stdlib.h>

#include "core/base/interrupt.h"
#include "core/result/view.h"
#include "probes/layers/study.h"

#define CURVE_ROUNDS 4

struct point {
    struct ladder *ladder;
    bool has[LEVEL_COUNT];
    uint64_t stint_ns;
    struct cursor cursor;
    struct stint stints[LEVEL_COUNT];
};

static bool measure_point(void *context, struct error *error)
{
    struct point *point = context;
    for (int round = 0; round < CURVE_ROUNDS; round++)
        for (enum level level = 0; level < LEVEL_COUNT; level++)
            if (point->has[level] && !thread_stopping(point->ladder->thread) &&
                !stint_read(&point->stints[level], point->ladder, level, &point->cursor,
                            point->stint_ns, error))
                return false;
    return true;
}

/* Whole records are not cut to a volume's chunks, so its members are left out. */
static size_t start_lines(struct study *study, json_t *lines[LEVEL_COUNT])
{
    const struct ladder *ladder = &study->ladder;
    json_t *series = view_series(&study->run->result, "Sequential reads by record size",
                                 (struct axis){"Record", UNIT_BYTES, true},
                                 (struct axis){"Rate", UNIT_BYTES_PER_S, false});
    size_t count = 0;
    for (enum level level = 0; level < (ladder->has[LEVEL_VOLUME] ? LEVEL_DISK : LEVEL_COUNT);
         level++)
        if (ladder->has[level]) {
            lines[level] = view_add_line(series, level_name(level));
            count++;
        }
    return count;
}

static void add_point(struct study *study, struct point *point, enum level level, json_t *line)
{
    struct stint *stint = &point->stints[level];
    const uint32_t record_bytes = point->cursor.record_bytes;
    const double rate = measurement_bytes_per_s(&stint->sum);
    const double margin = measurement_margin(&stint->sum);
    if (stint->sum.ios > 0)
        view_add_point(line, record_bytes,
                       (struct interval){rate, fmax(rate * (1 - margin), 0), rate * (1 + margin)});
    stint_record(stint, study->run, &study->ladder, "sweep", level, "read", record_bytes);
    samples_free(&stint->samples);
}

bool study_curves(struct study *study, struct error *error)
{
    struct ladder *ladder = &study->ladder;
    const struct number_list *records = &study->run->settings.records;
    json_t *lines[LEVEL_COUNT] = {0};
    const size_t stint_count = start_lines(study, lines) * records->count * CURVE_ROUNDS;
    uint64_t position = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < records->count && !interrupt_signal(); i++) {
        const uint32_t record_bytes = (uint32_t)records->values[i];
        if (record_bytes % ladder->alignment_bytes != 0 || record_bytes > ladder_bytes(ladder)) {
            result_warn(&study->run->result, "skipped",
                        "Records of %s were skipped: they must be whole sectors of %s, within the "
                        "%s that is read.",
                        show_bytes(record_bytes).text, show_bytes(ladder->alignment_bytes).text,
                        show_bytes(ladder_bytes(ladder)).text);
            continue;
        }
        struct point *point = must_allocate(1, sizeof *point);
        point->ladder = ladder;
        point->stint_ns = study->share_ns / max_u64(stint_count, 1);
        point->cursor = (struct cursor){record_bytes, .next = round_down(position, record_bytes)};
        for (enum level level = 0; level < LEVEL_COUNT; level++)
            point->has[level] = lines[level] != NULL;
        ok = ladder_work(ladder, &study->run->context, "sweep", record_bytes, measure_point, point,
                         error);
        for (enum level level = 0; level < LEVEL_COUNT; level++)
            if (lines[level])
                add_point(study, point, level, lines[level]);
        position = point->cursor.next;
        free(point);
    }
    return ok;
}
