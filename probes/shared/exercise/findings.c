/* Putting what an exercise found into the result. */
#include "probes/shared/exercise/findings.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/engine/measure.h"
#include "core/result/field.h"
#include "probes/shared/exercise/coverage.h"

#define TABLE_ROWS_MAX 20

json_t *exercise_find(const struct exercise *exercise, const char *key, json_t *value)
{
    return json_put(exercise->report.findings, key, value);
}

void exercise_conclude(const struct exercise *exercise, struct result *result, const char *format,
                       ...)
{
    struct text *sentence = arena_text(&result->arena);
    va_list arguments;
    va_start(arguments, format);
    text_add_list(sentence, format, arguments);
    va_end(arguments);
    if (!exercise->report.summary) {
        result_conclude(result, "%s", text_string(sentence));
        return;
    }
    json_push(exercise->report.summary, json_text(text_string(sentence)));
    if (!exercise->report.hidden)
        view_note(result, "%s", text_string(sentence));
}

static void label(const struct exercise_setup *setup, const struct exercise_phase *phase,
                  uint64_t seed)
{
    struct measurement *measurement = phase->measurement;
    const struct job job = exercise_job(setup, phase->name, LOAD_READ);
    measurement_label(measurement, &job);
    measurement->op = phase->op;
    measurement->seed = seed;
}

void report_phases(struct exercise *exercise, const struct exercise_phase *phases, size_t count,
                   uint64_t seed, struct result *result)
{
    const struct route *route = &exercise->setup.job.route;
    struct table table = {exercise_views(exercise, result)};
    uint64_t bytes = 0, elapsed_ns = 0;
    for (const struct exercise_phase *phase = phases; phase < phases + count; phase++) {
        const struct measurement *m = phase->measurement;
        if (m->ios == 0)
            continue;
        label(&exercise->setup, phase, seed);
        const uint32_t all_flags = quality_flags_of(m, route), flags = phase->flags & all_flags;
        record_measurement(result, m, route, flags);
        TABLE_ROW(&table, field_text(NULL, "", phase->name),
                  field_text(NULL, "backend", m->backend),
                  field_count(NULL, "moved", UNIT_BYTES, m->bytes),
                  field_count(NULL, "time", UNIT_NS, m->elapsed_ns),
                  field_number(NULL, "rate", UNIT_BYTES_PER_S, measurement_bytes_per_s(m)),
                  field_count(NULL, "median", UNIT_NS, histogram_quantile(&m->latency, 0.5)),
                  field_count(NULL, "slowest", UNIT_NS, m->latency.max));
        exercise->report.cached = flags & QUALITY_CACHED;
        exercise->report.shared |= all_flags & QUALITY_BUSY && !route->consent;
        exercise->report.phases[phase - phases] = m;
        bytes += m->bytes;
        elapsed_ns += m->elapsed_ns;
    }
    exercise->report.bytes_per_s = (double)bytes * 1e9 / (double)elapsed_ns;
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
    if (damage->found.target_number > 0)
        json_put(object, "from_target_number", json_count(damage->found.target_number));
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
    if (damage->kind == DAMAGE_MISPLACED && damage->belongs_at == damage->offset)
        return json_text("belongs on another target");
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

/* What is past the end of the list is counted anew in each pass. */
static uint64_t damaged_bytes(const struct exercise *exercise, enum damage_kind kind)
{
    return min_u64(exercise->ledger.bytes[kind], exercise->setup.job.length);
}

void list_damage(const struct exercise *const *exercises, size_t count, json_t *findings)
{
    json_t *damage = json_put(findings, "damage", json_array());
    json_t *unwritable = json_put(findings, "unwritable", json_array());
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
            bytes[kind] += damaged_bytes(exercises[target], kind);
        checked_bytes += exercises[target]->checked_bytes;
        unlisted_bytes += ledger->unlisted_bytes;
        failed_requests += exercises[target]->failed_requests;
    }
    json_t *totals = json_put(findings, "damaged_bytes", json_object());
    for (enum damage_kind kind = 0; kind < DAMAGE_KINDS; kind++)
        json_put(totals, damage_kind_name(kind), json_count(bytes[kind]));
    json_put(findings, "checked_bytes", json_count(checked_bytes));
    json_put(findings, "unlisted_bytes", json_count(unlisted_bytes));
    json_put(findings, "failed_requests", json_count(failed_requests));
}

