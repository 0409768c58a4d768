/* The key q, which ends a live watch. */
#ifndef STRATA_PROBES_WATCH_KEYBOARD_H
#define STRATA_PROBES_WATCH_KEYBOARD_H

#include <stdbool.h>
#include <termios.h>

/* Start from {0}. */
struct keyboard {
    bool changed;
    struct termios was;
};

bool keyboard_is_ours(void); /* standard input is a terminal, and strata is in its foreground */
bool keyboard_quits(struct keyboard *keyboard); /* never waits */
void keyboard_restore(struct keyboard *keyboard);

#endif
