/* The answer: what was measured, what is declared, and where they differ. */
#include "probes/raid/report.h"

#include <string.h>

#include "probes/shared/health/card.h"

static json_t *report_geometry(struct table *table, const char *name,
                               const struct geometry *geometry)
{
    return TABLE_ROW_INTO(
        table, result_find(table->result, name, json_object()), field_text(NULL, "", name),
        field_text("level", "level", geometry->level),
        field_nonzero("members", "members", UNIT_COUNT, geometry->members),
        field_nonzero("data_members", "data chunks a stripe", UNIT_COUNT, geometry->data_members),
        field_nonzero("chunk_bytes", "chunk", UNIT_BYTES, geometry->chunk_bytes));
}

static bool disagree(const struct raid_state *raid, struct result *result, const char *what,
                     const char *measured, const char *declared)
{
    if (!*measured || !*declared || strcmp(measured, declared) == 0)
        return false;
    const char *text = arena_format(
        &result->arena, "timing gives %s as %s, against %s declared by %s", what, measured,
        declared, strcmp(raid->declared.source, "card") == 0 ? "the card" : raid->declared.source);
    result_warn_about(result, RAID_TARGET, "disagreement", "%s", text);
    check_suspect(result, CHECK_GEOMETRY, RAID_TARGET, "%s", text);
    return true;
}

static struct shown known(enum unit unit, uint64_t value)
{
    return value ? show(unit, (double)value) : (struct shown){""};
}

bool raid_check_geometry(const struct raid_state *raid, struct result *result)
{
    const struct geometry *measured = &raid->measured, *declared = &raid->declared.geometry;
    const bool chunk =
        disagree(raid, result, "the chunk", known(UNIT_BYTES, measured->chunk_bytes).text,
                 known(UNIT_BYTES, declared->chunk_bytes).text);
    const bool width =
        disagree(raid, result, "the number of members", known(UNIT_COUNT, measured->members).text,
                 known(UNIT_COUNT, declared->members).text) ||
        disagree(raid, result, "the data chunks a stripe",
                 known(UNIT_COUNT, measured->data_members).text,
                 known(UNIT_COUNT, declared->data_members).text);
    return disagree(raid, result, "the level", measured->level, declared->level) || chunk || width;
}

static void conclude_geometry(const struct raid_state *raid, struct result *result)
{
    const struct geometry *measured = &raid->measured;
    struct text *text = arena_text(&result->arena);
    text_add(text, "Timing shows %s", measured->level[0] ? "" : "an array");
    if (measured->level[0])
        text_add(text, "RAID%s", measured->level + strlen("raid"));
    if (measured->members)
        text_add(text, " of %u members", measured->members);
    else if (raid->layout.outcome == LAYOUT_FOUND)
        text_add(text, " of %u columns", raid->layout.columns);
    if (measured->chunk_bytes)
        text_add(text, " with chunks of %s", show_bytes(measured->chunk_bytes).text);
    if (measured->chunk_bytes || measured->members)
        result_conclude(result, "%s.", text_string(text));

    json_t *reasons = result_find(result, "inconclusive", json_array());
    const char *whys[] = {raid->why_no_chunk, raid->why_no_members, raid->why_no_level};
    for (size_t i = 0; i < COUNT_OF(whys); i++) {
        if (!whys[i] || (i > 0 && whys[i - 1] && strcmp(whys[i], whys[i - 1]) == 0))
            continue;
        json_push(reasons, json_text(whys[i]));
        result_conclude(result, "%s", whys[i]);
    }
}

void raid_report(const struct raid_state *raid, struct result *result)
{
    result_find(result, "card", card_report(raid->card, result));
    struct table geometry = table_open(result, NULL, "Geometry");
    report_geometry(&geometry, "measured", &raid->measured);
    json_put(report_geometry(&geometry, "declared", &raid->declared.geometry), "source",
             json_text(raid->declared.source));
    conclude_geometry(raid, result);
    raid_report_reads(raid, result);
    raid_report_writes(raid, result);
    raid_advise(raid, result);
    /* Members that are too quick to collide use up the usual time, and have been judged anyway. */
    if (raid->out_of_time && (raid->limit_ns || raid->wrote || !raid->disk_reads.known))
        result_warn_about(result, RAID_TARGET, "skipped",
                          "time ran out before every test was done. Raise --time");
    if (!raid->wrote && raid->layout.outcome == LAYOUT_FOUND)
        result_conclude(result, "The level, the write penalty and the cache need --destroy, which "
                                "overwrites the target.");
}
