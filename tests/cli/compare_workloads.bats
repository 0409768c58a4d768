#!/usr/bin/env bats
# What compare makes of results whose workloads differ, or that met trouble.
# shellcheck disable=SC2016 # jq expands its own variables
# shellcheck source=helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

FIXTURES=$ROOT/tests/fixtures
SEEK=(seek disk --destroy --backend readwrite --count 12)

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    make_file disk 4
}

# save FILE COMMAND...
save() {
    strata "${@:2}" -o "$1"
    exits 0
}

# unlike A B WHAT...: exactly those options differ, and nothing is judged.
unlike() {
    strata compare "$1" "$2" --drift 0 --json
    exits 0
    holds 'all(.findings.comparisons[]; .unlike and .verdict == "inconclusive" and .low == null)'
    holds '[.findings.differences[].what | select(startswith("workload: "))[10:]] == ($what | split(" "))' \
        --arg what "${*:3}"
    # Another test may have been writing to the same disk.
    holds '.summary | map(select(startswith("Other traffic") | not))[-1] | test("ran different workloads")'
}

alike() {
    strata compare "$1" "$2" --json
    exits 0
    holds 'all(.findings.comparisons[]; .unlike | not) and .findings.unmatched == []'
}

# steady FILE SPEED [JQ_FILTER]: a.json at that speed, with trials that agree.
steady() {
    jq --argjson speed "$2" '.measurements[] |= (.iops = 1000 * $speed | .flags = [] | .cpu = null |
        .trials = [range(10) | {iops: ($speed * (1000 + . % 2))}]) | '"${3:-.}" a.json >"$1"
}

@test "each option that shapes a load is named, and nothing is called slower for it" {
    local case words
    save a.json "${SEEK[@]}" --op mixed
    for case in "sync --sync each" "read_percent --read-percent 70" "data --data zeros" \
        "length --length 1M" "offset --offset 1M" "cpus --cpus $(taskset -cp $$ | grep -o '[0-9]*$')"; do
        read -ra words <<<"$case"
        save b.json "${SEEK[@]}" --op mixed "${words[@]:1}"
        unlike a.json b.json "${words[0]}"
    done
    save b.json "${SEEK[@]}" --op mixed --rate 5000 --sync none
    unlike a.json b.json arrivals rate sync
    strata compare a.json b.json --fail-if-slower 5%
    exits 2
    says "sync +end +none.*cannot be judged"
    never_says "is slower|% slower|Nothing differs"
    fits_80_columns
    strata report a.json b.json --html page.html
    grep -q 'sync none' page.html
}

@test "a default spelt out, an option that has no effect, and another limit make no other workload" {
    save a.json "${SEEK[@]}" --op read,write
    save b.json "${SEEK[@]}" --op read,write --sync end --data random --seed 5 --count 20
    alike a.json b.json
    holds '[.findings.differences[] | .what, .baseline_value, .other_value] == ["workload: count", "12", "20"]'
    save b.json "${SEEK[@]}" --op read,write --sync none
    strata compare a.json b.json --json
    holds '[.findings.comparisons[].unlike] == [false, true]'
}

@test "fio's jobs are told apart by their options' values, and not by their spelling" {
    local job=(fio --name=j --filename=disk)
    save a.json "${job[@]}" --size=64k --rw=read
    save b.json "${job[@]}" --size=64k --rw=randread
    unlike a.json b.json rw
    save b.json "${job[@]}" --size=64k --rw=read --thinktime=10 --invalidate=0
    unlike a.json b.json invalidate thinktime
    cp disk other
    save b.json fio --name=j --filename=other --size=65536 --readwrite=read --bs=4096 --group_reporting
    alike a.json b.json
}

@test "traces are told apart by their requests, and not by their names" {
    cp "$FIXTURES/trace-log.csv" trace
    local play=(disk --op read --speed max --backend readwrite)
    save a.json replay trace "${play[@]}"
    save b.json replay "$FIXTURES/trace-log.csv" "${play[@]}"
    alike a.json b.json
    sed 's/,8192,/,12288,/' "$FIXTURES/trace-log.csv" >trace
    save b.json replay trace "${play[@]}"
    unlike a.json b.json trace
}

@test "the filesystem workloads record their own options" {
    save a.json fs files . --count 3 --classic
    save b.json fs files . --count 3 --size 2K --classic
    unlike a.json b.json file
    save a.json fs postmark . --number 3 --transactions 5 --classic
    save b.json fs postmark . --number 3 --transactions 5 --bias-read 9 --classic
    unlike a.json b.json bias_read
}

