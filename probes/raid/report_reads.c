/* What reads showed: the collisions, the members, and scaling with depth. */
#include "probes/raid/report.h"

#include <math.h>

#include "core/engine/measure.h"

static void record_layout(const struct study *study, struct result *result)
{
    const struct layout *layout = &study->layout;
    const uint64_t chunk_bytes = study->measured.chunk_bytes;
    const bool mapped = layout->outcome == LAYOUT_FOUND;
    const bool striped = study->stripe.origin_known && !study->stripe_is_declared &&
                         study->stripe.data_chunks < layout->columns;
    json_t *object = result_find(result, "layout", json_object());
    json_put(object, "columns", mapped ? json_count(layout->columns) : json_null());
    json_put(object, "period_bytes",
             mapped ? json_count(layout->cell_count * layout->chunk_bytes) : json_null());
    json_put(object, "chunk_offset_bytes",
             chunk_bytes ? json_count((study->job.offset + layout->origin) % chunk_bytes)
                         : json_null());
    json_put(object, "stripe_offset_bytes",
             striped ? json_count((study->job.offset + study->stripe.origin) %
                                  stripe_bytes(&study->stripe))
                     : json_null());
}

static void show_collisions(const struct layout *layout, struct result *result)
{
    json_t *series = view_series(result, "Collisions: reads at two places at once",
                                 (struct axis){"distance", UNIT_BYTES, false},
                                 (struct axis){"time", UNIT_NS, false});
    json_t *line = view_add_line(series, "burst");
    for (uint32_t i = 0; i < layout->profile_count; i++)
        view_add_point(line, (double)layout->chunk_bytes / 2 * i,
                       (struct interval){layout->profile_ns[i], NAN, NAN});

    static const struct map_key legend[] = {
        [CELL_APART] = {"other members", '.', TONE_NONE},
        [CELL_COLLIDES] = {"one member", '#', TONE_NOTICE},
        [CELL_REBUILT] = {"rebuilt from parity", 'x', TONE_BAD},
    };
    json_t *map = view_map(result, "The chunks of one period", legend,
                           COUNT_OF(legend) - (layout->missing == 0),
                           layout->columns - layout->parity, layout->chunk_bytes);
    for (uint32_t i = 0; i < layout->cell_count; i++)
        view_add_map_cell(map, layout->cells[i]);
}

static void report_member(const struct study *study, uint32_t index, json_t *table,
                          struct result *result)
{
    const struct members *members = &study->members;
    const uint64_t offset = study->job.offset + layout_column_offset(&study->layout, index);
    const bool missing = layout_column_missing(&study->layout, index), slow = members->slow[index];
    json_push(json_object_get(result_part(result, "findings"), "members"),
              json_pack("{so so so sb sb}", "index", json_count(index), "offset",
                        json_count(offset), "iops", json_decimal(members->iops[index]), "slow",
                        slow, "missing", missing));
    VIEW_ROW(table, json_count(index), json_count(offset),
             json_text(missing ? "missing"
                       : slow  ? "slow"
                               : ""),
             json_decimal(members->iops[index]));
    if (slow)
        result_warn(result, "slow-member",
                    "%s: member %u, which holds the chunk at offset %s, reads at %s of its peers' "
                    "rate",
                    study->job.route.target->path, index, show_count(offset).text,
                    show(UNIT_FRACTION, members->iops[index] / members->typical_iops).text);
}

static void report_members(const struct study *study, struct result *result)
{
    const struct column columns[] = {{"member", UNIT_COUNT, false},
                                     {"first chunk at", UNIT_COUNT, false},
                                     {"", UNIT_TEXT, false},
                                     {"IOPS", UNIT_PER_S, true}};
    const bool single = study->measured.members == study->layout.columns;
    json_t *table = view_table(result, single ? "Each member alone" : "Each member or mirror alone",
                               columns, COUNT_OF(columns));
    for (uint32_t i = 0; i < study->layout.columns; i++)
        report_member(study, i, table, result);
}

static void show_scaling(const struct study *study, struct result *result)
{
    const struct column columns[] = {{"depth", UNIT_COUNT, false},
                                     {"latency", UNIT_NS, false},
                                     {"gain", UNIT_RATIO, false},
                                     {"IOPS", UNIT_PER_S, true}};
    json_t *table = view_table(result, "Random reads by depth", columns, COUNT_OF(columns));
    for (size_t i = 0; i < study->scaling_count; i++) {
        const struct measurement *measurement = &study->scaling[i];
        const double iops = measurement_iops(measurement);
        record_measurement(result, measurement, &study->job.route, study->scaling_doubts[i]);
        VIEW_ROW(table, json_count(measurement->depth),
                 json_count(histogram_quantile(&measurement->latency, 0.5)),
                 json_decimal(iops / measurement_iops(&study->scaling[0])), json_decimal(iops));
    }
}

static void conclude_scaling(const struct study *study, struct result *result)
{
    const bool known = study->members.known && study->layout.missing == 0;
    const double best = study->parallelism * measurement_iops(&study->scaling[0]);
    double sum = 0;
    for (uint32_t i = 0; known && i < study->layout.columns; i++)
        sum += study->members.service.iops * study->members.iops[i] /
               study->members.iops[study->members.fastest];
    const double share = known ? best / sum : NAN;
    result_find(result, "scaling",
                json_pack("{so so}", "gain", json_decimal(study->parallelism), "share_of_members",
                          json_decimal(share)));
    if (known)
        result_conclude(result,
                        "Depth makes random reads up to %s as fast, which is %s of what the "
                        "members deliver one by one.",
                        show(UNIT_RATIO, study->parallelism).text, show(UNIT_FRACTION, share).text);
}

void raid_report_reads(const struct study *study, struct result *result)
{
    record_layout(study, result);
    result_find(result, "members", json_array());
    if (study->layout.outcome == LAYOUT_FOUND)
        show_collisions(&study->layout, result);
    if (study->members.known)
        report_members(study, result);
    if (study->scaling_count == 0)
        return;
    show_scaling(study, result);
    conclude_scaling(study, result);
}
