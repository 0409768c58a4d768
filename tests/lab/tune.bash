# shellcheck shell=bash
# For the long cases of `tune`.
# shellcheck source=helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

boot_tune() {
    only_when_full
    boot_lab --file "$BATS_TEST_DIRNAME/tune.library" --file "$BATS_TEST_DIRNAME/tune_plants.library" "$@"
}

# The plant cost speed, and tune won 90% of the best rate back.
rate_regained() {
    echo "# $1: $(<"$RECORDS/$1.rates")" >&3
    file_holds "$RECORDS/$1.rates" '.planted < 0.85 * .best and .tuned >= 0.9 * .best'
}

# regained NAME...: and it did so within three minutes, and left sysfs alone.
regained() {
    local name
    for name; do
        recorded "$name"
        exits 0
        diff /dev/null "$RECORDS/$name.diff"
        rate_regained "$name"
        file_holds "$RECORDS/$name.times" '.[1] - .[0] < 180'
    done
}
