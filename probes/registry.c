#include "probes/probe.h"

#include "core/base/memory.h"

extern const struct probe survey_probe, fio_probe, seq_probe, sweep_probe, seek_probe, zones_probe,
    layers_probe, compare_probe, raid_probe, list_probe, info_probe, health_probe, verify_probe,
    stress_probe, scan_probe, bonnie_probe, iozone_probe, postmark_probe, files_probe, tree_probe,
    watch_probe, replay_probe, sustain_probe, load_probe, powercut_probe;

/* In the order of --help. */
static const struct probe *const probes[] = {
    &survey_probe,  &seq_probe,    &sweep_probe,    &seek_probe,    &zones_probe,
    &layers_probe,  &watch_probe,  &replay_probe,   &compare_probe, &raid_probe,
    &sustain_probe, &load_probe,   &powercut_probe, &list_probe,    &info_probe,
    &health_probe,  &verify_probe, &stress_probe,   &scan_probe,    &fio_probe,
    &bonnie_probe,  &iozone_probe, &postmark_probe, &files_probe,   &tree_probe,
};

const struct probe *probe_at(size_t index)
{
    return index < COUNT_OF(probes) ? probes[index] : NULL;
}
