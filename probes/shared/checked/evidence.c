/* Putting the counts, failures and histories of a checked load into the result. */
#include "probes/shared/checked/evidence.h"

#include <inttypes.h>

#include "core/engine/quality_flags.h"
#include "core/result/field.h"
#include "core/result/verdict.h"
#include "drivers/target/advertised.h"
#include "probes/shared/exercise/coverage.h"
#include "probes/shared/exercise/findings.h"

#define HISTORIES_MAX 10
#define TABLES_MAX 3

void evidence_report_load(struct checked_load *load, const char *name, uint64_t seed,
                          struct result *result)
{
    static const char *const keys[EXTRA_COUNT] = {"fua_writes", "zeroes", "discards", "scattered"};
    struct exercise *exercise = load->exercise;
    const struct load_counts *counts = &load->counts;
    const struct exercise_phase phases[] = {{name, "mixed", &load->main, QUALITY_CACHED},
                                            {"check", "read", &load->sweep, QUALITY_CACHED}};
    report_phases(exercise, phases, COUNT_OF(phases), seed, result);
    exercise->report.complete = load->complete;
    exercise_find(exercise, "checked_requests", json_count(counts->reads));
    exercise_find(exercise, "writes", json_count(counts->writes));
    exercise_find(exercise, "flushes", json_count(counts->flushes));
    exercise_find(exercise, "resent", json_count(counts->resent));
    for (enum extra extra = 0; extra < EXTRA_COUNT; extra++) {
        exercise_find(exercise, keys[extra], json_count(counts->extras[extra]));
        if (load->refused[extra])
            check_skip(result, extra_name(extra), exercise_target(exercise),
                       "the target turned %s down as not supported", extra_words(extra));
    }
}

static json_t *number_if(bool known, uint64_t value)
{
    return known ? json_count(value) : json_null();
}

const char *past_request_outcome(const struct past_request *request)
{
    return !request->ended ? "pending" : request->failed ? "failed" : "done";
}

void past_request_spell(const struct past_request *request, struct text *out)
{
    text_add(out, "%s", action_name(&request->action));
    if (request->write)
        text_add(out, " %" PRIu32, request->write);
    action_add_manner(&request->action, out);
}

static void save_action(json_t *object, const struct load_action *action)
{
    const bool placed = action->length > 0, moves = action->op <= OP_WRITE;
    FIELDS_SAVE(
        object, field_text("op", NULL, action_name(action)),
        field_json("offset", NULL, UNIT_COUNT, number_if(placed, action->offset)),
        field_json("length", NULL, UNIT_COUNT, number_if(placed, action->length)),
        field_flag("fua", NULL, action->fua),
        field_json("buffer_offset", NULL, UNIT_COUNT, number_if(moves, action->buffer_offset)),
        field_json("pieces", NULL, UNIT_COUNT, number_if(moves, max_u64(1, action->pieces))));
}

static void add_event(struct table *table, const struct past_request *event)
{
    const struct load_action *action = &event->action;
    const bool placed = action->length > 0;
    json_t *request =
        event->write ? json_textf("write %" PRIu32, event->write) : json_text(action_name(action));
    json_t *took = event->ended && !event->failed ? json_count(event->end_ns - event->start_ns)
                                                  : json_text(past_request_outcome(event));
    save_action(
        TABLE_ROW(table, field_count("start_ns", NULL, UNIT_NS, event->start_ns),
                  field_json("end_ns", NULL, UNIT_NS, number_if(event->ended, event->end_ns)),
                  field_count(NULL, "at (us)", UNIT_COUNT, event->start_ns / NS_PER_US),
                  field_count("thread", "thread", UNIT_COUNT, event->thread),
                  field_nonzero("write", NULL, UNIT_COUNT, event->write),
                  field_json(NULL, "request", UNIT_TEXT, request),
                  field_json(NULL, "offset", UNIT_COUNT, number_if(placed, action->offset)),
                  field_json(NULL, "bytes", UNIT_COUNT, number_if(placed, action->length)),
                  field_text("outcome", NULL, past_request_outcome(event)),
                  field_json(NULL, "took", UNIT_NS, took)),
        action);
}

static void add_history(const struct incident *incident, json_t *list, struct result *views)
{
    const bool zeros = incident->expected_write == ZEROING_WRITE;
    json_t *object = FIELDS_SAVE(
        json_push(list, json_object()), field_count("offset", NULL, UNIT_COUNT, incident->offset),
        field_count("length", NULL, UNIT_BYTES, incident->length),
        field_nonzero("expected_write", NULL, UNIT_COUNT, zeros ? 0 : incident->expected_write));
    char title[100];
    text_format(title, sizeof title,
                zeros ? "History of offset %s, which should hold zeros"
                : incident->expected_write
                    ? "History of offset %s, which should hold write %" PRIu32
                    : "History of offset %s",
                show_count(incident->offset).text, incident->expected_write);
    struct table table = {incident->length ? views : NULL, title,
                          json_put(object, "requests", json_array()), NULL};
    for (size_t event = incident->count; event-- > 0;)
        add_event(&table, &incident->events[event]);
}

static void add_failure(const struct incident *incident, const struct target *target, json_t *list)
{
    static const char *const kinds[] = {"error", "damage", "hang"};
    json_t *object = FIELDS_SAVE(
        json_push(list, json_object()), field_text("kind", NULL, kinds[incident->kind]),
        field_count("at_ns", NULL, UNIT_NS, incident->request.start_ns),
        field_json("sector", NULL, UNIT_COUNT,
                   incident->length ? kernel_sector(target, incident->offset) : json_null()),
        field_text("message", NULL, incident->words),
        field_nonzero("errno", NULL, UNIT_COUNT, (uint64_t)incident->error_number),
        field_text("command", NULL, incident->exchange.command),
        field_text("status", NULL, incident->exchange.status),
        field_text("sense", NULL, incident->exchange.sense));
    save_action(object, &incident->request.action);
}

static void settle_data(const struct checked_load *load, struct result *result)
{
    const struct exercise *exercise = load->exercise;
    const char *check = exercise->setup.check;
    const uint64_t reads = load->counts.reads;
    if (load->complete && reads > 0)
        check_pass(result, check, exercise_target(exercise),
                   "%s read%s, %s in all, %s as written%s", show_count(reads).text, plural(reads),
                   show_bytes(exercise->checked_bytes).text, reads == 1 ? "was" : "were",
                   note_coverage(exercise, exercise->setup.job.length, result));
    else if (reads > 0 && exercise_is_clean(exercise))
        check_skip(result, check, exercise_target(exercise),
                   "it stopped before the final read-back; until then, %s reads were as written",
                   show_count(reads).text);
    else
        check_skip(result, check, exercise_target(exercise), "%s",
                   load->complete ? "it read nothing that it had written" : "it stopped early");
}

void evidence_report_failures(const struct checked_load *load, struct result *result)
{
    const struct exercise *exercise = load->exercise;
    report_damage(exercise, load->run, result);
    json_t *histories = exercise_find(exercise, "history", json_array());
    json_t *failures = exercise_find(exercise, "failures", json_array());
    for (size_t i = 0; i < load->history.incident_count; i++) {
        const struct incident *incident = &load->history.incidents[i];
        add_failure(incident, exercise->setup.job.route.target, failures);
        if (i < HISTORIES_MAX)
            add_history(incident, histories, i < TABLES_MAX ? result : NULL);
    }
    settle_data(load, result);
}
