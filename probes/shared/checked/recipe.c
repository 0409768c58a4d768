/* Recipes, and their stored form: writing it, and reading it as people save it. */
#include "probes/shared/checked/recipe.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/base/output.h"
#include "core/engine/scatter.h"
#include "probes/shared/checked/history.h"
#include "probes/shared/trace/words.h"

#define VERSION 1
#define FILE_LIMIT_BYTES (8 * MIB)
#define ACTIONS_LIMIT (2 * HISTORY_EVENTS)

enum { OP, OFFSET, LENGTH, FUA, BUFFER_OFFSET, PIECES, ALONGSIDE, COLUMNS };

static const struct {
    const char *name;
    uint64_t most;
} columns[COLUMNS] = {{"op"},
                      {"offset", UINT64_C(1) << 62},
                      {"length", GIB},
                      {"fua", 1},
                      {"buffer_offset", PAGE_BYTES - 1},
                      {"pieces", PIECES_LIMIT},
                      {"alongside", ACTIONS_LIMIT}};

void recipe_add(struct recipe *recipe, const struct load_action *action)
{
    recipe->actions = must_resize(recipe->actions, recipe->count + 1, sizeof *action);
    recipe->actions[recipe->count++] = *action;
}

struct recipe recipe_copy(const struct recipe *recipe)
{
    struct load_action *actions = must_allocate(recipe->count, sizeof *actions);
    for (size_t i = 0; i < recipe->count; i++)
        actions[i] = recipe->actions[i];
    return (struct recipe){actions, recipe->count};
}

void recipe_free(struct recipe *recipe)
{
    free(recipe->actions);
    *recipe = (struct recipe){0};
}

size_t recipe_alongside(const struct recipe *recipe, size_t index)
{
    size_t last = index;
    for (size_t end = recipe->count; end - last > 1;) {
        const size_t middle = (last + end) / 2;
        if (recipe->actions[middle].turn <= recipe->actions[index].last_turn)
            last = middle;
        else
            end = middle;
    }
    return last - index;
}

enum reset_kind recipe_reset(const struct recipe *recipe)
{
    for (size_t i = 0; i < recipe->count; i++)
        if (recipe->actions[i].reset)
            return recipe->actions[i].reset;
    return RESET_NONE;
}

void recipe_spell(const struct recipe *recipe, struct text *out)
{
    text_add(out, RECIPE_MARK "%d\n", VERSION);
    for (size_t i = 0; i < COLUMNS; i++)
        text_add(out, "%s%c", columns[i].name, i + 1 < COLUMNS ? ',' : '\n');
    for (size_t i = 0; i < recipe->count; i++) {
        const struct load_action *action = &recipe->actions[i];
        text_add(out, "%s,%" PRIu64 ",%u,%d,%u,%u,%zu\n", action_name(action), action->offset,
                 action->length, action->fua, action->buffer_offset,
                 action->pieces ? action->pieces : 1, recipe_alongside(recipe, i));
    }
}

struct recipe_parser {
    struct recipe *recipe;
    char separator; /* 0 until the heading */
    size_t cell_count, places[COLUMNS];
    enum reset_kind reset;
    char fault[160];
};

static bool faulty(struct recipe_parser *parser, const char *format, ...) PRINTF_LIKE(2, 3);

static bool faulty(struct recipe_parser *parser, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(parser->fault, sizeof parser->fault, format, arguments);
    va_end(arguments);
    return false;
}

static bool take_heading(struct recipe_parser *parser, char *line)
{
    char *cells[WORDS_LIMIT];
    parser->separator = line[strcspn(line, ",;\t")];
    parser->cell_count = line_split_heading(line, parser->separator, cells);
    for (size_t column = 0; column < COLUMNS; column++) {
        size_t *place = &parser->places[column];
        while (*place < parser->cell_count && strcasecmp(cells[*place], columns[column].name) != 0)
            ++*place;
        if (*place == parser->cell_count)
            return faulty(parser, "the heading lacks the column %s", columns[column].name);
    }
    return true;
}

static bool take_name(const char *word, struct load_action *action)
{
    static const struct load_action kinds[] = {{.op = OP_READ},
                                               {.op = OP_WRITE},
                                               {.op = OP_FLUSH},
                                               {.op = OP_ZERO},
                                               {.op = OP_DISCARD},
                                               {.op = OP_PING, .reset = RESET_DEVICE},
                                               {.op = OP_PING, .reset = RESET_CONTROLLER}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        *action = kinds[i];
        if (strcasecmp(word, action_name(action)) == 0)
            return true;
    }
    return false;
}

