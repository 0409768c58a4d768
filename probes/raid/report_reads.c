/* What reads showed: the collisions, the members, and scaling with depth. */
#include "probes/raid/report.h"

#include <math.h>

#include "core/engine/measure.h"

static void record_layout(const struct raid_state *raid, struct result *result)
{
    const struct layout *layout = &raid->layout;
    const uint64_t chunk_bytes = raid->measured.chunk_bytes;
    const bool mapped = layout->outcome == LAYOUT_FOUND;
    const bool striped = raid->stripe.origin_known && !raid->stripe_is_declared &&
                         raid->stripe.data_chunks < layout->columns;
    json_t *object = result_find(result, "layout", json_object());
    json_put(object, "columns", mapped ? json_count(layout->columns) : json_null());
    json_put(object, "period_bytes",
             mapped ? json_count(layout->cell_count * layout->chunk_bytes) : json_null());
    json_put(object, "chunk_offset_bytes",
             chunk_bytes ? json_count((raid->job.offset + layout->origin) % chunk_bytes)
                         : json_null());
    json_put(
        object, "stripe_offset_bytes",
        striped ? json_count((raid->job.offset + raid->stripe.origin) % stripe_bytes(&raid->stripe))
                : json_null());
}

static void show_collisions(const struct layout *layout, struct result *result)
{
    json_t *series = view_series(result, "Collisions: reads at two places at once",
                                 (struct axis){"distance", UNIT_BYTES, false},
                                 (struct axis){"time", UNIT_NS, false});
    json_t *line = view_add_line(series, "burst");
    for (uint32_t i = 0; i < layout->profile_count; i++)
        view_add_value(line, (double)layout->chunk_bytes / 2 * i, layout->profile_ns[i]);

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

static void report_member(const struct raid_state *raid, uint32_t index, struct table *table)
{
    const struct members *members = &raid->members;
    const uint64_t offset = raid->job.offset + layout_column_offset(&raid->layout, index);
    const bool missing = layout_column_missing(&raid->layout, index), slow = members->slow[index];
    const char *remark = slow ? "slow" : "";
    TABLE_ROW(table, field_count("index", "member", UNIT_COUNT, index),
              field_count("offset", "first chunk at", UNIT_COUNT, offset),
              field_flag("slow", NULL, slow), field_flag("missing", NULL, missing),
              field_json(NULL, "", UNIT_TEXT, json_text(missing ? "missing" : remark)),
              field_bar(field_number("iops", "IOPS", UNIT_PER_S, members->iops[index])));
    if (slow)
        result_warn(table->result, "slow-member",
                    "%s: member %u, which holds the chunk at offset %s, reads at %s of its peers' "
                    "rate",
                    raid->job.route.target->path, index, show_count(offset).text,
                    show(UNIT_FRACTION, members->iops[index] / members->typical_iops).text);
}

static void report_members(const struct raid_state *raid, struct result *result)
{
    const bool single = raid->measured.members == raid->layout.columns;
    struct table table =
        table_open(result, "members", single ? "Each member alone" : "Each member or mirror alone");
    for (uint32_t i = 0; raid->members.known && i < raid->layout.columns; i++)
        report_member(raid, i, &table);
}

static void show_scaling(const struct raid_state *raid, struct result *result)
{
    struct table table = table_open(result, NULL, "Random reads by depth");
    for (size_t i = 0; i < raid->scaling_count; i++) {
        const struct measurement *measurement = &raid->scaling[i];
        const double iops = measurement_iops(measurement);
        record_measurement(result, measurement, &raid->job.route, raid->scaling_flags[i]);
        TABLE_ROW(
            &table, field_count(NULL, "depth", UNIT_COUNT, measurement->depth),
            field_count(NULL, "latency", UNIT_NS, histogram_quantile(&measurement->latency, 0.5)),
            field_number(NULL, "gain", UNIT_RATIO, iops / measurement_iops(&raid->scaling[0])),
            field_bar(field_number(NULL, "IOPS", UNIT_PER_S, iops)));
    }
}

static void conclude_scaling(const struct raid_state *raid, struct result *result)
{
    const bool known = raid->members.known && raid->layout.missing == 0;
    const double best = raid->parallelism * measurement_iops(&raid->scaling[0]);
    double sum = 0;
    for (uint32_t i = 0; known && i < raid->layout.columns; i++)
        sum += raid->members.service.iops * raid->members.iops[i] /
               raid->members.iops[raid->members.fastest];
    const double share = known ? best / sum : NAN;
    result_find(result, "scaling",
                json_pack("{so so}", "gain", json_decimal(raid->parallelism), "share_of_members",
                          json_decimal(share)));
    if (known)
        result_conclude(result,
                        "Depth makes random reads up to %s as fast, which is %s of what the "
                        "members deliver one by one.",
                        show(UNIT_RATIO, raid->parallelism).text, show(UNIT_FRACTION, share).text);
}

void raid_report_reads(const struct raid_state *raid, struct result *result)
{
    record_layout(raid, result);
    if (raid->layout.outcome == LAYOUT_FOUND)
        show_collisions(&raid->layout, result);
    report_members(raid, result);
    if (raid->scaling_count == 0)
        return;
    show_scaling(raid, result);
    conclude_scaling(raid, result);
}
