#!/usr/bin/env bats
# strata fs. The work is done in memory where there is room, since a sync would wait for whatever
# else is being written to the disk; tests/lab/fs.bats has the device's side.
# shellcheck disable=SC2016 # jq expands its own variables
load helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    WORK=$(mktemp -d /dev/shm/strata-test.XXXXXX 2>/dev/null || mktemp -d "$PWD/work.XXXXXX")
    echo mine >"$WORK/1"
}

teardown() {
    chmod -R u+rwX "$WORK"
    rm -rf "$WORK"
}

left_as_found() { [ "$(ls -A "$WORK")" = 1 ] && [ "$(<"$WORK/1")" = mine ]; }

# as_user COMMAND...: without root's right to pass over permissions.
as_user() {
    if [ "$(id -u)" = 0 ]; then setpriv --bounding-set=-all --inh-caps=-all "$@"; else "$@"; fi
}

@test "bonnie runs six phases over the whole file" {
    strata fs bonnie -d "$WORK" -s 2 --trials 3 --json
    exits 0
    holds '[.measurements[].name] == ["putc", "rewrite", "write", "getc", "read", "seek"]'
    holds 'all(.measurements[:5][]; .bytes == 3 * 2097152 and .ios == 3 * 256)'
    holds '.measurements[5] | .ios == 12000 and .threads == 3 and .write_bytes == 1200 * 8192'
    holds 'all(.measurements[]; (.trials | length) == 3 and .margin != null and .latency_ns.p50 > 0)'
    left_as_found
}

@test "bonnie --classic prints the table alone, with a number in every field" {
    strata fs bonnie "$WORK" -s 1 -m box --classic
    exits 0
    [ "$(wc -l <out)" = 4 ]
    grep -q '^Machine    MB K/sec %CPU' out
    grep -qE '^box         1( +[0-9]+ +[0-9]+\.[0-9]){5}( +[0-9]+\.[0-9]){2}$' out
}

@test "iozone auto has 25 rows, and one row moves a last short record" {
    strata fs iozone "$WORK" auto --classic -o saved.json
    exits 0
    [ "$(grep -cE '^[0-9]+ +[0-9]+ +[0-9]+ +[0-9]+$' out)" = 25 ]
    file_holds saved.json '(.measurements | map(.name) | unique | length) == 50 and .findings.steps != null'
    strata report saved.json
    fits_80_columns
    strata fs iozone "$WORK" 1 3000 --json
    holds '[.measurements[] | .ios, .bytes] == [350, 1048576, 350, 1048576]'
    left_as_found
}

@test "files runs its eight steps on every file" {
    strata fs files "$WORK" --count 250 --json
    exits 0
    holds '[.measurements[].ios] == [250, 1, 250, 1, 250, 250, 250, 1]'
    holds '.measurements[0].bytes == 256000'
    left_as_found
}

@test "a filesystem in memory is flagged as the cache, in 80 columns" {
    [ "$(stat -f -c %T "$WORK")" = tmpfs ] || skip "there is no tmpfs here"
    for workload in 'bonnie -s 1' 'files --count 100' postmark tree; do
        # shellcheck disable=SC2086 # the words are meant to be split
        strata fs $workload "$WORK" -o saved.json
        exits 0
        fits_80_columns
        file_holds saved.json 'all(.measurements[]; any(.flags[]; . == "cached"))'
    done
}

@test "postmark's defaults give the published counts" {
    strata fs postmark "$WORK" --json
    exits 0
    holds '.findings | [.created, .read, .appended, .deleted, .bytes_read, .bytes_written]
           == [764, 243, 257, 764, 1430770, 4662068] and .transactions_per_s > 0'
    left_as_found
}

random_script() {
    local low=$((1 + RANDOM % 3000)) number=$((100 + RANDOM % 100)) place
    echo "set size $low $((low + RANDOM % 3 * (RANDOM % 9000)))"
    echo "set number $number"
    echo "set transactions $((10 + RANDOM % 300))"
    echo "set seed $((1 + RANDOM * RANDOM))"
    echo "set subdirectories $((1 + RANDOM % 4))"
    echo "set read $((1 + RANDOM % 5000))"
    echo "set write $((64 + RANDOM % 5000))"
    echo "set bias read $((RANDOM % 12 - 1))"
    echo "set bias create $((RANDOM % 8 ? 5 + RANDOM % 3 : -1))"
    if ((RANDOM % 2)); then echo "set buffering false"; else echo "set buffering true"; fi
    echo "set location $WORK/a"
    for place in b c; do
        if ((RANDOM % 3 == 0)); then echo "set location +$WORK/$place $((1 + RANDOM % 5))"; fi
    done
    echo run
}

