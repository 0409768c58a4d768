/*
 * The checkpoint: what -o holds while a long run goes on, and what --resume reads. It is a result
 * with the further key "checkpoint", a stored format (docs/reference.md). Each target has an entry
 * there, in which the probe keeps what it needs to carry on.
 */
#ifndef STRATA_PROBES_SHARED_CHECKPOINT_CHECKPOINT_H
#define STRATA_PROBES_SHARED_CHECKPOINT_CHECKPOINT_H

#include "probes/probe.h"

#define CHECKPOINT_VERSION 1

/* Work is noted this often, and the file written as often again: a crash costs under a minute. */
#define CHECKPOINT_EVERY_NS (15 * NS_PER_S)

/* resume.c. Both do nothing without --resume. */

/* Before outputs are vetted: reads the result, and takes on its options and, for -o, its file. */
bool resume_read(const struct probe *probe, struct run *run, struct error *error);

/* Before `plan`: makes operands of the saved targets that can be found. */
bool resume_find_targets(struct run *run, struct error *error);

/* checkpoint.c. For the trip; these do nothing unless the probe has `carried` options. */

bool checkpoint_prepare(const struct probe *probe, struct run *run, struct error *error);

/* Once the guard is passed, or a refusal would end with a verdict on half of the evidence. */
void checkpoint_recall(struct run *run);
void checkpoint_begin(struct run *run);

/* If any target is unfinished, leaves the checkpoint in the result, with the command for it. */
void checkpoint_end(struct run *run);

/* Shows the command that carries the run on from that file, and makes it the finding "resume". */
void checkpoint_offer(struct run *run, const char *path);

/* For the collector: takes the events so far, unless NULL, and saves if that is due. */
void checkpoint_tick(const struct run *run, const json_t *events);

/* For probes. A step of another run shares that run's entries. Any thread may call these. */

bool checkpoint_is_saved(const struct run *run); /* there is a file for it */

/* Borrowed, or NULL. After --resume it is input, and may hold anything. */
json_t *checkpoint_get(const struct run *run, size_t subject, const char *key);

/*
 * Takes over `value`, which must not change any more; NULL removes the key. Two keys are the
 * checkpoint's own to read: "finished" is true of a target that needs no more work, and "fault"
 * says in brief what is known against it.
 */
void checkpoint_put(const struct run *run, size_t subject, const char *key, json_t *value);

/* Returns when it is on the disk: for before a write that the last one would not account for. */
void checkpoint_save(const struct run *run);

/* For the main thread: what is saved from now on shows the result's present checks and events. */
void checkpoint_refresh(const struct run *run);

/* The time that the run has taken, with its earlier parts. */
uint64_t checkpoint_elapsed_ns(const struct run *run);

#endif
