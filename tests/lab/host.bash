# shellcheck shell=bash
# For the scripts that fetch, build and boot the lab's machines.
PATH=$PATH:/usr/sbin:/sbin
cache=${XDG_CACHE_HOME:-$HOME/.cache}/strata-lab

# Each of these is cheap in silicon and dear under QEMU, which copies strings a byte at a time and
# translates a program afresh for each address that it is loaded at.
# shellcheck disable=SC2034 # for the scripts
cheap_x86=max,-erms,-fsrm,-la57,-smap
# shellcheck disable=SC2034
cheap_linux="no_timer_check mitigations=off cryptomgr.notests tsc=reliable norandmaps init_on_alloc=0"

die() { echo "lab: $*" >&2; exit 125; }
lacks() { echo "lab: $*" >&2; exit 77; }
unavailable() { lacks "${wanted:-A package of Debian} cannot be had: $*"; }
need() { type -P "$1" >/dev/null || lacks "$1 not found: install the Debian package $2"; }
pack() { (cd "$1" && find . | cpio --quiet -o -H newc -R 0:0); }
checksum() { cksum | cut -d' ' -f1; }

debian_mirror() {
    # shellcheck disable=SC2016 # apt's own substitution
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 2>/dev/null | awk 'NR == 1' | grep . ||
        unavailable "apt knows no Debian mirror (on Debian, run apt-get update)"
}

# start_apt SUITE ARCHITECTURE: for own_apt, whose state is in the working directory. It takes nothing
# to be installed, and leaves the machine's apt alone.
start_apt() {
    local mirror
    mirror=$(debian_mirror)
    echo "deb [arch=$2] $mirror $1 main" >sources.list
    mkdir -p lists/partial cache/archives/partial
    apt_architecture=$2
    own_apt apt-get -qq update --error-on=any || unavailable "$(head -n 1 apt.log)"
}

own_apt() {
    "$1" -o "Dir::Etc::sourcelist=$PWD/sources.list" -o Dir::Etc::sourceparts=/dev/null \
        -o "Dir::State::lists=$PWD/lists" -o "Dir::Cache=$PWD/cache" -o Dir::State::status=/dev/null \
        -o "APT::Architecture=$apt_architecture" -o "APT::Architectures=$apt_architecture" \
        -o Acquire::Languages=none -o "APT::Sandbox::User=$(id -un)" "${@:2}" 2>apt.log
}

# cached DIRECTORY COMMAND...: unless DIRECTORY is there, COMMAND fills DIRECTORY.part, which becomes it.
# Of two labs that want it at once, one makes it and the other waits.
cached() {
    [[ ! -d $1 ]] || return 0
    mkdir -p "$cache"
    (
        flock 7
        [[ ! -d $1 ]] || exit 0
        rm -rf "$1.part"
        mkdir "$1.part"
        "${@:2}"
        mv -T "$1.part" "$1"
    ) 7>"$1.lock"
}

# fetch_kernel RELEASE ARCHITECTURE MODULES: sets $kernel to its directory in the cache.
fetch_kernel() {
    kernel=$cache/kernel-$1-$2-$(checksum <<<"$3")
    # shellcheck disable=SC2086 # a list of modules
    cached "$kernel" "$(dirname "${BASH_SOURCE[0]}")/kernel" "$1" "$2" "$kernel.part" $3
}
