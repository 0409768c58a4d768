/* What writes showed: the cache and the write penalty. */
#include "probes/raid/report.h"

#include <math.h>

#include "core/engine/measure.h"

static const char *const case_titles[CASE_COUNT] = {"small random", "partial stripe", "full stripe",
                                                    "misaligned stripe"};

static void show_fill(const struct cache *cache, struct result *result)
{
    const struct fill *fill = &cache->stream;
    const double record = cache->stream_record_bytes;
    json_t *series = view_series(result, "Sequential writes as the cache fills",
                                 (struct axis){"written", UNIT_BYTES, false},
                                 (struct axis){"rate", UNIT_BYTES_PER_S, false});
    json_t *line = view_add_line(series, "write");
    for (size_t i = 1; i < fill->windows; i++)
        view_add_value(line, (double)fill->writes[i] * record, fill_iops(fill, i - 1, i) * record);
}

static void conclude_cache(const struct raid_state *raid, struct result *result)
{
    const struct cache *cache = &raid->cache;
    const struct fill *fill = &cache->stream;
    const double record = cache->stream_record_bytes;
    if (fill->cliff_writes)
        result_conclude(result, "Writes run at %s for the first %s, then at %s.",
                        show(UNIT_BYTES_PER_S, fill->burst_iops * record).text,
                        show(UNIT_BYTES, (double)fill->cliff_writes * record).text,
                        show(UNIT_BYTES_PER_S, fill->sustained_iops * record).text);
    else if (cache->kind == CACHE_NONE)
        result_conclude(result, "No write-back cache shows.");
    else if (fill->windows > 1)
        result_conclude(result,
                        "A cache takes writes, and %s did not fill it, so the write rates may be "
                        "the cache's own.",
                        show(UNIT_BYTES, (double)fill->writes[fill->windows - 1] * record).text);
    /* A card that answers is held to its word in a check. */
    if (cache->kind == CACHE_UNFLUSHABLE && !(raid->card && raid->card->policy != POLICY_UNKNOWN))
        result_warn_about(result, RAID_TARGET, "flush",
                          "a write and its flush take %s, where the media need %s for a read. "
                          "Flushed data is still in a cache, which is safe only if a battery or "
                          "capacitor protects it",
                          show(UNIT_NS, cache->write_ns + cache->flush_ns).text,
                          show(UNIT_NS, cache->read_ns).text);
}

static void report_cache(const struct raid_state *raid, struct result *result)
{
    const struct cache *cache = &raid->cache;
    const struct fill *fill = &cache->stream;
    const double record = fill->windows > 1 ? (double)cache->stream_record_bytes : NAN;
    const double cliff_record = fill->cliff_writes ? record : NAN;
    FIELDS_SHOW(result, result_find(result, "cache", json_object()), "Write cache",
                field_flag("write_back", NULL, cache->kind != CACHE_NONE || fill->cliff_writes),
                field_flag("flush_returns_early", NULL, cache->kind == CACHE_UNFLUSHABLE),
                field_number("write_ns", "one small write", UNIT_NS, cache->write_ns),
                field_number("flush_ns", "a flush after it", UNIT_NS, cache->flush_ns),
                field_number("burst_bytes_per_s", "sequential, at first", UNIT_BYTES_PER_S,
                             fill->burst_iops * cliff_record),
                field_number("sustained_bytes_per_s", "sequential, sustained", UNIT_BYTES_PER_S,
                             fill->sustained_iops * record),
                field_number("cliff_bytes", "written before the cliff", UNIT_BYTES,
                             (double)fill->cliff_writes * cliff_record),
                field_number("written_bytes", "written in all", UNIT_BYTES,
                             (double)fill->writes[max_u64(fill->windows, 1) - 1] * record));
    if (fill->cliff_writes)
        show_fill(cache, result);
    conclude_cache(raid, result);
}

/* Small writes against like reads; the others, byte for byte, against a full stripe. */
static double penalty_of(const struct raid_state *raid, enum write_case which)
{
    const struct measurement *own = &raid->penalty.cases[which].measurement;
    if (which != CASE_SMALL)
        return measurement_bytes_per_s(&raid->penalty.cases[CASE_FULL].measurement) /
               measurement_bytes_per_s(own);
    return raid->penalty.small_read_iops / measurement_iops(own);
}

