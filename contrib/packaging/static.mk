# make static: one file that needs no library at run time, to copy onto a rescue system.

STATIC_BUILD := $(BUILD)/static

# The whole archive is linked, so that a library whose own dependencies are missing fails here.
links_statically = $(shell mkdir -p $(STATIC_BUILD) && echo 'int main(void) { return 0; }' | \
    $(CC) -static -pthread $(LDFLAGS) -x c - -o $(STATIC_BUILD)/trial \
        -Wl,--whole-archive $(1:lib%=-l%) -Wl,--no-whole-archive -lm >/dev/null 2>&1 && echo yes)
SHARED_ONLY = $(strip $(foreach library,$(filter lib%,$(ENABLED)), \
                                $(if $(call links_statically,$(library)),,$(library))))

static: $(BUILD)/strata-static

$(BUILD)/strata-static: FORCE
	+@left_out='$(SHARED_ONLY)'; \
	[ -z "$$left_out" ] || echo "Left out, as it cannot be linked statically here: $$left_out"; \
	$(MAKE) --no-print-directory BUILD=$(STATIC_BUILD) WITHOUT="$(WITHOUT) $$left_out" \
	    LDFLAGS='$(LDFLAGS) -static -s' all
	@cmp -s $(STATIC_BUILD)/strata $@ || install -m 755 $(STATIC_BUILD)/strata $@

.PHONY: static
