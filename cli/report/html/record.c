/* What was measured, where and how: all that someone else needs to repeat the run. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/report/html/sections.h"
#include "core/result/names.h"
#include "probes/shared/command.h"

#define INDENT_MAX 8

/* A key ends in its unit, which the value will show instead. */
static enum unit take_unit(char *key)
{
    static const struct {
        const char *suffix;
        enum unit unit;
    } suffixes[] = {{"_bytes_per_s", UNIT_BYTES_PER_S}, {"_bytes", UNIT_BYTES}, {"_ns", UNIT_NS}};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const size_t length = strlen(key), suffix = strlen(suffixes[i].suffix);
        if (length > suffix && strcmp(key + length - suffix, suffixes[i].suffix) == 0) {
            key[length - suffix] = '\0';
            return suffixes[i].unit;
        }
    }
    return UNIT_COUNT;
}

static void add_fact(const char *key, const json_t *value, struct text *out)
{
    char *const name = must_copy(key);
    const enum unit unit = take_unit(name);
    const bool as_in_sysfs = unit == UNIT_COUNT && json_is_number(value); /* nr_requests */
    for (char *at = name; !as_in_sysfs && (at = strchr(at, '_')) != NULL;)
        *at = ' ';
    const double number = json_as_number(value);
    const struct shown shown =
        show(unit == UNIT_COUNT && number != floor(number) ? UNIT_NUMBER : unit, number);
    const char *const words = json_is_boolean(value)  ? (json_is_true(value) ? "yes" : "no")
                              : json_is_number(value) ? shown.text
                                                      : json_string_value(value);
    if (words != NULL && words[0] != '\0') {
        text_add(out, "<div><dt>");
        html_text(out, name);
        html_wrap(out, "</dt><dd>", words, "</dd></div>");
    }
    free(name);
}

static bool is_listed(const char *key, const char *const *list)
{
    while (*list != NULL && strcmp(*list, key) != 0)
        list++;
    return *list != NULL;
}

/* Every scalar member but those of `shown_elsewhere`, which ends with NULL. */
static void add_facts(json_t *object, const char *const *shown_elsewhere, struct text *out)
{
    struct text facts = {0};
    for (void *at = json_object_iter(object); at != NULL; at = json_object_iter_next(object, at))
        if (!is_listed(json_object_iter_key(at), shown_elsewhere))
            add_fact(json_object_iter_key(at), json_object_iter_value(at), &facts);
    html_enclose(out, "<dl>", &facts, "</dl>\n");
}

static void add_layer(json_t *layer, struct text *out)
{
    static const char *const heading[] = {"depth", "kind", "name", "summary", NULL};
    text_add(out, "<li style=\"--depth:%.0f\"><p>",
             fmin(fmax(json_get_number(layer, "depth"), 0), INDENT_MAX));
    html_wrap(out, "<span class=\"tag\">", json_get_text(layer, "kind"), "</span> ");
    html_wrap(out, "<b>", json_get_text(layer, "name"), "</b> ");
    html_text(out, json_get_text(layer, "summary"));
    text_add(out, "</p>");
    add_facts(layer, heading, out);
    text_add(out, "</li>\n");
}

static void add_target(json_t *target, struct text *out)
{
    const bool labelled = json_get_text(target, "label")[0] != '\0';
    const char *const heading[] = {labelled ? "label" : "path", NULL};
    const json_t *const stack = json_object_get(target, "stack");
    html_wrap(out, "<h3>", target_name(target), "</h3>\n");
    add_facts(target, heading, out);

    struct text layers = {0};
    EACH_JSON (layer, stack)
        add_layer(layer, &layers);
    html_enclose(out, "<ol class=\"stack\">", &layers, "</ol>\n");
    EACH_JSON (slowdown, json_object_get(target, "slowdowns"))
        html_wrap(out, "<p class=\"note\"><span class=\"tag warning\">may slow it</span> ",
                  json_string_value(slowdown), "</p>\n");
}

/* The name that outlasts a reboot, if the word is a disk among the targets and had one. */
static const char *stable_word(const json_t *targets, const char *word)
{
    EACH_JSON (target, targets) {
        const json_t *top = json_array_get(json_object_get(target, "stack"), 0);
        if (strcmp(json_get_text(target, "path"), word) != 0)
            continue;
        EACH_JSON (name, json_object_get(top, "names"))
            if (is_stable_link(json_as_text(name)))
                return json_as_text(name);
    }
    return word;
}

/* The line may be pasted long after, when the disk holds something else. */
static void add_command(const json_t *argv, const json_t *targets, struct text *out)
{
    struct text line = {0};
    bool forced = false;
    EACH_JSON (word, argv) {
        if (strcmp(json_as_text(word), "--force") == 0)
            forced = true;
        else
            command_add_word(&line, stable_word(targets, json_as_text(word)));
    }
    html_wrap(out, "<h3>Command</h3>\n<pre class=\"command\">",
              text_string(&line) + (line.length > 0), "</pre>\n");
    if (forced)
        text_add(out, "<p>The run was also told to overwrite any signature that it found.</p>\n");
    text_free(&line);
}

void html_record(const struct html_page *page, size_t result)
{
    static const char *const nothing[] = {NULL};
    const json_t *const targets = html_part(page, result, "targets");
    EACH_JSON (target, targets)
        add_target(target, page->out);

    struct text host = {0};
    add_facts(html_part(page, result, "host"), nothing, &host);
    html_enclose(page->out, "<h3>Host</h3>\n", &host, "");
    add_command(html_part(page, result, "argv"), targets, page->out);
}
