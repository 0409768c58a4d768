/* The page's frame, and the verdict with which it opens. */
#include "cli/report/html.h"

#include <stdlib.h>
#include <string.h>

#include "cli/report/html/chart.h"
#include "cli/report/html/sections.h"
#include "cli/report/notices.h"
#include "core/result/checks.h"
#include "core/result/failure.h"
#include "core/result/names.h"

#define NAMED_TARGETS_MAX 3

static const char *text_of(const struct html_page *page, size_t result, const char *key)
{
    return json_get_text(page->results[result].document, key);
}

static void describe_targets(const json_t *targets, struct text *phrase)
{
    const size_t count = json_array_size(targets);
    if (count > NAMED_TARGETS_MAX) {
        text_add(phrase, "%zu targets", count);
        return;
    }
    json_t *const names = names_choose(targets, NULL);
    for (size_t i = 0; i < count; i++)
        phrase_add(phrase, ", ", json_as_text(json_array_get(names, i)));
    const char *const model = json_get_text(json_array_get(targets, 0), "model");
    if (count == 1 && model[0] != '\0')
        text_add(phrase, " (%s)", model);
    json_decref(names);
}

static bool all_agree(const struct html_page *page, const char *key)
{
    for (size_t i = 1; i < page->count; i++)
        if (strcmp(text_of(page, i, key), text_of(page, 0, key)) != 0)
            return false;
    return page->count > 0 && text_of(page, 0, key)[0] != '\0';
}

static void describe_page(const struct html_page *page, struct text *title)
{
    if (all_agree(page, "title")) {
        text_add(title, "%s", text_of(page, 0, "title"));
        return;
    }
    text_add(title, "strata %s", all_agree(page, "probe") ? text_of(page, 0, "probe") : "report");

    struct text subject = {0};
    if (page->count == 1)
        describe_targets(html_part(page, 0, "targets"), &subject);
    else
        text_add(&subject, "%zu results", page->count);
    phrase_add(title, ": ", text_string(&subject));
    text_free(&subject);
}

/* The policy makes sure of what the escaping already does: nothing runs and nothing is fetched. */
static void open_page(const struct html_page *page)
{
    struct text title = {0};
    describe_page(page, &title);
    text_add(page->out,
             "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
             "<meta http-equiv=\"Content-Security-Policy\" "
             "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
             "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n");
    html_wrap(page->out, "<title>", text_string(&title), "</title>\n");
    html_style(page->out);
    text_add(page->out, "</head><body><main>\n");
    chart_define_markers(page->out);
    html_wrap(page->out, "<h1>", text_string(&title), "</h1>\n");
    text_free(&title);
}

/* "2026-01-31T12:00:00Z" reads "2026-01-31 12:00 UTC". */
static struct shown show_date(const char *stamp)
{
    struct shown date = {""};
    if (strlen(stamp) == strlen("2026-01-31T12:00:00Z"))
        text_format(date.text, sizeof date.text, "%.10s %.5s UTC", stamp, stamp + 11);
    return date;
}

static void add_provenance(const struct html_page *page, size_t result)
{
    static const char *const separator = " \xc2\xb7 ";
    const json_t *const host = html_part(page, result, "host");
    struct text line = {0};
    if (page->count > 1) {
        describe_targets(html_part(page, result, "targets"), &line);
        phrase_add(&line, separator, text_of(page, result, "probe"));
    }
    phrase_add(&line, separator, show_date(text_of(page, result, "started")).text);
    phrase_add(&line, separator, json_get_text(host, "name"));
    phrase_add(&line, separator, json_get_text(host, "system"));
    phrase_add(&line, " ", json_get_text(host, "kernel"));
    if (text_of(page, result, "strata")[0] != '\0')
        text_add(&line, "%sstrata %s", separator, text_of(page, result, "strata"));
    html_wrap(page->out, "<p class=\"aside\">", text_string(&line), "</p>\n");
    text_free(&line);
}

static void add_remark(const json_t *remark, const char *gravity, struct text *out)
{
    text_add(out, "<p class=\"remark\"><span class=\"tag %s\">%s", gravity, gravity);
    html_wrap(out, ": ", json_get_text(remark, "code"), "");
    text_add(out, "</span> ");
    html_text(out, json_get_text(remark, "message"));
    text_add(out, "</p>\n");
}

