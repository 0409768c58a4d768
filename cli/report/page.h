/* Laying out text for a terminal. Whatever comes from a result goes out as printable text. */
#ifndef STRATA_CLI_REPORT_PAGE_H
#define STRATA_CLI_REPORT_PAGE_H

#include "core/base/text.h"
#include "core/result/json.h"

#define PAGE_COLUMNS 80

struct style {
    bool colour;
    bool blocks; /* bars of Unicode blocks, not of # */
};

/* What suits the descriptor: plain unless it is a terminal. It honours NO_COLOR. */
struct style style_for(int descriptor);

struct page {
    struct text *out;
    struct style style;
};

enum ink { INK_PLAIN, INK_BOLD, INK_RED, INK_GREEN, INK_YELLOW, INK_BLUE, INK_MAGENTA, INK_CYAN };
void page_ink(const struct page *page, enum ink ink);

/* Starts a block: a blank line if anything came before, then its title if it has one. */
void page_heading(const struct page *page, const char *title);

/* Adds `lead`, then the words, with further lines indented by `indent`. */
void add_wrapped(struct text *out, const char *lead, size_t indent, const char *foreign);
void add_repeated(struct text *out, const char *piece, size_t times);

/* Exactly `width` columns, of which `fraction` are filled. */
void page_bar(const struct page *page, double fraction, size_t width);

/* Ends a line, without trailing blanks. */
void page_end_line(const struct page *page);

/* One function for each kind of view (core/result/view.h). */
void draw_table(const struct page *page, const json_t *table);
void draw_series(const struct page *page, const json_t *series);
void draw_stack(const struct page *page, const json_t *stack);
void draw_map(const struct page *page, const json_t *map);

#endif