/* Further keys of the case's row, with a view of their own on md. */
static void report_md_work(const struct write_cost *cost, const char *title, json_t *row,
                           struct table *table)
{
    const struct device_counters *md = &cost->md.members;
    const double writes = md->known ? (double)cost->measurement.ios : NAN;
    TABLE_ROW_INTO(
        table, row, field_text(NULL, "write", title),
        field_number("member_reads", "reads", UNIT_NUMBER, (double)md->read_ios / writes),
        field_number("member_read_bytes", "read", UNIT_BYTES, (double)md->read_bytes / writes),
        field_number("member_writes", "writes", UNIT_NUMBER, (double)md->write_ios / writes),
        field_number("member_write_bytes", "written", UNIT_BYTES, (double)md->write_bytes / writes),
        field_number("raid_thread_ns", "md thread CPU", UNIT_NS,
                     cost->md.thread_ns / (double)cost->measurement.ios));
}

static void report_cases(const struct raid_state *raid, struct result *result)
{
    struct table table = table_open(result, "penalty", "Write penalty");
    struct table md =
        table_open(raid->declared.md ? result : NULL, NULL, "What one write costs md's members");
    for (enum write_case which = 0; which < CASE_COUNT; which++) {
        const struct measurement *m = &raid->penalty.cases[which].measurement;
        if (m->ios == 0)
            continue;
        record_measurement(result, m, &raid->job.route,
                           quality_flags_of(m, &raid->job.route) & RAID_WARNED_FLAGS);
        json_t *row = TABLE_ROW(
            &table, field_text("name", NULL, m->name),
            field_text(NULL, "write", case_titles[which]),
            field_count("record_bytes", "size", UNIT_BYTES, m->record_bytes),
            field_count(NULL, "depth", UNIT_COUNT, m->depth),
            field_number(NULL, "IOPS", UNIT_PER_S, measurement_iops(m)),
            field_number("bytes_per_s", "rate", UNIT_BYTES_PER_S, measurement_bytes_per_s(m)),
            field_number(NULL, "+/-", UNIT_FRACTION, measurement_margin(m)),
            field_number("penalty", "penalty", UNIT_RATIO, penalty_of(raid, which)));
        report_md_work(&raid->penalty.cases[which], case_titles[which], row, &md);
    }
    view_note(result, "The penalty holds small writes against small reads%s.",
              raid->penalty.cases[CASE_FULL].measurement.ios == 0 ? ""
              : raid->stripe_is_declared
                  ? ", the others against a full stripe as declared, byte for byte"
                  : ", the others against a full stripe, byte for byte");
}

static void show_curve(const struct penalty *penalty, struct result *result)
{
    json_t *series =
        view_series(result, "Random writes by size", (struct axis){"size", UNIT_BYTES, false},
                    (struct axis){"rate", UNIT_BYTES_PER_S, false});
    json_t *aligned = view_add_line(series, "aligned");
    json_t *misaligned = view_add_line(series, "misaligned");
    for (size_t i = 0; i < penalty->points; i++) {
        const struct penalty_point *point = &penalty->curve[i];
        view_add_value(aligned, (double)point->bytes, point->aligned_bytes_per_s);
        view_add_value(misaligned, (double)point->bytes, point->misaligned_bytes_per_s);
    }
}

void raid_report_writes(const struct raid_state *raid, struct result *result)
{
    result_find(result, "cache", json_null());
    result_find(result, "penalty", json_null());
    if (raid->cache.kind != CACHE_UNKNOWN)
        report_cache(raid, result);
    if (raid->penalty.cases[CASE_SMALL].measurement.ios > 0)
        report_cases(raid, result);
    if (raid->penalty.points > 1)
        show_curve(&raid->penalty, result);

    const double small = penalty_of(raid, CASE_SMALL);
    const double misaligned = penalty_of(raid, CASE_MISALIGNED);
    if (isfinite(small))
        result_conclude(result, "A small random write costs %s as much as a read.",
                        show(UNIT_RATIO, small).text);
    if (isfinite(misaligned))
        result_conclude(result, "A misaligned stripe costs %s as much as an aligned one.",
                        show(UNIT_RATIO, misaligned).text);
}
