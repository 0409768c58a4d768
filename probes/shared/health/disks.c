/* Finds the drives under some targets, also behind cards, and asks them under the watchdog. */
#include "probes/shared/health/disks.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/engine/thread_group.h"
#include "drivers/graph/fault.h"
#include "drivers/health/smartctl.h"

static void add_disk(struct disk_set *set, size_t target, const char *path, const char *title,
                     bool is_logical)
{
    for (size_t i = 0; i < set->count; i++)
        if (strcmp(set->disks[i].path, path) == 0)
            return;
    set->disks = must_resize(set->disks, set->count + 1, sizeof *set->disks);
    struct disk_health *disk = &set->disks[set->count++];
    *disk = (struct disk_health){.target = target, .is_logical = is_logical};
    text_format(disk->address.node, sizeof disk->address.node, "%s", is_logical ? "" : path);
    text_format(disk->path, sizeof disk->path, "%s", path);
    text_format(disk->title.text, sizeof disk->title.text, "%s", title);
    health_init(&disk->health);
}

/* A drive is asked once, by the first of its paths that works. */
static bool is_spare_path(const struct node *device)
{
    EACH_EDGE (own, device->above) {
        if (own->role != ROLE_PATH)
            continue;
        EACH_EDGE (path, own->upper->below)
            if (!path_is_down(path))
                return path != own;
        return own->upper->below.at[0] != own;
    }
    return false;
}

/* The paths of an NVMe namespace have no nodes: it is asked itself. */
static bool is_asked(const struct node *device)
{
    return device->bottom ? !device->hidden && !is_spare_path(device)
                          : device->whole->below.at[0]->lower->hidden;
}

void disk_set_add(struct disk_set *set, const struct target *target)
{
    const struct graph *graph = target_graph(target);
    EACH_NODE (device, graph->devices)
        if (is_asked(device))
            add_disk(set, target->index, device->whole->path, node_title(device->whole).text,
                     is_card_disk(device->whole));
    if (target->device && graph->devices.count == 0 && target->kind == TARGET_DISK)
        add_disk(set, target->index, target->device->node, target->device->node, false);
}

void disk_set_free(struct disk_set *set)
{
    for (size_t i = 0; i < set->card_count; i++)
        card_free(set->cards[i]);
    free(set->cards);
    free(set->disks);
    *set = (struct disk_set){0};
}

static bool is_under(const char *path, const struct target *target)
{
    EACH_NODE (device, target_graph(target)->devices)
        if (strcmp(device->whole->path, path) == 0)
            return true;
    return strcmp(target->device->node, path) == 0;
}

bool disk_is_under(const struct disk_health *disk, const struct target *target)
{
    return is_under(disk->path, target);
}

bool card_is_under(const struct card *card, const struct target *target)
{
    return is_under(card->path, target);
}

const struct disk_health *disk_set_find(const struct disk_set *set, const struct disk_health *disk)
{
    for (const struct disk_health *other = set->disks; other < set->disks + set->answered; other++)
        if (strcmp(other->path, disk->path) == 0 && !other->drive == !disk->drive &&
            (!disk->drive || strcmp(other->drive->slot, disk->drive->slot) == 0))
            return other;
    return NULL;
}

/* A call may be given up on, so what it uses is its own until it has come back. */
struct question {
    struct disk_set *set;
    struct health_query query;
    bool cards_only;
};

static void enter(struct io_thread *thread, const char *call)
{
    thread_enter_call(thread, call, clock_now(thread->context->clock));
}

static const struct card *ask_card(struct io_thread *thread, struct question question,
                                   struct disk_health disk)
{
    enter(thread, "the question to a RAID card");
    struct card *card = card_read(disk.path);
    for (bool more = card && !question.cards_only && card->drive_count == 0; more;) {
        enter(thread, "the question to a RAID card");
        more = card_find_drive(card, &question.query);
    }
    thread_leave_call(thread);
    struct disk_set *set = question.set;
    if (card) {
        set->cards = must_resize(set->cards, set->card_count + 1, sizeof(struct card *));
        set->cards[set->card_count++] = card;
    }
    return card;
}

/* Where a card does not tell which drives make up a logical disk, all of them stand for it. */
static void replace_by_drives(struct disk_set *set, size_t index, const struct card *card)
{
    const struct disk_health logical = set->disks[index];
    size_t at = index;
    for (size_t i = 0; i < card->drive_count; i++) {
        const struct card_drive *drive = &card->drives[i];
        if (card->members_known && !drive->member)
            continue;
        if (at > index) {
            set->disks = must_resize(set->disks, ++set->count, sizeof *set->disks);
            memmove(set->disks + at + 1, set->disks + at, (set->count - 1 - at) * sizeof logical);
        }
        struct disk_health *disk = &set->disks[at++];
        *disk = logical;
        disk->is_logical = false;
        disk->drive = drive;
        disk->address = drive->address;
        disk->title = card_drive_title(card, drive);
    }
}

static void ask_disk(struct io_thread *thread, struct question question)
{
    struct disk_set *set = question.set;
    struct disk_health disk = set->disks[set->answered];
    const struct card_drive drive = disk.drive ? *disk.drive : (struct card_drive){0};
    enter(thread, "the question about a disk's health");
    if (disk.drive)
        card_drive_health(&drive, &question.query, &disk.health);
    else
        health_read(disk.path, &question.query, &disk.health);
    thread_leave_call(thread);
    set->disks[set->answered++] = disk;
}

static bool ask_each(struct io_thread *thread, void *context, struct error *error)
{
    (void)error;
    const struct question question = *(struct question *)context;
    struct disk_set *set = question.set;
    for (size_t i = 0; i < set->count && !thread_stopping(thread); i++) {
        const struct card *card =
            set->disks[i].is_logical ? ask_card(thread, question, set->disks[i]) : NULL;
        if (card)
            replace_by_drives(set, i, card);
        if (!question.cards_only)
            ask_disk(thread, question);
    }
    return true;
}

static bool ask(struct question question, const struct run_context *context, struct error *error)
{
    /* smartctl is ended before the watchdog would give up on the thread that waits for it. */
    question.query.timeout_ns = min_u64(SMARTCTL_TIMEOUT_NS, context->timeout_ns / 2);
    const struct thread_task task = {
        .activity = "reading health", .threads = 1, .context = &question, .work = ask_each};
    return thread_group_run(context, &task, error);
}

bool disk_set_ask_cards(struct disk_set *set, const struct run_context *context,
                        struct error *error)
{
    return ask((struct question){set, .cards_only = true}, context, error);
}

bool disk_set_ask(struct disk_set *set, const struct run_context *context,
                  struct health_query query, struct error *error)
{
    return ask((struct question){set, query}, context, error);
}
