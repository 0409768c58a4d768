# make bench runs every tests/bench/NAME.bench, or with ONLY=NAME one. It installs nothing.
# ROUNDS=N sets the number of interleaved rounds, and FIO=PATH the peer.

BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(filter $(if $(filter-out $(ENABLED),liburing libaio),%/data_speed.c,%), \
                                                     $(wildcard tests/bench/*.c)))

$(BENCH_PROGRAMS): $(BUILD)/%: $(BUILD)/%.o $(BUILD)/libstrata.a
	$(LINK) -o $@ $^ $(LIBRARIES)

bench-programs: all $(BENCH_PROGRAMS)

bench: bench-programs
	@status=0; for script in tests/bench/$(ONLY)*.bench; do \
	    BUILD=$(BUILD) bash $$script || status=1; done; exit $$status

.PHONY: bench bench-programs
