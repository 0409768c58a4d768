/* Commands that carry a run on, and the proof that their target is still that run's. */
#include "probes/shared/exercise/resume.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/engine/thread_group.h"
#include "drivers/guard/guard.h"
#include "probes/shared/exercise/inspect.h"
#include "probes/shared/exercise/sample.h"

#define STRESS_WINDOW_BYTES (64 * MIB) /* at the start of the range, which it always works on */

struct ownership {
    struct stamp stamp;
    bool by_stress;
    bool zoned; /* emptied zones, and the gaps between zones, are blank */
    bool known; /* by other means: what a faulty disk makes of stamps is then for the check to find
                 */
    bool any_run; /* all stamps are its own */

    bool any_own;
    bool earlier_pass; /* which covered the whole range */
    uint64_t first_foreign, first_later;
};

static bool is_own(const struct ownership *ownership, struct stamp found)
{
    const struct stamp own = ownership->stamp;
    if (ownership->any_run)
        return true;
    if (found.generation >= STAMP_STRESS_BASE)
        return ownership->by_stress && ((found.run ^ own.run) & STRESS_LINEAGE) == 0;
    return !ownership->by_stress && found.run == own.run &&
           (ownership->known || found.target_number == own.target_number);
}

/* Of this pass or the one before, with the damage in its header. */
static bool ends_like_own(struct stamp stamp, const uint8_t *sector, uint64_t offset, size_t length)
{
    uint8_t own[DATA_SECTOR_BYTES];
    bool like = false;
    for (int i = 0; i < 2 && !like; i++, stamp.generation--) {
        stamp_fill_like(own, sector, stamp, offset, length);
        like = memcmp(own + length / 2, sector + length / 2, length - length / 2) == 0;
    }
    return like;
}

static bool is_excused(const struct ownership *ownership, const uint8_t *sector, uint64_t offset,
                       size_t length)
{
    return stamp_version(sector) ||
           ((ownership->zoned || ownership->known) && is_blank(sector, length)) ||
           (ownership->known && ends_like_own(ownership->stamp, sector, offset, length));
}

/* A stamp that is damaged counts neither way. */
static void judge_sector(void *context, const uint8_t *sector, uint64_t offset, size_t length)
{
    struct ownership *ownership = context;
    struct stamp found;
    uint64_t home;
    const bool intact = stamp_read(sector, length, &found, &home);
    if (intact && is_own(ownership, found)) {
        ownership->any_own = true;
        ownership->earlier_pass |= found.generation < ownership->stamp.generation;
        if (found.generation > ownership->stamp.generation &&
            found.target_number == ownership->stamp.target_number)
            ownership->first_later = min_u64(ownership->first_later, offset);
    } else if (intact || !is_excused(ownership, sector, offset, length)) {
        ownership->first_foreign = min_u64(ownership->first_foreign, offset);
    }
}

/* Samples the whole range, and more closely its part before `near_end`. */
static bool survey(const struct exercise_setup *setup, uint64_t near_end,
                   struct ownership *ownership, struct error *error)
{
    const struct job *job = &setup->job;
    const uint64_t end = job->offset + job->length;
    struct exercise *exercise = exercise_create(setup);
    const struct stamp_search whole = {job->offset, end, MIB, judge_sector, ownership};
    struct stamp_search near = whole;
    near.end = min_u64(near_end, end);
    ownership->zoned = job->route.target->zoning.host_managed;
    ownership->first_foreign = ownership->first_later = NO_OFFSET;
    const bool ok = sample_visit(exercise, &whole, error) &&
                    (near.end == end || sample_visit(exercise, &near, error));
    exercise_free(exercise);
    return ok &&
           (ownership->any_own || ownership->known || interrupt_signal() ||
            fail(error, STATUS_REFUSED, "resume",
                 "%s holds no stamp that run %" PRIu64 " wrote to this command's target, so it may "
                 "be another disk: names move at a reboot (see strata list). Nothing was written; "
                 "name the right disk, or begin a new run",
                 job->route.target->path, ownership->stamp.run));
}

static bool check_unused(const struct exercise_setup *setup, const struct ownership *ownership,
                         uint64_t stamped_end, struct error *error)
{
    return ownership->first_foreign >= stamped_end ||
           fail(error, STATUS_REFUSED, "resume",
                "%s holds other data at offset %s, where run %" PRIu64 " left stamps: it has been "
                "used since, or has lost them. Nothing was written; if its data may be lost, begin "
                "a new run",
                setup->job.route.target->path, show_count(ownership->first_foreign).text,
                ownership->stamp.run);
}

