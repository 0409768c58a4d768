/* The search's bench: it applies a choice, and gives each load a turn under it. */
#include <math.h>
#include <string.h>

#include "core/base/blocking.h"
#include "core/base/interrupt.h"
#include "core/base/random.h"
#include "core/engine/measure.h"
#include "drivers/guard/guard.h"
#include "drivers/os/os.h"
#include "probes/tune/opening.h"
#include "probes/tune/tune.h"

#define TURN_LEAST_NS (10 * NS_PER_MS)
#define TURN_LATENCIES 3       /* a turn should last for so many requests, one after another */
#define RAMP_LATENCIES 30      /* and for so many where read-ahead must first grow to its size */
#define TURN_STRETCH_MOST 4    /* for which it may be so much longer than planned */
#define OPENING_LATENCIES 100  /* in a longer turn, its opening makes no difference */
#define P99_REQUESTS_LEAST 100 /* in a turn; the p99 of fewer is only their maximum */
#define BUSY_TURNS_MOST 6      /* in a row */
#define PLAYERS_LIMIT 64
#define NAP_NS (2 * NS_PER_MS)

/* Each seat has its own place in a trace, so that a round plays the same stretch to all. */
struct seat_player {
    struct arena arena;
    struct player *player;
    struct source source;
};

struct bench {
    struct run *run;
    struct tune *tune;
    struct error *error;
    bool failed, disturbed, final;

    const char **wanted; /* of each entry of the logbook */
    struct measurement *last;
    struct opening opening; /* of that */
    uint64_t turns, busy_turns, cursor_bytes;
    struct seat_player players[PLAYERS_LIMIT];
};

static uint64_t now_ns(void *bench)
{
    return clock_now(((struct bench *)bench)->run->context.clock);
}

static enum logbook_answer apply(struct bench *bench, const struct choice *choice)
{
    const struct knobs *knobs = &bench->tune->knobs;
    for (size_t i = 0; i < knobs->count; i++)
        for (size_t j = 0; j < knobs->at[i].device_count; j++)
            bench->wanted[knobs->at[i].entries[j]] =
                choice->of[i] ? knobs->at[i].values[choice->of[i]] : NULL;
    blocking_begin("changing a setting under %s", bench->run->subjects[0].target->path);
    const enum logbook_answer answer = logbook_apply(bench->tune->logbook, bench->wanted);
    blocking_end();
    return answer;
}

static bool has_requests_in_flight(const struct target *target)
{
    EACH_NODE (device, target_graph(target)->devices)
        if (device->bottom && node_read_activity(device).in_flight > 0)
            return true;
    return false;
}

/* Read-ahead goes on after a turn, and would slow the next or serve it from memory. */
static void empty_cache(struct bench *bench, const struct tune_load *load)
{
    const struct route *route = &load->job.route;
    const struct clock *clock = bench->run->context.clock;
    const uint64_t until_ns = clock_now(clock) + (bench->tune->live ? 1 : 20) * load->turn.time_ns;
    while (has_requests_in_flight(route->target) && clock_now(clock) < until_ns &&
           !interrupt_signal())
        clock->sleep_until(clock, clock_now(clock) + NAP_NS);
    const int cached =
        (route->consent ? consent_descriptors(route->consent) : &route->target->read_only)->cached;
    if (load_writes(load->cell.workload.load))
        os_evict(cached);
    else
        os_forget(cached);
}

static struct player *take_seat(struct bench *bench, const struct turn *turn, struct job *job)
{
    struct seat_player *seat = &bench->players[turn->seat % PLAYERS_LIMIT];
    if (turn->round == 0) {
        arena_free(&seat->arena);
        seat->player = player_open(&seat->arena, &bench->tune->replay.playing, job, bench->error);
        seat->source = job->source;
    }
    job->source = seat->source;
    return seat->player;
}

static bool measure_load(struct bench *bench, const struct turn *turn, struct tune_load *load)
{
    struct job *job = &load->job;
    struct player *player = bench->tune->trace_path ? take_seat(bench, turn, job) : NULL;
    if (bench->tune->trace_path && !player)
        return false;
    job->workload.stop = load->turn;
    job->workload.salt = derive_key(load->cell.workload.salt, bench->turns++);
    if (!player)
        job->observer = opening_watch(&bench->opening, load->opening_requests);
    job->resume_bytes = bench->cursor_bytes;
    if (!measure(&bench->run->context, job, 1, bench->last, bench->error) ||
        (player && !player_check(player, bench->error)))
        return false;
    if (!job->workload.random) /* past the lead-in too, which the drive still has in its cache */
        bench->cursor_bytes += 2 * bench->last->bytes / job->workload.threads;
    if (load->buffered)
        empty_cache(bench, load);
    return true;
}

