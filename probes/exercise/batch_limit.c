/*
 * What held a batch back. Equal rates prove nothing, since like disks have them too: so one disk
 * of each controller is read alone, and again beside all the others.
 */
#include "probes/exercise/batch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/affinity.h"
#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/engine/measure.h"
#include "drivers/device.h"
#include "drivers/sysfs.h"

#define CPU_BOUND_SHARE 0.85
#define HELD_BACK_SHARE 0.7 /* of its rate alone, in every round */
#define ROUNDS 2
#define READ_NS (300 * NS_PER_MS)
#define WORTH_ASKING_NS NS_PER_S /* a shorter run was held back by too little to matter */

struct reading_test {
    const struct batch *batch;
    const struct batch_disk *only; /* NULL: all that are sound */
    uint64_t turn;
    double bytes_per_s[TARGETS_LIMIT], cpu_share[TARGETS_LIMIT];
};

/* The system's count misses the ticks of a starved guest, and that strata may be confined to few.
 */
double processor_share(const struct measurement *measurement)
{
    const struct cpu_use *cpu = &measurement->cpu;
    const double own_ns = (double)(cpu->user_ns + cpu->system_ns) / affinity_count();
    const double all_ns =
        cpu->machine_known ? (double)cpu->machine_ns / (double)sysconf(_SC_NPROCESSORS_ONLN) : 0;
    return fmin(1, fmax(own_ns, all_ns) / (double)max_u64(1, measurement->elapsed_ns));
}

static const struct target *target_of(const struct batch_disk *disk)
{
    return disk->exercise->setup.job.route.target;
}

static bool is_sound_disk(const struct batch_disk *disk)
{
    return !disk->progress.failed && !disk->exercise->errors &&
           target_of(disk)->kind == TARGET_DISK;
}

/* Each turn starts elsewhere, past what the disk has cached. */
static bool read_a_while(struct batch_disk *disk, void *context, struct error *error)
{
    struct reading_test *test = context;
    if (!is_sound_disk(disk) || (test->only && test->only != disk))
        return true;
    struct job job = exercise_job(&disk->exercise->setup, "limit", LOAD_READ);
    job.workload.stop.time_ns = READ_NS;
    job.resume_bytes = test->turn * GIB;
    struct measurement *measurement = must_allocate(1, sizeof *measurement);
    const bool ok = measure(&disk->context, &job, 1, measurement, error);
    test->bytes_per_s[disk - test->batch->disks] =
        served_from_memory(measurement, &job.route) ? NAN : measurement_bytes_per_s(measurement);
    test->cpu_share[disk - test->batch->disks] = processor_share(measurement);
    free(measurement);
    return ok;
}

static void read_disks(struct batch *batch, struct reading_test *test,
                       const struct batch_disk *only)
{
    struct error ignored; /* no threads to be had: then no rate is known */
    test->only = only;
    test->turn++;
    for (size_t i = 0; i < batch->count; i++)
        test->bytes_per_s[i] = NAN;
    batch_each(batch, read_a_while, test, &ignored);
}

/* Its driver and PCI address, as far as they are known. */
static void name_controller(const struct batch_disk *disk, char name[static 128])
{
    const struct device *device = target_of(disk)->device;
    const char *address = "";
    for (size_t i = 0; i < json_array_size(device->stack); i++)
        if (strcmp(json_get_text(json_array_get(device->stack, i), "kind"), "pci") == 0)
            address = json_get_text(json_array_get(device->stack, i), "name");
    text_format(name, 128, "%s%s%s", device->controller_driver, *address ? " at " : "", address);
}

/* The fastest disk of a controller is the first to feel its limit. */
struct controller {
    struct batch_limit limit;
    size_t fastest;
    double cpu_share;        /* while all were read, in the idler round */
    const char *common_disk; /* the sysfs directory, if all its targets are parts of one */
};

static size_t group_disks(const struct batch *batch, struct controller *controllers,
                          size_t *controller_of)
{
    size_t count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const struct batch_disk *disk = &batch->disks[i];
        const struct lower_devices *lower = &target_of(disk)->device->lower;
        const char *bottom = lower->count ? lower->at[lower->count - 1].disk_sysfs : "";
        struct controller *own = controllers, *fresh = &controllers[count];
        controller_of[i] = SIZE_MAX;
        if (!is_sound_disk(disk))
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

/* A share that is not known stays NAN, and so claims no limit. */
static void compare_once(struct batch *batch, struct reading_test *test,
                         struct controller *controllers, size_t count, const size_t *controller_of)
{
    double alone[TARGETS_LIMIT];
    for (size_t c = 0; c < count; c++) {
        test->bytes_per_s[controllers[c].fastest] = NAN;
        if (controllers[c].limit.disks > 1)
            read_disks(batch, test, &batch->disks[controllers[c].fastest]);
        alone[c] = test->bytes_per_s[controllers[c].fastest];
    }
    read_disks(batch, test, NULL);
    for (size_t c = 0; c < count; c++) {
        struct batch_limit *limit = &controllers[c].limit;
        limit->bytes_per_s = 0;
        for (size_t i = 0; i < batch->count; i++)
            limit->bytes_per_s += controller_of[i] == c ? test->bytes_per_s[i] : 0;
        controllers[c].cpu_share =
            fmin(controllers[c].cpu_share, test->cpu_share[controllers[c].fastest]);
        const double share = test->bytes_per_s[controllers[c].fastest] / alone[c];
        limit->share = share <= limit->share || isnan(limit->share) ? limit->share : share;
    }
}

static size_t blame_processors(const struct batch *batch, double share, struct batch_limit *limit)
{
    *limit = (struct batch_limit){"processor", "", share, 0, batch->count};
    for (size_t i = 0; i < batch->count; i++)
        limit->bytes_per_s +=
            (double)batch->disks[i].progress.bytes * 1e9 / (double)batch->elapsed_ns;
    return 1;
}

static size_t find_controller_limits(struct batch *batch, struct batch_limit *limits)
{
    struct controller *controllers = must_allocate(batch->count, sizeof *controllers);
    struct reading_test test = {batch};
    size_t controller_of[TARGETS_LIMIT] = {0}, found = 0;
    const size_t count = group_disks(batch, controllers, controller_of);
    for (size_t round = 0; round < ROUNDS; round++) {
        bool suspect = false;
        for (size_t c = 0; c < count; c++)
            suspect |=
                controllers[c].limit.disks > 1 && controllers[c].limit.share < HELD_BACK_SHARE;
        if (suspect)
            compare_once(batch, &test, controllers, count, controller_of);
    }
    for (const struct controller *at = controllers; at < controllers + count; at++) {
        if (at->limit.disks < 2 || !(at->limit.share < HELD_BACK_SHARE) || interrupt_signal())
            continue;
        if (at->cpu_share >= CPU_BOUND_SHARE) {
            found = blame_processors(batch, at->cpu_share, limits);
            break;
        }
        struct batch_limit *limit = &limits[found++];
        *limit = at->limit;
        limit->kind = *at->common_disk ? "disk" : "controller";
        if (*at->common_disk)
            text_format(limit->name, sizeof limit->name, "%s", sysfs_name(at->common_disk));
    }
    free(controllers);
    return found;
}

size_t batch_find_limits(struct batch *batch, struct batch_limit *limits)
{
    if (batch->cpu_share >= CPU_BOUND_SHARE)
        return blame_processors(batch, batch->cpu_share, limits);
    if (batch->elapsed_ns < WORTH_ASKING_NS || interrupt_signal())
        return 0;
    return find_controller_limits(batch, limits);
}
