/*
 * What held a batch back. Equal rates prove nothing, since like disks have them too: so one disk
 * of each controller is read alone, and again beside all the others.
 */
#include "probes/shared/exercise/batch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/engine/measure.h"
#include "core/stats/rules.h"
#include "drivers/target/device.h"
#include "probes/shared/rounds.h"

#define HELD_BACK_SHARE 0.7 /* of its rate alone, in every round */
#define ROUNDS 2
#define READ_NS (300 * NS_PER_MS)
#define WORTH_ASKING_NS NS_PER_S /* a shorter run was held back by too little to matter */

struct reading_test {
    const struct target_batch *batch;
    const struct batch_disk *only; /* NULL: all that are sound */
    uint64_t turn;
    double bytes_per_s[TARGETS_LIMIT], cpu_share[TARGETS_LIMIT];
};

static const struct target *target_of(const struct batch_disk *disk)
{
    return disk->exercise->setup.job.route.target;
}

bool batch_disk_is_sound(const struct batch_disk *disk)
{
    return !disk->progress.failed && !disk->exercise->errors &&
           target_of(disk)->kind == TARGET_DISK;
}

/* Each turn starts elsewhere, past what the disk has cached. */
static bool read_a_while(struct batch_disk *disk, void *context, struct error *error)
{
    struct reading_test *test = context;
    if (!batch_disk_is_sound(disk) || (test->only && test->only != disk))
        return true;
    struct job job = exercise_job(&disk->exercise->setup, "limit", LOAD_READ);
    job.workload.stop.time_ns = READ_NS;
    job.resume_bytes = test->turn * GIB;
    struct measurement *measurement = must_allocate(1, sizeof *measurement);
    const bool ok = measure(&disk->context, &job, 1, measurement, error);
    test->bytes_per_s[disk - test->batch->disks] =
        served_from_memory(measurement, &job.route) ? NAN : measurement_bytes_per_s(measurement);
    test->cpu_share[disk - test->batch->disks] = measurement_processor_share(measurement);
    free(measurement);
    return ok;
}

static void read_disks(struct target_batch *batch, struct reading_test *test,
                       const struct batch_disk *only)
{
    struct error ignored; /* no threads to be had: then no rate is known */
    test->only = only;
    test->turn++;
    for (size_t i = 0; i < batch->count; i++)
        test->bytes_per_s[i] = NAN;
    batch_each(batch, read_a_while, test, &ignored);
}

static const struct node *bottom_of(const struct batch_disk *disk)
{
    const struct node_list devices = target_graph(target_of(disk))->devices;
    return devices.count ? devices.at[devices.count - 1]->whole : NULL;
}

/* Its driver and PCI address, as far as they are known. */
static void name_controller(const struct batch_disk *disk, char name[static 128])
{
    const struct node *lowest = bottom_of(disk);
    const char *address = lowest ? lowest->controller.pci : "";
    text_format(name, 128, "%s%s%s", target_of(disk)->device->controller_driver,
                *address ? " at " : "", address);
}

/* The fastest disk of a controller is the first to feel its limit. */
struct controller {
    struct batch_limit limit;
    size_t fastest;
    double alone, together;  /* its bytes a second, in this round */
    double cpu_share;        /* while all were read, in the idler round */
    const char *common_disk; /* its name, if all its targets are parts of one */
};

static size_t group_disks(const struct target_batch *batch, struct controller *controllers,
                          size_t *controller_of)
{
    size_t count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const struct batch_disk *disk = &batch->disks[i];
        const struct node *lowest = bottom_of(disk);
        const char *bottom = lowest ? lowest->name : "";
        struct controller *own = controllers, *fresh = &controllers[count];
        controller_of[i] = SIZE_MAX;
        if (!batch_disk_is_sound(disk))
            continue;
        *fresh = (struct controller){.fastest = i, .cpu_share = 1, .common_disk = bottom};
        name_controller(disk, fresh->limit.name);
        while (strcmp(own->limit.name, fresh->limit.name) != 0)
            own++;
        count += own == fresh;
        controller_of[i] = (size_t)(own - controllers);
        own->limit.disks++;
        own->common_disk = strcmp(own->common_disk, bottom) == 0 ? bottom : "";
        if (disk->progress.bytes > batch->disks[own->fastest].progress.bytes)
            own->fastest = i;
    }
    return count;
}

