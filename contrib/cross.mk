# Other systems and compilers (docs/architecture.md).
#   make cross          compiles and links for the BSDs and macOS, with zig from PATH or $ZIG
#   make check-builds   builds with clang, and with none of the optional libraries
# Neither optimises, which would take three times as long: make lint has the warnings that need it.

ZIG ?= zig
CROSS_TARGETS ?= x86_64-freebsd x86_64-netbsd aarch64-macos

# Only these two headers may come from this machine: its /usr/include would hide the target's.
JANSSON_HEADERS = $(addprefix $(shell $(PKG_CONFIG) --variable=includedir jansson)/, \
                              jansson.h jansson_config.h)

cross: $(CROSS_TARGETS:%=cross-%)

# Unlike clang itself, zig turns 512-bit registers off even in functions that ask for AVX-512.
cross-x86_64-%: CROSS_CPU := -mcpu=baseline+evex512
cross-%: FORCE
	@$(ZIG) version >/dev/null || { echo "make cross needs zig 0.15: put it on PATH or set ZIG"; exit 1; }
	@mkdir -p $(BUILD)/$*/include && cp -p $(JANSSON_HEADERS) $(BUILD)/$*/include
	+@$(MAKE) -s --no-print-directory BUILD=$(BUILD)/$* CC='$(ZIG) cc -target $* $(CROSS_CPU)' \
	    SYSTEM=$(subst macos,darwin,$(word 2,$(subst -, ,$*))) FEATURES=$(filter x86_64,$(subst -, ,$*)) \
	    CFLAGS='-O0 -g0 -fno-sanitize=undefined -Werror' CPPFLAGS= LDFLAGS= JANSSON_CFLAGS='-isystem $(BUILD)/$*/include' \
	    $(BUILD)/$*/link-check
	@echo "$*: compiled and linked, but for jansson"

# Each of jansson's symbols gets an empty definition, so that any other open one fails the link.
# So does __cpu_model, which the systems' compiler runtimes have and zig's lacks. The file that
# results cannot run.
$(BUILD)/link-check: $(OBJECTS)
	cat $(JANSSON_HEADERS) | grep -oE '\<(json|jansson)_[a-z_]+\(' | sort -u | \
	    sed 's/\(.*\)(/__attribute__((weak)) void \1(void) {}/' >$@.c
	echo '__attribute__((weak)) unsigned __cpu_model[4];' >>$@.c
	$(LINK) -o $@ $(OBJECTS) $@.c -lm

check-builds: check-build-clang check-build-bare

check-build-clang: VARIANT = CC=clang
check-build-bare: VARIANT = WITHOUT='$(filter-out linux,$(KNOWN_FEATURES))'
check-build-%: FORCE
	+@$(MAKE) -s --no-print-directory BUILD=$(BUILD)/$* CFLAGS='-O0 -Werror' $(VARIANT) all
	@$(BUILD)/$*/strata seq $(BUILD)/$* --size 4M --count 4 --json | \
	    jq -e '.status == "ok" and .measurements[0].bytes == 4194304' >/dev/null
	@echo "$*: built without a warning, and runs"

.PHONY: cross check-builds
