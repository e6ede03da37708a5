# SANITIZE=1: a build under ASan and UBSan, for tests/run alone. Never install it on a machine.

BUILD := build/sanitize
override CFLAGS := -O1 -g1 -fno-omit-frame-pointer -fsanitize=address,undefined \
	-fno-sanitize-recover=all
# The shared runtimes would each keep their own hooks.
override LDFLAGS += -static-libasan -static-libubsan
override STATIC :=
TEST_HOOKS := $(BUILD)/tests/sanitize/reports.o

# ASan cannot be loaded into a running program, so the NSS and PAM modules get only UBSan.
module_parts = $(patsubst %.c,$(BUILD)/modules/%.o,$(call sources,$(call with_used,$(1))) \
	tests/sanitize/reports.c)
MODULE_FLAGS := -fno-sanitize=address

$(BUILD)/modules/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(MODULE_FLAGS) -MMD -MP -c -o $@ $<

-include $(wildcard $(BUILD)/modules/*/*.d $(BUILD)/modules/*/*/*.d)
