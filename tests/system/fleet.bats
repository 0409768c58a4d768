#!/usr/bin/env bats
# contrib/fleet against real sshd processes on loopback. Each node has a directory of its own,
# with a file "disk" in it, and sources the file "profile" there before each command.
# shellcheck disable=SC2016 # jq and the nodes expand their own variables
# shellcheck source=../cli/helpers.bash
source "$BATS_TEST_DIRNAME/../cli/helpers.bash"

RACK=$BATS_FILE_TMPDIR
NODES=(node1 node2 node3 node4 node5)
SEEK=(seek disk --backend readwrite)

free_port() {
    /usr/bin/python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0))
print(s.getsockname()[1])'
}

add_host() { printf 'Host %s\n  Port %s\n' "$1" "$2" >>"$RACK/ssh_config"; }

start_node() {
    local home=$RACK/$1 port
    port=$(free_port)
    mkdir -p "$home/tmp"
    make_file "$home/disk" 2
    cat >"$home/sshd_config" <<END
ListenAddress 127.0.0.1:$port
HostKey $RACK/host_key
AuthorizedKeysFile $RACK/key.pub
AuthenticationMethods publickey
StrictModes no
PidFile none
ForceCommand cd $home && . ./profile && TMPDIR=$home/tmp exec sh -c "\$SSH_ORIGINAL_COMMAND"
END
    "$(command -v sshd)" -D -f "$home/sshd_config" -E "$home/log" 3>&- &
    echo $! >>"$RACK/pids"
    add_host "$1" "$port"
    eventually grep -qs listening "$home/log"
}

setup_file() {
    PATH=$PATH:/usr/sbin
    command -v sshd >/dev/null || skip_file "needs openssh-server"
    /usr/bin/python3 -c 'import ClusterShell' || skip_file "needs clustershell"
    [ -z "${FILE_SKIPPED:-}" ] || return 0
    [ "$(id -u)" != 0 ] || mkdir -p /run/sshd # root's sshd confines itself there
    cc -D_GNU_SOURCE -shared -fPIC -o "$RACK/slow.so" "$BATS_TEST_DIRNAME/slow_reads.c" -ldl
    strip -o "$RACK/strata" "$STRATA"
    ssh-keygen -q -t ed25519 -N '' -f "$RACK/host_key"
    ssh-keygen -q -t ed25519 -N '' -f "$RACK/key"
    echo "rack $(<"$RACK/host_key.pub")" >"$RACK/known_hosts"
    cat >"$RACK/ssh_config" <<END
HostName 127.0.0.1
HostKeyAlias rack
UserKnownHostsFile $RACK/known_hosts
IdentityFile $RACK/key
IdentitiesOnly yes
IdentityAgent none
KexAlgorithms curve25519-sha256
END
    for node in "${NODES[@]}"; do start_node "$node"; done
    add_host down "$(free_port)"
}

teardown_file() {
    [ ! -f "$RACK/pids" ] || xargs kill <"$RACK/pids"
    [ ! -f "$RACK/journals" ] || rm -r "$(<"$RACK/journals")"
}

setup() {
    begin_test
    for node in "${NODES[@]}"; do : >"$RACK/$node/profile"; done
    FLEET=("$ROOT/contrib/fleet" -F "$RACK/ssh_config" --program "$RACK/strata" -d results)
}

fleet() {
    status=0
    "${FLEET[@]}" "$@" >out 2>err || status=$?
}
on() { echo "$2" >>"$RACK/$1/profile"; }
nodes_are_clean() { [ -z "$(find "$RACK"/node*/tmp -mindepth 1)" ]; }
runs_on() { pgrep -f "^$RACK/$1/tmp/.*--start-at" >/dev/null; }
idle() { ! runs_on "$1"; }

