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
# Loading libraries is a tenth of a run. So small ones are linked in, and so is libc into the three
# programs that use no other. With STATIC= all are loaded, and get their fixes without a new build.
STATIC ?= yes
has_archive = $(and $(STATIC),$(filter /%,$(shell $(CC) -print-file-name=lib$(1).a)))
small = $(if $(call has_archive,$(1)),-l:lib$(1).a,-l$(1))
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
DEFINES := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DVERSION='"$(VERSION)"' \
	-DBIN_DIR='"$(BINDIR)"' -DLIBEXEC_DIR='"$(LIBEXECDIR)"' -DDATA_DIR='"$(DATADIR)/agentuser"' \
	-DCONFIG_DIR='"$(SYSCONFDIR)/agentuser"' -DSTATE_DIR='"$(STATEDIR)"' \
	-DLOG_DIR='"$(LOGDIR)"'
LANGUAGE_FLAGS = -std=gnu11 -iquote agentuser -iquote . -I$(BUILD)/include $(DEFINES) $(WARNINGS)
ALL_CFLAGS = $(LANGUAGE_FLAGS) -fPIC -pthread \
	-fvisibility=hidden -fstack-protector-strong -fstack-clash-protection \
	-ffunction-sections -fdata-sections $(CPPFLAGS) $(CFLAGS)
ALL_LDFLAGS = -pthread -Wl,-z,relro,-z,now,--as-needed,--gc-sections $(CFLAGS) $(LDFLAGS)

