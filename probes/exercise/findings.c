#include "probes/exercise/findings.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/engine/measure.h"
#include "core/result/field.h"

#define TABLE_ROWS_MAX 20

static void label(const struct exercise_setup *setup, const struct phase *phase, uint64_t seed)
{
    struct measurement *measurement = phase->measurement;
    const struct job job = exercise_job(setup, phase->name, LOAD_READ);
    measurement_label(measurement, &job);
    measurement->op = phase->op;
    measurement->seed = seed;
}

void report_phases(struct exercise *exercise, const struct phase *phases, size_t count,
                   uint64_t seed, struct result *result)
{
    const struct route *route = &exercise->setup.job.route;
    struct table table = table_open(result, NULL, NULL);
    uint64_t bytes = 0, elapsed_ns = 0;
    for (const struct phase *phase = phases; phase < phases + count; phase++) {
        const struct measurement *m = phase->measurement;
        if (m->ios == 0)
            continue;
        label(&exercise->setup, phase, seed);
        const uint32_t flags = phase->flags & quality_flags_of(m, route);
        record_measurement(result, m, route, flags);
        TABLE_ROW(&table, field_text(NULL, "", phase->name),
                  field_text(NULL, "backend", m->backend),
                  field_count(NULL, "moved", UNIT_BYTES, m->bytes),
                  field_count(NULL, "time", UNIT_NS, m->elapsed_ns),
                  field_number(NULL, "rate", UNIT_BYTES_PER_S, measurement_bytes_per_s(m)),
                  field_count(NULL, "median", UNIT_NS, histogram_quantile(&m->latency, 0.5)),
                  field_count(NULL, "slowest", UNIT_NS, m->latency.max));
        exercise->outcome.cached = flags & QUALITY_CACHED;
        bytes += m->bytes;
        elapsed_ns += m->elapsed_ns;
    }
    exercise->outcome.bytes_per_s = (double)bytes * 1e9 / (double)elapsed_ns;
}

static const char *reread_name(enum reread reread)
{
    static const char *const names[] = {NULL, "same", "good", "different"};
    return names[reread];
}

static void put_origin(json_t *object, const struct damage *damage)
{
    const uint64_t generation = damage->found.generation;
    json_put(object, "from_run", json_seed(damage->found.run));
    if (generation < STAMP_STRESS_BASE)
        json_put(object, "from_pass", json_count(generation));
    else
        json_put(object, "from_write", json_count(generation - STAMP_STRESS_BASE));
    json_put(object, "belongs_at", json_count(damage->belongs_at));
}

static void put_differences(json_t *object, const struct damage *damage)
{
    json_put(object, "bits", json_count(damage->bits));
    json_t *list = json_put(object, "differences", json_array());
    for (size_t i = 0; i < damage->difference_count; i++) {
        const struct difference *difference = &damage->differences[i];
        json_push(list, json_pack("{so si si}", "offset", json_count(difference->offset),
                                  "expected", difference->expected, "found", difference->found));
    }
}

static json_t *damage_to_json(const struct damage *damage)
{
    json_t *object = json_object();
    json_put(object, "offset", json_count(damage->offset));
    json_put(object, "length", json_count(damage->length));
    json_put(object, "kind", json_text(damage_kind_name(damage->kind)));
    json_put(object, "retry", json_text(reread_name(damage->reread)));
    if (damage->pass > 0)
        json_put(object, "pass", json_count(damage->pass));
    if (damage->kind == DAMAGE_CORRUPT)
        put_differences(object, damage);
    else if (damage->kind == DAMAGE_STALE || damage->kind == DAMAGE_MISPLACED)
        put_origin(object, damage);
    else if (damage->kind != DAMAGE_BLANK)
        json_put(object, "presumed_bytes", json_count(damage->presumed_bytes));
    return object;
}

static json_t *describe_corrupt(const struct damage *damage)
{
    const struct difference *first = &damage->differences[0];
    const uint32_t wrong = first->expected ^ first->found;
    if (damage->bits == 1)
        return json_textf("bit %d of byte +%" PRIu64 " is %d", __builtin_ctz(wrong),
                          first->offset - damage->offset, (first->found & wrong) != 0);
    if (damage->bits > damage->length * 7 / 2 && damage->bits < damage->length * 9 / 2)
        return json_text("other data: half the bits");
    return json_textf("%s bits, from byte +%" PRIu64, show_count(damage->bits).text,
                      first->offset - damage->offset);
}

static json_t *describe(const struct damage *damage, uint64_t run)
{
    const uint64_t generation = damage->found.generation;
    if (damage->kind == DAMAGE_CORRUPT)
        return describe_corrupt(damage);
    if (damage->kind == DAMAGE_MISPLACED)
        return json_textf("belongs at %s", show_count(damage->belongs_at).text);
    if (damage->kind == DAMAGE_STALE && damage->found.run != run)
        return json_textf("from run %" PRIu64, damage->found.run);
    if (damage->kind == DAMAGE_STALE)
        return json_textf("from %s %" PRIu64, generation < STAMP_STRESS_BASE ? "pass" : "write",
                          generation % STAMP_STRESS_BASE);
    if (damage->presumed_bytes > 0)
        return json_textf("%s presumed", show_bytes(damage->presumed_bytes).text);
    return json_text("");
}

static void tabulate(const struct damage *ranges, size_t count, uint64_t run, struct result *result)
{
    struct table table = table_open(result, NULL, "Damage");
    for (const struct damage *at = ranges; at < ranges + min_u64(count, TABLE_ROWS_MAX); at++)
        TABLE_ROW(&table, field_count(NULL, "offset", UNIT_COUNT, at->offset),
                  field_count(NULL, "bytes", UNIT_COUNT, at->length),
                  field_text(NULL, "kind", damage_kind_name(at->kind)),
                  field_text(NULL, "retry", reread_name(at->reread)),
                  field_json(NULL, "", UNIT_TEXT, describe(at, run)));
    if (count > TABLE_ROWS_MAX)
        view_note(result, "%s more ranges are in the JSON result (--json or -o FILE).",
                  show_count(count - TABLE_ROWS_MAX).text);
}

