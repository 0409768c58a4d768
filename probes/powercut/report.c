/* What the check after a cut found, and its verdict. */
#include "probes/powercut/report.h"

#include <math.h>
#include <string.h>

#include "core/engine/quality_flags.h"
#include "core/result/field.h"
#include "core/result/verdict.h"
#include "probes/shared/exercise/findings.h"

#define MAP_COLUMNS 64
#define LAG_LIMIT_MS 250

static const char *path_of(const struct cut_check *check)
{
    return check->exercise->setup.job.route.target->path;
}

/* Disks change names at a reboot. A stamp of the run settles it, whatever the serial number says.
 */
static bool check_identity(const struct cut_check *check, const struct journal_header *written,
                           const struct journal_header *found, struct error *error)
{
    if (check->later_run)
        return fail(
            error, STATUS_INVALID, "journal",
            "%s was written again after this journal's run: check it with the later journal",
            path_of(check));
    if (check->any_own || !check->complete ||
        (written->size_bytes == found->size_bytes && strcmp(written->serial, found->serial) == 0))
        return true;
    return fail(error, STATUS_INVALID, "journal",
                "%s holds nothing of this journal's run, which was on a target of %s with serial "
                "number %s, not %s with %s. Disks can change names at a reboot: see strata list",
                path_of(check), show_bytes(written->size_bytes).text, written->serial,
                show_bytes(found->size_bytes).text, found->serial);
}

static void draw_map(struct result *result, const struct cut_check *check)
{
    static const struct map_key legend[] = {
        [CELL_UNREAD] = {"not read", '-', TONE_NONE},
        [CELL_KEPT] = {"kept", '.', TONE_GOOD},
        [CELL_TORN_IN_FLIGHT] = {"torn in flight", 't', TONE_NOTICE},
        [CELL_LOST] = {"older data", 'L', TONE_BAD},
        [CELL_DAMAGED] = {"damaged", 'D', TONE_WARNING}};
    const struct cut_losses *losses = &check->losses;
    json_t *map = view_map(result, "The range after the cut", legend, COUNT_OF(legend), MAP_COLUMNS,
                           losses->cell_records * check->sequence.record_bytes);
    for (uint64_t i = 0; i * losses->cell_records < check->sequence.records; i++)
        view_add_map_cell(map, losses->cells[i]);
}

static struct journal_entry last_entry(const struct journal *journal)
{
    return journal->entries[journal->count - 1];
}

/* A journal that broke off looks like one that was cut, but then the target has the stop mark. */
static enum entry_kind ending_of(const struct cut_check *check, const struct journal *journal)
{
    return check->stop_marked ? ENTRY_STOPPED : last_entry(journal).kind;
}

static void list_counts(struct result *result, const struct cut_check *check,
                        const struct journal *journal)
{
    static const char *const endings[] = {"cut", "stopped", "failed"};
    const struct cut_losses *losses = &check->losses;
    const struct journal_entry last = last_entry(journal);
    const double age_ns = 1e6 * (double)journal_age_ms(journal, losses->oldest_reverted);
    FIELDS_SHOW(
        result, result_part(result, "findings"), "Records",
        field_count("acknowledged", "acknowledged in the journal", UNIT_COUNT, last.writes),
        field_count("unjournalled", "acknowledged after its end", UNIT_COUNT,
                    check->acknowledged - last.writes),
        field_count("lost", "lost", UNIT_COUNT, losses->lost),
        field_count("reverted", NULL, UNIT_COUNT, losses->reverted),
        field_count("torn", "torn", UNIT_COUNT, losses->torn),
        field_count("torn_in_flight", NULL, UNIT_COUNT, losses->torn_in_flight),
        field_count("damaged_in_flight", "damaged in flight", UNIT_COUNT, losses->shorn),
        field_count("damaged_at_rest", "damaged at rest", UNIT_COUNT, losses->disturbed),
        field_number("oldest_lost_ns", NULL, UNIT_NS, losses->oldest_reverted ? age_ns : NAN),
        field_count("record_bytes", NULL, UNIT_BYTES, check->sequence.record_bytes),
        field_text("ending", NULL, endings[ending_of(check, journal)]));
}

static void conclude_losses(struct result *result, const struct cut_check *check,
                            const struct journal *journal)
{
    const struct cut_losses *losses = &check->losses;
    const uint64_t age_ms = journal_age_ms(journal, losses->oldest_reverted);
    if (losses->reverted > 0)
        result_conclude(
            result,
            "%s acknowledged write%s gave way to older data or zeros, the earliest from %s "
            "before the journal's end: a cache that does not survive a cut answered "
            "the %s. Check the battery, and turn off the write caches that it does not "
            "cover.",
            show_count(losses->reverted).text, plural(losses->reverted),
            age_ms ? show_ns(age_ms * NS_PER_MS).text : "just",
            check->sequence.fua ? "FUA writes" : "flushes");
    if (losses->disturbed > 0)
        result_conclude(result, "%s record%s that nothing was writing to at the cut %s damaged. %s",
                        show_count(losses->disturbed).text, plural(losses->disturbed),
                        losses->disturbed == 1 ? "is" : "are",
                        losses->reverted > 0
                            ? "That cache may have lost part of the fill too."
                            : "On parity RAID that lacks a member, that is the write hole; a flash "
                              "drive does it by losing a page or its map.");
    if (losses->shorn > 0)
        result_conclude(result, "%s record%s in flight at the cut %s neither old data nor new.",
                        show_count(losses->shorn).text, plural(losses->shorn),
                        losses->shorn == 1 ? "holds" : "hold");
}

