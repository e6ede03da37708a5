# One non-recursive Makefile. `make help` lists the targets.

VERSION := 0.1.0

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBEXECDIR ?= $(PREFIX)/libexec/agentuser
DATADIR ?= $(PREFIX)/share
SYSCONFDIR ?= /etc
STATEDIR ?= /var/lib/agentuser
BUILD ?= build

CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
DEFINES := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DVERSION='"$(VERSION)"' \
	-DBIN_DIR='"$(BINDIR)"' -DLIBEXEC_DIR='"$(LIBEXECDIR)"' -DDATA_DIR='"$(DATADIR)/agentuser"' \
	-DCONFIG_DIR='"$(SYSCONFDIR)/agentuser"' -DSTATE_DIR='"$(STATEDIR)"'
ALL_CFLAGS = -std=gnu11 -iquote agentuser -iquote . $(DEFINES) $(WARNINGS) -fPIC -pthread \
	-fvisibility=hidden -fstack-protector-strong -fstack-clash-protection \
	-ffunction-sections -fdata-sections $(CPPFLAGS) $(CFLAGS)
ALL_LDFLAGS = -pthread -Wl,-z,relro,-z,now,--as-needed,--gc-sections $(CFLAGS) $(LDFLAGS)

objects = $(patsubst %.c,$(BUILD)/%.o,$(wildcard $(1)))

BASE := $(BUILD)/libbase.a
PROGRAMS := $(addprefix $(BUILD)/bin/,agentuser agentuser-helper agentuser-usher)

all: $(PROGRAMS) ## build everything

$(BASE): $(call objects,agentuser/base/*.c xattr-tools/tag.c)
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/bin/agentuser: $(call objects,agentuser/cli/*.c agentuser/policy/*.c agentuser/history/*.c)
$(BUILD)/bin/agentuser: LIBS := -linih -luuid
$(BUILD)/bin/agentuser-helper: $(call objects,agentuser/root/*.c agentuser/root/*/*.c)
$(BUILD)/bin/agentuser-helper: LIBS := -linih -lacl -lpam -lseccomp
$(BUILD)/bin/agentuser-usher: $(call objects,agentuser/usher/*.c)

$(PROGRAMS): $(BASE)
	@mkdir -p $(@D)
	$(CC) -pie $(ALL_LDFLAGS) -o $@ $(filter %.o,$^) $(BASE) $(LIBS)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)

.PHONY: all
