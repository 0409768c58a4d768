#!/usr/bin/env bats
# verify, stress and scan on many targets at once, and --time.
load helpers

# make_files COUNT MIB: f1, f2...
make_files() { for i in $(seq "$1"); do make_file "f$i" "$2"; done; }
blank() { dd if=/dev/zero of="$1" bs=4096 seek="$2" count=1 conv=notrunc,fsync status=none; }

@test "damage on one target fails it alone, and the released keys hold the totals" {
    make_files 3 2
    strata verify f1 f2 f3 --destroy --write-only --seed 7
    exits 0
    says 'strata verify f3 --seed 7 --pass 1 --check-only.* f3 - written .*nothing is checked yet'
    blank f2 10
    strata verify f1 f2 f3 --check-only --json -o saved.json
    fails_with 1 damage
    holds '[.findings.targets[] | [.target, .status, .checked_bytes, (.damage | length)]]
           == [[0, "ok", 2097152, 0], [1, "failed", 2097152, 1], [2, "ok", 2097152, 0]]'
    holds '.findings | .checked_bytes == 3 * 2097152 and .damaged_bytes.blank == 4096
           and [.damage[] | [.target, .offset, .length]] == [[1, 40960, 4096]]'
    holds '[.measurements[].target] == [0, 1, 2]'
    holds '[.verdict, .findings.targets[].verdict, .errors[].target] == ["fail", "pass", "fail", "pass", 1]'
    strata report saved.json
    says 'Results disk serial result rate why f1 - pass .* f2 - FAIL .* 4 KiB blank f3 - pass'
    says '1 of 3 FAILED: f2 \(4 KiB blank\)\. 2 passed\.'
    fits_80_columns
}

@test "on the page, each target's damage and map stand under its own name" {
    make_files 2 1
    strata verify f1 f2 --destroy --write-only
    blank f1 10
    blank f2 20
    strata verify f1 f2 --check-only --html page
    [ "$(sed '/<h2>Set-up/,$d' page | grep -Eo '<h[34]>(f[12]|Damage|Surface)<' | tr -d '\n')" = \
        '<h3>Surface<<h4>f1<<h3>Surface<<h4>f2<<h3>f1<<h3>Damage<<h3>f2<<h3>Damage<' ]
}

@test "a target that lost a whole run is no pass" {
    make_files 3 1
    strata verify f1 f2 f3 --destroy --write-only
    cp f2 old
    strata verify f1 f2 f3 --destroy --write-only
    cp old f2
    strata verify f1 f2 f3 --check-only --json
    exits 1
    warns other-run
    holds '[.findings.targets[].verdict] == ["pass", "suspect", "pass"]'
    strata verify f1 f2 --check-only --json
    exits 1
    holds '[.findings.targets[].verdict] == ["suspect", "suspect"]'
}

@test "stamps differ from target to target, and check in any order or alone" {
    make_files 3 1
    strata verify f1 f2 f3 --destroy --write-only --seed 7
    mv f1 moved
    for seed in "" --seed=7; do
        strata verify f3 moved f2 --check-only $seed --json
        exits 0
        strata verify f2 --check-only $seed --json
        exits 0
    done
    dd if=f3 of=f2 bs=512 skip=5 seek=5 count=1 conv=notrunc status=none
    strata verify f2 --check-only --json
    holds '.findings.damage | map([.offset, .kind, .from_target_number]) == [[2560, "misplaced", 3]]'
    cp f3 f2
    strata verify moved f2 f3 --check-only --seed 7 --json
    exits 1
    holds '[.findings.targets[].verdict] == ["pass", "fail", "fail"]'
}

@test "targets that an earlier release stamped alike still check" {
    head -c 2048 "$ROOT/tests/fixtures/stamp-v1.bin" | tee f1 >f2
    strata verify f1 f2 --check-only --backend readwrite --json
    exits 0
    head -c 2048 "$ROOT/tests/fixtures/stamp-v2.bin" >f2
    strata verify f1 f2 --check-only --backend readwrite --json
    exits 0
}

@test "--time repeats whole passes" {
    make_files 2 1
    lasts 300 strata verify f1 --destroy --time 300ms --json
    exits 0
    holds '.findings | .complete and .passes > 0 and .pass == .passes and .checked_bytes == .passes * 1048576'
    lasts 300 strata verify f1 --check-only --time 300ms --json
    exits 0
    holds '.findings | .passes > 0 and .checked_bytes == .passes * 1048576'
    lasts 300 strata scan f1 f2 --time 300ms --json
    exits 0
    holds 'all(.findings.targets[]; .passes > 0 and .checked_bytes == .passes * 1048576)'
    strata verify f1 --destroy --time 1ns --json
    holds '.findings | .complete and .passes == 1'
}

@test "an interrupted batch passes nobody, and each target can resume" {
    make_files 2 1
    launch_writer 'f1 f2' verify f1 f2 --destroy --time 1h --json --stream lines
    await streamed '[.targets[].target] == [0, 1] and .bytes > 0'
    reap INT
    exits 130
    holds 'all(.findings.targets[]; .status == "interrupted" and (.resume | test(" --time [0-9]+s")))'
    never_says passed
    local resume
    resume=$(jq -r '.findings.targets[1].resume | sub("--time [0-9]+s"; "--time 1ms")' out)
    eval "$resume"
    exits 0
    says 'PASS: .* read back as written'
}

@test "24 targets take at most 64 MiB" {
    ! sanitized || skip "a sanitizer has memory of its own"
    # Of unlike sizes, so that none is held to the others' pace.
    for i in {1..24}; do truncate -s $((4096 + 4 * i))K "f$i"; done
    local command
    for command in "verify --destroy" "stress --destroy" scan; do
        # shellcheck disable=SC2086 # words
        python3 -c 'import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
sys.exit(f"{peak} KiB" if peak > 65536 else 0)' "$STRATA" $command --time 200ms f*
    done
}

@test "nothing is written unless every target may be" {
    make_files 2 1
    local before
    before=$(cat f1 f2 | cksum)
    strata verify f1 f2 --json
    fails_with 3 consent
    strata stress f1 f2 ./f1 --destroy --json
    fails_with 3 in-use
    strata verify f1 missing --destroy --json
    exits 2
    strata verify f1 f2 --destroy --log requests.csv --json
    fails_with 2 usage
    strata verify f1 --destroy --time 1s --passes 2 --json
    fails_with 2 usage
    strata scan f1 f2 --badblocks bad.txt --json
    fails_with 2 usage
    [ "$(cat f1 f2 | cksum)" = "$before" ]
}
