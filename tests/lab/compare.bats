#!/usr/bin/env bats
# shellcheck disable=SC2016 # the dollars are jq's
# shellcheck source=helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# The long cases need the emulated controllers, and so the real clock.
setup_file() { if [ -n "${FULL:-}" ]; then boot_lab; else boot_lab --clock virtual; fi; }

RATE='first(.findings.comparisons[] | select(.metric == "iops"))'

@test "15 ms is found slower than 10 ms, live" {
    recorded unequal
    fails_with 1 slower
    holds "$RATE"' | .verdict == "slower" and .ratio > 0.55 and .ratio < 0.85'
}

@test "so is 2.4 ms against 2.0 ms" {
    only_when_full
    recorded close
    holds "$RATE"' | .verdict == "slower" and .ratio > 0.75 and .ratio < 0.93'
}

@test "a kernel update: five runs a side find a fifth gone, and pass an unchanged disk" {
    strata compare "$RECORDS"/{before,after}.json --fail-if-slower 5% --json
    fails_with 1 slower
    holds "$RATE"' | .verdict == "slower" and .baseline_runs == 5 and .low < 0.8 and .high > 0.8'
    strata compare --before "$RECORDS/before.json" --after "$RECORDS/again.json" --fail-if-slower 5%
    exits 0
}

@test "a mail server: directories take turns, each message is flushed, and the page can be sent" {
    recorded mail
    exits 0
    fits_80_columns
    says '^Mail server .*Old <card> is slower than New card'
    says 'Old <card>: it was not sent a flush for each file'
    grep -q '<h1>Mail server</h1>' "$RECORDS/mail.html"
    grep -q 'Old &[^ ]*card[^ ]*; is slower than New card' "$RECORDS/mail.html"
    cp "$RECORDS/mail.json" out
    holds 'any(.findings.comparisons[]; .workload == "transactions" and .verdict == "slower")'
    holds '.measurements[0] | .ios == 60 and .device.flushes >= 60 and (.trials | length) == 6'
}

@test "a burn-in: the disk that dropped its writes comes first, and is not ranked" {
    strata compare "$RECORDS"/burn[123].json --json
    fails_with 1 failed
    holds '[.findings.failures[].input] == [1] and (.summary[0] | test("1 of 3 failed.*burn2"))'
    holds '.findings | .ranking == [] and all(.comparisons[]; .baseline == 0 and .other == 2)'
    strata report "$RECORDS"/burn[123].json
    [[ $(sed -n 2p out) == FAILED:* ]]
    strata compare "$RECORDS/batch.json" --json
    fails_with 1 failed
    holds '.findings | [.failures[].target] == [1] and all(.comparisons[]; .other_target == 2)'
    does_not_warn incomplete
}

@test "a controller that hangs is the conclusion, and the others are still compared" {
    recorded hang
    fails_with 1 hang
    holds '[.findings.failures[] | .input, .code] == [1, "hang"] and (.summary[0] | test("failed"))'
    holds '.findings.comparisons | length > 0 and all(.baseline == 0 and .other == 2)'
    holds '.summary[-2:] | (.[0] | startswith("A failure outranks")) and (.[1] | test("had 1 stall"))'
    holds '[.measurements[0, 2].trials | length] == [20, 20]'
}

@test "after a stall no headline is given, and the disk is not ranked" {
    for name in seek sweep files; do
        recorded $name
        exits 0
        holds 'any(.events[]; .kind == "stall") and (.summary | length == 2 and (.[0] | test("stall")))'
        holds '.findings | .per_request_ns == null and .transactions_per_s == null'
    done
    recorded three
    holds '.findings | [.suspects[].input] == [1] and ([.ranking[].input] | sort) == [0, 2]'
}

@test "controllers are asked commands without data, and their stacks are told apart" {
    only_when_full
    recorded controllers
    exits 0
    holds '[.measurements[] | select(.op == "ping" and .backend == "raw" and .ios > 0)] | length == 2'
    holds 'any(.findings.differences[];
           .what == "controller" and .baseline_value == $ide and .other_value == "mptsas")' \
        --arg ide "$(ide_driver)"
    says "disks themselves differ"
}

@test "unlike sector sizes, and a disk that takes no commands, are still compared like with like" {
    only_when_full
    recorded sectors
    exits 0
    holds '(.findings.comparisons | length) == 14 and (.findings.ranking | length) == 3'
    holds '[.measurements[] | select(.name == "command") | .record_bytes] == [4096, 4096, 4096]'
    says "/dev/first: it takes no command without data"
}
