#include "probes/probe.h"

#include "core/base/memory.h"

extern const struct probe survey_probe, seq_probe, sweep_probe, seek_probe, zones_probe,
    layers_probe, compare_probe, raid_probe, list_probe, info_probe, health_probe, verify_probe,
    stress_probe, scan_probe, bonnie_probe, iozone_probe, postmark_probe, files_probe, tree_probe;

#pragma weak zones_probe
#pragma weak layers_probe
#pragma weak compare_probe
#pragma weak raid_probe
#pragma weak list_probe
#pragma weak info_probe
#pragma weak verify_probe
#pragma weak stress_probe
#pragma weak scan_probe
#pragma weak bonnie_probe
#pragma weak iozone_probe
#pragma weak postmark_probe
#pragma weak files_probe
#pragma weak tree_probe

/* In the order of --help. */
static const struct probe *const probes[] = {
    &survey_probe, &seq_probe,      &sweep_probe,  &seek_probe, &zones_probe,
    &layers_probe, &compare_probe,  &raid_probe,   &list_probe, &info_probe,
    &health_probe, &verify_probe,   &stress_probe, &scan_probe, &bonnie_probe,
    &iozone_probe, &postmark_probe, &files_probe,  &tree_probe,
};

const struct probe *probe_at(size_t index)
{
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        if (probes[i] && index-- == 0)
            return probes[i];
    return NULL;
}
