# `make install`, `make uninstall` and `make deb`. Nothing that is built depends on PREFIX.

PREFIX ?= /usr/local
TOP := $(call quoted,$(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX)))

# Each is MODE:FILE:PLACE. weft looks for its library in ../lib/weft.
into = $(foreach file,$(1),644:$(file):$(2)/$(notdir $(file)))
INSTALLED = 755:$(BUILD)/weft:bin/weft $(call into,$(BUILD)/libweft.so,lib/weft) \
	$(call into,include/weft.h,include) $(call into,$(1),share/man/man1) \
	644:completions/weft.bash:share/bash-completion/completions/weft \
	$(call into,completions/_weft,share/zsh/site-functions) \
	$(call into,README.md LICENSE CHANGELOG.md,share/doc/weft) \
	$(call into,$(wildcard docs/*.md docs/*.png),share/doc/weft/docs) \
	$(call into,$(wildcard examples/*.c examples/*.fcf),share/doc/weft/examples) \
	$(call into,$(wildcard examples/scripts/*.*),share/doc/weft/examples/scripts)
OWN_FOLDERS := lib/weft $(addprefix share/doc/weft,/docs /examples/scripts /examples /)

.PHONY: install uninstall deb

# install(1) replaces a file rather than writing into it, so running recordings are safe.
install: all
	$(call tell,INSTALL,$(DESTDIR)$(PREFIX))
	umask 022 && printf '%s\n' $(call INSTALLED,$(MANUALS)) | while IFS=: read -r mode file place; do \
		install -D -m $$mode $$file $(TOP)/$$place || { \
			echo 'make: run it with sudo, or choose a PREFIX such as ~/.local' >&2; exit 1; }; \
	done

uninstall:
	$(call tell,REMOVE,$(DESTDIR)$(PREFIX))
	for entry in $(call INSTALLED,$(MANUAL_NAMES:=.1)); do $(RM) $(TOP)/$${entry##*:} || exit; done
	for folder in $(OWN_FOLDERS); do \
		test ! -d $(TOP)/$$folder || rmdir --ignore-fail-on-non-empty $(TOP)/$$folder || exit; \
	done

deb: all
	$(RM) -r $(BUILD)/deb
	$(MAKE) --no-print-directory -o all install DESTDIR=$(BUILD)/deb/debian/weft PREFIX=/usr
	$(call tell,DEB,$(BUILD)/weft_$(VERSION)_*.deb)
	CC='$(CC)' CROSS_COMPILE=$(CROSS_COMPILE) SYSROOT=$(abspath $(SYSROOT)) \
		scripts/make-deb $(BUILD)/deb $(VERSION) $(ARCHIVES)
