/* The health of the drives that a card hides. */
#include <string.h>

#include "core/base/text.h"
#include "drivers/card/card.h"
#include "drivers/health/smartctl.h"

struct node_title card_drive_title(const struct card *card, const struct card_drive *drive)
{
    struct node_title title;
    const bool serial = *drive->serial;
    text_format(title.text, sizeof title.text, "%s's drive %s %s%s%s%s", card->name,
                card->asked ? "in slot" : "at", drive->slot, serial ? " (serial " : "",
                drive->serial, serial ? ")" : "");
    return title;
}

bool card_find_drive(struct card *card, const struct health_query *query)
{
    char why[DETAIL_BYTES];
    struct drive_address address;
    if (strcmp(card->driver, "hpsa") != 0 && strcmp(card->driver, "smartpqi") != 0)
        return false;
    text_format(address.node, sizeof address.node, "%s", card->path);
    text_format(address.type, sizeof address.type, "cciss,%zu", card->drive_count);
    json_t *report =
        smartctl_ask(&address, (const char *const[]){"-i", NULL}, query->timeout_ns, why);
    const char *serial = json_get_text(report, "serial_number");
    struct card_drive *drive = *serial ? card_add_drive(card) : NULL;
    if (drive) {
        drive->address = address;
        text_format(drive->slot, sizeof drive->slot, "%s", address.type);
        text_format(drive->serial, sizeof drive->serial, "%s", serial);
    }
    if (!report)
        text_format(card->silence, sizeof card->silence, "%s", why);
    json_decref(report);
    return drive != NULL;
}

void card_drive_health(const struct card_drive *drive, const struct health_query *query,
                       struct health *health)
{
    char why[DETAIL_BYTES] = "smartctl cannot address it";
    health_init(health);
    text_format(health->model, sizeof health->model, "%s", drive->model);
    text_format(health->serial, sizeof health->serial, "%s", drive->serial);
    if (drive->failed)
        health_note(health, HEALTH_FAILING, "The card calls it %s", drive->state);
    else if (!*drive->address.node || !smartctl_read_health(&drive->address, query, health, why))
        health_note(health, HEALTH_UNAVAILABLE, "Its SMART data was not read: %s", why);
    if (drive->predicted_failures > 0)
        health_note(health, HEALTH_FAILING, "It has told the card that it predicts its failure");
    health_add_counter(health, "card-media-errors", drive->media_errors, ATTRIBUTE_COUNT, true);
    /* Commands that a drive rejects count too, and smartctl sends such. */
    health_add_counter(health, "card-other-errors", drive->other_errors, ATTRIBUTE_COUNT, false);
}
