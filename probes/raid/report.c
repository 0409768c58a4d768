/* The answer: what was measured, what is declared, and where they differ. */
#include "probes/raid/report.h"

#include <string.h>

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

static void disagree(const struct raid_state *raid, struct result *result, const char *what,
                     const char *measured, const char *declared)
{
    result_warn(result, "disagreement", "%s: timing gives %s as %s, against %s declared by %s",
                raid->job.route.target->path, what, measured, declared, raid->declared.source);
}

static bool differ(uint64_t measured, uint64_t declared)
{
    return measured && declared && measured != declared;
}

static void point_out_disagreements(const struct raid_state *raid, struct result *result)
{
    const struct geometry *measured = &raid->measured, *declared = &raid->declared.geometry;
    if (differ(measured->chunk_bytes, declared->chunk_bytes))
        disagree(raid, result, "the chunk", show_bytes(measured->chunk_bytes).text,
                 show_bytes(declared->chunk_bytes).text);
    if (differ(measured->members, declared->members))
        disagree(raid, result, "the number of members", show_count(measured->members).text,
                 show_count(declared->members).text);
    else if (differ(measured->data_members, declared->data_members))
        disagree(raid, result, "the data chunks a stripe", show_count(measured->data_members).text,
                 show_count(declared->data_members).text);
    if (measured->level[0] && declared->level[0] && strcmp(measured->level, declared->level) != 0)
        disagree(raid, result, "the level", measured->level, declared->level);
}

static void conclude_geometry(const struct raid_state *raid, struct result *result)
{
    const struct geometry *measured = &raid->measured;
    struct text text = {0};
    text_add(&text, "Timing shows %s", measured->level[0] ? "" : "an array");
    if (measured->level[0])
        text_add(&text, "RAID%s", measured->level + strlen("raid"));
    if (measured->members)
        text_add(&text, " of %u members", measured->members);
    else if (raid->layout.outcome == LAYOUT_FOUND)
        text_add(&text, " of %u columns", raid->layout.columns);
    if (measured->chunk_bytes)
        text_add(&text, " with chunks of %s", show_bytes(measured->chunk_bytes).text);
    if (measured->chunk_bytes || measured->members)
        result_conclude(result, "%s.", text_string(&text));
    text_free(&text);

    json_t *reasons = result_find(result, "inconclusive", json_array());
    const char *whys[] = {raid->why_no_chunk, raid->why_no_members, raid->why_no_level};
    for (size_t i = 0; i < COUNT_OF(whys); i++) {
        if (!whys[i] || (i > 0 && whys[i - 1] && strcmp(whys[i], whys[i - 1]) == 0))
            continue;
        json_push(reasons, json_text(whys[i]));
        result_conclude(result, "%s", whys[i]);
    }
}

static void record_state(const struct raid_state *raid, struct result *result)
{
    const struct declared *declared = &raid->declared;
    const char *path = raid->job.route.target->path, *action = declared->sync_action;
    const bool mapped = raid->layout.outcome == LAYOUT_FOUND;
    const uint32_t missing = mapped ? raid->layout.missing : 0;
    const bool syncing = action[0] && strcmp(action, "idle") != 0 && strcmp(action, "frozen") != 0;

    json_t *state = result_find(result, "state", json_object());
    json_put(state, "degraded", declared->is_md ? json_count(declared->degraded) : json_null());
    json_put(state, "sync_action", json_text(*action ? action : NULL));
    json_put(state, "measured_missing", mapped ? json_count(missing) : json_null());
    if (declared->degraded)
        result_warn(result, "degraded",
                    "%s is degraded: md lacks %u of its %u members. To see the cost, compare this "
                    "run with a healthy one",
                    path, declared->degraded, declared->geometry.members);
    else if (missing)
        result_warn(result, "degraded",
                    "%s seems degraded: the chunks of %u of its %u members are read from all the "
                    "others. Check the controller",
                    path, missing, raid->layout.columns);
    if (syncing)
        result_warn(result, "rebuilding",
                    "%s is busy with its own work (md says \"%s\"), which slows every figure here",
                    path, action);
}

void raid_report(const struct raid_state *raid, struct result *result)
{
    struct table geometry = table_open(result, NULL, "Geometry");
    report_geometry(&geometry, "measured", &raid->measured);
    json_put(report_geometry(&geometry, "declared", &raid->declared.geometry), "source",
             json_text(raid->declared.source));
    conclude_geometry(raid, result);
    point_out_disagreements(raid, result);
    record_state(raid, result);
    raid_report_reads(raid, result);
    raid_report_writes(raid, result);
    raid_advise(raid, result);
    if (raid->out_of_time)
        result_warn(result, "skipped", "%s: time ran out before every test was done. Raise --time",
                    raid->job.route.target->path);
    if (!raid->wrote && raid->layout.outcome == LAYOUT_FOUND)
        result_conclude(result, "The level, the write penalty and the cache need --destroy, which "
                                "overwrites the target.");
}
