#!/usr/bin/env bats
load accept

setup_file() { boot_kills; }

@test "a kill after each step changes no verdict" {
    jq -c '[.checkpoint.targets[].done[]?] | unique' "$RECORDS"/at-kill-*.json | sed 's/^/# /' >&3
    jq -se 'any(.[].checkpoint.targets[].done[]?; . == "load")' "$RECORDS"/at-kill-*.json
    each_ends_as_the_unbroken_run 4
}
@test "they cost under a minute each" { kills_cost_under_a_minute_each; }
