/* The order of the text report: targets, views, notices and the summary. */
#include "cli/report/text.h"

#include <math.h>
#include <string.h>

#include "cli/report/notices.h"
#include "core/result/view.h"

#define TARGETS_SHOWN 8
#define WARNINGS_OF_A_CODE 4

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
    for (size_t i = 0; i < json_array_size(targets) && json_array_size(targets) <= TARGETS_SHOWN;
         i++) {
        const json_t *target = json_array_get(targets, i);
        struct text line = {0};
        describe_target(&line, target);
        page_ink(page, INK_BOLD);
        add_wrapped(page->out, "", 2, text_string(&line));
        page_ink(page, INK_PLAIN);
        text_free(&line);
        EACH_JSON (slowdown, json_object_get(target, "slowdowns"))
            if (!json_contains(result_part(result, "summary"), slowdown))
                add_wrapped(page->out, "  ! ", 4, json_as_text(slowdown));
    }
}

/* Tabs are kept, as other tools' layouts depend on them. */
static void draw_lines(const struct page *page, const json_t *lines)
{
    EACH_JSON (entry, lines) {
        struct text line = {0};
        text_add(&line, "%s", json_as_text(entry));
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

static void draw_remark(const struct page *page, enum ink ink, json_t *line)
{
    page_ink(page, ink);
    add_wrapped(page->out, "", 2, json_as_text(line));
    page_ink(page, INK_PLAIN);
    json_decref(line);
}

/* Takes over `remarks`. */
static void draw_remarks(const struct page *page, enum ink ink, const char *kind, json_t *remarks)
{
    EACH_JSON (remark, remarks)
        draw_remark(page, ink,
                    json_textf("%s (%s): %s", kind, json_get_text(remark, "code"),
                               json_get_text(remark, "message")));
    json_decref(remarks);
}

static void draw_errors(const struct page *err, const struct result *result, bool answer_follows)
{
    bool died = false;
    EACH_JSON (error, result_part(result, "errors")) {
        died = died || json_text_is(error, "code", "died");
        if (!answer_follows || !error_repeats_verdict(result, error))
            draw_remark(err, INK_RED, json_textf("strata: %s", json_get_text(error, "message")));
    }
    if (!died && json_text_is(result->document, "status", "interrupted"))
        text_add(err->out, "strata: interrupted; the result holds what was measured until then\n");
}

void report_notices(const struct result *result, const struct page *err)
{
    draw_remarks(err, INK_YELLOW, "warning", merged_warnings(result, WARNINGS_OF_A_CODE));
    draw_errors(err, result, false);
}

static bool is_classic(const struct result *result)
{
    return json_array_size(result_part(result, "classic")) > 0;
}

void report_evidence(const struct result *result, const struct page *out, const struct page *err)
{
    const json_t *views = result_part(result, "views"), *summary = result_part(result, "summary");
    if (is_classic(result) || json_array_size(views) + json_array_size(summary) == 0) {
        draw_lines(out, result_part(result, "classic"));
        report_notices(result, err);
        return;
    }
    if (*json_get_text(result->document, "title")) {
        page_heading(out, json_get_text(result->document, "title"));
        const size_t targets = json_array_size(result_part(result, "targets"));
        text_add(out->out, "%s", targets > 0 && targets <= TARGETS_SHOWN ? "\n" : "");
    }
    draw_targets(out, result);
    EACH_JSON (view, views)
        if (!view_is_placed(view, PLACE_PAGE) && !view_is_placed(view, PLACE_LEAD))
            draw_view(out, view);
    EACH_JSON (view, views)
        if (view_is_placed(view, PLACE_LEAD))
            draw_view(out, view);
    json_t *caveats = has_lead_views(result) ? json_array() : merged_caveats(result),
           *warnings = merged_warnings(result, WARNINGS_OF_A_CODE);
    if (json_array_size(caveats) + json_array_size(warnings) > 0)
        page_heading(out, "");
    draw_remarks(out, INK_PLAIN, "not checked", caveats);
    draw_remarks(out, INK_YELLOW, "warning", warnings);
    if (json_array_size(summary) > 0)
        page_heading(out, "");
    draw_errors(err, result, true);
}

void report_answer(const struct result *result, const struct page *out)
{
    const json_t *summary = is_classic(result) ? NULL : result_part(result, "summary");
    const char *verdict = json_get_text(result->document, "verdict");
    for (size_t i = 0; i < json_array_size(summary); i++) {
        const bool closing = *verdict && i + 1 == json_array_size(summary);
        if (closing)
            page_ink(out, strcmp(verdict, "pass") == 0 ? INK_GREEN : INK_RED);
        add_wrapped(out->out, "", 0, json_as_text(json_array_get(summary, i)));
        if (closing)
            page_ink(out, INK_PLAIN);
    }
}

void report_text(const struct result *result, const struct page *out, const struct page *err)
{
    report_evidence(result, out, err);
    report_answer(result, out);
}
