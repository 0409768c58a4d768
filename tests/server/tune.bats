#!/usr/bin/env bats
# shellcheck disable=SC2016 # the dollars are jq's
load helpers

setup_file() {
    only_when_full
    boot_server
}

@test "after a reboot the udev rules and LVM have set their own disk, volume and array, and no other" {
    for pair in disk:spare srv:srv data:array; do
        recorded "${pair%:*}"
        exits 0
        holds '.findings.gain > 1 and $now[0][$key] == (.findings.settings[0].best | tonumber)' \
            --arg key "${pair#*:}" --slurpfile now "$RECORDS/rebooted.json"
    done
    file_holds "$RECORDS/rebooted.json" '.leg == 32 and .db == 8'
}
