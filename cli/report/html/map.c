/* A map view: a grid of cells, each with its key's symbol, so that it reads without colour. */
#include <string.h>

#include "cli/report/html/sections.h"
#include "cli/report/lookup.h"

#define COLUMNS_MAX 64
#define ROW_PX 18
#define WIDEST_CELL_PX 30

/* The tone is matched, never copied: it becomes a class. */
static const char *tone_of(const json_t *key)
{
    static const char *const tones[] = {"good", "notice", "warning", "bad"};
    for (size_t i = 0; i < COUNT_OF(tones); i++)
        if (strcmp(json_get_text(key, "tone"), tones[i]) == 0)
            return tones[i];
    return "none";
}

static void draw_legend(const json_t *legend, struct text *out)
{
    struct text entries = {0};
    EACH_JSON (key, legend) {
        text_add(&entries, "<li><span class=\"swatch tone-%s\">", tone_of(key));
        html_text(&entries, json_get_text(key, "symbol"));
        text_add(&entries, "</span>");
        html_text(&entries, json_get_text(key, "name"));
        text_add(&entries, "</li>");
    }
    html_enclose(out, "<ul class=\"legend\">", &entries, "</ul>\n");
}

static void draw_cell(const json_t *key, size_t cell, size_t columns, struct text *out)
{
    const double width = 100.0 / (double)columns, left = width * (double)(cell % columns);
    const size_t top = cell / columns * ROW_PX;
    text_add(out,
             "<g class=\"tone-%s\"><rect x=\"%.2f%%\" y=\"%zu\" width=\"%.2f%%\" height=\"%d\"/>"
             "<text x=\"%.2f%%\" y=\"%zu\">",
             tone_of(key), left, top, width, ROW_PX, left + width / 2, top + ROW_PX / 2);
    html_text(out, json_get_text(key, "symbol"));
    text_add(out, "</text></g>");
}

void html_map(const json_t *map, struct text *out)
{
    const json_t *const legend = json_object_get(map, "legend");
    const json_t *const cells = json_object_get(map, "cells");
    const double stated = json_get_number(map, "columns");
    const size_t columns = stated >= 1 && stated <= COLUMNS_MAX ? (size_t)stated : COLUMNS_MAX;
    const size_t rows = (size_t)divide_up(json_array_size(cells), columns);
    const double cell_bytes = json_get_number(map, "cell_bytes");

    draw_legend(legend, out);
    text_add(out,
             "<div class=\"map%s\" style=\"--columns:%zu;max-width:%zupx\">"
             "<svg role=\"img\" aria-label=\"map\" height=\"%zu\">\n",
             cell_bytes > 0 ? " labelled" : "", columns, columns * WIDEST_CELL_PX, rows * ROW_PX);
    for (size_t row = 0; row < rows && cell_bytes > 0; row++)
        text_add(out, "<text class=\"y\" x=\"-9\" y=\"%zu\" dy=\"13\">%s</text>", row * ROW_PX,
                 show(UNIT_BYTES, cell_bytes * (double)(row * columns)).text);
    for (size_t cell = 0; cell < json_array_size(cells); cell++)
        draw_cell(element_at(legend, json_array_get(cells, cell)), cell, columns, out);
    text_add(out, "</svg></div>\n");
    if (cell_bytes > 0)
        text_add(out, "<p class=\"aside\">Each cell is %s.</p>\n",
                 show(UNIT_BYTES, cell_bytes).text);
}
