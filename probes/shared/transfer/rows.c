/* The table of seq and seek, and the words that name a row. */
#include "probes/shared/transfer/transfer.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "core/result/field.h"

bool is_sweep(const struct transfer_row *row)
{
    return strcmp(row->cell->workload.name, "sweep") == 0;
}

/* A sweep's records are as sequential as those of seq. */
static struct workload_id id_of(const struct transfer_row *row)
{
    const struct workload *workload = &row->cell->workload;
    return (struct workload_id){.name = workload->random ? "seek" : "seq",
                                .backend = row->backend,
                                .op = load_name(workload->load),
                                .record_bytes = workload->mix ? 0 : workload->record_bytes,
                                .depth = workload->depth,
                                .threads = workload->threads};
}

/* That `auto` takes another way at another depth is no difference in what was asked. */
uint32_t rows_differ_in(const struct transfer_row *a, const struct transfer_row *b)
{
    const struct workload_id left = id_of(a), right = id_of(b);
    const bool asked_alike = a->cell != b->cell && a->cell->backend == b->cell->backend;
    return (workloads_differ(&left, &right, NULL) & ~(asked_alike ? TRAIT_BACKEND : 0U)) |
           (a->target != b->target ? TRAIT_TARGET : 0U);
}

static const char *target_name(const struct run *run, const struct transfer_row *row)
{
    return row->target == ALL_TARGETS ? "total" : subject_name(&run->subjects[row->target]);
}

static void add_backends(struct text *text, const struct transfer *transfer,
                         const struct transfer_row *row, uint32_t varying)
{
    text_add(text, ", through %s", row->backend);
    for (size_t i = 0; i < transfer->count; i++) {
        const struct transfer_row *other = &transfer->rows[i];
        if (!(rows_differ_in(row, other) & ~varying) && !strstr(text_string(text), other->backend))
            text_add(text, " and %s", other->backend);
    }
}

void add_title(struct text *text, const struct run *run, const struct transfer_row *row,
               uint32_t varying)
{
    static const char *const loads[] = {
        "reads", "writes", "rewrites", "reads and writes", "discards", "writes of zeros"};
    const struct workload *workload = &row->cell->workload;
    struct workload_id id = id_of(row);
    id.name = workload->random ? "random" : "sequential";
    id.op = varying & TRAIT_OP ? "requests" : loads[workload->load];
    workload_describe(&id, (~varying | TRAIT_OP) & ~(uint32_t)TRAIT_BACKEND, WORDING_PROSE, text);
    text->bytes[0] = (char)toupper((uint8_t)text->bytes[0]);
    if (!(varying & TRAIT_BACKEND))
        add_backends(text, run->state, row, varying);
    if (!(varying & TRAIT_BACKEND) && workload->variant && !(varying & TRAIT_NAME))
        text_add(text, ", with %s", workload->variant);
    if (!(varying & TRAIT_TARGET) && run->subject_count > 1)
        text_add(text, ": %s", target_name(run, row));
}

void add_label(struct text *text, const struct run *run, const struct transfer_row *row,
               uint32_t varying)
{
    const struct workload_id id = id_of(row);
    workload_describe(&id, varying, WORDING_ROW, text);
    if (varying & TRAIT_TARGET)
        text_add(text, "%s%s", text->length ? " " : "", target_name(run, row));
}

bool counts_interrupts(const struct run *run)
{
    return run->subject_count == 1 && run->subjects->target->interrupt_lines.count > 0;
}

void explain_cpu_marks(struct run *run)
{
    const struct transfer *transfer = run->state;
    struct cpu_cost worst = {0};
    for (const struct transfer_row *row = transfer->rows; row < transfer->rows + transfer->count;
         row++)
        worst = row->cpu.doubt > worst.doubt ? row->cpu : worst;
    if (cpu_cost_legend(worst))
        view_note(&run->result, "%s", cpu_cost_legend(worst));
    if (transfer->count > 0 && counts_interrupts(run) &&
        run->subjects->target->interrupt_lines.shared)
        view_note(&run->result, "IRQs: the controller shares its line with another device.");
}

