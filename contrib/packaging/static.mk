# make static: one file that needs no library at run time, for a rescue system or a fleet's nodes.

STATIC := $(BUILD)/strata-static

# What libbpf itself is linked with: libelf, and its compression libraries.
bpf_needs = $(if $(filter libbpf,$(1)), \
                 $(filter-out -lbpf,$(shell $(PKG_CONFIG) --static --libs libbpf 2>/dev/null)))

# The whole archive is linked, so that a library whose own dependencies are missing fails here.
links_statically = $(shell echo 'int main(void) { return 0; }' | $(LINK) -static -x c - -o /dev/null \
    -Wl,--whole-archive $(1:lib%=-l%) -Wl,--no-whole-archive -lm $(call bpf_needs,$(1)) \
    >/dev/null 2>&1 && echo yes)
shared_only = $(foreach library,$(filter lib%,$(ENABLED)), \
                        $(if $(call links_statically,$(library)),,$(library)))
with_dependants = $(strip $(1) $(if $(filter liburing,$(1)),$(filter uringcmd,$(ENABLED))))

# link_static LEFT_OUT: the program's own objects serve, but for those of the features left out, and
# for help.c, which names them.
link_static = $(COMPILE) $(LDFLAGS) -static -s -o $@ cli/help.c \
    -USTRATA_LIBRARIES -DSTRATA_LIBRARIES='"$(filter-out $(1),$(filter lib%,$(ENABLED)))"' \
    -USTRATA_MISSING -DSTRATA_MISSING='"$(filter lib%,$(DISABLED) $(1))"' \
    $(filter-out %/cli/help.o,$(patsubst %.c,$(BUILD)/%.o,$(filter $(SOURCES),$(call sources_without,$(1))))) \
    $(filter-out $(SOURCES),$(call sources_without,$(1))) \
    $(filter-out $(1:lib%=-l%),$(LIBRARIES)) $(LDLIBS) $(call bpf_needs,$(filter-out $(1),$(ENABLED)))

static: $(STATIC)
	@left_out='$(strip $(shared_only))'; \
	[ -z "$$left_out" ] || echo "Left out, as it cannot be linked statically here: $$left_out"

$(STATIC): $(BUILD)/strata
	$(call link_static,$(call with_dependants,$(shared_only)))

# `make install` carries it wherever the libraries that cannot be left out allow it.
ifneq ($(if $(MAKECMDGOALS),$(filter install,$(MAKECMDGOALS)),default),)
ifneq ($(call links_statically,libjansson $(if $(filter linux,$(SYSTEM)),libblkid)),)
all install: $(STATIC)
endif
endif

.PHONY: static
