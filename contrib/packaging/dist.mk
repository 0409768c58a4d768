# make dist: the last commit as a source tarball. make deb: a Debian package of this tree.

TARBALL := $(BUILD)/strata-$(VERSION).tar.gz

dist:
	$(if $(wildcard .git),,$(error make dist packs a commit, so it needs a git checkout))
	@[ -z "$$(git status --porcelain)" ] || echo 'Changes that are not committed are left out.' >&2
	@mkdir -p $(BUILD)
	git archive --prefix=strata-$(VERSION)/ -o $(TARBALL) HEAD

deb:
	+@MAKE='$(MAKE)' contrib/packaging/debian/build $(VERSION) $(BUILD)

.PHONY: dist deb
