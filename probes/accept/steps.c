/* The steps of `accept` in their order, and how --time is shared among them (docs/accept.md). */
#include "probes/accept/step.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/result/checks.h"
#include "drivers/driver.h"
#include "drivers/target/sparse.h"
#include "probes/shared/checkpoint/checkpoint.h"
#include "probes/shared/checkpoint/fields.h"

/* None but `raid` is over a minute at a stretch, which is then all that a crash can cost. */
#define STRESS_NS (60 * NS_PER_S)
#define STRESS_ROUND_NS (30 * NS_PER_S)
#define SUSTAIN_NS (45 * NS_PER_S)
#define LOAD_STEP_NS (2 * NS_PER_S)
#define LOAD_STEPS 11
#define RAID_NS (120 * NS_PER_S)
#define RAID_LEAST_NS (10 * NS_PER_S)
#define LEAST_SHARE 0.02 /* of those times, however short --time is */

static bool is_array(const struct target *target)
{
    bool array = strcmp(target->device->driver->name, "raid") == 0;
    EACH_NODE (device, target_graph(target)->devices)
        array |= device->whole->array.slots > 0;
    return array && target->kind == TARGET_DISK;
}

bool step_applies(const struct step *step, const struct target *target)
{
    return !step->arrays_only || is_array(target);
}

static void add_option(struct step_call *call, const char *name, const char *value)
{
    call->options[call->option_count].name = name;
    text_format(call->options[call->option_count++].value, sizeof call->options->value, "%s",
                value);
}

static void add_time(struct step_call *call, const char *name, uint64_t ns)
{
    char value[32];
    text_format(value, sizeof value, "%" PRIu64 "ms", max_u64(1, ns / NS_PER_MS));
    add_option(call, name, value);
}

static uint64_t left_ns(const struct run *run)
{
    const uint64_t time_ns = number_or(run->settings.time, 0);
    return time_ns - min_u64(time_ns, checkpoint_elapsed_ns(run));
}

/* The measurements of speed get at most a quarter of --time between them. */
static uint64_t shortened(const struct run *run, uint64_t usual_ns)
{
    const double all_ns = (double)run->subject_count * (SUSTAIN_NS + LOAD_STEPS * LOAD_STEP_NS);
    const double share = (double)number_or(run->settings.time, UINT64_MAX) / 4 / all_ns;
    return (uint64_t)((double)usual_ns * fmax(LEAST_SHARE, fmin(1, share)));
}

static uint64_t raid_ns(const struct run *run)
{
    const uint64_t share_ns = number_or(run->settings.time, UINT64_MAX) / 4 / run->subject_count;
    return min_u64(RAID_NS, max_u64(2 * RAID_LEAST_NS, share_ns));
}

static uint64_t least_stress_ns(const struct run *run)
{
    const uint64_t share_ns = number_or(run->settings.time, UINT64_MAX) / 10;
    return min_u64(STRESS_NS, max_u64(NS_PER_S, share_ns));
}

static uint64_t timing_ns(const struct run *run, const struct target *target)
{
    return shortened(run, SUSTAIN_NS + LOAD_STEPS * LOAD_STEP_NS) +
           (is_array(target) ? raid_ns(run) : 0);
}

uint64_t steps_fixed_ns(const struct run *run)
{
    uint64_t ns = least_stress_ns(run);
    for (size_t i = 0; i < run->subject_count; i++)
        ns += timing_ns(run, run->subjects[i].target);
    return ns;
}

const json_t *step_findings(const struct run *run, size_t target, const char *step)
{
    EACH_JSON (part, checkpoint_get(run, target, "parts"))
        if (json_text_is(part, "step", step))
            return json_object_get(part, "findings");
    return NULL;
}

static uint64_t longest_ns(const struct run *run, const struct step_call *call, const char *step,
                           const char *key)
{
    uint64_t ns = 0;
    for (size_t i = 0; i < call->count; i++)
        ns = max_u64(ns, saved_number(step_findings(run, call->targets[i], step), key));
    return ns;
}

/* What is left of --time beyond the needs of the steps that follow `stress`. */
static uint64_t spare_ns(const struct run *run, const struct step_call *call)
{
    uint64_t needed_ns = 0;
    for (size_t i = 0; i < call->count; i++) {
        const size_t index = call->targets[i];
        const struct target *target = run->subjects[index].target;
        const uint64_t pass_ns = saved_number(step_findings(run, index, "verify"), "pass_ns");
        needed_ns += timing_ns(run, target) + (is_array(target) ? pass_ns / 2 : 0);
    }
    const uint64_t spare = left_ns(run) - min_u64(left_ns(run), needed_ns);
    const uint64_t long_test_ns = longest_ns(run, call, "self-test", "long_test_ns") / 10 * 11;
    return spare >= long_test_ns ? spare - long_test_ns : spare;
}

