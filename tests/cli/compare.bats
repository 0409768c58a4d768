#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq expands its own variables
# shellcheck source=helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

FIXTURE=$ROOT/tests/fixtures/result-format-1.json
RATES='.findings.comparisons[] | select(.metric == "iops")'
QUICK=(--time 40ms --rounds 4)

# saved FILE SPEED [NOISE [JQ_FILTER]]: the fixture at that speed, its trials alternately off by NOISE.
saved() {
    jq --argjson speed "$2" --argjson noise "${3:-0.01}" '.measurements[] |= (
        .iops *= $speed | .iops as $mean | .flags = [] |
        .trials = [range(10) | {iops: ($mean * (1 + $noise * (. % 2 * 2 - 1)))}]) | '"${4:-.}" \
        "$FIXTURE" >"$1"
}

verdicts_are() { holds "[$RATES | .verdict] | unique == [\$v]" --arg v "$1"; }

@test "saved: a loss is found, with its ratio, its interval and a word on drift" {
    saved before.json 1
    saved after.json 0.5
    strata compare before.json after.json --json
    exits 0
    verdicts_are slower
    holds "all($RATES;"' .baseline == 0 and .other == 1 and
           (.ratio - 0.5 | fabs) < 1e-4 and .low > 0.3 and .low < 0.4 and .high > 0.6)'
    holds '.measurements == [] and .targets == []'
    strata compare before.json after.json
    says "after.json is slower than before.json"
    says "drift"
    fits_80_columns
}

@test "saved: equals tie, and noise is inconclusive" {
    saved a.json 1
    saved b.json 0.9 0.3
    strata compare a.json a.json --drift 0 --json
    verdicts_are same
    strata compare a.json b.json --drift 0 --json
    verdicts_are inconclusive
}

@test "--fail-if-slower exits 1 only on a loss that is both certain and large" {
    saved before.json 1
    for case in "0.9 0.01 1" "0.97 0.001 0" "0.9 0.3 0" "1.5 0.01 0"; do
        read -r speed noise code <<<"$case"
        saved after.json "$speed" "$noise"
        strata compare before.json after.json --fail-if-slower 5% --drift 0
        exits "$code"
    done
    saved after.json 0.97 0.001
    strata compare before.json after.json --fail-if-slower 1% --drift 0 --json
    fails_with 1 slower
}

@test "saved: like is matched with like in any order, and the rest is named" {
    saved a.json 1
    saved b.json 1 0.01 '.measurements |= reverse | .measurements[0].depth = 77'
    strata compare a.json b.json --drift 0 --json
    verdicts_are same
    holds '[.findings.unmatched[].inputs] == [[0], [1]]'
    says "depth 77 threads 1: it is only in b.json"
    saved c.json 1 0.01 '.measurements[].name = "other"'
    strata compare a.json c.json --json
    fails_with 2 unmatched
}

@test "saved: several targets are paired by path" {
    local two='.targets += [.targets[0] | .path = "/dev/other"] |
               .measurements += [.measurements[] | .target = 1 | .iops *= 3]'
    saved a.json 1 0.01 "$two"
    saved b.json 1 0.01 "$two"' | .targets |= reverse | .measurements[].target |= 1 - .'
    strata compare a.json b.json --drift 0 --json
    verdicts_are same
    holds 'all(.findings.comparisons[]; .baseline_target + .other_target == 1)'
    strata compare a.json --json
    verdicts_are faster
}

@test "saved: what else differs is listed, and doubts carry over" {
    saved a.json 1
    saved b.json 1 0.01 '(.targets[0].stack[] | select(.kind == "disk")).scheduler = "bfq" |
        .targets[0].model = "Evil \u001b[2J" | .status = "interrupted" |
        .measurements[0] |= (.flags = ["cached"] | .trials = [])'
    strata compare a.json b.json --json
    holds '[.findings.differences[].what] == ["model", "disk: scheduler"]'
    holds '.findings.comparisons[0] | .low == null and .verdict == "inconclusive"'
    for code in cached incomplete few-trials; do warns $code; done
    strata compare a.json b.json
    says "scheduler .* bfq"
    says "disks themselves differ"
    never_says $'\e'
}

@test "saved: a shelf is ranked and its outliers are named" {
    for i in {0..7}; do saved "disk$i.json" "1.0$((i % 4))"; done
    strata compare disk?.json
    says "None of the 8 stands out"
    saved disk5.json 0.5 0.01 '(.targets[0].stack[] | select(.kind == "disk")).queue_depth = 1'
    saved disk0.json 1 0.01 '.measurements = [] | .status = "refused"'
    strata compare disk?.json --json
    holds '.findings.outliers == [5] and .findings.ranking[-1].input == 5'
    holds '[.findings.ranking[].speed] | length == 7 and . == (sort | reverse)'
    warns unmeasured
    strata compare disk?.json
    says "1 of 7 stands out: disk5.json.* is slow"
    says "queue_depth"
    fits_80_columns
}

