/* strata layers: which layer takes the time? docs/methods.md gives the method. */
#include <ctype.h>

#include "backends/route.h"
#include "core/base/interrupt.h"
#include "core/result/events.h"
#include "core/result/verdict.h"
#include "probes/layers/layers.h"
#include "probes/probe.h"
#include "probes/shared/scratch_size.h"

#define DEFAULT_SHARE_NS (4 * NS_PER_S)
#define SEQUENTIAL_RECORD_BYTES MIB
#define BUFFERED_RECORD_BYTES (16 * KIB)
#define LARGEST_RECORD_BYTES (64 * MIB)
#define LEAST_RANGE_BYTES (64 * KIB)
#define UNUSUAL_WAIT 4 /* times that of a request */
#define DRIVE_CACHE_BYTES (256 * MIB)

static const struct option_spec options[] = {
    {"workload", OPTION_CHOICE_LIST, offsetof(struct layers_state, chosen), "W",
     "Measure only these workloads; default all in a directory, and else the direct reads",
     .choice = workload_name},
    {"depth", OPTION_COUNT, offsetof(struct layers_state, depth), "N",
     "Requests at once in queued-read and queued-write; default 32", 1, DEPTH_LIMIT},
    {0},
};

/* Unless asked to, it does not drop a user's own file from the page cache for buffered-read. */
static bool choose_workloads(struct layers_state *state, const struct target *target,
                             struct error *error)
{
    const bool may_write = target->kind == TARGET_DIRECTORY;
    for (enum workload_kind kind = 0; kind < WORKLOAD_COUNT; kind++)
        state->wanted[kind] = state->chosen.count == 0 &&
                              (may_write || !(workload_writes(kind) || kind == BUFFERED_READ));
    for (size_t i = 0; i < state->chosen.count; i++) {
        const enum workload_kind kind = (enum workload_kind)state->chosen.values[i];
        if (workload_writes(kind) && !may_write)
            return fail_usage(error,
                              "the %s workload needs a directory, for a scratch file: layers "
                              "never writes to an existing file or a device",
                              workload_name(kind));
        state->wanted[kind] = true;
    }
    return !state->depth.given || state->wanted[QUEUED_READ] || state->wanted[QUEUED_WRITE] ||
           fail_usage(error, "--depth is for queued-read and queued-write: add one to --workload");
}

/* The levels are compared past the page cache, and passthrough is a level of its own. */
static bool choose_backend(struct layers_state *state, const struct backend **backend,
                           struct error *error)
{
    uint64_t value;
    if (!settings_single(&state->run->settings.backends, "backend", BACKEND_AUTO, &value, error))
        return false;
    state->backend_named = value >= BACKEND_FIRST;
    *backend = state->backend_named ? backend_at((size_t)value - BACKEND_FIRST) : &direct_backend;
    return *backend == &direct_backend || *backend == &libaio_backend ||
           *backend == &io_uring_backend ||
           fail_usage(error,
                      "layers cannot read every level through %s: use direct, libaio or "
                      "io_uring",
                      (*backend)->name);
}

static bool compares_backends(const struct layers_state *state)
{
    const struct stack_levels *levels = &state->levels;
    return levels->stack && !levels->subject->target->cache_reason[0] &&
           (state->wanted[SEQUENTIAL_READ] || state->run->settings.backends.count > 0);
}

static bool check_sizes(const struct layers_state *state, struct error *error)
{
    const struct subject *subject = state->levels.subject;
    const struct number_list *records = &state->run->settings.records;
    if (subject->length < max_u64(LEAST_RANGE_BYTES, 2 * state->levels.alignment_bytes))
        return fail_usage(error, "%s gives only %s to read; layers needs at least %s",
                          subject->target->path, show_bytes(subject->length).text,
                          show_bytes(LEAST_RANGE_BYTES).text);
    for (size_t i = 0; i < records->count; i++)
        if (records->values[i] > LARGEST_RECORD_BYTES)
            return fail_limit(error, "layers takes records of at most %s, not %s",
                              show_bytes(LARGEST_RECORD_BYTES).text,
                              show_bytes(records->values[i]).text);
    if (records->count == 1 && records->values[0] % state->levels.alignment_bytes != 0)
        return fail_usage(error, "--record must be a multiple of the sector size here, %s",
                          show_bytes(state->levels.alignment_bytes).text);
    return true;
}

/* Each workload has an equal share of the time; so have the curves, and getting ready. The backends
 * have half of one. */