static const struct histogram *waits_of(const struct measurement *measurement)
{
    return measurement->response.count ? &measurement->response : &measurement->latency;
}

/* A paced load has the rate that it was given, so what it gains is time. */
static double speed_of(const struct bench *bench)
{
    const struct measurement *measurement = bench->last;
    return is_paced(&measurement->workload.pacing)
               ? 1e9 / histogram_mean(waits_of(measurement))
               : opening_rate_after(&bench->opening, measurement->ios, measurement->elapsed_ns);
}

static void forget_sums(struct tune *tune)
{
    for (struct tune_load *load = tune->loads; load < tune->loads + tune->load_count; load++) {
        memset(load->sums, 0, 2 * sizeof *load->sums);
        memset(load->turns, 0, sizeof load->turns);
        memset(load->speed_sums, 0, sizeof load->speed_sums);
    }
}

static void add_to_sums(const struct bench *bench, const struct turn *turn, struct tune_load *load)
{
    const bool start = choices_equal(turn->choice, (struct choice){0});
    if (!start && !turn->final)
        return;
    load->turns[!start]++;
    load->speed_sums[!start] += speed_of(bench);
    measurement_add_trial(&load->sums[!start], bench->last);
}

static bool measure_loads(struct bench *bench, struct turn *turn)
{
    struct tune *tune = bench->tune;
    bool busy = false;
    for (size_t i = 0; i < tune->load_count && !interrupt_signal(); i++) {
        struct tune_load *load = &tune->loads[i];
        if (!measure_load(bench, turn, load))
            return false;
        turn->speed[i] = speed_of(bench);
        turn->tail_ns[i] = (double)histogram_quantile(waits_of(bench->last), load->tail_fraction);
        busy = busy || quality_flags_of(bench->last, &load->job.route) & QUALITY_BUSY;
        add_to_sums(bench, turn, load);
    }
    bench->busy_turns = busy ? bench->busy_turns + 1 : 0;
    return tune->live || bench->busy_turns < BUSY_TURNS_MOST ||
           tune_refuse_traffic(bench->error, bench->run->subjects[0].target->path,
                               "it began during the trials");
}

static enum turn_end take_turn(void *context, struct turn *turn)
{
    struct bench *bench = context;
    struct tune *tune = bench->tune;
    const enum logbook_answer answer = apply(bench, &turn->choice);
    bench->disturbed = answer == LOGBOOK_DISTURBED;
    if (answer != LOGBOOK_APPLIED)
        return answer == LOGBOOK_REFUSED ? TURN_REFUSED : TURN_STOP;
    if (turn->final && !bench->final)
        forget_sums(tune);
    bench->final = turn->final;
    if (turn->final && turn->seat == 1)
        memcpy(tune->proposed, tune->logbook->entries,
               tune->logbook->count * sizeof *tune->proposed);
    bench->failed = !measure_loads(bench, turn);
    return bench->failed || interrupt_signal() ? TURN_STOP : TURN_TAKEN;
}

/* Whole queues of them: one that is left half full at the end would understate a deep queue. */
static uint64_t trace_turn_requests(uint64_t fitting, uint64_t depth)
{
    return depth * max_u64(TURN_LATENCIES, (fitting + depth - 1) / depth);
}

/* Only where each request goes to the disk, counts as one, and is followed at once by the next. */
static uint64_t opening_requests(const struct tune_load *load, double latency_ns)
{
    const struct workload *workload = &load->job.workload;
    const bool plain = !load->buffered && !is_paced(&workload->pacing) &&
                       workload->load != LOAD_REWRITE && workload->sync != SYNC_EVERY;
    return plain && (double)load->turn.time_ns < OPENING_LATENCIES * latency_ns
               ? (uint64_t)workload->depth * workload->threads
               : 0;
}

