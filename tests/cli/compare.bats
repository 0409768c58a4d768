#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq expands its own variables
# shellcheck source=compare.bash
source "$BATS_TEST_DIRNAME/compare.bash"

RATES='.findings.comparisons[] | select(.metric == "iops")'
QUICK=(--time 40ms --rounds 4)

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
    does_not_warn unsteady
    strata compare a.json b.json --drift 0 --json
    verdicts_are inconclusive
    warns unsteady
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

# runs SIDE SPEED...: a file for each run.
runs() {
    local side=$1 n=0 speed
    for speed in "${@:2}"; do saved "$side$((n += 1)).json" "$speed" 0.01 "${FILTER:-.}"; done
}

@test "one run a side allows for drift, and says what would settle it" {
    saved a.json 1
    saved b.json 0.8
    strata compare a.json b.json --fail-if-slower 5% --json
    exits 0
    verdicts_are inconclusive
    warns undecided
    says "--runs 5"
}

@test "--before and --after go by the spread between runs" {
    runs a 1 1.03 0.97 1.01 0.99
    runs b 0.8 0.82 0.78 0.81 0.79
    runs c 0.5 1.1 0.7 1.2 0.6
    strata compare --after b?.json --before a?.json --fail-if-slower 5% --json
    fails_with 1 slower
    verdicts_are slower
    holds "all($RATES;"' (.ratio - 0.8 | fabs) < 0.001 and .baseline_runs == 5 and .other == 1)'
    does_not_warn drift
    strata compare --before a[12].json --after c?.json --before a[345].json --json
    verdicts_are inconclusive
    strata compare --before a?.json --after b?.json --label 6.1 --label 6.12
    says "A: 6.1, 5 runs.*6.12 is slower than 6.1"
    fits_80_columns
    for wrong in "--before a1.json" "a1.json --before a2.json --after b1.json" \
        "--before a1.json ./a1.json --after b1.json" "--before . --after .."; do
        read -ra words <<<"$wrong"
        strata compare "${words[@]}" --json
        fails_with 2 usage
    done
}

@test "saved: other traffic on one side has the last word, and is not charged to a module" {
    local split='.measurements[] |= (.processor_samples = 1000 | .processor = [{layer: "volume", name: "dm_crypt", ns_per_io: '
    saved before.json 1 0.01 "$split 1000}])"
    saved after.json 0.5 0.01 "$split 9000}])"
    strata compare before.json after.json --json
    holds '.findings.dearer[0].module == "dm_crypt"'
    saved after.json 0.5 0.01 "$split 9000}]"' | .flags = ["busy"] | .cpu += {unsure: "other-work", machine_per_request_ns: null})'
    strata compare before.json after.json --json
    holds '.findings.dearer == [] and (.summary[-1] | test("^Other traffic .*after.json. Measure that again"))'
}

@test "a loss that an overloaded host explains gets no verdict, and a greater one does" {
    local starved='.measurements[] |= (.cpu.starved_ns = 0.3 * .elapsed_ns)'
    runs a 1 1.01 0.99 1 1
    FILTER=$starved runs b 0.6 0.61 0.59 0.6 0.6
    FILTER=$starved runs c 0.2 0.21 0.19 0.2 0.2
    strata compare --before a?.json --after b?.json --json
    verdicts_are inconclusive
    warns starved
    strata compare --before b?.json --after a?.json --json
    verdicts_are inconclusive
    strata compare --before a?.json --after c?.json --json
    verdicts_are slower
}

@test "a latency tail that grows is found, though the rate stays" {
    FILTER='.measurements[].ios = 5000' runs a 1 1.01 0.99 1 1
    FILTER='.measurements[] |= (.ios = 5000 | .latency_ns.p99 *= 3)' runs b 1 1.01 0.99 1 1
    strata compare --before a?.json --after b?.json --fail-if-slower 5% --json
    fails_with 1 slower
    holds '[.findings.comparisons[] | select(.verdict == "slower").metric] | unique == ["latency_p99_ns"]'
    says "In its slowest requests, after is slower"
}

@test "flushes have a tail of their own, which a write's latency does not show" {
    local flushes='.measurements[].by_op.sync = {ios: 5000, latency_ns: {p90: 1e6, p99: 2e6}}'
    FILTER=$flushes runs a 1 1.01 0.99 1 1
    FILTER="$flushes | .measurements[].by_op.sync.latency_ns.p99 *= 3" runs b 1 1.01 0.99 1 1
    strata compare --before a?.json --after b?.json --fail-if-slower 5% --json
    fails_with 1 slower
    holds '[.findings.comparisons[] | select(.verdict == "slower")] | length > 0 and
           all((.workload | endswith(" sync")) and (.ratio - 3 | fabs) < 1e-6)'
    says "sync p99"
}

@test "a great loss that noise could explain is still told" {
    saved a.json 1 0.5
    saved b.json 0.4 0.5
    strata compare a.json b.json --json
    verdicts_are inconclusive
    says "b.json ran at 0.40x the speed of a.json in .* could explain that"
}

