/* The commands and options, as shell functions that the completion scripts look things up in. */
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "contrib/packaging/generate/generate.h"
#include "probes/fio/fio.h"
#include "probes/fio/language/option.h"

static bool takes_file(const struct option_spec *option)
{
    return option->type == OPTION_INPUT || option->type == OPTION_OUTPUT ||
           option->type == OPTION_OPERANDS;
}

static void print_choices(const struct option_spec *option)
{
    for (size_t i = 0; option->choice && option->choice(i); i++)
        printf(" %s", option->choice(i));
}

/* fio's job options have a table of their own. `middle` parts each name from its choices. */
static void print_job_options(const struct probe *command, const char *lead, const char *middle)
{
    for (size_t i = 0; command == &fio_probe && job_option_at(i); i++) {
        const struct job_option *option = job_option_at(i);
        printf("        '%s%.*s%s", lead, (int)strcspn(option->names, " "), option->names, middle);
        for (const struct choice *choice = option->choices; choice && choice->word; choice++)
            printf(" %s", choice->word);
        puts("'");
    }
}

static void print_bash_option(const struct option_spec *option)
{
    const char *const kind = option->type == OPTION_FLAG          ? "flag"
                             : takes_file(option)                 ? "file"
                             : option->type == OPTION_CHOICE_LIST ? "list"
                                                                  : "word";
    printf("        '--%s %s", option->name, kind);
    print_choices(option);
    puts("'");
    if (option->letter) {
        printf("        '-%c %s", option->letter, kind);
        print_choices(option);
        puts("'");
    }
}

void print_bash_tables(void)
{
    puts("_strata_load_commands() {\n    commands=(");
    for (size_t i = 0; command_at(i); i++)
        printf("        '%s'\n", command_at(i)->name);
    puts("    )\n}\n\n_strata_load_options() {\n    case $1 in");
    for (size_t i = 0; command_at(i); i++) {
        printf("    '%s') options+=(\n", command_at(i)->name);
        for (size_t n = 0; command_option_at(command_at(i), n); n++)
            print_bash_option(command_option_at(command_at(i), n));
        print_job_options(command_at(i), "--", " job");
        puts("    ) ;;");
    }
    puts("    esac\n}");
}

/* For use inside single quotes. `special` are the characters that need a backslash there. */
static void print_zsh_text(const char *text, const char *special)
{
    for (const char *at = text; *at; at++) {
        if (*at == '\'')
            fputs("'\\'", stdout);
        else if (strchr(special, *at))
            putchar('\\');
        putchar(*at);
    }
}

/* A specification for _arguments. */
static void print_zsh_option(const struct option_spec *option)
{
    const bool flag = option->type == OPTION_FLAG;
    if (option->letter)
        printf("        {-%c,--%s%s}'[", option->letter, option->name, flag ? "" : "=");
    else
        printf("        '--%s%s[", option->name, flag ? "" : "=");
    print_zsh_text(option->help, "[]:\\");
    putchar(']');
    if (!flag) {
        putchar(':');
        print_zsh_text(option->value_name, ":\\");
        putchar(':');
    }
    if (takes_file(option)) {
        fputs("_files", stdout);
    } else if (option->choice) {
        fputs(option->type == OPTION_CHOICE_LIST ? "_sequence compadd -" : "compadd -", stdout);
        print_choices(option);
    }
    puts("'");
}

void print_zsh_tables(void)
{
    puts("_strata_load_commands() {\n    names=(");
    for (size_t i = 0; command_at(i); i++) {
        printf("        '%s:", command_at(i)->name);
        print_zsh_text(command_at(i)->summary, "");
        puts("'");
    }
    puts("    )\n}\n\n_strata_load_options() {\n    case $1 in");
    for (size_t i = 0; command_at(i); i++) {
        printf("    '%s') specifications=(\n", command_at(i)->name);
        for (size_t n = 0; command_option_at(command_at(i), n); n++)
            print_zsh_option(command_option_at(command_at(i), n));
        print_job_options(command_at(i), "*--", "=-[job option]::value: _strata_job_value");
        puts("    ) ;;");
    }
    puts("    esac\n}");
}
