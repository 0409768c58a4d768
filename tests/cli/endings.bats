#!/usr/bin/env bats
# However a run ends, there is one valid result.
load helpers

@test "if the measuring process is killed, its parent gives what was measured" {
    launch seq /dev/zero --length 1G --record 1M,1 --bytes 1G --json -o saved.json --stream lines
    await streamed '.activity | endswith(" 1 B")'
    kill -KILL "$(pgrep -P "$PID")"
    reap
    fails_with 137 died
    holds '.status == "interrupted" and .targets[0].path == "/dev/zero" and
        [.measurements[].bytes] == [1073741824] and .host.cpus > 0'
    cmp out saved.json
    strata report saved.json
    says 'Measured until then.* 1 MiB.* killed by signal 9'
}

@test "a signal before the first measurement leaves an older result as it was" {
    echo old | tee saved.json saved.csv >saved.html
    launch seq /dev/zero --length 1G --warmup 1h --time 1 --json -o saved.json --csv saved.csv \
        --html saved.html --stream lines
    await streamed
    reap TERM
    exits 143
    holds '.status == "interrupted"'
    [ "$(cat saved.json saved.csv saved.html | uniq)" = old ]
}

@test "the measuring process does not outlive its parent" {
    truncate -s 1M disk
    launch_writer disk seq disk --op write --destroy --rate 100 --time 1h
    child=$(pgrep -P "$PID")
    reap KILL
    eventually is_gone "$child" || { kill -KILL "$child"; false; }
}

@test "too little address space is a limit, at whatever point it runs out" {
    ! sanitized || skip "a sanitizer needs terabytes"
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
