/* Finds the command, sets its options from their tables, and suggests for what is mistyped. */
#include "cli/arguments.h"

#include <limits.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "cli/commands.h"
#include "core/base/memory.h"

static bool is_option(const char *word)
{
    return word[0] == '-' && word[1] != '\0';
}

static bool names_option(const struct option_spec *option, const char *word)
{
    if (word[1] != '-')
        return option->letter && word[1] == option->letter;
    const size_t length = strcspn(word + 2, "=");
    return strlen(option->name) == length && strncmp(option->name, word + 2, length) == 0;
}

/* The value within the word itself, as in --depth=4 and -ofile. */
static const char *attached_value(const char *word)
{
    const char *equals = strchr(word, '=');
    if (word[1] == '-')
        return equals ? equals + 1 : NULL;
    return word[2] ? word + 2 : NULL;
}

static const struct option_spec *find_option(const struct probe *command, const char *word)
{
    const struct option_spec *option;
    for (size_t i = 0; (option = command_option_at(command, i)) && !names_option(option, word);)
        i++;
    return option;
}

static const struct option_spec *find_anywhere(const char *word)
{
    const struct option_spec *option = NULL;
    for (size_t i = 0; !option && command_at(i); i++)
        option = find_option(command_at(i), word);
    return option;
}

static bool is_group(const char *word)
{
    for (size_t i = 0; command_at(i); i++)
        if (text_starts_with(command_at(i)->name, word) && command_at(i)->name[strlen(word)] == ' ')
            return true;
    return false;
}

/* Returns whether further words may still be part of the command's name. */
static bool take_word(struct intent *intent, const char *word, int place)
{
    char name[64];
    text_format(name, sizeof name, "%s%s%s", intent->group ? intent->group : "",
                intent->group ? " " : "", word);
    intent->empty = false;
    if (!intent->words[0] && !intent->group && strcmp(word, "help") == 0) {
        intent->help = true;
        intent->words[0] = place;
        return true;
    }
    if (!intent->group && is_group(word)) {
        intent->group = word;
        intent->words[1] = place;
        return true;
    }
    if ((intent->command = command_named(name))) {
        intent->group = NULL;
        intent->words[2] = place;
    }
    return false;
}

struct intent read_intent(int argc, char **argv)
{
    struct intent intent = {.empty = true};
    bool naming = true;
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i];
        if (strcmp(word, "--") == 0) {
            intent.empty = intent.empty && i + 1 == argc;
            break;
        }
        if (!is_option(word)) {
            naming = naming && take_word(&intent, word, i);
            continue;
        }
        intent.help = intent.help || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
        intent.version =
            intent.version || strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0;
        intent.json = intent.json || strcmp(word, "--json") == 0;
        const struct option_spec *option =
            !attached_value(word) && i + 1 < argc && !text_starts_with(argv[i + 1], "--")
                ? find_anywhere(word)
                : NULL;
        if (option && option->type != OPTION_FLAG)
            i++;
    }
    return intent;
}

