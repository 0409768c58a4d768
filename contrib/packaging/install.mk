# make install and make uninstall, and make manual for a look at the generated files.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/strata
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions
# For a link named fio, in a directory that is on nobody's PATH until they put it there.
FIODIR ?= $(PREFIX)/libexec/strata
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

manual: $(addprefix $(BUILD)/manual/,strata.1 strata.bash strata.zsh)

$(BUILD)/manual/%: contrib/packaging/%.in $(GENERATOR)
	@mkdir -p $(@D)
	$(GENERATOR) <$< >$@

install_generated = $(GENERATOR) <contrib/packaging/$(1).in >"$(DESTDIR)$(2)" && \
                    chmod 644 "$(DESTDIR)$(2)"

# Another program of that name is neither replaced nor removed.
FIO_LINK = $(if $(filter $(PREFIX)/bin:$(PREFIX)/libexec/strata,$(BINDIR):$(FIODIR)),../../bin,$(BINDIR))/strata
is_our_link = [ "$$(readlink "$(DESTDIR)$(FIODIR)/fio")" = "$(FIO_LINK)" ]

# Not `install -d`, which would reset the mode of a directory that is already there.
install: $(BUILD)/strata $(GENERATOR)
	umask 022 && mkdir -p "$(DESTDIR)$(BINDIR)" "$(DESTDIR)$(MANDIR)/man1" \
	    "$(DESTDIR)$(DOCDIR)/docs" "$(DESTDIR)$(BASHDIR)" "$(DESTDIR)$(ZSHDIR)" "$(DESTDIR)$(FIODIR)"
	$(INSTALL) -m 755 $(BUILD)/strata "$(DESTDIR)$(BINDIR)/strata"
	$(is_our_link) || ln -s "$(FIO_LINK)" "$(DESTDIR)$(FIODIR)/fio"
	for page in $(DOCUMENTS); do $(INSTALL) -m 644 $$page "$(DESTDIR)$(DOCDIR)/$$page" || exit; done
	$(call install_generated,strata.1,$(MANDIR)/man1/strata.1)
	$(call install_generated,strata.bash,$(BASHDIR)/strata)
	$(call install_generated,strata.zsh,$(ZSHDIR)/_strata)

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/strata" "$(DESTDIR)$(MANDIR)/man1/strata.1" \
	    "$(DESTDIR)$(BASHDIR)/strata" "$(DESTDIR)$(ZSHDIR)/_strata"
	for page in $(DOCUMENTS); do rm -f "$(DESTDIR)$(DOCDIR)/$$page" || exit; done
	! $(is_our_link) || { rm "$(DESTDIR)$(FIODIR)/fio" && rmdir "$(DESTDIR)$(FIODIR)" 2>/dev/null; } || true
	rmdir "$(DESTDIR)$(DOCDIR)/docs" "$(DESTDIR)$(DOCDIR)" 2>/dev/null || true

.PHONY: manual install uninstall

-include $(GENERATOR_OBJECTS:.o=.d)
