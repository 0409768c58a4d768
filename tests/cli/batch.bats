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
    says 'strata verify f3 --seed 7 --pass 1 --check-only.*All 3 written, but not checked'
    blank f2 10
    strata verify f1 f2 f3 --check-only --json -o saved.json
    fails_with 1 damage
    holds '[.findings.targets[] | [.target, .status, .checked_bytes, (.damage | length)]]
           == [[0, "ok", 2097152, 0], [1, "failed", 2097152, 1], [2, "ok", 2097152, 0]]'
    holds '.findings | .checked_bytes == 3 * 2097152 and .damaged_bytes.blank == 4096
           and [.damage[] | [.target, .offset, .length]] == [[1, 40960, 4096]]'
    holds '[.measurements[].target] == [0, 1, 2]'
    strata report saved.json
    says 'Results disk serial result rate why f1 - pass .* f2 - FAIL .* 4 KiB blank f3 - pass'
    says '1 of 3 FAILED: f2\. 2 passed\.'
    fits_80_columns
}

@test "a target that holds another run than the rest is pointed out" {
    make_files 2 1
    strata verify f1 --destroy --write-only --seed 1
    strata verify f2 --destroy --write-only --seed 2
    strata verify f1 f2 --check-only --json
    warns other-run
}

@test "--time repeats whole passes" {
    make_files 2 1
    strata verify f1 --destroy --time 500ms --json
    exits 0
    holds '.findings | .complete and .passes > 1 and .pass == .passes and .checked_bytes == .passes * 1048576'
    strata verify f1 --check-only --time 300ms --json
    exits 0
    holds '.findings | .passes > 1 and .checked_bytes == .passes * 1048576'
    strata scan f1 f2 --time 300ms --json
    exits 0
    holds 'all(.findings.targets[]; .passes > 1 and .checked_bytes == .passes * 1048576)'
    strata verify f1 --destroy --time 1ns --json
    holds '.findings | .complete and .passes == 1'
}

@test "an interrupted batch passes nobody, and each target can resume" {
    make_files 2 1
    "$STRATA" verify f1 f2 --destroy --time 1h --json --stream lines >out 2>err &
    for _ in $(seq 200); do [ -s lines ] || sleep 0.05; done
    kill -INT $!
    status=0
    wait $! || status=$?
    exits 130
    holds 'all(.findings.targets[]; .status == "interrupted" and (.resume | test(" --time [0-9]+s")))'
    never_says passed
    head -1 lines | jq -e '[.targets[].target] == [0, 1] and .bytes > 0'
    local resume
    resume=$(jq -r '.findings.targets[1].resume | sub("--time [0-9]+s"; "--time 100ms")' out)
    eval "$resume"
    exits 0
    says 'No damage'
}

@test "24 targets take at most 64 MiB" {
    [[ "$STRATA" != *san/* ]] || skip "a sanitizer has memory of its own"
    make_files 24 4
    local command
    for command in "verify --destroy" "stress --destroy" scan; do
        # shellcheck disable=SC2086 # words
        python3 -c 'import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
sys.exit(f"{peak} KiB" if peak > 65536 else 0)' "$STRATA" $command --time 500ms f*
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
