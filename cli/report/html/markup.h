/* The page being written, and the only ways by which a result's text gets into it. */
#ifndef STRATA_CLI_REPORT_HTML_MARKUP_H
#define STRATA_CLI_REPORT_HTML_MARKUP_H

#include "core/result/view.h"

struct html_page {
    const struct result *results;
    const char *const *labels; /* never NULL; "" where the page has but one result */
    size_t count;
    struct text *out;
};

/* A top-level member of one of the page's results, or NULL. */
json_t *html_part(const struct html_page *page, size_t result, const char *key);

/* Escaped for an element or a quoted attribute, with control characters written out. */
void html_text(struct text *out, const char *foreign);

/* `open` and `close` are markup. Nothing at all is added if `foreign` is NULL or empty. */
void html_wrap(struct text *out, const char *open, const char *foreign, const char *close);

/* Moves `body` into `out` between `open` and `close`, unless it is empty, and frees it. */
void html_enclose(struct text *out, const char *open, struct text *body, const char *close);

/* Adds `part`, unless it is empty, to a list that `separator` divides. Escapes nothing. */
void phrase_add(struct text *phrase, const char *separator, const char *part);

/* The array at groups[key], made on first use. Groups keep the order of their first use. */
json_t *group_for(json_t *groups, const char *key);

enum unit unit_of(const json_t *object); /* its "unit" */

#endif
