# The tracer's kernel side is compiled to BPF by clang, and included in the binary as it is.

TRACER_IMAGE := $(BUILD)/probes/watch/tracer.bpf.o
TRACER_USER := probes/watch/with-libbpf/programs
BPF_ORDER = $(if $(call has_macro,stddef.h,__BYTE_ORDER__ __ORDER_BIG_ENDIAN__),eb,el)
BPF_FLAGS = -target bpf$(BPF_ORDER) -mcpu=v3 -std=gnu11 -ffreestanding -I. \
            -idirafter $(or $(shell $(PKG_CONFIG) --variable=includedir libbpf),/usr/include)

# -g is for the type information (BTF). The rest of what it adds may go.
$(TRACER_IMAGE): $(BPF_SOURCES) $(BUILD)/configuration
	@mkdir -p $(@D)
	$(BPF_CC) $(BPF_FLAGS) -O2 -g -fdebug-prefix-map=$(CURDIR)=. -Wall -Wextra -MMD -MP -c -o $@ $<
	@! command -v llvm-strip >/dev/null || llvm-strip -g $@

$(BUILD)/$(TRACER_USER).o: $(TRACER_IMAGE)
$(BUILD)/$(TRACER_USER).o $(BUILD)/lint/$(TRACER_USER).c.ok: \
    private SOURCE_FLAGS += -DTRACER_IMAGE='"$(TRACER_IMAGE)"'

$(BUILD)/lint/%.bpf.c.ok: %.bpf.c .clang-tidy $(wildcard $(dir $(BPF_SOURCES))*.h)
	@mkdir -p $(@D)
	@echo lint $<
	@$(BPF_CC) $(BPF_FLAGS) -Wall -Wextra -Wconversion -Wshadow -Werror -fsyntax-only $<
	@clang-tidy --quiet $< -- $(BPF_FLAGS) $(ANALYSER_BUDGET) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

-include $(TRACER_IMAGE:.o=.d)