static void conclude_failure(struct result *result, const struct cut_check *check,
                             const struct journal *journal)
{
    const struct cut_losses *losses = &check->losses;
    if (!check->any_own && check->complete)
        result_conclude(result,
                        "Not one sector of this run is on %s. Make sure that it is the same target "
                        "and that nothing has written to it since; if so, it lost everything.",
                        path_of(check));
    else
        conclude_losses(result, check, journal);
    if (losses->lost + losses->disturbed + losses->shorn > 0)
        check_fail(result, "data", 0, "it does not keep what it acknowledged");
    else
        check_fail(result, "data", 0, "no write was found lost, but reads failed: check it again");
}

/* What the journal lacks cannot be seen to be lost if the target lacks it too. */
static void warn_of_journal(struct result *result, const struct cut_check *check,
                            const struct journal *journal)
{
    const struct journal_entry last = last_entry(journal);
    const double missing = (double)(check->acknowledged - last.writes);
    if (journal->skipped_lines > 0)
        result_warn_about(result, 0, "journal",
                          "%s damaged or foreign line%s of the journal %s skipped",
                          show_count(journal->skipped_lines).text, plural(journal->skipped_lines),
                          journal->skipped_lines == 1 ? "was" : "were");
    if (missing * (double)max_u64(1, last.elapsed_ms) > LAG_LIMIT_MS * (double)last.writes)
        result_warn_about(
            result, 0, "journal",
            "the journal ends %s writes before the target does, so a loss of only the very "
            "last writes cannot be seen. Keep it where its lines arrive at once",
            show(UNIT_COUNT, missing).text);
}

/* Why an intact range shows nothing of a cut, or NULL. */
static const char *why_no_test(const struct cut_check *check, const struct journal *journal)
{
    if (check->acknowledged == 0)
        return "no write was acknowledged after the fill: repeat the test, and cut later";
    if (check->exercise->report.cached)
        return "it was read from memory, which says nothing of a medium";
    if (ending_of(check, journal) == ENTRY_STOPPED)
        return "strata had stopped before any cut, and a cache had time to empty: repeat the "
               "test, and cut while it writes";
    return NULL;
}

static const char *conclude_intact(struct result *result, const struct cut_check *check,
                                   const struct journal *journal)
{
    if (!check->complete)
        return "inconclusive";
    if (check->losses.torn > 0)
        result_conclude(result,
                        "%s record%s in flight at the cut came back part old and part new. That is "
                        "no loss, but writes of %s are not atomic here.",
                        show_count(check->losses.torn).text, plural(check->losses.torn),
                        show_bytes(check->sequence.record_bytes).text);
    check_pass(result, "data", 0,
               "no acknowledged write is lost, and nothing else in the %s is damaged",
               show_bytes(sequence_bytes(&check->sequence)).text);
    const char *why_not = why_no_test(check, journal);
    if (why_not) {
        check_skip(result, "cut", 0, "%s", why_not);
        return "inconclusive";
    }
    check_pass(result, "cut", 0,
               "if it really lost power it passed this one cut, so repeat it several times");
    return "kept";
}

bool report_cut(struct result *result, const struct cut_check *check, const struct journal *journal,
                const struct journal_header *found, struct measurement *measurement,
                struct error *error)
{
    if (!check_identity(check, &journal->header, found, error))
        return false;
    check_declare(result, "data", 0);
    check_declare(result, "cut", 0);
    check->exercise->report.findings = result_part(result, "findings");
    const struct exercise_phase phase = {"check", "read", measurement, QUALITY_CACHED};
    report_phases(check->exercise, &phase, 1, check->sequence.seed, result);
    list_counts(result, check, journal);
    draw_map(result, check);
    warn_of_journal(result, check, journal);
    const char *verdict = "failed";
    report_damage(check->exercise, check->sequence.run, result);
    if (exercise_is_clean(check->exercise))
        verdict = conclude_intact(result, check, journal);
    else
        conclude_failure(result, check, journal);
    result_find(result, "verdict", json_text(verdict));
    if (check->complete && exercise_is_clean(check->exercise) && why_no_test(check, journal))
        result_warn_about(result, 0, "inconclusive",
                          "this check does not show that it survives a cut");
    return true;
}
