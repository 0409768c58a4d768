# make fuzz builds each tests/fuzz/NAME_fuzz.c with libFuzzer, ASan and UBSan, and runs it for
# FUZZ_SECONDS. ONLY=NAME picks targets by the start of their name. A target may have a dictionary,
# tests/fuzz/NAME.dict, and first inputs, tests/fixtures/NAME*. What it learns stays in
# build/fuzz/NAME.corpus for the next run, and an input that breaks it is saved beside that.

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 60
FUZZ_NAMES := $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/$(ONLY)*_fuzz.c))
FUZZ_CFLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all

$(BUILD)/tests/fuzz/%_fuzz: $(BUILD)/tests/fuzz/%_fuzz.o $(BUILD)/libstrata.a
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES)

fuzz-programs:
	$(if $(FUZZ_NAMES),,$(error no fuzz target in tests/fuzz starts with "$(ONLY)"))
	+$(MAKE) BUILD=$(BUILD)/fuzz CC=$(FUZZ_CC) CFLAGS='$(FUZZ_CFLAGS)' \
	    $(FUZZ_NAMES:%=$(BUILD)/fuzz/tests/fuzz/%_fuzz)

fuzz: $(FUZZ_NAMES:%=fuzz-run-%) fuzz-programs

fuzz-run-%: fuzz-programs
	@mkdir -p $(BUILD)/fuzz/$*.corpus
	$(if $(wildcard tests/fixtures/$**),@cp -R tests/fixtures/$** $(BUILD)/fuzz/$*.corpus)
	$(BUILD)/fuzz/tests/fuzz/$*_fuzz -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 \
	    -print_final_stats=1 -artifact_prefix=$(BUILD)/fuzz/$*- \
	    $(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) $(BUILD)/fuzz/$*.corpus

.PHONY: fuzz fuzz-programs

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
