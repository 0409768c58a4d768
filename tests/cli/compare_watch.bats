#!/usr/bin/env bats
# Comparing saved watches. The fixture is of a database's syncs on a mirror, in the lab.
# shellcheck disable=SC2016 # jq expands its own variables
# shellcheck source=helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# watch_of FILE MILLISECONDS LEVEL: the seconds scatter as a database's do, and LEVEL has the change.
watch_of() {
    jq --argjson mean "$2e6" --arg level "$3" '($mean - .measurements[0].latency_ns.mean) as $more |
        .measurements[0] |= (.latency_ns.mean = $mean | .trials |=
            [to_entries[] | .value + {latency_ns: ($mean * [0.1, 0.3, 0.6, 3][.key % 4])}]) |
        (.findings.workloads[0].levels[] | select(.label == $level) | .added_ns) += $more' \
        "$ROOT/tests/fixtures/watch-syncs.json" >"$1"
}

@test "22 ms against 266 ms is slower despite the scatter, and the level is named" {
    watch_of a.json 22 'md0 (raid1)'
    watch_of b.json 266 'md0 (raid1)'
    strata compare a.json b.json --json
    holds '.findings.comparisons[0] | .metric == "latency_mean_ns" and .verdict == "slower"'
    holds '.summary[-1] == "What changed for syncs is md0 (raid1): 244 ms more there for each."'
}

@test "a change within that scatter gets no verdict, and no level is named" {
    watch_of a.json 22 'md0 (raid1)'
    watch_of b.json 40 'md0 (raid1)'
    strata compare a.json b.json --json
    holds '.findings.comparisons[0].verdict == "inconclusive" and .findings.levels != []'
    never_says 'What changed'
}

@test "a watch from counters and one that traced are refused, with the cure" {
    watch_of a.json 22 'md0 (raid1)'
    jq '.findings.source = "counters" | .measurements[].variant = "requests"' a.json >old.json
    strata compare old.json a.json
    exits 2
    says "Save the other with --trace none"
}

@test "a warmer cache is not taken for faster storage, and a cause that one watch names comes last" {
    as_reads() { # FILE CACHED_FRACTION CAUSES
        jq --argjson cached "$2" --argjson causes "$3" '.measurements[0].op = "read" | .findings.causes = $causes |
            .findings.workloads[0] += {name: "read", cached_fraction: $cached}' "$1.in" >"$1"
    }
    watch_of a.json.in 266 'md0 (raid1)'
    watch_of b.json.in 22 'md0 (raid1)'
    as_reads a.json 0.1 '[{"kind": "neighbour", "name": "tar"}]'
    as_reads b.json 0.95 '[{"kind": "neighbour", "name": "tar"}, {"kind": "member", "name": "sdb"}]'
    strata compare a.json b.json --json
    holds '.summary[0] | test("read")'
    holds '.summary[1] | test("^What changed for reads is the page cache, which served 10% .* 95% in B")'
    holds '.summary[2] | test("^Those that waited for the storage took 26[0-9] ms in A and 2[0-9.]+ ms in B")'
    holds '.summary[-1] == "Only in b.json did watch find a slow member (sdb)."'
    jq '.findings.source = "counters"' a.json >untraced.json
    strata compare untraced.json b.json --json
    holds '.summary[-1] | test("slow member .sdb.. That may have been so in untraced.json too, which had only")'
    as_reads b.json 0.1 '[{"kind": "neighbour", "name": "tar"}]'
    strata compare a.json b.json --json
    holds '.summary[1:] == ["What changed for reads is md0 (raid1): 244 ms less there for each."]'
}
