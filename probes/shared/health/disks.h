/* The disks under some targets, and what they say of their health. */
#ifndef STRATA_PROBES_SHARED_HEALTH_DISKS_H
#define STRATA_PROBES_SHARED_HEALTH_DISKS_H

#include "core/engine/run_context.h"
#include "core/result/notice.h"
#include "drivers/card/card.h"

struct disk_health {
    char path[PATH_MAX];
    struct health health;
    struct node_title title;      /* with its serial number */
    size_t target;                /* the first that it lies under */
    struct drive_address address; /* for self-tests; no node if smartctl cannot reach it */

    /* Behind a card, `path` is the logical disk's. */
    bool is_logical; /* and the drives behind it are not known, or not yet */
    const struct card_drive *drive;
};

static inline struct notice disk_notice(const struct disk_health *disk, const char *code)
{
    return (struct notice){code, disk->target, disk->title.text};
}

/* Start from {0}. One that has not answered is unavailable. */
struct disk_set {
    struct disk_health *disks; /* the whole disks at the bottom of the stacks, each once */
    size_t count;
    size_t answered; /* the first so many */

    /* One for each logical disk. Once that is asked, its drives take its place among the disks. */
    size_t card_count;
    struct card **cards;
};

void disk_set_free(struct disk_set *set);

void disk_set_add(struct disk_set *set, const struct target *target);
bool disk_is_under(const struct disk_health *disk, const struct target *target);
bool card_is_under(const struct card *card, const struct target *target);

/* The same drive in a later set, if it has answered there; or NULL. */
const struct disk_health *disk_set_find(const struct disk_set *set, const struct disk_health *disk);

/* Asks only the cards. */
bool disk_set_ask_cards(struct disk_set *set, const struct run_context *context,
                        struct error *error);

/* Asks each disk in turn, under the watchdog, until a hang or an interrupt. */
bool disk_set_ask(struct disk_set *set, const struct run_context *context,
                  struct health_query query, struct error *error);

#endif
