#include "drivers/sampling/symbols.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "drivers/os/sysfs.h"

#define GROWTH 16384

static uint32_t add_name(struct symbols *symbols, const char *name, size_t length)
{
    const uint32_t offset = (uint32_t)symbols->names.length;
    text_add_bytes(&symbols->names, name, length);
    text_add_bytes(&symbols->names, "", 1);
    return offset;
}

/* "ffffffffc0a01000 t null_queue_rq\t[null_blk]". False if the address is hidden. */
static bool add_line(struct symbols *symbols, const char *line)
{
    char *rest;
    const uint64_t address = strtoull(line, &rest, 16);
    if (rest[0] != ' ' || !rest[1] || !strchr("tTwW", rest[1]) || rest[2] != ' ')
        return true;
    if (address == 0)
        return false;
    if (symbols->count % GROWTH == 0)
        symbols->at = must_resize(symbols->at, symbols->count + GROWTH, sizeof *symbols->at);
    const char *name = rest + 3, *module = strchr(name, '[');
    struct symbol *symbol = &symbols->at[symbols->count++];
    *symbol = (struct symbol){address, add_name(symbols, name, strcspn(name, "\t\n"))};
    if (module)
        symbol->module = add_name(symbols, module + 1, strcspn(module + 1, "]"));
    return true;
}

static int by_address(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

void symbols_load(struct symbols *symbols)
{
    char path[PATH_MAX], *line = NULL;
    size_t room = 0;
    *symbols = (struct symbols){0};
    add_name(symbols, "", 0);
    text_format(path, sizeof path, "%s/proc/kallsyms", system_root());
    FILE *table = fopen(path, "re");
    while (table && getline(&line, &room, table) > 0 && add_line(symbols, line))
        continue;
    free(line);
    if (table)
        fclose(table);
    if (symbols->count > 0)
        qsort(symbols->at, symbols->count, sizeof *symbols->at, by_address);
}

void symbols_free(struct symbols *symbols)
{
    free(symbols->at);
    text_free(&symbols->names);
}

const struct symbol *symbol_at(const struct symbols *symbols, uint64_t address)
{
    size_t low = 0, high = symbols->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (symbols->at[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &symbols->at[low - 1] : NULL;
}
