# shellcheck shell=bash
# shellcheck disable=SC2016 # jq expands its own variables
# shellcheck source=helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

FIXTURE=$ROOT/tests/fixtures/result-format-1.json

# saved FILE SPEED [NOISE [JQ_FILTER]]: the fixture at that speed, its trials alternately off by NOISE.
saved() {
    jq --argjson speed "$2" --argjson noise "${3:-0.01}" '.measurements[] |= (
        .iops *= $speed | .iops as $mean | .flags = [] |
        .trials = [range(10) | {iops: ($mean * (1 + $noise * (. % 2 * 2 - 1)))}]) | '"${4:-.}" \
        "$FIXTURE" >"$1"
}
