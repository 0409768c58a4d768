# The lab on other machines than make check's, and the server. tests/run lists the machines.
#
#   make check-lab ON="5.10 arm64"   the lab's suites there
#   make check-server                the README's commands and the other tests on a Debian server
#   make check-machines              a short set on the oldest kernel, the newest, arm64 and the server
#   make check-all                   everything on everything, with the long cases

MACHINES := 5.10 6.1 newest arm64 asan

# Where the compiler or the libraries cannot be had, the tests say so and skip.
arm64-program:
	+@sysroot=$$(tests/lab/sysroot) || exit $$(($$? != 77)); \
	$(MAKE) --no-print-directory BUILD=$(BUILD)/arm64 JANSSON_CFLAGS= JANSSON_LIBS=-ljansson \
	    CC="$(filter %ccache,$(CC)) aarch64-linux-gnu-gcc --sysroot=$$sysroot" all

asan-program:
	+$(ASAN_BUILD) all

check-lab: $(addsuffix -program,$(filter arm64 asan,$(ON)))
check-server check-machines check-all: \
    export STRATA_DEB = $(abspath $(BUILD))/strata_$(VERSION)_$(shell dpkg --print-architecture).deb
check-server: all deb
	@$(RUN_TESTS) server
check-machines: all deb arm64-program
	@$(RUN_TESTS) server short@arm64 short@newest short@5.10
check-all: FULL=1
check-all: all deb manual unit-programs sanitizer-programs arm64-program check-builds check-foreign
	@$(RUN_TESTS) server server@newest $(MACHINES:%=lab@%) asan unit cli tsan manual system

.PHONY: arm64-program asan-program check-server check-machines check-all
