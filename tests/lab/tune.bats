#!/usr/bin/env bats
# shellcheck disable=SC2016 # the dollars are jq's
load helpers

setup_file() {
    boot_lab --clock virtual --file "$BATS_TEST_DIRNAME/tune.library"
    needs_scsi_debug
}

# tuned NAME: the run, after which sysfs was as before.
tuned() {
    recorded "$1"
    diff /dev/null "$RECORDS/$1.diff"
}
CHANGES='def changes: [.findings.settings[] | select(.best != .was) | "\(.device) \(.name) \(.was) \(.best)"];'

@test "a short queue is found, and the gain is that which the disk must give" {
    tuned single
    exits 0
    holds "$CHANGES"'changes == ["sda queue_depth 2 32"] and (.findings.gain / 8 - 1 | fabs) < 0.05'
    holds '.findings | .commands == ["echo 32 > /sys/block/sda/device/queue_depth"] and .restored and (.trade | not)'
    holds '.findings.udev_rules[0] | test("ATTR.device/wwid.==\"naa[.][0-9a-f]+\", ATTR.device/queue_depth.=\"32\"$")'
    recorded single-text
    says "queue_depth 2 -> 32 makes random reads of 4 KiB at depth 16 run (7.[6-9]|8.[0-4]) times faster. $"
    fits_80_columns
    recorded info
    says "strata tune finds out.*sda gets only 2 commands at a time"
}

@test "two limits that hide each other are found together, and the commands lift them" {
    tuned pair
    holds "$CHANGES"'changes == ["sda queue_depth 4 32", "sda nr_requests 4 256"]'
    recorded pair-applied
    holds '.measurements[0].iops > 0.9 * 8 * 50'
    recorded pair-info
    says "The queue of sda is short"
}

@test "where nothing matters, nothing is recommended" {
    tuned nothing
    exits 0
    holds "$CHANGES"'changes == [] and .findings.commands == [] and .findings.gain == 1'
    says "present settings are within 5% of the best of the [0-9]+ tried, for random reads of 4 KiB at depth 1"
    tuned reads
    says "No writes were measured"
}

@test "a short time is kept to, and where it is too short there is no answer" {
    tuned brief
    # Turns so short cannot tell apart the depths that all suffice.
    holds "$CHANGES"'changes | length == 1 and (.[0] | test("^sda queue_depth 2 (32|64|[0-9]{3})$"))'
    says "The time ran out before all was tried"
    tuned hopeless
    exits 0
    holds '.findings | .gain == null and .commands == []'
    says "too short to try every value.* give --time [0-9]+s"
    # Before the search it looks at the disk, and listens for a second.
    file_holds "$RECORDS/brief.times" '.[1] - .[0] < 5 + 2.5'
    file_holds "$RECORDS/hopeless.times" '.[1] - .[0] < 1 + 3.5'
}

@test "short turns are not taken for a pace that the disk cannot keep" {
    tuned paced
    does_not_warn rate
    tuned overloaded
    warns rate
}

@test "a trace can be the workload" {
    tuned replay
    holds "$CHANGES"'changes == ["sda queue_depth 2 8"] and .findings.gain > 3 and .findings.gain < 4.1'
}

@test "under a directory, the volume's read-ahead is found, and a remount is only advice" {
    tuned ahead
    holds '.findings | [.settings[].device] == ["dm-0"] and .gain > 10 and (.advice[0] | test("remount,async"))'
    tuned dry
    exits 0
    holds '.measurements == [] and any(.findings.settings[]; .name == "scheduler" and .device == "sda" and (.values | index("bfq")))'
    holds 'all(.findings.settings[]; .name | test("cache$|fua") | not)'
    # The volume has 32 MiB.
    holds '.findings.plan.targets[0] | .scratch and .reads and .length >= 4 * 1048576 and .length <= 8 * 1048576'
}

@test "no udev rule changes a second path to the disk unasked" {
    tuned one-path
    holds '.findings | (.commands | length) == 1 and .udev_rules == []'
    says "sdb has the same identity"
    tuned both-paths
    holds '.findings | (.commands | length) == 2 and (.udev_rules | unique | length) == 1'
}

@test "a driver's parameter that keeps the queue short is advice, with its command" {
    tuned both-paths
    holds '.findings.advice | length == 1 and (.[0] | test("scsi_debug.max_queue=16.*modprobe -r scsi_debug"))'
    tuned single
    holds '.findings.advice == []'
}

@test "it needs root and a disk" {
    recorded user
    fails_with 4 permission
    recorded memory
    fails_with 4 unsupported
}

@test "all is put back after Ctrl-C and after any kill, with the settings that others reset" {
    for name in INT only-keeper; do
        tuned "$name"
        exits 130
        holds '.findings | .restored and .commands == [] and .gain == null'
    done
    for name in measurer ${FULL:+keeper}; do
        tuned "$name"
        fails_with 137 died
        holds .findings.restored
    done
    for name in group ${FULL:+supervisor}; do tuned "$name"; done
}

@test "the commands that are printed first put all back when every process is killed" {
    [ -s "$RECORDS/all.left" ]
    tuned all
}

@test "what someone else changes is left and mentioned, and a second run is kept out" {
    recorded meddled
    exits 0
    says "someone else set read_ahead_kb to 72"
    printf '%s/sys/block/sda/queue/read_ahead_kb:%s\n' - 48 + 72 | diff - "$RECORDS/meddled.diff"
    recorded second
    fails_with 3 in-use
}

@test "other traffic is refused" {
    tuned busy
    fails_with 3 busy
}

@test "so is traffic that begins later, but not with --live" {
    only_when_full
    tuned latecomer
    fails_with 3 busy
    tuned live
    exits 0
    warns busy
}

@test "all is put back after an error and a hang" {
    tuned failing
    exits 1
    tuned suspended
    fails_with 1 hang
    holds .findings.restored
}

@test "where a hang prevents that, it is done as soon as the disk answers" {
    only_when_full
    tuned hung
    exits 1
    holds 'any(.errors[]; .code == "unrestored") and .findings.restored == false'
}