static void share_time(struct layers_state *state)
{
    struct run *run = state->run;
    uint64_t shares = 1 + (run->settings.records.count > 1);
    for (enum workload_kind kind = 0; kind < WORKLOAD_COUNT; kind++)
        shares += state->wanted[kind];
    const uint64_t halves = 2 * shares + compares_backends(state);
    run->planned_ns = number_or(run->settings.time, halves * DEFAULT_SHARE_NS / 2);
    state->share_ns = run->planned_ns / halves * 2;
}

static void declare(const struct layers_state *state)
{
    const struct stack_levels *levels = &state->levels;
    EACH_DEVICE (device, levels)
        if (levels->readable[device->level])
            run_declare(state->run, "Read %s of %s%s.",
                        levels->has[device->level] ? "the same sectors" : "some sectors",
                        device->node->path,
                        device->level == LEVEL_DISK && levels->has[LEVEL_RAW]
                            ? ", also by passthrough"
                            : "");
    if (state->wanted[BUFFERED_READ] && levels->subject->target->kind != TARGET_DIRECTORY)
        run_declare(state->run, "Drop %s from the page cache.", levels->subject->target->path);
    if (state->wanted[CREATE])
        run_declare(state->run, "Create, flush and delete scratch files of %s, one at a time.",
                    show_bytes(SMALL_RECORD_BYTES).text);
}

static bool plan(struct run *run, struct error *error)
{
    struct layers_state *state = run->state;
    state->run = run;
    state->size_given = run->settings.size.given || run->settings.length.given;
    choose_scratch_size(run, GIB);
    struct subject *subject = run_open(run, run->operands[0], error);
    if (!subject)
        return false;
    if (subject->target->kind == TARGET_MEMORY)
        return fail_usage(error, "%s has no layers: give a directory, a file or a disk",
                          subject->target->path);
    subject->writes = subject->skip_fill = subject->target->kind == TARGET_DIRECTORY;
    const struct backend *backend;
    if (!choose_workloads(state, subject->target, error) ||
        !choose_backend(state, &backend, error) ||
        !levels_open(&state->levels, &run->arena, subject, backend, error) ||
        !check_sizes(state, error))
        return false;
    share_time(state);
    declare(state);
    return true;
}

static uint64_t requests_heard(struct stack_levels *levels, const struct clock *clock, uint64_t ns)
{
    struct round_counts counts = {0};
    levels_start_count(levels);
    clock->sleep_until(clock, clock_now(clock) + ns);
    levels_end_count(levels, false, &counts);
    const struct device_counters *seen = /* a rebuild is no other program */
        levels->syncing != LEVEL_FILE ? &counts.at[levels->syncing].all
        : counts.bottom.known         ? &counts.bottom
                                      : &counts.top;
    return seen->read_ios + seen->write_ios;
}

/* Counters cannot tell strata's requests from others', so listen before the reads and after. */
static void listen_for_others(struct layers_state *state)
{
    const struct clock *clock = state->run->context.clock;
    const uint64_t start_ns = clock_now(clock);
    struct stack_levels *levels = &state->levels;
    if (!levels->stack || !*levels->stack->sysfs || levels->background_ios_per_s > 0)
        return;
    uint64_t ios = 0;
    /* A slow disk does few in one look, so it goes on for as long as there are more. */
    for (uint64_t more = 1; more > 0 && ios < ROUNDS; ios += more)
        more = requests_heard(levels, clock, min_u64(state->share_ns / 10, 500 * NS_PER_MS));
    if (ios < ROUNDS) /* a stray journal commit */
        return;
    levels->background_ios_per_s =
        (double)ios * (double)NS_PER_S / (double)(clock_now(clock) - start_ns);
    result_warn_about(
        &state->run->result, 0, "busy",
        "other programs are using the device (%s requests a second). Their load is in "
        "these times, and in the counts and sizes at the device",
        show(UNIT_PER_S, levels->background_ios_per_s).text);
}

static uint64_t sequential_bytes(const struct layers_state *state)
{
    const struct number_list *records = &state->run->settings.records;
    return records->count == 1 ? records->values[0]
                               : round_down(SEQUENTIAL_RECORD_BYTES, state->levels.alignment_bytes);
}

/* Whole stripes, unless the size was given. */
static uint64_t sequential_write_bytes(const struct layers_state *state)
{
    const uint64_t stripe = stripe_to_keep(&state->levels), asked = sequential_bytes(state);
    const bool free_to_choose = stripe > 0 && state->run->settings.records.count != 1;
    const uint64_t bytes = free_to_choose ? max_u64(round_down(asked, stripe), stripe) : asked;
    return min_u64(min_u64(bytes, LARGEST_RECORD_BYTES), levels_bytes(&state->levels));
}

