/* The table of seq and seek, and the words that name a reading. */
#include "probes/transfer/transfer.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "core/result/field.h"

bool is_sweep(const struct reading *reading)
{
    return strcmp(reading->cell->workload.name, "sweep") == 0;
}

/* That `auto` takes another way at another depth is no difference in what was asked. */
static bool backends_differ(const struct reading *a, const struct reading *b)
{
    return strcmp(a->backend, b->backend) != 0 &&
           (a->cell == b->cell || a->cell->backend != b->cell->backend);
}

uint32_t readings_differ_in(const struct reading *a, const struct reading *b)
{
    const struct workload *left = &a->cell->workload, *right = &b->cell->workload;
    return (left->random != right->random ? TRAIT_NAME : 0) |
           (a->target != b->target ? TRAIT_TARGET : 0) |
           (backends_differ(a, b) ? TRAIT_BACKEND : 0) |
           (left->load != right->load ? TRAIT_OP : 0) |
           (left->record_bytes != right->record_bytes ? TRAIT_RECORD : 0) |
           (left->depth != right->depth ? TRAIT_DEPTH : 0) |
           (left->threads != right->threads ? TRAIT_THREADS : 0U);
}

static const char *target_name(const struct run *run, const struct reading *reading)
{
    return reading->target == ALL_TARGETS ? "total" : subject_name(&run->subjects[reading->target]);
}

static void add_backends(struct text *text, const struct transfer *transfer,
                         const struct reading *reading, uint32_t varying)
{
    text_add(text, ", through %s", reading->backend);
    for (size_t i = 0; i < transfer->count; i++) {
        const struct reading *other = &transfer->readings[i];
        if (!(readings_differ_in(reading, other) & ~varying) &&
            !strstr(text_string(text), other->backend))
            text_add(text, " and %s", other->backend);
    }
}

void add_title(struct text *text, const struct run *run, const struct reading *reading,
               uint32_t varying)
{
    static const char *const loads[] = {
        "reads", "writes", "rewrites", "reads and writes", "discards", "writes of zeros"};
    const struct workload *workload = &reading->cell->workload;
    const size_t start = text->length;
    if (!(varying & TRAIT_NAME))
        text_add(text, workload->random ? "random " : "sequential ");
    text_add(text, "%s", varying & TRAIT_OP ? "requests" : loads[workload->load]);
    text->bytes[start] = (char)toupper((uint8_t)text->bytes[start]);
    if (!(varying & TRAIT_RECORD) && !workload->mix)
        text_add(text, " of %s", show_bytes(workload->record_bytes).text);
    if (!(varying & TRAIT_DEPTH))
        text_add(text, " at depth %u", workload->depth);
    if (!(varying & TRAIT_THREADS) && workload->threads > 1)
        text_add(text, " in each of %u threads", workload->threads);
    if (!(varying & TRAIT_BACKEND))
        add_backends(text, run->state, reading, varying);
    if (!(varying & TRAIT_BACKEND) && workload->variant && !(varying & TRAIT_NAME))
        text_add(text, ", with %s", workload->variant);
    if (!(varying & TRAIT_TARGET) && run->subject_count > 1)
        text_add(text, ": %s", target_name(run, reading));
}

void add_label(struct text *text, const struct run *run, const struct reading *reading,
               uint32_t varying)
{
    const struct workload *workload = &reading->cell->workload;
    if (varying & TRAIT_NAME)
        text_add(text, "%s ", workload->name);
    if (varying & TRAIT_BACKEND)
        text_add(text, "%s ", reading->backend);
    if (varying & TRAIT_OP)
        text_add(text, "%s ", load_name(workload->load));
    if (varying & TRAIT_RECORD)
        text_add(text, "%s ", show_bytes(workload->record_bytes).text);
    if (varying & TRAIT_DEPTH)
        text_add(text, varying & TRAIT_RECORD ? "x%u " : "depth %u ", workload->depth);
    if (varying & TRAIT_THREADS)
        text_add(text, "%u thread%s ", workload->threads, workload->threads > 1 ? "s" : "");
    if (varying & TRAIT_TARGET)
        text_add(text, "%s ", target_name(run, reading));
    if (text->length > 0)
        text->bytes[--text->length] = '\0';
}

