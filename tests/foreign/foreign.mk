# make check-foreign: on other processors, under qemu-user, core's unit tests must pass and
# fingerprint must print just what it prints here.

FOREIGN_TARGETS ?= aarch64 powerpc

CORE_TESTS = $(basename $(shell grep -LE '^.include "(drivers|backends|probes|cli)/' $(UNIT_SOURCES)))
FINGERPRINT := tests/foreign/fingerprint

$(BUILD)/$(FINGERPRINT): $(BUILD)/$(FINGERPRINT).o $(BUILD)/libsupport.a $(BUILD)/libstrata.a
	$(LINK) -o $@ $^ $(LIBRARIES)

$(BUILD)/fingerprint.txt: $(BUILD)/$(FINGERPRINT)
	$< >$@

$(BUILD)/%/lib/libcmocka.a: tests/foreign/libraries
	$< $*-linux-gnu-gcc $(@D)

check-foreign: $(FOREIGN_TARGETS:%=check-foreign-%)

check-foreign-%: $(BUILD)/%/lib/libcmocka.a $(BUILD)/fingerprint.txt FORCE
	+@$(MAKE) -s --no-print-directory BUILD=$(BUILD)/$* CC=$*-linux-gnu-gcc LAYERS=core \
	    FEATURES=linux CFLAGS='-O2 -Werror' LDFLAGS='-static -L$(<D)' LIBRARIES='-ljansson -lm -latomic' \
	    $(addprefix $(BUILD)/$*/,$(CORE_TESTS) $(FINGERPRINT))
	@for test in $(CORE_TESTS); do \
	    tests/foreign/emulate $* $(BUILD)/$*/$$test >$(BUILD)/$*/log 2>&1 || { cat $(BUILD)/$*/log; exit 1; }; \
	    echo "$*: $$test: $$(grep -c '^\[ *OK' $(BUILD)/$*/log) passed"; \
	done
	@tests/foreign/emulate $* $(BUILD)/$*/$(FINGERPRINT) | diff $(BUILD)/fingerprint.txt -
	@echo "$*: offsets, seeds, data and stamps are the same as here"

.PHONY: check-foreign

-include $(BUILD)/$(FINGERPRINT).d
