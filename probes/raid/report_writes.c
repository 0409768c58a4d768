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
        view_add_point(line, (double)fill->writes[i] * record,
                       (struct interval){fill_iops(fill, i - 1, i) * record, NAN, NAN});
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
    if (cache->kind == CACHE_UNFLUSHABLE)
        result_warn(result, "flush",
                    "%s: a write and its flush take %s, where the media need %s for a read. "
                    "Flushed data is still in a cache, which is safe only if a battery or "
                    "capacitor protects it",
                    raid->job.route.target->path,
                    show(UNIT_NS, cache->write_ns + cache->flush_ns).text,
                    show(UNIT_NS, cache->read_ns).text);
}

static void report_cache(const struct raid_state *raid, struct result *result)
{
    const struct cache *cache = &raid->cache;
    const struct fill *fill = &cache->stream;
    const double record = fill->windows > 1 ? (double)cache->stream_record_bytes : NAN;
    const double cliff_bytes = fill->cliff_writes ? (double)fill->cliff_writes * record : NAN;
    const struct {
        const char *key, *title;
        enum unit unit;
        double value;
    } figures[] = {
        {"write_ns", "one small write", UNIT_NS, cache->write_ns},
        {"flush_ns", "a flush after it", UNIT_NS, cache->flush_ns},
        {"burst_bytes_per_s", "sequential, at first", UNIT_BYTES_PER_S,
         fill->cliff_writes ? fill->burst_iops * record : NAN},
        {"sustained_bytes_per_s", "sequential, sustained", UNIT_BYTES_PER_S,
         fill->sustained_iops * record},
        {"cliff_bytes", "written before the cliff", UNIT_BYTES, cliff_bytes},
        {"written_bytes", "written in all", UNIT_BYTES,
         (double)fill->writes[max_u64(fill->windows, 1) - 1] * record},
    };
    const struct column columns[] = {{"", UNIT_TEXT, false}, {"", UNIT_NUMBER, false}};
    json_t *table = view_table(result, "Write cache", columns, COUNT_OF(columns));
    json_t *object = result_find(result, "cache", json_object());
    json_put(object, "write_back", json_boolean(cache->kind != CACHE_NONE || fill->cliff_writes));
    json_put(object, "flush_returns_early", json_boolean(cache->kind == CACHE_UNFLUSHABLE));
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        json_put(object, figures[i].key, json_quantity(figures[i].value));
        if (!isnan(figures[i].value))
            VIEW_ROW(table, json_text(figures[i].title),
                     view_cell(figures[i].unit, figures[i].value));
    }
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

static json_t *for_each_write(const struct write_cost *cost, bool known, uint64_t total)
{
    return json_decimal(known ? (double)total / (double)cost->measurement.ios : NAN);
}

static json_t *case_to_json(const struct raid_state *raid, enum write_case which)
{
    const struct write_cost *cost = &raid->penalty.cases[which];
    const struct md_work *md = &cost->md;
    json_t *object = json_object();
    json_put(object, "name", json_text(cost->measurement.name));
    json_put(object, "record_bytes", json_count(cost->measurement.record_bytes));
    json_put(object, "bytes_per_s", json_decimal(measurement_bytes_per_s(&cost->measurement)));
    json_put(object, "penalty", json_decimal(penalty_of(raid, which)));
    json_put(object, "member_reads", for_each_write(cost, md->members_known, md->reads));
    json_put(object, "member_writes", for_each_write(cost, md->members_known, md->writes));
    json_put(object, "member_read_bytes", for_each_write(cost, md->members_known, md->read_bytes));
    json_put(object, "member_write_bytes",
             for_each_write(cost, md->members_known, md->write_bytes));
    json_put(object, "raid_thread_ns", for_each_write(cost, md->thread_known, md->thread_ns));
    return object;
}

static void show_md_work(const struct raid_state *raid, const json_t *cases, struct result *result)
{
    static const char *const keys[] = {"member_reads", "member_read_bytes", "member_writes",
                                       "member_write_bytes", "raid_thread_ns"};
    const struct column columns[] = {
        {"write", UNIT_TEXT, false},    {"reads", UNIT_NUMBER, false},
        {"read", UNIT_BYTES, false},    {"writes", UNIT_NUMBER, false},
        {"written", UNIT_BYTES, false}, {"md thread CPU", UNIT_NS, false}};
    json_t *table =
        view_table(result, "What one write costs md's members", columns, COUNT_OF(columns));
    for (size_t which = 0, row = 0; which < CASE_COUNT; which++) {
        if (raid->penalty.cases[which].measurement.ios == 0)
            continue;
        const json_t *object = json_array_get(cases, row++);
        json_t *cells[COUNT_OF(columns)] = {json_text(case_titles[which])};
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            cells[i + 1] = json_decimal(json_get_number(object, keys[i]));
        view_add_row(table, cells, COUNT_OF(cells));
    }
}

static void record_case(const struct raid_state *raid, const struct measurement *measurement,
                        struct result *result)
{
    const struct workload workload = {
        .load = LOAD_WRITE, .depth = measurement->depth, .threads = 1};
    const struct route *route = &raid->job.route;
    const uint32_t flags = quality_flags_of(measurement, &workload, route);
    json_t *object = record_measurement(result, measurement, route,
                                        flags & (QUALITY_CACHED | QUALITY_BUSY | QUALITY_NOISY));
    json_put(object, "seed", json_seed(raid->seed));
}

static void report_cases(const struct raid_state *raid, struct result *result)
{
    const struct column columns[] = {
        {"write", UNIT_TEXT, false},       {"size", UNIT_BYTES, false},
        {"depth", UNIT_COUNT, false},      {"IOPS", UNIT_PER_S, false},
        {"rate", UNIT_BYTES_PER_S, false}, {"penalty", UNIT_RATIO, false}};
    json_t *table = view_table(result, "Write penalty", columns, COUNT_OF(columns));
    json_t *cases = result_find(result, "penalty", json_array());
    for (enum write_case which = 0; which < CASE_COUNT; which++) {
        const struct measurement *measurement = &raid->penalty.cases[which].measurement;
        if (measurement->ios == 0)
            continue;
        record_case(raid, measurement, result);
        json_push(cases, case_to_json(raid, which));
        VIEW_ROW(table, json_text(case_titles[which]), json_count(measurement->record_bytes),
                 json_count(measurement->depth), json_decimal(measurement_iops(measurement)),
                 json_decimal(measurement_bytes_per_s(measurement)),
                 json_decimal(penalty_of(raid, which)));
    }
    view_note(result, "Small writes are held against small reads%s.",
              json_array_size(cases) == 1 ? ""
              : raid->stripe_is_declared
                  ? ", the others against a full stripe as declared, byte for byte"
                  : ", the others against a full stripe, byte for byte");
    if (raid->declared.is_md)
        show_md_work(raid, cases, result);
}

static void show_curve(const struct penalty *penalty, struct result *result)
{
    json_t *series =
        view_series(result, "Random writes by size", (struct axis){"size", UNIT_BYTES, false},
                    (struct axis){"rate", UNIT_BYTES_PER_S, false});
    json_t *aligned = view_add_line(series, "aligned");
    json_t *misaligned = view_add_line(series, "misaligned");
    for (size_t i = 0; i < penalty->points; i++) {
        const struct curve_point *point = &penalty->curve[i];
        view_add_point(aligned, (double)point->bytes,
                       (struct interval){point->aligned_bytes_per_s, NAN, NAN});
        view_add_point(misaligned, (double)point->bytes,
                       (struct interval){point->misaligned_bytes_per_s, NAN, NAN});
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
