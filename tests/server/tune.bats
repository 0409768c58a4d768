#!/usr/bin/env bats
# shellcheck disable=SC2016 # the dollars are jq's
load helpers

setup_file() {
    only_when_full
    boot_server
}

@test "after a reboot the udev rules have set their own disk, volume and array, and no other" {
    for pair in disk:spare srv:srv data:array; do
        recorded "${pair%:*}"
        exits 0
        holds '(.findings.settings[0].best | tonumber) as $best | .findings.gain > 1 and
            $now[0][$key] == $best and $usual[0][$key] != $best' --arg key "${pair#*:}" \
            --slurpfile now "$RECORDS/rebooted.json" --slurpfile usual "$RECORDS/usual.json"
    done
    file_holds "$RECORDS/rebooted.json" '.leg == $usual[0].leg' --slurpfile usual "$RECORDS/usual.json"
    file_holds "$RECORDS/triggered.json" '.srv >= 128 and .db == 0'
}