static uint32_t record_for(struct layers_state *state, enum workload_kind kind)
{
    struct stack_levels *levels = &state->levels;
    uint64_t bytes = SMALL_RECORD_BYTES;
    if (kind == CREATE)
        return (uint32_t)bytes;
    if (kind == BUFFERED_READ)
        bytes = BUFFERED_RECORD_BYTES;
    if (kind == SEQUENTIAL_WRITE)
        bytes = sequential_write_bytes(state);
    if (kind == SEQUENTIAL_READ) {
        const uint64_t asked = sequential_bytes(state);
        const uint64_t most = min_u64(levels_whole_bytes(levels), levels_bytes(levels));
        for (bytes = asked; bytes > most;)
            bytes /= 2;
        if (asked > levels_whole_bytes(levels))
            levels_note(levels, "larger sequential reads",
                        "above %s they would not reach one disk as one command",
                        show_bytes(bytes).text);
    }
    return (uint32_t)max_u64(round_down(bytes, levels->alignment_bytes), levels->alignment_bytes);
}

/*
 * Medians pass over a rare long wait, and would blame a layer for the time that is left. A stall
 * does not count if the verdict rests on stalls, or if every request takes about that long.
 */
static void weigh_events(struct breakdown *breakdown, struct event_totals before,
                         struct event_totals after)
{
    const uint64_t stalls = after.counts[EVENT_STALL] - before.counts[EVENT_STALL];
    const bool recovered = after.counts[EVENT_TIMEOUT] + after.counts[EVENT_RESET] >
                           before.counts[EVENT_TIMEOUT] + before.counts[EVENT_RESET];
    if (breakdown->verdict == LAYER_NONE)
        return;
    if (recovered || (!breakdown->stalls[breakdown->verdict] &&
                      ratio_or_zero(after.stalled_ns - before.stalled_ns, stalls) >
                          UNUSUAL_WAIT * breakdown->total_ns)) {
        breakdown->verdict = LAYER_NONE;
        breakdown->obstacle = OBSTACLE_EVENTS;
    }
}

static bool measure_workload(struct layers_state *state, struct profile *profile,
                             struct error *error)
{
    profile->record_bytes = record_for(state, profile->kind);
    levels_forget_seen(&state->levels);
    const struct event_totals before = events_total(&state->run->result, 0);
    const bool ok = profile->kind == QUEUED_READ     ? measure_queued(state, profile, error)
                    : profile->kind == QUEUED_WRITE  ? measure_queued_writes(state, profile, error)
                    : profile->kind == BUFFERED_READ ? measure_buffered(state, profile, error)
                    : workload_writes(profile->kind) ? measure_writes(state, profile, error)
                                                     : measure_reads(state, profile, error);
    for (enum level level = LEVEL_VOLUME; level <= state->levels.volume_levels; level++) {
        profile->volumes[level] = levels_busiest(&state->levels, level)->node;
        profile->others[level] = levels_count(&state->levels, level) - 1;
    }
    weigh_events(&profile->breakdown, before, events_total(&state->run->result, 0));
    return ok;
}

static bool run_workload(struct layers_state *state, enum workload_kind kind, struct error *error)
{
    if (!state->wanted[kind] || interrupt_signal())
        return true;
    struct profile *profile = arena_allocate(&state->run->arena, 1, sizeof *profile);
    profile->kind = kind;
    const bool ok = measure_workload(state, profile, error);
    if (kind == QUEUED_WRITE)
        show_queued(state, profile);
    else
        show_profile(state, profile);
    if (profile->breakdown.obstacle == OBSTACLE_CACHED && !levels_file_is_buffered(&state->levels))
        result_warn_about(
            &state->run->result, 0, "cached",
            "in %s the device saw less than half of the bytes, so a cache served the rest",
            workload_name(kind));
    if (kind == SEQUENTIAL_READ && profile->breakdown.with_link)
        levels_note(&state->levels, "the link apart from the media",
                    "a second read is no quicker than the first, so together they are \"device\"");
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        samples_free(&profile->by_level[level].samples);
    return ok;
}

static bool get_ready(struct layers_state *state, struct error *error)
{
    struct stack_levels *levels = &state->levels;
    const struct target *target = levels->subject->target;
    struct result *result = &state->run->result;
    uint64_t length = levels->subject->length;
    if (target->cache_reason[0])
        result_warn_about(result, 0, "cached", "%s", target->cache_reason);
    else if (levels->file.route.traits.cached)
        result_warn_about(result, 0, "cached",
                          "it allows no direct I/O, so the page cache was used");
    listen_for_others(state);
    if (target->kind == TARGET_DIRECTORY &&
        !fill_scratch(state, state->share_ns * 2 / 3, &length, error))
        return false;
    return interrupt_signal() || levels_map(levels, state->run, length, state->share_ns / 2, error);
}