counts_in() { sed -n 's/ (.*//; /created\|read$\|appended\|deleted\|files$\|written/p' "$1"; }

@test "postmark's reports equal the original's on seeded random settings" {
    type -P postmark || skip "postmark is not installed"
    mkdir "$WORK"/{a,b,c}
    RANDOM=1
    for _ in $(seq 40); do random_script; done >script
    echo quit >>script
    postmark script | sed 's/0.000000 bytes/0.00 kilobytes/' >theirs
    strata fs postmark --script script --classic
    exits 0
    [ "$(counts_in out | wc -l)" = 400 ]
    diff <(counts_in theirs) <(counts_in out)
}

@test "a script saved on Windows, a pasted one and options all mean the same" {
    sample=$ROOT/tests/fixtures/postmark-mail.pm
    strata fs postmark "$WORK" --size 1024..20480 --number 200 --transactions 1000 --seed 7 \
        --subdirectories 4 --bias-read 7 --classic
    counts_in out >expected
    [ -s expected ]
    { printf '\357\273\277'; sed 's/$/\r/' "$sample"; } >windows
    strata fs postmark "$WORK" --script windows --classic
    diff expected <(counts_in out)
    sed '/^run/,$d; s/^/> pm>/' "$sample" | tr '[:lower:]' '[:upper:]' >pasted
    strata fs postmark "$WORK" --script - --classic <pasted
    diff expected <(counts_in out)
}

@test "an unknown line stops a script before anything runs" {
    printf 'run first\n\nset numbr 5\n' >script
    strata fs postmark "$WORK" --script script
    exits 2
    says "script, line 3: .*'numbr'.*'number'"
    [ ! -e first ]
}

@test "a script that is empty, or as good as empty, is an error" {
    for text in '' $'\357\273\277\r\n' $'# run\n' $'quit\nrun\n'; do
        printf %s "$text" >script
        strata fs postmark "$WORK" --script script
        exits 2
        says "script holds no commands .*leave out --script"
    done
}

@test "run FILE appends, and never to the script" {
    printf 'set report terse\nrun log\nset number 600\nrun log\n' >script
    echo earlier >log
    strata fs postmark "$WORK" --script script --json
    holds '(.findings.runs | length) == 2 and (.measurements | map(.name) | unique | length) == 6'
    [ "$(awk '{ printf "%s ", NF }' log)" = "1 13 13 " ]
    echo 'run ./script' >script
    strata fs postmark "$WORK" --script script
    [ "$status" -ge 2 ]
    [ "$(<script)" = 'run ./script' ]
}

@test "a directory on the command line overrides the script's, and says so" {
    echo 'set location /no/such/place' >script
    strata fs postmark --script script --json
    fails_with 2 path
    strata fs postmark "$WORK" --script script --json
    exits 0
    warns overridden
}

@test "running out of files is an error that keeps the counts" {
    strata fs postmark "$WORK" --number 5 --bias-create 0 --json
    fails_with 2 out-of-files
    holds '.findings.transactions == 5'
    left_as_found
}

@test "tree's totals equal wc's, and it opens nothing but regular files" {
    cp -R "$ROOT/probes" "$WORK"
    printf 'no newline' >"$WORK/odd"$'\n'name
    seq 100000 >"$WORK/long"
    : >"$WORK/empty"
    mkfifo "$WORK/pipe"
    ln -s "$ROOT" "$WORK/link"
    ln -s 1 "$WORK/alias"
    read -r lines words bytes _ < <(find "$WORK" -type f -print0 | LC_ALL=C wc --files0-from=- | tail -1)
    strata fs tree "$WORK" --json
    exits 0
    holds ".findings | [.lines, .words, .bytes, .not_regular] == [$lines, $words, $bytes, 3]"
    holds ".findings.files == $(find "$WORK" -type f -printf x | wc -c)"
}

@test "tree reports what it could not read" {
    mkdir "$WORK/shut"
    echo secret >"$WORK/"$'\e[2Jfile'
    chmod 0 "$WORK/shut" "$WORK/"*file
    as_user "$STRATA" fs tree "$WORK" -o saved.json >out 2>err
    says 'shut +Permission denied'
    never_says $'\e'
    file_holds saved.json '.findings | .files == 1 and .unreadable == 2'
}

has_files() { [ -n "$(find "$WORK" -mindepth 2 -type f -print -quit 2>/dev/null)" ]; }
ENDLESS_POSTMARK=(postmark --transactions 1000000000 --bias-create -1 --subdirectories 3)

