/* What `accept` shows, and what `report` makes of its saved results. */
#ifndef STRATA_PROBES_ACCEPT_REPORT_H
#define STRATA_PROBES_ACCEPT_REPORT_H

#include "core/result/field.h"
#include "probes/probe.h"

/* The checks that need a hand. */
#define CHECK_CUT "power-cut"
#define CHECK_PULLED "pulled-disk"
#define CHECK_REBUILT "pulled-disk/rebuild"

/* Once all steps are over: the findings, the checks that are left, and the tables. */
void accept_report(struct run *run);

/* Draws the tables from the result alone, in place of any that it has. */
void accept_tabulate(struct result *result);

/* Adds a target's decision and its reason to a table, and to `findings` unless that is NULL. */
void add_decision(struct table *table, json_t *findings, const struct result *result,
                  size_t target);

/* saved.c; see struct probe. */
bool accept_absorb(struct result *own, const struct result *other);
void accept_sum_up(const struct result *own, const json_t *names, size_t count, struct result *all);

#endif
