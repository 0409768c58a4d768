# shellcheck shell=bash
# For the server's bats tests, which work as the lab's do.
# shellcheck source=../lab/helpers.bash
source "$BATS_TEST_DIRNAME/../lab/helpers.bash"

# boot_server [SERVER_OPTION]...: for setup_file. It gets the package $STRATA_DEB, or else $STRATA.
boot_server() {
    local strata=(--with "$STRATA")
    [ -z "${STRATA_DEB:-}" ] || strata=(--deb "$STRATA_DEB")
    boot_guest "$ROOT/tests/server/server" "${strata[@]}" "$@"
}