static void add_checks(const struct result *result, struct text *out)
{
    static const char *const tones[] = {"", " pass", " warning", " error"};
    const json_t *checks = result_part(result, "checks"), *targets = result_part(result, "targets");
    const bool several = json_array_size(targets) > 1;
    struct text rows = {0};
    for (int outcome = CHECK_FAIL; outcome >= CHECK_NOT_RUN; outcome--) {
        EACH_JSON (check, checks) {
            const char *target = target_name(json_array_get(targets, json_get_target(check)));
            if ((int)check_outcome_of(check) != outcome)
                continue;
            text_add(&rows, "<tr><td><span class=\"tag%s\">", tones[outcome]);
            html_text(&rows, json_get_text(check, "outcome"));
            text_add(&rows, "</span></td><td>");
            html_wrap(&rows, "", several ? target : "", ": ");
            html_text(&rows, json_get_text(check, "name"));
            text_add(&rows, "</td><td class=\"reason\">");
            html_text(&rows, json_get_text(check, "reason"));
            text_add(&rows, "</td></tr>\n");
        }
    }
    html_enclose(out,
                 "<div class=\"scroll\"><table class=\"checks\"><thead><tr><th>outcome</th>"
                 "<th>check</th><th>reason</th></tr></thead><tbody>\n",
                 &rows, "</tbody></table></div>\n");
}

/* A page is read from the top, so the sentence that ends a text report comes first. */
static void add_verdict(const struct html_page *page, size_t index)
{
    const struct result *const result = &page->results[index];
    const json_t *const summary = result_part(result, "summary");
    const char *const word = text_of(page, index, "verdict");
    const bool ok = strcmp(text_of(page, index, "status"), "ok") == 0;
    const bool sound = ok && (!*word || strcmp(word, "pass") == 0);
    const size_t sentences = json_array_size(summary) - (*word && json_array_size(summary) > 0);
    struct text verdict = {0};
    html_wrap(&verdict, "<p class=\"answer\">", json_as_text(json_array_get(summary, sentences)),
              "</p>\n");
    if (!ok)
        html_wrap(&verdict, "<p class=\"status\">Status: ", text_of(page, index, "status"),
                  "</p>\n");
    EACH_JSON (error, result_part(result, "errors"))
        if (!error_repeats_verdict(result, error))
            add_remark(error, "error", &verdict);
    for (size_t i = 0; i < sentences; i++)
        html_wrap(&verdict, "<p>", json_as_text(json_array_get(summary, i)), "</p>\n");
    json_t *const warnings = merged_warnings(result, SIZE_MAX);
    EACH_JSON (warning, warnings)
        add_remark(warning, "warning", &verdict);
    json_decref(warnings);

    html_wrap(page->out, "<h2 class=\"result\">", page->labels[index], "</h2>\n");
    add_provenance(page, index);
    html_enclose(page->out, sound ? "<div class=\"verdict\">" : "<div class=\"verdict failed\">",
                 &verdict, "</div>\n");
    if (has_lead_views(result))
        html_lead_views(page, index);
    else
        add_checks(result, page->out);
}

static void add_charts(const struct html_page *page)
{
    struct text charts = {0};
    struct html_page part = *page;
    part.out = &charts;
    html_events(&part);
    html_figures(&part);
    html_latency_by_depth(&part);
    html_latency_distribution(&part);
    html_timelines(&part);
    html_enclose(page->out, "<section id=\"charts\"><h2>Charts</h2>\n", &charts, "</section>\n");
}

static void add_section(const struct html_page *page, const char *heading, size_t result,
                        void (*add_body)(const struct html_page *page, size_t result))
{
    struct text opening = {0}, body = {0};
    struct html_page part = *page;
    part.out = &body;
    add_body(&part, result);
    text_add(&opening, "<section><h2>%s", heading);
    html_wrap(&opening, ": ", page->labels[result], "");
    text_add(&opening, "</h2>\n");
    html_enclose(page->out, text_string(&opening), &body, "</section>\n");
    text_free(&opening);
}

void report_html(const struct result *results, const char *const *labels, size_t count,
                 struct text *out)
{
    const char **const names = must_allocate(count + 1, sizeof *names);
    struct result *const ordered = must_allocate(count + 1, sizeof *ordered);
    size_t *const order = failed_first(results, count);
    json_t *const chosen = names_of_results(results, labels, count);
    for (size_t i = 0; i < count; i++) {
        ordered[i] = results[order[i]];
        names[i] = count > 1 ? json_as_text(json_array_get(chosen, order[i])) : "";
    }
    const struct html_page page = {ordered, names, count, out};

    open_page(&page);
    for (size_t i = 0; i < count; i++)
        add_verdict(&page, i);
    for (size_t i = 0; i < count; i++)
        if (has_lead_views(&ordered[i]))
            add_section(&page, "Evidence", i, html_tables);
    add_charts(&page);
    for (size_t i = 0; i < count; i++)
        if (!has_lead_views(&ordered[i]))
            add_section(&page, "Tables", i, html_tables);
    for (size_t i = 0; i < count; i++)
        add_section(&page, "Set-up", i, html_record);
    text_add(out, "</main></body></html>\n");
    json_decref(chosen);
    free(order);
    free(ordered);
    free(names);
}
