/* The table of seq and seek, and the words that name a reading. */
#include "probes/transfer/transfer.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "core/result/view.h"

bool is_sweep(const struct reading *reading)
{
    return strcmp(reading->cell->workload.name, "sweep") == 0;
}

uint32_t aspects_differing(const struct reading *a, const struct reading *b)
{
    const struct workload *left = &a->cell->workload, *right = &b->cell->workload;
    return (left->random != right->random ? ASPECT_NAME : 0) |
           (a->target != b->target ? ASPECT_TARGET : 0) |
           (strcmp(a->backend, b->backend) != 0 ? ASPECT_BACKEND : 0) |
           (left->load != right->load ? ASPECT_OP : 0) |
           (left->record_bytes != right->record_bytes ? ASPECT_RECORD : 0) |
           (left->depth != right->depth ? ASPECT_DEPTH : 0) |
           (left->threads != right->threads ? ASPECT_THREADS : 0U);
}

static const char *target_name(const struct run *run, const struct reading *reading)
{
    return reading->target == ALL_TARGETS ? "total" : run->subjects[reading->target].target->path;
}

void add_title(struct text *text, const struct run *run, const struct reading *reading,
               uint32_t varying)
{
    static const char *const loads[] = {"reads", "writes", "rewrites", "reads and writes"};
    const struct workload *workload = &reading->cell->workload;
    const size_t start = text->length;
    if (!(varying & ASPECT_NAME))
        text_add(text, workload->random ? "random " : "sequential ");
    text_add(text, "%s", varying & ASPECT_OP ? "requests" : loads[workload->load]);
    text->bytes[start] = (char)toupper((uint8_t)text->bytes[start]);
    if (!(varying & ASPECT_RECORD))
        text_add(text, " of %s", show_bytes(workload->record_bytes).text);
    if (!(varying & ASPECT_DEPTH))
        text_add(text, " at depth %u", workload->depth);
    if (!(varying & ASPECT_THREADS) && workload->threads > 1)
        text_add(text, " in each of %u threads", workload->threads);
    if (!(varying & ASPECT_BACKEND))
        text_add(text, ", through %s", reading->backend);
    if (!(varying & ASPECT_TARGET) && run->subject_count > 1)
        text_add(text, ": %s", target_name(run, reading));
}

void add_label(struct text *text, const struct run *run, const struct reading *reading,
               uint32_t varying)
{
    const struct workload *workload = &reading->cell->workload;
    if (varying & ASPECT_NAME)
        text_add(text, "%s ", workload->name);
    if (varying & ASPECT_BACKEND)
        text_add(text, "%s ", reading->backend);
    if (varying & ASPECT_OP)
        text_add(text, "%s ", load_name(workload->load));
    if (varying & ASPECT_RECORD)
        text_add(text, "%s ", show_bytes(workload->record_bytes).text);
    if (varying & ASPECT_DEPTH)
        text_add(text, varying & ASPECT_RECORD ? "x%u " : "depth %u ", workload->depth);
    if (varying & ASPECT_THREADS)
        text_add(text, "%u thread%s ", workload->threads, workload->threads > 1 ? "s" : "");
    if (varying & ASPECT_TARGET)
        text_add(text, "%s ", target_name(run, reading));
    if (text->length > 0)
        text->bytes[--text->length] = '\0';
}

static void add_row(json_t *table, const struct run *run, const struct reading *reading,
                    uint32_t varying)
{
    struct text label = {0};
    add_label(&label, run, reading, varying);
    VIEW_ROW(table, json_text(text_string(&label)), json_quantity(reading->bytes_per_s),
             json_quantity(reading->iops), json_quantity(reading->margin),
             json_quantity(reading->median_ns), json_quantity(reading->p99_ns),
             json_decimal(round(reading->depth * 10) / 10), json_quantity(round(reading->cpu_ns)),
             json_quantity(reading->seen));
    text_free(&label);
}

static void conclude(struct run *run, const struct reading *best, uint32_t varying)
{
    struct text text = {0};
    add_title(&text, run, best,
              ASPECT_BACKEND | ASPECT_TARGET | ASPECT_THREADS | ASPECT_DEPTH | ASPECT_RECORD);
    if (best->cell->workload.random)
        text_add(&text, ": %s a second", show(UNIT_PER_S, best->iops).text);
    else
        text_add(&text, ": %s", show(UNIT_BYTES_PER_S, best->bytes_per_s).text);
    if (best->target == ALL_TARGETS)
        text_add(&text, " in total");
    varying &= ~(uint32_t)(ASPECT_NAME | ASPECT_TARGET | ASPECT_OP);
    if (varying) {
        struct text label = {0};
        add_label(&label, run, best, varying);
        text_add(&text, " at best (%s)", text_string(&label));
        text_free(&label);
    }
    if (isfinite(best->response_p99_ns))
        text_add(&text, "; 99%% were done within %s of their scheduled start",
                 show(UNIT_NS, best->response_p99_ns).text);
    result_conclude(&run->result, "%s.", text_string(&text));
    text_free(&text);
}

static void conclude_on_best(struct run *run, bool random, enum load load)
{
    const struct transfer *transfer = run->state;
    const struct reading *best = NULL;
    uint32_t varying = 0;
    for (size_t i = 0; i < transfer->count; i++) {
        const struct reading *reading = &transfer->readings[i];
        const struct workload *workload = &reading->cell->workload;
        if (is_sweep(reading) || workload->random != random || workload->load != load ||
            (run->subject_count > 1 && reading->target != ALL_TARGETS))
            continue;
        varying |= best ? aspects_differing(best, reading) : 0;
        if (!best ||
            (random ? reading->iops > best->iops : reading->bytes_per_s > best->bytes_per_s))
            best = reading;
    }
    if (best)
        conclude(run, best, varying);
}

void show_readings(struct run *run)
{
    static const struct column columns[] = {
        {"", UNIT_TEXT, false},           {"rate", UNIT_BYTES_PER_S, false},
        {"IOPS", UNIT_PER_S, false},      {"+/-", UNIT_FRACTION, false},
        {"median", UNIT_NS, false},       {"p99", UNIT_NS, false},
        {"depth", UNIT_NUMBER, false},    {"CPU/req", UNIT_NS, false},
        {"device", UNIT_FRACTION, false},
    };
    const struct transfer *transfer = run->state;
    if (transfer->count == 0)
        return;
    const struct reading *first = NULL, *end = transfer->readings + transfer->count;
    uint32_t varying = 0;
    for (const struct reading *reading = transfer->readings; reading < end; reading++) {
        if (!is_sweep(reading)) {
            first = first ? first : reading;
            varying |= aspects_differing(first, reading);
        }
    }
    if (!first)
        return;
    struct text title = {0};
    add_title(&title, run, first, varying);
    json_t *table = view_table(&run->result, text_string(&title), columns, COUNT_OF(columns));
    text_free(&title);
    for (const struct reading *reading = first; reading < end; reading++)
        if (!is_sweep(reading))
            add_row(table, run, reading, varying);
    for (int pattern = 0; pattern < 2; pattern++)
        for (enum load load = LOAD_READ; load <= LOAD_MIXED; load++)
            conclude_on_best(run, pattern, load);
}
