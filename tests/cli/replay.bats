#!/usr/bin/env bats
# shellcheck source=helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

FIXTURES=$ROOT/tests/fixtures
HEADING=start_ns,thread,op,offset,length,latency_ns,error

requests() { tail -n +2 "$1" | sort -sn | cut -d, -f3-5; }

# The fixtures are one workload in each format. Flat out at depth 1, the log keeps its order.
@test "a log, a blkparse listing and both fio iologs give the same requests" {
    for trace in "$FIXTURES"/trace-*; do
        strata replay "$trace" . --speed max --depth 1 --log played --json
        exits 0
        [ "$(requests played | xargs)" = "read,8192,4096 write,1048576,65536 flush,0,0 write,0,4096 read,2097152,8192" ]
    done
}

@test "what was logged is replayed whole, and no write passes a flush" {
    make_file disk 8
    strata seek disk --op mixed --destroy --sync 20 --depth 8 --count 600 --log recorded
    strata replay recorded disk --destroy --speed max --depth 8 --log played --json
    exits 0
    holds '.measurements[0] | .ios == 600 and .by_op.sync.ios > 5'
    [ "$(requests recorded | sort)" = "$(requests played | sort)" ]
    tail -n +2 played | sort -sn | awk -F, '
        $3 == "flush" && $1 < written || $3 == "write" && $1 < flushed {exit 1}
        $3 == "write" && $1 + $6 > written {written = $1 + $6}
        $3 == "flush" {flushed = $1 + $6}'
}

@test "no request starts before its time, and --speed divides that" {
    { echo $HEADING; for i in 0 1 2 3 4; do echo "$((5000000000 + i * 200000000)),0,read,0,4096,1,0"; done; } >trace
    strata replay trace . --speed 4x --log played --json
    exits 0
    tail -n +2 played | sort -n | awk -F, '$1 < (NR - 1) * 50e6 {early = 1} END {exit early || NR != 5}'
    holds '.findings | .recorded_ns == 800000000 and .elapsed_ns >= 200e6'
    # Whatever the host adds, strata must count as late.
    holds "$(tail -n +2 played | cut -d, -f1 | jq -s 'max - min') <= 201e6 + .findings.late_max_ns"
    holds '.measurements[0].response_ns != null and .findings.on_time_fraction != null'
}

@test "writes need --destroy, and --op read leaves the target as it was" {
    make_file disk 4
    cp disk before
    strata replay "$FIXTURES/trace-log.csv" disk --json
    fails_with 3 consent
    strata replay "$FIXTURES/trace-log.csv" disk --op read --json
    exits 0
    holds '.measurements[0].ios == 2 and .findings.left_out == 3'
    cmp disk before
}

@test "a trace that does not fit is refused, and scaled it stays within the range" {
    make_file disk 4
    cp disk before
    strata replay "$FIXTURES/trace-log.csv" disk --destroy --offset 1M --length 1M --json
    fails_with 2 range
    cmp disk before
    strata replay "$FIXTURES/trace-log.csv" disk --destroy --offset 1M --length 1M --scale --json
    exits 0
    holds '.measurements[0].ios == 4'
    cmp -n 1048576 disk before
    cmp -i 2097152 disk before
    run ! cmp -s disk before
}

@test "scaling keeps sequential requests sequential" {
    { echo op,offset,length; for i in 0 1 2 3; do echo "read,$((900000000000 + i * 65536)),65536"; done
        echo read,2000000000000,512; } >trace
    strata replay trace . --size 4M --scale --log played
    exits 0
    requests played | awk -F, 'NR > 1 && $2 == end {joined++} {end = $2 + $3} END {exit joined != 3}'
}

@test "a bad line anywhere stops it before the first write, and is named" {
    make_file disk 4
    cp disk before
    { cat "$FIXTURES/trace-log.csv"; echo 9,0,write,12x,512,1,0; } >trace
    strata replay trace disk --destroy --json
    fails_with 2 trace
    says 'line 7: .*whole numbers'
    strata replay disk "$FIXTURES/trace-log.csv" --json
    fails_with 2 trace
    strata replay <(cat trace) disk --json
    fails_with 2 path
    cmp disk before
}

@test "the trace is never its own target or an output" {
    cp "$FIXTURES/trace-log.csv" trace
    strata replay trace trace --destroy --scale --backend readwrite
    exits 2
    strata replay trace . --log trace
    exits 3
    cmp trace "$FIXTURES/trace-log.csv"
}

@test "requests that are no whole sectors are refused, rounded or cached" {
    needs_direct_io
    printf 'op,offset,length\nread,100,1000\n' >trace
    strata replay trace . --backend direct --json
    fails_with 2 alignment
    strata replay trace . --backend direct --scale --json
    holds '.measurements[0] | .ios == 1 and .bytes % 512 == 0'
    strata replay trace . --backend readwrite --json
    holds '.measurements[0].bytes == 1000'
}

@test "what the target lacks is left out and counted, and the rest is played" {
    [ "$(stat -f -c %T /dev/shm)" = tmpfs ] || skip "no tmpfs, which cannot zero a range"
    printf 'op,offset,length\nwrite,0,4096\nzero,0,4096\ndiscard,0,4096\nwrite,4096,4096\n' >trace
    strata replay trace /dev/shm --json
    exits 0
    holds '.findings.left_out == 1 and .measurements[0].ios == 3'
    warns skipped
}

@test "a listing gives the latencies that were" {
    strata replay "$FIXTURES/trace-blkparse.txt" . --json
    holds '[.findings.operations[] | [.op, .recorded_mean_ns]] ==
           [["read", 100000], ["write", 200000], ["sync", 800000]]'
    holds '.findings.left_out == 1'
}

@test "what fio logs is played" {
    command -v fio >/dev/null || skip "fio is not installed"
    fio --name=two --nrfiles=2 --size=2M --rw=randrw --number_ios=50 --write_iolog=trace --output=/dev/null
    strata replay trace . --speed max --json
    exits 0
    holds ".measurements[0].ios == $(grep -cE ' (read|write) ' trace)"
}

@test "compare --replay gives each target the same requests" {
    make_file a 4
    make_file b 4
    strata compare a b --replay "$FIXTURES/trace-log.csv" --json
    fails_with 3 consent
    strata compare a b --replay "$FIXTURES/trace-log.csv" --record 4K
    exits 2
    strata compare a b --replay "$FIXTURES/trace-log.csv" --op read --rounds 4 --json
    exits 0
    holds '[.measurements[] | [.ios, .bytes]] == [[400, 2457600], [400, 2457600]]'
    holds 'any(.findings.comparisons[]; .metric == "iops" and .ratio > 0)'
}

@test "a refused trace is given the cure that fits" {
    make_file target 1
    printf 'op,offset,length\nread,0\n' >short
    strata replay short target
    exits 2
    says 'line 2: it has too few columns. Mend the line'
    printf 'a\001\rb\n' >image
    strata replay image target
    exits 2
    says 'Name the trace before the target'
}
