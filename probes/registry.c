#include "probes/probe.h"

#include "core/base/memory.h"

extern const struct probe survey_probe, fio_probe, seq_probe, sweep_probe, seek_probe, zones_probe,
    layers_probe, compare_probe, raid_probe, list_probe, info_probe, health_probe, verify_probe,
    stress_probe, scan_probe, bonnie_probe, iozone_probe, postmark_probe, files_probe, tree_probe,
    watch_probe, tune_probe, replay_probe, sustain_probe, load_probe, powercut_probe, accept_probe;

/* In the order of --help. A question heads its probe and those that follow. */
static const struct {
    const struct probe *probe;
    const char *question;
} entries[] = {
    {&list_probe, "What is here?"},
    {&info_probe},
    {&health_probe},
    {&survey_probe, "How fast is it?"},
    {&seq_probe},
    {&seek_probe},
    {&sweep_probe},
    {&zones_probe},
    {&watch_probe, "Why is it slow?"},
    {&layers_probe},
    {&tune_probe},
    {&compare_probe, "Which is better for my work?"},
    {&replay_probe},
    {&accept_probe, "Is a new disk or RAID card fit for service?"},
    {&sustain_probe},
    {&load_probe},
    {&raid_probe},
    {&powercut_probe},
    {&scan_probe, "Does it keep data?"},
    {&verify_probe},
    {&stress_probe},
    {&fio_probe, "How does it do on a well-known benchmark?"},
    {&bonnie_probe},
    {&iozone_probe},
    {&postmark_probe},
    {&files_probe},
    {&tree_probe},
};

const struct probe *probe_at(size_t index)
{
    return index < COUNT_OF(entries) ? entries[index].probe : NULL;
}

const char *probe_question_at(size_t index)
{
    return index < COUNT_OF(entries) ? entries[index].question : NULL;
}