static bool check_action(struct recipe_parser *parser, const struct load_action *action)
{
    const bool placed = action->op != OP_FLUSH && !action->reset;
    if (placed ? action->length == 0 : action->length + action->offset > 0)
        return faulty(parser,
                      placed ? "its length is 0" : "a flush or a reset has no place: use 0");
    if ((action->fua && action->op != OP_WRITE) ||
        (action->op > OP_WRITE && (action->buffer_offset || action->pieces > 1)))
        return faulty(parser, "only a write takes fua, and only reads and writes have a buffer");
    if (action->reset && parser->reset && action->reset != parser->reset)
        return faulty(parser, "a trace has resets of one kind only");
    parser->reset = action->reset ? action->reset : parser->reset;
    return parser->recipe->count < ACTIONS_LIMIT ||
           faulty(parser, "a checked trace is limited to %d requests", ACTIONS_LIMIT);
}

static bool take_row(struct recipe_parser *parser, char *line)
{
    char *cells[WORDS_LIMIT];
    uint64_t numbers[COLUMNS];
    struct load_action action;
    const size_t count = line_split_cells(line, parser->separator, cells);
    if (count > parser->cell_count && *cells[parser->cell_count])
        return faulty(parser, "it has more columns than the heading");
    for (size_t i = 0; i < COLUMNS; i++) {
        if (parser->places[i] >= count)
            return faulty(parser, "it has too few columns");
        if (i != OP && (!word_is_number(cells[parser->places[i]], &numbers[i]) ||
                        numbers[i] > columns[i].most))
            return faulty(parser, "its %s must be a whole number of up to %" PRIu64,
                          columns[i].name, columns[i].most);
    }
    if (!take_name(cells[parser->places[OP]], &action))
        return faulty(parser, "its op is none of read, write, flush, zero, discard, device-reset "
                              "and controller-reset");
    action.offset = numbers[OFFSET];
    action.length = (uint32_t)numbers[LENGTH];
    action.fua = numbers[FUA];
    action.buffer_offset = (uint32_t)numbers[BUFFER_OFFSET];
    action.pieces = (uint32_t)numbers[PIECES];
    action.turn = parser->recipe->count;
    action.last_turn = action.turn + numbers[ALONGSIDE];
    if (!check_action(parser, &action))
        return false;
    recipe_add(parser->recipe, &action);
    return true;
}

static bool take_line(struct recipe_parser *parser, char *line)
{
    const char *first = line + (*line == '"');
    uint64_t version;
    if (strchr(line, '\r'))
        return faulty(parser, "it has a carriage return within. Save it with LF or CRLF line ends");
    if (strncasecmp(first, RECIPE_MARK, strlen(RECIPE_MARK)) == 0 &&
        read_digits(first + strlen(RECIPE_MARK), &version) && version > VERSION)
        return faulty(parser, "version %" PRIu64 " needs a newer strata", version);
    if (line_is_comment(first) || !line[strspn(line, ",;\t \"")])
        return true;
    return parser->cell_count ? take_row(parser, line) : take_heading(parser, line);
}

bool recipe_parse(struct recipe *recipe, const char *path, char *content, struct error *error)
{
    struct recipe_parser parser = {recipe};
    for (size_t number = 1; content; number++)
        if (!take_line(&parser, text_trim(strsep(&content, "\n"))))
            return fail(error, STATUS_INVALID, "trace", "%s, line %zu: %s", path, number,
                        parser.fault);
    return recipe->count > 0 || fail(error, STATUS_INVALID, "trace", "%s holds no requests", path);
}

/* The mark may have been lost in a spreadsheet. The heading is enough. */
bool recipe_is_at(const char *path)
{
    char head[4096];
    size_t length = 0;
    const size_t peeked = output_peek(path, head, sizeof head);
    for (size_t i = 0; i < peeked; i++) /* UTF-16 */
        if (head[i])
            head[length++] = head[i];
    head[length] = '\0';
    for (char *rest = head; rest;) {
        const char *line = strsep(&rest, "\n");
        if (strcasestr(line, RECIPE_MARK) ||
            (strcasestr(line, columns[ALONGSIDE].name) && strcasestr(line, columns[PIECES].name)))
            return true;
    }
    return false;
}

bool recipe_read(struct recipe *recipe, const char *path, struct error *error)
{
    struct text content = {0};
    const bool ok = file_read(path, FILE_LIMIT_BYTES, &content, error) &&
                    (strlen(text_string(&content)) == content.length ||
                     fail(error, STATUS_INVALID, "trace", "%s is not plain text", path)) &&
                    recipe_parse(recipe, path, content.bytes, error);
    text_free(&content);
    return ok;
}
