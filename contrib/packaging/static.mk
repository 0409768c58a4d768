# make static: one file that needs no library at run time, to copy onto a rescue system.

STATIC_BUILD := $(BUILD)/static

# What libbpf itself is linked with: libelf, and its compression libraries.
BPF_NEEDS = $(filter-out -lbpf,$(shell $(PKG_CONFIG) --static --libs libbpf 2>/dev/null))

# The whole archive is linked, so that a library whose own dependencies are missing fails here.
links_statically = $(shell mkdir -p $(STATIC_BUILD) && echo 'int main(void) { return 0; }' | \
    $(CC) -static -pthread $(LDFLAGS) -x c - -o $(STATIC_BUILD)/trial \
        -Wl,--whole-archive $(1:lib%=-l%) -Wl,--no-whole-archive -lm \
        $(if $(filter libbpf,$(1)),$(BPF_NEEDS)) >/dev/null 2>&1 && echo yes)
SHARED_ONLY = $(strip $(foreach library,$(filter lib%,$(ENABLED)), \
                                $(if $(call links_statically,$(library)),,$(library))))

static: $(BUILD)/strata-static

$(BUILD)/strata-static: FORCE
	+@left_out='$(SHARED_ONLY)'; \
	[ -z "$$left_out" ] || echo "Left out, as it cannot be linked statically here: $$left_out"; \
	case "$(filter libbpf,$(ENABLED)) $$left_out" in *libbpf*libbpf*) ;; libbpf*) more='$(BPF_NEEDS)' ;; esac; \
	$(MAKE) --no-print-directory BUILD=$(STATIC_BUILD) WITHOUT="$(WITHOUT) $$left_out" \
	    LDFLAGS='$(LDFLAGS) -static -s' LDLIBS="$(LDLIBS) $$more" all
	@cmp -s $(STATIC_BUILD)/strata $@ || install -m 755 $(STATIC_BUILD)/strata $@

.PHONY: static