/* What people who come from fio or dd will type. */
static const char *our_word_for(const char *name)
{
    static const char *const pairs[][2] = {
        {"bs", "record"},
        {"blocksize", "record"},
        {"iodepth", "depth"},
        {"qd", "depth"},
        {"numjobs", "threads"},
        {"jobs", "threads"},
        {"runtime", "time"},
        {"duration", "time"},
        {"ioengine", "backend"},
        {"engine", "backend"},
        {"rw", "op"},
        {"write", "op write"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (strcmp(name, pairs[i][0]) == 0)
            return pairs[i][1];
    return NULL;
}

static bool unknown_option(const struct probe *command, const char *word, struct error *error)
{
    char name[64];
    const int length = (int)strcspn(word, "=");
    text_format(name, sizeof name, "%.*s", length, word);
    struct suggestion suggestion = {.typed = name + strspn(name, "-")};
    for (size_t i = 0; command_option_at(command, i); i++)
        suggestion_offer(&suggestion, command_option_at(command, i)->name);
    const char *better = our_word_for(suggestion.typed);
    error_set(error, STATUS_INVALID, "usage", "%s has no option %s.", command->name, name);
    if (better || (suggestion.best && !find_anywhere(word)))
        error_append(error, " Did you mean --%s?", better ? better : suggestion.best);
    error_append(error, " See strata %s --help", command->name);
    return false;
}

/* Takes argv[*place], and its value if that is the next word. */
static bool take_option(int argc, char **argv, int *place, const struct probe *command,
                        struct run *run, struct error *error)
{
    const char *word = argv[*place];
    const struct option_spec *option = find_option(command, word);
    const char *value = attached_value(word);
    /* -output is a slip for --output, not -o with the value "utput". */
    if (!option || (word[1] != '-' && value && strcmp(word + 1, option->name) == 0))
        return unknown_option(command, word, error);
    if (option->type == OPTION_FLAG && value)
        return fail_usage(error, "--%s takes no value", option->name);
    if (option->type != OPTION_FLAG && !value) {
        if (*place + 1 == argc || text_starts_with(argv[*place + 1], "--"))
            return fail_usage(error, "--%s needs a value: --%s %s", option->name, option->name,
                              option->value_name);
        value = argv[++*place];
    }
    if (option->type == OPTION_OPERANDS) {
        run->operands[run->operand_count] = argv[*place] + (value - argv[*place]);
        return option_mark_operand(option, option_home(option, run), run->operand_count++, error);
    }
    if (option->type == OPTION_OUTPUT && strcmp(value, "-") == 0)
        value = "/dev/stdout";
    if (!option_set(option, option_home(option, run), value, error)) {
        if (strcmp(option->name, "record") == 0 && strchr(value, ':') &&
            find_option(command, "--record-mix"))
            error_append(error, ". For sizes with their shares, use --record-mix 4K:70,64K:30");
        return false;
    }
    struct text roundings = {0};
    option_note_roundings(option, value, &roundings);
    if (roundings.length > 0)
        result_warn(&run->result, "rounded", "--%s %s", option->name, text_string(&roundings));
    text_free(&roundings);
    return true;
}

/* What people who know the job, but not strata, will type. */
static const char *our_command_for(const char *word)
{
    static const char *const pairs[][2] = {
        {"smart", "health"}, {"burnin", "accept"},    {"burn-in", "accept"}, {"test", "accept"},
        {"bench", "survey"}, {"benchmark", "survey"}, {"random", "seek"},    {"badblocks", "scan"},
        {"iostat", "watch"}, {"top", "watch"},        {"ls", "list"},        {"check", "verify"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (strcasecmp(word, pairs[i][0]) == 0)
            return pairs[i][1];
    return NULL;
}

/* Without a command the first word is a target, unless it is none and looks like a command. */
static bool check_not_mistyped(const char *word, struct error *error)
{
    struct stat found;
    if (!*word || strpbrk(word, "/.") || lstat(word, &found) == 0)
        return true;
    char node[PATH_MAX];
    if (text_format(node, sizeof node, "/dev/%s", word) && stat(node, &found) == 0 &&
        S_ISBLK(found.st_mode))
        return fail(error, STATUS_INVALID, "path",
                    "%s is neither a command nor a path. Did you mean %s?", word, node);
    struct suggestion suggestion = {.typed = word};
    for (size_t i = 0; command_at(i); i++)
        suggestion_offer(&suggestion, command_at(i)->name);
    const char *nearest = our_command_for(word) ? our_command_for(word) : suggestion.best;
    if (nearest)
        return fail_usage(error, "%s is neither a command nor a path. Did you mean strata %s?",
                          word, nearest);
    return fail(error, STATUS_INVALID, "path",
                "%.200s is neither a command nor a path. strata --help lists the commands, and "
                "strata list the disks",
                word);
}

static bool check_operands(const struct probe *command, const struct run *run, struct error *error)
{
    if (run->settings.resume_path)
        return run->operand_count == 0 ||
               fail_usage(error, "--resume finds the run's targets itself: leave out %.200s",
                          run->operands[0]);
    if (run->operand_count < command->least_operands)
        return fail_usage(error, "too few arguments: it is strata %s %s. See strata %s --help",
                          command->name, command->operands, command->name);
    if (run->operand_count <= command->most_operands)
        return true;
    if (command->most_operands > 3)
        return fail_limit(error, "%zu arguments are past the limit of %zu for strata %s",
                          run->operand_count, command->most_operands, command->name);
    return fail_usage(error, "'%.200s' is one argument too many: it is strata %s %s",
                      run->operands[command->most_operands], command->name, command->operands);
}

static bool unknown_in_group(const char *group, struct error *error)
{
    error_set(error, STATUS_INVALID, "usage", "strata %s takes one of:", group);
    for (size_t i = 0; command_at(i); i++)
        if (text_starts_with(command_at(i)->name, group) && strchr(command_at(i)->name, ' '))
            error_append(error, "%s", strchr(command_at(i)->name, ' '));
    return false;
}

bool parse_arguments(int argc, char **argv, const struct intent *intent,
                     const struct probe *command, struct run *run, struct error *error)
{
    run->operands = must_allocate((size_t)argc, sizeof *run->operands);
    if (intent->group)
        return unknown_in_group(intent->group, error);
    bool literal = false;
    for (int i = 1; i < argc; i++) {
        if (i == intent->words[1] || i == intent->words[2])
            continue;
        if (command->take_command && strcmp(argv[i], "--") == 0) {
            command->take_command(run, &argv[i + 1]);
            break;
        }
        if (!intent->command && !literal && run->operand_count == 0 && !is_option(argv[i]) &&
            !check_not_mistyped(argv[i], error))
            return false;
        if (literal || !is_option(argv[i]))
            run->operands[run->operand_count++] = argv[i];
        else if (strcmp(argv[i], "--") == 0)
            literal = true;
        else if (!take_option(argc, argv, &i, command, run, error))
            return false;
    }
    return check_operands(command, run, error);
}
