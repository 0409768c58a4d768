#!/usr/bin/env bats
# What shapes a workload, each held against the log, the bytes left behind or the system.
load helpers

# logged JQ_EXPRESSION: it is true of log.csv, as a list of requests in the order of their starts.
logged() {
    jq -Rne '[inputs | split(",") | select(.[0] != "start_ns")
        | {start: (.[0] | tonumber), op: .[2], offset: (.[3] | tonumber),
           length: (.[4] | tonumber), latency: (.[5] | tonumber)}]
        | sort_by(.start, .offset) | length > 0 and ('"$1)" log.csv >/dev/null ||
        show_run "not true of the log: $1"
}

@test "a sequential run stays sequential where threads stand in for depth" {
    make_file disk 16
    for op in read write; do
        for backend in readwrite auto; do
            strata seq disk --op $op --backend $backend --record 8K --depth 16 --bytes 16M \
                --destroy --force --log log.csv
            exits 0
            logged 'map(.offset) == [range(0; 16 * 1048576; 8192)]'
        done
    done
}

@test "--read-percent is not rounded" {
    strata seek /dev/zero --length 1G --backend null --op mixed --read-percent 99.9 \
        --count 1000000 --seed 1 --json
    holds '.measurements[0].by_op | .write.ios > 850 and .write.ios < 1150
        and .read.ios + .write.ios == 1000000'
}

@test "reads, writes and flushes are reported apart, as the log has them" {
    make_file disk 4
    strata seek disk --op mixed --sync 10 --count 400 --depth 2 --destroy --force --log log.csv \
        -o result.json
    says 'Each kind of request.* read .* write .* sync .*99% of flushes took'
    fits_80_columns
    cp result.json out
    holds '.measurements[0] | .ios == 400 and (.by_op | .sync.ios == (.write.ios / 10 | ceil))'
    for op in read write; do
        logged "map(select(.op == \"$op\") | .latency) | [length, max]
            == $(jq -c ".measurements[0].by_op.$op | [.ios, .latency_ns.max]" out)"
    done
    logged "map(select(.op == \"flush\")) | length
        == $(jq '.measurements[0].by_op.write.ios / 10 | floor' out)"
}

@test "a record mix has its shares, and a sequential one leaves no gap" {
    strata seek /dev/zero --length 10M --record-mix '4K:70, 64k:29.5%,1M:0.5' --count 8000 \
        --seed 1 --log log.csv --json
    holds '.measurements[0] | .record_bytes == null
        and .variant == "--record-mix 4K:70,64K:29.5,1M:0.5"'
    logged 'all(.offset % 4096 == 0 and .offset + .length <= 10485760)
        and (group_by(.length) | map([.[0].length, length / 80]) | map(.[0]) == [4096, 65536, 1048576]
             and (.[0][1] - 70 | fabs) < 2.5 and (.[2][1] - 0.5 | fabs) < 0.4)'
    strata seq /dev/zero --length 10M --record-mix 4K:50,6K:50 --bytes 10M --threads 2 --log log.csv
    # shellcheck disable=SC2016 # jq's variables
    logged 'sort_by(.offset) | reduce .[] as $r (0; if . == $r.offset then . + $r.length else -1 end)
        == 10485760'
}

@test "skewed access has the distribution asked for" {
    strata seek /dev/zero --length 400M --skew 80/20 --count 8000 --seed 1 --log log.csv
    logged '(map(select(.offset < 80 * 1048576)) | length / 80 - 80 | fabs) < 2
        and (map(.offset) | max) > 390 * 1048576'
    strata seek /dev/zero --length 4000K --skew zipf:1.2 --count 8000 --seed 1 --threads 2 \
        --log log.csv
    # shellcheck disable=SC2016 # jq's variables
    logged '([range(1; 1001) | pow(.; -1.2)] | add) as $sum
        | (group_by(.offset) | map(length) | sort | reverse) as $counts
        | all(1, 2, 3, 5; $counts[. - 1] / (8000 * pow(.; -1.2) / $sum) - 1 | fabs < 0.15)'
}

@test "data compresses as much as was asked, by zlib's measure" {
    for percent in 25 50 90; do
        head -c 2M /dev/zero >disk
        strata seq disk --op write --compress $percent --bytes 2M --destroy
        exits 0
        saved=$((100 - $(gzip -c disk | wc -c) * 100 / 2097152))
        [ $saved -ge $((percent - 3)) ] && [ $saved -le $((percent + 1)) ] || show_run "$saved%"
    done
}

@test "a rate in bytes holds whatever the sizes" {
    strata seek /dev/zero --length 1G --bandwidth 20M --record-mix 4K:50,64K:50 --bytes 4M \
        --log log.csv --json
    holds '.measurements[0] | .bytes == 4194304 and .elapsed_ns > 196e6'
    # shellcheck disable=SC2016 # jq's variables
    logged '. as $all | [foreach .[] as $r (0; . + $r.length; $r.start - (. - $r.length) / 20971520 * 1e9)]
        | min > 0'
}

@test "discards and zeros need consent, and empty just their range" {
    make_file probe 1
    { fallocate --punch-hole -l 64K probe && fallocate --zero-range -l 64K probe; } ||
        skip "this filesystem cannot punch holes and zero ranges"
    for op in discard zero; do
        make_file disk 1
        cp disk before
        strata seq disk --op $op --json
        fails_with 3 consent
        strata seq disk --op $op --offset 256K --length 512K --record 64K --bytes 512K --depth 4 \
            --destroy --force --json
        holds '.measurements[0].bytes == 524288'
        cmp -n 262144 disk before
        cmp -i 262144:0 -n 524288 disk /dev/zero
        cmp -i 786432 disk before
    done
}

@test "--cpus pins the threads" {
    cpu=$(awk -F'[ \t,-]' '/^Cpus_allowed_list/ {print $NF}' /proc/self/status)
    [ "$(nproc)" -gt 1 ] || skip "there is only one processor"
    three_are_pinned() {
        local child
        child=$(pgrep -P "$PID") &&
            [ "$(cat /proc/{"$PID","$child"}/task/*/status | grep -cE "^Cpus_allowed_list:\s+$cpu$")" = 3 ]
    }
    launch seq /dev/zero --length 1G --rate 100 --threads 3 --cpus "$cpu" --time 1h
    await three_are_pinned
    reap INT
}

@test "options that contradict each other or could do nothing are refused" {
    while IFS='|' read -r arguments message; do
        # shellcheck disable=SC2086 # a list of words
        strata $arguments /dev/zero --length 1M
        exits 2
        says "$message"
    done <<'CASES'
seek --record-mix 4K:70,64K:20|add up to 90, not 100
seek --record-mix 4K|such as 4K:70,64K:30
seek --record-mix 4K:50,2M:50|larger than the range
seek --record-mix 4K:100 --record 4K|not both
sweep --record-mix 4K:100|one size at a time
seq --skew 80/20|needs random access
seek --skew zipf:0|exponent above 0
seek --skew 80/100|80/20
seek --sync 0|--sync none
seek --sync eech|Did you mean each
seek --sync 8|needs an --op that writes
seek --compress 50|needs --op write
seek --arrivals poisson|needs --rate
seek --cpus 3-1|such as 2 or 0-3,8
seek --cpus 1023|no processor 1023
CASES
}