@test "nodes start together, though one is slow to log in, and the slow disk is named" {
    for node in "${NODES[@]}"; do on "$node" "export LD_PRELOAD=$RACK/slow.so READ_US=5000"; done
    on node2 "sleep 3; echo 'Welcome to node2'; date +%s >logged-in"
    on node4 "READ_US=25000"
    fleet -w 'node[1-5]' --json "${SEEK[@]}" --time 1s
    exits 0
    holds '.findings.ranking | length == 5 and
           (.[4] | .name == "node4.json:disk" and .outlier == "slow" and .speed < 0.5)'
    holds '.findings.outliers == [3]'
    jq -s . results/*.json >out
    holds '(map(.argv[-1][1:] | tonumber) | unique) as [$start, $other] | length == 5 and $other == null and
           $start > $login and all((.started | fromdate) >= $start)' --argjson login "$(<"$RACK/node2/logged-in")"
    eventually nodes_are_clean
}

@test "nodes that are down, silent or failing are reported, and the rest are kept" {
    on node3 "cd tmp"
    on node4 "exec cat >/dev/null 4>&1"
    fleet -w 'node[1-4],down' --ready-timeout 15 "${SEEK[@]}" --count 100
    exits 1
    says "down: unreachable: .*refused"
    says "node3: .*disk.*No such file"
    says "node4: not ready after 15 s"
    says "failed: down,node\[3-4\]"
    says "A: node1.json.* B: node2.json"
    [ "$(cd results && echo *.json failed/*)" = "node1.json node2.json failed/node3.json" ]
    eventually nodes_are_clean
}

# accept asks the disk under its target, so each node gives a result of tests/lab/accept.guest instead.
@test "acceptances end in one table of decisions, the rejected and the unfinished among them" {
    cat >program <<'END'
#!/bin/sh
[ "$1" != --version ] || exit 0
cat result
grep -q '"verdict":"pass"' result
END
    cp "$ROOT/tests/fixtures/accept-drive.json" "$RACK/node1/result"
    cp "$ROOT/tests/fixtures/accept-worn.json" "$RACK/node2/result"
    cp "$ROOT/tests/fixtures/accept-killed.json" "$RACK/node3/result"
    fleet -w 'node[1-3]' --program program accept /dev/sda --destroy
    exits 1
    says 'node1:/dev/sda [0-9]+ accept - node2:/dev/sda [0-9]+ reject its self-test failed'
    says 'node3:good - undecided .* node3:lossy - reject 2 MiB blank'
    says 'FAIL: reject node2:/dev/sda .* accept node1:/dev/sda'
}

@test "tune gives each node's own advice, and no ranking" {
    printf '#!/bin/sh\n[ "$1" = --version ] || cat result\n' >program
    for node in node1 node2; do
        jq --arg node $node '.probe = "tune" | .summary = ["Set it on \($node)."]' \
            "$ROOT/tests/fixtures/result-format-1.json" >"$RACK/$node/result"
    done
    fleet -w 'node[1-2]' --program program tune /dev/sdb
    exits 0
    says 'Set it on node1.*Set it on node2'
    never_says '95% interval'
}

@test "arguments arrive as they were typed" {
    local name=$'-a b\'"$(touch hit)`touch hit`;*\\ %h !\n\xc3\xa9'
    cp "$RACK/node1/disk" "$RACK/node1/$name"
    fleet -w node1 --json seek --count 3 --backend readwrite -- "$name"
    exits 0
    holds '.targets[0].path == $name and .measurements[0].ios == 3' --arg name "$name"
    [ ! -e "$RACK/node1/hit" ]
}

@test "a node with a wrong clock is named, and is given the start in its own time" {
    mkdir bin
    printf '#!/bin/sh\nexec %s -d "1 hour ago" "$@"\n' "$(command -v date)" >bin/date
    chmod +x bin/date
    on node2 "PATH=$PWD/bin:\$PATH"
    fleet -w node1,node2 "${SEEK[@]}" --count 3
    exits 0
    says "node2: its clock is off by -(359|360)[0-9] s"
    jq -se 'map(.argv[-1][1:] | tonumber) | .[0] - .[1] - 3600 | fabs < 5' results/*.json
}

@test "when the launcher dies, the nodes stop and clean up" {
    "${FLEET[@]}" -w node1,node2 "${SEEK[@]}" --rate 100 --time 1h >out 2>err 3>&- &
    eventually runs_on node1
    eventually runs_on node2
    kill -KILL $!
    eventually idle node1
    eventually idle node2
    eventually nodes_are_clean
}

@test "--run-timeout stops a node that does not finish" {
    fleet -w node1 --run-timeout 0.5 "${SEEK[@]}" --rate 100 --time 1h
    exits 1
    says "node1: not finished after 0.5 s"
    eventually idle node1
    eventually nodes_are_clean
}

@test "bad input is refused before any node is reached, and old results are safe" {
    fleet -w 'node[1-' seek disk
    exits 2
    says "list of nodes"
    fleet -w 'node[1-99999999999]' seek disk
    exits 2
    says "1 to 1000"
    fleet -w=-oProxyCommand=x seek disk
    exits 2
    says "no host name"
    fleet -w node1 --program missing seek disk
    exits 2
    says "make static"
    fleet -w node1 --send missing.fio fio missing.fio
    exits 2
    says "missing.fio: there is no such file"
    mkdir results
    echo old >results/node1.json
    fleet -w node1 seek disk
    exits 2
    says "not empty"
    [ "$(<results/node1.json)" = old ]
}

@test "fio jobs and traces are sent along, and are gone afterwards" {
    mkdir 'my jobs'
    printf '[reads]\ninclude common\nrw=randread\n' >'my jobs/a.fio'
    printf 'filename=disk\nsize=64k\n' >common
    fleet -w node1,node2 --send 'my jobs/a.fio' --send common fio 'my jobs/a.fio'
    exits 0
    jq -se 'length == 2 and all(.measurements[0] | .name == "reads" and .ios == 16)' results/*.json
    rm -r results
    cp "$ROOT/tests/fixtures/trace-log.csv" day.csv
    fleet -w node1,node2 --send day.csv --json replay day.csv disk --op read --scale --speed max
    exits 0
    holds '.findings.comparisons[0].workload | startswith("replay")'
    eventually nodes_are_clean
}

@test "sustain and load are compared, and each node's verdict is told" {
    for command in 'sustain disk --time 300ms' 'load disk --time 20ms'; do
        rm -rf results
        # shellcheck disable=SC2086 # a command line
        fleet -w node1,node2 --json $command
        exits 0
        holds '.findings.comparisons | length > 0'
        grep -qF "node2: $(jq -r '.summary[0]' results/node2.json)" err
    done
}

@test "powercut writes and checks with a journal on each node, and a dry run shows each plan" {
    journals=$(mktemp -d /dev/shm/strata-test.XXXXXX) || skip "a journal needs another filesystem"
    echo "$journals" >"$RACK/journals"
    for node in node1 node2; do ln -s "$(mktemp -d -p "$journals")" "$RACK/$node/elsewhere"; done
    fleet -w node1,node2 powercut disk --journal elsewhere/cut --count 20 --destroy
    exits 0
    rm -r results
    make_file "$RACK/node2/disk" 2
    fleet -w node1,node2 powercut disk --journal elsewhere/cut --check
    exits 1
    file_holds results/failed/node1.json '.verdict == "inconclusive" and .findings.lost == 0' # nothing was cut
    says "node2: disk gave back wrong data.*failed: node\[1-2\]"
    rm -r results
    fleet -w node1,node2 --json seek disk --dry-run
    exits 0
    holds 'length == 2 and all(.findings.plan)'
}

@test "a failed disk heads the comparison, and its node's other disks stay in it" {
    for node in node1 node2; do
        make_file "$RACK/$node/other" 2
        (cd "$RACK/$node" && "$STRATA" verify disk other --destroy --write-only >/dev/null)
    done
    dd if=/dev/zero of="$RACK/node2/other" bs=4K seek=9 count=1 conv=notrunc,fsync status=none
    fleet -w node1,node2 --json verify disk other --check-only
    exits 1
    holds '.findings.failures | length == 1 and (.[0].name | endswith("node2.json:other"))'
    holds 'any(.findings.contenders[]; .name | endswith("node2.json:disk"))'
}