@test "Ctrl-C leaves a valid result and no files" {
    for workload in "${ENDLESS_POSTMARK[*]}" 'files --count 20000 --trials 64' 'bonnie -s 20 --trials 64'; do
        # shellcheck disable=SC2086 # the words are meant to be split
        launch fs $workload "$WORK" --json
        await has_files
        reap INT
        exits 130
        holds '.status == "interrupted"'
        left_as_found
    done
}

@test "nor does SIGKILL leave any, but what is not strata's stays" {
    launch fs "${ENDLESS_POSTMARK[@]}" "$WORK"
    await has_files
    kill -KILL "$(pgrep -P "$PID")" "$PID"
    reap
    eventually left_as_found

    launch fs "${ENDLESS_POSTMARK[@]}" "$WORK"
    await has_files
    private=$(echo "$WORK"/strata-*)
    echo mine >"$private/notes"
    janitor=$(pgrep -P "$(pgrep -P "$PID")")
    reap KILL
    eventually is_gone "$janitor"
    [ "$(ls -A "$private")" = notes ]
}

@test "a write that finds no room is one error, and the files are removed" {
    for workload in 'bonnie -s 1' 'files --size 64K --count 10' 'postmark --size 1..64K'; do
        status=0
        # A pipe, so that the limit does not cut the result short.
        # shellcheck disable=SC2086 # the words are meant to be split
        (ulimit -f 32 && exec "$STRATA" fs $workload "$WORK" --json) 2>err | cat >out || status=$?
        fails_with 1 no-space
        holds '(.errors | length) == 1'
        left_as_found
    done
}

@test "what cannot work is refused at once" {
    strata fs bonnie "$WORK" -s 900T --json
    fails_with 1 no-space
    strata fs files "$WORK/1" --json
    fails_with 2 usage
    strata fs files "$WORK/missing" --json
    fails_with 2 path
    strata fs iozone "$WORK" 1 2M --json
    fails_with 2 limit
    strata fs bonnie -s 0 "$WORK" --json
    fails_with 2 usage
    strata fs postmark "$WORK" --number 1000000000000 --json
    fails_with 2 limit
    left_as_found
}

@test "a dry run makes nothing" {
    touch -d 2001-01-01 "$WORK" before
    strata fs files "$WORK" --dry-run
    exits 0
    says '10,000 files'
    [ ! "$WORK" -nt before ]
}

@test "every workload compares several directories, in turns" {
    mkdir "$WORK"/{a,b}
    for workload in 'bonnie -s 1' 'files --count 20' 'postmark --number 20 --transactions 20' iozone tree; do
        local size=()
        [ "$workload" != iozone ] || size=(1 64K)
        [ "$workload" != tree ] || tee "$WORK"/{a,b}/file <<<text
        # shellcheck disable=SC2086 # the words are meant to be split
        strata fs $workload "$WORK"/{a,b} "${size[@]}" --trials 3 --label one --label two -o saved.json
        exits 0
        fits_80_columns
        says "A: one B: two"
        cp saved.json out
        holds '.measurements | group_by(.target) | map(map([.name, .ios, (.trials | length)])) |
               length == 2 and .[0] == .[1] and .[0][0][2] == 3'
        holds '([.measurements[] | select(.name == $m) | [.trials[].iops] | add] | .[1] / .[0]) /
               .findings.comparisons[0].ratio - 1 | fabs < 1e-6' --arg m "$(jq -r '.measurements[0].name' out)"
        does_not_warn unmatched
    done
    [ "$(find "$WORK"/{a,b} -mindepth 1 | wc -l)" = 2 ]
    echo more >"$WORK/b/other"
    strata fs tree "$WORK"/{a,b} --json
    warns unmatched
    strata fs files "$WORK"/{a,b} --trials 2 --json
    fails_with 2 usage
}

@test "a directory that fails is the conclusion of its comparison" {
    status=0
    (ulimit -f 32 && exec "$STRATA" fs bonnie -s 1 "$WORK" "$WORK" --json) | cat >out || status=$?
    exits 1
    holds '.errors[0].code == "no-space" and (.findings.failures | length) == 1'
    holds '.findings.comparisons == [] and (.summary[0] | test("1 of 2 failed"))'
    left_as_found
}

@test "postmark --sync each flushes every file that it writes, and no other" {
    type -P strace || skip "strace is not installed"
    strace -o /dev/null true || skip "tracing is not allowed here"
    for buffering in true false; do
        ASAN_OPTIONS=detect_leaks=0 strace -f -e trace=fsync -o calls "$STRATA" fs postmark "$WORK" \
            --sync each --buffering $buffering --number 30 --transactions 50 --json >out
        holds '([.measurements[].by_op.sync.ios] | add) == .findings.created + .findings.appended'
        holds ".findings | .created + .appended == $(grep -c 'fsync(' calls)"
    done
}
