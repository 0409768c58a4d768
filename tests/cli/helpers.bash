# shellcheck shell=bash
# For the bats tests. Each test works in an empty directory of its own.
bats_require_minimum_version 1.5.0
# A failure counts on the left of a pipe, and inside x=$(...), too.
set -o pipefail
shopt -s inherit_errexit

ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
STRATA=${STRATA:-$ROOT/build/strata}

# skip_file REASON: for setup_file, where bats 1.8 counts a skip as a failure. The first reason stands.
skip_file() { export FILE_SKIPPED=${FILE_SKIPPED:-$1}; }

begin_test() {
    [ -z "${FILE_SKIPPED:-}" ] || skip "$FILE_SKIPPED"
    cd "$BATS_TEST_TMPDIR" || return
}

setup() { begin_test; }

# What a test needs is asked of the build or the system, never of strata.
sanitized() { grep -qs -- -fsanitize "${STRATA%/*}/configuration"; }
built_with() { ! grep -qs "STRATA_MISSING='\"[^\"]*$1" "${STRATA%/*}/configuration"; }

# has_backend NAME: it works on files in the current directory.
has_backend() {
    case $1 in
    direct | posixaio) dd if=/dev/zero of=direct.probe bs=4096 count=1 oflag=direct status=none && rm direct.probe ;;
    libaio) built_with libaio && [ -e /proc/sys/fs/aio-max-nr ] && has_backend direct ;;
    # io_uring_setup with no parameters: where it is there and allowed, it objects to that.
    io_uring) built_with liburing && perl -e 'syscall 425, 1, 0; exit !$!{EFAULT}' && has_backend direct ;;
    esac
}
needs_backend() { has_backend "$1" || skip "the backend $1 cannot work here"; }
needs_direct_io() { needs_backend direct; }

# strata ARGUMENT...: runs it into the files out and err, and sets $status.
strata() {
    status=0
    "$STRATA" "$@" >out 2>err || status=$?
    did_not_crash
}

# Whatever else a test asks of a run: 126 and 127 are the shell's, and 137 is a test's own SIGKILL.
did_not_crash() {
    case $status in 12[67] | 13[2-69]) show_run "it crashed or never ran: exit code $status"; return ;; esac
    [[ $(tr -d '\0' <err) != *@(Sanitizer|runtime error:)* ]] || show_run "a sanitizer objects"
}

# No test counts on the host's pace: any process may stand still at any moment. So it waits for what
# it needs, and bounds a time only from below.

# launch ARGUMENT...: runs it in the background, into out and err, and sets $PID.
launch() {
    "$STRATA" "$@" >out 2>err 3>&- &
    PID=$!
}

# eventually COMMAND...: waits until it succeeds. The limit is only for a test that has gone wrong.
eventually() {
    local limit=$((SECONDS + 120))
    until "$@"; do
        ((SECONDS < limit)) || { echo "never true: $*" >&2; return 1; }
        sleep 0.02
    done
}

# await COMMAND...: the same, of something that the launched run is to bring about.
await() {
    { eventually ended_or "$@" && "$@"; } || { kill -KILL "$PID"; show_run "the run never came to: $*"; }
}
ended_or() { "$@" || ! kill -0 "$PID" 2>/dev/null; }

# reap [SIGNAL]: waits for the launched run, and sets $status.
reap() {
    [ -z "${1:-}" ] || kill -"$1" "$PID"
    status=0
    wait "$PID" || status=$?
    did_not_crash
}

# Conditions to wait for. `streamed` is of the file `lines`, which gets a line only once a second.
has_lines() { [ -e "$1" ] && [ "$(wc -l <"$1")" -ge "$2" ]; }
streamed() { [ "$(jq -s "any(.ios > 0 and (${1:-true}))" lines 2>/dev/null)" = true ]; }
is_gone() { ! ps -L -o stat= -p "$1" | grep -v Z >/dev/null; }
were_written() { [ -z "$(find "$@" ! -newermt 2001-01-02)" ]; }

# launch_writer 'FILE...' ARGUMENT...: launches it, and waits until it has sent each file a write.
launch_writer() {
    local files
    read -ra files <<<"$1"
    touch -d 2001-01-01 "${files[@]}"
    launch "${@:2}"
    await were_written "${files[@]}"
}

# lasts MILLISECONDS COMMAND...: it takes at least so long.
lasts() {
    local began=${EPOCHREALTIME/[.,]/}
    "${@:2}"
    (((${EPOCHREALTIME/[.,]/} - began) / 1000 >= $1)) || show_run "it was over in under $1 ms"
}

show_run() {
    echo "$1" >&2
    head -c 6000 out >&2
    head -c 2000 err >&2
    return 1
}

exits() { [ "$status" -eq "$1" ] || show_run "exit code $status, not $1"; }

# jq's own all() is true of nothing. Where nothing is a right answer, none() says so.
JQ_PRELUDE='def none(items; condition): any(items; condition) | not;
    def all(items; condition): if isempty(items) then error("all() of nothing: use none() if that is right")
        else none(items; condition | not) end;
    def all(condition): all(.[]; condition);
    def all: all(.);'

# file_holds FILE JQ_EXPRESSION [JQ_OPTION]...: it gives an answer, and each answer is true.
file_holds() {
    local answers
    { answers=$(jq "${@:3}" "$JQ_PRELUDE [$2] | all" "$1") && [[ $answers == *true && $answers != *false* ]]; } ||
        show_run "not true of $1: $2"
}

# holds JQ_EXPRESSION [JQ_OPTION]...: the same, of the JSON on stdout.
holds() { file_holds out "$@"; }

# says REGEX, never_says REGEX: on stdout or stderr, however the lines were wrapped.
said() { cat out err | tr -s ' \n' ' ' | grep -E -- "$1" >/dev/null; }
says() { said "$1" || show_run "does not say: $1"; }
never_says() { { said . && ! said "$1"; } || show_run "says nothing at all, or: $1"; }

warns() { holds "any(.warnings[]; .code == \"$1\")"; }
does_not_warn() { holds "none(.warnings[]; .code == \"$1\")"; }
fails_with() { exits "$1" && holds ".errors[0].code == \"$2\""; }

fits_80_columns() {
    { [ -s out ] && ! LC_ALL=C.UTF-8 grep -E '^.{81,}' out; } || show_run "empty, or wider than 80 columns"
}

# make_file NAME MIB: fully written, with random bytes.
make_file() { dd if=/dev/urandom of="$1" bs=1M count="$2" conv=fsync status=none; }

# make_memory_file MIB: as $IN_MEMORY. On a disk, others' reads could pass for those of the test.
make_memory_file() {
    [ "$(stat -f -c %T /dev/shm 2>/dev/null)" = tmpfs ] || skip "/dev/shm is no tmpfs"
    IN_MEMORY=$(mktemp /dev/shm/strata-test.XXXXXX)
    make_file "$IN_MEMORY" "$1"
}

teardown() { [ -z "${IN_MEMORY:-}" ] || rm "$IN_MEMORY"; }