static void add_rows(struct table *whole, struct table *parts, const struct run *run,
                     const struct transfer_row *row, uint32_t varying)
{
    struct text label = {0};
    add_label(&label, run, row, varying);
    const char *phase = row->phases.count < 2 ? "" : label.length ? ", last" : "last";
    TABLE_ROW(whole,
              field_json(NULL, "", UNIT_TEXT, json_textf("%s%s", text_string(&label), phase)),
              field_number(NULL, "rate", UNIT_BYTES_PER_S, row->bytes_per_s),
              field_number(NULL, "IOPS", UNIT_PER_S, row->iops),
              field_number(NULL, "+/-", UNIT_FRACTION, row->margin),
              field_number(NULL, "median", UNIT_NS, row->median_ns),
              field_number(NULL, "p99", UNIT_NS, row->p99_ns), COST_FIELDS(run, row));
    const struct op_figures *kinds = row->by_op;
    const bool mixed = (kinds[KIND_READ].ios && kinds[KIND_WRITE].ios) || kinds[KIND_SYNC].ios > 1;
    for (enum op_kind kind = 0; mixed && kind < COUNT_OF(row->by_op); kind++)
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

static void add_phases(struct table *table, const struct run *run, const struct transfer_row *row,
                       uint32_t varying)
{
    struct text label = {0};
    add_label(&label, run, row, varying);
    for (size_t i = 0; i < row->phases.count; i++) {
        const struct rate_phase *phase = &row->phases.at[i];
        TABLE_ROW(table, field_json(NULL, "", UNIT_TEXT, json_text(i ? "" : text_string(&label))),
                  field_count(NULL, "from", UNIT_NS, phase->start_ns),
                  field_count(NULL, "for", UNIT_NS, phase->elapsed_ns),
                  field_number(NULL, "rate", UNIT_BYTES_PER_S, phase->bytes_per_s),
                  field_number(NULL, "IOPS", UNIT_PER_S, phase->iops),
                  field_number(NULL, "+/-", UNIT_FRACTION, phase->margin));
    }
    text_free(&label);
}

static void add_rate(struct text *text, const struct transfer_row *row, double iops,
                     double bytes_per_s)
{
    if (row->cell->workload.random)
        text_add(text, "%s a second", show(UNIT_PER_S, iops).text);
    else
        text_add(text, "%s", show(UNIT_BYTES_PER_S, bytes_per_s).text);
}

static void add_other_rates(struct text *text, const struct transfer *transfer,
                            const struct transfer_row *best)
{
    const struct rate_phases *phases = &best->phases;
    const struct transfer_row *contrary = contrary_row(transfer, best);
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

static void conclude(struct run *run, const struct transfer_row *best, uint32_t varying)
{
    struct text *text = arena_text(&run->result.arena);
    add_title(text, run, best,
              TRAIT_BACKEND | TRAIT_TARGET | TRAIT_THREADS | TRAIT_DEPTH | TRAIT_RECORD);
    text_add(text, ": ");
    add_rate(text, best, best->iops, best->bytes_per_s);
    if (best->target == ALL_TARGETS)
        text_add(text, " in total");
    varying &= ~(uint32_t)(TRAIT_NAME | TRAIT_TARGET | TRAIT_OP);
    if (varying) {
        struct text *label = arena_text(&run->result.arena);
        add_label(label, run, best, varying);
        text_add(text, " at best (%s)", text_string(label));
    }
    add_other_rates(text, run->state, best);
    if (best->by_op[KIND_SYNC].ios > 1)
        text_add(text, "; 99%% of flushes took %s or less",
                 show(UNIT_NS, best->by_op[KIND_SYNC].p99_ns).text);
    if (isfinite(best->response_p99_ns))
        text_add(text, "; 99%% were done within %s of their scheduled start",
                 show(UNIT_NS, best->response_p99_ns).text);
    result_conclude(&run->result, "%s.", text_string(text));
}

/* A survey's sweep takes part, lest its table show more than "at best". */
static void conclude_on_best(struct run *run, bool random, enum load load)
{
    const struct transfer *transfer = run->state;
    const struct transfer_row *best = NULL;
    uint32_t varying = 0;
    for (size_t i = 0; i < transfer->count; i++) {
        const struct transfer_row *row = &transfer->rows[i];
        const struct workload *workload = &row->cell->workload;
        if (workload->random != random || workload->load != load ||
            (run->subject_count > 1 && row->target != ALL_TARGETS))
            continue;
        varying |= best ? rows_differ_in(best, row) : 0;
        if (!best || (random ? row->iops > best->iops : row->bytes_per_s > best->bytes_per_s))
            best = row;
    }
    if (best && !best->contradicted)
        conclude(run, best, varying);
}

void show_rows(struct run *run)
{
    const struct transfer *transfer = run->state;
    if (transfer->count == 0)
        return;
    const struct transfer_row *first = NULL, *end = transfer->rows + transfer->count;
    uint32_t varying = 0;
    for (const struct transfer_row *row = transfer->rows; row < end; row++) {
        if (!is_sweep(row)) {
            first = first ? first : row;
            varying |= rows_differ_in(first, row);
        }
    }
    if (!first)
        return;
    struct text *title = arena_text(&run->result.arena);
    add_title(title, run, first, varying);
    struct table whole = table_open(&run->result, NULL, text_string(title));
    struct table parts = table_open(&run->result, NULL, "Each kind of request");
    for (const struct transfer_row *row = first; row < end; row++)
        if (!is_sweep(row))
            add_rows(&whole, &parts, run, row, varying);
    struct table phases = table_open(&run->result, NULL, "The rate changed level");
    for (const struct transfer_row *row = first; row < end; row++)
        if (!is_sweep(row))
            add_phases(&phases, run, row, varying);
}

void conclude_on_rows(struct run *run)
{
    const struct transfer *transfer = run->state;
    bool only_sweep = true;
    for (size_t i = 0; i < transfer->count; i++)
        only_sweep &= is_sweep(&transfer->rows[i]);
    for (int pattern = 0; pattern < 2 && !only_sweep; pattern++)
        for (enum load load = LOAD_READ; load < LOAD_PING; load++)
            conclude_on_best(run, pattern, load);
}
