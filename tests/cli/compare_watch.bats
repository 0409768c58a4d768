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
