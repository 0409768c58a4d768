/* A heat view: time across, latency upwards, and the darker a cell the more requests it holds. */
#include <math.h>

#include "cli/report/html/sections.h"

#define COLUMNS_MAX 64
#define BANDS_MAX 64
#define ROW_PX 16
#define AXIS_PX 20
#define FAINTEST 0.15

static double count_at(const json_t *band, size_t column)
{
    return fmax(0, json_as_number(json_array_get(json_object_get(band, "counts"), column)));
}

/* By logarithm: the few slow requests matter as much as the many. */
static void draw_band(const json_t *band, size_t row, size_t columns, double most, struct text *out)
{
    const double width = 100.0 / (double)columns;
    text_add(out, "<text class=\"y\" x=\"-9\" y=\"%zu\" dy=\"12\">%s</text>", row * ROW_PX,
             show(UNIT_NS, json_get_number(band, "from_ns")).text);
    for (size_t i = 0; i < columns; i++)
        if (count_at(band, i) > 0)
            text_add(out,
                     "<rect x=\"%.2f%%\" y=\"%zu\" width=\"%.2f%%\" height=\"%d\" "
                     "fill-opacity=\"%.2f\"><title>%s</title></rect>",
                     width * (double)i, row * ROW_PX, width, ROW_PX,
                     FAINTEST + (1 - FAINTEST) * log1p(count_at(band, i)) / log1p(most),
                     show(UNIT_COUNT, count_at(band, i)).text);
    text_add(out, "\n");
}

void html_heat(const json_t *heat, struct text *out)
{
    const json_t *const bands = json_object_get(heat, "bands");
    const size_t rows = (size_t)min_u64(BANDS_MAX, json_array_size(bands));
    const size_t columns = (size_t)min_u64(
        COLUMNS_MAX, json_array_size(json_object_get(json_array_get(bands, 0), "counts")));
    const double column_ns = json_get_number(heat, "column_ns");
    double most = 1;
    for (size_t i = 0; i < rows * columns; i++)
        most = fmax(most, count_at(json_array_get(bands, i / columns), i % columns));

    text_add(out,
             "<div class=\"map labelled heat\"><svg role=\"img\" aria-label=\"heat map\" "
             "height=\"%zu\">\n",
             rows * ROW_PX + AXIS_PX);
    for (size_t row = 0; row < rows && columns > 0; row++)
        draw_band(json_array_get(bands, row), row, columns, most, out);
    text_add(out,
             "<text class=\"x\" x=\"0\" y=\"%zu\" dy=\"15\">0</text>"
             "<text class=\"y\" x=\"100%%\" y=\"%zu\" dy=\"15\">%s</text></svg></div>\n",
             rows * ROW_PX, rows * ROW_PX, show(UNIT_NS, column_ns * (double)columns).text);
    text_add(out,
             "<p class=\"aside\">A heat map: each row holds the latencies from its label to twice "
             "that, and each column is %s. The strongest cell has %s.</p>\n",
             show(UNIT_NS, column_ns).text, show(UNIT_COUNT, most).text);
}
