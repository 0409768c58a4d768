/* The findings and the clue of queued-read and queued-write. */
#include <math.h>

#include "probes/layers/layers.h"

#define SCALES_ABOVE 0.5 /* of the depth */

static bool scales(const struct queued_evidence *evidence, enum level level)
{
    return queued_gain(evidence, level) > SCALES_ABOVE * evidence->depth;
}

static void say_limit(const struct profile *profile, enum level level, struct text *clue)
{
    const struct queue_limit *limit = &profile->queued.levels[level].limit;
    const char *device = profile->volumes[level]->whole->label;
    if (limit->of_driver)
        text_add(clue, " The driver of %s takes only %u at a time.", device, limit->requests);
    else
        text_add(clue, " %s is set to take only %u at a time (%s=%u); " TUNE_HINT, device,
                 limit->requests, limit->name, limit->requests);
}

static void say_scaling(const struct layers_state *state, const struct profile *profile,
                        struct text *clue)
{
    const struct queued_evidence *evidence = &profile->queued;
    const enum layer verdict = profile->breakdown.verdict;
    const enum level top = levels_top(&state->levels);
    const enum level level = verdict == LAYER_NONE ? top : (enum level)min_u64(verdict, LEVEL_DISK);
    const enum level below = level_below(level, state->levels.volume_levels);
    const bool stops = verdict != LAYER_NONE && !scales(evidence, level) && evidence->depth > 1;
    text_add(clue, " %s%u at once reach %.1f times the rate of one",
             stops ? "Scaling stops there: " : "", evidence->depth,
             queued_gain(evidence, stops ? level : top));
    if (stops && below <= LEVEL_DISK && evidence->levels[below].has)
        text_add(clue, ", and %.1f times under it", queued_gain(evidence, below));
    text_add(clue, "%s.", scales(evidence, top) ? ", so no level stops the scaling" : "");

    const struct queued_level *disk = &evidence->levels[LEVEL_DISK];
    if (layer_is_volume(verdict) && queue_limit_binds(evidence, level))
        say_limit(profile, level, clue);
    else if (layer_is_volume(verdict) &&
             2 * evidence->levels[level].processor_rounds > evidence->rounds)
        text_add(clue, " The processor is its limit.");
    else if (verdict >= LAYER_BLOCK &&
             (disk->has ? queue_limit_binds(evidence, LEVEL_DISK)
                        : disk->limit.requests > 0 && 2 * disk->limit.requests < evidence->depth))
        say_limit(profile, LEVEL_DISK, clue);
}

/* Only the file is written, so only its gain is known. */
static void say_write_scaling(const struct profile *profile, struct text *clue)
{
    const struct breakdown *breakdown = &profile->breakdown;
    text_add(clue, " %u at once reach %.1f times the rate of one%s.", profile->queued.depth,
             queued_gain(&profile->queued, LEVEL_FILE),
             scales(&profile->queued, LEVEL_FILE) ? ", so no level stops the scaling" : "");
    if (breakdown->at_limit)
        say_limit(profile, LEVEL_DISK, clue);
}

void show_queued(struct layers_state *state, struct profile *profile)
{
    const struct queued_evidence *evidence = &profile->queued;
    for (enum level level = 0; level <= LEVEL_DISK; level++)
        if (profile->by_level[level].sum.ios > 0)
            record_level(state->run, &profile->by_level[level].sum, workload_name(profile->kind),
                         level, profile->volumes[level]);
    if (evidence->rounds == 0)
        return;
    text_format(profile->title, sizeof profile->title, "%s of %s, %u at once",
                profile_title(profile), show_bytes(profile->record_bytes).text, evidence->depth);

    struct text clue = {0};
    struct table table;
    const bool writing = profile->kind == QUEUED_WRITE;
    const bool held = profile->breakdown.obstacle == OBSTACLE_THROTTLED ||
                      profile->breakdown.obstacle == OBSTACLE_ELASTIC;
    if (profile->breakdown.throttled || held)
        text_add(&clue, " A cgroup sets %s.", profile->throttle.setting);
    if (writing)
        say_write_scaling(profile, &clue);
    else if (!held)
        say_scaling(state, profile, &clue);
    if (profile->breakdown.verdict == LAYER_CONTROLLER && profile->breakdown.ping_ns > 0)
        text_add(&clue, " A command that moves no data takes %s.",
                 show(UNIT_NS, profile->breakdown.ping_ns).text);
    explain_settings(&state->levels, profile, &clue);
    explain_volumes(&state->levels, profile, &clue);
    json_t *finding = show_verdict(state, profile, "queued", &clue, &table);
    FIELDS_SAVE(finding, field_count("depth", NULL, UNIT_COUNT, evidence->depth),
                field_flag("scales", NULL, scales(evidence, levels_top(&state->levels))));
    table.list = json_put(finding, "levels", json_array());
    for (enum level level = 0; level <= LEVEL_DISK; level++) {
        const struct node *volume = profile->volumes[level];
        const struct measurement *sum = &profile->by_level[level].sum;
        if (!evidence->levels[level].has)
            continue;
        const double iops = evidence->depth * (double)NS_PER_S / queued_level_ns(evidence, level);
        TABLE_ROW(
            &table, field_text("level", NULL, level_name(level)),
            field_text("device", NULL, volume ? volume->whole->name : NULL),
            field_text(NULL, writing ? "Written to" : "Read from",
                       level_label(profile, level).text),
            field_number("single_iops", "IOPS alone", UNIT_PER_S,
                         (double)NS_PER_S / evidence->levels[level].single_ns),
            field_number("iops", "Queued", UNIT_PER_S, iops),
            field_number("bytes_per_s", "Rate", UNIT_BYTES_PER_S, iops * profile->record_bytes),
            field_number("gain", "Gain", UNIT_NUMBER, queued_gain(evidence, level)),
            cpu_field(state, cpu_cost_of(&sum->cpu, sum->ios)),
            interrupts_field(state, measurement_interrupts_per_io(sum)));
    }
    show_processor(state, profile, finding);
}
