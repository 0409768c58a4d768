#!/usr/bin/env bats
load tune

setup_file() { boot_tune --clock virtual; }

@test "after each of 50 kills at random moments sysfs is as it was" {
    [ "$(cat "$RECORDS"/kill-*.status | grep -cx 137)" = 50 ]
    cat "$RECORDS"/kill-*.diff | diff /dev/null -
    # Where no process was left to clean up, there was something to clean.
    [ "$(find "$RECORDS" -name '*.left' -size +0 | wc -l)" -ge 5 ]
}