/* A first turn wakes the disk, and shows how long one must be to mean anything. */
static bool fit_turn(struct bench *bench, struct tune_load *load, uint64_t turn_ns)
{
    const struct measurement *first = bench->last;
    const struct workload *workload = &load->cell.workload;
    load->turn =
        (struct stop_rule){.time_ns = turn_ns, .bytes = load->buffered ? load->job.length : 0};
    if (load->buffered)
        empty_cache(bench, load);
    if (!measure_load(bench, &(struct turn){0}, load))
        return false;
    load->tail_fraction = first->ios < P99_REQUESTS_LEAST ? 0.9 : 0.99;
    const double wanted_ns =
        fmax((double)turn_ns, load->buffered ? RAMP_LATENCIES * (double)first->latency.max
                                             : TURN_LATENCIES * histogram_mean(&first->latency));
    load->turn.time_ns = (uint64_t)fmin(wanted_ns, TURN_STRETCH_MOST * (double)turn_ns);
    load->opening_requests = opening_requests(load, histogram_mean(&first->latency));
    if (bench->tune->trace_path)
        load->turn = (struct stop_rule){.count = trace_turn_requests(first->ios, workload->depth),
                                        .time_ns = TURN_STRETCH_MOST * load->turn.time_ns};
    else if (load->buffered &&
             load_writes(workload->load)) /* memory takes more than the disk can */
        load->turn.bytes = workload->record_bytes *
                           (1 + (uint64_t)fmax(0, measurement_iops(first) * (double)turn_ns / 1e9));
    else if (!load->buffered) /* on a slow disk, to wait for a lead-in's requests takes a turn */
        load->turn.warmup_ns =
            number_or(bench->run->settings.warmup, wanted_ns > (double)turn_ns ? 0 : turn_ns / 10);
    return true;
}

static bool set_up(struct bench *bench)
{
    struct run *run = bench->run;
    struct tune *tune = bench->tune;
    const uint64_t turn_ns = max_u64(
        TURN_LEAST_NS, tune->time_ns * 9 / 10 / search_turns(&tune->knobs) / tune->load_count);
    bench->wanted = arena_allocate(&run->arena, tune->logbook->count, sizeof *bench->wanted);
    bench->last = arena_allocate(&run->arena, 1, sizeof *bench->last);
    tune->proposed = arena_allocate(&run->arena, tune->logbook->count, sizeof *tune->proposed);
    if (tune->trace_path && !replay_settle(run, &tune->replay, bench->error))
        return false;
    for (struct tune_load *load = tune->loads; load < tune->loads + tune->load_count; load++) {
        load->sums = arena_allocate(&run->arena, 2, sizeof *load->sums);
        if (!cell_jobs(run, &load->cell, &load->job, bench->error) ||
            !fit_turn(bench, load, turn_ns))
            return false;
    }
    return true;
}

/* What was measured before someone else's change is of another machine. */
static void start_over(struct bench *bench)
{
    struct tune *tune = bench->tune;
    for (struct knob *knob = tune->knobs.at; knob < tune->knobs.at + tune->knobs.count; knob++)
        for (size_t i = 0; i < knob->device_count; i++)
            if (logbook_is_pinned(tune->logbook, knob->entries[i]))
                knob->value_count = 1, knob->roomy = 0;
    forget_sums(tune);
    bench->disturbed = bench->final = false;
}

static void close_players(void *context)
{
    struct bench *bench = context;
    for (size_t i = 0; i < PLAYERS_LIMIT; i++)
        arena_free(&bench->players[i].arena);
}

bool tune_search(struct run *run, struct tune *tune, struct error *error)
{
    struct bench *bench = arena_allocate(&run->arena, 1, sizeof *bench);
    *bench = (struct bench){.run = run, .tune = tune, .error = error};
    arena_defer(&run->arena, close_players, bench);
    const uint64_t began_ns = now_ns(bench), end_ns = began_ns + tune->time_ns;
    if (!set_up(bench))
        return false;
    const uint64_t turn_ns = max_u64(TURN_LEAST_NS, now_ns(bench) - began_ns);
    for (size_t starts = 0; starts <= tune->knobs.count; starts++) {
        /* To begin again may take longer, unless the user has set the time. */
        const uint64_t least_ns =
            starts > 0 && !run->settings.time.given ? tune->time_ns * 2 / 3 : 0;
        const struct search_plan plan = {
            .knobs = &tune->knobs,
            .load_count = tune->load_count,
            .time_ns = max_u64(least_ns, end_ns - min_u64(end_ns, now_ns(bench))),
            .turn_ns = turn_ns,
            .seed = run->seed,
            .bench = bench,
            .take_turn = take_turn,
            .now_ns = now_ns,
        };
        tune->proposal = search_settings(&plan);
        if (!bench->disturbed)
            return !bench->failed;
        start_over(bench);
    }
    error_set(error, STATUS_REFUSED, "busy",
              "something else keeps changing the settings, such as tuned or a udev rule: stop it");
    error->faultless = true;
    return false;
}
