/* The columns of the CSV report, and quoting that keeps text from being read as a formula. */
#include "cli/report/csv.h"

#include <math.h>
#include <string.h>

#include "cli/report/lookup.h"
#include "core/base/memory.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define EXACT_INTEGER_LIMIT 9007199254740992.0

enum origin { FROM_DOCUMENT, FROM_TARGET, FROM_MEASUREMENT, ORIGIN_COUNT };

/* The value at origin[key], or at origin[key][member]. */
struct csv_column {
    const char *heading;
    enum origin origin;
    const char *key;
    const char *member;
};

/* Scripts depend on the order: add new fields at the end. */
static const struct csv_column fields[] = {
    {"probe", FROM_DOCUMENT, "probe", NULL},
    {"status", FROM_DOCUMENT, "status", NULL},
    {"started", FROM_DOCUMENT, "started", NULL},
    {"host", FROM_DOCUMENT, "host", "name"},
    {"target", FROM_TARGET, "path", NULL},
    {"model", FROM_TARGET, "model", NULL},
    {"driver", FROM_TARGET, "driver", NULL},
    {"controller_driver", FROM_TARGET, "controller_driver", NULL},
    {"name", FROM_MEASUREMENT, "name", NULL},
    {"backend", FROM_MEASUREMENT, "backend", NULL},
    {"op", FROM_MEASUREMENT, "op", NULL},
    {"record_bytes", FROM_MEASUREMENT, "record_bytes", NULL},
    {"depth", FROM_MEASUREMENT, "depth", NULL},
    {"threads", FROM_MEASUREMENT, "threads", NULL},
    {"ios", FROM_MEASUREMENT, "ios", NULL},
    {"bytes", FROM_MEASUREMENT, "bytes", NULL},
    {"elapsed_ns", FROM_MEASUREMENT, "elapsed_ns", NULL},
    {"iops", FROM_MEASUREMENT, "iops", NULL},
    {"bytes_per_s", FROM_MEASUREMENT, "bytes_per_s", NULL},
    {"margin", FROM_MEASUREMENT, "margin", NULL},
    {"flags", FROM_MEASUREMENT, "flags", NULL},
    {"achieved_depth", FROM_MEASUREMENT, "achieved_depth", NULL},
    {"latency_min_ns", FROM_MEASUREMENT, "latency_ns", "min"},
    {"latency_mean_ns", FROM_MEASUREMENT, "latency_ns", "mean"},
    {"latency_p50_ns", FROM_MEASUREMENT, "latency_ns", "p50"},
    {"latency_p90_ns", FROM_MEASUREMENT, "latency_ns", "p90"},
    {"latency_p99_ns", FROM_MEASUREMENT, "latency_ns", "p99"},
    {"latency_p999_ns", FROM_MEASUREMENT, "latency_ns", "p999"},
    {"latency_max_ns", FROM_MEASUREMENT, "latency_ns", "max"},
    {"response_mean_ns", FROM_MEASUREMENT, "response_ns", "mean"},
    {"response_p50_ns", FROM_MEASUREMENT, "response_ns", "p50"},
    {"response_p99_ns", FROM_MEASUREMENT, "response_ns", "p99"},
    {"response_max_ns", FROM_MEASUREMENT, "response_ns", "max"},
    {"cpu_user_ns", FROM_MEASUREMENT, "cpu", "user_ns"},
    {"cpu_system_ns", FROM_MEASUREMENT, "cpu", "system_ns"},
    {"device_read_ios", FROM_MEASUREMENT, "device", "read_ios"},
    {"device_read_bytes", FROM_MEASUREMENT, "device", "read_bytes"},
    {"device_write_ios", FROM_MEASUREMENT, "device", "write_ios"},
    {"device_write_bytes", FROM_MEASUREMENT, "device", "write_bytes"},
    {"device_flushes", FROM_MEASUREMENT, "device", "flushes"},
    {"label", FROM_TARGET, "label", NULL},
    {"run", FROM_MEASUREMENT, "run", NULL},
    {"cpu_machine_per_request_ns", FROM_MEASUREMENT, "cpu", "machine_per_request_ns"},
    {"interrupts", FROM_MEASUREMENT, "interrupts", NULL},
};