void list_damage(const struct exercise *const *exercises, size_t count, struct result *result)
{
    json_t *damage = result_find(result, "damage", json_array());
    json_t *unwritable = result_find(result, "unwritable", json_array());
    uint64_t bytes[DAMAGE_KINDS] = {0}, checked_bytes = 0, unlisted_bytes = 0, failed_requests = 0;
    for (size_t target = 0; target < count; target++) {
        const struct ledger *ledger = &exercises[target]->ledger;
        struct damage *ranges = ledger_by_offset(ledger);
        for (const struct damage *at = ranges; at < ranges + ledger->count; at++) {
            json_t *object =
                json_push(at->kind == DAMAGE_UNWRITABLE ? unwritable : damage, damage_to_json(at));
            if (count > 1)
                json_put(object, "target", json_count(target));
        }
        free(ranges);
        for (enum damage_kind kind = 0; kind < DAMAGE_KINDS; kind++)
            bytes[kind] += ledger->bytes[kind];
        checked_bytes += exercises[target]->checked_bytes;
        unlisted_bytes += ledger->unlisted_bytes;
        failed_requests += exercises[target]->failed_requests;
    }
    json_t *totals = result_find(result, "damaged_bytes", json_object());
    for (enum damage_kind kind = 0; kind < DAMAGE_KINDS; kind++)
        json_put(totals, damage_kind_name(kind), json_count(bytes[kind]));
    result_find(result, "checked_bytes", json_count(checked_bytes));
    result_find(result, "unlisted_bytes", json_count(unlisted_bytes));
    result_find(result, "failed_requests", json_count(failed_requests));
}

void add_damage_totals(struct text *text, const struct ledger *ledger)
{
    const size_t start = text->length;
    for (enum damage_kind kind = 0; kind < DAMAGE_KINDS; kind++) {
        if (ledger->bytes[kind] > 0)
            text_add(text, "%s%s %s", text->length > start ? ", " : "",
                     show_bytes(ledger->bytes[kind]).text, damage_kind_name(kind));
    }
}

static void conclude_totals(const struct ledger *ledger, const char *path, struct result *result)
{
    struct text totals = {0};
    add_damage_totals(&totals, ledger);
    result_conclude(result, "Damage in %s%s range%s: %s.", ledger->unlisted_bytes ? "over " : "",
                    show_count(ledger->count).text, plural(ledger->count), text_string(&totals));
    text_free(&totals);
    if (ledger->unlisted_bytes > 0)
        result_warn(result, "unlisted",
                    "%s: the list of damage is full at %s ranges; another %s is only counted", path,
                    show_count(ledger->limit).text, show_bytes(ledger->unlisted_bytes).text);
}

static void conclude_causes(const struct ledger *ledger, const char *path, struct result *result)
{
    bool lasting = false, fleeting = false;
    uint64_t presumed_bytes = 0;
    for (const struct damage *at = ledger->ranges; at < ledger->ranges + ledger->count; at++) {
        lasting |= at->reread == REREAD_SAME;
        fleeting |= at->reread == REREAD_GOOD || at->reread == REREAD_DIFFERENT;
        presumed_bytes += at->presumed_bytes;
    }
    if (lasting)
        result_conclude(result,
                        "%s the same on a second try: suspect the medium, or what wrote it.",
                        fleeting ? "Some of it was" : "It was");
    if (fleeting)
        result_conclude(result,
                        "%s on a second try: suspect the path (cable, controller, driver or "
                        "memory) before the medium.",
                        lasting ? "Some changed" : "It changed");
    if (presumed_bytes > 0)
        result_warn(result, "presumed",
                    "%s: %s between sectors that failed was stepped over and is presumed bad; "
                    "verify and scan try it all with --every-sector",
                    path, show_bytes(presumed_bytes).text);
}

/* Failed requests have an error of their own. This one is for wrong data. */
static void add_damage_error(const struct exercise *exercise, const struct damage *ranges,
                             struct result *result)
{
    for (const struct damage *at = ranges; at < ranges + exercise->ledger.count; at++) {
        if (at->kind == DAMAGE_UNREADABLE || at->kind == DAMAGE_UNWRITABLE)
            continue;
        struct error error;
        error_set(&error, STATUS_FAILED, "damage", "%s gave back wrong data, first at offset %s",
                  exercise->setup.job.route.target->path, show_count(at->offset).text);
        error_locate(&error, at->offset, at->length);
        result_add_error(result, &error);
        return;
    }
}

bool report_damage(const struct exercise *exercise, uint64_t run, struct result *result)
{
    const struct ledger *ledger = &exercise->ledger;
    struct damage *ranges = ledger_by_offset(ledger);
    const char *path = exercise->setup.job.route.target->path;
    list_damage(&exercise, 1, result);
    if (ledger->count > 0) {
        tabulate(ranges, ledger->count, run, result);
        conclude_totals(ledger, path, result);
        conclude_causes(ledger, path, result);
        add_damage_error(exercise, ranges, result);
    }
    free(ranges);
    if (exercise->failed_requests > 0)
        result_add_error(result, &exercise->first_failure);
    if (exercise_is_full(exercise))
        result_conclude(result, "The limit of %s error%s (--max-errors) was reached.",
                        show_count(exercise->errors).text, plural(exercise->errors));
    return ledger->count == 0 && exercise->failed_requests == 0;
}