objects = $(patsubst %.c,$(BUILD)/%.o,$(1))
quoted = '$(subst ','\'',$(1))'
reverse = $(if $(1),$(call reverse,$(wordlist 2,$(words $(1)),$(1))) $(firstword $(1)))
files_below = $(foreach file,$(sort $(wildcard $(1)/*)),$(file) $(call files_below,$(file)))

# The two kinds of line in layers.mk. PARTS runs from the top down, which is the linker's order.
part = $(eval $(call define_part,$(strip $(1)),$(2),$(3)))
define define_part
$(foreach used,$(filter-out $(PARTS),$(2)),$(error layers.mk: $(1) uses $(used), which is not before it))
PARTS := $(1) $(PARTS)
$(1).path := $(if $(wildcard agentuser/$(1) agentuser/$(1).[ch]),agentuser/)$(1)
$(1).uses := $(sort $(2) $(foreach used,$(2),$($(used).uses)))
$(1).libs := $(3)
endef
program = $(eval $(call define_program,$(strip $(1)),$(2),$(3),$(4)))
define define_program
PROGRAM_NAMES += $(1)
$(1).part := $(strip $(2))
$(1).installed := $(strip $(3))/$(1)
$(1).mode := $(strip $(4))
endef
PARTS :=
PROGRAM_NAMES :=
include layers.mk

files_at = $(filter %.c %.h,$(wildcard $($(1).path).[ch]) $(call files_below,$($(1).path)))
$(foreach name,$(PARTS),$(eval $(name).files := $(filter-out \
	$(foreach inner,$(filter $(name)/%,$(PARTS)),$(call files_at,$(inner))),$(call files_at,$(name)))))

# Each takes a list of parts.
with_used = $(filter $(1) $(foreach name,$(1),$($(name).uses)),$(PARTS))
sources = $(filter %.c,$(foreach name,$(1),$($(name).files)))
library_sources = $(filter-out %/main.c,$(call sources,$(1)))
archives = $(patsubst %,$(BUILD)/parts/%.a,$(call with_used,$(1)))
libraries = $(foreach name,$(call with_used,$(1)),$($(name).libs))

PRODUCT_FILES := $(filter %.c %.h,$(foreach top,agentuser pam-module xattr-tools,$(call files_below,$(top))))
SOURCES := $(filter %.c,$(PRODUCT_FILES))
TEST_SOURCES := $(wildcard tests/*/*.c tests/tools/*/*.c)
HEADERS := $(filter %.h,$(PRODUCT_FILES)) $(wildcard tests/*/*.h tests/tools/*/*.h)
SCRIPTS := .ci/run tests/run tests/agents/install tests/sandbox tests/bench/run $(wildcard tests/system/*.bash tests/system/*.bats) \
	$(addprefix packaging/,install-packages nsswitch quickstart)
SCRIPTS += $(wildcard tests/bench/*.bash) pam-module/pam-stacks tests/fuzz/run tests/sanitize/reports.bash
SCRIPTS += tests/tools/random-turns tests/machines $(wildcard tests/machine/*)
SCRIPTS += tests/real-tools/install tests/fetch-servers tests/upgrade $(wildcard tests/released/*) tests/check-layers tests/old-kernel $(wildcard tests/guest/*)
PROFILES := $(wildcard profiles/*.ini)
TOOL_FILES := $(wildcard tools/*.ini)
MANUALS := $(wildcard docs/man/*.[1-8] pam-module/*.8)

module_parts = $(call objects,$(call sources,$(1))) $(call archives,$($(1).uses))

.DEFAULT_GOAL := all
ifneq ($(SANITIZE),)
include tests/sanitize/rules.mk
endif

PROGRAMS := $(addprefix $(BUILD)/bin/,$(PROGRAM_NAMES))
NSS := $(BUILD)/lib/libnss_agentuser.so.2
PAM := $(BUILD)/lib/pam_agentuser.so
UNITS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
BENCH_TOOLS := $(patsubst tests/bench/%.c,$(BUILD)/tools/%,$(wildcard tests/bench/*.c))
TOOLS := $(patsubst tests/tools/%.c,$(BUILD)/tools/%,$(wildcard tests/tools/*.c))

all: $(PROGRAMS) $(NSS) $(PAM) check-layers ## build the programs, and the NSS and PAM modules

help: ## list these targets
	@sed -n 's/^\([a-z_.-]*\):.*## /\1\t/p' Makefile packaging/rules.mk tests/fuzz/rules.mk \
		| expand -t 24

clean: ## remove what was built
	$(RM) -r $(BUILD) compile_commands.json

# Building

# Each of these files changes only when its text does, and so rebuilds what the text affects.
$(BUILD)/flags: TEXT = $(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) $(STATIC)
$(BUILD)/sources: TEXT = $(PRODUCT_FILES)
$(BUILD)/flags $(BUILD)/sources: FORCE
	@mkdir -p $(@D)
	@echo $(call quoted,$(TEXT)) | cmp -s - $@ || echo $(call quoted,$(TEXT)) >$@

$(BUILD)/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

.SECONDEXPANSION:
$(call archives,$(PARTS)): $(BUILD)/parts/%.a: $$(call objects,$$(call library_sources,$$*)) \
		$(BUILD)/sources layers.mk
	@mkdir -p $(@D)
	@$(RM) $@
	$(AR) qcs $@ $(filter %.o,$^)

$(addprefix $(BUILD)/bin/agentuser-,usher warden gate): private LINKING = \
	$(if $(call has_archive,c),-static-pie)
$(PROGRAMS): $(BUILD)/bin/%: $$(call objects,$$($$($$*.part).path)/main.c) $(TEST_HOOKS) \
		$$(call archives,$$($$*.part))
	@mkdir -p $(@D)
	$(CC) $(or $(LINKING),-pie) $(ALL_LDFLAGS) -o $@ $^ $(call libraries,$($*.part))

# The seccomp filters are compiled here, so that no start waits for that.
$(BUILD)/compile-filters: $(BUILD)/agentuser/filter/main.o $(call archives,filter)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ $(call libraries,filter)
$(BUILD)/include/compiled-filters.h: $(BUILD)/compile-filters
	@mkdir -p $(@D)
	$< >$@
$(BUILD)/agentuser/filter/load.o tidy/agentuser/filter/load.c analyze/agentuser/filter/load.c: \
		$(BUILD)/include/compiled-filters.h

$(NSS): $(call module_parts,nss) agentuser/nss/exports.map
$(PAM): $(call module_parts,pam-module) pam-module/exports.map
$(PAM): LIBS := $(pam-module.libs)
$(NSS) $(PAM):
	@mkdir -p $(@D)
	$(CC) -shared $(ALL_LDFLAGS) -Wl,-z,defs,-soname,$(@F),--version-script,$(filter %.map,$^) \
		$(MODULE_FLAGS) -o $@ $(filter %.o %.a,$^) $(LIBS)

# A link refuses only what a program reaches, so this looks at every object.
check-layers: $(BUILD)/layers-checked ## refuse an upward call or a circle of files (see layers.mk)
$(BUILD)/layers-checked: tests/check-layers layers.mk $(BUILD)/sources $(PRODUCT_FILES) \
		$(call objects,$(SOURCES))
	@printf '%s\n' $(foreach name,$(PARTS),'$(foreach each,$(name) $($(name).uses),$($(each).path))') \
		| tests/check-layers $(BUILD) $(PRODUCT_FILES)
	@touch $@

-include $(patsubst %.c,$(BUILD)/%.d,$(SOURCES) $(TEST_SOURCES))

# Installing

INSTALLED_PROFILES = $(DESTDIR)$(DATADIR)/agentuser/profiles
INSTALLED_TOOLS = $(DESTDIR)$(DATADIR)/agentuser/tools
INSTALLED_CONFIG = $(DESTDIR)$(SYSCONFDIR)/agentuser/agentuser.conf
INSTALLED_PAM = $(DESTDIR)$(PAMDIR)/agentuser
SHIPPED_PAM = $(DESTDIR)$(LIBEXECDIR)/pam.d
installed_manual = "$(DESTDIR)$(MANDIR)/man$(subst .,,$(suffix $(1)))/$(notdir $(1))"
# An administrator's edits outlive both an install and an uninstall.
install_config = test -e "$(2)" || install -D -m 644 $(1) "$(2)"
remove_config = if cmp -s $(1) "$(2)"; then rm "$(2)"; fi
# $(call replace,MODE,FILE,PATH): by rename, so that no process meets half a program or none.
replace = install -D -m $(1) $(2) "$(DESTDIR)$(3).new" && mv -f "$(DESTDIR)$(3).new" "$(DESTDIR)$(3)"

include packaging/rules.mk

install: all ## install under PREFIX; without DESTDIR, also enable NSS and PAM, and add the group
	$(foreach name,$(PROGRAM_NAMES),$(call replace,$($(name).mode),$(BUILD)/bin/$(name),$($(name).installed)) &&) true
	$(call replace,644,$(NSS),$(NSSDIR)/$(notdir $(NSS)))
	$(call replace,644,$(PAM),$(PAMMODULEDIR)/$(notdir $(PAM)))
	install -D -m 644 pam-module/agentuser.pam-config "$(DESTDIR)$(PAMCONFIGDIR)/agentuser"
	install -D -m 644 pam-module/sudoers.example "$(DESTDIR)$(DATADIR)/agentuser/sudoers.example"
	install -m 644 profiles/guide.md profiles/opencode-turns.js "$(DESTDIR)$(DATADIR)/agentuser"
	install -d "$(INSTALLED_PROFILES)" "$(DESTDIR)$(STATEDIR)"
	$(foreach file,$(PROFILES),install -m 644 $(file) "$(INSTALLED_PROFILES)" &&) true
	install -D -m 644 -t "$(INSTALLED_TOOLS)" $(TOOL_FILES)
	$(foreach file,$(MANUALS),install -D -m 644 $(file) $(call installed_manual,$(file)) &&) true
	$(call install_config,packaging/agentuser.conf,$(INSTALLED_CONFIG))
	$(call install_config,packaging/agentuser.pam,$(INSTALLED_PAM))
	install -D -m 644 packaging/other.pam "$(SHIPPED_PAM)/other"
	install -m 644 packaging/agentuser.pam "$(SHIPPED_PAM)/agentuser"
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
	$(RM) $(foreach name,$(PROGRAM_NAMES),"$(DESTDIR)$($(name).installed)") \
		"$(DESTDIR)$(NSSDIR)/$(notdir $(NSS))" \
		$(foreach file,$(PROFILES),"$(INSTALLED_PROFILES)/$(notdir $(file))") \
		$(foreach file,$(TOOL_FILES),"$(INSTALLED_TOOLS)/$(notdir $(file))") \
		$(foreach file,$(MANUALS),$(call installed_manual,$(file)))
	$(RM) "$(DESTDIR)$(PAMMODULEDIR)/$(notdir $(PAM))" \
		"$(DESTDIR)$(PAMCONFIGDIR)/agentuser" "$(DESTDIR)$(DATADIR)/agentuser/sudoers.example"
	$(RM) "$(SHIPPED_PAM)/agentuser" "$(SHIPPED_PAM)/other"
	$(RM) "$(DESTDIR)$(DATADIR)/agentuser/guide.md" "$(DESTDIR)$(DATADIR)/agentuser/opencode-turns.js"
	$(uninstall_integration)
	$(call remove_config,packaging/agentuser.conf,$(INSTALLED_CONFIG))
	$(call remove_config,packaging/agentuser.pam,$(INSTALLED_PAM))
	for directory in "$(INSTALLED_TOOLS)" "$(INSTALLED_PROFILES)" "$(DESTDIR)$(DATADIR)/agentuser" "$(SHIPPED_PAM)" \
		"$(DESTDIR)$(LIBEXECDIR)" "$(DESTDIR)$(SYSCONFDIR)/agentuser" "$(DESTDIR)$(STATEDIR)"; do \
		test ! -d "$$directory" || test -n "$$(ls -A "$$directory")" || rmdir "$$directory"; \
	done

# Testing

units: $(UNITS) ## build the unit tests (tests/run runs them)
tools: $(TOOLS) $(BENCH_TOOLS) $(BUILD)/tools/compare-calls ## build the programs that the system tests use

bench: ## measure against the peers, in the tests' sandbox (as root; ONLY="start unpacking" picks)
	packaging/install-packages bench
	tests/run shell tests/bench/run $(ONLY)

$(UNITS): %: %.o $(TEST_HOOKS) $(call archives,$(PARTS))
	$(CC) $(ALL_LDFLAGS) -o $@ $^ $(call libraries,$(PARTS)) -lcmocka

$(TOOLS): $(BUILD)/tools/%: $(BUILD)/tests/tools/%.o $(call archives,xattr-tools/tag)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ -lacl -lutil

$(BUILD)/tools/compare-calls: $(call objects,$(wildcard tests/tools/compare-calls/*.c)) \
		$(call archives,base)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $^

$(BENCH_TOOLS): $(BUILD)/tools/%: $(BUILD)/tests/bench/%.o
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
	@printf '%6d %s\n' $$(cat $(filter agentuser/root/%,$(SOURCES)) | wc -l) 'in agentuser/root' \
		$$(cat $(filter-out agentuser/root/%,$(call sources,$(root/self.uses))) | wc -l) 'in the libraries, of which it uses a part'

compile_commands.json: $(BUILD)/flags $(BUILD)/sources $(TEST_SOURCES) ## for editors (needs jq)
	jq -n --arg directory "$$PWD" --arg command $(call quoted,$(CC) $(ALL_CFLAGS)) \
		'[$$ARGS.positional[] | {$$directory, file: ., command: "\($$command) -c \(.)"}]' \
		--args $(SOURCES) $(TEST_SOURCES) >$@

.DELETE_ON_ERROR:
.PHONY: all bench check-layers help clean install uninstall units tools format lint lint-format lint-shell \
	lint-manuals root-lines FORCE $(TIDY) $(ANALYZE)
