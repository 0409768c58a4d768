#!/usr/bin/env bats
# A database on a mirror, and what may be done to it. Each cause is named, and nothing else.
# shellcheck source=watch.bash
source "$BATS_TEST_DIRNAME/watch.bash"

setup_file() { boot_watch_lab script; }

@test "with nothing planted nobody is accused, and there is no warning" {
    recorded healthy
    holds '.findings | .causes == [] and .slow_members == [] and .neighbour == null'
    holds '.findings.disks | length == 2 and all(.write_iops > 20 and .utilisation > 0.1 and .depth > 0.1)'
    can_trace || return 0
    exits 0
    lost_nothing
    holds '.findings.services[0] | .name == "db.service" and .limit == null'
    holds '.findings.files | map(.path | sub(".*/data/"; "")) | sort == ["log", "table"]'
    holds 'all(.findings.files[]; (.syncs > 0) == (.path | endswith("log")))'
}

@test "a backup to another volume is named by its writeback" {
    needs_tracing
    recorded tar
    holds '.warnings == []'
    only_cause neighbour backup.service
    holds '.findings.neighbour | .name == "tar" and .victim_service == "db.service"'
}

@test "with no path, the database's filesystem leads, not the backup's" {
    only_when_full
    needs_tracing
    recorded everything
    only_cause neighbour backup.service
    holds '.findings.focus == "/mnt/dm-0" and (.targets | length) >= 2'
}

@test "a script of many programs is one service, and is not under the path" {
    needs_tracing
    recorded script
    only_cause neighbour cron.service
    workload write '.bytes == .ios * 8192'
}

@test "a directory that nothing touches has no workload" {
    only_when_full
    needs_tracing
    recorded quiet
    holds '.findings | all(.workloads[]; .ios == 0) and .files == [] and .causes == []'
}

@test "md's check has a row, and is the cause" {
    recorded check
    only_cause array "md0's check"
    holds "any(.findings.services[]; .name == \"md0's check\" and .write_bytes == 0)"
}

@test "a limit is named with its value and whose it is" {
    needs_tracing
    recorded throttle
    only_cause throttle db.service
    workload read '.verdict == "block" and (.ios / 3 / 10 - 1 | fabs < 0.2)'
    holds '.findings.services[0] | .limit == "riops=10" and .limit_cgroup == "/system.slice"'
    says 'io.max of /system.slice sets riops=10 on vg-db'
}

@test "and so is one whose queue is older than the watch" {
    needs_tracing
    recorded backlog
    only_cause throttle db.service
    says 'sets wiops=10'
}

@test "a freeze is named with its length, also one that began before the watch" {
    needs_tracing
    recorded frozen
    only_cause freeze /mnt/dm-0/data
    says 'frozen for 3[.0-9]* s of the watch and still is,'
    recorded thawed
    only_cause freeze /mnt/dm-0/data
    says 'frozen for 1[.0-9]* s of the watch,'
    holds 'any(.warnings[]; .code == "stalled")'
}

@test "a thin pool that fills is told, and is a warning" {
    recorded filled
    holds 'any(.summary[]; test("^thin-pool, a thin pool, is full"))'
    holds 'any(.warnings[]; .code == "changed" and (.message | test("from sound to full")))'
}

@test "a leg at half speed is found" {
    recorded leg
    if ! can_trace; then # counters cannot tell its own time from the wait in its queue
        holds '.findings.causes == []'
        says 'count only those of its members'
        return
    fi
    only_cause member "$(name_of slow)"
}

@test "a snapshot is named, and its copies are amplification" {
    recorded snapshot
    only_cause snapshot 'snapshot vg-old'
    workload write '.verdict == "volume"'
    holds '[.findings.amplification[] | select(.name == "volume") | .ratio] | max >= 2'
}

@test "a read that hung before the watch began is a stall" {
    recorded hung
    warns stalled
    holds '[.events[] | [.kind, .device]] == [["stall", .findings.devices[0].device]]'
}

@test "the live view fits 80 by 24 and ends on q; a log gets a line a second" {
    recorded live
    exits 0
    says 'in the last second: top levels .q ends.'
    [ "$(grep -c 'in the last second' out)" -le 5 ]
    [ "$(grep -c '^\.\.\.' out)" = 0 ]
    [ "$(sed $'s/\e\\[[0-9?]*[A-Za-z]//g; s/\r//g' out | wc -L)" -le 80 ]
    recorded logged
    [ "$(grep -Ec '^[0-9:]{8} +[1-9]' out)" = 2 ]
    says 'whole filesystem that holds /mnt/dm-0/data'
    says 'Reads: [0-9]+% of the time is in (a|b|nullb)'
    says 'Writes: [0-9]+% of the time is in (a|b|nullb)'
}

@test "two watches compare by level, and the page charts the levels by the clock" {
    needs_tracing
    recorded compared
    holds 'any(.findings.comparisons[]; .metric == "latency_mean_ns" and .verdict == "slower")'
    holds '.findings.levels | max_by(.other_ns - .baseline_ns) | .name == "throttle"'
    says 'What changed for reads is vg-db throttle'
    grep -q 'the time that each level adds' "$RECORDS/tar.html"
    grep -q 'The latency of each disk' "$RECORDS/tar.html"
    grep -Eq '>[0-9]{2}:[0-9]{2}:[0-9]{2}</text>' "$RECORDS/tar.html"
}
