#!/usr/bin/env bats
# Warnings and errors say which target they are about, and the answer comes after them.
load helpers

@test "a warning has its target, and the same one for several targets is shown once" {
    truncate -s 1M a b c
    strata seq a b c --backend readwrite --count 64 --record 64K --json -o saved.json
    exits 0
    holds '[.warnings[] | select(.code == "sparse") | [.target, .message[0:3]]] ==
        [[0, "a: "], [1, "b: "], [2, "c: "]] and .verdict == null'
    jq '.warnings |= map(select(.code == "sparse")) +
        [range(3) | {code: "depth", target: ., text: "only \(.)"}]' saved.json >more.json
    strata report more.json
    [ "$(grep -c 'warning (sparse)' out)" = 1 ]
    says 'warning \(sparse\): a, b, c: 100%.* warning \(depth\): a: only 0\. Likewise b, c '
    [ "$(tail -1 out)" = "$(jq -r '.summary[-1]' saved.json)" ]
}

@test "fio's spelling of advice leaves a file's name alone" {
    truncate -s 1G db--time
    strata fio --name=j --filename=db--time --rw=read --bs=1g --numjobs=9 --json
    fails_with 2 limit
    holds '.errors[0].advice == "lower bs, iodepth or numjobs" and
        any(.warnings[]; .code == "sparse" and .target == 0 and (.message | startswith("db--time: ")))'
}

@test "a warning about a fio job has its target" {
    make_file a 1
    make_file b 1
    strata fio --name=one --filename=a --name=two --filename=b --iodepth=4 --ioengine=psync --json
    exits 0
    holds '[.warnings[] | select(.text | startswith("job two has iodepth")) | .target] == [1]'
}

@test "the one target that fails is the one that is blamed" {
    make_file a 1
    make_file b 8
    # A write past the limit on a file's size fails, and only b reaches that far.
    (
        trap '' XFSZ
        ulimit -f 4096
        strata seq a b --op write --destroy --backend readwrite --count 16 --json -o saved.json
        fails_with 1 no-space
        holds '.errors[0] | .target == 1 and .fault and (.advice | startswith("Free"))'
    )
    strata compare saved.json --json
    holds '[.findings.failures[].path] == ["b"]'
}

@test "--fail-if counts against each target that it is true of, and no other" {
    make_file a 1
    make_file b 2
    make_file c 3
    strata verify a b c --destroy --fail-if 'findings.targets.checked_bytes>1M' --json
    fails_with 1 condition
    holds '[.errors[].target] == [2, 1] and [.findings.targets[].verdict][1:] == ["fail", "fail"] and
        .findings.targets[0].verdict != "fail"'
}

@test "a test whose process is killed is inconclusive, and says what it had not checked" {
    make_file a 1
    launch_writer a stress a --destroy --time 1h --json
    kill -KILL "$(pgrep -P "$PID")"
    reap
    fails_with 137 died
    holds '.verdict == "inconclusive" and any(.checks[]; .required and .outcome == "not-run") and
        (.summary[-1] | startswith("INCONCLUSIVE"))'
}

@test "on a terminal the answer follows the errors, and the page opens with it" {
    jq '.verdict = "suspect" | .status = "failed" | .summary = ["Some figures.", "SUSPECT: slow."] |
        .errors = [{code: "io", message: "a bad read"}, {code: "suspect", message: "SUSPECT: slow."}] |
        .errors[].fault = false |
        .warnings = [range(11) | {code: "skipped", message: "case \(.)"}] |
        .checks = [{name: "peers", target: 0, outcome: "suspect", reason: "<slow>"},
                   {name: "log", target: null, outcome: "not-run", reason: "no access"}]' \
        "$ROOT/tests/fixtures/result-format-1.json" >saved.json
    "$STRATA" report saved.json >both 2>&1
    diff - <(tail -9 both) <<END
not checked (log): no access
warning (skipped): case 0
warning (skipped): case 1
warning (skipped): case 2
warning (skipped): 8 more of this kind, which --json lists

strata: a bad read
Some figures.
SUSPECT: slow.
END
    strata report "$ROOT/tests/fixtures/result-format-1.json" saved.json --label good --label slow
    [ "$(head -1 out)" = '== slow' ]
    [ "$(tail -1 out)" = '1 of 2 results needs attention: slow (suspect).' ]
    strata report saved.json --html page.html
    grep -q '<div class="verdict failed"><p class="answer">SUSPECT: slow.</p>' page.html
    grep -q '>suspect</span></td><td>peers</td><td class="reason">&#60;slow&#62;<' page.html
    grep -q 'case 10' page.html
}