@test "saved: a BOM, CRLF, UTF-16, key order and unknown keys change nothing" {
    saved a.json 1
    saved clean 0.5 0.01 '.targets[0].stack[0] += {scheduler: "bfq", nr_requests: 2}'
    cp clean b.json
    strata compare a.json b.json
    mv out expected
    for change in "jq -S ." "jq -c .new={}|.measurements[].new=[1]" 'sed 1s/^/\xef\xbb\xbf/' \
        'sed s/$/\r/' "iconv -t UTF-16"; do
        read -ra words <<<"$change"
        "${words[@]}" <clean >b.json
        strata compare a.json b.json
        diff expected out
    done
    strata compare <(cat a.json) - --json <clean
    verdicts_are slower
}

@test "a damaged result is named with its cause, and never timed" {
    saved a.json 1
    head -c 2048 a.json >cut.img
    : >empty.json
    echo "seek 4 KiB 150/s" >report.txt
    gzip -k a.json
    jq '.format = 2' a.json >new.json
    cp a.json huge.json && truncate -s 65M huge.json
    for case in cut.img:truncated empty.json:empty "report.txt:not JSON" "a.json.gz:not JSON" \
        "new.json:newer strata" "huge.json:limit of 64 MiB"; do
        strata compare "${case%:*}" "${case%:*}"
        exits 2
        says "${case%:*}.*${case#*:}"
    done
}

@test "results and targets do not mix, whatever they are called" {
    saved result.img 1
    make_file disk.json 1
    printf '{"' | dd of=disk.json conv=notrunc status=none
    strata compare result.img disk.json
    exits 2
    says "result.img looks like a saved result, but disk.json like a target"
    strata compare result.img result.img --depth 4
    exits 2
    says "--depth"
    cp result.img copy
    strata compare result.img result.img -o result.img
    [ "$status" -ne 0 ]
    cmp result.img copy
    strata compare disk.json
    exits 2
}

@test "live: the standard set, read-only, on one screen" {
    make_file a 4
    make_file b 4
    cksum a b >before
    strata compare a b "${QUICK[@]}" -o live.json
    exits 0
    fits_80_columns
    says "command cost.*cached transfer.*sequential.*random, depth 1.*latency.*depth 32.*CPU"
    says "no command without data"
    cksum a b | cmp - before
    cp live.json out
    holds '(.findings.comparisons | length) == 7 and (.summary | length) == 1'
    holds '(.measurements | length) == 10 and all(.measurements[]; .trials | length == 4)'
    holds '[.measurements[-2:][] | [.trials[].iops] | add] as [$a, $b] |
           $b / $a / .findings.comparisons[-2].ratio - 1 | fabs < 1e-6'
}

@test "live: workload options replace the set, and counts are exact" {
    make_file a 4
    make_file b 4
    strata compare a b --record 4K,128K --count 103 --json
    exits 0
    holds '[.measurements[] | [.name, .target, .record_bytes, .ios]] ==
           [["seek", 0, 4096, 103], ["seek", 1, 4096, 103],
            ["seq", 0, 131072, 103], ["seq", 1, 131072, 103]]'
    strata compare a b --pattern sequential --record 4K --bytes 90K --json
    holds 'all(.measurements[]; .name == "seq" and .bytes == 92160)'
    strata compare a b --count 2
    exits 2
}

@test "live: writing needs consent, and --dry-run touches nothing" {
    make_file a 1
    make_file b 1
    cksum a b >before
    strata compare a b --op write --json
    fails_with 3 consent
    strata compare a b --op write --destroy --dry-run
    exits 0
    cksum a b | cmp - before
    mkdir c d
    strata compare c d --op write --size 1M "${QUICK[@]}" --json
    exits 0
    holds 'all(.measurements[]; .op == "write" and .ios > 0)'
}

@test "live: an interrupt keeps the whole rounds" {
    make_file a 1
    make_file b 1
    "$STRATA" compare a b --depth 1 --time 6s --rounds 60 --stream progress --json >out 2>err 3>&- &
    until [ -s progress ] || ! kill -0 $!; do sleep 0.05; done
    kill -TERM $!
    status=0
    wait $! || status=$?
    exits 143
    holds '.status == "interrupted" and .findings.comparisons[0].ratio > 0'
}
