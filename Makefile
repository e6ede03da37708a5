# One non-recursive Makefile. `make help` lists the targets.

VERSION := 0.1.0

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBEXECDIR ?= $(PREFIX)/libexec/agentuser
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
SYSCONFDIR ?= /etc
STATEDIR ?= /var/lib/agentuser
LOGDIR ?= /var/log/agentuser
# glibc and PAM look in fixed places, whatever the prefix.
NSSDIR ?= $(patsubst %/,%,$(abspath /usr/lib/$(or $(shell $(CC) -print-multiarch), \
	$(shell $(CC) -print-multi-os-directory))))
PAMDIR ?= /etc/pam.d
PAMMODULEDIR ?= $(NSSDIR)/security
PAMCONFIGDIR ?= /usr/share/pam-configs
BUILD ?= build

CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
DEFINES := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DVERSION='"$(VERSION)"' \
	-DBIN_DIR='"$(BINDIR)"' -DLIBEXEC_DIR='"$(LIBEXECDIR)"' -DDATA_DIR='"$(DATADIR)/agentuser"' \
	-DCONFIG_DIR='"$(SYSCONFDIR)/agentuser"' -DSTATE_DIR='"$(STATEDIR)"' \
	-DLOG_DIR='"$(LOGDIR)"'
LANGUAGE_FLAGS = -std=gnu11 -iquote agentuser -iquote . $(DEFINES) $(WARNINGS)
ALL_CFLAGS = $(LANGUAGE_FLAGS) -fPIC -pthread \
	-fvisibility=hidden -fstack-protector-strong -fstack-clash-protection \
	-ffunction-sections -fdata-sections $(CPPFLAGS) $(CFLAGS)
ALL_LDFLAGS = -pthread -Wl,-z,relro,-z,now,--as-needed,--gc-sections $(CFLAGS) $(LDFLAGS)