@test "results of both earlier releases match today's of the same command, and no other" {
    local first=$FIXTURES/result-first-release.json second=$FIXTURES/result-second-release.json
    save a.json "${SEEK[@]}" --op read,write --sync each --length 512K
    alike "$first" a.json
    save a.json "${SEEK[@]}" --count 2000
    unlike "$first" a.json length
    save a.json "${SEEK[@]}" --op mixed --sync none --read-percent 70 --skew 80/20
    alike "$second" a.json
    save a.json "${SEEK[@]}" --op mixed --read-percent 70 --skew 80/20
    unlike "$second" a.json count sync
    save a.json fio --name=j --filename=disk --rw=randread --size=1m
    alike "$FIXTURES/result-second-release-fio.json" a.json
    warns unrecorded
    save a.json fio --name=j --filename=disk --rw=read --size=1m
    unlike "$FIXTURES/result-second-release-fio.json" a.json rw
}

@test "another workload is left out of a ranking, and spoils a side" {
    save a.json "${SEEK[@]}" --op write
    for n in 1 2 3 4 5; do steady "disk$n.json" 1; done
    steady disk0.json 0.1 '.measurements[].workload.sync = "each"'
    strata compare disk?.json --json
    holds '.findings | .outliers == [] and ([.ranking[].input] | sort) == [1, 2, 3, 4, 5]'
    warns unlike
    says "disk0.json[^ ]* ran another workload than .*sync: each against end"
    strata compare --before disk[12].json --after disk[03].json --json
    holds 'all(.findings.comparisons[]; .unlike)'
}

@test "a run with events is not ranked, wins nothing, and passes no gate" {
    local stalled='.events = [{at_ns: 1, target: 0, kind: "timeout", count: 7, message: "timed out"}]'
    save a.json "${SEEK[@]}"
    for n in 1 2 3; do steady "disk$n.json" 1; done
    steady disk4.json 2 "$stalled"
    strata compare disk?.json --drift 0 --json
    exits 0
    holds '.findings | [.suspects[].input] == [3] and ([.ranking[].input] | sort) == [0, 1, 2]'
    holds '[.findings.comparisons[].verdict] == ["same", "same", "inconclusive"]'
    holds '.summary[-1] | test("1 of 4 is suspect.*disk4.json.*7 timeouts")'
    strata compare disk[14].json --drift 0 --fail-if-slower 5% --json
    fails_with 1 suspect
    steady disk4.json 0.5 "$stalled"
    strata compare disk[14].json --drift 0 --fail-if-slower 5% --json
    fails_with 1 slower
}

@test "errors that fio was told to tolerate are a failure all the same" {
    local job=(fio --name=j --filename=disk --size=64k)
    save a.json "${job[@]}"
    strata "${job[@]}" --verify=crc32c --continue_on_error=verify -o b.json
    strata compare a.json b.json --json
    fails_with 1 failed
    holds '[.findings.failures[].input] == [1]'
}

@test "any queue setting, and a partition's start, are listed" {
    save a.json "${SEEK[@]}"
    local stack='.targets[0].stack = [{depth: 0, kind: "partition", name: "sda1", start_bytes: $start},
        {depth: 1, kind: "disk", name: "sda", settings: {nomerges: $merges}}]'
    jq --argjson start 1048576 --arg merges 0 "$stack" a.json >b.json
    jq --argjson start 1049088 --arg merges 2 "$stack"' | .host.name = "other"' a.json >c.json
    strata compare b.json c.json --json
    holds '[.findings.differences[].what] == ["disk: nomerges", "partition: start"]'
}

@test "a volume goes by its own name, and not by the model of its disks" {
    save a.json "${SEEK[@]}"
    local volume='.targets[0] += {model: "Big", controller_driver: "ahci", stack: [
        {kind: "filesystem", name: "xfs", depth: 0}, {kind: "dm", name: "dm-4", depth: 1, names: ["my-vg/db"]}]}'
    steady lv.json 1 "$volume"
    steady disk.json 1 '.targets[0] += {model: "Small", controller_driver: "nvme", stack: []}'
    strata compare lv.json disk.json --json
    holds '[.findings.contenders[].label] == ["my-vg/db on ahci", "Small on nvme"]'
}

@test "results with nothing in common are told what differs, and are not ranked against each other" {
    save a.json "${SEEK[@]}" --record 4K
    save b.json "${SEEK[@]}" --record 8K
    save both.json "${SEEK[@]}" --record 4K,8K
    save writes.json "${SEEK[@]}" --record 8K,4K --op write
    strata compare a.json b.json --json
    fails_with 2 unmatched
    holds '.errors[0].message | test("where a.json has .4K., b.json has .8K.[.] Save")'
    strata compare a.json writes.json --json
    holds '.errors[0].message | test("where a.json has .read., writes.json has .write.[.] Save")'
    strata compare a.json b.json both.json --json
    exits 0
    holds '.findings.ranking == []'
}
