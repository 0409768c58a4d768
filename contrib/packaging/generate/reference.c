/* The tables of docs/reference.md that the code has too, in Markdown. */
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "contrib/packaging/generate/generate.h"
#include "core/base/units.h"

#define NO_REAL_LIMIT (UINT64_C(1) << 62)

static void print_words(const char *words)
{
    for (const char *gap = ""; words && *words; gap = ", ") {
        const size_t length = strcspn(words, " ");
        printf("%s`%.*s`", gap, (int)length, words);
        words += length + strspn(words + length, " ");
    }
}

void print_reference_commands(void)
{
    const struct probe *command;
    puts(
        "| Command | Operands, at most | Findings that `--fail-if` takes by name |\n|---|---|---|");
    for (size_t i = 0; (command = command_at(i)); i++) {
        printf("| `%s` | %s | ", command->name,
               command->most_operands == SIZE_MAX ? "any"
                                                  : show_count(command->most_operands).text);
        print_words(command->figures);
        puts(" |");
    }
}

static struct shown bound(const struct option_spec *option, uint64_t value)
{
    struct shown days;
    switch (option->type) {
    case OPTION_SIZE:
    case OPTION_SIZE_LIST:
        return show_bytes(value);
    case OPTION_TIME:
        text_format(days.text, sizeof days.text, "%.0f days", (double)value / 86400e9);
        return (double)value > 2 * 86400e9 ? days : show_ns(value);
    case OPTION_PERCENT:
        return show(UNIT_FRACTION, (double)value / 1e6);
    default:
        return show_count(value);
    }
}

static void print_limits(const char *command, const struct option_spec *options)
{
    for (const struct option_spec *option = options; option && option->name; option++)
        if (option->most > 0 && option->most < NO_REAL_LIMIT)
            printf("| `%s%s--%s` | %s | %s |\n", command, *command ? " " : "", option->name,
                   bound(option, option->least).text, bound(option, option->most).text);
}

void print_reference_limits(void)
{
    puts("| Option | From | To |\n|---|---|---|");
    print_limits("", shared_options);
    for (size_t i = 0; command_at(i); i++)
        print_limits(command_at(i)->name, command_at(i)->options);
}
