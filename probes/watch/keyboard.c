#include "probes/watch/keyboard.h"

#include <string.h>
#include <unistd.h>

bool keyboard_is_ours(void)
{
    return tcgetpgrp(STDIN_FILENO) == getpgrp();
}

/* The mode is looked at each time, since a shell puts its own back after Ctrl-Z. */
bool keyboard_quits(struct keyboard *keyboard)
{
    struct termios mode;
    if (!keyboard_is_ours() || tcgetattr(STDIN_FILENO, &mode) != 0)
        return false;
    if ((mode.c_lflag & ICANON) || mode.c_cc[VMIN] || mode.c_cc[VTIME]) {
        *keyboard = (struct keyboard){true, mode};
        mode.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        mode.c_cc[VMIN] = mode.c_cc[VTIME] = 0;
        if (tcsetattr(STDIN_FILENO, TCSANOW, &mode) != 0)
            return false;
    }
    char keys[64];
    const ssize_t count = read(STDIN_FILENO, keys, sizeof keys);
    return count > 0 && memchr(keys, 'q', (size_t)count);
}

void keyboard_restore(struct keyboard *keyboard)
{
    if (keyboard->changed && keyboard_is_ours())
        tcsetattr(STDIN_FILENO, TCSANOW, &keyboard->was);
    keyboard->changed = false;
}
