# shellcheck shell=bash
# shellcheck disable=SC2016 # jq's variables
# For the long tests of accept.
# shellcheck source=helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# decided RESULT LABEL DECISION WHY
decided() {
    file_holds "$RECORDS/$1.json" '.findings.targets[.targets | map(.label) | index($name)] |
        .decision == $decision and (.reason // "" | test($why))' --arg name "$2" --arg decision "$3" --arg why "$4"
}

# accept_kills_1.bats and accept_kills_2.bats share 50 kills between them.
boot_kills() {
    only_when_full && boot_lab --clock virtual --file "$BATS_TEST_DIRNAME/accept.library" \
        --file "$BATS_TEST_DIRNAME/accept_kills.library"
}

each_ends_as_the_unbroken_run() { # LEAST_KILLS
    local result
    [ -e "$RECORDS/at-kill-$1.json" ]
    # Some came before the end of the full pass, and some after it.
    jq -se 'map(any(.checkpoint.targets[].done[]?; . == "verify")) | unique == [false, true]' "$RECORDS"/at-kill-*.json
    for result in "$RECORDS"/{unbroken,killed-*}.json; do
        file_holds "$result" '(has("checkpoint") | not) and [.targets[].label] == ["good", "slow", "lossy", "scratched"]
            and [.findings.targets[].decision] == ["accept", "look at this", "reject", "reject"]'
        file_holds "$result" 'def failed: [.checks[] | select(.outcome == "fail") | [.target, .name]] | sort;
            failed == ($whole[0] | failed)' --slurpfile whole "$RECORDS/unbroken.json"
    done
}

# What a run took beyond the unbroken one is what its kills cost.
kills_cost_under_a_minute_each() {
    local legs cost
    for legs in "$RECORDS"/killed-*.legs; do
        cost=$(awk 'NR == 1 { sum = $1 - $2; next } { sum += $2 - $1 }
            END { printf "%d", sum / (NR > 2 ? NR - 2 : 1) }' "$RECORDS/unbroken.legs" "$legs")
        echo "# $(($(wc -l <"$legs") - 1)) kills, of $cost s each" >&3
        [ "$cost" -lt 60 ]
    done
}
