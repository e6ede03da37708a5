# The Makefile's rules for what ties agentuser into a system, and for its packages.

# systemd looks in these two places, whatever the prefix.
UNITDIR ?= $(if $(filter /usr,$(PREFIX)),/usr,/usr/local)/lib/systemd/system
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions
# fish passes over /usr/local unless XDG_DATA_DIRS names it.
FISHDIR ?= /usr/share/fish/vendor_completions.d

PACKAGING_PROGRAMS := $(addprefix packaging/,completion/complete end-contexts nsswitch) \
	pam-module/pam-stacks
SCRIPTS += $(filter-out $(SCRIPTS),$(PACKAGING_PROGRAMS)) \
	$(wildcard tests/package*) $(addprefix packaging/, \
	completion/agentuser.bash PKGBUILD agentuser.install) $(wildcard packaging/debian/agentuser.p*)

# Each is SOURCE:DESTINATION. A source's @NAMES@ are filled in.
UNIT_FILES := $(foreach unit,agentuser-gc.service agentuser-gc.timer,system/$(unit):$(UNITDIR)/$(unit))
BASH_FILES := $(addprefix completion/agentuser.bash:$(BASHDIR)/,agentuser agentuser-tag)
ZSH_FILES := completion/agentuser.zsh:$(ZSHDIR)/_agentuser
FISH_FILES := $(addprefix completion/agentuser.fish:$(FISHDIR)/,agentuser.fish agentuser-tag.fish)
CRON_CONFIG := system/cron:$(SYSCONFDIR)/cron.d/agentuser
LOGROTATE_CONFIG := system/logrotate:$(SYSCONFDIR)/logrotate.d/agentuser

# $(call where,PROGRAMS,FILES): the files, if this machine has one of the programs. A staged install
# is for another machine, and gets all.
where = $(if $(or $(DESTDIR),$(shell PATH=$$PATH:/usr/sbin:/sbin; \
	for program in $(1); do command -v $$program; done)),$(2))
filled = sed $(foreach name,BINDIR LIBEXECDIR STATEDIR LOGDIR,-e 's|@$(name)@|$($(name))|g') \
	packaging/$(word 1,$(subst :, ,$(1)))
destination = "$(DESTDIR)$(word 2,$(subst :, ,$(1)))"
install_filled = $(call filled,$(1)) | install -D -m 644 /dev/stdin $(call destination,$(1))

define newline


endef

define install_integration
$(foreach file,$(PACKAGING_PROGRAMS), \
	$(call replace,755,$(file),$(LIBEXECDIR)/$(notdir $(file)))$(newline))
$(foreach pair,$(call where,systemctl,$(UNIT_FILES)) $(call where,bash,$(BASH_FILES)) \
	$(call where,zsh,$(ZSH_FILES)) $(call where,fish,$(FISH_FILES)), \
	$(call install_filled,$(pair))$(newline))
$(foreach pair,$(call where,cron crond,$(CRON_CONFIG)) $(call where,logrotate,$(LOGROTATE_CONFIG)), \
	test -e $(call destination,$(pair)) || $(call install_filled,$(pair))$(newline))
$(if $(DESTDIR),,$(call where,systemctl,systemctl -q enable agentuser-gc.timer))
$(if $(DESTDIR),,test ! -d /run/systemd/system || systemctl start agentuser-gc.timer)
endef

define uninstall_integration
$(if $(DESTDIR),,test ! -d /run/systemd/system || systemctl -q stop agentuser-gc.timer || true)
$(if $(DESTDIR),,$(RM) /etc/systemd/system/timers.target.wants/agentuser-gc.timer)
$(RM) $(foreach file,$(PACKAGING_PROGRAMS),"$(DESTDIR)$(LIBEXECDIR)/$(notdir $(file))") \
	$(foreach pair,$(UNIT_FILES) $(BASH_FILES) $(ZSH_FILES) $(FISH_FILES),$(call destination,$(pair)))
$(foreach pair,$(CRON_CONFIG) $(LOGROTATE_CONFIG), \
	if $(call filled,$(pair)) | cmp -s - $(call destination,$(pair)); then \
	rm $(call destination,$(pair)); fi$(newline))
endef

DIST := agentuser-$(VERSION)

# Only the commit decides the bytes: git takes the times from it, and gzip -n records none.
dist: ## pack the current commit as build/agentuser-VERSION.tar.gz
	@mkdir -p $(BUILD)
	git -c tar.umask=022 -c core.autocrlf=false archive --prefix=$(DIST)/ -o $(BUILD)/$(DIST).tar HEAD
	gzip -9nf $(BUILD)/$(DIST).tar

deb: dist ## build the Debian package of the current commit, in build/deb
	$(RM) -r $(BUILD)/deb
	mkdir $(BUILD)/deb
	tar -C $(BUILD)/deb --no-same-owner -xf $(BUILD)/$(DIST).tar.gz
	cd $(BUILD)/deb/$(DIST) && cp -R packaging/debian . && \
		env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage --no-sign

test-package: ## install, upgrade and purge the package in a fresh root (as root)
	tests/package

.PHONY: dist deb test-package