static bool starts_formula(const char *text)
{
    const char first = text[strspn(text, " \"")];
    return first != '\0' && strchr("=+-@", first) != NULL;
}

/*
 * An apostrophe keeps a spreadsheet from running text as a formula. Where the decimal mark is a
 * comma, spreadsheets split at semicolons even inside these quotes, so a cell may start there too.
 */
static void add_text(struct text *out, const char *foreign)
{
    struct text printable = {0};
    text_add_printable(&printable, foreign);
    const char *const text = text_string(&printable);
    const bool quoted = strpbrk(text, ",;\" ") != NULL;
    text_add(out, "%s", quoted ? "\"" : "");
    for (const char *at = text; *at != '\0'; at++) {
        if ((at == text || at[-1] == ';') && starts_formula(at))
            text_add_bytes(out, "'", 1);
        if (*at == '"')
            text_add_bytes(out, at, 1);
        text_add_bytes(out, at, 1);
    }
    text_add(out, "%s", quoted ? "\"" : "");
    text_free(&printable);
}

static void add_words(struct text *out, const json_t *array)
{
    struct text words = {0};
    EACH_JSON (entry, array) {
        const char *const word = json_string_value(entry);
        if (word != NULL)
            text_add(&words, "%s%s", words.length > 0 ? " " : "", word);
    }
    add_text(out, text_string(&words));
    text_free(&words);
}

/* What is unknown is left empty. */
static void add_value(struct text *out, const json_t *value)
{
    const double number = json_as_number(value);
    if (json_is_string(value))
        add_text(out, json_string_value(value));
    else if (json_is_array(value))
        add_words(out, value);
    else if (json_is_integer(value))
        text_add(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (number == floor(number) && fabs(number) <= EXACT_INTEGER_LIMIT)
        text_add(out, "%.0f", number);
    else if (isfinite(number))
        text_add(out, "%.15g", number);
}

static void add_row(struct text *out, const char *label, const json_t *document,
                    const json_t *measurement)
{
    const json_t *const origins[ORIGIN_COUNT] = {
        [FROM_DOCUMENT] = document,
        [FROM_TARGET] = measured_target(document, measurement),
        [FROM_MEASUREMENT] = measurement,
    };
    add_text(out, label);
    for (const struct csv_column *field = fields; field < fields + COUNT_OF(fields); field++) {
        const json_t *const value = json_object_get(origins[field->origin], field->key);
        text_add_bytes(out, ",", 1);
        add_value(out, field->member != NULL ? json_object_get(value, field->member) : value);
    }
    text_add(out, "\r\n");
}

static bool is_ascii(const struct text *text)
{
    for (size_t i = 0; i < text->length; i++)
        if ((unsigned char)text->bytes[i] > 0x7f)
            return false;
    return true;
}

void report_csv(const struct result *results, const char *const *labels, size_t count,
                struct text *out)
{
    struct text table = {0};
    text_add(&table, "file");
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        text_add(&table, ",%s", fields[i].heading);
    text_add(&table, "\r\n");

    for (size_t i = 0; i < count; i++) {
        const json_t *const document = results[i].document;
        const char *const label = labels != NULL && labels[i] != NULL ? labels[i] : "";
        EACH_JSON (measurement, json_object_get(document, "measurements"))
            add_row(&table, label, document, measurement);
    }

    /* Excel needs the mark to read UTF-8, and it trips simple scripts: so only when it matters. */
    if (!is_ascii(&table))
        text_add(out, BYTE_ORDER_MARK);
    text_add_bytes(out, table.bytes, table.length);
    text_free(&table);
}
