#include "cli/report/html/markup.h"

#include <string.h>

json_t *html_part(const struct html_page *page, size_t result, const char *key)
{
    return json_object_get(page->results[result].document, key);
}

void html_text(struct text *out, const char *foreign)
{
    struct text printable = {0};
    text_add_printable(&printable, foreign);
    for (const char *at = text_string(&printable); *at != '\0';) {
        const size_t plain = strcspn(at, "&<>\"'");
        text_add_bytes(out, at, plain);
        at += plain;
        if (*at != '\0')
            text_add(out, "&#%d;", *at++);
    }
    text_free(&printable);
}

void html_wrap(struct text *out, const char *open, const char *foreign, const char *close)
{
    if (foreign == NULL || foreign[0] == '\0')
        return;
    text_add(out, "%s", open);
    html_text(out, foreign);
    text_add(out, "%s", close);
}

void html_enclose(struct text *out, const char *open, struct text *body, const char *close)
{
    if (body->length > 0) {
        text_add(out, "%s", open);
        text_add_bytes(out, body->bytes, body->length);
        text_add(out, "%s", close);
    }
    text_free(body);
}

void phrase_add(struct text *phrase, const char *separator, const char *part)
{
    if (part != NULL && part[0] != '\0')
        text_add(phrase, "%s%s", phrase->length > 0 ? separator : "", part);
}

json_t *group_for(json_t *groups, const char *key)
{
    /* Unchecked, because a key may hold a file name that is not UTF-8. */
    if (json_object_get(groups, key) == NULL)
        json_object_set_new_nocheck(groups, key, json_array());
    return json_object_get(groups, key);
}

enum unit unit_of(const json_t *object)
{
    return unit_named(json_get_text(object, "unit"));
}