static void note_untested(struct layers_state *state)
{
    struct stack_levels *levels = &state->levels;
    struct result *result = &state->run->result;
    if (levels_bottom(levels) != LEVEL_FILE && levels->bytes_before &&
        levels_bytes(levels) < DRIVE_CACHE_BYTES)
        levels_note(levels, "a large working set", "a drive's cache may hold the %s that was read",
                    show_bytes(levels_bytes(levels)).text);
    if (levels->subject->target->kind != TARGET_DIRECTORY)
        levels_note(levels, "writes", "they need a directory for a scratch file");
    if (levels->subject->target->kind != TARGET_DIRECTORY && state->chosen.count == 0)
        levels_note(levels, "buffered reads",
                    "--workload buffered-read drops it from the page cache, so it has to be named");

    json_t *sentences = result_find(result, "untested", json_array());
    for (void *at = json_object_iter(levels->untested); at;
         at = json_object_iter_next(levels->untested, at)) {
        const char *what = json_object_iter_key(at),
                   *why = json_as_text(json_object_iter_value(at));
        check_skip(result, what, 0, "%s", why);
        json_push(sentences, json_textf("%c%s: %s.", toupper((uint8_t)*what), what + 1, why));
    }
}

static bool run_layers(struct run *run, struct error *error)
{
    struct layers_state *state = run->state;
    state->workloads = result_find(&run->result, "workloads", json_array());
    struct profile *queued = arena_allocate(&run->arena, 1, sizeof *queued);
    queued->kind = QUEUED_READ;
    /* All reads come before the writes, which may outdate the map. Queues are listed last. */
    bool ok =
        get_ready(state, error) && run_workload(state, RANDOM_READ, error) &&
        run_workload(state, SEQUENTIAL_READ, error) &&
        (interrupt_signal() || run->settings.records.count < 2 || measure_curves(state, error)) &&
        (interrupt_signal() || !compares_backends(state) ||
         compare_backends(state, (uint32_t)sequential_bytes(state), error)) &&
        run_workload(state, BUFFERED_READ, error) &&
        (interrupt_signal() || !state->wanted[QUEUED_READ] ||
         measure_workload(state, queued, error));
    if (ok && !interrupt_signal())
        listen_for_others(state);
    ok = ok && run_workload(state, SEQUENTIAL_WRITE, error) &&
         run_workload(state, OVERWRITE, error) && run_workload(state, CREATE, error);
    show_queued(state, queued);
    ok = ok && run_workload(state, QUEUED_WRITE, error);
    if (!state->levels.stack)
        result_conclude(&run->result, "Inconclusive: there is no device to compare the file with.");
    if (cpu_cost_legend(state->most_doubted))
        view_note(&run->result, "%s", cpu_cost_legend(state->most_doubted));
    note_untested(state);
    return ok;
}

const struct probe layers_probe = {
    .name = "layers",
    .operands = "PATH",
    .summary = "Which layer takes the time: filesystem, driver, media?",
    .description =
        "Reads the very same sectors through the file, each volume, the disk and by passthrough, "
        "and says what each layer adds. Writes go only to scratch files, and are "
        "explained by the device's counters. It is safe on a mounted filesystem in use.\n"
        "PATH is a directory; or a file or a disk, which is only read. Without root it compares "
        "the file with the device's counters.\n"
        "--time is for the whole run, about 40 s by default. One --record sets the size of "
        "sequential reads and writes; a list adds curves of file and device side by side.\n"
        "queued-read and queued-write find the level at which many requests at once stop gaining. "
        "Levels are read "
        "through --backend (direct, libaio or io_uring), and one that is far slower than the "
        "others is named.",
    .examples = {{"strata layers /srv", "Why is this filesystem slow?"},
                 {"strata layers /srv/db/big.ibd", "Why is this one file slow to read?"},
                 {"strata layers /dev/md0", "The layers of a device, read-only"},
                 {"strata layers /srv --record 4K..4M", "File and device at each record size"},
                 {"strata layers /srv --workload queued-read", "Which level cannot queue?"}},
    .least_operands = 1,
    .most_operands = 1,
    .shared = TAKES_BACKEND | TAKES_RECORD | TAKES_RANGE | TAKES_SIZE | TAKES_TIME | TAKES_SEED |
              TAKES_RUN | TAKES_OUTPUT,
    .options = options,
    .state_bytes = sizeof(struct layers_state),
    .plan = plan,
    .run = run_layers,
};
