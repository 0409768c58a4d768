#include "probes/watch/live.h"

#include <math.h>
#include <time.h>

#include "core/result/view.h"

#define LEVELS_SHOWN 4
#define DISKS_SHOWN 2
#define SERVICES_SHOWN 2
#define SENTENCES_SHOWN 2

/* Keeps the first sentence, on the worst class, and the last, on what needs attention most. */
static void conclude_briefly(const struct analysis *analysis, enum io_class class,
                             struct result *live)
{
    json_t *summary = result_part(live, "summary");
    conclude_workload(analysis, class, live);
    conclude_causes(analysis, live);
    while (json_array_size(summary) > SENTENCES_SHOWN)
        json_array_remove(summary, 1);
    json_array_clear(result_part(live, "warnings"));
}

void live_screen(const struct analysis *analysis, const char *hint, struct result *live)
{
    const struct topology *topology = analysis->sample->topology;
    const enum io_class class = worst_class(analysis);
    const size_t source =
        topology->source_count == 1 && topology->root_count <= 1 ? 0 : analysis->focus;
    const char *place = source == NOWHERE ? "the paths" : topology->sources[source].target->path;
    if (analysis->splits[class].ios + analysis->splits[class].timed.ios == 0)
        view_note(live, "Nothing was read or written on %s in the last second (%s).",
                  topology->whole_machine ? "any disk" : place, hint);
    show_levels(analysis, class, LEVELS_SHOWN,
                arena_format(&live->arena, "%s on %.24s in the last second: top levels (%s)",
                             class_title(class), place, hint),
                live);
    report_disks(analysis, DISKS_SHOWN, "The busiest disks in that second, with all their traffic",
                 live);
    report_services(analysis, SERVICES_SHOWN, "Who used the disks most in that second", live);
    conclude_briefly(analysis, class, live);
}

json_t *live_findings(const struct analysis *analysis)
{
    struct result result;
    result_init(&result, "watch", 0, NULL);
    report_workloads(analysis, &result);
    report_disks(analysis, 0, NULL, &result);
    report_services(analysis, 0, NULL, &result);
    report_devices(analysis, &result);
    conclude_causes(analysis, &result);
    json_t *findings = json_incref(result_part(&result, "findings"));
    result_free(&result);
    return findings;
}

void live_line(const struct analysis *analysis, bool with_heading, struct text *line)
{
    const struct sample *sample = analysis->sample;
    const time_t now = time(NULL);
    struct tm local;
    localtime_r(&now, &local);
    if (with_heading)
        text_add(line,
                 "Time      Reads/s     Wait Writes/s     Wait  Syncs/s     Wait  Most of it in\n");
    text_add(line, "%02d:%02d:%02d", local.tm_hour, local.tm_min, local.tm_sec);
    for (enum io_class class = 0; class < WORKLOADS; class ++) {
        const struct latency_split *split = &analysis->splits[class];
        text_add(line, " %8s %8s",
                 show(UNIT_PER_S, (double)split->ios * 1e9 / (double)sample->elapsed_ns).text,
                 show(UNIT_NS, iostat_mean_ns(&split->timed)).text);
    }
    const struct attribution *first = analysis->attributions[worst_class(analysis)];
    struct text remarks = {0};
    if (first->blame != BLAME_NOTHING)
        text_add_item(&remarks, "%s", place_in_brief(sample->topology, first).text);
    for (size_t i = 0; i < sample->topology->level_count; i++)
        if (sample->stalls[i].count > 0)
            text_add_item(&remarks, "%s is stalled", sample->topology->levels[i].node->label);
    text_add(line, "  ");
    text_add_printable(line, remarks.length ? text_string(&remarks) : "-");
    text_add(line, "\n");
    text_free(&remarks);
}