static bool prepare_short_test(struct run *run, struct step_call *call)
{
    if (run->settings.time.given)
        add_time(call, "time", max_u64(5 * NS_PER_S, run->settings.time.value / 2));
    return true;
}

static bool prepare_long_test(struct run *run, struct step_call *call)
{
    add_option(call, "long", "");
    if (run->settings.time.given) /* room was kept for it, but other steps may have run over */
        add_time(call, "time", left_ns(run) + run->settings.time.value / 10);
    return true;
}

/* The same run throughout, so that a disk with no serial number can be known by its stamps. */
static bool prepare_verify(struct run *run, struct step_call *call)
{
    call->seed = run->seed;
    return true;
}

/* The pass that is under way when its time is up is finished, so one is allowed for. */
static bool prepare_burn_in(struct run *run, struct step_call *call)
{
    const uint64_t pass_ns = longest_ns(run, call, "verify", "pass_ns");
    const uint64_t time_ns = spare_ns(run, call) / 10 * 9;
    bool begun = false;
    for (size_t i = 0; i < call->count; i++)
        begun |= checkpoint_get(run, call->targets[i], "exercise") != NULL;
    add_time(call, "time", time_ns - min_u64(time_ns, pass_ns));
    return prepare_verify(run, call) && (begun || time_ns > pass_ns);
}

/* The members of a sound mirror may differ in what was discarded, which its check would count. */
static bool any_array_discards(const struct run *run, const struct step_call *call)
{
    for (size_t i = 0; i < call->count; i++) {
        const struct target *target = run->subjects[call->targets[i]].target;
        if (is_array(target) && target_discards(target))
            return true;
    }
    return false;
}

static bool prepare_stress(struct run *run, struct step_call *call)
{
    uint64_t done_ns = UINT64_MAX;
    for (size_t i = 0; i < call->count; i++)
        done_ns = min_u64(done_ns,
                          saved_number(checkpoint_get(run, call->targets[i], "stress"), "done_ns"));
    const uint64_t owed_ns = least_stress_ns(run) - min_u64(least_stress_ns(run), done_ns);
    const uint64_t wanted_ns = max_u64(owed_ns, spare_ns(run, call));
    call->repeated = done_ns > 0;
    call->seed = derive_key(call->seed, done_ns);
    add_time(call, "time", min_u64(wanted_ns, STRESS_ROUND_NS));
    if (any_array_discards(run, call))
        add_option(call, "op", "read,write");
    return wanted_ns >= NS_PER_S;
}

static bool prepare_raid(struct run *run, struct step_call *call)
{
    if (raid_ns(run) < RAID_NS) /* for its reads, and again for its writes */
        add_time(call, "time", raid_ns(run) / 2);
    return true;
}

static bool prepare_sustain(struct run *run, struct step_call *call)
{
    add_option(call, "op", "write");
    add_option(call, "pattern", "seq");
    add_time(call, "time", shortened(run, SUSTAIN_NS));
    add_time(call, "min-time", shortened(run, SUSTAIN_NS) / 3 * 2);
    return true;
}

static bool prepare_load(struct run *run, struct step_call *call)
{
    add_time(call, "time", shortened(run, LOAD_STEP_NS));
    return true;
}

static json_t *findings_of(const struct run *run, size_t target)
{
    json_t *findings = result_part(&run->result, "findings");
    return run->subject_count > 1 ? json_array_get(json_object_get(findings, "targets"), target)
                                  : findings;
}

/* Where it would be asked for in vain, a check becomes a caveat. */
static void excuse(struct result *result, const char *name)
{
    EACH_JSON (check, result_part(result, "checks"))
        if (!name || json_text_is(check, "name", name))
            json_put(check, "required", json_false());
}

static void judge_health(struct run *run)
{
    excuse(&run->result, "drives");
}

static void judge_verify(struct run *run)
{
    EACH_JSON (measurement, result_part(&run->result, "measurements")) {
        json_t *findings = findings_of(run, json_get_target(measurement));
        json_put(findings, "pass_ns",
                 json_count(saved_number(findings, "pass_ns") +
                            saved_number(measurement, "elapsed_ns")));
    }
}

/* Each round's own reason has only that round's figures. */
static void judge_stress(struct run *run)
{
    for (size_t i = 0; i < run->subject_count; i++) {
        const uint64_t done_ns =
            saved_number(checkpoint_get(run, i, "stress"), "done_ns") + run->planned_ns;
        checkpoint_put(run, i, "stress", json_pack("{so}", "done_ns", json_exact(done_ns)));
        json_t *data = check_named(&run->result, "data", i);
        if (done_ns > run->planned_ns) /* the last round may be too short to read anything */
            json_put(data, "required", json_false());
        if (data && check_outcome_of(data) == CHECK_PASS)
            check_pass(&run->result, "data", i, "every read was as written, in %s of mixed load",
                       show_ns(done_ns).text);
    }
}

