#include "core/result/notice.h"

#include <string.h>

#include "core/base/dialect.h"
#include "core/result/result.h"

#define JOINTS ".:;, "

json_t *json_target(size_t target)
{
    return target == NO_TARGET ? json_null() : json_count(target);
}

size_t json_get_target(const json_t *entry)
{
    const double index = json_get_number(entry, "target");
    return index >= 0 && index < UINT32_MAX ? (size_t)index : NO_TARGET;
}

/* Advice is worded with the stop or colon that joins it to the text. */
static json_t *advice_alone(const char *joined)
{
    return *joined ? json_text(joined + strspn(joined, JOINTS)) : json_null();
}

static json_t *notice_to_json(const struct notice *notice, const char *subject, json_t *text,
                              const char *advice)
{
    return json_pack(
        "{so so so so so so}", "code", json_text(notice->code), "message",
        json_textf("%s%s%s%s", subject, *subject ? ": " : "", json_as_text(text), advice), "target",
        json_target(notice->target), "device", json_text(notice->device), "text", text, "advice",
        advice_alone(advice));
}

void result_add_warning(struct result *result, struct notice notice, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *text = json_text_list(format, arguments);
    va_end(arguments);
    struct text advice = {0};
    if (notice.advice) {
        text_add(&advice, ". ");
        text_add_advice(&advice, notice.advice + strspn(notice.advice, JOINTS));
    }
    const json_t *target = json_array_get(result_part(result, "targets"), notice.target);
    json_push_once(result_part(result, "warnings"),
                   notice_to_json(&notice,
                                  notice.device ? notice.device : json_get_text(target, "path"),
                                  text, text_string(&advice)));
    text_free(&advice);
}

bool result_has_warning(const struct result *result, struct notice like)
{
    EACH_JSON (warning, result_part(result, "warnings")) {
        if (json_text_is(warning, "code", like.code) && json_get_target(warning) == like.target &&
            strcmp(json_get_text(warning, "device"), like.device ? like.device : "") == 0)
            return true;
    }
    return false;
}

void result_add_error(struct result *result, const struct error *error)
{
    const enum status status = error->status == STATUS_OK ? STATUS_FAILED : error->status;
    const struct notice notice = {error->code, error->targeted ? error->target : NO_TARGET};
    const int cause = error_cause_length(error);
    json_t *object =
        json_push(result_part(result, "errors"),
                  notice_to_json(&notice, "", json_textf("%.*s", cause, error->message),
                                 error->message + cause));
    json_put(object, "fault", json_boolean(status == STATUS_FAILED && !error->faultless));
    json_put(object, "offset", error->located ? json_count(error->offset) : json_null());
    json_put(object, "length", error->located ? json_count(error->length) : json_null());
    if (result->status == STATUS_OK)
        result->status = status;
}