static void add_rows(struct table *whole, struct table *parts, const struct run *run,
                     const struct reading *reading, uint32_t varying)
{
    struct text label = {0};
    add_label(&label, run, reading, varying);
    const char *phase = reading->phases.count < 2 ? "" : label.length ? ", last" : "last";
    TABLE_ROW(whole,
              field_json(NULL, "", UNIT_TEXT, json_textf("%s%s", text_string(&label), phase)),
              field_number(NULL, "rate", UNIT_BYTES_PER_S, reading->bytes_per_s),
              field_number(NULL, "IOPS", UNIT_PER_S, reading->iops),
              field_number(NULL, "+/-", UNIT_FRACTION, reading->margin),
              field_number(NULL, "median", UNIT_NS, reading->median_ns),
              field_number(NULL, "p99", UNIT_NS, reading->p99_ns),
              field_number(NULL, "depth", UNIT_NUMBER, round(reading->depth * 10) / 10),
              field_number(NULL, "CPU/req", UNIT_NS, round(reading->cpu_ns)),
              field_number(NULL, "device", UNIT_FRACTION, reading->seen));
    const struct kind_reading *kinds = reading->by_op;
    const bool mixed = (kinds[KIND_READ].ios && kinds[KIND_WRITE].ios) || kinds[KIND_SYNC].ios > 1;
    for (enum op_kind kind = 0; mixed && kind < COUNT_OF(reading->by_op); kind++)
        if (kinds[kind].ios > 0)
            TABLE_ROW(parts,
                      field_json(NULL, "", UNIT_TEXT,
                                 json_textf("%s%s%s", text_string(&label), label.length ? " " : "",
                                            op_kind_name(kind))),
                      field_number(NULL, "rate", UNIT_BYTES_PER_S, kinds[kind].bytes_per_s),
                      field_number(NULL, "IOPS", UNIT_PER_S, kinds[kind].iops),
                      field_number(NULL, "median", UNIT_NS, kinds[kind].median_ns),
                      field_number(NULL, "p99", UNIT_NS, kinds[kind].p99_ns),
                      field_number(NULL, "slowest", UNIT_NS, kinds[kind].max_ns));
    text_free(&label);
}

static void add_phases(struct table *table, const struct run *run, const struct reading *reading,
                       uint32_t varying)
{
    struct text label = {0};
    add_label(&label, run, reading, varying);
    for (size_t i = 0; i < reading->phases.count; i++) {
        const struct rate_phase *phase = &reading->phases.at[i];
        TABLE_ROW(table, field_json(NULL, "", UNIT_TEXT, json_text(i ? "" : text_string(&label))),
                  field_count(NULL, "from", UNIT_NS, phase->start_ns),
                  field_count(NULL, "for", UNIT_NS, phase->elapsed_ns),
                  field_number(NULL, "rate", UNIT_BYTES_PER_S, phase->bytes_per_s),
                  field_number(NULL, "IOPS", UNIT_PER_S, phase->iops),
                  field_number(NULL, "+/-", UNIT_FRACTION, phase->margin));
    }
    text_free(&label);
}

static void add_rate(struct text *text, const struct reading *reading, double iops,
                     double bytes_per_s)
{
    if (reading->cell->workload.random)
        text_add(text, "%s a second", show(UNIT_PER_S, iops).text);
    else
        text_add(text, "%s", show(UNIT_BYTES_PER_S, bytes_per_s).text);
}

