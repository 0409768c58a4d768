# make lint, and make format to mend the layout. FILES="a.c b.h" limits either to some files.

FILES ?= $(call find_files,$(LAYERS) tests contrib .ci,*)
C_FILES = $(filter %.c %.h,$(FILES))
SHELL_FILES = $(shell grep -lsE '^(.!.*[/ ](ba)?sh|.!.*bats|. shellcheck shell=.*)$$' \
                           $(filter-out %.c %.h,$(FILES)) /dev/null)
PYTHON_FILES = $(shell grep -lsE '^.!.*python3$$' $(filter-out %.c %.h,$(FILES)) /dev/null)

# Other systems' files need their headers: make cross checks those.
NATIVE_C = $(filter-out $(call under,$(DISABLED:%=with-%) $(OTHER_SYSTEMS:%=os/%),$(C_FILES)), \
                        $(filter %.c,$(C_FILES)))

lint: lint-layout lint-includes lint-shell lint-assertions lint-python $(NATIVE_C:%=$(BUILD)/lint/%.ok)

lint-layout:
	$(if $(C_FILES),@clang-format --dry-run -Werror $(C_FILES))

lint-includes:
	@tests/check-includes $(LAYERS)
	@tests/check-sources

lint-shell:
	$(if $(SHELL_FILES),@shellcheck -x -P SCRIPTDIR $(SHELL_FILES))

BATS_FILES = $(filter-out tests/bench/%,$(filter tests/%.bats tests/%.bash,$(FILES)))

lint-assertions:
	$(if $(BATS_FILES),@tests/check-assertions $(BATS_FILES))

PYTHON_STYLE := --max-line-length=120 --ignore=E128,E203,W503,W504

# ClusterShell comes without type annotations.
lint-python:
	$(if $(PYTHON_FILES),@pyflakes3 $(PYTHON_FILES))
	$(if $(PYTHON_FILES),@pycodestyle $(PYTHON_STYLE) $(PYTHON_FILES))
	$(if $(PYTHON_FILES),@mypy --strict --ignore-missing-imports --scripts-are-modules \
	    --no-error-summary --cache-dir=$(BUILD)/lint/mypy $(PYTHON_FILES))

# The analyser's own budget for "shallow" mode; its default takes three times as long.
ANALYSER_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=75000

# Optimised, because some of the compiler's warnings need its flow analysis.
$(BUILD)/lint/%.ok: % .clang-tidy
	@mkdir -p $(@D)
	@echo lint $<
	@$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(if $(filter tests/%,$<),,$(WARNINGS) -Werror -O2) \
	    -MMD -MP -MT $@ -MF $@.d -S -o /dev/null $<
	@clang-tidy --quiet $< -- $(SOURCE_FLAGS) $(CPPFLAGS) $(ANALYSER_BUDGET) \
	    >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

format:
	clang-format -i $(C_FILES)

.PHONY: lint lint-layout lint-includes lint-shell lint-assertions lint-python format

-include $(shell find $(BUILD)/lint -name '*.d' 2>/dev/null)
