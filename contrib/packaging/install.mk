# make install and make uninstall, and make manual for a look at the generated files.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/strata
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions
# For the fleet script, the static program and a link named fio: on nobody's PATH unless they ask.
PRIVATEDIR ?= $(PREFIX)/libexec/strata
INSTALL ?= install

GENERATOR := $(BUILD)/generate
GENERATOR_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard contrib/packaging/generate/*.c))
DOCUMENTS := $(wildcard README docs/*.md)

$(GENERATOR): $(GENERATOR_OBJECTS) $(filter-out %/cli/main.o,$(OBJECTS))
	$(LINK) -o $@ $^ $(LIBRARIES) $(LDLIBS)

# After a plain `make`, `sudo make install` has nothing to build, and leaves root no files here.
ifeq ($(MAKECMDGOALS),)
all: $(GENERATOR)
endif

manual: $(addprefix $(BUILD)/manual/,strata.1 strata-fleet.1 strata.bash strata.zsh reference.md)

# The page is kept in the tree, for those who read it there. A test holds it against the code.
reference: $(BUILD)/manual/reference.md
	cp $< docs/reference.md

$(BUILD)/manual/reference.md: docs/reference.md $(GENERATOR)
	@mkdir -p $(@D)
	$(GENERATOR) <$< >$@

$(BUILD)/manual/%: contrib/packaging/%.in $(GENERATOR)
	@mkdir -p $(@D)
	$(GENERATOR) <$< >$@

install_generated = $(GENERATOR) <contrib/packaging/$(1).in >"$(DESTDIR)$(2)" && \
                    chmod 644 "$(DESTDIR)$(2)"

# In the usual layout the links are relative, so that the tree can be moved.
USUAL_LAYOUT = $(filter $(PREFIX)/bin:$(PREFIX)/libexec/strata,$(BINDIR):$(PRIVATEDIR))
FLEET_LINK = $(if $(USUAL_LAYOUT),../libexec/strata,$(PRIVATEDIR))/fleet
FIO_LINK = $(if $(USUAL_LAYOUT),../../bin,$(BINDIR))/strata

# Another program named fio is neither replaced nor removed.
is_our_link = [ "$$(readlink "$(DESTDIR)$(PRIVATEDIR)/fio")" = "$(FIO_LINK)" ]

# Not `install -d`, which would reset the mode of a directory that is already there.
install: $(BUILD)/strata $(GENERATOR)
	umask 022 && mkdir -p "$(DESTDIR)$(BINDIR)" "$(DESTDIR)$(MANDIR)/man1" \
	    "$(DESTDIR)$(DOCDIR)/docs" "$(DESTDIR)$(BASHDIR)" "$(DESTDIR)$(ZSHDIR)" "$(DESTDIR)$(PRIVATEDIR)"
	$(INSTALL) -m 755 $(BUILD)/strata "$(DESTDIR)$(BINDIR)/strata"
	$(INSTALL) -m 755 contrib/fleet $(filter $(STATIC),$^) "$(DESTDIR)$(PRIVATEDIR)"
	@$(if $(filter $(STATIC),$^),:,echo 'strata-static cannot be linked here: strata-fleet will need --program')
	@[ -n "$(DESTDIR)" ] || /usr/bin/python3 -Bc 'import ClusterShell' 2>/dev/null || \
	    echo 'strata-fleet, and nothing else, needs python3 and ClusterShell: install python3-clustershell'
	ln -sf "$(FLEET_LINK)" "$(DESTDIR)$(BINDIR)/strata-fleet"
	$(is_our_link) || ln -s "$(FIO_LINK)" "$(DESTDIR)$(PRIVATEDIR)/fio"
	for page in $(DOCUMENTS); do $(INSTALL) -m 644 $$page "$(DESTDIR)$(DOCDIR)/$$page" || exit; done
	$(call install_generated,strata.1,$(MANDIR)/man1/strata.1)
	$(call install_generated,strata-fleet.1,$(MANDIR)/man1/strata-fleet.1)
	$(call install_generated,strata.bash,$(BASHDIR)/strata)
	$(call install_generated,strata.zsh,$(ZSHDIR)/_strata)

uninstall:
	for name in strata strata-fleet; do \
	    rm -f "$(DESTDIR)$(BINDIR)/$$name" "$(DESTDIR)$(MANDIR)/man1/$$name.1" || exit; done
	rm -f "$(DESTDIR)$(PRIVATEDIR)/fleet" "$(DESTDIR)$(PRIVATEDIR)/strata-static" \
	    "$(DESTDIR)$(BASHDIR)/strata" "$(DESTDIR)$(ZSHDIR)/_strata"
	for page in $(DOCUMENTS); do rm -f "$(DESTDIR)$(DOCDIR)/$$page" || exit; done
	! $(is_our_link) || rm "$(DESTDIR)$(PRIVATEDIR)/fio"
	rmdir "$(DESTDIR)$(PRIVATEDIR)" "$(DESTDIR)$(DOCDIR)/docs" "$(DESTDIR)$(DOCDIR)" 2>/dev/null || true

.PHONY: manual reference install uninstall

-include $(GENERATOR_OBJECTS:.o=.d)
