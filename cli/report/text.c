#include "cli/report/text.h"

#include <math.h>
#include <string.h>

#include "core/base/units.h"

#define TARGETS_SHOWN 8

static void add_fact(struct text *line, const char *before, const char *fact)
{
    if (*fact)
        text_add(line, ", %s%s", before, fact);
}

static void describe_target(struct text *line, const json_t *target)
{
    const char *kind = json_get_text(target, "kind"), *driver = json_get_text(target, "driver");
    const double size_bytes = json_get_number(target, "size_bytes");
    const bool disk = strcmp(kind, "disk") == 0, sized = isfinite(size_bytes);
    const char *label = json_get_text(target, "label");
    text_add(line, *label ? "%s (%s):" : "%s%s:", label, json_get_text(target, "path"));
    if (sized)
        text_add(line, " %s", show(UNIT_BYTES, size_bytes).text);
    if (disk && strcmp(driver, "disk") != 0)
        text_add(line, " %s", driver);
    text_add(line, " %s", sized && strcmp(kind, "directory") == 0 ? "scratch file" : kind);
    if (*json_get_text(target, "filesystem"))
        text_add(line, " on %s", json_get_text(target, "filesystem"));
    add_fact(line, "", json_get_text(target, "model"));
    add_fact(line, "behind ", json_get_text(target, "controller_driver"));
    if (disk && json_get_number(target, "logical_block_bytes") != 512)
        text_add(line, ", %.0f-byte sectors", json_get_number(target, "logical_block_bytes"));
}

static void draw_targets(const struct page *page, const struct result *result)
{
    const json_t *targets = result_part(result, "targets");
    const bool described = strcmp(json_get_text(result->document, "probe"), "info") == 0;
    for (size_t i = 0; i < json_array_size(targets) && json_array_size(targets) <= TARGETS_SHOWN;
         i++) {
        const json_t *target = json_array_get(targets, i);
        const json_t *slowdowns = described ? NULL : json_object_get(target, "slowdowns");
        struct text line = {0};
        describe_target(&line, target);
        page_ink(page, INK_BOLD);
        add_wrapped(page->out, "", 2, text_string(&line));
        page_ink(page, INK_PLAIN);
        text_free(&line);
        for (size_t j = 0; j < json_array_size(slowdowns); j++)
            add_wrapped(page->out, "  ! ", 4, json_as_text(json_array_get(slowdowns, j)));
    }
}

/* Tabs are kept, as other tools' layouts depend on them. */
static void draw_lines(const struct page *page, const json_t *lines)
{
    for (size_t i = 0; i < json_array_size(lines); i++) {
        struct text line = {0};
        text_add(&line, "%s", json_as_text(json_array_get(lines, i)));
        for (char *rest = line.bytes; rest;) {
            text_add_printable(page->out, strsep(&rest, "\t"));
            text_add(page->out, rest ? "\t" : "\n");
        }
        text_free(&line);
    }
}

static void draw_note(const struct page *page, const json_t *note)
{
    page_heading(page, "");
    add_wrapped(page->out, "", 0, json_get_text(note, "text"));
}

static void draw_verbatim(const struct page *page, const json_t *verbatim)
{
    page_heading(page, json_get_text(verbatim, "title"));
    draw_lines(page, json_object_get(verbatim, "lines"));
}

static void draw_view(const struct page *page, const json_t *view)
{
    static const struct {
        const char *kind;
        void (*draw)(const struct page *page, const json_t *view);
    } kinds[] = {{"table", draw_table}, {"series", draw_series},     {"stack", draw_stack},
                 {"map", draw_map},     {"verbatim", draw_verbatim}, {"note", draw_note}};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(json_get_text(view, "kind"), kinds[i].kind) == 0)
            kinds[i].draw(page, view);
}

static void draw_notices(const struct page *page, const json_t *notices, bool errors)
{
    for (size_t i = 0; i < json_array_size(notices); i++) {
        const json_t *notice = json_array_get(notices, i);
        struct text line = {0};
        if (errors)
            text_add(&line, "strata: %s", json_get_text(notice, "message"));
        else
            text_add(&line, "warning (%s): %s", json_get_text(notice, "code"),
                     json_get_text(notice, "message"));
        page_ink(page, errors ? INK_RED : INK_YELLOW);
        add_wrapped(page->out, "", 2, text_string(&line));
        page_ink(page, INK_PLAIN);
        text_free(&line);
    }
}

static void draw_ending(const struct page *err, const struct result *result)
{
    draw_notices(err, result_part(result, "errors"), true);
    if (strcmp(json_get_text(result->document, "status"), "interrupted") == 0)
        text_add(err->out, "strata: interrupted; the result holds what was measured until then\n");
}

void report_notices(const struct result *result, const struct page *err)
{
    draw_notices(err, result_part(result, "warnings"), false);
    draw_ending(err, result);
}

void report_text(const struct result *result, const struct page *out, const struct page *err)
{
    const json_t *views = result_part(result, "views"), *summary = result_part(result, "summary");
    const json_t *classic = result_part(result, "classic"),
                 *warnings = result_part(result, "warnings");
    if (json_array_size(classic) > 0 || json_array_size(views) + json_array_size(summary) == 0) {
        draw_lines(out, classic);
        report_notices(result, err);
        return;
    }
    if (*json_get_text(result->document, "title")) {
        page_heading(out, json_get_text(result->document, "title"));
        const size_t targets = json_array_size(result_part(result, "targets"));
        text_add(out->out, "%s", targets > 0 && targets <= TARGETS_SHOWN ? "\n" : "");
    }
    draw_targets(out, result);
    for (size_t i = 0; i < json_array_size(views); i++)
        draw_view(out, json_array_get(views, i));
    if (json_array_size(summary) + json_array_size(warnings) > 0)
        page_heading(out, "");
    for (size_t i = 0; i < json_array_size(summary); i++)
        add_wrapped(out->out, "", 0, json_as_text(json_array_get(summary, i)));
    draw_notices(out, warnings, false);
    draw_ending(err, result);
}
