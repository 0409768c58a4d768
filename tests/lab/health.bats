#!/usr/bin/env bats
load helpers

setup_file() { boot_lab --with smartctl; }

@test "SMART on EIDE and AHCI agrees with smartctl" {
    for name in IDE SATA; do
        recorded $name
        exits 0
        holds '.findings.status == "good"'
        # shellcheck disable=SC2016 # a variable of jq's
        holds '[.findings.attributes[] | [.id, .raw]] | length > 3 and
               . == [$peer[0].ata_smart_attributes.table[] | [.id, .raw.value]]' \
            --slurpfile peer "$RECORDS/smartctl-$name.out"
    done
    recorded twin
    holds '.findings | .status == "good" and .serial == "LAB-sata"'
}

@test "the NVMe log agrees with smartctl" {
    recorded NVME
    exits 0
    holds ".findings.temperature_c == $(jq .temperature.current "$RECORDS/smartctl-NVME.out")"
}

@test "SCSI log pages" {
    recorded debug
    exits 0
    holds '.findings | .status == "good" and .temperature_c == 38'
}

@test "no SMART is unavailable, with the reason" {
    for pair in 'SAS:no log pages' 'MEGARAID:logical disk' 'loop:no SMART' 'off:no SMART data'; do
        recorded "${pair%%:*}"
        fails_with 4 no-health
        holds '.findings.status == "unavailable"'
        says "${pair#*:}"
    done
    recorded still-off
    says 'Read SMART Data failed'
}

@test "each member of an array is asked, and a missing one is a warning" {
    recorded array
    holds '.findings | .status == "good" and [.members[].status] == ["good", "good", "good", "good"]'
    recorded array-text
    fits_80_columns
    recorded degraded
    holds '.findings | .status == "warning" and (.members | length) == 3'
    says 'degraded'
}

@test "a suspended disk is left so, unless --wake is given" {
    recorded asleep
    fails_with 4 no-health
    recorded still-asleep
    says suspended
    recorded woken
    holds '.findings.status == "good"'
}

@test "--health reports what a run changed" {
    recorded around
    exits 0
    does_not_warn health
    holds '.findings.health[0].changes[] | select(.name == "data-written") |
           (.after - .before - 8 * 1048576 | fabs) <= 512000'
}
