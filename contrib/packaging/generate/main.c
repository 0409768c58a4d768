/* Fills in the manual page, the reference or a completion from the option tables: template in, file
 * out. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "contrib/packaging/generate/generate.h"
#include "core/base/memory.h"
#include "core/base/text.h"

static const struct {
    const char *marker;
    void (*print)(void);
} parts[] = {
    {"@MANUAL_HEADING@", print_manual_heading},
    {"@FLEET_HEADING@", print_fleet_heading},
    {"@MANUAL_COMMANDS@", print_manual_commands},
    {"@MANUAL_OPTIONS@", print_manual_options},
    {"@BASH_TABLES@", print_bash_tables},
    {"@ZSH_TABLES@", print_zsh_tables},
    {"@MANUAL_QUESTIONS@", print_manual_questions},
    {"@REFERENCE_COMMANDS@", print_reference_commands},
    {"@REFERENCE_LIMITS@", print_reference_limits},
};

/* A Markdown page is its own template: its marker stays, and the table under it is made anew. */
static void print_line(const char *line)
{
    static bool in_old_table;
    in_old_table &= *line == '|';
    if (in_old_table)
        return;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (strstr(line, parts[i].marker)) {
            in_old_table = text_starts_with(line, "<!--");
            fputs(in_old_table ? line : "", stdout);
            parts[i].print();
            return;
        }
    }
    fputs(line, stdout);
}

int main(void)
{
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) >= 0)
        print_line(line);
    free(line);
    if (ferror(stdin) || fflush(stdout) != 0 || ferror(stdout)) {
        perror("generate");
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
