# strata. `make` builds build/strata with whichever optional libraries it finds.
# WITHOUT="liburing libaio" leaves some out. BUILD=DIR builds elsewhere.

VERSION := 0.2.0
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
BPF_CC ?= clang
LAYERS := core drivers backends probes cli

all: $(BUILD)/strata

# What is here. A directory with-X/ is built only with feature X, and without-X/ only without.
MACHINE := $(shell $(CC) -dumpmachine)
SYSTEM ?= $(firstword $(foreach name,linux freebsd netbsd darwin,$(findstring $(name),$(MACHINE))))
has_header = $(shell $(CC) $(CPPFLAGS) -D_GNU_SOURCE -E -include $(1) -x c /dev/null \
                     >/dev/null 2>&1 && echo $(2))
has_macro = $(findstring $(2),$(shell $(CC) $(CPPFLAGS) -D_GNU_SOURCE -E -dM -include $(1) \
                                      -x c /dev/null 2>/dev/null))
ifeq ($(origin FEATURES),undefined)
FEATURES := $(findstring x86_64,$(MACHINE))
ifeq ($(SYSTEM),linux)
FEATURES += linux $(call has_header,liburing.h,liburing) $(call has_header,libaio.h,libaio) \
            $(call has_header,atasmart.h,libatasmart) $(call has_header,scsi/sg_lib.h,libsgutils2) \
            $(and $(shell $(BPF_CC) -target bpf -mcpu=v3 -E -x c /dev/null 2>/dev/null), \
                  $(call has_macro,bpf/libbpf_version.h,LIBBPF_MAJOR_VERSION 1),libbpf) \
            $(and $(call has_macro,liburing.h,IORING_URING_CMD_FIXED), \
                  $(call has_macro,linux/nvme_ioctl.h,NVME_URING_CMD_IO),uringcmd)
endif
endif
KNOWN_FEATURES := x86_64 linux liburing uringcmd libaio libatasmart libsgutils2 libbpf
ENABLED := $(filter-out $(WITHOUT) $(if $(filter liburing,$(WITHOUT)),uringcmd),$(FEATURES))
DISABLED := $(filter-out $(ENABLED),$(KNOWN_FEATURES))

os_directories_linux := linux
os_directories_freebsd := bsd freebsd
os_directories_netbsd := bsd netbsd
os_directories_darwin := bsd darwin

find_files = $(sort $(shell find $(1) -name '$(2)'))
under = $(foreach directory,$(1),$(foreach file,$(2),$(if $(findstring /$(directory)/,$(file)),$(file))))
BPF_SOURCES := $(call find_files,$(LAYERS),*.bpf.c)
ALL_SOURCES := $(filter-out $(BPF_SOURCES),$(call find_files,$(LAYERS),*.c))
OTHER_SYSTEMS := $(filter-out $(os_directories_$(SYSTEM)),linux bsd freebsd netbsd darwin)
sources_without = $(filter-out $(call under,$(addprefix with-,$(DISABLED) $(1)) \
                                            $(addprefix without-,$(filter-out $(1),$(ENABLED))) \
                                            $(OTHER_SYSTEMS:%=os/%),$(ALL_SOURCES)),$(ALL_SOURCES))
SOURCES := $(call sources_without,)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
            -Wno-missing-field-initializers
JANSSON_CFLAGS ?= $(shell $(PKG_CONFIG) --cflags jansson 2>/dev/null)
JANSSON_LIBS ?= $(shell $(PKG_CONFIG) --libs jansson 2>/dev/null || echo -ljansson)
SOURCE_FLAGS := -std=c11 -I. -D_GNU_SOURCE -D_NETBSD_SOURCE -D_DARWIN_C_SOURCE \
                -D_FILE_OFFSET_BITS=64 -DSTRATA_VERSION='"$(VERSION)"' \
                -DSTRATA_LIBRARIES='"$(filter lib%,$(ENABLED))"' \
                -DSTRATA_MISSING='"$(filter lib%,$(DISABLED))"' $(JANSSON_CFLAGS)
COMPILE = $(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(WARNINGS) -pthread $(CFLAGS)
LIBRARIES := $(patsubst lib%,-l%,$(filter lib%,$(ENABLED))) $(if $(filter linux,$(SYSTEM)),-lblkid) \
             $(JANSSON_LIBS) -lm $(if $(filter linux netbsd,$(SYSTEM)),-lrt)
# Some 32-bit processors have no 64-bit atomic instructions.
ifeq ($(SYSTEM),linux)
LIBRARIES += $(if $(call has_macro,stddef.h,ATOMIC_LLONG_LOCK_FREE 2),,-latomic)
endif
LINK = $(CC) -pthread $(CFLAGS) $(LDFLAGS)

$(BUILD)/strata: $(OBJECTS)
	$(LINK) -o $@ $(OBJECTS) $(LIBRARIES) $(LDLIBS)

$(BUILD)/%.o: %.c $(BUILD)/configuration
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

# Rewritten only when the flags change, which rebuilds everything.
required = $(if $(call has_header,$(1) $(JANSSON_CFLAGS),yes),,$(error $(1) is missing: \
           install $(2), or run contrib/bootstrap demo))
$(BUILD)/configuration: FORCE
	$(if $(SYSTEM),,$(error strata does not know the system of $(MACHINE); see docs/portability.md))
	$(call required,jansson.h,libjansson-dev)
	$(if $(filter linux,$(SYSTEM)),$(call required,blkid/blkid.h,libblkid-dev))
	@mkdir -p $(@D)
	@echo '$(subst ','\'',$(COMPILE) $(LINK))' >$@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

clean:
	rm -rf $(BUILD)

.PHONY: all clean FORCE
.DELETE_ON_ERROR:
.SECONDARY:

-include $(OBJECTS:.o=.d)
include $(wildcard probes/*/*.mk tests/*.mk tests/*/*.mk contrib/*.mk contrib/*/*.mk)
