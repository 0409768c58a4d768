#!/usr/bin/env bats
# verify and scan save -o as they go, and --resume carries the whole run on from that file.
load helpers

# stop SIGNAL JQ_CONDITION ARGUMENT...: ends a run with -o saved once that file meets the condition.
stop() {
    "$STRATA" "${@:3}" -o saved >out 2>err &
    local pid=$! child
    until [ "$(jq "$2 | . != null and . != false" saved 2>/dev/null)" = true ] || ! kill -0 $pid; do sleep 0.02; done
    read -r child _ <"/proc/$pid/task/$pid/children" || true
    case $1 in
    CHILD) kill -KILL "$child" ;;
    *) kill -"$1" $pid ;;
    esac
    status=0
    wait $pid || status=$?
    [ -z "$child" ] || eventually is_gone "$child"
}
LATER_PASS='[.checkpoint.targets[].exercise.course.pass] | min >= 3'

# As if the run were in its last pass.
shorten() { edit '.checkpoint.targets[].exercise.course |= (.last = .pass)'; }
edit() { jq "$1" saved >edited && mv edited saved; }
resume() { strata verify --resume saved --json "$@"; }
flip() { printf X | dd of="$1" bs=1 seek=$((512 * $2 + 100)) conv=notrunc status=none; }

refused_whole() { # STATUS CODE OPTION...
    cat a b saved | cksum >before
    resume "${@:3}"
    fails_with "$1" "$2"
    cat a b saved | cksum | cmp - before
}

stopped_shelf() {
    truncate -s 1M a b
    stop "$1" "$LATER_PASS" verify a b --destroy --passes 1000000 --record 64K
    shorten
}

@test "however it was ended, a run goes on to a pass, with its targets' names exchanged" {
    for signal in TERM KILL CHILD; do
        rm -f a b saved
        stopped_shelf $signal
        [ $signal = KILL ] || says 'strata verify --resume saved --destroy'
        strata report saved
        says 'INCONCLUSIVE'
        mv a c; mv b a; mv c b
        resume --destroy
        exits 0
        holds '[.targets[].path | .[-1:]] == ["b", "a"] and all(.findings.targets[]; .passes >= 2)'
        holds 'all(.measurements[]; .record_bytes == 65536) and (has("checkpoint") | not)'
        cmp out saved
    done
    resume --destroy
    fails_with 2 result
    says 'nothing to carry on'
}

@test "a resumed run keeps the damage and the events from before" {
    truncate -s 1M a b
    strata verify a b --destroy --write-only --seed 9
    flip a 3
    stop KILL '.checkpoint.targets[0].fault' verify a b --check-only --seed 9 --time 1h
    strata report saved
    says 'FAIL: .* a .512 B corrupt'
    edit '.events = [{at_ns: 1, target: 1, kind: "reset", count: 2, message: "earlier"}]'
    strata verify a b --destroy --write-only --seed 9 --pass 1 # only the checkpoint knows now
    mv a c; mv b a; mv c b
    resume --time 1ms
    exits 1
    holds 'all(.errors[]; .message | test("^of what is now .*/b: ")) and any(.warnings[]; .code == "renamed")'
    holds '[.findings.damage[].offset] == [1536] and [.findings.targets[].verdict] == ["fail", "suspect"]'
    holds 'any(.events[]; .message == "earlier" and .count == 2)'
}

@test "what a kill in the midst of a save left is removed by the next, unless it is another's" {
    stopped_shelf KILL
    gone=$(sh -c 'echo $$')
    touch ".saved.strata-$gone.new" ".saved.strata-$$.new" ".other.strata-$gone.new"
    resume --destroy
    [ ! -e ".saved.strata-$gone.new" ]
    ls ".saved.strata-$$.new" ".other.strata-$gone.new"
}

@test "a saved result gives no consent, and names no output" {
    stopped_shelf KILL
    edit '.argv += ["--destroy"] | .checkpoint.options += {destroy: true, force: true, html: "page"}'
    refused_whole 3 consent
    resume --destroy
    exits 0
    [ ! -e page ]
}

