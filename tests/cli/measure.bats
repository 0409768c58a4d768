#!/usr/bin/env bats
# seq, sweep, seek and survey on files and directories: are the numbers true?
load helpers

@test "the result has every field of format 1" {
    make_file disk 4
    strata seek disk --count 300 --seed 18446744073709551615 --json
    exits 0
    holds '.format == 1 and .probe == "seek" and .status == "ok" and (.started | fromdate > 0)
        and (.host | has("kernel", "cpu", "memory_bytes")) and .errors == []'
    holds '.targets[0] | .driver == "vnode" and .size_bytes == 4194304
        and (["controller_driver", "model", "logical_block_bytes", "stack"] - keys == [])'
    holds '.measurements[0] | .ios == 300 and .bytes == 300 * 4096 and .response_ns == null
        and .seed == "18446744073709551615" and (.iops * .elapsed_ns / 1e9 | round) == 300
        and (["trials", "timeline", "achieved_depth", "cpu", "device", "backend"] - keys == [])
        and (.latency_ns | [.min, .p50, .p90, .p99, .p999, .max] | . == sort)'
}

@test "percentiles match those recomputed from the log" {
    make_file disk 4
    strata seek disk --count 3000 --depth 4 --threads 2 --log log.csv --json
    [ "$(head -1 log.csv)" = start_ns,thread,op,offset,length,latency_ns,error ]
    tail -n +2 log.csv | cut -d, -f6 | sort -n | jq -s . >sorted
    # shellcheck disable=SC2016 # jq's variables
    holds '$l[0] as $l | .measurements[0].latency_ns | ($l | length) == 3000 and .min == $l[0]
        and .max == $l[-1] and (.mean / ($l | add / 3000) - 1 | fabs) < 0.001
        and ([.p50 / $l[1499], .p90 / $l[2699], .p99 / $l[2969], .p999 / $l[2996]]
             | all(. - 1 | fabs < 0.01))' --slurpfile l sorted
}

@test "a random pass touches each record of the range once, on every backend" {
    make_file disk 4
    seq 8192 4096 $((8192 + 4096 * 500)) >expected
    for backend in readwrite direct auto null; do
        strata seek disk --backend $backend --offset 8K --length 2004K --bytes 2004K --depth 3 \
            --threads 2 --log log.csv
        exits 0
        tail -n +2 log.csv | cut -d, -f4 | sort -n | cmp - expected
    done
}

@test "the same seed gives the same offsets and data, and no seed fresh ones" {
    for name in a b c; do
        head -c 1M /dev/zero >$name
        seed=(--seed 7)
        [ $name != c ] || seed=()
        strata seek $name --op write --destroy --count 100 "${seed[@]}" --log $name.csv
        cut -d, -f4 $name.csv >$name.offsets
        [ "$(wc -l <$name.offsets)" = 101 ]
    done
    cmp a b
    cmp a.offsets b.offsets
    run ! cmp -s a c
    run ! cmp -s a.offsets c.offsets
}

@test "writes stay within the range, to the byte, and do not compress" {
    head -c 3M /dev/zero >disk
    strata seq disk --op write --destroy --backend readwrite --offset 1000 --length 2000001 \
        --record 64K --bytes 5000000 --threads 3 --json
    holds '.measurements[0].bytes == 5000000'
    [ "$(stat -c %s disk)" = 3145728 ]
    cmp -n 1000 disk /dev/zero
    cmp -i 2001001:0 -n 1144727 disk /dev/zero
    [ "$(xz -c disk | wc -c)" -gt 2000001 ]
    strata seq disk --op write --destroy --force --data zeros --bytes 3M
    cmp -n 3145728 disk /dev/zero
}

@test "uncached writes start with none of the target in the page cache" {
    [ "$(stat -f -c %T .)" != tmpfs ] || skip "tmpfs is the page cache"
    command -v fincore >/dev/null || skip "needs fincore"
    needs_direct_io
    make_file disk 4
    strata seek disk --op write --destroy --force --count 10 --json
    exits 0
    [ "$(fincore --noheadings --output PAGES disk)" -eq 0 ]
}

@test "rewrite leaves the data as it was" {
    make_file disk 2
    cp disk before
    strata seek disk --op rewrite --destroy --force --backend all --depth 8 --count 700 --json
    exits 0
    holds '(.measurements | length) >= 2 and all(.measurements[]; .ios == 700)'
    cmp disk before
}

@test "a tail is moved short, or reported" {
    head -c 1000100 /dev/urandom >disk
    strata seq disk --backend readwrite --record 256K --count 4 --json
    holds '.measurements[0].bytes == 1000100'
    strata seq disk --backend direct --record 256K --count 4 --json
    warns skipped
    holds '.measurements[0].bytes == 1000100 - 1000100 % .targets[0].logical_block_bytes'
}

