#include "core/result/result.h"

#include <time.h>

#include "core/base/interrupt.h"
#include "core/result/events.h"
#include "core/result/verdict.h"

void result_mark_started(struct result *result)
{
    struct timespec now; /* time() lags by a tick, and so would precede --start-at */
    clock_gettime(CLOCK_REALTIME, &now);
    struct tm utc;
    char text[32] = "";
    if (gmtime_r(&now.tv_sec, &utc))
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &utc);
    json_put(result->document, "started", json_text(text));
}

void result_init(struct result *result, const char *probe, int argc, char *const *argv)
{
    json_t *document = json_object();
    *result = (struct result){.document = document};
    json_put(document, "format", json_count(RESULT_FORMAT));
    json_put(document, "strata", json_text(STRATA_VERSION));
    json_put(document, "probe", json_text(probe));
    json_put(document, "status", json_text(status_name(STATUS_OK)));
    json_t *words = json_put(document, "argv", json_array());
    for (int i = 0; i < argc; i++)
        json_push(words, json_text(argv[i]));
    result_mark_started(result);
    json_put(document, "host", json_object());
    json_put(document, "targets", json_array());
    json_put(document, "summary", json_array());
    json_put(document, "measurements", json_array());
    json_put(document, "findings", json_object());
    json_put(document, "verdict", json_null());
    json_put(document, "checks", json_array());
    json_put(document, "events", json_array());
    json_put(document, "warnings", json_array());
    json_put(document, "errors", json_array());
    json_put(document, "views", json_array());
}

void result_free(struct result *result)
{
    json_decref(result->document);
    json_decref(result->target_verdicts);
    result->document = result->target_verdicts = NULL;
    arena_free(&result->arena);
}

json_t *result_part(const struct result *result, const char *key)
{
    return json_object_get(result->document, key);
}

json_t *result_add_measurement(struct result *result, const struct measurement *measurement)
{
    if (result->on_measurement)
        result->on_measurement(result->listener, measurement);
    return json_push(result_part(result, "measurements"), measurement_to_json(measurement));
}

json_t *result_find(struct result *result, const char *key, json_t *value)
{
    return json_put(result_part(result, "findings"), key, value);
}

void result_conclude(struct result *result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_push(result_part(result, "summary"), json_text_list(format, arguments));
    va_end(arguments);
}

/* One that is marked "closing" stands next to the answer, whatever was added after it. */
static void move_closing_view(json_t *views)
{
    for (size_t i = 0; i < json_array_size(views); i++) {
        if (json_object_del(json_array_get(views, i), "closing") == 0) {
            json_array_append(views, json_array_get(views, i));
            json_array_remove(views, i);
            return;
        }
    }
}

int result_finish(struct result *result)
{
    const int signal_number = interrupt_signal();
    if (signal_number)
        result->status = STATUS_INTERRUPTED;
    if (!result->closed) {
        events_show(result);
        move_closing_view(result_part(result, "views"));
        verdict_close(result);
    }
    result->closed = true;
    json_put(result->document, "status", json_text(status_name(result->status)));
    return (int)result->status + signal_number;
}

static int add_piece(const char *bytes, size_t length, void *out)
{
    text_add_bytes(out, bytes, length);
    return 0;
}

static void add_on_one_line(const json_t *value, struct text *out)
{
    json_dump_callback(value, add_piece, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(JSON_DIGITS));
}

/* One line for each member and each of its elements: readable, and half the size of indenting. */
void result_serialize(const struct result *result, struct text *out)
{
    const char *key, *separator = "{";
    json_t *value;
    json_object_foreach(result->document, key, value)
    {
        json_t *name = json_text(key);
        text_add(out, "%s\n  ", separator);
        add_on_one_line(name, out);
        json_decref(name);
        text_add(out, ": ");
        separator = ",";
        if (!json_is_object(json_array_get(value, 0))) {
            add_on_one_line(value, out);
            continue;
        }
        for (size_t i = 0; i < json_array_size(value); i++) {
            text_add(out, "%s\n    ", i ? "," : "[");
            add_on_one_line(json_array_get(value, i), out);
        }
        text_add(out, "\n  ]");
    }
    text_add(out, "\n}\n");
}
