#!/usr/bin/env bats
# layers opens the disk under its path, so on the host it runs only on tmpfs, which has none.
source "$BATS_TEST_DIRNAME/helpers.bash"

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    [ "$(stat -f -c %T /dev/shm 2>/dev/null)" = tmpfs ] || skip "/dev/shm is no tmpfs"
    dir=$(mktemp -d /dev/shm/strata-test.XXXXXX)
}

teardown() { [ -z "${dir:-}" ] || rm -rf "$dir"; }

@test "with no device under it, a directory gets figures, no verdict, and the reason" {
    strata layers "$dir" --size 4M --time 300ms --json
    exits 0
    holds '[.findings.workloads[].name] == ["random-read", "sequential-read", "buffered-read",
           "sequential-write", "write", "create", "queued-read", "queued-write"]'
    holds 'all(.findings.workloads[]; .verdict == "inconclusive" and .layers == [])'
    holds '.findings.workloads[0] | .cached_ns > 0 and .memory_copy_ns > 0'
    holds '(.measurements | length) == 8 and all(.measurements[]; .ios > 0)'
    holds 'any(.findings.untested[]; test("tmpfs shows no block device"))'
    warns cached
    [ -z "$(ls -A "$dir")" ]
}

@test "the text report fits the terminal and says what went untested" {
    strata layers "$dir" --size 4M --time 300ms
    exits 0
    fits_80_columns
    says 'Inconclusive: there is no device'
    says 'not checked.*tmpfs shows no block device.*Inconclusive'
}

@test "an existing file is only read" {
    make_file "$dir/data" 2
    before=$(stat -c %y "$dir/data" && cksum "$dir/data")
    strata layers "$dir/data" --time 200ms --json
    exits 0
    holds '[.findings.workloads[].name] == ["random-read", "sequential-read", "queued-read"]'
    strata layers "$dir/data" --workload write --json
    fails_with 2 usage
    says 'needs a directory'
    [ "$before" = "$(stat -c %y "$dir/data" && cksum "$dir/data")" ]
}

@test "holes are flagged" {
    truncate -s 4M "$dir/holes"
    strata layers "$dir/holes" --time 100ms --json
    exits 0
    warns sparse
}

@test "a list of records adds curves, and skips what does not fit" {
    strata layers "$dir" --size 2M --time 300ms --workload random-read --record 4K,64K,8M --json
    exits 0
    holds '[.views[] | select(.kind == "series").lines[0].points[][0]] == [4096, 65536]'
    warns skipped
}

@test "what cannot be measured is refused with the reason" {
    head -c 1000 /dev/zero >"$dir/small"
    strata layers "$dir/small" --json
    fails_with 2 usage
    says 'at least 64 KiB'
    strata layers "$dir" --record 1000 --json
    fails_with 2 usage
    strata layers "$dir" --record 4K,1G --json
    fails_with 2 limit
    strata layers "$dir" --backend readwrite --json
    fails_with 2 usage
    strata layers "$dir" --depth 8 --workload write --json
    fails_with 2 usage
    strata layers /dev/zero --length 1M --json
    fails_with 2 usage
    strata layers "$dir/missing"
    exits 2
}

@test "a dry run says what would be written" {
    strata layers "$dir" --dry-run
    exits 0
    says 'scratch files'
}

@test "an interrupt keeps what was measured" {
    launch layers "$dir" --size 1M --workload create --time 1h --json --stream lines
    await streamed '.activity | test("create")'
    reap INT
    exits 130
    holds '.status == "interrupted" and .measurements[0].ios > 0'
    [ -z "$(ls -A "$dir")" ]
}
