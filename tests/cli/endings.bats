#!/usr/bin/env bats
# However a run ends, there is one valid result.
load helpers

# start ARGUMENT...: in the background, until it is measuring. Sets $escort and $child.
start() {
    "$STRATA" "$@" --stream lines >out 2>err 3>&- &
    escort=$!
    until [ -s lines ] || ! kill -0 $escort; do sleep 0.05; done
    child=$(pgrep -P $escort)
}

finish() {
    status=0
    wait "$escort" || status=$?
}

@test "if the measuring process is killed, its parent gives what was measured" {
    start seq /dev/zero --length 1G --record 1M,1 --bytes 1G --json -o saved.json
    kill -KILL "$child"
    finish
    fails_with 137 died
    holds '.status == "interrupted" and .targets[0].path == "/dev/zero" and
        [.measurements[].bytes] == [1073741824] and .host.cpus > 0'
    cmp out saved.json
    strata report saved.json
    says 'Measured until then.* 1 MiB.* killed by signal 9'
}

@test "a signal before the first measurement leaves an older result as it was" {
    echo old | tee saved.json saved.csv >saved.html
    start seq /dev/zero --length 1G --warmup 1h --time 1 --json -o saved.json --csv saved.csv \
        --html saved.html
    kill -TERM "$escort"
    finish
    exits 143
    holds '.status == "interrupted"'
    [ "$(cat saved.json saved.csv saved.html | uniq)" = old ]
}

@test "the measuring process does not outlive its parent" {
    start seq /dev/zero --length 1G --time 1h
    kill -KILL "$escort"
    finish
    for _ in {1..100}; do
        ps -o stat= -p "$child" | grep -qv Z || return 0
        sleep 0.1
    done
    kill -KILL "$child"
    false
}

@test "too little address space is a limit, at whatever point it runs out" {
    (ulimit -v 100000 && "$STRATA" --version) >/dev/null 2>&1 || skip "a sanitizer needs terabytes"
    truncate -s 1G disk # its map of sectors takes more than the buffers, which are checked first
    limited=0
    for kib in 9000 12000 15000 20000; do
        (ulimit -v $kib && "$STRATA" --version) >/dev/null 2>&1 || continue
        status=0
        (ulimit -v $kib && exec "$STRATA" stress disk --destroy --force --time 50ms --record 4K --json) \
            >out 2>err || status=$?
        if [ "$status" -ne 0 ]; then
            fails_with 4 limit
            limited=$((limited + 1))
        fi
    done
    [ "$limited" -gt 0 ]
}