@test "a misaligned record names the sector size, and in a list is skipped" {
    make_file disk 1
    strata seq disk --backend direct --record 100 --json
    fails_with 2 alignment
    says '[0-9]+-byte sectors'
    strata sweep disk --backend direct --record 100,4K,8K --count 5 --json
    warns skipped
    holds '[.measurements[].record_bytes] == [4096, 8192]'
}

@test "the page cache is flagged, and serves one request at a time" {
    needs_backend libaio
    make_memory_file 4
    strata seek "$IN_MEMORY" --backend libaio --buffered --depth 32 --count 6400 --json
    warns cached
    warns depth
    holds '.measurements[0].achieved_depth < 2'
}

@test "too little lockable memory for io_uring's buffers is named" {
    needs_backend io_uring
    make_file disk 8
    drop=()
    [ "$(id -u)" != 0 ] || drop=(setpriv --bounding-set -ipc_lock --inh-caps -ipc_lock)
    status=0
    (ulimit -l 1024 && "${drop[@]}" "$STRATA" seq disk --backend io_uring --depth 8 --count 8 --json) \
        >out 2>err || status=$?
    warns fallback
    says 'ulimit -l'
}

@test "holes and unwritten extents are flagged" {
    truncate -s 8M holes
    fallocate -l 8M unwritten
    make_file whole 8
    for name in holes unwritten; do
        strata seq $name --count 2 --json
        warns sparse
    done
    strata seq whole --count 2 --json
    does_not_warn sparse
}

@test "a paced run keeps to its schedule" {
    strata seek /dev/zero --length 1G --rate 500 --count 100 --threads 2 --log log.csv --json
    holds '.measurements[0] | .elapsed_ns >= 198e6 and .response_ns.max >= .latency_ns.max'
    tail -n +2 log.csv | cut -d, -f1 | sort -n |
        awk '$1 < (NR - 1) * 2e6 {early = 1} END {exit early || NR != 100}'
}

@test "several targets run at once, with a total" {
    mkdir scratch
    make_file disk 2
    strata seq disk scratch --size 2M --record 64K --count 100 --json
    holds '[.measurements[].target] == [0, 1] and .findings.totals[0].bytes == 200 * 65536'
    [ -z "$(ls -A scratch)" ]
}

@test "the survey fits the screen, and its saved result reads the same" {
    strata . --size 8M --time 20ms -o result.json
    exits 0
    fits_80_columns
    says 'Sequential reads: .* Random reads: '
    mv out live
    strata report result.json
    cmp out live
    file_holds result.json '.findings | has("per_request_ns", "stream_bytes_per_s", "steps")'
}

@test "--stream writes a line a second that adds up to the result; an interrupt gives that so far" {
    launch seq /dev/zero --length 1G --time 1h --stream lines --json -o saved.json
    await streamed
    reap INT
    exits 130
    holds '.status == "interrupted" and .measurements[0].ios > 0'
    cmp out saved.json
    # shellcheck disable=SC2016 # jq's variables
    holds '($l | map(.bytes) | add) == .measurements[0].bytes' --slurpfile l lines
    file_holds lines '.[0].elapsed_ns >= 1e9 and (.[:-1] | map(.elapsed_ns / 1e9 | floor) | . == unique)' --slurp
}

@test "--start-at waits, or says how late it was" {
    moment=$(date -d '0.5 seconds' +%s.%N)
    strata seq /dev/zero --length 1M --count 1 --start-at "@$moment" --json
    holds "(.started | fromdate) >= ($moment | floor)"
    [ "$(date +%s%N)" -ge "${moment/./}" ]
    strata seq /dev/zero --length 1M --count 1 --start-at "$(date -u -d '30 minutes ago' +%FT%TZ)" --json
    warns late
    says 'began 30\.[0-9] min after'
}

@test "SIGKILL leaves no scratch file" {
    mkdir scratch
    launch seek scratch --size 1M --time 1h --log log
    await grep -qs ,read, log
    reap KILL
    exits 137
    [ -z "$(ls -A scratch)" ]
}

@test "a target that shrinks gives one error and the partial result" {
    make_file disk 4
    launch seek disk --depth 8 --time 1h --json --stream lines
    await streamed
    truncate -s 0 disk
    reap
    fails_with 1 vanished
    holds '(.errors | length) == 1 and .errors[0].offset >= 0 and .measurements[0].ios > 0'
}

@test "an output that cannot be written fails the run" {
    strata seq /dev/zero --length 1M --count 1 -o /dev/full --json
    fails_with 1 no-space
    run -1 bash -c "'$STRATA' seq /dev/zero --length 1M --count 1 >/dev/full"
}