static void read_alone(struct target_batch *batch, struct reading_test *test,
                       struct controller *controller)
{
    if (controller->limit.disks > 1)
        read_disks(batch, test, &batch->disks[controller->fastest]);
    controller->alone = controller->limit.disks > 1 ? test->bytes_per_s[controller->fastest] : NAN;
}

static void read_together(struct target_batch *batch, struct reading_test *test,
                          struct controller *controllers, size_t count, const size_t *controller_of)
{
    read_disks(batch, test, NULL);
    for (size_t c = 0; c < count; c++) {
        struct batch_limit *limit = &controllers[c].limit;
        limit->bytes_per_s = 0;
        for (size_t i = 0; i < batch->count; i++)
            limit->bytes_per_s += controller_of[i] == c ? test->bytes_per_s[i] : 0;
        controllers[c].cpu_share =
            fmin(controllers[c].cpu_share, test->cpu_share[controllers[c].fastest]);
        controllers[c].together = test->bytes_per_s[controllers[c].fastest];
    }
}

/* Whether any still seems held back. A share that is not known stays NAN, and so claims no limit.
 */
static bool judge_round(struct controller *controllers, size_t count)
{
    bool suspect = false;
    for (struct controller *at = controllers; at < controllers + count; at++) {
        const double share = at->together / at->alone, known = at->limit.share;
        at->limit.share = share <= known || isnan(known) ? known : share;
        suspect |= at->limit.share < HELD_BACK_SHARE;
    }
    return suspect;
}

static size_t blame_processors(const struct target_batch *batch, double share, double bytes_per_s,
                               struct batch_limit *limit)
{
    *limit = (struct batch_limit){"processor", "", share, bytes_per_s, batch->count};
    return 1;
}

static double rate_of_run(const struct target_batch *batch)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < batch->count; i++)
        bytes += batch->disks[i].progress.bytes;
    return (double)bytes * 1e9 / (double)batch->elapsed_ns;
}

static double rate_together(const struct controller *controllers, size_t count)
{
    double bytes_per_s = 0;
    for (size_t c = 0; c < count; c++)
        bytes_per_s += controllers[c].limit.bytes_per_s;
    return bytes_per_s;
}

static size_t find_controller_limits(struct target_batch *batch, struct controller *controllers,
                                     size_t count, const size_t *controller_of,
                                     struct batch_limit *limits)
{
    struct reading_test test = {batch};
    size_t found = 0;
    struct rounds rounds = {ROUNDS, count + 1, .unshuffled = true};
    bool suspect = false;
    for (size_t c = 0; c < count; c++)
        suspect |= controllers[c].limit.disks > 1;
    while (suspect && rounds_next(&rounds)) {
        if (rounds.who < count)
            read_alone(batch, &test, &controllers[rounds.who]);
        else
            read_together(batch, &test, controllers, count, controller_of);
        if (rounds_in_last_turn(&rounds))
            suspect = judge_round(controllers, count);
    }
    for (const struct controller *at = controllers; at < controllers + count; at++) {
        if (at->limit.disks < 2 || !(at->limit.share < HELD_BACK_SHARE) || interrupt_signal())
            continue;
        if (is_cpu_bound(at->cpu_share, BUSY_MACHINE)) {
            found =
                blame_processors(batch, at->cpu_share, rate_together(controllers, count), limits);
            break;
        }
        struct batch_limit *limit = &limits[found++];
        *limit = at->limit;
        limit->kind = *at->common_disk ? "disk" : "controller";
        if (*at->common_disk)
            text_format(limit->name, sizeof limit->name, "%s", at->common_disk);
    }
    return found;
}

size_t batch_find_limits(struct target_batch *batch, struct batch_limit *limits)
{
    struct controller *controllers =
        arena_allocate(&batch->run->arena, batch->count, sizeof *controllers);
    size_t controller_of[TARGETS_LIMIT] = {0};
    const size_t count = group_disks(batch, controllers, controller_of);
    for (size_t i = 0; i < batch->count; i++)
        if (controller_of[i] != SIZE_MAX)
            batch->disks[i].controller_disks = controllers[controller_of[i]].limit.disks;
    /* If most of the run was a wait for its slowest disk, a busy start did not set its length. */
    if (is_cpu_bound(batch->cpu_share, BUSY_MACHINE) && batch->cpu_span_ns >= batch->elapsed_ns / 2)
        return blame_processors(batch, batch->cpu_share, rate_of_run(batch), limits);
    if (batch->elapsed_ns < WORTH_ASKING_NS || interrupt_signal())
        return 0;
    return find_controller_limits(batch, controllers, count, controller_of, limits);
}
