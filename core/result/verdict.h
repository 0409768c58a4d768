/*
 * Checks, and the one verdict that is made of them. No command words an all-clear itself: it says
 * in check_pass what a check covered, and that is printed only if nothing at all is open.
 *
 *     check_declare(result, "data", target);      or by name, in struct probe's `checks`
 *     check_pass(result, "data", target, "%s read back as written", size);
 *
 * A reason is a clause, with no full stop and without the target's name. A target of NO_TARGET
 * stands for all. Of two outcomes for one check and target the worse stands.
 */
#ifndef STRATA_CORE_RESULT_VERDICT_H
#define STRATA_CORE_RESULT_VERDICT_H

#include "core/result/result.h"

/* Both from best to worst. */
enum check_outcome { CHECK_NOT_RUN, CHECK_PASS, CHECK_SUSPECT, CHECK_FAIL };
enum verdict { VERDICT_PASS, VERDICT_INCONCLUSIVE, VERDICT_SUSPECT, VERDICT_FAIL };

/*
 * A pass needs a declared check, and every declared one to have passed. A check that is not
 * declared counts as well if it is suspect or fails; if it is not run, it is only a caveat.
 */
void check_declare(struct result *result, const char *name, size_t target);

void check_settle(struct result *result, enum check_outcome outcome, const char *name,
                  size_t target, const char *reason_format, ...) PRINTF_LIKE(5, 6);
#define check_pass(result, ...) check_settle(result, CHECK_PASS, __VA_ARGS__)
#define check_suspect(result, ...) check_settle(result, CHECK_SUSPECT, __VA_ARGS__)
#define check_fail(result, ...) check_settle(result, CHECK_FAIL, __VA_ARGS__)
#define check_skip(result, ...) check_settle(result, CHECK_NOT_RUN, __VA_ARGS__)

/* Adds the checks of another run on the same targets, with `prefix` before their names. One
 * that `whole` has declared and not run stays open, so declare none there beforehand. */
void checks_fold(struct result *whole, const struct result *part, const char *prefix);

/*
 * As things stand, from the checks, events and errors: for a target or, with NO_TARGET, for the
 * run. `why`, unless NULL, gets the reasons; for a pass, what it covers.
 */
enum verdict verdict_of(const struct result *result, size_t target, struct text *why);
const char *verdict_name(enum verdict verdict);

/* Each object of the list has a "target", and gets that target's "verdict" in the end. */
void verdict_also_in(struct result *result, json_t *list);

/*
 * For a measuring command, before it gives its headline figure, such as "sustained rate": whether
 * a stall, a timeout or a reset contradicts it. If so the conclusion says that in its place.
 */
bool headline_contradicted(struct result *result, size_t target, const char *figure);

/* The same for a reason of the command's own. */
void headline_withhold(struct result *result, size_t target, const char *figure,
                       const char *reason_format, ...) PRINTF_LIKE(4, 5);

/* For result_finish: sets "verdict", adds the closing sentences, and settles the status. */
void verdict_close(struct result *result);

#endif