const char *damage_in_brief(const struct exercise *exercise, struct result *result)
{
    struct text *text = arena_text(&result->arena);
    for (enum damage_kind kind = 0; kind < DAMAGE_KINDS; kind++)
        if (exercise->ledger.bytes[kind] > 0)
            text_add_item(text, "%s %s", show_bytes(damaged_bytes(exercise, kind)).text,
                          damage_kind_name(kind));
    if (text->length == 0)
        text_add(text, "%s failed request%s", show_count(exercise->failed_requests).text,
                 plural(exercise->failed_requests));
    return text_string(text);
}

static void conclude_totals(const struct exercise *exercise, struct result *result)
{
    const struct ledger *ledger = &exercise->ledger;
    exercise_conclude(exercise, result, "Damage in %s%s range%s: %s.",
                      ledger->unlisted_bytes ? "over " : "", show_count(ledger->count).text,
                      plural(ledger->count), damage_in_brief(exercise, result));
    if (ledger->unlisted_bytes > 0)
        result_warn_about(result, exercise_target(exercise), "unlisted",
                          "the list of damage is full at %s ranges; another %s is only counted",
                          show_count(ledger->limit).text, show_bytes(ledger->unlisted_bytes).text);
}

static void conclude_causes(const struct exercise *exercise, struct result *result)
{
    const struct ledger *ledger = &exercise->ledger;
    bool lasting = false, fleeting = false;
    uint64_t presumed[DAMAGE_KINDS] = {0};
    for (const struct damage *at = ledger->ranges; at < ledger->ranges + ledger->count; at++) {
        lasting |= at->reread == REREAD_SAME;
        fleeting |= at->reread == REREAD_GOOD || at->reread == REREAD_DIFFERENT;
        presumed[at->kind] += at->presumed_bytes;
    }
    if (exercise->report.may_be_unwritten)
        exercise_conclude(
            exercise, result,
            "A run that was stopped while it wrote leaves the same, and then the "
            "target is not at fault: carry that run on with --resume, or begin anew.");
    else if (lasting)
        exercise_conclude(exercise, result,
                          "%s the same on a second try: suspect the medium, or what wrote it.",
                          fleeting ? "Some of it was" : "It was");
    const struct node *mirror = exercise_mirror(exercise);
    if (fleeting && mirror)
        exercise_conclude(exercise, result,
                          "%s on a second try, which %s may have answered from another copy: "
                          "suspect one of its members, and test each by itself.",
                          lasting ? "Some changed" : "It changed", mirror->label);
    else if (fleeting)
        exercise_conclude(exercise, result,
                          "%s on a second try: suspect the path (cable, controller, driver or "
                          "memory) before the medium.",
                          lasting ? "Some changed" : "It changed");
    /* A dead stretch is crossed twice: in writing, and in reading. */
    const uint64_t presumed_bytes =
        max_u64(presumed[DAMAGE_UNREADABLE], presumed[DAMAGE_UNWRITABLE]);
    if (presumed_bytes > 0)
        result_warn_about(result, exercise_target(exercise), "presumed",
                          "%s between sectors that failed was stepped over and is presumed bad; "
                          "verify and scan try it all with --every-sector",
                          show_bytes(presumed_bytes).text);
    if (ledger->merged_bytes > 0)
        result_warn_about(result, exercise_target(exercise), "merged",
                          "a further %s beside the bad sectors failed once and then succeeded, and "
                          "is not listed: the kernel fails requests together if it has merged "
                          "them. verify and scan tell them apart with --depth 1",
                          show_bytes(ledger->merged_bytes).text);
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
        error_blame(&error, exercise_target(exercise));
        result_add_error(result, &error);
        return;
    }
}

void report_damage(const struct exercise *exercise, uint64_t run, struct result *result)
{
    const struct ledger *ledger = &exercise->ledger;
    struct damage *ranges = ledger_by_offset(ledger);
    list_damage(&exercise, 1, exercise->report.findings);
    if (ledger->count > 0) {
        tabulate(ranges, ledger->count, run, result);
        conclude_totals(exercise, result);
        conclude_causes(exercise, result);
        add_damage_error(exercise, ranges, result);
    }
    free(ranges);
    if (exercise->failed_requests > 0)
        result_add_error(result, &exercise->first_failure);
    if (exercise_is_full(exercise) && exercise->setup.max_errors == 1) /* as --shrink has it */
        exercise_conclude(exercise, result, "It stopped at the first error.");
    else if (exercise_is_full(exercise))
        exercise_conclude(exercise, result, "The limit of %s error%s (--max-errors) was reached.",
                          show_count(exercise->errors).text, plural(exercise->errors));
}
