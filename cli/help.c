/* --help and --version, from the tables of commands and options. */
#include "cli/help.h"

#include <string.h>

#include "cli/commands.h"
#include "cli/report/page.h"
#include "core/base/memory.h"
#include "core/engine/data.h"

#define HELP_COLUMN 22

static void add_entry(struct text *out, const char *term, const char *meaning)
{
    char lead[80];
    if (strlen(term) + 4 > HELP_COLUMN) {
        text_add(out, "  %s\n", term);
        term = "";
    }
    text_format(lead, sizeof lead, "  %-*s", HELP_COLUMN - 2, term);
    add_wrapped(out, lead, HELP_COLUMN, meaning);
}

void help_overview(struct text *out)
{
    text_add(out, "strata measures disks, controllers and filesystems, and says which is slow.\n\n"
                  "Usage: strata [COMMAND] TARGET... [OPTION]...\n\n");
    add_wrapped(out, "", 0,
                "A TARGET is a disk or partition, a raw character node, a file, or a directory, "
                "in which strata uses a scratch file. Nothing that exists is written to without "
                "--destroy.");
    text_add(out, "\nStart with these:\n"
                  "  strata list         Which disks are there?\n"
                  "  strata /dev/sdb     How fast is this one?\n"
                  "  strata layers /srv  Is it the disk, the driver or the filesystem?\n");
    for (size_t i = 0; command_at(i); i++) {
        if (command_question_at(i))
            text_add(out, "\n%s\n", command_question_at(i));
        add_entry(out, command_at(i)->name, command_at(i)->summary);
    }
    text_add(out,
             "\nExit codes: 0 measured, 1 the target failed, 2 bad arguments, 3 the write guard\n"
             "refused, 4 not possible here, 128+n signal n.\n\n"
             "strata COMMAND --help lists its options, and strata --version what is built in.\n");
}

static void add_option(struct text *out, const struct option_spec *option)
{
    struct text term = {0}, meaning = {0};
    if (option->letter)
        text_add(&term, "-%c, ", option->letter);
    text_add(&term, "--%s", option->name);
    if (option->value_name)
        text_add(&term, " %s", option->value_name);
    text_add(&meaning, "%s", option->help);
    for (size_t i = 0; option->choice && option->choice(i); i++)
        text_add(&meaning, "%s%s", i ? ", " : ". One of: ", option->choice(i));
    add_entry(out, text_string(&term), text_string(&meaning));
    text_free(&term);
    text_free(&meaning);
}

/* An option stands under the first heading whose groups have it. */
static const struct {
    const char *heading;
    uint32_t groups;
} sections[] = {
    {"Common options", 0},
    {"The workload", TAKES_LOAD | TAKES_RECORD | TAKES_QUEUE | TAKES_BACKEND | TAKES_SEED},
    {"Its range, pace and end", TAKES_RANGE | TAKES_SIZE | TAKES_PACE},
    {"Output", TAKES_OUTPUT | TAKES_LOG},
    {"The run", UINT32_MAX},
};

static size_t section_of(const struct probe *command, const struct option_spec *option)
{
    static const char *const common[] = {"op",     "record", "depth",  "time", "destroy", "dry-run",
                                         "resume", "json",   "output", "html", NULL};
    for (const struct option_spec *own = command->options; own && own->name; own++)
        if (own == option)
            return 0;
    size_t section = 0;
    while (!text_is_among(option->name, common) && !(sections[section].groups & option->group))
        section++;
    return section;
}

static void add_options(struct text *out, const struct probe *command)
{
    for (size_t section = 0; section < COUNT_OF(sections); section++) {
        const struct option_spec *option;
        for (size_t i = 0, shown = 0; (option = command_option_at(command, i)); i++) {
            if (section_of(command, option) != section)
                continue;
            if (shown++ == 0)
                text_add(out, "\n%s:\n", sections[section].heading);
            add_option(out, option);
        }
    }
}

static void add_description(struct text *out, const char *description)
{
    while (description && *description) {
        struct text paragraph = {0};
        text_add_bytes(&paragraph, description, strcspn(description, "\n"));
        text_add(out, "\n");
        add_wrapped(out, "", 0, text_string(&paragraph));
        description += paragraph.length;
        description += strspn(description, "\n");
        text_free(&paragraph);
    }
}

void help_command(const struct probe *command, struct text *out)
{
    const bool operands = command->operands && *command->operands;
    text_add(out, "Usage: strata %s [OPTION]...%s%s\n", command->name, operands ? " " : "",
             operands ? command->operands : "");
    add_description(out, command->description);
    text_add(out, "\nExamples:\n");
    for (const struct example *example = command->examples;
         example < command->examples + COUNT_OF(command->examples) && example->command; example++) {
        text_add(out, "  %s\n", example->command);
        if (example->purpose)
            add_wrapped(out, "      ", 6, example->purpose);
    }
    add_options(out, command);
    if (command->figures) {
        text_add(out, "\nFindings that --fail-if takes by name:\n");
        add_wrapped(out, "  ", 2, command->figures);
    }
    if (command->shared & TAKES_LISTS)
        add_description(out,
                        "--backend, --op, --record, --depth and --threads take lists (4K,64K), "
                        "and the numbers take doubling ranges (512..1M); every combination "
                        "is measured.");
    if (command->shared & (TAKES_RANGE | TAKES_SIZE | TAKES_TIME))
        add_description(out, "Sizes such as 4K and 1.5G are powers of 1024. Times are like 500ms, "
                             "2s, 5m or 1h.");
}

void help_version(struct text *out)
{
    text_add(out, "strata %s\n", STRATA_VERSION);
    text_add(out, "built with: %s\n", *STRATA_LIBRARIES ? STRATA_LIBRARIES : "no optional library");
    if (*STRATA_MISSING)
        text_add(out, "built without: %s\n", STRATA_MISSING);
    text_add(out, "write data: %s\n", data_instruction_set());
}
