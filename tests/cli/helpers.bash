# shellcheck shell=bash
# For the bats tests. Each test works in an empty directory of its own.
bats_require_minimum_version 1.5.0

ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
STRATA=${STRATA:-$ROOT/build/strata}

# skip_file REASON: for setup_file, where bats 1.8 counts a skip as a failure. The first reason stands.
skip_file() { export FILE_SKIPPED=${FILE_SKIPPED:-$1}; }

begin_test() {
    [ -z "${FILE_SKIPPED:-}" ] || skip "$FILE_SKIPPED"
    cd "$BATS_TEST_TMPDIR" || return
}

setup() { begin_test; }

# strata ARGUMENT...: runs it into the files out and err, and sets $status.
strata() {
    status=0
    "$STRATA" "$@" >out 2>err || status=$?
}

show_run() {
    echo "$1" >&2
    head -c 6000 out >&2
    head -c 2000 err >&2
    return 1
}

exits() { [ "$status" -eq "$1" ] || show_run "exit code $status, not $1"; }

# holds JQ_EXPRESSION [JQ_OPTION]...: it is true of the JSON on stdout.
holds() {
    { [ -s out ] && jq -e "${@:2}" "$1" out >/dev/null; } || show_run "not true: $1"
}

# says REGEX, never_says REGEX: on stdout or stderr, however the lines were wrapped.
said() { cat out err | tr -s ' \n' ' ' | grep -qE -- "$1"; }
says() { said "$1" || show_run "does not say: $1"; }
never_says() { ! said "$1" || show_run "says: $1"; }

warns() { holds "any(.warnings[]; .code == \"$1\")"; }
does_not_warn() { holds "all(.warnings[]; .code != \"$1\")"; }
fails_with() { exits "$1" && holds ".errors[0].code == \"$2\""; }

fits_80_columns() {
    ! LC_ALL=C.UTF-8 grep -E '^.{81,}' out || show_run "wider than 80 columns"
}

# make_file NAME MIB: fully written, with random bytes.
make_file() { dd if=/dev/urandom of="$1" bs=1M count="$2" conv=fsync status=none; }