static void add_other_rates(struct text *text, const struct transfer *transfer,
                            const struct reading *best)
{
    const struct rate_phases *phases = &best->phases;
    const struct reading *contrary = contrary_reading(transfer, best);
    if (phases->count > 1) {
        const struct rate_phase *before = &phases->at[phases->count - 2];
        text_add(text, " for the last %s, after ", show_ns(before[1].elapsed_ns).text);
        add_rate(text, best, before->iops, before->bytes_per_s);
        text_add(text, " for %s", show_ns(before->elapsed_ns).text);
    }
    if (contrary) {
        text_add(text, ", but only ");
        add_rate(text, best, contrary->iops, contrary->bytes_per_s);
        text_add(text, " when measured another time");
    }
}

static void conclude(struct run *run, const struct reading *best, uint32_t varying)
{
    struct text text = {0};
    add_title(&text, run, best,
              TRAIT_BACKEND | TRAIT_TARGET | TRAIT_THREADS | TRAIT_DEPTH | TRAIT_RECORD);
    text_add(&text, ": ");
    add_rate(&text, best, best->iops, best->bytes_per_s);
    if (best->target == ALL_TARGETS)
        text_add(&text, " in total");
    varying &= ~(uint32_t)(TRAIT_NAME | TRAIT_TARGET | TRAIT_OP);
    if (varying) {
        struct text label = {0};
        add_label(&label, run, best, varying);
        text_add(&text, " at best (%s)", text_string(&label));
        text_free(&label);
    }
    add_other_rates(&text, run->state, best);
    if (best->by_op[KIND_SYNC].ios > 1)
        text_add(&text, "; 99%% of flushes took %s or less",
                 show(UNIT_NS, best->by_op[KIND_SYNC].p99_ns).text);
    if (isfinite(best->response_p99_ns))
        text_add(&text, "; 99%% were done within %s of their scheduled start",
                 show(UNIT_NS, best->response_p99_ns).text);
    result_conclude(&run->result, "%s.", text_string(&text));
    text_free(&text);
}

/* A survey's sweep takes part, lest its table show more than "at best". */
static void conclude_on_best(struct run *run, bool random, enum load load)
{
    const struct transfer *transfer = run->state;
    const struct reading *best = NULL;
    uint32_t varying = 0;
    for (size_t i = 0; i < transfer->count; i++) {
        const struct reading *reading = &transfer->readings[i];
        const struct workload *workload = &reading->cell->workload;
        if (workload->random != random || workload->load != load ||
            (run->subject_count > 1 && reading->target != ALL_TARGETS))
            continue;
        varying |= best ? readings_differ_in(best, reading) : 0;
        if (!best ||
            (random ? reading->iops > best->iops : reading->bytes_per_s > best->bytes_per_s))
            best = reading;
    }
    if (best)
        conclude(run, best, varying);
}

void show_readings(struct run *run)
{
    const struct transfer *transfer = run->state;
    if (transfer->count == 0)
        return;
    const struct reading *first = NULL, *end = transfer->readings + transfer->count;
    uint32_t varying = 0;
    for (const struct reading *reading = transfer->readings; reading < end; reading++) {
        if (!is_sweep(reading)) {
            first = first ? first : reading;
            varying |= readings_differ_in(first, reading);
        }
    }
    if (!first)
        return;
    struct text title = {0};
    add_title(&title, run, first, varying);
    struct table whole = table_open(&run->result, NULL, text_string(&title));
    struct table parts = table_open(&run->result, NULL, "Each kind of request");
    for (const struct reading *reading = first; reading < end; reading++)
        if (!is_sweep(reading))
            add_rows(&whole, &parts, run, reading, varying);
    text_free(&title);
    struct table phases = table_open(&run->result, NULL, "The rate changed level");
    for (const struct reading *reading = first; reading < end; reading++)
        if (!is_sweep(reading))
            add_phases(&phases, run, reading, varying);
    for (int pattern = 0; pattern < 2; pattern++)
        for (enum load load = LOAD_READ; load < LOAD_PING; load++)
            conclude_on_best(run, pattern, load);
}