/* Timing cannot tell the members of every card's array apart, nor any that memory hides. */
static void judge_raid(struct run *run)
{
    bool kernel_array = false;
    EACH_NODE (device, target_graph(run->subjects[0].target)->devices)
        kernel_array |= device->whole->array.slots > 0;
    if (!kernel_array || result_has_warning(&run->result, (struct notice){"cached", 0}))
        excuse(&run->result, NULL);
}

static const char *from_memory(const struct run *run)
{
    return result_has_warning(&run->result, (struct notice){"cached", 0}) ? ", but in memory" : "";
}

static void judge_sustain(struct run *run)
{
    const json_t *findings = findings_of(run, 0);
    const double rate = json_get_number(json_object_get(findings, "sustained"), "bytes_per_s");
    const bool steady = json_is_true(json_object_get(findings, "steady"));
    if (isfinite(rate) && !result_part(&run->result, "withheld"))
        check_pass(&run->result, "rate", 0, "it writes %s in sequence%s%s",
                   show(UNIT_BYTES_PER_S, rate).text, steady ? ", steadily" : ", not yet steadily",
                   from_memory(run));
    else
        check_skip(&run->result, "rate", 0, "it gave no steady rate");
}

static void judge_load(struct run *run)
{
    const json_t *findings = findings_of(run, 0);
    const json_t *light = json_array_get(json_object_get(findings, "points"), 0);
    const double ceiling = json_get_number(findings, "ceiling_iops");
    const bool rough = result_has_warning(&run->result, (struct notice){"noisy", 0});
    if (isfinite(ceiling) && isfinite(json_get_number(light, "p99_ns")))
        check_pass(
            &run->result, "latency", 0, "up to %s random reads a second; p99 %s at %s a second%s%s",
            show(UNIT_PER_S, ceiling).text, show(UNIT_NS, json_get_number(light, "p99_ns")).text,
            show(UNIT_PER_S, json_get_number(light, "offered_iops")).text,
            rough ? ", by few requests" : "", from_memory(run));
    else
        check_skip(&run->result, "latency", 0, "it gave no curve");
}

/* The parity is checked before `raid`, since that check waits for a new array's resync to end. */
static const struct step steps[] = {
    {"links", .own = &links_probe, .purpose = "whether its links run at full speed"},
    {"health", "health", .purpose = "what its drives and its card say", .singly = true,
     .judge = judge_health},
    {"self-test", .own = &self_test_probe, .purpose = "each drive's short self-test",
     .prepare = prepare_short_test},
    {"verify", "verify", .purpose = "write all of it, and read it back", .destroys = true,
     .prepare = prepare_verify, .judge = judge_verify},
    {"burn-in", "verify", .adds_to = "verify",
     .purpose = "further passes, in most of the time that --time leaves", .needs_time = true,
     .destroys = true, .prepare = prepare_burn_in},
    {"stress", "stress", .purpose = "a mixed load, with every read checked", .destroys = true,
     .prepare = prepare_stress, .in_rounds = true, .judge = judge_stress},
    {"parity", .own = &parity_probe, .purpose = "the kernel's check of an md array", .singly = true,
     .arrays_only = true},
    {"raid", "raid", .purpose = "geometry, and each member's reads and writes", .singly = true,
     .arrays_only = true, .destroys = true, .unstamped = true, .prepare = prepare_raid,
     .judge = judge_raid},
    {"sustain", "sustain", .purpose = "the rate of sequential writes that it holds", .singly = true,
     .destroys = true, .unstamped = true, .overlaid = true, .prepare = prepare_sustain,
     .judge = judge_sustain},
    {"load", "load", .purpose = "the latency of random reads, by load", .singly = true,
     .overlaid = true, .prepare = prepare_load, .judge = judge_load},
    {"long-self-test", .own = &self_test_probe,
     .purpose = "each drive's long self-test, if --time leaves room", .needs_time = true,
     .prepare = prepare_long_test},
    {"health-again", "health", .adds_to = "health",
     .purpose = "the same again, and what has changed", .singly = true, .judge = judge_health},
    {"links-again", .adds_to = "links", .own = &links_probe,
     .purpose = "whether a link has slowed or counted errors"},
};

const struct step *step_at(size_t index)
{
    return index < COUNT_OF(steps) ? &steps[index] : NULL;
}