BASE_SOURCES := $(wildcard agentuser/base/*.c agentuser/format/*.c) xattr-tools/tag.c
CLI_SOURCES := $(wildcard agentuser/cli/*.c agentuser/policy/*.c agentuser/history/*.c \
	agentuser/repository/*.c)
ROOT_SOURCES := $(wildcard agentuser/root/*.c agentuser/root/*/*.c)
USHER_SOURCES := $(wildcard agentuser/usher/*.c)
BROKER_SOURCES := $(wildcard agentuser/broker/*.c)
NSS_SOURCES := $(wildcard agentuser/nss/*.c)
TAG_SOURCES := $(filter-out $(BASE_SOURCES),$(wildcard xattr-tools/*.c))
SOURCES := $(BASE_SOURCES) $(TAG_SOURCES) $(CLI_SOURCES) $(ROOT_SOURCES) $(USHER_SOURCES) $(NSS_SOURCES)
SHELL_SOURCES := $(wildcard agentuser/shell/*.c)
PAM_SOURCES := $(wildcard pam-module/*.c)
SOURCES += $(SHELL_SOURCES) $(PAM_SOURCES)
SOURCES += $(BROKER_SOURCES)
REQUEST_SOURCES := $(wildcard agentuser/request/*.c)
SOURCES += $(REQUEST_SOURCES)
TEST_SOURCES := $(wildcard tests/*/*.c)
HEADERS := $(wildcard agentuser/*/*.h agentuser/*/*/*.h pam-module/*.h xattr-tools/*.h tests/*/*.h)
SCRIPTS := .ci/run tests/run tests/agents/install tests/sandbox tests/bench/run $(wildcard tests/system/*.bash tests/system/*.bats) \
	$(addprefix packaging/,install-packages nsswitch quickstart)
SCRIPTS += pam-module/pam-stacks tests/fuzz/run tests/sanitize/reports.bash
SCRIPTS += tests/old-kernel $(wildcard tests/guest/*)
PROFILES := $(wildcard profiles/*.ini)
MANUALS := $(wildcard docs/man/*.[1-8] pam-module/*.8)

CLI_LIBS := -linih -luuid -lxxhash
ROOT_LIBS := -linih -lacl -lpam -lseccomp
BROKER_LIBS := -lcurl

objects = $(patsubst %.c,$(BUILD)/%.o,$(1))
quoted = '$(subst ','\'',$(1))'
module_parts = $(call objects,$(1)) $(BASE)

.DEFAULT_GOAL := all
ifneq ($(SANITIZE),)
include tests/sanitize/rules.mk
endif

BASE := $(BUILD)/libbase.a
PROGRAMS := $(addprefix $(BUILD)/bin/,agentuser agentuser-tag agentuser-helper agentuser-usher \
	agentuser-shell)
PROGRAMS += $(BUILD)/bin/agentuser-broker $(BUILD)/bin/agentuser-request
NSS := $(BUILD)/lib/libnss_agentuser.so.2
PAM := $(BUILD)/lib/pam_agentuser.so
UNITS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
TOOLS := $(patsubst tests/tools/%.c,$(BUILD)/tools/%,$(wildcard tests/tools/*.c))

all: $(PROGRAMS) $(NSS) $(PAM) ## build the programs, and the NSS and PAM modules

help: ## list these targets
	@sed -n 's/^\([a-z_.-]*\):.*## /\1\t/p' Makefile packaging/rules.mk tests/fuzz/rules.mk \
		| expand -t 24

clean: ## remove what was built
	$(RM) -r $(BUILD) compile_commands.json

# Building

# Each of these files changes only when its text does, and so rebuilds what the text affects.
$(BUILD)/flags: TEXT = $(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS)
$(BUILD)/sources: TEXT = $(SOURCES) $(CLI_LIBS) $(ROOT_LIBS)
$(BUILD)/flags $(BUILD)/sources: FORCE
	@mkdir -p $(@D)
	@echo $(call quoted,$(TEXT)) | cmp -s - $@ || echo $(call quoted,$(TEXT)) >$@

$(BUILD)/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BASE): $(call objects,$(BASE_SOURCES))
$(BUILD)/libcli.a: $(call objects,$(filter-out %/main.c,$(CLI_SOURCES)))
$(BUILD)/libroot.a: $(call objects,$(filter-out %/main.c,$(ROOT_SOURCES)))
$(BASE) $(BUILD)/libcli.a $(BUILD)/libroot.a: $(BUILD)/sources
	$(RM) $@
	$(AR) qcs $@ $(filter %.o,$^)

$(BUILD)/bin/agentuser: $(call objects,$(CLI_SOURCES) agentuser/request/client.c)
$(BUILD)/bin/agentuser: LIBS := $(CLI_LIBS)
$(BUILD)/bin/agentuser-tag: $(call objects,$(TAG_SOURCES)) $(BUILD)/libcli.a
$(BUILD)/bin/agentuser-tag: LIBS := $(BUILD)/libcli.a $(BASE) $(CLI_LIBS)
$(BUILD)/bin/agentuser-helper: $(call objects,$(ROOT_SOURCES))
$(BUILD)/bin/agentuser-helper: LIBS := $(ROOT_LIBS)
$(BUILD)/bin/agentuser-usher: $(call objects,$(USHER_SOURCES))
$(BUILD)/bin/agentuser-shell: $(call objects,$(SHELL_SOURCES) \
	$(patsubst %,agentuser/cli/%.c,keeper output prompt pump relay screen session streams terminal))
$(BUILD)/bin/agentuser-broker: $(call objects,$(BROKER_SOURCES)) $(BUILD)/libcli.a
$(BUILD)/bin/agentuser-broker: LIBS := $(BUILD)/libcli.a $(BASE) $(CLI_LIBS) $(BROKER_LIBS)
$(BUILD)/bin/agentuser-request: $(call objects,$(REQUEST_SOURCES) agentuser/cli/output.c \
	$(patsubst %,agentuser/policy/%.c,commands gitcall terms))
$(PROGRAMS): $(BASE) $(TEST_HOOKS)
	@mkdir -p $(@D)
	$(CC) -pie $(ALL_LDFLAGS) -o $@ $(filter %.o,$^) $(BASE) $(LIBS)

$(NSS): $(call module_parts,$(NSS_SOURCES)) agentuser/nss/exports.map
$(PAM): $(call module_parts,$(PAM_SOURCES)) pam-module/exports.map
$(PAM): LIBS := -lpam
$(NSS) $(PAM):
	@mkdir -p $(@D)
	$(CC) -shared $(ALL_LDFLAGS) -Wl,-z,defs,-soname,$(@F),--version-script,$(filter %.map,$^) \
		$(MODULE_FLAGS) -o $@ $(filter %.o %.a,$^) $(LIBS)

-include $(patsubst %.c,$(BUILD)/%.d,$(SOURCES) $(TEST_SOURCES))

# Installing

INSTALLED_PROFILES = $(DESTDIR)$(DATADIR)/agentuser/profiles
INSTALLED_CONFIG = $(DESTDIR)$(SYSCONFDIR)/agentuser/agentuser.conf
INSTALLED_PAM = $(DESTDIR)$(PAMDIR)/agentuser
installed_manual = "$(DESTDIR)$(MANDIR)/man$(subst .,,$(suffix $(1)))/$(notdir $(1))"
# An administrator's edits outlive both an install and an uninstall.
install_config = test -e "$(2)" || install -D -m 644 $(1) "$(2)"
remove_config = if cmp -s $(1) "$(2)"; then rm "$(2)"; fi
# $(call replace,MODE,FILE,PATH): by rename, so that no process meets half a program or none.
replace = install -D -m $(1) $(2) "$(DESTDIR)$(3).new" && mv -f "$(DESTDIR)$(3).new" "$(DESTDIR)$(3)"

include packaging/rules.mk

install: all ## install under PREFIX; without DESTDIR, also enable NSS and PAM, and add the group
	$(call replace,755,$(BUILD)/bin/agentuser,$(BINDIR)/agentuser)
	$(call replace,755,$(BUILD)/bin/agentuser-tag,$(BINDIR)/agentuser-tag)
	$(call replace,755,$(BUILD)/bin/agentuser-request,$(BINDIR)/agentuser-request)
	$(call replace,755,$(BUILD)/bin/agentuser-usher,$(LIBEXECDIR)/agentuser-usher)
	$(call replace,755,$(BUILD)/bin/agentuser-broker,$(LIBEXECDIR)/agentuser-broker)
	$(call replace,4755,$(BUILD)/bin/agentuser-helper,$(LIBEXECDIR)/agentuser-helper)
	$(call replace,644,$(NSS),$(NSSDIR)/$(notdir $(NSS)))
	$(call replace,755,$(BUILD)/bin/agentuser-shell,$(LIBEXECDIR)/agentuser-shell)
	$(call replace,644,$(PAM),$(PAMMODULEDIR)/$(notdir $(PAM)))
	install -D -m 644 pam-module/agentuser.pam-config "$(DESTDIR)$(PAMCONFIGDIR)/agentuser"
	install -D -m 644 pam-module/sudoers.example "$(DESTDIR)$(DATADIR)/agentuser/sudoers.example"
	install -d "$(INSTALLED_PROFILES)" "$(DESTDIR)$(STATEDIR)"
	$(foreach file,$(PROFILES),install -m 644 $(file) "$(INSTALLED_PROFILES)" &&) true
	$(foreach file,$(MANUALS),install -D -m 644 $(file) $(call installed_manual,$(file)) &&) true
	$(call install_config,packaging/agentuser.conf,$(INSTALLED_CONFIG))
	$(call install_config,packaging/agentuser.pam,$(INSTALLED_PAM))
	$(install_integration)
ifeq ($(DESTDIR),)
	packaging/nsswitch enable /etc/nsswitch.conf
	pam-module/pam-stacks enable
	getent group agentuser >/dev/null || groupadd --system agentuser
endif

uninstall: ## end all live contexts and remove what install added, but for the group
ifeq ($(DESTDIR),)
	test ! -x "$(BINDIR)/agentuser" || packaging/end-contexts "$(BINDIR)/agentuser" "$(STATEDIR)"
	packaging/nsswitch disable /etc/nsswitch.conf
	pam-module/pam-stacks disable
endif
	$(RM) "$(DESTDIR)$(BINDIR)/agentuser" "$(DESTDIR)$(NSSDIR)/$(notdir $(NSS))" \
		"$(DESTDIR)$(LIBEXECDIR)/agentuser-usher" "$(DESTDIR)$(LIBEXECDIR)/agentuser-helper" \
		"$(DESTDIR)$(LIBEXECDIR)/agentuser-broker" \
		$(foreach file,$(PROFILES),"$(INSTALLED_PROFILES)/$(notdir $(file))") \
		$(foreach file,$(MANUALS),$(call installed_manual,$(file)))
	$(RM) "$(DESTDIR)$(BINDIR)/agentuser-tag" "$(DESTDIR)$(BINDIR)/agentuser-request"
	$(RM) "$(DESTDIR)$(LIBEXECDIR)/agentuser-shell" "$(DESTDIR)$(PAMMODULEDIR)/$(notdir $(PAM))" \
		"$(DESTDIR)$(PAMCONFIGDIR)/agentuser" "$(DESTDIR)$(DATADIR)/agentuser/sudoers.example"
	$(uninstall_integration)
	$(call remove_config,packaging/agentuser.conf,$(INSTALLED_CONFIG))
	$(call remove_config,packaging/agentuser.pam,$(INSTALLED_PAM))
	for directory in "$(INSTALLED_PROFILES)" "$(DESTDIR)$(DATADIR)/agentuser" \
		"$(DESTDIR)$(LIBEXECDIR)" "$(DESTDIR)$(SYSCONFDIR)/agentuser" "$(DESTDIR)$(STATEDIR)"; do \
		test ! -d "$$directory" || test -n "$$(ls -A "$$directory")" || rmdir "$$directory"; \
	done

# Testing

units: $(UNITS) ## build the unit tests (tests/run runs them)
tools: $(TOOLS) $(BUILD)/tools/eintr ## build the programs that the system tests use

bench: ## measure against the peers, in the tests' sandbox (as root; ONLY="start unpack" picks)
	packaging/install-packages bench
	tests/run shell tests/bench/run $(ONLY)

$(BUILD)/tests/unit/network_test: $(call objects,agentuser/broker/proxy_syntax.c)
$(UNITS): %: %.o $(TEST_HOOKS) $(BUILD)/libcli.a $(BUILD)/libroot.a $(BASE)
	$(CC) $(ALL_LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(CLI_LIBS) $(ROOT_LIBS) -lcmocka

$(TOOLS): $(BUILD)/tools/%: $(BUILD)/tests/tools/%.o $(BASE)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ -lacl -lutil

$(BUILD)/tools/eintr: $(BUILD)/tests/bench/eintr.o
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $^

include tests/fuzz/rules.mk

# Checking

format: ## lay out all C with clang-format
	clang-format -i $(SOURCES) $(TEST_SOURCES) $(HEADERS)

TIDY := $(addprefix tidy/,$(SOURCES) $(TEST_SOURCES))
ANALYZE := $(addprefix analyze/,$(SOURCES))

lint: lint-format lint-shell lint-manuals $(TIDY) $(ANALYZE) ## run every static check (try -j -k)

lint-format:
	clang-format --dry-run --Werror $(SOURCES) $(TEST_SOURCES) $(HEADERS)

lint-shell:
	shellcheck --external-sources $(SCRIPTS)

lint-manuals:
	mandoc -Tlint -Wwarning $(MANUALS)

$(TIDY): tidy/%:
	clang-tidy --quiet $* -- $(LANGUAGE_FLAGS)

$(ANALYZE): analyze/%:
	$(CC) $(ALL_CFLAGS) -Werror -fanalyzer -c -o /dev/null $*

root-lines: ## count the lines of C that the setuid helper is built from
	@printf '%6d %s\n' $$(cat /dev/null $(ROOT_SOURCES) | wc -l) 'in agentuser/root' \
		$$(cat $(BASE_SOURCES) | wc -l) 'in the base library, which it shares'

compile_commands.json: $(BUILD)/flags $(BUILD)/sources $(TEST_SOURCES) ## for editors (needs jq)
	jq -n --arg directory "$$PWD" --arg command $(call quoted,$(CC) $(ALL_CFLAGS)) \
		'[$$ARGS.positional[] | {$$directory, file: ., command: "\($$command) -c \(.)"}]' \
		--args $(SOURCES) $(TEST_SOURCES) >$@

.DELETE_ON_ERROR:
.PHONY: all bench help clean install uninstall units tools format lint lint-format lint-shell \
	lint-manuals root-lines FORCE $(TIDY) $(ANALYZE)
