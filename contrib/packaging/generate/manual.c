/* The commands and options, in man(7) markup. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli/commands.h"
#include "contrib/packaging/generate/generate.h"
#include "core/base/memory.h"
#include "probes/fio/fio.h"
#include "probes/fio/language/option.h"

#define SOURCE_LINE_LETTERS 60

/* `prose` is broken into short lines, and a newline in it starts a paragraph. */
static void print_escaped(const char *text, bool prose)
{
    size_t column = 0;
    for (const char *at = text; *at; at++) {
        const bool fold = prose && *at == ' ' && column > SOURCE_LINE_LETTERS && at[1] > ' ';
        if (fold || *at == '\n') {
            at += strspn(at + 1, "\n");
            fputs(fold ? "\n" : "\n.PP\n", stdout);
            column = 0;
            continue;
        }
        if (column++ == 0 && *at == '.')
            fputs("\\&", stdout);
        const char *const escape = *at == '\\'   ? "\\e"
                                   : *at == '-'  ? "\\-"
                                   : *at == '\'' ? "\\(aq"
                                                 : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(*at);
    }
}

static void print_between(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    print_escaped(text, false);
    fputs(after, stdout);
}

/* Capitalised and given its full stop. */
static void print_sentence(const char *phrase)
{
    struct text sentence = {0};
    text_add(&sentence, "%s", phrase);
    if (sentence.length > 0) {
        sentence.bytes[0] = (char)toupper((unsigned char)phrase[0]);
        if (!strchr(".?", phrase[sentence.length - 1]))
            text_add(&sentence, ".");
        print_escaped(text_string(&sentence), true);
        putchar('\n');
    }
    text_free(&sentence);
}

static void print_option(const struct option_spec *option)
{
    puts(".TP");
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    print_between("\\fB\\-\\-", option->name, "\\fR");
    if (option->value_name)
        print_between(" \\fI", option->value_name, "\\fR");
    putchar('\n');
    print_sentence(option->help);
    for (size_t i = 0; option->choice && option->choice(i); i++)
        print_between(i == 0 ? "Values:\n.BR " : ".BR ", option->choice(i),
                      option->choice(i + 1) ? " ,\n" : " .\n");
}

static bool is_shared(const struct option_spec *option)
{
    for (const struct option_spec *shared = shared_options; shared->name; shared++)
        if (shared == option)
            return true;
    return false;
}

static void print_command_options(const struct probe *command)
{
    const struct option_spec *option;
    for (size_t i = 0; (option = command_option_at(command, i)); i++)
        if (!is_shared(option))
            print_option(option);
    const char *opening = ".PP\nShared options:\n.B \\-\\-";
    for (size_t i = 0; (option = command_option_at(command, i)); i++) {
        if (is_shared(option)) {
            print_between(opening, option->name, "\n");
            opening = ".B \\-\\-";
        }
    }
}

static void print_job_options(void)
{
    puts(".PP\nJob options, which mean what they do in\n.BR fio (1):");
    for (size_t i = 0; job_option_at(i); i++)
        printf(".B \\-\\-%.*s\n", (int)strcspn(job_option_at(i)->names, " "),
               job_option_at(i)->names);
}

static void print_command(const struct probe *command)
{
    print_between(".SS strata ", command->name, "");
    if (command->operands && *command->operands)
        print_between(" ", command->operands, "");
    putchar('\n');
    print_sentence(command->description ? command->description : command->summary);
    print_command_options(command);
    if (command == &fio_probe)
        print_job_options();
    if (command->figures) {
        puts(".PP\nFindings that\n.B \\-\\-fail\\-if\ntakes by name:");
        print_escaped(command->figures, true);
        putchar('\n');
    }
    for (size_t i = 0; i < COUNT_OF(command->examples) && command->examples[i].command; i++) {
        print_between(".TP\n$ \\fB", command->examples[i].command, "\\fR\n");
        print_sentence(command->examples[i].purpose);
    }
}

/* SOURCE_DATE_EPOCH is how packagers ask for a reproducible date. */
static void print_heading(const char *title)
{
    const char *const epoch = getenv("SOURCE_DATE_EPOCH");
    const time_t when = epoch && *epoch ? (time_t)strtoll(epoch, NULL, 10) : time(NULL);
    struct tm utc;
    char date[32] = "";
    if (gmtime_r(&when, &utc))
        strftime(date, sizeof date, "%Y-%m-%d", &utc);
    printf(".TH %s 1 %s \"strata %s\" \"User Commands\"\n", title, date, STRATA_VERSION);
}

void print_manual_heading(void)
{
    print_heading("STRATA");
}

void print_fleet_heading(void)
{
    print_heading("STRATA-FLEET");
}

void print_manual_questions(void)
{
    for (size_t i = 0; command_at(i); i++) {
        if (command_question_at(i))
            print_between(".PD\n.SS ", command_question_at(i), "\n.PD 0\n");
        print_between(".TP 14\n\\fB", command_at(i)->name, "\\fR\n");
        print_sentence(command_at(i)->summary);
    }
    puts(".PD");
}

void print_manual_commands(void)
{
    for (size_t i = 0; command_at(i); i++)
        print_command(command_at(i));
}

void print_manual_options(void)
{
    for (const struct option_spec *option = shared_options; option->name; option++)
        print_option(option);
}
