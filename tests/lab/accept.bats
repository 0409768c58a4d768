#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq's variables
load helpers

setup_file() { boot_lab --clock virtual --file "$BATS_TEST_DIRNAME/accept.library"; }

outcome_is() { file_holds "$1" '.checks[] | select(.name == $name) | .outcome == $is' --arg name "$2" --arg is "$3"; }

@test "without --destroy, and under --dry-run, nothing is written" {
    recorded refused
    fails_with 3 consent
    recorded plan
    exits 0
    holds '.verdict == null and .findings.pass_bytes == 6 * 2097152 and any(.findings.steps[]; .name == "verify")'
    says 'With no --time it takes what one full pass needs'
    cmp "$RECORDS/before.out" "$RECORDS/after.out"
}

@test "a shelf that was killed and renamed ends with the right decision for each disk" {
    recorded no-consent
    fails_with 3 consent
    holds '.summary == []'
    recorded shelf
    exits 1
    holds '[.findings.targets[].decision] == ["accept", "accept", "look at this", "reject", "reject", "reject"]'
    if on_kernel 5.10; then # which does not number its disks, so one that kept no stamp is not known again
        holds 'any(.errors[]; .target == 5 and (.message | startswith("of a disk that was not found again")))'
    else
        holds '[.targets[].path] == [range(5; -1; -1) | "/dev/dm-\(.)"]'
    fi
    holds '.summary[-1] | test("^FAIL: reject .*lossy .2 MiB blank") and test("shifted .*misplaced.*, scratched .4 KiB " +
        "unreadable.*; look at slow .*as long as.*; accept the other 2, with these not checked: .*power-cut")'
    holds '[.checks[] | select(.target == 0 and .outcome == "pass").name] |
        contains(["verify/data", "stress/data", "sustain/rate", "load/latency"])'
    grep -q 'class="answer">FAIL: reject .*lossy' "$RECORDS/shelf.html"
}

@test "a slow disk is not accepted, however short the run" {
    recorded brief
    holds '[.findings.targets[].decision] == ["accept", "look at this"]'
}

@test "the first command, typed again, does not replace a run that has not ended" {
    recorded begun-again
    fails_with 3 output
    says 'strata accept --resume /records/shelf.json --destroy'
    recorded spared
    exits 0
}

@test "data that came after the full pass is not overwritten" {
    recorded used-since
    fails_with 3 resume
    says 'holds other data at offset 589,824'
    cmp "$RECORDS/used.out" "$RECORDS/still-used.out"
}

@test "a disk in service does not hold up a late one, and a pulled one keeps its evidence" {
    recorded early
    holds '[.findings.targets[].decision] == ["accept", "undecided", "reject"]'
    recorded late
    holds '[.findings.targets[].decision] == ["accept", "accept", "reject"]'
    holds 'any(.checks[]; .target == 2 and .name == "verify/data" and .outcome == "fail")'
    holds '[.views[].text | strings | select(startswith("== "))] == ["== the former /dev/dm-2"]'
    holds '.targets[1].label | not'
    holds 'any(.warnings[]; .target == 2 and .code == "renamed")'
    cmp "$RECORDS/in-service.out" "$RECORDS/still-in-service.out"
}

@test "the disk under a volume that is gone is not written in its place" {
    recorded volume
    fails_with 3 resume
    says 'nothing here is shown to be'
    cmp "$RECORDS/volume-before.out" "$RECORDS/volume-after.out"
}

@test "what is saved meanwhile accepts nothing, and shows what has failed" {
    recorded halfway
    says 'FAIL: reject lossy.* do not yet accept good'
    never_says 'accept (the other|all)'
}

@test "a sound drive is accepted, after both self-tests and within its time" {
    recorded drive
    exits 0
    fits_80_columns
    says 'PASS: accept /dev/sd[a-z]+, with these not checked: power-cut\.'
    says 'strata powercut /dev/sd[a-z]+ --journal cut --destroy'
    [ "$(tr -d '\n' <"$RECORDS/tests.out")" = 12 ]
    outcome_is "$RECORDS/drive.json" long-self-test pass
    outcome_is "$RECORDS/drive.json" health/changes pass
    file_holds "$RECORDS/drive.json" '.findings.elapsed_ns | . > 8e9 and . < 16e9'
}

@test "a self-test that fails rejects the drive, and one that never ends is said to" {
    recorded worn
    exits 1
    holds '(.summary[-1] | test("reject .*self-test failed: its own words")) and .measurements == []'
    outcome_is "$RECORDS/endless.json" self-test suspect
    file_holds "$RECORDS/endless.json" '.summary[-1] | test("look at .*never ended")'
    [ -s "$RECORDS/aborted" ]
}

@test "nobody is told to write a new SSD first" {
    recorded thin
    holds 'any(.checks[]; .name == "self-test") and none(.warnings[]; .code == "sparse")'
}

@test "report takes a power cut into the verdict of its own disk only" {
    needs_scsi_debug
    strata report "$RECORDS/kept.json" "$RECORDS/drive.json"
    says 'power-cut +pass .* PASS: accept /dev/sd[a-z]+\.'
    never_says 'By hand'
    strata report "$RECORDS"/{drive,lost,kept}.json
    says 'power-cut +fail .* FAIL: reject /dev/sd[a-z]+ .it does not keep'
    jq '.targets[0].identity = "another"' "$RECORDS/kept.json" >other.json
    strata report "$RECORDS/drive.json" other.json
    says 'not checked: power-cut'
}

@test "several acceptances give one table" {
    needs_scsi_debug
    strata report "$RECORDS"/{drive,shelf}.json
    says 'drive:/dev/sd[a-z]+ [0-9]+ accept .* shelf:lossy - reject .* accept the other 3'
}
