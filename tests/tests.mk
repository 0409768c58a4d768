# make check, and its parts: check-unit, -cli, -asan, -tsan, -manual and -lab. check-system, which
# needs an ssh server and a browser, stands apart, as do the other machines of lab/lab.mk.
# ONLY=NAME picks tests by the start of their file name. FULL=1 adds the long lab cases.

UNIT_SOURCES := $(wildcard tests/unit/$(ONLY)*_test.c)
SUPPORT_SOURCES := $(wildcard tests/sim/*.c) $(filter-out %_test.c,$(wildcard tests/unit/*.c))
UNIT_PROGRAMS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
SUPPORT_OBJECTS := $(SUPPORT_SOURCES:%.c=$(BUILD)/%.o)
THREADED_TESTS := engine jobs thread_group backend

# A test that no list names would never run.
$(BUILD)/tests/%.o: WARNINGS := -Wall -Wextra -Werror=unused-function -Wno-missing-field-initializers

$(BUILD)/libstrata.a: $(filter-out %/cli/main.o,$(OBJECTS))
$(BUILD)/libsupport.a: $(SUPPORT_OBJECTS)
$(BUILD)/libstrata.a $(BUILD)/libsupport.a:
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/tests/unit/%_test: $(BUILD)/tests/unit/%_test.o $(BUILD)/libsupport.a $(BUILD)/libstrata.a
	$(LINK) -o $@ $^ $(LIBRARIES) -lcmocka

unit-programs: $(UNIT_PROGRAMS)

ASAN_BUILD = $(MAKE) BUILD=$(BUILD)/asan \
             CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all'
TSAN_BUILD = $(MAKE) BUILD=$(BUILD)/tsan CFLAGS='-O1 -g -fsanitize=thread'
RUN_TESTS = BUILD=$(BUILD) ONLY=$(ONLY) FULL=$(FULL) THREADED='$(THREADED_TESTS)' tests/run

sanitizer-programs:
	+$(ASAN_BUILD) all unit-programs
	+$(TSAN_BUILD) $(THREADED_TESTS:%=$(BUILD)/tsan/tests/unit/%_test)

asan-programs:
	+$(ASAN_BUILD) all unit-programs

check: all manual unit-programs sanitizer-programs
	@$(RUN_TESTS) asan unit cli tsan manual lab
check-unit: unit-programs
	@$(RUN_TESTS) unit
check-manual: manual
check-cli check-manual check-system: check-%: all
	@$(RUN_TESTS) $*
check-lab: all
	@$(RUN_TESTS) $(or $(ON:%=lab@%),lab)
check-asan: asan-programs
	@$(RUN_TESTS) asan
check-tsan: sanitizer-programs
	@$(RUN_TESTS) tsan

.PHONY: unit-programs sanitizer-programs asan-programs check check-unit check-cli check-system \
        check-manual check-lab check-asan check-tsan

-include $(UNIT_PROGRAMS:=.d) $(SUPPORT_OBJECTS:.o=.d)
