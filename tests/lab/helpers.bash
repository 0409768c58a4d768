# shellcheck shell=bash
# For the lab's bats tests. NAME.bats boots NAME.guest once; the guest keeps what each command
# printed, and the assertions run here, where jq is fast.
# shellcheck source=../cli/helpers.bash
source "$BATS_TEST_DIRNAME/../cli/helpers.bash"

# What these tests compile is for the guest.
cc() { if [ "${LAB_ARCH:-}" = arm64 ]; then aarch64-linux-gnu-gcc "$@"; else command cc "$@"; fi; }

# on_kernel RELEASE...: the guest ran one of these.
on_kernel() { [[ " $* " == *" ${LAB_KERNEL:-6.1} "* ]]; }
# Then the processor is the limit in what is otherwise timed by a disk, and memory is no measure.
guest_is_sanitized() { [[ ${LAB_STRATA:-} == */asan/strata ]]; }
# Where the kernel does not, a lost command is a stall only.
counts_timeouts() { ! on_kernel 5.10; }
raid5_slows_io_uring() { on_kernel 6.1 6.12; }

# The driver of $IDE.
ide_driver() { if [ "${LAB_ARCH:-}" = arm64 ]; then echo ahci; else echo ata_piix; fi; }
needs_eide() { [ "$(ide_driver)" = ata_piix ] || skip "arm64 has no EIDE"; }

# boot_lab [LAB_OPTION]...: for setup_file. LAB_KEEP=DIR keeps the guest's records there, and with
# LAB_AGAIN=1 those are judged again, with no boot;
# LAB_KERNEL, LAB_CPUS and LAB_ARCH choose the machine, and LAB_STRATA another build for the guest.
boot_lab() { boot_guest "$ROOT/tests/lab/lab" --with "${LAB_STRATA:-$STRATA}" "$@"; }

# Before Linux 6.0 a null_blk disk is nullb0 whatever it was called. The records get the given names.
name_null_disks() {
    local pairs
    pairs=$(cd "$RECORDS" && grep -sH '^/dev/nullb' -- *.disk) || return 0
    find "$RECORDS" -regex '.*\.\(out\|err\|json\|name\)' -exec \
        sed -i "$(sed -E 's|(.*).disk:/dev/(.*)|s/\\b\2\\b/\1/g|' <<<"$pairs")" {} +
}

# boot_guest PROGRAM [OPTION]...
boot_guest() {
    local why checked=0
    [ -z "${FILE_SKIPPED:-}" ] || return 0
    # The boot below reports any other failure.
    why=$("$@" --check 2>&1) || checked=$?
    if [ "$checked" = 77 ]; then
        skip_file "${why##*$'\n'}"
        return
    fi
    export RECORDS=${LAB_KEEP:-$BATS_FILE_TMPDIR/records}
    [ -z "${LAB_AGAIN:-}" ] || return 0
    "$1" --records "$RECORDS" --timeout "${FULL:+1}1200" "${@:2}" "${BATS_TEST_FILENAME%.bats}.guest" || return
    name_null_disks
    # Also of runs that no test looks at.
    ! grep -hs . "$RECORDS"/sanitizer.*
}

# skip_here WHY: the test, or in setup_file all of a file's.
skip_here() { if [ -n "${BATS_TEST_NAME:-}" ]; then skip "$1"; else skip_file "$1"; fi; }
needs_scsi_debug() { [ ! -e "${RECORDS:-}/no-scsi_debug" ] || skip_here "this kernel has no scsi_debug"; }

# recorded NAME: makes what the guest's `record NAME COMMAND...` saw the run to assert on.
recorded() {
    [ -e "$RECORDS/$1.out" ] || needs_scsi_debug
    cp "$RECORDS/$1.out" out
    cp "$RECORDS/$1.err" err
    status=$(<"$RECORDS/$1.status")
    did_not_crash
}

# For the setup_file of one that chooses its own kernel, and so would be the same on every machine.
only_on_the_usual_machine() { on_kernel 6.1 || skip_file "it chooses its own kernel, and runs with 6.1's files"; }

# repeats USUAL FEW MANY: as in the guest.
repeats() { if [ -z "${FULL:-}" ]; then echo "$1"; elif [ -n "${FEW:-}" ]; then echo "$2"; else echo "$3"; fi; }

only_when_full() { [ -n "${FULL:-}" ] || skip_here "a long case: make check-lab FULL=1"; }
