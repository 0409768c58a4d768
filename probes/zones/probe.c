/* strata zones: transfer rate by position, seek time by distance, and the rotation implied. */
#include "probes/probe.h"

#include "core/base/memory.h"
#include "core/engine/measure.h"
#include "probes/zones/zones.h"

#define ZONES_DEFAULT 16
#define SEEKS_DEFAULT 64
#define POINT_DEFAULT_NS (3 * NS_PER_S)
#define RECORD_MOST_BYTES (64 * MIB)

/* For the estimate of the duration: a slow spinning disk. */
#define SLOW_ACCESS_NS (15 * NS_PER_MS)
#define SLOW_NS_PER_BYTE 12

struct zones_state {
    struct number zones, seeks;
    uint64_t backend;
    struct zone_profile profile;
};

static const struct option_spec options[] = {
    {.name = "zones",
     .type = OPTION_COUNT,
     .field = offsetof(struct zones_state, zones),
     .value_name = "N",
     .help = "Places at which the transfer rate is measured; default 16",
     .least = 2,
     .most = ZONES_MAX},
    {.name = "seeks",
     .type = OPTION_COUNT,
     .field = offsetof(struct zones_state, seeks),
     .value_name = "N",
     .help = "Seeks timed at each distance; default 64",
     .least = SEEKS_MIN,
     .most = SEEKS_MAX},
    {0},
};

static bool choose_record(const struct run *run, const struct job *job,
                          struct zone_profile *profile, struct error *error)
{
    const uint32_t sector = job->route.target->logical_block_bytes;
    const uint64_t fitting = profile_record_most_bytes(profile->zone_count, job);
    const uint64_t usual = min_u64(fitting, round_down(MIB, sector));
    uint64_t record = 0;
    if (!settings_single(&run->settings.records, "record", usual, &record, error))
        return false;
    if (record > RECORD_MOST_BYTES)
        return fail_limit(error, "zones takes a --record of at most %s",
                          show_bytes(RECORD_MOST_BYTES).text);
    if (record % sector)
        return fail_usage(error, "--record must be a multiple of the sector size, %u bytes",
                          sector);
    if (!fitting || record > fitting)
        return fail_usage(error, "%zu zones do not fit into %s: give fewer --zones%s",
                          profile->zone_count, show_bytes(job->length).text,
                          fitting ? ", or a smaller --record" : "");
    profile->record_bytes = (uint32_t)record;
    return true;
}

static uint64_t longest_ns(const struct zone_profile *profile)
{
    const uint64_t zone_ns = ZONE_VISITS * profile->visit_bytes * SLOW_NS_PER_BYTE;
    const uint64_t stroke_ns = profile->seeks * SLOW_ACCESS_NS;
    return profile->zone_count * min_u64(zone_ns, profile->point_ns) +
           2 * profile->stroke_count * min_u64(stroke_ns, profile->point_ns);
}

static bool plan_zones(struct run *run, struct error *error)
{
    struct zones_state *state = run->state;
    struct zone_profile *profile = &state->profile;
    struct job job;
    if (!settings_single(&run->settings.backends, "backend", BACKEND_AUTO, &state->backend, error))
        return false;
    if (state->backend == BACKEND_ALL)
        return fail_usage(error, "zones takes one --backend, not all");
    if (!run_open_operands(run, error) || !run_job(run, 0, state->backend, &job, error))
        return false;
    const uint64_t least = max_u64(ZONES_LEAST_BYTES, 64 * job.route.target->logical_block_bytes);
    if (job.length < least)
        return fail_usage(error, "zones needs a range of at least %s, and this one has %s",
                          show_bytes(least).text, show_bytes(job.length).text);

    profile->zone_count = (size_t)number_or(state->zones, ZONES_DEFAULT);
    if (!choose_record(run, &job, profile, error))
        return false;
    profile->seeks = (uint32_t)number_or(state->seeks, SEEKS_DEFAULT);
    profile->point_ns =
        number_or(run->settings.time, POINT_DEFAULT_NS * divide_up(profile->seeks, SEEKS_DEFAULT));
    profile->seed = run->seed;
    profile_lay_out(profile, &job, &run->arena);
    run->planned_ns = longest_ns(profile);
    run_declare(run,
                "It reads up to %s at each of %zu places, and seeks %u times over each of %zu "
                "distances.",
                show_bytes(ZONE_VISITS * profile->visit_bytes).text, profile->zone_count,
                profile->seeks, profile->stroke_count);
    return true;
}

static bool run_zones(struct run *run, struct error *error)
{
    struct zones_state *state = run->state;
    struct zone_profile *profile = &state->profile;
    struct job job;
    if (!run_job(run, 0, state->backend, &job, error))
        return false;
    const bool done = profile_measure(profile, &run->context, &job, error);
    if (!profile->whole.ios)
        return done;

    const uint32_t flags = quality_flags_of(&profile->whole, &job.route);
    profile_report(profile, &job, flags & (QUALITY_CACHED | QUALITY_BUSY), &run->result);
    return done;
}

const struct probe zones_probe = {
    .name = "zones",
    .operands = "TARGET",
    .summary = "Transfer rate by position, seek time by distance",
    .description =
        "Reads in sequence at places from the first sector to the last, and times seeks from a "
        "neighbouring track to the full stroke. From these it tells a spinning disk, with its "
        "rotation speed, from solid state, which is flat. It only reads.\n"
        "--time limits each place and each distance. A spinning disk takes about 25 s in all.",
    .examples = {{"strata zones /dev/sdb", "The whole disk"},
                 {"strata zones /dev/sdb --zones 100", "A finer curve"},
                 {"strata zones /dev/sdb --seeks 256", "A closer figure for the rotation speed"}},
    .least_operands = 1,
    .most_operands = 1,
    .figures = "rpm track_seek_ns full_stroke_ns outer_bytes_per_s inner_bytes_per_s "
               "outer_to_inner zones.bytes_per_s",
    .shared = TAKES_BACKEND | TAKES_RECORD | TAKES_RANGE | TAKES_SIZE | TAKES_TIME | TAKES_SEED |
              TAKES_LOG | TAKES_RUN | TAKES_OUTPUT,
    .options = options,
    .state_bytes = sizeof(struct zones_state),
    .plan = plan_zones,
    .run = run_zones,
};