@test "--runs saves several runs in one result, which compare takes as one side" {
    strata seek . --size 1M --depth 1,2 --count 50 --runs 3 -o a.json --csv a.csv --html a.html
    exits 0
    says "All runs.*last of 3 runs"
    cp a.json out
    holds '[.measurements[] | .run] == [0, 0, 1, 1, 2, 2] and (.runs | length) == 3'
    holds '(.targets | length) == 1 and ([.measurements[].seed] | unique | length) == 3'
    strata compare a.json a.json --json
    holds "[$RATES | .baseline_runs] == [3, 3]"
    strata fs files . --count 5 --classic --runs 2 --json
    holds '(.measurements | length) == 16 and (.classic | length) == 16'
    strata fs postmark . --script - --runs 2 --json <<<run
    fails_with 2 usage
    strata seek . --size 1M --time 1 --runs 4 --dry-run --json
    holds '.findings.plan.duration_ns == 4e9'
}

@test "saved: a failure outranks every rate, in compare and in report" {
    local failed='.status = "failed" | .errors = [{code: "hang", message: "no answer"}]'
    saved a.json 2 0.01 "$failed"
    runs b 1 1.01 0.99
    strata compare a.json b?.json --json
    fails_with 1 failed
    holds '.findings | [.failures[] | .input, .code] == [0, "hang"] and ([.ranking[].input] | sort) == [1, 2, 3]'
    holds 'all(.findings.comparisons[]; .baseline == 1) and (.summary[0] | test("failed.*a.json"))'
    strata compare b1.json a.json
    exits 1
    says "FAILED \(hang\): a.json: no answer"
    never_says "faster|No difference"
    strata compare --before b[12].json --after b3.json a.json
    exits 1
    says "in a.json, no answer"
    strata report b1.json a.json
    [ "$(head -2 out)" = $'== a.json\nFAILED: no answer' ]
    strata report b1.json a.json --html both.html
    grep -m1 'class="result"' both.html | grep -q a.json
}

@test "saved: of several targets, only the one that failed is left out" {
    local two='.targets += [.targets[0] | .path = "/dev/other"] | .status = "failed" |
               .measurements += [.measurements[] | .target = 1]'
    saved named.json 1 0.01 "$two"' | .errors = [{code: "io", message: "/dev/other: bad"}]'
    saved listed.json 1 0.01 "$two"' | .errors = [{code: "damage", message: "1 of 2"}] |
        .findings.targets = [{target: 0, status: "ok"}, {target: 1, status: "failed"}]'
    for file in named.json listed.json; do
        strata compare $file --json
        fails_with 1 failed
        holds '[.findings.failures[].path] == ["/dev/other"]'
    done
}

@test "inputs are named by label, or else by model and controller" {
    saved a.json 1 0.01 '.targets[0] += {model: "One", controller_driver: "ahci"}'
    saved b.json 0.4 0.01 '.targets[0] += {model: "Two", controller_driver: "mpt3sas"}'
    strata compare a.json b.json
    says "Two on mpt3sas is slower than One on ahci"
    strata report a.json b.json --html page.html
    grep -q 'Two on mpt3sas' page.html
    run ! grep -q 'b\.json' page.html
    strata compare a.json b.json --label '<i>' --label $'\e[2J' --title 'A < B' --html page.html
    says '^A < B .*than <i>'
    never_says $'\e'
    grep -qE '<h1>A &(lt|#60); B</h1>' page.html
    run ! grep -q '<i>' page.html
    strata report a.json b.json --label old --label new --title Cards
    says '^Cards == old .*== new'
    strata compare a.json b.json --label one --json
    fails_with 2 usage
    strata seq . . --size 1M --count 1 --label one --json
    fails_with 2 usage
}

@test "saved: default backends match each other, and named ones do not" {
    saved a.json 1 0.01 '.measurements[].backend = "io_uring"'
    saved b.json 1 0.01 '.measurements[].backend = "direct"'
    saved c.json 1 0.01 '.measurements[].backend = "direct" | .argv += ["--backend=direct"]'
    strata compare a.json b.json --json
    exits 0
    warns backend
    strata compare a.json c.json --json
    fails_with 2 unmatched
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

@test "saved: the slowest stands out whenever a less slow one does" {
    two_rows() {
        saved "$1.json" 1 0.01 '.measurements = (.measurements[0] | [(.depth = 1 | .factor = '"$2"'),
            (.depth = 32 | .factor = '"$3"')] | map(.factor as $f | del(.factor) | .iops *= $f | .trials[].iops *= $f))'
    }
    two_rows a 1 1
    two_rows b 1 0.035
    two_rows c 0.33 0.32
    two_rows d 1 1
    strata compare {a..d}.json --json
    holds '.findings.outliers == [1, 2]'
}

@test "saved: a BOM, CRLF, UTF-16, key order and unknown keys change nothing" {
    saved a.json 1
    saved clean 0.5 0.01 '.targets[0].stack[0] += {scheduler: "bfq", nr_requests: 2}'
    cp clean b.json
    strata compare a.json b.json
    says 'is slower than'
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
    cp a.json huge.json
    truncate -s 65M huge.json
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
    exits 3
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
    holds '(.findings.comparisons | length) == 7'
    # Chance can make a winner, and then more is said.
    holds '(.summary | length) == 1 or any(.findings.comparisons[].verdict; IN("faster", "slower"))'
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
    launch compare a b --depth 1 --rate 1000 --count 6400 --rounds 64 --log log --json
    await has_lines log 402 # the third round has begun
    reap TERM
    exits 143
    holds '.status == "interrupted" and .findings.comparisons[0].ratio > 0'
}
