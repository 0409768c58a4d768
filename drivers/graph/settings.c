/* The settings of a block device's queue, scheduler, disk and array. */
#include "drivers/graph/builder.h"

#include <string.h>

char *cut_to_choice(char *offer)
{
    char *choice = strchr(offer, '[') ? strchr(offer, '[') + 1 : offer;
    choice[strcspn(choice, "]")] = '\0';
    return choice;
}

static void add_setting(struct node *node, const char *place, const char *name)
{
    char directory[PATH_MAX], path[PATH_MAX], offer[WORD_BYTES];
    text_format(directory, sizeof directory, "%s/%s", node->sysfs, place);
    if (!sysfs_text(directory, name, offer, sizeof offer) || !*offer)
        return;
    text_format(path, sizeof path, "%s/%s", directory, name);
    char *whole = must_copy(offer);
    node->settings = must_resize(node->settings, node->setting_count + 1, sizeof *node->settings);
    node->settings[node->setting_count++] = (struct node_setting){
        must_copy(name), must_copy(path), must_copy(cut_to_choice(offer)), whole};
}

/* Each kernel and each scheduler has its own, so they are found by their mode. */
static void add_writable(struct node *node, const char *place, const char *prefix)
{
    struct sysfs_list files;
    sysfs_list(node->sysfs, place, &files);
    for (size_t i = 0; i < files.count; i++) {
        char name[WORD_BYTES];
        struct stat file;
        text_format(name, sizeof name, "%s%s", prefix, sysfs_name(files.paths[i]));
        if (stat(files.paths[i], &file) == 0 && S_ISREG(file.st_mode) && file.st_mode & S_IWUSR)
            add_setting(node, "queue", name);
    }
    sysfs_list_free(&files);
}

void describe_settings(struct node *node)
{
    /* The other writable files of an array or a disk are states and commands. */
    static const char *const others[][2] = {
        {"md", "stripe_cache_size"},        {"md", "group_thread_cnt"}, {"md", "rmw_level"},
        {"md", "preread_bypass_threshold"}, {"md", "skip_copy"},        {"md", "journal_mode"},
        {"md", "sync_speed_min"},           {"md", "sync_speed_max"},   {"md", "serialize_policy"},
        {"md", "bitmap/chunksize"},         {"device", "queue_depth"},  {"device", "iopolicy"},
    };
    add_writable(node, "queue", "");
    add_writable(node, "queue/iosched", "iosched/");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        add_setting(node, others[i][0], others[i][1]);
    json_t *saved = json_put(node->facts, "settings", json_object());
    for (size_t i = 0; i < node->setting_count; i++)
        json_put(saved, node->settings[i].name, json_text(node->settings[i].value));
}
