/* Tables in 80 columns. One that is too wide is continued below, with its first column again. */
#include "cli/report/page.h"

#include <math.h>

#include "core/base/memory.h"
#include "core/base/units.h"

#define COLUMNS_MAX 64
#define BAR_LEAST 6
#define BAR_MOST 32
#define PROSE_LEAST 20 /* a last column of text is wrapped if it gets this much room */
#define CELL_PADDING_LIMIT 200

struct column_plan {
    enum unit unit;
    bool bar;
    const char *title;
    size_t width;
    double peak;
};

/* The columns that are drawn side by side. */
struct panel {
    size_t columns[COLUMNS_MAX];
    size_t count, gap, bar_width;
};

static void add_cell(struct text *text, const json_t *cell, enum unit unit)
{
    if (json_is_string(cell))
        text_add_printable(text, json_string_value(cell));
    else if (json_is_object(cell))
        text_add(
            text, "%s",
            show(unit_named(json_get_text(cell, "unit")), json_get_number(cell, "value")).text);
    else if (json_is_boolean(cell))
        text_add(text, json_is_true(cell) ? "yes" : "no");
    else
        text_add(text, "%s", show(unit, json_as_number(cell)).text);
}

static struct column_plan lay_out(const json_t *column, const json_t *rows, size_t index)
{
    struct column_plan layout = {.unit = unit_named(json_get_text(column, "unit")),
                                 .title = json_get_text(column, "title"),
                                 .bar = json_is_true(json_object_get(column, "bar"))};
    struct text text = {0};
    text_add_printable(&text, layout.title);
    layout.width = text_width(text_string(&text));
    EACH_JSON (row, rows) {
        const json_t *cell = json_array_get(row, index);
        text_free(&text);
        add_cell(&text, cell, layout.unit);
        layout.width = (size_t)max_u64(layout.width, text_width(text_string(&text)));
        layout.peak = fmax(layout.peak, json_as_number(cell));
    }
    text_free(&text);
    layout.width = (size_t)min_u64(layout.width, CELL_PADDING_LIMIT);
    return layout;
}

static size_t panel_width(const struct column_plan *layouts, const struct panel *panel, size_t gap)
{
    size_t width = 0;
    for (size_t i = 0; i < panel->count; i++) {
        const struct column_plan *layout = &layouts[panel->columns[i]];
        const bool prose = i > 0 && i + 1 == panel->count && layout->unit == UNIT_TEXT;
        width +=
            (i ? gap : 0) + (prose ? (size_t)min_u64(layout->width, PROSE_LEAST) : layout->width);
    }
    return width;
}

/* Takes as many columns from `*next` on as fit. */
static struct panel fill_panel(const struct column_plan *layouts, size_t count, size_t *next)
{
    struct panel panel = {0};
    if (*next > 0 && layouts[0].width > 0)
        panel.columns[panel.count++] = 0;
    size_t bars = 0;
    for (bool first = true; *next < count; ++*next) {
        if (layouts[*next].width == 0)
            continue;
        panel.columns[panel.count++] = *next;
        if (!first && panel_width(layouts, &panel, 1) > PAGE_COLUMNS) {
            panel.count--;
            break;
        }
        bars += layouts[*next].bar;
        first = false;
    }
    panel.gap = panel_width(layouts, &panel, 2) <= PAGE_COLUMNS ? 2 : 1;
    const size_t spare =
        PAGE_COLUMNS - (size_t)min_u64(PAGE_COLUMNS, panel_width(layouts, &panel, panel.gap));
    if (bars > 0 && spare / bars > BAR_LEAST)
        panel.bar_width = (size_t)min_u64(BAR_MOST, spare / bars - 1);
    return panel;
}

static void draw_line(const struct page *page, const struct column_plan *layouts,
                      const struct panel *panel, const json_t *row)
{
    size_t column = 0;
    for (size_t i = 0; i < panel->count; i++) {
        const struct column_plan *layout = &layouts[panel->columns[i]];
        const json_t *cell = json_array_get(row, panel->columns[i]);
        struct text text = {0};
        if (row)
            add_cell(&text, cell, layout->unit);
        else
            text_add_printable(&text, layout->title);
        const size_t padding =
            layout->width - (size_t)min_u64(layout->width, text_width(text_string(&text)));
        const bool left = layout->unit == UNIT_TEXT;
        add_repeated(page->out, " ", (i ? panel->gap : 0) + (left ? 0 : padding));
        column += i ? panel->gap : 0;
        if (left && i + 1 == panel->count && text.length > 0) {
            add_wrapped(page->out, "", column, text_string(&text));
            text_free(&text);
            return;
        }
        text_add(page->out, "%s%*s", text_string(&text), left ? (int)padding : 0, "");
        text_free(&text);
        column += layout->width;
        if (layout->bar && panel->bar_width > 0) {
            text_add(page->out, " ");
            page_bar(page, json_as_number(cell) / layout->peak, panel->bar_width);
            column += 1 + panel->bar_width;
        }
    }
    page_end_line(page);
}

void draw_table(const struct page *page, const json_t *table)
{
    const json_t *columns = json_object_get(table, "columns"),
                 *rows = json_object_get(table, "rows");
    const size_t count = (size_t)min_u64(json_array_size(columns), COLUMNS_MAX);
    struct column_plan layouts[COLUMNS_MAX];
    bool titled = false;
    for (size_t i = 0; i < count; i++) {
        layouts[i] = lay_out(json_array_get(columns, i), rows, i);
        titled = titled || *layouts[i].title;
    }
    for (size_t next = 0; next < count && json_array_size(rows) > 0;) {
        page_heading(page, next == 0 ? json_get_text(table, "title") : "");
        const struct panel panel = fill_panel(layouts, count, &next);
        if (titled)
            draw_line(page, layouts, &panel, NULL);
        EACH_JSON (row, rows)
            draw_line(page, layouts, &panel, row);
    }
}
