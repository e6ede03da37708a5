# The fuzzers: one program for each tests/fuzz/*.c. tests/fuzz/run builds and runs them.

FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzzers/%,$(wildcard tests/fuzz/*.c))
FUZZED_SOURCES := $(BASE_SOURCES) $(wildcard agentuser/policy/*.c agentuser/history/*.c) \
	$(patsubst %,agentuser/%.c,broker/child_order broker/proxy_syntax cli/output root/creds \
	root/ledger root/rights usher/setting)

fuzz: ## fuzz each parser for SECONDS (60) under ASan and UBSan; ONLY="plan ini" picks
	tests/fuzz/run --seconds $(or $(SECONDS),60) $(ONLY)

fuzzers: $(FUZZERS)

$(BUILD)/libfuzzed.a: $(call objects,$(FUZZED_SOURCES)) $(BUILD)/sources
	$(RM) $@
	$(AR) qcs $@ $(filter %.o,$^)

$(FUZZERS): $(BUILD)/fuzzers/%: $(BUILD)/tests/fuzz/%.o $(BUILD)/libfuzzed.a
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(CLI_LIBS)

.PHONY: fuzz fuzzers