bool resume_check_verify(const struct exercise_setup *setup, struct stamp stamp, uint64_t offset,
                         struct error *error)
{
    struct ownership ownership = {stamp};
    const uint64_t stamped_end = max_u64(offset, setup->job.offset + 1);
    return survey(setup, stamped_end, &ownership, error) &&
           check_unused(setup, &ownership, ownership.earlier_pass ? NO_OFFSET : stamped_end, error);
}

bool resume_check_known(const struct exercise_setup *setup, struct stamp stamp, uint64_t offset,
                        uint64_t stamped_end, struct error *error)
{
    struct ownership ownership = {stamp, .known = true};
    return survey(setup, stamped_end, &ownership, error) &&
           check_unused(setup, &ownership, stamped_end, error) &&
           (ownership.first_later >= offset ||
            fail(error, STATUS_REFUSED, "resume",
                 "%s holds a later pass than this result knows of. Nothing was written; resume "
                 "from the result that the run saved last",
                 setup->job.route.target->path));
}

bool resume_check_stamped(const struct exercise_setup *setup, uint64_t run, struct error *error)
{
    struct ownership ownership = {{run, 1}, .known = true, .any_run = true};
    return survey(setup, NO_OFFSET, &ownership, error) &&
           check_unused(setup, &ownership, NO_OFFSET, error);
}

bool resume_check_stress(const struct exercise_setup *setup, uint64_t run, uint64_t stamped_bytes,
                         struct error *error)
{
    const struct job *job = &setup->job;
    struct ownership ownership = {{run}, .by_stress = true};
    return survey(setup, job->offset + STRESS_WINDOW_BYTES, &ownership, error) &&
           check_unused(setup, &ownership, job->offset + min_u64(stamped_bytes, job->length),
                        error);
}

static bool find_signature(struct io_thread *thread, void *context, struct error *error)
{
    (void)error;
    struct exercise *exercise = context;
    const struct target *target = exercise->setup.job.route.target;
    thread->call_target = target;
    thread_enter_call(thread, "looking for signatures", clock_now(thread->context->clock));
    const uint64_t signature = guard_signature_of(target);
    thread_leave_call(thread);
    exercise->old_signature = signature;
    return true;
}

bool resume_note_signature(const struct run *run, struct exercise *exercise, struct error *error)
{
    const struct subject *subject = &run->subjects[exercise->setup.job.target_index];
    const struct thread_task task = {"looking for signatures", 1, exercise, .work = find_signature};
    exercise->old_signature = subject->old_signature;
    return !run->settings.force || !subject->writes || subject->target->kind == TARGET_DIRECTORY ||
           thread_group_run(exercise->setup.context, &task, error);
}

static struct number first_of(const struct number_list *list)
{
    return (struct number){list->count > 0, list->values[0]};
}

struct text *command_begin(struct exercise *exercise, const struct run *run, const char *probe,
                           const char *key, const char *title)
{
    const struct exercise_setup *setup = &exercise->setup;
    const struct settings *settings = &run->settings;
    struct text *command = &exercise->report.command;
    exercise->report.command_key = key;
    exercise->report.command_title = title;
    text_add(command, "strata %s", probe);
    command_add_target(command, setup->job.route.target->path);
    if (settings->backends.count > 0)
        text_add(command, " --backend %s", setup->job.route.backend->name);
    command_add_number(command, "record", first_of(&settings->records));
    command_add_number(command, "depth", first_of(&settings->depths));
    command_add_number(command, "threads", first_of(&settings->threads));
    if (settings->timeout.given)
        command_add_time(command, "timeout", settings->timeout.value);
    if (setup->every_sector)
        text_add(command, " --every-sector");
    return command;
}

void command_add_range(struct text *command, const struct run *run)
{
    command_add_number(command, "size", run->settings.size);
    command_add_number(command, "offset", run->settings.offset);
    command_add_number(command, "length", run->settings.length);
}

void command_add_consent(struct text *command, const struct exercise *exercise)
{
    text_add(command, " --destroy");
    command_add_number(command, "old-signature",
                       (struct number){exercise->old_signature != 0, exercise->old_signature});
}