@test "a target that was used since, or has moved on, is refused" {
    stopped_shelf TERM
    cp saved older
    edit '.checkpoint.targets[].exercise.course |= (.pass = 1 | .checking = 1 | .offset = 0)'
    refused_whole 3 resume --destroy
    says 'later pass'
    cp older saved
    dd if=/dev/urandom of=b bs=4K seek=100 count=1 conv=notrunc status=none
    refused_whole 3 resume --destroy --force
    says 'other data at offset 409,600'
}

@test "another file of the same name is not written, and its target stays undecided until it is back" {
    stopped_shelf KILL
    mv a away
    truncate -s 1M a
    resume --destroy
    exits 4
    holds '.summary[-1] | test("the former a .*not found.* 1 passed")'
    cmp a <(head -c 1M /dev/zero)
    mv away a
    resume --destroy
    exits 0
    holds '.targets | length == 2'
    never_says 'the former'
}

@test "a target that has finished is left alone, and does not hold up one that was away" {
    stopped_shelf KILL
    mv a away
    resume --destroy
    exits 4
    dd if=/dev/urandom of=b bs=1M count=1 conv=notrunc status=none
    cp b in-service
    mv away a
    resume --destroy
    exits 0
    cmp b in-service
}

@test "with none of its targets there, nothing is done" {
    stopped_shelf TERM
    mv a c; mv b d
    truncate -s 1M a b
    refused_whole 3 resume --destroy
}

@test "scan goes on where it was, and for the time that is left" {
    make_file disk 8
    stop TERM .checkpoint scan disk --time 1h --record 512
    edit '.checkpoint.elapsed_ns = 3600e9'
    strata scan --resume saved --dry-run
    says 'Its --time is up.* depends on the target'
    strata scan --resume saved --json
    exits 0
    holds '.findings | .checked_bytes == .passes * 8388608 and .passes >= 1'
}

@test "what does not go with --resume, and a damaged checkpoint, are refused by name" {
    stopped_shelf TERM
    refused_whole 2 usage --destroy a
    refused_whole 2 usage --destroy --length 512K
    says 'leave out --length'
    strata scan --resume saved --json
    fails_with 2 result
    cp saved whole
    while read -r change; do
        jq ".checkpoint$change" whole >saved
        refused_whole 2 result --destroy
    done <<'END'
.version = 2
.targets = []
.targets[0].exercise.course.offset = 2097152
.targets[0].exercise.course.offset = 100
.targets[0].exercise.course.checking = 7
.targets[1].exercise.damage = [{offset: 1048064, length: 1024}]
.targets[1].exercise.surface = "1*ffff"
.targets[1].exercise.course.write.latency = {soon: 1}
END
}

@test "--check-only after a crash does not blame the medium for what was never written" {
    truncate -s 4M disk
    strata verify disk --destroy --seed 3 --write-only --length 1M
    strata verify disk --check-only
    says 'stopped while it wrote'
    never_says 'suspect the medium'
    strata verify disk --destroy --seed 3 --pass 1
    strata verify disk --destroy --seed 3 --pass 2 --write-only --length 1M
    strata verify disk --check-only
    exits 4
    says 'INCONCLUSIVE: .*pass 2 ends at offset 1,048,576'
    strata verify disk --check-only --seed 3 --pass 2
    exits 1
    says 'FAIL: 3 MiB stale'
}

@test "a checkpoint of version 1 is carried on, also as an editor saves it" {
    truncate -s 64K disk
    strata verify disk --destroy --seed 7 --write-only
    { printf '\357\273\277'; sed "s|/fixture/disk|$PWD/disk|; s/\$/\r/" "$ROOT/tests/fixtures/checkpoint-v1.json"; } >saved
    resume --destroy
    exits 1
    holds '.findings | .checked_bytes == 65536 and .damage == [{offset: 1024, length: 512, kind: "corrupt",
        retry: "same", pass: 1, bits: 1, differences: [{offset: 1100, expected: 16, found: 17}]}]'
}
