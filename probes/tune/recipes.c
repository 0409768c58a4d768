#include "probes/tune/recipes.h"

#include <string.h>

#include "core/result/view.h"
#include "probes/run/keeper.h"
#include "probes/shared/command.h"

#define RULES_FILE "/etc/udev/rules.d/99-strata.rules"

static void list_commands(struct run *run, const struct tune *tune, json_t *commands)
{
    json_t *view = view_verbatim(&run->result, "To set it until the next boot");
    for (size_t i = 0; i < tune->logbook->count; i++) {
        const struct logbook_entry *entry = &tune->proposed[i];
        struct text *command = arena_text(&run->arena);
        if (!entry->written)
            continue;
        command_add_setting(command, entry, entry->ours);
        view_add_verbatim(view, "%s", text_string(command));
        json_push(commands, json_text(text_string(command)));
    }
}

static bool ends_up_with(const struct tune *tune, const struct node *node,
                         const struct logbook_entry *like)
{
    for (size_t i = 0; i < tune->logbook->count; i++) {
        const struct logbook_entry *entry = &tune->proposed[i];
        if (strcmp(entry->directory, node->sysfs) == 0 && strcmp(entry->place, like->place) == 0)
            return strcmp(entry->ours, like->ours) == 0;
    }
    return false;
}

/* The paths to one disk have one identity. NULL unless the rule would change another unasked. */
static const struct node *bystander_of(struct run *run, const struct tune *tune,
                                       const struct node *node, const char *match)
{
    EACH_NODE (other, target_graph(run->subjects[0].target)->nodes) {
        struct text *its = arena_text(&run->arena);
        if (other->kind != node->kind || !node_udev_match(other, its) ||
            strcmp(text_string(its), match) != 0)
            continue;
        for (size_t i = 0; i < tune->logbook->count; i++) {
            const struct logbook_entry *entry = &tune->proposed[i];
            if (entry->written && strcmp(entry->directory, node->sysfs) == 0 &&
                !ends_up_with(tune, other, entry))
                return other;
        }
    }
    return NULL;
}

static void list_rules(struct run *run, const struct tune *tune, json_t *rules)
{
    json_t *view = NULL;
    EACH_NODE (node, target_graph(run->subjects[0].target)->nodes) {
        struct text *match = arena_text(&run->arena), *sets = arena_text(&run->arena);
        for (size_t i = 0; i < tune->logbook->count; i++) {
            const struct logbook_entry *entry = &tune->proposed[i];
            if (entry->written && strcmp(entry->directory, node->sysfs) == 0 &&
                !lvm_sets(node, entry->place))
                text_add_item(sets, "ATTR{%s}=\"%s\"", entry->place, entry->ours);
        }
        if (sets->length == 0)
            continue;
        if (!node_udev_match(node, match)) {
            result_add_warning(&run->result, (struct notice){"skipped", 0, node->name},
                               "it has no identity that outlasts a boot, and so gets no udev rule");
            continue;
        }
        const struct node *bystander = bystander_of(run, tune, node, text_string(match));
        if (bystander) {
            result_add_warning(&run->result, (struct notice){"skipped", 0, node->name},
                               "it gets no udev rule, since %s has the same identity and would be "
                               "changed too. Give it the settings of that path instead",
                               bystander->label);
            continue;
        }
        const char *const lines[] = {"ACTION==\"add|change\", SUBSYSTEM==\"block\",",
                                     text_string(match), text_string(sets)};
        view = view ? view : view_verbatim(&run->result, "To keep it, add to " RULES_FILE);
        view_add_verbatim(view, "%s \\", lines[0]);
        view_add_verbatim(view, "  %s, \\", lines[1]);
        view_add_verbatim(view, "  %s", lines[2]);
        json_push(rules, json_textf("%s %s, %s", lines[0], lines[1], lines[2]));
    }
}

static void list_lvm_commands(struct run *run, const struct tune *tune, json_t *commands)
{
    json_t *view = NULL;
    EACH_NODE (node, target_graph(run->subjects[0].target)->nodes)
        for (size_t i = 0; i < tune->logbook->count; i++) {
            const struct logbook_entry *entry = &tune->proposed[i];
            if (!entry->written || strcmp(entry->directory, node->sysfs) != 0 ||
                !lvm_sets(node, entry->place))
                continue;
            struct text *command = arena_text(&run->arena);
            text_add(command, "lvchange --readahead %sk", entry->ours);
            command_add_word(command, node->label);
            view = view ? view : view_verbatim(&run->result, "To have LVM keep it");
            view_add_verbatim(view, "%s", text_string(command));
            json_push(commands, json_text(text_string(command)));
        }
}

void tune_list_recipes(struct run *run, const struct tune *tune, struct recipes recipes)
{
    list_commands(run, tune, recipes.commands);
    list_rules(run, tune, recipes.udev_rules);
    list_lvm_commands(run, tune, recipes.lvm_commands);
}
