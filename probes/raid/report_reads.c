/* What reads showed: the collisions, the members, and scaling with depth. */
#include "probes/raid/report.h"

#include <math.h>

#include "core/engine/measure.h"

static void record_layout(const struct raid_state *raid, struct result *result)
{
    const struct array_layout *layout = &raid->layout;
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

static void show_collisions(const struct array_layout *layout, struct result *result)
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

/* A mirror's row has no single slot or serial number: the table of disks has them. */
static void report_member(const struct raid_state *raid, uint32_t index, struct table *table)
{
    const struct members *members = &raid->members;
    const uint64_t which = members->disks[index];
    const struct array_disk *disk =
        __builtin_popcountll(which) == 1 ? &raid->disks.at[__builtin_ctzll(which)] : NULL;
    const bool missing = layout_column_missing(&raid->layout, index),
               slow = members->slow[index] || raid->column_writes.slow >> index & 1;
    const char *remark = slow ? "slow" : "";
    TABLE_ROW(table, field_count("index", NULL, UNIT_COUNT, index),
              field_count("offset", "first chunk at", UNIT_COUNT,
                          raid->job.offset + layout_column_offset(&raid->layout, index)),
              field_text("device", raid->disks.count > 1 ? "device" : NULL,
                         disk ? disk->node->path : NULL),
              field_number("slot", raid->disks.array ? "slot" : NULL, UNIT_COUNT,
                           !disk || disk->slot < 0 ? NAN : (double)disk->slot),
              field_text("serial", NULL, disk ? disk->node->whole->serial : NULL),
              field_flag("slow", NULL, slow), field_flag("missing", NULL, missing),
              field_nonzero("write_ns", raid->column_writes.known ? "a write takes" : NULL, UNIT_NS,
                            (uint64_t)raid->column_writes.ns[index]),
              field_json(NULL, "", UNIT_TEXT, json_text(missing ? "missing" : remark)),
              field_bar(field_number("iops", "IOPS", UNIT_PER_S, members->iops[index])));
}

static void report_members(const struct raid_state *raid, struct result *result)
{
    const bool single = raid->measured.members == raid->layout.columns;
    struct table table =
        table_open(result, "members", single ? "Each member alone" : "Each member or mirror alone");
    for (uint32_t i = 0; raid->members.known && i < raid->layout.columns; i++)
        report_member(raid, i, &table);
}

static void report_disks(const struct raid_state *raid, struct result *result)
{
    const struct array_disks *disks = &raid->disks;
    struct table table = table_open(result, "disks", "Disks, as the system knows them");
    bool bays = false;
    for (size_t i = 0; i < disks->count; i++)
        bays |= *disks->at[i].node->whole->bay != '\0';
    for (size_t i = 0; i < disks->count && (disks->count > 1 || disks->array); i++) {
        const struct array_disk *disk = &disks->at[i];
        double member = NAN;
        for (uint32_t column = 0; raid->members.known && column < raid->layout.columns; column++)
            member = raid->members.disks[column] >> i & 1 ? column : member;
        TABLE_ROW(
            &table, field_text("device", "device", disk->node->path),
            field_number("slot", disks->array ? "slot" : NULL, UNIT_COUNT,
                         disk->slot < 0 ? NAN : (double)disk->slot),
            field_text("bay", bays ? "bay" : NULL, disk->node->whole->bay),
            field_text("serial", "serial", disk->node->whole->serial),
            field_text("state", disks->array ? "state" : NULL,
                       disks->array ? member_state_name(disk->state) : NULL),
            field_nonzero("read_ns", "a read takes", UNIT_NS, (uint64_t)raid->disk_reads.ns[i]),
            field_nonzero("write_ns", raid->wrote ? "a write" : NULL, UNIT_NS,
                          (uint64_t)raid->disk_writes.ns[i]),
            field_flag("slow", NULL, (raid->disk_reads.slow | raid->disk_writes.slow) >> i & 1),
            field_number("member", NULL, UNIT_COUNT, member));
    }
}

static void show_scaling(const struct raid_state *raid, struct result *result)
{
    struct table table = table_open(result, NULL, "Random reads by depth");
    for (size_t i = 0; i < raid->scaling_count; i++) {
        const struct measurement *measurement = &raid->scaling[i];
        const double iops = measurement_iops(measurement);
        const uint32_t flags = raid->scaling_flags[i];
        const char *shallow = flags & QUALITY_DEPTH ? "depth not reached" : "";
        record_measurement(result, measurement, &raid->job.route, flags & RAID_WARNED_FLAGS);
        TABLE_ROW(
            &table, field_count(NULL, "depth", UNIT_COUNT, measurement->depth),
            field_count(NULL, "latency", UNIT_NS, histogram_quantile(&measurement->latency, 0.5)),
            field_number(NULL, "gain", UNIT_RATIO, iops / measurement_iops(&raid->scaling[0])),
            field_number(NULL, "+/-", UNIT_FRACTION, measurement_margin(measurement)),
            field_json(NULL, "", UNIT_TEXT,
                       json_text(flags & QUALITY_CPU_BOUND ? "CPU-bound" : shallow)),
            field_bar(field_number(NULL, "IOPS", UNIT_PER_S, iops)));
    }
}

static void conclude_scaling(const struct raid_state *raid, struct result *result)
{
    const bool known = raid->members.known && raid->layout.missing == 0;
    double best = 0, sum = 0;
    for (size_t i = 0; i < raid->scaling_count; i++)
        best = fmax(best, measurement_iops(&raid->scaling[i]));
    const double gain = best / measurement_iops(&raid->scaling[0]);
    for (uint32_t i = 0; known && i < raid->layout.columns; i++)
        sum += raid->members.service.iops * raid->members.iops[i] /
               raid->members.iops[raid->members.fastest];
    const double share = known ? best / sum : NAN;
    result_find(
        result, "scaling",
        json_pack("{so so}", "gain", json_decimal(gain), "share_of_members", json_decimal(share)));
    if (known)
        result_conclude(result,
                        "Depth makes random reads up to %s as fast, which is %s of what the "
                        "members deliver one by one.",
                        show(UNIT_RATIO, gain).text, show(UNIT_FRACTION, share).text);
}

void raid_report_reads(const struct raid_state *raid, struct result *result)
{
    record_layout(raid, result);
    report_disks(raid, result);
    if (raid->layout.outcome == LAYOUT_FOUND)
        show_collisions(&raid->layout, result);
    report_members(raid, result);
    if (raid->scaling_count == 0)
        return;
    show_scaling(raid, result);
    conclude_scaling(raid, result);
}
