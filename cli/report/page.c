#include "cli/report/page.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *environment(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

struct style style_for(int descriptor)
{
    const char *locale = environment("LC_ALL");
    locale = *locale ? locale : environment("LC_CTYPE");
    locale = *locale ? locale : environment("LANG");
    const bool terminal = isatty(descriptor) && strcmp(environment("TERM"), "dumb") != 0;
    return (struct style){
        .colour = terminal && !*environment("NO_COLOR"),
        .blocks = terminal && (strcasestr(locale, "utf-8") || strcasestr(locale, "utf8")),
    };
}

void page_ink(const struct page *page, enum ink ink)
{
    static const int codes[] = {0, 1, 31, 32, 33, 34, 35, 36};
    if (page->style.colour)
        text_add(page->out, "\033[%dm", codes[ink]);
}

void page_heading(const struct page *page, const char *title)
{
    if (page->out->length > 0)
        text_add(page->out, "\n");
    if (!*title)
        return;
    page_ink(page, INK_BOLD);
    add_wrapped(page->out, "", 0, title);
    page_ink(page, INK_PLAIN);
}

/* Whether the word at `word` is a unit, which stays on the line of its number. */
static bool is_unit(const char *word)
{
    static const char *const units[] = {"B",  "KiB", "MiB", "GiB", "TiB",
                                        "ns", "us",  "ms",  "s",   NULL};
    const size_t length = strcspn(word, " /.,;:)");
    for (const char *const *unit = units; *unit; unit++)
        if (strlen(*unit) == length && strncmp(word, *unit, length) == 0)
            return true;
    return false;
}

void add_wrapped(struct text *out, const char *lead, size_t indent, const char *foreign)
{
    struct text words = {0};
    text_add_printable(&words, foreign);
    text_add(out, "%s", lead);
    size_t column = indent ? indent : text_width(lead);
    bool fresh = true;
    for (char *word = words.bytes, *rest; word; word = rest) {
        rest = strchr(word, ' ');
        if (rest && is_unit(rest + 1))
            rest = strchr(rest + 1, ' ');
        if (rest)
            *rest++ = '\0';
        const size_t width = text_width(word);
        if (!fresh && column + 1 + width > PAGE_COLUMNS) {
            text_add(out, "\n%*s", (int)indent, "");
            column = indent;
            fresh = true;
        }
        text_add(out, "%s%s", fresh ? "" : " ", word);
        column += width + !fresh;
        fresh = false;
    }
    text_add(out, "\n");
    text_free(&words);
}

void add_repeated(struct text *out, const char *piece, size_t times)
{
    for (size_t i = 0; i < times; i++)
        text_add_bytes(out, piece, strlen(piece));
}

void page_bar(const struct page *page, double fraction, size_t width)
{
    static const char *const parts[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    const size_t steps = page->style.blocks ? 8 : 1;
    const size_t filled =
        fraction > 0 ? (size_t)round(fmin(fraction, 1) * (double)(width * steps)) : 0;
    page_ink(page, INK_CYAN);
    add_repeated(page->out, page->style.blocks ? "█" : "#", filled / steps);
    text_add(page->out, "%s", parts[filled % steps]);
    page_ink(page, INK_PLAIN);
    add_repeated(page->out, " ", width - (filled + steps - 1) / steps);
}

void page_end_line(const struct page *page)
{
    struct text *out = page->out;
    while (out->length > 0 && out->bytes[out->length - 1] == ' ')
        out->length--;
    text_add(out, "\n");
}
