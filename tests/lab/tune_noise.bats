#!/usr/bin/env bats
load tune

setup_file() { boot_tune --clock virtual; }

@test "where nothing matters, at most 5 runs of 100 recommend a change" {
    recorded noise-1
    jq -s 'map(.findings)' "$RECORDS"/noise-*.out >out
    : >err
    jq -r '"# \(map(select(.commands != [])) | length) of \(length) recommend a change, and \(map(select(.gain == null)) | length) give no answer"' out >&3
    holds 'length == 100 and (map(select(.gain != null)) | length >= 80 and
        (map(select(.commands != [])) | length) <= 0.05 * length)'
}
