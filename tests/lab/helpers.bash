# shellcheck shell=bash
# For the lab's bats tests. NAME.bats boots NAME.guest once; the guest keeps what each command
# printed, and the assertions run here, where jq is fast.
# shellcheck source=../cli/helpers.bash
source "$BATS_TEST_DIRNAME/../cli/helpers.bash"

# boot_lab [LAB_OPTION]...: for setup_file. LAB_KEEP=DIR keeps the guest's records there.
boot_lab() {
    local why
    why=$("$ROOT/tests/lab/lab" --check 2>&1) || skip_file "$why"
    [ -z "${FILE_SKIPPED:-}" ] || return 0
    export RECORDS=${LAB_KEEP:-$BATS_FILE_TMPDIR/records}
    "$ROOT/tests/lab/lab" --with "$STRATA" --records "$RECORDS" --timeout "${FULL:+3}600" "$@" \
        "${BATS_TEST_FILENAME%.bats}.guest"
}

# recorded NAME: makes what the guest's `record NAME COMMAND...` saw the run to assert on.
recorded() {
    cp "$RECORDS/$1.out" out
    cp "$RECORDS/$1.err" err
    status=$(<"$RECORDS/$1.status")
}

# For a test, or in setup_file for all of a file's.
only_when_full() {
    local why="a long case: make check-lab FULL=1"
    if [ -n "${FULL:-}" ]; then return; elif [ -n "${BATS_TEST_NAME:-}" ]; then skip "$why"; fi
    skip_file "$why"
}
