# shellcheck shell=bash
# For the tests of watch, whose guests share watch.library.
# shellcheck source=helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

# boot_watch_lab [PROGRAM]...: CLOCK=real gives it the emulated disks.
boot_watch_lab() {
    local program options=()
    built_with libbpf || skip_file "strata was built without libbpf"
    for program in sqlite3 "$@"; do
        PATH=$PATH:/usr/sbin type -P "$program" >/dev/null || skip_file "$program is not installed"
        options+=(--with "$program")
    done
    boot_lab --clock "${CLOCK:-virtual}" --file "$BATS_TEST_DIRNAME/watch.library" "${options[@]}"
}

# workload NAME JQ_EXPRESSION [JQ_OPTION]...: `added(DEVICE)` is that volume's time.
workload() {
    holds "def added(\$device): first(.layers[] | select(.name == \"volume\" and .device == \$device)).added_ns;
           def layer(\$name): first(.layers[] | select(.name == \$name));
           def near(\$ns): (. / \$ns - 1 | fabs) <= 0.15;
           .findings.workloads[] | select(.name == \"$1\") | $2" "${@:3}"
}

# counter NAME LINE FIELD: by how much that field of a `counted` device's stat file rose.
counter() {
    paste "$RECORDS/$1.before" "$RECORDS/$1.after" | awk -v line="$2" -v at="$3" 'NR == line {print $(at + NF / 2) - $at}'
}

# counts_as_kernel NAME LINE DEVICE [COMMITS]: dm counts a journal's commit twice, as flush and as data.
counts_as_kernel() {
    holds ".findings.devices[] | select(.device == \"$3\") |
           [.read_ios, .read_bytes / 512, .write_bytes / 512] ==
           [$(counter "$1" "$2" 1), $(counter "$1" "$2" 3), $(counter "$1" "$2" 7)] and
           ($(counter "$1" "$2" 5) - .write_ios | . >= 0 and . <= ${4:-0})"
}

lost_nothing() { holds '.findings | .source == "trace" and .lost_events == 0'; }

# name_of KEY: what the guest's `named` noted.
name_of() { cat "$RECORDS/$1.name"; }

# only_cause KIND NAME
only_cause() { holds "[.findings.causes[] | [.kind, .name]] == [[\"$1\", \"$2\"]]"; }

can_trace() { [ "${LAB_KERNEL:-}" != 5.10 ]; }

# For a test, or in setup_file for all of a file's.
needs_tracing() {
    local why="Linux 5.10 cannot be traced"
    if can_trace; then return; elif [ -n "${BATS_TEST_NAME:-}" ]; then skip "$why"; fi
    skip_file "$why"
}
