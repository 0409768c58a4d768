/* Sequential rate by record size, for the file and for the device under it. */
#include <math.h>
#include <stdlib.h>

#include "core/base/interrupt.h"
#include "core/result/view.h"
#include "probes/layers/layers.h"

#define CURVE_ROUNDS 4

struct sweep_point {
    struct stack_levels *levels;
    bool has[LEVEL_COUNT];
    uint64_t round_ns;
    struct address_cursor cursor;
    struct level_samples by_level[LEVEL_COUNT];
};

static bool measure_point(void *context, struct error *error)
{
    struct sweep_point *point = context;
    for (int round = 0; round < CURVE_ROUNDS; round++)
        for (enum level level = 0; level < LEVEL_COUNT; level++)
            if (point->has[level] && !thread_stopping(point->levels->thread) &&
                !sample_reads(&point->by_level[level], point->levels, level, &point->cursor,
                              point->round_ns, error))
                return false;
    return true;
}

/* Whole records are not cut to a volume's chunks, so its members are left out. */
static size_t start_lines(struct layers_state *state, json_t *lines[LEVEL_COUNT])
{
    const struct stack_levels *levels = &state->levels;
    json_t *series = view_series(&state->run->result, "Sequential reads by record size",
                                 (struct axis){"Record", UNIT_BYTES, true},
                                 (struct axis){"Rate", UNIT_BYTES_PER_S, false});
    size_t count = 0;
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        if (levels->has[level] && (level <= LEVEL_VOLUME || levels->volume_levels == 0)) {
            lines[level] = view_add_line(series, level_name(level));
            count++;
        }
    return count;
}

static void add_point(struct layers_state *state, struct sweep_point *point, enum level level,
                      json_t *line)
{
    struct level_samples *sampled = &point->by_level[level];
    const uint32_t record_bytes = point->cursor.record_bytes;
    const double rate = measurement_bytes_per_s(&sampled->sum);
    const double margin = measurement_margin(&sampled->sum);
    if (sampled->sum.ios > 0)
        view_add_point(line, record_bytes,
                       (struct interval){rate, fmax(rate * (1 - margin), 0), rate * (1 + margin)});
    sampled_record(sampled, state->run, &state->levels, "sweep", level, "read", record_bytes);
    samples_free(&sampled->samples);
}

bool measure_curves(struct layers_state *state, struct error *error)
{
    struct stack_levels *levels = &state->levels;
    const struct number_list *records = &state->run->settings.records;
    json_t *lines[LEVEL_COUNT] = {0};
    const size_t round_count = start_lines(state, lines) * records->count * CURVE_ROUNDS;
    uint64_t position = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < records->count && !interrupt_signal(); i++) {
        const uint32_t record_bytes = (uint32_t)records->values[i];
        if (record_bytes % levels->alignment_bytes != 0 || record_bytes > levels_bytes(levels)) {
            result_warn_about(
                &state->run->result, 0, "skipped",
                "Records of %s were skipped: they must be whole sectors of %s, within the "
                "%s that is read.",
                show_bytes(record_bytes).text, show_bytes(levels->alignment_bytes).text,
                show_bytes(levels_bytes(levels)).text);
            continue;
        }
        struct sweep_point *point = must_allocate(1, sizeof *point);
        point->levels = levels;
        point->round_ns = state->share_ns / max_u64(round_count, 1);
        point->cursor =
            (struct address_cursor){record_bytes, .next = round_down(position, record_bytes)};
        for (enum level level = 0; level < LEVEL_COUNT; level++)
            point->has[level] = lines[level] != NULL;
        ok = levels_work(levels, &state->run->context, "sweep", record_bytes, measure_point, point,
                         error);
        for (enum level level = 0; level < LEVEL_COUNT; level++)
            if (lines[level])
                add_point(state, point, level, lines[level]);
        position = point->cursor.next;
        free(point);
    }
    return ok;
}
