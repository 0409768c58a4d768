/* Turns a profile into measurements, findings, views and a verdict. */
#include "probes/zones/zones.h"

#include <math.h>

#include "core/engine/measure.h"
#include "core/result/verdict.h"
#include "core/result/view.h"

#define SLOPE_NOTABLE 1.15

static json_t *add_measurement(struct result *result, struct measurement *measurement,
                               const char *kind, size_t index, const struct job *job,
                               uint32_t flags)
{
    char name[32];
    text_format(name, sizeof name, "%s %zu", kind, index + 1);
    measurement->name = name;
    measurement->cpu.unknown = true;
    json_t *object = record_measurement(result, measurement, &job->route, flags);
    measurement->name = kind;
    return object;
}

static void report_zones(struct zone_profile *profile, const struct job *job, uint32_t flags,
                         struct result *result)
{
    json_t *zones = result_find(result, "zones", json_array());
    if (!profile->zones[0].measurement.ios)
        return;
    json_t *series =
        view_series(result, "Transfer rate by position", (struct axis){"offset", UNIT_BYTES, false},
                    (struct axis){"rate", UNIT_BYTES_PER_S, false});
    json_t *line = view_add_line(series, "read");
    for (size_t i = 0; i < profile->zone_count && profile->zones[i].measurement.ios; i++) {
        struct zone *zone = &profile->zones[i];
        const struct interval rate = zone_bytes_per_s(zone);
        json_put(add_measurement(result, &zone->measurement, "zone", i, job, flags), "offset",
                 json_count(zone->offset));
        json_push(zones, json_pack("{so so}", "offset", json_count(zone->offset), "bytes_per_s",
                                   json_decimal(rate.value)));
        view_add_point(line, (double)zone->offset, rate);
    }
}

static void report_strokes(struct zone_profile *profile, const struct mechanics *mechanics,
                           const struct job *job, uint32_t flags, struct result *result)
{
    json_t *seeks = result_find(result, "seeks", json_array());
    if (!profile->strokes[0].count)
        return;
    const bool spinning = mechanics->media == MEDIA_SPINNING;
    json_t *series = view_series(
        result, spinning ? "Seek time by distance, less rotation" : "Access time by distance",
        (struct axis){"distance", UNIT_BYTES, true}, (struct axis){"time", UNIT_NS, false});
    json_t *line = view_add_line(series, spinning ? "seek" : "median");
    for (size_t i = 0; i < profile->stroke_count && profile->strokes[i].count; i++) {
        struct stroke *stroke = &profile->strokes[i];
        const struct interval access =
            median_interval(stroke->latency_ns, stroke->count, CONFIDENCE);
        json_put(add_measurement(result, &stroke->measurement, "distance", i, job, flags),
                 "distance_bytes", json_count(stroke->distance_bytes));
        json_t *found = json_push(seeks, json_object());
        json_put(found, "distance_bytes", json_count(stroke->distance_bytes));
        json_put(found, "access_ns", json_decimal(access.value));
        json_put(found, "seek_ns", json_decimal(mechanics->seek_ns[i]));
        const struct interval seek = {mechanics->seek_ns[i], NAN, NAN};
        view_add_point(line, (double)stroke->distance_bytes, spinning ? seek : access);
    }
}

static void find_interval(struct result *result, const char *key, struct interval interval)
{
    char name[64];
    result_find(result, key, json_decimal(interval.value));
    text_format(name, sizeof name, "%s_low", key);
    result_find(result, name, json_decimal(interval.low));
    text_format(name, sizeof name, "%s_high", key);
    result_find(result, name, json_decimal(interval.high));
}

static struct shown show_rpm(double rpm)
{
    return show(UNIT_COUNT, round(rpm / 10) * 10);
}

static void conclude_mechanics(const struct zone_profile *profile,
                               const struct mechanics *mechanics, struct result *result)
{
    static const char *const names[] = {"inconclusive", "flat", "spinning"};
    const double track_ns = mechanics->seek_ns[0];
    const double stroke_ns = mechanics->seek_ns[profile->stroke_count - 1];
    result_find(result, "media", json_text(names[mechanics->media]));
    find_interval(result, "rpm", mechanics->rpm);
    result_find(result, "track_seek_ns", json_decimal(track_ns));
    result_find(result, "full_stroke_ns", json_decimal(stroke_ns));

    if (mechanics->media == MEDIA_INCONCLUSIVE) {
        result_conclude(result, "Inconclusive: %s.", mechanics->doubt);
    } else if (mechanics->media == MEDIA_FLAT) {
        result_conclude(result, "Access time is flat, as on solid state: no seek and no rotation.");
    } else {
        result_conclude(result, "A spinning disk at about %s rpm (%s to %s).",
                        show_rpm(mechanics->rpm.value).text, show_rpm(mechanics->rpm.low).text,
                        show_rpm(mechanics->rpm.high).text);
        result_conclude(result, "A seek takes %s to a neighbouring track and %s across the range.",
                        show(UNIT_NS, track_ns).text, show(UNIT_NS, stroke_ns).text);
    }
}

static void conclude_rates(const struct zone_profile *profile, bool withheld, struct result *result)
{
    const struct interval ratio = withheld ? (struct interval){NAN, NAN, NAN}
                                           : outer_to_inner(profile->zones, profile->zone_count);
    const double outer = zone_bytes_per_s(&profile->zones[0]).value;
    const double inner = zone_bytes_per_s(&profile->zones[profile->zone_count - 1]).value;
    result_find(result, "outer_bytes_per_s", json_decimal(outer));
    result_find(result, "inner_bytes_per_s", json_decimal(inner));
    find_interval(result, "outer_to_inner", ratio);
    if (!isfinite(ratio.low))
        return;

    const bool sloped = (ratio.low > 1 && ratio.value > SLOPE_NOTABLE) ||
                        (ratio.high < 1 && ratio.value < 1 / SLOPE_NOTABLE);
    if (sloped)
        result_conclude(result, "The start reads at %s and the end at %s, a ratio of %s.",
                        show(UNIT_BYTES_PER_S, outer).text, show(UNIT_BYTES_PER_S, inner).text,
                        show(UNIT_NUMBER, ratio.value).text);
    else
        result_conclude(result, "The start (%s) and the end (%s) show no clear difference.",
                        show(UNIT_BYTES_PER_S, outer).text, show(UNIT_BYTES_PER_S, inner).text);
}

void profile_report(struct zone_profile *profile, const struct job *job, uint32_t flags,
                    struct result *result)
{
    const bool from_memory = flags & QUALITY_CACHED || job->route.traits.no_io;
    struct mechanics mechanics =
        infer_mechanics(profile->strokes, from_memory ? 0 : profile->stroke_count);
    if (from_memory)
        mechanics.doubt = "memory answered these reads, so they say nothing of a medium";

    /* It alone has the device's counters, so it comes first and words the warnings. */
    record_measurement(result, &profile->whole, &job->route, flags);
    report_zones(profile, job, flags, result);
    report_strokes(profile, &mechanics, job, flags, result);
    conclude_mechanics(profile, &mechanics, result);
    conclude_rates(profile, headline_contradicted(result, 0, "ratio of start to end"), result);
}
