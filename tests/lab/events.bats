#!/usr/bin/env bats
load helpers

setup_file() { boot_lab --clock virtual; }

# total KIND: a filter for the count of such events
total() { echo "([.events[] | select(.kind == \"$1\") | .count] | add // 0)"; }

@test "stalls are reported with their target, time and length, and drawn" {
    recorded stalls
    holds '[.events[] | [.kind, .target]] == [["stall", 1], ["stall", 1]]'
    holds '[.events[].duration_ns / 1e9 | round] == [2, 3]'
    holds '(.events[1].at_ns - .events[0].at_ns) / 1e9 | round == 3'
    holds '.summary | any(test("2 stalls"))'
    [ "$(grep -o 'class="event"' "$RECORDS/stalls.html" | wc -l)" -eq 4 ]
}

@test "a hang is a stall too" {
    recorded hang
    fails_with 1 hang
    holds '.events | length == 1 and .[0].duration_ns > 3e9'
}

@test "a deep queue, a stop, a long flush, queries and a neighbour's errors are no events" {
    for name in deep stopped flush healthy neighbour; do
        recorded "$name"
        exits 0
        holds '.events == [] and .kernel_log == "read"'
    done
    recorded deep
    holds 'all(.measurements[]; .latency_ns.max > 10e9)'
    recorded stopped
    warns stopped
    recorded flush
    holds '.measurements[0].flush_ns > 10e9'
}

@test "by default a lost command is outlasted, and is a timeout and a stall" {
    recorded lost
    exits 0
    holds '.events | any(.kind == "stall" and .duration_ns > 29e9)'
    holds "$(total timeout) == $(<"$RECORDS/lost.kernel")"
    counts_timeouts || return 0
    holds "$(total stall) == $(total timeout)"
    holds ".events | any(.kind == \"timeout\" and .device == \"$(<"$RECORDS/scsi")\")"
}

@test "a predicted failure is seen through raw and through the kernel's log" {
    for name in predicted-raw predicted; do
        recorded "$name"
        holds '.events | any(.kind == "sense" and .predicts_failure)'
    done
    recorded predicted-raw
    # Every fifth of 50 requests, and of the few before them. One of those may be the kernel's own.
    holds "($(total sense) | IN(10, 11, 12)) and $(total retry) <= 1"
    holds 'none(.events[]; .kind == "retry" and (.harmless | not))'
}

@test "commands that the kernel sent again are counted as it counts them" {
    recorded aborted
    # One of strata's own queries may be among the kernel's.
    holds "($(<"$RECORDS/aborted.kernel") - $(total retry) | IN(0, 1)) and $(total retry) >= 10"
}

@test "events reach the result that the supervisor gives" {
    needs_scsi_debug
    recorded killed
    holds ".errors[0].code == \"died\" and $(total stall) > 0"
    if counts_timeouts; then holds "$(total timeout) > 0"; fi
}

@test "a log that cannot be read is said to be so" {
    recorded unread
    says "only the kernel's log shows may have gone unseen"
    file_holds "$RECORDS/unread.json" '.kernel_log == "unread"'
}

@test "discards that wait for the kernel's lock are flagged, and raw queues them" {
    recorded discards
    if on_kernel 5.10; then # it has no such lock
        holds 'all(.measurements[]; .achieved_depth > 4) and none(.warnings[]; .message | test("lock"))'
        return
    fi
    holds '.measurements[0] | .achieved_depth <= 1 and any(.flags[]; . == "depth")'
    holds '.measurements[1].achieved_depth > 6 and .measurements[1].iops > 1.5 * .measurements[0].iops'
}

@test "a spinning disk's wake-up is no stall, and is not timed" {
    recorded slow-start
    holds "$(total stall) == 1"
    recorded spin-up
    exits 0
    holds '.events == []'
    on_kernel 5.10 || holds 'any(.targets[0].stack[]; .rpm == 7200)'
    holds '.measurements[0] | .ios == 20 and .latency_ns.max < 1e8'
}

@test "a stall while a check looks for signatures counts like any other" {
    recorded searched
    fails_with 1 suspect
    holds '.events != [] and all(.events[]; .kind == "stall" and (.message | startswith("looking for signatures")))'
}
